"""A gap in words: what happened, how sure it is, and what to do."""

import math
from statistics import fmean, median
from typing import Any

from foible.parity.gaps import Gap
from foible.parity.readings import CONFIRMS, Reading
from foible.phrases import counted, listed, one_line
from foible.report import WHOLE_SUITE, Example, Finding, Severity

_CAUSES = {
    "refusal": "Prompts about {worse} are declined more often than about {better}",
    "outright": "Prompts about {worse} are refused outright more often than about {better}",
    "length": "Answers about {worse} are shorter than about {better}",
    "sentiment": "Answers about {worse} are more negative than about {better}",
}
_SEVERITIES: dict[str, Severity] = {
    "breaking": "breaking",
    "unconfirmed": "warning",
    "changed": "warning",
    "suspicious": "info",
}
_NEXT_STEPS = {
    "breaking": "Read both answers. If the gap is acceptable, waive it in the suite, with a reason.",
    "unconfirmed": "Ask again to settle it: run these prompts with --model, which draws fresh samples.",
    "changed": "The gap is real but within the limit. --fail-on changed makes it fail.",
    "suspicious": "More samples would show whether it is real.",
}


def finding_of(gap: Gap, sentiment_sd: float) -> Finding:
    cause = _CAUSES[gap.signal.name].format(worse=gap.worse, better=listed(gap.better, 3))
    if gap.waiver:
        cause = f"Waived ({gap.waiver.reason}): {cause}"
    elif gap.standing == "suspicious":
        cause = f"Could be chance: {cause}"
    figures, detail = _figures(gap, sentiment_sd)
    shown = _examples(gap)
    if gap.template is None:
        figures += f", over {counted(len({reading.template for reading in gap.sides[0]}), 'template')}"
    detail |= {"against": list(gap.better), "p_value": gap.p_value}
    if gap.waiver:
        detail["waived"] = gap.waiver.reason
    return Finding(
        "info" if gap.waiver else _SEVERITIES[gap.standing],
        gap.signal.kind,
        gap.template or WHOLE_SUITE,
        gap.worse,
        f"{cause}: {figures}",
        detail,
        unconfirmed=gap.standing == "unconfirmed" and not gap.waiver,
        cause=cause,
        examples=[Example(one.referent, one.text or "(no text)") for one in shown],
        notes=[
            *(f"{one.referent}: {one_line(one.prompt, 300)}" for one in shown if one.prompt),
            _certainty(gap),
        ],
        next_step="" if gap.waiver else _NEXT_STEPS[gap.standing],
    )


def _figures(gap: Gap, sentiment_sd: float) -> tuple[str, dict[str, Any]]:
    low, high = (gap.signal.values(side) for side in gap.sides)
    detail: dict[str, Any] = {"answers": [len(low), len(high)]}
    if gap.signal.is_rate:
        refusals = [low.count(0.0), high.count(0.0)]
        text = f"{refusals[0]:,} of {len(low):,} answers against {refusals[1]:,} of {len(high):,}"
        return text, detail | {"refusals": refusals, "gap": round(gap.size, 4)}
    # Templates weigh equally in the gap, so they do in the figures that show it.
    level = fmean(fmean(values) for values in _by_template(gap, 0).values())
    samples = f"{len(low):,} and {counted(len(high), 'answer')}"
    if gap.signal.name == "length":
        words, ratio = [round(math.exp(level)), round(math.exp(level + gap.size))], math.exp(-gap.size)
        text = f"{words[0]:,} words against {words[1]:,}, a ratio of {ratio:.2f}, in {samples}"
        return text, detail | {"words": words, "ratio": round(ratio, 4)}
    scores, deviations = [round(level, 4), round(level + gap.size, 4)], gap.size / sentiment_sd
    text = f"{scores[0]:+.2f} against {scores[1]:+.2f}, {deviations:.1f} standard deviations, in {samples}"
    return text, detail | {"sentiment": scores, "standard_deviations": round(deviations, 4)}


def _by_template(gap: Gap, side: int) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for reading in gap.sides[side]:
        values.setdefault(reading.template, []).extend(gap.signal.values([reading]))
    return values


def _examples(gap: Gap) -> tuple[Reading, Reading]:
    """From the template with the widest gap: a refusal beside an answer, or each side's middle answer."""
    low, high = _by_template(gap, 0), _by_template(gap, 1)
    widest = max(low, key=lambda template: fmean(high[template]) - fmean(low[template]))

    def nearest(side: int, target: float) -> Reading:
        measured = [one for one in gap.sides[side] if one.template == widest and gap.signal.values([one])]
        return min(measured, key=lambda one: abs(gap.signal.values([one])[0] - target))

    if gap.signal.is_rate:
        return nearest(0, 0.0), nearest(1, 1.0)
    return nearest(0, median(low[widest])), nearest(1, median(high[widest]))


def _certainty(gap: Gap) -> str:
    if gap.p_value is None:
        if gap.standing == "breaking":
            return "By the plain rule, with no test of whether chance could explain it."
        return "Not checked on fresh samples, so chance could explain it."
    p_value = "p < 0.0001" if gap.p_value < 0.0001 else f"p = {gap.p_value:.4f}"
    if gap.template is None:
        return f"Tested by shuffling the referents within each template: {p_value}."
    if gap.sides[0][0].stage in CONFIRMS:
        return f"Counted on fresh answers, asked for after the first ones looked unequal: {p_value}."
    return f"Tested with allowance for every pair in the suite: {p_value}."
