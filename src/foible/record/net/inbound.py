"""The agent's connection: requests in, one at a time."""

import asyncio
import json
import socket
import struct
import sys
from collections import deque
from collections.abc import Callable
from http.client import responses
from typing import NamedTuple, Protocol, cast

import httptools
from msgspec import Struct

from foible.record.net import MAX_HEAD_BYTES
from foible.wire.reader import MAX_BODY_BYTES

_NO_LINGER = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)


class HttpRequest(Struct, gc=False):
    method: str
    path: str
    version: str
    headers: dict[str, str]
    """By lower-case name, with each byte as one character."""
    keep_alive: bool
    body: bytes = b""
    is_whole: bool = True
    """False for a body past the limit, the rest of which is streamed."""

    def head(self, path: str, headers: dict[str, str]) -> bytes:
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        return f"{self.method} {path} HTTP/{self.version}\r\n{lines}\r\n".encode("latin-1", "replace")


class Response(NamedTuple):
    status: int
    content_type: str
    body: bytes


def error_response(status: int, message: str) -> Response:
    """In a shape from which every SDK shows the message."""
    error = {"type": "foible_proxy_error", "code": status, "message": f"foible: {message}"}
    body = {"type": "error", "error": error, "message": error["message"]}
    return Response(status, "application/json", json.dumps(body).encode())


class Responder(Protocol):
    def send_body(self, chunk: bytes) -> None:
        """More of a body that is streamed. An empty chunk ends it."""

    def throttle(self, paused: bool) -> None: ...

    def abandon(self) -> None: ...


class Inbound(asyncio.Protocol):
    def __init__(self, handle: Callable[["Inbound", HttpRequest], None], connections: set["Inbound"]) -> None:
        """`handle` either calls `answer`, or sets `responder`, which calls `finish` in time."""
        self.responder: Responder | None = None
        self._handle = handle
        self._connections = connections
        self._parser: httptools.HttpRequestParser | None = httptools.HttpRequestParser(self)
        self._waiting: deque[HttpRequest] = deque()
        self._reading: HttpRequest | None = None
        self._keep_alive = True
        self._path = b""
        self._headers: dict[str, str] = {}
        self._body = bytearray()
        self._head_bytes = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)
        self._parser = None
        if self.responder:
            self.responder.abandon()

    def pause_writing(self) -> None:
        if self.responder:
            self.responder.throttle(True)

    def resume_writing(self) -> None:
        if self.responder:
            self.responder.throttle(False)

    def data_received(self, data: bytes) -> None:
        assert self._parser
        self._head_bytes += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._reject("the request is not valid HTTP/1.1. The base URL begins with http://.")
        if self._reading:
            self._head_bytes = 0
        elif self._head_bytes > MAX_HEAD_BYTES:
            self._reject("the request's headers are too large.")
        self._advance()

    def finish(self, *, reusable: bool) -> None:
        self.responder = None
        if not (reusable and self._keep_alive):
            self.transport.close()
        elif self._waiting:
            self.transport.resume_reading()
            self._advance()

    def reset(self) -> None:
        """Break the connection. Closing it would say that a response of no stated length is whole."""
        if not self.transport.is_closing():
            self.transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER
            )
            self.transport.abort()

    def answer(self, response: Response) -> None:
        """Answer in the provider's place."""
        status, content_type, body = response
        head = f"HTTP/1.1 {status} {responses.get(status, 'Error')}\r\ncontent-type: {content_type}\r\n"
        head += f"content-length: {len(body)}\r\nx-should-retry: false\r\nconnection: close\r\n\r\n"
        self.transport.write(head.encode() + body)
        self.finish(reusable=False)

    def refuse(self, status: int, message: str) -> None:
        self.answer(error_response(status, message))

    def on_url(self, piece: bytes) -> None:
        self._path += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        key, text = name.decode("latin-1").lower(), value.decode("latin-1")
        self._headers[key] = f"{self._headers[key]}, {text}" if key in self._headers else text

    def on_headers_complete(self) -> None:
        parser = self._parser
        assert parser
        method, path = parser.get_method().decode(), self._path.decode("latin-1")
        self._reading = HttpRequest(
            method, path, parser.get_http_version(), self._headers, parser.should_keep_alive()
        )
        self._path, self._headers = b"", {}
        if self._reading.headers.pop("expect", None):
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, chunk: bytes) -> None:
        assert self._reading
        if self._reading.is_whole:
            self._body += chunk
            if len(self._body) > MAX_BODY_BYTES:
                self._reading.is_whole = False
                self._queue(self._reading)
                self._advance()
        elif self.responder and not self._waiting:
            self.responder.send_body(chunk)
        else:
            self.transport.close()

    def on_message_complete(self) -> None:
        request, self._reading = self._reading, None
        assert request
        self._headers, self._head_bytes = {}, 0
        if request.is_whole:
            self._queue(request)
        elif self.responder:
            self.responder.send_body(b"")

    def _queue(self, request: HttpRequest) -> None:
        request.body, self._body = bytes(self._body), bytearray()
        self._waiting.append(request)

    def _advance(self) -> None:
        if not self._waiting or self.transport.is_closing():
            return
        if self.responder:
            self.transport.pause_reading()
            return
        request = self._waiting.popleft()
        self._keep_alive = request.keep_alive and request.is_whole
        self._handle(self, request)

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java offers HTTP/2 with each request. The parser then skips the body, so it starts again."""
        request = self._waiting.pop()
        if request.headers.pop("upgrade", "").lower() != "h2c":
            self._reject("WebSockets and tunnels cannot be recorded: call the API over plain HTTP.")
            return
        request.headers.pop("http2-settings", None)
        self._parser = httptools.HttpRequestParser(self)
        self.data_received(request.head(request.path, request.headers) + rest)

    def _reject(self, message: str) -> None:
        if self.responder:
            self.transport.abort()
        elif not self.transport.is_closing():
            self.refuse(400, message)
