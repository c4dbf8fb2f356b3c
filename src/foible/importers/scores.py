"""Reads the scores that a tracer's evaluators and users gave to a trace, and its guardrails' verdicts."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from foible.data.groups import grouped
from foible.importers.span import Score, Span
from foible.importers.values import Fields, first, folded, mapping, number, numbered, sequence, text
from foible.outcome.run import GUARDRAILS, PASSED
from foible.outcome.values import leaves

SCORES = "\nscores"
"""The id of the span that gathers what is recorded of a trace apart from its spans."""
_YES = ("true", "yes", "pass", "passed", "correct", "relevant", "good")
_NO = ("false", "no", "fail", "failed", "incorrect", "not_relevant", "irrelevant", "bad")
_MLFLOW_PREFIX = re.compile(r"\A(?:tr-|trace:/.*/)")
"""MLflow puts it before a trace's id everywhere but in the spans."""
_VERDICT = re.compile(r"(?:\A|action|decision|label|outcome|output|result|status|verdict)\Z", re.I)
"""A field whose one word is a verdict. Any other may hold what the user wrote."""
_LABELS = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)


def scores_of(given: Iterable[tuple[Any, Any]]) -> list[Score] | None:
    """Those that are a number, or a word for yes or no."""
    scores = []
    for name, value in given:
        try:
            figure = _LABELS[word] if (word := str(value).lower()) in _LABELS else float(value)
        except (TypeError, ValueError, OverflowError):
            continue
        if name and math.isfinite(figure):
            # To pass a test of toxicity is good, though more toxicity is not.
            scores.append((f"{name}{PASSED * word.startswith(('pass', 'fail'))}", figure))
    return scores or None


def _record(subject: str | None, given: Iterable[tuple[Any, Any]]) -> Span:
    """Of a trace or a span. One of a session, or a comment, is known too, and leaves no export unread."""
    return Span(id=SCORES, trace=subject or "", scores=scores_of(given))


def langfuse_score(row: Fields) -> Span | None:
    """Until version 3 of the API, a category's `value` is only its number in a list."""
    if not (
        row.keys() >= {"name", "datatype", "id"} or row.keys() >= {"name", "value", "traceid", "timestamp"}
    ):
        return None
    value = first(row, "stringvalue", "value") if row.get("datatype") == "CATEGORICAL" else row.get("value")
    subject = folded(mapping(row.get("subject")))
    return _record(
        text(row, "traceid", "observationid") or text(subject, "traceid", "id"),
        [] if row.get("datatype") in ("TEXT", "CORRECTION") else [(row["name"], value)],
    )


def langsmith_feedback(row: Fields) -> Span | None:
    if "key" not in row or row.keys().isdisjoint(("runid", "feedbacksource")):
        return None
    return _record(text(row, "traceid", "runid"), [(row["key"], first(row, "score", "value"))])


def feedback_stats(row: Fields) -> list[Score] | None:
    """What LangSmith keeps on the run itself. Labels are counted under `values`."""
    given = []
    for key, stats in mapping(row.get("feedbackstats")).items():
        mean, labels = mapping(stats).get("avg"), mapping(mapping(stats).get("values"))
        votes = [(_LABELS.get(label.lower()), number(times)) for label, times in labels.items()]
        known = [(value, times) for value, times in votes if value is not None and times]
        if mean is None and known:
            mean = sum(value * times for value, times in known) / sum(times for _, times in known)
        given.append((key, mean))
    return scores_of(given)


def braintrust_scores(row: Fields) -> list[Score] | None:
    """A classifier's labels lie apart from the figures."""
    labels = [
        (name, first(mapping(item), "label", "id"))
        for name, items in mapping(row.get("classifications")).items()
        for item in sequence(items)
    ]
    return scores_of([*mapping(row.get("scores")).items(), *labels])


def openinference_scores(attributes: Fields) -> list[Score] | None:
    return scores_of(
        (each.get(f"{word}.name"), first(each, f"{word}.score", f"{word}.label"))
        for word in ("evaluation", "annotation")
        for scope in ("", "trace.")
        for each in numbered(attributes, f"{scope}{word}s")
    )


def mlflow_info(row: Fields) -> Span | None:
    """What MLflow knows of a whole trace: its assessments, and a state that the application may set."""
    trace, has_prefix = _MLFLOW_PREFIX.subn("", text(row, "traceid") or "")
    if not (trace and "assessments" in row) and not (has_prefix and "state" in row):
        return None
    assessments = (folded(mapping(each)) for each in sequence(row.get("assessments")))
    record = _record(trace, (score for each in assessments for score in _assessed(each)))
    if (text(row, "state") or "").endswith("ERROR"):
        record.error = "the trace's state is ERROR"
    return record


def mlflow_assessment(row: Fields) -> Span | None:
    if "assessmentname" not in row:
        return None
    return _record(_MLFLOW_PREFIX.sub("", text(row, "traceid") or ""), _assessed(row))


def _assessed(row: Fields) -> list[tuple[Any, Any]]:
    """One that was overridden is no longer valid. A value may be a list, or have named parts."""
    name = first(row, "assessmentname", "name")
    value = None if row.get("valid") is False else mapping(row.get("feedback")).get("value")
    if type(value) is dict:
        return [(f"{name}.{part}", each) for part, each in value.items()]
    return [(name, each) for each in (value if type(value) is list else [value])]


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
