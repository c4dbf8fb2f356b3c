"""A run's requests: stored with each message and setup once, and written out whole for a replay.

A link to a reply that the provider stores expires, and means nothing to another vendor. So a replay needs
the history behind it, and the step that a request continues need not be the one before it.
"""

import functools
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from foible.trace.credentials import remember_secrets, scrub_setup, take_credentials
from foible.trace.events import RAW_ARGS, Output, Request, ToolCall
from foible.trace.run import FullRequest, Step
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.openai_responses import OpenAiResponses
from foible.wire.values import Json, obj, objects, present

CALL_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id", "toolUseId", "approval_request_id")
PAYLOAD_FIELDS = ("args", "arguments", "input", "response", "json", "result", "data")
"""Inside these, an `id` is the application's own."""
SETTINGS = "request_settings"
"""In the meta of a batch request's run: its temperature, limit and other fields."""

_encode = msgspec.json.Encoder().encode


class RequestLog:
    """Remembers the last request by hashes alone, so an open run holds little memory."""

    __slots__ = ("_messages", "_setup")

    def __init__(self) -> None:
        self._setup: int | None = None
        self._messages = array("q")

    def next(self, api: str, path: str, setup: Json, messages: list[Any]) -> Request:
        hashes = array("q", map(hash, map(_encode, messages)))
        keep = 0
        for old, new in zip(self._messages, hashes, strict=False):
            if old != new:
                break
            keep += 1
        added, reuse = self._changes(messages, hashes, keep)
        encoded_setup = _encode(setup)
        setup_hash = hash(encoded_setup)
        changed = setup_hash != self._setup
        self._setup, self._messages = setup_hash, hashes
        return Request(
            api=api,
            path=take_credentials(path)[0],
            setup=_scrubbed(encoded_setup) if changed else None,
            keep=keep,
            messages=added,
            reuse=reuse or None,
        )

    def _changes(
        self, messages: list[Any], hashes: Sequence[int], keep: int
    ) -> tuple[list[Any], list[tuple[int, int, int]]]:
        """The new messages, and the stretches of old ones that outlast a clock or a sliding window."""
        previous = self._messages
        if keep == len(previous):
            return messages[keep:], []
        places: dict[int, list[int]] = {}
        for place in range(keep, len(previous)):
            places.setdefault(previous[place], []).append(place)
        added: list[Any] = []
        reuse: list[tuple[int, int, int]] = []
        reached = keep
        for message, digest in zip(messages[keep:], hashes[keep:], strict=True):
            found = places.get(digest, [])
            if (index := bisect_left(found, reached)) == len(found):
                added.append(message)
                continue
            start = found[index]
            continues = reuse and reuse[-1][0] == len(added) and start == reached
            reached = start + 1
            reuse.append((len(added), reuse.pop()[1] if continues else start, reached))
        return added, reuse


@functools.lru_cache(maxsize=16)
def _scrubbed(encoded_setup: bytes) -> Json:
    """Every run of an agent opens with the same long list of tools."""
    found: list[str] = []
    setup: Json = scrub_setup(msgspec.json.decode(encoded_setup), found)
    remember_secrets(found)
    return setup


_PREVIOUS = "previous_response_id"
_LINKS = (_PREVIOUS, "conversation")
_PLAIN_RESULTS = {"function_call_output", "custom_tool_call_output"}
_REFERENCE = "item_reference"
_REPLY_ITEMS = (_REFERENCE, "reasoning", "function_call", "custom_tool_call")


class _Earlier(Struct):
    step: Step
    request: FullRequest
    root: str | None
    """The stored reply that it continues, if that is not in the trace."""
    items: list[Any]
    """The history since the root."""
    reply_id: str | None = None
    """Known once a later request has continued it."""

    @property
    def call_ids(self) -> list[str | None]:
        return [event.id for event in self.step.said if type(event) is ToolCall]


def standing_alone(steps: list[Step]) -> list[Step]:
    """The steps, with requests that hold all of their history that the trace knows."""
    earlier: list[_Earlier] = []
    referenced: dict[str, Step] = {}
    result: list[Step] = []
    for step in steps:
        request = step.request
        if request is None or request.api != OpenAiResponses.name:
            result.append(step)
            continue
        root, setup = request.setup.get(_PREVIOUS) or None, request.setup
        messages = _dereferenced(request.messages, earlier, referenced)
        if _link(request):
            messages = _items(messages)
            if parent := _parent(request, earlier):
                parent.reply_id, root = root, parent.root
                messages = [*parent.items, *_reply_items(parent.step, messages), *messages]
            setup = {name: value for name, value in setup.items() if name not in _LINKS}
            setup |= {_PREVIOUS: root} if root else {}
        earlier.append(_Earlier(step, request, root, _items(messages)))
        result.append(replace(step, request=replace(request, setup=setup, messages=messages)))
    return result


def leans_on_provider(request: FullRequest) -> bool:
    return bool(_link(request)) or any(item.get("type") == _REFERENCE for item in objects(request.messages))


def _link(request: FullRequest) -> str | None:
    return APIS[request.api].link(request.setup)


def _parent(request: FullRequest, earlier: list[_Earlier]) -> _Earlier | None:
    """The step that a linked request continues. A trace holds no ids of replies, only of calls."""
    latest_first, reply_id = earlier[::-1], request.setup.get(_PREVIOUS)
    if not reply_id:
        return next((each for each in latest_first if _link(each.request) == _link(request)), None)
    if known := next((each for each in latest_first if each.reply_id == reply_id), None):
        return known
    if _answers_built_in_tool(request.messages):
        return None
    answered = [i.get("call_id") for i in objects(request.messages) if str(i.get("type")) in _PLAIN_RESULTS]
    fitting = [
        each
        for each in latest_first
        if not each.reply_id and (answered[0] in each.call_ids if answered else not each.call_ids)
    ]
    return max(
        fitting,
        key=lambda each: [
            each.request.setup.get(f) == request.setup.get(f) for f in ("instructions", "tools")
        ],
        default=None,
    )


def _dereferenced(messages: list[Any], earlier: list[_Earlier], referenced: dict[str, Step]) -> list[Any]:
    """Vercel's AI SDK repeats a reply as the ids of its items. `referenced` gathers the step of each."""
    written: list[Any] = []
    end = 0
    for _, group in groupby(messages, _is_of_a_reply):
        items = list(group)
        start, end = end, end + len(items)
        if first := next((str(i.get("id")) for i in objects(items) if i.get("type") == _REFERENCE), None):
            asked = (each.step for each in earlier[::-1] if each.request.messages == messages[:start])
            step, following = referenced.get(first) or next(asked, None), messages[end:]
            if step and step.said and not _answers_built_in_tool(following):
                referenced[first] = step
                items = _reply_items(step, following)
        written += items
    return written


def _is_of_a_reply(item: Any) -> bool:
    return obj(item).get("type") in _REPLY_ITEMS or obj(item).get("role") == "assistant"


def _items(messages: list[Any]) -> list[Any]:
    return [{"role": "user", "content": item} if isinstance(item, str) else item for item in messages]


def _answers_built_in_tool(messages: list[Any]) -> bool:
    """The trace holds too little of such a call to write it out."""
    kinds = {str(item.get("type")) for item in objects(messages)} - _PLAIN_RESULTS
    return any(kind.endswith(("_output", "_response")) for kind in kinds)


def _reply_items(step: Step, following: list[Any]) -> list[Any]:
    custom = [i.get("call_id") for i in objects(following) if i.get("type") == "custom_tool_call_output"]
    items: list[Any] = []
    for event in step.said:
        if type(event) is Output:
            items.append({"role": "assistant", "content": event.content})
        elif type(event) is ToolCall:
            args = event.args or {}
            kind, field = (
                ("custom_tool_call", "input") if event.id in custom else ("function_call", "arguments")
            )
            text = as_text(args.get(RAW_ARGS, args))
            namespace, _, name = event.name.rpartition(".")
            items.append(
                present(type=kind, call_id=event.id, name=name, namespace=namespace or None) | {field: text}
            )
    return items
