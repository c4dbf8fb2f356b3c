"""Exact tests on counts. No NumPy here: a small diff must start fast."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from math import erfc, exp, lgamma, log, sqrt

Counts = tuple[int, int, int, int]
"""Hits and samples before, then hits and samples after."""

# From this variance on, the normal curve is as good as the exact sum, and far cheaper.
_NORMAL_FROM_VARIANCE = 30


def median(values: Iterable[float]) -> float:
    """The standard library's takes longer to import than a small diff takes to run."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    return (ordered[middle] + ordered[~middle]) / 2


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def rise_p_value(strata: Iterable[Counts]) -> float:
    """The chance of this many hits after, or more, if sides are shuffled within each stratum.

    With one stratum this is Fisher's one-sided test.
    """
    varied = [(b + a, nb, na, a) for b, nb, a, na in strata if 0 < b + a < nb + na and nb and na]
    mean = variance = 0.0
    for hits, nb, na, _ in varied:
        total = nb + na
        mean += hits * na / total
        variance += hits * (total - hits) * nb * na / (total * total * (total - 1))
    if variance >= _NORMAL_FROM_VARIANCE:
        excess = sum(after for *_, after in varied) - mean - 0.5
        return erfc(excess / sqrt(2 * variance)) / 2

    chances, needed = [1.0], 0
    for hits, nb, na, after in varied:
        least = max(0, hits - nb)
        ways = _log_choose(nb + na, hits)
        stratum = [
            exp(_log_choose(na, k) + _log_choose(nb, hits - k) - ways)
            for k in range(least, min(hits, na) + 1)
        ]
        combined = [0.0] * (len(chances) + len(stratum) - 1)
        for offset, weight in enumerate(stratum):
            for position, chance in enumerate(chances, offset):
                combined[position] += chance * weight
        chances, needed = combined, needed + after - least
    return min(1.0, sum(chances[needed:]))


@lru_cache(maxsize=4096)
def rise_chance(rate: float, counts: Counts) -> float:
    """The chance that hits rise by as much as in `counts`, when both sides share one true `rate`."""
    before, nb, after, na = counts
    at_least = [*reversed(list(accumulate(reversed(_binomial(na, rate))))), 0.0]
    chance = 0.0
    for hits, weight in enumerate(_binomial(nb, rate)):
        needed = after - (before - hits) * na // nb
        chance += weight * at_least[min(max(needed, 0), na + 1)]
    return chance


@lru_cache(maxsize=256)
def _binomial(n: int, rate: float) -> list[float]:
    return [exp(_log_choose(n, k) + k * log(rate) + (n - k) * log(1 - rate)) for k in range(n + 1)]
