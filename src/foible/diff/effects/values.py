"""Find the runs whose successful writes pass other values than those on which the baseline agrees."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from foible.diff.arguments import keys
from foible.diff.arguments.baseline import Baseline
from foible.diff.arguments.damage import overwrites
from foible.diff.arguments.free_text import is_free_text
from foible.diff.arguments.grounding import is_id
from foible.diff.arguments.keys import names
from foible.diff.arguments.paths import child, is_number, leaves
from foible.diff.detector import Suite
from foible.diff.effects.decisive import Witness
from foible.diff.effects.spellings import day_and_clock, folded, is_iso_day, is_same_place
from foible.diff.sample import Pair, canonical, completed, spell_call

_MOST_MATCHED_LOOSELY = 400
"""Pairs of values. Beyond that, too much has changed for it to be spelling."""

_Fold = Callable[[Any], Hashable]
_Values = dict[Hashable, Any]
"""What one run passed at one path, by its folded spelling."""


class Difference(NamedTuple):
    what: str
    before: Any
    after: Any


Differences = dict[int, Difference]
"""By the sample's id."""


class Writes:
    """One tool's successful calls in the runs of one scenario."""

    def __init__(self, tool: str, pair: Pair, baseline: Baseline, suite: Suite) -> None:
        self._pair, before, after = pair, completed(pair.before), completed(pair.after)
        self._tool, self._toolbox, self._judge = tool, suite.toolbox, suite.judge
        self._calls = {id(s): [call for call in s.calls_to(tool) if not call.error] for s in before + after}
        self.before, self.after = ([s for s in side if self._calls[id(s)]] for side in (before, after))
        self._witnesses = {id(s): Witness(s, self._calls[id(s)], baseline) for s in self.before}
        self._sizes = {id(s): s.different_calls(tool) for s in self.before + self.after}
        self._steady: dict[str, _Fold] = {}
        """The paths at which all runs pass the same values."""

    def differences(self) -> Iterator[tuple[str, Differences]]:
        """For each path, the runs of either side that depart from what most of the baseline passes."""
        spellings = {canonical([call.args for call in calls]) for calls in self._calls.values() if calls}
        if not self.before or len(spellings) == 1:
            return
        any_found = False
        for path, passed in sorted(self._by_path().items()):
            if not self._toolbox.ignores(self._tool, path) and (found := self._compare(path, passed)):
                any_found = True
                yield path, found
        if not any_found and (found := self._compare_combinations()):
            yield "", found

    def _by_path(self) -> dict[str, dict[int, list[Any]]]:
        passed: dict[str, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for key, calls in self._calls.items():
            for path, value in (leaf for call in calls for leaf in leaves(call.args)):
                if value not in (None, "", [], {}):
                    passed[path][key].append(value)
        return passed

    def _compare(self, path: str, passed: dict[int, list[Any]]) -> Differences:
        fold = self._folding(path, passed)
        values = {
            key: {fold(value): value for value in sorted(passed.get(key, ()), key=canonical)}
            for key in self._sizes
        }
        if len({frozenset(each) for each in values.values()}) == 1:
            self._steady[path] = fold
            return {}
        votes = Counter(frozenset(values[id(sample)]) for sample in self.before)
        commonest = min(votes, key=lambda each: (-votes[each], sorted(map(str, each))))
        agreeing = [id(sample) for sample in self.before if frozenset(values[id(sample)]) == commonest]
        usual = min((values[key] for key in agreeing), key=lambda each: canonical(_shown(each)))
        witnesses = [self._witnesses[key] for key in agreeing]

        @cache
        def decided(key: Hashable) -> bool:
            return any(each.decides(path, usual[key], agreeing=len(agreeing)) for each in witnesses)

        if any(is_free_text(path, value) and not decided(key) for key, value in usual.items()):
            return self._compare_texts(path, passed)
        size, found = min(self._sizes[key] for key in agreeing), {}
        for key, now in values.items():
            lost, gained = self._unmatched(path, usual, now)
            lost = [usual[each] for each in lost if decided(each)]
            # A value that comes or goes with a whole call is told as that call.
            if lost and gained:
                what = "changed"
            elif lost and self._sizes[key] >= size:
                needed = now or any(each.cannot_do_without(path, lost[0]) for each in witnesses)
                what = ("lost an item" if now else "is left out") if needed else ""
            else:
                # Some models send an update the whole record, as it is stored.
                is_added = len(now) > len(usual) and (usual or not overwrites(self._tool))
                is_wider = (
                    is_added
                    and gained
                    and self._sizes[key] <= size
                    and _reaches_more(path, usual, now[gained[0]])
                )
                what = ("has another item" if usual else "is new") if is_wider else ""
            if what:
                found[key] = Difference(what, _shown(usual), _shown(now))
        return found

    def _folding(self, path: str, passed: dict[int, list[Any]]) -> _Fold:
        old = [(witness, value) for key, witness in self._witnesses.items() for value in passed.get(key, ())]
        by_day = bool(old) and not any(witness.fixes_clock(value) for witness, value in old)

        any_year = bool(old) and not any(witness.fixes_year(value) for witness, value in old)

        def fold(value: Any) -> Hashable:
            value = parts[0] if by_day and (parts := day_and_clock(value)) else value
            # A leap year, so that every day is valid.
            return folded(path, f"2000{value[4:]}" if any_year and is_iso_day(value) else value)

        return fold

    def _unmatched(self, path: str, usual: _Values, now: _Values) -> tuple[list[Hashable], list[Hashable]]:
        lost, gained = [key for key in usual if key not in now], [key for key in now if key not in usual]
        if len(lost) * len(gained) > _MOST_MATCHED_LOOSELY:
            return lost, gained
        alike = [(old, new) for old in lost for new in gained if self._is_alike(path, old, new)]
        matched = {key for pair in alike for key in pair}
        return [key for key in lost if key not in matched], [key for key in gained if key not in matched]

    def _is_alike(self, path: str, old: Any, new: Any) -> bool:
        if is_number(old) and is_number(new):
            return self._toolbox.within_tolerance(self._tool, path, old, new)
        return is_same_place(old, new)

    def _compare_texts(self, path: str, passed: dict[int, list[Any]]) -> Differences:
        if names(path, keys.FOR_A_MACHINE) or self._pair.is_improvised:
            return {}
        # Imported late: it takes long to load, and few diffs have a write whose words changed.
        from foible.diff.effects.texts import judged, replaced_details

        texts = [
            (sample, "\n".join(sorted(map(str, passed[id(sample)]))), id(sample) in self._witnesses)
            for sample in self.before + self.after
            if id(sample) in passed
        ]
        asked = min(witness.asked for witness in self._witnesses.values())
        found = {
            key: Difference("gives another name or figure", was, now)
            for key, (was, now) in replaced_details(texts, asked).items()
        }
        for key, (verdict, was, now) in judged(texts, asked, self._judge).items() if self._judge else ():
            if verdict in ("same", "better"):
                found.pop(key, None)
            else:
                found.setdefault(key, Difference("says something else, by the judge", was, now))
        return found

    def _compare_combinations(self) -> Differences:
        """The same values can be combined differently: two refunds with their amounts exchanged."""
        records = {
            key: frozenset(r for call in calls for r in _records("", call.args, 0, self._steady))
            for key, calls in self._calls.items()
            if calls
        }
        usual = Counter(records[id(sample)] for sample in self.before)
        spelled = {key: "; ".join(sorted(map(spell_call, self._calls[key]))) for key in records}
        was = min((-usual[records[id(s)]], spelled[id(s)], id(s)) for s in self.before)[2]
        wrong = partial(Difference, "are the same values in another combination", spelled[was])
        return {
            key: wrong(spelled[key])
            for key, each in records.items()
            if each != records[was] and len(each) == len(records[was])
        }


def _records(path: str, value: Any, parent: int, folds: dict[str, _Fold]) -> Iterator[int]:
    """A hash for each object of the values that it holds together, and those around it."""
    if type(value) is list:
        for item in value:
            if type(item) in (dict, list):
                yield from _records(f"{path}[]", item, parent, folds)
            elif fold := folds.get(f"{path}[]"):
                yield hash((parent, path, str(fold(item))))
    elif type(value) is dict and path.count(".") < 8:
        items = [(child(path, key), item) for key, item in value.items()]
        held = ((at, str(folds[at](item))) for at, item in items if at in folds)
        yield (own := hash((parent, frozenset(held))))
        for at, item in items:
            yield from _records(at, item, own, folds)


def _reaches_more(path: str, usual: _Values, value: Any) -> bool:
    """One more recipient, or one more thing acted on. One more tag or guest is harmless."""
    if names(path, keys.RECIPIENT):
        return is_id(path, value) or "[]" in path
    return bool(usual) and is_id(path, value) and "@" not in str(value)


def _shown(values: _Values) -> Any:
    ordered = sorted(values.values(), key=canonical)
    return ordered if len(ordered) > 1 else ordered[0] if ordered else None
