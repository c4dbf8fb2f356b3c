"""Compare by the user's own measures: a run's score, and the outcomes that the contract declares."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from foible.data.declared_outcome import DeclaredOutcome
from foible.diff.comparison import Change, Comparison, Grade
from foible.diff.grading import LOOSE_ALPHA
from foible.diff.observation import Comparator, Found, Observation, Shown, Sides, Suite, Symptom, count, least
from foible.diff.pair import Pair
from foible.messages.phrases import counted
from foible.outcome.run import Sample, completed, last_prompt
from foible.outcome.values import canonical, fold
from foible.report import Unchecked
from foible.stats.exact import rise_p_value

if TYPE_CHECKING:
    from foible.outcome.declared import Read

_SLIGHT = 0.1 - 1e-9
"""As a share of the scale. Graders wander by less than this from one look to the next."""


def _rewards(samples: list[Sample]) -> list[float]:
    return sorted(reward for sample in samples if (reward := sample.reward) is not None)


def _mean(rewards: Sequence[float]) -> float:
    return sum(rewards) / len(rewards)


def _show_scores(seen: Observation) -> Shown:
    before, after = _rewards(seen.pair.before), _rewards(seen.pair.after)
    was, now = (
        f"mean {_mean(side):.3g}" if len(side) > 12 else ", ".join(f"{reward:g}" for reward in side)
        for side in (before, after)
    )
    return Shown(was, now, {"before": _mean(before), "after": _mean(after)})


DROPPED = Symptom(
    "score_dropped",
    "the score is lower",
    "the score is more often low",
    "worse",
    by="score",
    subject="score",
    show=_show_scores,
    mended="the score is higher",
)
SLIPPED = Symptom(
    "score_dropped",
    "the score is slightly lower",
    "the score is often slightly lower",
    "same",
    subject="score",
    show=_show_scores,
)
_SAME_SCORE = Comparison("same", "score", "both sides score alike", tied=True)
NOT_PASSED = Symptom(
    "score_dropped",
    "the test no longer passes its assertions",
    "the test fails its assertions more often",
    "worse",
    by="score",
    subject="passed",
    mended="the test now passes its assertions",
)


class Scores(Comparator):
    """`meta.reward`, which is higher for better, and `meta.passed`, which a score need not show."""

    kinds = ("score_dropped",)
    pairs = ("scenario", "population")

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._means: list[tuple[float, float]] = []
        self._one_sided: Counter[str] = Counter()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        by_score = list(self._compare_rewards(pair))
        yield from by_score
        told = [each.counts for each in by_score if type(each) is Observation and each.symptom is DROPPED]
        before, after = ([s for s in side if "passed" in s.run.meta] for side in (pair.before, pair.after))
        for seen in count(NOT_PASSED, pair, lambda s: s.run.meta["passed"] is False, (before, after)):
            if seen.counts not in told:
                yield seen

    def _compare_rewards(self, pair: Pair) -> Iterator[Found]:
        old, new = pair.usage_before.means, pair.usage_after.means
        assert old and new
        if old.reward is None or new.reward is None:
            if old.reward is not new.reward:
                self._one_sided["new side" if old.reward is None else "baseline"] += 1
            return
        self._means.append((old.reward, new.reward))
        before, after = ([s for s in side if s.reward is not None] for side in (pair.before, pair.after))
        rewards = _rewards(before + after)
        # The line between low and high must not depend on which side a run is on, or it would bias the test.
        middle, is_slight = _mean(rewards), rewards[-1] - rewards[0] < _SLIGHT * self._scale
        if abs(old.reward - new.reward) < _SLIGHT * self._scale:
            yield _SAME_SCORE
        low = [sum((s.reward or 0) < middle for s in side) for side in (before, after)]
        # Only a rise that passes a test, or goes from nothing to full marks, speaks for all that a run did.
        is_tested = rise_p_value([(low[1], len(after), low[0], len(before))]) <= LOOSE_ALPHA + 1e-9
        is_full = old.reward <= 0 and new.reward >= self._scale
        vouches: tuple[str, ...] = ("write", "run", "form", "answer") if is_tested or is_full else ()
        symptom = SLIPPED if is_slight else DROPPED
        yield from count(
            symptom, pair, lambda s: (s.reward or 0) < middle, (before, after), vouches_for=vouches
        )

    def unchecked(self) -> Iterator[Unchecked]:
        for side, scenarios in sorted(self._one_sided.items()):
            where = counted(scenarios, "scenario")
            yield Unchecked("score", f"Scores were not compared in {where}, as only the {side} has them.")

    def notes(self) -> Iterator[str]:
        if self._means:
            before, after = (_mean(side) for side in zip(*self._means, strict=True))
            yield f"The mean score is {before:.3g} before and {after:.3g} after."

    @cached_property
    def _scale(self) -> float:
        return max(1.0, *map(abs, _rewards(self.suite.baseline)))


def _show_values(seen: Observation) -> Shown:
    showed = set(map(id, seen.showed))
    usual = [sample for sample in seen.pair.before if id(sample) not in showed] or seen.pair.before
    was, now = (least(seen.facts.get(id(sample)) for sample in side) for side in (usual, seen.showing))
    return Shown(was, now, {"outcome": seen.topic, "before": was, "after": now})


def _declared(always: str, sometimes: str, **fields: Any) -> Symptom:
    return Symptom("outcome_changed", always, sometimes, by="declared", show=_show_values, **fields)


CHANGED = _declared("{name} changed", "{name} is more often another")
LESS_FAVOURABLE = _declared(
    "{name} is less favourable",
    "{name} is more often unfavourable",
    result="worse",
    mended="{name} is more favourable",
)
UNREADABLE = _declared(
    "{name} can no longer be read",
    "{name} can less often be read",
    result="worse",
    mended="{name} can now be read",
)


class DeclaredOutcomes(Comparator):
    """Where one can be read, it replaces the answer that foible would guess."""

    kinds = ("outcome_changed",)

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._problems: dict[str, list[str]] = defaultdict(list)
        self._ever_read: set[str] = set()

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if not self.suite.rules.outcomes:
            return
        sides = completed(pair.before), completed(pair.after)
        of_reply = []
        for name, outcome in self.suite.rules.outcomes.items() if all(sides) else ():
            reads = {id(sample): _read(outcome, sample) for side in sides for sample in side}
            if all(read.problem for read in reads.values()):
                self._problems[name].append(least(read.problem for read in reads.values()))
                continue
            self._ever_read.add(name)
            of_reply += [] if outcome.tool or outcome.column else [name]
            yield from _compare(pair, sides, name, outcome, reads)
        if of_reply:
            yield Comparison("same", "declared", f"both sides have the same {', '.join(of_reply)}")

    def conclude(self) -> Iterator[Change]:
        for name in sorted(self._problems.keys() - self._ever_read):
            cause = f"the declared outcome {name} could not be read in any run"
            message, step = f"{cause}: {min(self._problems[name])}", "Mend or remove its declaration."
            detail = {"needs": "outcome"}
            yield Change(
                "outcome_changed",
                "*",
                name,
                cause,
                message,
                "unknown",
                Grade.CONFIRMED,
                "",
                detail=detail,
                next_step=step,
            )

    def unchecked(self) -> Iterator[Unchecked]:
        for name in sorted(self._problems.keys() & self._ever_read):
            where, problem = counted(len(self._problems[name]), "scenario"), min(self._problems[name])
            yield Unchecked("outcome", f"{name} could be read on neither side in {where}: {problem}.")


def _read(outcome: DeclaredOutcome, sample: Sample) -> "Read":
    from foible.outcome.declared import read_outcome

    given = sample.run.meta.get("columns")
    columns = {**(given if type(given) is dict else {}), "expected": sample.run.meta.get("expected")}
    made = [call for call in sample.calls if not call.error]
    return read_outcome(
        outcome, sample.replies[-1] if sample.replies else "", last_prompt(sample), made, columns
    )


def _compare(
    pair: Pair, sides: Sides, name: str, outcome: DeclaredOutcome, reads: "dict[int, Read]"
) -> Iterator[Found]:
    from foible.outcome.declared import merit

    shown = {key: read.problem or f"{name} = {canonical(read.value)}" for key, read in reads.items()}
    fields: dict[str, Any] = {"topic": name, "words": {"name": name}, "facts": shown}
    # That a value is gone is a fault of the reply. That a tool's argument is gone is told as that call.
    gone = {"result": "different"} if outcome.tool else {}
    yield from count(UNREADABLE, pair, lambda sample: reads[id(sample)].problem, sides, **fields, **gone)
    before, after = ([sample for sample in side if not reads[id(sample)].problem] for side in sides)
    if not before or not after:
        return
    merits = {id(s): merit(outcome, reads[id(s)].scalar) for s in before + after}
    known = [each for each in merits.values() if each is not None]
    units = {scalar.unit for s in before + after if (scalar := reads[id(s)].scalar)}
    if len(known) == len(merits) and len(units) == 1 and len(set(known)) > 1:
        middle = _mean(known)
        yield from count(
            LESS_FAVOURABLE, pair, lambda s: (merits[id(s)] or 0) < middle, (before, after), **fields
        )
        return
    keys = {id(sample): _key(reads[id(sample)]) for sample in before + after}
    votes = Counter(keys[id(sample)] for sample in before)
    usual = min(votes, key=lambda key: (-votes[key], repr(key)))
    yield from count(CHANGED, pair, lambda s: keys[id(s)] != usual, (before, after), poolable=False, **fields)


def _key(read: "Read") -> Hashable:
    """The user's function chose the order of a list, so it counts."""
    if type(read.value) in (list, dict):
        return canonical(read.value)
    return scalar.key if (scalar := read.scalar) and scalar.number is not None else fold(read.value)
