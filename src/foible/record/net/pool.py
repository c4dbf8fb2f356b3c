"""Connections to upstreams, direct or through the user's own HTTP proxy, kept for the next request."""

import asyncio
import base64
import errno
import functools
import ssl
import time
from collections import defaultdict, deque
from contextlib import suppress
from typing import NamedTuple, Protocol, cast
from urllib.parse import SplitResult, unquote, urlsplit

import certifi

from foible.wire.http_proxy import outbound_proxy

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


class Receiver(Protocol):
    def receive(self, data: bytes) -> None: ...

    def disconnected(self, error: Exception | None) -> None: ...

    def throttle_body(self, paused: bool) -> None: ...


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self) -> None:
        self.receiver: Receiver | None = None
        self.idle_since = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.receiver:
            self.receiver.receive(data)
        else:
            self.transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.receiver:
            self.receiver.disconnected(exc)

    def pause_writing(self) -> None:
        if self.receiver:
            self.receiver.throttle_body(True)

    def resume_writing(self) -> None:
        if self.receiver:
            self.receiver.throttle_body(False)


class Pool:
    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._idle: defaultdict[str, deque[Connection]] = defaultdict(deque)
        self._persistent: set[str] = set()

    def locate(self, url: str) -> tuple[Server, str]:
        """The server at a URL, and what to put in the request line."""
        cut = url.index("/", url.index("//") + 2)
        server = self._servers.get(url[:cut]) or self._servers.setdefault(url[:cut], _server(url[:cut]))
        return server, server.origin + url[cut:] if server.proxy and not server.secure else url[cut:]

    def take(self, server: Server) -> Connection | None:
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

    def give_back(self, server: Server, connection: Connection) -> None:
        connection.idle_since = time.monotonic()
        self._idle[server.origin].append(connection)

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().transport.abort()


async def connect(server: Server) -> Connection:
    """Raises OSError."""
    loop = asyncio.get_running_loop()
    async with asyncio.timeout(_CONNECT_SECONDS):
        if server.proxy and server.proxy.scheme != "http":
            raise OSError(f"a {server.proxy.scheme}:// proxy cannot be used, only an http:// one")
        if server.proxy and server.secure:
            return await _tunnel(server, server.proxy)
        host, port = _address(server.proxy) if server.proxy else (server.host, server.port)
        tls = _tls() if server.secure else None
        _, connection = await loop.create_connection(Connection, host, port, ssl=tls)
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


async def _tunnel(server: Server, proxy: SplitResult) -> Connection:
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
        connection = Connection()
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
