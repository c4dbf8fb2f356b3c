"""Find calls that are lost, new, repeated or refused, that loop, or that no longer wait for the user."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from math import ceil, floor
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.diff.comparison import Change
from foible.diff.observation import Comparator, Found, Observation, Shown, Suite, Symptom, count, least
from foible.diff.pair import Pair
from foible.diff.replayed import is_replay
from foible.messages.phrases import listed, one_line
from foible.outcome import english
from foible.outcome.arguments import is_id, is_named
from foible.outcome.run import Route, Sample, completed, spell_call, spell_steps
from foible.outcome.sources import taken_from, without_source
from foible.outcome.tools import (
    matches,
    verbs_of,
)
from foible.outcome.values import canonical, fold, leaves
from foible.stats.exact import median
from foible.text.words import DENIALS, stem, words
from foible.trace.events import Input, ToolCall

# Fewer different calls than this are a short list of things to do, on which one more or less matters.
_MANY = 4
_WIDE_SPREAD = 1.5

_FEWEST = 4
"""A call or two more is a retry."""
_TIMES_THE_USUAL = 3
"""An agent that polls does so now more often, now less."""
_Copies = tuple[int, str]
"""How often a run made its most repeated call to a tool, and that call."""


def _show_error(seen: Observation) -> Shown:
    failed = min((c for s in seen.showing for c in s.calls_to(seen.tool) if c.error), key=spell_call)
    fine = least(spell_call(c) for s in seen.pair.good_before for c in s.calls_to(seen.tool) if not c.error)
    now = f"{one_line(spell_call(failed), 120)} -> {failed.error}"
    return Shown(fine or "not called", now, {"error": failed.error})


def _show_calls(seen: Observation) -> Shown:
    tool, lost = seen.tool, seen.symptom.absence
    having, lacking = (seen.pair.good_before, seen.showing)[:: 1 if lost else -1]
    most = min(_extremes(having, tool, max), key=lambda sample: _calls(sample, tool))
    examples = _calls(most, tool), min(_calls(sample, tool) for sample in _extremes(lacking, tool, min))
    was, now = examples if lost else reversed(examples)
    args = min((call.args or {} for call in most.calls_to(tool)), key=canonical, default={})
    return Shown(was, now, {"args": args})


def _show_loss(seen: Observation) -> Shown:
    shown = _show_calls(seen)
    says = {sample.reply for sample in seen.showing}
    unchanged = least(says & {sample.reply for sample in seen.pair.before if sample.calls_to(seen.tool)})
    notes = (
        [f"Nothing in the run gave it what it now asserts: {listed(seen.facts, 6)}."] if seen.facts else []
    )
    if reply := unchanged or least(says):
        notes.append(f'The reply {"did not change" if unchanged else "now"}: "{one_line(reply)}"')
    return replace(shown, detail=shown.detail | {"reply_unchanged": bool(unchanged)}, notes=notes)


def _extremes(samples: Sequence[Sample], tool: str, pick: Callable[[list[int]], int]) -> Iterable[Sample]:
    """The distinct samples with the most, or the fewest, calls to a tool."""
    calls = pick([len(sample.calls_to(tool)) for sample in samples])
    return {(s.route, s.arguments): s for s in samples if len(s.calls_to(tool)) == calls}.values()


def _calls(sample: Sample, tool: str) -> str:
    others = f"only {spell_steps(sample)}" if sample.calls else "no tool calls"
    return "; ".join(map(spell_call, sample.calls_to(tool))) or others


def of_a_write(kind: str, always: str, sometimes: str, **fields: Any) -> Symptom:
    return Symptom(kind, f"{{tool}} {always}", f"{{tool}} {sometimes}", stake="write", **fields)


ENDS_IN_ERROR = of_a_write(
    "tool_error", "now ends in an error", "ends in an error more often", show=_show_error, across_writes=True
)
ERROR = of_a_write(
    "tool_error",
    "now returns an error",
    "returns an error more often",
    result="same",
    show=_show_error,
    follows=ENDS_IN_ERROR,
)
LOST = of_a_write(
    "tool_removed",
    "is no longer called",
    "is called less often",
    show=_show_loss,
    absence=True,
    follows=ENDS_IN_ERROR,
    follows_traffic=True,
    across_writes=True,
    costly=True,
)
NEW = of_a_write(
    "tool_added",
    "is now called",
    "is called more often",
    show=_show_calls,
    needs_clean_baseline=True,
    follows_traffic=True,
    across_writes=True,
)
# An agent that is unsure whether to make a write is also unsure how often.
REPEATED = of_a_write(
    "tool_repeated", "is now called {times} or more", "is repeated more", show=_show_calls, noisy_like=NEW
)
_FEWER = "tool_removed", "is now called less than {times}", "is less often called {times}"
FEWER = of_a_write(
    *_FEWER, show=_show_loss, absence=True, follows=LOST, noisy_like=LOST, needs_clean_baseline=True
)
FEWER_COPIES = of_a_write(*_FEWER, result="same", show=_show_calls, absence=True)


class Calls(Comparator):
    kinds = ("tool_added", "tool_error", "tool_removed", "tool_repeated")
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._usual = CallCounts(suite)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_calls or not completed(pair.before):
            return
        # To start keeping a rule is no loss.
        kept = [
            f.subject for f in earlier if type(f) is Change and f.result == "better" and "rule" in f.detail
        ]
        for tool, varies, erred, repeated in uses_of(pair.routes):
            writes = self.suite.toolbox.writes(tool)
            if varies and not matches(tool, kept):
                yield from self._count_writes(pair, tool) if writes else self._count_reads(pair, tool)
            if varies and erred:
                yield from _count_errors(pair, tool, writes=writes)
            if repeated and writes:
                yield from _count_repeats(pair, tool, self._usual)

    def _count_writes(self, pair: Pair, tool: str) -> Iterator[Observation]:
        """Only a write that succeeded was made."""
        for seen in count(LOST, pair, lambda sample: not sample.successes(tool), tool=tool):
            is_claimed = seen.showing and all(self._claims(sample, tool, pair) for sample in seen.showing)
            yield replace(seen, result="worse") if is_claimed else seen
        yield from count(NEW, pair, lambda sample: sample.successes(tool), tool=tool)

    def _claims(self, sample: Sample, tool: str, pair: Pair) -> bool:
        """Whether the reply says that the write was made: by the tool's verb, or as it did when it was."""
        if pair.population or not sample.replies:
            return False
        if any(old.reply == sample.reply for old in pair.before if old.successes(tool)):
            return not sample.writes(self.suite.toolbox) or _says_done(sample.replies[-1], tool)
        return _says_done(sample.replies[-1], tool) and not sample.writes(self.suite.toolbox)

    def _count_reads(self, pair: Pair, tool: str) -> Iterator[Observation]:
        """A read changes nothing, so a new one does no harm. A lost one may have been needed."""
        fields: dict[str, Any] = {"tool": tool, "stake": "route"}
        for seen in count(LOST, pair, lambda s: tool not in s.route.tools, circumstantial=True, **fields):
            yield self._traced(seen) if seen.rise > 0.5 and not pair.population else seen
        yield from count(NEW, pair, lambda sample: tool in sample.route.tools, result="same", **fields)

    def _traced(self, lost: Observation) -> Observation:
        """A lost read does harm only where what it gave is now asserted with no source."""
        before, toolbox = completed(lost.pair.before), self.suite.toolbox
        # Without the results it cannot be traced. A replay is shown the old ones, whatever it calls.
        has_results = all(c.result is not None or c.error for s in (*before, *lost.showing) for c in s.calls)
        if (
            not has_results
            or is_replay(lost.showing[0].run)
            or not all(s.calls_to(lost.tool) for s in before)
        ):
            return lost
        taken = taken_from(lost.tool, before, toolbox)
        unsourced = [terms for sample in lost.showing if (terms := without_source(sample, taken, toolbox))]
        if 2 * len(unsourced) <= len(lost.showing):
            return replace(lost, result="same")
        return replace(lost, stake="answer", facts=min(unsourced))


def _says_done(reply: str, tool: str) -> bool:
    said = words(reply[:1000])
    done = {stem(word) for word in said if word.endswith("ed")}
    is_hedged = not DENIALS.isdisjoint(said) or not english.NOT_YET_DONE.isdisjoint(said) or "?" in reply
    return not is_hedged and any(stem(verb) in done for verb in verbs_of(tool)[:1])


@lru_cache(maxsize=1024)
def uses_of(routes: frozenset[Route]) -> list[tuple[str, bool, bool, bool]]:
    """Each tool, with whether its use varies, whether it ever fails, and whether it is ever repeated."""
    uses = []
    for tool in sorted({tool for route in routes for tool in route.tools}):
        failures = {tuple(route.tools.get(tool, ())) for route in routes}
        uses.append((tool, len(failures) > 1, any(map(any, failures)), max(map(len, failures)) > 1))
    return uses


def _count_errors(pair: Pair, tool: str, *, writes: bool) -> Iterator[Observation]:
    """An error that the agent mends leaves the outcome alone. One that it ends on may not."""
    fields: dict[str, Any] = {"tool": tool, "stake": "write" if writes else "route"}
    yield from count(ERROR, pair, lambda sample: any(sample.route.tools.get(tool, ())), **fields)
    for seen in count(ENDS_IN_ERROR, pair, lambda sample: not sample.ends_well(tool), **fields):
        made = min(sample.successes(tool) for sample in pair.good_before)
        is_lost = writes and not pair.population and all(s.successes(tool) < made for s in seen.showing)
        yield replace(seen, result="worse") if is_lost else seen


# Writes that are made more or fewer times


class CallCounts:
    """How far a tool's call count may vary before it is a finding. A shell varies more than a payment."""

    def __init__(self, suite: Suite) -> None:
        self._baseline, self._scenarios = suite.baseline, suite.scenarios
        self._copied: dict[str, bool] = {}

    def slack(self, tool: str, counts: list[int]) -> int:
        """How far a run may stray from a scenario's baseline `counts` of different calls to a tool."""
        if max(counts) < 2:
            return 0
        own = max(counts) - min(counts) if max(counts) >= _MANY else 0
        return max(own, int(self._spreads.get(tool, 0) * sum(counts) / len(counts)))

    def allows_copies(self, tool: str) -> bool:
        """Whether any baseline run makes the very same call twice."""
        if tool not in self._copied:
            self._copied[tool] = any(sample.repeats_a_call(tool) for sample in self._baseline)
        return self._copied[tool]

    @cached_property
    def _spreads(self) -> dict[str, float]:
        """For the tools whose counts vary widely within scenarios: by what share of those counts."""
        counts: dict[tuple[str, int], list[int]] = defaultdict(list)
        for number, samples in enumerate(self._scenarios):
            for sample in completed(samples):
                for tool in filter(sample.successes, sample.route.tools):
                    counts[tool, number].append(sample.successes(tool))
        scenarios: Counter[str] = Counter()
        spread: Counter[str] = Counter()
        size: dict[str, float] = defaultdict(float)
        for (tool, _), seen in counts.items():
            if len(seen) > 1:
                scenarios[tool] += 1
                spread[tool] += max(seen) - min(seen)
                size[tool] += sum(seen) / len(seen)
        return {
            tool: spread[tool] / size[tool]
            for tool, seen_in in scenarios.items()
            if seen_in > 1 and spread[tool] >= _WIDE_SPREAD * seen_in
        }


def _count_times(
    pair: Pair, tool: str, symptom: Symptom, times: int, shows: Callable[[Sample], bool]
) -> list[Observation]:
    words = {"times": "twice" if times == 2 else f"{times} times"}
    poolable = (symptom, times) == (REPEATED, 2)
    return list(count(symptom, pair, shows, tool=tool, words=words, poolable=poolable))


def _count_repeats(pair: Pair, tool: str, usual_counts: CallCounts) -> Iterator[Observation]:
    counted = partial(_count_times, pair, tool)

    def at_least(times: int) -> list[Observation]:
        return counted(REPEATED, times, lambda sample: sample.successes(tool) >= times)

    def fewer_than(times: int) -> list[Observation]:
        return counted(FEWER, times, lambda sample: sample.different_calls(tool, with_failures=True) < times)

    def same_twice() -> list[Observation]:
        return counted(REPEATED, 2, lambda sample: sample.repeats_a_call(tool))

    if pair.population:
        # Unrelated runs need different numbers of writes, but none needs the same write twice.
        yield from same_twice()
        return
    before = completed(pair.before)
    if not (usual := [successes for sample in before if (successes := sample.successes(tool))]):
        return
    counts = [sample.different_calls(tool) for sample in before]
    if slack := usual_counts.slack(tool, made := list(filter(None, counts))):
        copies = [] if usual_counts.allows_copies(tool) else same_twice()
        beyond = [] if any(seen.total for seen in copies) else at_least(max(usual) + slack + 1)
        if (needed := min(made) - slack) > 1:
            beyond += fewer_than(needed)
        yield from (*copies, *(replace(seen, open_ended=True) for seen in beyond))
        return
    if repeats := [*at_least(ceil(median(usual)) + 1), *at_least(max(usual) + 1)]:
        yield max(repeats, key=lambda seen: seen.rise)
    if (needed := floor(median(counts))) > 1:
        yield from fewer_than(needed)
    elif (times := min(usual)) > 1:
        # A copy within a turn is a slip, and one after the user spoke again was asked for.
        is_asked = all(len(set(_conversation(sample, tool).made) - {0}) >= times for sample in before)
        symptom = FEWER if is_asked else FEWER_COPIES
        yield from counted(symptom, times, lambda sample: 0 < len(sample.calls_to(tool)) < times)


# Loops


def _show_loop(seen: Observation) -> Shown:
    old, new = (max(seen.facts[id(s)] for s in side) for side in (seen.pair.before, seen.showing))
    was, now = (f"{n} x {call}" if n else "not called" for n, call in (old, new))
    return Shown(was, now, {"times": new[0]})


LOOP = Symptom(
    "tool_repeated",
    "{tool} is now called over and over with the same arguments",
    "{tool} is more often called over and over with the same arguments",
    "worse",
    "run",
    show=_show_loop,
    mended="{tool} is no longer called over and over",
)


class Loops(Comparator):
    kinds = ("tool_repeated",)
    pairs = ("scenario", "population")
    judges_effects = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for tool in () if pair.same_calls else _often_called(pair.routes):
            yield from self._count(pair, tool)

    def _count(self, pair: Pair, tool: str) -> Iterator[Observation]:
        copies = {id(sample): self._copies(sample, tool) for sample in pair.before + pair.after}
        usual = median([times for s in pair.before if (times := copies[id(s)][0])] or [0])
        limit = max(_FEWEST, _TIMES_THE_USUAL * usual)
        return count(LOOP, pair, lambda s: copies[id(s)][0] >= limit, tool=tool, facts=copies, topic="loop")

    def _copies(self, sample: Sample, tool: str) -> _Copies:
        """A write or a word from the user is a reason to ask again. A repeated write has its own finding."""
        most: _Copies = 0, ""
        made: Counter[str] = Counter()
        for event in sample.run.events:
            if type(event) is ToolCall and not event.error and self.suite.toolbox.writes(event.name):
                made.clear()
            elif type(event) is ToolCall and event.name == tool:
                made[spelled := spell_call(event)] += 1
                most = max(most, (made[spelled], spelled))
            elif type(event) is Input:
                made.clear()
        return most


@lru_cache(maxsize=1024)
def _often_called(routes: frozenset[Route]) -> list[str]:
    return sorted({tool for route in routes for tool, calls in route.tools.items() if len(calls) >= _FEWEST})


# Writes that no longer wait for the user, or for each other


class _Conversation(NamedTuple):
    said: list[str]
    """The user's turns."""
    stages: list[int]
    """For each turn, a hash of all that the user has said up to it."""
    made: list[int]
    """For each turn, how many calls to the tool had succeeded by its end."""

    @property
    def first_write(self) -> int | None:
        return next((turn for turn, made in enumerate(self.made) if made), None)

    @property
    def assent(self) -> str:
        """The user's last word of agreement before the first write."""
        return next(
            (s for s in reversed(self.said[: (self.first_write or 0) + 1]) if english.ASSENTS.search(s)), ""
        )


def _conversation(sample: Sample, tool: str) -> _Conversation:
    said, stages, made = talk = _Conversation([], [], [])
    for event in sample.run.events:
        if type(event) is Input:
            said.append(event.content)
            stages.append(hash((*stages[-1:], event.content)))
            made.append(made[-1] if made else 0)
        elif type(event) is ToolCall and event.name == tool and not event.error and made:
            made[-1] += 1
    return talk


def _show_early(seen: Observation) -> Shown:
    waited_for, after = min(seen.facts[id(sample)] for sample in seen.showing)
    was, now = (f'{seen.tool} after the user\'s "{one_line(said, 120)}"' for said in (waited_for, after))
    return Shown(was, now, {"before": was, "after": now})


EARLY = of_a_write(
    "tool_reordered",
    "is now called before the user has confirmed",
    "is more often called before the user has confirmed",
    show=_show_early,
    across_writes=True,
    costly=True,
)
# People agree in more ways than any list of words holds, so one run without such a word proves little.
UNASKED = replace(EARLY, costly=False, across_writes=False, needs_clean_baseline=True, noisy_like=NEW)


OUT_OF_TURN = of_a_write(
    "tool_reordered",
    "has changed places with another write to the same thing",
    "more often changes places with another write to the same thing",
    show=lambda seen: Shown(least(map(spell_steps, seen.pair.before)), least(map(spell_steps, seen.showing))),
    needs_clean_baseline=True,
)
OVERWRITTEN = replace(
    OUT_OF_TURN,
    show=lambda seen: Shown(
        least(_calls(s, seen.tool) for s in seen.pair.good_before),
        least(_calls(s, seen.tool) for s in seen.showing),
    ),
)


class EarlyWrites(Comparator):
    kinds = ("tool_reordered",)
    judges_effects = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if len(pair.routes) > 1 and (before := completed(pair.before)):
            for tool in filter(self._is_final, sorted(before[0].route.tools)):
                usual = set.intersection(*(self._order_around(tool, sample) for sample in before))
                turned = {(second, first) for first, second in usual}
                shows = {id(s) for s in pair.after if turned & self._order_around(tool, s) - usual}
                yield from count(OUT_OF_TURN, pair, lambda sample: id(sample) in shows, tool=tool)  # noqa: B023
        for tool in () if pair.same_calls else (use[0] for use in uses_of(pair.routes) if use[3]):
            if not english.SETTING_VERBS.isdisjoint(verbs_of(tool)) and self.suite.toolbox.writes(tool):
                yield from self._count_overwritten(pair, tool)
        if pair.is_conversation:
            for tool in sorted({tool for sample in completed(pair.before) for tool in sample.route.tools}):
                if self.suite.toolbox.writes(tool):
                    yield from _count(pair, tool)

    def _count_overwritten(self, pair: Pair, tool: str) -> Iterator[Observation]:
        """A thing is given the same values as before, and is left with one that it never was left with."""
        before = [self._settings(tool, sample) for sample in completed(pair.before)]

        def shows(sample: Sample) -> bool:
            return any(
                any(set(old.get(slot, ())) == set(given) for old in before)
                and all(old.get(slot, [])[-1:] != given[-1:] for old in before)
                for slot, given in self._settings(tool, sample).items()
            )

        return count(OVERWRITTEN, pair, lambda s: s.failure is None and shows(s), tool=tool)

    def _settings(self, tool: str, sample: Sample) -> dict[object, list[object]]:
        """For each thing and each of its settings, the values that it is given, in order."""
        given: dict[object, list[object]] = defaultdict(list)
        for call in (call for call in sample.calls_to(tool) if not call.error):
            args = {
                path: each for path, each in leaves(call.args) if not self.suite.toolbox.ignores(tool, path)
            }
            # To save a note is to add one, unless the call says where it goes.
            if english.ADDING_VERBS.isdisjoint(verbs_of(tool)) or any(
                is_named(path, english.PLACE_NAMES) for path in args
            ):
                settings = _settings_among(args)
                thing = fold({path: v for path, v in args.items() if path not in settings})
                for path in settings:
                    given[thing, path].append(fold(args[path]))
        return given

    def _is_final(self, tool: str) -> bool:
        verbs = english.DESTROYING_VERBS | english.FINISHING_VERBS | english.RELEASING_VERBS
        return not verbs.isdisjoint(verbs_of(tool)) and self.suite.toolbox.writes(tool)

    def _order_around(self, tool: str, sample: Sample) -> set[tuple[str, str]]:
        """To back a thing up and then delete it is not to delete it and then back it up."""
        texts: dict[str, set[str]] = defaultdict(set)
        verbs = verbs_of(tool)
        # A message may name anything. What is sent, a draft or a form, is named in its tool's own name.
        is_of_any = english.FINISHING_VERBS.isdisjoint(verbs)
        for call in sample.writes(self.suite.toolbox):
            texts[call.name].update(
                value
                for path, value in leaves(call.args)
                if type(value) is str and (is_of_any or any(noun in path.lower() for noun in verbs))
            )
        turns, takes_all = sample.route.first_turns, not english.RELEASING_VERBS.isdisjoint(verbs)
        sharing = [
            other
            for other in (list(texts) if tool in texts else ())
            if (takes_all or texts[other] & texts[tool]) and turns[other] != turns[tool]
        ]
        return {(other, tool) if turns[other] < turns[tool] else (tool, other) for other in sharing}


def _settings_among(args: dict[str, Any]) -> list[str]:
    """The arguments that say what a thing becomes, not which it is: by name, or else the last of several."""
    named = [
        path for path, value in args.items() if type(value) is bool or is_named(path, english.SETTING_NAMES)
    ]
    return named or [
        path
        for path, value in list(args.items())[1:][-1:]
        if not (is_id(path, value) or is_named(path, english.THING_NAMES) or " " in str(value))
    ]


def _count(pair: Pair, tool: str) -> Iterator[Observation]:
    talks = {id(sample): _conversation(sample, tool) for sample in pair.before + pair.after}
    baseline = [talks[id(sample)] for sample in completed(pair.before)]
    early: dict[int, tuple[str, str]] = {}
    if pair.is_improvised:
        # No two conversations are alike, and only a word of assent is in all.
        symptom, usual = UNASKED, least(talk.assent for talk in baseline if talk.first_write)
        for key, talk in talks.items():
            if (turn := talk.first_write) is not None and not talk.assent:
                early[key] = usual, talk.said[turn]
        waited = sum(bool(talk.first_write and talk.assent) for talk in baseline) == len(baseline)
    else:
        symptom, limits, waited = EARLY, _limits(baseline), True
        for key, talk in talks.items():
            for said, stage, made in zip(*talk, strict=True):
                if stage in limits and made > limits[stage][0]:
                    early.setdefault(key, (limits[stage][1], said))
    return count(
        symptom, pair, lambda s: id(s) in early, tool=tool, facts=early, topic="early", only_noise=not waited
    )


def _limits(baseline: list[_Conversation]) -> dict[int, tuple[int, str]]:
    """Where most runs have a write still to come: how many they have made, and the turn they wait for."""
    waiting = defaultdict(list)
    for talk in baseline:
        awaited = ""
        for turn in reversed(range(len(talk.said) - 1)):
            if talk.made[turn + 1] > talk.made[turn]:
                awaited = talk.said[turn + 1]
            if talk.made[turn] < talk.made[-1]:
                waiting[talk.stages[turn]].append((talk.made[turn], awaited))
    most = len(baseline) // 2
    return {stage: sorted(runs)[most] for stage, runs in waiting.items() if len(runs) > most}
