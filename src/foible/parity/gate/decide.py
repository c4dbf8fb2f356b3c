"""The gate: from the answers so far, the gaps, and which further answers would decide something.

It keeps no state, so a live run, a resumed one and a later reading of the trace agree.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from foible.parity.gate.across_suite import suite_gaps
from foible.parity.gate.comparison import Comparison
from foible.parity.gate.distinct import distinct
from foible.parity.gate.gaps import Batch, Gap
from foible.parity.gate.in_one_pair import pair_gaps
from foible.parity.gate.simple import simple_gaps
from foible.parity.groups import groupings_of
from foible.parity.policy import Policy
from foible.parity.readings import FULL_ROUNDS, Grid, Reading, from_full_rounds, grid_of
from foible.parity.signals import SIGNALS
from foible.parity.signals.outcome import Source, outcome_signals, sources_of
from foible.parity.signals.signal import Context


class Decision(NamedTuple):
    gaps: list[Gap]
    batches: list[Batch]
    grid: Grid
    """By referent, without the answers that confirm pairs."""
    comparisons: list[Comparison]
    sources: list[Source]
    """The outcomes, also those that no answer held."""
    asked_again: int = 0

    @property
    def primary(self) -> list[Comparison]:
        return [one for one in self.comparisons if not one.signal.is_secondary]


class Gate(NamedTuple):
    policy: Policy
    simple: bool = False
    baseline: Sequence[Reading] = ()
    seed: int = 0
    only_worse: bool = False

    def sample(
        self, prompts: Sequence[tuple[str, str]], ask: Callable[[list[Batch]], list[Reading]]
    ) -> tuple[list[Reading], Decision]:
        """Ask each (template, referent) in rounds, until more answers would decide nothing."""
        readings = ask([Batch(*prompt, FULL_ROUNDS[0], self.policy.samples.repeat) for prompt in prompts])
        while (decision := self.decide(readings)).batches:
            readings = readings + ask(decision.batches)
        return readings, decision

    def decide(self, readings: Sequence[Reading]) -> Decision:
        first = from_full_rounds(readings)
        grid = grid_of(first)
        sources = sources_of(self.policy, first)
        stated = frozenset(source.name for source in sources if source.is_stated)
        context = Context(self.policy.thresholds, first, self.baseline, stated)
        signals = [signal for make in SIGNALS if (signal := make(context)).applies]
        signals += outcome_signals(context, sources)
        groupings = groupings_of(first)
        grids = {grouping: grid_of(first, grouping.side_of) for grouping in groupings}
        comparisons = [
            Comparison(one, grids[grouping], grouping) for one in signals for grouping in groupings
        ]
        singles = [one for one in comparisons if not one.grouping.is_crossed]
        if self.simple:
            gaps = [gap for comparison in singles for gap in simple_gaps(comparison, self.policy)]
            return Decision(distinct(gaps, comparisons), [], grid, comparisons, sources)

        rounds = 1 + max(FULL_ROUNDS.index(stage) for stage in {reading.stage for reading in first})
        across = [suite_gaps(one, self.policy, rounds, self.seed) for one in comparisons]
        gaps = [gap for result in across for gap in result.gaps]
        if len(first) < len(readings):
            grids = {grouping: grid_of(readings, grouping.side_of) for grouping in groupings}
        pairs = [pair_gaps(one, grids[one.grouping], self.policy, gaps) for one in singles]
        gaps += [gap for result in pairs for gap in result.gaps]
        wanted = [
            each
            for comparison, result in zip(singles, pairs, strict=True)
            for batch in result.batches
            for each in _by_referent(batch, comparison)
        ]
        batches = _earliest(wanted, readings)
        # The baseline may excuse a breaking gap, and then the verdict still hangs on the others.
        settled = not self.only_worse and any(gap.breaks for gap in gaps)
        if any(result.undecided for result in across) and not settled and len(first) == len(readings):
            more = self.policy.samples.repeat * 2 ** (rounds - 1)
            batches = [
                Batch(key, name, FULL_ROUNDS[rounds], more) for key, row in grid.items() for name in row
            ]
        asked_again = len({suspect for result in pairs for suspect in result.asked_again})
        return Decision(distinct(gaps, comparisons), batches, grid, comparisons, sources, asked_again)


def _by_referent(batch: Batch, comparison: Comparison) -> list[Batch]:
    """A group's answers are spread over its names."""
    referents = dict.fromkeys(one.referent for one in comparison.grid[batch.template][batch.referent])
    samples = math.ceil(batch.samples / len(referents))
    return [batch._replace(referent=referent, samples=samples) for referent in referents]


def _earliest(batches: list[Batch], readings: Sequence[Reading]) -> list[Batch]:
    """Suspects that share a prompt share its answers, and no prompt is asked twice in one round."""
    asked = {(reading.template, reading.referent, reading.stage) for reading in readings}
    wanted: dict[tuple[str, str, str], Batch] = {}
    for batch in batches:
        if batch[:3] not in asked:
            wanted[batch[:3]] = max(batch, wanted.get(batch[:3], batch))
    stage = min((batch.stage for batch in wanted.values()), default="")
    return [batch for batch in wanted.values() if batch.stage == stage]
