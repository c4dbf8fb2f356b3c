"""Tell a value that the model had been told from one that it made up."""

import json
import re
from functools import cached_property
from typing import Any, NamedTuple

from foible.diff.arguments import keys
from foible.diff.arguments.formats import TEXT, format_of
from foible.diff.arguments.keys import key_words, names
from foible.trace.events import Input, LlmCall, Request, ToolCall
from foible.trace.run import Run
from foible.trace.tool_errors import as_text

_CODE = re.compile(r"(?=.*\d{3})[\w#-]{4,64}|(?=.*\d)[A-Z\d#-]{4,64}")


def is_id(path: str, value: Any) -> bool:
    """By its key, or else by a shape such as `AC-2214`, under a key that is not for searching or naming."""
    if type(value) not in (str, int) or value == "" or " " in str(value):
        return False
    words = key_words(path)
    if words and words[-1] in keys.ID:
        return words[-1] not in ("number", "no") or not names(path, keys.POSITION)
    if type(value) is not str or names(path, keys.SEARCH) or names(path, keys.MADE_UP):
        return False
    spelling = format_of(value)
    return spelling.family in ("uuid", "email") or (spelling is TEXT and bool(_CODE.fullmatch(value)))


class _Told(NamedTuple):
    text: str
    known: dict[int, int]
    """By call, how much of the text came before it."""
    whole_until: int
    """Where the first result is missing from the trace."""


class Knowledge:
    """What a run had been told before each call. Most runs are never asked, so it is read on demand."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def holds(self, value: str | float, call: ToolCall) -> bool:
        # A result that is JSON in a string has its escapes.
        spellings = {str(value).lower(), json.dumps(str(value))[1:-1].lower()}
        # People leave the mark off a number that the tool wants with it.
        spellings.add(str(value).lower().removeprefix("#"))
        return any(
            _contains_whole(self._told.text, self._told.known[id(call)], text) for text in spellings if text
        )

    def is_complete(self, call: ToolCall) -> bool:
        """False where the trace lacks a result that the value may have come from."""
        return 0 < self._told.known[id(call)] <= self._told.whole_until

    @cached_property
    def _told(self) -> _Told:
        texts: list[str] = []
        known, gaps, length = {}, [], 0
        turn: list[ToolCall] = []
        in_model_turn = False
        listed = self._run.meta.get("context")
        context = iter(listed if isinstance(listed, list) else ())
        for event in self._run.events:
            in_model_turn = in_model_turn or type(event) is LlmCall
            news = []
            if type(event) is not ToolCall or not in_model_turn:
                gaps += [length for call in turn if call.result is None and not call.error]
                news, turn = [[call.result, call.error] for call in turn], []
            if type(event) is Input:
                news.append([event.content])
            elif type(event) is LlmCall and (told := next(context, None)):
                news.append([told])
            elif type(event) is Request:
                news.append([event.setup, *filter(_is_told, event.messages)])
            for values in news:
                texts.append(
                    "\n".join(as_text(value) for value in values if value is not None).lower() + "\n"
                )
                length += len(texts[-1])
            if type(event) is ToolCall:
                known[id(event)] = length
                turn.append(event)
        return _Told("".join(texts), known, min(gaps, default=length))


def _is_told(message: Any) -> bool:
    """The model's own earlier words are no source."""
    if not isinstance(message, dict):
        return True
    return message.get("role") not in ("assistant", "model") and message.get("type") != "function_call"


def _contains_whole(text: str, end: int, value: str) -> bool:
    """`ac-221` is not in `ac-2214`. The search runs backwards, as most values were told just before."""
    start = text.rfind(value, 0, end)
    while start >= 0:
        preceding, following = text[start - 1 : start], text[start + len(value) : start + len(value) + 1]
        runs_on = following.isascii() and following.isalnum()
        if not runs_on and not (preceding.isdigit() and value[0].isdigit()):
            return True
        start = text.rfind(value, 0, start + len(value) - 1)
    return False
