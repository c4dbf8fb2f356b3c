"""The attributes that MLflow Tracing puts on spans."""

from collections.abc import Sequence

from foible.importers.attributes import under
from foible.importers.conventions import SpanEvent
from foible.importers.span import Kind, Span
from foible.importers.usage import cached_tokens
from foible.importers.values import Fields, dollars, first, mapping, sequence, text

PREFIXES = ("mlflow",)

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("LLM", "CHAT_MODEL"), "llm"),
    **dict.fromkeys(("UNKNOWN", ""), "untyped"),
    "TOOL": "tool",
    "AGENT": "agent",
}


def read(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    fields = under(attributes, "mlflow.")
    kind = _KINDS.get((text(fields, "spanType") or "").strip('"').upper(), "step")
    span = Span(
        # A span from other instrumentation has no type here, and its own conventions give one.
        kind=None if kind == "untyped" and "gen_ai.operation.name" in attributes else kind,
        input=first(fields, "spanInputs"),
        output=first(fields, "spanOutputs"),
        model=(text(fields, "llm.model") or "").strip('"') or None,
        cost=dollars(mapping(fields.get("llm.cost")).get("total_cost")),
    )
    # Earlier versions also list the conversation in OpenAI's shape, with the reply last.
    *sent, reply = sequence(fields.get("chat.messages")) or [None]
    if kind == "llm" and mapping(reply).get("role") == "assistant":
        span.input, span.output = sent, {"messages": [reply], "raw_response": span.output}
    return span.fill(cached_tokens(mapping(fields.get("chat.tokenUsage"))))
