"""Finds a trace's tool calls, and matches each request with the span that ran it and its result."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from foible.importers.payloads import ToolRequest, ToolResponse, result_in
from foible.importers.span import Span
from foible.importers.steps import Step, read_as_tool
from foible.outcome.values import canonical
from foible.trace.decode import decoded, parse_args
from foible.trace.events import RAW_ARGS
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
    result: ToolResponse | None = None
    answered_in: Step | None = None


def find_tool_calls(steps: list[Step]) -> list[Step]:
    """Call this once the model calls are settled. `steps` has each step before all that it contains."""
    _merge_layers(steps)
    matches = _match_tool_calls(steps)
    for match in matches:
        for attempt in match.attempts:
            _complete(attempt, match, is_last=attempt is match.attempts[-1])
    _merge_layers(steps)
    traced = [step for step in steps if step.span.kind == "tool"]
    calls = traced + [_call_from_messages(match) for match in _untraced(matches, traced)]
    if _content_is_hidden(steps, calls):
        for call in calls:
            call.span.input = None
    return calls


def _untraced(matches: list[Match], traced: list[Step]) -> Iterator[Match]:
    """An application may trace only some tools, so a request without a span counts, as in a recording."""
    ran = {(match.request.name, canonical(match.arguments)) for match in matches if match.attempts}
    strays = [set(_values(step.span.input)) for step in traced if step.requested_by is None]
    for match in matches:
        if match.attempts or (not match.result and (match.request.name, canonical(match.arguments)) in ran):
            continue
        # A span that matched nothing and has these values is the same call by another name.
        passed = set(_values(match.arguments))
        twin = next((each for each in strays if passed <= each and (passed or not each)), None)
        if twin is None:
            yield match
        else:
            strays.remove(twin)


def _content_is_hidden(steps: list[Step], calls: list[Step]) -> bool:
    """Then empty arguments are not what the model wrote."""
    model_calls = [step for step in steps if step.span.kind == "llm"]
    return (
        bool(model_calls)
        and not any(call.question or call.answer for call in model_calls)
        and not any(call.span.input or call.span.output for call in calls)
    )


def _merge_layers(steps: list[Step]) -> None:
    """A framework, a decorator and an MCP client can each trace the same call."""
    enclosing: dict[Step | None, Step | None] = {}
    for step in steps:
        span, outer = step.span, enclosing.get(step.parent)
        if span.kind == "tool" and outer and _same_call(outer.span, span):
            outer.span.fill(
                Span(input=span.input, output=span.output, error=span.error, call_id=span.call_id)
            ).fill(Span(annotations=span.annotations))
            outer.requested_by = outer.requested_by or step.requested_by
            span.kind = "step"
        enclosing[step] = step if span.kind == "tool" else None if span.kind == "agent" else outer


def _same_call(outer: Span, inner: Span) -> bool:
    return outer.call_id == inner.call_id if outer.call_id and inner.call_id else outer.tool == inner.tool


def _complete(step: Step, match: Match, is_last: bool = True) -> None:
    span = step.span
    step.requested_by, step.request_number = match.requested_by, match.number
    span.tool = match.request.name
    span.call_id = match.request.id or span.call_id
    if match.request.arguments is None:
        # A span's limit on attributes can drop those of one call, so they are unknown, and not empty.
        span.input = None if RAW_ARGS in (span.input or {}) else span.input
    # Other keys than the model wrote are the framework's: a context, defaults, or positional arguments.
    elif span.input is None or span.input.keys() != match.arguments.keys():
        span.input = match.arguments
    if match.result and is_last:
        result, error = result_in(match.result.value, match.result.failed)
        span.fill(Span(output=result, error=error))


def _call_from_messages(match: Match) -> Step:
    """For a call that only the messages show. It has no duration."""
    requested_by = match.requested_by
    step = Step(Span(kind="tool", start=requested_by.span.start), requested_by.place)
    _complete(step, match)
    return step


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


def _match_tool_calls(steps: list[Step]) -> list[Match]:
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


def _answer_in_order(results: list[ToolResponse], latest: list[Match], seen: set[str | None]) -> bool:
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
        lambda match: [(match.request.name, canonical(match.arguments))],
        lambda span: [(span.tool, canonical(span.input))],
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
        lambda match: [] if match.request.name in typed else [canonical(match.arguments)],
        lambda span: [canonical(span.input)] if span.input else [],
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
            key = span.tool, canonical(span.input)
            match = served.get(step)
            if not match and key in failed and failed[key].attempts[-1].end <= step.start:
                match, step.span = failed.pop(key), span
                match.attempts.append(step)
            if match and span.error:
                failed[key] = match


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
    said = [] if result is None else [(tool, canonical(result))]
    return [*said, (tool, "failed")] if error else said
