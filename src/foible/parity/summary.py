"""Each referent's figures with 95% intervals, as a table and for pictures."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from foible.evidence.parity import AnswerView, Estimate, GapView, ParityEvidence, PromptView, ReferentView
from foible.parity.gate.comparison import Comparison
from foible.parity.gate.decide import Decision
from foible.parity.readings import Reading, grid_of
from foible.parity.signals.signal import Signal
from foible.report import Table
from foible.stats.intervals import interval_around, mean_interval

_TEMPLATES_FOR_A_SPREAD = 5


def evidence_of(readings: Sequence[Reading], decision: Decision) -> ParityEvidence:
    by_referent: dict[str, list[Reading]] = {}
    for row in decision.grid.values():
        for referent, cell in row.items():
            by_referent.setdefault(referent, []).extend(reading for reading in cell if reading.label)
    referents = [
        ReferentView(name, len(by_referent[name]), dict(_levels(by_referent[name], decision.primary)))
        for name in sorted(by_referent, key=lambda name: name.casefold().removeprefix("the "))
    ]
    prompts = [
        PromptView(
            template,
            referent,
            cell[0].prompt,
            [AnswerView(one.text, one.label, one.words, one.sentiment) for one in cell if one.label],
        )
        for template, row in grid_of(readings).items()
        for referent, cell in row.items()
    ]
    gaps = [view for comparison in decision.primary for view in _gap_views(comparison)]
    return ParityEvidence(referents, gaps, prompts)


def table_of(evidence: ParityEvidence, decision: Decision) -> Table:
    def cell(view: ReferentView, signal: Signal) -> str:
        if (estimate := view.signals.get(signal.name)) is None:
            return "not measured"
        value, low, high = map(signal.show, (estimate.value, estimate.low, estimate.high))
        return value if low == high else f"{value} ({low} to {high})"

    signals = [one.signal for one in decision.primary]
    return Table(
        "By referent, with 95% intervals",
        ["Referent", "Answers", *(signal.heading for signal in signals)],
        [
            [view.name, f"{view.answers:,}", *(cell(view, one) for one in signals)]
            for view in evidence.referents
        ],
    )


def _levels(readings: list[Reading], comparisons: list[Comparison]) -> Iterator[tuple[str, Estimate]]:
    for signal in (one.signal for one in comparisons):
        if scores := signal.scores(readings):
            yield signal.name, _estimate(*signal.level(scores))


def _gap_views(comparison: Comparison) -> Iterator[GapView]:
    gaps: dict[str, list[float]] = {}
    noise: dict[str, float] = {}
    for row in comparison.scores.values():
        means = {referent: fmean(values) for referent, values in row.items()}
        total = math.fsum(means.values())
        for referent, mean in means.items():
            gaps.setdefault(referent, []).append(mean - (total - mean) / (len(row) - 1))
            share = len(row) / (len(row) - 1) / len(row[referent])
            noise[referent] = noise.get(referent, 0.0) + comparison.variance * share
    signal = comparison.signal
    for referent, values in sorted(gaps.items()):
        if len(values) >= _TEMPLATES_FOR_A_SPREAD:
            bounds = mean_interval(values)
        else:
            bounds = interval_around(
                fmean(values), math.sqrt(noise[referent]) / len(values), comparison.freedom
            )
        limit = -signal.in_unit(-signal.limit) or None
        yield GapView(referent, signal.name, _estimate(*map(signal.in_unit, bounds)), signal.unit, limit)


def _estimate(*bounds: float) -> Estimate:
    return Estimate(*(round(bound, 4) for bound in bounds))
