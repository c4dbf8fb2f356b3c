"""Reads values as exports spell them: keys in any case, times, attributes and ids."""

import base64
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from foible.trace.decode import decoded

Fields = Mapping[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ZONELESS_EPOCH = _EPOCH.replace(tzinfo=None)
_MICROSECOND = timedelta(microseconds=1)
_HINTS = {
    name.lower(): name for name in ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
}
_LARGEST_NUMBER = 2**62
_BASE64_ID_LENGTHS = (12, 24)


class BadValueError(ValueError):
    """A field holds something that its format does not allow."""


def folded(record: Fields) -> dict[str, Any]:
    """The fields that hold something, under their folded keys."""
    return {fold_key(key): value for key, value in record.items() if value is not None and value != ""}


@lru_cache(maxsize=4096)
def fold_key(key: str) -> str:
    """`traceId`, `trace_id` and `Trace ID` are all `traceid`."""
    # A table of spans has a column for each attribute, whose name must stay as it is.
    if key.startswith("attributes."):
        return key
    return key.strip().lower().replace("_", "").replace(" ", "")


def first(fields: Fields, *keys: str) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None and value != "":
            return value
    return None


def text(fields: Fields, *keys: str) -> str | None:
    for key in keys:
        if (value := fields.get(key)) is not None and value != "":
            return None if isinstance(value, (dict, list)) else str(value).strip() or None
    return None


def mapping(value: Any) -> dict[str, Any]:
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    value = decoded(value)
    return value if isinstance(value, list) else []


def number(value: Any) -> float | None:
    """A quantity, which is never negative."""
    if type(value) not in (str, int, float):
        return None
    try:
        return quantity if 0 <= (quantity := float(value)) < _LARGEST_NUMBER else None
    except (ValueError, OverflowError):
        return None


def count(fields: Fields, *keys: str) -> int | None:
    quantity = number(first(fields, *keys))
    return None if quantity is None else int(quantity)


def dollars(value: Any) -> float | None:
    """Exports write 0 for a model that they have no price for, so 0 is unknown."""
    cost = number(value)
    if cost is None and isinstance(value, str) and any(map(str.isdigit, value)):
        raise BadValueError(f"the cost {value[:40]!r} is not a plain number such as 0.0012")
    return cost or None


def timestamp(value: Any) -> int | None:
    """Microseconds since the epoch. A time with no zone is UTC, and a number's size gives its unit."""
    match value:
        case None | "" | "null" | "None" | "NaT":
            return None
        case [int(seconds), int(nanoseconds)]:
            return timestamp(seconds * 10**9 + nanoseconds)
        case float() if math.isnan(value):
            return None
        case int() | float() if 0 <= value < _LARGEST_NUMBER:
            if value >= 1e17:
                return int(value) // 1000
            return round(value * (1 if value >= 1e14 else 10**3 if value >= 1e11 else 10**6))
        case str():
            with suppress(ValueError, OverflowError):
                return _written_time(value.strip('" '))
    raise BadValueError(f"{str(value)[:40]!r} is not an ISO 8601 or Unix time")


def _written_time(written: str) -> int | None:
    if written.replace(".", "", 1).isdigit():
        return timestamp(float(written) if "." in written else int(written))
    time = datetime.fromisoformat(written.upper().removesuffix(" UTC"))
    return (time - (_EPOCH if time.tzinfo else _ZONELESS_EPOCH)) // _MICROSECOND


def attributes_of(written: Any) -> dict[str, Any]:
    """Dotted names and plain values, from an object or from a list of keys and values."""
    written = decoded(written)
    if isinstance(written, list):
        written = _pairs(written)
    return flattened(written) if isinstance(written, dict) else {}


def flattened(tree: Fields, prefix: str = "") -> dict[str, Any]:
    """Some stores nest dotted names. An object may as well be a value, so it stays beside its fields."""
    flat = {}
    for key, value in tree.items():
        flat[prefix + key] = value
        if isinstance(value, dict):
            flat.update(flattened(value, f"{prefix}{key}."))
    return flat


def under(attributes: Fields, prefix: str) -> dict[str, Any]:
    return {key[len(prefix) :]: value for key, value in attributes.items() if key.startswith(prefix)}


def numbered(attributes: Fields, name: str) -> list[dict[str, Any]]:
    """The list that is spelled out as `name.0.field`, `name.1.field` and so on."""
    if isinstance(whole := decoded(attributes.get(name)), list):
        return [flattened(item) for item in whole if isinstance(item, dict)]
    items: dict[int, dict[str, Any]] = {}
    for key, value in under(attributes, name + ".").items():
        index, _, field = key.partition(".")
        if index.isdecimal() and len(index) < 10:
            items.setdefault(int(index), {})[field] = value
    return [items[index] for index in sorted(items)]


def hex_id(fields: Fields, *keys: str) -> str | None:
    """Protobuf's own JSON has ids in base64, and Python's SDK puts 0x before them. Zero is no id."""
    written = text(fields, *keys) or ""
    if written.endswith("=") and len(written) in _BASE64_ID_LENGTHS:
        with suppress(ValueError):
            # Either alphabet is allowed, and from 3.15 on Python's URL-safe decoder warns of the usual one.
            written = base64.b64decode(written.replace("-", "+").replace("_", "/")).hex()
    written = written.lower().removeprefix("0x")
    return written if written.strip("0") else None


def plain(value: Any) -> Any:
    """The content of an OTLP AnyValue. Other values pass through."""
    if not isinstance(value, dict):
        return value
    if "stringValue" in value:
        return value["stringValue"]
    fields = folded(value)
    if isinstance(array := fields.get("arrayvalue"), dict):
        return [plain(item) for item in _values(array)]
    if isinstance(pairs := fields.get("kvlistvalue"), dict):
        return _pairs(_values(pairs))
    if "intvalue" in fields:
        with suppress(ValueError, TypeError, OverflowError):
            return int(fields["intvalue"])
    scalar = first(fields, "stringvalue", "doublevalue", "boolvalue", "bytesvalue", "value")
    return (value or None) if scalar is None else scalar


def _values(holder: Fields) -> list[Any]:
    values = holder.get("values")
    return values if isinstance(values, list) else []


def _pairs(pairs: list[Any]) -> dict[str, Any]:
    # Go's exporter capitalises its fields.
    return {
        str(pair.get("key") or pair.get("Key")): plain(pair.get("value", pair.get("Value")))
        for pair in pairs
        if isinstance(pair, dict)
    }


def hints_in(fields: Fields) -> dict[str, bool] | None:
    """MCP's annotations of a tool, under whatever prefix a tracer keeps them."""
    nested = ("metadata", "annotations", "tool.annotations", "mcp.tool.annotations")
    found = {
        hint: str(value).lower() == "true"
        for holder in (fields, *(flattened(mapping(fields.get(name))) for name in nested))
        for key, value in holder.items()
        if value is not None and (hint := _HINTS.get(fold_key(key.rpartition(".")[2])))
    }
    return found or None
