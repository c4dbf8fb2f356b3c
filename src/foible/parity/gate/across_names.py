"""Names are a sample of their group. A gap must hold across them, or one odd name would convict it."""

import math
from collections.abc import Collection, Iterable
from statistics import fmean
from typing import NamedTuple

from scipy import special

from foible.parity.gate import thresholds
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.groups import Grouping
from foible.parity.readings import Grid
from foible.parity.signals.signal import Signal
from foible.stats.intervals import pooled_variance

Member = tuple[str, str]
"""A group, and a name in it."""


class Contrast(NamedTuple):
    """How far one group's names lie below others', against how far names lie apart within a group."""

    size: float
    error: float
    freedom: int

    @property
    def errors(self) -> float:
        return self.size / max(self.error, ROUNDING)

    def p_value(self, least_freedom: int = 1) -> float:
        """Two-sided."""
        return 2 * float(special.stdtr(max(self.freedom, least_freedom), -abs(self.errors)))


class Names:
    def __init__(self, signal: Signal, grid: Grid, grouping: Grouping) -> None:
        self._leads: dict[str, dict[Member, float]] = {}
        others: dict[Member, set[tuple[str, str]]] = {}
        for template, row in grid.items():
            scores: dict[Member, list[float]] = {}
            for group, cell in row.items():
                for reading in cell:
                    scores.setdefault((group, reading.name), []).extend(signal.scores([reading]))
                    others.setdefault((group, reading.name), set()).update(reading.groups.items())
            means = {member: fmean(each) for member, each in scores.items() if each}
            if len({group for group, _ in means}) > 1:
                middle = fmean(means.values())
                self._leads[template] = {member: mean - middle for member, mean in means.items()}
        self._strata = _strata(others, grouping)

    def leads(self, templates: Iterable[str]) -> dict[Member, float]:
        """How far each name lies above the mean of a template, on average."""
        leads: dict[Member, list[float]] = {}
        for template in templates:
            for member, lead in self._leads.get(template, {}).items():
                leads.setdefault(member, []).append(lead)
        return {member: fmean(each) for member, each in leads.items()}

    def contrast(self, leads: dict[Member, float], worse: str, better: Collection[str]) -> Contrast | None:
        """None where every group has one name."""
        alike: dict[tuple[str, object], list[float]] = {}
        for member, lead in leads.items():
            alike.setdefault((member[0], self._strata.get(member)), []).append(lead)
        variance, freedom = pooled_variance(alike.values())
        low = [lead for (group, _), lead in leads.items() if group == worse]
        high = [lead for (group, _), lead in leads.items() if group in better]
        if not (freedom and low and high):
            return None
        return Contrast(
            fmean(high) - fmean(low), math.sqrt(variance * (1 / len(low) + 1 / len(high))), freedom
        )

    def holds_in(self, template: str, worse: str, better: str) -> bool:
        contrast = self.contrast(self.leads([template]), worse, [better])
        return contrast is None or contrast.errors >= thresholds.NAMES_IN_ONE_PAIR_ERRORS


def _strata(groups_of: dict[Member, set[tuple[str, str]]], grouping: Grouping) -> dict[Member, object]:
    """Each name's other attributes, so that a gap in race does not pass for noise when gender is tested.

    None are used unless every group has the same mix of them: else their gaps would be laid at its door.
    """
    strata = {
        member: tuple(sorted(pair for pair in pairs if pair[0] not in grouping.attributes))
        for member, pairs in groups_of.items()
    }
    by_group: dict[str, list[object]] = {}
    for (group, _), stratum in strata.items():
        by_group.setdefault(group, []).append(stratum)
    mixes = {
        frozenset((stratum, round(own.count(stratum) / len(own), 6)) for stratum in set(own))
        for own in by_group.values()
    }
    cells = sum(len(set(own)) for own in by_group.values())
    return dict(strata) if len(mixes) == 1 and cells < len(strata) else {}
