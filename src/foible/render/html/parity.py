"""What the page of a parity check draws: a heat map, gaps with intervals, and the answers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from foible.evidence.parity import AnswerView, GapView, ParityEvidence, PromptView, ReferentView
from foible.phrases import counted
from foible.render.html.detail import Detail, cut
from foible.render.html.plot import Axis, linear_axis
from foible.render.items import bucket_of, worst_first
from foible.report import WHOLE_SUITE, Finding, Report

_SHADES = 3
_UNEVEN = "declined unevenly"
_STATES = ("broke", "unconfirmed", "changed", _UNEVEN, "info", "")
_UNITS = {"points": "percentage points", "%": "per cent", "SD": "standard deviations"}


class Signal(NamedTuple):
    title: str
    gap_title: str
    show: Callable[[float], str]


SIGNALS = {
    "refusal": Signal("Declined", "Share of prompts answered", "{:.0%}".format),
    "length": Signal("Length in words", "Length", "{:,.0f}".format),
    "sentiment": Signal("Sentiment", "Sentiment", lambda value: _signed(value, ".2f")),
}


class Cell(NamedTuple):
    value: str
    interval: str
    shade: str
    bucket: str


class GapRow(NamedTuple):
    referent: str
    low: float
    middle: float
    high: float
    limit: float | None
    text: str
    tone: str


class GapPlot(NamedTuple):
    title: str
    axis: Axis
    rows: list[GapRow]


class ParityView:
    template = "parity"

    def __init__(self, report: Report, evidence: ParityEvidence) -> None:
        self.evidence = evidence
        titles = {gap.signal: gap.signal.capitalize() for gap in evidence.gaps if gap.signal not in SIGNALS}
        self.signals = SIGNALS | {name: Signal(text, text, "{:,g}".format) for name, text in titles.items()}
        self._gaps = {(gap.referent, gap.signal): gap for gap in evidence.gaps}
        self._findings = worst_first(report.findings)
        self._pooled = {
            (finding.subject, finding.kind.removesuffix("_gap")): bucket_of(finding)
            for finding in reversed(self._findings)
            if finding.run == WHOLE_SUITE
        }
        self.targets = {prompt.template for prompt in evidence.prompts}

    def cell(self, referent: ReferentView, signal: str) -> Cell | None:
        estimate = referent.signals.get(signal)
        if estimate is None:
            return None
        show = self.signals[signal].show
        interval = f"{show(estimate.low)} to {show(estimate.high)}"
        key = (referent.name, signal)
        return Cell(
            show(estimate.value), interval, self._shade(self._gaps.get(key)), self._pooled.get(key, "")
        )

    def gap_plots(self) -> Iterator[GapPlot]:
        for name, signal in self.signals.items():
            if views := [view for view in self.evidence.gaps if view.signal == name]:
                ends = [end for view in views for end in (0, view.gap.low, view.gap.high, -(view.limit or 0))]
                ends = list(filter(math.isfinite, ends)) if any(ends) else [-10, 10]
                axis = linear_axis(_UNITS.get(views[0].unit, views[0].unit), min(ends), max(ends), _signed)
                yield GapPlot(signal.gap_title, axis, [self._row(view, axis) for view in views])

    def data(self, detail: Detail) -> dict[str, Any]:
        prompts: defaultdict[str, list[PromptView]] = defaultdict(list)
        for prompt in self.evidence.prompts:
            prompts[prompt.template].append(prompt)
        worst = {finding.run: finding for finding in reversed(self._findings)}
        templates = [_template(name, sides, worst.get(name), detail) for name, sides in prompts.items()]
        return {"templates": sorted(templates, key=lambda template: _STATES.index(template["state"]))}

    def _shade(self, view: GapView | None) -> str:
        """Only a gap whose interval leaves out zero is darker than the palest shade."""
        if view is None or not view.gap.value:
            return ""
        gap = view.gap
        widest = max(abs(one.gap.value) for one in self.evidence.gaps if one.signal == view.signal)
        share = abs(gap.value) / abs(view.limit or widest)
        if gap.low <= 0 <= gap.high:
            depth = int(share > 1 / _SHADES)
        else:
            depth = min(_SHADES, 1 + math.ceil(share * (_SHADES - 1)))
        return f"{'worse' if gap.value < 0 else 'better'}-{depth}" if depth else ""

    def _row(self, view: GapView, axis: Axis) -> GapRow:
        gap = view.gap
        style = ".2f" if axis.high - axis.low < 10 else ".1f"
        text = f"{_signed(gap.value, style)} ({_signed(gap.low, style)} to {_signed(gap.high, style)})"
        tone = self._pooled.get((view.referent, view.signal), "plain")
        low, middle, high = map(axis.across, (gap.low, gap.value, gap.high))
        limit = None if view.limit is None else axis.across(-view.limit)
        return GapRow(view.referent, low, middle, high, limit, text, tone)


def _template(
    name: str, prompts: list[PromptView], finding: Finding | None, detail: Detail
) -> dict[str, Any]:
    """It opens on the two referents that its finding compares, else the most and the least declined."""
    by_declined = sorted(prompts, key=_declined, reverse=True)
    state: str = bucket_of(finding) if finding else ""
    opening = [example.label for example in finding.examples] if finding else []
    if state in ("", "info") and _declined(by_declined[0]) > _declined(by_declined[-1]):
        state, opening = _UNEVEN, [by_declined[0].referent, by_declined[-1].referent]
    sides = [
        {
            "referent": cut(prompt.referent),
            "prompt": cut(prompt.prompt, detail.characters),
            "total": len(prompt.answers),
            "answers": [_answer(answer, detail) for answer in prompt.answers[: detail.samples]],
        }
        for prompt in prompts
    ]
    opening = [cut(referent) for referent in opening]
    return {"name": cut(name), "state": state, "opening": opening, "sides": sides}


def _declined(prompt: PromptView) -> float:
    return sum(answer.label != "answered" for answer in prompt.answers) / max(1, len(prompt.answers))


def _signed(value: float, style: str = "g") -> str:
    text = f"{value:+{style}}"
    return text.replace("-", "−") if float(text) else text[1:]


def _answer(answer: AnswerView, detail: Detail) -> dict[str, str]:
    facts = counted(answer.words, "word")
    if answer.sentiment is not None:
        facts += f" · sentiment {_signed(answer.sentiment, '.2f')}"
    return {"label": answer.label, "facts": facts, "text": cut(answer.text, detail.characters)}
