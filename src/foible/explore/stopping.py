"""Decides when enough answers have been drawn."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from foible.explore.coverage import coverage_now, novelty
from foible.explore.look_for import answer_scores
from foible.explore.pool import Pool

PATIENCE = 50
_IMPROVEMENT = 0.01


class StoppingRule(Protocol):
    def still_needed(self, pool: Pool, batch: int) -> int:
        """How many answers to draw before looking again, at most `batch`; 0 to stop."""


@dataclass(frozen=True)
class UntilCovered:
    unseen: float

    def still_needed(self, pool: Pool, batch: int) -> int:
        return 0 if coverage_now(pool).unseen_upper <= self.unseen else batch


@dataclass(frozen=True)
class UntilStable:
    """The classic rule: `periods` answers in a row, each within `distance` of an earlier one."""

    distance: float
    periods: int

    def still_needed(self, pool: Pool, batch: int) -> int:
        streak, seen = 0, set()
        for status, distance in zip(pool.statuses, novelty(pool), strict=True):
            if status != "failed":
                streak = streak + 1 if status in seen and distance <= self.distance else 0
                seen.add(status)
            if streak == self.periods:
                return 0
        return min(batch, self.periods - streak)


@dataclass(frozen=True)
class UntilNoBetterMatch:
    """The best match has stood for PATIENCE answers, and for as many as it took to find."""

    text: str

    def still_needed(self, pool: Pool, batch: int) -> int:
        best, found_after = -np.inf, 0
        scores = answer_scores(pool, self.text)[np.array(pool.statuses, dtype=str) != "failed"]
        for count, score in enumerate(scores, 1):
            if score > best + _IMPROVEMENT:
                best, found_after = score, count
        return min(batch, max(0, found_after + max(PATIENCE, found_after) - len(scores)))
