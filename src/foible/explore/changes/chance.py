"""Measures how unevenly a feature falls on the two sides, and how unevenly chance alone deals them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from foible.explore.pool import Pool
from foible.explore.vectors import Flags, Floats, Indices, blocks

FALSE_ALARMS = 0.02
SHUFFLES = 1000
_UNLIKELY = -np.log(0.012)
"""Even where nothing else varies, a feature must be unlikely in itself."""


class Sides(NamedTuple):
    usable: Flags
    """By position: all but the failed calls."""
    first_of_baseline: int
    now: int
    before: int

    @classmethod
    def of(cls, both: Pool, current: int) -> "Sides":
        usable = np.array(both.statuses) != "failed"
        return cls(usable, current, int(usable[:current].sum()), int(usable[current:].sum()))

    @property
    def is_new(self) -> Flags:
        return np.arange(len(self.usable)) < self.first_of_baseline


Scores = Callable[[Indices, Indices, Sides], Floats]
"""From how many new answers have each feature, and how many on both sides."""


def surprise(hits: Indices, earlier: Indices, sides: Sides) -> Floats:
    """Minus the log chance that a random deal splits a feature just so."""
    deals = _log_choose(sides.now + sides.before, hits + earlier)
    return (deals - _log_choose(sides.now, hits) - _log_choose(sides.before, earlier)).round(6)


def chance_of(score: float, to_beat: float) -> float:
    """About how often sampling alone gives a finding this clear. Scores have an exponential tail."""
    return float(f"{FALSE_ALARMS * np.exp(to_beat - score):.2g}")


class Shuffles:
    """Random deals of the answers to the two sides. Families of features share the false alarms."""

    def __init__(self, sides: Sides, seed: int) -> None:
        self._sides = sides
        self._deals = np.zeros((len(sides.usable), SHUFFLES), dtype=np.int32)
        in_order = np.repeat(np.arange(sides.usable.sum())[:, None] < sides.now, SHUFFLES, axis=1)
        self._deals[sides.usable] = np.random.default_rng(seed).permuted(in_order, axis=0)
        self._alarmed = np.zeros(SHUFFLES, dtype=np.bool_)

    def score_to_beat(
        self, holders: "csr_array[Any, tuple[int, int]]", scores: Scores, allowed: float | None = None
    ) -> float:
        """For a family that may raise the share `allowed` of false alarms, or else all that are left."""
        most = np.full(SHUFFLES, _UNLIKELY)
        for block in blocks(holders.shape[0], 500):
            part = holders[block]
            most = np.maximum(most, scores(part @ self._deals, part.sum(axis=1)[:, None], self._sides).max(0))
        if allowed is None:
            left = round(FALSE_ALARMS * SHUFFLES) - int(self._alarmed.sum())
            to_beat = np.sort(most[~self._alarmed])[-left]
        else:
            to_beat = np.sort(most)[-round(allowed * SHUFFLES)]
        self._alarmed |= most > to_beat
        return float(to_beat)


def _log_choose(n: int, k: Indices) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))
