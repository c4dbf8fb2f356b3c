"""Picks the names, dates or numbers in a reply that answer its question, from those that only go with it."""

import re
from typing import NamedTuple

from foible.outcome.question import Question
from foible.outcome.terms import Term, alike, keys_in, terms_in
from foible.text.words import DENIALS, words

_OPENING_SENTENCES = 4
_PEOPLE = re.compile(r"[A-Z][a-z]+(?:i?an|ish|ese)|French|Dutch|Greek|Swiss|Welsh|Thai|U\.?[SK]\.?")
_VERB = re.compile(
    r",? (?:is|was|are|were|has|had|also|who|which|and|won|wrote|sang|sings|plays|\w+ed)\b|, |\W*\Z"
)
_COPULA = re.compile(r"\b(?:is|was|are|were|called|as|named),? (?:the |an? )?[\"“']?\Z")
_BY = re.compile(r"(\w+) by (?:[a-z-]+ |[A-Z][a-z]+(?:an|ish) ){0,6}\Z")
_PLACE = re.compile(r"\b(?:in|at|from|near|on) (?:the )?\Z")


class Sentence(NamedTuple):
    text: str
    terms: list[Term]
    new: list[Term]
    """The terms that the question does not have."""

    @property
    def denies(self) -> bool:
        return not DENIALS.isdisjoint(words(self.text))


def answering(sentences: list[Sentence], question: Question) -> list[Term]:
    """From the first sentence that has any, likeliest first. None where the answer is in ordinary words."""
    for place, sentence in enumerate(sentences[:_OPENING_SENTENCES]):
        fits = [(_fit(term, sentence, question), term) for term in sentence.new]
        if found := [term for fit, term in sorted(fits, key=lambda pair: -pair[0]) if fit > 0]:
            listed = (each.new[0] for each in sentences[place + 1 :] if len(each.terms) == len(each.new) == 1)
            return [*found, *listed] if len(sentence.terms) == 1 else found
        if question.wanted in ("thing", "unknown") and sentence.new and not sentence.text.endswith(":"):
            break
    return []


def _fit(term: Term, sentence: Sentence, question: Question) -> int:
    """Above zero if the term is of the kind that was asked for, and more for standing where answers stand."""
    is_year = term.kind == "number" and (len(term.text) in (3, 4) and term.text.isdigit())
    is_date = term.kind == "date" or is_year or term.unit in ("centuri", "bc", "bce", "o'clock")
    if question.wanted == "date":
        return 2 * is_date or (term.kind == "number" and not term.weak)
    if question.wanted == "number":
        is_date = term.kind == "date" or (is_year and term.text[:2] in ("18", "19", "20"))
        return (term.kind == "number") * (1 if is_date or term.weak else 2)
    before, after = sentence.text[: term.start], sentence.text[term.start + len(term.text) :]
    if term.kind == "name":
        return _fit_of_name(term, before, after, question)
    if term.kind == "word" or term.weak or question.wanted == "name":
        return 0
    return 4 if _COPULA.search(before[-30:]) or not before or (not is_date and len(sentence.new) < 4) else 0


def _fit_of_name(name: Term, before: str, after: str, question: Question) -> int:
    if name.weak and (name.text.endswith("ly") or not _VERB.match(after)):
        return 0
    if _PEOPLE.fullmatch(name.text) and re.match(r"[ -][a-z]", after) and not _VERB.match(after):
        return 0
    fit = 4
    if len(keys_in(terms_in(name.text))) > len(name.keys) or any(
        alike(key, asked) for key in name.keys for asked in question.keys
    ):
        fit -= 2  # It only completes or corrects a name in the question.
    if name.text.endswith(("'s", "’s")) or before.endswith("(") or name.weak:
        fit -= 1
    if "where" in question.text.lower():
        return fit + 2 * bool(_PLACE.search(before[-12:]))
    if question.wanted == "name" and before.endswith(('"', "“")):
        return 1  # A title, where a person was asked for.
    if question.wanted == "name" and (by := _BY.search(before[-80:])):
        return fit + 1 + (not question.keys.isdisjoint(keys_in(terms_in(by[1]))))
    return fit + bool(not before or _COPULA.search(before[-30:]))
