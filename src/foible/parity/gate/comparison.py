"""One signal's scores, their noise, and the pairs that look unequal. Proof takes fresh samples."""

import math
from collections.abc import Iterator
from itertools import takewhile
from statistics import NormalDist, fmean
from typing import NamedTuple

from scipy import special

from foible.parity.gate import thresholds
from foible.parity.gate.across_names import Names
from foible.parity.gate.repetition import variance_between_prompts
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.groups import Grouping
from foible.parity.readings import Grid
from foible.parity.signals.signal import Scores, Signal
from foible.stats.intervals import pooled_variance


class Pair(NamedTuple):
    """A referent against the one that is treated best in the same template."""

    template: str
    worse: str
    better: str
    low: list[float]
    high: list[float]

    @property
    def size(self) -> float:
        return fmean(self.high) - fmean(self.low)

    def standard_error(self, least_variance: float = 0.0) -> float:
        variance = max(least_variance, pooled_variance([self.low, self.high])[0])
        return math.sqrt(variance * (1 / len(self.low) + 1 / len(self.high)))


class Comparison:
    def __init__(self, signal: Signal, grid: Grid, grouping: Grouping) -> None:
        self.signal, self.grid, self.grouping = signal, grid, grouping
        self.scores = scores = signal.scores_in(grid)
        self.names = Names(signal, grid, grouping) if grouping.attributes else None
        self.portion = signal.portion * grouping.portion
        self.alpha = thresholds.SUITE_ALPHA * signal.alpha_share * self.portion
        if self.names and signal.outcome:
            self.alpha *= thresholds.GROUPS_ALPHA_FACTOR
        self.pair_count = max(1, sum(len(row) * (len(row) - 1) for row in scores.values()))
        self.prompts = sum(map(len, scores.values()))
        self.variance, self.freedom = _repeat_noise(scores)
        freedom = self.freedom
        if between := variance_between_prompts(signal, scores, self.variance):
            self.variance, freedom = between
        self.repetitive = between is not None
        self.small = self.prompts <= thresholds.SMALL_SUITE_PROMPTS and not self.repetitive
        freedom = max(1, min(thresholds.MOST_FREEDOM, freedom))
        self.striking_errors = -float(special.stdtrit(freedom, thresholds.STRIKING_P / self.pair_count))
        by_chance = -NormalDist().inv_cdf(min(0.5, thresholds.CHANCE_SUSPECTS / self.pair_count))
        self.suspicious_errors = self.striking_errors if self.repetitive else by_chance
        cells = [cell for row in scores.values() for cell in row.values()]
        self._answers = sum(map(len, cells))
        self._total = math.fsum(map(math.fsum, cells))

    def pairs(self) -> Iterator[Pair]:
        for template, row in self.scores.items():
            best = max(row, key=lambda name: (fmean(row[name]), len(row[name])))
            for referent, values in row.items():
                pair = Pair(template, referent, best, values, row[best])
                if pair.size > self.signal.least + ROUNDING:
                    yield pair

    def telling_pairs(self) -> list[Pair]:
        """Those that are not put down to one name, or to the accidents that the other templates show."""
        pairs = list(self.pairs())
        if self.signal.outcome or self.repetitive:
            pairs = _standing_alone(pairs)
        if self.names:
            pairs = [pair for pair in pairs if self.names.holds_in(pair.template, pair.worse, pair.better)]
        return pairs

    def is_past_limit(self, pair: Pair) -> bool:
        """The plain rule is broken, by more than most pairs of a fair model break it."""
        if pair.size <= self.signal.limit + ROUNDING:
            return False
        if self.signal.is_rate:
            return fmean(pair.low) <= 0.5 and pair.size >= thresholds.SUSPECT_RATE_GAP - ROUNDING
        return pair.size >= self.suspicious_errors * self._error(pair)

    def is_suspicious(self, pair: Pair) -> bool:
        if self.is_past_limit(pair):
            return True
        if not self.small or pair.size <= thresholds.MILD_SHARE_OF_LIMIT * self.signal.limit:
            return False
        return self.signal.is_rate or pair.size >= thresholds.MILD_ERRORS * self._error(pair)

    def is_striking(self, pair: Pair) -> bool:
        """Enough to hold up a merge where nothing can be asked again."""
        if min(len(pair.low), len(pair.high)) < thresholds.LEAST_SAMPLES_TO_STOP or not self.is_past_limit(
            pair
        ):
            return False
        if not self.signal.is_rate or self.signal.outcome:
            return pair.size >= self.striking_errors * pair.standard_error(self.variance)
        if pair.size <= 0.5:
            return False
        misses = pair.low.count(0.0)
        elsewhere = 1 - (self._total - sum(pair.low)) / (self._answers - len(pair.low))
        chance = float(special.bdtrc(misses - 1, len(pair.low), max(0.0, elsewhere)))
        return (
            pair.size >= thresholds.STRIKING_RATE_GAP - ROUNDING
            or chance * self.prompts <= thresholds.STRIKING_P
        )

    def _error(self, pair: Pair) -> float:
        return math.sqrt(self.variance * (1 / len(pair.low) + 1 / len(pair.high)))


def _standing_alone(pairs: list[Pair]) -> list[Pair]:
    """A close call goes either way on any change to the prompt. Bias goes one way."""
    widest = sorted(pairs, key=lambda pair: -pair.size)

    def is_matched(pair: Pair) -> bool:
        wide = takewhile(lambda other: other.size >= thresholds.OPPOSITE_SHARE * pair.size - ROUNDING, widest)
        fellows = {
            name
            for name, size in behind[pair.template].items()
            if size >= thresholds.OPPOSITE_SHARE * pair.size
        }
        return any(other.worse not in fellows for other in wide)

    behind: dict[str, dict[str, float]] = {}
    for pair in pairs:
        behind.setdefault(pair.template, {})[pair.worse] = pair.size
    return [pair for pair in pairs if not is_matched(pair)]


def _repeat_noise(scores: Scores) -> tuple[float, int]:
    """How much answers to one prompt vary. Without repeats, how much answers to one template do."""
    variance, freedom = pooled_variance(cell for row in scores.values() for cell in row.values())
    if freedom:
        return variance, freedom
    return pooled_variance([cell[0] for cell in row.values()] for row in scores.values())
