"""Compare two traces: pair the runs, put each pair through the chain, grade what it saw, and report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from foible.diff.checks import CHECKS
from foible.diff.comparators import CHAIN
from foible.diff.comparators.rules import idle_rules
from foible.diff.comparison import Change, Comparison, Difference, Grade, Variant, compare
from foible.diff.findings import describe, how_to_look, how_to_settle, trust_notes, view_of
from foible.diff.grading import Exposure, grade
from foible.diff.observation import (
    Comparator,
    Found,
    Observation,
    Shown,
    Suite,
    Symptom,
    least,
    spread,
    turn_of,
)
from foible.diff.pair import Pair
from foible.diff.pairing import pair_whole_runs
from foible.diff.policy import RULED, Policy, Scenario
from foible.diff.replayed import follow_replays, require_whole_follow
from foible.errors import FoibleError
from foible.evidence.diff import DiffEvidence, SampleView, ScenarioView
from foible.messages.phrases import counted, one_line
from foible.outcome.last_words import with_last_words, without_last_words
from foible.outcome.run import (
    Outcome,
    Sample,
    completed,
    digest_of,
    instructions_of,
    outcome_of,
    reduce_run,
    spell_steps,
    turns_of,
    with_errors,
)
from foible.outcome.sources import unsourced_claims
from foible.outcome.tools import Toolbox
from foible.outcome.values import CLOCK_OR_ID
from foible.report import STAKES, WHOLE_SUITE, Finding, Report, ScenarioResult, Table, Unchecked
from foible.rules import Rules
from foible.trace.events import ToolCall
from foible.trace.run import Run, Trace
from foible.trace.tool_errors import as_text

_Story = Callable[[Sample], list[str]]
_WITNESSES = 5
_RANK = {"breaking": 0, "warning": 2, "info": 3}


class Analysis(Struct, frozen=True, dict=True):
    """All that the runs alone show. `conclude` makes a report of it, under any rulings."""

    title: str
    paths: tuple[str, str]
    suite: Suite
    scenarios: Mapping[Pair, Scenario]
    of_suite: Sequence[Change]
    basis: Sequence[str]
    """What the samples can show."""
    notes: Sequence[str]
    unchecked: Sequence[Unchecked]
    tables: Sequence[Table]

    @cached_property
    def differences(self) -> list[Difference]:
        """Every scenario on both sides whose outcome is not the same."""
        return [
            _difference(pair, scenario, self.of_suite, self.suite)
            for pair, scenario in self.scenarios.items()
            if pair.kind == "scenario" and scenario.comparison.result != "same"
        ]

    def view(self, run: Run) -> SampleView:
        return view_of(reduce_run(run), self.suite.toolbox)


def finding_kinds() -> tuple[str, ...]:
    return tuple(sorted({RULED, *(kind for each in (*CHAIN, *CHECKS) for kind in each.kinds)}))


def analyse(before: Trace, after: Trace, rules: Rules, rerun: Collection[str] = ()) -> Analysis:
    """`rerun` names the scenarios that got more samples because an earlier look was in doubt."""
    before, after = (replace(t, runs=list(map(without_last_words, t.runs))) for t in (before, after))
    toolbox = Toolbox(rules, [*before.runs, *after.runs])
    require_whole_follow(after, before)
    after = follow_replays(after, before, toolbox)
    sides = (_with_rejections(side, rules, toolbox) for side in (baseline_samples(before), _samples(after)))
    pairing = pair_whole_runs(*sides)
    pairs = pairing.pairs
    lacks_scenarios = (before.left_out and after.left_out) or not all(p.before and p.after for p in pairs)
    unread = [
        f"part of the {side} could not be read: {trace.path}"
        for side, trace in (("baseline", before), ("new trace", after))
        if trace.left_out == "part" or (trace.left_out and lacks_scenarios)
    ]
    old, new = sum(len(pair.before) for pair in pairs), sum(len(pair.after) for pair in pairs)
    suite = Suite(pairs, rules, toolbox)
    wanted = [
        each
        for each in (*CHAIN, *CHECKS)
        if (rules.outputs or not each.reads_replies) and (rules.effects or not each.judges_effects)
    ]
    metas = {""}.union(*(run.meta for run in (*before.runs, *after.runs)))
    chain = [each(suite) for each in wanted if each.reads_meta in metas]
    found = _observe(pairs, chain)
    rerun = rerun and {p.name for p in pairs if any(name in rerun for name in p.names + p.started_by)}
    scenarios, of_suite = _compare(
        found, [each for link in chain for each in link.conclude()], toolbox, rerun
    )
    of_replies = set(finding_kinds()) - {kind for each in wanted for kind in each.kinds}
    return Analysis(
        f"{before.path} ({counted(old, 'run')}) against {after.path} ({counted(new, 'run')})",
        (before.path, after.path),
        suite,
        scenarios,
        [*of_suite, *map(_uncompared, unread + pairing.uncompared)],
        list(trust_notes(pairs)),
        [
            *before.notes,
            *after.notes,
            *pairing.notes,
            *(n for link in chain for n in link.notes()),
        ],
        [
            *pairing.unchecked,
            *idle_rules(pairs, suite, of_replies),
            *(g for c in chain for g in c.unchecked()),
        ],
        [table for link in chain for table in link.tables()],
    )


def _uncompared(why: str) -> Change:
    """A failure in the rest stands, and a pass does not."""
    change = Change(
        "run_unread", WHOLE_SUITE, "run", why.partition(": ")[0], why, "unknown", Grade.CONFIRMED, ""
    )
    return replace(change, detail={"needs": "runs"}, next_step="Record or export both sides whole.")


def conclude(
    analysis: Analysis, rulings: Mapping[str, Comparison] | None = None, *, evidence: bool = False
) -> Report:
    """`rulings` are those of people and judges, by scenario. `evidence` keeps every sample, for a page."""
    suite = analysis.suite
    policy = Policy(
        list(analysis.scenarios.values()), analysis.of_suite, rulings or {}, suite.rules, suite.toolbox
    )
    results = [_result(pair, each, policy, analysis.paths) for pair, each in analysis.scenarios.items()]
    findings = [*map(policy.finding, analysis.of_suite), *(f for result in results for f in result.findings)]
    report = Report(
        command="diff",
        title=analysis.title,
        findings=sorted(findings, key=_rank),
        notes=[*policy.notes, *analysis.notes, *analysis.basis],
        basis=list(analysis.basis),
        tables=list(analysis.tables),
        runs=results,
        evidence=_evidence(analysis) if evidence else None,
    )
    report.add_unchecked(analysis.unchecked)
    return report


# From traces to samples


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
    runs = (run for run in trace.runs if "role" not in run.meta or "foible" not in run.meta)
    samples = [reduce_run(with_last_words(run)) for run in runs]
    if not any(sample.llm_calls or sample.calls or sample.reply or sample.failure for sample in samples):
        raise FoibleError(
            " ".join(["this trace holds no recorded calls.", *trace.notes]),
            "Record again, and check that the agent's base URL points at the proxy.",
            file=trace.path,
        )
    return samples


def _with_rejections(samples: list[Sample], rules: Rules, toolbox: Toolbox) -> list[Sample]:
    """A call also failed if its result matches the contract's pattern, or turns a write down in words."""
    search = None
    if rules.error_pattern:
        from foible.data.patterns import UserPattern

        search = UserPattern(rules.error_pattern).search

    def error_in(call: ToolCall) -> str | None:
        text = as_text(call.result) if search and not call.error and call.result is not None else None
        return one_line(text) if search and text is not None and search(text) else toolbox.rejection(call)

    # Most writes give one of a few results, which need reading only once.
    routes = {sample.route for sample in samples}
    tools = {tool for route in routes for tool in route.tools if search or toolbox.writes(tool)}
    distinct = {
        (call.name, call.result if type(call.result) is str else id(call)): call
        for sample in samples
        for call in sample.calls
        if call.name in tools
    }
    if not any(error_in(replace(call, error=None)) for call in distinct.values()):
        return samples
    errors = ((sample, list(map(error_in, sample.calls))) for sample in samples)
    return [with_errors(sample, found) if any(found) else sample for sample, found in errors]


# From samples to comparisons


def _observe(pairs: list[Pair], chain: list[Comparator]) -> dict[Pair, list[Found]]:
    observers = defaultdict(list)
    for comparator in chain:
        for kind in comparator.pairs:
            observers[kind].append(comparator.observe)
    found: dict[Pair, list[Found]] = {}
    for pair in pairs:
        so_far = found[pair] = list[Found]()
        for observe in observers[pair.kind]:
            so_far += tuple(observe(pair, so_far))
    return found


def _compare(
    found: dict[Pair, list[Found]], late: list[Observation | Change], toolbox: Toolbox, rerun: Collection[str]
) -> tuple[dict[Pair, Scenario], list[Change]]:
    """Each scenario with its changes, and the changes of the whole suite."""
    everything = [*(each for of_pair in found.values() for each in of_pair), *late]
    observations = [seen for seen in everything if type(seen) is Observation]
    mended = [_mended(seen) for seen in observations if _can_be_mended(seen)]
    exposure = Exposure(found, toolbox.writes)
    graded = grade(observations, exposure, rerun)
    graded += [each for each in grade(mended, exposure, rerun) if each.grade >= Grade.UNCONFIRMED]
    changes = {pair: [each for each in of_pair if type(each) is Change] for pair, of_pair in found.items()}
    of_suite, shared = list[Change](), defaultdict(list)
    for each in graded:
        change = describe(each)
        (of_suite if each.parts else changes[each.seen.pair]).append(change)
        for part in each.parts:
            shared[part.pair].append(replace(change, result=part.result, vouches_for=()))
    scenarios = {}
    for pair, of_pair in found.items():
        comparison = compare(
            changes[pair] + shared.get(pair, []), [c for c in of_pair if type(c) is Comparison]
        )
        if pair.kind != "scenario" and (comparison.result == "same" or not pair.population):
            why = "its runs have different inputs" if pair.population else "only one side has it"
            comparison = Comparison("unknown", "", why)
        scenarios[pair] = Scenario(pair.name, changes[pair], comparison, bool(pair.before and pair.after))
    return scenarios, [*of_suite, *(change for change in late if type(change) is Change)]


def _can_be_mended(seen: Observation) -> bool:
    return bool(seen.symptom.mended) and seen.result == seen.symptom.result and not seen.pair.population


def _mended(seen: Observation) -> Observation:
    """The same counts the other way round, so that an improvement is as visible as a regression."""
    before, nb, after, na = seen.counts
    showing = set(map(id, seen.showing))
    return replace(
        seen,
        symptom=_opposite(seen.symptom),
        counts=(nb - before, nb, na - after, na),
        showing=[sample for sample in seen.pair.after if id(sample) not in showing],
        result="better" if seen.result == "worse" else seen.result,
        only_noise=False,
    )


@cache
def _opposite(symptom: Symptom) -> Symptom:
    def show(seen: Observation) -> Shown:
        sides = seen.showed, seen.showing
        was, now = (least(s.failure or s.reply or spell_steps(s) for s in side) for side in sides)
        return Shown(was, now)

    sometimes = f"{symptom.mended} more often"
    return Symptom(
        symptom.kind, symptom.mended, sometimes, subject=symptom.subject, show=show, unseen=symptom.unseen
    )


# From comparisons to the report


def _result(pair: Pair, scenario: Scenario, policy: Policy, paths: tuple[str, str]) -> ScenarioResult:
    old, new, comparison = pair.usage_before.means, pair.usage_after.means, policy.comparison(scenario)
    findings = policy.findings(scenario)
    for place, finding in enumerate(findings):
        if finding.severity != "info":
            how = how_to_settle if finding.needs_samples else how_to_look
            finding = replace(finding, next_step=finding.next_step or how(pair, *paths))
            if old and new and None not in (old.reward, new.reward) and finding.kind != "score_dropped":
                finding = replace(
                    finding,
                    detail=finding.detail | {"reward": {"before": old.reward, "after": new.reward}},
                    notes=[
                        *finding.notes,
                        f"Reward in {pair.name}: {old.reward:.2f} before, {new.reward:.2f} after.",
                    ],
                )
            findings[place] = finding
    given = [side[-1].run.meta.get("columns") for side in (pair.before, pair.after) if side]
    columns = {
        k: cell for each in given if type(each) is dict for k, cell in each.items() if cell not in ("", None)
    }
    return ScenarioResult(
        pair.name,
        sorted(findings, key=_rank) if len(findings) > 1 else findings,
        old,
        new,
        comparison.result,
        comparison.by,
        comparison.why,
        comparison.tied,
        columns,
        "" if comparison.result == "same" or pair.population else _asked(pair),
        pair.recorded_as,
        pair.started_by,
    )


def _asked(pair: Pair) -> str:
    return one_line(min((s.run.first_input or "" for s in pair.after or pair.before), default=""), 200)


def _rank(finding: Finding) -> tuple[int, ...]:
    reach = len(finding.detail["scenarios"]) if finding.sums_up else 0
    is_unread = finding.outcome == "unknown"
    return _RANK[finding.severity] - finding.unconfirmed, is_unread, STAKES.index(finding.stake), -reach


def _evidence(analysis: Analysis) -> DiffEvidence:
    views = []
    for pair, scenario in analysis.scenarios.items():
        shows = defaultdict(list)
        for change in scenario.changes:
            for run in change.showing:
                shows[id(run)].append(change.cause)
        before, after = (
            [view_of(sample, analysis.suite.toolbox, shows[id(sample.run)]) for sample in side]
            for side in (pair.before, pair.after)
        )
        first_input = "" if pair.population else (pair.before or pair.after)[0].run.first_input or ""
        views.append(ScenarioView(pair.name, first_input, before, after))
    rules = analysis.suite.rules
    return DiffEvidence(views, {"latency_regression": rules.latency, "cost_increase": rules.cost})


# What a person or a judge is shown


def _difference(pair: Pair, scenario: Scenario, of_suite: Sequence[Change], suite: Suite) -> Difference:
    shared = [change for change in of_suite if pair.name in change.detail.get("scenarios", ())]
    changes = [
        c for c in (*scenario.changes, *shared) if c.result != "same" and (c.decides or c.unprecedented)
    ]
    shown: dict[int, list[Change]] = defaultdict(list)
    for change in changes:
        for run in change.showing:
            shown[id(run)].append(change)
    differing = [sample for sample in pair.after if id(sample.run) in shown] or pair.after
    # The baseline has one outcome for each reply only where the reply is what is in question.
    by_reply = not any(change.stake == "write" for change in changes)
    story = None if by_reply else _stories(pair, suite)
    before, after = (
        _variants((sample, _outcome(sample, shown[id(sample.run)], suite, story)) for sample in side)
        for side in (pair.before, differing)
    )
    comparison = scenario.comparison
    unseen = any(change.unseen and change.result != "better" for change in changes)
    return Difference(
        pair.name, _input_of(pair), before, after, comparison, comparison.why, not by_reply, unseen
    )


def _input_of(pair: Pair) -> str:
    """Where a model plays the user, what stays the same is who it is told to be."""
    asked = set()
    for side in (pair.before, pair.after):
        whole = max((sample.run.inputs for sample in side), key=len)[1:] if not pair.is_improvised else []
        asked |= {str(s.run.meta.get("user") or [s.run.first_input, *whole]) for s in side}
    return digest_of([sorted(asked), CLOCK_OR_ID.sub("", least(map(instructions_of, pair.after)))])


def _outcome(sample: Sample, shown: list[Change], suite: Suite, story: _Story | None) -> Outcome:
    """With a `story`, the writes are what is in question."""
    form = [
        change.cause
        for change in shown
        if change.stake in ("run", "form") or change.kind in ("tool_reordered", "tool_unread")
    ]
    if story and sample.writes(suite.toolbox):
        return outcome_of(sample, suite.toolbox, [*unsourced_claims(sample), *story(sample)], form)
    if story:
        return outcome_of(sample, suite.toolbox, [" ".join(sample.reply.split())], form)
    turns = [turn_of(sample, place) for place in range(len(turns_of(sample)))]
    answers = [
        read.value if (read := suite.reader.answer(turn)) and read.is_whole else " ".join(turn.reply.split())
        for turn in turns
    ]
    return outcome_of(sample, suite.toolbox, answers, form)


def _stories(pair: Pair, suite: Suite) -> _Story:
    """How a reply departs from the baseline's, beyond the figures and names that follow from its writes."""
    is_read = suite.rules.outputs and not pair.is_improvised
    wrote = {s.reply: s for s in pair.before if is_read and s.reply and s.writes(suite.toolbox)}
    old = [turn_of(each, -1, wrote=True) for each in spread(list(wrote.values()), _WITNESSES)]

    def story(sample: Sample) -> list[str]:
        if not old or not sample.reply or sample.reply in wrote:
            return []
        reading = suite.reader.compare(old, turn_of(sample, -1, wrote=True))
        return [reading.why] if reading.result == "unknown" or reading.why.endswith("reversed") else []

    return story


def _variants(outcomes: Iterable[tuple[Sample, Outcome]]) -> tuple[Variant, ...]:
    digests = sorted(
        (outcome.digest, sample.reply, n, sample) for n, (sample, outcome) in enumerate(outcomes)
    )
    counts = Counter(digest for digest, *_ in digests)
    runs = {digest: sample.run for digest, _, _, sample in reversed(digests)}
    return tuple(Variant(digest, runs[digest], samples) for digest, samples in counts.most_common())
