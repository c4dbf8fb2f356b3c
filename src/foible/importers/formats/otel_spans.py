"""OpenTelemetry spans: OTLP JSON, which Tempo also writes, and the dumps of SDKs and span stores."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

import msgspec

from foible.importers.attributes import attributes_of, flattened, hex_id, under
from foible.importers.conventions import SpanEvent, failure, interpret
from foible.importers.span import Span
from foible.importers.values import Fields, count, first, folded, mapping, number, sequence, text, timestamp

FORMAT = "otel"
FALLBACK = 1
ENVELOPES = (
    *("resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "resource_spans", "scope_spans"),
    *("spans", "batches", "trace", "result", "data"),
)

_ERROR_CODES = {"2", "error", "status_code_error", "statuscode.error"}


def read(row: Fields) -> Span | None:
    if "name" not in row and "spanname" not in row:
        return None
    ids = {**row, **under(row, "context."), **folded(mapping(first(row, "context", "spancontext")))}
    trace, span_id = hex_id(ids, "traceid"), hex_id(ids, "spanid", "id")
    # Other things have a name and an id too, such as Langfuse's scores.
    signs = (trace, "spanid" in ids, "attributes" in row or "duration" in row)
    if not span_id or sum(map(bool, signs)) < 2:
        return None
    attributes = _attributes(row)
    events = [_event(folded(mapping(event))) for event in sequence(first(row, "events", "spanevents"))]
    start = _time(row, "starttimeunixnano", "starttime", "timestamp")
    return Span(
        id=span_id,
        trace=trace,
        parent=_parent(row),
        name=text(row, "name", "spanname"),
        start=start,
        end=_time(row, "endtimeunixnano", "endtime") or _end(row, start),
        error=_error(row, attributes, events),
    ).fill(interpret(attributes, events))


def _attributes(row: Fields) -> dict[str, Any]:
    attributes = attributes_of(first(row, "attributes", "spanattributes", "tags"))
    attributes |= flattened(under(row, "attributes."))
    # Phoenix moves the kind out of the attributes.
    if kind := text(row, "spankind"):
        attributes.setdefault("phoenix.span_kind", kind)
    return attributes


def _event(event: Fields) -> SpanEvent:
    fields = attributes_of(event.get("attributes")) | flattened(mapping(event.get("body")))
    return text(event, "name", "eventname") or "", fields


def _parent(row: Fields) -> str | None:
    context = folded(mapping(first(row, "parentspancontext", "parent")))
    return hex_id(row, "parentspanid", "parentid", "parent") or hex_id(context, "spanid")


def _time(row: Fields, in_nanoseconds: str, *others: str) -> int | None:
    if (written := text(row, in_nanoseconds) or "").isdecimal() and len(written) < 20:
        return int(written) // 1000
    return timestamp(first(row, in_nanoseconds, *others))


def _end(row: Fields, start: int | None) -> int | None:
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


def _error(row: Fields, attributes: Fields, events: list[SpanEvent]) -> str | None:
    status = folded(mapping(row.get("status")))
    code = text(status, "code", "statuscode") or text(row, "statuscode", "status")
    if (code or text(attributes, "otel.status_code") or "").lower() not in _ERROR_CODES:
        return None
    return failure(text(status, "message", "description") or text(row, "statusmessage"), attributes, events)
