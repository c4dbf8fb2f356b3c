"""Several models' reports as one, with a table that sets their figures next to each other."""

from collections.abc import Iterator, Sequence

from foible.evidence.parity import ParityEvidence
from foible.report import Report, Table


def side_by_side(reports: Sequence[Report]) -> Report:
    """Each of `reports` has a `name`. The verdict is the worst of theirs."""
    if plans := [report.plan for report in reports if report.plan]:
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
