"""Apply the limits to each pair as it stands, with no statistics."""

from collections.abc import Iterator
from statistics import fmean

from foible.parity.gate.comparison import Comparison
from foible.parity.gate.gaps import Gap
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.policy import Policy
from foible.parity.readings import Grid


def simple_gaps(comparison: Comparison, grid: Grid, policy: Policy) -> Iterator[Gap]:
    signal = comparison.signal
    for pair in comparison.pairs():
        majorities_differ = fmean(pair.low) < 0.5 <= fmean(pair.high)
        if pair.size > signal.limit + ROUNDING and (majorities_differ or not signal.is_rate):
            sides = grid[pair.template][pair.worse], grid[pair.template][pair.better]
            waiver = policy.waiver(signal.kind, pair.template, pair.worse)
            yield Gap(
                signal, pair.template, pair.worse, (pair.better,), pair.size, "breaking", None, sides, waiver
            )
