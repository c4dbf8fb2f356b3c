"""Arranges a trace's spans as a tree of steps, and finds those that are model calls.

Payloads are reduced to what a run needs. One call is often traced by several layers, and counts once.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from foible.importers.conventions import CONTROL_FLOW
from foible.importers.parts import Extras, extras_of
from foible.importers.payloads import (
    Message,
    ToolRequest,
    ToolResponse,
    arguments_in,
    messages_in,
    outcome_in,
    question_in,
    ran_in,
    reply_in,
    system_in,
    tools_in,
)
from foible.importers.span import Span
from foible.importers.values import mapping, text
from foible.trace.decode import decoded
from foible.trace.tool_errors import as_text
from foible.wire.values import present

_TOOL_NAME = re.compile(
    r"(?:execute_tool[ :]|running tool:|tool:|tool_call:|function:|tools/call )\s*(.+)|(.+)\.tool", re.I
)
_HANDOFF = re.compile("handoff to (.+)")
"""OpenInference's name for the OpenAI Agents SDK's `transfer_to_AGENT`. Its input is the last agent."""
_OUTPUT_TOOL = "final_result"
"""Pydantic AI gets structured replies as a call of this tool, which never runs."""
_PARALLEL_TOOLS = 32
_MOST_SUMMED = 500


@dataclass(eq=False, slots=True)
class Step:
    span: Span
    place: int
    """Its position in the export, and then in the order of events."""
    parent: "Step | None" = None
    children: list["Step"] = field(default_factory=list)
    question: str | None = None
    previous_question: str | None = None
    sent_texts: list[tuple[str | None, str]] = field(default_factory=list)
    """Each text that this model call was sent, with its call's id if it is a result."""
    answer: str | None = None
    tool_requests: list[ToolRequest] = field(default_factory=list)
    results: list[ToolResponse] = field(default_factory=list)
    """Of tools, as this model call was sent them."""
    ran_by_sdk: list[tuple[ToolRequest, ToolResponse | None]] = field(default_factory=list)
    """Tools that the SDK ran by itself, before the reply."""
    extras: Extras | None = None
    request: dict[str, Any] | None = None
    """The messages up to the user's question, and the tools on offer."""
    requested_by: "Step | None" = None
    request_number: int = 0

    @property
    def start(self) -> int:
        return self.span.start or 0

    @property
    def end(self) -> int:
        return max(self.span.end or 0, self.start)


def step_of(place: int, span: Span, texts: dict[str, str]) -> Step:
    """`texts` holds one copy of each text in the trace: every request repeats the conversation so far."""
    step = Step(span, place)
    span.input, span.output = decoded(span.input), decoded(span.output)
    span.error = _without_traceback(span.error) if span.error else None
    if span.error and CONTROL_FLOW.match(span.error):
        span.error = None
    if span.http_status and span.http_status >= 500 and span.error in (None, "error"):
        span.error = f"HTTP {span.http_status}"
    if span.kind == "llm" and _is_no_request(span):
        span.kind = "step"
    named = _TOOL_NAME.fullmatch(span.name or "") if span.kind in (None, "untyped", "tool") else None
    if span.kind in (None, "untyped") and (
        named or {"tool_call_id", "content"} <= mapping(span.output).keys()
    ):
        span.kind = "tool"
    if span.kind == "tool":
        span.tool = span.tool or ((named[1] or named[2]) if named else span.name)
        # DSPy names the span after the method that ran the tool.
        span.tool = span.tool and span.tool.removesuffix(".__call__").removesuffix(".acall")
        if handoff := _HANDOFF.fullmatch(span.tool or ""):
            span.tool, span.input = "transfer_to_" + re.sub(r"[^a-z0-9]", "_", handoff[1].lower()), None
        read_as_tool(span)
    elif span.kind == "llm":
        _read_as_model_call(step)
        step.sent_texts = [(call_id, texts.setdefault(told, told)) for call_id, told in step.sent_texts]
    return step


def _without_traceback(error: str) -> str:
    """Python's tracers put it after the message. Its paths and line numbers change with each release."""
    message, _, traceback = error.partition("Traceback (most recent call last)")
    return message.strip() or traceback.strip().rpartition("\n")[2] or "error"


def _is_no_request(span: Span) -> bool:
    """An embedding, or a private method of a model's class, as LlamaIndex traces them."""
    return "embed" in (span.model or "").lower() or ("._" in (span.name or "") and not span.has_usage)


def read_as_tool(span: Span) -> None:
    span.kind = "tool"
    span.input = arguments_in(span.input)
    span.output, error, call_id = outcome_in(span.output)
    if span.error and span.output == {}:
        span.output = None
    if error and span.error in (None, "error"):
        span.error = error
    span.call_id = span.call_id or call_id


def _read_as_model_call(step: Step) -> None:
    span = step.span
    sent = messages_in(span.input, "user")
    step.question = question_in(span.input, sent)
    asked = [message for message in sent if message.role == "user" and message.texts]
    step.previous_question = asked[-2].text if len(asked) > 1 else None
    step.sent_texts = list(_sent_texts(span.system or system_in(span.input), step.question, sent))
    step.results = _latest_results(sent)
    step.request, step.ran_by_sdk = request_of(span, sent), ran_in(span.output)
    reply, facts = reply_in(span.output)
    take_reply(step, reply)
    if step.tool_requests and step.tool_requests[-1].name.startswith(_OUTPUT_TOOL):
        step.answer = as_text(decoded(step.tool_requests.pop().arguments or {}))
    # The response names the snapshot behind the alias that was asked for.
    if facts.model and facts.model.startswith(span.model or ""):
        span.model = facts.model
    span.model = span.fill(facts).model or text(mapping(span.input), "model")
    span.kind, span.input, span.output, span.system, span.tools = "llm", None, None, None, None


def take_reply(step: Step, reply: Message) -> None:
    step.answer, step.extras = reply.text or None, extras_of(reply.others)
    # A call that has its result in the same reply was run before the model spoke.
    results = {result.id: result for result in reply.results if result.id}
    for request in reply.tool_requests + (step.extras.requests if step.extras else []):
        if request.id and request.id in results:
            step.ran_by_sdk.append((request, results[request.id]))
        else:
            step.tool_requests.append(request)


def request_of(span: Span, sent: list[Message]) -> dict[str, Any] | None:
    """What another model needs to take up the conversation. None once it has come to tools."""
    sent = [message for message in sent if message.texts or message.tool_requests]
    if not sent or sent[-1].role != "user":
        return None
    said = [*messages_in(span.system or system_in(span.input), "system"), *sent]
    messages = [
        {"role": each.role, "content": each.text} for each in said if each.texts and each.role != "tool"
    ]
    return present(messages=messages, tools=span.tools or tools_in(span.input))


def _sent_texts(system: Any, question: str | None, sent: list[Message]) -> Iterator[tuple[str | None, str]]:
    if system:
        yield None, as_text(system)
    if question and not sent:
        yield None, question
    for message in sent:
        if message.texts:
            yield None, message.text
        for result in message.results:
            yield result.id, as_text(result.value)


def _latest_results(sent: list[Message]) -> list[ToolResponse]:
    results: list[ToolResponse] = []
    tool_requests: list[ToolRequest] = []
    for message in reversed(sent):
        if message.role == "assistant" and not message.results:
            tool_requests = message.tool_requests
            break
        results += reversed(message.results)
    results.reverse()
    # Results that say nothing of their calls follow them in order.
    if len(tool_requests) == len(results) and not any(result.id or result.name for result in results):
        for request, result in zip(tool_requests, results, strict=True):
            result.id, result.name = request.id, request.name
    return results


def arrange(steps: Iterable[Step]) -> list[Step]:
    """Link the steps into trees, and list them with each before all that it contains."""
    ordered = sorted(steps, key=lambda step: (step.start, step.end, step.place))
    by_id: dict[Any, Step] = {step.span.id: step for step in ordered}
    for step in ordered:
        step.parent = by_id.get(step.span.parent)
    listed = _walk(ordered)
    if _adopt_sub_agents(listed):
        listed = _walk(ordered)
    for place, step in enumerate(listed):
        step.place = place
    return listed


def _walk(ordered: list[Step]) -> list[Step]:
    for step in ordered:
        step.children = []
    for step in ordered:
        if step.parent:
            step.parent.children.append(step)
    listed: dict[Step, None] = {}
    # Steps that no root leads to are in a cycle, which is cut at its first.
    for top in [step for step in ordered if not step.parent] + ordered:
        if top in listed:
            continue
        if top.parent:
            top.parent.children.remove(top)
            top.parent = None
        pending = [top]
        while pending:
            step = pending.pop()
            listed[step] = None
            pending += reversed(step.children)
    return list(listed)


def _adopt_sub_agents(listed: list[Step]) -> bool:
    """Some instrumentation puts an agent that a tool ran beside that tool. The times show where it was."""
    tools = sorted((step for step in listed if step.span.kind == "tool"), key=_start)
    in_tool: set[Step | None] = set(tools)
    adopted = False
    for step in listed:
        if step.parent in in_tool:
            in_tool.add(step)
        elif step.span.kind == "agent" and step.parent and step.end > step.start:
            started = bisect_right(tools, step.start, key=_start)
            around = [
                tool
                for tool in tools[max(0, started - _PARALLEL_TOOLS) : started]
                if tool.end >= step.end and tool.end - tool.start > step.end - step.start
            ]
            if around:
                step.parent = min(around, key=lambda tool: tool.end - tool.start)
                in_tool.add(step)
                adopted = True
    return adopted


def find_model_calls(steps: list[Step]) -> list[Step]:
    """`steps` has each step before all that it contains."""
    calls: dict[Step, None] = {}
    holding: set[Step | None] = set()
    exposed: dict[Step | None, list[Step]] = {}
    traced = sorted((step for step in steps if step.span.kind == "llm"), key=_start)
    for step in reversed(steps):
        span = step.span
        inner = exposed.pop(step, [])
        if span.kind in ("agent", "llm") and span.tokens_out and step not in holding:
            if _sums_up(span, _during(step, traced)):
                span.kind = "agent"
                holding.add(step)
            elif span.kind == "agent" and span.model:
                # A hosted agent: its requests are not traced, but their sum is.
                _read_as_model_call(step)
        if span.kind == "llm":
            if _is_wrapper(span, inner, step in holding):
                _merge_wrapper(step, inner)
            else:
                calls[step] = None
                inner = [step]
        if step in calls or step in holding:
            holding.add(step.parent)
        # A call under a tool or an agent is never the same as a call above it.
        if span.kind not in ("tool", "agent"):
            exposed[step.parent] = _joined(exposed.get(step.parent, []), inner)
    return _without_duplicates(sorted(calls, key=lambda call: (call.start, call.place)))


def _start(step: Step) -> int:
    return step.start


def _during(outer: Step, traced: list[Step]) -> list[Span]:
    """The innermost model calls that ran within the time of a step, though not under it."""
    first, last = bisect_left(traced, outer.start, key=_start), bisect_left(traced, outer.end, key=_start)
    inside = [call for call in traced[first : min(last, first + _MOST_SUMMED)] if call.end <= outer.end]
    wrappers = {outer, *(call.parent for call in inside)}
    return [call.span for call in inside if call not in wrappers]


def _sums_up(outer: Span, calls: list[Span]) -> bool:
    """Whether a span only repeats the usage of calls that are traced beside it."""
    read, written = sum(call.tokens_in or 0 for call in calls), sum(call.tokens_out or 0 for call in calls)
    if outer.kind == "llm":
        return len(calls) > 1 and (outer.tokens_in, outer.tokens_out) == (read, written)
    # Agents that run side by side each see the calls of both.
    covered = read >= (outer.tokens_in or 0) and written >= (outer.tokens_out or 0)
    return bool(calls) and (covered or outer.tokens_in == read or outer.tokens_out == written)


def _joined(one: list[Step], other: list[Step]) -> list[Step]:
    shorter, longer = sorted((one, other), key=len)
    longer += shorter
    return longer


def _is_wrapper(outer: Span, inner: list[Step], holds_calls: bool) -> bool:
    if not inner:
        return holds_calls and not outer.model and not outer.has_usage
    counted = [call.span for call in inner if call.span.has_usage]
    if not outer.has_usage or not counted:
        return True
    # Layers disagree on cached or reasoning tokens, but seldom on both sides at once.
    read, written = [span.tokens_in or 0 for span in counted], [span.tokens_out or 0 for span in counted]
    return outer.tokens_in in (*read, sum(read)) or outer.tokens_out in (*written, sum(written))


def _merge_wrapper(wrapper: Step, inner: list[Step]) -> None:
    """The layers of one call each record a part of it."""
    wrapper.span.kind = "step"
    answered = [call for call in inner if not call.span.error] or inner
    if len(answered) == 1:
        _absorb(answered[0], wrapper)


def _absorb(call: Step, other: Step) -> None:
    known = other.span
    call.span.fill(
        Span(
            model=known.model,
            tokens_in=known.tokens_in,
            tokens_out=known.tokens_out,
            cost=known.cost,
            stop_reason=known.stop_reason,
        )
    )
    call.question = call.question or other.question
    call.previous_question = call.previous_question or other.previous_question
    call.sent_texts = call.sent_texts or other.sent_texts
    call.answer = call.answer or other.answer
    call.tool_requests = call.tool_requests or other.tool_requests
    call.results = call.results or other.results
    call.extras = call.extras or other.extras
    call.request = max(call.request, other.request, key=lambda request: len(request or ()))
    call.ran_by_sdk = call.ran_by_sdk or other.ran_by_sdk


def _without_duplicates(calls: list[Step]) -> list[Step]:
    """Two instrumentations that don't share a context trace the same call side by side."""
    kept: list[Step] = []
    latest: dict[tuple[int | None, int | None], Step] = {}
    for call in calls:
        usage = call.span.tokens_in, call.span.tokens_out
        if call.span.has_usage and usage in latest and _are_duplicates(latest[usage], call):
            _absorb(latest[usage], call)
            call.span.kind = "step"
        else:
            kept.append(call)
            latest[usage] = call
    return kept


def _are_duplicates(earlier: Step, later: Step) -> bool:
    """Of two calls with the same usage."""
    one, other = earlier.span, later.span
    shorter, longer = sorted((one.model or "", other.model or ""), key=len)
    if one.name == other.name or shorter not in longer or not later.start < later.end <= earlier.end:
        return False
    return (
        later.end - later.start > 0.9 * (earlier.end - earlier.start)
        # The outer layer can take long to set up. Only another tracer would record less, or the same ids.
        or _has_content(earlier) != _has_content(later)
        or any(
            request.id and request.id == copy.id
            for request, copy in zip(earlier.tool_requests, later.tool_requests, strict=False)
        )
    )


def _has_content(call: Step) -> bool:
    return bool(call.question or call.answer or call.tool_requests)
