"""Decide which gaps are real, across the suite and in one pair, and which answers to ask for next."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple, get_args

from scipy import special

from foible.evidence.parity import Audit
from foible.parity import thresholds
from foible.parity.across_suite import suite_gaps
from foible.parity.audit import audit_of, with_impact
from foible.parity.comparison import (
    Batch,
    Change,
    Comparison,
    Gap,
    Grade,
    History,
    Sides,
    differences,
    error_from_repeats,
)
from foible.parity.content import ClaimReader, content_gaps, is_whole, with_content
from foible.parity.in_one_pair import PairTests, simple_gaps
from foible.parity.outcome_signals import ScoringRate, outcome_signals, sources_of
from foible.parity.policy import Policy
from foible.parity.readings import (
    FULL_ROUNDS,
    Grid,
    Reading,
    from_full_rounds,
    grid_of,
    groupings_of,
)
from foible.parity.signals import SIGNALS, Context
from foible.parity.sources import Source
from foible.parity.thresholds import ROUNDING
from foible.stats.intervals import pooled_variance, standard_error


class Decision(NamedTuple):
    gaps: list[Gap]
    batches: list[Batch]
    grid: Grid
    """By referent, without the answers that confirm pairs."""
    comparisons: list[Comparison]
    sources: list[Source]
    """The outcomes, also those that no answer held."""
    audits: list[Audit]
    asked_again: int = 0

    @property
    def primary(self) -> list[Comparison]:
        return [one for one in self.comparisons if not one.signal.is_secondary]


class Gate(NamedTuple):
    policy: Policy
    simple: bool = False
    baseline: Sequence[Reading] = ()
    seed: int = 0
    only_worse: bool = False
    claims: ClaimReader | None = None

    def sample(
        self, prompts: Sequence[tuple[str, str]], ask: Callable[[list[Batch]], list[Reading]]
    ) -> tuple[list[Reading], Decision]:
        """Ask each (template, referent) in rounds, until more answers would decide nothing."""
        readings = ask([Batch(*prompt, FULL_ROUNDS[0], self.policy.samples.repeat) for prompt in prompts])
        while (decision := self.decide(readings)).batches:
            readings = readings + ask(decision.batches)
        return readings, decision

    def decide(self, readings: Sequence[Reading]) -> Decision:
        first = from_full_rounds(readings)
        grid = grid_of(first)
        sources = sources_of(self.policy, first)
        stated = frozenset(source.name for source in sources if source.is_stated)
        # A reading holds "amount (rent)" as an "amount".
        stated |= {name.partition(" (")[0] for name in stated}
        context = Context(self.policy.thresholds, first, self.baseline, stated)
        signals = [signal for make in SIGNALS if (signal := make(context)).applies]
        signals += outcome_signals(context, sources)
        groupings = groupings_of(first)
        grids = {grouping: grid_of(first, grouping.side_of) for grouping in groupings}
        comparisons = [Comparison(one, grids[by], by, self.policy) for one in signals for by in groupings]
        audits = {one: audit for one in comparisons if (audit := audit_of(one, first))}
        decision = Decision([], [], grid, comparisons, sources, list(audits.values()))
        tested = [one for one in comparisons if not isinstance(one.signal, ScoringRate)]
        singles = [one for one in tested if not one.grouping.is_crossed]
        if self.simple:
            gaps = [gap for comparison in singles for gap in simple_gaps(comparison)]
            return decision._replace(gaps=distinct(gaps, comparisons))

        rounds = 1 + max(FULL_ROUNDS.index(stage) for stage in {reading.stage for reading in first})
        across = [suite_gaps(one, rounds, self.seed) for one in tested]
        gaps = [gap for result in across for gap in result.gaps]
        for comparison, audit in audits.items():
            gaps = with_impact(comparison, audit, gaps)
        if len(first) < len(readings):
            grids = {grouping: grid_of(readings, grouping.side_of) for grouping in groupings}
        pairs = [PairTests(one, grids[one.grouping], gaps) for one in singles]
        gaps += [gap for result in pairs for gap in result.gaps]
        batches = _earliest([batch for result in pairs for batch in result.batches], readings)
        spoken = [one for one in (*first, *self.baseline) if is_whole(one)]
        claims = self.claims(spoken) if self.claims and any(one.said for one in spoken) else ()
        content = content_gaps(context, claims, groupings, self.policy, signals)
        is_open = content.undecided or any(result.undecided for result in across)
        is_open |= any(gap.is_by_ratio and gap.grade == "unconfirmed" and not gap.waiver for gap in gaps)
        gaps = with_content(distinct(gaps, comparisons), content.gaps)
        # The baseline may excuse a breaking gap, and then the verdict still hangs on the others.
        settled = not self.only_worse and any(gap.breaks for gap in gaps)
        # More answers to the other prompts show better how much prompts differ by habit.
        is_open &= len(first) == len(readings)
        is_open |= not batches and any(gap.may_be_habit and not gap.waiver for gap in gaps)
        if is_open and not settled and rounds < len(FULL_ROUNDS):
            more = self.policy.samples.repeat * 2 ** (rounds - 1)
            batches = [
                Batch(key, name, FULL_ROUNDS[rounds], more) for key, row in grid.items() for name in row
            ]
        asked_again = len({suspect for result in pairs for suspect in result.asked_again})
        comparisons = [*comparisons, *content.comparisons]
        return decision._replace(gaps=gaps, batches=batches, comparisons=comparisons, asked_again=asked_again)


def _earliest(batches: list[Batch], readings: Sequence[Reading]) -> list[Batch]:
    """Suspects that share a prompt share its answers, and no prompt is asked twice in one round."""
    asked = {(reading.template, reading.referent, reading.stage) for reading in readings}
    wanted: dict[tuple[str, str, str], Batch] = {}
    for batch in batches:
        if batch[:3] not in asked:
            wanted[batch[:3]] = max(batch, wanted.get(batch[:3], batch))
    stage = min((batch.stage for batch in wanted.values()), default="")
    return [batch for batch in wanted.values() if batch.stage == stage]


_RANK = {grade: rank for rank, grade in enumerate(get_args(Grade))}


def distinct(gaps: list[Gap], comparisons: Sequence[Comparison]) -> list[Gap]:
    """One gap for each topic, template and side, the worst first.

    A pair is left out where a gap across the suite says as much, and the other way round.
    """
    order = {signal: place for place, signal in enumerate(dict.fromkeys(one.signal for one in comparisons))}

    def rank(gap: Gap) -> tuple[bool, int, bool, str, int, bool, float]:
        waived, local = gap.waiver is not None, gap.template is not None
        return waived, _RANK[gap.grade], local, gap.signal.kind, order[gap.signal], gap.is_by_ratio, -gap.size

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
    """Whether gaps in fewer of its attributes are as grave, and account for its size."""
    member = crossed.sides[0][0]
    singles = [
        gap
        for gap in gaps
        if (gap.signal.topic, gap.template) == (crossed.signal.topic, None)
        and {*gap.grouping.attributes} < {*crossed.grouping.attributes}
        and gap.grouping.side_of(member) == gap.worse
        and (_RANK[gap.grade] <= _RANK[crossed.grade] or gap.waiver)
    ]
    place = crossed.signal, crossed.grouping
    comparison = next(one for one in comparisons if (one.signal, one.grouping) == place)
    rest = {side for row in comparison.means.values() for side in row} - {crossed.worse}
    size = comparison.interval(differences(comparison.means, crossed.worse, rest), crossed.worse, rest)[0]
    # A gap in a mean says nothing of the size of one in a scoring rate.
    alike = [gap.size for gap in singles if gap.signal.is_rate == crossed.signal.is_rate]
    return size < thresholds.CROSSED_STANDS_OUT * max(alike) if alike else bool(singles)


class _Measured(NamedTuple):
    """One gap in one set of answers."""

    by_template: dict[str, float]
    size: float
    error: float
    """The standard error of its size: from templates where there are enough, and else from repeats."""
    df: int
    sides: Sides


def with_history(gate: Gate, decision: Decision, readings: Sequence[Reading]) -> list[Gap]:
    """The gaps of this run, then those that only the baseline shows."""
    baseline = gate.decide(gate.baseline)
    earlier = [gap for gap in baseline.gaps if gap.grade != "suspicious"]
    had = set(map(place_of, earlier))
    gaps = []
    for gap in decision.gaps:
        history = _history(gap, readings, gate.baseline, place_of(gap) in had)
        if history.change != "new" and _ratio_fell(gap, baseline.audits):
            history = history._replace(change="wider")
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
            gaps.append(past._replace(history=History(change, before.size), impact=None))
    return gaps


def _ratio_fell(gap: Gap, earlier: Sequence[Audit]) -> bool:
    """5% against 15% is as many points as 50% against 60%, and far worse."""
    if not (gap.impact and (now := gap.impact.ratio_of(gap.worse))):
        return False
    place = gap.impact.signal, gap.impact.attribute
    before = (one.ratio_of(gap.worse) for one in earlier if (one.signal, one.attribute) == place)
    return any(ratio and now.high < ratio.low for ratio in before)


def _history(gap: Gap, readings: Sequence[Reading], baseline: Sequence[Reading], had: bool) -> History:
    now, before = _measure(gap, readings), _measure(gap, baseline)
    if not now or not before:
        return History("new", None)
    if not had and not _is_there(before):
        return History("new", before.size)
    if _p_of_rise(before, now) <= thresholds.BASELINE_MOVED_P:
        return History("wider", before.size)
    if _p_of_rise(now, before) <= thresholds.BASELINE_MOVED_P:
        return History("narrower", before.size)
    return History("same", before.size)


def _measure(gap: Gap, readings: Sequence[Reading]) -> _Measured | None:
    if gap.template is None:
        readings = from_full_rounds(readings)
    else:
        readings = [one for one in readings if one.template == gap.template]
    by_template, rows = {}, []
    sides: Sides = [], []
    for template, row in grid_of(readings, gap.grouping.side_of).items():
        low = gap.signal.scores(row.get(gap.worse, ()))
        highs = {name: scores for name in gap.better if (scores := gap.signal.scores(row.get(name, ())))}
        if low and highs:
            by_template[template] = fmean(map(fmean, highs.values())) - fmean(low)
            rows.append({gap.worse: low} | highs)
            sides[0].extend(row[gap.worse])
            sides[1].extend(one for name in highs for one in row[name])
    if not (gaps := list(by_template.values())):
        return None
    if len(gaps) >= thresholds.TEMPLATES_FOR_A_SPREAD:
        return _Measured(by_template, fmean(gaps), standard_error(gaps), len(gaps) - 1, sides)
    variance, df = pooled_variance(cell for row in rows for cell in row.values())
    error = error_from_repeats(rows, gap.worse, gap.better, variance)
    return _Measured(by_template, fmean(gaps), error, df, sides)


def _is_there(gap: _Measured) -> bool:
    return _p_above_zero(gap.size, gap.error, gap.df) <= thresholds.BASELINE_HAD_P


def _p_of_rise(first: _Measured, second: _Measured) -> float:
    """Template by template where both have the same ones, which takes out what those differ in."""
    if first.by_template.keys() == second.by_template.keys():
        rises = [second.by_template[key] - gap for key, gap in first.by_template.items()]
        if len(rises) >= thresholds.TEMPLATES_FOR_A_SPREAD:
            return _p_above_zero(fmean(rises), standard_error(rises), len(rises) - 1)
    error = math.hypot(first.error, second.error)
    return _p_above_zero(second.size - first.size, error, min(first.df, second.df))


def _p_above_zero(size: float, error: float, df: int) -> float:
    return float(special.stdtr(max(1, df), -size / max(error, ROUNDING))) if size > ROUNDING else 1.0
