"""Store a prompt, a list of tools or an image once in a file, and put it back on reading.

A request holds null in the value's place, and says apart from its content what belongs there. So nothing that
an application sends can be mistaken for a reference. Prompts that differ by a clock share a template.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from foible.errors import FoibleError
from foible.trace.events import Event, Request, Shared, SharedUse
from foible.trace.names import scenario_of
from foible.trace.run import Run

SLOT = "{…}"
"""Stands in a stored prompt for what each request fills in."""
STALE = "stale"
"""In a run's meta: its scenario was stored with another prompt or other tools than the file now gives it."""

DIGEST_OF = "digest of "
_MOST_TEMPLATES = 32
_OPEN_WORD = re.compile(r"[!-~]*")
"""A slot takes whole words, or a clock would widen it digit by digit."""

_Line = str | tuple[str, str]
"""A fixed line, or what stands before and after its slot."""


class Templates:
    """Prompts share a template if they have as many lines, and most of their text is the same."""

    def __init__(self) -> None:
        self._recent: deque[list[_Line]] = deque(maxlen=_MOST_TEMPLATES)

    def fit(self, text: str) -> tuple[str, list[str]]:
        """A template for the text, widened if need be, and what fills its slots."""
        if SLOT in text:
            return text, []
        lines = text.split("\n")
        for template in self._recent:
            if len(template) != len(lines):
                continue
            wider = [
                old if old == new else _widen(old, new) for old, new in zip(template, lines, strict=True)
            ]
            fill = [
                new[len(line[0]) : len(new) - len(line[1])]
                for line, new in zip(wider, lines, strict=True)
                if isinstance(line, tuple)
            ]
            if 2 * sum(len(value) + len(SLOT) for value in fill) < len(text):
                template[:] = wider
                return "\n".join(line if isinstance(line, str) else SLOT.join(line) for line in wider), fill
        self._recent.appendleft(list(lines))
        return text, []


def _widen(line: _Line, text: str) -> tuple[str, str]:
    head, tail = (line, line) if isinstance(line, str) else line
    if isinstance(line, str) or not text.startswith(head):
        head = _without_open_word(common_start(head, text)[::-1])[::-1]
    rest = text[len(head) :]
    if isinstance(line, str) or not rest.endswith(tail):
        tail = tail[len(head) :] if isinstance(line, str) else tail
        tail = _without_open_word(common_start(tail[::-1], rest[::-1])[::-1])
    return head, tail


def common_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071 (these are no paths)


def _without_open_word(text: str) -> str:
    return _OPEN_WORD.sub("", text, count=1)


def fill_slots(template: str, values: Sequence[str]) -> str:
    """Raises ValueError unless there is one value for each slot."""
    first, *rest = template.split(SLOT)
    return first + "".join(value + piece for value, piece in zip(values, rest, strict=True))


Place = tuple[str | int, ...]

_LONG_CONTENT = 1000
_LONG_LINE = 400
_MOST_REMEMBERED = 50_000
_DECLARES = re.compile(rb'"(?:name|properties)":')
"""Tells tools and response schemas from the blocks of a system prompt."""
_AFTER_LINE = re.compile(r"(?<=\n)(?=[^\n])")
_AFTER_SENTENCE = re.compile(r"(?<=[.!?] )(?=\S)|(?<=[。！？])(?=\S)")
_encode = msgspec.json.Encoder().encode


def _digest(value: Any) -> bytes:
    import hashlib  # It loads OpenSSL, which most traces have no use for.

    return hashlib.sha256(_encode(value)).digest()[:8]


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
        digest = _digest(value)
        if (name := self._ids.get(digest)) is None:
            if len(self._ids) >= _MOST_REMEMBERED:
                self._ids.clear()
            name = self._ids[digest] = self._name(kind, digest)
            first, *rest = self._pieces(kind, value)
            lines.append(Shared(run=run, id=name, value=first))
            lines += [Shared(run=run, id=name, more=piece) for piece in rest]
        return name


class ReviewSharer(Sharer):
    """For a baseline. An edited prompt keeps its id, and each paragraph has a line, so a diff is small.

    So a merge can put one branch's prompt under another's new scenario. Each scenario has a digest to tell.
    """

    shortest = 8

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[str] = Counter()
        self._used: set[tuple[str, str]] = set()

    def share(self, events: Iterable[Event]) -> list[Event]:
        # The first pass finds every slot, so that a prompt is not stored again for each.
        super().share(events := list(events))
        self._ids.clear()
        self._counts.clear()
        self._used.clear()
        return super().share(events)

    def _define(self, kind: str, value: Any, run: str, lines: list[Event]) -> str:
        name = super()._define(kind, value, run, lines)
        if kind != "content" and (use := (scenario_of(run), name)) not in self._used:
            self._used.add(use)
            lines.append(Shared(run=run, id=DIGEST_OF + name, value=_digest(value).hex()))
        return name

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
        self._stale: set[str] = set()
        """The scenarios with a digest that a value no longer has."""

    def read(self, event: Event) -> list[Event]:
        """Nothing for a definition, and a request made whole."""
        if type(event) is Shared:
            if event.id.startswith(DIGEST_OF):
                name = event.id.removeprefix(DIGEST_OF)
                if name in self._pieces and _digest(self._whole(name)).hex() != event.value:
                    self._stale.add(scenario_of(event.run))
            elif event.more is None:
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

    def mark_stale(self, runs: Iterable[Run]) -> None:
        for run in runs if self._stale else ():
            if run.scenario in self._stale:
                run.meta = run.meta | {STALE: True}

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
