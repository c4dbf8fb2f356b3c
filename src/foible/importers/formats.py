"""The shapes of record that exports are made of.

A reader takes a record with folded keys and returns its Span, or None if it has another shape.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec

from foible.data.json_values import load
from foible.importers.conventions import (
    SpanEvent,
    braintrust_span,
    failure,
    genai,
    interpret,
    role_of,
)
from foible.importers.payloads import system_in, tools_in
from foible.importers.scores import (
    braintrust_scores,
    feedback_stats,
    langfuse_score,
    langsmith_feedback,
    mlflow_assessment,
    mlflow_info,
)
from foible.importers.span import Kind, Span, bucketed_tokens, tokens, tokens_in
from foible.importers.values import (
    Fields,
    attributes_of,
    count,
    dollars,
    first,
    flattened,
    folded,
    hex_id,
    hints_in,
    mapping,
    number,
    plain,
    sequence,
    text,
    timestamp,
    under,
)
from foible.trace.decode import decoded
from foible.trace.tool_errors import as_text

_FAILS = re.compile(r"\b(?:fail|error|exception|timed? ?out)", re.I)
_OK_CODES = {"1", "ok", "status_code_ok", "statuscode.ok"}
_ERROR_CODES = {"2", "error", "status_code_error", "statuscode.error"}


def _otel_span(row: Fields) -> Span | None:
    """OpenTelemetry spans: OTLP JSON, which Tempo also writes, and the dumps of SDKs and span stores."""
    if "name" not in row and "spanname" not in row:
        return None
    ids = {**row, **under(row, "context."), **folded(mapping(first(row, "context", "spancontext")))}
    trace, span_id = hex_id(ids, "traceid"), hex_id(ids, "spanid", "id")
    # Other things have a name and an id too, such as Langfuse's scores.
    signs = (trace, "spanid" in ids, "attributes" in row or "duration" in row)
    if not span_id or sum(map(bool, signs)) < 2:
        return None
    attributes = _otel_attributes(row)
    events = [_otel_event(folded(mapping(event))) for event in sequence(first(row, "events", "spanevents"))]
    start = _otel_time(row, "starttimeunixnano", "starttime", "timestamp")
    told = interpret(attributes, events)
    return Span(
        id=span_id,
        trace=trace,
        parent=_otel_parent(row),
        name=text(row, "name", "spanname"),
        start=start,
        end=_otel_time(row, "endtimeunixnano", "endtime") or _otel_end(row, start),
        error=_otel_error(row, attributes, events, told),
    ).fill(told)


def _otel_attributes(row: Fields) -> dict[str, Any]:
    attributes = attributes_of(first(row, "attributes", "spanattributes", "tags"))
    attributes |= flattened(under(row, "attributes."))
    # Phoenix moves the kind out of the attributes.
    if kind := text(row, "spankind"):
        attributes.setdefault("phoenix.span_kind", kind)
    return attributes


def _otel_event(event: Fields) -> SpanEvent:
    fields = attributes_of(event.get("attributes")) | flattened(mapping(event.get("body")))
    return text(event, "name", "eventname") or "", fields


def _otel_parent(row: Fields) -> str | None:
    context = folded(mapping(first(row, "parentspancontext", "parent")))
    return hex_id(row, "parentspanid", "parentid", "parent") or hex_id(context, "spanid")


def _otel_time(row: Fields, in_nanoseconds: str, *others: str) -> int | None:
    if (written := text(row, in_nanoseconds) or "").isdecimal() and len(written) < 20:
        return int(written) // 1000
    return timestamp(first(row, in_nanoseconds, *others))


def _otel_end(row: Fields, start: int | None) -> int | None:
    """The JavaScript SDK and Zipkin give microseconds, and ClickHouse, with its SpanName, nanoseconds."""
    if start is None:
        return None
    if (milliseconds := number(row.get("durationms"))) is not None:
        return start + round(milliseconds * 1000)
    if (duration := count(row, "duration")) is not None:
        return start + (duration // 1000 if "spanname" in row else duration)
    with suppress(ValueError):
        return start + msgspec.convert(row.get("duration"), timedelta) // timedelta(microseconds=1)
    return None


def _otel_error(row: Fields, attributes: Fields, events: list[SpanEvent], told: Span) -> str | None:
    status = folded(mapping(row.get("status")))
    code = text(status, "code", "statuscode") or text(row, "statuscode", "status")
    if not _has_failed(code or text(attributes, "otel.status_code"), attributes, events, told):
        return None
    return failure(text(status, "message", "description") or text(row, "statusmessage"), attributes, events)


def _has_failed(code: str | None, attributes: Fields, events: Sequence[SpanEvent], told: Span) -> bool:
    """Recording an exception leaves the status unset. A span that has an output got over it."""
    if (code := (code or "").lower()) in _ERROR_CODES | _OK_CODES:
        return code in _ERROR_CODES
    has_raised = told.output is None and any(name == "exception" for name, _ in events)
    return has_raised or bool(text(attributes, "error.type"))


def _mlflow_span(row: Fields) -> Span | None:
    """MLflow's spans, from `Trace.to_json` or `search_traces`. Each attribute's value is JSON text."""
    attributes = row.get("attributes")
    if type(attributes) is not dict or attributes.keys().isdisjoint(
        ("mlflow.spanType", "mlflow.traceRequestId")
    ):
        return None
    return _otel_span({**row, "attributes": {key: _mlflow_value(value) for key, value in attributes.items()}})


def _mlflow_value(written: Any) -> Any:
    """Objects and lists are decoded where they are used."""
    if isinstance(written, str) and not written.startswith(("{", "[")):
        with suppress(ValueError):
            return load(written)
    return written


def _jaeger_span(row: Fields) -> Span | None:
    """Jaeger spans, from its UI or its query API."""
    if "operationname" not in row or not (span_id := hex_id(row, "spanid")):
        return None
    tags = attributes_of(row.get("tags"))
    logs = [attributes_of(mapping(log).get("fields")) for log in sequence(row.get("logs"))]
    events = [(text(fields, "event", "message") or "", fields) for fields in logs]
    references = [folded(mapping(reference)) for reference in sequence(row.get("references"))]
    references.sort(key=lambda reference: reference.get("reftype") != "CHILD_OF")
    start, duration = count(row, "starttime"), count(row, "duration")
    told = interpret(tags, events)
    failed = tags.get("error") in (True, "true") or _has_failed(
        text(tags, "otel.status_code"), tags, events, told
    )
    return Span(
        id=span_id,
        trace=hex_id(row, "traceid"),
        parent=hex_id(references[0], "spanid") if references else hex_id(row, "parentspanid"),
        name=text(row, "operationname"),
        start=start,
        end=None if start is None or duration is None else start + duration,
        error=failure(text(tags, "otel.status_description"), tags, events) if failed else None,
    ).fill(told)


def _log_record(row: Fields) -> Span | None:
    """OTLP log records, where GenAI instrumentation may put a span's messages."""
    if "name" in row or not ("body" in row or "eventname" in row):
        return None
    trace, span_id = hex_id(row, "traceid"), hex_id(row, "spanid")
    attributes = attributes_of(row.get("attributes"))
    name = text(row, "eventname") or text(attributes, "event.name") or ""
    if not trace or not span_id:
        return None
    said = genai({}, [(name, attributes | flattened(mapping(plain(row.get("body")))))])
    if said.input is None and said.output is None and not name.startswith("gen_ai."):
        return None
    span = Span(id=span_id, trace=trace, output=said.output, system=said.system, stop_reason=said.stop_reason)
    span.scores = said.scores
    if name.endswith(".message"):
        span.logged = [said.input]
    else:
        span.input = said.input
    return span


_LANGFUSE_KINDS: dict[str, Kind] = {
    "GENERATION": "llm",
    "TOOL": "tool",
    "AGENT": "agent",
    "SPAN": "untyped",
    "EVENT": "untyped",
    **dict.fromkeys(("CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"), "step"),
}
_LANGFUSE_TRACE_FIELDS = {
    "observations",
    "htmlpath",
    "bookmarked",
    "projectid",
    "sessionid",
    "userid",
    "tags",
}
_LANGFUSE_BLANKS: tuple[object, ...] = (
    "<fully masked due to failed mask function>",
    None,
    "",
    "null",
    "{}",
    {},
)


def _langfuse_record(row: Fields) -> Span | None:
    """Langfuse observations and traces: UI downloads, table exports, the public API and blob storage."""
    if text(row, "id") is None or "spanid" in row or "runtype" in row:
        return None
    kind = _LANGFUSE_KINDS.get((text(row, "type") or "").upper())
    if "type" not in row and {"traceid", "starttime", "model"} <= row.keys():
        kind = "llm"
    if kind and ("traceid" in row or "starttime" in row):
        return _langfuse_observation(row, kind)
    # A score has a timestamp too.
    is_score = not row.keys().isdisjoint(("traceid", "value", "datatype"))
    if ("timestamp" in row or "observations" in row) and not (
        is_score or _LANGFUSE_TRACE_FIELDS.isdisjoint(row)
    ):
        return Span(id="", trace=text(row, "id"), kind="trace", trace_name=text(row, "name")).fill(
            _langfuse_content(row)
        )
    return None


def _langfuse_attributes(row: Fields) -> Span:
    """What came in through OpenTelemetry keeps its attributes, which often say more than the columns."""
    metadata = mapping(row.get("metadata"))
    attributes = attributes_of(metadata.get("attributes")) | under(metadata, "attributes.")
    content = _langfuse_content(row)
    if "openinference.span.kind" in attributes:
        # The columns have the raw values, which can be a repr. The messages beside them are readable.
        raw = {"input.value": content.input, "output.value": content.output}
        attributes |= {key: value for key, value in raw.items() if value is not None}
        return interpret(attributes)
    return content.fill(interpret(attributes)) if attributes else content


def _langfuse_observation(row: Fields, kind: Kind) -> Span:
    original = _langfuse_attributes(row)
    if kind == "untyped":
        kind = original.kind or kind
    elif kind == "llm" and original.kind in ("tool", "agent", "step"):
        # Langfuse makes a generation of any span that names a model.
        kind = "tool" if original.kind == "tool" else "agent"
    level = (text(row, "level") or "").upper()
    # A step that swallows its error may only warn of it.
    is_swallowed = level == "WARNING" and _FAILS.search(text(row, "statusmessage") or "")
    failed = level == "ERROR" or (is_swallowed and row.get("output") in (None, "", "null"))
    span = Span(
        id=text(row, "id"),
        trace=text(row, "traceid"),
        parent=text(row, "parentobservationid"),
        name=text(row, "name"),
        trace_name=text(row, "tracename"),
        kind=kind,
        start=timestamp(row.get("starttime")),
        end=timestamp(row.get("endtime")),
        error=(text(row, "statusmessage") or "error") if failed else None,
        model=text(row, "providedmodelname", "model"),
    ).fill(role_of(text(row, "type")))
    if kind in ("llm", "agent"):
        span.cost = _langfuse_cost(row)
        span.fill(_langfuse_tokens(row))
    span.fill(original)
    if span.output is None and kind == "llm":
        span.output = _langfuse_calls(row)
    if kind == "tool":
        span.fill(Span(input=decoded(first(row, "input")), annotations=hints_in(row)))
    return span


def _langfuse_content(row: Fields) -> Span:
    given, returned = (None if row.get(key) in _LANGFUSE_BLANKS else row[key] for key in ("input", "output"))
    return Span(input=given, output=returned)


def _langfuse_tokens(row: Fields) -> Span:
    span = bucketed_tokens(row.get("usagedetails"))
    if span.has_usage:
        return span
    span = bucketed_tokens(row.get("usage"))
    return span.fill(tokens(count(row, "inputusage"), count(row, "outputusage"))).fill(tokens_in(row))


def _langfuse_cost(row: Fields) -> float | None:
    details = mapping(row.get("costdetails"))
    return (
        dollars(first(row, "totalcost", "calculatedtotalcost"))
        or dollars(details.get("total"))
        or dollars(sum(number(part) or 0 for part in details.values()))
    )


def _langfuse_calls(row: Fields) -> Any:
    """An export without inputs and outputs can still have the columns for tool calls."""
    names, calls = sequence(row.get("toolcallnames")), sequence(row.get("toolcalls"))
    listed = [{"name": name, **mapping(call)} for name, call in zip(names, calls, strict=False)]
    return {"role": "assistant", "tool_calls": listed} if listed else None


_LANGSMITH_KINDS: dict[str, Kind] = {"llm": "llm", "chat_model": "llm", "tool": "tool"}
_LANGSMITH_BLANKS: tuple[object, ...] = (None, "null", "{}", {}, [])
_ORDER_STEP = re.compile(r"(\d{8}T\d{6})(\d*)Z(.+)")


def _langsmith_run(row: Fields) -> Span | None:
    """LangSmith runs: from either API or a bulk export, nested in `child_runs`, or as post and patch."""
    place = _place_in_order(text(row, "dottedorder") or "")
    # A patch that was sent to the run's own URL does not repeat the id.
    run_id, run_type = text(row, "id", "runid") or place.id, text(row, "runtype")
    is_patch = "endtime" in row and ("outputs" in row or "error" in row) and "attributes" not in row
    if not run_id or not (run_type or "dottedorder" in row or is_patch):
        return None
    extra = mapping(row.get("extra"))
    metadata = mapping(extra.get("metadata") or first(row, "metadata", "custommetadata"))
    settings = mapping(extra.get("invocation_params"))
    ancestors = sequence(row.get("parentrunids"))
    given, returned = (
        None if row.get(key) in _LANGSMITH_BLANKS else row[key] for key in ("inputs", "outputs")
    )
    kind = _LANGSMITH_KINDS.get(run_type.lower(), "step") if run_type else None
    span = Span(
        id=run_id,
        trace=text(row, "traceid") or next(map(str, ancestors), None),
        parent=text(row, "parentrunid") or next(map(str, reversed(ancestors)), None),
        name=text(row, "name"),
        kind=kind,
        start=timestamp(row.get("starttime")),
        end=timestamp(row.get("endtime")),
        error=_langsmith_error(row),
        input=row.get("inputs") if kind == "tool" and row.get("inputs") != "null" else given,
        output=returned,
        model=text(metadata, "ls_model_name") or text(settings, "model", "model_name", "model_id"),
        cost=dollars(first(row, "totalcost") or mapping(row.get("costs")).get("total_cost")),
        call_id=text(extra, "tool_call_id"),
        tools=tools_in(settings),
        scores=feedback_stats(row),
        annotations=hints_in(metadata) if kind == "tool" else None,
    )
    for usage in (row, row.get("tokenusage"), metadata.get("usage_metadata")):
        span.fill(tokens_in(usage))
    return span.fill(place).fill(role_of(run_type))


def _langsmith_error(row: Fields) -> str | None:
    failed = row.get("error") or (text(row, "status") or "").lower() == "error"
    return text(row, "error", "errorpreview") or ("error" if failed else None)


def _place_in_order(dotted_order: str) -> Span:
    """A dotted order gives the start and id of each run from the root down to this one."""
    steps = [step for part in dotted_order.split(".") if (step := _ORDER_STEP.fullmatch(part))]
    if not steps:
        return Span()
    return Span(
        id=steps[-1][3],
        trace=steps[0][3],
        parent=steps[-2][3] if len(steps) > 1 else None,
        start=timestamp(f"{steps[-1][1]}.{steps[-1][2] or 0}"),
    )


def _braintrust_row(row: Fields) -> Span | None:
    """Braintrust's own rows of logs and experiments, from its API or a download."""
    if "rootspanid" not in row or "spanid" not in row or not ("spanattributes" in row or "metrics" in row):
        return None
    metrics, about = mapping(row.get("metrics")), mapping(row.get("spanattributes"))
    error = row.get("error")
    return Span(
        id=text(row, "spanid"),
        trace=text(row, "rootspanid"),
        parent=next(map(str, sequence(row.get("spanparents"))), None),
        name=text(about, "name") or text(row, "name"),
        start=timestamp(metrics.get("start") or row.get("created")),
        end=timestamp(metrics.get("end")),
        error=None if error in (None, "null") else text(mapping(error), "message") or as_text(error),
        scores=braintrust_scores(row),
    ).fill(braintrust_span(row.get("input"), row.get("output"), metrics, mapping(row.get("metadata")), about))


_HISTORIES = ("messages", "conversation", "conversations", "contents", "history", "prompt", "input")
_REPLIES = ("response", "completion", "reply", "output")
_SHAREGPT_ROLES = {"gpt": "assistant", "observation": "tool", "function_response": "tool"}


def is_message(value: Any) -> bool:
    """Responses items and LangChain's messages have a `type` in place of the role."""
    return type(value) is dict and (
        ("role" in value and not value.keys().isdisjoint(("content", "parts", "tool_calls")))
        or value.keys() >= {"from", "value"}
        or (value.get("type") in ("system", "human") and not value.keys().isdisjoint(("content", "data")))
    )


def _chat_log(row: Fields) -> Span | None:
    """Logs of chat messages, one conversation a record, as applications and fine-tuning sets have them."""
    if not row.keys().isdisjoint(("spanid", "parentspanid", "spans")):
        return None
    request = folded(mapping(first(row, "request", "body"))) or row
    request = folded(mapping(request.get("body"))) or request
    histories = (sequence(request.get(key)) for key in _HISTORIES)
    messages = next((history for history in histories if history and is_message(history[0])), None)
    if not messages:
        return None
    reply = decoded(first(row, *_REPLIES) or (row.get("choices") and {"choices": row["choices"]}))
    return Span(
        kind="conversation",
        name=text(row, "id", "conversationid", "sessionid", "customid"),
        trace_name=text(row, "scenario", "tracename") or "chat",
        input=list(map(_with_role, messages)),
        output=mapping(reply).get("body", reply),
        system=system_in(request) or request.get("systemprompt"),
        tools=tools_in(request),
        model=text(request, "model") or text(row, "model") or text(mapping(row.get("metadata")), "model"),
        stop_reason=text(row, "finishreason", "stopreason"),
        error=text(row, "error") or text(mapping(row.get("error")), "message"),
    ).fill(tokens_in(row.get("usage")))


def _with_role(message: Any) -> Any:
    """ShareGPT's layout has `from` and `value`."""
    match message:
        case {"from": "function_call", "value": calls}:
            return {"role": "assistant", "tool_calls": sequence(calls) or [mapping(calls)]}
        case {"from": str(speaker), "value": content}:
            return {**message, "role": _SHAREGPT_ROLES.get(speaker, speaker), "content": content}
    return message


_CHILDREN = {"childruns", "childspans", "children", "observations", "scores"}


_READERS = (
    ("braintrust", _braintrust_row),
    ("otel", _jaeger_span),
    ("langfuse", _langfuse_record),
    ("langsmith", _langsmith_run),
    ("mlflow", _mlflow_span),
    ("langfuse", langfuse_score),
    ("langsmith", langsmith_feedback),
    ("mlflow", mlflow_assessment),
    ("otel", _log_record),
    ("otel", _otel_span),
    ("chat", _chat_log),
)
"""Each with its `--format`. The loosest shapes come last."""
FORMAT_NAMES = sorted({name for name, _ in _READERS})
ENVELOPES = frozenset(
    (
        *("resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "resource_spans", "scope_spans"),
        *("resourceLogs", "scopeLogs", "logRecords", "resource_logs", "scope_logs", "log_records"),
        *("spans", "batches", "trace", "traces", "result", "data"),
        *("events", "observations", "runs", "post", "patch", "items"),
    )
)
"""The keys under which a document lists any number of records."""


def _returned_no_text(record: Fields) -> bool:
    """In a table, or in Langfuse's blob storage, empty text also stands for what is not known."""
    is_nested = record.get("output") == "" and any(type(field) in (dict, list) for field in record.values())
    return is_nested and "start_time" not in record


def spans_in(value: Any, holder: Span | None = None, is_field: bool = False) -> Iterator[tuple[str, Span]]:
    """Each record in `value`, however it is wrapped, with the name of its format."""
    if isinstance(value, list):
        for item in value:
            yield from spans_in(item, holder)
    elif isinstance(value, dict):
        row = folded(value)
        for name, read in _READERS:
            # A field with messages in it is part of some other record, such as its request.
            if (span := read(row)) and not (span.kind == "conversation" and (is_field or holder)):
                if span.output is None and span.kind not in ("llm", "tool") and _returned_no_text(value):
                    span.output = ""
                if holder:
                    span.fill(Span(trace=holder.trace, parent=holder.id or None))
                yield name, span
                for key in _CHILDREN & row.keys():
                    yield from spans_in(row[key], span)
                return
        if info := mlflow_info(row):
            yield "mlflow", info
        # MLflow's table of traces has the spans twice, each time as text.
        spans = "traceid" in row and (
            mapping(mapping(row.get("trace")).get("data")) or sequence(row.get("spans"))
        )
        unread = (field for key, field in value.items() if not (info and key == "assessments"))
        for field in [spans] if spans else unread:
            yield from spans_in(field, holder, is_field=True)
