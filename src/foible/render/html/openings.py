"""Choose the two runs that show a finding best, and tell which others show it too."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

from foible.evidence.diff import SampleView, ScenarioView
from foible.report import Finding

_POSITION = re.compile(r"\[\d+\]")
_SNIPPET = 80


class Opening(NamedTuple):
    """Positions among each side's runs."""

    before: int
    after: int
    showing: list[int]
    """The new runs that are known to show the finding."""


def opening(finding: Finding, scenario: ScenarioView) -> Opening:
    """A new run that shows it, against the commonest baseline run that differs in what it is about."""
    facet = _facet(finding, scenario)
    old, new = list(map(facet, scenario.before)), list(map(facet, scenario.after))
    usual, quoted = Counter(old), {example.label: example.text for example in finding.examples}
    showing = [at for at, sample in enumerate(scenario.after) if finding.cause in sample.shows]

    def telling(at: int) -> tuple[object, ...]:
        return at in showing, -usual[new[at]], _quotes(scenario.after[at], quoted.get("after", ""))

    after = max(range(len(new)), key=telling, default=0)

    def contrasting(at: int) -> tuple[object, ...]:
        sample = scenario.before[at]
        differs = not new or old[at] != new[after]
        return sample.error is None, differs, _quotes(sample, quoted.get("before", "")), usual[old[at]]

    return Opening(max(range(len(old)), key=contrasting, default=0), after, showing)


def is_about(finding: Finding, path: str) -> bool:
    """Whether the finding is about the argument at `path`, of a call to its tool."""
    parent, general = finding.detail.get("path"), _POSITION.sub("[]", path)
    if not isinstance(parent, str):
        return False
    parent = _POSITION.sub("[]", parent)
    return not parent or general == parent or general.startswith((f"{parent}.", f"{parent}["))


def _facet(finding: Finding, scenario: ScenarioView) -> Callable[[SampleView], Hashable]:
    """What two runs must differ in, to show the finding."""
    tool = finding.subject
    if not any(call.name == tool for sample in scenario.before + scenario.after for call in sample.calls):
        return lambda sample: (sample.answer or sample.reply, sample.error)
    if finding.kind in ("tool_reordered", "rule_violated"):
        return lambda sample: tuple(call.name for call in sample.calls)
    return lambda sample: tuple(
        (call.error is None, repr([item for item in call.arguments.items() if is_about(finding, item[0])]))
        for call in sample.calls
        if call.name == tool
    )


def _quotes(sample: SampleView, example: str) -> bool:
    snippet = example.strip("… ")[:_SNIPPET]
    return bool(snippet) and (snippet == sample.answer or snippet in " ".join(sample.reply.split()))
