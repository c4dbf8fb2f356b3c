"""Cut a request into sentences and words, and find the words in which two requests differ."""

import re
from collections.abc import Iterator
from functools import lru_cache
from os.path import commonprefix
from typing import Any, NamedTuple

from foible.record.playback.clocks import (
    CLOCK,
)
from foible.trace.tags import VALUE_TAG

Mask = tuple[tuple[int, frozenset[int]], ...]
"""The places of sentences in a request, each with those of its words that may differ."""

# Versions 3 and 5 are digests of a name, so they are never new.
UUID = re.compile(r"[\da-f]{8}(-?)[\da-f]{4}\1[1467][\da-f]{3}\1[89ab][\da-f]{3}\1[\da-f]{12}", re.I)
_CLOCK_OR_UUID = re.compile(rf"(?<![^\W_])(?:{UUID.pattern}|{CLOCK.pattern})(?![^\W_])", re.I | re.A)
_WORD = re.compile(rf"({VALUE_TAG}|[a-zA-Z\d_+/-]+(?:\.\d+)?|[^\W\0-\x7f]+)")
JOINT = re.compile(r"([+/])")
"""It parts the pieces of a path, but falls by chance in base64. Only a comparison can tell which."""
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_AFTER_SENTENCE = re.compile(r"(?<=\n)|(?<=[.!?] )")
SHORTEST_BASE64 = 8
_ENCODED_FILE = 2000


class Form:
    """A value as its sentences. Two values of one `shape` differ in nothing but words."""

    def __init__(self, value: Any) -> None:
        self.sentences: list[str] = []
        self.fields: list[str] = []
        """For each sentence, the role and the field that it is in."""
        self._frame: list[Any] = []
        self._add(value, "", "")
        self.shape = hash((*self._frame, *map(_gaps, self.sentences)))

    def key(self, mask: Mask) -> int:
        """Equal for values that differ only under the mask."""
        sentences: list[Any] = list(self.sentences)
        for place, hidden in mask:
            sentences[place] = tuple(w for n, w in enumerate(split(sentences[place])) if n not in hidden)
        return hash((self.shape, mask, *sentences))

    def _add(self, value: Any, role: str, name: str) -> None:
        if type(value) is dict:
            self._frame.append(keys := tuple(value if name == "properties" and not role else sorted(value)))
            for key in keys:
                self._add(value[key], str(value.get("role", role)), key)
        elif isinstance(value, list | tuple):
            self._frame.append(len(value))
            for item in value:
                self._add(item, role, name)
        elif type(value) in (str, int, float):
            is_whole = type(value) is float and value.is_integer()
            sentences = sentences_of(str(int(value) if is_whole else value))
            self._frame.append((type(value) is str, len(sentences)))
            self.sentences += sentences
            self.fields += [f"{role}.{name}"] * len(sentences)
        else:
            self._frame.append(repr(value))


@lru_cache(maxsize=256)
def sentences_of(text: str) -> list[str]:
    """Lines and sentences, which together are the whole text."""
    return _AFTER_SENTENCE.split(text)


@lru_cache(maxsize=2**14)
def split(sentence: str) -> list[str]:
    """What lies between the words is at the even places. A clock or a UUID is one word."""
    if len(sentence) > _ENCODED_FILE and " " not in sentence and '"' not in sentence:
        return [sentence]
    parts, start = [], 0
    for found in _CLOCK_OR_UUID.finditer(sentence):
        parts += [*_WORD.split(sentence[start : found.start()]), found[0]]
        start = found.end()
    return parts + _WORD.split(sentence[start:])


@lru_cache(maxsize=2**14)
def _gaps(sentence: str) -> int:
    return hash(tuple(split(sentence)[::2]))


@lru_cache(maxsize=2**14)
def clocks_and_uuids(sentence: str) -> list[tuple[int, str]]:
    return [(n, word) for n, word in enumerate(split(sentence)) if n % 2 and _CLOCK_OR_UUID.fullmatch(word)]


class Place(NamedTuple):
    """A word of a sentence, without so many of its pieces at each end."""

    word: int
    head: int = 0
    tail: int = 0

    def holds(self, other: "Place") -> bool:
        return self.word == other.word and self.head <= other.head and self.tail <= other.tail

    def text_in(self, sentence: str) -> str:
        word = split(sentence)[self.word]
        return "".join(JOINT.split(word)[self.head : -self.tail or None])


def differing_words(old: str, new: str) -> Iterator[tuple[Place, str, str]]:
    """Of two sentences with the same gaps."""
    for n, (was, now) in enumerate(zip(split(old), split(new), strict=True)) if old != new else ():
        if was == now:
            continue
        one, other = ([word] if CLOCK.fullmatch(word) else JOINT.split(word) for word in (was, now))
        head = _shared_start(one, other)
        tail = _shared_start(one[head:][::-1], other[head:][::-1])
        one, other = one[head : -tail or None], other[head : -tail or None]
        has_moved_joints = len(was) == len(now) and list(map(len, one)) != list(map(len, other))
        is_path = any(a == b != "" for a, b in zip(one[::2], other[::2], strict=False))
        if one[1::2] != other[1::2] or (has_moved_joints and not is_path and len(was) >= SHORTEST_BASE64):
            one, other = ["".join(one)], ["".join(other)]
        for at, (a, b) in enumerate(zip(one, other, strict=True)):
            if a != b:
                yield Place(n, head + at, tail + len(one) - 1 - at), a, b


def _shared_start(one: list[str], other: list[str]) -> int:
    """Whole pieces with their joints, short of the last. A joint alone may be shared by chance."""
    shared = len(commonprefix([one[:-1], other[:-1]])) // 2 * 2  # noqa: RUF071
    while shared and not one[shared - 2]:
        shared -= 2
    return shared
