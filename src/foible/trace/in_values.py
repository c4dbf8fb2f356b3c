"""Hides, in one JSON value or text, the fields, patterns and known values that the rules name."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec

from foible.data.patterns import BadPattern, UserPattern
from foible.errors import FoibleError
from foible.trace.credentials import Secrets
from foible.trace.fragments import Fragments, fragments_of
from foible.trace.in_text import (
    KnownValues,
    Reader,
    Reading,
    has_escapes,
    joined_spans,
    plain_number,
    readers_of,
    uncoloured,
    unescaped,
)
from foible.trace.keys import Keys
from foible.trace.layouts import FieldsInText, literals_in, normal_name
from foible.trace.tags import HIDDEN, TAG, tag_of, tags_of
from foible.trace.tool_errors import as_text

_Finder = KnownValues | Keys | Fragments
_FIELD_NAME = re.compile(r"[\w-]+")
OWN_PATTERN = "(?#foible)"
"""Opens a rule that foible made from values. It may be long, and no error may quote it."""
OWN_VALUES = "(?#values)"
"""Opens a rule that lists values, in JSON."""
_PLAIN_WORD = re.compile(r"[a-z_][A-Za-z_-]*")
_CELL_END = re.compile(r"\s*[\n\t|│]\s*|  +")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++")
_BEFORE_REMARK = re.compile(r"(.{1,200}?) (?:[(\[]|[-–—] )[^\W\d]")
_PRINTED_DATE = re.compile(r"\bdate(?:time)?\((\d{4}), ?(\d\d?), ?(\d\d?)\b")
_MIDNIGHT = re.compile(r"\d{4}-\d\d-\d\d(?=[T ]00:00:00)")
"""A date that a database keeps as a time."""
_NAMING = ("name", "key", "field", "label", "Name", "Key", "Field", "Label")
_DEEPEST_HEADINGS = 2
"""As under `schema.fields`."""
_MESSAGES = ("content", "text")
_ONLY_A_NUMBER = re.compile(r"\s*+(?:it['’]?s |it is )?(\d{2,4})[\s.!]*+", re.I)
_OF_THE_FORMAT = ("role", "type")


class ValueRedactor:
    """Each rule is a field's name, at any depth and in any spelling, or else a regular expression."""

    def __init__(self, rules: Iterable[str] = (), environ: Mapping[str, str] = os.environ) -> None:
        self.secrets = Secrets(environ)
        self._patterns: dict[str, UserPattern | re.Pattern[str]] = {}
        self._rules = tuple(rules)
        self._named = tuple(filter(_FIELD_NAME.fullmatch, self._rules))
        """The fields as the rules spell them."""
        self._fields = set(map(normal_name, self._named))
        self._found: set[str] = set()
        """The patterns, and the fields in their normal form, that have hidden something."""
        self._cells: set[str] = set()
        """The values of the columns that the rules name."""
        self._met: set[str] | None = None
        """Within a run, the values that fields have held."""
        self._repeated = KnownValues(())
        """Those of them that are hidden in all text."""
        self._fragments_met: set[str] = set()
        self._fragments = Fragments(())
        """Of those values, what is hidden only where it shows what it is."""
        self._done: dict[tuple[str, bool], str] | None = None
        """A request repeats each result, and rows repeat each other."""
        self._in_arguments = False
        """A tool gets an argument as it is written, so there an escaped value is another value."""
        for rule in self._rules:
            if rule.startswith(OWN_VALUES):
                self._cells.update(json.loads(rule.removeprefix(OWN_VALUES)))
                continue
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
        fields = {rule: normal_name(rule) for rule in self._named}
        return [rule for rule in self._rules if not {rule, fields.get(rule)} & self._found]

    def cells_in(self, row: Any, *, is_hidden: bool = False) -> Iterator[str]:
        """The values under the fields that it hides, at any depth."""
        if isinstance(row, dict):
            kept = () if is_hidden else _structure_of(row)
            for key, cell in row.items():
                if is_hidden and _EMAIL.fullmatch(str(key)):
                    yield key
                if key not in kept and not _is_schema(cell):
                    yield from self.cells_in(cell, is_hidden=is_hidden or self.hides(str(key)))
        elif isinstance(row, list):
            for cell in row:
                yield from self.cells_in(cell, is_hidden=is_hidden)
        elif is_hidden and row is not None and not TAG.search(text := as_text(row).strip()):
            yield text

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in self._under_headings(value, [])]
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
        if self._done is None:
            return self._text(text)
        key = text, self._in_arguments
        return self._done.get(key) or self._done.setdefault(key, self._text(text))

    def _text(self, text: str) -> str:
        if self and text.lstrip().startswith(("{", "[")):
            try:
                parsed = msgspec.json.decode(text)
            except (ValueError, RecursionError):
                pass
            else:
                redacted = self.value(parsed)
                # A key is hidden in place, as it is where there are no rules.
                is_kept = redacted == parsed or redacted == self.secrets.value(parsed)
                return self._match(text if is_kept else as_text(redacted))
        return self._match(self._fields_in(text) if self._fields else text)

    def _hide(self, field: str, value: Any, *, is_printed: bool = False) -> Any:
        self._found.add(normal_name(field))
        if self._met is not None:
            parts = value if isinstance(value, dict | list) else []
            if type(value) is str:
                parts = _parts_of(value, is_printed=is_printed)
            # A record or a table also holds everyday words, such as "active".
            cells = [cell for cell in self.cells_in(parts, is_hidden=True) if not _PLAIN_WORD.fullmatch(cell)]
            if not isinstance(value, dict | list) and "\n" not in str(value):
                cells += self.cells_in(value, is_hidden=True)
            self._met.update(cells)
            # A record's small numbers are mostly counts.
            for cell in (cell for cell in cells if len(cell) > 2 or cell == str(value)):
                self._fragments_met.update(fragments_of(cell, normal_name(field)))
        return tags_of(value)

    def _fields_in(self, text: str) -> str:
        # As it is written first: there, an escaped space or comma does not end a value.
        for read in (uncoloured, unescaped):
            reading = read(text)
            for find in self._in_text.finders_for(reading.text):
                pieces = []
                for name, start, end, value, form in find(reading.text):
                    if self._in_arguments and form[0] in "\"'":
                        # A played tool gets the value back, in a query or an address that must be as it was.
                        form = _quoted_as(reading.text[start:end])
                    pieces.append((start, end, form.format(self._hide(name, value, is_printed=True))))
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
        return self._under_key(key, value)

    def _under_key(self, key: str, value: Any) -> Any:
        """A short number shows what it is by its key, or by being all that a message says."""
        number = self._fragments and type(value) in (str, int) and _ONLY_A_NUMBER.fullmatch(str(value))
        if number and number[1] in self._fragments:
            if self._fragments.is_named_by(key):
                return tag_of(value)
            # A column has so many short values that any answer may equal one.
            if key in _MESSAGES and type(value) is str and number[1] not in self._cells:
                return value.replace(number[1], tag_of(number[1]))
        return self.value(value)

    def _named_apart(self, fields: dict[str, Any]) -> dict[str, Any]:
        """As in `{"name": "pin", "value": 1}` and `{"columns": ["pin"], "rows": [[1]]}`."""
        for key in fields.keys() & {"value", "Value"}:
            if name := self._named_in(map(fields.get, _NAMING)):
                return fields | {key: self._field(name, fields[key])}
        if not (self._fields and any(map(_rows_in, _lists_in(fields, 1)))):
            return fields
        headings = list(_lists_in(fields, _DEEPEST_HEADINGS))
        return {
            key: {name: self._under_headings(each, headings) for name, each in item.items()}
            if type(item) is dict
            else self._under_headings(item, headings)
            for key, item in fields.items()
        }

    def _named_in(self, names: Iterable[Any]) -> str | None:
        return next((name for name in names if type(name) is str and self.hides(name)), None)

    def _under_headings(self, table: Any, headings: Sequence[Sequence[Any]]) -> Any:
        """Without the cells that a heading names. With no lists of headings, the table's top has them."""
        if not (self._fields and (rows := _rows_in(table))):
            return table
        first = 0
        if not headings and not _describes_a_column(rows[0]):
            # A title may stand above them.
            widest = next((n for n, row in enumerate(rows[:3]) if len(row) > 1), 0)
            first = 1 if self._columns_in(rows[:1]) else widest + 1
            headings = [rows[first - 1]]
        names = self._columns_in(each for each in headings if each is not table)
        hidden = [self._in_row(row, names if n >= first else {}) for n, row in enumerate(rows)]
        return [
            dict.fromkeys(old, new) if type(old) is dict else new
            for old, new in zip(table, hidden, strict=True)
        ]

    def _columns_in(self, headings: Iterable[Sequence[Any]]) -> dict[int, str]:
        named = (enumerate(self._named_in(_titles_in(cell)) for cell in each) for each in headings)
        return {n: name for each in named for n, name in each if name}

    def _in_row(self, row: Sequence[Any], names: dict[int, str]) -> list[Any]:
        # It may be a pair of a name and a value.
        if len(row) == 2 and (name := self._named_in(row[:1])):
            names = names | {1: name}
        # Athena repeats the headings as its first row.
        return [
            self._field(names[n], cell) if n in names and not _says_only(cell, names[n]) else cell
            for n, cell in enumerate(row)
        ]

    def _match(self, text: str, *, is_formal: bool = False) -> str:
        """Tags are left as they are. A formal word, such as a key, equals a run's value only by chance."""
        text = self.secrets.without_known(text)
        known: list[_Finder] = [self._known, self.secrets.keys(text)]
        if not (is_formal and _PLAIN_WORD.fullmatch(text)):
            known += [self._repeated, self._fragments]
        known = list(filter(None, known))
        return without(text, partial(self._spans, known), tag=self._tag) if self._patterns or known else text

    def _tag(self, reading: Reading, start: int, end: int) -> str:
        """A known number has one tag in all its spellings, unless a tool gets it alone and must parse it."""
        text = reading.as_written(start, end) if self._in_arguments else reading.text[start:end]
        if self._in_arguments and text == reading.written and not re.fullmatch(r"[\d.]+", text):
            return tag_of(text)
        is_known = self._known.has_number(text) or self._repeated.has_number(text)
        return tag_of(plain_number(text) if is_known else text)

    def _spans(self, known: list[_Finder], text: str) -> list[tuple[int, int]]:
        found = [(values, span) for values in known for span in values.spans(text)]
        spans = [span for _, span in found]
        if spans and "@" in text:
            # An address that opens with a name is one value, whether or not it is known yet.
            starts = {start for values, (start, _) in found if not isinstance(values, Keys)}
            spans += [each.span() for each in _EMAIL.finditer(text) if each.start() in starts]
        for rule, pattern in self._patterns.items():
            find = pattern.matches if isinstance(pattern, UserPattern) else pattern.finditer
            if matched := [(match.start(), match.end()) for match in find(text) if match[0]]:
                self._found.add(rule)
                spans += matched
        return joined_spans(spans)


def _quoted_as(written: str) -> str:
    quote = written[0] if written[0] in "\"'" else ""
    return f"{quote}{{}}{quote}"


def _parts_of(value: str, *, is_printed: bool) -> list[str]:
    """What a reply may repeat of a hidden text. One that a field held as a string may be prose."""
    plain = unescaped(value).text
    if is_printed or plain.startswith("<"):
        parts = [*[plain] * ("\n" not in plain), *literals_in(TAG.sub("\n", plain))]
    else:
        parts = [*(_CELL_END.split(plain) if "\n" in plain else [plain]), *_EMAIL.findall(plain)]
    # A number, an address or a name may have a remark after it. Other words may be anyone's.
    bare = [
        lead[1] for lead in map(_BEFORE_REMARK.match, parts) if lead and re.search(r"[\d@]| [A-Z]", lead[1])
    ]
    dates = ["{}-{:0>2}-{:0>2}".format(*date) for date in _PRINTED_DATE.findall(plain)]
    return [*parts, *bare, *dates, *_MIDNIGHT.findall(plain)]


def _rows_in(table: Any) -> list[Sequence[Any]]:
    """The cells of each, if all are rows. An API may wrap both, as in `{"Data": [{"VarCharValue": "a"}]}`."""
    rows: list[Sequence[Any]] = []
    for row in table if isinstance(table, list | tuple) else ():
        is_wrapped = type(row) is dict and len(row) == 1
        cells = next(iter(row.values())) if is_wrapped else row
        # A schema's `{"required": ["email"]}` is no row.
        if not isinstance(cells, list | tuple) or (
            is_wrapped and not all(type(cell) is dict for cell in cells)
        ):
            return []
        rows.append(cells)
    return rows


def _titles_in(cell: Any) -> list[Any]:
    """What it would call its column: an object by its name or else its text, a list by its first item."""
    if type(cell) is dict:
        return [cell[key] for key in _NAMING if key in cell] or list(cell.values())
    return list(cell[:1]) if isinstance(cell, list | tuple) else [cell]


def _says_only(cell: Any, name: str) -> bool:
    return (list(cell.values()) if type(cell) is dict else [cell]) == [name]


def _describes_a_column(row: Sequence[Any]) -> bool:
    """As each item of a DB-API `description` does."""
    return len(row) > 2 and None in row and all(cell is None or isinstance(cell, int) for cell in row[1:])


def _lists_in(fields: dict[str, Any], depth: int) -> Iterator[Sequence[Any]]:
    for item in fields.values():
        if isinstance(item, list | tuple):
            yield item
        elif type(item) is dict and depth:
            yield from _lists_in(item, depth - 1)


def without(
    text: str,
    find: Callable[[str], Iterable[tuple[int, int]]],
    readers: Sequence[Reader] | None = None,
    tag: Callable[[Reading, int, int], str] = lambda reading, start, end: tag_of(reading.text[start:end]),
) -> str:
    """A value has one tag, however it is escaped."""
    pieces = TAG.split(text)
    for n in range(0, len(pieces), 2):
        read, *others = readers or readers_of(pieces[n])
        reading = read(pieces[n])
        piece = reading.replaced((*span, tag(reading, *span)) for span in find(reading.text))
        pieces[n] = without(piece, find, others, tag) if others else piece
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
