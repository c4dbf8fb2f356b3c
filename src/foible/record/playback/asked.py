"""What a request asks of the model, without what only identifies or delivers it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import parse_qs

import msgspec

from foible.record.playback.references import CONTAINER, CONVERSATION, Referents, id_in
from foible.trace.events import Output
from foible.trace.run import FullRequest, Run, Step, steps_of
from foible.wire import APIS
from foible.wire.api import ROUTING_FIELDS, Api
from foible.wire.history import beside
from foible.wire.openai_responses import referred_to
from foible.wire.reply import Turn
from foible.wire.requests import CALL_ID_FIELDS, PAYLOAD_FIELDS
from foible.wire.values import Json, obj, objects, present

_VERSION = re.compile(r"v\d[a-z\d]*|api")
_FRAMING = ("alt", "$alt")
"""With these in its query, a request to Google says how the response is to be framed."""
_WORDS, _OTHER, _CONTEXT = "text beside the calls", "other parts", "(context)"
_SPACE = "white space around the text"
STORED = "goes on from"
"""The only field of the message that stands for a conversation which the provider keeps."""
_SETS = ("required", "enum", "type")
"""In a JSON Schema their order means nothing, and it differs between processes where they come from a set."""
_sorted = msgspec.json.Encoder(order="sorted").encode


class Asked(NamedTuple):
    api: str
    model: str
    setup: Json
    messages: list[Any]


def asked_in(request: FullRequest) -> Asked:
    """For comparing live samples, whose reasoning always differs."""
    return abridged(all_asked_in(request))


def abridged(asked: Asked) -> Asked:
    """With only the calls of each earlier reply, or else its words."""
    messages = [
        {name: value for name, value in each.items() if name not in (_WORDS, _OTHER, _SPACE)}
        if obj(each).get("role") == "assistant"
        else each
        for each in asked.messages
    ]
    setup = {name: value for name, value in asked.setup.items() if name != _CONTEXT}
    return asked._replace(setup=setup, messages=[each for each in messages if each != {"role": "assistant"}])


def without_routing(asked: Asked) -> Asked:
    return asked._replace(setup={k: v for k, v in asked.setup.items() if k not in ROUTING_FIELDS.values()})


def words_of(step: Step) -> str:
    return step.call.text or "".join(event.content for event in step.said if type(event) is Output)


def own_spaces(asked: Asked, said: Collection[str]) -> dict[int, str | None]:
    """By place, the white space around each of the assistant's texts that the model had not `said`."""
    return {
        place: each.get(_SPACE)
        for place, each in enumerate(map(obj, asked.messages))
        if each.get("role") == "assistant" and each.get(_WORDS, each.get("text", "")) not in said
    }


def has_spaces(asked: Asked, spaces: Mapping[int, str | None]) -> bool:
    return all(obj(asked.messages[place]).get(_SPACE) == space for place, space in spaces.items())


def trimmed(asked: Asked, kept: Collection[int] = ()) -> Asked:
    """Without the white space around the assistant's texts, which each SDK repeats in its own way."""
    messages = [
        {name: value for name, value in each.items() if name != _SPACE}
        if _SPACE in obj(each) and place not in kept
        else each
        for place, each in enumerate(asked.messages)
    ]
    return asked._replace(messages=messages)


def all_asked_in(
    request: FullRequest,
    ignored: Collection[str] = (),
    stored_calls: Mapping[str, int] | None = None,
    meanings: Mapping[str, str] = {},
) -> Asked:
    """`ignored` names fields that do not count.

    Of what the provider keeps, `stored_calls` numbers the calls, and `meanings` says what each id refers to.
    """
    api = APIS[request.api]
    setup = {name: value for name, value in steering(request).items() if value is not None}
    model = api.model_of(request.path, request.setup) or ""
    if (place := _last_folder(api, request.path)) and not api.model_in_path and place != model:
        model = f"{model} at {place}"
    if "/tunedModels/" in request.path:
        model = f"tunedModels/{model}"
    setup |= {f"?{name}" if name in request.setup else name: v for name, v in _query(request.path).items()}
    # Ollama's is the conversation as tokens. A played reply has a stand-in.
    if "context" in api.layout.incidental and request.setup.get("context"):
        setup[_CONTEXT] = True
    setup = {name: value for name, value in setup.items() if name not in ignored}
    answered = (turn.id for turn in api.history(request.messages) if turn.id)
    numbers = {each: stored_calls[each] for each in answered if each in stored_calls} if stored_calls else {}
    items = [
        present(type="item_reference", to=meanings.get(name)) if (name := referred_to(each)) else each
        for each in request.messages
    ]
    messages = list(_messages(api, items, numbers))
    if link := api.link(request.setup):
        messages.insert(0, {STORED: meanings.get(link, "an earlier reply")})
    return Asked(api.name, "" if "model" in ignored else model, _in_one_order(setup), messages)


def steering(request: FullRequest) -> Json:
    """Its setup without the model, and without the fields that only identify or deliver it."""
    api, setup = APIS[request.api], request.setup
    left_out = {"model", "stream", *api.layout.incidental} - {CONVERSATION}
    # A container's skills are instructions.
    if skills := obj(setup.get("container")).get("skills"):
        setup, left_out = setup | {"container": {"skills": skills}}, left_out - {"container"}
    return {name: value for name, value in setup.items() if name not in left_out}


def _query(path: str) -> dict[str, str]:
    query = parse_qs(path.partition("?")[2], keep_blank_values=True)
    return {name: "&".join(values) for name, values in query.items() if name not in _FRAMING}


def _last_folder(api: Api, path: str) -> str:
    """Where a deployment is named, if anywhere."""
    route = path.partition("?")[0]
    ending = next((ending for ending in api.endings if route.endswith(ending)), "")
    folder = route.removesuffix(ending).rpartition("/")[2]
    return "" if _VERSION.fullmatch(folder) else folder


def _messages(api: Api, messages: list[Any], numbers: dict[str, int]) -> Iterator[Any]:
    """Each SDK cuts a reply into messages in its own way, so a row of them counts as one."""
    read = ((message, api.history([message])) for message in messages)
    for is_models, group in groupby(read, lambda each: _is_models(*each)):
        row, turns = zip(*group, strict=True)
        if not is_models:
            yield from _in_order_of_calls(list(row), numbers)
        elif said := _said([turn for each in turns for turn in each], beside(row), numbers):
            yield {"role": "assistant", **said}


def _is_models(message: Any, turns: list[Turn]) -> bool:
    """So is an item such as reasoning, but not the application's answer to a request for approval."""
    if turns or type(message) is not dict:
        return any(turn.role == "assistant" for turn in turns)
    return not str(message.get("type")).endswith(("_response", "_output"))


def _said(turns: list[Turn], other: list[Any], numbers: dict[str, int]) -> Json:
    calls = [call for turn in turns for call in turn.calls]
    for call in calls:
        if call.id:
            numbers.setdefault(call.id, len(numbers) + 1)
    whole = "".join(turn.text for turn in turns)
    text = whole.strip()
    space = None if whole == text else repr(whole.replace(text, "…", 1) if text else whole)
    said: Json = {"text": text} if turns else {}
    if calls:
        said = {"calls": [{"name": call.name, "args": call.args} for call in calls]}
    return said | present(**{_WORDS: text if calls and text else None, _OTHER: other or None, _SPACE: space})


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


def _in_one_order(value: Any, name: str = "") -> Any:
    if type(value) is dict:
        # A model writes the properties of a schema in their order.
        order = {"(order)": ", ".join(value)} if name == "properties" and len(value) > 1 else {}
        return {key: _in_one_order(item, key) for key, item in value.items()} | order
    if type(value) is not list:
        return value
    return sorted(value, key=repr) if name in _SETS else [_in_one_order(item) for item in value]


def treatment(runs: Sequence[Run]) -> tuple[dict[str, set[bool]], list[Any]]:
    """By kind of part, whether it is sent back as it came; and what else is sent that no reply had."""
    fates: defaultdict[str, set[bool]] = defaultdict(set)
    own: dict[bytes, Any] = {}
    referents = Referents(runs)
    for run in runs:
        came: dict[bytes, str] = {}
        words: set[str] = set()
        places: dict[int, int] = {}
        told: list[str] = []
        began: dict[str, list[str]] = {}
        for place, step in enumerate(steps_of(run)):
            if not step.request:
                continue
            asked = all_asked_in(step.request)
            said = objects(asked.messages)
            parts = [part for each in said for part in objects(each.get(_OTHER))]
            parts += [{_WORDS: each[_WORDS]} for each in said if _WORDS in each]
            parts += [{_SPACE: each} for each in own_spaces(asked, words).values() if each]
            if referred := referents.of(step.request, run).values():
                # Live replies differ, so a reference is known by how far back it reaches, and what it omits.
                back = min(place - places.get(id(each.call), -1) for each in referred)
                items = Counter(id(each.call) for each in referred if each.item)
                omits = any(0 < items[id(call)] < len(call.ids or ()) - 1 for call, _ in referred)
                parts.append({STORED: back, "omits": omits})
            # What the provider keeps under an id is known by what the user said to it before.
            told = [each.content for each in step.inputs] or told
            if (name := id_in(step.request.setup, CONVERSATION)) and step.inputs:
                parts.append({CONVERSATION: began.get(name), "then": told})
                began[name] = told
            if name := id_in(step.request.setup, CONTAINER):
                parts.append({CONTAINER: began.get(name, name), "then": told})
            elif made := id_in(step.call.details, CONTAINER):
                began[made] = told
            words.add(words_of(step).strip())
            places[id(step.call)] = place
            sent = {
                _sorted(part): part for part in (*parts, [_query(step.request.path), _CONTEXT in asked.setup])
            }
            own |= {key: part for key, part in sent.items() if key not in came}
            for key, kind in came.items():
                fates[kind].add(key in sent)
            parts = objects(beside(step.call.content or ()))
            parts += [{_WORDS: step.call.text.strip()}] if step.call.text else []
            came |= {_sorted(part): str(part.get("type") or sorted(part)) for part in parts}
    return fates, list(own.values())
