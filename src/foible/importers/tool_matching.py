"""Matches each tool call that a model asked for with the span that ran it and the result sent back."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import msgspec

from foible.importers.messages import ToolRequest, ToolResult
from foible.importers.payloads import result_in
from foible.importers.span import Span
from foible.importers.steps import Step, read_as_tool
from foible.importers.values import decoded
from foible.trace.decode import parse_args
from foible.trace.tool_errors import as_text


@dataclass(eq=False, slots=True)
class Match:
    """A tool call that a model asked for, with the spans that ran it and its result."""

    request: ToolRequest
    arguments: dict[str, Any]
    requested_by: Step
    number: int
    attempts: list[Step] = field(default_factory=list)
    """More than one where the framework ran a failed tool again."""
    result: ToolResult | None = None
    answered_in: Step | None = None


Keys = Iterable[Hashable]
Evidence = tuple[Callable[[Match], Keys], Callable[[Span], Keys]]
"""A request and a span that share a key belong together."""


class _Unmatched:
    """Requests, oldest first, under each of the keys by which a span or a result can match them."""

    def __init__(self) -> None:
        self._queues: defaultdict[Hashable, deque[Match]] = defaultdict(deque)
        self._taken: set[Match] = set()

    def add(self, match: Match, keys: Keys) -> None:
        for key in keys:
            self._queues[key].append(match)

    def drop(self, match: Match) -> None:
        self._taken.add(match)

    def take(self, keys: Keys) -> Match | None:
        for key in keys:
            queue = self._queues.get(key)
            while queue:
                if (match := queue.popleft()) not in self._taken:
                    self.drop(match)
                    return match
        return None


def match_tool_calls(steps: list[Step]) -> list[Match]:
    """An untyped span that matches a request becomes a tool."""
    in_time = sorted(steps, key=lambda step: (step.start, step.place))
    matches = _requested(step for step in in_time if step.span.kind == "llm")
    typed = {step.span.tool for step in steps if step.span.kind == "tool"}
    names = {match.request.name for match in matches} - typed
    unmatched = {step: span for step in in_time if (span := _as_tool(step.span, names))}
    # Parallel calls start in any order, so no span may guess until the others have used what they know.
    for evidence in _evidence(matches, typed):
        if not unmatched or all(match.attempts for match in matches):
            break
        _match_by(in_time, matches, unmatched, evidence)
    if unmatched:
        _match_retries(in_time, matches, unmatched)
    return matches


def _requested(model_calls: Iterable[Step]) -> list[Match]:
    matches: list[Match] = []
    latest: list[Match] = []
    unanswered = _Unmatched()
    seen: set[str | None] = set()
    for step in model_calls:
        for result in step.results:
            keys: Keys = [("id", result.id), (result.name, None)] if result.id else [result.name]
            if match := unanswered.take(keys):
                match.result, match.answered_in = result, step
        if _answer_in_order(step.results, latest, seen):
            for match, result in zip(latest, step.results, strict=True):
                match.result, match.answered_in = result, step
                unanswered.drop(match)
        seen.update(result.id for result in step.results)
        tool_requests = [*step.ran_by_sdk, *((request, None) for request in step.tool_requests)]
        made = [
            Match(request, parse_args(decoded(request.arguments or {})), step, number, result=result)
            for number, (request, result) in enumerate(tool_requests)
        ]
        matches += made
        latest = made[len(step.ran_by_sdk) :] or latest
        for match in made[len(step.ran_by_sdk) :]:
            request = match.request
            unanswered.add(match, [("id", request.id), request.name, (request.name, request.id)])
            seen.add(request.id)
    return matches


def _answer_in_order(results: list[ToolResult], latest: list[Match], seen: set[str | None]) -> bool:
    """Some instrumentation gives a call one id and its result another."""
    return len(results) == len(latest) and all(
        match.result is None
        and result.name in (None, match.request.name)
        and result.id is not None
        and result.id not in seen
        for match, result in zip(latest, results, strict=True)
    )


def _as_tool(span: Span, asked_names: set[str]) -> Span | None:
    if span.kind in (None, "untyped") and span.name in asked_names:
        span = copy(span)
        span.tool = span.name
        read_as_tool(span)
    return span if span.kind == "tool" else None


def _evidence(matches: list[Match], typed: set[str | None]) -> Iterable[Evidence]:
    """The strongest first."""
    yield lambda match: [match.request.id], lambda span: [span.call_id or ""]
    yield (
        lambda match: [(match.request.name, _canonical(match.arguments))],
        lambda span: [(span.tool, _canonical(span.input))],
    )
    # A span can have the arguments by position, or with defaults. A value that one request alone has tells.
    shared = Counter(
        (r.requested_by, r.request.name, value) for r in matches for value in _values(r.arguments)
    )
    yield (
        lambda r: [
            (r.request.name, v)
            for v in _values(r.arguments)
            if shared[r.requested_by, r.request.name, v] == 1
        ],
        lambda span: [(span.tool, value) for value in _values(span.input)],
    )
    yield (
        lambda r: _outcome(r.request.name, *result_in(r.result.value, r.result.failed)) if r.result else [],
        lambda span: _outcome(span.tool, span.output, span.error),
    )
    yield lambda match: [match.request.name], lambda span: [span.tool]
    # A span can be named after the tool's class. Then only the arguments tie the two.
    yield (
        lambda match: [] if match.request.name in typed else [_canonical(match.arguments)],
        lambda span: [_canonical(span.input)] if span.input else [],
    )


def _match_by(in_time: list[Step], matches: list[Match], unmatched: dict[Step, Span], by: Evidence) -> None:
    request_keys, span_keys = by
    opened: defaultdict[Step, list[Match]] = defaultdict(list)
    closed: defaultdict[Step | None, list[Match]] = defaultdict(list)
    for match in matches:
        if not match.attempts:
            opened[match.requested_by].append(match)
            closed[match.answered_in].append(match)
    waiting = _Unmatched()
    for step in in_time:
        for match in closed.get(step, ()):
            waiting.drop(match)
        for match in opened.get(step, ()):
            waiting.add(match, request_keys(match))
        if step in unmatched and (found := waiting.take(span_keys(unmatched[step]))):
            step.span = unmatched.pop(step)
            found.attempts.append(step)


def _match_retries(in_time: list[Step], matches: list[Match], unmatched: dict[Step, Span]) -> None:
    """A span that repeats one that failed, with no model call between them, serves the same request."""
    served = {match.attempts[0]: match for match in matches if match.attempts}
    failed: dict[Hashable, Match] = {}
    for step in in_time:
        span = unmatched.get(step, step.span)
        if span.kind == "llm":
            failed.clear()
        elif span.kind == "tool":
            key = span.tool, _canonical(span.input)
            match = served.get(step)
            if not match and key in failed and failed[key].attempts[-1].end <= step.start:
                match, step.span = failed.pop(key), span
                match.attempts.append(step)
            if match and span.error:
                failed[key] = match


def _canonical(arguments: Any) -> bytes:
    return msgspec.json.encode(arguments, order="sorted")


def _values(arguments: Any) -> list[str]:
    """The plain values at any depth. The longest come first, as the least likely to be a default."""
    found = set()
    pending = [arguments]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif value is not None:
            found.add(as_text(value))
    return sorted(found, key=lambda value: (-len(value), value))


def _outcome(tool: str | None, result: Any, error: str | None) -> Keys:
    """The span and the model's message seldom word an error alike."""
    said = [] if result is None else [(tool, _canonical(result))]
    return [*said, (tool, "failed")] if error else said
