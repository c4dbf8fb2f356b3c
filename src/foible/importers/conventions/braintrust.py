"""Braintrust's fields, which OpenTelemetry spans carry under `braintrust.`."""

from collections.abc import Sequence
from typing import Any

from foible.importers.attributes import numbered, under
from foible.importers.conventions import SpanEvent
from foible.importers.span import Kind, Span
from foible.importers.usage import cached_tokens
from foible.importers.values import Fields, dollars, first, mapping, text

PREFIXES = ("braintrust",)

_KINDS: dict[str, Kind] = {"llm": "llm", "tool": "tool", "function": "untyped", "task": "untyped"}


def read(attributes: Fields, events: Sequence[SpanEvent]) -> Span:
    fields = under(attributes, "braintrust.")
    metrics, metadata, about = (
        mapping(fields.get(name)) | under(fields, f"{name}.")
        for name in ("metrics", "metadata", "span_attributes")
    )
    span = described(_payload(fields, "input"), _payload(fields, "output"), metrics, metadata, about)
    if "gen_ai.operation.name" in attributes and not text(about, "type"):
        span.kind = None
    return span


def described(given: Any, returned: Any, metrics: Fields, metadata: Fields, about: Fields) -> Span:
    span = Span(
        input=given,
        output=returned,
        model=text(metadata, "model"),
        cost=dollars(metrics.get("estimated_cost")),
    ).fill(cached_tokens(metrics))
    if about.get("purpose") == "scorer":
        # A judge's calls are the evaluation's, and not the application's.
        span.kind = "step"
    elif kind := text(about, "type"):
        span.kind = _KINDS.get(kind, "step")
    elif span.has_usage and span.model:
        span.kind = "llm"
    return span


def _payload(fields: Fields, side: str) -> Any:
    return first(fields, f"{side}_json", side) or numbered(fields, side) or under(fields, f"{side}.") or None
