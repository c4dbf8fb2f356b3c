"""Reads JSON replies: the shape that the baseline's keep, and the value of each field."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from foible.diff.arguments.formats import TEXT, bare, format_of
from foible.diff.arguments.paths import child, is_leaf, is_prose, type_of, walk
from foible.diff.sample import SLIP_SHARE, canonical
from foible.diff.tools import words_of

_FREE_TEXT = frozenset(
    """analysis body comment comments content description detail details explanation feedback headline
    justification message note notes rationale reason reasoning reasons reply response subject summary text
    thought thoughts title why""".split()  # noqa: SIM905
)
_ESTIMATES = frozenset({"certainty", "confidence", "likelihood", "probability"})
_MADE_UP = frozenset({"created", "generated", "timestamp", "updated", "uuid"})
_LABEL = re.compile(r"[^\W\d][\w -]{0,30}")


class Drift(NamedTuple):
    path: str
    what: str
    before: Any
    after: Any
    breaks: bool = True


def fields_of(value: Any) -> dict[str, list[Any]]:
    """Everything in it, containers too, by path. The whole has the path "", and an array's items "[]"."""
    fields = defaultdict(list)
    for path, found in walk({"_": value}):
        fields[path[1:].removeprefix(".")].append(found)
    return fields


class Shape:
    """The keys, types and spellings of some JSON values."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._types: dict[str, dict[str, Any]] = defaultdict(dict)
        self._keys: dict[str, Counter[str]] = defaultdict(Counter)
        self._objects: Counter[str] = Counter()
        self._texts: dict[str, set[str]] = defaultdict(set)
        self._labels: dict[str, dict[str, str]] = defaultdict(dict)
        self._formats: dict[str, set[str]] = defaultdict(set)
        for value in values:
            for path, found in fields_of(value).items():
                for each in found:
                    self._learn(path, each)

    def _learn(self, path: str, value: Any) -> None:
        self._types[path].setdefault(type_of(value), value)
        if type(value) is dict:
            self._objects[path] += 1
            self._keys[path].update(value.keys())
        elif type(value) is str:
            self._texts[path].add(value)
            self._formats[path].add(format_of(value).name)
            if _LABEL.fullmatch(value):
                self._labels[path].setdefault(bare(value), value)

    def drifts(self, value: Any, example: Any) -> Iterator[Drift]:
        """`example` is the scenario's own baseline reply, whose values are the ones to show."""
        own = fields_of(example)
        for path, found in fields_of(value).items():
            types = self._types.get(path)
            for each in found if types else ():
                assert types
                usual = own[path][0] if path in own else next(iter(types.values()))
                if type_of(each) not in types:
                    what = f"changed from {_a(type_of(usual))} to {_a(type_of(each))}"
                    yield Drift(path, what, usual, each)
                elif type(each) is dict:
                    yield from self._key_drifts(path, each, own)
                elif type(each) is str and (what := self._respelling(path, each)):
                    yield Drift(path, what, self._labels[path].get(bare(each), usual), each)

    def _key_drifts(self, path: str, value: dict[str, Any], own: dict[str, list[Any]]) -> Iterator[Drift]:
        for key, times in self._keys[path].items():
            inner = child(path, key)
            if key not in value and times >= (1 - SLIP_SHARE) * self._objects[path] and inner in own:
                renamed = [
                    other for other in value if other not in self._keys[path] and bare(other) == bare(key)
                ]
                yield Drift(inner, f"is now {renamed[0]}" if renamed else "is missing", own[inner][0], None)
        if self._keys[path].keys() <= value.keys():
            for key in value.keys() - self._keys[path].keys():
                yield Drift(child(path, key), "is new", None, value[key], breaks=False)

    def _respelling(self, path: str, text: str) -> str:
        if text in self._texts[path] or is_free_text(path, [text]):
            return ""
        labels, formats = self._labels[path], self._formats[path]
        # Labels recur. Names do not, and a program seldom depends on their letter case.
        if (
            bare(text) in labels
            and len(labels) == len(self._texts[path])
            and _is_code(labels[bare(text)], text)
        ):
            return "is spelt another way"
        now = format_of(text).name
        if now not in formats and len(formats) == 1 and TEXT.name not in formats and text:
            return f"changed from {min(formats)} to {now}"
        return ""


def _is_code(label: str, respelt: str) -> bool:
    return label.islower() or label.isupper() or "_" in label + respelt


def _a(kind: str) -> str:
    return kind if kind == "null" else f"{'an' if kind[0] in 'ao' else 'a'} {kind}"


def leaves(value: Any) -> dict[str, list[Any]]:
    found = {path: list(filter(is_leaf, values)) for path, values in fields_of(value).items()}
    return {path: values for path, values in found.items() if values}


def folded(values: list[Any]) -> tuple[str, ...]:
    """The same in any order, letter case and spelling of numbers."""
    return tuple(sorted(map(_folded, values)))


def _folded(value: Any) -> str:
    if type(value) is str:
        return " ".join(value.casefold().split()).rstrip(".")
    return canonical(int(value) if type(value) is float and value.is_integer() else value)


def is_free_text(path: str, values: Iterable[Any]) -> bool:
    texts = [value for value in values if type(value) is str]
    is_named_so = not _FREE_TEXT.isdisjoint(words_of(path)[-1:])
    return any(is_prose(text) or (is_named_so and " " in text) for text in texts)


def is_made_up(path: str, values: Iterable[Any]) -> bool:
    """It is new in every reply, as a time stamp is."""
    return not _MADE_UP.isdisjoint(words_of(path)) or any(
        type(value) is str and format_of(value).family == "uuid" for value in values
    )


def is_estimate(path: str) -> bool:
    return not _ESTIMATES.isdisjoint(words_of(path))
