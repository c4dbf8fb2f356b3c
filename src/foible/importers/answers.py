"""Reads what an application returned: its answer, and every field beside it that is no framework's."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from foible.importers.formats import is_message
from foible.importers.payloads import (
    ANSWER_KEYS,
    Message,
    is_printed_object,
    last_reply,
    messages_in,
    question_in,
)
from foible.importers.values import fold_key, folded, mapping
from foible.outcome.tools import Toolbox
from foible.outcome.values import UUID, leaves
from foible.rules import Rules
from foible.trace.decode import decoded
from foible.trace.events import Event, Input, ToolCall
from foible.trace.names import words_of
from foible.trace.run import Run
from foible.trace.tool_errors import as_text
from foible.wire.application import holds_sources, is_bookkeeping
from foible.wire.values import objects

_ENVELOPE = re.compile(
    r"""\w+history | \w*(?:messages|metadata|guardrailresults) | meta | headers
      | (?:intermediate|remaining|past)steps | islaststep | agentscratchpad | trajectory | reasoning
      | newitems | raw(?:responses?)? | tasksoutput | events | metrics | tools | (?:invalid)?toolcalls
      | toolresults | additionalkwargs | contextwrapper | lastagent | currentagentname | contenttype
      | modelprovider | returnvalues | log""",
    re.X,
)
"""Beyond what `is_bookkeeping` knows: a framework's history and steps."""
_OF_A_RESPONSE = ("lc", "choices", "candidates", "generations", "finishreason", "stopreason", "donereason")
_HOLD_THE_WORDS = ("content", "contents", "parts", "blocks", "message", "newmessage", "data", "text")
_OF_THE_REQUEST = re.compile(
    "request|response|session|conversation|thread|message|run|correlation|trace|span"
)
"""Such an id is new in each run, whoever made it."""
_OF_THE_SETUP = re.compile(
    "model|deployment|build|release|revision|version|commit|prompt|experiment|eval|batch|job|worker|instance|host"
)
"""Such an id is the same throughout one side, and another on the other."""
_ALL_WENT_WELL = ("ok", "success", "completed", "true", "200")
_SHORTEST_EXCERPT = 40
_SHORTEST_ID = 3
_DEEPEST = 16


def says_nothing(output: Any) -> bool:
    """Its field for the answer is empty, as is the rest. An `output` of None is only a function's result."""
    fields = {fold_key(key): value for key, value in mapping(output).items()}
    if not any(fields.get(key, True) in (None, "") for key in ("answer", "reply", "response", "finalanswer")):
        return False
    return all(value in (None, "") or _is_envelope(key, value) for key, value in mapping(output).items())


def sources_in(output: Any, depth: int = 0) -> set[str]:
    """The names of the fields beside its answer that hold something retrieved."""
    found = set()
    for key, value in mapping(output).items() if depth < _DEEPEST else ():
        if holds_sources(key):
            if any(leaf for _, leaf in leaves({key: decoded(value)})):
                found.add(key)
        elif fold_key(key) in ANSWER_KEYS or not _is_envelope(key, value):
            found |= sources_in(value, depth + 1)
    return found


class Returned(NamedTuple):
    reply: str | None
    ids: dict[str, Any]
    """Those beside the answer. The reply lacks any that may be new in each run: only a diff can tell."""


def reply_of(path: Sequence[tuple[Any, Any]], said: str | None, events: Sequence[Event] = ()) -> Returned:
    """`path` has the input and output of each span around the last model call, which `said` that.

    The outermost comes first. Where a field is left beside the answer, the reply is a JSON object.
    The run's `events` show which ids it was given.
    """
    returned = next((output for _, output in path if output is not None), None)
    path = [(given, decoded(output)) for given, output in path if output not in (None, "", {}, [])]
    readers = [(_Reader(given, said, events), output) for given, output in path]
    for place, (reader, output) in enumerate(readers):
        if answer := reader.answer_in(output):
            if not place:
                return Returned(as_text(answer), reader.ids)
            break
    else:
        answer = said
    if answer and readers and not _is_a_response(mapping(readers[0][1])):
        # The application returned no words of its own, but it may have returned a decision.
        reader, output = readers[0]
        answer = reader.joined("answer", answer, output if type(output) is dict else {"output": output})
    if answer and type(answer) is str and _is_empty(returned):
        # The words may have been streamed, or lost on their way out. So both are kept.
        answer = {"output": "", "answer": answer}
    ids = {key: each for reader, _ in reversed(readers) for key, each in reader.ids.items()}
    return Returned(as_text(answer) if answer else None, ids)


def _is_empty(output: Any) -> bool:
    """None is not: it is what a function without a result gives, and what a tracer did not capture."""
    value = decoded(output)
    if type(value) is dict and len(value) == 1 and fold_key(*value) in ANSWER_KEYS:
        return _is_empty(*value.values())
    return value in ("", [], {}) or messages_in(value, "user")[-1:] == [Message("assistant")]


class _Reader:
    def __init__(self, given: Any, said: str | None, events: Sequence[Event]) -> None:
        self._given, self._own, self._events = given, mapping(said), events
        self.ids: dict[str, Any] = {}

    def answer_in(self, payload: Any) -> Any:
        value = decoded(payload)
        if is_printed_object(value):
            return None
        if self._own and value == self._own:
            return value
        if type(value) is list and len(value) == 1 and type(value[0]) is str:
            return self.answer_in(value[0])
        fields = mapping(value)
        names = {fold_key(key): key for key in fields}
        for key in (names[name] for name in ANSWER_KEYS if name in names):
            if answer := self.answer_in(fields[key]):
                return self.joined(key, answer, {k: item for k, item in fields.items() if k != key})
        messages = messages_in(payload, "assistant")
        if not messages or messages[-1].role != "assistant" or messages[-1].tool_requests:
            return None
        are_parts = any(each.get("type") in ("text", "output_text") for each in objects(value))
        text = (last_reply(messages) if are_parts else messages[-1]).text
        if not text or _is_a_response(fields):
            return text
        holders = [names[name] for name in _HOLD_THE_WORDS if name in names and "messages" not in names][:1]
        return self.joined("answer", text, {k: item for k, item in fields.items() if k not in holders})

    def joined(self, name: str, answer: Any, fields: dict[str, Any]) -> Any:
        """The answer alone, unless some of the fields beside it say more."""
        if not fields or fields.get("object") == "response":
            return answer
        given, question, held = mapping(self._given), question_in(self._given), mapping(answer)
        beside = {}
        for key, value in fields.items():
            is_echo = (key in given and decoded(given[key]) == decoded(value)) or (
                question and value == question
            )
            is_of_a_message = key == "id" and not fields.keys().isdisjoint(("role", "type"))
            if is_echo or is_of_a_message or (key in held and held[key] == value) or _repeats(value, answer):
                continue
            # What the model wrote is its answer, whatever the fields are called.
            is_own = (key in self._own and self._own[key] == value) or key == "structured_response"
            if (kept := value if is_own else self._kept(key, value, 0)) not in (None, "", [], {}):
                beside[key] = kept
            if not is_own and (ids := _ids_in(key, value)) is not None:
                self.ids[key] = ids
        # Last, since prose that leads up to a later field is read as working.
        return beside | {"words" if name in beside else name: answer} if beside else answer

    def _kept(self, key: str, value: Any, depth: int) -> Any:
        value = decoded(value)
        if value == self._own or depth > _DEEPEST:
            return value
        if self._is_chosen_id(key, value):
            return value
        if _is_envelope(key, value):
            return None
        if not isinstance(value, dict | list):
            return value
        return _pruned(value, lambda each, item: self._kept(each, item, depth + 1))

    def _is_chosen_id(self, key: str, value: Any) -> bool:
        """It names something that was there before the run, or stands where the application was given one."""
        if (noun := _noun_of_id(key, value)) is None:
            return False
        if noun and mapping(self._given).get(key) not in (None, "", value):
            return True
        ids = [str(each) for each in (value if type(value) is list else [value]) if type(each) in (str, int)]
        return any(self._was_given(each, noun) for each in ids if each)

    def _was_given(self, value: str, noun: str) -> bool:
        """By the user or by a read. One that first comes in the result of a write was made by that write."""
        # A small number is in any text.
        label = rf"(?:{noun or 'id'}|id|#)\W{{0,6}}" if len(value) < _SHORTEST_ID else ""
        holds = re.compile(rf"{label}(?<![^\W_]){re.escape(value)}(?![^\W_])", re.I).search
        for event in self._events:
            if type(event) is Input and holds(event.content):
                return True
            if type(event) is ToolCall and holds(as_text(event.result)):
                run = Run("", "", {}, list(self._events), None)
                return not Toolbox(Rules(), [run]).writes(event.name)
        return False


def _noun_of_id(key: str, value: Any) -> str | None:
    """What an id is of, where its name says. None for what is no id, or is the request's own."""
    *_, noun, last = ["", *(words_of(key) or [""])]
    is_id = last in ("id", "ids", "uuid", "uuids") or (type(value) is str and UUID.fullmatch(value))
    return noun if is_id and not _OF_THE_REQUEST.match(noun or last) else None


def _ids_in(key: str, value: Any, depth: int = 0) -> Any:
    """The field with nothing but its ids, or None. It keeps its shape, by which redaction knows them."""
    value = decoded(value)
    if (noun := _noun_of_id(key, value)) is not None:
        return None if value in ("", [], {}) or _OF_THE_SETUP.fullmatch(noun) else value
    if depth > _DEEPEST or not isinstance(value, dict | list) or _is_envelope(key, value):
        return None
    return _pruned(value, lambda each, item: _ids_in(each, item, depth + 1)) or None


def _pruned(value: dict[str, Any] | list[Any], keep: Callable[[str, Any], Any]) -> Any:
    """What `keep` leaves of each of its items, without those of which it leaves nothing."""
    items = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {key: left for key, item in items if (left := keep(str(key), item)) not in (None, "", [], {})}
    return kept if isinstance(value, dict) else list(kept.values())


def _is_envelope(key: str, value: Any) -> bool:
    name = fold_key(key)
    if key.startswith("_") or _ENVELOPE.fullmatch(name) or is_bookkeeping(key, value):
        return True
    if name in ("status", "statuscode", "success", "ok"):
        return str(value).lower() in _ALL_WENT_WELL
    # A recipe's steps are words. An agent's are records, as are messages and the events of a stream.
    if type(value) is list and value and all(type(each) is dict for each in value):
        return name == "steps" or any(is_message(each) or "lc" in each or "event" in each for each in value)
    return _is_a_response(value) if type(value) is dict else is_printed_object(value)


def _is_a_response(fields: dict[str, Any]) -> bool:
    """A provider's or a framework's own object, to which no application adds."""
    known = folded(fields)
    return "responsemetadata" in known or any(
        type(known.get(key)) in (str, int) or (key in known and bool(messages_in({key: known[key]}, "user")))
        for key in _OF_A_RESPONSE
    )


def _repeats(value: Any, answer: Any) -> bool:
    """The answer again: whole, as a preview, or in the pieces of a stream."""
    if type(value) is list and all(type(each) is str for each in value):
        value = "".join(value)
    if type(value) is type(answer) is str:
        excerpt = value.strip(" \n.…")
        return value.strip() == answer.strip() or (len(excerpt) >= _SHORTEST_EXCERPT and excerpt in answer)
    return bool(decoded(value) == decoded(answer))
