"""Every sample's conversation, for the HTML report."""

from collections import defaultdict
from collections.abc import Iterator

from foible.diff.arguments.paths import leaves
from foible.diff.sample import Pair, Sample
from foible.diff.tools import Toolbox
from foible.evidence.diff import CallView, DiffEvidence, Said, SampleView, ScenarioView
from foible.report import Finding
from foible.trace.events import Input, LlmCall, Output, ToolCall

Sightings = list[tuple[Finding, list[Sample]]]
"""Findings, each with the new samples that show it."""


def gather_evidence(
    by_pair: dict[Pair, list[Finding]], sightings: Sightings, toolbox: Toolbox
) -> DiffEvidence:
    shows: defaultdict[int, list[str]] = defaultdict(list)
    for finding, samples in sightings:
        for sample in samples:
            shows[id(sample)].append(finding.cause)

    def view(sample: Sample, *, with_answer: bool) -> SampleView:
        return SampleView(
            sample.run.id,
            list(_steps(sample, toolbox)),
            _answer(sample) if with_answer else "",
            shows.get(id(sample), []),
            sample.failure,
            sample.latency_ms,
            sample.cost_usd,
            sample.reward,
        )

    scenarios = []
    for pair, findings in by_pair.items():
        with_answer = any(finding.stake == "answer" for finding in findings)
        before, after = (
            [view(s, with_answer=with_answer) for s in side] for side in (pair.before, pair.after)
        )
        first_input = "" if pair.population else (pair.before or pair.after)[0].run.first_input or ""
        scenarios.append(ScenarioView(pair.name, first_input, before, after))
    return DiffEvidence(scenarios)


def _steps(sample: Sample, toolbox: Toolbox) -> Iterator[CallView | Said]:
    turns = {id(call): turn for call, (turn, *_) in zip(sample.calls, sample.route.steps, strict=True)}
    for event in sample.run.events:
        if type(event) is Input:
            yield Said("user", event.content)
        elif type(event) is Output and event.content.strip():
            yield Said("reply", event.content)
        elif type(event) is LlmCall and event.text:
            yield Said("aside", event.text)
        elif type(event) is ToolCall:
            arguments = dict(leaves(event.args, positions=True))
            turn = turns.get(id(event), 0)
            yield CallView(event.name, turn, arguments, event.error, event.result, toolbox.writes(event.name))


def _answer(sample: Sample) -> str:
    from foible.outcome.answer import stated_answer  # Slow to load, and most diffs keep no evidence.

    inputs = sample.run.inputs
    stated = stated_answer(sample.replies[-1], inputs[-1] if inputs else "") if sample.replies else None
    return stated.text if stated else ""
