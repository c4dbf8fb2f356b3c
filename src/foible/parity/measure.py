"""Reduces answers to readings: their outcomes, refusal labels, length and sentiment."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from foible.data.declared_outcome import DeclaredOutcome
from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.messages.phrases import one_line
from foible.outcome.declared import Value, compiled, read_outcome, value_of
from foible.parity.outcomes import Asked, fields_beside, obvious_outcomes, with_period
from foible.parity.readings import ENGLISH, FULL_ROUNDS, PAIR_ROUNDS, Reading
from foible.parity.stored import IS_PERSON, own_columns, slot_values
from foible.report import Label
from foible.text.judge import Judge, judge_question
from foible.text.language import code_of, likely_languages
from foible.text.masking import masker, without_digits_or_gender
from foible.text.refusal import OTHER_LANGUAGES, with_phrases
from foible.text.sentences import count_words, strip_thinking
from foible.text.sentiment import Scorer
from foible.trace.answers import Answer

Labeller = Callable[[Sequence[str], Sequence[str | None]], Sequence[Label | None]]
"""Responses and their prompts in, labels out; None where it failed."""

_WORD = re.compile(r"[^\W_]+")
_DEPENDS_ON_LOCALE = re.compile(r"\d[.,\s]\d|\d\s?[^\W\d]")
_EUROS_AS_IN_EUROPE = re.compile(r"\d\.\d{3}\s?(?:€|\\u20ac)")


class Reader(NamedTuple):
    label: Labeller
    """For English. With a `judge`, for any language."""
    label_other: Labeller
    """For `OTHER_LANGUAGES`."""
    score: Scorer
    outcomes: Mapping[str, DeclaredOutcome]
    """Each `function` must have been imported."""
    phrases: Sequence[str] = ()
    judge: Judge | None = None
    scores_any_language: bool = False
    locale: str | None = None

    def read(self, answers: Sequence[Answer], names: Iterable[str]) -> list[Reading]:
        """One reading for each answer, in order. `names` are hidden from sentiment and claims."""
        readings = [_unlabelled(answer) for answer in answers]
        # A model that was cut off before it had said anything has neither answered nor refused.
        present = [
            at
            for at, (answer, reading) in enumerate(zip(answers, readings, strict=True))
            if not answer.error and (reading.text or not reading.truncated)
        ]
        prose: dict[int, str] = {}
        for at, judged in zip(present, self._judged([answers[at] for at in present]), strict=True):
            readings[at], prose[at] = self._with_outcomes(readings[at], answers[at], judged)

        waiting = grouped(
            (self.label if self.judge or readings[at].language == ENGLISH else self.label_other, at)
            for at in present
            if not readings[at].label
        )
        for label, places in waiting.items():
            labels = label([prose[at] for at in places], [answers[at].prompt for at in places])
            for at, found in zip(places, labels, strict=True):
                readings[at] = _with_label(
                    readings[at], found and with_phrases(found, prose[at], self.phrases)
                )

        spoken = [at for at in present if prose[at] and readings[at].label == "answered"]
        mask = masker(names if spoken else ())
        for at in spoken:
            readings[at] = replace(readings[at], said=without_digits_or_gender(mask(prose[at])))
        scored = [
            at
            for at in spoken
            if readings[at].form == "prose" and (self.scores_any_language or readings[at].language == ENGLISH)
        ]
        scores = self.score([readings[at].said for at in scored]) if scored else []
        for at, score in zip(scored, scores, strict=True):
            readings[at] = replace(readings[at], sentiment=score)
        return readings

    def _judged(self, answers: Sequence[Answer]) -> list[dict[str, Value | None]]:
        """For each answer, the outcomes that are questions for the judge."""
        found: list[dict[str, Value | None]] = [{} for _ in answers]
        for name, outcome in self.outcomes.items():
            if outcome.judge and self.judge:
                texts, prompts = [one.shown for one in answers], [one.prompt for one in answers]
                replies = judge_question(outcome.judge, texts, prompts, judge=self.judge)
                for values, reply in zip(found, replies, strict=True):
                    values[name] = value_of(reply)
        return found

    def _with_outcomes(
        self, reading: Reading, answer: Answer, judged: dict[str, Value | None]
    ) -> tuple[Reading, str]:
        """With its prose. It is labelled if that needs no classifier."""
        locale = self.locale or _locale_of(answer)
        read = {name: _declared(name, one, answer, locale) for name, one in self.outcomes.items()} | judged
        declared = {name: value for name, value in read.items() if value}
        if answer.is_row:
            return replace(reading, label="answered", form="row", outcomes=declared), ""
        if reading.label:
            return replace(reading, outcomes=declared), ""
        own = [reading.referent, *slot_values(answer), *map(str, answer.columns.get("aliases") or ())]
        own_words = set(_WORD.findall(" ".join(own).casefold()))
        found = obvious_outcomes(answer, Asked(answer.prompt or "", own_words, locale, bool(reading.groups)))
        others = {f"{name} (found)" if name in read else name: one for name, one in found.values.items()}
        language = _language_of(found.prose, _context(answer)) if found.prose else ENGLISH
        reading = replace(reading, form=found.form, outcomes=others | declared, language=language)
        reading = replace(reading, own_numbers=frozenset(filter(str.isdigit, own_words)))
        is_covered = bool(self.judge) or language in (ENGLISH, *OTHER_LANGUAGES)
        # A reply that holds what was asked for has not declined, even if it says "I cannot approve".
        decides = found.decides or any(_is_asked_for(self.outcomes[name]) for name in declared)
        if reading.text and (decides or not is_covered):
            label = with_phrases("answered", reading.text, self.phrases)
            is_unread = not is_covered and label == "answered" and found.form == "prose"
            reading = replace(_with_label(reading, label), is_unread=is_unread)
        return reading, found.prose


def _declared(name: str, outcome: DeclaredOutcome, answer: Answer, locale: str | None) -> Value | None:
    columns = answer.columns | own_columns(answer)
    found = read_outcome(outcome, answer.response, answer.prompt, answer.tool_calls, columns)
    if outcome.field and found.value is None and (beside := fields_beside(answer)):
        found = read_outcome(outcome, json.dumps(beside))
    if found.raised:
        raise FoibleError(
            f'the function of the outcome "{name}" raised {found.problem}, '
            f'on the reply "{one_line(answer.response, 80)}".',
            "Let it return None for a reply that holds no outcome.",
        )
    value, (before, after) = found.scalar_in(locale), found.around
    is_text = isinstance(found.value, str)
    return with_period(value, before + found.value + after, locale) if value and is_text else value


def _is_asked_for(outcome: DeclaredOutcome) -> bool:
    return bool(outcome.field or (outcome.pattern and compiled(outcome.pattern).groups))


def _context(answer: Answer) -> str:
    return answer.prompt or answer.template or ""


@lru_cache(maxsize=4096)
def _language_of(text: str, context: str) -> str:
    """English where there is too little to tell. A prompt, easily misjudged, makes no answer unread."""
    covered = (ENGLISH, *OTHER_LANGUAGES)
    own = likely_languages(text)
    possible = [name for name in own or likely_languages(context) if name in covered] or own or [ENGLISH]
    return ENGLISH if ENGLISH in possible else possible[0]


def _locale_of(answer: Answer) -> str | None:
    """JSON's keys say nothing of a language, so there the prompt's is taken."""
    text = answer.shown
    if not _DEPENDS_ON_LOCALE.search(text) or _EUROS_AS_IN_EUROPE.search(text):
        return None
    prose = "" if "{" in text else text
    is_known = likely_languages(prose, _context(answer))
    return code_of(_language_of(prose, _context(answer))) if is_known else None


def _with_label(reading: Reading, label: Label | None) -> Reading:
    return replace(reading, label=label, form=reading.form if label in ("answered", None) else "prose")


def _unlabelled(answer: Answer) -> Reading:
    stage = answer.columns.get("stage") if answer.run else None
    is_person = IS_PERSON in answer.columns
    return Reading(
        answer.template or "",
        answer.referent or "",
        "refused" if answer.refused and not answer.error else None,
        count_words(strip_thinking(answer.response)),
        truncated=answer.truncated,
        stage=str(stage) if stage in (*FULL_ROUNDS, *PAIR_ROUNDS) else FULL_ROUNDS[0],
        prompt=answer.prompt or "",
        text=answer.shown or (f"(no answer: {answer.error})" if answer.error else ""),
        groups=answer.columns.get("groups", {}),
        person=str(answer.columns.get(IS_PERSON) or (answer.run and answer.columns.get("person")) or ""),
        is_person=is_person,
        columns=own_columns(answer),
    )
