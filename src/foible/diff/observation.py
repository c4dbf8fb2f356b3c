"""What a comparator is given, and what it gives back: symptoms, and how many runs on each side show them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import nsmallest
from typing import Any, ClassVar
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from foible.diff.comparison import Change, Comparison, Grade
from foible.diff.pair import Pair, PairKind
from foible.messages.phrases import one_line
from foible.outcome.arguments import Baseline
from foible.outcome.replies import ReplyReader, Turn
from foible.outcome.run import Sample, instructions_of, spell_steps, turns_of
from foible.outcome.sources import Knowledge, results_of
from foible.outcome.tools import Toolbox
from foible.outcome.values import leaves
from foible.report import Example, Outcome, StakeName, Table, Unchecked
from foible.rules import Rules
from foible.stats.exact import Counts

_EXCERPT, _LEAD_IN = 300, 60
_MOST_TRAITS = 200
ENOUGH_SAMPLES = 3
"""On each side, to have seen the noise."""


class Shown(Struct, frozen=True):
    """An example from each side. Choose them by their text, so that the order of samples does not matter."""

    before: str
    after: str
    detail: dict[str, Any] = {}
    notes: Sequence[str] = ()
    next_step: str = ""


def show_replies(seen: "Observation") -> Shown:
    sides = seen.pair.good_before, seen.showing
    was, now = (least(s.failure or s.reply or spell_steps(s) for s in side) for side in sides)
    return Shown(was, now)


class Symptom(Struct, frozen=True, eq=False):
    """Something that a run can show: how it is worded, what it means, and what grading needs to know."""

    kind: str
    always: str
    """The cause, where every new run shows it. `{tool}` and the observation's `words` are filled in."""
    sometimes: str
    result: Outcome = "different"
    """What it makes of a scenario. Only a plain fault is worse, and another route is the same."""
    stake: StakeName = "answer"
    by: str = "exact"
    subject: str = ""
    """The finding's subject, where that is no tool. By default, the output."""
    show: "Callable[[Observation], Shown]" = show_replies
    mended: str = ""
    """The cause, where only the baseline shows it. That makes a fault better, and anything else different."""
    absence: bool = False
    """Something is not there. A failed run is not blamed for it, and the finding counts what is there."""
    leaves_no_answer: bool = False
    follows: "Symptom | None" = None
    """It goes without saying where that one is graded as high."""
    noisy_like: "Symptom | None" = None
    """An agent that is unsteady in that one is presumed unsteady in this one."""
    needs_clean_baseline: bool = False
    """One baseline run that shows it makes it a choice that the agent had before."""
    follows_traffic: bool = False
    """Its rate among unrelated runs depends on what users asked for."""
    across_writes: bool = False
    """It is also tested over all writes together, since each scenario may have a write of its own."""
    costly: bool = False
    """Even one new run that shows it is worth following up."""
    unseen: bool = False
    """It lies in what a judge cannot be shown, such as a file or a score."""


class Convention(Struct, frozen=True):
    """The whole baseline kept to what is now broken. That is the evidence, and not the noise."""

    doubtful: bool = False
    """The baseline has exceptions of its own, or the evidence is circumstantial."""
    thin: bool = False
    """So few runs show it that an unsteady agent may have kept to it by chance."""


class Observation(Struct, frozen=True, gc=False):
    symptom: Symptom
    pair: Pair
    counts: Counts
    showing: Sequence[Sample]
    """The new samples that show it."""
    result: Outcome
    stake: StakeName
    by: str
    showed: Sequence[Sample] = ()
    """The baseline's."""
    tool: str = ""
    topic: str = ""
    """Tells apart observations of one symptom and tool, such as those of two arguments."""
    words: Mapping[str, str] = {}
    facts: Any = None
    """The comparator's own, for `Symptom.show`."""
    convention: Convention | None = None
    circumstantial: bool = False
    """It stops the build only once it is confirmed in most runs, and is not worth a rerun."""
    open_ended: bool = False
    """It counts something of which the baseline does now more, now less."""
    poolable: bool = True
    """False where the question was chosen from the baseline, which would bias a test of the suite."""
    only_noise: bool = False
    """It shows how much the agent varies, and is never a finding."""
    vouches_for: tuple[str, ...] = ()
    """Where it is mended, as for `Change`."""

    @property
    def rise(self) -> float:
        before, nb, after, na = self.counts
        return after / na - before / nb

    @property
    def varies(self) -> bool:
        """Samples of one side disagree: the only direct evidence of noise."""
        before, nb, after, na = self.counts
        return 0 < before < nb or 0 < after < na

    @property
    def total(self) -> bool:
        """Every new sample shows the symptom, and the baseline mostly did not."""
        before, nb, after, na = self.counts
        return after == na and (before == 0 if self.symptom.needs_clean_baseline else 2 * before < nb)

    @property
    def has_one_odd_run(self) -> bool:
        """Only an odd run out is as likely on either side. That two sides differ has no direction."""
        before, nb, after, na = self.counts
        return nb == na > 2 and before + after == 1


Sides = tuple[list[Sample], list[Sample]]


def count(
    symptom: Symptom, pair: Pair, shows: Callable[[Sample], object], among: Sides | None = None, **fields: Any
) -> Iterator[Observation]:
    """An observation with these `fields`, unless all samples agree. One that fell is evidence of noise."""
    before, after = among or (pair.before, pair.after)
    if symptom.absence:
        before, after = ([s for s in side if s.failure is None] for side in (before, after))
    showed, showing = list(filter(shows, before)), list(filter(shows, after))
    if before and after and 0 < len(showed) + len(showing) < len(before) + len(after):
        counts = len(showed), len(before), len(showing), len(after)
        fields = {"result": symptom.result, "stake": symptom.stake, "by": symptom.by, **fields}
        yield Observation(symptom, pair, counts, showing, showed=showed, **fields)


def steady_changes(
    symptom: Symptom, pair: Pair, sides: Sides, traits: Mapping[int, Collection[str]], **fields: Any
) -> Iterator[Observation]:
    """Variation excuses only what varies: the first trait that every new run shows, and no old one.

    `traits` are by the sample's id, and each is its observation's topic. Those that come and go are noise.
    """
    is_found = False
    for trait in sorted(set().union(*traits.values()))[:_MOST_TRAITS]:
        showing = {key for key, own in traits.items() if trait in own}
        for seen in count(symptom, pair, lambda s: id(s) in showing, sides, topic=trait, **fields):  # noqa: B023
            if seen.varies:
                yield replace(seen, poolable=False, only_noise=True)
            elif seen.rise > 0 and not is_found:
                is_found = True
                yield replace(seen, poolable=False)


def third_values(sides: Sides, values: Mapping[int, str]) -> dict[int, set[str]]:
    """Each sample's value as its trait, where the baseline has several and the new side yet another."""
    distinct = [len({values[id(sample)] for sample in side}) for side in (sides[0], sides[0] + sides[1])]
    return {key: {f"is now {value}"} for key, value in values.items() if distinct[0] > 1 and distinct[1] > 2}


Found = Observation | Change | Comparison
"""An observation is graded against the noise, and a change is not. A comparison says what agrees."""


class Suite:
    """What every comparator may learn from. Ask on demand: most diffs have little to ask."""

    def __init__(self, pairs: list[Pair], rules: Rules, toolbox: Toolbox) -> None:
        self.rules, self.toolbox = rules, toolbox
        self.baseline = [sample for pair in pairs for sample in pair.before]
        self.scenarios = [
            samples
            for pair in pairs
            for samples in ([[s] for s in pair.before] if pair.population else [pair.before])
        ]
        """The baseline's samples, by the input that they share."""
        self._passed: dict[str, Baseline] = {}

    def passed(self, tool: str) -> Baseline:
        """What the whole baseline passed to a tool."""
        if tool not in self._passed:
            self._passed[tool] = Baseline(tool, self.scenarios)
        return self._passed[tool]

    @cached_property
    def reader(self) -> ReplyReader:
        scenarios, toolbox = self.scenarios, self.toolbox

        def last_turns() -> Iterator[list[Turn]]:
            for samples in sorted(
                filter(None, scenarios), key=lambda each: _shuffled(each[0].run.first_input or "")
            ):
                if replied := [sample for sample in samples if sample.reply and sample.failure is None]:
                    yield [turn_of(each, wrote=bool(each.writes(toolbox))) for each in spread(replied, 12)]

        return ReplyReader(last_turns)


class Comparator:
    """One is made for each diff, and sees its pairs one by one."""

    kinds: ClassVar[tuple[str, ...]]
    """The kinds of finding that it can give."""
    pairs: ClassVar[tuple[PairKind, ...]] = ("scenario",)
    reads_replies: ClassVar[bool] = False
    """It is left out where replies are not to be compared."""
    judges_effects: ClassVar[bool] = False
    """It is left out where only the form of calls is to be compared."""
    reads_meta: ClassVar[str] = ""
    """It is left out where no run has this in its meta."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterable[Found]:
        """`earlier` is what those before it in the chain found in the pair, not yet graded."""
        raise NotImplementedError

    def conclude(self) -> Iterable[Observation | Change]:
        """What can be said only once every pair has been seen."""
        return ()

    def unchecked(self) -> Iterable[Unchecked]:
        """What it should have checked, and could not."""
        return ()

    def tables(self) -> Iterable[Table]:
        return ()

    def notes(self) -> Iterable[str]:
        return ()


def turn_of(sample: Sample, place: int = -1, *, wrote: bool = False) -> Turn:
    turns = turns_of(sample)
    context = [instructions_of(sample), *(text for turn in turns[:place] for text in turn)]
    passed = "\n".join(f"{value}" for call in sample.calls * wrote for _, value in leaves(call.args))
    made_up = Knowledge(sample.run).made_up_ids(sample.reply)
    return Turn(*turns[place], "\n".join(filter(None, context)), results_of(sample), wrote, passed, made_up)


def readable(pair: Pair, earlier: Sequence[Found]) -> Sides:
    """The samples with a reply, less those in which a fault has left no answer to read."""
    spoilt = {
        id(sample)
        for seen in earlier
        if type(seen) is Observation and seen.symptom.leaves_no_answer and seen.rise
        if seen.result == seen.symptom.result
        for sample in (seen.showing if seen.rise > 0 else seen.showed)
    }
    before, after = (
        [s for s in side if s.reply and s.failure is None and id(s) not in spoilt]
        for side in (pair.before, pair.after)
    )
    return before, after


def spread(samples: list[Sample], most: int) -> list[Sample]:
    """No more than `most`, and the same ones in whatever order they were recorded."""
    return nsmallest(most, samples, key=lambda sample: _shuffled(sample.reply))


def _shuffled(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def least(texts: Iterable[str | None]) -> str:
    """One of the texts, whatever their order."""
    return min(filter(None, texts), default="")


def before_and_after(before: str, after: str) -> list[Example]:
    return [Example("before", one_line(before, _EXCERPT)), Example("after", one_line(after, _EXCERPT))]


def from_first_difference(before: str, after: str) -> tuple[str, str]:
    """Excerpts of two long texts, from a little before they part."""
    differing = (n for n, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    start = next(differing, min(len(before), len(after))) - _LEAD_IN
    if start < _LEAD_IN:
        return before[:_EXCERPT], after[:_EXCERPT]
    return f"…{before[start : start + _EXCERPT]}", f"…{after[start : start + _EXCERPT]}"


def harmless(
    pair: Pair, kind: str, subject: str, cause: str, counts: tuple[int, int, int], shown: Shown, **fields: Any
) -> Change:
    """Something new that leaves the outcome alone. `counts` are the baseline's runs, then hits and runs."""
    baseline, hits, samples = counts
    flaky = 2 * hits <= samples
    defaults: dict[str, Any] = {
        "grade": Grade.FLAKY if flaky else Grade.SLIGHT,
        "minor": flaky,
        "rate": f"{baseline * hits}/{baseline * samples}",
        "examples": before_and_after(shown.before, shown.after),
        "detail": shown.detail or {"before": shown.before, "after": shown.after},
        "notes": shown.notes,
    }
    message = f"{cause}: 0/{baseline} runs before, {hits}/{samples} after"
    return Change(kind, pair.name, subject, cause, message, **(defaults | fields))
