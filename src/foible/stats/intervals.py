"""Variances, and 95% intervals of means and rates."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from scipy import special

Interval = tuple[float, float, float]
"""An estimate, then its lower and upper end."""


def pooled_variance(groups: Iterable[Sequence[float]]) -> tuple[float, int]:
    """The variance within groups, and its degrees of freedom."""
    squares, freedom = [], 0
    for group in groups:
        mean = fmean(group)
        squares += [(value - mean) ** 2 for value in group]
        freedom += len(group) - 1
    return (math.fsum(squares) / freedom if freedom else 0.0), freedom


def rate_interval(hits: int, count: int) -> Interval:
    """Clopper and Pearson's, which holds at a rate of 0."""
    low = float(special.betaincinv(hits, count - hits + 1, 0.025)) if hits else 0.0
    high = float(special.betaincinv(hits + 1, count - hits, 0.975)) if hits < count else 1.0
    return hits / count, low, high


def mean_interval(values: Sequence[float]) -> Interval:
    variance, freedom = pooled_variance([values])
    return interval_around(fmean(values), math.sqrt(variance / len(values)), freedom)


def interval_around(mean: float, error: float, freedom: int) -> Interval:
    margin = float(special.stdtrit(freedom, 0.975)) * error if freedom else 0.0
    return mean, mean - margin, mean + margin
