"""Reads the scores that a tracer's evaluators and users gave to a trace, and its guardrails' verdicts."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from foible.data.groups import grouped
from foible.importers.span import Score, Span
from foible.importers.values import Fields, first, mapping, text
from foible.outcome.run import GUARDRAILS
from foible.outcome.values import leaves

SCORES = "\nscores"
"""The id of the span that gathers a trace's records of scores."""
_YES, _NO = ("true", "yes", "pass", "passed", "correct"), ("false", "no", "fail", "failed", "incorrect")
_VERDICT = re.compile(r"(?:\A|action|decision|label|outcome|output|result|status|verdict)\Z", re.I)
"""A field whose one word is a verdict. Any other may hold what the user wrote."""
_LABELS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)


def scores_of(given: Iterable[tuple[Any, Any]]) -> list[Score] | None:
    """Those that are a number, or a word for yes or no."""
    scores = []
    for name, value in given:
        try:
            number = _LABELS[word] if (word := str(value).lower()) in _LABELS else float(value)
        except (TypeError, ValueError, OverflowError):
            continue
        if name and math.isfinite(number):
            scores.append((str(name), number))
    return scores or None


def _record(trace: str | None, name: Any, value: Any) -> Span:
    """One that is of a session, or only a comment, is known all the same, and leaves no export unread."""
    return Span(id=SCORES, trace=trace or "", scores=scores_of([(name, value)]))


def langfuse_score(row: Fields) -> Span | None:
    """A category's `value` is only its number in a list."""
    if not (
        row.keys() >= {"name", "datatype", "id"} or row.keys() >= {"name", "value", "traceid", "timestamp"}
    ):
        return None
    value = first(row, "stringvalue", "value") if row.get("datatype") == "CATEGORICAL" else row.get("value")
    return _record(text(row, "traceid"), row["name"], value)


def langsmith_feedback(row: Fields) -> Span | None:
    if "key" not in row or row.keys().isdisjoint(("runid", "feedbacksource")):
        return None
    return _record(text(row, "traceid", "runid"), row["key"], first(row, "score", "value"))


def feedback_stats(row: Fields) -> list[Score] | None:
    """What LangSmith keeps on the run itself. Labels are counted under `values`."""
    given = []
    for key, stats in mapping(row.get("feedbackstats")).items():
        mean, labels = mapping(stats).get("avg"), mapping(mapping(stats).get("values"))
        given += [(key, each) for each in (labels if mean is None else [mean])]
    return scores_of(given)


def mlflow_assessment(row: Fields) -> Span | None:
    """One that was overridden is no longer valid."""
    if "assessmentname" not in row:
        return None
    value = None if row.get("valid") is False else mapping(row.get("feedback")).get("value")
    return _record(text(row, "traceid"), row["assessmentname"], value)


def scores_meta(scores: Iterable[Score]) -> dict[str, Any]:
    """They give no `reward`, by which one thumbs-up would excuse a changed write."""
    means = {name: sum(each) / len(each) for name, each in sorted(grouped(scores).items())}
    return {"scores": means} if means else {}


def guardrails_meta(spans: Iterable[Span]) -> dict[str, Any]:
    """Only flags and single words are kept, since a guardrail's figures and reasons vary."""
    said = grouped((span.name or "", each) for span in spans if span.is_guardrail for each in _verdicts(span))
    verdicts = {name: ", ".join(sorted(set(each))) for name, each in sorted(said.items())}
    return {GUARDRAILS: verdicts} if verdicts else {}


def _verdicts(span: Span) -> Iterator[str]:
    fields = leaves(span.output) if isinstance(span.output, dict | list) else [("", span.output)]
    said = [
        f"{path} = {value}".lower().removeprefix(" = ")
        for path, value in fields
        if type(value) is bool
        or (type(value) is str and _VERDICT.search(path) and re.fullmatch(r"[A-Za-z_]{2,24}", value))
    ]
    yield from ["an error"] if span.error else said or ["no error"]
