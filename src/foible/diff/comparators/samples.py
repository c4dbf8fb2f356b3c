"""Find scenarios whose runs are no fair samples of the model, and whose counts excuse nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from foible.data.groups import grouped
from foible.diff.comparators.calls import Calls
from foible.diff.comparators.replies import Replies
from foible.diff.comparators.writes import Writes
from foible.diff.comparison import unread_runs
from foible.diff.observation import Comparator, Found, Observation, least
from foible.diff.pairing import Pair
from foible.messages.phrases import one_line
from foible.outcome.run import Sample, completed, instructions_of
from foible.outcome.tools import parts_of
from foible.outcome.values import CLOCK_OR_ID, canonical
from foible.trace.events import COPY, ToolCall
from foible.trace.tool_errors import as_text

_FEWEST_EXTRA_CALLS = 4
_MOST_EDITED = 50
_FIGURES = re.compile(r"\b\w*\d\w*")
"""Clocks and ids."""


class Samples(Comparator):
    kinds = ("run_unread",)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        has_copies = COPY in pair.before[0].run.meta or COPY in pair.after[0].run.meta
        if not (earlier or pair.interrupted or has_copies):
            return
        seen = [each for each in earlier if type(each) is Observation and each.result != "same"]
        doubts = (
            (self._interrupted(pair), "Run it again when the provider is well."),
            (_cached(pair), "Turn off the application's cache of replies."),
            (self._shared_state(pair, seen), "Start each run from the same data, or take one sample."),
            (self._several_prompts(pair) if has_copies else "", "Give each conversation a name of its own."),
        )
        for why, step in doubts:
            if why:
                yield unread_runs(pair.name, why.partition(": ")[0], why, stake="run", next_step=step)

    def _several_prompts(self, pair: Pair) -> str:
        """Conversations that open alike are pooled, and one that changed would pass for an odd sample."""
        before, after = _by_prompt(pair)
        if len(after) < len(before) and _copies(pair.after) < _copies(pair.before):
            return f"a conversation is gone: the runs have {len(after)} of the {len(before)} system prompts"
        gone = before.keys() - after.keys()
        for prompt, new in sorted(after.items()):
            if (was := prompt if prompt in before else _edited_from(prompt, gone)) is None:
                continue
            own, found = Pair(pair.name, before[was], new), list[Found]()
            for comparator in self._of_outcomes:
                found += tuple(comparator.observe(own, found))
            seen = (each for each in found if type(each) is Observation and not each.only_noise)
            if any(each.total and each.result != "same" for each in seen):
                cause = "the runs have several system prompts, and all those with one of them changed"
                return f"{cause}: {one_line(prompt, 80)}"
        return ""

    @cached_property
    def _of_outcomes(self) -> list[Comparator]:
        rules = self.suite.rules
        return [each(self.suite) for each in (Calls, *[Writes] * rules.effects, *[Replies] * rules.outputs)]

    def _interrupted(self, pair: Pair) -> str:
        """Trouble may follow from what a run does, so the runs that are left need not be typical."""
        if len(pair.interrupted) < len(pair.after):
            return ""
        known = {tool for route in pair.routes for tool in route.tools}
        most = max(len(sample.calls) for sample in pair.before + pair.after)
        deeds: Counter[str] = Counter()
        for sample in pair.interrupted:
            tools = {call.name for call in sample.writes(self.suite.toolbox)} - known
            deeds.update(f"they called {tool}" for tool in tools)
            deeds["they made far more calls"] += len(sample.calls) >= 2 * most + _FEWEST_EXTRA_CALLS
        odd = least(deed for deed, runs in deeds.items() if runs >= len(pair.after))
        return odd and f"the runs that were left out are unlike the rest: {odd}"

    def _shared_state(self, pair: Pair, seen: list[Observation]) -> str:
        """Only a run that finds the order open can cancel it, so only such runs show what a model does."""
        if pair.is_improvised or not any(each.stake == "write" for each in seen):
            return ""
        old, new, toolbox = completed(pair.before), completed(pair.after), self.suite.toolbox
        for tool in sorted({call.name for sample in old for call in sample.writes(toolbox)}):
            writers = [sample for sample in old if sample.successes(tool)]
            if not (read := self._deciding_read(tool, writers, old, new)):
                continue
            wanted = {self._found(sample)[read] for sample in writers}
            fresh = [sample for sample in new if self._found(sample).get(read) in wanted]
            odd = {id(s) for each in seen if each.tool == tool and each.rise > 0 for s in each.showing}
            if all(not sample.successes(tool) or id(sample) in odd for sample in fresh):
                lack = "the new runs that get it differ" if fresh else "no new run gets it"
                return f"the runs share data: {tool} follows only one result of {read[0]}, and {lack}"
        return ""

    def _deciding_read(
        self, tool: str, writers: list[Sample], old: list[Sample], new: list[Sample]
    ) -> tuple[str, str] | None:
        """A read whose result alone tells which of the baseline's runs make the write."""
        others = [self._found(sample) for sample in old if not sample.successes(tool)]
        if not others:
            return None
        found = [self._found(sample) for sample in writers]
        for read in sorted(set.intersection(*map(set, found + others))):
            spent = {each[read] for each in others}
            # A result that is new each time decides nothing.
            recurs = len(others) > 1 or any(self._found(sample).get(read) in spent for sample in new)
            if len(spent) == 1 and recurs and all(each[read] not in spent for each in found):
                return read
        return None

    def _found(self, sample: Sample) -> dict[tuple[str, str], object]:
        """By tool and arguments, what the run read before it wrote anything."""
        reads = takewhile(lambda call: not self.suite.toolbox.writes(call.name), sample.calls)
        return {(call.name, canonical(call.args)): _gist(call) for call in reads if not call.error}


def _gist(call: ToolCall) -> object:
    parts = frozenset((path, part.gist) for path, part in parts_of(call).items())
    return parts or _FIGURES.sub("", as_text(call.result))


def _by_prompt(pair: Pair) -> tuple[dict[str, list[Sample]], dict[str, list[Sample]]]:
    """Each side's runs by system prompt, if one run of the application has several under this name."""
    copies = max(_copies(pair.before), _copies(pair.after))
    for passing in (CLOCK_OR_ID, _FIGURES) if copies > 1 else ():
        before, after = (
            grouped((passing.sub("", instructions_of(sample)), sample) for sample in side)
            for side in (pair.before, pair.after)
        )
        # With more prompts than that, something in them is new in each run.
        if len(before) <= copies:
            return (before, after) if len(before) > 1 else ({}, {})
    return {}, {}


def _copies(side: list[Sample]) -> int:
    """How many of these one run of the application made, at most."""
    marks = [sample.run.meta[COPY] for sample in side if COPY in sample.run.meta]
    counts = [mark[-1] for mark in marks if type(mark) is list and mark and type(mark[-1]) is int]
    return len(side) if None in marks else max(counts, default=1)


def _edited_from(prompt: str, old: Collection[str]) -> str | None:
    """The one that shares the most words with it."""
    if len(old) > _MOST_EDITED:
        return None
    words = set(prompt.split())
    apart = grouped((len(words.symmetric_difference(each.split())), each) for each in old)
    nearest = apart[min(apart)] if apart else []
    return nearest[0] if len(nearest) == 1 else None


def _cached(pair: Pair) -> str:
    """A tool that only the baseline's model called, and whose very call every new run sends back."""
    lost = {tool for route in pair.routes for tool in route.tools}
    lost -= {tool for sample in pair.after for tool in sample.route.tools}
    if not lost or pair.after[0].run.meta.get("source") != "record":
        return ""
    from foible.wire import APIS

    def sent_back(sample: Sample) -> set[tuple[str, str]]:
        last = (each for each in list(sample.run.requests())[-1:] if each.api in APIS)
        turns = (turn for each in last for turn in APIS[each.api].history(each.messages))
        return {(call.name, canonical(call.args)) for turn in turns for call in turn.calls}

    calls = {(c.name, canonical(c.args)) for s in pair.before for c in s.calls if c.name in lost}
    for sample in pair.after:
        calls = calls and calls & sent_back(sample)
    tool = least(name for name, _ in calls)
    return (
        tool and f"the new model was not asked, as where an application caches replies: it was told of {tool}"
    )
