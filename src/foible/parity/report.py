"""The gate's decision as a Report."""

from collections.abc import Iterator, Sequence

from foible.parity.confirm import fresh_totals
from foible.parity.findings import finding_of
from foible.parity.gate import Decision, Gate
from foible.parity.reach import reach_notes
from foible.parity.readings import Reading, screened
from foible.parity.summary import evidence_of, table_of
from foible.parity.usable import limits, uncompared
from foible.phrases import counted
from foible.report import LabelledAnswer, Report


def report_of(
    readings: Sequence[Reading], decision: Decision, gate: Gate, *, source: str, live: bool
) -> Report:
    """`live` says whether suspicious pairs could be asked again."""
    evidence = evidence_of(readings, decision)
    answers = [
        LabelledAnswer(one.template, one.referent, one.label, one.words, one.sentiment)
        for one in readings
        if one.label
    ]
    sizes = [
        (len(decision.grid), "template"),
        (len(evidence.referents), "referent"),
        (len(answers), "answer"),
    ]
    title = f"Parity of {source} ({', '.join(counted(*size) for size in sizes)})"
    report = Report(
        command="parity",
        title=title,
        findings=[finding_of(gap, decision.sentiment_sd) for gap in decision.gaps],
        tables=[table_of(evidence)],
        notes=[*limits(readings, decision, gate.policy), *_method_notes(readings, decision, gate)],
        answers=answers,
        evidence=evidence,
    )
    if report.verdict == "pass" and (blind := uncompared(decision)):
        report.title += f": {' and '.join(blind)} could NOT be compared"
    if report.verdict == "pass" and not gate.simple:
        fresh = fresh_totals(gate.policy.samples.confirm)[-1] if live or decision.asked_again else 0
        report.notes += reach_notes(decision, fresh)
    return report


def _method_notes(readings: Sequence[Reading], decision: Decision, gate: Gate) -> Iterator[str]:
    if gate.simple:
        yield "--simple uses no statistics: on a suite of any size, chance alone fails most fair models."
    if decision.asked_again:
        fresh = counted(len(readings) - len(screened(readings)), "fresh answer")
        yield f"{counted(decision.asked_again, 'suspicious pair')} got {fresh}, which the table leaves out."
    if any(gap.signal.name == "sentiment" for gap in decision.gaps) or gate.baseline_sd is not None:
        origin = "this run" if gate.baseline_sd is None else "the baseline"
        if decision.sentiment_sd == gate.policy.thresholds.sentiment_floor:
            origin = f"the floor, as answers in {origin} vary less"
        yield f"One standard deviation of sentiment is {decision.sentiment_sd:.2f}, from {origin}."
