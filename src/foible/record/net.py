"""HTTP/1.1 between an agent and its upstream.

Responses cross as raw bytes while llhttp watches them. A general server and client would decode and
encode each one, which alters headers and takes twice the CPU.
"""

import asyncio
import base64
import errno
import functools
import json
import socket
import ssl
import struct
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.client import responses
from typing import NamedTuple, Protocol, cast
from urllib.parse import SplitResult, unquote, urlsplit

import certifi
import httptools
from msgspec import Struct

from foible.record.exchange import CLIENT_LEFT, UPSTREAM_BROKE, Exchange
from foible.wire.reader import MAX_BODY_BYTES
from foible.wire.vendors import outbound_proxy

MAX_HEAD_BYTES = 2**20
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
    is_cut: bool = False
    """The connection breaks where more of the body is due."""


def error_response(status: int, message: str, codes: Mapping[str, str | int] | None = None) -> Response:
    """In a shape from which every SDK shows the message, and reads the type and the code."""
    error = {**(codes or {"type": "foible_proxy_error", "code": status}), "message": f"foible: {message}"}
    body = {"type": "error", "error": error, "message": error["message"], "__type": error.get("type")}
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
        status, content_type, body, is_cut = response
        head = f"HTTP/1.1 {status} {responses.get(status, 'Error')}\r\ncontent-type: {content_type}\r\n"
        head += f"content-length: {len(body) + is_cut}\r\nx-should-retry: false\r\nconnection: close\r\n\r\n"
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
        if self._waiting[-1].headers.get("upgrade", "").lower() != "h2c":
            return
        request = self._waiting.pop()
        del request.headers["upgrade"]
        request.headers.pop("http2-settings", None)
        self._parser = httptools.HttpRequestParser(self)
        self.data_received(request.head(request.path, request.headers) + rest)

    def _reject(self, message: str) -> None:
        if self.responder:
            self.transport.abort()
        elif not self.transport.is_closing():
            self.refuse(400, message)


_CONNECT_SECONDS = 30
# Servers commonly close after five, and a request sent at that moment would be lost.
_IDLE_SECONDS = 4
_CLOSING_SECONDS = 0.1


class Server(NamedTuple):
    host: str
    port: int
    secure: bool
    origin: str
    headers: tuple[tuple[str, str], ...]
    """Those that each request to it needs."""
    proxy: SplitResult | None


class Outbound(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.relay: Relay | None = None
        self.idle_since = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.relay:
            self.relay.receive(data)
        else:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.relay:
            self.relay.disconnected(exc)

    def pause_writing(self) -> None:
        if self.relay:
            self.relay.throttle_body(True)

    def resume_writing(self) -> None:
        if self.relay:
            self.relay.throttle_body(False)


class Pool:
    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._idle: defaultdict[str, deque[Outbound]] = defaultdict(deque)
        self._persistent: set[str] = set()

    def locate(self, url: str) -> tuple[Server, str]:
        """The server at a URL, and what to put in the request line."""
        cut = url.index("/", url.index("//") + 2)
        server = self._servers.get(url[:cut]) or self._servers.setdefault(url[:cut], _server(url[:cut]))
        return server, server.origin + url[cut:] if server.proxy and not server.secure else url[cut:]

    def take(self, server: Server) -> Outbound | None:
        """Some servers close after each response without saying so, and a request would cross that.

        So a connection that has only just answered is taken once the server is known to keep them open.
        """
        idle, now = self._idle[server.origin], time.monotonic()
        while idle and now - idle[0].idle_since >= _IDLE_SECONDS:
            idle.popleft().transport.abort()
        while idle:
            is_known = server.origin in self._persistent
            if not is_known and now - idle[0].idle_since < _CLOSING_SECONDS:
                break
            connection = idle.pop() if is_known else idle.popleft()
            if not connection.transport.is_closing():
                self._persistent.add(server.origin)
                return connection
            self._persistent.discard(server.origin)
        return None

    def give_back(self, server: Server, connection: Outbound) -> None:
        connection.idle_since = time.monotonic()
        self._idle[server.origin].append(connection)

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().transport.abort()


async def connect(server: Server) -> Outbound:
    """Raises OSError."""
    loop = asyncio.get_running_loop()
    async with asyncio.timeout(_CONNECT_SECONDS):
        if server.proxy and server.proxy.scheme != "http":
            raise OSError(f"a {server.proxy.scheme}:// proxy cannot be used, only an http:// one")
        if server.proxy and server.secure:
            return await _tunnel(server, server.proxy)
        host, port = _address(server.proxy) if server.proxy else (server.host, server.port)
        tls = _tls() if server.secure else None
        _, connection = await loop.create_connection(Outbound, host, port, ssl=tls)
        return connection


def explain(error: BaseException) -> str:
    """The usual causes in the same words on every system."""
    number = getattr(error, "errno", None)
    if isinstance(error, TimeoutError) and not number:
        return f"no connection within {_CONNECT_SECONDS} s"
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    if number == errno.EADDRINUSE:
        return "address already in use"
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


class _Greeting(asyncio.Protocol):
    """Awaits a proxy's answer to CONNECT."""

    def __init__(self) -> None:
        self.head = b""
        self.done = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.head += data
        if b"\r\n\r\n" in self.head:
            self.done.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.done.set()


async def _tunnel(server: Server, proxy: SplitResult) -> Outbound:
    loop = asyncio.get_running_loop()
    transport, greeting = await loop.create_connection(_Greeting, *_address(proxy))
    try:
        authority = f"[{server.host}]:{server.port}" if ":" in server.host else f"{server.host}:{server.port}"
        login = "".join(f"{name}: {value}\r\n" for name, value in _login("proxy-authorization", proxy))
        transport.write(f"CONNECT {authority} HTTP/1.1\r\nhost: {authority}\r\n{login}\r\n".encode())
        await greeting.done.wait()
        status = greeting.head.partition(b"\r\n")[0].partition(b" ")[2].decode(errors="replace")
        if not status.startswith("2"):
            raise OSError(f"the proxy {proxy.hostname} answered {status or 'nothing'}")
        connection = Outbound()
        secured = await loop.start_tls(transport, connection, _tls(), server_hostname=server.host)
    except BaseException:
        transport.abort()
        raise
    connection.transport = cast(asyncio.Transport, secured)
    return connection


def _server(origin: str) -> Server:
    parts = urlsplit(origin)
    host, port = _address(parts)
    authority = parts.netloc.rpartition("@")[2]
    headers = (("host", authority), *_login("authorization", parts))
    proxy = urlsplit(proxy_url) if (proxy_url := outbound_proxy(origin)) else None
    secure = parts.scheme == "https"
    if proxy and not secure:
        headers += _login("proxy-authorization", proxy)
    return Server(host, port, secure, f"{parts.scheme}://{authority}", headers, proxy)


def _address(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _login(header: str, url: SplitResult) -> tuple[tuple[str, str], ...]:
    if url.username is None:
        return ()
    pair = unquote(f"{url.username}:{url.password or ''}")
    return ((header, f"Basic {base64.b64encode(pair.encode()).decode()}"),)


@functools.cache
def _tls() -> ssl.SSLContext:
    """The system's authorities, and the bundle that SDKs bring for a Python that has none."""
    context = ssl.create_default_context()
    with suppress(OSError):
        context.load_verify_locations(certifi.where())
    return context


class Relay:
    def __init__(self, client: Inbound, request: HttpRequest, pool: Pool, exchange: Exchange | None) -> None:
        self._client = client
        self._request = request
        self._pool = pool
        self._exchange = exchange
        self._upstream: Outbound | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._unsent: list[bytes] = []
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        self._held = b""
        self._encoding = self._error_type = b""
        self._has_head = self._has_length = self._is_complete = self._keep_alive = False

    def start(self, url: str, headers: dict[str, str], body: bytes) -> None:
        """`headers` hold none that concern only one connection."""
        request = self._request
        self._server, path = self._pool.locate(url)
        headers.update(self._server.headers)
        if not request.is_whole and "content-length" not in headers:
            headers["transfer-encoding"] = "chunked"
            body = _chunk(body)
        elif request.is_whole and (
            body or "content-length" in headers or "transfer-encoding" in request.headers
        ):
            headers["content-length"] = str(len(body))
        self._unsent.append(request.head(path, headers) + body)
        self._client.responder = self
        if connection := self._pool.take(self._server):
            self._send_on(connection)
            return
        if not request.is_whole:
            self.throttle_body(True)
        self._connecting = asyncio.get_running_loop().create_task(self._connect())

    def send_body(self, chunk: bytes) -> None:
        data = chunk if "content-length" in self._request.headers else _chunk(chunk)
        if self._upstream:
            self._upstream.transport.write(data)
        else:
            self._unsent.append(data)

    def throttle(self, paused: bool) -> None:
        if self._upstream:
            _set_paused(self._upstream.transport, paused)

    def throttle_body(self, paused: bool) -> None:
        if not self._request.is_whole:
            _set_paused(self._client.transport, paused)

    def abandon(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        self._settle(CLIENT_LEFT)
        self._release(reusable=False)

    def receive(self, data: bytes) -> None:
        assert self._parser
        is_valid = True
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            is_valid = False
        if not self._has_head:
            # Until the head is known to be HTTP, the client can still be given a proper error.
            self._held += data
            if not is_valid or len(self._held) > MAX_HEAD_BYTES:
                self._fail("what it sent is not HTTP")
            return
        if self._is_complete:
            self._settle(None)
        elif not is_valid:
            self._settle(UPSTREAM_BROKE)
        transport = self._client.transport
        if not transport.is_closing():
            transport.write(self._held + data)
        self._held = b""
        if self._is_complete or not is_valid:
            self._release(reusable=is_valid and self._keep_alive)

    def disconnected(self, error: Exception | None) -> None:
        if not self._has_head:
            self._fail(explain(error) if error else "it closed the connection")
            return
        # The client's connection closes at the same byte, so it sees a break exactly where there was one.
        self._settle(UPSTREAM_BROKE if error or self._has_length else None)
        if error and not self._has_length:
            self._client.reset()
        self._release(reusable=False)

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name == b"content-encoding":
            self._encoding = value
        elif name == b"x-amzn-errortype":
            self._error_type = value.partition(b":")[0]
        elif name in (b"content-length", b"transfer-encoding"):
            self._has_length = True

    def on_headers_complete(self) -> None:
        assert self._parser
        status = self._parser.get_status_code()
        if self._has_head:
            raise ValueError("a second response to one request")
        if status >= 200:
            self._has_head = True
            self._keep_alive = self._parser.should_keep_alive()
            self._is_complete = self._request.method == "HEAD"
            if self._exchange:
                stated = (each.decode("latin-1").strip() for each in (self._encoding, self._error_type))
                self._exchange.respond(status, *stated)

    def on_body(self, chunk: bytes) -> None:
        if self._exchange:
            self._exchange.feed(chunk)

    def on_message_complete(self) -> None:
        self._is_complete = self._has_head

    async def _connect(self) -> None:
        try:
            connection = await connect(self._server)
        except (OSError, ValueError) as error:
            self._fail(explain(error))
        else:
            self.throttle_body(False)
            self._send_on(connection)
        finally:
            self._connecting = None

    def _send_on(self, connection: Outbound) -> None:
        if connection.transport.is_closing():
            self._fail("it closed the connection")
            return
        self._upstream, connection.relay = connection, self
        connection.transport.write(b"".join(self._unsent))
        self._unsent.clear()

    def _fail(self, cause: str) -> None:
        reason = f"no response from {self._server.origin} ({cause})"
        self._settle(reason)
        if not self._client.transport.is_closing():
            self._client.refuse(502, reason)
        self._release(reusable=False)

    def _settle(self, interruption: str | None) -> None:
        if self._exchange:
            self._exchange.settle(interruption)

    def _release(self, *, reusable: bool) -> None:
        upstream, self._upstream, self._parser = self._upstream, None, None
        if upstream:
            upstream.relay = None
            # An upstream may answer before it has read the whole request.
            if reusable and self._request.is_whole and not upstream.transport.get_write_buffer_size():
                _set_paused(upstream.transport, False)
                self._pool.give_back(self._server, upstream)
            else:
                upstream.transport.abort()
        self._client.finish(reusable=reusable)


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _set_paused(transport: asyncio.Transport, paused: bool) -> None:
    if transport.is_closing():
        return
    if paused:
        transport.pause_reading()
    else:
        transport.resume_reading()
