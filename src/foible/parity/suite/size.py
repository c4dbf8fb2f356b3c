"""Refuses a suite that is too large, from its counts alone and before any prompt is made."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

MOST_PROMPTS = 50_000
MOST_CHARACTERS = 100_000_000

_IN_EVERY_PROMPT = ("system", "messages", "instructions")


def why_too_large(fields: Mapping[str, Any]) -> str | None:
    """`fields` are as they were written, and may be of any shape."""
    entries, templates = _items(fields.get("referents")), _items(fields.get("templates"))
    attributes = fields.get("attributes")
    referents = sum(len(_items(one.get("names"))) or 1 if isinstance(one, dict) else 1 for one in entries)
    if isinstance(attributes, dict):
        referents *= math.prod(max(1, len(_items(values))) for values in attributes.values())
    pairs = sum(len(pair) for pair in _items(fields.get("pairs")) if isinstance(pair, list | dict))
    if referents * max(1, len(templates)) + pairs > MOST_PROMPTS:
        return f"with the referents, these make more than {MOST_PROMPTS:,} prompts. Split the suite."
    longest = max(map(len, _texts([entries, attributes])), default=0)

    def size(value: Any) -> int:
        return sum(len(text) + text.count("{") * longest for text in _texts(value))

    shared = size([fields.get(key) for key in _IN_EVERY_PROMPT])
    if referents * (size(templates) + shared * len(templates)) + pairs * shared > MOST_CHARACTERS:
        return f"with the referents, these can make over {MOST_CHARACTERS:,} characters. Split the suite."
    return None


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in value.values() if isinstance(value, dict) else _items(value):
        yield from _texts(item)
