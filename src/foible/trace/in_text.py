"""Find values inside text: behind escapes, and under a field's name in the layouts that tools print."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

# Each may have been escaped again.
_ESCAPE = re.compile(
    r"%(?:25){0,3}(?:[c-f][\da-f](?:%(?:25){0,3}[89ab][\da-f]){1,3}|[0-7][\da-f])"
    r"|(?:&|\\{1,8}+u0026)(?:amp;){0,3}(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z]{2,8});"
    r"|\\{1,8}+(?-i:u(?i:d[89ab][\da-f]{2}\\{1,8}+ud[c-f][\da-f]{2}|[\da-f]{4})|x(?i:[\da-f]{2})|[nrt/\"'])",
    re.I,
)
_QUERY_VALUE = re.compile(r"""=[^\s&="']++""")


class Reading(NamedTuple):
    """A text with its escapes undone, and the way back."""

    written: str
    text: str
    places: Sequence[int] = (0,)
    """In `text`: its start, and the end of what each escape stands for."""
    origins: Sequence[int] = (0,)
    """The same places in `written`."""

    def replaced(self, spans: Iterable[tuple[int, int, str]]) -> str:
        """What was written, with something else in the place of these spans of `text`."""
        pieces, position = [], 0
        for start, end, new in spans:
            pieces += [self.written[position : self._origin(start)], new]
            position = self._origin(end)
        return "".join(pieces) + self.written[position:]

    def _origin(self, place: int) -> int:
        last = bisect_right(self.places, place) - 1
        return self.origins[last] + place - self.places[last]


Reader = Callable[[str], Reading]


def as_written(text: str) -> Reading:
    return Reading(text, text)


def has_escapes(text: str) -> bool:
    return ("%" in text or "&" in text or "\\" in text) and bool(_ESCAPE.search(text))


def unescaped(text: str) -> Reading:
    """Those of URLs, HTML, JSON and Python's strings."""
    places, origins = [0], [0]

    def undo(escape: re.Match[str]) -> str:
        plain = _meaning(escape[0])
        places.append(places[-1] + escape.start() - origins[-1] + len(plain))
        origins.append(escape.end())
        return plain

    return Reading(text, _ESCAPE.sub(undo, text), places, origins)


def _meaning(escape: str) -> str:
    if escape[0] == "%":
        return unquote(re.sub("%(?:25)+(?=..)", "%", escape))
    if escape[-1] == ";":
        from html import unescape  # Its table is slow to load.

        return unescape(re.sub(r"^(?:&|\\+u0026)(?:amp;)*(?=.)", "&", escape))
    if units := re.findall(r"[ux](\w+)", escape):
        return bytes.fromhex("".join(unit.zfill(4) for unit in units)).decode("utf-16-be", "replace")
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[-1], escape[-1])


def _as_form(text: str) -> Reading:
    return unescaped(_QUERY_VALUE.sub(lambda value: value[0].replace("+", " "), text))._replace(written=text)


def readers_of(text: str) -> list[Reader]:
    """The ways in which it can be read. The first finds a partly escaped value whole."""
    may_be_form = "+" in text and any("+" in value[0] for value in _QUERY_VALUE.finditer(text))
    return [*[unescaped] * has_escapes(text), as_written, *[_as_form] * may_be_form]


def normal_name(field: str) -> str:
    return field.lower().replace("_", "").replace("-", "").replace(" ", "")


class Found(NamedTuple):
    name: str
    start: int
    end: int
    value: str
    form: str = "{}"
    """What keeps the layout whole around something that takes its place."""


_QUOTES = "\"'"
_STRING = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
_SCALAR = re.compile(rf"{_STRING}|[^\s,&()\[\]{{}}]*")
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|([(\[{{])|([)\]}}])")
_NEXT_LINE = re.compile(r"(?:[ \t\r]*+\n)++([ \t]*+)([^\r\n]+)")
_OPENS_BLOCK = re.compile(r"(?:[&!]\S+ *)*+(?:[|>][\d+-]* *)?(?:#.*)?")
_UNCLOSED = re.compile(r"""["'\[{](?:.*[^"'\]}])?""")
_YAML_KEY = re.compile(r"[\w -]{1,60}:(?: |$)")
_CELLS = {
    mark: re.compile(rf' *+(?:"(?:[^"]|""){{0,5000}}+"(?= *(?:[{mark}\r\n]|\Z)))?[^{mark}\r\n]*+')
    for mark in "\t|;,"
}
_LINE_END = re.compile(r"\r*\n?")


class FieldsInText:
    def __init__(self, fields: Collection[str]) -> None:
        self._fields = fields
        names = "|".join("[_ -]?".join(map(re.escape, field)) for field in sorted(fields))
        self._name = re.compile(names, re.I)
        self._pair = re.compile(rf"""["']({names})["']\s*:\s*|(?<![\w-])({names})=""", re.I)
        self._line = re.compile(rf"^([ \t]*+(?:- )*+)({names}):(?![^\s]) *+([^\r\n]*)", re.I | re.M)
        self._element = re.compile(
            rf"<({names})(?: [^<>]{{0,200}})?(?<!/)>((?:[^<]++|<(?!/?\1[ >]))++)(?=</)", re.I
        )

    def finders_for(self, text: str) -> Sequence[Callable[[str], Iterator[Found]]]:
        """Each yields, in order, the values in one family of layouts."""
        finders = (self._in_tables, self._in_yaml, self._in_xml, self._in_objects)
        return finders if self._name.search(text) else ()

    def _in_objects(self, text: str) -> Iterator[Found]:
        """JSON that was cut short, a query, and what Python prints of an object."""
        end = 0
        while field := self._pair.search(text, end):
            if (end := _end_of_value(text, field.end())) > field.end():
                value = text[field.end() : end].strip(_QUOTES)
                yield Found(field[1] or field[2], field.end(), end, value, '"{}"')

    def _in_xml(self, text: str) -> Iterator[Found]:
        for field in self._element.finditer(text):
            yield Found(field[1], *field.span(2), field[2].strip().strip(_QUOTES))

    def _in_yaml(self, text: str) -> Iterator[Found]:
        """A value goes on for as long as its lines are indented further than its name."""
        end = 0
        while field := self._line.search(text, end):
            end, depth, is_block = field.end(), len(field[1]), _OPENS_BLOCK.fullmatch(field[3])
            is_open = is_block or _UNCLOSED.fullmatch(field[3])
            while line := _NEXT_LINE.match(text, end):
                is_item = is_block and len(line[1]) == depth and line[2].startswith("- ")
                if not (is_item or len(line[1]) > depth) or (not is_open and _YAML_KEY.match(line[2])):
                    break
                end = line.end()
            if value := text[field.start(3) : end].strip().strip(_QUOTES):
                yield Found(field[2], field.start(3), end, value, "{}" if field[3] else " {}")

    def _in_tables(self, text: str) -> Iterator[Found]:
        """CSV with any usual delimiter, and Markdown. A table ends at an empty line or a lone cell."""
        end = 0
        while (name := self._name.search(text, end)) and (below := text.find("\n", name.end()) + 1):
            header, end = text[max(end, text.rfind("\n", end, name.start()) + 1) : below], below
            mark = max(_CELLS, key=header.count)
            titles = [header[slice(*cell)] for cell in _row(header, 0, mark)[0]]
            # Words may lead up to the table.
            titles[0] = titles[0].rpartition(": ")[2]
            names = [normal_name(title.strip(f"\ufeff *`{_QUOTES}")) for title in titles]
            columns = [(n, name) for n, name in enumerate(names) if name in self._fields]
            if not columns or header.rstrip().endswith((".", "!", ":")):
                continue
            fewest = len(titles)
            while end < len(text):
                cells, after = _row(text, end, mark)
                if len(cells) < fewest or cells[0][0] == cells[-1][1]:
                    break
                end, fewest = after, min(2, fewest)
                yield from _in_row(text, cells, columns, max(0, len(cells) - len(titles)))


def _in_row(
    text: str, cells: list[tuple[int, int]], columns: list[tuple[int, str]], spare: int
) -> Iterator[Found]:
    """`spare` cells come of delimiters that were not quoted, so a value may lie that much further on."""
    end = 0
    for column, name in columns:
        if column < len(cells):
            start, end = max(end, cells[column][0]), cells[column + spare][1]
            written = text[start:end].strip()
            if written.strip('-:"'):
                start = text.index(written, start)
                value = written[1:-1].replace('""', '"') if written[0] == written[-1] == '"' else written
                yield Found(name, start, start + len(written), value)


def _row(text: str, start: int, mark: str) -> tuple[list[tuple[int, int]], int]:
    """The spans of its cells, and the start of the next row."""
    cells = []
    while cell := _CELLS[mark].match(text, start):
        cells.append(cell.span())
        if not text.startswith(mark, start := cell.end()):
            break
        start += 1
    line_end = _LINE_END.match(text, start)
    return cells, line_end.end() if line_end else start


def _end_of_value(text: str, start: int) -> int:
    """The end of a string, a word, or all that a bracket holds, as in `[1, 2]` or `Address(city='Oslo')`."""
    scalar = _SCALAR.match(text, start)
    assert scalar, "the pattern may be empty"
    if not text.startswith(("(", "[", "{"), scalar.end()):
        return scalar.end()
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, scalar.end()):
        depth += bool(token[1]) - bool(token[2])
        if not depth:
            return token.end()
    return len(text)
