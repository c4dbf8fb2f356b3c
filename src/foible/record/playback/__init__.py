"""Answer an application from a trace, and notice where it asks for something else."""

import json
import os
import re
import tempfile
import weakref
from collections import ChainMap, Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin

from msgspec.structs import replace

from foible.data.patterns import UserPattern
from foible.errors import FoibleError
from foible.messages.phrases import listed, one_line
from foible.outcome.tools import Toolbox
from foible.record.conversations import attachments_of, scenario_opened_by
from foible.record.exchange import UPSTREAM_BROKE, Exchange
from foible.record.net import Response, error_response
from foible.record.playback.matching import (
    Asked,
    Form,
    Leeway,
    Mask,
    Renaming,
    abridged,
    all_asked_in,
    has_spaces,
    own_spaces,
    sentences_of,
    trimmed,
    words_of,
)
from foible.record.playback.references import Referents, references_in
from foible.report import WHOLE_SUITE
from foible.rules import Rules, ToolRule
from foible.trace.credentials import scrub_setup, take_credentials
from foible.trace.events import COPY, Output, Tokens, ToolCall
from foible.trace.in_text import escapings_of
from foible.trace.keys import random_words
from foible.trace.names import scenario_of
from foible.trace.redact import Redactor, Unhidable, places_by_scenario
from foible.trace.run import FullRequest, Run, Step, copy_of, steps_of
from foible.trace.sharing import STALE, is_instruction
from foible.trace.stop_reasons import BROKE_OFF, Stop, meaning_of
from foible.trace.tags import (
    REST,
    TAG,
    Places,
    hidden_as_in,
    is_tag,
    readings_of,
    remembering,
    tag_of,
    tags_in,
)
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.cloud import MADE_UP_KEY, Google, has_aws_credentials
from foible.wire.parts import as_spelled
from foible.wire.reader import CUT_SHORT
from foible.wire.reply import Call, Reply, Usage
from foible.wire.values import Json, at
from foible.wire.vendors import BEDROCK, VENDORS, is_vendors_own

NOWHERE = "http://127.0.0.1:1"
"""As a target, it spares Azure and Vertex an address. A player that never asks live never connects."""
_NOT_HELD = error_response(400, "the trace does not hold this request, and no provider is asked.")
_STALE = "the recording was made with another prompt or other tools than its file now has, as after a merge"
_TOKEN_PATH = "/foible-token"
_TOKEN = Response(
    200, "application/json", json.dumps({"access_token": MADE_UP_KEY, "expires_in": 3600}).encode()
)
_PROJECT = re.compile(r"/projects/([^/]+)/locations/")
_MOST_TRIED = 50
_NOT_KEPT = {
    **dict.fromkeys(("logprobs", "top_logprobs", "generationConfig.responseLogprobs"), "True|[1-9]"),
    **dict.fromkeys(("n", "generationConfig.candidateCount"), "[2-9]|1[0-9]"),
    **dict.fromkeys(
        ("include", "modalities", "generationConfig.responseModalities"), "logprobs|'audio'|'image'"
    ),
}
"""The fields, and their values, by which a request asks for more than a trace may hold of a reply."""
_BROKEN_BASE64 = re.compile(rf"[\w+/-]{{24}}{TAG.pattern}|{TAG.pattern}[\w+/-]{{24}}")
_QUOTED = 60


@dataclass(eq=False)
class Recorded:
    """One model call of the trace."""

    run: Run
    step: Step
    request: FullRequest
    previous: "Recorded | None"
    """The last call before it that the model answered."""
    number: int
    place: int
    """How many calls of its run the model had answered."""
    call_numbers: dict[str, int]
    """By id, the tool calls of its run."""
    has_parts: bool
    """Whether its run's replies can be served with their reasoning and other parts."""
    untrimmed: Asked = field(init=False)
    asked: Asked = field(init=False)
    spaces: Mapping[int, str | None] = field(default_factory=dict)
    """Around the texts that the application wrote as the assistant's."""
    referents: "_Referred" = field(default_factory=dict)
    """Empty where the trace does not say what its ids refer to."""
    meaning: str = ""
    """Names its reply, once a request refers to it. Equal for the same reply to the same conversation."""
    is_abridged: bool = False
    """It sent back parts that cannot be served, so `asked` is without them."""
    link: int | None = None
    """Without `referents`: which, in order, of the replies that its run went on from it goes on from."""
    continued_as: int | None = None
    """The `link` of the calls that have been played as going on from it."""
    is_stored: bool = True
    """False if the provider, asked as it now was, would no longer keep the reply."""
    key: int = 0
    """Equal for calls that ask the same."""
    plays: int = 0
    following: list["Recorded"] = field(default_factory=list)
    queues: list["_Queue"] = field(default_factory=list)

    def takes(self, referred: "_Referred", chosen: Collection[str]) -> bool:
        """Whether it may refer to these played things, and to those whose ids somebody has `chosen`."""
        if not all(call.is_stored for call, _ in referred.values()):
            return False
        if chosen and not set(chosen) <= set(references_in(self.request)):
            return False
        if not self.referents and (linked := _linked(referred)):
            # All that is known is that one reply cannot stand for two that its run went on from.
            linked.continued_as = self.link if linked.continued_as is None else linked.continued_as
            return linked.continued_as == self.link
        return True

    def had_no_ids(self) -> bool:
        """A trace gives every tool call an id. Gemini may not, which shows when the calls are sent back."""
        request = self.following[0].step.request if self.following else None
        turns = APIS[request.api].history(request.messages) if request else []
        calls = next((turn.calls for turn in reversed(turns) if turn.calls), [])
        return bool(calls) and not any(call.id for call in calls)


_Referred = Mapping[str, tuple[Recorded, int]]
"""By id, a call and which item of its reply is meant, from 1. The whole reply is 0."""
_Queue = OrderedDict[Recorded, None]
"""Calls that ask the same, with the one to play next in front."""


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
        self._masks: defaultdict[int, dict[Mask, bool]] = defaultdict(dict)
        """By a request's shape, the masks to look it up under, and whether each hides more than clocks."""
        self._queues: defaultdict[tuple[int, str | None, bool], _Queue] = defaultdict(OrderedDict)
        """By the key under a mask, the scenario or None for all, and whether the calls failed."""
        self._unsettled: dict[Exchange, tuple[Recorded, Renaming] | Miss] = {}
        self._latest: dict[str | None, Recorded] = {}
        self._google: dict[str, dict[str, str]] = {}
        self._served: dict[str, tuple[Recorded, int]] = {}
        """As in `_Referred`, the ids that played replies have had."""
        self._meanings: dict[int, str] = {}
        self._has_abridged = False
        self._unresolved: set[str] = set()
        """The scenarios with an id whose meaning the trace does not hold."""
        runs = _in_turn(list(runs))
        self.leeway = Leeway(runs)
        places = places_by_scenario(runs)
        self._places = {scenario: Places(each) for scenario, each in places.items()}
        self._all_places = Places(chain.from_iterable(places.values()))
        # Any tool may turn out to be a write once it is compared.
        self._toolbox = Toolbox(Rules(tools={"*": ToolRule(effect="write")}), runs)
        self._error_pattern = UserPattern(error_pattern) if error_pattern else None
        for run in runs:
            self._add(run)
        self._resolve(Referents(runs))
        for _, calls in groupby(self._calls, lambda call: id(call.run)):
            self._index_run(calls)

    @property
    def apis(self) -> set[str]:
        return {call.asked.api for call in self._calls}

    def notes(self) -> list[str]:
        """What the played requests were not compared in."""
        names = sorted({call.run.scenario for call in self._calls if call.is_abridged and call.plays})
        return [
            f"Earlier replies were compared only in their words and calls: {listed(names, 5)}. The recording "
            "lacks the rest, since it is an earlier release's or a signature was redacted. Record it again."
        ] * bool(names)

    def has_failed(self, call: ToolCall) -> bool:
        """Whether a comparison could read its result as an error or a rejection."""
        is_error = call.error or (self._error_pattern and self._error_pattern.search(as_text(call.result)))
        return bool(is_error or self._toolbox.rejection(call))

    def google_variables(self, proxy_url: str, environ: Mapping[str, str]) -> dict[str, str]:
        """Vertex's SDKs do not start without credentials. These get a made-up token from the proxy."""
        url = urljoin(proxy_url, _TOKEN_PATH)
        if url not in self._google:
            paths = " ".join({call.step.request.path for call in self._calls if call.step.request})
            variables = self._google[url] = {}
            if (project := _PROJECT.search(paths)) and not _has_google_login(environ, self.asks_live):
                account = {"type": "external_account", "audience": "foible", "subject_token_type": "foible"}
                with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
                    json.dump({**account, "token_url": url, "credential_source": {"url": url}}, file)
                weakref.finalize(self, os.unlink, file.name)
                variables["GOOGLE_APPLICATION_CREDENTIALS"] = file.name
                variables["GOOGLE_CLOUD_PROJECT"] = environ.get("GOOGLE_CLOUD_PROJECT") or project[1]
        return self._google[url]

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
        if path == _TOKEN_PATH:
            return _TOKEN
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
            heard.sources.append(found[0])
            heard.renaming |= found[1]

    def _response_to(self, exchange: Exchange) -> Response | None:
        setup, messages = exchange.api.split(exchange.body)
        hidden: Renaming = {}
        sent = FullRequest(exchange.api.name, take_credentials(exchange.path)[0], setup, messages)
        served = list(map(self._served.get, references_in(sent)))
        for request in self._redacted(sent, exchange.run, hidden):
            # A rule may hide an id, so the two are paired by their order.
            referred = {name: to for name, to in zip(references_in(request), served, strict=False) if to}
            asked, found = self._look_up(request, exchange.run, referred)
            if found:
                break
        unplayable = ""
        if found:
            call, renaming = found
            if self._all_places and (lost := tags_in(call.step.said) - hidden.keys()):
                # A request may hold a number as text, a value unescaped, or a key that nothing marks.
                texts = [text for text in hidden.values() if type(text) is str]
                values = [each for text in texts for each in (*escapings_of(text), *readings_of(text))]
                values += random_words(as_text([request.setup, request.messages]))
                hidden |= {tag: value for value in values if (tag := tag_of(value)) in lost}
            todays = {old: hidden.get(new, new) for old, new in renaming.items()}
            reply = reply_of(call.step, f"resp_played_{call.number}", hidden | todays)
            reply.content = _renamed(call.step.call.content, hidden | todays) if call.has_parts else None
            if reply.calls and call.had_no_ids():
                reply.calls = [replace(each, id=None) for each in reply.calls]
            if not (unplayable := _STALE if STALE in call.run.meta else _unplayable(setup, messages, reply)):
                self._unsettled[exchange] = found
                was = call.step.request.setup.get("store") if call.step.request else None
                call.is_stored = setup.get("store") is not False or was is False
                self._play(call, exchange.run)
                names = exchange.api.ids_served(reply, exchange.body)
                self._served |= {name: (call, item) for item, name in enumerate(names)}
                return response_of(reply, exchange)
        is_refused = not self.asks_live or lacks_key(exchange)
        if self._all_places and self._redactor.has_fields:
            asked = self._without_hidden(exchange, asked, is_refused=is_refused)
        self._unsettled[exchange] = Miss(request.path.partition("?")[0], asked, is_refused, unplayable)
        return _NOT_HELD if is_refused else None

    def _look_up(
        self, request: FullRequest, run: str | None, referred: _Referred
    ) -> tuple[Asked, tuple[Recorded, Renaming] | None]:
        """What it asks, and the call that asks the same. Only where a trace holds less is less compared."""
        chosen = [name for name in references_in(request) if name not in referred]
        forms = [self._asked(request, referred)]
        if referred and self._unresolved:
            linked = _linked(referred)
            forms.append(all_asked_in(request, self._ignored, linked.call_numbers if linked else None))
        for asked in forms:
            found = self._find(asked, run, referred, chosen)
            if not found and self._has_abridged:
                found = self._find(abridged(asked), run, referred, chosen, is_abridged=True)
            if found:
                return asked, found
        lacks_ids = not run or scenario_of(run) in self._unresolved
        return forms[-1 if lacks_ids else 0], None

    def _asked(self, request: FullRequest, referred: _Referred) -> Asked:
        """A reference stands for what it refers to."""
        meanings = {
            name: f"item {item} of " * bool(item) + self._meaning(call)
            for name, (call, item) in referred.items()
        }
        by_run = {id(call.run): call.call_numbers for call, _ in referred.values()}
        return all_asked_in(request, self._ignored, ChainMap(*by_run.values()), meanings)

    def _meaning(self, call: Recorded) -> str:
        """Samples may stand in for each other here, as they may where a request repeats its history."""
        if not call.meaning:
            calls = [[each.name, each.args] for each in call.step.said if type(each) is ToolCall]
            form = Form([abridged(call.untrimmed), words_of(call.step), calls])
            before = (each.meaning for each, _ in call.referents.values())
            key = hash((form.key(self.leeway.masks(form)[1]), *before))
            said = one_line(words_of(call.step) or ", ".join(str(name) for name, _ in calls), _QUOTED)
            call.meaning = self._meanings.setdefault(key, f'reply {call.number + 1} of the trace, "{said}"')
        return call.meaning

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

    def _find(
        self,
        untrimmed: Asked,
        run: str | None,
        referred: _Referred,
        chosen: Collection[str],
        *,
        is_abridged: bool = False,
    ) -> tuple[Recorded, Renaming] | None:
        """It looks only at the front of a few queues, however long the trace is."""
        scenario = run and scenario_of(run)
        if scenario in self.live:
            return None
        asked, linked = trimmed(untrimmed), _linked(referred)
        due = [call for last in (linked, self._latest.get(run)) if last for call in last.following]
        # Another scenario's request is a change, as where every user now gets the default prompt.
        among = scenario if self.by_scenario.get(scenario or "") else None
        form, queues, is_loose = Form(asked), [], dict[Recorded, bool]()
        for mask, loose in self._masks.get(form.shape, {}).items():
            key = form.key(mask)
            places = ((key, among, failed) for failed in (False, True))
            for queue in filter(None, map(self._queues.get, places)):
                queues.append(queue)
                for call in chain(islice(self._playable(queue), 1), self._playable(queue.keys() & due)):
                    is_loose[call] = loose and is_loose.get(call, True)
        best = sorted(is_loose, key=lambda call: self._rank(call, run, linked, is_loose[call]))
        for call in chain(best, *(islice(self._playable(queue), 1, _MOST_TRIED) for queue in queues)):
            if is_abridged and not call.is_abridged:
                continue
            renaming = {} if call.asked == asked else self.leeway.renaming(Form(call.asked), form)
            if renaming is not None and has_spaces(untrimmed, call.spaces) and call.takes(referred, chosen):
                return call, renaming
        return None

    def _playable(self, calls: Iterable[Recorded]) -> Iterator[Recorded]:
        return (call for call in calls if call.run.scenario not in self.live)

    def _play(self, call: Recorded, run: str | None) -> None:
        call.plays += 1
        self._latest[run] = call
        for each in (call, *call.following):
            for queue in each.queues:
                queue.move_to_end(each, last=each is call)

    def _miss(self, run: str | None, miss: Miss) -> None:
        heard = self.heard[run or ""]
        heard.miss = heard.miss or miss
        self._disturbed += miss.is_refused or bool(heard.sources)
        (self.refused if miss.is_refused else self.live).add(scenario_of(run) if run else WHOLE_SUITE)

    def _add(self, run: Run) -> None:
        previous: Recorded | None = None
        links: dict[str, int] = {}
        steps = list(filter(is_playable, steps_of(run, with_failures=True)))
        numbers = {call.id: number for number, call in enumerate(run.tool_calls, 1) if call.id}
        has_parts = all(map(_has_parts, steps))
        for step in steps:
            if request := step.request:
                place = previous.place + 1 if previous else 0
                call = Recorded(run, step, request, previous, len(self._calls), place, numbers, has_parts)
                self._calls.append(call)
                link = APIS[request.api].link(request.setup)
                is_linked = link and "conversation" not in request.setup
                call.untrimmed = all_asked_in(request, self._ignored, numbers if is_linked else None)
                if link:
                    call.link = links.setdefault(link, len(links))
                self.by_scenario[run.scenario].append(call)
                if previous:
                    previous.following.append(call)
                previous = previous if step.call.error else call

    def _resolve(self, referents: Referents) -> None:
        """Each call comes after those that it refers to, which may be in a later run."""
        calls = {id(call.step.call): call for call in self._calls}
        order = TopologicalSorter[Recorded]()
        for call in self._calls:
            found = referents.of(call.request, call.run)
            known = {name: (calls[id(to)], item) for name, (to, item) in found.items() if id(to) in calls}
            # A reply that is served without its parts has other items.
            if len(known) == len(found) and all(to.has_parts or not item for to, item in known.values()):
                call.referents = known
                order.add(call, *(to for to, _ in known.values()))
        # Only an edited trace has a circle. The calls outside it are still ready.
        with suppress(CycleError):
            order.prepare()
        resolved = set()
        while ready := order.get_ready():
            for call in ready:
                if call.referents:
                    call.untrimmed = self._asked(call.request, call.referents)
                    resolved.add(call)
            order.done(*ready)
        for call in self._calls:
            if call not in resolved and references_in(call.request):
                call.referents = {}
                self._unresolved.add(call.run.scenario)

    def _index_run(self, calls: Iterable[Recorded]) -> None:
        said: set[str] = set()
        for call in calls:
            call.asked = trimmed(call.untrimmed)
            if not call.has_parts and (shorter := abridged(call.asked)) != call.asked:
                call.asked, call.is_abridged, self._has_abridged = shorter, True, True
            else:
                call.spaces = own_spaces(call.untrimmed, said)
            said.add(words_of(call.step).strip())
            self._index(call)

    def _index(self, call: Recorded) -> None:
        form = Form(call.asked)
        strict, loose = self.leeway.masks(form)
        for mask in dict.fromkeys([(), strict, loose]):
            self._masks[form.shape].setdefault(mask, mask not in ((), strict))
            call.key = form.key(mask)
            for scenario in (call.run.scenario, None):
                call.queues.append(queue := self._queues[call.key, scenario, bool(call.step.call.error)])
                queue[call] = None

    def _rank(
        self, call: Recorded, run: str | None, link: Recorded | None, is_loose: bool
    ) -> tuple[Any, ...]:
        """Of equal requests, prefer the next one of the sample under way, then the least played sample."""
        is_due = call.previous is not None and call.previous.plays > call.plays
        return (
            link is not None and call.previous is not link,
            bool(call.step.call.error),
            is_loose,
            not is_due,
            not (is_due and call.previous is self._latest.get(run)),
            call.plays,
            call.number,
        )

    def _redacted(self, request: FullRequest, run: str | None, hidden: Renaming) -> Iterator[FullRequest]:
        """As the trace may hold it. `hidden` gets the value behind each tag, to put back into the reply."""
        yield from self._with_marks(request, run, hidden, {})
        # The recording shows which values of the environment had a tag in its run.
        tags = self._places.get(scenario_of(run or ""), self._all_places).tags
        if tags and (marks := self._redactor.secrets.marks_among(tags, [request.setup, request.messages])):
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


def _linked(referred: _Referred) -> Recorded | None:
    return next((call for call, item in referred.values() if not item), None)


def is_playable(step: Step) -> bool:
    """The step that ends a paused reply holds all of it, and answers the first request too."""
    api = APIS.get(step.request.api) if step.request else None
    return bool(api and not (api.continuation_field and meaning_of(step.call.stop_reason) is Stop.PAUSED))


def _has_parts(step: Step) -> bool:
    """A pattern can match inside a signature by chance, and SDKs then refuse to decode it."""
    text = str(step.call.content)
    return step.call.content is not None and not (TAG.search(text) and _BROKEN_BASE64.search(text))


def _in_turn(runs: list[Run]) -> list[Run]:
    """A baseline sorts its samples. Those that the application made in one go are played in their order."""
    counts = copies_in(runs)
    seen: Counter[tuple[str, int]] = Counter()

    def place(run: Run) -> tuple[int, int]:
        copy = copy_of(run)[0] if len(counts[run.scenario]) == 1 else 1
        seen[run.scenario, copy] += 1
        return seen[run.scenario, copy], copy

    return sorted(runs, key=place) if any(COPY in run.meta for run in runs) else runs


def copies_in(runs: Iterable[Run]) -> dict[str, set[int]]:
    """By scenario, each number of times that one run of the application went through it."""
    counts: defaultdict[str, set[int]] = defaultdict(set)
    for run in runs:
        counts[run.scenario].add(copy_of(run)[1])
    return counts


def _unplayable(setup: Json, messages: list[Any], reply: Reply) -> str:
    for name, asks in _NOT_KEPT.items():
        found = {each.lower() for each in re.findall(asks, str(at(setup, name)), re.I)}
        # Images are among the parts of a reply, where the trace has those.
        if found - ({"'image'"} if reply.content is not None else set()):
            return f"a request sets {name}, which cannot be played: a trace holds one reply's words"
    # The application acts on a reply in JSON as it does on a call. A tag that it sent itself is real.
    tags = tags_in([[call.args for call in reply.calls], reply.text.lstrip().startswith("{") and reply.text])
    if tags and tags - tags_in([setup, messages]):
        return "a recorded reply cannot be played: it would hand on a redacted value that no request holds"
    return ""


def _has_google_login(environ: Mapping[str, str], asks_live: bool) -> bool:
    """A server's own credentials are found only over the network, which plain playback does without."""
    gcloud = Path(environ.get("CLOUDSDK_CONFIG") or Path(environ.get("APPDATA") or "~/.config", "gcloud"))
    saved = gcloud.expanduser() / "application_default_credentials.json"
    if environ.get("GOOGLE_APPLICATION_CREDENTIALS") or saved.exists():
        return True
    try:
        return asks_live and bool(Google())
    except FoibleError:
        return False


def made_up_keys(apis: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only for the vendors in use: an application may choose its provider by the keys that are set."""
    vendors = [APIS[api].vendor for api in apis] + [each for each in VENDORS if each.configured_url(environ)]
    if has_aws_credentials(environ):
        # A key would take the place of the signature, in calls that are asked live too.
        vendors = [vendor for vendor in vendors if vendor is not BEDROCK]
    return {
        next(iter(vendor.key_headers)): MADE_UP_KEY
        for vendor in vendors
        if vendor.key_headers and vendor.sells_tokens and not any(map(environ.get, vendor.key_headers))
    }


def lacks_key(exchange: Exchange) -> bool:
    """Whether a made-up key is on its way to a vendor. A server of the user's own may need none."""
    return MADE_UP_KEY in exchange.secrets and is_vendors_own(exchange.url)


def reply_of(step: Step, reply_id: str, renaming: Renaming) -> Reply:
    """Where the model repeated an id or a redacted value, it repeats the one that it was sent this time."""
    call, tokens = step.call, step.call.tokens or Tokens()
    output = "".join(event.content for event in step.said if type(event) is Output)
    beside = _renamed(call.text or "", renaming)
    calls = [
        Call(event.name, _renamed(event.args or {}, renaming), event.id)
        for event in step.said
        if type(event) is ToolCall
    ]
    for place, spelling in enumerate((call.spellings or [])[: len(calls)]):
        calls[place] = as_spelled(calls[place], _renamed(spelling, renaming))
    is_refusal = call.refused and not calls
    return Reply(
        model=call.model,
        id=reply_id,
        text=("" if is_refusal else beside) or _renamed(output, renaming),
        calls=calls,
        usage=Usage(tokens.input, tokens.output),
        stop_reason=call.stop_reason,
        refused=call.refused,
        refusal=beside if is_refusal else "",
        error=call.error,
        error_codes=call.error_codes or {},
        details=_renamed(call.details or {}, renaming),
    )


def response_of(reply: Reply, exchange: Exchange) -> Response:
    """A failure comes again as it came. Where no usable response had begun, it is a bad gateway."""
    api, path, body = exchange.api, exchange.path, exchange.body
    if reply.error is None or reply.error == f"{BROKE_OFF} ({reply.stop_reason})":
        return Response(200, *api.respond(replace(reply, error=None), path, body))
    status = re.match(r"HTTP ([45]\d\d)", reply.error)
    had_begun = api.is_streamed(path, body) and (reply.text or reply.error in (CUT_SHORT, UPSTREAM_BROKE))
    if not status and (reply.providers_message or had_begun):
        return Response(200, *api.respond(reply, path, body), is_cut=reply.error == UPSTREAM_BROKE)
    message = f"the recorded call failed: {reply.error}"
    return error_response(int(status[1]) if status else 502, message, reply.error_codes)


def _renamed(value: Any, renaming: Renaming) -> Any:
    if not renaming:
        return value
    if type(value) is dict:
        fields = {
            renaming.get(name, name) if is_tag(name) else name: _renamed(item, renaming)
            for name, item in value.items()
        }
        return fields.pop(REST) | fields if type(fields.get(REST)) is dict else fields
    if type(value) is list:
        return [_renamed(item, renaming) for item in value]
    if type(value) is int and (new := str(renaming.get(str(value)))).isdecimal():
        return int(new)
    if type(value) is not str:
        return value
    if value in renaming:
        return renaming[value]
    # An id is replaced only as a whole word, and a redacted value wherever it stands.
    olds = (
        re.escape(old) if old[0] == "[" else rf"(?<![^\W_]){re.escape(old)}(?![^\W_])" for old in renaming
    )
    return re.sub("|".join(olds), lambda old: str(renaming[old[0]]), value, flags=re.A)
