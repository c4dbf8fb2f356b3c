"""OpenTelemetry's GenAI conventions: messages as attributes, or as the events of earlier versions."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from foible.importers.attributes import under
from foible.importers.conventions import SpanEvent
from foible.importers.span import Kind, Span
from foible.importers.usage import cached_tokens
from foible.importers.values import Fields, decoded, dollars, first, mapping, sequence, text
from foible.trace.events import UNKNOWN_MODEL

PREFIXES = ("gen_ai",)
FALLBACK = 1

_KINDS: dict[str, Kind | None] = {
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "create_agent": None,
    "fetch_response": None,
}
# Besides chat, generate_content and text_completion, instrumentation makes up names of its own.
_INFERENCE = re.compile("chat|completion|generate|response|llm")
_LANGCHAIN_MODEL = "traceloop.association.properties.ls_model_name"
"""OpenLLMetry keeps it here, also where it writes "unknown" for the model."""
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def read(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    # An event can carry the same attributes as its span, to keep long ones off it.
    carried = {
        key: value for _, fields in events for key, value in fields.items() if key.startswith("gen_ai.")
    }
    attributes = {**carried, **attributes}
    models = [text(attributes, f"gen_ai.{side}.model") for side in ("response", "request")]
    reasons = attributes.get("gen_ai.response.finish_reasons")
    kind = _kind(attributes, any(models))
    tool = {} if kind == "llm" else under(attributes, "gen_ai.tool.")
    span = Span(
        kind=kind,
        model=next(
            (model for model in (*models, text(attributes, _LANGCHAIN_MODEL)) if _is_name(model)), None
        ),
        input=first(tool, "call.arguments", "arguments", "args", "input"),
        output=first(tool, "call.result", "result", "output", "message"),
        system=first(attributes, "gen_ai.system_instructions"),
        cost=_cost(attributes),
        stop_reason=text({"reason": next(iter(sequence(reasons)), reasons)}, "reason"),
        tool=text(tool, "name"),
        call_id=text(tool, "call.id"),
        error="error" if text(attributes, "gen_ai.tool.status", "tool.status") == "error" else None,
    )
    sent = first(attributes, "gen_ai.input.messages", "gen_ai.prompt")
    span.fill(Span(input=sent, output=first(attributes, "gen_ai.output.messages", "gen_ai.completion")))
    span.fill(Span(output=_plain_output(attributes)))
    span.fill(cached_tokens(under(attributes, "gen_ai.usage."))).fill(_said(events, kind == "tool"))
    # Where the reply is a list of messages, the calls are in it.
    if kind == "llm" and not sequence(span.output) and (calls := _listed_calls(attributes)):
        span.output = {"role": "assistant", "content": span.output, "tool_calls": calls}
    return span


def _is_name(model: str | None) -> bool:
    return model is not None and model.lower() != UNKNOWN_MODEL


def _cost(attributes: Fields) -> float | None:
    total = first(attributes, "gen_ai.usage.cost", "gen_ai.usage.total_cost", "gen_ai.cost.total_cost")
    sides = ("usage.input_cost", "usage.output_cost", "cost.input_cost", "cost.output_cost")
    return dollars(total) or dollars(sum(dollars(attributes.get(f"gen_ai.{side}")) or 0 for side in sides))


def _plain_output(attributes: Fields) -> Any:
    """any-agent has one attribute for a result, a reply, or the list of calls that a model asked for."""
    written = attributes.get("gen_ai.output")
    # Where a store nests dotted names, this is only the holder of `gen_ai.output.type` and the like.
    if not isinstance(written, str):
        return None
    calls = [under(mapping(call), "tool.") for call in sequence(written)]
    if not calls or not all("name" in call for call in calls):
        return written
    # It writes an empty object for arguments that it could not read.
    asked = [{"name": call["name"], "args": decoded(call.get("args")) or None} for call in calls]
    return {"role": "assistant", "tool_calls": asked}


def _listed_calls(attributes: Fields) -> list[Any]:
    """OpenLIT puts the calls of a reply on the model's span: whole, or their fields joined with commas."""
    tool = under(attributes, "gen_ai.tool.")
    if not text(tool, "name"):
        return sequence(attributes.get("gen_ai.response.tool_calls"))
    names, ids = ((text(tool, key) or "").split(", ") for key in ("name", "call.id"))
    arguments = sequence(f"[{text(tool, 'args', 'call.arguments', 'arguments') or ''}]")
    return [
        dict(zip(("name", "id", "args"), call, strict=True)) for call in zip_longest(names, ids, arguments)
    ]


def _kind(attributes: Fields, model: bool) -> Kind | None:
    operation = (text(attributes, "gen_ai.operation.name") or "").lower()
    if operation in _KINDS:
        return _KINDS[operation]
    if "gen_ai.tool.name" in attributes and not (model and _INFERENCE.search(operation)):
        return "tool"
    # The operation's name is a later addition to the conventions.
    if _INFERENCE.search(operation) or (model and not operation):
        return "llm"
    if operation:
        return "agent" if model else "step"
    return "untyped" if "gen_ai.system" in attributes or "gen_ai.agent.name" in attributes else None


def _said(events: Sequence[SpanEvent], is_tool: bool) -> Span:
    span = Span()
    messages = []
    for name, fields in events:
        body = mapping(fields.get("gen_ai.event.content")) or fields
        if name in _MESSAGE_EVENTS:
            messages.append({"role": _MESSAGE_EVENTS[name], **body, "content": decoded(body.get("content"))})
        elif name == "gen_ai.choice":
            message = first(body, "message", "content")
            if calls := body.get("tool_calls"):
                message = {**mapping(message), "tool_calls": calls}
            span.fill(Span(output=message, stop_reason=text(body, "finish_reason")))
        else:
            # AWS's distribution gathers the messages of a span into one record.
            span.fill(Span(input=body.get("input.messages"), output=body.get("output.messages")))
    if messages:
        span.input = messages[-1]["content"] if is_tool else messages
    return span
