"""Find replies that give another answer, as against the same one in other words."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from foible.diff.detector import Detector, Found, Rating, Suite
from foible.diff.expected import expected_in
from foible.diff.judge import REPLIES
from foible.diff.observation import Grade, Harm, Observation, count
from foible.diff.replies.containing import contains
from foible.diff.replies.shifts import ANSWER, TwoAnswers, shifts, wording
from foible.diff.replies.turns import readable, shared_turns, spread, turns_of, within
from foible.diff.route import Route
from foible.diff.sample import Pair, Sample
from foible.outcome.structured import json_in
from foible.text.words import DENIALS, OPPOSITES, words

_MOST_WORDINGS = 24
"""On a side. Reading is slow, and so many tell a real change from chance."""
_FIGURE_OR_NAME = re.compile(r"\d[\w.,:/-]*\w|\d|(?<=[a-z,:] )\W{0,2}[A-Z]\w+|[^\x00-\x7f]+")
_TURNS_A_SENTENCE = DENIALS.union(*(side for sides in OPPOSITES for side in sides))


def _substance(reply: str) -> frozenset[str]:
    """Two reports on the same work that agree in this are not worth reading closely."""
    return _TURNS_A_SENTENCE.intersection(words(reply)).union(_FIGURE_OR_NAME.findall(reply))


class Answers(Detector):
    kinds = ("answer_changed",)
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._substance = cache(_substance)
        self._judged: dict[Pair, list[tuple[Observation, set[str]]]] = {}

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or pair.is_improvised:
            return
        wrote = self._has_writes(pair.before[0].route)
        if wrote and not self.suite.judge and len(set(map(self._substance, pair.replies))) == 1:
            return
        before, after = _thinned(readable(pair.before)), _thinned(readable(pair.after, earlier))
        if not before or not after:
            return
        turns = {id(sample): turns_of(sample) for sample in before + after}
        shared = shared_turns(before + after)
        for place in range(shared):
            replies = {key: each[place].reply for key, each in turns.items()}
            if len(set(replies.values())) == 1 or all(json_in(replies[id(s)]) is not None for s in before):
                continue
            prompt = turns[id(before[0])][place].prompt
            what = "the answer" if shared == 1 else f"the answer in turn {place + 1}"
            found = list(self._compare(pair, within(pair, before, after), prompt, replies, what))
            yield from found
            if any(seen.rise > 0.5 and not seen.only_noise for seen in found):
                # What follows another answer is bound to differ.
                break

    def rate(self, pair: Pair) -> Rating | None:
        said = {
            v for seen, verdicts in self._judged.get(pair, ()) if seen.grade > Grade.FLAP for v in verdicts
        }
        return "better reply" if said == {"better"} else "worse" if "worse" in said else None

    def _has_writes(self, route: Route) -> bool:
        return any(map(self.suite.toolbox.writes, route.tools))

    def _compare(
        self, pair: Pair, read: Pair, prompt: str, replies: dict[int, str], what: str
    ) -> Iterator[Observation]:
        # Imported late: most diffs of an agent have no answer to read, and these take long to load.
        from foible.diff.replies.wordings import Said, UsualAnswer, exact_answers

        wrote = self._has_writes(pair.before[0].route)
        if not wrote and (exact := exact_answers(replies, prompt)):
            yield from shifts(pair, read.before, read.after, exact, {"what": what})
            return
        old, new = (
            [Said(sample, replies[id(sample)]) for sample in side] for side in (read.before, read.after)
        )
        judge = partial(self.suite.judge.verdict, REPLIES, prompt) if self.suite.judge else None
        usual = UsualAnswer(prompt, old, judge, wrote=wrote)
        changes = {id(said.sample): usual.change_in(said, of_baseline=True) for said in old}
        changes |= {id(said.sample): usual.change_in(said) for said in new}
        for seen in count(ANSWER, read, lambda s: bool(changes[id(s)]), poolable=False, topic=what):
            slips, samples, hits, new_samples = seen.counts
            seen.pair, seen.words = pair, wording(what)
            # Words are read by guesswork, so one odd reply among several is no finding.
            seen.only_noise = 2 * slips >= samples or 2 * hits <= new_samples
            if found := [change for sample in seen.showing if (change := changes[id(sample)])]:
                shown = min(found, key=lambda change: (change.before, change.after))
                if (
                    not shown.sort
                    and not shown.judged
                    and _is_beside_the_point(pair, shown.before, shown.after)
                ):
                    seen.harm = Harm.NONE
                notes = (_SAID_BY_THE_JUDGE[shown.judged],) if shown.judged else ()
                seen.facts = TwoAnswers(shown.before, shown.after, notes)
                self._judged.setdefault(pair, []).append((seen, {change.judged for change in found}))
            yield seen


_SAID_BY_THE_JUDGE = {
    "different": "The judge finds that they differ, whichever it reads first.",
    "better": "The judge finds the new answer better, whichever it reads first.",
    "worse": "The judge finds the new answer worse, whichever it reads first.",
}


def _is_beside_the_point(pair: Pair, before: str, after: str) -> bool:
    """Every run gives the expected text. That outweighs a guess from words, but not another figure."""
    expected = expected_in(pair)
    texts = expected.contains if expected else ()
    if not texts or not all(contains(s.reply, text) for s in pair.before + pair.after for text in texts):
        return False
    are_figures = all(any(map(str.isdigit, answer)) for answer in (before, after))
    return not are_figures or any(contains(before, text) and text[0].isdigit() for text in texts)


def _thinned(samples: list[Sample]) -> list[Sample]:
    is_few = len({sample.reply for sample in samples}) <= _MOST_WORDINGS
    return samples if is_few else spread(samples, _MOST_WORDINGS)
