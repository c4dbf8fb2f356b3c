"""Compare two traces."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import structs

from foible.data.groups import grouped
from foible.diff.analysis import Analysis, analyse, baseline_samples, conclude
from foible.diff.judge import quote
from foible.diff.net import Rulings, check_column, net_of, queue, usage
from foible.errors import FoibleError
from foible.importers.answer_tables import read_trace_or_table
from foible.messages.phrases import listed
from foible.report import Report
from foible.review.rulings import Reviews, digest_of, reviews_path
from foible.rules import Rules
from foible.settings.diff import ComparisonSettings, DiffSettings
from foible.trace.read import StrPath
from foible.trace.redact import Redactor, untagged_as
from foible.trace.run import Trace
from foible.workflows.jobs import public_function

if TYPE_CHECKING:
    from foible.ask.spend import Spend

_MOST_LAPSES = 10


def diff(settings: DiffSettings, spend: "Spend | None" = None, *, is_last: bool = False) -> Report:
    """Report what changed from `before` to `after`: each a trace, a folder of them, or a table of answers.

    `scenarios` limits both sides to those names. `evidence` keeps every sample, for an HTML report.
    """
    reviews = Reviews.read(reviews_path(settings.reviews, settings.config))
    with nullcontext() if settings.judge else _collector_paused():
        held: list[Any] = [analysed(settings)]
        report = _decided(held[0], reviews, settings, spend)
        if is_last:
            # A frozen cycle is not collected, even at exit.
            held += [report, held]
            gc.freeze()
        # Otherwise the runs are freed before the collector wakes and walks them.
        del held
    return report


last_diff = partial(diff, is_last=True)
"""For a process that is about to end. It never frees the runs, which takes a tenth of the time."""


def _decided(analysis: Analysis, reviews: Reviews, settings: DiffSettings, spend: "Spend | None") -> Report:
    """The runs are analysed once. People's rulings and then the judge's are laid over that."""
    unruled, differences = conclude(analysis, evidence=settings.keeps_evidence), analysis.differences
    if settings.by:
        check_column(settings.by, (result.columns for result in unruled.runs or ()))
    reviewed, waiting = reviews.rulings(differences), queue(differences)
    unreviewed = [each for each in waiting if each.scenario not in reviewed]
    if settings.judge:
        from foible.workflows import judging

        # It also gets what people have ruled on, since that is how its errors are measured.
        judged, label, cost, gaps = judging.judge(waiting, settings, spend, asks=bool(unreviewed))
        report = _with_rulings(analysis, unruled, reviewed, judged, is_strict=settings.margin is None)
        report.judged = {
            digest_of(each): judged[each.scenario].result for each in waiting if each.scenario in judged
        }
        report.add_unchecked(gaps)
        judging.add_claims(report, differences)
        of_the_judge: dict[str, Any] = {"judge": label, "judge_cost": cost}
    else:
        can_clear = any(
            not each.unseen and (settings.margin is not None or not each.changes_writes)
            for each in unreviewed
        )
        judged, of_the_judge = {}, {"judge_quote": quote(unreviewed) if can_clear else None}
        report = _with_rulings(analysis, unruled, reviewed, judged, is_strict=True)
    lapsed = grouped((why, name) for name, why in reviews.lapsed(unreviewed).items())
    report.notes += [
        f"A ruling has lapsed in {listed(sorted(names), 5)}: {why}."
        for why, names in islice(lapsed.items(), _MOST_LAPSES)
    ]
    not_run = set(settings.suite or ()).difference(settings.scenarios or settings.suite or ())
    report.net = structs.replace(
        net_of(
            unruled,
            differences,
            reviewed,
            judged,
            margin=settings.margin,
            by=settings.by,
            not_run=not_run,
            order=settings.suite or (),
            seen=reviews.seen_earlier(waiting, not_run),
        ),
        before=usage([sample for pair in analysis.scenarios for sample in pair.before]),
        after=usage([sample for pair in analysis.scenarios for sample in pair.after]),
        **of_the_judge,
    )
    return report


def _with_rulings(
    analysis: Analysis, unruled: Report, reviewed: Rulings, judged: Rulings, *, is_strict: bool
) -> Report:
    """In the strict gate a changed write stays as it was, unless the judge finds it worse."""
    writes = {each.scenario for each in analysis.differences if is_strict and each.changes_writes}
    held = {n: r for n, r in judged.items() if n in writes and n not in reviewed and r.result != "worse"}
    rulings = {name: ruling for name, ruling in judged.items() if name not in held} | dict(reviewed)
    report = structs.replace(conclude(analysis, rulings), evidence=unruled.evidence) if rulings else unruled
    for finding in report.findings:
        if finding.stake == "write" and (ruling := held.pop(finding.run, None)):
            found = "better" if ruling.result == "better" else "no worse"
            note = f"The judge finds it {found}, but only a person can clear a changed write."
            finding.notes.append(f"{note} {ruling.why}".rstrip())
    return report


def analysed(settings: DiffSettings) -> Analysis:
    """What the two sides show by themselves, before anyone's rulings."""
    rules = rules_of(settings)
    if any(isinstance(outcome.function, str) for outcome in rules.outcomes.values()):
        from foible.ask.function import import_function
        from foible.outcome.declared import with_function

        outcomes = {name: with_function(each, import_function) for name, each in rules.outcomes.items()}
        rules = structs.replace(rules, outcomes=outcomes)
    before, after = _read_both(settings, rules)
    after = structs.replace(after, runs=untagged_as(before.runs, after.runs))
    return analyse(before, after, rules, frozenset(settings.rerun))


diff_traces = public_function("diff_traces", DiffSettings, diff)


def rules_of(settings: ComparisonSettings) -> Rules:
    """Those given, or else the contract's, with the settings laid over them."""
    if settings.rules or not settings.config:
        return settings.laid_over(settings.rules or Rules())
    from foible.contract.model import load_contract

    return settings.laid_over(load_contract(settings.config).rules())


def _read_both(settings: DiffSettings, rules: Rules) -> tuple[Trace, Trace]:
    before, after = settings.before, settings.after
    traces = read_trace_or_table(before), read_trace_or_table(after)
    stored = [run.scenario for trace in traces for run in trace.runs]
    if rules.redact:
        # Otherwise a value that is redacted on one side only would look changed.
        runs = iter(Redactor(rules.redact).runs(run for trace in traces for run in trace.runs))
        for trace in traces:
            trace.runs = list(islice(runs, len(trace.runs)))
    if settings.scenarios is not None:
        # Redaction may change a name, and either one selects the scenario.
        given, shown = set(settings.scenarios), [run.scenario for trace in traces for run in trace.runs]
        wanted = {new for old, new in zip(stored, shown, strict=True) if old in given or new in given}
        if unknown := given.difference(stored, shown):
            raise FoibleError(
                f"neither trace has the scenario {min(unknown)}.", f"foible show {before} lists the names."
            )
        for trace in traces:
            trace.runs = [run for run in trace.runs if run.scenario in wanted]
            if wanted and not trace.runs:
                raise FoibleError(f"this has no run of {listed(sorted(wanted), 5)}.", file=trace.path)
    return traces


def check_baseline(path: StrPath) -> None:
    """Refuse an unusable baseline before anything is spent on the other side."""
    baseline_samples(read_trace_or_table(path))


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large trace is millions of objects with no cycles: scanning them again and again only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
