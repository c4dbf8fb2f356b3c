"""Add up what one side of a scenario used: calls, tokens, time and money."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from foible.report import RunStats

if TYPE_CHECKING:
    from foible.diff.sample import Sample


class Usage(Struct, gc=False):
    means: RunStats | None
    measured: tuple[Sequence[float], Sequence[float]]
    """Latencies and costs, of the runs that completed and recorded them."""


def usage_of(samples: "list[Sample]") -> Usage:
    if not samples:
        return Usage(None, ((), ()))
    # One plain loop: this runs twice for every scenario, mostly on three samples.
    latency, cost, tokens_in, tokens_out = [], [], [], []
    llm_calls = calls = 0
    models, failed = samples[0].models, False
    for sample in samples:
        llm_calls += sample.llm_calls
        calls += len(sample.calls)
        if sample.latency_ms is not None:
            latency.append(sample.latency_ms)
        if sample.cost_usd is not None:
            cost.append(sample.cost_usd)
        if sample.input_tokens is not None:
            tokens_in.append(sample.input_tokens)
        if sample.output_tokens is not None:
            tokens_out.append(sample.output_tokens)
        if sample.models != models:
            models = tuple(sorted({*models, *sample.models}))
        failed = failed or sample.failure is not None
    count = len(samples)
    means = RunStats(
        int(llm_calls / count + 0.5),
        int(calls / count + 0.5),
        list(models),
        count,
        round(sum(tokens_in) / len(tokens_in)) if tokens_in else None,
        round(sum(tokens_out) / len(tokens_out)) if tokens_out else None,
        sum(cost) / len(cost) if cost else None,
        sum(latency) / len(latency) if latency else None,
    )
    if "reward" in samples[0].run.meta or "reward" in samples[-1].run.meta:
        rewards = [sample.reward for sample in samples if sample.reward is not None]
        means.reward = sum(rewards) / len(rewards) if rewards else None
    if failed:
        return Usage(means, usage_of([sample for sample in samples if sample.failure is None]).measured)
    return Usage(means, (latency, cost))
