"""Tells which of a trace's errors count: those that fail the run, and those of steps that it went on from."""

import re
from collections.abc import Callable
from typing import Any

from foible.importers.steps import Step
from foible.outcome.english import SAYS_NO, VERDICT_FIELDS
from foible.outcome.run import FAILED_STEPS
from foible.outcome.values import canonical, leaves
from foible.trace.events import ABANDONED
from foible.trace.tool_errors import as_text, error_in

_CANCELLED = re.compile(
    r"(?:[\w.]+\.)?(?:CancelledError|GeneratorExit|AbortError|(?:Task|Operation)CanceledException)\b"
    r"|(?i:(?:context |operation |task )?cancell?ed\W*\Z|cancelled (?:via|by) cancel scope"
    r"|(?:this|the) operation was aborted)"
)
"""The loser of a race, or a stream that was closed. A root that is cancelled still fails its run."""
_HTTP_STATUS = ("status", "status_code", "statusCode", "http_status")
_ATTEMPT = re.compile(r"(?<![a-z])(?:attempts?|retry|retries|try)(?:_[a-z]+)?\W{0,3}_?\d+", re.I)
_NEW_EACH_TIME = re.compile(
    r"(?<=[?&])(?:_|t|ts|timestamp|nonce|sig|signature|token|expires|request_?id|x-(?:amz|goog)-[\w-]+)=[^&]*",
    re.I,
)
"""The parameters of an address that a client makes again for each attempt."""


def run_failure(steps: list[Step], model_calls: list[Step]) -> str | None:
    """A run failed if its root did, or if the model never spoke again after a failure."""
    if steps and steps[0].span.error and steps[0].span.kind not in ("llm", "tool"):
        return steps[0].span.error
    resumed = max((_last_spoke(call) for call in model_calls if not call.span.error), default=None)
    for step in steps:
        matters = step.span.kind in ("llm", "tool", "agent") or not step.parent
        if step.span.error and (resumed is None or (matters and step.end > resumed)):
            return step.span.error
    return None


def _last_spoke(call: Step) -> int:
    """Where an SDK runs the tools itself, one span holds them and the reply that followed."""
    return call.end if call.answer and not call.tool_requests else call.start


def abandoned_meta(model_calls: list[Step]) -> dict[str, Any]:
    """A retry, or a fallback, opens and ends as the failed request did. Only content can show that."""
    asked = [tuple(call.sent_texts[:1] + call.sent_texts[-1:]) for call in model_calls]
    answered = {each for each, call in zip(asked, model_calls, strict=True) if not call.span.error}
    places = [
        place
        for place, (each, call) in enumerate(zip(asked, model_calls, strict=True))
        if each and each not in answered and not _CANCELLED.match(call.span.error or "")
    ]
    return {ABANDONED: places} if places and any(answered) else {}


def failed_steps_meta(steps: list[Step], steady: Callable[[str], str]) -> dict[str, Any]:
    """Each step that failed for good, unless a call or a guardrail tells of it already.

    `steps` has each before all that it contains. `steady` rids a name of what differs from run to run.
    """
    errors = {step: error for step in steps if (error := _error(step))}
    retrievers = [step for step in steps if step.span.is_retriever]
    if all(map(_found_nothing, retrievers)):
        errors = dict.fromkeys(retrievers, "it found nothing") | errors
    if not errors:
        return {}
    retried = _retried(steps, errors)
    failed: dict[str, str] = {}
    excused: set[Step | None] = set()
    calls: dict[Step | None, Step | None] = {}
    for step in steps:
        span = step.span
        call = calls[step] = step if span.kind in ("llm", "tool") else calls.get(step.parent)
        if step.parent in excused or step in retried or span.is_guardrail or span.is_evaluator:
            excused.add(step)
        elif step in errors and not (call and (call in errors or call.span.kind == "llm")):
            # An error is marked on each span that it passes through, and counts where it began.
            is_passed_on = any(child in errors and child not in retried for child in step.children)
            if not (is_passed_on or _CANCELLED.match(errors[step])):
                name = steady(span.name or "step") + (f" in {call.span.tool}" if call else "")
                failed.setdefault(name, errors[step])
    listed = [{"step": name, "error": error} for name, error in sorted(failed.items())]
    return {FAILED_STEPS: listed} if listed else {}


def _error(step: Step) -> str | None:
    status = step.span.http_status or 0
    # A call's result and the application's own are read elsewhere.
    is_plain = step.parent and step.span.kind not in ("llm", "tool") and type(step.span.output) is dict
    returned = _failure_in(step.span.output) if is_plain else None
    return step.span.error or (f"HTTP {status}" if status >= 400 else returned)


def _failure_in(output: dict[str, Any]) -> str | None:
    if any(type(code := output.get(name)) is int and 400 <= code < 600 for name in _HTTP_STATUS):
        return f"HTTP {code}"
    said = {name: output[name] for name in sorted(VERDICT_FIELDS & output.keys())}
    no = (
        name
        for name, each in said.items()
        if (each is False and name in ("ok", "success")) or SAYS_NO.fullmatch(str(each))
    )
    return error_in(output) or next((f"it returned {name}: {as_text(said[name])}" for name in no), None)


def _found_nothing(step: Step) -> bool:
    """With no input either, the tracer keeps no content."""
    return bool(step.span.input) and not any(leaf for _, leaf in leaves({"": step.span.output}))


def _retried(steps: list[Step], errors: dict[Step, str]) -> set[Step]:
    """The failed steps after which the same work, under the same names, succeeded.

    A step with no input of its own works on whatever the step around it does.
    """
    known: dict[tuple[object, ...], int] = {}
    places: dict[Step | None, int] = {}
    works: dict[Step | None, int] = {}
    succeeded: dict[int, int] = {}
    for step in steps:
        span = step.span
        name, url = span.name or "", _NEW_EACH_TIME.sub("", span.url or "")
        given = "" if span.input in (None, "", {}) else canonical(span.input)
        # A number in a name may count the attempts or the items. Only an input or an address tells which.
        unnumbered = " ".join(word if "/" in word else re.sub(r"\d+", "", word) for word in name.split())
        place = places[step] = known.setdefault((places.get(step.parent), unnumbered), len(known))
        said = _ATTEMPT.sub("", f"{given} {url or ('' if given else name)}")
        work = works[step] = known.setdefault(
            (place, said, None if given else works.get(step.parent)), len(known)
        )
        if step not in errors:
            succeeded[work] = max(succeeded.get(work, 0), step.start)
    return {step for step in errors if succeeded.get(works[step], -1) >= step.end}
