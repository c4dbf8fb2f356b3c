"""Hides the fields, columns and patterns that a user chooses, and the keys that `Secrets` knows."""

import copy
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import msgspec

from foible.data.patterns import BadPattern, UserPattern
from foible.errors import FoibleError
from foible.trace.credentials import HIDDEN, Secrets
from foible.trace.events import Event
from foible.trace.in_text import (
    FieldsInText,
    KnownValues,
    Reader,
    as_written,
    has_escapes,
    normal_name,
    readers_of,
    unescaped,
)
from foible.trace.names import joined, scenario_name
from foible.trace.run import Run
from foible.trace.tool_errors import as_text

_FIELD_NAME = re.compile(r"[\w-]+")
OWN_PATTERN = "(?#foible)"
"""Opens a rule that foible made from values. It may be long, and no error may quote it."""
OWN_VALUES = "(?#values)"
"""Opens a rule that lists values, in JSON."""
_PLAIN_WORD = re.compile(r"[a-z_][A-Za-z_-]*")
_CONTENT = ("meta", "content", "text", "setup", "messages", "args", "result", "error", "path")
"""The fields of events that hold what users, tools and models said."""
_originals: ContextVar[dict[str, Any] | None] = ContextVar("originals", default=None)


class Redactor:
    """Each rule is a field's name, at any depth and in any spelling, or else a regular expression.

    A value becomes a tag with a short digest, so diff still sees when it changes. The digest is too
    short to single out the value: one guess in 4,096 fits any tag.
    """

    def __init__(self, rules: Iterable[str] = (), environ: Mapping[str, str] = os.environ) -> None:
        self.secrets = Secrets(environ)
        self._fields: set[str] = set()
        self._patterns: dict[str, UserPattern | re.Pattern[str]] = {}
        self._rules = tuple(rules)
        self._found: set[str] = set()
        """The patterns, and the fields in their normal form, that have hidden something."""
        self._cells: set[str] = set()
        """The values of the columns that the rules name."""
        for rule in self._rules:
            if rule.startswith(OWN_VALUES):
                self._cells.update(json.loads(rule.removeprefix(OWN_VALUES)))
                continue
            if _FIELD_NAME.fullmatch(rule):
                self._fields.add(normal_name(rule))
            # "Alice" or "4242-4242" may be a field, but is more likely the very text to hide.
            if _PLAIN_WORD.fullmatch(rule):
                continue
            try:
                self._patterns[rule] = (re.compile if rule.startswith(OWN_PATTERN) else UserPattern)(rule)
            except BadPattern as error:
                raise FoibleError(
                    f"{rule!r} is neither a field's name nor a regular expression: {error.reason}.",
                    r"Redact a field by its name, such as card_number, or text by a pattern, such as \d{16}.",
                ) from None
        self._in_text = FieldsInText(self._fields)
        self._known = KnownValues(self._cells)

    def __bool__(self) -> bool:
        """Whether there are rules."""
        return bool(self._fields or self._patterns)

    def hides(self, field: str) -> bool:
        return normal_name(field) in self._fields

    def unused(self) -> list[str]:
        fields = {rule: normal_name(rule) for rule in self._rules if _FIELD_NAME.fullmatch(rule)}
        return [rule for rule in self._rules if not {rule, fields.get(rule)} & self._found]

    def cells_in(self, row: Any, *, is_hidden: bool = False) -> Iterator[str]:
        """The values under the fields that it hides, at any depth."""
        if isinstance(row, dict):
            kept = () if is_hidden else _structure_of(row)
            for key, cell in row.items():
                if key not in kept and not _is_schema(cell):
                    yield from self.cells_in(cell, is_hidden=is_hidden or self.hides(str(key)))
        elif isinstance(row, list):
            for cell in row:
                yield from self.cells_in(cell, is_hidden=is_hidden)
        elif is_hidden and row is not None and not _TAG.search(text := as_text(row).strip()):
            yield text

    def knowing(self, cells: Iterable[str]) -> "Redactor":
        """One that also hides these in all text."""
        if not (new := set(cells) - self._cells):
            return self
        wider = copy.copy(self)
        wider._cells = self._cells | new
        wider._known = KnownValues(wider._cells)
        return wider

    def check_name(
        self,
        name: str,
        file: Path | None = None,
        line: int | None = None,
        *,
        of: str = "a scenario",
        remedy: str = "Give it another name.",
    ) -> None:
        """A name is stored and shown as it is, since two tags can be equal."""
        if self and self.text(name) != name:
            raise FoibleError(
                f"{of}'s name holds a value that is redacted, and names are never hidden.",
                remedy,
                file=file,
                line=line,
            )

    @contextmanager
    def remembering(self, found: dict[str, Any]) -> Iterator[None]:
        """Note in `found` the value that each tag made in this block stands for."""
        token = _originals.set(found)
        try:
            yield
        finally:
            _originals.reset(token)

    def runs(self, runs: Iterable[Run]) -> list[Run]:
        """Redacted copies. A value in one row's column is hidden in all the rows."""
        runs = list(runs)
        redactor = self.knowing(cell for run in runs for cell in self._cells_of(run))
        copies = list(map(redactor.run, runs))
        # Two tags can be equal, which must not make two scenarios one.
        olds: dict[str, dict[str, int]] = {}
        renamed = [
            (run.scenario, new) for run, new in zip(runs, copies, strict=True) if new.scenario != run.scenario
        ]
        for old, new in sorted(renamed, key=lambda pair: pair[0]):
            alike = olds.setdefault(new.scenario, {})
            if (number := alike.setdefault(old, len(alike) + 1)) > 1:
                _rename(new, f"{new.scenario}-{number}")
        return copies

    def run(self, run: Run) -> Run:
        """A redacted copy, or the run itself where there is nothing to hide."""
        new, redactor = run, self.knowing(self._cells_of(run))
        if self:
            meta, error = redactor.value([run.meta, run.error])
            new = msgspec.structs.replace(run, meta=meta, events=redactor.events(run.events), error=error)
        new = self.secrets.value(new)
        if new is not run:
            _rename(new, redactor._name_of(run, new))
        return new

    def _cells_of(self, run: Run) -> Iterable[str]:
        """A table of answers keeps its columns in the meta itself."""
        is_answer = run.meta.get("source") in ("parity", "explore")
        return self.cells_in(run.meta if is_answer else run.meta.get("columns")) if self._fields else ()

    def _name_of(self, old: Run, new: Run) -> str:
        """A name made from the first message, or from the columns, would give away what they held."""
        sources = [(old.first_input or "", new.first_input or "")]
        if type(columns := old.meta.get("columns")) is dict and type(new.meta.get("columns")) is dict:
            sources.append((joined(columns), joined(new.meta["columns"])))
        for was, now in sources:
            if was != now and old.scenario.startswith(name := scenario_name(was)):
                return scenario_name(now) + old.scenario.removeprefix(name)
        return _without(new.scenario, self._known.spans) if self._cells else new.scenario

    def events(self, events: Iterable[Event]) -> list[Event]:
        """Redacted copies, or the events themselves where there is nothing to hide."""
        events = list(events)
        if self:
            events = [
                msgspec.structs.replace(
                    event,
                    **{name: self.value(getattr(event, name)) for name in _CONTENT if hasattr(event, name)},
                )
                for event in events
            ]
        return self.secrets.value(events)

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in self._under_headings(value, value[:1], 1)]
        if isinstance(value, dict):
            kept, value = _structure_of(value), self._named_apart(value)
            return {
                self._match(str(key)): item if key in kept else self._field(str(key), item)
                for key, item in value.items()
            }
        if type(value) in (int, float) and (hidden := self._match(str(value))) != str(value):
            return HIDDEN if HIDDEN in hidden else _tag(value)
        return value

    def text(self, text: str) -> str:
        if self and text.lstrip().startswith(("{", "[")):
            try:
                parsed = msgspec.json.decode(text)
            except (ValueError, RecursionError):
                pass
            else:
                redacted = self.value(parsed)
                return self._match(text if redacted == parsed else as_text(redacted))
        return self._match(self._fields_in(text) if self._fields else text)

    def _fields_in(self, text: str) -> str:
        # As it is written first: there, an escaped space or comma does not end a value.
        for read in (as_written, unescaped):
            reading = read(text)
            for find in self._in_text.finders_for(reading.text):
                pieces = []
                for name, start, end, value, form in find(reading.text):
                    self._found.add(normal_name(name))
                    pieces.append((start, end, form.format(_tag(value))))
                if pieces:
                    reading = read(text := reading.replaced(pieces))
            if not has_escapes(text):
                break
        return text

    def _field(self, key: str, value: Any) -> Any:
        if self.hides(key) and value is not None and not _is_schema(value):
            self._found.add(normal_name(key))
            return _tag(value)
        return self.value(value)

    def _named_apart(self, fields: dict[str, Any]) -> dict[str, Any]:
        """As in `{"name": "pin", "value": 1}` and `{"columns": ["pin"], "rows": [[1]]}`."""
        if "value" in fields and (name := self._named_in(fields)):
            return fields | {"value": self._field(name, fields["value"])}
        if sum(type(item) is list for item in fields.values()) < 2:
            return fields
        return {key: self._under_headings(item, fields.values(), 0) for key, item in fields.items()}

    def _named_in(self, heading: Any) -> str | None:
        names = map(heading.get, ("name", "key", "field", "label")) if type(heading) is dict else [heading]
        return next((name for name in names if type(name) is str and self.hides(name)), None)

    def _under_headings(self, rows: Any, headings: Iterable[Any], first: int) -> Any:
        """A list of rows, without the cells from row `first` on that one of these lists names."""
        if not (self._fields and type(rows) is list and rows and all(type(row) is list for row in rows)):
            return rows
        lists = (each for each in headings if type(each) is list)
        names = {n: name for each in lists for n, name in enumerate(map(self._named_in, each)) if name}
        rows = rows[:first] + [
            [self._field(names[n], cell) if n in names else cell for n, cell in enumerate(row)]
            for row in rows[first:]
        ]
        # They may be pairs of a name and a value.
        return [
            [row[0], self._field(name, row[1])] if len(row) == 2 and (name := self._named_in(row[0])) else row
            for row in rows
        ]

    def _match(self, text: str) -> str:
        """Tags are left as they are, whatever later patterns would find in them."""
        text = self.secrets.text(text)
        return _without(text, self._spans) if self._patterns or self._cells else text

    def _spans(self, text: str) -> list[tuple[int, int]]:
        """Those that overlap are joined, so that hiding one leaves no rest of another."""
        spans = list(self._known.spans(text)) if self._cells else []
        for rule, pattern in self._patterns.items():
            find = pattern.matches if isinstance(pattern, UserPattern) else pattern.finditer
            if found := [(match.start(), match.end()) for match in find(text) if match[0]]:
                self._found.add(rule)
                spans += found
        whole: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if whole and start < whole[-1][1]:
                start, end = whole[-1][0], max(end, whole.pop()[1])
            whole.append((start, end))
        return whole


def _rename(run: Run, scenario: str) -> None:
    run.id, run.scenario = run.id.replace(run.scenario, scenario), scenario


def _without(
    text: str, find: Callable[[str], Iterable[tuple[int, int]]], readers: Sequence[Reader] | None = None
) -> str:
    """A value has one tag, however it is escaped."""
    pieces = _TAG.split(text)
    for n in range(0, len(pieces), 2):
        read, *others = readers or readers_of(pieces[n])
        reading = read(pieces[n])
        piece = reading.replaced(
            (start, end, _tag(reading.text[start:end])) for start, end in find(reading.text)
        )
        pieces[n] = _without(piece, find, others) if others else piece
    return "".join(pieces)


_TAG = re.compile(r"(\[redacted(?::[0-9a-f]{3})?\])")
_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


def is_redacted(value: Any) -> bool:
    """Whether a user's rule has hidden something in it. A hidden key does not count."""
    return "[redacted:" in as_text(value)


def is_tag(value: Any) -> bool:
    return type(value) is str and bool(_TAG.fullmatch(value))


def stands_for(tag: Any, value: Any) -> bool:
    """As where a baseline was redacted by a rule that has since been removed."""
    return is_tag(tag) and tag == _tag(value)


def tags_in(value: Any) -> set[str]:
    """The marks that stand for what was hidden."""
    return set(_TAG.findall(as_text(value)))


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict) and ("$ref" in value or "anyOf" in value or _has_type(value))


def _has_type(value: dict[str, Any]) -> bool:
    """A tool's schema describes a field without holding its value."""
    kind = None if "value" in value else value.get("type")
    kinds = kind if isinstance(kind, list) and kind else [kind]
    return all(isinstance(kind, str) and kind.lower() in _SCHEMA_TYPES for kind in kinds)


def _structure_of(value: dict[str, Any]) -> tuple[str, ...]:
    """What readers rely on: a run's format and origin, and the name of a tool, which is no person's."""
    if "foible" in value:
        return ("foible", "source", "role", "settings", "servers", "asked", "replaces", "replay_of")
    is_call = value.get("type") in ("tool_use", "function_call") or value.keys() == {"name", "arguments"}
    schema = value.get("parameters") or value.get("input_schema")
    return ("name",) if is_call or (isinstance(schema, dict) and _has_type(schema)) else ()


def _tag(value: Any) -> str:
    if is_tag(value):
        return str(value)
    import hashlib  # It loads OpenSSL, which a diff has no other use for.

    tag = f"[redacted:{hashlib.sha256(as_text(value).encode(errors='replace')).hexdigest()[:3]}]"
    if (originals := _originals.get()) is not None:
        # A tag that two values share cannot be traced back.
        originals[tag] = value if as_text(originals.get(tag, value)) == as_text(value) else tag
    return tag
