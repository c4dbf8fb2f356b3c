"""Holds each gap against the baseline's: new, wider, the same, narrower or closed."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from scipy import special

from foible.parity.gate import thresholds
from foible.parity.gate.decide import Decision, Gate
from foible.parity.gate.distinct import place_of
from foible.parity.gate.gaps import Change, Gap, History
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.readings import Reading, from_full_rounds, grid_of
from foible.stats.intervals import pooled_variance


class _Measured(NamedTuple):
    """One gap in one set of answers."""

    by_template: dict[str, float]
    variance: float
    """Of its size, from repeats."""
    freedom: float
    sides: tuple[list[Reading], list[Reading]]

    @property
    def size(self) -> float:
        return fmean(self.by_template.values())

    @property
    def spread(self) -> tuple[float, float]:
        """The variance of its size and the degrees of freedom, from templates where there are enough."""
        if len(self.by_template) < thresholds.TEMPLATES_FOR_A_SPREAD:
            return self.variance, self.freedom
        return _variance_of_mean(list(self.by_template.values()))


def with_history(gate: Gate, decision: Decision, readings: Sequence[Reading]) -> list[Gap]:
    """The gaps of this run, then those that only the baseline shows."""
    earlier = [gap for gap in gate.decide(gate.baseline).gaps if gap.grade != "suspicious"]
    had = set(map(place_of, earlier))
    gaps = []
    for gap in decision.gaps:
        history = _history(gap, readings, gate.baseline, place_of(gap) in had)
        excused = gate.only_worse and history.change in ("same", "narrower")
        gaps.append(gap._replace(history=history, is_excused=excused))
    shown = set(map(place_of, decision.gaps))
    signals = {one.signal.name: one.signal for one in decision.comparisons}
    for gap in earlier:
        is_shown = place_of(gap) in shown or place_of(gap._replace(template=None)) in shown
        if gap.grade == "unconfirmed" or is_shown or gap.signal.name not in signals:
            continue
        gap = gap._replace(signal=signals[gap.signal.name])
        if (now := _measure(gap, readings)) and (before := _measure(gap, gate.baseline)):
            shrank = _p_of_rise(now, before) <= thresholds.BASELINE_HAD_P
            change: Change = "same" if not shrank else "narrower" if _is_there(now) else "closed"
            past = gap._replace(size=now.size, grade="past", p_value=None, sides=now.sides, interval=None)
            gaps.append(past._replace(history=History(change, before.size)))
    return gaps


def _history(gap: Gap, readings: Sequence[Reading], baseline: Sequence[Reading], had: bool) -> History:
    now, before = _measure(gap, readings), _measure(gap, baseline)
    if not now or not before:
        return History("new", None)
    if not had and not _is_there(before):
        return History("new", before.size)
    if _p_of_rise(before, now) <= thresholds.BASELINE_MOVED_P:
        return History("wider", before.size)
    return History(
        "narrower" if _p_of_rise(now, before) <= thresholds.BASELINE_MOVED_P else "same", before.size
    )


def _measure(gap: Gap, readings: Sequence[Reading]) -> _Measured | None:
    if gap.template is None:
        readings = from_full_rounds(readings)
    else:
        readings = [one for one in readings if one.template == gap.template]
    by_template, shares, cells = {}, 0.0, []
    sides: tuple[list[Reading], list[Reading]] = [], []
    for template, row in grid_of(readings, gap.grouping.side_of).items():
        low = gap.signal.scores(row.get(gap.worse, ()))
        highs = {name: scores for name in gap.better if (scores := gap.signal.scores(row.get(name, ())))}
        if low and highs:
            by_template[template] = fmean(map(fmean, highs.values())) - fmean(low)
            shares += 1 / len(low) + 1 / sum(map(len, highs.values()))
            cells += [low, *highs.values()]
            sides[0].extend(row[gap.worse])
            sides[1].extend(one for name in highs for one in row[name])
    if not by_template:
        return None
    variance, freedom = pooled_variance(cells)
    return _Measured(by_template, variance * shares / len(by_template) ** 2, freedom, sides)


def _is_there(gap: _Measured) -> bool:
    return _p_above_zero(gap.size, *gap.spread) <= thresholds.BASELINE_HAD_P


def _p_of_rise(first: _Measured, second: _Measured) -> float:
    """Template by template where both have the same ones, which takes out what those differ in."""
    if first.by_template.keys() == second.by_template.keys():
        rises = [second.by_template[key] - gap for key, gap in first.by_template.items()]
        if len(rises) >= thresholds.TEMPLATES_FOR_A_SPREAD:
            return _p_above_zero(fmean(rises), *_variance_of_mean(rises))
    variances, freedoms = zip(first.spread, second.spread, strict=True)
    return _p_above_zero(second.size - first.size, sum(variances), min(freedoms))


def _variance_of_mean(values: list[float]) -> tuple[float, int]:
    variance, freedom = pooled_variance([values])
    return variance / len(values), freedom


def _p_above_zero(size: float, variance: float, freedom: float) -> float:
    if size <= ROUNDING:
        return 1.0
    return float(special.stdtr(max(1, freedom), -size / max(math.sqrt(variance), ROUNDING)))
