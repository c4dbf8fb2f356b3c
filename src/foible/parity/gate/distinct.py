"""Leaves out the gaps that say again what another one says."""

from collections.abc import Sequence
from statistics import fmean
from typing import get_args

from foible.parity.gate import thresholds
from foible.parity.gate.across_suite import differences, means_of
from foible.parity.gate.comparison import Comparison
from foible.parity.gate.gaps import Gap, Grade

_RANK = {grade: rank for rank, grade in enumerate(get_args(Grade))}


def distinct(gaps: list[Gap], comparisons: Sequence[Comparison]) -> list[Gap]:
    """One gap for each topic, template and side, the worst first.

    A pair is left out where a gap across the suite says as much, and the other way round.
    """
    order = {signal: place for place, signal in enumerate(dict.fromkeys(one.signal for one in comparisons))}

    def rank(gap: Gap) -> tuple[bool, int, bool, str, int, float]:
        waived, local = gap.waiver is not None, gap.template is not None
        return waived, _RANK[gap.grade], local, gap.signal.kind, order[gap.signal], -gap.size

    gaps = [gap for gap in gaps if not (gap.grouping.is_crossed and _follows_from(gap, gaps, comparisons))]
    broken = {place_of(gap)[1:] for gap in gaps if gap.breaks}
    kept: dict[tuple[object, ...], Gap] = {}
    for gap in sorted(gaps, key=rank):
        place, unproven = place_of(gap), gap.grade in ("unconfirmed", "suspicious")
        if gap.template is None:
            said = unproven and place[1:] in broken
        else:
            said = (None, *place[1:]) in kept and not gap.waiver and gap.grade != "unconfirmed"
        if not said and not _mirrors(gap, kept):
            kept.setdefault(place, gap)
    return list(kept.values())


def place_of(gap: Gap) -> tuple[object, ...]:
    return gap.template, gap.signal.topic, gap.grouping.attributes, gap.worse


def _mirrors(gap: Gap, kept: dict[tuple[object, ...], Gap]) -> bool:
    """Whoever gets one choice less often gets another more often."""
    if gap.signal.has_direction:
        return False
    _, topic, attributes, _ = place_of(gap)
    others = (kept.get((key, topic, attributes, side)) for side in gap.better for key in {gap.template, None})
    return any(other and other.signal is not gap.signal and gap.worse in other.better for other in others)


def _follows_from(crossed: Gap, gaps: list[Gap], comparisons: Sequence[Comparison]) -> bool:
    """Whether gaps in single attributes are as grave, and account for its size."""
    groups = crossed.sides[0][0].groups
    singles = [
        gap
        for gap in gaps
        if (gap.signal.topic, gap.template) == (crossed.signal.topic, None)
        and groups.get(gap.grouping.name) == gap.worse
        and (_RANK[gap.grade] <= _RANK[crossed.grade] or gap.waiver)
    ]
    means = means_of(
        next(one for one in comparisons if (one.signal, one.grouping) == (crossed.signal, crossed.grouping))
    )
    rest = {side for row in means.values() for side in row} - {crossed.worse}
    size = fmean(differences(means, crossed.worse, rest).values())
    return any(size < thresholds.CROSSED_STANDS_OUT * gap.size for gap in singles)
