"""Finds the numbers, dates, times, ids and addresses in a text, each in one spelling."""

import re
from functools import lru_cache

from foible.text.dates import DAY, MONTH, date_parts
from foible.text.numbers import CURRENCY, SMALL_NUMBERS, plain_number

_DAY = rf"{DAY}\b(?![:/]|[.,]\d)"
_MENTION = re.compile(
    rf"""(?<![\w-])(?:
        {MONTH}\.?\ {_DAY}(?:-\d\d?\b)?
        | {_DAY}\ (?:of\ )?{MONTH}(?!\.?\ {_DAY})
        | \d\d?(?::\d\d)?\ ?[apAP]\.?[mM]\b
        | (?:-{CURRENCY}?)?(?:[A-Za-z_]++-?){{0,4}}\d(?:[\w:/-]|[.,](?=\d))*+
    )""",
    re.ASCII | re.VERBOSE,
)
_RANGE = re.compile(r"((?:\w+\.? )?\d[\d:.,]*)-(\d[\d:.,]*)")
_LIST_MARKER = re.compile(r"^[ \t]*\d+[.)] ", re.MULTILINE)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+")
_DIGIT = re.compile(r"\d")
# Some models write non-breaking hyphens and spaces throughout.
_HYPHEN = re.compile(r"[\u2010\u2011\u2212]|(?<=\d)\u2013(?=\d)")
_SPACE = re.compile(r"[\u00a0\u202f]")


@lru_cache(maxsize=1024)
def facts_in(text: str) -> frozenset[str]:
    """`$1,200.00` and `1200` are one fact, as are `2 PM` and `14:00`."""
    if not text.isascii():
        text = _SPACE.sub(" ", _HYPHEN.sub("-", text))
    facts = _EMAIL.findall(text.lower()) if "@" in text else []
    if _DIGIT.search(text):
        for mention in _MENTION.findall(_LIST_MARKER.sub("", text)):
            facts += _facts_of(mention)
    return frozenset(facts)


def is_written_out(fact: str, text: str) -> bool:
    """Whether the text has this small number as a word."""
    is_small = len(fact) < 3 and fact.isdigit() and int(fact) < len(SMALL_NUMBERS)
    return is_small and bool(re.search(rf"\b{SMALL_NUMBERS[int(fact)]}\b", text, re.IGNORECASE))


@lru_cache(maxsize=4096)
def _facts_of(mention: str) -> list[str]:
    mention = mention.rstrip(":/-_")
    if number := plain_number(mention):
        return [number]
    if ends := _RANGE.fullmatch(mention):
        return [*_facts_of(ends[1]), *_facts_of(ends[2])]
    return date_parts(mention) or [mention.lstrip("-_")]
