"""The one comparer of JSON values, for arguments, writes and replies: their paths, formats and equality."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from datetime import UTC, datetime
from enum import Enum
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

import msgspec

from foible.text.dates import DAY, MONTH
from foible.text.facts import fold_case

_DEEPEST = 32
"""What lies deeper is compared whole."""
_MOST_PAIRS = 400
"""Of list items that are tried against each other. Beyond that, they pair in sorted order."""

_PLAIN_KEY = re.compile(r'[^."\[\]]+')
_STEP = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLAIN_KEY.pattern}')
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Absent(Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT
"""Stands for a key or an item that one side lacks. That is not the same as null."""


def canonical(value: object) -> str:
    """JSON that does not depend on the order of keys."""
    return _sorted_json(value).decode()


def spell_value(path: str, value: Any) -> str:
    spelled = "absent" if value is ABSENT else canonical(value)
    return f"{path} = {spelled}" if path else spelled


def type_of(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_prose(value: Any) -> bool:
    """Four words or more, and no list of names or ids."""
    if type(value) is not str or value.count(" ") < 3:
        # Chinese and Japanese put no space between words.
        return type(value) is str and len(value) > 11 and bool(re.search("[\u3041-\u9fff]{4}", value))
    return any(part.strip().count(" ") >= 2 for part in re.split("[,;]", value[:400]))


def bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()


# Paths


@lru_cache(maxsize=4096)
def child(path: str, key: str) -> str:
    """A key that could be taken for a path, or for none, is quoted."""
    name = key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)
    return f"{path}.{name}" if path else name


def split(path: str) -> tuple[str, str]:
    """The reverse of `child`."""
    *_, last = _STEP.finditer(path)
    return path[: max(0, last.start() - 1)], json.loads(last[0]) if last[0].startswith('"') else last[0]


def lineage(path: str) -> list[str]:
    """The path, and those of all that holds its value."""
    return ["", *(path[: step.start()] for step in re.finditer(r"\.|\[\]", path)), path]


def walk(whole: Any, *, positions: bool = False) -> list[tuple[str, Any]]:
    """Every value in it, containers too, by path: `flights[].date`, or with positions `flights[0].date`."""
    found: list[tuple[str, Any]] = []
    _collect("", whole, positions, 0, found)
    return found[1:]


def _collect(path: str, value: Any, positions: bool, depth: int, found: list[tuple[str, Any]]) -> None:
    found.append((path, value))
    if type(value) is dict and depth < _DEEPEST:
        for key, item in value.items():
            _collect(child(path, key), item, positions, depth + 1, found)
    elif type(value) is list and depth < _DEEPEST:
        for index, item in enumerate(value):
            _collect(f"{path}[{index if positions else ''}]", item, positions, depth + 1, found)


def leaves(whole: Any, *, positions: bool = False) -> list[tuple[str, Any]]:
    """The values that are not opened further: scalars, empty containers, and those that lie too deep."""
    # What a container holds comes right after it, under a longer path.
    return [
        (path, value)
        for (path, value), (following, _) in pairwise([*walk(whole, positions=positions), ("", None)])
        if not (value and type(value) in (dict, list) and following.startswith((f"{path}.", f"{path}[")))
    ]


def values_at(whole: Any, path: str) -> list[Any]:
    """`items[].id` gives that of each item, and `items[0].id` that of the first."""
    return [value for at, value in walk(whole, positions="[]" not in path) if at == path]


# Formats


class Format(NamedTuple):
    family: str
    name: str


CLOCK_OR_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\d{4}-\d\d-\d\d[T ][\d:.]+")
FIGURES = re.compile(r"\b\w*\d\w*")
"""Any word with a digit, which takes in the clocks and ids of every other form."""
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
TEXT = Format("text", "other text")
PLAIN_NUMBER = Format("number", "a plain number")

_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:z|utc|[+-]\d\d:?\d\d)"
_THEN_TIME = rf"(?:,? (?:at )?{_CLOCK}(?: ?[ap]m)?(?:{_ZONE})?)?"
_AMOUNT = r"\d[\d,.]*"
_CURRENCY = r"(?:[$€£¥₹]|usd|eur|gbp)"
# The first match wins.
_FORMATS = {
    Format("date", "YYYY-MM-DD"): r"\d{4}-\d\d-\d\d",
    Format("date", "YYYY-M-D"): r"\d{4}-\d\d?-\d\d?",
    Format("date", "YYYY-MM"): r"(?:19|20)\d\d-(?:0\d|1[0-2])",
    Format("date", "ISO date and time with a zone"): rf"\d{{4}}-\d\d-\d\dt{_CLOCK}{_ZONE}",
    Format("date", "ISO date and time without a zone"): rf"\d{{4}}-\d\d-\d\dt{_CLOCK}",
    Format("date", "YYYY-MM-DD hh:mm"): rf"\d{{4}}-\d\d-\d\d{_THEN_TIME}",
    Format("date", "YYYY/MM/DD"): rf"\d{{4}}[/.]\d\d?[/.]\d\d?{_THEN_TIME}",
    Format("date", "NN/NN/YYYY"): rf"\d\d?/\d\d?/\d{{4}}{_THEN_TIME}",
    Format("date", "NN/NN/YY"): r"\d\d?/\d\d?/\d\d",
    Format("date", "NN.NN.YYYY"): rf"\d\d?\.\d\d?\.\d{{4}}{_THEN_TIME}",
    Format("date", "NN-NN-YYYY"): rf"\d\d?-\d\d?-\d{{4}}{_THEN_TIME}",
    Format("date", "a date in words"): (
        rf"(?:[a-z]{{3,9}},? )?(?:{MONTH}\.? {DAY}|{DAY}[ -](?:of )?{MONTH}\.?)(?:,?[ -]\d{{4}})?{_THEN_TIME}"
    ),
    Format("time", "24-hour time"): _CLOCK,
    Format("time", "12-hour time"): r"\d\d?(?::\d\d){0,2} ?[ap]\.?m\.?",
    Format("phone", "+ and digits"): r"\+\d{8,15}",
    Format("phone", "a phone number with separators"): (
        r"\+\d[\d ().-]{7,20}\d|(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    ),
    PLAIN_NUMBER: r"-?\d+(?:\.\d+)?",
    Format("number", "a number with commas"): r"-?\d+(?:[,.]\d+)+(?<=,\d)|-?\d[\d.]*,[\d,.]*\d",
    Format("number", "an amount with a currency"): (
        rf"-?{_CURRENCY} ?{_AMOUNT}|{_AMOUNT} ?(?:{_CURRENCY}|dollars|euros)"
    ),
    Format("number", "a percentage"): rf"-?{_AMOUNT} ?%",
    Format("number", "a number with a unit"): rf"-?{_AMOUNT}(?: [a-z]{{1,8}}|kg|g|lb|km|cm|ms|s|m|h|d)",
    Format("uuid", "a UUID"): UUID.pattern,
    Format("uuid", "a UUID without dashes"): r"[\da-f]{12}4[\da-f]{3}[89ab][\da-f]{15}",
    Format("email", "an email address"): r"[^@\s<>]+@[^@\s<>.]+\.[^@\s<>]+",
    Format("url", "a URL"): r"[a-z][a-z0-9+]*://\S+",
}
_ANY_FORMAT = re.compile("|".join(f"({pattern})" for pattern in _FORMATS.values()), re.IGNORECASE)


@lru_cache(maxsize=4096)
def format_of(text: str) -> Format:
    match = _ANY_FORMAT.fullmatch(text) if len(text) <= 2048 else None
    return list(_FORMATS)[match.lastindex - 1] if match and match.lastindex else TEXT


def as_number(value: Any) -> float | None:
    """A number, or a plain one in a string, if it is small enough for arithmetic."""
    if type(value) is str and len(value) < 30 and format_of(value) is PLAIN_NUMBER:
        return float(value)
    return value if is_number(value) and abs(value) < 1e30 else None


# Equality

_TRIMMINGS = re.compile(r"\A(?:https?://)?(?:www\.)?(?:\./)?|[/.]\Z")
_HAS_CASE = re.compile(r"\A\S*(?:[\d_/\\]|\.\w)\S*\Z")
"""A password, a key or a path: one word with more than letters in it."""
_HAS_SYNTAX = re.compile(r" --?[A-Za-z]|\w ?= ?\S|\n[ \t]+\S")
"""A flag, an assignment or an indented line. Letter case and layout then have a meaning."""


def fold(value: Any) -> Hashable:
    """Equal for two spellings: letter case, spacing, a time zone, the order of a list, 4 and 4.0."""
    return _fold(value, 0)


def _fold(value: Any, depth: int) -> Hashable:
    if type(value) is str:
        return _fold_text(value)
    if type(value) is float:
        return int(value) if value.is_integer() else float(f"{value:.12g}")
    if type(value) is dict and depth < _DEEPEST:
        held = ((key, _fold(item, depth + 1)) for key, item in value.items() if item is not None)
        return "object", *sorted(held, key=lambda each: each[0])
    if type(value) is list and depth < _DEEPEST:
        return "array", *sorted((_fold(item, depth + 1) for item in value), key=repr)
    # In a tuple, since Python takes True for 1.
    return value if type(value) is int else (canonical(value),)


@lru_cache(maxsize=4096)
def _fold_text(value: str) -> Hashable:
    spelling = format_of(value)
    if spelling is PLAIN_NUMBER and not re.match(r"0\d", value) and len(value) < 100:
        return _fold(float(value) if "." in value else int(value), 0)
    if spelling.family == "phone":
        return re.sub(r"\D", "", value)
    if spelling.family == "date":
        try:
            moment = datetime.fromisoformat(value)
            return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()
        except (ValueError, OverflowError):
            pass
    if spelling is TEXT and _HAS_SYNTAX.search(value):
        return re.sub(
            r"(?<=\S) +(?=\S)", " ", "\n".join(filter(None, map(str.rstrip, value.strip().splitlines())))
        )
    text = _TRIMMINGS.sub("", " ".join(value.split()))
    if spelling.family in ("text", "url") and _HAS_CASE.match(text):
        return text
    return fold_case(text) if spelling.family in ("text", "number") else text.casefold()


class Mismatch(NamedTuple):
    path: str
    """Such as `flights[].date`. The whole has the path ""."""
    before: Any
    after: Any
    """Either may be ABSENT."""


Alike = Callable[[str, Any, Any], bool]
"""Given a path and two values that differ once folded, whether they count as equal all the same."""


def differences(
    before: Any, after: Any, alike: Alike | None = None, *, ordered: bool = False, path: str = ""
) -> list[Mismatch]:
    """Where two values part, as far down as both go. Unless `ordered`, list items pair with their nearest."""
    return list(_Comparer(alike, ordered).between(path, before, after, 0))


def reordered(old: Any, new: Any) -> list[str]:
    """The paths of lists that hold the same items in another order."""
    was, now = (
        {path: each for path, each in walk([data], positions=True) if type(each) is list and len(each) > 1}
        for data in (old, new)
    )
    return [
        re.sub(r"\[\d+\]", "[]", path[3:].lstrip(".")) + "[]"
        for path in sorted(was.keys() & now.keys())
        if was[path] != now[path] and fold(was[path]) == fold(now[path])
        if list(map(fold, was[path])) != list(map(fold, now[path]))
    ]


def call_differences(before: list[Any], after: list[Any], alike: Alike | None = None) -> list[Mismatch]:
    """Of two runs' arguments to one tool. A call that only one run makes has the path ""."""
    return list(_Comparer(alike, ordered=False).among("", before, after, 0))


def _are_two_versions(path: str, old: Any, new: Any) -> bool:
    """3.10 is not 3.1, though they are one number."""
    if old == new or "version" not in path.lower():
        return False
    are_dotted = all(type(each) is str and re.fullmatch(r"\d+\.[1-9]\d*", each) for each in (old, new))
    return are_dotted and float(old) == float(new)


class _Comparer(NamedTuple):
    alike: Alike | None
    ordered: bool

    def between(self, path: str, old: Any, new: Any, depth: int) -> Iterator[Mismatch]:
        if type(old) is type(new) is dict and depth < _DEEPEST:
            for key in sorted(old.keys() | new.keys()):
                yield from self.between(
                    child(path, key), old.get(key, ABSENT), new.get(key, ABSENT), depth + 1
                )
        elif type(old) is type(new) is list and old and new and depth < _DEEPEST:
            yield from self.among(f"{path}[]", old, new, depth + 1)
        elif old is ABSENT or new is ABSENT:
            # Models that must send every key send null for those that others leave out.
            if None not in (old, new) and not (self.alike and self.alike(path, old, new)):
                yield Mismatch(path, old, new)
        elif _are_two_versions(path, old, new) or (
            fold(old) != fold(new) and not (self.alike and self.alike(path, old, new))
        ):
            yield Mismatch(path, old, new)

    def among(self, path: str, old: list[Any], new: list[Any], depth: int) -> Iterator[Mismatch]:
        for one, other in (
            zip_longest(old, new, fillvalue=ABSENT) if self.ordered else self._paired(path, old, new, depth)
        ):
            yield from self.between(path, one, other, depth)

    def _paired(self, path: str, old: list[Any], new: list[Any], depth: int) -> Iterator[tuple[Any, Any]]:
        if len(old) > 1 or len(new) > 1:
            old, new = _without_twins(old, new)
        if 1 < len(old) * len(new) <= _MOST_PAIRS >> depth:
            distances = sorted(
                (len(list(self.between(path, one, other, depth))), n, m)
                for n, one in enumerate(old)
                for m, other in enumerate(new)
            )
            olds, news = dict(enumerate(old)), dict(enumerate(new))
            for _, n, m in distances:
                if n in olds and m in news:
                    yield olds.pop(n), news.pop(m)
            old, new = list(olds.values()), list(news.values())
        yield from zip_longest(old, new, fillvalue=ABSENT)


def _without_twins(old: list[Any], new: list[Any]) -> tuple[list[Any], list[Any]]:
    """The items that the other side lacks, sorted, so that their order never matters."""
    waiting, gained = defaultdict(list), []
    for item in sorted(old, key=canonical):
        waiting[fold(item)].append(item)
    for item in sorted(new, key=canonical):
        if twins := waiting.get(fold(item)):
            twins.pop()
        else:
            gained.append(item)
    return [item for items in waiting.values() for item in items], gained
