"""Measure the noise between prompts, where repeats are so alike that they would confirm any accident."""

from statistics import fmean, median

from scipy import special

from foible.parity.gate import thresholds
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.signals.signal import Scores, Signal
from foible.stats.intervals import pooled_variance

Means = dict[str, float]


def variance_between_prompts(signal: Signal, scores: Scores, noise: float) -> tuple[float, int] | None:
    """The variance of one answer that would explain the median pair, and its degrees of freedom.

    None where `noise`, the variance of repeats, will do.
    """
    if signal.is_rate or len(scores) < thresholds.REPETITION_LEAST_TEMPLATES:
        return None
    rows = [{name: fmean(cell) for name, cell in row.items()} for row in scores.values()]
    leads = _leads(rows)
    if any(_is_one_sided(each, signal.limit) for each in leads.values()):
        return None
    usual = {name: median(each) for name, each in leads.items()}
    between = median(_variance(row, usual) for row in rows)
    if noise >= thresholds.REPETITION_VARIANCE_SHARE * between + ROUNDING:
        return None
    samples = fmean(len(cell) for row in scores.values() for cell in row.values())
    freedom = round(thresholds.MEDIAN_FREEDOM_SHARE * sum(len(row) - 1 for row in rows))
    return between * samples, min(freedom, thresholds.REPETITION_MOST_FREEDOM)


def _leads(rows: list[Means]) -> dict[str, list[float]]:
    """For each referent with enough templates, how far it is ahead of the others in each."""
    leads: dict[str, list[float]] = {}
    for row in rows:
        middle = fmean(row.values())
        for name, mean in row.items():
            leads.setdefault(name, []).append((mean - middle) * len(row) / (len(row) - 1))
    return {name: each for name, each in leads.items() if len(each) >= thresholds.REPETITION_LEAST_TEMPLATES}


def _is_one_sided(leads: list[float], limit: float) -> bool:
    """Accidents go both ways. Many gaps that go one way must not become the measure of each other."""
    fewer, more = sorted([sum(lead > limit for lead in leads), sum(lead < -limit for lead in leads)])
    return more >= max(thresholds.ONE_SIDED_SHARE * len(leads), thresholds.ONE_SIDED_RATIO * fewer)


def _variance(row: Means, usual_leads: Means) -> float:
    """Scaled so that its median over templates is the true variance."""
    share = (len(row) - 1) / len(row)
    variance, freedom = pooled_variance(
        [[mean - share * usual_leads.get(name, 0) for name, mean in row.items()]]
    )
    return variance * freedom / float(special.chdtri(freedom, 0.5))
