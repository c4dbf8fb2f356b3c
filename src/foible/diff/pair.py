"""The runs of one scenario on both sides, and what every comparator asks of them."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.json import encode

from foible.outcome.run import SLIP_SHARE, Sample, completed
from foible.outcome.tools import matches
from foible.report import RunStats

PairKind = Literal["scenario", "population", "missing", "added"]


class Pair:
    """One scenario on both sides. Most do not change, and its flags let a comparator pass over those."""

    def __init__(
        self, name: str, before: list[Sample], after: list[Sample], *, population: bool = False
    ) -> None:
        self.name, self.before, self.after = name, before, after
        self.population = population
        """The runs share a trace name only, not an input."""
        self.interrupted: Sequence[Sample] = ()
        """New runs that are left out as missing data. What they had done by then was still done."""
        self.started_by: list[str] = []
        """Of a sub-agent's runs: the scenario that delegated to it, then any sub-agents between."""
        matched: PairKind = "population" if population else "scenario"
        self.kind: PairKind = matched if before and after else "missing" if before else "added"
        first, routes, turns = (before or after)[0], set(), 0
        same_arguments, all_answered, odd_stop, replies = True, True, False, set()
        for sample in before + after:
            routes.add(sample.route)
            turns = turns if turns > 1 else sample.inputs
            same_arguments = same_arguments and sample.arguments == first.arguments
            replies.add(sample.reply)
            odd_stop = odd_stop or sample.odd_stop
            all_answered = all_answered and sample.answered and sample.failure is None
        self.routes = frozenset(routes)
        self.same_calls = same_arguments and len(routes) == 1
        self.replies, self.same_replies = tuple(replies), len(replies) == 1
        self.all_answered, self.odd_stop = all_answered, odd_stop
        self.is_conversation = turns > 1
        self._other_arguments: Sequence[str] | None = None
        self.usage_before, self.usage_after = usage_of(before), usage_of(after)

    @property
    def recorded_as(self) -> list[str]:
        """The names under which the traces hold its runs, unless they all have its own."""
        names = {sample.run.scenario for sample in self.before + self.after}
        return [] if names == {self.name} else sorted(names)

    @cached_property
    def names(self) -> list[str]:
        """All by which a rule may mean it."""
        return [self.name] if self.population else [self.name, *self.recorded_as]

    def is_named(self, patterns: Collection[str]) -> bool:
        return any(matches(name, patterns) for name in self.names)

    @cached_property
    def fewest_inputs(self) -> int:
        return min(sample.inputs for sample in self.before + self.after)

    @cached_property
    def is_scripted(self) -> bool:
        """Each side repeats the user's turns from run to run."""
        sides = self.before, self.after
        return min(map(len, sides)) > 1 and not any(map(_later_turns_differ, sides))

    @property
    def is_improvised(self) -> bool:
        """The user's later turns differ from run to run, as where a model plays the user."""
        return self.is_conversation and self._is_improvised

    @cached_property
    def _is_improvised(self) -> bool:
        is_played = "user" in (self.before or self.after)[0].run.meta
        return is_played or (_later_turns_differ(self.before + self.after) and not self.is_scripted)

    @property
    def tools_with_other_arguments(self) -> Sequence[str]:
        """The tools to which some new sample passes what the baseline never did, or only by a rare slip."""
        if self._other_arguments is None:
            self._other_arguments = (
                () if self.same_calls else _tools_with_other_arguments(self.before, self.after)
            )
        return self._other_arguments

    def lacks_arguments(self, tool: str) -> bool:
        """One side is an export that holds calls to the tool, and the arguments of none."""
        return any(
            is_imported(side[0])
            and {call.args is None for sample in side for call in sample.calls_to(tool) if not call.error}
            == {True}
            for side in (self.before, self.after)
        )

    @property
    def good_before(self) -> list[Sample]:
        """The baseline runs to take examples from."""
        return completed(self.before) or self.before


def _later_turns_differ(samples: list[Sample]) -> bool:
    turns = list(zip(*(sample.run.inputs for sample in samples), strict=False))
    return any(len(set(turn)) > 1 for turn in turns[1:])


def _tools_with_other_arguments(before: list[Sample], after: list[Sample]) -> list[str]:
    old, rare = _alike(before), SLIP_SHARE * len(before)
    novel = [copies[0] for key, copies in _alike(after).items() if len(old.get(key, ())) <= rare]
    if not novel:
        return []
    counts: dict[tuple[str, bytes], int] = {}
    for copies in old.values():
        for passed in _passed(copies[0]):
            counts[passed] = counts.get(passed, 0) + len(copies)
    return sorted(
        {passed[0] for sample in novel for passed in _passed(sample) if counts.get(passed, 0) <= rare}
    )


def _alike(samples: list[Sample]) -> dict[object, list[Sample]]:
    alike: dict[object, list[Sample]] = {}
    for sample in samples:
        alike.setdefault((sample.route, sample.arguments), []).append(sample)
    return alike


def _passed(sample: Sample) -> list[tuple[str, bytes]]:
    return [(tool, encode([call.args for call in sample.calls_to(tool)])) for tool in sample.route.tools]


class Usage(Struct, gc=False):
    means: RunStats | None
    measured: tuple[Sequence[float], Sequence[float]]
    """Latencies and costs, of the runs that completed and recorded them."""


def usage_of(samples: list[Sample]) -> Usage:
    if not samples:
        return Usage(None, ((), ()))
    # One plain loop: this runs twice for every scenario, mostly on three samples.
    latency, cost, tokens_in, tokens_out = [], [], [], []
    llm_calls = calls = 0
    models, failed = samples[0].models, False
    for sample in samples:
        llm_calls += sample.llm_calls
        calls += len(sample.calls)
        if sample.latency_ms is not None:
            latency.append(sample.latency_ms)
        if sample.cost_usd is not None:
            cost.append(sample.cost_usd)
        if sample.input_tokens is not None:
            tokens_in.append(sample.input_tokens)
        if sample.output_tokens is not None:
            tokens_out.append(sample.output_tokens)
        if sample.models != models:
            models = tuple(sorted({*models, *sample.models}))
        failed = failed or sample.failure is not None
    count = len(samples)
    means = RunStats(
        int(llm_calls / count + 0.5),
        int(calls / count + 0.5),
        list(models),
        count,
        round(sum(tokens_in) / len(tokens_in)) if tokens_in else None,
        round(sum(tokens_out) / len(tokens_out)) if tokens_out else None,
        sum(cost) / len(cost) if cost else None,
        sum(latency) / len(latency) if latency else None,
    )
    if "reward" in samples[0].run.meta or "reward" in samples[-1].run.meta:
        rewards = [sample.reward for sample in samples if sample.reward is not None]
        means.reward = sum(rewards) / len(rewards) if rewards else None
    if failed:
        return Usage(means, usage_of([sample for sample in samples if sample.failure is None]).measured)
    return Usage(means, (latency, cost))


def is_imported(sample: Sample) -> bool:
    return sample.run.meta.get("source") == "import" or "imported" in sample.run.meta
