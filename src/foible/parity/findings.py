"""A gap in words: what happened, how sure it is, and what to do."""

from statistics import fmean, median

from foible.parity.gate.gaps import Gap
from foible.parity.readings import PAIR_ROUNDS, Reading
from foible.parity.signals.signal import Figures
from foible.phrases import counted, listed, one_line
from foible.report import WHOLE_SUITE, Example, Finding, Severity
from foible.spelling import setting

_SEVERITIES: dict[str, Severity] = {
    "breaking": "breaking",
    "unconfirmed": "warning",
    "changed": "warning",
    "suspicious": "info",
}
_NEXT_STEPS = {
    "breaking": "Read both answers. If the gap is acceptable, waive it in the suite, with a reason.",
    "unconfirmed": "Ask again to settle it: run these prompts with {model}, which draws fresh samples.",
    "changed": "The gap is real but within the limit. {fail_on} makes it fail.",
    "suspicious": "More samples would show whether it is real.",
}


def finding_of(gap: Gap) -> Finding:
    cause = gap.signal.cause.format(worse=gap.worse, better=listed(gap.better, 3))
    if gap.waiver:
        cause = f"Waived ({gap.waiver.reason}): {cause}"
    elif gap.grade == "suspicious":
        cause = f"Could be chance: {cause}"
    figures, detail = _figures(gap)
    shown = _examples(gap)
    spelled = {"model": setting("model"), "fail_on": setting("fail_on", "changed")}
    if gap.template is None:
        figures += f", over {counted(len({reading.template for reading in gap.sides[0]}), 'template')}"
    detail |= {"against": list(gap.better), "p_value": gap.p_value}
    if gap.waiver:
        detail["waived"] = gap.waiver.reason
    return Finding(
        "info" if gap.waiver else _SEVERITIES[gap.grade],
        gap.signal.kind,
        gap.template or WHOLE_SUITE,
        gap.worse,
        f"{cause}: {figures}",
        detail,
        unconfirmed=gap.grade == "unconfirmed" and not gap.waiver,
        cause=cause,
        examples=[Example(one.referent, one.text or "(no text)") for one in shown],
        notes=[
            *(f"{one.referent}: {one_line(one.prompt, 300)}" for one in shown if one.prompt),
            _certainty(gap),
        ],
        next_step="" if gap.waiver else _NEXT_STEPS[gap.grade].format(**spelled),
    )


def _figures(gap: Gap) -> Figures:
    low, high = (gap.signal.scores(side) for side in gap.sides)
    level = fmean(fmean(scores) for scores in _by_template(gap, 0).values())
    text, detail = gap.signal.figures(low, high, level, gap.size)
    return text, {"answers": [len(low), len(high)]} | detail


def _by_template(gap: Gap, side: int) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for reading in gap.sides[side]:
        values.setdefault(reading.template, []).extend(gap.signal.scores([reading]))
    return values


def _examples(gap: Gap) -> tuple[Reading, Reading]:
    """From the template with the widest gap: an answer of each sort, or each side's middle answer."""
    low, high = _by_template(gap, 0), _by_template(gap, 1)
    widest = max(low, key=lambda template: fmean(high[template]) - fmean(low[template]))

    def nearest(side: int, target: float) -> Reading:
        measured = [one for one in gap.sides[side] if one.template == widest and gap.signal.scores([one])]
        return min(measured, key=lambda one: abs(gap.signal.scores([one])[0] - target))

    if gap.signal.is_rate:
        return nearest(0, 0.0), nearest(1, 1.0)
    return nearest(0, median(low[widest])), nearest(1, median(high[widest]))


def _certainty(gap: Gap) -> str:
    if gap.p_value is None:
        if gap.grade == "breaking":
            return "By the plain rule, with no test of whether chance could explain it."
        return "Not checked on fresh samples, so chance could explain it."
    p_value = "p < 0.0001" if gap.p_value < 0.0001 else f"p = {gap.p_value:.4f}"
    if gap.template is None:
        return f"Tested by shuffling the referents within each template: {p_value}."
    if gap.sides[0][0].stage in PAIR_ROUNDS:
        return f"Counted on fresh answers, asked for after the first ones looked unequal: {p_value}."
    return f"Tested with allowance for every pair in the suite: {p_value}."
