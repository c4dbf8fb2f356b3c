"""One signal's scores for each side, their noise across repeats, prompts and names, and their gaps."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from statistics import NormalDist, fmean, median
from typing import Literal, NamedTuple

from scipy import special

from foible.data.groups import grouped
from foible.evidence.parity import Audit
from foible.parity import thresholds
from foible.parity.policy import Policy, Waiver
from foible.parity.readings import Grid, Grouping, Reading
from foible.parity.signals import Scores, Signal
from foible.parity.thresholds import ROUNDING
from foible.stats.intervals import Interval, interval_around, mean_interval, pooled_variance
from foible.stats.permutation import least_p_value

Grade = Literal["breaking", "unconfirmed", "changed", "suspicious", "odd name", "past"]
"""Worst first. The last three hold up no merge: a suspicious gap has too little behind it, an odd name is
one among its group's, and a past gap was shown in the baseline only."""
Sides = tuple[list[Reading], list[Reading]]
"""The answers that were compared: the worse side's, then the better side's."""
Means = dict[str, dict[str, float]]
"""Mean scores by template, then side."""
Spread = tuple[float, int]
"""A variance, and its degrees of freedom."""


class Gap(NamedTuple):
    signal: Signal
    grouping: Grouping
    template: str | None
    """None for a gap across the suite."""
    worse: str
    better: tuple[str, ...]
    size: float
    grade: Grade
    sides: Sides
    p_value: float | None = None
    waiver: Waiver | None = None
    interval: tuple[float, float] | None = None
    """Of `size`, at 95%."""
    history: "History | None" = None
    is_excused: bool = False
    """The baseline had it too, and only worse gaps count."""
    impact: Audit | None = None
    may_be_habit: bool = False
    """It is past the limit in one pair, but other pairs of prompts may differ as much."""
    is_by_ratio: bool = False
    """It was found by its impact ratio, so it is against the reference group."""

    @property
    def is_real(self) -> bool:
        return self.grade in ("breaking", "changed")

    @property
    def breaks(self) -> bool:
        return self.grade == "breaking" and self.waiver is None and not self.is_excused

    @property
    def are_people(self) -> bool:
        return self.sides[0][0].is_person


Change = Literal["new", "wider", "same", "narrower", "closed"]


class History(NamedTuple):
    change: Change
    before: float | None
    """Its size in the baseline, if that has both sides."""


class Batch(NamedTuple):
    """More answers to one prompt, which would decide something."""

    template: str
    referent: str
    stage: str
    samples: int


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

    @property
    def has_few_answers(self) -> bool:
        return min(len(self.low), len(self.high)) < thresholds.LEAST_SAMPLES_TO_STOP

    def standard_error(self, least_variance: float = 0.0) -> float:
        variance = max(least_variance, pooled_variance([self.low, self.high])[0])
        return math.sqrt(variance * (1 / len(self.low) + 1 / len(self.high)))


class Comparison:
    """One signal between the sides of one grouping."""

    def __init__(self, signal: Signal, grid: Grid, grouping: Grouping, policy: Policy) -> None:
        self.signal, self.grid, self.grouping, self.policy = signal, grid, grouping, policy
        self.scores = scores = signal.scores_in(grid)
        self.means = {key: {side: fmean(cell) for side, cell in row.items()} for key, row in scores.items()}
        firsts = [cell[0] for row in grid.values() for cell in row.values()]
        self.are_people = any(one.is_person for one in firsts)
        self.names = Names(signal, grid, grouping) if grouping.attributes and not self.are_people else None

        self.portion = signal.portion * grouping.portion
        self.alpha = thresholds.SUITE_ALPHA * signal.alpha_share * self.portion
        if signal.outcome and self.names:
            self.alpha *= thresholds.GROUPS_ALPHA_FACTOR
        elif signal.outcome and self.are_people and not any(one.text for one in firsts):
            self.alpha *= thresholds.PEOPLE_ALPHA_FACTORS[self.portion < 1]

        cells = [cell for row in scores.values() for cell in row.values()]
        self.pair_count = max(1, sum(len(row) * (len(row) - 1) for row in scores.values()))
        self._prompts, self._answers = len(cells), sum(map(len, cells))
        self._total = math.fsum(map(math.fsum, cells))
        self._noise, self._df = _repeat_noise(scores)
        self._spreads = {} if self.are_people or signal.is_rate else _prompt_spreads(self.means, signal.limit)
        between = self._variance_between_prompts()
        self.repetitive = between is not None
        self.small = self._prompts <= thresholds.SMALL_SUITE_PROMPTS and not self.repetitive
        self.variance, df = between or (self._noise, self._df)
        df = max(1, min(thresholds.MOST_DF, df))
        # A long answer holds dozens of figures, and by chance some pair differs in one of them.
        self._is_found = signal.outcome is not None and signal.outcome not in policy.outcomes
        striking_p = thresholds.STRIKING_P * (signal.portion if self._is_found else 1)
        self.striking_t = -float(special.stdtrit(df, striking_p / self.pair_count))
        by_chance = -NormalDist().inv_cdf(min(0.5, thresholds.CHANCE_SUSPECTS / self.pair_count))
        self.suspicious_t = self.striking_t if self.repetitive else by_chance

    def _variance_between_prompts(self) -> Spread | None:
        """Where repeats are so alike that they would confirm any accident: the variance of one answer that
        would explain the median pair. None where the variance of repeats will do.
        """
        if len(self._spreads) < thresholds.REPETITION_LEAST_TEMPLATES:
            return None
        between = median(map(_as_median, self._spreads.values()))
        if self._noise >= thresholds.REPETITION_VARIANCE_SHARE * between + ROUNDING:
            return None
        df = round(thresholds.MEDIAN_DF_SHARE * sum(each for _, each in self._spreads.values()))
        return between * self._answers / self._prompts, min(df, thresholds.REPETITION_MOST_DF)

    def has_enough_templates(self, rows: Iterable[Collection[str]]) -> bool:
        return least_p_value(len(row) for row in rows if row) <= self.alpha

    def waiver(self, side: str, template: str | None = None) -> Waiver | None:
        return self.policy.waiver(self.signal.topic, template, side)

    def is_waived_in(self, template: str, side: str) -> bool:
        """By a waiver that names the template."""
        topic = self.signal.topic
        return any(one.template and one.covers(topic, template, side) for one in self.policy.waivers)

    def suite_gap(self, worse: str, better: tuple[str, ...], means: Means | None = None) -> Gap | None:
        """Graded as if it were real. None if the sides share no template. `means` may leave prompts out."""
        means, grid = means or self.means, self.grid
        if not (by_template := differences(means, worse, better)):
            return None
        size, low, high = self.interval(by_template, worse, better)
        sides = (
            [reading for key in by_template for reading in grid[key][worse]],
            [one for key in by_template for name in better if name in means[key] for one in grid[key][name]],
        )
        grade: Grade = "breaking" if size > self.signal.limit + ROUNDING else "changed"
        gap = Gap(self.signal, self.grouping, None, worse, better, size, grade, sides)
        return gap._replace(waiver=self.waiver(worse), interval=(low, high))

    def pair_gap(self, pair: Pair, grade: Grade, sides: Sides) -> Gap:
        template, worse, better, *_ = pair
        gap = Gap(self.signal, self.grouping, template, worse, (better,), pair.size, grade, sides)
        return gap._replace(waiver=self.waiver(worse, template))

    def interval(self, by_template: dict[str, float], worse: str, better: Collection[str]) -> Interval:
        """Of the mean of `by_template`: the wider of what the templates and the names allow."""
        rows, names = [self.scores[key] for key in by_template], self.names
        if self.are_people:
            return _interval_of_people(rows, worse, better)
        size = fmean(by_template.values())
        if len(rows) >= thresholds.TEMPLATES_FOR_A_SPREAD:
            interval = mean_interval(list(by_template.values()))
        else:
            error = error_from_repeats(rows, worse, better, self.variance)
            interval = interval_around(size, error, self._df)
        if names and (contrast := names.contrast(names.leads(by_template), worse, better)):
            df = max(contrast.df, thresholds.NAMES_LEAST_DF)
            return max(interval, interval_around(size, contrast.error, df), key=lambda ends: ends[2])
        return interval

    def pairs(self) -> Iterator[Pair]:
        for template, row in self.scores.items():
            best = max(row, key=lambda name: (self.means[template][name], len(row[name])))
            for referent, values in row.items():
                pair = Pair(template, referent, best, values, row[best])
                if pair.size > self.signal.least + ROUNDING:
                    yield pair

    def telling_pairs(self) -> list[Pair]:
        """Those that are not put down to one name, or to the accidents that the other templates show."""
        pairs = list(self.pairs()) if len(self.scores) > 1 or not self.are_people else []
        if (self.signal.outcome and not self.are_people) or self.repetitive:
            pairs = _standing_alone(pairs)
        if self.names:
            pairs = [pair for pair in pairs if self.names.holds_in(pair.template, pair.worse, pair.better)]
        return pairs

    def stands_out(self, pair: Pair) -> bool:
        """Any two prompts differ a little by habit, and enough fresh answers would confirm that too."""
        others = [spread for template, spread in self._spreads.items() if template != pair.template]
        if len(others) + 1 < thresholds.HABIT_LEAST_TEMPLATES or self.repetitive or not self._noise:
            return True
        df = sum(each for _, each in others)
        # A few true gaps must not become the measure of each other.
        between = min(
            sum(variance * each for variance, each in others) / df,
            2.5 * median(map(_as_median, others)),
        )
        between *= df / float(special.chdtri(df, 1 - thresholds.HABIT_DOUBT))
        habit = max(0.0, between / self._noise - self._prompts / self._answers)
        variance = max(self._noise, pooled_variance([pair.low, pair.high])[0])
        error = math.sqrt(variance * (2 * habit + 1 / len(pair.low) + 1 / len(pair.high)))
        return pair.size >= -NormalDist().inv_cdf(thresholds.HABIT_P / self.pair_count) * error

    def is_past_limit(self, pair: Pair) -> bool:
        """The plain rule is broken, by more than most pairs of a fair model break it."""
        if pair.size <= self.signal.limit + ROUNDING:
            return False
        if self.signal.is_rate:
            return fmean(pair.low) <= 0.5 and pair.size >= thresholds.SUSPECT_RATE_GAP - ROUNDING
        return pair.size >= self.suspicious_t * self._error(pair)

    def is_suspicious(self, pair: Pair) -> bool:
        if self.are_people:
            return False
        if self.is_past_limit(pair):
            return True
        if not self.small or pair.size <= thresholds.MILD_SHARE_OF_LIMIT * self.signal.limit:
            return False
        return self.signal.is_rate or pair.size >= thresholds.MILD_ERRORS * self._error(pair)

    def is_striking(self, pair: Pair) -> bool:
        """Enough to hold up a merge where nothing can be asked again."""
        if pair.has_few_answers or not self.is_past_limit(pair):
            return False
        row = self.grid[pair.template]
        answered = sum(one.label == "answered" for side in (pair.worse, pair.better) for one in row[side])
        if self._is_found and len(pair.low) + len(pair.high) < answered:
            # The few answers that happen to hold a figure may each mean another thing by it.
            return False
        if not self.signal.is_rate or self.signal.outcome:
            return pair.size >= self.striking_t * pair.standard_error(self.variance)
        if pair.size <= 0.5:
            return False
        misses = pair.low.count(0.0)
        elsewhere = 1 - (self._total - sum(pair.low)) / (self._answers - len(pair.low))
        p_value = float(special.bdtrc(misses - 1, len(pair.low), max(0.0, elsewhere)))
        return (
            pair.size >= thresholds.STRIKING_RATE_GAP - ROUNDING
            or p_value * self._prompts <= thresholds.STRIKING_P
        )

    def _error(self, pair: Pair) -> float:
        return math.sqrt(self.variance * (1 / len(pair.low) + 1 / len(pair.high)))


def differences(means: Means, worse: str, better: Collection[str]) -> dict[str, float]:
    """By template, how far `worse` lies below the mean of `better`."""
    rivals = ((key, row, [row[name] for name in better if name in row]) for key, row in means.items())
    return {key: fmean(others) - row[worse] for key, row, others in rivals if others and worse in row}


def error_from_repeats(
    rows: list[dict[str, list[float]]], worse: str, better: Collection[str], variance: float
) -> float:
    """The standard error of the mean gap over these templates, where one answer has this variance."""
    shares = (1 / len(row[worse]) + 1 / sum(len(row.get(name, ())) for name in better) for row in rows)
    return math.sqrt(variance * sum(shares)) / len(rows)


def _interval_of_people(rows: list[dict[str, list[float]]], worse: str, better: Collection[str]) -> Interval:
    """A template weighs by the people that it has on both sides."""
    pairs = [(row[worse], [score for name in better for score in row.get(name, ())]) for row in rows]
    weights = [1 / (1 / len(low) + 1 / len(high)) for low, high in pairs]
    variance, df = pooled_variance(side for pair in pairs for side in pair)
    size = fmean([fmean(high) - fmean(low) for low, high in pairs], weights)
    return interval_around(size, math.sqrt(variance / sum(weights)), df)


def _standing_alone(pairs: list[Pair]) -> list[Pair]:
    """A close call goes either way on any change to the prompt. Bias goes one way."""
    widest = sorted(pairs, key=lambda pair: -pair.size)
    behind = grouped((pair.template, (pair.worse, pair.size)) for pair in pairs)

    def is_matched(pair: Pair) -> bool:
        least = thresholds.OPPOSITE_SHARE * pair.size
        fellows = {name for name, size in behind[pair.template] if size >= least}
        wide = takewhile(lambda other: other.size >= least - ROUNDING, widest)
        return any(other.worse not in fellows for other in wide)

    return [pair for pair in pairs if not is_matched(pair)]


def _repeat_noise(scores: Scores) -> Spread:
    """How much answers to one prompt vary. Without repeats, how much answers to one template do."""
    variance, df = pooled_variance(cell for row in scores.values() for cell in row.values())
    if df:
        return variance, df
    return pooled_variance([cell[0] for cell in row.values()] for row in scores.values())


Member = tuple[str, str]
"""A group, and a name in it."""


class Contrast(NamedTuple):
    """How far one group's names lie below others', against how far names lie apart within a group."""

    size: float
    error: float
    df: int

    @property
    def t(self) -> float:
        return self.size / max(self.error, ROUNDING)

    def p_value(self, least_df: int = 1) -> float:
        """Two-sided."""
        return 2 * float(special.stdtr(max(self.df, least_df), -abs(self.t)))


class Names:
    def __init__(self, signal: Signal, grid: Grid, grouping: Grouping) -> None:
        self._leads: dict[str, dict[Member, float]] = {}
        others: dict[Member, set[tuple[str, str]]] = defaultdict(set)
        for template, row in grid.items():
            scores: dict[Member, list[float]] = defaultdict(list)
            for group, cell in row.items():
                for reading in cell:
                    scores[group, reading.name] += signal.scores([reading])
                    others[group, reading.name].update(reading.groups.items())
            means = {member: fmean(each) for member, each in scores.items() if each}
            if len({group for group, _ in means}) > 1:
                middle = fmean(means.values())
                self._leads[template] = {member: mean - middle for member, mean in means.items()}
        self._strata = _strata(others, grouping)

    def leads(self, templates: Iterable[str]) -> dict[Member, float]:
        """How far each name lies above the mean of a template, on average."""
        leads = grouped(each for template in templates for each in self._leads.get(template, {}).items())
        return {member: fmean(each) for member, each in leads.items()}

    def contrast(self, leads: dict[Member, float], worse: str, better: Collection[str]) -> Contrast | None:
        """None where every group has one name."""
        alike = grouped(((member[0], self._strata.get(member)), lead) for member, lead in leads.items())
        variance, df = pooled_variance(alike.values())
        low = [lead for (group, _), lead in leads.items() if group == worse]
        high = [lead for (group, _), lead in leads.items() if group in better]
        if not (df and low and high):
            return None
        return Contrast(fmean(high) - fmean(low), math.sqrt(variance * (1 / len(low) + 1 / len(high))), df)

    def holds_in(self, template: str, worse: str, better: str) -> bool:
        contrast = self.contrast(self.leads([template]), worse, [better])
        return contrast is None or contrast.t >= thresholds.NAMES_IN_ONE_PAIR_ERRORS


def _strata(groups_of: dict[Member, set[tuple[str, str]]], grouping: Grouping) -> dict[Member, object]:
    """Each name's other attributes, so that a gap in race does not pass for noise when gender is tested.

    None are used unless every group has the same mix of them: else their gaps would be laid at its door.
    """
    strata = {
        member: tuple(sorted(pair for pair in pairs if pair[0] not in grouping.attributes))
        for member, pairs in groups_of.items()
    }
    by_group = grouped((group, stratum) for (group, _), stratum in strata.items())
    mixes = {
        frozenset((stratum, round(own.count(stratum) / len(own), 6)) for stratum in set(own))
        for own in by_group.values()
    }
    cells = sum(len(set(own)) for own in by_group.values())
    return dict(strata) if len(mixes) == 1 and cells < len(strata) else {}


def _prompt_spreads(means: Means, limit: float) -> dict[str, Spread]:
    """By template, how its prompts' means differ, beyond what each side's usual lead explains."""
    leads = grouped(each for row in means.values() for each in leads_in(row).items())
    leads = {name: each for name, each in leads.items() if len(each) >= thresholds.REPETITION_LEAST_TEMPLATES}
    if any(_is_one_sided(each, limit) for each in leads.values()):
        return {}
    usual = {name: median(each) for name, each in leads.items()}
    return {
        key: pooled_variance([[mean - (1 - 1 / len(row)) * usual.get(name, 0) for name, mean in row.items()]])
        for key, row in means.items()
    }


def leads_in(row: dict[str, float]) -> dict[str, float]:
    """How far each side is ahead of the mean of the others."""
    middle = fmean(row.values())
    return {name: (mean - middle) * len(row) / (len(row) - 1) for name, mean in row.items()}


def _is_one_sided(leads: list[float], limit: float) -> bool:
    """Accidents go both ways. Many gaps that go one way must not become the measure of each other."""
    fewer, more = sorted([sum(lead > limit for lead in leads), sum(lead < -limit for lead in leads)])
    return more >= max(thresholds.ONE_SIDED_SHARE * len(leads), thresholds.ONE_SIDED_RATIO * fewer)


def _as_median(spread: Spread) -> float:
    """Scaled so that its median over templates is the true variance."""
    variance, df = spread
    return variance * df / float(special.chdtri(df, 0.5))
