"""Store a prompt, a list of tools or an image once in a file, and put it back on reading.

A request holds null in the value's place, and says apart from its content what belongs there. So nothing that
an application sends can be mistaken for a reference.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from foible.errors import FoibleError
from foible.trace.events import Event, Request, Shared, SharedUse
from foible.trace.templates import Templates, fill_slots

Place = tuple[str | int, ...]

_LONG_CONTENT = 1000
_LONG_LINE = 400
_MOST_REMEMBERED = 50_000
_DECLARES = re.compile(rb'"(?:name|properties)":')
"""Tells tools and response schemas from the blocks of a system prompt."""
_AFTER_LINE = re.compile(r"(?<=\n)(?=[^\n])")
_AFTER_SENTENCE = re.compile(r"(?<=[.!?] )(?=\S)|(?<=[。！？])(?=\S)")
_encode = msgspec.json.Encoder().encode


def is_instruction(message: Any) -> bool:
    return type(message) is dict and message.get("role") in ("system", "developer")


class Sharer:
    """For a file that is appended to. Ids come from the content, so writers need not know of each other."""

    shortest = 200
    """Of the instructions that are shared, in characters."""

    def __init__(self) -> None:
        self._ids: dict[bytes, str] = {}
        self._templates = Templates()

    def share(self, events: Iterable[Event]) -> list[Event]:
        """The events with lighter requests, each after the `shared` lines that it is the first to need."""
        lines: list[Event] = []
        for event in events:
            lines.append(self._lighten(event, lines) if type(event) is Request else event)
        return lines

    def _name(self, kind: str, digest: bytes) -> str:
        return digest.hex()

    def _pieces(self, kind: str, value: Any) -> list[Any]:
        return [value]

    def _lighten(self, request: Request, lines: list[Event]) -> Request:
        uses: list[SharedUse] = []

        def take(place: Place, kind: str, value: Any) -> None:
            value, fill = self._templates.fit(value) if kind == "prompt" else (value, [])
            uses.append(SharedUse(place, self._define(kind, value, request.run, lines), fill))

        def without_texts(value: Any, place: Place, kind: str, shortest: int) -> Any:
            if type(value) is dict:
                return {key: without_texts(v, (*place, key), kind, shortest) for key, v in value.items()}
            if type(value) is list:
                return [without_texts(v, (*place, n), kind, shortest) for n, v in enumerate(value)]
            is_long = type(value) is str and len(value) >= shortest
            # A model's name, a role or an id has no space.
            if not (is_long and (" " in value or len(value) >= _LONG_CONTENT or not value.isascii())):
                return value
            return take(place, kind, value)

        def field(name: str, value: Any) -> Any:
            if type(value) in (list, dict) and _DECLARES.search(encoded := _encode(value)):
                return take(("setup", name), "tools", value) if len(encoded) >= self.shortest else value
            return without_texts(value, ("setup", name), "prompt", self.shortest)

        setup = request.setup and {name: field(name, value) for name, value in request.setup.items()}
        messages = [
            without_texts(message, ("messages", n), "prompt", self.shortest)
            if is_instruction(message)
            else without_texts(message, ("messages", n), "content", _LONG_CONTENT)
            for n, message in enumerate(request.messages)
        ]
        return replace(request, setup=setup, messages=messages, shared=uses) if uses else request

    def _define(self, kind: str, value: Any, run: str, lines: list[Event]) -> str:
        import hashlib  # It loads OpenSSL, which reading a trace has no use for.

        digest = hashlib.sha256(_encode(value)).digest()[:8]
        if (name := self._ids.get(digest)) is None:
            if len(self._ids) >= _MOST_REMEMBERED:
                self._ids.clear()
            name = self._ids[digest] = self._name(kind, digest)
            first, *rest = self._pieces(kind, value)
            lines.append(Shared(run=run, id=name, value=first))
            lines += [Shared(run=run, id=name, more=piece) for piece in rest]
        return name


class ReviewSharer(Sharer):
    """For a baseline. An edited prompt keeps its id, and each paragraph has a line, so a diff is small."""

    shortest = 8

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[str] = Counter()

    def share(self, events: Iterable[Event]) -> list[Event]:
        # The first pass finds every slot, so that a prompt is not stored again for each.
        super().share(events := list(events))
        self._ids.clear()
        self._counts.clear()
        return super().share(events)

    def _name(self, kind: str, digest: bytes) -> str:
        self._counts[kind] += 1
        return digest.hex() if kind == "content" else f"{kind}-{self._counts[kind]}"

    def _pieces(self, kind: str, value: Any) -> list[Any]:
        if kind == "prompt":
            return list(_paragraphs(value))
        return [[item] for item in value] if type(value) is list else [value]


def _paragraphs(text: str) -> Iterator[str]:
    for line in _AFTER_LINE.split(text):
        yield from _AFTER_SENTENCE.split(line) if len(line) > _LONG_LINE else [line]


class SharedValues:
    """What a file has defined so far. A later definition replaces an earlier, so files can be joined."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._pieces: dict[str, list[Any]] = {}

    def read(self, event: Event) -> list[Event]:
        """Nothing for a definition, and a request made whole."""
        if type(event) is Shared:
            if event.more is None:
                self._pieces[event.id] = [event.value]
            elif event.id in self._pieces:
                self._pieces[event.id].append(event.more)
            return []
        if type(event) is Request:
            # Every place is found before any is filled, so that no value can be put inside another.
            for node, key, value in [self._resolve(event, use) for use in event.shared or ()]:
                node[key] = value
            event.shared = None
        return [event]

    def _resolve(self, request: Request, use: SharedUse) -> tuple[Any, str | int, Any]:
        try:
            value = self._whole(use.id)
            part, *steps, key = use.at
            node: Any = {"setup": request.setup, "messages": request.messages}[str(part)]
            for step in steps:
                node = node[step]
            if node[key] is not None:
                raise ValueError("the place is taken")
            return node, key, fill_slots(value, use.fill) if use.fill else value
        except (LookupError, TypeError, ValueError, AttributeError):
            problem = "does not fit its place" if use.id in self._pieces else "no earlier line defines"
            raise FoibleError(
                f'a request of {request.run} uses the shared value "{use.id}", which {problem}.',
                'When you cut or filter a trace, keep every line of the type "shared".',
                file=self._file,
            ) from None

    def _whole(self, name: str) -> Any:
        pieces = self._pieces[name]
        if len(pieces) > 1:
            is_text = type(pieces[0]) is str
            pieces[:] = ["".join(pieces) if is_text else [item for piece in pieces for item in piece]]
        return pieces[0]
