"""The telemetry of Vercel's AI SDK, versions 3 to 6."""

from collections.abc import Sequence

from foible.importers.attributes import under
from foible.importers.conventions import SpanEvent
from foible.importers.messages import messages_in
from foible.importers.payloads import question_in
from foible.importers.span import Kind, Span
from foible.importers.usage import tokens
from foible.importers.values import Fields, count, first, mapping, sequence, text

PREFIXES = ("ai",)


def read(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    fields = under(attributes, "ai.")
    span = _described(fields, attributes)
    if span.kind in ("agent", "llm", "tool"):
        span.clues = _clues(span, fields)
    return span


def _clues(span: Span, fields: Fields) -> list[str]:
    """With no context manager registered, every span starts a trace of its own."""
    sent = [] if span.kind == "tool" else messages_in(span.input, "user")
    clues = [f"function {text(fields, 'telemetry.functionId')}", span.call_id]
    if span.kind != "tool":
        clues.append(f"question {hash(question_in(span.input, sent))}")
    if span.kind == "llm":
        clues += [text(mapping(call), "toolCallId") for call in sequence(fields.get("response.toolCalls"))]
        clues += [result.id for message in sent[-1:] for result in message.results]
    return list(filter(None, clues))


def _described(fields: Fields, attributes: Fields) -> Span:
    if "toolCall.name" in fields:
        return Span(
            kind="tool",
            tool=text(fields, "toolCall.name"),
            call_id=text(fields, "toolCall.id"),
            input=first(fields, "toolCall.args", "toolCall.input"),
            output=first(fields, "toolCall.result", "toolCall.output"),
        )
    operation = text(fields, "operationId") or text(attributes, "operation.name") or ""
    said = first(fields, "response.text", "response.object", "result.text", "result.object")
    calls = first(fields, "response.toolCalls", "result.toolCalls")
    usage = count(fields, "usage.inputTokens", "usage.promptTokens")
    return Span(
        kind=_kind(operation.partition(" ")[0]),
        model=text(fields, "response.model", "model.id"),
        input=first(fields, "prompt.messages", "prompt"),
        output={"role": "assistant", "content": said, "tool_calls": calls} if said or calls else None,
        stop_reason=text(fields, "response.finishReason", "finishReason"),
    ).fill(tokens(usage, count(fields, "usage.outputTokens", "usage.completionTokens")))


def _kind(operation: str) -> Kind | None:
    """`ai.generateText` is the loop over steps, and each `ai.generateText.doGenerate` is a request."""
    if operation.endswith((".doGenerate", ".doStream")):
        return "llm"
    if operation.startswith(("ai.generate", "ai.stream")):
        return "agent"
    return "step" if operation.startswith("ai.") else None
