"""Reads one reply as diff does, and keeps what is needed to hold it against the rest of its pool."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foible.outcome.agreement import MEASURES
from foible.outcome.answer import StatedAnswer, read_reply, stated_answer
from foible.outcome.question import read_question
from foible.outcome.terms import Term, keys_in, terms_in
from foible.text.sentences import plain, split_sentences
from foible.text.words import DENIALS, denied_word, stem, words

Keys = tuple[str, ...]

_OPENING = 300
"""In characters: where a reply that gives an answer has given it."""
_SHORT = 60
"""In words. A longer reply may well mention an answer without giving it."""
_ARTICLE = re.compile(r"\W*(?:(?:an?|the) )?", re.IGNORECASE)
_RIDDLE = re.compile(r"\w \w+ \w+[?？]\s+\w")


class Reading(NamedTuple):
    keys: Keys = ()
    """The answer, the same however it is spelt. Empty where the reply alone does not tell."""
    text: str = ""
    sort: str = ""
    settled: bool = False
    """It is an option, a label, yes or no, or a calculation's result, and the pool cannot change that."""
    phrases: tuple[tuple[Term, ...], ...] = ()
    """Each run of words with a meaning, in the reply's opening."""
    has_lead_in: bool = False
    """More than an article comes before its first phrase."""
    asked: frozenset[str] = frozenset()
    """The question's own terms."""
    denied: frozenset[str] = frozenset()
    number: float | None = None
    unit: str = ""
    json: str = ""


def read(reply: str, prompt: str) -> Reading:
    read, stated = read_reply(reply, prompt), stated_answer(reply, prompt)
    if stated and stated.sort == "json":
        return Reading(json=stated.value)
    if stated and read.exact:
        name = stated.value if stated.sort == "yes_no" else stated.text
        # Wordings may give the same options other letters.
        key = (
            read_question(prompt).options[stated.value].casefold()
            if stated.sort == "option"
            else stated.value
        )
        return Reading((key,), name, stated.sort, settled=True, number=stated.number)
    question = read_question(prompt)
    if read.code or (question.wanted == "open" and len(read.text.split()) > _SHORT):
        return Reading()
    opening = _opening(read.text)
    phrases = tuple(_phrases(opening))
    lead_in = bool(phrases) and not _ARTICLE.fullmatch(opening[: phrases[0][0].start])
    unread = Reading(phrases=phrases, has_lead_in=lead_in, asked=question.keys, denied=_denied(opening))
    # A punchline is no answer without its question.
    if not stated or (stated.sort != "name" and _RIDDLE.search(opening) and not _echoes(opening, unread)):
        return unread
    return unread._replace(
        keys=tuple(stated.value.split()),
        text=stated.text,
        sort=stated.sort,
        number=stated.number,
        unit=_measure(stated, unread),
    )


def _opening(text: str) -> str:
    sentences = [plain(each) for each in split_sentences(text[:_OPENING])]
    return "\n".join(sentences if len(text.split()) <= _SHORT else sentences[:2])


def _phrases(text: str) -> Iterator[tuple[Term, ...]]:
    for sentence in text.split("\n"):
        run: list[Term] = []
        for term in terms_in(sentence):
            if run and sentence[run[-1].start + len(run[-1].text) : term.start] not in (" ", "-"):
                yield tuple(run)
                run = []
            run.append(term)
        if run:
            yield tuple(run)


def _denied(text: str) -> frozenset[str]:
    said = words(text)
    return frozenset(
        stem(denied_word(said[at + 1 : at + 5])) for at, word in enumerate(said) if word in DENIALS
    )


def _echoes(opening: str, reading: Reading) -> bool:
    """Whether the reply's own question only repeats the prompt's, as in "A number from 1 to 20? 13." """
    return keys_in(terms_in(re.split(r"[?？]", opening)[0])) <= reading.asked


def _measure(stated: StatedAnswer, reading: Reading) -> str:
    units = (term.unit for phrase in reading.phrases for term in phrase if term.text == stated.text)
    return next((unit for unit in units if unit in MEASURES), "")
