"""Find values inside text: behind escapes, in any case and spacing, and under a field's name."""

import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

MARK = "[redacted"
"""Opens whatever stands for a hidden value."""

_COLOUR = re.compile(r"(?-i:(?:\x1b|\\{1,8}+(?:u001[bB]|x1[bB]|033))(?:\[[\d;:]{0,40}+[mK]|\(B))")
"""A terminal's code, which stands for nothing."""
_ESCAPED_COLOUR = re.compile(r"\\(?:u001|x1|033)")
"""Far quicker to search for."""
# Each may have been escaped again.
_ESCAPE = re.compile(
    rf"{_COLOUR.pattern}"
    r"|%(?:25){0,3}(?:[c-f][\da-f](?:%(?:25){0,3}[89ab][\da-f]){1,3}|[0-7][\da-f])"
    r"|(?:&|\\{1,8}+u0026)(?:amp;){0,3}(?:#\d{1,7}|#x[\da-f]{1,6}|[a-z]{2,8});"
    r"|\\{1,8}+(?-i:u(?i:d[89ab][\da-f]{2}\\{1,8}+ud[c-f][\da-f]{2}|[\da-f]{4})|x(?i:[\da-f]{2})|[nrt/\"'_*.@#+-])",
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

    def as_written(self, start: int, end: int) -> str:
        return self.written[self._origin(start) : self._origin(end)]

    def _origin(self, place: int) -> int:
        last = bisect_right(self.places, place) - 1
        return self.origins[last] + place - self.places[last]


Reader = Callable[[str], Reading]


def as_written(text: str) -> Reading:
    return Reading(text, text)


def has_escapes(text: str) -> bool:
    return ("%" in text or "&" in text or "\\" in text or "\x1b" in text) and bool(_ESCAPE.search(text))


def has_colours(text: str) -> bool:
    return "\x1b" in text or ("\\" in text and bool(_ESCAPED_COLOUR.search(text)))


def uncoloured(text: str) -> Reading:
    return unescaped(text, _COLOUR) if has_colours(text) else as_written(text)


def replace_all(text: str, old: str, new: str) -> str:
    """Also where a colour code splits it."""
    if not has_colours(text):
        return text.replace(old, new)
    seen = uncoloured(text.replace(old, new))
    return seen.replaced((*each.span(), new) for each in re.finditer(re.escape(old), seen.text))


def unescaped(text: str, escapes: re.Pattern[str] = _ESCAPE) -> Reading:
    """Those of URLs, HTML, JSON, Markdown, terminals and Python's strings."""
    places, origins = [0], [0]

    def undo(escape: re.Match[str]) -> str:
        plain = _meaning(escape[0])
        places.append(places[-1] + escape.start() - origins[-1] + len(plain))
        origins.append(escape.end())
        return plain

    return Reading(text, escapes.sub(undo, text), places, origins)


def escapings_of(text: str) -> list[str]:
    """The usual ways to write it in a URL, in HTML, in Markdown and in JSON."""
    in_html = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")
    return [
        *(quote(text, safe, errors="replace") for safe in ("", "/", "@")),
        quote_plus(text, errors="replace"),
        *(in_html.replace("'", mark) for mark in ("'", "&#39;", "&#x27;", "&apos;")),
        re.sub(r"[_*]", r"\\\g<0>", text),
        json.dumps(text)[1:-1],
    ]


def _meaning(escape: str) -> str:
    if _COLOUR.match(escape):
        return ""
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


_WORD = re.compile(r"\d\d(?=T\d\d:)|[A-Za-z0-9]+|[^\W_]")
"""Other scripts may not put spaces between words."""
_COMMON = re.compile(r"[a-z\d.]{1,3}|[A-Z]|true|false")
"""Any text might hold it by chance."""
_OPENING, _ENDING, _SHORTEST_CUT = 4, 9, 8
_DIALLED = re.compile(r"(?<![\w.-])\+?\(?\d[\d ().-]{7,18}\d(?!\w)", re.A)
_SPACING = re.compile(r"[\w\s.+\-\u0300-\u036f\u200b-\u2015]+")

_NUMBER = re.compile(
    r"(?P<european>[1-9]\d{0,2}(?:[. \u00a0\u202f]\d{3}){1,6}|[1-9]\d{0,20}),(?P<cents>\d\d?)(?![.,]?\d)"
    r"|(?P<whole>[1-9]\d{0,2}(?P<mark>[,'’ \u00a0\u202f])\d{3}(?:(?P=mark)\d{3}){0,5}|[1-9]\d{0,20}|0)"
    r"(?:\.(?P<part>\d{1,20}))?(?![.,]?\d)",
    re.A,
)
_NUMBER_START = re.compile(r"(?<![A-Za-z\d])(?<!\d[.,])(?:[A-Z]{1,3}(?=\d+[.,]\d))?(?=\d)", re.A)
"""A space may part two numbers or group one, so each start is tried. A currency's letters may touch it."""


def plain_number(text: str) -> str:
    """1250.5 for 1,250.50 and for 1.250,50. Any other text stays as it is."""
    if not (number := _NUMBER.fullmatch(text)):
        return text
    part = (number["part"] or number["cents"] or "").rstrip("0")
    return re.sub(r"\D", "", number["whole"] or number["european"]) + f".{part}" * bool(part)


def joined_spans(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Those that overlap are joined, so that hiding one leaves no rest of another."""
    whole: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if whole and start < whole[-1][1]:
            start, end = whole[-1][0], max(end, whole.pop()[1])
        whole.append((start, end))
    return whole


def folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold())))


class KnownValues:
    """Finds them by their letters and digits, and numbers by their value.

    Unlike a pattern's, its time hardly grows with their number.
    """

    def __init__(self, values: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        self._keys: list[str] = []
        self._openings: set[str] = set()
        """Most texts hold no value, and the first letters of their words show that."""
        self._numbers: set[str] = set()
        self._endings: set[str] = set()
        """Of telephone numbers, which may be written with or without a country's code."""
        self.add(values)

    def __bool__(self) -> bool:
        return bool(self._keys)

    def add(self, values: Iterable[str]) -> None:
        for value in sorted(values, key=lambda value: (-len(value), value)):
            if not _COMMON.fullmatch(value) and (key := "".join(map(folded, _WORD.findall(value)))):
                self._keys += [key] * (key not in self._spellings)
                self._spellings.setdefault(key, []).append(value)
                self._openings.update(key[:length] for length in range(_OPENING + 1))
                if _NUMBER.fullmatch(amount := value.strip("$€£¥₹- ")):
                    self._numbers.add(plain_number(amount))
                if _DIALLED.fullmatch(value) and len(key) >= _ENDING:
                    self._endings.add(key[-_ENDING:])
        self._keys.sort()

    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        spans = list(self._by_letters(text))
        if self._numbers:
            found = (_NUMBER.match(text, start.end()) for start in _NUMBER_START.finditer(text))
            numbers = (each for each in found if each and not _COMMON.fullmatch(each[0]))
            spans = joined_spans([*spans, *(each.span() for each in numbers if self.has_number(each[0]))])
        ends = {end for _, end in spans}
        dialled = [
            each.span()
            for each in (_DIALLED.finditer(text) if self._endings else ())
            if each.end() not in ends and re.sub(r"\D", "", each[0])[-_ENDING:] in self._endings
        ]
        return joined_spans(spans + dialled) if dialled else spans

    def has_number(self, text: str) -> bool:
        return plain_number(text) in self._numbers

    def _by_letters(self, text: str) -> Iterator[tuple[int, int]]:
        if self._openings.isdisjoint([folded(word)[:_OPENING] for word in _WORD.findall(text)]):
            return
        words, done = list(_WORD.finditer(text)), 0
        for first, word in enumerate(words):
            key, longest = "", None
            for last in range(first, len(words)) if word.start() >= done else ():
                place = bisect_left(self._keys, key := key + folded(words[last][0]))
                if place == len(self._keys) or not self._keys[place].startswith(key):
                    break
                if key in self._spellings:
                    longest = self._span(text, word.start(), words[last].end(), key) or longest
                elif words[last].end() == len(text) and self._is_cut(text[word.start() :], self._keys[place]):
                    longest = word.start(), len(text)
            if longest:
                yield max(done, longest[0]), (done := longest[1])

    def _is_cut(self, ending: str, key: str) -> bool:
        """The text breaks off within a word of the value, as at a limit of tokens."""
        rests = (each[len(ending) :] for each in self._spellings[key] if each.startswith(ending))
        return len(ending) >= _SHORTEST_CUT and any(rest[:1].isalnum() for rest in rests)

    def among(self, text: str) -> set[str]:
        """Those that it holds."""
        keys = {"".join(map(folded, _WORD.findall(text[start:end]))) for start, end in self.spans(text)}
        return {value for key in keys for value in self._spellings.get(key, ())}

    def _span(self, text: str, start: int, end: int, key: str) -> tuple[int, int] | None:
        """With the signs around it, as in `+47 555`, but not across others, such as those of JSON."""
        for value in self._spellings[key]:
            if text.startswith(value, place := max(0, start - next(_WORD.finditer(value)).start())):
                return place, max(end, place + len(value))
        signs = set(_SPACING.sub("", text[start:end]).replace("’", "'"))
        is_same = signs <= {"'", *"".join(self._spellings[key])}
        return (start, end) if is_same and not _COMMON.fullmatch(text, start, end) else None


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
