"""What a model's messages hold beside words and tool calls, such as reasoning, images and hosted calls.

Whatever is not known to be words, a call or an id is counted, so a provider's new part needs no code here.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from foible.wire.openai_responses import call_in
from foible.wire.parts import CALL, joined
from foible.wire.requests import CALL_ID_FIELDS, PAYLOAD_FIELDS
from foible.wire.values import Json, at, objects, string

_WRAPPED_CALLS = ("function", "custom", "functionCall", "function_call")
_OF_A_CALL = (
    *("type", "status", "name", "namespace", "toolset_name", "server_label", "execution", "toolUse"),
    *("input", "arguments", "action", "actions", "operation", *_WRAPPED_CALLS),
)
_OF_WORDS = ("type", "status", "text")
_LISTS = ("content", "parts", "tool_calls")
_OF_A_MESSAGE = ("type", "status", "role", "function_call", *_LISTS)
_OF_DELIVERY = ("index", "format", *CALL_ID_FIELDS)
"""Clients add up the first two from a stream, which repeats them."""
_NOT_STORED = ("audio", "logprobs")


def beside(messages: Iterable[Any]) -> list[Any]:
    """In order, with a mark wherever words or calls stand among them. Empty if there is nothing else."""
    found: list[Any] = []
    for part in joined(map(_plain, _parts(messages))):
        if _is_call(part):
            found += ["(a call)", _without(part, _OF_A_CALL)]
        elif _is_words(part):
            found += [str(part.get("text", "")).strip() and "(words)", _without(part, _OF_WORDS)]
        else:
            found.append(part)
    found = [part for part, _ in groupby(filter(None, found))]
    return found if objects(found) else []


def to_store(parts: list[Json], calls: int) -> list[Json] | None:
    """What a trace needs, beside the text and so many calls, to serve a reply again. None if it cannot."""
    parts = [_without(part, _NOT_STORED) for part in parts]
    if not beside(parts) and sum(map(_is_words, _parts(parts))) < 2:
        return []
    if sum(map(_is_call, parts)) != calls:
        return None
    own = (*_OF_A_CALL, *_OF_DELIVERY)
    return [{"type": CALL, **_without(part, own)} if _is_call(part) else part for part in parts]


def item_ids(parts: list[Json], stored: list[Json] | None) -> list[str]:
    """In the order in which the items are served: the words first, unless the trace has the parts."""
    if not stored:
        said = (part for part in parts if any(each.get("text") for each in _parts([part])))
        parts = [*said, *filter(_is_call, parts)]
    return [string(part.get("id")) for part in parts]


def _parts(messages: Iterable[Any]) -> Iterator[Json]:
    for message in objects(list(messages)):
        if "role" not in message and message.get("type") not in ("message", "model_output"):
            yield message
            continue
        yield _without(message, _OF_A_MESSAGE)
        for value in map(message.get, _LISTS):
            yield from [{"text": value}] if type(value) is str else objects(value) or objects([value])


def _is_call(part: Json) -> bool:
    if "toolUse" in part:
        return bool(at(part, "toolUse.type") != "server_tool_use")
    is_wrapped = not part.keys().isdisjoint(_WRAPPED_CALLS)
    return is_wrapped or part.get("type") in (CALL, "tool_use") or bool(call_in(part))


def _is_words(part: Json) -> bool:
    is_text = part.get("type", "text" in part) in (True, "text", "input_text", "output_text")
    return is_text and not part.get("thought")


def _without(part: Json, names: tuple[str, ...]) -> Json:
    return {name: value for name, value in part.items() if name not in names}


def _plain(value: Any) -> Any:
    """Without ids, and without the empty fields that each SDK adds in its own way."""
    if type(value) is list:
        return joined(map(_plain, value))
    if type(value) is not dict:
        return value
    fields = ((name, item if name in PAYLOAD_FIELDS else _plain(item)) for name, item in value.items())
    return {
        name: item for name, item in fields if item not in (None, "", [], {}) and name not in _OF_DELIVERY
    }
