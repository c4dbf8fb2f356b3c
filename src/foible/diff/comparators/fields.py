"""The fields beside an answer that may vary within limits: ids, and estimates such as a confidence."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean, median_low
from typing import Any

from msgspec.structs import replace

from foible.data.groups import grouped
from foible.diff.comparison import Comparison
from foible.diff.observation import (
    Comparator,
    Found,
    Observation,
    Shown,
    Sides,
    Suite,
    Symptom,
    count,
    readable,
)
from foible.diff.pair import Pair
from foible.messages.phrases import listed, one_line
from foible.outcome.english import ESTIMATES
from foible.outcome.run import IDS, Sample
from foible.outcome.structured import read_structured
from foible.outcome.values import as_number, leaves, split
from foible.report import Unchecked
from foible.trace.names import words_of

_NAMES_AN_ESTIMATE = re.compile("|".join(sorted(ESTIMATES)), re.I)
_LEVELS = {"very low": 0.1, "low": 0.25, "medium": 0.5, "moderate": 0.5, "high": 0.75, "very high": 0.9}
_SCALES = (1, 5, 10, 100)
_JITTER = 0.3 + 1e-9
"""Of its scale, how far an estimate may move where the baseline does not vary it."""
_JITTER_OF_A_FORECAST = 0.1 + 1e-9

Held = Mapping[int, Any]
"""By the id of each sample that has the field, its value."""


def _show(seen: Observation) -> Shown:
    was, now = seen.facts
    return Shown(f"{seen.topic} = {was}", f"{seen.topic} = {now}")


LOST = Symptom(
    "answer_changed",
    "the reply no longer comes with {path}",
    "the reply less often comes with {path}",
    stake="form",
    show=_show,
    absence=True,
)
MOVED = Symptom(
    "answer_changed", "{path} is now far {way}", "{path} is more often far {way}", stake="form", show=_show
)
# A judge cannot be shown what an id stands for.
LOST_ID = replace(LOST, mended="the reply now comes with {path}", unseen=True)
# A ruling is kept under the cause, which therefore names the new id.
OTHER_ID = replace(
    MOVED,
    always="{path} is now {now}",
    sometimes="{path} is more often another",
    unseen=True,
    needs_clean_baseline=True,
)


class Ids(Comparator):
    """An id that is new in each run may change, and none may go. The baseline shows which are new."""

    kinds = ("answer_changed",)
    reads_meta = IDS
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._in_doubt: set[str] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        # A recording, or an earlier release's import, does not say which ids it had.
        before, after = ([s for s in side if IDS in s.run.meta] for side in readable(pair, earlier))
        if not before or not after or _is_settled(earlier):
            return
        fields = grouped((path, (id(s), each)) for s in before + after for path, each in _ids(s).items())
        for path, held in sorted(fields.items()):
            yield from self._count(pair, (before, after), path, dict(held))

    def unchecked(self) -> Iterator[Unchecked]:
        if self._in_doubt:
            names = listed(sorted(self._in_doubt), 5)
            message = f"With one sample, foible cannot tell whether an id is new in each run: {names}."
            yield Unchecked("runs", message, "Export two runs of each input for the baseline.")

    def _count(self, pair: Pair, sides: Sides, path: str, held: Held) -> Iterator[Observation]:
        old, new = ([held[id(s)] for s in side if id(s) in held] for side in sides)
        usual = max(sorted(old), key=Counter(old).__getitem__, default="absent")
        yield from _lost(LOST_ID, pair, sides, path, held, usual)
        if not old or not (others := set(old + new) - {usual}):
            return
        if len(set(old)) == 1 < len(old) or path in self._recurring:
            now = one_line(min(others.intersection(new) or others), 80)
            fields = {"topic": path, "words": {"path": path, "now": now}, "facts": (usual, now)}
            among = _having(sides, held)
            yield from count(OTHER_ID, pair, lambda s: held[id(s)] != usual, among, poolable=False, **fields)
        elif len(old) == 1:
            self._in_doubt.add(path)

    @cached_property
    def _recurring(self) -> set[str]:
        """The paths at which half of the baseline's ids come again. A few may do so by chance."""
        times = Counter(each for sample in self.suite.baseline for each in _ids(sample).items())
        balance = grouped((path, n if n > 1 else -1) for (path, _), n in times.items())
        return {path for path, each in balance.items() if sum(each) >= 0}


def _ids(sample: Sample) -> dict[str, str]:
    found = grouped((path, str(each)) for path, each in leaves(sample.meta_of(IDS)) if each is not None)
    return {path: ", ".join(sorted(each)) for path, each in found.items()}


class Estimates(Comparator):
    """A confidence in a reply of data may jitter. It may not go, or move far in either direction."""

    kinds = ("answer_changed",)
    reads_replies = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or not any(map(_NAMES_AN_ESTIMATE.search, pair.replies)) or _is_settled(earlier):
            return
        sides = readable(pair, earlier)
        given = {id(sample): _estimates(sample.replies[-1]) for sample in sides[0] + sides[1]}
        for path in sorted({path for sample in sides[0] for path in given[id(sample)]}):
            yield from self._count(
                pair, sides, path, {k: own[path] for k, own in given.items() if path in own}
            )

    def _count(self, pair: Pair, sides: Sides, path: str, held: Held) -> Iterator[Observation]:
        among = _having(sides, held)
        old, new = ([held[id(sample)] for sample in side] for side in among)
        usual, said = median_low(old)
        yield from _lost(LOST, pair, sides, path, held, said)
        if not new:
            return
        top = max(abs(figure) for figure, _ in old + new)
        slack = (_JITTER_OF_A_FORECAST if _is_a_forecast(path) else _JITTER) * next(
            (scale for scale in _SCALES if top <= scale), top
        )
        slack += (max(old)[0] - min(old)[0]) / 2
        farthest, now = max(sorted(new), key=lambda each: abs(each[0] - usual))
        words = {"path": path, "way": "lower" if farthest < usual else "higher"}
        fields = {"topic": path, "words": words, "facts": (said, now), "poolable": False}
        for seen in count(MOVED, pair, lambda s: abs(held[id(s)][0] - usual) > slack, among, **fields):
            # A few samples can lie close together by chance, so a move in only some runs is jitter.
            yield replace(seen, only_noise=not seen.total)


def _is_a_forecast(path: str) -> bool:
    """`probability_of_rain` is part of the answer, where a bare `probability` only says how sure that is."""
    words = set(words_of(split(path)[1])) - {"score"}
    return len(words) > 1 and not words.isdisjoint(("probability", "likelihood"))


def _estimates(reply: str) -> dict[str, tuple[float, str]]:
    """By path, the figure and how it is written. That of a list is the mean."""
    part = read_structured(reply)
    found = grouped(
        (path, (figure, str(leaf)))
        for path, leaf in (leaves(part.data) if part and part.kind == "json" else ())
        if not ESTIMATES.isdisjoint(words_of(path)) and (figure := _figure(leaf)) is not None
    )
    return {
        path: (fmean(figure for figure, _ in each), ", ".join(said for _, said in each))
        for path, each in found.items()
    }


def _figure(value: Any) -> float | None:
    if type(value) is not str:
        return as_number(value)
    if value.endswith("%") and (percent := as_number(value[:-1].strip())) is not None:
        return percent / 100
    return _LEVELS.get(" ".join(words_of(value)), as_number(value))


def _is_settled(earlier: Sequence[Found]) -> bool:
    """The answer differs anyway, or the contract has said what matters in it."""
    return any(
        (type(each) is Comparison and (each.result, each.by) == ("same", "declared"))
        or (
            type(each) is Observation
            and (each.symptom.kind, each.stake, each.rise, each.only_noise)
            == ("answer_changed", "answer", 1, False)
        )
        for each in earlier
    )


def _having(sides: Sides, held: Held) -> Sides:
    before, after = ([sample for sample in side if id(sample) in held] for side in sides)
    return before, after


def _lost(
    symptom: Symptom, pair: Pair, sides: Sides, path: str, held: Held, was: str
) -> Iterator[Observation]:
    fields = {"topic": path, "words": {"path": path}, "facts": (was, "absent")}
    return count(symptom, pair, lambda sample: id(sample) not in held, sides, **fields)
