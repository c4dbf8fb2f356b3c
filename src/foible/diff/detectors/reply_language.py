"""Find replies that are now in another language."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from foible.diff.detector import Detector, Found, Suite
from foible.diff.findings import least
from foible.diff.observation import Observation, Shown, Stake, Symptom, count
from foible.diff.replies.turns import readable
from foible.diff.sample import Pair, Sample

_READ = 400
# Frequent in English, and no words of its neighbours.
_ENGLISH = frozenset(
    """the and that with this are from which you your it its not can has have been they but to for be were
    what there would who his she our at""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[\u3041-\u30ff\u3400-\u9fff]|\b[^\W\dA-Z_]{2,}\b")
_FEWEST_WORDS = 4
_SHARED_WORDS = 0.4
"""With this share of its words in the baseline's replies, a reply is in their language."""
_FAMILIAR_REPLIES = 300


def _show(seen: Observation) -> Shown:
    before, after = (least(s.reply for s in side) for side in (seen.pair.good_before, seen.showing))
    return Shown(before, after, dict(seen.words))


LANGUAGE = Symptom(
    "reply_language",
    "the reply is now in {after}, not {before}",
    "the reply is more often in {after}, not {before}",
    _show,
    "output",
    stake=Stake.FORM,
)


def _words(reply: str) -> list[str]:
    return _WORD.findall(reply, 0, _READ)


def _needs_a_look(reply: str) -> bool:
    """The identifier takes a second to load, so plain English and terse notes are not shown to it."""
    opening = reply[:_READ]
    words = opening.lower().split()
    if opening.isascii() and len(words) <= _FEWEST_WORDS:
        return False
    return 12 * sum(map(_ENGLISH.__contains__, words)) < len(words)


def _identify(reply: str) -> list[str]:
    from foible.text.language import languages_of

    if reply.lstrip().startswith(("{", "[")):
        reply = " ".join(re.findall(r':\s*"([^"]*)"', reply[:4000]))
    return languages_of(reply)


class ReplyLanguage(Detector):
    kinds = ("reply_language",)
    reads_replies = True

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self._needs_a_look, self._identify = cache(_needs_a_look), cache(_identify)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if pair.same_replies or not any(map(self._needs_a_look, pair.replies)):
            return
        before, after = readable(pair.before), readable(pair.after)
        familiar = {word for sample in before[:_FAMILIAR_REPLIES] for word in _words(sample.reply)}
        strange = {reply for reply in {s.reply for s in after} if _is_strange(_words(reply), familiar)}
        if not strange:
            return
        named = Counter(names[0] for sample in before if (names := self._identify(sample.reply)))
        usual = min(named, key=lambda name: (-named[name], name), default="")

        def other(sample: Sample) -> str:
            names = self._identify(sample.reply)
            # A short text may be in any of several, on either side.
            return "" if not names or usual in names or names[0] in possible else names[0]

        possible = {name for s in before if usual in (names := self._identify(s.reply)) for name in names}
        for seen in count(LANGUAGE, pair, lambda sample: bool(other(sample))) if usual else ():
            seen.words = {"before": usual, "after": least(map(other, seen.showing))}
            seen.topic = seen.words["after"]
            yield seen


def _is_strange(words: list[str], familiar: set[str]) -> bool:
    is_enough = len(words) >= _FEWEST_WORDS or not all(map(str.isascii, words))
    return is_enough and sum(word in familiar for word in words) < _SHARED_WORDS * len(words)
