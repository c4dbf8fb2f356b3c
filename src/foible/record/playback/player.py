"""Find the recorded reply to each request, and remember the requests that have none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from foible.record.exchange import Exchange
from foible.record.net.inbound import Response, error_response
from foible.record.playback.keys import lacks_key
from foible.record.playback.matching import Asked, Renaming, asked_in, renaming_between
from foible.record.playback.replies import reply_of, response_of
from foible.report import WHOLE_SUITE
from foible.trace.names import scenario_of
from foible.trace.redact import Redactor, scrub_setup
from foible.trace.run import FullRequest, Run
from foible.trace.steps import Step, steps_of
from foible.trace.stop_reasons import Stop, meaning_of
from foible.wire import APIS
from foible.wire.api import Api

NOWHERE = "http://127.0.0.1:1"
"""As a target, it spares Azure and Vertex an address. A player that never asks live never connects."""
_NOT_HELD = error_response(400, "the trace does not hold this request, and no provider is asked.")
_PLAYED_ID = re.compile(r"resp_played_(\d+)")


@dataclass(eq=False)
class Recorded:
    """One model call of the trace."""

    run: Run
    step: Step
    asked: Asked
    previous: "Recorded | None"
    """The last call before it that the model answered."""
    number: int
    plays: int = 0


class Miss(NamedTuple):
    """A request that the trace does not hold. One that is no model call has only its `path`."""

    path: str
    asked: Asked | None
    is_refused: bool


@dataclass
class Heard:
    """What became of the requests of one of the application's runs."""

    sources: list[Recorded] = field(default_factory=list)
    miss: Miss | None = None
    """The first, which explains the rest."""


class Player:
    """Used on the proxy's thread while a command runs, and read when it has ended.

    With `asks_live`, a request that the trace does not hold goes on to the provider, and so does the rest of
    its scenario. Without, it is refused.
    """

    def __init__(
        self,
        runs: Iterable[Run],
        redactor: Redactor,
        *,
        ignored: Collection[str] = (),
        asks_live: bool = False,
    ) -> None:
        self.asks_live = asks_live
        self.by_scenario: defaultdict[str, list[Recorded]] = defaultdict(list)
        self.heard: defaultdict[str, Heard] = defaultdict(Heard)
        """By the id of the application's run. Requests outside any run are under the empty name."""
        self.live: set[str] = set()
        """The scenarios that are no longer played."""
        self.refused: set[str] = set()
        """The scenarios with a request that neither the trace nor a provider answered."""
        self._disturbed = 0
        self._redactor = redactor
        self._ignored = ignored
        self._calls: list[Recorded] = []
        self._by_shape: defaultdict[tuple[str, str, int], list[Recorded]] = defaultdict(list)
        self._unsettled: dict[Exchange, Recorded | Miss] = {}
        self._latest: dict[str | None, Run] = {}
        for run in runs:
            self._add(run)

    @property
    def apis(self) -> set[str]:
        return {api for api, _, _ in self._by_shape}

    @contextmanager
    def excusing(self, failure: type[Exception]) -> Iterator[None]:
        """Swallow a failure that playback may have caused, by refusing a request or by going live midway."""
        before = self._disturbed
        try:
            yield
        except failure:
            if self._disturbed == before:
                raise

    def answer(self, exchange: Exchange | None, run: str | None, path: str) -> Response | None:
        """None for a request that is to go on to the provider. One without an exchange is no model call."""
        if exchange is None:
            if not self.asks_live:
                self._miss(run, Miss(path.partition("?")[0], None, is_refused=True))
            return None if self.asks_live else _NOT_HELD
        if response := self._response_to(exchange):
            exchange.respond(response.status, "")
            exchange.feed(response.body)
            exchange.settle(None)
        return response

    def settle(self, exchange: Exchange) -> None:
        """Which run a request belongs to is known once it is recorded."""
        found = self._unsettled.pop(exchange, None)
        if isinstance(found, Recorded):
            self.heard[exchange.run_id or ""].sources.append(found)
        elif found:
            self._miss(exchange.run_id, found)

    def _response_to(self, exchange: Exchange) -> Response | None:
        setup, messages = exchange.api.split(exchange.body)
        hidden: Renaming = {}
        request = self._redacted(FullRequest(exchange.api.name, exchange.path, setup, messages), hidden)
        asked = asked_in(request, self._ignored)
        if found := self._find(asked, exchange.run, exchange.api.link(setup)):
            call, renaming = found
            call.plays += 1
            self._unsettled[exchange], self._latest[exchange.run] = call, call.run
            reply = reply_of(call.step, f"resp_played_{call.number}", hidden | renaming)
            return response_of(reply, exchange)
        is_refused = not self.asks_live or lacks_key(exchange)
        self._unsettled[exchange] = Miss(request.path, asked, is_refused)
        return _NOT_HELD if is_refused else None

    def _find(self, asked: Asked, run: str | None, link: str | None) -> tuple[Recorded, Renaming] | None:
        if run and scenario_of(run) in self.live:
            return None
        played = _PLAYED_ID.fullmatch(link or "")
        wanted = [
            call for call in self._by_shape.get(_shape(asked), []) if call.run.scenario not in self.live
        ]
        for call in sorted(
            wanted, key=lambda call: self._rank(call, run, int(played[1]) if played else None)
        ):
            if (renaming := renaming_between(call.asked, asked)) is not None:
                return call, renaming
        return None

    def _miss(self, run: str | None, miss: Miss) -> None:
        heard = self.heard[run or ""]
        heard.miss = heard.miss or miss
        self._disturbed += miss.is_refused or bool(heard.sources)
        (self.refused if miss.is_refused else self.live).add(scenario_of(run) if run else WHOLE_SUITE)

    def _add(self, run: Run) -> None:
        previous = None
        for step in steps_of(run, with_failures=True):
            if step.request and step.request.api in APIS and not _is_paused(step, APIS[step.request.api]):
                call = Recorded(run, step, asked_in(step.request, self._ignored), previous, len(self._calls))
                self._calls.append(call)
                self._by_shape[_shape(call.asked)].append(call)
                self.by_scenario[run.scenario].append(call)
                previous = previous if step.call.error else call

    def _rank(self, call: Recorded, run: str | None, link: int | None) -> tuple[Any, ...]:
        """Of equal requests, prefer the next one of the sample under way, then the least played sample."""
        is_due = call.previous is not None and call.previous.plays > call.plays
        return (
            link is not None and (call.previous is None or call.previous.number != link),
            run is not None and call.run.scenario != scenario_of(run),
            bool(call.step.call.error),
            not is_due,
            not (is_due and call.run is self._latest.get(run)),
            call.plays,
        )

    def _redacted(self, request: FullRequest, hidden: Renaming) -> FullRequest:
        """As the trace would hold it. `hidden` gets the value behind each tag, to put back into the reply."""
        with self._redactor.remembering(hidden):
            setup, messages = self._redactor.value([scrub_setup(request.setup), request.messages])
        return FullRequest(request.api, request.path.partition("?")[0], setup, messages)


def _is_paused(step: Step, api: Api) -> bool:
    """The step that ends such a reply holds all of it, and answers the first request too."""
    return bool(api.continuation_field) and meaning_of(step.call.stop_reason) is Stop.PAUSED


def _shape(asked: Asked) -> tuple[str, str, int]:
    return asked.api, asked.model, len(asked.messages)
