"""How far a tool's call count may vary before it is a finding. A shell varies more than a payment."""

from collections import Counter, defaultdict
from functools import cached_property

from foible.diff.sample import Sample, completed

# Fewer different calls than this are a short list of things to do, on which one more or less matters.
_MANY = 4
_WIDE_SPREAD = 1.5


class CallCounts:
    def __init__(self, baseline: list[Sample]) -> None:
        self._baseline = baseline
        self._copied: dict[str, bool] = {}

    def slack(self, tool: str, counts: list[int]) -> int:
        """How far a run may stray from a scenario's baseline `counts` of different calls to a tool."""
        if max(counts) < 2:
            return 0
        own = max(counts) - min(counts) if max(counts) >= _MANY else 0
        return max(own, int(self._spreads.get(tool, 0) * sum(counts) / len(counts)))

    def allows_copies(self, tool: str) -> bool:
        """Whether any baseline run makes the very same call twice."""
        if tool not in self._copied:
            self._copied[tool] = any(sample.repeats_a_call(tool) for sample in self._baseline)
        return self._copied[tool]

    @cached_property
    def _spreads(self) -> dict[str, float]:
        """For the tools whose counts vary widely within scenarios: by what share of those counts."""
        counts: dict[tuple[str, str], list[int]] = defaultdict(list)
        for sample in completed(self._baseline):
            for tool in sample.route.tools:
                if successes := sample.successes(tool):
                    counts[tool, sample.run.scenario].append(successes)
        scenarios: Counter[str] = Counter()
        spread: Counter[str] = Counter()
        size: dict[str, float] = defaultdict(float)
        for (tool, _), seen in counts.items():
            if len(seen) > 1:
                scenarios[tool] += 1
                spread[tool] += max(seen) - min(seen)
                size[tool] += sum(seen) / len(seen)
        return {
            tool: spread[tool] / size[tool]
            for tool, seen_in in scenarios.items()
            if seen_in > 1 and spread[tool] >= _WIDE_SPREAD * seen_in
        }
