"""Splits a sentence into the things that it mentions: names, numbers, dates and other words."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from foible.text.dates import SPELT_DATE, SPELT_TIME, date_parts, year_month_day
from foible.text.numbers import SPELT_NUMBER, number_value
from foible.text.words import FUNCTION_WORDS, stem

Kind = Literal["name", "number", "date", "word"]

_UNSPACED = r"\u3041-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    rf"""(?P<date>{SPELT_DATE}) | (?P<time>{SPELT_TIME})
      | (?P<id>\b[A-Z]{{1,4}}-?\d[A-Z\d-]*+ | \d{{16,}}+)
      | (?P<number>{SPELT_NUMBER})
      | (?P<word>[{_UNSPACED}] | (?:[A-Z]\.){{2,}} | [^\W\d_{_UNSPACED}]++(?:['’][^\W\d_]++)?)""",
    re.VERBOSE,
)
# Each keeps the length, and so the places of terms.
_TYPOGRAPHY = str.maketrans("\u2010\u2011\u00a0\u202f", "--  ")
_TIME_OF_A_DATE = re.compile(r"T(?<=-\d\dT)(?=\d\d:)")
_CLITIC = re.compile(r"(?:['’](?:s|ll|re|ve|d|m)|n['’]t)\Z")
_WITHIN_A_NAME = re.compile(r"[ -]|\.? |(?: (?:of|de|da|del|van|von|der|la|le|bin))+ ")
_UNIT = re.compile(r" ?(%|°[CF]?)|[ -]?([^\W\d_]+)")
# They carry an answer, or lead up to one, and are no part of it.
_FRAMING = """
    absolutely according actually ah alright answer answers apologies approximately assistant based believe
    believed call called certainly choice choose chose commonly considered correct course currently definitely
    dr due example famous generally given glad go going good great guess happy hello help here hey hi hmm hope
    include includes including indeed information jr know known like likely located made mainly make mean
    means mr mrs ms name named note number ok okay option originally overall perfect pick please popular
    primarily probably question random refer referred refers respectively result said say see select sir sorry
    specifically sr sure take term thank thanks therefore think today type typically unfortunately use used
    tv usually various want widely wo ca yes
"""
_EMPTY = FUNCTION_WORDS | frozenset(_FRAMING.split())
_HARDLY_NUMBERS = ("one", "first", "second")
"""Mostly a pronoun, an adverb and a unit."""


class Term(NamedTuple):
    kind: Kind
    keys: tuple[str, ...]
    """The same however it is spelt: a name's words, a date's year, month and day, or one value or stem."""
    text: str
    start: int = 0
    unit: str = ""
    """What a number counts: a currency, or the word after it."""
    weak: bool = False
    """It may be an ordinary word: "one", or a word that has a capital because it opens the sentence."""


def terms_in(sentence: str) -> list[Term]:
    """In order. Words that carry no meaning of their own are left out."""
    terms: list[Term] = []
    name_start = name_end = -1
    sentence = _TIME_OF_A_DATE.sub(" ", sentence.translate(_TYPOGRAPHY))
    for place, token in enumerate(_TOKEN.finditer(sentence)):
        if token.lastgroup != "word":
            terms.append(_figure(token))
        elif key := _key(token[0]):
            if not token[0][0].isupper():
                terms.append(Term("word", (key,), token[0], token.start()))
            elif name_end >= 0 and _WITHIN_A_NAME.fullmatch(sentence, name_end, token.start()):
                terms[-1] = Term(
                    "name", (*terms[-1].keys, key), sentence[name_start : token.end()], name_start
                )
                name_end = token.end()
            else:
                name_start, name_end = token.span()
                opens = not place or sentence[max(0, name_start - 2) : name_start] == ": "
                terms.append(
                    Term("name", (key,), token[0], name_start, weak=opens and not token[0].isupper())
                )
    return terms


def keys_in(terms: list[Term]) -> set[str]:
    return {key for term in terms for key in term.keys if key}


def alike(one: str, other: str) -> bool:
    """Two spellings or forms of one key, such as Tchaikovsky and Tchaikowsky, or Italy and Italian."""
    if min(len(one), len(other)) < 4 or one[0] != other[0] or not (one + other).isalpha():
        return False
    if one.startswith(other) or other.startswith(one):
        return abs(len(one) - len(other)) < 4
    return abs(len(one) - len(other)) < 3 and SequenceMatcher(None, one, other).ratio() >= 0.8


def spell_number(value: float) -> str:
    return f"{value:.15g}"


def _figure(token: re.Match[str]) -> Term:
    text, start = token[0], token.start()
    if token["date"]:
        return Term("date", year_month_day(text), text, start)
    if token["time"]:
        return Term("number", tuple(date_parts(text) or [text]), text, start, "o'clock")
    if token["id"]:
        return Term("name", (text.replace("-", "").lower(),), text, start)
    after = _UNIT.match(token.string, token.end())
    unit = "$" if text.lstrip("-−")[0] in "$€£¥" else (after[1] or _key(after[2])) if after else ""
    return Term(
        "number", (spell_number(number_value(text)),), text, start, unit, text.lower() in _HARDLY_NUMBERS
    )


@lru_cache(maxsize=1 << 16)
def _key(word: str) -> str:
    """Empty for a word that carries no meaning."""
    bare = _CLITIC.sub("", word).replace(".", "")
    if bare.lower() in _EMPTY and not (
        len(bare) > 1 and bare.isupper() and bare not in ("OK", "NO", "YES", "TV")
    ):
        return ""
    letters = unicodedata.normalize("NFKD", bare.casefold())
    return stem("".join(letter for letter in letters if not unicodedata.combining(letter)))
