"""Work out the chance that the agent's own randomness would have produced an observation."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from foible.diff.grading.thresholds import BORROWED_SCENARIOS
from foible.diff.observation import Observation, Symptom
from foible.diff.sample import Pair
from foible.stats.exact import Counts, rise_chance


class Exposure:
    """How many chances each tool had to show a symptom. The tool "" stands for the run itself."""

    def __init__(self, pairs: Iterable[Pair], writes: Callable[[str], bool]) -> None:
        self._writes = writes
        self.repeated: Counter[str] = Counter()
        """The scenarios that call it and have more than one sample on some side."""
        self.samples: Counter[str] = Counter()
        """The new samples of the scenarios that call it."""
        self.baseline_samples: Counter[str] = Counter()
        sizes = Counter((p.routes, len(p.before), len(p.after)) for p in pairs if p.kind == "scenario")
        for (routes, nb, na), scenarios in sizes.items():
            for tool in {"", *(tool for route in routes for tool in route.tools)}:
                self.repeated[tool] += scenarios if nb + na > 2 else 0
                self.samples[tool] += scenarios * na
                self.baseline_samples[tool] += scenarios * nb

    def kind(self, tool: str) -> str:
        """Reads that come and go say nothing about how steady the writes are."""
        return "run" if not tool else "write" if self._writes(tool) else "read"


class Noise:
    """The scenarios whose samples disagree with each other, by symptom and tool."""

    def __init__(self, observations: list[Observation], exposure: Exposure) -> None:
        self._kind, self._scenarios = exposure.kind, exposure.repeated
        self._kind_scenarios: Counter[str] = Counter()
        for tool, scenarios in exposure.repeated.items():
            self._kind_scenarios[self._kind(tool)] += scenarios
        self._tool_rates: dict[tuple[Symptom, str], Counter[float]] = defaultdict(Counter)
        self._kind_rates: dict[tuple[Symptom, str], Counter[float]] = defaultdict(Counter)
        self._chances: dict[object, float] = {}
        self._counted = set(map(id, observations))
        for seen in observations:
            if seen.varies:
                self._tool_rates[seen.symptom, seen.tool][_rate(seen.counts)] += 1
                self._kind_rates[seen.symptom, self._kind(seen.tool)][_rate(seen.counts)] += 1

    def chance_here(self, seen: Observation) -> float:
        """The chance of such a rise, given how this scenario's own samples vary."""
        if seen.open_ended:
            # Such counts have long tails, in every scenario that uses the tool.
            return rise_chance(_rate(seen.counts), seen.counts) * max(1, self._scenarios[seen.tool])
        return rise_chance(_rate(seen.counts), seen.counts) if seen.varies else 0.0

    def chance_elsewhere(self, seen: Observation) -> float:
        """The chance of such a rise in some scenario, given how the other scenarios vary."""
        own = self.chance_here(seen) if id(seen) in self._counted else 0.0
        question = seen.symptom, seen.tool, seen.counts, own
        if question not in self._chances:
            like = seen.symptom.noisy_like
            borrowed = self._chance_from(like, seen, own=0.0) if like else 0.0
            self._chances[question] = self._chance_from(seen.symptom, seen, own) + borrowed
        return self._chances[question]

    def _chance_from(self, symptom: Symptom, seen: Observation, own: float) -> float:
        kind = self._kind(seen.tool)
        in_kind = _expected(self._kind_rates[symptom, kind], seen.counts) - own
        if in_kind < 1e-12:
            return 0.0
        in_tool = max(0.0, _expected(self._tool_rates[symptom, seen.tool], seen.counts) - own)
        kind_scenarios = max(1, self._kind_scenarios[kind] - 1)
        tool_scenarios = max(0, self._scenarios[seen.tool] - 1)
        borrowed = BORROWED_SCENARIOS * in_kind / kind_scenarios
        return (in_tool + borrowed) / (tool_scenarios + BORROWED_SCENARIOS) * kind_scenarios


def _expected(rates: Counter[float], counts: Counts) -> float:
    return sum(scenarios * rise_chance(rate, counts) for rate, scenarios in rates.items())


def _rate(counts: Counts) -> float:
    before, nb, after, na = counts
    return (before + after) / (nb + na)
