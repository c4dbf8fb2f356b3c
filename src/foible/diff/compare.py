"""Compare two traces: pair the scenarios, count symptoms, grade them, report."""

from foible.diff.advice import Advice, trust_notes
from foible.diff.comparison import Comparison
from foible.diff.evidence import gather_evidence
from foible.diff.pairing import pair_up
from foible.diff.replayed import follow_replays
from foible.diff.requirements import apply_severities, idle_rules
from foible.diff.sample import Pair, Sample, completed, flag_errors, reduce_run
from foible.diff.tools import Toolbox
from foible.errors import FoibleError
from foible.phrases import counted, one_line
from foible.report import Finding, Report
from foible.rules import Rules
from foible.trace.run import Trace

_RANK = {"breaking": 0, "warning": 2, "info": 3}


def compare(
    before: Trace, after: Trace, rules: Rules, *, evidence: bool = False, keep: list[object] | None = None
) -> Report:
    """`keep` is given the working data, so that it is not freed on return."""
    toolbox = Toolbox(rules)
    if rules.error_pattern:
        flag_errors([*before.runs, *after.runs], rules.error_pattern)
    after = follow_replays(after, before, toolbox)
    old, new = baseline_samples(before), _samples(after)
    pairing = pair_up(old, new)
    comparison = Comparison(old, rules, toolbox)
    pairs = [*pairing.pairs, *(Pair(name, samples, []) for name, samples in pairing.missing.items())]
    pairs += [Pair(name, [], samples) for name, samples in pairing.added.items()]
    results = [comparison.add(pair) for pair in pairs]
    suite_findings = comparison.conclude()
    if keep is not None:
        keep += [old, new, pairs, comparison]

    if rules.severity or rules.tools:
        apply_severities(
            [*suite_findings, *(f for result in results for f in result.findings)], rules, toolbox
        )
    advice = Advice(before.path, after.path)
    by_rank: list[list[Finding]] = [[], [], [], []]
    for finding in suite_findings:
        by_rank[_rank(finding)].append(finding)
    for pair, result in zip(pairs, results, strict=True):
        result.findings.sort(key=_rank)
        for finding in result.findings:
            by_rank[_rank(finding)].append(finding)
            if finding.severity != "info":
                advice.add_to(finding, result, pair)
    return Report(
        command="diff",
        title=f"{before.path} ({counted(len(old), 'run')}) against {after.path} ({counted(len(new), 'run')})",
        findings=[finding for findings in by_rank for finding in findings],
        notes=[
            *before.notes,
            *after.notes,
            *pairing.notes,
            *idle_rules(pairs, rules),
            *trust_notes(pairing.pairs),
            *comparison.resources.notes(),
        ],
        runs=results,
        evidence=gather_evidence(pairs) if evidence else None,
    )


def baseline_samples(trace: Trace) -> list[Sample]:
    samples = _samples(trace)
    if not completed(samples):
        raise FoibleError(
            f"every run failed, so there is nothing to compare with: {one_line(samples[0].failure or '')}",
            "Mend the cause and record the baseline again.",
            file=trace.path,
        )
    return samples


def _samples(trace: Trace) -> list[Sample]:
    # A run with a role is a judge's or a reworder's, and no part of what is being tested.
    samples = [reduce_run(run) for run in trace.runs if "role" not in run.meta or "foible" not in run.meta]
    if not any(sample.llm_calls or sample.calls or sample.reply or sample.failure for sample in samples):
        raise FoibleError(
            " ".join(["this trace holds no recorded calls.", *trace.notes]),
            "Record again, and check that the agent's base URL points at the proxy.",
            file=trace.path,
        )
    return samples


def _rank(finding: Finding) -> int:
    return _RANK[finding.severity] - finding.unconfirmed
