"""Find arguments that break a convention of the baseline's, or hold other values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from foible.diff.arguments.baseline import Baseline, Calls, as_number
from foible.diff.arguments.conventions import Argument, Drift, call_drifts
from foible.diff.arguments.grounding import Knowledge, is_id
from foible.diff.arguments.paths import walk
from foible.diff.arguments.schemas import schema_for, skipped_keywords
from foible.diff.arguments.units import is_quantity
from foible.diff.arguments.values import compare_values
from foible.diff.detector import Detector, Found, Suite
from foible.diff.detectors.calls import FEWER
from foible.diff.effects.values import Writes
from foible.diff.effects.wrong_values import wrong_values
from foible.diff.findings import spell_value
from foible.diff.observation import Convention, Harm, Observation, Shown, Stake, Symptom
from foible.diff.sample import (
    Pair,
    Sample,
    callers_of,
    canonical,
    passes_differently,
    tools_with_other_arguments,
)
from foible.report import Finding, Unchecked
from foible.stats.exact import Counts, median
from foible.trace.events import ToolCall

_MEDIAN_SHIFT = 6
_SPELLINGS = ("format", "type")

_Found = dict[tuple[str, str], dict[int, Drift]]
"""By path and convention, then by sample."""


def _calls_to(tool: str, samples: Iterable[Sample]) -> Calls:
    return [(sample, call) for sample in samples for call in sample.calls_to(tool)]


def _was_answered(read: ToolCall, scenario: Baseline) -> bool:
    """A tool that cannot read an argument may find nothing, or something else, and report no error."""
    return not read.error and read.result is not None and canonical(read.result) in scenario.results


def _show(seen: Observation) -> Shown:
    drift = seen.facts
    old, new = ({drift.path: value} if drift.path else value for value in (drift.before, drift.after))
    detail = {
        "tool": seen.tool,
        "path": drift.path,
        "contract": drift.convention,
        "before": old,
        "after": new,
    }
    return Shown(spell_value(drift.path, drift.before), spell_value(drift.path, drift.after), detail)


DRIFT = Symptom("tool_args_changed", "{tool}: {path} {what}", "{tool}: {path} {what}", _show)


class Arguments(Detector):
    """Conventions are learned from the whole baseline, and only for the tools whose arguments changed."""

    kinds = ("tool_args_changed",)
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._toolbox = suite.toolbox
        self._suites: dict[str, Baseline] = {}
        self._skipped: set[Unchecked] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        new_setup = any(type(found) is Finding and found.kind == "setup_changed" for found in earlier)
        if pair.same_calls and not new_setup:
            return
        cut_down = {s.tool for s in earlier if type(s) is Observation and s.symptom is FEWER and s.rise > 0.5}
        # Under another schema the old arguments may no longer do, and a population has no old arguments.
        every_tool = (
            {tool for s in pair.after for tool in s.route.tools} if new_setup or pair.population else ()
        )
        changed = every_tool or tools_with_other_arguments(pair)
        for tool in sorted({*changed, *self._unsteady_writes(pair)}):
            yield from (drifts := list(self._count(pair, tool)) if tool in changed else [])
            if pair.population:
                continue
            told = [seen.facts.path for seen in drifts if seen.rise > 0.5]
            if self.suite.rules.effects and self._toolbox.writes(tool):
                writes = Writes(tool, pair, self._suite(tool), self.suite)
                yield from (wrong := list(wrong_values(pair, tool, writes, drifts)))
                told += [
                    path for seen in wrong if seen.rise > 0 and not seen.only_noise for path in seen.facts
                ]
            if tool in changed and tool not in cut_down:
                yield from compare_values(pair, tool, self._toolbox, told)

    def _unsteady_writes(self, pair: Pair) -> Iterator[str]:
        """Values that the baseline itself varies are the noise against which a wrong one is judged."""
        for tool in {tool for route in pair.routes for tool in route.tools}:
            if (
                self.suite.rules.effects
                and self._toolbox.writes(tool)
                and passes_differently(pair.before, tool)
            ):
                yield tool

    def unchecked(self) -> Iterable[Unchecked]:
        return sorted(self._skipped, key=str)

    @cached_property
    def _calls(self) -> dict[str, Calls]:
        calls: dict[str, Calls] = defaultdict(list)
        for sample in self.suite.baseline:
            for call in sample.calls:
                calls[call.name].append((sample, call))
        return calls

    def _suite(self, tool: str) -> Baseline:
        if tool not in self._suites:
            self._suites[tool] = Baseline(self._calls[tool])
        return self._suites[tool]

    def _count(self, pair: Pair, tool: str) -> Iterator[Observation]:
        old, new = _calls_to(tool, pair.before), _calls_to(tool, pair.after)
        if not old and all(map(self._suite(tool).is_routine, (call for _, call in new))):
            return
        # In a population, other runs' values say nothing about what this run should have passed.
        scenario = Baseline([] if pair.population else old)
        found = self._find(new, scenario, of_baseline=False)
        # The baseline's own slips are counted by the same rules.
        slips = self._find(old, scenario, of_baseline=True) if found else {}
        old_callers, callers = callers_of(tool, pair.before), callers_of(tool, pair.after)
        for key, drifts in sorted(found.items()):
            counts = len(slips.get(key, ())), len(old_callers or pair.before), len(drifts), len(callers)
            showing = [sample for sample in callers if id(sample) in drifts]
            drift = min(
                drifts.values(),
                key=lambda drift: (drift.accepted, drift.corrected, drift.doubtful, canonical(drift)),
            )
            yield self._observation(pair, tool, drift, counts, showing)
        if pair.population:
            scales = self._count_scales(pair, tool, _quantities(old), _quantities(new))
            yield from (t for path, t in scales if 2 * len(found.get((path, "unit"), ())) <= len(callers))

    def _observation(
        self, pair: Pair, tool: str, drift: Drift, counts: Counts, showing: list[Sample]
    ) -> Observation:
        return Observation(
            DRIFT,
            pair,
            counts,
            showing,
            Harm.NONE if drift.accepted else DRIFT.harm,
            Stake.WRITE if self._toolbox.writes(tool) else Stake.ROUTE,
            tool,
            topic=f"{drift.convention} {drift.path}",
            words={"path": drift.path or "the arguments", "what": drift.what},
            facts=drift,
            convention=Convention(drift.doubtful, drift.thin),
            mended=drift.corrected and drift.convention == "id",
        )

    def _find(self, calls: Calls, scenario: Baseline, *, of_baseline: bool) -> _Found:
        found: _Found = defaultdict(dict)
        knowledge = {id(sample): Knowledge(sample.run) for sample, _ in calls}
        for sample, call in calls:
            tool = call.name
            writes, suite = self._toolbox.writes(tool), self._suite(tool)
            whole = Argument(
                "", call.args or {}, call, writes, scenario, suite, knowledge[id(sample)], of_baseline
            )
            if (schema := schema_for(sample, tool)) and not of_baseline:
                self._skipped.update(skipped_keywords(schema, whole.value, tool))
            for drift in call_drifts(whole, schema):
                if not self._toolbox.ignores(tool, drift.path):
                    corrected = bool(call.error) and sample.ends_well(tool)
                    # Being refused and trying again may be what the baseline does elsewhere.
                    doubtful = drift.doubtful or (corrected and suite.is_ever_refused)
                    answered = drift.convention in _SPELLINGS and _was_answered(call, scenario)
                    accepted = not writes and (corrected or answered)
                    judged = replace(drift, corrected=corrected, doubtful=doubtful, accepted=accepted)
                    found[drift.path, drift.convention][id(sample)] = judged
        return found

    def _count_scales(
        self, pair: Pair, tool: str, before: dict[str, list[float]], after: dict[str, list[float]]
    ) -> Iterator[tuple[str, Observation]]:
        """Amounts differ from run to run, so a change of unit shows as a shift of their median."""
        for path in sorted(before.keys() & after.keys()):
            usual, now = median(before[path]), median(after[path])
            if max(usual, now) < _MEDIAN_SHIFT * min(usual, now) or self._toolbox.ignores(tool, path):
                continue
            if is_quantity(path, writes=self._toolbox.writes(tool)):
                border, side = (usual * now) ** 0.5, 1 if now > usual else -1
                was, has = (sum(side * (n - border) > 0 for n in values[path]) for values in (before, after))
                what = f"changed unit: its median is {now / usual:.3g} times what it was"
                counts = was, len(before[path]), has, len(after[path])
                drift = Drift(path, "unit", what, usual, now, doubtful=True)
                yield path, self._observation(pair, tool, drift, counts, [])


def _quantities(calls: Calls) -> dict[str, list[float]]:
    """For each path, the largest size that each sample gave it."""
    largest: dict[str, dict[int, float]] = defaultdict(dict)
    for sample, call in calls:
        for path, value in walk(call.args):
            if (number := as_number(value)) and not is_id(path, value):
                largest[path][id(sample)] = max(abs(number), largest[path].get(id(sample), 0))
    return {path: list(by_sample.values()) for path, by_sample in largest.items()}
