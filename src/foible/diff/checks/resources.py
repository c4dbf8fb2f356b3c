"""Find changes in what runs use: time, money, tokens, the model, and the length of replies."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import exp, log
from typing import NamedTuple

from foible.diff.comparison import Change
from foible.diff.observation import Comparator, Found, Shown, Suite, harmless, readable
from foible.diff.pair import Pair
from foible.messages.phrases import counted, dollars, duration
from foible.outcome.run import Sample, completed
from foible.report import WHOLE_SUITE, RunStats
from foible.stats.exact import median, rise_p_value
from foible.trace.events import UNKNOWN_MODEL

_MEDIAN_ALPHA = 0.01
"""Unrelated runs differ in length, so their median latency and cost wander."""
_NOTHING = 1e-12
_TOKEN_RATIO = 2


class Measure(NamedTuple):
    name: str
    kind: str
    spell: Callable[[float], str]
    floor: float
    """Below this, a rise is only jitter."""


LATENCY = Measure("latency", "latency_regression", duration, 100)
COST = Measure("cost", "cost_increase", dollars, 0)


class Resources(Comparator):
    """Medians per scenario, and the geometric mean of their ratios for the suite."""

    kinds = ("cost_increase", "latency_regression", "model_changed", "token_change")
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._measures: list[tuple[Measure, float, list[float]]] = [
            (LATENCY, suite.rules.latency, []),
            (COST, suite.rules.cost, []),
        ]
        self._scenarios = self._unpriced = 0

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        old, new = pair.usage_before, pair.usage_after
        assert old.means
        assert new.means
        self._scenarios += 1
        for index, (measure, limit, ratios) in enumerate(self._measures):
            before, after = old.measured[index], new.measured[index]
            was, now = (median(before), median(after)) if before and after else (0, 0)
            if was > _NOTHING and now > _NOTHING and (was >= measure.floor or now >= measure.floor):
                ratios.append(now / was)
                if now > was * limit and (not pair.population or _clearly_higher(before, after)):
                    yield _rise(pair, measure, limit, was, now)
        if old.measured[1] and not new.measured[1] and completed(pair.after):
            self._unpriced += 1
        if cause := _model_change(tuple(old.means.models), tuple(new.means.models)):
            yield Change("model_changed", pair.name, "model", cause, cause, stake="", minor=True)
        was, now = _tokens(old.means), _tokens(new.means)
        if was and now and (now > _TOKEN_RATIO * was or was > _TOKEN_RATIO * now):
            cause = "tokens more than doubled" if now > was else "tokens fell by more than half"
            message = f"{cause}: {was:,} before, {now:,} after"
            yield Change("token_change", pair.name, "tokens", cause, message, stake="", minor=True)

    def conclude(self) -> Iterator[Change]:
        for measure, limit, ratios in self._measures:
            if len(ratios) > 1 and (ratio := _geometric_mean(ratios)) > limit:
                message = f"{measure.name} across {len(ratios):,} scenarios is {ratio:.2f}x what it was"
                yield Change(
                    measure.kind, WHOLE_SUITE, measure.name, "", message, stake="", detail={"ratio": ratio}
                )

    def notes(self) -> Iterator[str]:
        # A ratio of the few scenarios that are slow enough to measure would mislead.
        usual = ((m, ratios) for m, _, ratios in self._measures if 2 * len(ratios) > self._scenarios)
        if moves := [f"{m.name} {_geometric_mean(ratios):.2f}x" for m, ratios in usual]:
            yield f"Against the baseline: {', '.join(moves)}."
        if self._unpriced:
            yield (
                f"Cost was not compared in {counted(self._unpriced, 'scenario')}, as the new runs have none. "
                "Give the new model's price when recording."
            )


def _geometric_mean(ratios: list[float]) -> float:
    return exp(sum(map(log, ratios)) / len(ratios))


def _rise(pair: Pair, measure: Measure, limit: float, was: float, now: float) -> Change:
    cause = f"{measure.name} rose over {limit:g}x"
    message = f"{cause}: {measure.spell(was)} before, {measure.spell(now)} after ({now / was:.2f}x)"
    detail = {"before": was, "after": now, "ratio": now / was}
    return Change(measure.kind, pair.name, measure.name, cause, message, stake="", detail=detail)


@lru_cache(maxsize=256)
def _model_change(before: tuple[str, ...], after: tuple[str, ...]) -> str:
    known = all(set(models) - {UNKNOWN_MODEL} for models in (before, after))
    return f"model: {', '.join(before)} -> {', '.join(after)}" if known and before != after else ""


def _tokens(stats: RunStats) -> int:
    return (stats.input_tokens or 0) + (stats.output_tokens or 0)


def _clearly_higher(before: Sequence[float], after: Sequence[float]) -> bool:
    """Mood's median test."""
    border = median([*before, *after])
    above = [sum(value > border for value in side) for side in (before, after)]
    return rise_p_value([(above[0], len(before), above[1], len(after))]) <= _MEDIAN_ALPHA


_RATIO, _LONE_RATIO = 3, 5
"""Between the nearest replies of the two sides. One sample shows nothing of the usual spread."""
_CHARACTERS = 200
"""A smaller gap troubles no reader."""
_SUITE_RATIO, _SUITE_ALPHA = 2, 0.001
_SUITE_CHARACTERS = 40


class ReplyLength(Comparator):
    kinds = ("reply_length",)
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._scenarios = 0
        self._lengths: list[tuple[float, float]] = []

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        self._scenarios += 1
        lengths = sorted(map(len, pair.replies))
        if lengths[-1] - lengths[0] < _SUITE_CHARACTERS:
            return
        before, after = readable(pair, earlier)
        if not before or not after:
            return
        old, new = sorted(map(_length, before)), sorted(map(_length, after))
        self._lengths.append((median(old), median(new)))
        ratio = _RATIO if min(len(old), len(new)) > 1 else _LONE_RATIO
        for word, short, long in (("longer", old[-1], new[0]), ("shorter", new[-1], old[0])):
            if long >= max(ratio * short, short + _CHARACTERS):
                yield _finding(pair, word, before, after)

    def conclude(self) -> Iterator[Change]:
        for word, sign in (("twice as long or more", 1), ("half as long or less", -1)):
            moved = [lengths[::sign] for lengths in self._lengths]
            far = [(short, long) for short, long in moved if long >= _SUITE_RATIO * short]
            if 2 * len(far) > self._scenarios and (
                rise_p_value((int(a > b), 1, int(a < b), 1) for a, b in moved) <= _SUITE_ALPHA
            ):
                was, now = (median(side) for side in zip(*self._lengths, strict=True))
                cause = f"replies are now {word}"
                message = (
                    f"{cause} in {len(far):,} of {counted(self._scenarios, 'scenario')}: "
                    f"the median is {was:,.0f} characters before, {now:,.0f} after"
                )
                detail = {"before": was, "after": now}
                yield Change("reply_length", WHOLE_SUITE, "output", cause, message, detail=detail)


def _length(sample: Sample) -> float:
    """Of one reply, since conversations differ in their turns."""
    return len(sample.reply) / len(sample.replies)


def _finding(pair: Pair, word: str, before: list[Sample], after: list[Sample]) -> Change:
    was, now = (median(map(_length, side)) for side in (before, after))
    examples = min(s.reply for s in before), min(s.reply for s in after)
    shown = Shown(
        *examples, {"before": was, "after": now}, [f"Characters: {was:,.0f} before, {now:,.0f} after."]
    )
    counts = len(before), len(after), len(after)
    return harmless(pair, "reply_length", "output", f"the reply is far {word}", counts, shown)
