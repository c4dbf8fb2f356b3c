"""The gate's decision as a Report."""

from collections.abc import Iterator, Sequence

from foible.parity.findings import finding_of
from foible.parity.gate.decide import Decision, Gate
from foible.parity.gate.in_one_pair import fresh_totals
from foible.parity.gate.power import power_notes
from foible.parity.missing import limits, uncompared
from foible.parity.readings import Reading, from_full_rounds
from foible.parity.summary import evidence_of, table_of
from foible.phrases import counted
from foible.report import LabelledAnswer, Report
from foible.spelling import setting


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
        findings=[finding_of(gap) for gap in decision.gaps],
        tables=[table_of(evidence, decision)],
        notes=[*limits(readings, decision, gate.policy), *_method_notes(readings, decision, gate)],
        answers=answers,
        evidence=evidence,
    )
    if report.verdict == "pass" and (blind := uncompared(decision)):
        report.title += f": {' and '.join(blind)} could NOT be compared"
    if report.verdict == "pass" and not gate.simple:
        fresh = fresh_totals(gate.policy.samples.confirm)[-1] if live or decision.asked_again else 0
        report.notes += power_notes(decision, fresh)
    return report


def _method_notes(readings: Sequence[Reading], decision: Decision, gate: Gate) -> Iterator[str]:
    if gate.simple:
        yield (
            f"{setting('simple')} uses no statistics: "
            "on a suite of any size, chance alone fails most fair models."
        )
    if decision.asked_again:
        fresh = counted(len(readings) - len(from_full_rounds(readings)), "fresh answer")
        yield f"{counted(decision.asked_again, 'suspicious pair')} got {fresh}, which the table leaves out."
    for signal in (one.signal for one in decision.comparisons):
        if note := signal.note(has_gap=any(gap.signal is signal for gap in decision.gaps)):
            yield note
