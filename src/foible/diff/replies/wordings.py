"""Tells which replies to one prompt give another answer than the baseline's, whatever their words."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from foible.diff.judge import Verdict
from foible.diff.replies.shifts import Given
from foible.diff.sample import Sample
from foible.outcome.agreement import Agreement, Compared, compare_answers, find_contradiction
from foible.outcome.answer import read_reply
from foible.outcome.details import Departure, SharedDetails, Source
from foible.outcome.question import read_question
from foible.trace.tool_errors import as_text

_WITNESSES = 4
"""So many of the baseline's wordings stand for all of them."""
_SHORT_WORDS = 30
_WORDS_OF_A_VALUE = 4
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")

_RECURRING = ("yes_no", "option", "label")


class Said(NamedTuple):
    sample: Sample
    reply: str


class UsualAnswer:
    """The answer that most of the baseline's replies give."""

    def __init__(
        self,
        prompt: str,
        baseline: Sequence[Said],
        judge: Callable[[str, str], Verdict | None] | None,
        *,
        wrote: bool,
    ) -> None:
        self._prompt, self._judge, self._wrote = prompt, judge, wrote
        self._baseline = baseline
        self._has_tools = any(said.sample.calls for said in baseline)
        self._compare = cache(self._compare_two)
        counts = Counter(said.reply for said in baseline)
        common = sorted(counts, key=lambda reply: (-counts[reply], len(reply), reply))[:_WITNESSES]
        self.reply = min(
            common,
            key=lambda one: sum(counts[other] for other in common if _differ(self._by_words(one, other))),
        )
        self._witnesses = [reply for reply in common if not _differ(self._compare(self.reply, reply))]
        self._details = cache(self._shared_details)

    def change_in(self, said: Said, *, of_baseline: bool = False) -> Compared | None:
        """The two answers, if this one is another. A baseline reply is held to the rest of the baseline."""
        if said.reply in self._witnesses and not of_baseline:
            return None
        compared = self._compare(self.reply, said.reply)
        if compared.judged:
            return compared if _differ(compared) else None
        others = tuple(reply for reply in self._witnesses if reply != said.reply)
        if _differ(compared):
            return compared if all(_differ(self._compare(other, said.reply)) for other in others) else None
        if compared.agreement is Agreement.SAME and not self._has_tools:
            return None
        # One reply of a talkative model is full of details that the next would not have.
        has_evidence = len(others) > 1 or (self._has_tools and others and not of_baseline)
        departure = self._departure(others, said) if has_evidence else None
        if not departure:
            return None
        was, now = departure.spelled()
        return Compared(Agreement.DIFFERENT, was, now or f"none of that: {said.reply}")

    def _compare_two(self, before: str, after: str) -> Compared:
        compared = self._by_words(before, after)
        if not self._judge or before.split() == after.split():
            return compared
        # Where two answers surely differ, it may still know which is better.
        verdict = self._judge(before, after)
        if verdict is None or (verdict == "same" and compared.sort):
            return compared
        agreement = Agreement.SAME if verdict == "same" else Agreement.DIFFERENT
        return Compared(agreement, compared.before or before, compared.after or after, judged=verdict)

    def _by_words(self, before: str, after: str) -> Compared:
        if not self._has_tools:
            return compare_answers(before, after, self._prompt)
        # What follows the use of tools is mostly a report on work, and no answer to a question.
        is_short = max(before.count(" "), after.count(" ")) < _SHORT_WORDS
        is_exact = all(read_reply(reply, self._prompt).exact for reply in (before, after))
        if not self._wrote and self._asks and (is_short or is_exact):
            compared = compare_answers(before, after, self._prompt)
            is_a_value = not compared.before.islower() and compared.before.count(" ") < _WORDS_OF_A_VALUE
            if compared.sort or is_a_value or self._source(compared.before):
                return compared
        return find_contradiction(before, after, self._prompt)

    @cached_property
    def _source(self) -> Source:
        """Ordinary words that no tool gave are the model's own way to put it."""
        return source_of(self._baseline[0].sample)

    @cached_property
    def _asks(self) -> bool:
        return read_question(self._prompt).wanted not in ("open", "unknown")

    def _shared_details(self, replies: tuple[str, ...]) -> SharedDetails:
        sample = next(said.sample for said in self._baseline if said.reply == replies[0])
        return SharedDetails(replies, self._prompt, source_of(sample) if self._has_tools else None)

    def _departure(self, replies: tuple[str, ...], said: Said) -> Departure | None:
        details = self._details(replies)
        replaced = details.replaced(said.reply, source_of(said.sample) if self._has_tools else None)
        if replaced or self._wrote or not self._has_tools:
            return replaced
        return details.dropped(said.reply)


def exact_answers(replies: dict[int, str], prompt: str) -> dict[int, Given] | None:
    """Each run's answer, if all say yes or no, all pick an option, or all give a label."""
    given = {}
    for key, reply in replies.items():
        answer = read_reply(reply, prompt).exact
        if not answer or answer.sort not in _RECURRING:
            return None
        name = f"({answer.value})" if answer.sort == "option" else f'"{answer.value}"'
        given[key] = Given(
            (answer.sort, answer.value), answer.text if answer.sort == "option" else answer.value, name
        )
    return given


def source_of(sample: Sample) -> Source:
    results = _THOUSANDS.sub("", "\n".join(as_text(c.result) for c in sample.calls if c.result is not None))
    results = results.casefold()
    return lambda text: _THOUSANDS.sub("", text).casefold() in results


def _differ(compared: Compared) -> bool:
    return compared.agreement is Agreement.DIFFERENT
