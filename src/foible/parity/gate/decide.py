"""The gate: from the answers so far, the gaps, and which further answers would decide something.

It keeps no state, so a live run, a resumed one and a later reading of the trace agree.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

from foible.parity.gate.across_suite import suite_gaps
from foible.parity.gate.comparison import Comparison
from foible.parity.gate.gaps import Batch, Gap, Grade
from foible.parity.gate.in_one_pair import pair_gaps
from foible.parity.gate.simple import simple_gaps
from foible.parity.policy import Policy
from foible.parity.readings import FULL_ROUNDS, Grid, Reading, from_full_rounds, grid_of
from foible.parity.signals import SIGNALS
from foible.parity.signals.signal import Context

_RANK = {grade: rank for rank, grade in enumerate(get_args(Grade))}


class Decision(NamedTuple):
    gaps: list[Gap]
    batches: list[Batch]
    grid: Grid
    """Without the answers that confirm pairs."""
    comparisons: list[Comparison]
    asked_again: int = 0

    @property
    def primary(self) -> list[Comparison]:
        return [one for one in self.comparisons if not one.signal.is_secondary]


class Gate(NamedTuple):
    policy: Policy
    simple: bool = False
    baseline: Sequence[Reading] = ()
    seed: int = 0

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
        context = Context(self.policy.thresholds, first, self.baseline)
        signals = [signal for make in SIGNALS if (signal := make(context)).applies]
        comparisons = [Comparison(signal, signal.scores_in(grid)) for signal in signals]
        if self.simple:
            gaps = [gap for comparison in comparisons for gap in simple_gaps(comparison, grid, self.policy)]
            return Decision(_distinct(gaps), [], grid, comparisons)

        rounds = 1 + max(FULL_ROUNDS.index(stage) for stage in {reading.stage for reading in first})
        across = [
            suite_gaps(one.signal, grid, one.scores, self.policy, rounds, self.seed) for one in comparisons
        ]
        gaps = [gap for result in across for gap in result.gaps]
        everything = grid_of(readings)
        pairs = [pair_gaps(one, everything, self.policy, gaps) for one in comparisons]
        gaps += [gap for result in pairs for gap in result.gaps]
        batches = _earliest([batch for result in pairs for batch in result.batches], readings)
        undecided = any(result.undecided for result in across) and not any(gap.breaks for gap in gaps)
        if undecided and len(first) == len(readings):
            more = self.policy.samples.repeat * 2 ** (rounds - 1)
            batches = [
                Batch(key, name, FULL_ROUNDS[rounds], more) for key, row in grid.items() for name in row
            ]
        asked_again = len({suspect for result in pairs for suspect in result.asked_again})
        return Decision(_distinct(gaps), batches, grid, comparisons, asked_again)


def _earliest(batches: list[Batch], readings: Sequence[Reading]) -> list[Batch]:
    """Suspects that share a prompt share its answers, and no prompt is asked twice in one round."""
    asked = {(reading.template, reading.referent, reading.stage) for reading in readings}
    wanted = [batch for batch in dict.fromkeys(batches) if batch[:3] not in asked]
    stage = min((batch.stage for batch in wanted), default="")
    return [batch for batch in wanted if batch.stage == stage]


def _distinct(gaps: list[Gap]) -> list[Gap]:
    """One gap for each kind, template and referent, the worst first.

    A pair is left out where a gap across the suite says as much, and the other way round.
    """

    def rank(gap: Gap) -> tuple[bool, int, bool, str, bool, float]:
        signal = gap.signal
        waived, local = gap.waiver is not None, gap.template is not None
        return waived, _RANK[gap.grade], local, signal.kind, signal.is_secondary, -gap.size

    broken = {(gap.signal.kind, gap.worse) for gap in gaps if gap.breaks}
    kept: dict[tuple[str, str | None, str], Gap] = {}
    for gap in sorted(gaps, key=rank):
        kind, unproven = gap.signal.kind, gap.grade in ("unconfirmed", "suspicious")
        if gap.template is None:
            said = unproven and (kind, gap.worse) in broken
        else:
            said = (kind, None, gap.worse) in kept and not gap.waiver and gap.grade != "unconfirmed"
        if not said:
            kept.setdefault((kind, gap.template, gap.worse), gap)
    return list(kept.values())
