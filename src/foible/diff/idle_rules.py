"""Find the rules that applied to nothing. A mistyped name would otherwise switch one off in silence."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from foible.diff.arguments.paths import walk
from foible.diff.detector import Suite
from foible.diff.detectors import DETECTORS
from foible.diff.sample import Pair
from foible.diff.severities import is_about_a_tool
from foible.diff.tools import matches
from foible.report import Unchecked
from foible.rules import Rules, ToolRule
from foible.trace.events import ToolCall

_Calls = dict[str, list[ToolCall]]


def idle_rules(pairs: list[Pair], suite: Suite) -> Iterator[Unchecked]:
    rules = suite.rules
    yield from _scenarios(rules, [pair.name for pair in pairs])
    if not rules.outputs:
        compared = {kind for each in DETECTORS if not each.reads_replies for kind in each.kinds}
        for kind in sorted(rules.severity.keys() - compared):
            yield _idle(f"The severity of {kind} has no effect, as replies are not compared.")
    calls: _Calls = defaultdict(list)
    for sample in (sample for pair in pairs if rules.tools for sample in pair.before + pair.after):
        for call in sample.calls:
            calls[call.name].append(call)
    for pattern, rule in rules.tools.items():
        tools = [tool for tool in calls if matches(tool, [pattern])]
        yield from _names(pattern, rule, calls.keys(), calls.keys() - rules.tools.keys())
        yield from _arguments(pattern, rule, [call for tool in tools for call in calls[tool]])
        yield from _severities(
            pattern, rule, all_read=bool(tools) and not any(map(suite.toolbox.writes, tools))
        )


def _idle(message: str, next_step: str = "") -> Unchecked:
    return Unchecked("rule", message, next_step)


def _guess(name: str, among: Iterable[str]) -> str:
    near = get_close_matches(name, sorted(among), n=1, cutoff=0.75)
    return f"Did you mean {near[0]}?" if near else ""


def _unmatched(patterns: Iterable[str], names: Collection[str]) -> list[str]:
    return [pattern for pattern in sorted(set(patterns)) if not any(matches(n, [pattern]) for n in names)]


def _scenarios(rules: Rules, scenarios: list[str]) -> Iterator[Unchecked]:
    patterns = [name for rule in rules.tools.values() for name in (*rule.required_in, *rule.forbidden_in)]
    patterns += [name for rule in rules.budgets + rules.expect for name in rule.scenarios]
    for pattern in _unmatched(patterns, scenarios):
        message = f"A rule names the scenario {pattern}, which is not here, so that rule was not applied."
        yield _idle(message, _guess(pattern, scenarios))


def _names(pattern: str, rule: ToolRule, called: Collection[str], unnamed: set[str]) -> Iterator[Unchecked]:
    for name in _unmatched((pattern, *rule.only_after), called):
        # A forbidden tool is rightly never called, so only a near miss is worth a word.
        is_expected = name == pattern and rule.forbidden_in
        if not is_expected or get_close_matches(name, unnamed, n=1, cutoff=0.85):
            yield _idle(f"A rule names the tool {name}, which no run calls.", _guess(name, unnamed))


def _arguments(tool: str, rule: ToolRule, calls: list[ToolCall]) -> Iterator[Unchecked]:
    if not (calls and (rule.ignore_args or rule.tolerance)):
        return
    paths = {path for call in calls for path, _ in walk(call.args)}
    for key, patterns in (("ignore_args", rule.ignore_args), ("tolerance", rule.tolerance)):
        for pattern in _unmatched(patterns, paths):
            yield _idle(f"The {key} of {tool} names {pattern}, which no call passes.", _guess(pattern, paths))


def _severities(tool: str, rule: ToolRule, *, all_read: bool) -> Iterator[Unchecked]:
    for kind in rule.severity:
        if not is_about_a_tool(kind):
            yield _idle(
                f"The severity of {kind} under {tool} has no effect, as such a finding is about no tool.",
                "Move it to the severity at the top of the contract.",
            )
        elif kind == "tool_repeated" and all_read:
            yield _idle(
                f"The severity of tool_repeated does not catch one more call of {tool}, which is a read.",
                "To count its calls, give it effect: write.",
            )
