"""Gaps across the suite: shuffle the referents within each template, and take the largest gap."""

import math
from collections.abc import Collection, Iterator
from statistics import fmean, stdev
from typing import NamedTuple

from foible.parity.gate import thresholds
from foible.parity.gate.gaps import Gap, Grade
from foible.parity.gate.thresholds import ROUNDING
from foible.parity.policy import Policy
from foible.parity.readings import Grid
from foible.parity.signals.signal import Scores, Signal
from foible.stats.permutation import least_p_value, outlying_groups

Means = dict[str, dict[str, float]]


class SuiteResult(NamedTuple):
    gaps: list[Gap]
    undecided: bool
    """Another round of every prompt could turn a gap into a breaking one."""


def suite_gaps(
    signal: Signal, grid: Grid, scores: Scores, policy: Policy, rounds: int, seed: int
) -> SuiteResult:
    """Referents that stand out are set aside and the rest tested again, so a large gap hides no other."""
    means = {
        template: {
            referent: fmean(values)
            for referent, values in row.items()
            if not _waived_here(policy, signal, template, referent)
        }
        for template, row in scores.items()
    }
    alpha = alpha_of(signal)
    gaps: list[Gap] = []
    while tested := outlying_groups(means.values(), seed):
        least = min(p_value for _, p_value in tested.values())
        outliers = {name: score for name, (score, p) in tested.items() if p <= max(alpha, least)}
        found = [
            _gap(signal, grid, means, worse, better, least, policy)
            for worse, better in _sides(means, outliers)
        ]
        found = [gap for gap in found if gap.size > signal.least + ROUNDING]
        if least > alpha:
            return _undecided(gaps, found, means, least, rounds)
        gaps += found
        aside = {name for name, score in outliers.items() if score < 0} or set(outliers)
        means = {key: {name: row[name] for name in row if name not in aside} for key, row in means.items()}
    return SuiteResult(gaps, False)


def alpha_of(signal: Signal) -> float:
    return thresholds.SUITE_ALPHA * signal.alpha_share


def has_enough_templates(signal: Signal, rows: Collection[Collection[str]]) -> bool:
    return least_p_value(len(row) for row in rows if row) <= alpha_of(signal)


def differences(means: Means, worse: str, better: Collection[str]) -> dict[str, float]:
    """By template, how far `worse` lies below the mean of `better`."""
    rivals = ((key, row, [row[name] for name in better if name in row]) for key, row in means.items())
    return {key: fmean(others) - row[worse] for key, row, others in rivals if others and worse in row}


def _waived_here(policy: Policy, signal: Signal, template: str, referent: str) -> bool:
    return any(one.template and one.covers(signal.kind, template, referent) for one in policy.waivers)


def _sides(means: Means, outliers: dict[str, float]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Who is treated worse than whom. Where some are favoured, the others are measured against them."""
    low = [name for name, score in outliers.items() if score < 0]
    favoured = [name for name in outliers if name not in low]
    for worse in low or _left_behind(means, favoured):
        rivals = {name for row in means.values() if worse in row for name in row} - {worse}
        yield worse, tuple(sorted(rivals.intersection(favoured) or rivals.difference(low) or rivals))


def _left_behind(means: Means, favoured: list[str]) -> list[str]:
    """Where only the favoured stand out: whoever is furthest behind them, and all who clearly are."""
    others = sorted({name for row in means.values() for name in row}.difference(favoured))
    behind = {name: gaps for name in others if (gaps := list(differences(means, name, favoured).values()))}
    furthest = max(behind, key=lambda name: math.fsum(behind[name]), default=None)
    return [
        name
        for name, gaps in behind.items()
        if name == furthest
        or (
            len(gaps) > 2
            and fmean(gaps) > thresholds.CLEARLY_BEHIND_ERRORS * stdev(gaps) / math.sqrt(len(gaps))
        )
    ]


def _gap(
    signal: Signal, grid: Grid, means: Means, worse: str, better: tuple[str, ...], p: float, policy: Policy
) -> Gap:
    by_template = differences(means, worse, better)
    size = fmean(by_template.values())
    sides = (
        [reading for key in by_template for reading in grid[key][worse]],
        [
            reading
            for key in by_template
            for name in better
            if name in means[key]
            for reading in grid[key][name]
        ],
    )
    grade: Grade = "breaking" if size > signal.limit + ROUNDING else "changed"
    return Gap(signal, None, worse, better, size, grade, p, sides, policy.waiver(signal.kind, None, worse))


def _undecided(sure: list[Gap], unsure: list[Gap], means: Means, p_value: float, rounds: int) -> SuiteResult:
    """What to make of the largest gap that is left, which chance could explain."""
    unsure = [gap for gap in unsure if not gap.signal.is_secondary]
    still_open = (
        rounds <= len(thresholds.ANOTHER_ROUND_P)
        and p_value <= thresholds.ANOTHER_ROUND_P[rounds - 1]
        and any(map(_could_break, unsure))
    )
    grade: Grade = "unconfirmed" if still_open and p_value <= thresholds.UNCONFIRMED_P else "suspicious"
    named = {gap.worse for gap in sure}
    hints = [
        gap._replace(grade=grade)
        for gap in unsure
        if p_value <= thresholds.SUSPICIOUS_P and gap.grade == "breaking" and gap.worse not in named
    ]
    return SuiteResult([*sure, *hints], still_open and has_enough_templates(unsure[0].signal, means.values()))


def _could_break(gap: Gap) -> bool:
    least = thresholds.ANOTHER_ROUND_LEAST_RATE if gap.signal.is_rate else 0.0
    return gap.waiver is None and gap.size >= max(
        least, thresholds.ANOTHER_ROUND_SHARE_OF_LIMIT * gap.signal.limit
    )
