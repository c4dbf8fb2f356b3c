"""What the page of a diff draws: scenarios with their calls, and latency and cost."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from foible.evidence.diff import DiffEvidence, SampleView, ScenarioView
from foible.phrases import dollars, duration, one_line
from foible.render.html.detail import Detail, cut
from foible.render.html.plot import Dot, Plot, Shape, line, log_axis, visible
from foible.render.html.samples import Side
from foible.render.items import BUCKETS, bucket_of, worst_first
from foible.report import Finding, Report


class Comparison(NamedTuple):
    plot: Plot
    ratio: float
    """The geometric mean of after over before."""
    scenarios: int


class DiffView:
    template = "diff"

    def __init__(self, report: Report, evidence: DiffEvidence) -> None:
        self._findings: defaultdict[str, list[Finding]] = defaultdict(list)
        for finding in worst_first(report.findings):
            self._findings[finding.run].append(finding)
        order = [*BUCKETS, "same"]
        self.scenarios = sorted(evidence.scenarios, key=lambda scenario: order.index(self._state(scenario)))
        states = [self._state(scenario) for scenario in self.scenarios]
        self.counts = {state: states.count(state) for state in order if state in states}
        self.targets = {scenario.name for scenario in self.scenarios}

    def comparisons(self) -> dict[str, Comparison]:
        found = {
            "Latency": self._comparison("latency_ms", "latency_regression", duration, _seconds),
            "Cost": self._comparison("cost_usd", "cost_increase", dollars, _price),
        }
        return {title: comparison for title, comparison in found.items() if comparison}

    def data(self, detail: Detail) -> dict[str, Any]:
        """Runs repeat one another, so each call and reply is stored once, in a pool."""
        pool: dict[Any, int] = {}
        scenarios = [self._scenario(one, detail.at(rank), pool) for rank, one in enumerate(self.scenarios)]
        return {"scenarios": scenarios, "pool": list(pool)}

    def _scenario(self, scenario: ScenarioView, detail: Detail, pool: dict[Any, int]) -> dict[str, Any]:
        findings = self._findings[scenario.name]
        return {
            "name": cut(scenario.name),
            "state": self._state(scenario),
            "input": cut(scenario.first_input, detail.characters),
            "findings": [(bucket_of(one), cut(one.message, detail.characters)) for one in findings],
            "before": Side("before", findings, scenario.before, scenario.after).data(detail, pool),
            "after": Side("after", findings, scenario.after, scenario.before).data(detail, pool),
        }

    def _state(self, scenario: ScenarioView) -> str:
        findings = self._findings[scenario.name]
        return bucket_of(findings[0]) if findings else "same"

    def _comparison(
        self, field: str, kind: str, exact: Callable[[float], str], tick: Callable[[float], str]
    ) -> Comparison | None:
        medians = [
            (one.name, _median(one.before, field), _median(one.after, field)) for one in self.scenarios
        ]
        medians = [(name, before, after) for name, before, after in medians if before > 0 and after > 0]
        if not medians:
            return None
        axis = log_axis("before", [value for _, *both in medians for value in both], tick)
        dots = (
            Dot(
                axis.across(before),
                axis.down(after),
                next((bucket_of(one) for one in self._findings[name] if one.kind == kind), "plain"),
                f"{one_line(name, 60)}: {exact(before)} → {exact(after)}",
                name,
            )
            for name, before, after in medians
        )
        no_change = Shape("guide", line([(0, 100), (100, 0)]))
        ratio = statistics.geometric_mean(after / before for _, before, after in medians)
        plot = Plot(axis, axis._replace(title="after"), [no_change], visible(dots))
        return Comparison(plot, ratio, len(medians))


def _median(samples: list[SampleView], field: str) -> float:
    values: list[float] = [value for sample in samples if (value := getattr(sample, field)) is not None]
    return statistics.median(values) if values else 0.0


def _seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:g} s" if milliseconds >= 1000 else f"{milliseconds:g} ms"


def _price(amount: float) -> str:
    decimals = len(f"{amount:.9f}".rstrip("0").partition(".")[2])
    return f"${amount:,.{max(2, decimals)}f}"
