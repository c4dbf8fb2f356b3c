"""The shapes of record that exports are made of, a module each. A module has:

- `FORMAT`, the `--format` that it belongs to;
- `ENVELOPES`, the keys under which a document lists any number of its records;
- `read(row)`, which takes a record with folded keys and returns its Span, or None if it has another shape.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from foible.importers.plugins import modules_of
from foible.importers.span import Span
from foible.importers.values import folded, mapping, sequence

_CHILDREN = {"childruns", "childspans", "children", "observations"}


def format_names() -> list[str]:
    return sorted({module.FORMAT for module in modules_of(__name__)})


@cache
def envelopes() -> frozenset[str]:
    return frozenset(key for module in modules_of(__name__) for key in module.ENVELOPES)


def spans_in(value: Any, holder: Span | None = None, is_field: bool = False) -> Iterator[tuple[str, Span]]:
    """Each record in `value`, however it is wrapped, with the name of its format."""
    if isinstance(value, list):
        for item in value:
            yield from spans_in(item, holder)
    elif isinstance(value, dict):
        row = folded(value)
        for module in modules_of(__name__):
            # A field with messages in it is part of some other record, such as its request.
            if (span := module.read(row)) and not (span.kind == "conversation" and (is_field or holder)):
                if holder:
                    span.fill(Span(trace=holder.trace, parent=holder.id or None))
                yield module.FORMAT, span
                for key in _CHILDREN & row.keys():
                    yield from spans_in(row[key], span)
                return
        # MLflow's table of traces has the spans twice, each time as text.
        spans = "traceid" in row and (
            mapping(mapping(row.get("trace")).get("data")) or sequence(row.get("spans"))
        )
        for field in [spans] if spans else value.values():
            yield from spans_in(field, holder, is_field=True)
