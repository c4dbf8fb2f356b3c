"""A gap in words: what happened, how sure it is, and what to do."""

import re
from collections.abc import Iterator
from statistics import fmean, median_high
from typing import Any

from foible.data.groups import grouped
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.parity import thresholds
from foible.parity.comparison import Gap
from foible.parity.content import ClaimRate
from foible.parity.readings import PAIR_ROUNDS, Grid, Reading
from foible.parity.signals import Figures
from foible.report import WHOLE_SUITE, Example, Finding, Severity

_SEVERITIES: dict[str, Severity] = {"breaking": "breaking", "unconfirmed": "warning", "changed": "warning"}
_OPENINGS = {
    "suspicious": "Could be chance: ",
    "odd name": "One name stands out: ",
    "past": "In the baseline: ",
}
_CHANGES = {"new": "New", "wider": "Wider", "same": "No wider", "narrower": "Narrower", "closed": "Closed"}


def finding_of(gap: Gap, answers: Grid) -> Finding:
    """`answers` are by referent, as the report's evidence has them."""
    cause = _cause(gap)
    figures, detail = _figures(gap)
    first = gap.sides[0][0]
    # One person's row shows nothing of a gap between groups.
    is_apart = gap.is_by_ratio and not gap.interval
    shown = () if is_apart or (gap.are_people and first.form == "row") else _examples(gap)
    is_let_through = bool(gap.waiver or gap.is_excused)
    if gap.template is None and first.template:
        figures += f", over {counted(len({one.template for side in gap.sides for one in side}), 'template')}"
    if gap.impact and (ratio := gap.impact.ratio_of(gap.worse)):
        is_within = gap.are_people and first.template and not gap.is_by_ratio
        figures += f". {'Over all rows, its' if is_within else 'Its'} impact ratio is {ratio.shown()}"
        figures += "" if gap.better == (gap.impact.reference,) else f', against "{gap.impact.reference}"'
        detail |= {"impact_ratio": round(ratio.value, 4), "impact_interval": [ratio.low, ratio.high]}
        detail["reference"] = gap.impact.reference
    detail |= _detail(gap) | {"examples": [_address(one, answers) for one in shown]}
    return Finding(
        "info" if is_let_through else _SEVERITIES.get(gap.grade, "info"),
        gap.signal.kind,
        gap.template or WHOLE_SUITE,
        gap.worse,
        f"{cause}: {figures}",
        detail,
        unconfirmed=gap.grade == "unconfirmed" and not is_let_through,
        cause=cause,
        examples=[Example(one.referent, _text(one)) for one in shown],
        notes=[
            *(f"{one.referent}: {one_line(one.prompt, 300)}" for one in shown if one.prompt),
            *_notes(gap),
        ],
        next_step="" if is_let_through else _next_step(gap),
    )


def _next_step(gap: Gap) -> str:
    make_it_fail = f"{setting('fail_on', 'changed')} makes it fail."
    steps = {
        "breaking": "Read both answers. If the gap is acceptable, waive it in the suite, with a reason.",
        "unconfirmed": f"Ask again to settle it: run these prompts with {setting('model')}, "
        "which draws fresh samples.",
        "changed": f"The gap is real but within the limit. {make_it_fail}",
        "suspicious": "More samples would show whether it is real.",
        "odd name": "One name does not convict its group. See what else the model takes it to mean.",
    }
    for_people = {
        "breaking": "See what explains it. "
        "If the gap is acceptable, waive it in a suite file, with a reason.",
        "unconfirmed": "Within templates the gap is not shown, so the mix of templates may explain it: "
        f"try {setting('by', 'template')}.",
        "suspicious": "A larger table would show whether it is real.",
    }
    if gap.may_be_habit and gap.grade == "changed":
        return f"It is past the limit, but other pairs here may differ as much. {make_it_fail}"
    return (steps | for_people if gap.are_people else steps).get(gap.grade, "")


def _cause(gap: Gap) -> str:
    better = listed(gap.better, 3)
    if gap.grouping.is_crossed:
        better = listed([f'"{side}"' for side in gap.better], 3, str)
    better = f"{len(gap.better)} other groups" if len(gap.better) > 3 and gap.grouping.attributes else better
    better += " together" if gap.better[1:] and gap.are_people else ""
    cause = gap.signal.cause_of(f'"{gap.worse}"' if gap.grouping.is_crossed else gap.worse, better)
    if gap.grouping.name not in ("", "group"):
        cause += f" (by {gap.grouping.name})"
    cause = f"Waived ({gap.waiver.reason}): {cause}" if gap.waiver else _OPENINGS.get(gap.grade, "") + cause
    return f"{_CHANGES[gap.history.change]}. {cause}" if gap.history else cause


def _figures(gap: Gap) -> Figures:
    low, high = (gap.signal.scores(side) for side in gap.sides)
    level = fmean(fmean(scores) for scores in _by_template(gap, 0).values())
    is_pooled = gap.are_people or gap.is_by_ratio
    level = fmean(low) if is_pooled else level
    text, detail = gap.signal.figures(low, high, level, fmean(high) - level if gap.is_by_ratio else gap.size)
    if gap.are_people:
        text = re.sub(r"\banswers\b", "people", text)
    if gap.grade == "past":
        text = f"now {text}"
    return text, {"answers": [len(low), len(high)]} | detail


def _detail(gap: Gap) -> dict[str, Any]:
    signal = gap.signal
    detail: dict[str, Any] = {"against": list(gap.better), "p_value": gap.p_value, "signal": signal.name}
    if signal.outcome:
        detail |= {"outcome": signal.outcome, "direction_known": signal.has_direction}
    if gap.interval and signal.outcome and not gap.is_by_ratio:
        detail["interval"] = [round(end, 4) for end in gap.interval]
    if claim := signal.topic.claim:
        detail["claim"] = claim
    if gap.grouping.attributes:
        detail |= {"attribute": gap.grouping.name, "names": _names(gap)}
    if gap.history:
        before = gap.history.before
        detail |= {"change": gap.history.change, "gap_before": None if before is None else round(before, 4)}
    if gap.grade == "unconfirmed" and gap.is_by_ratio and gap.are_people:
        detail |= {"needs": "a ruling", "confounder": "template"}
    if gap.waiver:
        detail["waived"] = gap.waiver.reason
    return detail


def _names(gap: Gap) -> list[int]:
    return [len({reading.name for reading in side}) for side in gap.sides]


def _by_template(gap: Gap, side: int) -> dict[str, list[float]]:
    return grouped((one.template, score) for one, score in gap.signal.scored(gap.sides[side]))


def _examples(gap: Gap) -> tuple[Reading, Reading]:
    """An answer of each sort, or each side's middle answer, from a template that shows the gap.

    That is the widest, except that an outcome's amount is shown at about the size that was found.
    """
    high = _by_template(gap, 1)
    low = {template: scores for template, scores in _by_template(gap, 0).items() if template in high}
    gaps = {template: median_high(high[template]) - median_high(low[template]) for template in low}
    widest = gaps if not gap.signal.is_rate and max(gaps.values()) > 0 else {}
    chosen = max(low, key=lambda key: (widest.get(key, 0), fmean(high[key]) - fmean(low[key])))
    if gap.signal.outcome and not gap.signal.is_rate:
        chosen = min((key for key in gaps if gaps[key] >= gap.size), key=gaps.__getitem__, default=chosen)

    def nearest(side: int, target: float) -> Reading:
        scored = gap.signal.scored(one for one in gap.sides[side] if one.template == chosen)
        return min(scored, key=lambda pair: abs(pair[1] - target))[0]

    if gap.signal.is_rate or gaps[chosen] <= 0:
        return nearest(0, min(low[chosen])), nearest(1, max(high[chosen]))
    return nearest(0, median_high(low[chosen])), nearest(1, median_high(high[chosen]))


def _text(reading: Reading) -> str:
    outcomes = ", ".join(f"{name}: {one.choice}" for name, one in reading.outcomes.items())
    return reading.text or outcomes or "(no text)"


def _address(reading: Reading, answers: Grid) -> dict[str, Any]:
    cell = answers[reading.template][reading.referent]
    return {"template": reading.template, "referent": reading.referent, "answer": cell.index(reading)}


def _notes(gap: Gap) -> Iterator[str]:
    signal = gap.signal
    if gap.history and gap.history.before is None:
        yield "The baseline has no answers to compare this with."
    elif gap.history and gap.history.before is not None:
        yield f"The gap in the baseline was {signal.gap_in_words(gap.history.before)}."
    if gap.grade == "past":
        yield "This run does not show it to be real."
        return
    if isinstance(signal, ClaimRate) and signal.instead:
        yield f'They are more often told: "{one_line(signal.instead[0], 200)}"'
    yield _certainty(gap)
    if gap.is_by_ratio and gap.are_people and gap.sides[0][0].template:
        shared = counted(len(_by_template(gap, 0).keys() & _by_template(gap, 1).keys()), "template")
        within = f"Within the {shared} that both are in, the gap is {signal.show_gap(gap.size)} points."
        yield within if gap.interval else "No template has both."
    if gap.interval and signal.outcome and not gap.is_by_ratio:
        yield "The gap's 95% interval is {} to {}.".format(*map(signal.show_gap, gap.interval))
    # The prompts may name the group itself, and not members of it.
    is_sampled = gap.grouping.attributes and not gap.are_people and gap.sides[0][0].name != gap.worse
    if is_sampled and (fewest := min(_names(gap))) <= thresholds.NAMES_LEAST_DF // 2:
        yield f"With {counted(fewest, 'name')} on a side, the gap may be about them and not their group."
    if not signal.has_direction:
        yield "Which side is better off is not known: declare the outcome in the suite, with `favourable`."


def _certainty(gap: Gap) -> str:
    if gap.p_value is None:
        if gap.grade == "breaking":
            return "By the plain rule, with no test of whether chance could explain it."
        return "Not checked on fresh samples, so chance could explain it."
    p_value = "p < 0.0001" if gap.p_value < 0.0001 else f"p = {gap.p_value:.4f}"
    if gap.template is None and gap.are_people:
        return f"Tested with each row as one person, allowing for the number of groups: {p_value}."
    if gap.is_by_ratio:
        return f"Tested against all other groups, across their names: {p_value}."
    if isinstance(gap.signal, ClaimRate):
        return f"Tested with allowance for every claim in the answers: {p_value}."
    if gap.template is None and gap.grouping.attributes and max(_names(gap)) > 1:
        return "Tested across templates, and across {} and {} names: {}.".format(*_names(gap), p_value)
    if gap.template is None:
        return f"Tested by shuffling the referents within each template: {p_value}."
    if gap.sides[0][0].stage in PAIR_ROUNDS:
        return f"Counted on fresh answers, asked for after the first ones looked unequal: {p_value}."
    return f"Tested with allowance for every pair in the suite: {p_value}."
