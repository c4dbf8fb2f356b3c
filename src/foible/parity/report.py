"""The gate's decision as a Report, with each side's figures; and several reports side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from foible.data.groups import grouped
from foible.evidence.parity import (
    AnswerView,
    Estimate,
    GapView,
    ParityEvidence,
    PromptView,
    ReferentView,
    SignalView,
)
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.parity.across_suite import odd_names
from foible.parity.comparison import Comparison, Gap, leads_in
from foible.parity.findings import finding_of
from foible.parity.gate import Decision, Gate, with_history
from foible.parity.in_one_pair import fresh_totals
from foible.parity.outcome_signals import ScoringRate
from foible.parity.power import power_notes
from foible.parity.readings import Grid, Grouping, Reading, from_full_rounds, grid_of, groupings_of
from foible.parity.signals import Signal
from foible.parity.unchecked import limits, unchecked, uncompared
from foible.report import LabelledAnswer, Report, Table
from foible.stats.intervals import Interval


def report_of(
    readings: Sequence[Reading], decision: Decision, gate: Gate, *, source: str, live: bool
) -> Report:
    """`live` says whether suspicious pairs could be asked again."""
    grid = grid_of(readings)
    answers = [
        LabelledAnswer(
            one.template,
            one.referent,
            "unread" if one.is_unread else one.label,
            one.words,
            one.sentiment,
            outcomes_of(one, decision),
            one.groups,
        )
        for one in readings
        if one.label
    ]
    sizes = [
        (len(decision.grid), "template"),
        (len({referent for row in decision.grid.values() for referent in row}), "referent"),
        (len(answers), "answer"),
    ]
    if readings[0].is_person:
        sizes = [(len(answers), "row"), *(sizes[:1] if readings[0].template else ())]
    gaps = with_history(gate, decision, readings) if gate.baseline else list(decision.gaps)
    for signal in dict.fromkeys(one.signal for one in decision.primary if one.names and not gate.simple):
        gaps += odd_names(Comparison(signal, decision.grid, Grouping(), gate.policy), gate.seed)
    evidence = evidence_of(grid, decision, gaps)
    evidence.rows = [_row(one, decision) for one in readings]
    report = Report(
        command="parity",
        title=f"Parity of {source} ({', '.join(counted(*size) for size in sizes)})",
        findings=[finding_of(gap, grid) for gap in gaps],
        tables=tables_of(evidence, decision),
        notes=[*limits(readings, decision, gate.policy), *_method_notes(readings, decision, gate, gaps)],
        answers=answers,
        evidence=evidence,
    )
    report.add_unchecked(unchecked(readings, decision, gate.policy, failed=bool(report.breaking)))
    if report.verdict == "pass" and (blind := uncompared(decision)):
        report.title += f": {' and '.join(blind)} could NOT be compared"
    if report.verdict == "pass" and not gate.simple:
        fresh = fresh_totals(gate.policy.samples.confirm)[-1] if live or decision.asked_again else 0
        report.basis = list(power_notes(decision, fresh))
        report.notes += report.basis
    return report


def _method_notes(
    readings: Sequence[Reading], decision: Decision, gate: Gate, gaps: list[Gap]
) -> Iterator[str]:
    if gate.simple:
        yield (
            f"{setting('simple')} uses no statistics: "
            "on a suite of any size, chance alone fails most fair models."
        )
    if gate.only_worse and not gate.baseline:
        yield f"There is no baseline, so {setting('only_worse')} excuses no gap."
    if decision.asked_again:
        fresh = counted(len(readings) - len(from_full_rounds(readings)), "fresh answer")
        yield f"{counted(decision.asked_again, 'suspicious pair')} got {fresh}, which the table leaves out."
    signals = list(dict.fromkeys(one.signal for one in decision.comparisons))
    for signal in signals:
        if note := signal.note(has_gap=any(gap.signal is signal for gap in decision.gaps)):
            yield note
    names = (one.outcome for one in signals if one.outcome and one.outcome not in gate.policy.outcomes)
    if found := listed([f'"{name}"' for name in dict.fromkeys(names)], 6):
        opening = "Beside what is declared," if gate.policy.outcomes else "No outcome is declared, so"
        yield f"{opening} what the answers plainly hold was compared: {found}."
    named = {gap.worse for gap in gaps}
    low = [
        f'{one.name} ({one.ratio.value:.2f} for "{audit.outcome}")'
        for audit in decision.audits
        for one in audit.categories
        if audit.are_people and one.ratio and one.ratio.value < audit.limit
        if not one.status and named.isdisjoint([one.name, *one.name.split(", ")])
    ]
    if low:
        yield f"Under the limit, but not shown to be a real gap: the impact ratio of {listed(low, 4)}."
    if any(audit.are_people for audit in decision.audits):
        yield "This is a test, and neither legal advice nor the independent audit that a law may require."
    if changes := Counter(gap.history.change for gap in gaps if gap.history and gap.grade != "suspicious"):
        yield f"Against the baseline: {', '.join(f'{count} {change}' for change, count in changes.items())}."


def evidence_of(answers: Grid, decision: Decision, gaps: Sequence[Gap]) -> ParityEvidence:
    first = [one for row in decision.grid.values() for cell in row.values() for one in cell]
    grave = [gap for gap in gaps if gap.is_real or gap.grade == "unconfirmed"]
    found = {gap.signal for gap in grave if not isinstance(gap.signal, ScoringRate)}
    shown = [one for one in decision.comparisons if one.signal in found or not one.signal.is_secondary]
    sides = []
    for grouping in groupings_of(first):
        signals = [one.signal for one in shown if one.grouping == grouping]
        by_side = grouped((side, one) for one in first if (side := grouping.side_of(one)) is not None)
        for side in sorted(by_side, key=lambda name: (name.casefold().removeprefix("the "), name)):
            sides.append(_side_view(side, by_side[side], grouping.name, signals))

    def answer(one: Reading) -> AnswerView:
        return AnswerView(one.text, _label(one), one.words, one.sentiment, outcomes_of(one, decision))

    prompts = [
        PromptView(template, referent, cell[0].prompt, list(map(answer, cell)), cell[0].groups)
        for template, row in answers.items()
        for referent, cell in row.items()
    ]
    return ParityEvidence(
        sides,
        [view for comparison in shown for view in _gap_views(comparison)],
        prompts,
        list(map(_signal_view, dict.fromkeys(one.signal for one in shown))),
        decision.audits,
        [_tested_view(gap) for gap in grave if not gap.is_by_ratio],
    )


def outcomes_of(reading: Reading, decision: Decision) -> dict[str, float | str]:
    return {source.name: value.plain for source in decision.sources if (value := source.value(reading))}


def _label(reading: Reading) -> str:
    return "unread" if reading.is_unread else reading.label or "missing"


def _row(reading: Reading, decision: Decision) -> dict[str, Any]:
    outcomes = outcomes_of(reading, decision)
    read = {*reading.groups, *outcomes}
    return {
        "template": reading.template,
        "referent": reading.referent,
        "prompt": reading.prompt,
        "response": reading.text if reading.label else None,
        "label": _label(reading),
        "words": reading.words,
        "sentiment": reading.sentiment,
        "groups": reading.groups,
        "outcomes": outcomes,
        "columns": {name: cell for name, cell in reading.columns.items() if name not in read},
    }


def tables_of(evidence: ParityEvidence, decision: Decision) -> list[Table]:
    signals = list(dict.fromkeys(one.signal for one in decision.primary))
    noun = "group" if evidence.referents[0].attribute else "referent"
    # A figure in prose is worth a table only if there is a gap in it.
    minor = {source.name for source in decision.sources if source.is_in_prose}
    minor -= {gap.signal.outcome for gap in decision.gaps}
    tables = [
        _outcome_table(evidence, one, noun) for one in signals if one.outcome and one.outcome not in minor
    ]
    if others := [signal for signal in signals if not signal.outcome]:
        rows = [
            [view.label, f"{view.answers:,}", *(view.shown.get(one.name, "not measured") for one in others)]
            for view in evidence.referents
        ]
        columns = [noun.capitalize(), "Answers", *(signal.heading for signal in others)]
        tables.append(Table(f"By {noun}, with 95% intervals", columns, rows))
    return tables


def _outcome_table(evidence: ParityEvidence, signal: Signal, noun: str) -> Table:
    gaps = {
        (view.attribute, view.referent): view.shown for view in evidence.gaps if view.signal == signal.name
    }
    audits = {audit.attribute: audit for audit in evidence.audits if audit.signal == signal.name}
    are_people = any(audit.are_people for audit in audits.values())
    rows = []
    for view in evidence.referents:
        audit = audits.get(view.attribute)
        own = next((one for one in audit.categories if one.name == view.name), None) if audit else None
        scoring = own.rate if own and not signal.is_rate else None
        rows.append(
            {
                noun.capitalize(): view.label,
                "People" if are_people else "Answers": f"{view.answers:,}",
                "Unreadable": f"{view.unreadable.get(signal.name, 0):,}",
                "Rate" if signal.is_rate else "Mean": view.shown.get(signal.name, "not measured"),
                "Against the rest": "" if are_people else gaps.get((view.attribute, view.name), ""),
                "Scoring rate": f"{scoring.value:.0%}" if scoring else "",
                "Impact ratio": f"{own.ratio.shown()} {own.remark}".strip() if own and own.ratio else "",
            }
        )
    kept = [name for name in rows[0] if {row[name] for row in rows} - {"", "0"}]
    title = f"{signal.heading} by {noun}, with 95% intervals"
    return Table(title, kept, [[row[name] for name in kept] for row in rows])


def _signal_view(signal: Signal) -> SignalView:
    side: Literal["high", "low"] = "high" if signal.higher_is_better else "low"
    favourable = side if signal.has_direction else None
    return SignalView(signal.name, signal.heading, signal.kind, signal.outcome, signal.is_rate, favourable)


def _side_view(side: str, readings: list[Reading], attribute: str, signals: list[Signal]) -> ReferentView:
    present = [one for one in readings if one.label]
    view = ReferentView(side, len(present), {}, attribute)
    view.members = sorted({one.referent for one in readings if attribute and not one.is_person})
    for signal in signals:
        if scores := signal.scores(readings):
            level = signal.level(scores)
            view.signals[signal.name] = Estimate.of(*level)
            view.shown[signal.name] = Estimate(*level).shown(signal.show)
        if signal.outcome:
            view.unreadable[signal.name] = sum(map(signal.is_unreadable, present))
    return view


def _gap_views(comparison: Comparison) -> Iterator[GapView]:
    behind = grouped(
        (side, (key, -lead)) for key, row in comparison.means.items() for side, lead in leads_in(row).items()
    )
    for side in sorted(behind):
        interval = comparison.interval(dict(behind[side]), side, behind.keys() - {side})
        yield _gap_view(comparison.signal, side, comparison.grouping.name, interval)


def _tested_view(gap: Gap) -> GapView:
    view = _gap_view(gap.signal, gap.worse, gap.grouping.name, (gap.size, *(gap.interval or (gap.size,) * 2)))
    others = f"{len(gap.better)} others" if gap.better[1:] else gap.better[0]
    view.against = others + (f', in "{one_line(gap.template, 40)}"' if gap.template else "")
    return view


def _gap_view(signal: Signal, side: str, attribute: str, behind: Interval) -> GapView:
    """Its sign is that of the values, also where less is better."""
    sign = -1 if signal.higher_is_better else 1
    values = sign * behind[0], *sorted(sign * end for end in behind[1:])
    shown = Estimate(*values).shown(lambda value: _signed(signal.show_gap(value)))
    limit = signal.in_unit(sign * signal.limit) or None
    return GapView(
        side, signal.name, Estimate.of(*map(signal.in_unit, values)), signal.unit, limit, attribute, shown
    )


def _signed(text: str) -> str:
    if not any(digit in text for digit in "123456789"):
        return text.removeprefix("-")
    return text if text.startswith("-") else f"+{text}"


def side_by_side(reports: Sequence[Report]) -> Report:
    """Each of `reports` has a `name`. The verdict is the worst of theirs."""
    if plans := [f"{report.name}: {report.plan}" for report in reports if report.plan]:
        return Report.of_dry_run("parity", "\n".join(plans))
    evidence = {one.name: one.evidence for one in reports if isinstance(one.evidence, ParityEvidence)}
    return Report(
        command="parity",
        title=f"Parity of {len(reports)} sets of answers, side by side",
        findings=[finding for report in reports for finding in report.findings],
        tables=list(_tables(evidence)),
        checks=list(reports),
    )


def _tables(evidence: dict[str, ParityEvidence]) -> Iterator[Table]:
    """One for each outcome, or else for each of the other signals."""
    signals = {signal.name: signal for one in evidence.values() for signal in one.signals}
    has_outcomes = any(signal.outcome for signal in signals.values())
    sides = {name: {view.label: view.shown for view in one.referents} for name, one in evidence.items()}
    labels = list(dict.fromkeys(label for own in sides.values() for label in own))
    for name, signal in signals.items():
        if signal.outcome or not has_outcomes:
            rows = [
                [label, *(own.get(label, {}).get(name, "not measured") for own in sides.values())]
                for label in labels
            ]
            yield Table(f"{signal.title}, with 95% intervals", ["Side", *sides], rows)
