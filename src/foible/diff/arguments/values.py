"""Find arguments that keep to their conventions but now hold other values."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from foible.diff.arguments.free_text import is_free_text
from foible.diff.arguments.paths import is_number, is_prose, leaves, lineage, walk
from foible.diff.findings import change, spell_value
from foible.diff.sample import Pair, Sample, callers_of, canonical, completed, spell_call
from foible.diff.tools import Toolbox
from foible.diff.wording import changed_facts
from foible.report import Finding
from foible.text.facts import facts_in

_Values = frozenset[tuple[bool, Any]]
"""What one sample passed at one path. The flag keeps true apart from 1."""
_Passed = dict[str, _Values]
_NONE: _Values = frozenset()
# A list or an object is a value only while it is empty. Otherwise its items are.
_EMPTY: frozenset[_Values] = frozenset(frozenset({(False, text)}) for text in ("[]", "{}"))


def compare_values(pair: Pair, tool: str, toolbox: Toolbox, explained: list[str]) -> Iterator[Finding]:
    """`explained` holds the paths that already have a finding."""
    before, after = callers_of(tool, completed(pair.before)), callers_of(tool, pair.after)
    if not before:
        return
    old, new = ([_passed(sample, tool) for sample in side] for side in (before, after))
    differing = [
        path
        for path in sorted({path for passed in (*old, *new) for path in passed})
        if {passed.get(path) for passed in old} != {passed.get(path) for passed in new}
    ]
    told = set(explained)
    for path in differing:
        if not told.isdisjoint(lineage(path)) or toolbox.ignores(tool, path):
            continue
        was, now = ([passed.get(path, _NONE) for passed in side] for side in (old, new))
        if novel := set(_novel(tool, path, was, now, toolbox)):
            showing = [sample for sample, values in zip(after, now, strict=True) if values in novel]
            examples = _example(before, tool, path), _example(showing, tool, path)
            finding = _finding(
                pair, tool, path, *examples, changed=(len(showing), len(now)), baseline=len(was)
            )
            if _is_reworded(path, *examples):
                finding.severity = "info"
            yield finding
            if len(showing) == len(after) and not _EMPTY.isdisjoint(was + now):
                told.add(path)
    if not differing and not explained and not any(rule.ignore_args for rule in toolbox.rules_for(tool)):
        yield from _compare_whole_calls(pair, tool, before, after)


def _is_reworded(path: str, was: Any, now: Any) -> bool:
    """Other words, with the same figures and ids."""
    return is_free_text(path, was) and is_free_text(path, now) and facts_in(was) == facts_in(now)


def _passed(sample: Sample, tool: str) -> _Passed:
    paths: dict[str, set[tuple[bool, Any]]] = defaultdict(set)
    for call in sample.calls_to(tool):
        for path, value in leaves(call.args):
            # Models that must send every key send null for those that others leave out.
            if value is not None:
                hashable = canonical(value) if type(value) in (dict, list) else value
                paths[path].add((type(value) is bool, hashable))
    return {path: frozenset(seen) for path, seen in paths.items()}


def _novel(tool: str, path: str, old: list[_Values], new: list[_Values], toolbox: Toolbox) -> list[_Values]:
    """What the new samples passed that the baseline gave no reason to expect."""
    familiar = set(old)
    novel = [values for values in new if values not in familiar]
    if toolbox.rules_for(tool):
        novel = [
            values for values in novel if not any(_close(toolbox, tool, path, o, values) for o in familiar)
        ]
    if not novel or len(familiar) == 1:
        return novel
    if any(is_prose(value) for values in familiar for _, value in values):
        texts = [[" ".join(str(value) for _, value in values) for values in side] for side in (old, new)]
        return novel if changed_facts(*texts) else []
    # A value that differs from run to run, such as a timestamp, is expected to differ again.
    return [] if len(novel) < len(new) or 2 * max(Counter(new).values()) <= max(len(new), 2) else novel


def _example(samples: list[Sample], tool: str, path: str) -> Any:
    """What one of the samples passed, whatever their order."""

    def passed(sample: Sample) -> Any:
        found = (value for call in sample.calls_to(tool) for at, value in walk(call.args) if at == path)
        distinct = {canonical(value): value for value in found if value is not None}
        ordered = [distinct[text] for text in sorted(distinct)]
        return ordered if len(ordered) > 1 else ordered[0] if ordered else None

    return min(map(passed, samples), key=canonical)


def _finding(
    pair: Pair, tool: str, path: str, was: Any, now: Any, *, changed: tuple[int, int], baseline: int
) -> Finding:
    return change(
        pair,
        "tool_args_changed",
        tool,
        f"{tool}: {path} " + ("is new" if was is None else "is left out" if now is None else "changed"),
        changed=changed,
        baseline=baseline,
        examples=(spell_value(path, was), spell_value(path, now)),
        detail={"tool": tool, "path": path, "before": {path: was}, "after": {path: now}},
    )


def _close(toolbox: Toolbox, tool: str, path: str, before: _Values, after: _Values) -> bool:
    if len(before) != len(after) or not all(is_number(value) for _, value in before | after):
        return False
    pairs = zip(sorted(before), sorted(after), strict=True)
    return all(toolbox.within_tolerance(tool, path, old, new) for (_, old), (_, new) in pairs)


def _compare_whole_calls(
    pair: Pair, tool: str, before: list[Sample], after: list[Sample]
) -> Iterator[Finding]:
    """The same values can be combined differently: two refunds with their amounts exchanged."""

    def calls_of(sample: Sample) -> frozenset[frozenset[tuple[str, Any]]]:
        return frozenset(
            frozenset(
                item for item in walk(call.args, positions=True) if type(item[1]) in (str, int, float, bool)
            )
            for call in sample.calls_to(tool)
        )

    familiar = set(map(calls_of, before))
    novel = [sample for sample in after if calls_of(sample) not in familiar]
    if len(familiar) == 1 and novel:
        was, now = (
            min("; ".join(map(spell_call, s.calls_to(tool))) for s in side) for side in (before, novel)
        )
        yield change(
            pair,
            "tool_args_changed",
            tool,
            f"{tool} gets the same values in another order or combination",
            changed=(len(novel), len(after)),
            baseline=len(before),
            examples=(was, now),
            detail={"tool": tool, "path": "", "before": was, "after": now},
        )
