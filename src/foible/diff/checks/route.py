"""Find another route to the same outcome: another order of calls, or values that do not decide."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from foible.diff.comparison import Change, Grade
from foible.diff.observation import Comparator, Found, Observation, Shown, harmless
from foible.diff.pair import Pair
from foible.diff.replayed import DETOURS, REPLY, is_replay
from foible.outcome.run import Route, Sample, callers_of, completed, spell_call, spell_steps
from foible.outcome.values import ABSENT, canonical, is_number, is_prose, leaves, lineage, spell_value


class Order(Comparator):
    """Calls within one turn have no order."""

    kinds = ("tool_reordered",)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if len(pair.routes) == 1:
            return
        before, after = completed(pair.before), completed(pair.after)
        old = frozenset([sample.route for sample in before])
        reversals: dict[tuple[str, str], list[Sample]] = {}
        for sample in after:
            for tools in _reversed_in(sample.route, old) if old and sample.route not in old else ():
                reversals.setdefault(tools, []).append(sample)
        if reversals:
            (first, second), samples = min(reversals.items(), key=lambda item: (-len(item[1]), item[0]))
            shown = Shown(min(map(spell_steps, before)), min(map(spell_steps, samples)))
            counts = len(before), len(samples), len(after)
            yield harmless(
                pair, "tool_reordered", second, f"{second} now comes before {first}", counts, shown
            )


@lru_cache(maxsize=1024)
def _reversed_in(route: Route, baseline: frozenset[Route]) -> list[tuple[str, str]]:
    new, old = route.first_turns, [route.first_turns for route in baseline]
    steady = [tool for tool in new if all(tool in turns for turns in old)]
    steady.sort(key=lambda tool: (sum(turns[tool] for turns in old), tool))
    # If any two tools changed places, then two neighbours did.
    return [
        (first, second)
        for first, second in pairwise(steady)
        if new[second] < new[first] and all(turns[first] < turns[second] for turns in old)
    ]


class Detours(Comparator):
    """The steps at which a replayed model chose a call that the replay cannot follow."""

    kinds = ("output_missing", "tool_removed", "tool_reordered")

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        by_tool: dict[str, list[Sample]] = {}
        for sample in pair.after if is_replay(pair.after[0].run) else ():
            for tool in sample.run.meta.get(DETOURS, ()):
                by_tool.setdefault(tool, []).append(sample)
        for tool, samples in sorted(by_tool.items()):
            instead, reordered = min(sample.run.meta[DETOURS][tool] for sample in samples)
            where = "another call to it" if instead == tool else tool
            cause = f"{instead} comes where {where} was, and a replay cannot follow the model from there"
            detail = {"tool": tool, "instead": instead, "needs": "the agent"}
            shown = Shown(min(map(spell_steps, pair.before)), f"{instead} instead of {tool}", detail)
            kind, subject = ("output_missing", "output") if tool == REPLY else ("tool_reordered", tool)
            step = f"To see whether {tool} still follows, use foible replay --follow or foible swap."
            counts = len(pair.before), len(samples), len(pair.after)
            change = harmless(pair, kind, subject, cause, counts, shown, next_step=step)
            if (tool == REPLY or self.suite.toolbox.writes(tool)) and change.grade is not Grade.FLAKY:
                # A later step in its place may be another order, or the write may be gone.
                change = replace(change, kind=kind if reordered else "tool_removed", result="unknown")
                change = replace(change, grade=Grade.CONFIRMED, stake="answer" if tool == REPLY else "write")
            yield change


_Passed = dict[str, dict[str, Any]]
"""What one run passed: by path, and then by spelling."""


class OtherArguments(Comparator):
    """Those of reads, and those of writes that were shown not to decide."""

    kinds = ("tool_args_changed",)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for tool in pair.tools_with_other_arguments:
            risen = [
                s
                for s in earlier
                if type(s) is Observation and s.tool == tool and s.rise > 0 and not s.only_noise
            ]
            before, after = callers_of(tool, completed(pair.before)), callers_of(tool, pair.after)
            if before and not any(seen.symptom.kind == "tool_removed" and seen.rise > 0.5 for seen in risen):
                drifts = [seen.facts for seen in risen if seen.symptom.kind == "tool_args_changed"]
                told = {p for f in drifts for p in (f if type(f) is dict else [getattr(f, "path", "")])}
                yield from self._compare(pair, tool, before, after, told)

    def _compare(
        self, pair: Pair, tool: str, before: list[Sample], after: list[Sample], told: set[str]
    ) -> Iterator[Change]:
        old, new = ([_passed(sample, tool) for sample in side] for side in (before, after))
        paths, any_differs = sorted({path for passed in (*old, *new) for path in passed}), bool(told)
        for path in paths:
            was, now = ([passed.get(path, {}) for passed in side] for side in (old, new))
            any_differs = any_differs or set(map(frozenset, was)) != set(map(frozenset, now))
            is_told = not told.isdisjoint([*lineage(path), f"{path}[]"]) or self.suite.toolbox.ignores(
                tool, path
            )
            if not is_told and (novel := self._novel(tool, path, was, now)):
                told.add(path)
                one, other = (min(map(_shown, side), key=canonical) for side in (was, novel))
                what = "is new" if one is ABSENT else "is left out" if other is ABSENT else "changed"
                was_json, now_json = ({path: None if value is ABSENT else value} for value in (one, other))
                detail = {"tool": tool, "path": path, "before": was_json, "after": now_json}
                shown, counts = (
                    Shown(spell_value(path, one), spell_value(path, other), detail),
                    (len(was), len(novel), len(now)),
                )
                change = harmless(pair, "tool_args_changed", tool, f"{tool}: {path} {what}", counts, shown)
                yield replace(change, minor=True) if is_prose(one) and is_prose(other) else change
        if not any_differs and not any(rule.ignore_args for rule in self.suite.toolbox.rules_for(tool)):
            yield from _compare_whole_calls(pair, tool, before, after)

    def _novel(
        self, tool: str, path: str, old: list[dict[str, Any]], new: list[dict[str, Any]]
    ) -> list[dict[str, Any]]:
        """What the new samples passed that the baseline gave no reason to expect."""
        familiar = {frozenset(each): each for each in old}
        novel = [each for each in new if frozenset(each) not in familiar]
        novel = [
            each for each in novel if not any(self._is_close(tool, path, o, each) for o in familiar.values())
        ]
        if not novel or len(familiar) == 1:
            return novel
        # A value that differs from run to run, such as a timestamp, is expected to differ again.
        is_steady = len(novel) == len(new) and 2 * max(Counter(map(frozenset, new)).values()) > max(
            len(new), 2
        )
        return novel if is_steady and not any(is_prose(v) for each in old for v in each.values()) else []

    def _is_close(self, tool: str, path: str, before: dict[str, Any], after: dict[str, Any]) -> bool:
        if len(before) != len(after) or not all(map(is_number, [*before.values(), *after.values()])):
            return False
        pairs = zip(sorted(before.values()), sorted(after.values()), strict=True)
        return all(
            old == new or self.suite.toolbox.within_tolerance(tool, path, old, new) for old, new in pairs
        )


def _passed(sample: Sample, tool: str) -> _Passed:
    paths: _Passed = {}
    for path, value in (leaf for call in sample.calls_to(tool) for leaf in leaves(call.args)):
        # Models that must send every key send null for those that others leave out.
        if value is not None:
            paths.setdefault(path, {})[canonical(value)] = value
    return paths


def _shown(values: dict[str, Any]) -> Any:
    ordered = [values[spelling] for spelling in sorted(values)]
    return ordered if len(ordered) > 1 else ordered[0] if ordered else ABSENT


def _compare_whole_calls(
    pair: Pair, tool: str, before: list[Sample], after: list[Sample]
) -> Iterator[Change]:
    def calls_of(sample: Sample) -> frozenset[frozenset[tuple[str, Any]]]:
        scalars = (
            (leaf for leaf in leaves(call.args, positions=True) if type(leaf[1]) in (str, int, float, bool))
            for call in sample.calls_to(tool)
        )
        return frozenset(map(frozenset, scalars))

    familiar = set(map(calls_of, before))
    if len(familiar) == 1 and (novel := [sample for sample in after if calls_of(sample) not in familiar]):
        was, now = (
            min("; ".join(map(spell_call, s.calls_to(tool))) for s in side) for side in (before, novel)
        )
        cause = f"{tool} gets the same values in another order or combination"
        shown = Shown(was, now, {"tool": tool, "path": "", "before": was, "after": now})
        yield harmless(pair, "tool_args_changed", tool, cause, (len(before), len(novel), len(after)), shown)
