"""Hides the fields, columns and patterns that a user chooses, and the keys that `Secrets` knows."""

import copy
import json
import logging
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec

from foible.data.patterns import BadPattern, UserPattern
from foible.errors import FoibleError
from foible.trace.credentials import HIDDEN, Secrets
from foible.trace.events import Event, Input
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
from foible.trace.tags import TAG, Place, Places, is_redacted, places_in, remembering, tag_of, tags_of
from foible.trace.tool_errors import as_text

_FIELD_NAME = re.compile(r"[\w-]+")
OWN_PATTERN = "(?#foible)"
"""Opens a rule that foible made from values. It may be long, and no error may quote it."""
OWN_VALUES = "(?#values)"
"""Opens a rule that lists values, in JSON."""
OWN_PLACES = "(?#places)"
"""Opens a rule that lists, in JSON and by scenario, the places in which a baseline hides a value."""
_PLAIN_WORD = re.compile(r"[a-z_][A-Za-z_-]*")
_CONTENT = ("meta", "content", "text", "setup", "messages", "args", "result", "error", "path")
"""The fields of events that hold what users, tools and models said."""
_CELL_END = re.compile(r"\s*[\n\t|│]\s*|  +")
_REMEMBERED = 2000
_SHORTEST_PIECE, _LONGEST_PIECE = 5, 200
_NAMING = ("name", "key", "field", "label", "Name", "Key", "Field", "Label")
_OF_THE_FORMAT = ("role", "type")
_known_values = lru_cache(maxsize=1)(KnownValues)
_logger = logging.getLogger(__name__)


class _Memory:
    """The values that one run has had hidden, and that stay hidden in all that it says next."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.met: dict[str, str] = {}
        """Each value that a field held, with the field's name."""
        self.values: set[str] = set()
        self.known = KnownValues(())
        self.typed = ""
        """What is stored of the user's messages."""


class Redactor:
    """Each rule is a field's name, at any depth and in any spelling, or else a regular expression."""

    def __init__(self, rules: Iterable[str] = (), environ: Mapping[str, str] = os.environ) -> None:
        self.secrets = Secrets(environ)
        self._fields: set[str] = set()
        self._patterns: dict[str, UserPattern | re.Pattern[str]] = {}
        self._rules = tuple(rules)
        self._found: set[str] = set()
        """The patterns, and the fields in their normal form, that have hidden something."""
        self._cells: set[str] = set()
        """The values of the columns that the rules name."""
        self._places: dict[str, list[list[str]]] = {}
        self._memory: _Memory | None = None
        self._exposed: set[str] = set()
        self._latest: deque[str] = deque(maxlen=_REMEMBERED)
        """Values that fields have held in any run."""
        for rule in self._rules:
            if rule.startswith(OWN_PLACES):
                self._places = json.loads(rule.removeprefix(OWN_PLACES))
                continue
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

    @property
    def has_fields(self) -> bool:
        return bool(self._fields)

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
        elif is_hidden and row is not None and not TAG.search(text := as_text(row).strip()):
            yield text

    def knowing(self, cells: Iterable[str]) -> "Redactor":
        """One that also hides these in all text."""
        if not (new := set(cells) - self._cells):
            return self
        wider = copy.copy(self)
        wider._cells = self._cells | new
        wider._known = KnownValues(wider._cells)
        return wider

    def for_run(self, scenario: str = "", places: Places | None = None) -> "Redactor":
        """One for the events of a single run, in order: what it has hidden once, it hides from then on."""
        if not self._fields:
            return self
        own = copy.copy(self)
        own._memory = _Memory(places or Places(Place(*each) for each in self._places.get(scenario, ())))
        return own

    def name_of(self, text: str) -> str:
        """A scenario's name for this input. It is the baseline's, if that hides more of the input."""
        name = scenario_name(hidden := self.text(text))
        if self._places and name not in self._places:
            known = scenario_name(self.as_recorded(hidden, self._all_places, "content"))
            return known if known in self._places else name
        return name

    @cached_property
    def _all_places(self) -> Places:
        return Places(Place(*each) for places in self._places.values() for each in places)

    def as_recorded(self, value: Any, places: Places, key: str = "") -> Any:
        """A redacted value, also without what a recording hides in the same places."""
        return self.for_run(places=places)._hidden({key: value})[key]

    def for_finished(self, events: Iterable[Event]) -> "Redactor":
        """One for a run that is all at hand, so that a value is also hidden before a field holds it.

        From then on, this one's errors are without those values too.
        """
        own = self.for_run()
        if own._memory:
            for event in events:
                own.value(list(_content_of(event).values()))
            own._learns(own._memory, {})
        return own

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

    def knowing_columns(self, runs: Iterable[Run]) -> "Redactor":
        return self.knowing(cell for run in runs for cell in self._cells_of(run))

    def runs(self, runs: Iterable[Run]) -> list[Run]:
        """Redacted copies. A value in one row's column is hidden in all the rows."""
        runs = list(runs)
        redactor = self.knowing_columns(runs)
        copies = list(map(redactor.run, runs))
        # What one sample has shown to be a field's value, another may hold in the same place.
        found = places_by_scenario(copies) if self._fields else {}
        places = {scenario: Places(each) for scenario, each in found.items()}
        for n, run in enumerate(runs):
            if (own := places.get(copies[n].scenario)) and any(own.values_in(_said_in(copies[n]))):
                copies[n] = redactor.run(run, own)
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

    def run(self, run: Run, places: Places | None = None) -> Run:
        """A redacted copy, or the run itself where there is nothing to hide."""
        new, redactor = run, self.knowing(self._cells_of(run)).for_run(run.scenario, places)
        if self:
            redactor._hidden({"meta": run.meta})
            events = redactor.events(run.events)
            rest = redactor._hidden({"meta": run.meta, "error": run.error})
            new = msgspec.structs.replace(run, events=events, **rest)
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
        own, events = self if self._memory else self.for_run(), list(events)
        known = own._memory and len(own._memory.values)
        hidden = list(map(own._event, events)) if self else events
        if own._memory and len(own._memory.values) != known and len(events) > 1:
            # An earlier one may hold what a later one showed to be a field's, as a system prompt does.
            hidden = [msgspec.structs.replace(event, **own._hidden(_content_of(event))) for event in events]
        return self.secrets.value(hidden)

    def _event(self, event: Event) -> Event:
        hidden = self._hidden(_content_of(event))
        if self._memory and type(event) is Input:
            self._memory.typed += f"\n{hidden['content']}"
        return msgspec.structs.replace(event, **hidden)

    def _hidden(self, said: dict[str, Any]) -> dict[str, Any]:
        while True:
            hidden = {name: self.value(value) for name, value in said.items()}
            if not (self._memory and self._learns(self._memory, hidden)):
                return hidden

    def _learns(self, memory: _Memory, hidden: dict[str, Any]) -> bool:
        """Whether there are more values to hide. One that the user typed is stored already."""
        met, memory.met = dict.fromkeys(memory.places.values_in(hidden), "") | memory.met, {}
        new = {value for value in met if value not in memory.values and value not in self._cells}
        for value in KnownValues(new).among(memory.typed) if new else ():
            new.discard(value)
            if (field := met[value]) and field not in self._exposed:
                self._exposed.add(field)
                _logger.warning(
                    "a user's message holds a value of the redacted field %s, and is stored as it is. "
                    "Add a pattern for such values, or a column of that name to the scenarios.",
                    field,
                )
        if new:
            memory.values |= new
            self._latest.extend(new)
            memory.known.add(new)
        return bool(new)

    def _hide(self, field: str, value: Any) -> Any:
        self._found.add(normal_name(field))
        whole, value = value, _CELL_END.split(value) if type(value) is str and "\n" in value else value
        if self._memory and not isinstance(value, dict | list):
            self._memory.met |= dict.fromkeys(self.cells_in(value, is_hidden=True), field)
        elif self._memory:
            # A record or a table also holds everyday words, such as "active".
            cells = self.cells_in(value, is_hidden=True)
            self._memory.met |= {cell: "" for cell in cells if not _PLAIN_WORD.fullmatch(cell)}
        return tags_of(whole)

    def parts_met(self) -> set[str]:
        """The values that fields have held since it last took in an event."""
        return set(self._memory.met) if self._memory else set()

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in self._under_headings(value, value[:1], 1)]
        if isinstance(value, dict):
            kept, value = _structure_of(value), self._named_apart(value)
            return {
                self._match(str(key), is_formal=True): item if key in kept else self._field(str(key), item)
                for key, item in value.items()
            }
        if type(value) in (int, float) and (hidden := self._match(str(value))) != str(value):
            return HIDDEN if HIDDEN in hidden else tag_of(value)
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

    def error(self, text: str) -> str:
        """What a program says as it fails may quote any run, and is no part of one."""
        text = self.text(text)
        return _without(text, _known_values(tuple(self._latest.copy())).spans) if self._latest else text

    def shortened(self, text: str, seen: dict[str, Any]) -> str:
        """Text whose values may be cut short. `seen` has them whole, as `remembering` notes them."""
        with remembering(seen):
            text = self.error(text)
        values = {
            *self.secrets.values,
            *self._latest.copy(),
            *(each for each in seen.values() if type(each) is str),
        }
        for value in sorted((each for each in values if not is_redacted(each)), key=len, reverse=True):
            text = _without_pieces(text, value)
        return text

    def _fields_in(self, text: str) -> str:
        # As it is written first: there, an escaped space or comma does not end a value.
        for read in (as_written, unescaped):
            reading = read(text)
            for find in self._in_text.finders_for(reading.text):
                pieces = []
                for name, start, end, value, form in find(reading.text):
                    pieces.append((start, end, form.format(self._hide(name, value))))
                if pieces:
                    reading = read(text := reading.replaced(pieces))
            if not has_escapes(text):
                break
        return text

    def _field(self, key: str, value: Any) -> Any:
        if self.hides(key) and value is not None and not _is_schema(value):
            return self._hide(key, value)
        if key in _OF_THE_FORMAT and type(value) is str and _PLAIN_WORD.fullmatch(value):
            return self._match(value, is_formal=True)
        return self.value(value)

    def _named_apart(self, fields: dict[str, Any]) -> dict[str, Any]:
        """As in `{"name": "pin", "value": 1}` and `{"columns": ["pin"], "rows": [[1]]}`."""
        for key in fields.keys() & {"value", "Value"}:
            if name := self._named_in(fields):
                return fields | {key: self._field(name, fields[key])}
        if sum(type(item) is list for item in fields.values()) < 2:
            return fields
        return {key: self._under_headings(item, fields.values(), 0) for key, item in fields.items()}

    def _named_in(self, heading: Any) -> str | None:
        names = map(heading.get, _NAMING) if type(heading) is dict else [heading]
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

    def _match(self, text: str, *, is_formal: bool = False) -> str:
        """Tags are left as they are. A formal word, such as a key, equals a run's value only by chance."""
        text, known = self.secrets.text(text), [self._known] * bool(self._cells)
        if self._memory and self._memory.values and not (is_formal and _PLAIN_WORD.fullmatch(text)):
            known.append(self._memory.known)
        return _without(text, partial(self._spans, known)) if self._patterns or known else text

    def _spans(self, known: list[KnownValues], text: str) -> list[tuple[int, int]]:
        """Those that overlap are joined, so that hiding one leaves no rest of another."""
        spans = [span for values in known for span in values.spans(text)]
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


def places_by_scenario(runs: Iterable[Run]) -> dict[str, set[Place]]:
    places: dict[str, set[Place]] = {}
    for run in runs:
        said = list(filter(is_redacted, _said_in(run)))
        places.setdefault(run.scenario, set()).update(places_in(said))
    return places


def hiding_as(rules: Iterable[str], runs: Iterable[Run]) -> tuple[str, ...]:
    """The rules, and one by which what these runs hide stays hidden in the same places."""
    places = {scenario: sorted(each) for scenario, each in places_by_scenario(runs).items()}
    return (*(rule for rule in rules if not rule.startswith(OWN_PLACES)), OWN_PLACES + json.dumps(places))


def _said_in(run: Run) -> list[dict[str, Any]]:
    return [{"meta": run.meta}, *map(_content_of, run.events)]


def _content_of(event: Event) -> dict[str, Any]:
    return {name: getattr(event, name) for name in _CONTENT if hasattr(event, name)}


def _without_pieces(text: str, value: str) -> str:
    """The value, its start before an ellipsis or a line's end, and its end after one or a diff's sign."""
    if len(value) < _SHORTEST_PIECE or not (
        value[:_SHORTEST_PIECE] in text or value[-_SHORTEST_PIECE:] in text
    ):
        return text
    lengths = range(min(len(value), _LONGEST_PIECE), _SHORTEST_PIECE - 1, -1)
    starts, ends = ("|".join(re.escape(value[:n] if way else value[-n:]) for n in lengths) for way in (1, 0))
    pieces = rf"(?:{starts})(?=\.\.\.|$)|(?:(?<=\.\.\.)|(?<= [-+] ))(?:{ends})"
    return re.sub(pieces, HIDDEN, text.replace(value, HIDDEN), flags=re.M)


def _rename(run: Run, scenario: str) -> None:
    run.id, run.scenario = run.id.replace(run.scenario, scenario), scenario


def _without(
    text: str, find: Callable[[str], Iterable[tuple[int, int]]], readers: Sequence[Reader] | None = None
) -> str:
    """A value has one tag, however it is escaped."""
    pieces = TAG.split(text)
    for n in range(0, len(pieces), 2):
        read, *others = readers or readers_of(pieces[n])
        reading = read(pieces[n])
        piece = reading.replaced(
            (start, end, tag_of(reading.text[start:end])) for start, end in find(reading.text)
        )
        pieces[n] = _without(piece, find, others) if others else piece
    return "".join(pieces)


_SCHEMA_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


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
