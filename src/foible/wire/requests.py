"""A run's requests as a trace stores them: each message, and each setup, once."""

import functools
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import msgspec

from foible.trace.events import Request
from foible.trace.redact import remember_secrets, scrub_setup, take_credentials
from foible.wire.values import Json

CALL_ID_FIELDS = ("id", "call_id", "tool_call_id", "tool_use_id", "toolUseId")
PAYLOAD_FIELDS = ("args", "arguments", "input", "response", "json")
"""Inside these, an `id` is the application's own."""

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
