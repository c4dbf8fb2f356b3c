"""The tags that stand for redacted values, and the way back from a tag to a value that is at hand."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from foible.trace.in_text import MARK, plain_number, unescaped
from foible.trace.tool_errors import as_text

HIDDEN = f"{MARK}]"
VALUE_TAG = rf"{re.escape(MARK)}:[0-9a-f]{{3}}\]"
"""What a rule or a key leaves. `TAG` also finds what is left of the application's own key."""
TAG = re.compile(f"({VALUE_TAG}|{re.escape(HIDDEN)})")
REST = "(rest)"
"""In an object that is hidden in parts, the key of one tag for all the other fields."""
_SHOWN_KEYS = (REST, "id", "uuid", "ref")
_PLAIN_KEY = re.compile(r"[a-z][A-Za-z_]*")
is_fresh_key = re.compile(
    r"(?i:(?:request|trace|session|correlation|idempotency)_?(?:id|key)|nonce|etag|timestamp|\w+_at)|\w+At"
).fullmatch
_FRESH_VALUE = re.compile(r"(?:[a-z]+_)?(?=.*[a-f])[\da-f-]{16,}|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S*", re.I)
_originals: ContextVar[dict[str, Any] | None] = ContextVar("originals", default=None)
_WORD = re.compile(rf"{VALUE_TAG}|\+?\w(?:[\w.@+/-]*\w)?")
_BEFORE, _AFTER, _LONGEST_VALUE, _MOST_WORDS = 8, 4, 400, 4
_FEW_PLACES = 100
_EDGE = "\0"
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,20})(?:\.\d{1,20})?", re.A)
_sorted_json = msgspec.json.Encoder(order="sorted").encode


def tag_of(value: Any) -> str:
    """Its digest lets diff see a change, and is too short to single out the value: 1 guess in 4,096 fits."""
    if is_tag(value):
        return str(value)
    tag = _digest(value)
    if (originals := _originals.get()) is not None:
        # A tag that two values share cannot be traced back.
        originals[tag] = value if originals.get(tag, value) == value else tag
    return tag


def tags_of(value: Any) -> Any:
    """Its tag. A part of an object that may be new in every run has its own, or it would excuse the rest."""
    if type(value) is list and any(type(item) is dict and _holds_fresh(item) for item in value):
        return list(map(tags_of, value))
    if type(value) is not dict or not _holds_fresh(value):
        return tag_of(value)
    rest = {key: item for key, item in value.items() if not _is_fresh(key, item)}
    # Any other key may be data, as a user's name is.
    fresh = {
        key if is_fresh_key(key) or key in _SHOWN_KEYS else tag_of(key): tags_of(item)
        for key, item in value.items()
        if key not in rest
    }
    return fresh | ({REST: tag_of(rest)} if rest else {})


def _holds_fresh(value: Any) -> bool:
    if type(value) is list:
        return any(map(_holds_fresh, value))
    return type(value) is dict and any(_is_fresh(*each) for each in value.items())


def _is_fresh(key: Any, value: Any) -> bool:
    """An object that is keyed by ids is hidden whole, and one that is already hidden stays as it is."""
    if not (type(key) is str and _PLAIN_KEY.fullmatch(key)):
        return bool(key == REST or is_tag(key))
    is_made_up = type(value) is str and (is_tag(value) or _FRESH_VALUE.fullmatch(value))
    return bool(is_made_up or is_fresh_key(key) or _holds_fresh(value))


def _digest(value: Any) -> str:
    import hashlib  # It loads OpenSSL, which a diff has no other use for.

    # No text is encoded with this byte, so 1250 and "1250" have different tags.
    data = value.encode(errors="replace") if isinstance(value, str) else b"\xff" + _sorted_json(_plain(value))
    return f"{MARK}:{hashlib.sha256(data).hexdigest()[:3]}]"


def _plain(value: Any) -> Any:
    """1250.0 is 1250."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return int(value) if type(value) is float and value.is_integer() else value


def readings_of(text: str) -> list[Any]:
    """The values that it may stand for: itself, and the number that it spells."""
    plain = plain_number(text)
    if not _JSON_NUMBER.fullmatch(plain):
        return [text]
    return [text, *[plain] * (plain != text), msgspec.json.decode(plain)]


def _tag_among(tags: Collection[str], text: str) -> str | None:
    return next((tag for tag in map(_digest, readings_of(text)) if tag in tags), None)


@contextmanager
def remembering(found: dict[str, Any]) -> Iterator[None]:
    """Note in `found` the value that each tag made in this block stands for."""
    token = _originals.set(found)
    try:
        yield
    finally:
        _originals.reset(token)


def is_redacted(value: Any) -> bool:
    """Whether a user's rule has hidden something in it. A hidden key does not count."""
    return f"{MARK}:" in as_text(value)


def is_tag(value: Any) -> bool:
    return type(value) is str and bool(TAG.fullmatch(value))


def stands_for(tag: Any, value: Any) -> bool:
    """As where a baseline was redacted by a rule that has since been removed."""
    return is_tag(tag) and tag in (value, _digest(value))


def tags_in(value: Any) -> set[str]:
    """The marks that stand for what was hidden."""
    return set(TAG.findall(as_text(value)))


def as_signs(text: str) -> str:
    """Each tag as one character for private use, so that no pattern matches a tag's letters or digits."""
    return re.sub(VALUE_TAG, lambda tag: chr(0xE000 + int(tag[0][-4:-1], 16)), text)


def hidden_as_in(redacted: Any, text: str) -> str:
    """The text with each name, number or address that `redacted` has a tag for replaced by that tag."""
    if not is_redacted(redacted) or text.casefold() in as_text(redacted).casefold():
        return text
    tags = tags_in(redacted)
    if whole := _tag_among(tags, text):
        return whole
    # Each guess may fit by chance, so none begins or ends with an everyday word.
    words = [word for word in _WORD.finditer(text) if not (word[0].isalpha() and word[0].islower())]
    pieces, done = list[str](), 0
    for n, first in enumerate(words):
        for last in words[n : n + _MOST_WORDS] if first.start() >= done else ():
            if tag := _tag_among(tags, text[first.start() : last.end()]):
                pieces, done = [*pieces, text[done : first.start()], tag], last.end()
                break
    return "".join(pieces) + text[done:]


def in_place_of_a_tag(old: str, new: str) -> str | None:
    """Where `new` lacks a tag of `old`: a number or tag that it gains, or a name after that tag's word."""
    if not (lost := tags_in(old) - tags_in(hidden_as_in(old, new))):
        return None
    was, now = _WORD.findall(old), _WORD.findall(new)
    known, seen = set(pairwise(was)), set(was)
    leads = {lead for lead, word in known if word in lost}
    names = (word for lead, word in pairwise(now) if lead in leads and (lead, word) not in known)
    figures = (word for word in now if word not in seen and (word[0].isdecimal() or is_tag(word)))
    return next((word for word in names if word[0].isupper() or word[0].isdecimal()), next(figures, None))


class Place(NamedTuple):
    """A tag of a recording, with the few characters on each side of it."""

    before: str
    tag: str
    after: str


def places_in(value: Any) -> set[Place]:
    return {
        Place(text[: tag.start()][-_BEFORE:], tag[0], text[tag.end() :][:_AFTER].partition("[")[0])
        for text in _texts(value)
        for tag in TAG.finditer(text)
        if is_redacted(tag[0])
    }


class Places:
    """Knows a value that a recording hides when it comes again in the same place, with no rule to find it."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._tags: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.tags: set[str] = set()
        for before, tag, after in places:
            self.tags.add(tag)
            self._tags[before][after].add(tag)

    def __bool__(self) -> bool:
        return bool(self._tags)

    def __iter__(self) -> Iterator[Place]:
        for before, by_after in self._tags.items():
            yield from (Place(before, tag, after) for after, tags in by_after.items() for tag in tags)

    def values_in(self, value: Any) -> Iterator[str]:
        for text in _texts(value) if self else ():
            for start in self._starts(text):
                if tags := self._tags.get(text[max(0, start - _BEFORE) : start]):
                    yield from _fitting(text[start : start + _LONGEST_VALUE + _AFTER], tags)

    def _starts(self, text: str) -> Iterator[int]:
        if len(self._tags) > _FEW_PLACES:
            yield from range(1, len(text))
            return
        for before in self._tags:
            at = -1
            while (at := text.find(before, at + 1)) >= 0:
                yield at + len(before)


def _fitting(text: str, tags: dict[str, set[str]]) -> Iterator[str]:
    """The shortest start of the text that has one of the tags, before the characters that followed it."""
    for end in range(1, len(TAG.split(text, 1)[0]) + 1):
        if fit := [tags[after] for n in range(_AFTER + 1) if (after := text[end : end + n]) in tags]:
            # An argument is tagged as it is written, but the value is the plain one.
            for value in dict.fromkeys([unescaped(text[:end]).text, text[:end]]):
                if any(_tag_among(each, value) for each in fit):
                    yield value
                    return


def _texts(value: Any, key: str = "") -> Iterator[str]:
    """Each key and scalar, after the key that holds it. JSON in a string is opened, as redaction opens it."""
    if type(value) is str and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = msgspec.json.decode(value)
    if isinstance(value, dict):
        for name, item in value.items():
            yield from (*_texts(name), *_texts(item, str(name)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, key)
    elif type(value) in (str, int, float):
        yield f"{key}{_EDGE}{value}{_EDGE}"
