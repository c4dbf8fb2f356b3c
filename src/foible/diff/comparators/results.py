"""Find writes whose results no longer show that they were made as before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from foible.data.groups import grouped
from foible.diff.comparators.calls import of_a_write, uses_of
from foible.diff.observation import Comparator, Found, Observation, Shown, Suite, count, least
from foible.diff.pair import Pair
from foible.diff.replayed import is_replay
from foible.messages.phrases import one_line
from foible.outcome.run import Sample
from foible.outcome.tools import (
    Part,
    acknowledges,
    amounts_in,
    lacks,
    objections_in,
    parts_of,
    says_no,
    shape_of,
    signs_of_success,
    state_of,
    verbs_of,
)
from foible.outcome.values import canonical
from foible.text.words import stem
from foible.trace.tags import stands_for
from foible.trace.tool_errors import as_text


def _results(samples: Iterable[Sample], tool: str) -> set[str]:
    return {
        as_text(call.result)
        for sample in samples
        for call in sample.calls
        if call.name == tool and call.result is not None and not call.error
    }


def _show_result(seen: Observation) -> Shown:
    now = least(seen.facts & _results(seen.showing, seen.tool))
    step = "If that is an error, match it with `error_pattern`. If not, accept it."
    return Shown(least(_results(seen.pair.before, seen.tool)), now, {"needs": "a ruling"}, next_step=step)


UNREAD = of_a_write(
    "tool_unread",
    "now gives another kind of result, which does not show that it succeeded",
    "more often gives a result which does not show that it succeeded",
    result="unknown",
    show=_show_result,
    costly=True,
)
NO_RESULT = of_a_write(
    "tool_unread",
    "is asked for and no longer gives a result, so it may not have run",
    "is more often asked for and gives no result, so it may not have run",
    result="unknown",
    costly=True,
)


def _show_value(seen: Observation) -> Shown:
    was, now = (least(_results(side, seen.tool)) for side in (seen.pair.before, seen.showing))
    return Shown(was, now, {"needs": "a ruling"}, next_step="Check the tool. If it is right, accept it.")


OTHER_VALUE = of_a_write(
    "tool_unread",
    "now reports {what}, for the same arguments",
    "more often reports {what}, for the same arguments",
    result="unknown",
    show=_show_value,
    costly=True,
)


class _Told(NamedTuple):
    """The result of one write."""

    args: str
    follows: frozenset[str]
    """The tools that wrote before it."""
    amounts: dict[str, Part]
    parts: dict[str, Part]


def _departures(
    tool: str, own: _Told, old: list[_Told], new: list[_Told]
) -> Iterator[tuple[str, Part | None, Part]]:
    """The path of each, what the result says there, and what the baseline's said."""
    for name, amount in own.amounts.items():
        usual = [each.amounts[name] for each in old if name in each.amounts]
        is_held = len({each.gist for each in usual}) == 1
        if (
            is_held
            and amount.gist != usual[0].gist
            and not _is_fresh(old, [e.amounts.get(name) for e in new])
        ):
            yield name, amount, usual[0]
    for path, was in old[0].parts.items():
        now = own.parts.get(path)
        if any(path not in each.parts or each.parts[path].gist != was.gist for each in old):
            continue
        if now is None:
            # A lost field at the top is a matter of the result's shape.
            if path.endswith((".status", ".state", ".success")) and not _acknowledge(own.parts.values()):
                yield path, None, was
        elif now.gist == was.gist or any(stands_for(tag, now.values[0]) for tag in was.values):
            continue
        elif all(stem(str(value).lower()) in map(stem, verbs_of(tool)) for value in now.values):
            continue  # To decline an invitation is meant to end in "declined".
        else:
            is_steady = not _is_fresh(old, [each.parts.get(path) for each in new])
            is_held = is_steady and any(each.follows == own.follows for each in old)
            is_no = any(says_no(value) for value in now.values if value not in was.values)
            if is_no or (is_held and not _acknowledge([now])):
                yield path, now, was


def _is_fresh(old: list[_Told], new: list[Part | None]) -> bool:
    """One old run cannot show that a value is new each time, but several new ones can."""
    return len(old) == 1 < len(new) == len({part.gist for part in new if part})


def _acknowledge(parts: Iterable[Part]) -> bool:
    return any(all(type(value) is str and acknowledges(value) for value in part.values) for part in parts)


def _spell_part(part: Part | None) -> str:
    return one_line(", ".join(sorted(set(map(canonical, part.values)))), 80) if part else "missing"


class Results(Comparator):
    """A write is shown to be made by an acknowledgement, or by a result like one of the baseline's."""

    kinds = ("tool_unread",)
    pairs = ("scenario", "population")
    judges_effects = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        known = cache(lambda tool: _results(suite.baseline, tool))
        self._shapes = cache(lambda tool: set(map(shape_of, known(tool))))
        self._states = cache(lambda tool: set(map(state_of, known(tool))) - {None})
        self._signs = cache(lambda tool: frozenset.intersection(*map(signs_of_success, known(tool))))
        self._objections = cache(lambda tool: frozenset().union(*map(objections_in, known(tool))))
        self._usual: dict[str, set[str]] = defaultdict(set)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for use in uses_of(pair.routes):
            if self.suite.toolbox.writes(use[0]):
                unread = list(self._count(pair, use[0]))
                yield from (*unread, *_count_unanswered(pair, use[0]))
                if not (pair.population or any(seen.total for seen in unread)):
                    yield from self._count_values(pair, use[0])

    def _count_values(self, pair: Pair, tool: str) -> Iterator[Observation]:
        """For the same arguments, a result is held to what it said in every run of the baseline."""
        results = [c.result for sample in pair.before + pair.after for c in sample.calls if c.name == tool]
        if results.count(results[0]) == len(results):
            return
        told = {id(sample): list(self._told(sample, tool)) for sample in pair.before + pair.after}
        old, new = (
            grouped((each.args, each) for sample in side for each in told[id(sample)])
            for side in (pair.before, pair.after)
        )
        odd = {
            id(sample): least(
                f"{path} {_spell_part(now)} in place of {_spell_part(was)}"
                for own in told[id(sample)]
                if own.args in old
                for path, now, was in _departures(tool, own, old[own.args], new[own.args])
                if not any(self.suite.toolbox.ignores(tool, each) for each in (path, path.rpartition(".")[2]))
            )
            for sample in pair.after
        }
        words = {"what": least(odd.values())}
        yield from count(OTHER_VALUE, pair, lambda sample: odd.get(id(sample)), tool=tool, words=words)

    def _told(self, sample: Sample, tool: str) -> Iterator[_Told]:
        writes = sample.writes(self.suite.toolbox)
        for place, call in enumerate(writes):
            if call.name == tool and call.result is not None:
                follows = frozenset(each.name for each in writes[:place])
                yield _Told(canonical(call.args), follows, amounts_in(call), parts_of(call))

    def _count(self, pair: Pair, tool: str) -> Iterable[Observation]:
        new = _results(pair.after, tool) - self._usual[tool]
        # In a replay, no tool ran.
        if not new or is_replay(pair.after[0].run):
            return ()
        old = _results(pair.before, tool)
        self._usual[tool] |= old
        if not (odd := {each for each in new - old if old and not self._is_usual(tool, each)}):
            return ()
        return count(UNREAD, pair, lambda sample: odd & _results([sample], tool), tool=tool, facts=odd)

    def _is_usual(self, tool: str, result: str) -> bool:
        if objections_in(result) - self._objections(tool):
            return False
        shape, state = shape_of(result), state_of(result)
        # A refund that was always `refunded` is not shown to be made by `queued`.
        if state and (states := self._states(tool)) and state not in states:
            return acknowledges(state) or stem(state) in map(stem, verbs_of(tool))
        is_alike = any(2 * len(old & shape) >= len(old) for old in self._shapes(tool))
        return acknowledges(result) or (is_alike and not any(lacks(result, s) for s in self._signs(tool)))


def _count_unanswered(pair: Pair, tool: str) -> Iterable[Observation]:
    """As where a tool raises in a side conversation, and the application goes on."""

    def lacks_result(sample: Sample) -> bool:
        # Whoever writes events by hand may leave a result out.
        is_whole = sample.has_requests or sample.run.meta.get("source") == "import"
        return is_whole and any(call.result is None and not call.error for call in sample.calls_to(tool))

    if pair.population or not any(map(lacks_result, pair.after)) or is_replay(pair.after[0].run):
        return ()
    if not _results(pair.before, tool):
        return ()
    return count(NO_RESULT, pair, lambda sample: not sample.failure and lacks_result(sample), tool=tool)
