"""Show how a request differs from the recorded one that is most like it."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

from foible.record.playback.matching import Asked, is_alike, with_old_clocks
from foible.record.playback.texts import sentences_of
from foible.trace.sharing import is_instruction
from foible.trace.templates import common_start
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.setup import declared_tools, parameters, system_prompt

_MOST_LINES = 12
_WIDTH = 200
_CONTEXT = 60


class Difference(NamedTuple):
    part: str
    """Such as "the system prompt"."""
    lines: list[str]
    """Each begins with - for the recording, or + for the request."""


def nearest(recorded: Sequence[Asked], sent: Asked) -> Asked:
    """The one whose conversation agrees the longest, and then the one of the same length and the same job."""
    conversation = _conversation(sent)

    def likeness(each: Asked) -> tuple[int, int, bool]:
        other = _conversation(each)
        agreed = takewhile(lambda pair: is_alike(*pair), zip(other, conversation, strict=False))
        return len(list(agreed)), -abs(len(other) - len(conversation)), each.setup == sent.setup

    return max(recorded, key=likeness)


def differences(recorded: Asked, sent: Asked) -> list[Difference]:
    before, after = _parts(recorded), _parts(sent)
    found = [
        _difference(part, before.get(part), after.get(part))
        for part in before | after
        if not is_alike(before.get(part), after.get(part))
    ]
    for old, new in zip_longest(_conversation(recorded), _conversation(sent)):
        if not is_alike(old, new):
            return [*found, _difference(_name_of(new or old, sent if new else recorded), old, new)]
    # Only what no part names is left, such as the order of the tools or an id.
    return found or [Difference("the request", _lines(list(recorded), list(sent)))]


def _parts(asked: Asked) -> dict[str, Any]:
    parts: dict[str, Any] = {"the API": asked.api, "the model": asked.model}
    parts["the system prompt"] = system_prompt(asked.setup, asked.messages) or None
    parts |= {f"the tool {tool.name}": tool.declaration for tool in declared_tools(asked.setup)}
    return parts | {f"the parameter {name}": value for name, value in parameters(asked.setup).items()}


def _conversation(asked: Asked) -> list[Any]:
    return [message for message in asked.messages if not is_instruction(message)]


def _name_of(message: Any, asked: Asked) -> str:
    if type(message) is dict and message.get("role") == "assistant":
        return "an earlier reply"
    is_result = any(turn.role == "tool" for turn in APIS[asked.api].history([message]))
    return "a tool's result" if is_result else "a user's message"


def _difference(part: str, old: Any, new: Any) -> Difference:
    return Difference(part, _lines(old, with_old_clocks(old, new)))


def _lines(old: Any, new: Any) -> list[str]:
    before, after = list(_flat(old, "")), list(_flat(new, ""))
    lines = []
    for change, start, stop, new_start, new_stop in SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            gone, added = before[start:stop], after[new_start:new_stop]
            skipped = max(0, len(common_start(gone[0], added[0])) - _CONTEXT) if gone and added else 0
            lines += [
                f"- {_excerpt(line, 0 if n else skipped)}" for n, line in enumerate(gone[: _MOST_LINES // 2])
            ]
            lines += [
                f"+ {_excerpt(line, 0 if n else skipped)}" for n, line in enumerate(added[: _MOST_LINES // 2])
            ]
    return lines[:_MOST_LINES]


def _flat(value: Any, path: str) -> Iterator[str]:
    """A line for each value, and for each sentence of a text."""
    if type(value) is dict and value:
        for name, item in value.items():
            yield from _flat(item, f"{path}.{name}".lstrip("."))
    elif type(value) is list and value:
        for item in value:
            yield from _flat(item, path)
    elif value is not None:
        for piece in filter(None, sentences_of(as_text(value))):
            yield f"{path}: {piece}" if path else piece


def _excerpt(line: str, skipped: int) -> str:
    line = re.sub(r"\n$", "", line) or "(an empty line)"
    start = skipped if len(line) > _WIDTH else 0
    return ("…" if start else "") + line[start : start + _WIDTH] + ("…" if len(line) > start + _WIDTH else "")
