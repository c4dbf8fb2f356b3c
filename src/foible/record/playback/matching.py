"""Decide whether a request asks what a recorded one did.

It must be the same, word for word, but for what a `Leeway` allows: the present time, a new UUID, and what
differs between the samples of one conversation.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from math import inf
from os.path import commonprefix
from typing import Any, NamedTuple
from urllib.parse import parse_qs

import msgspec

from foible.record.playback.clocks import (
    CLOCK,
    DAY_SECONDS,
    TIME,
    format_of,
    moment_of,
    offset_of,
    written_out,
    zones_of,
)
from foible.record.playback.references import Referents
from foible.trace.events import OWN_PROCESS, Output, Request
from foible.trace.run import FullRequest, Run, Step, steps_of
from foible.trace.tags import VALUE_TAG, is_tag
from foible.wire import APIS
from foible.wire.api import Api
from foible.wire.history import beside
from foible.wire.openai_responses import referred_to
from foible.wire.reply import Turn
from foible.wire.requests import CALL_ID_FIELDS, PAYLOAD_FIELDS
from foible.wire.values import Json, obj, objects, present

Renaming = dict[str, str]
"""For each id of the recording, the one that the application made up this time."""
Mask = tuple[tuple[int, frozenset[int]], ...]
"""The places of sentences in a request, each with those of its words that may differ."""

_VERSION = re.compile(r"v\d[a-z\d]*|api")
_FRAMING = ("alt", "$alt")
"""With these in its query, a request to Google says how the response is to be framed."""
_WORDS, _OTHER, _CONTEXT = "text beside the calls", "other parts", "(context)"
_SPACE = "white space around the text"
STORED = "goes on from"
"""The only field of the message that stands for a conversation which the provider keeps."""
_SETS = ("required", "enum", "type")
"""In a JSON Schema their order means nothing, and it differs between processes where they come from a set."""
_STORED_AT_PROVIDER = ("tools", "prompt", "cachedContent")
"""Their ids name a store or a prompt that somebody chose."""

# Versions 3 and 5 are digests of a name, so they are never new.
_UUID = re.compile(r"[\da-f]{8}(-?)[\da-f]{4}\1[1467][\da-f]{3}\1[89ab][\da-f]{3}\1[\da-f]{12}", re.I)
_CLOCK_OR_UUID = re.compile(rf"(?<![^\W_])(?:{_UUID.pattern}|{CLOCK.pattern})(?![^\W_])", re.I | re.A)
_WORD = re.compile(rf"({VALUE_TAG}|[a-zA-Z\d_+/-]+(?:\.\d+)?|[^\W\0-\x7f]+)")
_JOINT = re.compile(r"([+/])")
"""It parts the pieces of a path, but falls by chance in base64. Only a comparison can tell which."""
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NO_VALUE = re.compile(r"(?:.*[-_])?(?:None|null|nil|undefined|NaN|nan)|0{8}[0-]*|")
_AFTER_SENTENCE = re.compile(r"(?<=\n)|(?<=[.!?] )")
_PREFIX = re.compile(r"(?:[A-Za-z]{3,}[-_])+")
_FAR = 50
"""Times the largest sample of a number that varies."""
_SLACK = 180
"""The seconds by which a clock may be read before its request is sent."""
_SHORTEST_ID = 4
_SHORTEST_ASKED_ID = _SHORTEST_BASE64 = 8
_SHORTEST_SENTENCE = 12
_ENCODED_FILE = 2000
_MOST_EDITED = 50
_encode = msgspec.json.Encoder().encode
_sorted = msgspec.json.Encoder(order="sorted").encode


class Asked(NamedTuple):
    """A request without what only identifies or delivers it."""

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
    left_out = {"model", "stream", *api.layout.incidental} - {"conversation"}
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


class Form:
    """A value as its sentences. Two values of one `shape` differ in nothing but words."""

    def __init__(self, value: Any) -> None:
        self.sentences: list[str] = []
        self.fields: list[str] = []
        """For each sentence, the role and the field that it is in."""
        self._frame: list[Any] = []
        self._add(value, "", "")
        self.shape = hash((*self._frame, *map(_gaps, self.sentences)))

    def key(self, mask: Mask) -> int:
        """Equal for values that differ only under the mask."""
        sentences: list[Any] = list(self.sentences)
        for place, hidden in mask:
            sentences[place] = tuple(w for n, w in enumerate(_split(sentences[place])) if n not in hidden)
        return hash((self.shape, mask, *sentences))

    def _add(self, value: Any, role: str, name: str) -> None:
        if type(value) is dict:
            self._frame.append(keys := tuple(value if name == "properties" and not role else sorted(value)))
            for key in keys:
                self._add(value[key], str(value.get("role", role)), key)
        elif isinstance(value, list | tuple):
            self._frame.append(len(value))
            for item in value:
                self._add(item, role, name)
        elif type(value) in (str, int, float):
            is_whole = type(value) is float and value.is_integer()
            sentences = sentences_of(str(int(value) if is_whole else value))
            self._frame.append((type(value) is str, len(sentences)))
            self.sentences += sentences
            self.fields += [f"{role}.{name}"] * len(sentences)
        else:
            self._frame.append(repr(value))


@lru_cache(maxsize=256)
def sentences_of(text: str) -> list[str]:
    """Lines and sentences, which together are the whole text."""
    return _AFTER_SENTENCE.split(text)


@lru_cache(maxsize=2**14)
def _split(sentence: str) -> list[str]:
    """What lies between the words is at the even places. A clock or a UUID is one word."""
    if len(sentence) > _ENCODED_FILE and " " not in sentence and '"' not in sentence:
        return [sentence]
    parts, start = [], 0
    for found in _CLOCK_OR_UUID.finditer(sentence):
        parts += [*_WORD.split(sentence[start : found.start()]), found[0]]
        start = found.end()
    return parts + _WORD.split(sentence[start:])


@lru_cache(maxsize=2**14)
def _gaps(sentence: str) -> int:
    return hash(tuple(_split(sentence)[::2]))


@lru_cache(maxsize=2**14)
def _clocks_and_uuids(sentence: str) -> list[tuple[int, str]]:
    return [(n, word) for n, word in enumerate(_split(sentence)) if n % 2 and _CLOCK_OR_UUID.fullmatch(word)]


class _Place(NamedTuple):
    """A word of a sentence, without so many of its pieces at each end."""

    word: int
    head: int = 0
    tail: int = 0

    def holds(self, other: "_Place") -> bool:
        return self.word == other.word and self.head <= other.head and self.tail <= other.tail

    def text_in(self, sentence: str) -> str:
        word = _split(sentence)[self.word]
        return "".join(_JOINT.split(word)[self.head : -self.tail or None])


def _differences(old: str, new: str) -> Iterator[tuple[_Place, str, str]]:
    """Of two sentences with the same gaps."""
    for n, (was, now) in enumerate(zip(_split(old), _split(new), strict=True)) if old != new else ():
        if was == now:
            continue
        one, other = ([word] if CLOCK.fullmatch(word) else _JOINT.split(word) for word in (was, now))
        head = _shared_start(one, other)
        tail = _shared_start(one[head:][::-1], other[head:][::-1])
        one, other = one[head : -tail or None], other[head : -tail or None]
        has_moved_joints = len(was) == len(now) and list(map(len, one)) != list(map(len, other))
        is_path = any(a == b != "" for a, b in zip(one[::2], other[::2], strict=False))
        if one[1::2] != other[1::2] or (has_moved_joints and not is_path and len(was) >= _SHORTEST_BASE64):
            one, other = ["".join(one)], ["".join(other)]
        for at, (a, b) in enumerate(zip(one, other, strict=True)):
            if a != b:
                yield _Place(n, head + at, tail + len(one) - 1 - at), a, b


def _shared_start(one: list[str], other: list[str]) -> int:
    """Whole pieces with their joints, short of the last. A joint alone may be shared by chance."""
    shared = len(commonprefix([one[:-1], other[:-1]])) // 2 * 2  # noqa: RUF071
    while shared and not one[shared - 2]:
        shared -= 2
    return shared


def _joined(places: Iterable[_Place]) -> Iterator[_Place]:
    """Each place, and each row of neighbouring pieces as one."""
    first = last = _Place(-1)
    for place in places:
        first, last = first if place[:2] == (last.word, last.head + 2) else place, place
        yield from {place, first._replace(tail=place.tail)}


class _Seen(NamedTuple):
    """When a clock was the present, and where."""

    zones: set[int]
    at: float


def _marks_in(run: Run) -> set[str]:
    """The clocks and UUIDs in its requests, tool results and inputs."""
    stored = [[each.setup, each.messages] for each in run.events if type(each) is Request]
    sentences = Form([stored, run.inputs, [call.result for call in run.tool_calls]]).sentences
    return {word for sentence in set(sentences) for _, word in _clocks_and_uuids(sentence)}


def sends_alike(old: Sequence[Run], new: Sequence[Run], leeway: "Leeway") -> bool:
    """Whether two live recordings have the same queries, and treat their replies alike."""
    (fates, before), (new_fates, after) = _treatment(old), _treatment(new)
    return (
        all(fates[kind] == new_fates[kind] for kind in fates.keys() & new_fates.keys())
        and all(any(leeway.is_alike(was, now) for now in after) for was in before)
        and all(any(leeway.is_alike(was, now) for was in before) for now in after)
    )


def _treatment(runs: Sequence[Run]) -> tuple[dict[str, set[bool]], list[Any]]:
    """By kind of part, whether it is sent back as it came; and what else is sent that no reply had."""
    fates: defaultdict[str, set[bool]] = defaultdict(set)
    own: dict[bytes, Any] = {}
    referents = Referents(runs)
    for run in runs:
        came: dict[bytes, str] = {}
        words: set[str] = set()
        places: dict[int, int] = {}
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


def holds_clock(run: Run) -> bool:
    """Then playback needs to know when it was recorded."""
    has_requests = any(type(event) is Request for event in run.events)
    return has_requests and not all(map(_UUID.fullmatch, _marks_in(run)))


class Leeway:
    """What may differ from the requests of these runs: in those of `later` runs, or else those sent now."""

    def __init__(self, runs: Sequence[Run], later: Sequence[Run] = ()) -> None:
        self._since = time.time() - _SLACK
        self._clocks: dict[str, _Seen] = {}
        self._undated: set[str] = set()
        self._uuids: dict[str, Run] = {}
        self._constant: set[str] = set()
        self._varying: defaultdict[str, set[_Place]] = defaultdict(set)
        self._offsets: dict[str, float] = {}
        """For each full date and time, the seconds by which it lay after the start of its run."""
        self._partners: defaultdict[str, set[str]] = defaultdict(set)
        """For a word that varies, what other samples had in its place."""
        self._later = Leeway([*runs, *later]) if later else None
        samples: defaultdict[str, list[Run]] = defaultdict(list)
        for run in runs:
            self._note_marks(run)
            samples[run.scenario].append(run)
        for same in samples.values():
            for one, other in [*pairwise(same), *((same[0], run) for run in same[2:])]:
                self._compare_samples(one, other)

    def masks(self, form: Form) -> tuple[Mask, Mask]:
        """The clocks in a recorded request, and then all that may differ in it."""
        clocks: defaultdict[int, set[int]] = defaultdict(set)
        free: defaultdict[int, set[int]] = defaultdict(set)
        ids = set()
        for place, sentence in enumerate(form.sentences):
            for n, word in _clocks_and_uuids(sentence):
                if is_clock := word in self._clocks or word in self._undated:
                    clocks[place].add(n)
                if is_clock or word in self._uuids:
                    free[place].add(n)
            for varying in self._varying.get(_slot(form, place), ()) if self._varying else ():
                free[place].add(varying.word)
                ids.add(varying.text_in(sentence))
        # The model repeats an id, and tools repeat the model.
        if ids := {word for word in ids if len(word) >= _SHORTEST_ID}:
            for place, words in enumerate(map(_split, form.sentences)):
                for n, word in enumerate(words):
                    if word in ids or (("/" in word or "+" in word) and ids.intersection(_JOINT.split(word))):
                        free[place].add(n)
        strict, loose = (tuple((at, frozenset(m[at])) for at in sorted(m)) for m in (clocks, free))
        return strict, loose

    def renaming(self, recorded: Form, sent: Form, known: Renaming | None = None) -> Renaming | None:
        """The ids that were replaced, with those `known` to be. None if the two ask different things."""
        if recorded.shape != sent.shape:
            return None
        renaming = dict(known or {})
        taken = set(renaming.values())
        for place, sentences in enumerate(zip(recorded.sentences, sent.sentences, strict=True)):
            for at, old, new in _differences(*sentences):
                if renaming.get(old) == new or self._is_clock(old, new):
                    continue
                # One id cannot stand for two, nor two for one.
                if _is_an_id(old) and (old in renaming or (new in taken and _is_an_id(new))):
                    return None
                is_new_uuid = self._is_new_uuid(old, new)
                varies = any(each.holds(at) for each in self._varying.get(_slot(recorded, place), ()))
                if not (is_new_uuid or (varies and self._is_like_samples(old, new))):
                    return None
                if len(old) >= _SHORTEST_ID:
                    taken.add(renaming.setdefault(old, new))
        return renaming

    def is_alike(self, recorded: Any, sent: Any, known: Renaming | None = None) -> bool:
        return (
            _encode(recorded) == _encode(sent) or self.renaming(Form(recorded), Form(sent), known) is not None
        )

    def with_old_values(self, old: Any, new: Any) -> Any:
        """The new value, in which each part that differs only as it may is the old one."""
        if self.is_alike(old, new):
            return old
        if type(old) is dict and type(new) is dict:
            return {name: self.with_old_values(old.get(name), value) for name, value in new.items()}
        if type(old) is list and type(new) is list and len(old) == len(new):
            return [self.with_old_values(was, now) for was, now in zip(old, new, strict=True)]
        if type(old) is str and type(new) is str:
            before, after = sentences_of(old), sentences_of(new)
            shared = set(before) & set(after)
            gone = [sentence for sentence in before if sentence not in shared][:_MOST_EDITED]
            return "".join(
                now if now in shared else next((was for was in gone if self.is_alike(was, now)), now)
                for now in after
            )
        return new

    def has_later_clock(self, run: Run) -> bool:
        return bool(self._later and (self._later._clocks.keys() - self._clocks.keys()) & _marks_in(run))

    def _note_marks(self, run: Run) -> None:
        busy = sum(getattr(event, "latency_ms", None) or 0 for event in run.events) / 1000
        start = (run.ts or 0) / 1000
        end = max([start + busy, *((event.ts or 0) / 1000 for event in run.events)])
        for word in _marks_in(run):
            if run.ts and (moment := moment_of(word)):
                self._offsets.setdefault(word, moment - start)
            if _UUID.fullmatch(word):
                first = self._uuids.setdefault(word, run)
                # One process may give all its conversations the same new id.
                if first is not run and (first.scenario == run.scenario or OWN_PROCESS in run.meta):
                    self._constant.add(word)
            elif not run.ts:
                self._undated.add(word)
            elif zones := zones_of(word, start - busy - _SLACK, end + _SLACK / 3):
                self._clocks.setdefault(word, _Seen(set(), start)).zones.update(zones)
        for setup in (event.setup for event in run.events if type(event) is Request and event.setup):
            stored = [setup.get(name) for name in _STORED_AT_PROVIDER]
            stored[1] = obj(stored[1]).get("id")
            self._constant.update(filter(_UUID.fullmatch, Form(stored).sentences) if self._uuids else ())

    def _compare_samples(self, one: Run, other: Run) -> None:
        asked = {sentence for text in one.inputs for sentence in sentences_of(text)}
        pairs: set[tuple[str, str]] = set()
        for requests in zip(one.requests(), other.requests(), strict=False):
            if all(request.api in APIS for request in requests):
                first, second = ([each.setup, *each.messages] for each in map(asked_in, requests))
                slots, is_in_step = _variation(first, second, asked, self._clocks, pairs)
                for slot, place in slots:
                    self._varying[slot].add(place)
                if not is_in_step:
                    break
        for was, now in pairs:
            self._partners[was].add(now)
            self._partners[now].add(was)

    def _is_like_samples(self, old: str, new: str) -> bool:
        """A word that varies keeps each trait that all its samples have."""
        samples = [old, *self._partners.get(old, ())]
        if not all(trait(new) for trait in _traits(samples) if all(map(trait, samples))):
            return False
        # So it is with its distance from now.
        offset = self._offsets.get(old, inf)
        if not samples[1:] or not all(abs(self._offsets.get(w, inf) - offset) <= _SLACK for w in samples):
            return True
        now = self._later._offsets.get(new, inf) if self._later else (moment_of(new) or inf) - time.time()
        return abs(now - offset) <= _SLACK

    def _is_new_uuid(self, old: str, new: str) -> bool:
        is_new = new not in (self._constant if self._later else self._uuids)
        return old in self._uuids and old not in self._constant and is_new and bool(_UUID.fullmatch(new))

    def _is_clock(self, old: str, new: str) -> bool:
        """Whether each showed the present when it was sent."""
        then = self._clocks.get(old)
        if not (then or old in self._undated) or not CLOCK.fullmatch(new) or format_of(old) != format_of(new):
            return False
        if self._later:
            now = self._later._clocks.get(new, _Seen(set(), 0))
        else:
            now = _Seen(zones_of(new, self._since, time.time() + _SLACK / 3), time.time())
        if (offset := offset_of(new)) != offset_of(old) and offset not in (None, *now.zones):
            return False
        here = {0, time.localtime().tm_gmtoff // 60}
        if not then:
            # With no time of recording, a bare weekday or hour could be the present by chance.
            return bool(now.zones & here and re.search(r"\d{4}|:\d\d:", new))
        zones = then.zones
        if abs(now.at - then.at) > DAY_SECONDS / 2:
            zones = {zone + summer for zone in zones for summer in (-60, 0, 60)}
        elif not TIME.search(written_out(old)):
            # It is always about midnight somewhere.
            zones = zones & here
        is_anywhere = zones & here if old.isalpha() else zones
        return bool(zones & now.zones or (is_anywhere and now.zones & here))


def _is_an_id(word: str) -> bool:
    """Too long to come twice by chance, as a count or a time may."""
    return len(word) >= _SHORTEST_ASKED_ID and not (word.isalpha() or _NUMBER.fullmatch(word) or ":" in word)


def _traits(samples: list[str]) -> Iterator[Callable[[str], object]]:
    """What a word may have in common with these."""
    first, lengths = samples[0], set(map(len, samples))
    yield lambda word: not _NO_VALUE.fullmatch(word)
    yield lambda word: is_tag(word) == is_tag(first)
    # Base64 keeps its length, wherever its joints fall.
    joints = _JOINT.findall(first)
    yield lambda word: _JOINT.findall(word) == joints or len(word) == len(first) >= _SHORTEST_BASE64
    if re.search(r"\d", letters := "".join(samples)):
        # An id can be all letters by chance, but then it has the length and the alphabet of the others.
        alphabet = re.compile(".+" if re.search("[g-z]", letters, re.I) else "[a-f]+", re.I)
        yield lambda word: not word.isalpha() or (len(word) in lengths and alphabet.fullmatch(word))
    if samples[1:] and (prefix := _PREFIX.match(commonprefix(samples))):  # noqa: RUF071
        yield lambda word: word.startswith(prefix[0])
    if all(map(_NUMBER.fullmatch, samples)):
        largest = _FAR * max(1, *(abs(float(each)) for each in samples))
        yield lambda word: re.search(r"\d", word) or len(word) in lengths
        yield lambda word: not (_NUMBER.fullmatch(word) and word[0] == "-")
        yield lambda word: not _NUMBER.fullmatch(word) or abs(float(word)) <= largest


def _slot(form: Form, place: int) -> str:
    """A short sentence, such as a bare number, is known by its field too."""
    sentence = form.sentences[place]
    return sentence if len(sentence) >= _SHORTEST_SENTENCE else f"{form.fields[place]}={sentence}"


def _variation(
    one: list[Any], other: list[Any], asked: set[str], clocks: Collection[str], pairs: set[tuple[str, str]]
) -> tuple[list[tuple[str, _Place]], bool]:
    """Where two samples of a request differ by the application's doing, and whether they are still in step.

    `asked` are the user's sentences. `pairs` gathers the words that stand for each other.
    """
    slots: list[tuple[str, _Place]] = []
    for parts in zip(one, other, strict=False):
        if parts[0] == parts[1]:
            continue
        first, second = map(Form, parts)
        is_models = obj(parts[0]).get("role") == "assistant"
        if first.shape != second.shape:
            return ([] if asked.intersection(first.sentences) - set(second.sentences) else slots), False
        for place, (old, new) in enumerate(zip(first.sentences, second.sentences, strict=True)):
            found = [each for each in _differences(old, new) if each[1] not in clocks]
            fresh = [was for _, was, now in found if (was, now) not in pairs]
            if is_models and fresh:
                return slots, False
            # Users who ask for different things are in different conversations.
            if old in asked and not all(
                len(w) >= _SHORTEST_ASKED_ID and not w.isalpha() for _, w, _ in found
            ):
                return [], False
            # Nor is a sentence that is mostly new a sample of the old one.
            if not is_models and 4 * sum(map(str.isalpha, fresh)) <= len(_split(old)):
                varying = list(_joined(at for at, _, _ in found))
                slots += [(_slot(form, place), at) for form in (first, second) for at in varying]
                pairs.update((was, now) for _, was, now in found)
    return slots, True
