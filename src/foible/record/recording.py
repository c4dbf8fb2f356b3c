"""A proxy that listens on loopback, on a thread of its own, and writes one trace."""

import asyncio
import contextvars
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from os import PathLike
from typing import Self

from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.record.exchange import RECORDING_ENDED
from foible.record.net import Inbound, explain
from foible.record.open_runs import Listener, OpenRuns
from foible.record.options import DEFAULT_PORT, RecordOptions
from foible.record.proxy import Proxy
from foible.record.servers import SERVERS
from foible.record.upstreams import Rewriter, Upstreams
from foible.trace.events import ROUTING
from foible.trace.redact import Redactor
from foible.trace.write import TraceWriter
from foible.wire.prices import load_table
from foible.wire.servers import servers_of
from foible.wire.vendors import is_vendors_own

_log = logging.getLogger(__name__)
_BACKLOG = 2048
_OPEN_FILES = 10_240
_GRACE_SECONDS = 2.0


class Recording:
    def __init__(
        self,
        out: str | PathLike[str],
        options: RecordOptions,
        environ: Mapping[str, str] = os.environ,
        listener: Listener | None = None,
    ) -> None:
        # A conversation that is played has its recorded name from its first request on.
        played = options.player.by_scenario.values() if options.player else ()
        runs = (call.run for calls in played for call in calls if not call.previous)
        self.redactor = redactor = Redactor(options.redact, environ).hiding_as(runs)
        rewriter = Rewriter(options.model, options, environ) if options.model else None
        with ExitStack() as undo:
            listening = undo.enter_context(_listen(options.port))
            port = listening.getsockname()[1]
            self.url = f"http://127.0.0.1:{port}"
            self.upstreams = Upstreams(options, environ, port)
            servers = {"*": options.model_target or options.target, **self.upstreams.configured}
            own_servers = [name for name, url in servers.items() if url and not is_vendors_own(f"{url}/")]
            meta = {"own_servers": own_servers} if own_servers else {}
            asked_at = {SERVERS: servers_of(servers["*"], environ), ROUTING: True}
            self._writer = undo.enter_context(TraceWriter(out, redactor))
            self.open_runs = OpenRuns(self._writer, redactor, options, listener, {**meta, **asked_at})
            self.summary = self.open_runs.summary
            load_table()
            _allow_many_connections()
            self._loop = _new_loop()
            self._stop = asyncio.Event()
            self._proxy = Proxy(self.upstreams, rewriter, self.open_runs, options)
            self._thread = threading.Thread(
                target=contextvars.copy_context().run,
                args=(self._loop.run_until_complete, self._serve(listening)),
                name="foible",
                daemon=True,
            )
            self._thread.start()
            undo.pop_all()

    def settle(self, run: str | None = None) -> None:
        """Give calls under way, of one run or of all, a moment to finish or be abandoned by their client."""
        deadline = time.monotonic() + _GRACE_SECONDS
        while late := [call for call in self._proxy.unsettled.copy() if run in (None, call.run)]:
            if time.monotonic() > deadline:
                for call in late:
                    self._loop.call_soon_threadsafe(call.settle, RECORDING_ENDED)
            time.sleep(0.002)

    @property
    def is_busy(self) -> bool:
        return bool(self._proxy.unsettled)

    def has_call_under_way(self, run: str | None) -> bool:
        return any(call.run == run for call in self._proxy.unsettled.copy())

    def close(self, *, interrupted: bool = False) -> None:
        if self._loop.is_closed():
            return
        self.settle()
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()
        self.open_runs.end_all(interrupted=interrupted)
        self.open_runs.flush()
        self._writer.close()
        self.summary.unused_rules = self.redactor.unused()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(interrupted=error_type is not None)
        if error_type is KeyboardInterrupt and self.summary.exchanges:
            _log.info("%s", self.summary.describe())

    async def _serve(self, listening: socket.socket) -> None:
        clients: set[Inbound] = set()
        server = await self._loop.create_server(
            lambda: Inbound(self._proxy.handle, clients), sock=listening, backlog=_BACKLOG
        )
        await self._stop.wait()
        server.close()
        while clients or len(asyncio.all_tasks()) > 1:
            for client in list(clients):
                client.transport.abort()
            await asyncio.sleep(0)
        self._proxy.pool.close()
        # Transports close on the loop's next turn.
        await asyncio.sleep(0)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(FoibleError):
            return _listen(DEFAULT_PORT)
    try:
        listening = socket.create_server(("127.0.0.1", port or 0), backlog=_BACKLOG)
    except OSError as error:
        raise FoibleError(
            f"cannot listen on port {port}: {explain(error)}.",
            f"Stop the program that uses it, or choose another with {setting('port')} (0 picks a free one).",
        ) from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listening


def _new_loop() -> asyncio.AbstractEventLoop:
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop()
    return uvloop.new_event_loop()


def _allow_many_connections() -> None:
    """Each stream takes two sockets, and shells allow as few as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
