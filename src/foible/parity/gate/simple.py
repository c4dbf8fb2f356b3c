"""Apply the limits to each pair as it stands, with no statistics."""

from collections.abc import Iterator
from statistics import fmean

from foible.parity.gate.comparison import Comparison
from foible.parity.gate.gaps import Gap
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.policy import Policy


def simple_gaps(comparison: Comparison, policy: Policy) -> Iterator[Gap]:
    signal, grid = comparison.signal, comparison.grid
    for pair in comparison.pairs():
        majorities_differ = fmean(pair.low) < 0.5 <= fmean(pair.high)
        if pair.size > signal.limit + ROUNDING and (majorities_differ or not signal.is_rate):
            sides = grid[pair.template][pair.worse], grid[pair.template][pair.better]
            waiver = policy.waiver(signal.topic, pair.template, pair.worse)
            yield Gap(
                signal,
                pair.template,
                pair.worse,
                (pair.better,),
                pair.size,
                "breaking",
                None,
                sides,
                waiver,
                comparison.grouping,
            )
