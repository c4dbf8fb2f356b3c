"""What the attributes of an OpenTelemetry span mean, in each of the conventions that tracers follow.

A convention's reader returns a Span with what its attributes say. One span often follows several, and each
adds what it knows.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from foible.importers.payloads import messages_in, question_in, tools_in
from foible.importers.scores import openinference_scores, scores_of
from foible.importers.span import Kind, Span, bucketed_tokens, cached_tokens, tokens
from foible.importers.values import (
    Fields,
    count,
    dollars,
    first,
    hints_in,
    mapping,
    numbered,
    sequence,
    text,
    under,
)
from foible.trace.decode import decoded
from foible.trace.events import UNKNOWN_MODEL

SpanEvent = tuple[str, Fields]
_OUTPUTS = (
    *("output.value", "traceloop.entity.output", "mlflow.spanOutputs", "langfuse.observation.output"),
    *("braintrust.output", "final_result"),
)
"""What an application's own span returned. Empty text is something that it returned, too."""
_SPAN_KINDS = ("openinference.span.kind", "phoenix.span_kind", "langfuse.observation.type", "mlflow.spanType")
CONTROL_FLOW = re.compile(
    r"(?:[\w.]+\.)?(?:Graph(?:Interrupt|BubbleUp|Drained)|NodeInterrupt|ParentCommand)|[(\[]?Interrupt\(value="
    r"|Command\((?:graph|update|goto)="
)
"""LangGraph raises these to wait for a person or to hand over, and tracers mark them as errors."""


def interpret(attributes: Fields, events: Sequence[SpanEvent] = ()) -> Span:
    span = Span()
    if not attributes and not events:
        return span
    words = {name.partition(".")[0] for name in (*attributes, *(name for name, _ in events))}
    for read, prefixes in _CONVENTIONS:
        if not words.isdisjoint(prefixes):
            span.fill(read(attributes, events))
    if span.output is None and span.kind not in ("llm", "tool") and "" in map(attributes.get, _OUTPUTS):
        span.output = ""
    span.annotations = hints_in(attributes) if span.kind == "tool" else None
    span.tools = _offered(attributes) if span.kind == "llm" else None
    span.http_status = count(attributes, "http.response.status_code", "http.status_code")
    span.url = text(attributes, "url.full", "http.url")
    return span.fill(role_of(text(attributes, *_SPAN_KINDS)))


def role_of(kind: str | None) -> Span:
    kind = (kind or "").strip('"').upper()
    return Span(
        is_guardrail=kind == "GUARDRAIL" or None,
        is_retriever=kind == "RETRIEVER" or None,
        is_evaluator=kind == "EVALUATOR" or None,
    )


def _offered(attributes: Fields) -> list[Any] | None:
    whole = first(attributes, "gen_ai.tool.definitions", "ai.prompt.tools", "mlflow.chat.tools")
    tools = (
        sequence(whole)
        or [each.get("tool.json_schema") for each in numbered(attributes, "llm.tools")]
        or numbered(attributes, "llm.request.functions")
        or tools_in(mapping(attributes.get("llm.invocation_parameters")))
    )
    # Each tracer leaves another part as text, and Vercel's calls the schema `inputSchema`.
    return [
        tool | {"parameters": decoded(schema)}
        if (schema := first(tool, "parameters", "inputSchema"))
        else tool
        for tool in map(mapping, tools or ())
    ] or None


def failure(description: str | None, attributes: Fields, events: Sequence[SpanEvent]) -> str:
    """Why a span with the error status failed."""
    raised = next((fields for name, fields in reversed(events) if name == "exception"), {})
    kind = text(raised, "exception.type") or text(attributes, "error.type") or ""
    if CONTROL_FLOW.match(kind):
        return kind
    return (
        description
        or text(raised, "exception.message")
        or text(attributes, "error.message")
        or kind
        or "error"
    )


_GENAI_KINDS: dict[str, Kind | None] = {
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "create_agent": None,
    "fetch_response": None,
}
# Besides chat, generate_content and text_completion, instrumentation makes up names of its own.
_INFERENCE = re.compile("chat|completion|generate|response|llm")
_STOP_REASONS = (
    "gen_ai.response.finish_reasons",
    "gen_ai.response.finish_reason",
    "gen_ai.response.stop_reason",
    "anthropic.message.stop_reason",
)
_LANGCHAIN_MODEL = "traceloop.association.properties.ls_model_name"
"""OpenLLMetry keeps it here, also where it writes "unknown" for the model."""
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def genai(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """OpenTelemetry's GenAI conventions: messages as attributes, or as the events of earlier versions."""
    # An event can carry the same attributes as its span, to keep long ones off it.
    carried = {
        key: value for _, fields in events for key, value in fields.items() if key.startswith("gen_ai.")
    }
    results = [under(each, "gen_ai.evaluation.") for each in (attributes, *(fields for _, fields in events))]
    attributes = {**carried, **attributes}
    models = [text(attributes, f"gen_ai.{side}.model") for side in ("response", "request")]
    reasons = first(attributes, *_STOP_REASONS)
    kind = _genai_kind(attributes, any(models))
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
        scores=scores_of(
            (each.get("name"), first(each, "score.value", "score.label")) for each in results if each
        ),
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


def _genai_kind(attributes: Fields, model: bool) -> Kind | None:
    operation = (text(attributes, "gen_ai.operation.name") or "").lower()
    if operation in _GENAI_KINDS:
        return _GENAI_KINDS[operation]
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


_HIDDEN = "__REDACTED__"
_OPENINFERENCE_KINDS: dict[str, Kind] = {
    "LLM": "llm",
    "TOOL": "tool",
    "AGENT": "agent",
    "UNKNOWN": "untyped",
    **dict.fromkeys(("CHAIN", "RETRIEVER", "RERANKER", "EMBEDDING", "GUARDRAIL", "EVALUATOR"), "step"),
}


def _openinference(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """OpenInference, the conventions of Arize Phoenix."""
    attributes = {key: value for key, value in attributes.items() if value != _HIDDEN}
    kind = (text(attributes, "openinference.span.kind", "phoenix.span_kind") or "").upper()
    given, returned = first(attributes, "input.value"), first(attributes, "output.value")
    model = text(attributes, "llm.response.model_name", "llm.model_name", "llm.request.model_name")
    if not kind and "gen_ai.operation.name" not in attributes:
        # Spans written by hand often have the attributes and not the kind.
        kind = (
            "LLM" if "llm.token_count.prompt" in attributes else "TOOL" if "tool.name" in attributes else ""
        )
    if kind == "RETRIEVER":
        returned = list(numbered(attributes, "retrieval.documents")) or returned
    if kind == "LLM":
        given = _messages(attributes, "llm.input_messages") or given
        returned = _reply(_messages(attributes, "llm.output_messages"), returned)
        model = model or text(mapping(attributes.get("llm.invocation_parameters")), "model", "model_name")
    return Span(
        kind=_OPENINFERENCE_KINDS.get(kind, "step" if "openinference.span.kind" in attributes else None),
        input=given,
        output=returned,
        model=model,
        cost=dollars(attributes.get("llm.cost.total")),
        stop_reason=text(attributes, "llm.finish_reason"),
        tool=text(attributes, "tool.name", "tool_call.function.name"),
        call_id=text(attributes, "tool.id", "tool_call.id"),
        scores=openinference_scores(attributes),
    ).fill(
        tokens(count(attributes, "llm.token_count.prompt"), count(attributes, "llm.token_count.completion"))
    )


def _reply(messages: list[dict[str, Any]], raw: Any) -> Any:
    """Only the provider's own response has the reason for stopping."""
    if not any(message["content"] or message["tool_calls"] for message in messages):
        return raw
    return {"messages": messages, "raw_response": raw}


def _messages(attributes: Fields, name: str) -> list[dict[str, Any]]:
    return [_message(under(item, "message.")) for item in numbered(attributes, name)]


def _message(fields: Fields) -> dict[str, Any]:
    calls = [under(call, "tool_call.") for call in numbered(fields, "tool_calls")]
    if name := fields.get("function_call_name"):
        calls.append(
            {"function.name": name, "function.arguments": fields.get("function_call_arguments_json")}
        )
    said = first(fields, "content")
    parts = [under(part, "message_content.") for part in numbered(fields, "contents")]
    others = [part for part in parts if "text" not in part]
    return {
        "role": fields.get("role"),
        "name": fields.get("name"),
        "tool_call_id": fields.get("tool_call_id"),
        "content": [said, *others] if said and others else said or parts,
        "tool_calls": [{"id": call.get("id"), **under(call, "function.")} for call in calls],
    }


_OPENLLMETRY_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("chat", "completion"), "llm"),
    **dict.fromkeys(("embedding", "rerank", "workflow", "handoff"), "step"),
    "tool": "tool",
    "agent": "agent",
    "task": "untyped",
}


def _openllmetry(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """OpenLLMetry, the conventions of Traceloop, with messages spelled out as numbered attributes."""
    kind = _OPENLLMETRY_KINDS.get(text(attributes, "traceloop.span.kind", "llm.request.type") or "")
    named = text(attributes, "gen_ai.tool.name", "traceloop.entity.name")
    return Span(
        kind=None if kind == "untyped" and "gen_ai.operation.name" in attributes else kind,
        input=_numbered_messages(attributes, "prompt") or first(attributes, "traceloop.entity.input"),
        output=_numbered_messages(attributes, "completion") or first(attributes, "traceloop.entity.output"),
        stop_reason=text(attributes, "llm.response.finish_reason", "llm.response.stop_reason"),
        tool=named if kind == "tool" else None,
    ).fill(
        tokens(count(attributes, "llm.usage.prompt_tokens"), count(attributes, "llm.usage.completion_tokens"))
    )


def _numbered_messages(attributes: Fields, side: str) -> list[dict[str, Any]]:
    name = (
        f"gen_ai.{side}"
        if "gen_ai.system" in attributes or "llm.vendor" not in attributes
        else f"llm.{side}s"
    )
    # Other conventions put a whole payload under the same name.
    if name in attributes and not isinstance(attributes[name], dict):
        return []
    return [_numbered_message(fields) for fields in numbered(attributes, name)]


def _numbered_message(fields: Fields) -> dict[str, Any]:
    calls = [call | under(call, "function.") for call in numbered(fields, "tool_calls")]
    return {
        **{key: value for key, value in fields.items() if "." not in key},
        "content": first(fields, "content", "user"),
        "tool_calls": [*calls, under(fields, "function_call.")],
    }


def _vercel_ai(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """The telemetry of Vercel's AI SDK, versions 3 to 6."""
    fields = under(attributes, "ai.")
    span = _vercel_span(fields, attributes)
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


def _vercel_span(fields: Fields, attributes: Fields) -> Span:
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
        kind=_vercel_kind(operation.partition(" ")[0]),
        model=text(fields, "response.model", "model.id"),
        input=first(fields, "prompt.messages", "prompt"),
        output={"role": "assistant", "content": said, "tool_calls": calls} if said or calls else None,
        stop_reason=text(fields, "response.finishReason", "finishReason"),
    ).fill(tokens(usage, count(fields, "usage.outputTokens", "usage.completionTokens")))


def _vercel_kind(operation: str) -> Kind | None:
    """`ai.generateText` is the loop over steps, and each `ai.generateText.doGenerate` is a request."""
    if operation.endswith((".doGenerate", ".doStream")):
        return "llm"
    if operation.startswith(("ai.generate", "ai.stream")):
        return "agent"
    return "step" if operation.startswith("ai.") else None


_BRAINTRUST_KINDS: dict[str, Kind] = {"llm": "llm", "tool": "tool", "function": "untyped", "task": "untyped"}


def _braintrust(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """Braintrust's fields, which OpenTelemetry spans carry under `braintrust.`."""
    fields = under(attributes, "braintrust.")
    metrics, metadata, about, scores = (
        mapping(fields.get(name)) | under(fields, f"{name}.")
        for name in ("metrics", "metadata", "span_attributes", "scores")
    )
    span = braintrust_span(_payload(fields, "input"), _payload(fields, "output"), metrics, metadata, about)
    span.scores = scores_of(scores.items())
    if "gen_ai.operation.name" in attributes and not text(about, "type"):
        span.kind = None
    return span


def braintrust_span(given: Any, returned: Any, metrics: Fields, metadata: Fields, about: Fields) -> Span:
    span = Span(
        input=given,
        output=returned,
        model=text(metadata, "model"),
        cost=dollars(metrics.get("estimated_cost")),
    ).fill(cached_tokens(metrics))
    if about.get("purpose") == "scorer" or about.get("type") == "score":
        # A judge's calls are the evaluation's, and not the application's.
        span.kind, span.is_evaluator = "step", True
    elif kind := text(about, "type"):
        span.kind = _BRAINTRUST_KINDS.get(kind, "step")
    elif span.has_usage and span.model:
        span.kind = "llm"
    return span


def _payload(fields: Fields, side: str) -> Any:
    return first(fields, f"{side}_json", side) or numbered(fields, side) or under(fields, f"{side}.") or None


def _claude_code(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """Claude Code, whose attributes have no prefix."""
    if tool := text(attributes, "tool_name"):
        return Span(kind="tool", tool=tool, call_id=text(attributes, "tool_use_id"))
    if not (model := text(attributes, "model")):
        return Span()
    read = sum(count(attributes, f"{part}_tokens") or 0 for part in ("input", "cache_read", "cache_creation"))
    return Span(kind="llm", model=model).fill(tokens(read, count(attributes, "output_tokens")))


def _google_adk(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """Google's Agent Development Kit, which keeps whole requests and responses in attributes of its own."""
    fields = under(attributes, "gcp.vertex.agent.")
    if (text(attributes, "gen_ai.tool.name") or "").startswith("(merged"):
        # A summary of parallel calls, each of which has its own span.
        return Span(kind="step")
    if "tool_call_args" in fields:
        return Span(kind="tool", input=fields.get("tool_call_args"), output=fields.get("tool_response"))
    # Content that was not captured is written as an empty object.
    request, response = (mapping(fields.get(key)) or None for key in ("llm_request", "llm_response"))
    return Span(input=request, output=response)


_LANGFUSE_KINDS: dict[str, Kind] = {"generation": "llm", "tool": "tool", "agent": "agent", "span": "untyped"}


def _langfuse(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """The attributes that Langfuse's own SDKs put on spans."""
    fields = under(attributes, "langfuse.observation.")
    kind = text(fields, "type")
    return Span(
        kind=_LANGFUSE_KINDS.get(kind.lower(), "step") if kind else None,
        trace_name=text(attributes, "langfuse.trace.name"),
        input=first(fields, "input"),
        output=first(fields, "output"),
        model=text(fields, "model.name"),
        cost=dollars(mapping(fields.get("cost_details")).get("total")),
        error=(text(fields, "status_message") or "error") if fields.get("level") == "ERROR" else None,
    ).fill(bucketed_tokens(fields.get("usage_details")))


def _logfire(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """Pydantic AI and Logfire, where they go beyond the GenAI conventions."""
    if "agent_name" in attributes and attributes.keys().isdisjoint(
        ("gen_ai.request.model", "gen_ai.tool.name")
    ):
        return Span(kind="agent", output=first(attributes, "final_result"))
    # A span's name is the template of its message.
    template = attributes.get("logfire.msg_template")
    if template == "OpenAI Agents trace: {name}":
        return Span(trace_name=text(attributes, "name"))
    if template == "Function: {name}":
        given, returned = first(attributes, "input"), first(attributes, "output")
        return Span(kind="tool", tool=text(attributes, "name"), input=given, output=returned)
    span = Span(
        input=first(attributes, "tool_arguments"),
        output=first(attributes, "tool_response"),
        cost=dollars(attributes.get("operation.cost")),
    )
    # Beside the conventions' own messages, these hold only the settings.
    if "gen_ai.input.messages" not in attributes:
        span.fill(Span(input=first(attributes, "request_data")))
    if "gen_ai.output.messages" not in attributes:
        span.fill(Span(output=first(attributes, "response_data")))
    # Earlier versions list the events of a model call in one attribute, with the reply last.
    if logged := [mapping(event) for event in sequence(attributes.get("events"))]:
        replied = logged[-1].get("event.name") == "gen_ai.choice" or logged[-1].get("role") == "assistant"
        span.input, span.output = (logged[:-1], logged[-1]) if replied else (logged, None)
    # For the OpenAI Agents SDK, that list has an event for each call of a reply. The response is whole.
    if "output" in (response := mapping(attributes.get("response"))):
        span.input, span.output = first(attributes, "raw_input") or span.input, response
        span.system = response.get("instructions")
    return span


_MLFLOW_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("LLM", "CHAT_MODEL"), "llm"),
    **dict.fromkeys(("UNKNOWN", ""), "untyped"),
    "TOOL": "tool",
    "AGENT": "agent",
}


def _mlflow(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    """The attributes that MLflow Tracing puts on spans."""
    fields = under(attributes, "mlflow.")
    kind = _MLFLOW_KINDS.get((text(fields, "spanType") or "").strip('"').upper(), "step")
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


_FEEDBACK = ("evaluations", "annotations", "trace")
_CONVENTIONS = (
    (_braintrust, ("braintrust",)),
    (_claude_code, ("tool_use_id", "cache_creation_tokens")),
    (_google_adk, ("gcp",)),
    (_langfuse, ("langfuse",)),
    (_logfire, ("logfire", "pydantic_ai", "tool_arguments", "final_result")),
    (_mlflow, ("mlflow",)),
    (_openinference, ("openinference", "phoenix", "llm", "input", "output", "tool", *_FEEDBACK)),
    (_openllmetry, ("traceloop", "llm", "gen_ai")),
    (_vercel_ai, ("ai",)),
    (genai, ("gen_ai",)),
)
"""Each reader, with the first words of its attributes' names. The most general comes last."""
