"""Name every value inside a call's arguments."""

import json
import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

# Values nested deeper than this are compared whole.
_MAX_DEPTH = 32
_PLAIN_KEY = re.compile(r'[^."\[\]]+')
_STEP = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLAIN_KEY.pattern}')
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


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


def walk(args: dict[str, Any] | None, *, positions: bool = False) -> list[tuple[str, Any]]:
    """Every value, containers too, by its path: `flights[].date`, or with positions `flights[0].date`."""
    found: list[tuple[str, Any]] = []
    for key, value in args.items() if args else ():
        _collect(child("", key), value, positions, 1, found)
    return found


def _collect(path: str, value: Any, positions: bool, depth: int, found: list[tuple[str, Any]]) -> None:
    found.append((path, value))
    if type(value) is dict and depth < _MAX_DEPTH:
        for key, item in value.items():
            _collect(child(path, key), item, positions, depth + 1, found)
    elif type(value) is list and depth < _MAX_DEPTH:
        for index, item in enumerate(value):
            _collect(f"{path}[{index if positions else ''}]", item, positions, depth + 1, found)


def leaves(args: dict[str, Any] | None, *, positions: bool = False) -> list[tuple[str, Any]]:
    """The values that are not opened further: scalars, empty containers, and those that lie too deep."""
    found = walk(args, positions=positions)
    # What a container holds comes right after it, under a longer path.
    return [
        (path, value)
        for (path, value), (following, _) in pairwise([*found, ("", None)])
        if not (value and type(value) in (dict, list) and following.startswith((f"{path}.", f"{path}[")))
    ]


def is_leaf(value: Any) -> bool:
    return not (value and type(value) in (dict, list))


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_prose(value: Any) -> bool:
    return type(value) is str and value.count(" ") >= 3


def type_of(value: Any) -> str:
    return name_of_type(type(value))


def name_of_type(kind: type) -> str:
    return _TYPES.get(kind, "null")
