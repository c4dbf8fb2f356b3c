"""Tell from its content alone which conversation a request continues, or which scenario it opens.

A request repeats the reply that it answers, after the history that led there. Each reply is filed under
several keys, from exact to loose, so that it is found even if the agent trimmed or reworded either.
System prompts are in no key, since they often hold the time.
"""

import hashlib
import re
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from foible.record.exchange import Exchange
from foible.trace.events import COPY, Event
from foible.trace.names import scenario_name
from foible.trace.redact import Redactor
from foible.trace.tool_errors import as_text
from foible.wire.api import Api
from foible.wire.reply import Call, Reply, Turn
from foible.wire.requests import RequestLog
from foible.wire.values import Json

MAX_OPEN = 10_000
_RETRY_SECONDS = 120
# Shorter ones recur by chance: "call_0", or "yes" as both a real reply and a worked example.
_DISTINCT_ID = 16
_DISTINCT_TEXT = 40
_LONG_WORD = re.compile(rf"[\w-]{{{_DISTINCT_ID},}}")

_NO_MODELS: frozenset[str | None] = frozenset()

_canonical = msgspec.json.Encoder(order="sorted").encode
_encode = msgspec.json.Encoder().encode


def is_distinct(call_id: str | None) -> bool:
    return len(call_id or "") >= _DISTINCT_ID


def hashes(turns: Sequence[Turn]) -> list[int]:
    return [hash(_encode(turn)) for turn in turns]


class History:
    """A request's turns: those before the last reply, that reply, and the new ones after it."""

    def __init__(self, turns: Sequence[Turn], scope: str | None, link: str | None, attachments: str) -> None:
        self.turns = turns = [turn for turn in turns if turn.role != "system"]
        self.scope, self.link, self.attachments = scope, link, attachments
        end = len(turns)
        while end and turns[end - 1].role != "assistant":
            end -= 1
        start = end
        while start and turns[start - 1].role == "assistant":
            start -= 1
        if not end and not link:
            start = end = next((n for n, turn in enumerate(turns) if turn.role == "tool"), 0)
        self._before, self.said, self.new = turns[:start], turns[start:end], turns[end:]
        self.digest = hash((scope, link, attachments, _encode(turns)))

    def calls_after(self, turn_hashes: Sequence[int]) -> list[Call]:
        """The calls of the last reply, if the turns with these hashes come just before it."""
        if not turn_hashes or hashes(self._before[-len(turn_hashes) :]) != turn_hashes:
            return []
        return [call for turn in self.said for call in turn.calls]

    def keys_sought(self) -> Iterator[int]:
        if self.link:
            yield hash((self.scope, self.link))
            return
        if not (self._before or self.said or any(turn.role == "tool" for turn in self.new)):
            return
        calls = [call for turn in self.said for call in turn.calls]
        text = "".join(turn.text for turn in self.said)
        ids = [call.id for call in calls] or [turn.id for turn in self.new]
        yield from self._keys(self._before, text, calls, ids)
        if not self._before:
            # At a handoff, the OpenAI Agents SDK can fold the history into one message that quotes its calls.
            yield from (hash((self.scope, "call", word)) for word in _LONG_WORD.findall(text))
        # A request that ends on the assistant's words may be a fresh one with its reply begun for it.
        elif self.new:
            yield hash((self.scope, None, _encode(self._before)))

    def keys_offered(self, reply: Reply) -> list[int]:
        turns = self.turns if self.new else self._before
        keys = [] if self.link else [hash((self.scope, None, _encode(turns)))]
        if not reply.error:
            keys += self._keys(turns, reply.text, reply.calls, [call.id for call in reply.calls])
            keys += [hash((self.scope, link)) for link in (reply.id, self.link) if link]
        return keys

    @property
    def is_unique(self) -> bool:
        """Whether it holds a call id that only one conversation can have been given."""
        return any(is_distinct(turn.id) for turn in reversed(self.turns))

    def _keys(
        self, before: Sequence[Turn], text: str, calls: Sequence[Call], ids: Sequence[str | None]
    ) -> Iterator[int]:
        scope, whole = self.scope, hash(_encode(before))
        content = _canonical([(call.name, call.args) for call in calls]) if calls else "".join(text.split())
        reply = hash((content, *(call.id for call in calls)))
        if self.attachments:
            yield hash((scope, self.attachments, whole, reply))
        yield hash((scope, "exact", whole, reply))
        yield from (hash((scope, "call", call_id)) for call_id in ids if is_distinct(call_id))
        if calls:
            yield hash((scope, "ids changed", whole, content))
        yield hash((scope, "trimmed", _encode(before[-1:]), reply))
        if calls or len(content) >= _DISTINCT_TEXT:
            yield hash((scope, "rewritten", reply))


@dataclass(eq=False, slots=True)
class OpenRun:
    name: str
    """A scenario, with or without a sample number."""
    opening: int | None = None
    id: str | None = None
    """None until it has its first events."""
    requests: RequestLog = field(default_factory=RequestLog)
    calls: int = 0
    awaits_tools: bool = False
    error: str | None = None
    """Of its last model call."""
    is_empty: bool = True
    lost: bool = False
    held: bool = False
    """Its owner ends it, however long it stays idle."""
    is_relayed: bool = False
    """Its owner talks to a service, and adds the inputs and outputs as the user saw them."""
    has_called: bool = False
    is_counted: bool = False
    unwritten: list[Event] = field(default_factory=list)
    unstored: list[Any] = field(default_factory=list)
    """What a service sent with its replies, which may repeat it."""
    last_meta: dict[str, Any] = field(default_factory=dict)
    unwritten_start: tuple[int, dict[str, Any]] | None = None
    """Its time and its meta."""
    name_by: Callable[[Redactor], str] | None = None
    """If it is named after what it opens with."""
    inputs: list[str] = field(default_factory=list)
    """If it is held, what the model was told by the user."""
    words: str = ""
    """What the model last said, if it called no tool."""


@dataclass(eq=False, slots=True)
class Conversation:
    run: OpenRun
    keys: Sequence[int] = ()
    pending: Sequence[tuple[str, str]] = ()
    """The id and name of each call that awaits its result."""
    unanswered: Sequence[int] = ()
    """If the last request failed, hashes of its new turns, which the trace already holds."""
    paused_text: str = ""
    """The reply so far, where the provider has paused it."""
    failed_models: frozenset[str | None] = _NO_MODELS
    """Those that were sent the last request, and gave no reply."""
    retry_from: float = 0.0
    retry_until: float = 0.0


class Conversations:
    def __init__(self, *, sees_restarts: bool = True) -> None:
        self._sees_restarts = sees_restarts
        self._open: OrderedDict[Conversation, None] = OrderedDict()
        self._by_key: dict[int, list[Conversation]] = {}
        self._copies: dict[str, list[OpenRun]] = {}
        """By name, the open runs that nobody holds. They end together, when the application does."""

    def find(self, history: History, exchange: Exchange) -> tuple[Conversation | None, bool]:
        """The conversation that the request belongs to, and whether it repeats that one's last request."""
        if exchange.api.continues(exchange.body) and (
            paused := self._latest(hash(("paused", history.digest)))
        ):
            return paused, True
        retry_key, retries = hash(("retry", history.digest)), exchange.retries
        failed = self._latest(retry_key)
        if failed and retries:
            return failed, True
        for key in history.keys_sought():
            if conversation := self._latest(key):
                if conversation.unanswered:
                    conversation = self._still_going(key, exchange.started < conversation.retry_from)
                return conversation, conversation is failed
        if failed and retries is None:
            # One that was under way before the failure is an identical conversation, not a retry.
            for earlier in reversed(self._by_key[retry_key]):
                if earlier.retry_from <= exchange.started < earlier.retry_until:
                    return earlier, True
        # A fallback sends another model what has just failed.
        is_soon = failed and 0 <= exchange.started - failed.retry_from < _RETRY_SECONDS
        if failed and is_soon and exchange.model not in failed.failed_models:
            return failed, True
        # An agent asks again when it cannot use a reply.
        again = self._latest(hash(("again", history.digest)))
        return again, again is not None

    def file(
        self, conversation: Conversation, history: History, reply: Reply, exchange: Exchange
    ) -> Conversation | None:
        """Make a conversation findable by its latest exchange. Returns the one that had to make room."""
        keys = history.keys_offered(reply)
        if conversation.keys and history.is_unique:
            keys.append(hash(("again", history.digest)))
        if reply.is_paused:
            keys.append(hash(("paused", history.digest)))
        if reply.error:
            keys += [*conversation.keys, hash(("retry", history.digest))]
            conversation.retry_from = exchange.refused_at
            conversation.retry_until = time.perf_counter() + _RETRY_SECONDS if exchange.invites_retry else 0.0
            conversation.failed_models |= {exchange.model}
        else:
            conversation.failed_models = _NO_MODELS
        run = conversation.run
        if not (run.held or run.is_counted or reply.error):
            run.is_counted = True
            self._copies.setdefault(run.name, []).append(run)
        self._remove(conversation)
        self._open[conversation] = None
        conversation.keys = tuple(set(keys))
        for key in conversation.keys:
            self._by_key.setdefault(key, []).append(conversation)
        if len(self._open) <= MAX_OPEN:
            return None
        oldest = next(iter(self._open))
        self.forget(oldest)
        return oldest

    def forget(self, conversation: Conversation) -> None:
        """Its run is about to end, and so the number of its copies is known."""
        copies = self._copies.pop(conversation.run.name, [])
        for number, run in enumerate(copies, 1) if len(copies) > 1 else ():
            run.last_meta[COPY] = [number, len(copies)] if self._sees_restarts else None
        self._remove(conversation)

    def _remove(self, conversation: Conversation) -> None:
        self._open.pop(conversation, None)
        for key in conversation.keys:
            alike = self._by_key[key]
            if len(alike) == 1:
                del self._by_key[key]
            elif alike[-1] is conversation:
                alike.pop()
            else:
                alike.remove(conversation)
        conversation.keys = ()

    def _still_going(self, key: int, is_no_retry: bool) -> Conversation:
        """Were its twin to go on in a failed one's place, the twin's own run would seem to stop short."""
        alike = self._by_key[key]
        twins = (each for each in reversed(alike) if not each.unanswered and (each.pending or is_no_retry))
        return next(twins, alike[-1])

    def _latest(self, key: int) -> Conversation | None:
        """Conversations under one key are interchangeable, except that the older may be over."""
        alike = self._by_key.get(key)
        return alike[-1] if alike else None


# Not the ids of uploaded files, which change with each upload.
_MEDIA_FIELDS = frozenset({"data", "file_data", "file_url", "image_url", "images", "url"})
_FLEETING = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\d\d?:\d\d:\d\d(?:\.\d+)?|\b1\d{9}(?:\d{3}|\.\d+)?\b",
    re.I,
)
"""A UUID, a time with seconds, or a Unix time."""
_DIGITS = re.compile(r"\d+")


def attachments_of(setup: Json, messages: Sequence[Any]) -> str:
    """A digest of the images and documents in the first user message. Empty if it has none."""
    first = next((m for m in messages if type(m) is dict and m.get("role", "user") == "user"), None)
    media = "\n".join(_media([first, {"images": setup.get("images")}]))
    return media and hashlib.sha256(media.encode()).hexdigest()


def scenario_opened_by(setup: Json, turns: Sequence[Turn], attachments: str, redactor: Redactor) -> str:
    """Named by the first user message or, without one, by the stored prompt or the instructions."""
    text = next((turn.text for turn in turns if turn.role == "user"), "")
    if not (text or attachments):
        system = "\n".join(turn.text for turn in turns if turn.role == "system")
        stand_in = setup.get("prompt") or system or setup.get("instructions") or ""
        text = _FLEETING.sub("", as_text(stand_in))

    def with_attachments(text: str) -> str:
        slug = scenario_name(text).rpartition("-")[0]
        return f"{slug}-{scenario_name(text + attachments).rpartition('-')[2]}"

    return redactor.name_of(text, with_attachments if attachments else scenario_name)


def fingerprint(api: Api, setup: Json, turns: Sequence[Turn], attachments: str) -> int:
    """Equal for the opening requests of two samples, which differ at most in what the moment put there."""
    system = [turn.text for turn in turns if turn.role == "system"]
    instructions = as_text([system, *(setup.get(name) for name in (*api.layout.system, *api.layout.tools))])
    said = as_text([setup.get("prompt"), *(turn for turn in turns if turn.role != "system")])
    lasting = _DIGITS.sub("", _FLEETING.sub("", instructions)), _FLEETING.sub("", said)
    return hash((*lasting, attachments))


def _media(value: Any, is_media: bool = False) -> Iterator[str]:
    if type(value) is dict:
        for name, item in value.items():
            yield from _media(item, name in _MEDIA_FIELDS)
    elif type(value) is list:
        for item in value:
            yield from _media(item, is_media)
    elif is_media and type(value) is str:
        # The query of a signed URL changes each time.
        yield value.partition("?")[0]
