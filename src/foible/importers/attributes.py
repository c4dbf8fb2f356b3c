"""Decodes OpenTelemetry attributes and ids, in each of their JSON encodings."""

import base64
from contextlib import suppress
from typing import Any

from foible.importers.values import Fields, decoded, first, folded, text

_BASE64_ID_LENGTHS = (12, 24)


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
