"""Forward each request once, within the cost limit, and have the model calls among them recorded."""

import re
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from foible.data.json_values import load
from foible.errors import FoibleError
from foible.record.exchange import CLIENT_LEFT, Exchange, read_request
from foible.record.net import HttpRequest, Inbound, Pool, Relay
from foible.record.open_runs import OpenRuns
from foible.record.options import Meter, RecordOptions
from foible.record.unrecorded import route_of, tally
from foible.record.upstreams import Rewriter, UpstreamRequest, Upstreams, parse_address, secrets_in
from foible.trace.credentials import keys_in_path, logins_in, remember_secrets, take_credentials
from foible.wire import api_for
from foible.wire.api import Api
from foible.wire.prices import unpriced

_MOST_MODELS = 1000


class Proxy:
    def __init__(
        self, upstreams: Upstreams, rewriter: Rewriter | None, open_runs: OpenRuns, options: RecordOptions
    ) -> None:
        self.pool = Pool()
        self.unsettled: set[Exchange] = set()
        self._upstreams = upstreams
        self._rewriter = rewriter
        self._open_runs = open_runs
        self._summary = open_runs.summary
        self._options = options
        self._player = options.player
        self._gate = options.meter and CostGate(options.meter)

    def handle(self, client: Inbound, request: HttpRequest) -> None:
        if _is_from_a_web_page(request.headers):
            return self._refuse(client, 403, "the proxy serves programs on this machine, not web pages.")
        if "upgrade" in request.headers:
            self._leave_out(request, parse_address(request.path).path)
            return self._refuse(client, 400, "WebSockets cannot be recorded: call the API over plain HTTP.")
        if not request.path.startswith("/"):
            return self._refuse(
                client, 400, "this is no general HTTP proxy: use its address as the base URL."
            )
        address = self._upstreams.as_meant(parse_address(request.path), request.headers)
        api = api_for(address.path) if request.method == "POST" else None
        try:
            url = self._upstreams.url(address, api, request.headers)
        except FoibleError as reason:
            self._leave_out(request, address.path)
            return self._refuse(client, 421, " ".join(str(reason).splitlines()))
        outbound = UpstreamRequest(url, address.path, _for_upstream(request.headers), request.body)
        exchange = None
        named = self._options.names_in_headers and _run_name(request.headers)
        run = named or address.run or self._options.run
        if api:
            try:
                exchange, outbound = self._observe(api, outbound, run)
                run = exchange.run = self._open_runs.run_of(exchange, request.headers)
            except FoibleError as reason:
                return self._halt(client, run, reason)
            except (ValueError, RecursionError) as problem:
                note = f"a call to {api.name} passed through unrecorded: {problem}."
                self._summary.note(note, note)
        if self._player and (response := self._player.answer(exchange, run, address.path)):
            return client.answer(response)
        return self._forward(client, request, outbound, exchange, run)

    def _forward(
        self,
        client: Inbound,
        request: HttpRequest,
        outbound: UpstreamRequest,
        exchange: Exchange | None,
        run: str | None,
    ) -> None:
        leave_out = partial(self._leave_out, request, outbound.path)
        if refusal := self._upstreams.refusal(outbound.url, outbound.headers):
            self.unsettled.discard(exchange)
            leave_out()
            return self._refuse(client, 421, refusal)
        if exchange is None:
            self._summary.unrecorded += 1
        # A background request gets a ticket, and its reply is fetched by calls that are not recorded.
        if exchange is None or (exchange.body.get("background") and not exchange.body.get("stream")):
            leave_out()
        try:
            outbound.headers = self._upstreams.signed(
                request.method, outbound.url, outbound.headers, outbound.body
            )
        except FoibleError as reason:
            self.unsettled.discard(exchange)
            return self._halt(client, run, reason)
        relay = Relay(client, request, self.pool, exchange)
        send = partial(relay.start, outbound.url, outbound.headers, outbound.body)
        if not (self._gate and exchange):
            return send()
        client.responder = waiting = Waiting(exchange, send, partial(self._turn_away, client, exchange))
        return self._gate.enter(waiting)

    def _turn_away(self, client: Inbound, exchange: Exchange, reason: FoibleError) -> None:
        client.responder = None
        self.unsettled.remove(exchange)
        self._halt(client, exchange.run, reason)

    def _halt(self, client: Inbound, run: str | None, reason: FoibleError) -> None:
        # An agent that is being stopped gets no answer, so it cannot act on an error of our making.
        if not self._summary.halt.at(run, reason):
            self._refuse(client, 400, " ".join(str(reason).splitlines()))

    def _leave_out(self, request: HttpRequest, path: str) -> None:
        api = api_for(path) if request.method == "POST" else None
        remember_secrets(secrets_in(request.headers) + take_credentials(path)[1])
        is_call = bool(api) or "upgrade" in request.headers
        route = route_of(request, path, self._open_runs.redactor, is_model_call=is_call)
        tally(self._summary.left_out, route)
        if self._options.on_unrecorded:
            self._options.on_unrecorded(route)
        if route.is_model_call and not api:
            self._summary.note(route.path, f"{route.path} looks like a model call, and cannot be recorded.")

    def _refuse(self, client: Inbound, status: int, reason: str) -> None:
        self._summary.note(reason, f"a request was refused: {reason}")
        client.refuse(status, reason)

    def _observe(
        self, api: Api, outbound: UpstreamRequest, run: str | None
    ) -> tuple[Exchange, UpstreamRequest]:
        plain, body = read_request(outbound.body, outbound.headers.get("content-encoding", ""))
        secrets = secrets_in(outbound.headers) + take_credentials(outbound.path)[1]
        model = api.model_of(outbound.path, body)
        if model and len(self._summary.models) < _MOST_MODELS:
            self._summary.models.add(model)
        if self._rewriter and self._rewriter.applies_to(model):
            outbound = self._rewriter.rewrite(api, outbound, plain)
            body = load(outbound.with_keys or outbound.body)
            secrets += secrets_in(outbound.headers)
            self._summary.rewritten += 1
        elif self._rewriter and not model:
            self._summary.note("no model", "a request names no model, so it is sent on as it is.")
        secrets += logins_in(outbound.url)
        secrets += [key for key in keys_in_path(outbound.url) if key not in outbound.path]
        url, retries = outbound.url.partition("?")[0], _retries_taken(outbound.headers)
        body = api.with_headers(body, outbound.headers)
        exchange = Exchange(api, outbound.path, body, run, url, secrets, retries, self._record)
        self.unsettled.add(exchange)
        return exchange, outbound

    def _record(self, exchange: Exchange, interruption: str | None) -> None:
        self._open_runs.record(exchange, interruption)
        if self._player:
            self._player.settle(exchange)
        self.unsettled.remove(exchange)
        if self._gate:
            self._gate.leave(exchange)


_RUN_HEADERS = ("x-foible-run", "x-whatbroke-run")
_ONE_HOP = ("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade")
_NOT_FORWARDED = frozenset((*_ONE_HOP, *_RUN_HEADERS, "proxy-authorization"))
# Docker Desktop reaches the host's loopback under the last name, which no public DNS can claim.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\]|0\.0\.0\.0|host\.docker\.internal)(:\d+)?", re.I)


def _is_from_a_web_page(headers: Mapping[str, str]) -> bool:
    """Browsers mark what pages send, and a page that points its own name at loopback sends that as Host."""
    if "origin" in headers or "sec-fetch-site" in headers:
        return True
    return not _LOCAL_HOST.fullmatch(headers.get("host", "localhost"))


def _run_name(headers: Mapping[str, str]) -> str | None:
    name = next(filter(None, map(headers.get, _RUN_HEADERS)), "").strip()
    try:
        return name.encode("latin-1").decode() or None
    except UnicodeDecodeError:
        # Some clients send Latin-1.
        return name


def _for_upstream(headers: Mapping[str, str]) -> dict[str, str]:
    forwarded = {name: value for name, value in headers.items() if name not in _NOT_FORWARDED}
    # Of the encodings that clients accept, gzip is the one that every Python can read.
    forwarded["accept-encoding"] = "gzip" if "gzip" in headers.get("accept-encoding", "") else "identity"
    return forwarded


def _retries_taken(headers: Mapping[str, str]) -> int | None:
    """What the OpenAI and Anthropic SDKs say of each attempt. None from a client that does not say."""
    taken = headers.get("x-stainless-retry-count", "")
    return int(taken) if taken.isdecimal() and len(taken) < 9 else None


class Waiting(NamedTuple):
    """A call at the gate. Until it is sent, it stands in for the relay of its client."""

    exchange: Exchange
    send: Callable[[], None]
    refuse: Callable[[FoibleError], None]

    def abandon(self) -> None:
        self.exchange.settle(CLIENT_LEFT)

    def send_body(self, chunk: bytes) -> None:
        """The body of a model call has been read whole."""

    def throttle(self, paused: bool) -> None:
        """No response is under way."""


class CostGate:
    """Keeps the cost limit. A call that may not fit waits for those under way, whose cost decides."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._waiting: dict[Exchange, Waiting] = {}
        self._open: set[Exchange] = set()
        self._unpriced: set[str] = set()

    def enter(self, call: Waiting) -> None:
        if call.exchange.api.vendor.sells_tokens:
            self._waiting[call.exchange] = call
            self._let_through()
        else:
            call.send()

    def leave(self, exchange: Exchange) -> None:
        self._waiting.pop(exchange, None)
        if exchange in self._open:
            self._open.remove(exchange)
            if call := exchange.call:
                self._meter.add(_model_of(exchange), call)
                if (
                    call.cost_usd is None
                    and call.tokens
                    and None not in (call.tokens.input, call.tokens.output)
                ):
                    self._unpriced.add(_model_of(exchange))
            self._let_through()

    def _let_through(self) -> None:
        while self._waiting:
            exchange = next(iter(self._waiting))
            model = _model_of(exchange)
            if self._meter.has_room(model, len(self._open)):
                self._open.add(exchange)
                # The wait is no part of the model's latency.
                exchange.started = time.perf_counter()
                self._waiting.pop(exchange).send()
            elif self._open:
                return
            else:
                reason = unpriced(model) if model in self._unpriced else self._meter.exhausted(model)
                self._waiting.pop(exchange).refuse(reason)


def _model_of(exchange: Exchange) -> str:
    return exchange.model or "the model"
