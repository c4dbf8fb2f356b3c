"""Learn which parts of a prompt differ from one request to the next, such as a clock or a customer's name."""

import re
from collections import deque
from collections.abc import Sequence
from os.path import commonprefix

SLOT = "{…}"
"""Stands in a stored prompt for what each request fills in."""

_MOST_TEMPLATES = 32
_OPEN_WORD = re.compile(r"[!-~]*")
"""A slot takes whole words, or a clock would widen it digit by digit."""

_Line = str | tuple[str, str]
"""A fixed line, or what stands before and after its slot."""


class Templates:
    """Prompts share a template if they have as many lines, and most of their text is the same."""

    def __init__(self) -> None:
        self._recent: deque[list[_Line]] = deque(maxlen=_MOST_TEMPLATES)

    def fit(self, text: str) -> tuple[str, list[str]]:
        """A template for the text, widened if need be, and what fills its slots."""
        if SLOT in text:
            return text, []
        lines = text.split("\n")
        for template in self._recent:
            if len(template) != len(lines):
                continue
            wider = [
                old if old == new else _widen(old, new) for old, new in zip(template, lines, strict=True)
            ]
            fill = [
                new[len(line[0]) : len(new) - len(line[1])]
                for line, new in zip(wider, lines, strict=True)
                if isinstance(line, tuple)
            ]
            if 2 * sum(len(value) + len(SLOT) for value in fill) < len(text):
                template[:] = wider
                return "\n".join(line if isinstance(line, str) else SLOT.join(line) for line in wider), fill
        self._recent.appendleft(list(lines))
        return text, []


def _widen(line: _Line, text: str) -> tuple[str, str]:
    head, tail = (line, line) if isinstance(line, str) else line
    if isinstance(line, str) or not text.startswith(head):
        head = _without_open_word(common_start(head, text)[::-1])[::-1]
    rest = text[len(head) :]
    if isinstance(line, str) or not rest.endswith(tail):
        tail = tail[len(head) :] if isinstance(line, str) else tail
        tail = _without_open_word(common_start(tail[::-1], rest[::-1])[::-1])
    return head, tail


def common_start(one: str, other: str) -> str:
    return commonprefix([one, other])  # noqa: RUF071 (these are no paths)


def _without_open_word(text: str) -> str:
    return _OPEN_WORD.sub("", text, count=1)


def fill_slots(template: str, values: Sequence[str]) -> str:
    """Raises ValueError unless there is one value for each slot."""
    first, *rest = template.split(SLOT)
    return first + "".join(value + piece for value, piece in zip(values, rest, strict=True))
