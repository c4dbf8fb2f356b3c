"""Find scenarios whose runs are no fair samples of the model, and whose counts excuse nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile

from foible.diff.comparison import unread_runs
from foible.diff.failed_calls import question_of
from foible.diff.observation import Comparator, Found, Observation, least
from foible.diff.pair import Pair
from foible.messages.phrases import one_line
from foible.outcome.run import Sample, completed
from foible.outcome.tools import Toolbox, parts_of
from foible.outcome.values import FIGURES, canonical, walk
from foible.trace.events import Output, Request, ToolCall
from foible.trace.run import Step, steps_of
from foible.trace.tool_errors import as_text

_FEWEST_EXTRA_CALLS = 4
_SHORTEST_QUOTE = 20
"""Characters. A shorter reply, such as a label, may be in a prompt by itself."""
_Read = tuple[str, str]
"""A tool and its arguments."""
_Reads = dict[_Read, object]


class Samples(Comparator):
    kinds = ("run_unread",)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if not (earlier or pair.interrupted or pair.after[0].has_requests):
            return
        seen = [each for each in earlier if type(each) is Observation and each.result != "same"]
        doubts = (
            (self._interrupted(pair), "Run it again when the provider is well."),
            (_cached(pair), "Turn off the application's cache of replies."),
            (self._shared_state(pair, seen), "Start each run from the same data, or take one sample."),
        )
        for why, step in doubts:
            if why:
                yield unread_runs(pair.name, why.partition(": ")[0], why, stake="run", next_step=step)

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
        found = {id(sample): _found(sample, toolbox) for sample in old + new}
        later = [found[id(sample)] for sample in new]
        for tool in sorted({call.name for sample in old for call in sample.writes(toolbox)}):
            writers = [found[id(sample)] for sample in old if sample.successes(tool)]
            others = [found[id(sample)] for sample in old if not sample.successes(tool)]
            if not (read := _deciding_read(writers, others, later)):
                continue
            wanted = {each[read] for each in writers}
            fresh = [sample for sample in new if found[id(sample)].get(read) in wanted]
            odd = {id(s) for each in seen if each.tool == tool and each.rise > 0 for s in each.showing}
            if all(not sample.successes(tool) or id(sample) in odd for sample in fresh):
                lack = "the new runs that get it differ" if fresh else "no new run gets it"
                return f"the runs share data: {tool} follows only one result of {read[0]}, and {lack}"
        return ""


def _deciding_read(writers: list[_Reads], others: list[_Reads], later: list[_Reads]) -> _Read | None:
    """A read whose result alone tells which of the baseline's runs make the write."""
    for read in sorted(set.intersection(*map(set, writers + others))) if others else ():
        spent = {each[read] for each in others}
        # A result that is new each time decides nothing.
        recurs = len(others) > 1 or any(each.get(read) in spent for each in later)
        if len(spent) == 1 and recurs and all(each[read] not in spent for each in writers):
            return read
    return None


def _found(sample: Sample, toolbox: Toolbox) -> _Reads:
    """What the run read before it wrote anything."""
    reads = takewhile(lambda call: not toolbox.writes(call.name), sample.calls)
    return {(call.name, canonical(call.args)): _gist(call) for call in reads if not call.error}


def _gist(call: ToolCall) -> object:
    parts = frozenset((path, part.gist) for path, part in parts_of(call).items())
    return parts or FIGURES.sub("", as_text(call.result))


def _cached(pair: Pair) -> str:
    """A step that the new runs go on from, though only the baseline's model was asked for it."""
    is_shorter = min(s.llm_calls for s in pair.after) < max(s.llm_calls for s in pair.before)
    if not is_shorter or pair.after[0].run.meta.get("source") != "record":
        return ""
    old, new = ([_steps(sample) for sample in side] for side in (pair.before, pair.after))
    if not all(old + new):
        return ""
    was, now = ([list(map(_question, steps)) for steps in side] for side in (old, new))
    asked = set(chain(*now))
    lost = [step for step, question in zip(chain(*old), chain(*was), strict=True) if question not in asked]
    is_swap = set(pair.before[0].models).isdisjoint(pair.after[0].models)
    sign = (
        _call_sent_back(pair, new) or _reply_sent_back(pair, lost) or _first_skipped(was, now, asked, is_swap)
    )
    return sign and f"the new model was not asked, as where an application caches replies: {sign}"


def _steps(sample: Sample) -> list[Step]:
    return [step for step in steps_of(sample.run) if step.request]


def _question(step: Step) -> str:
    assert step.request
    return FIGURES.sub("", question_of(step.request))


def _first_skipped(old: list[list[str]], new: list[list[str]], asked: set[str], is_swap: bool) -> str:
    """No reply has a say in a run's first request. With the same model, its code may have dropped a step."""
    openings = {questions[0] for questions in new}
    later = {each for first, *rest in old if first not in asked for each in rest}
    has_skipped = any(questions[0] in later for questions in old)
    return "its runs begin at a later step" * (openings <= later and (is_swap or has_skipped))


def _reply_sent_back(pair: Pair, lost: list[Step]) -> str:
    said = {e.content.strip(): step for step in lost for e in step.said if type(e) is Output}
    replies = {reply for reply in said if len(reply) >= _SHORTEST_QUOTE}
    for sample in pair.after:
        sent = [[e.setup, e.messages] for e in sample.run.events if replies and type(e) is Request]
        told, own = _texts_in(sent), "\n".join(sample.run.outputs)
        replies = {reply for reply in replies if reply in told and reply not in own}
    # A reply may only have quoted what the application told the model.
    asked = ((reply, said[reply].request) for reply in replies)
    quoted = least(reply for reply, to in asked if to and reply not in _texts_in([to.setup, to.messages]))
    return quoted and f"it was told what the old one said, {one_line(quoted, 60)}"


def _texts_in(value: object) -> str:
    return "\n".join(text for _, text in walk(value) if type(text) is str)


def _call_sent_back(pair: Pair, new: list[list[Step]]) -> str:
    """A tool that only the baseline's model called, and whose very call every new run sends back."""
    from foible.wire import APIS

    lost = {tool for route in pair.routes for tool in route.tools}
    lost -= {tool for sample in pair.after for tool in sample.route.tools}
    calls = {(c.name, canonical(c.args)) for s in pair.before for c in s.calls if c.name in lost}
    for last in (steps[-1].request for steps in new):
        turns = APIS[last.api].history(last.messages) if calls and last and last.api in APIS else ()
        calls &= {(call.name, canonical(call.args)) for turn in turns for call in turn.calls}
    tool = least(name for name, _ in calls)
    return tool and f"it was told of {tool}"
