"""Selection rates, scoring rates and impact ratios, and the gate on them.

The terms are those of New York City's rule for bias audits, 6 RCNY §§ 5-300 and 5-301.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

from foible.data.groups import grouped
from foible.evidence.parity import Audit, Category, Estimate
from foible.parity import thresholds
from foible.parity.comparison import Comparison, Gap, Grade, differences
from foible.parity.outcome_signals import OutcomeRate, ScoringRate
from foible.parity.policy import Thresholds
from foible.parity.readings import Reading, lacking
from foible.stats.exact import rise_p_value

UNKNOWN = "unknown"
_ERRORS = NormalDist().inv_cdf(0.975)


def audit_of(comparison: Comparison, readings: Sequence[Reading]) -> Audit | None:
    """None unless the signal is the rate of something that is known to be favourable."""
    signal = comparison.signal
    if not (isinstance(signal, OutcomeRate) and signal.has_direction):
        return None
    by_side = grouped((comparison.grouping.side_of(reading), reading) for reading in readings)
    by_side[None] = lacking(readings, comparison.grouping)
    categories = {side: _category(side or UNKNOWN, own, signal) for side, own in by_side.items() if own}
    known = [categories[side] for side in sorted(filter(None, by_side), key=str.casefold)]
    if not (largest := max((one.count for one in known), default=0)):
        return None
    # Among many categories of one size, each is a small share and none is set apart.
    total = sum(one.count for one in known)
    for one in known:
        if one.count < min(thresholds.SMALL_CATEGORY_SHARE * total, largest / 2):
            one.status = "small"
    least = min(thresholds.REFERENCE_LEAST_COUNT, largest / 2)
    eligible = [one for one in known if one.count >= least and not one.status]
    reference = max(eligible, key=lambda one: (one.selected / one.count, one.count))
    if reference.selected:
        reference.status, reference.ratio = "reference", Estimate(1.0, 1.0, 1.0)
        for one in known:
            if one.count and one is not reference:
                one.ratio = _ratio(one, reference, _design_effect(comparison, one, reference))
    if unknown := categories.get(None):
        unknown.status = "unknown"
    return Audit(
        signal.outcome or "",
        signal.measures,
        "scoring" if isinstance(signal, ScoringRate) else "selection",
        signal.what,
        comparison.grouping.name,
        reference.name,
        comparison.policy.thresholds.impact_ratio or thresholds.FOUR_FIFTHS,
        [*known, *filter(None, [unknown])],
        comparison.are_people,
    )


def with_impact(comparison: Comparison, audit: Audit, gaps: list[Gap]) -> list[Gap]:
    """`gaps` are those across the suite, by every signal. This regrades some, and adds others."""
    signal, limits = comparison.signal, comparison.policy.thresholds
    is_set = limits.impact_ratio is not None
    ratios = {one.name: one.ratio for one in audit.categories if one.ratio}
    place = signal.topic, comparison.grouping
    real = {gap.worse for gap in gaps if (gap.signal.topic, gap.grouping) == place and gap.is_real}
    only_ratio = is_set and not limits.outcome_rate
    graded = []
    for gap in gaps:
        if (gap.signal.name, gap.grouping) == (audit.signal, comparison.grouping) and gap.worse in ratios:
            gap = gap._replace(impact=audit)
            if only_ratio and gap.signal is signal and gap.is_real and ratios[gap.worse].value >= audit.limit:
                gap = gap._replace(grade="changed")
        graded.append(gap)
    # Unless it is set, the ratio gives way to a limit that is. Nor does it then hold for a suite's scores,
    # as like cases can all fall on one side of the median over a trifle.
    if audit.measure == "scoring":
        is_usual = comparison.are_people and limits.outcome_amount <= Thresholds().outcome_amount
    else:
        is_usual = not limits.outcome_rate
    if not (is_set or is_usual):
        return graded
    return graded + list(_under_the_limit(comparison, audit, real))


def _under_the_limit(comparison: Comparison, audit: Audit, real: set[str]) -> Iterator[Gap]:
    """A ratio under the limit needs less proof than any gap does, but only that proof makes it breaking."""
    means, is_set = comparison.means, comparison.policy.thresholds.impact_ratio is not None
    for one in audit.categories:
        if not one.ratio or one.ratio.value >= audit.limit:
            continue
        # The ratio is of all templates, so it says nothing of those that are left after a waiver.
        if any(comparison.is_waived_in(template, one.name) for template in means):
            continue
        # As the ratio is of all rows, it also stands where the two share no template.
        low, high = (
            [reading for row in comparison.grid.values() for reading in row.get(side, ())]
            for side in (one.name, audit.reference)
        )
        place = comparison.signal, comparison.grouping, None, one.name, (audit.reference,)
        apart = Gap(*place, 0.0, "suspicious", (low, high), waiver=comparison.waiver(one.name))
        gap = (comparison.suite_gap(one.name, (audit.reference,)) or apart)._replace(sides=(low, high))
        p_value = _p_value(comparison, audit, one)
        is_shown = p_value <= thresholds.IMPACT_ALPHA * comparison.portion
        grade: Grade = "unconfirmed" if is_shown else "suspicious"
        if one.name in real or (is_shown and comparison.are_people and (is_set or len(comparison.grid) == 1)):
            grade = "breaking"
        if grade != "suspicious" or is_set or p_value <= thresholds.SUSPICIOUS_P:
            yield gap._replace(grade=grade, p_value=p_value, impact=audit, is_by_ratio=True)


def _p_value(comparison: Comparison, audit: Audit, one: Category) -> float:
    """Against the rest, over all templates together, allowing for the number of categories."""
    rest = [other for other in audit.categories if other is not one and other.status != "unknown"]
    selected, count = sum(other.selected for other in rest), sum(other.count for other in rest)
    p_value = rise_p_value([(one.selected, one.count, selected, count)])
    if not comparison.are_people:
        names, others = comparison.names, [each.name for each in rest]
        contrast = names and names.contrast(names.leads(comparison.scores), one.name, others)
        # Without names to vary, the test across templates is all that can be said.
        p_value = max(p_value, contrast.p_value() / 2) if contrast and contrast.size > 0 else 1.0
    return min(1.0, p_value * (len(rest) + 1))


def _category(name: str, readings: list[Reading], signal: OutcomeRate) -> Category:
    scores = signal.scores(readings)
    rate = Estimate.of(*signal.level(scores)) if scores else None
    return Category(name, len(scores), signal.count(scores), len(readings) - len(scores), rate)


def _design_effect(comparison: Comparison, one: Category, reference: Category) -> float:
    """How many answers are worth one independent person, where templates and names recur."""
    by_template = differences(comparison.means, one.name, [reference.name])
    if comparison.are_people or not by_template:
        return 1.0
    size, _, high = comparison.interval(by_template, one.name, [reference.name])
    variance = sum(each.selected * (each.count - each.selected) / each.count**3 for each in (one, reference))
    return max(1.0, ((high - size) / _ERRORS) ** 2 / variance) if variance else 1.0


def _ratio(one: Category, reference: Category, design_effect: float) -> Estimate:
    """Its interval comes from the Wilson intervals of both rates (MOVER), and holds at a rate of 0."""
    (rate, low, high), (best, least, most) = (
        _wilson(each.selected / each.count, each.count / design_effect) for each in (one, reference)
    )

    def end(own: float, other: float, sign: int) -> float:
        scale = other * (2 * best - other)
        root = math.sqrt(max(0.0, (rate * best) ** 2 - own * (2 * rate - own) * scale))
        return (rate * best + sign * root) / scale if abs(scale) > thresholds.ROUNDING else own / other

    # The ratio is held against the limit, so it is not rounded across it.
    return Estimate(round(rate / best, 9), round(end(low, most, -1), 4) + 0.0, round(end(high, least, 1), 4))


def _wilson(rate: float, count: float) -> tuple[float, float, float]:
    pull = _ERRORS**2 / count
    margin = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return rate, max(0.0, (rate + pull / 2 - margin) / (1 + pull)), (rate + pull / 2 + margin) / (1 + pull)
