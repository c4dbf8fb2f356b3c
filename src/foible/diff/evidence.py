"""Every sample's calls, for the HTML report."""

from foible.diff.arguments.paths import leaves
from foible.diff.sample import Pair, Sample
from foible.evidence.diff import CallView, DiffEvidence, SampleView, ScenarioView


def gather_evidence(pairs: list[Pair]) -> DiffEvidence:
    return DiffEvidence(
        [
            ScenarioView(
                pair.name,
                "" if pair.population else (pair.before or pair.after)[0].run.first_input or "",
                [_view(sample) for sample in pair.before],
                [_view(sample) for sample in pair.after],
            )
            for pair in pairs
        ]
    )


def _view(sample: Sample) -> SampleView:
    calls = [
        CallView(
            tool,
            turn,
            dict(leaves(call.args, positions=True)),
            call.error,
        )
        for call, (turn, tool, _) in zip(sample.calls, sample.route.steps, strict=True)
    ]
    return SampleView(
        sample.run.id, calls, sample.reply, sample.failure, sample.latency_ms, sample.cost_usd, sample.reward
    )
