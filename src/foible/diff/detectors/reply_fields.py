"""Find the fields of a JSON reply that hold other values."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from foible.diff.detector import Detector, Found, Suite
from foible.diff.findings import spell_value
from foible.diff.judge import REPLIES
from foible.diff.observation import Harm, Observation, count
from foible.diff.replies.fields import folded, is_estimate, is_free_text, is_made_up, leaves
from foible.diff.replies.shifts import ANSWER, Given, TwoAnswers, shifts, wording
from foible.diff.replies.turns import last_prompt, readable, shared_turns, within
from foible.diff.sample import Pair, Sample, canonical
from foible.diff.wording import changed_facts
from foible.outcome.structured import json_in

_MOST_FIELDS = 10
"""Of one scenario. More would tell the reader nothing new."""
_Leaves = dict[str, list[Any]]


def _leaves(reply: str) -> _Leaves | None:
    return None if (value := json_in(reply)) is None else leaves(value)


class ReplyFields(Detector):
    kinds = ("answer_changed",)
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._leaves = cache(_leaves)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or not any("{" in reply or "[" in reply for reply in pair.replies):
            return
        sides = readable(pair.before), readable(pair.after, earlier)
        read = {
            id(s): found for side in sides for s in side if (found := self._leaves(s.replies[-1])) is not None
        }
        before, after = ([sample for sample in side if id(sample) in read] for side in sides)
        if not before or not after or shared_turns(before + after) < 1:
            return
        told = [
            s.words["path"] for s in earlier if type(s) is Observation and "path" in s.words and s.rise > 0
        ]
        paths = sorted({path for found in read.values() for path in found})
        # An empty list is a value, and so is what a list holds in its place.
        paths = [path for path in paths if not any(_is_within(path, other) for other in told)]
        paths = [path for path in paths if not any(other.startswith(f"{path}[]") for other in paths)]
        observed = [
            seen
            for path in paths
            for seen in self._compare(
                pair, path, before, after, {k: v.get(path, []) for k, v in read.items()}
            )
        ]
        risen = [seen for seen in observed if seen.rise > 0 and not seen.only_noise]
        too_many = set(map(id, sorted(risen, key=lambda seen: (-seen.harm, -seen.rise))[_MOST_FIELDS:]))
        yield from (seen for seen in observed if id(seen) not in too_many)

    def _compare(
        self, pair: Pair, path: str, before: list[Sample], after: list[Sample], values: dict[int, list[Any]]
    ) -> Iterator[Observation]:
        everything = [value for each in values.values() for value in each]
        if len(set(map(folded, values.values()))) == 1 or is_made_up(path, everything):
            return
        words = {"what": f"{path or 'the value'} in the JSON reply", "path": path}
        harm = Harm.NONE if is_estimate(path) else Harm.BREAKS
        if is_free_text(path, everything):
            texts = {key: "\n".join(map(str, each)) for key, each in values.items()}
            for seen in self._compare_texts(within(pair, before, after), texts):
                seen.pair, seen.harm, seen.words = pair, harm, words | wording(words["what"])
                yield seen
        else:
            given = {key: _given(path, each) for key, each in values.items()}
            yield from shifts(pair, before, after, given, words, harm=harm)

    def _compare_texts(self, pair: Pair, texts: dict[int, str]) -> Iterator[Observation]:
        """Only a judge can say that free text changed, unless it is all that the reply holds."""
        usual, prompt = min(texts[id(sample)] for sample in pair.before), last_prompt(pair.before[0])
        if judge := self.suite.judge:
            others = set(texts.values()) - {usual}
            changed = {
                t for t in sorted(others) if judge.verdict(REPLIES, prompt, usual, t) not in ("same", None)
            }
        else:
            old = [texts[id(sample)] for sample in pair.before]
            changed = {text for text in set(texts.values()) if _has_other_figures(old, text)}
        for seen in count(ANSWER, pair, lambda sample: texts[id(sample)] in changed, poolable=False):
            seen.facts = TwoAnswers(usual, min((texts[id(sample)] for sample in seen.showing), default=""))
            seen.only_noise = 2 * len(seen.showing) <= len(pair.after)
            yield seen


def _has_other_figures(before: list[str], text: str) -> bool:
    """A figure that every baseline text has gives way to one that none has."""
    return all(changed_facts(before, [text]) or [None])


def _given(path: str, values: list[Any]) -> Given:
    value = values[0] if len(values) == 1 else values
    is_label = type(value) is bool or (type(value) is str and len(value) < 30)
    return Given(folded(values), spell_value(path, value), canonical(value) if is_label else "")


def _is_within(path: str, other: str) -> bool:
    return not other or other == "the whole" or path == other or path.startswith((f"{other}.", f"{other}["))
