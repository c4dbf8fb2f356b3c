"""The bytes of a response, however they are cut, to one reply: JSON, server-sent events or AWS's frames."""

import codecs
import struct
import zlib
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from foible.data.json_values import load
from foible.wire.errors import Cause, cause_of, codes_in
from foible.wire.reply import Builder, Reply, Usage
from foible.wire.values import Json, count, error_message, obj, objects, string

MAX_BODY_BYTES = 64 * 2**20
"""The most that is held at once: a request, a whole response, or one event of a stream."""
_MAX_STREAM_BYTES = 4 * MAX_BODY_BYTES
_MAX_STREAM_LINES = 2_000_000
_BATCH_BYTES = 2**14
_LONGEST_SIGN = 32
_LONGEST_ERROR = 2**16
CUT_SHORT = "the response ended before the reply was complete"


class ReplyReader:
    """Reads JSON, JSON lines or server-sent events, told apart by content: the header may be missing."""

    def __init__(self, builder: Builder, status: int) -> None:
        self._builder = builder
        self._status = status
        self._held = bytearray()
        self._data_lines = bytearray()
        self._size = self._lines = 0
        self._is_json: bool | None = None
        self._is_whole = not 200 <= status < 300
        self._streamed = False
        self._after_cr = False
        self._may_end = False
        self._problem: str | None = None

    @property
    def gave_up(self) -> bool:
        return self._problem is not None

    def feed(self, chunk: bytes) -> bool:
        """Take the next bytes, and say whether they complete the reply. Never raises."""
        builder, held = self._builder, self._held
        if self._problem or builder.ended:
            return builder.ended
        held += chunk
        self._size += len(chunk)
        # Events are parsed in batches, which is several times cheaper, unless one may be the last.
        for sign in builder.signs_of_end:
            if held.find(sign, -len(chunk) - _LONGEST_SIGN) >= 0:
                self._may_end = True
        if not self._may_end and len(held) < _BATCH_BYTES:
            return False
        if len(held) + len(self._data_lines) > MAX_BODY_BYTES or self._size > _MAX_STREAM_BYTES:
            self.give_up("it is too large")
        elif b"\n" in chunk or b"\r" in chunk:
            self._take_lines()
            self._may_end = self._may_end and bool(self._held or self._data_lines)
        return builder.ended

    def parts(self) -> list[Json]:
        return self._builder.parts()

    @property
    def details(self) -> Json:
        return self._builder.details

    def written(self) -> list[Any]:
        return self._builder.written()

    def give_up(self, problem: str) -> None:
        self._problem = problem
        self._held.clear()

    def finish(self, interruption: str | None = None) -> Reply:
        """`interruption` is why no more bytes will come, if the response did not end as it should."""
        if not 200 <= self._status < 300:
            explanation, codes = self._explanation()
            error = f"HTTP {self._status}: {explanation}".removesuffix(": ")
            cause = cause_of(self._status, {}, self._held[:_LONGEST_ERROR].decode(errors="replace"))
            return Reply(error=error, error_codes=codes, refused=cause is Cause.BLOCKED)
        self._take_lines()
        if not (self._builder.ended or self._problem):
            self._take_rest()
        try:
            reply = self._builder.build()
        except RecursionError:
            reply, self._problem = Reply(), "it is nested too deeply"
        reply.heed_stop_reason()
        if reply.error:
            return reply
        if self._problem or not (self._builder.recognised or interruption):
            reply.error = f"the response could not be read: {self._problem or 'it is not in the format'}"
            reply.unreadable = True
        elif not (self._builder.ended or reply.stop_reason) and (
            interruption or self._streamed or self._builder.must_end
        ):
            reply.error = interruption or CUT_SHORT
        return reply

    def _take_lines(self) -> None:
        if self._is_whole or not self._held:
            return
        if self._is_json is None:
            opening = self._held.removeprefix(codecs.BOM_UTF8).lstrip()
            self._held = opening
            if not opening:
                return
            self._is_json = opening[0] in b"{["
        self._lines += max(self._held.count(b"\n"), self._held.count(b"\r"))
        if self._lines > _MAX_STREAM_LINES:
            self.give_up("it has too many lines")
            return
        lines = self._held.splitlines(keepends=True)
        rest = bytearray() if lines[-1].endswith((b"\n", b"\r")) else lines.pop()
        for position, line in enumerate(lines):
            if self._problem or self._builder.ended:
                break
            if not self._is_json:
                self._take_field(line)
            elif line.strip() and not self._take_json(line):
                self._is_whole = True
                rest = bytearray().join(lines[position:]) + rest
                break
        self._held = rest

    def _take_field(self, line: bytearray) -> None:
        """A data line counts at once, since a client may act on it before the empty line that follows."""
        if line.startswith(b"data:"):
            self._streamed = True
            data = line[5:].strip()
            if data == b"[DONE]":
                self._builder.ended = self._builder.recognised and self._builder.ends_on_done
            elif self._data_lines or not self._take_json(data):
                self._data_lines += data
        elif line.startswith((b"{", b"}", b" ")) and line.strip():
            # Gemini ends a failed stream with its error as bare JSON.
            self._data_lines += line
        # The second half of a CRLF that was cut in two is not an empty line.
        elif self._data_lines and not line.strip() and not (self._after_cr and line == b"\n"):
            self._take_data_lines()
        self._after_cr = line.endswith(b"\r")

    def _take_data_lines(self) -> None:
        """An event's JSON may span several lines. One that is broken may have held part of the reply."""
        data, self._data_lines = self._data_lines, bytearray()
        if not self._take_json(data) and data.startswith(b"{"):
            self._problem = "an event is not JSON"

    def _take_rest(self) -> None:
        rest = self._held.removeprefix(codecs.BOM_UTF8).strip()
        if rest.startswith((b"{", b"[")):
            self._take_json(rest)
        else:
            self._take_field(rest)
            self._take_json(self._data_lines)

    def _take_json(self, data: bytearray) -> bool:
        try:
            value = load(data)
            for event in (value,) if type(value) is dict else objects(value):
                if not self._builder.ended:
                    self._builder.add(event)
        except ValueError:
            return False
        except RecursionError:
            self.give_up("it is nested too deeply")
        return True

    def _explanation(self) -> tuple[str, dict[str, str | int]]:
        with suppress(ValueError, RecursionError):
            body: Any = load(self._held)
            # Gemini wraps the error of a streamed call in a list.
            fields = obj(body[0] if objects(body) else body)
            error = fields.get("error") or fields.get("detail") or body
            return error_message(error), codes_in(error)
        return " ".join(self._held[:4096].decode(errors="replace").split()), {}


INVOCATION_METRICS = "amazon-bedrock-invocationMetrics"
CONTENT_TYPE = "application/vnd.amazon.eventstream"
_PRELUDE = struct.Struct(">III")
"""The length of the frame, that of its headers, and a checksum of those two."""
_CHECKSUM = 4
_STRING = 7
_FIXED_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}
"""By the type of a header's value. Other values begin with their length."""


def event_frames(events: Iterable[tuple[str, Json]]) -> tuple[str, bytes]:
    frames = bytearray()
    for kind, payload in events:
        named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
        if kind == "error":
            kind = str(payload.get("type") or "internalServerException")
            named = {
                ":exception-type": kind,
                ":content-type": "application/json",
                ":message-type": "exception",
            }
            payload = {"message": payload["message"].removeprefix(f"{kind}: ")}
        headers = b"".join(
            struct.pack(
                f">B{len(name)}sBH{len(value)}s",
                len(name),
                name.encode(),
                _STRING,
                len(value),
                value.encode(),
            )
            for name, value in named.items()
        )
        body = headers + msgspec.json.encode(payload)
        sizes = struct.pack(">II", _PRELUDE.size + len(body) + _CHECKSUM, len(headers))
        frame = sizes + zlib.crc32(sizes).to_bytes(_CHECKSUM) + body
        frames += frame + zlib.crc32(frame).to_bytes(_CHECKSUM)
    return CONTENT_TYPE, bytes(frames)


class EventStreamReader(ReplyReader):
    """Hands each frame on as a line of JSON. A response that is JSON already goes on as it is."""

    def __init__(self, builder: Builder, status: int) -> None:
        super().__init__(builder, status)
        self._frames = bytearray()
        self._is_binary: bool | None = None
        self._metrics: Json = {}

    def finish(self, interruption: str | None = None) -> Reply:
        """Not every maker's own events count tokens."""
        reply, metrics = super().finish(interruption), self._metrics
        if reply.usage.output is None and metrics:
            reply.usage = Usage(count(metrics.get("inputTokenCount")), count(metrics.get("outputTokenCount")))
        return reply

    def feed(self, chunk: bytes) -> bool:
        if self._is_binary is None and chunk:
            # No frame is long enough for its first byte to be a printable one.
            self._streamed = self._is_binary = chunk[0] < ord("\t")
        if not self._is_binary or self.gave_up:
            return super().feed(chunk)
        self._frames += chunk
        lines, start = bytearray(), 0
        try:
            while len(self._frames) - start >= _PRELUDE.size:
                size, header_size, checksum = _PRELUDE.unpack_from(self._frames, start)
                is_sound = checksum == zlib.crc32(self._frames[start : start + 8])
                if not is_sound or not _PRELUDE.size + header_size + _CHECKSUM <= size <= MAX_BODY_BYTES:
                    raise ValueError
                if len(self._frames) - start < size:
                    break
                body = bytes(self._frames[start + _PRELUDE.size : start + size - _CHECKSUM])
                event = _event(_headers(body[:header_size]), body[header_size:])
                self._metrics |= obj(event.get(INVOCATION_METRICS))
                lines += msgspec.json.encode(event) + b"\n"
                start += size
        except (ValueError, IndexError, RecursionError):
            self.give_up("a frame of its stream is broken")
        del self._frames[:start]
        return super().feed(bytes(lines))


def _headers(data: bytes) -> dict[str, str]:
    headers, at = {}, 0
    while at < len(data):
        end = at + 1 + data[at]
        name, kind, at = data[at + 1 : end].decode(), data[end], end + 1
        if (size := _FIXED_SIZES.get(kind)) is None:
            size, at = int.from_bytes(data[at : at + 2]), at + 2
        headers[name], at = data[at : at + size].decode(errors="replace"), at + size
    return headers


def _event(headers: dict[str, str], payload: bytes) -> Json:
    if headers.get(":message-type", "event") != "event":
        reason = headers.get(":error-message", "")
        with suppress(ValueError):
            reason = string(obj(load(payload)).get("message"))
        kind = headers.get(":exception-type") or headers.get(":error-code")
        return {"error": {"type": kind, "message": f"{kind}: {reason}"}}
    fields, kind = obj(load(payload)), headers.get(":event-type", "")
    # InvokeModel wraps each event of the model's own format.
    return obj(load(b64decode(string(fields.get("bytes"))))) if kind == "chunk" else {kind: fields}
