"""One model call, observed as its bytes pass."""

import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from foible.data.json_values import load
from foible.trace.events import LlmCall
from foible.wire.api import Api
from foible.wire.errors import codes_in
from foible.wire.history import item_ids, to_store
from foible.wire.parts import spelling_of
from foible.wire.reader import MAX_BODY_BYTES, ReplyReader
from foible.wire.reply import Reply
from foible.wire.values import Json

CLIENT_LEFT = "the client left before the reply was complete"
UPSTREAM_BROKE = "the upstream broke off its response"
RECORDING_ENDED = "the recording ended before the reply did"
_STEP_BYTES = 2**18
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_PLAIN = ("", "identity")
_COMPRESSED = ("gzip", "x-gzip", "deflate")


class _Inflater:
    def __init__(self) -> None:
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    def inflate(self, data: bytes) -> Iterator[bytes]:
        """In steps, so that the caller can stop a small input that has no end."""
        while (piece := self._stream.decompress(data, _STEP_BYTES)) or self._stream.eof:
            yield piece
            data = self._stream.unconsumed_tail
            if self._stream.eof:
                data, self._stream = self._stream.unused_data, zlib.decompressobj(_GZIP_OR_ZLIB)


def read_request(data: bytes, encoding: str) -> tuple[bytes, Json]:
    """A request's body without compression, and its fields. ValueError says why there are none."""
    if encoding.lower() in _COMPRESSED:
        plain = bytearray()
        try:
            for piece in _Inflater().inflate(data):
                plain += piece
                if len(plain) > MAX_BODY_BYTES:
                    break
        except zlib.error:
            raise ValueError("its compression is broken") from None
        data = bytes(plain)
    elif encoding.lower() not in _PLAIN:
        raise ValueError(f"it is compressed with {encoding}")
    if len(data) > MAX_BODY_BYTES:
        raise ValueError(f"it is larger than {MAX_BODY_BYTES >> 20} MB")
    try:
        body = load(data)
    except ValueError:
        body = None
    if type(body) is not dict:
        raise ValueError("its body is not a JSON object")
    return data, body


@dataclass(eq=False, repr=False, slots=True)
class Exchange:
    api: Api
    path: str
    body: Json
    run: str | None
    """The name that the request was given, if any."""
    url: str
    secrets: list[str]
    retries: int | None
    _record: Callable[["Exchange", str | None], None] | None
    run_id: str | None = None
    """Where it was recorded."""
    call: LlmCall | None = None
    """As it was recorded."""
    status: int | None = None
    latency_ms: float = 0.0
    started: float = field(default_factory=time.perf_counter)
    refused_at: float = field(default_factory=time.perf_counter)
    """No retry can begin before this, which moves to the arrival of an error status."""
    _error_type: str = ""
    _reader: ReplyReader | None = None
    _inflater: _Inflater | None = None

    @property
    def model(self) -> str | None:
        """The one that was asked."""
        return self.api.model_of(self.path, self.body)

    def respond(self, status: int, encoding: str, error_type: str = "") -> None:
        """AWS names the type of an error in a header."""
        self.status, self._error_type = status, error_type
        if status >= 400:
            self.refused_at = time.perf_counter()
        self._reader = self.api.reader(status)
        if encoding.lower() in _COMPRESSED:
            self._inflater = _Inflater()
        elif encoding.lower() not in _PLAIN:
            self._reader.give_up(f"it is compressed with {encoding}")

    def feed(self, chunk: bytes) -> None:
        """Before the client gets the chunk. SDKs stop at a stream's last event, so that one settles."""
        reader = self._reader
        if not (reader and self._record):
            return
        try:
            is_complete = (
                self._feed_inflated(chunk, reader, self._inflater) if self._inflater else reader.feed(chunk)
            )
        except Exception as error:
            # Whatever goes wrong here, the client still gets its response.
            self._inflater = None
            reader.give_up("its compression is broken" if isinstance(error, zlib.error) else repr(error))
        else:
            if is_complete:
                self.settle(None)

    def _feed_inflated(self, chunk: bytes, reader: ReplyReader, inflater: _Inflater) -> bool:
        for piece in inflater.inflate(chunk):
            if reader.feed(piece):
                return True
            if reader.gave_up:
                self._inflater = None
                break
        return False

    def settle(self, interruption: str | None) -> None:
        """Have the exchange recorded, if it is not yet, before the client can tell that it is over."""
        record, self._record = self._record, None
        if record:
            record(self, interruption)

    def finish(self, interruption: str | None) -> Reply:
        self.latency_ms = (time.perf_counter() - self.started) * 1000
        reply = self._reader.finish(interruption) if self._reader else Reply(error=interruption)
        if self._error_type:
            reply.error_codes |= codes_in({"type": self._error_type})
        if reply.error in (CLIENT_LEFT, RECORDING_ENDED):
            reply.stop_reason = "abandoned"
        self._keep_for_playback(reply, None if reply.error else self._reader)
        return reply

    def _keep_for_playback(self, reply: Reply, reader: ReplyReader | None) -> None:
        api, parts = self.api, reader.parts() if reader else []
        # The parts of a reply that goes on after a pause are only its last.
        if not api.continues(self.body):
            reply.content = to_store(parts, len(reply.calls))
        if reader:
            reply.details = reader.details
            reply.spellings = list(map(spelling_of, reply.calls, reader.written()))
            if api.keeps_replies and reply.id:
                reply.ids = [reply.id, *(item_ids(parts, reply.content) if api.keeps_items else ())]

    @property
    def invites_retry(self) -> bool:
        """Whether SDKs would try again, given that the call failed."""
        return self.status is None or not 400 <= self.status < 500 or self.status in (408, 409, 429)
