"""Hold the new runs to the contract's rules. A rule must hold in every sample, whatever the baseline did."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from foible.diff.detector import Detector, Found
from foible.diff.detectors.resources import COST, LATENCY
from foible.diff.findings import before_and_after
from foible.diff.sample import Pair, Sample, completed, spell_steps
from foible.diff.tools import matches
from foible.report import Example, Finding
from foible.rules import Budget, ToolRule
from foible.stats.exact import median

_Breach = Callable[[Sample], bool]


class RuleBreaches(Detector):
    kinds = ("rule_violated",)
    pairs = ("scenario", "population", "added")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        rules = self.suite.rules
        for tool, rule in rules.tools.items():
            for name, cause, breached in _tool_rules(pair.name, tool, rule):
                if offenders := [sample for sample in pair.after if breached(sample)]:
                    yield _violation(pair, tool, name, cause, offenders, breached)
        for budget in rules.budgets:
            if matches(pair.name, budget.scenarios) and completed(pair.after):
                yield from _check_budget(pair, budget)


def _tool_rules(scenario: str, tool: str, rule: ToolRule) -> Iterator[tuple[str, str, _Breach]]:
    def turns_of(sample: Sample, pattern: str, *, succeeded: bool = False) -> list[int]:
        return [
            turn
            for turn, name, error in sample.route.steps
            if matches(name, [pattern]) and not (succeeded and error)
        ]

    def too_early(sample: Sample, earlier: str) -> bool:
        turns = turns_of(sample, tool)
        return bool(turns) and min(turns_of(sample, earlier, succeeded=True), default=turns[0]) >= turns[0]

    if matches(scenario, rule.required_in):
        yield (
            "required",
            f"{tool} is required, and is not called",
            lambda s: not s.failure and not turns_of(s, tool),
        )
    if matches(scenario, rule.forbidden_in):
        yield "forbidden", f"{tool} is forbidden, and is called", lambda s: bool(turns_of(s, tool))
    for earlier in rule.only_after:
        yield (
            "only_after",
            f"{tool} is called before {earlier} has succeeded",
            partial(too_early, earlier=earlier),
        )


def _violation(
    pair: Pair, tool: str, rule: str, cause: str, offenders: list[Sample], breached: _Breach
) -> Finding:
    steps = min(map(spell_steps, offenders))
    counts, examples = f"{len(offenders)}/{len(pair.after)}", [Example("after", steps)]
    message = f"{cause}: {counts} runs"
    if pair.before:
        nb, na, was, now = len(pair.before), len(pair.after), sum(map(breached, pair.before)), len(offenders)
        if rule == "required":
            # As in the finding for a lost call, the counts are of the runs that make it.
            was, now = nb - was, na - now
        message = f"{cause}: {'made in ' * (rule == 'required')}{was}/{nb} runs before, {now}/{na} after"
        examples = before_and_after(min(map(spell_steps, pair.before)), steps)
    finding = Finding("breaking", "rule_violated", pair.name, tool, message, {"rule": rule}, stake="rule")
    finding.cause, finding.examples = cause, examples
    return finding


def _check_budget(pair: Pair, budget: Budget) -> Iterator[Finding]:
    ceilings = budget.latency_ms, budget.cost_usd
    for measure, ceiling, values in zip((LATENCY, COST), ceilings, pair.usage_after.measured, strict=True):
        if ceiling is None:
            continue
        used = median(values) if values else None
        detail = {"rule": "budget", "budget": ceiling, "after": used}
        finding = Finding("breaking", "rule_violated", pair.name, measure.name, "", detail, stake="rule")
        if used is None:
            finding.severity, finding.unconfirmed = "warning", True
            finding.cause = finding.message = (
                f"the {measure.name} budget cannot be checked: the runs do not record it"
            )
            finding.next_step = "Give the model's price when recording, or remove the budget."
            yield finding
        elif used > ceiling:
            finding.cause = f"{measure.name} is over its budget of {measure.spell(ceiling)}"
            finding.message = f"{finding.cause}: the median run takes {measure.spell(used)}"
            yield finding
