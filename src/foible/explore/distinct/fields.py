"""Picks the fields that decide what a JSON reply says, leaving out its free text, ids and confidences."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from foible.outcome.answer import MOST_WORDS

Fields = tuple[tuple[str, str], ...]
"""Each field's path and value, in order."""

_FEW_VALUES = 12


def deciding_fields(replies: Mapping[int, str]) -> dict[int, Fields]:
    leaves = {text: sorted(set(_leaves(json.loads(text), ""))) for text in set(replies.values())}
    values: dict[str, list[str]] = defaultdict(list)
    for text in replies.values():
        for path, value in leaves[text]:
            values[path].append(value)
    short = {path for path, seen in values.items() if not _is_free_text(seen)}
    repeating = {path for path in short if len(set(values[path])) <= max(2, len(values[path]) / 2)}
    whole = {path for path in repeating if not _is_a_measure(values[path])}
    # A field that never varies tells no answers apart, so it cannot be the only one kept.
    varies = {path for path, seen in values.items() if len(set(seen)) > 1 or len(seen) < len(replies)}
    kept = next((paths for paths in (whole, repeating) if paths & varies), repeating or short or set(values))
    chosen = {text: tuple(leaf for leaf in each if leaf[0] in kept) for text, each in leaves.items()}
    return {position: chosen[text] for position, text in replies.items()}


def spell_fields(fields: Fields) -> str:
    return ", ".join(f"{path}: {value}" if path else value for path, value in fields) or "(other fields)"


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for name, each in value.items():
            yield from _leaves(each, f"{path}.{name}".removeprefix("."))
    elif isinstance(value, list) and value:
        for each in value:
            yield from _leaves(each, path)
    elif isinstance(value, str):
        yield path, " ".join(value.casefold().split())
    else:
        yield path, json.dumps(value).removesuffix(".0")


def _is_free_text(values: list[str]) -> bool:
    return sum(len(value.split()) >= MOST_WORDS for value in values) > len(values) / 4


def _is_a_measure(values: list[str]) -> bool:
    """Such as a confidence: it would cut each decision into many pieces."""
    distinct = set(values)
    if not all(value.lstrip("-").replace(".", "", 1).isdigit() for value in distinct):
        return False
    return len(distinct) > _FEW_VALUES or any(value.startswith("0.") for value in distinct)
