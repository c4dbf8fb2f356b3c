"""The model calls of a trace, filed so that the one which a request repeats is found at once."""

import re
from collections import ChainMap, Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import chain, groupby, islice
from typing import Any, Literal

from foible.messages.phrases import one_line
from foible.record.playback.asked import (
    Asked,
    abridged,
    all_asked_in,
    has_spaces,
    own_spaces,
    trimmed,
    without_routing,
    words_of,
)
from foible.record.playback.forms import Form, Mask
from foible.record.playback.matching import Leeway, Renaming
from foible.record.playback.references import CONVERSATION, ProviderState, Referents, id_in, references_in
from foible.trace.events import COPY, ROUTING, ToolCall
from foible.trace.names import scenario_of
from foible.trace.run import FullRequest, Run, Step, copy_of, steps_of
from foible.trace.stop_reasons import Stop, meaning_of
from foible.trace.tags import (
    TAG,
)
from foible.wire import APIS

_MOST_TRIED = 50
_BROKEN_BASE64 = re.compile(rf"[\w+/-]{{24}}{TAG.pattern}|{TAG.pattern}[\w+/-]{{24}}")
_QUOTED = 60

Gap = Literal["parts", "headers"]
"""Parts of earlier replies that cannot be served, or headers that an earlier release did not store."""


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
    referents: "Referred" = field(default_factory=dict)
    """Empty where the trace does not say what its ids refer to."""
    meaning: str = ""
    """Names its reply, once a request refers to it. Equal for the same reply to the same conversation."""
    gaps: set[Gap] = field(default_factory=set)
    """What `asked` is without."""
    not_compared: set[Gap] = field(default_factory=set)
    """Those gaps that mattered to a request that it answered."""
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

    def takes(self, referred: "Referred", chosen: Collection[str]) -> bool:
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
        request = self.following[0].request if self.following else None
        turns = APIS[request.api].history(request.messages) if request else []
        calls = next((turn.calls for turn in reversed(turns) if turn.calls), [])
        return bool(calls) and not any(call.id for call in calls)


Referred = Mapping[str, tuple[Recorded, int]]
"""By id, a call and which item of its reply is meant, from 1. The whole reply is 0."""
_Queue = OrderedDict[Recorded, None]
"""Calls that ask the same, with the one to play next in front."""


class Catalog:
    def __init__(self, runs: list[Run], ignored: Collection[str]) -> None:
        self.calls: list[Recorded] = []
        self.by_scenario: defaultdict[str, list[Recorded]] = defaultdict(list)
        self.withdrawn: set[str] = set()
        """The scenarios that are no longer played."""
        self._ignored = ignored
        self._masks: defaultdict[int, dict[Mask, bool]] = defaultdict(dict)
        """By a request's shape, the masks to look it up under, and whether each hides more than clocks."""
        self._queues: defaultdict[tuple[int, str | None, bool], _Queue] = defaultdict(OrderedDict)
        """By the key under a mask, the scenario or None for all, and whether the calls failed."""
        self._latest: dict[str | None, Recorded] = {}
        self._meanings: dict[int, str] = {}
        self._gaps: set[Gap] = set()
        self._unresolved: set[str] = set()
        """The scenarios with an id whose meaning the trace does not hold."""
        runs = _in_turn(runs)
        self.leeway = Leeway(runs)
        for run in runs:
            self._add(run)
        self._resolve(Referents(runs))
        for _, calls in groupby(self.calls, lambda call: id(call.run)):
            self._index_run(calls)
        self.state = ProviderState(self.calls, ignored)

    def look_up(
        self, request: FullRequest, run: str | None, referred: Referred
    ) -> tuple[Asked, tuple[Recorded, Renaming] | None]:
        """What it asks, and the call that asks the same. Only where a trace holds less is less compared."""
        chosen = [name for name in references_in(request) if name not in referred]
        forms = [self._asked(request, referred)]
        if referred and self._unresolved:
            linked = _linked(referred)
            forms.append(all_asked_in(request, self._ignored, linked.call_numbers if linked else None))
        for asked in forms:
            for less, gaps in self._as_a_trace_may_hold(asked):
                if found := self._find(less, run, referred, chosen, gaps):
                    found[0].not_compared |= gaps | (found[0].gaps & {"parts"})
                    return asked, found
        lacks_ids = not run or scenario_of(run) in self._unresolved
        return forms[-1 if lacks_ids else 0], None

    def play(self, call: Recorded, run: str | None) -> None:
        call.plays += 1
        self._latest[run] = call
        for each in (call, *call.following):
            for queue in each.queues:
                queue.move_to_end(each, last=each is call)

    def _as_a_trace_may_hold(self, asked: Asked) -> Iterator[tuple[Asked, set[Gap]]]:
        """Each with what it is without."""
        forms: list[tuple[Asked, set[Gap]]] = [(asked, set())]
        if "headers" in self._gaps and (bare := without_routing(asked)) != asked:
            forms.append((bare, {"headers"}))
        yield from forms
        if "parts" in self._gaps:
            for each, gaps in forms:
                yield abridged(each), {*gaps, "parts"}

    def _asked(self, request: FullRequest, referred: Referred) -> Asked:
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

    def _find(
        self,
        untrimmed: Asked,
        run: str | None,
        referred: Referred,
        chosen: Collection[str],
        gaps: set[Gap],
    ) -> tuple[Recorded, Renaming] | None:
        """It looks only at the front of a few queues, however long the trace is."""
        scenario = run and scenario_of(run)
        if scenario in self.withdrawn:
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
            if not gaps <= call.gaps:
                continue
            renaming = {} if call.asked == asked else self.leeway.renaming(Form(call.asked), form)
            if renaming is not None and has_spaces(untrimmed, call.spaces) and call.takes(referred, chosen):
                return call, renaming
        return None

    def _playable(self, calls: Iterable[Recorded]) -> Iterator[Recorded]:
        return (call for call in calls if call.run.scenario not in self.withdrawn)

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

    def _add(self, run: Run) -> None:
        previous: Recorded | None = None
        links: dict[str, int] = {}
        steps = list(filter(is_playable, steps_of(run, with_failures=True)))
        numbers = {call.id: number for number, call in enumerate(run.tool_calls, 1) if call.id}
        has_parts = all(map(_has_parts, steps))
        for step in steps:
            if request := step.request:
                place = previous.place + 1 if previous else 0
                call = Recorded(run, step, request, previous, len(self.calls), place, numbers, has_parts)
                self.calls.append(call)
                link = APIS[request.api].link(request.setup)
                is_linked = link and not id_in(request.setup, CONVERSATION)
                call.untrimmed = all_asked_in(request, self._ignored, numbers if is_linked else None)
                if link:
                    call.link = links.setdefault(link, len(links))
                self.by_scenario[run.scenario].append(call)
                if previous:
                    previous.following.append(call)
                previous = previous if step.call.error else call

    def _resolve(self, referents: Referents) -> None:
        """Each call comes after those that it refers to, which may be in a later run."""
        calls = {id(call.step.call): call for call in self.calls}
        order = TopologicalSorter[Recorded]()
        for call in self.calls:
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
        for call in self.calls:
            if call not in resolved and references_in(call.request):
                call.referents = {}
                self._unresolved.add(call.run.scenario)

    def _index_run(self, calls: Iterable[Recorded]) -> None:
        said: set[str] = set()
        for call in calls:
            call.asked = trimmed(call.untrimmed)
            if not call.has_parts and (shorter := abridged(call.asked)) != call.asked:
                call.asked = shorter
                call.gaps.add("parts")
            else:
                call.spaces = own_spaces(call.untrimmed, said)
            if ROUTING not in call.run.meta:
                call.gaps.add("headers")
            self._gaps |= call.gaps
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


def _linked(referred: Referred) -> Recorded | None:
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
    counts: defaultdict[str, set[int]] = defaultdict(set)
    for run in runs:
        counts[run.scenario].add(copy_of(run)[1])
    seen: Counter[tuple[str, int]] = Counter()

    def place(run: Run) -> tuple[int, int]:
        copy = copy_of(run)[0] if len(counts[run.scenario]) == 1 else 1
        seen[run.scenario, copy] += 1
        return seen[run.scenario, copy], copy

    return sorted(runs, key=place) if any(COPY in run.meta for run in runs) else runs
