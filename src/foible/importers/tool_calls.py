"""Finds the steps that are tool calls, and the model call that asked for each."""

from foible.importers.payloads import result_in
from foible.importers.span import Span
from foible.importers.steps import Step
from foible.importers.tool_matching import Match, match_tool_calls
from foible.trace.events import RAW_ARGS


def find_tool_calls(steps: list[Step]) -> list[Step]:
    """Call this once the model calls are settled. `steps` has each step before all that it contains."""
    _merge_layers(steps)
    matches = match_tool_calls(steps)
    for match in matches:
        for attempt in match.attempts:
            _complete(attempt, match, is_last=attempt is match.attempts[-1])
    _merge_layers(steps)
    traced = [step for step in steps if step.span.kind == "tool"]
    untraced = [match for match in matches if not match.attempts]
    if traced:
        # Tools are traced here, so a request with neither a span nor a result was not carried out.
        # One with a result was, unless a span that matched nothing is that same call by another name.
        unmatched = any(step.requested_by is None for step in traced)
        untraced = [match for match in untraced if match.result and not unmatched]
    calls = traced + [_call_from_messages(match) for match in untraced]
    if _content_is_hidden(steps, calls):
        for call in calls:
            call.span.input = None
    return calls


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
            )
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
    # Other keys than the model wrote are the framework's: a context, defaults, or positional arguments.
    is_only_record = match.request.arguments is None and span.input and RAW_ARGS not in span.input
    if not is_only_record and (span.input is None or span.input.keys() != match.arguments.keys()):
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
