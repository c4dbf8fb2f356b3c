"""Find what a named field holds in text: a table, YAML, XML, SQL or a printed object."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from foible.trace.in_text import MARK

_LITERAL = re.compile(
    r"""(?:(?<=[(\[{=])|(?<=[:,] )|(?<=[:,-])|^)[bu]?"""
    r"""(?:'([^'\n]{0,999}+)(?:'|\Z)|"([^"\n]{0,999}+)(?:"|\Z))(?!\w)(:)?"""
    r"|<!\[CDATA\[((?:[^\]<]++|\](?!\]>))*+)\]\]>"
)
_SYNTAX = re.compile(
    r"<th\b[^<>]*+>[^<]*+|</?[A-Za-z][\w:.-]*+(?:\s[^<>]*+)?/?>"  # An element, or a heading.
    r"|(?<![\w.])[\w.]++\(|(?<![\w.-])[A-Za-z_][\w.-]*+(?:=|:(?!\S))"  # The name of a type, or of a field.
    r"|[<>\[\]{}\n\t|│]|  +|(?<!\d),(?! )|,(?![ \d])"
)


def literals_in(text: str) -> Iterator[str]:
    """The values in text that has a syntax of its own, as `Decimal('1.50')` or nested XML has."""
    pieces, done = [], 0
    for literal in _LITERAL.finditer(text):
        pieces.append(text[done : literal.start()])
        done = literal.end()
        if not literal[3]:
            yield literal[1] or literal[2] or literal[4] or ""
    for piece in [*pieces, text[done:]]:
        yield from (each.removeprefix("- ").strip(" ,;()*`\"'") for each in _SYNTAX.split(piece))


def normal_name(field: str) -> str:
    """Without its path or namespace, as in `user.email`."""
    return (
        field.rpartition(".")[2].rpartition(":")[2].lower().replace("_", "").replace("-", "").replace(" ", "")
    )


class Found(NamedTuple):
    name: str
    start: int
    end: int
    value: str
    form: str = "{}"
    """What keeps the layout whole around something that takes its place."""


_QUOTES = "\"'"
_STRING = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?"""
_SCALAR = re.compile(rf"b?(?:{_STRING})|[^\s,&()\[\]{{}}]*")
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|([(\[{{])|([)\]}}])")
_NEXT_LINE = re.compile(r"(?:[ \t\r]*+\n)++([ \t]*+)([^\r\n]+)")
_OPENS_BLOCK = re.compile(r"(?:[&!]\S+ *)*+(?:[|>][\d+-]* *)?(?:#.*)?")
_UNCLOSED = re.compile(r"""["'\[{](?:.*[^"'\]}])?""")
_LINES_BELOW = re.compile(
    r"(?:\r?\n(?![ \t*#-]*+[\w -]{1,60}+[*]*:(?!\S)|[ \t]*+(?:\r?\n|\Z)|---|```"
    r"|[A-Z][a-z]*+ [a-z][^\d@\r\n]*+(?<=[.!?])(?![^\r\n]))[^\r\n]++)*+"
)
"""Up to an empty line, the next key or a sentence."""
_YAML_KEY = re.compile(r"[\w -]{1,60}:(?: |$)")
_CELLS = {
    mark: re.compile(rf' *+(?:"(?:[^"]|""){{0,5000}}+"(?= *(?:[{mark}\r\n]|\Z)))?[^{mark}\r\n]*+')
    for mark in "\t|;,"
}
_LINE, _SPACED_CELL = re.compile(r"[^\r\n]+"), re.compile(r"\S++(?: \S++)*+")
_PADDED, _PADDED_TAG = re.compile(r"\s*+\S++"), re.compile(rf" *+{re.escape(MARK)}:\w{{3}}\]")
_LINE_END = re.compile(r"\r*\n?")
_NEXT_KEY = r"[,;|，； ]{1,4}[\w.*-]{1,60}(?:=|: |：)"
_MORE_WORDS = re.compile(rf"""(?:(?!{_NEXT_KEY})[^\r\n()\[\]{{}}&<>"\\])*(?<![\s,;'])""")
_KEY_END = re.compile(
    r"""(?P<dress>[*_`"'\]]{0,3}(?:</\w{1,9}>)?) {0,40}(?:[=-]>|=(?= )|:(?![:/])|：)"""
    r"""(?P<closing>[*_]{0,3}(?:</\w{1,9}>)?)[ \t]*+|["'] ?(?:>|value=)"""
)
_REST_OF_ENTRY = re.compile(rf"(?:(?!(?! ){_NEXT_KEY})[^\r\n])*")
_SECOND_CELL = re.compile(r"[*`]{0,2}(?: *+[|│\t,;]|  ) *+([^|│\t,;\r\n]++)[|│ ]*+(?![^\r\n])")
_NO_VALUE = re.compile(
    rf"""["']?{re.escape(MARK)}|(?:str|string|int|integer|number|float|bool|boolean|Optional)\b(?! \w)"""
)
_MARKED_UP = re.compile(r"[:\s]{0,9}(?:</\w{1,9}>)??</(?:t[hd]|dt|label|key|name|column|field)>", re.I)
_MARKUP_END = re.compile(r"</(?:table|dl)>|\Z", re.I)
_LISTED_ROWS = re.compile(
    r"""["'](?:[^\[\]]{0,2000}+\](?:[^\[\]]{0,80}+(?=\[\s*[\[(])|,\s*(?=\[))"""
    r"|(?:, ?'[\w ]{1,60}+'){0,50}+,?\),\s*(?=\())"
)
_BLOCK = re.compile(r"\s*+((?:[^\n]*+\n(?![ \t\r]*+(?:\n|\Z)))*+[^\r\n]*)")
_RULE = re.compile(r"[\s|+:=─-╿-]+")
_COLUMNS = re.compile(r"\S(?: {2,}+|\t| *+[|│┃║] *+|[,;])\S|[-=─][ +┼][-=─]")
_SENTENCE = re.compile(r"(?<!\S)(?:the|an?|and|or|to|for|with|is|are|my|you|your|their) \w|[.!?:]\s*$|, ")
_NO_HEADINGS = re.compile(r"[=<{\[]|: |^#+ ")
_SERIES_ROW = re.compile(r"^\S++(?: \S++)*+ {2,}+(\S[^\r\n]*+)", re.M)
_INSERT = re.compile(r"\binto\s++[^\s(]{1,200}+\s*+\(([^()]{1,2000}+)\)\s*+values\s*+(?=\()", re.I)
_SQL = re.compile(
    r"\s*+(?:update\s++\S++\s++set|delete\s++from|select\s.{1,500}?\sfrom\s++\S++\s++where)\s", re.I | re.S
)
"""There, a value without quotes is one word."""
_SQL_ROW = re.compile(r"\s*+,?\s*+\(")
_SQL_CELL = re.compile(r"\s*+((?:'(?:[^'\\]|\\.)*+'|\([^()]*+\)|[^,'()])*+)([,)])")
_PLACEHOLDER = re.compile(r"\?\d*|%(?:\(\w+\))?s|[$:@]\w+|\{\w*\}|null|default|", re.I)
_NO_ROW = re.compile(r"^(?:\d+[.)]|[-*]) | = ")


class FieldsInText:
    def __init__(self, fields: Collection[str]) -> None:
        self._fields = fields
        names = "|".join("[_ -]?".join(map(re.escape, field)) for field in sorted(fields))
        self._name = re.compile(names, re.I)
        self._word = re.compile(rf"(?<![^\W_])(?<![^\W_][_-])(?:{names})(?![_-]?[^\W_])", re.I)
        self._pair = re.compile(
            rf"""["'](?:[\w.]{{1,60}}\.)?({names})["'](?:\s*:|\]=(?!=))\s*|(?<![\w-])({names})\)?="""
            rf"""|\(["']({names})["'], ?(?=(?:'[^']{{0,999}}+'|"[^"]{{0,999}}+"|[\d.]++)\)(?:, ?\(|[\])]))""",
            re.I,
        )
        self._line = re.compile(rf"^([ \t]*+(?:- )*+)({names}):(?![^\s]) *+([^\r\n]*)", re.I | re.M)
        self._series = re.compile(rf"^Name: ({names}), (?:Length: \d+, )?dtype: ", re.I | re.M)
        self._element = re.compile(
            rf"<((?:[\w.-]{{1,60}}:)?(?:{names}))(?:\s[^<>]{{0,200}})?(?<!/)>((?:[^<]++|<(?!/?\1[\s>]))++)(?=</)",
            re.I,
        )

    def finders_for(self, text: str) -> Sequence[Callable[[str], Iterator[Found]]]:
        """Each yields, in order, the values in one family of layouts."""
        finders = (
            self._in_series,
            self._in_sql,
            self._in_pairs,
            self._in_tables,
            self._in_yaml,
            self._in_xml,
            self._in_objects,
            self._elsewhere,
        )
        return finders if self._name.search(text) else ()

    def _in_series(self, text: str) -> Iterator[Found]:
        """pandas prints a column's name below its values."""
        end = 0
        for name in self._series.finditer(text):
            start = max(end, text.rfind("\n\n", end, name.start()), text.rfind("dtype: ", end, name.start()))
            end = name.end()
            for row in _SERIES_ROW.finditer(text, start, name.start()):
                yield Found(name[1], *row.span(1), row[1])

    def _in_sql(self, text: str) -> Iterator[Found]:
        end = 0
        while insert := _INSERT.search(text, end):
            end, names = insert.end(), [normal_name(name.strip('\n\t `"[]')) for name in insert[1].split(",")]
            while row := _SQL_ROW.match(text, end):
                end, columns = row.end(), iter(names)
                while cell := _SQL_CELL.match(text, end):
                    end, name, written = cell.end(), next(columns, ""), cell[1].rstrip()
                    if name in self._fields and not _PLACEHOLDER.fullmatch(written):
                        value = (
                            written[1:-1].replace("''", "'") if written[0] == written[-1] == "'" else written
                        )
                        yield Found(name, cell.start(1), cell.start(1) + len(written), value, "'{}'")
                    if cell[2] == ")":
                        break

    def _in_objects(self, text: str) -> Iterator[Found]:
        """JSON that was cut short, a query, and what Python prints of an object."""
        end, is_sql = 0, _SQL.match(text)
        while field := self._pair.search(text, end):
            name, start = field[1] or field[2] or field[3], field.end()
            if (end := _end_of_value(text, start)) == start:
                continue
            is_bare = (
                field[2] and text[end - 1] not in "\"')]}" and not text.endswith(("?", "&"), 0, field.start())
            )
            if is_bare and not is_sql and (more := _MORE_WORDS.match(text, end)) and more[0]:
                # A number or an address in a sentence keeps the tag that it has elsewhere.
                if re.match(" [a-z]", more[0]) and re.search(r"[\d@]", text[start:end]):
                    yield Found(name, start, end, text[start:end], '"{}"')
                    start = end + 1
                end = more.end()
            yield Found(name, start, end, text[start:end].strip(_QUOTES), '"{}"')

    def _in_pairs(self, text: str) -> Iterator[Found]:
        """A table on its side: the name, then one cell that is no heading."""
        end = 0
        while name := self._word.search(text, end):
            end, before = name.end(), text[max(0, name.start() - 400) : name.start()]
            *lines, lead = before.split("\n")
            if not lead.strip("|│ *`") and (cell := _SECOND_CELL.match(text, end)):
                above = next((line for line in lines[:-3:-1] if not _RULE.fullmatch(line)), "")
                value = cell[1].rstrip()
                if re.search(r"@|(?<!\w)\d", value) or (_COLUMNS.search(above) and re.search(r"\w", above)):
                    end = cell.start(1) + len(value)
                    yield Found(name[0], cell.start(1), end, value)

    def _elsewhere(self, text: str) -> Iterator[Found]:
        """A name that is a key or a heading in no known layout takes all that may be its value."""
        end = 0
        while name := self._word.search(text, end):
            start = end = name.end()
            before = text[max(0, name.start() - 40) : name.start()]
            if key := _KEY_END.match(text, end):
                start, end = _entry(text, key, is_in_sentence=bool(re.search(r"\w $", before)))
            elif before.rstrip().endswith(">") and (cell := _MARKED_UP.match(text, end)):
                start, end = cell.end(), next(_MARKUP_END.finditer(text, cell.end())).start()
            elif before.endswith(tuple(_QUOTES)) and (rows := _LISTED_ROWS.match(text, end)):
                start, end = _block(text, rows.end())
            if text[start:end].strip():
                yield Found(name[0], start, end, text[start:end].strip().strip(_QUOTES))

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
            if end == field.end() and not field[3]:
                end = next(_LINES_BELOW.finditer(text, end)).end()
            if value := text[field.start(3) : end].strip().strip(_QUOTES):
                yield Found(field[2], field.start(3), end, value, "{}" if field[3] else " {}")

    def _in_tables(self, text: str) -> Iterator[Found]:
        """CSV with any usual delimiter, and Markdown. Under other headings, all the rows are one value."""
        end = 0
        while (name := self._name.search(text, end)) and (below := text.find("\n", name.end()) + 1):
            header, end = text[max(end, text.rfind("\n", end, name.start()) + 1) : below], below
            mark = max(_CELLS, key=header.count)
            titles = [header[slice(*cell)] for cell in _row(header, 0, mark)[0]]
            # Words may lead up to the table.
            titles[0] = titles[0].rpartition(": ")[2]
            names = [normal_name(title.strip(f"\ufeff *`{_QUOTES}")) for title in titles]
            columns = [(n, name) for n, name in enumerate(names) if name in self._fields]
            is_pair = sum(map(bool, names)) == 2 and MARK in header
            if is_pair or header.rstrip().endswith((".", "!", ":")):
                continue
            for cells, after in self._rows(text, below, mark, len(titles)) if columns else ():
                end = after
                yield from _in_row(text, cells, columns, max(0, len(cells) - len(titles)))
            if end == below and self._word.search(header) and _heads_rows(header, text[below : below + 200]):
                start, end = _block(text, below)
                yield from self._aligned(header, text, start, end) or [
                    Found(name[0], start, end, text[start:end])
                ]

    def _aligned(self, header: str, text: str, start: int, end: int) -> list[Found]:
        """The cells, if spaces part every row into the header's columns, as in a printed data frame."""
        names = [normal_name(title) for title in _SPACED_CELL.findall(header)]
        lines = (line for line in _LINE.finditer(text, start, end) if not _RULE.fullmatch(line[0]))
        rows = [list(_SPACED_CELL.finditer(text, *line.span())) for line in lines]
        has_index = header[0] == " " and all(row[0][0].isdecimal() for row in rows)
        widths = {len(row) - len(names) for row in rows}
        if len(names) < 2 or not (widths == {0} or (has_index and widths == {1})):
            return self._right_aligned(header, text, start, end)
        cells = (pair for row in rows for pair in zip(names, row[-len(names) :], strict=True))
        return [Found(name, *cell.span(), cell[0]) for name, cell in cells if name in self._fields]

    def _right_aligned(self, header: str, text: str, start: int, end: int) -> list[Found]:
        """One space may be all that parts two cells, but each ends where its heading does."""
        titles, found = _PADDED.findall(header.rstrip()), []
        for row in _LINE.finditer(text, text.rfind("\n", 0, start) + 1, end):
            right = row.start()
            for title in titles:
                left, is_hidden = right, normal_name(title) in self._fields
                # A tag is not as wide as the value that it replaced.
                tag = is_hidden and _PADDED_TAG.match(text, left, row.end())
                cell = text[left : (right := tag.end() if tag else left + len(title))]
                if right > row.end() or cell[-1] == " " or (left > row.start() and cell[0] != " "):
                    return []
                if is_hidden:
                    found.append(Found(title, right - len(cell.lstrip()), right, cell.lstrip()))
            if right < row.end():
                return []
        return found

    def _rows(
        self, text: str, start: int, mark: str, width: int
    ) -> Iterator[tuple[list[tuple[int, int]], int]]:
        """The cells and the end of each. After an empty line or a lone cell, only a full row is one."""
        has_begun, is_apart = False, True
        while start < len(text):
            cells, end = _row(text, start, mark)
            line, start = text[start:end], end
            is_row = line.strip() and len(cells) >= (width if is_apart else min(2, width))
            # Another table may begin.
            if has_begun and (is_apart or not is_row) and self._word.search(line):
                return
            if is_row:
                has_begun = True
                yield cells, end
            elif width == 1 or not (has_begun or _RULE.fullmatch(line)):
                return
            is_apart = not is_row


def _heads_rows(header: str, below: str) -> bool:
    """Whether the line is no sentence, and it or the next is set out in columns."""
    row = below.lstrip().partition("\n")[0]
    if not row or _SENTENCE.search(header) or _NO_HEADINGS.search(header) or _NO_ROW.search(row):
        return False
    has_figures = re.search(r"[\d@]", row) and len(row.split()) >= len(header.split())
    is_prose = re.match(r"[A-Z][a-z]+ [a-z]", header)
    return bool(_COLUMNS.search(header) or (not is_prose and (_COLUMNS.search(row) or has_figures)))


def _entry(text: str, key: re.Match[str], *, is_in_sentence: bool) -> tuple[int, int]:
    """What follows a key: up to the next key on its line, or the block below one that stands out."""
    start, stands_out = key.end(), bool(key["dress"] or key["closing"])
    may_be_prose = key["dress"] == "`" or (is_in_sentence and not stands_out)
    if (may_be_prose and re.match(r"[a-z]+ [a-z]", text[start : start + 40])) or _NO_VALUE.match(text, start):
        return start, start
    end = next(_REST_OF_ENTRY.finditer(text, start)).end()
    return _block(text, start) if end == start and stands_out else (start, end)


def _block(text: str, start: int) -> tuple[int, int]:
    """Up to an empty line."""
    return next(_BLOCK.finditer(text, start)).span(1)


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
