"""A reply's parts in the provider's own form: gathered from a stream, stored, and served again."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from foible.trace.decode import parse_args
from foible.trace.events import RAW_ARGS
from foible.wire.reply import Call
from foible.wire.values import Json, obj

CALL = "call"
"""The type of the stored part that stands for a reply's next tool call."""
_LABELS = frozenset({"type", "role", "id", "index", "format", "thought"})
"""A stream repeats these in each piece."""
_TEXTS = ("text", "thinking", "summary")
_STYLES: dict[str, Json] = {
    "spaced": {"ensure_ascii": False},
    "escaped": {},
    "indented": {"ensure_ascii": False, "indent": 2},
}
"""Ways to write JSON. Unlike the text, a style's name is short and outlasts the redaction of a value."""


class Growing:
    """An object that arrives in pieces. Its texts and lists add up."""

    def __init__(self, *pieces: Json) -> None:
        self._values: defaultdict[str, list[Any]] = defaultdict(list)
        for piece in pieces:
            self.add(piece)

    def add(self, piece: Json) -> None:
        for name, value in piece.items():
            if value is not None and not (name in _LABELS and name in self._values):
                self._values[name].append(value)

    def whole(self) -> Json:
        return {name: _sum(values) for name, values in self._values.items()}


def _sum(values: list[Any]) -> Any:
    kinds = set(map(type, values)) if len(values) > 1 else None
    if kinds == {str}:
        return "".join(values)
    if kinds == {list}:
        return joined(item for value in values for item in value)
    return Growing(*values).whole() if kinds == {dict} else values[-1]


def joined(parts: Iterable[Any]) -> list[Any]:
    """Neighbours that are pieces of one text, as one part."""
    rows: list[list[Any]] = []
    for part in parts:
        if rows and _continues(obj(rows[-1][-1]), obj(part)):
            rows[-1].append(part)
        else:
            rows.append([part])
    return list(map(_sum, rows))


def _continues(last: Json, part: Json) -> bool:
    """A part with more than its text, such as a signature, is complete."""
    field = next((name for name in _TEXTS if last.get(name) and part.get(name)), None)
    is_open = field and not any(value for name, value in last.items() if name not in (field, *_LABELS))
    return bool(is_open) and all(last.get(name) == part.get(name) for name in ("type", "index", "thought"))


def spelling_of(call: Call, written: Any) -> str | None:
    """What a trace needs, beside a call's arguments, to write them as the model did."""
    if type(written) is not str or written in ("", call.arguments):
        return None
    return next((name for name, how in _STYLES.items() if json.dumps(call.args, **how) == written), written)


def as_spelled(call: Call, spelling: str | None) -> Call:
    """The inverse of `spelling_of`. The arguments count, if the text has been redacted apart from them."""
    if spelling in _STYLES:
        spelling = json.dumps(call.args, **_STYLES[spelling])
    fits = spelling and parse_args(spelling) == call.args
    return Call(call.name, {RAW_ARGS: spelling}, call.id) if fits else call


def filled(stored: list[Json] | None, words: list[Json], calls: list[Json]) -> list[Json]:
    """The parts to serve. A trace holds them only if they are more than words and calls."""
    if not stored:
        return words + calls
    due = iter(calls)
    return [
        next(due, {}) | {name: value for name, value in part.items() if name != "type"}
        if part.get("type") == CALL
        else part
        for part in stored
    ]
