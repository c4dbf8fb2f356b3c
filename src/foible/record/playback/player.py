"""Answer an application from a trace, and notice where it asks for something else."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from foible.data.patterns import UserPattern
from foible.messages.phrases import listed
from foible.outcome.tools import Toolbox
from foible.record.conversations import attachments_of, scenario_opened_by
from foible.record.exchange import Exchange
from foible.record.net import Response, error_response
from foible.record.playback.asked import Asked
from foible.record.playback.catalog import Catalog, Recorded
from foible.record.playback.forms import Form, sentences_of
from foible.record.playback.logins import TOKEN, TOKEN_PATH, lacks_key, made_up_google_login
from foible.record.playback.matching import Renaming
from foible.record.playback.references import references_in
from foible.record.playback.replies import reply_of, response_of, why_unplayable
from foible.report import WHOLE_SUITE
from foible.rules import Rules, ToolRule
from foible.trace.credentials import scrub_setup, take_credentials
from foible.trace.events import ToolCall
from foible.trace.fragments import fragments_of
from foible.trace.in_text import escapings_of
from foible.trace.keys import random_words
from foible.trace.names import scenario_of
from foible.trace.redact import Redactor, Unhidable, places_by_scenario
from foible.trace.run import FullRequest, Run
from foible.trace.sharing import STALE, is_instruction
from foible.trace.tags import (
    Places,
    hidden_as_in,
    readings_of,
    remembering,
    tag_of,
    tags_in,
)
from foible.trace.tool_errors import as_text
from foible.wire.values import Json

NOWHERE = "http://127.0.0.1:1"
"""As a target, it spares Azure and Vertex an address. A player that never asks live never connects."""
_CASES = (str, str.title, str.lower, str.upper)
_DRESS = re.compile(r"[ ()$€£¥₹-]")
"""What a model drops of an amount, an account or a telephone number when it passes one on."""
_NOT_HELD = error_response(400, "the trace does not hold this request, and no provider is asked.")
_STALE = "the recording was made with another prompt or other tools than its file now has, as after a merge"
_NOT_COMPARED = {
    "parts": "Earlier replies were compared only in their words and calls: {}. The recording lacks the rest, "
    "since it is an earlier release's or a signature was redacted.",
    "headers": "Headers that choose a model or a feature were not compared: {}. The recording is an earlier "
    "release's, which did not store them.",
}


class Miss(NamedTuple):
    """A request that the trace does not hold. One that is no model call has only its `path`."""

    path: str
    asked: Asked | None
    is_refused: bool
    unplayable: str = ""
    """Why the recorded reply will not do, if that is all that is wrong."""


@dataclass
class Heard:
    """What became of the requests of one of the application's runs."""

    sources: list[Recorded] = field(default_factory=list)
    renaming: Renaming = field(default_factory=dict)
    miss: Miss | None = None
    """The first, which explains the rest."""
    histories: dict[str, int] = field(default_factory=dict)
    """By id, a digest of the turns of each conversation that the provider keeps."""
    strayed: str = ""
    """Why a request that was played would have found something else at the provider."""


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
        error_pattern: str | None = None,
    ) -> None:
        self.asks_live = asks_live
        self.passes_on = asks_live
        """Whether requests that are no model call, such as for embeddings, go on to the provider."""
        runs = list(runs)
        self._catalog = catalog = Catalog(runs, ignored)
        self.by_scenario, self.leeway = catalog.by_scenario, catalog.leeway
        self.heard: defaultdict[str, Heard] = defaultdict(Heard)
        """By the id of the application's run. Requests outside any run are under the empty name."""
        self.refused: set[str] = set()
        """The scenarios with a request that neither the trace nor a provider answered."""
        self._disturbed = 0
        self._redactor = redactor
        self._unsettled: dict[Exchange, tuple[Recorded, Renaming, Json] | Miss] = {}
        self._google: dict[str, dict[str, str]] = {}
        self._served: dict[str, tuple[Recorded, int]] = {}
        """As in `Referred`, the ids that played replies have had."""
        places = places_by_scenario(runs)
        self._places = {scenario: Places(each) for scenario, each in places.items()}
        self._all_places = Places(chain.from_iterable(places.values()))
        # Any tool may turn out to be a write once it is compared.
        self._toolbox = Toolbox(Rules(tools={"*": ToolRule(effect="write")}), runs)
        self._error_pattern = UserPattern(error_pattern) if error_pattern else None

    @property
    def live(self) -> set[str]:
        """The scenarios that are no longer played."""
        return self._catalog.withdrawn

    @property
    def apis(self) -> set[str]:
        return {call.asked.api for call in self._catalog.calls}

    def notes(self) -> list[str]:
        """What the played requests were not compared in."""
        calls = [call for call in self._catalog.calls if call.plays]
        return [
            f"{note.format(listed(sorted(names), 5))} Record it again."
            for gap, note in _NOT_COMPARED.items()
            if (names := {call.run.scenario for call in calls if gap in call.not_compared})
        ]

    def has_failed(self, call: ToolCall) -> bool:
        """Whether a comparison could read its result as an error or a rejection."""
        is_error = call.error or (self._error_pattern and self._error_pattern.search(as_text(call.result)))
        return bool(is_error or self._toolbox.rejection(call))

    def google_variables(self, proxy_url: str, environ: Mapping[str, str]) -> dict[str, str]:
        """Vertex's SDKs do not start without credentials."""
        if proxy_url not in self._google:
            paths = {call.request.path for call in self._catalog.calls}
            self._google[proxy_url] = made_up_google_login(
                paths, proxy_url, environ, asks_live=self.asks_live, owner=self
            )
        return self._google[proxy_url]

    @contextmanager
    def excusing(self, failure: type[Exception]) -> Iterator[None]:
        """Swallow a failure that playback may have caused, by refusing a request or by going live midway."""
        before = self._disturbed
        try:
            yield
        except failure as error:
            if self._disturbed == before or isinstance(error, Unhidable):
                raise

    def answer(self, exchange: Exchange | None, run: str | None, path: str) -> Response | None:
        """None for a request that is to go on to the provider. One without an exchange is no model call."""
        if path == TOKEN_PATH:
            return TOKEN
        if exchange is None:
            if not self.passes_on:
                self._miss(run, Miss(path.partition("?")[0], None, is_refused=True))
            return None if self.passes_on else _NOT_HELD
        if response := self._response_to(exchange):
            exchange.respond(response.status, "")
            exchange.feed(response.body)
            exchange.settle(None)
        return response

    def settle(self, exchange: Exchange) -> None:
        """Which run a request belongs to is known once it is recorded."""
        found = self._unsettled.pop(exchange, None)
        if isinstance(found, Miss):
            self._miss(exchange.run_id, found)
        elif found:
            heard = self.heard[exchange.run_id or ""]
            call, renaming, setup = found
            heard.sources.append(call)
            heard.renaming |= renaming
            heard.strayed = heard.strayed or self._catalog.state.change_in(setup, call, heard.histories)

    def _response_to(self, exchange: Exchange) -> Response | None:
        setup, messages = exchange.api.split(exchange.body)
        hidden: Renaming = {}
        sent = FullRequest(exchange.api.name, take_credentials(exchange.path)[0], setup, messages)
        served = list(map(self._served.get, references_in(sent)))
        for request in self._redacted(sent, exchange.run, hidden):
            # A rule may hide an id, so the two are paired by their order.
            referred = {name: to for name, to in zip(references_in(request), served, strict=False) if to}
            asked, found = self._catalog.look_up(request, exchange.run, referred)
            if found:
                break
        unplayable = ""
        if found:
            call, renaming = found
            if self._all_places and (lost := tags_in(call.step.said) - hidden.keys()):
                # A request may hold a number as text, a value unescaped or whole, or an unmarked key.
                values = [
                    each for text in hidden.values() if type(text) is str for each in _spellings_of(text)
                ]
                values += random_words(as_text([request.setup, request.messages]))
                hidden |= {tag: value for value in values if (tag := tag_of(value)) in lost}
            todays = {old: hidden.get(new, new) for old, new in renaming.items()}
            reply = reply_of(call, hidden | todays)
            unplayable = _STALE if STALE in call.run.meta else why_unplayable(setup, messages, reply)
            if not unplayable:
                self._unsettled[exchange] = call, renaming, request.setup
                was = call.request.setup.get("store")
                call.is_stored = setup.get("store") is not False or was is False
                self._catalog.play(call, exchange.run)
                names = exchange.api.ids_served(reply, exchange.body)
                self._served |= {name: (call, item) for item, name in enumerate(names)}
                return response_of(reply, exchange)
        is_refused = not self.asks_live or lacks_key(exchange)
        if self._all_places and self._redactor.has_fields:
            asked = self._without_hidden(exchange, asked, is_refused=is_refused)
        self._unsettled[exchange] = Miss(request.path.partition("?")[0], asked, is_refused, unplayable)
        return _NOT_HELD if is_refused else None

    def _without_hidden(self, exchange: Exchange, asked: Asked, *, is_refused: bool) -> Asked:
        """A run that stops here never comes to the fields that would show which of its values to hide."""
        setup, messages = exchange.api.split(exchange.body)
        turns, attached = exchange.api.history(messages), attachments_of(setup, messages)
        name = exchange.run or scenario_opened_by(setup, turns, attached, self._redactor)
        known = set(Form([call.asked for call in self.by_scenario.get(scenario_of(name), ())]).sentences)
        tags = " ".join(tags_in(list(known)))

        def hide(value: Any) -> Any:
            if type(value) is dict:
                return {key: hide(item) for key, item in value.items()}
            if type(value) is not str:
                return list(map(hide, value)) if type(value) is list else value
            return "".join(
                each if each in known else hidden_as_in(tags, each) for each in sentences_of(value)
            )

        if is_refused:
            # The rest stays, since its conversation is known by it.
            stored = [hide(each) if is_instruction(each) else each for each in messages]
            exchange.body = exchange.api.join(hide(setup), stored)
        return asked._replace(setup=hide(asked.setup), messages=hide(asked.messages))

    def _miss(self, run: str | None, miss: Miss) -> None:
        heard = self.heard[run or ""]
        heard.miss = heard.miss or miss
        self._disturbed += miss.is_refused or bool(heard.sources)
        (self.refused if miss.is_refused else self.live).add(scenario_of(run) if run else WHOLE_SUITE)

    def _redacted(self, request: FullRequest, run: str | None, hidden: Renaming) -> Iterator[FullRequest]:
        """As the trace may hold it. `hidden` gets the value behind each tag, to put back into the reply."""
        yield from self._with_marks(request, run, hidden, {})
        # The recording shows which values of the environment had a tag in its run.
        tags = self._places.get(scenario_of(run or ""), self._all_places).tags
        said = [request.path, request.setup, request.messages]
        if tags and (marks := self._redactor.secrets.marks_among(tags, said)):
            hidden |= {tag: secret for secret, tag in marks.items()}
            yield from self._with_marks(request, run, hidden, marks)

    def _with_marks(
        self, request: FullRequest, run: str | None, hidden: Renaming, marks: dict[str, str]
    ) -> Iterator[FullRequest]:
        redactor, parts = self._redactor.for_run(), dict[str, Any]()
        redactor.secrets.marks = marks
        with remembering(hidden):
            said = list(map(redactor.value, [scrub_setup(request.setup), *request.messages]))
            # In order, as they were written: a key is hidden from where it is first known as one.
            setup, *messages = map(redactor.secrets.value, said)
            path = redactor.secrets.text(redactor.text(request.path))
        with remembering(parts):
            for part in redactor.parts_met():
                for spelling in (part.lower(), part.upper(), *readings_of(part)):
                    tag_of(spelling)
        hidden |= parts | hidden
        yield FullRequest(request.api, path, setup, messages)
        # The recording also hides a field's value wherever its run repeated it.
        if places := self._places.get(scenario_of(run or ""), self._all_places):
            with remembering(hidden):
                setup, *messages = (redactor.as_recorded(each, places) for each in (setup, *messages))
                path = redactor.as_recorded(path, places, "path")
            yield FullRequest(request.api, path, setup, messages)


def _spellings_of(value: str) -> list[Any]:
    """The forms in which a model passes it on."""
    texts = [value, *(way(part) for part in fragments_of(value) for way in _CASES)]
    if any(map(str.isdigit, value)):
        texts += [bare := _DRESS.sub("", value), bare.removeprefix("+")]
    return [each for text in dict.fromkeys(texts) for each in (*escapings_of(text), *readings_of(text))]
