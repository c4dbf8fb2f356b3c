"""Find values inside text: behind escapes, and in any case, spacing or spelling of a number."""

import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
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
