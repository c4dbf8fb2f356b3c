"""Decide whether a request asks what a recorded one did.

What the application wrote must be the same, but for clocks and fresh ids. Of what the model said earlier,
only its words and calls count: each SDK repeats a reply in its own way, and a played reply has no reasoning.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from foible.record.playback.texts import are_unix_times, fresh_ids, sentences_of
from foible.trace.run import FullRequest
from foible.wire import APIS
from foible.wire.api import Api
from foible.wire.reply import Turn
from foible.wire.requests import CALL_ID_FIELDS, PAYLOAD_FIELDS
from foible.wire.values import Json

Renaming = dict[str, str]
"""For each id of the recording, the one that the application made up this time."""

_VERSION = re.compile(r"v\d[a-z\d]*|api")
_STORED_AT_PROVIDER = ("tools", "prompt", "cachedContent")
"""Their ids name a store or a prompt that somebody chose, however random they look."""


class Asked(NamedTuple):
    """A request without what only identifies or delivers it."""

    api: str
    model: str
    setup: Json
    messages: list[Any]


def asked_in(request: FullRequest, ignored: Collection[str] = ()) -> Asked:
    """`ignored` names fields of the setup that do not count."""
    api = APIS[request.api]
    left_out = {*incidental_fields(api), *ignored}
    setup = {name: value for name, value in request.setup.items() if name not in left_out}
    model = api.model_of(request.path, request.setup) or ""
    if (place := _last_folder(api, request.path)) and not api.model_in_path and place != model:
        model = f"{model} at {place}"
    messages = list(_messages(api, request.messages))
    if api.link(request.setup):
        messages.insert(0, "(the conversation so far)")
    return Asked(api.name, "" if "model" in ignored else model, _without_nulls(setup), messages)


def incidental_fields(api: Api) -> tuple[str, ...]:
    return ("model", "stream", *api.layout.incidental)


def renaming_between(recorded: Asked, sent: Asked) -> Renaming | None:
    """None if the two ask different things."""
    if recorded[:2] != sent[:2] or any(
        _ids_in(recorded.setup.get(name)) != _ids_in(sent.setup.get(name)) for name in _STORED_AT_PROVIDER
    ):
        return None
    renaming: Renaming = {}
    # From the end: requests that differ seldom do so in their long opening.
    is_same = is_alike(recorded.messages[::-1], sent.messages[::-1], renaming)
    return renaming if is_same and is_alike(recorded.setup, sent.setup, renaming) else None


def is_alike(recorded: Any, sent: Any, renaming: Renaming | None = None) -> bool:
    """Whether two values differ by no more than clocks and fresh ids, which are added to `renaming`."""
    if recorded == sent:
        return True
    if type(recorded) is dict and type(sent) is dict:
        return recorded.keys() == sent.keys() and all(is_alike(recorded[k], sent[k], renaming) for k in sent)
    if type(recorded) is list and type(sent) is list:
        pairs = zip(recorded, sent, strict=False)
        return len(recorded) == len(sent) and all(is_alike(old, new, renaming) for old, new in pairs)
    if type(recorded) is str and type(sent) is str:
        replaced = fresh_ids(recorded, sent)
        if replaced and renaming is not None:
            renaming.update(replaced)
        return replaced is not None
    return {type(recorded), type(sent)} <= {int, float} and are_unix_times(recorded, sent)


def with_old_clocks(old: Any, new: Any) -> Any:
    """The new value, in which each part that only its clock or id sets apart is the old one."""
    if is_alike(old, new):
        return old
    if type(old) is dict and type(new) is dict:
        return {name: with_old_clocks(old.get(name), value) for name, value in new.items()}
    if type(old) is list and type(new) is list and len(old) == len(new):
        return [with_old_clocks(was, now) for was, now in zip(old, new, strict=True)]
    if type(old) is str and type(new) is str:
        before, after = sentences_of(old), sentences_of(new)
        shared = set(before) & set(after)
        gone = [sentence for sentence in before if sentence not in shared]
        return "".join(
            now if now in shared else next((was for was in gone if is_alike(was, now)), now) for now in after
        )
    return new


def _last_folder(api: Api, path: str) -> str:
    """Where a deployment is named, if anywhere."""
    route = path.partition("?")[0]
    ending = next((ending for ending in api.endings if route.endswith(ending)), "")
    folder = route.removesuffix(ending).rpartition("/")[2]
    return "" if _VERSION.fullmatch(folder) else folder


def _ids_in(value: Any) -> list[Any]:
    if type(value) is list:
        return [found for item in value for found in _ids_in(item)]
    if type(value) is not dict:
        return [value] if type(value) is str and " " not in value else []
    return [
        found
        for name in sorted(value)
        if name.endswith(("id", "ids")) or (type(value[name]) in (list, dict) and name != "variables")
        for found in _ids_in(value[name])
    ]


def _messages(api: Api, messages: list[Any]) -> Iterator[Any]:
    numbers: dict[str, int] = {}
    said: list[Turn] = []
    told: list[Any] = []
    for message in messages:
        turns = api.history([message])
        if any(turn.role == "assistant" for turn in turns):
            yield from _in_order_of_calls(told, numbers)
            said, told = [*said, *turns], []
        elif turns or not _is_models_own(message):
            yield from _said(said, numbers)
            said = []
            told.append(message)
    yield from _said(said, numbers)
    yield from _in_order_of_calls(told, numbers)


def _is_models_own(message: Any) -> bool:
    """An item such as reasoning, as opposed to the application's answer to a request for approval."""
    return type(message) is dict and not str(message.get("type")).endswith(("_response", "_output"))


def _said(turns: list[Turn], numbers: dict[str, int]) -> Iterator[Json]:
    calls = [call for turn in turns for call in turn.calls]
    for call in calls:
        if call.id:
            numbers.setdefault(call.id, len(numbers) + 1)
    if calls:
        yield {"role": "assistant", "calls": [{"name": call.name, "args": call.args} for call in calls]}
    elif turns:
        yield {"role": "assistant", "text": "".join(turn.text for turn in turns).strip()}


def _in_order_of_calls(items: list[Any], numbers: dict[str, int]) -> list[Any]:
    """Parallel tools finish in any order. A result names its call by number, since ids are made afresh."""
    cleaned = [_numbered(item, numbers) for item in items]
    results = iter(sorted(filter(_call_number, cleaned), key=_call_number))
    return [next(results) if _call_number(item) else item for item in cleaned]


def _numbered(value: Any, numbers: dict[str, int]) -> Any:
    if type(value) is list:
        return _in_order_of_calls(value, numbers)
    if type(value) is not dict:
        return value
    numbered = {}
    for name, item in value.items():
        if name in PAYLOAD_FIELDS:
            numbered[name] = item
        elif name.lower().endswith("id") and type(item) is str and item in numbers:
            numbered["call"] = numbers[item]
        elif item is not None and name not in CALL_ID_FIELDS:
            numbered[name] = _numbered(item, numbers)
    return numbered


def _call_number(item: Any) -> int:
    if type(item) is not dict:
        return 0
    # Gemini and Bedrock wrap a result in an object with one field.
    number = item.get("call") or (len(item) == 1 and _call_number(next(iter(item.values()))))
    return number if type(number) is int else 0


def _without_nulls(setup: Json) -> Json:
    return {name: value for name, value in setup.items() if value is not None}
