"""Says when two short texts are one value, and finds the numbers, dates, ids and addresses in a text."""

import re
import unicodedata
from functools import lru_cache

from foible.text.dates import DAY, MONTH, date_parts, read_moment
from foible.text.numbers import MEASURES, read_number

_DAY = rf"{DAY}\b(?![:/]|[.,]\d)"
_MENTION = re.compile(
    rf"""(?<![\w-])(?:
        {MONTH}\.?\ {_DAY}(?:-\d\d?\b)?
        | {_DAY}\ (?:of\ )?{MONTH}(?!\.?\ {_DAY})
        | \d\d?(?::\d\d)?\ ?[apAP]\.?[mM]\b
        | (?:-[$€£¥]?)?(?:[A-Za-z_]++-?){{0,4}}\d(?:[\w:/-]|[.,](?=\d))*+
    )""",
    re.ASCII | re.VERBOSE,
)
_RANGE = re.compile(r"((?:\w+\.? )?\d[\d:.,]*)-(\d[\d:.,]*)")
_LIST_MARKER = re.compile(r"^[ \t]*\d+[.)] ", re.MULTILINE)
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+")
_DIGIT = re.compile(r"\d")
# Some models write non-breaking hyphens and spaces throughout.
_HYPHEN = re.compile(r"[\u2010\u2011\u2212]|(?<=\d)\u2013(?=\d)")
_SPACE = re.compile(r"[\u00a0\u202f]")
_LOOK_ALIKES = str.maketrans("‘’“”‐‑–−", "''\"\"----", "\u00ad\u200b\u200c\u200d\u2060\ufeff")
_WIDE = re.compile("[\uff01-\uffee\ufb00-\ufb06]+")
_PADDED = re.compile(r"\A\+|(?<![\d.,' ])0\d")
_CASED = re.compile(
    r"""( (?<![^\W\d])(?:m(?:Wh?|[VAJNΩ]|Hz|Pa)|[KkMGT]b|[KkMG]Bps)\b
        | \b(?=\w*[a-z])(?=\w*[A-Z])(?![\w.+-]{1,64}@)
          (?=\w*[A-Za-z]\d++[A-Za-z] | (?!\w*[A-Z][a-z]{3})(?>\w*?[a-z][A-Z]){2})\w++ )""",
    re.VERBOSE,
)
"""A unit that is another in capitals, as mW and Mb are, or a code that mixes cases as no name does."""


def fold_case(text: str) -> str:
    """In lower case, but for the words whose case has a meaning."""
    return "".join(part if n % 2 else part.casefold() for n, part in enumerate(_CASED.split(text)))


def recased(one: str, other: str) -> bool:
    """Whether a word whose case has a meaning is in both, each time in another case."""
    odd = set(_CASED.findall(one)) ^ set(_CASED.findall(other))
    patterns = (re.compile(rf"(?<![^\W\d]){word}\b", re.I) for word in sorted(odd)[:50])
    return any(each.search(one) and each.search(other) for each in patterns)


def fold(text: str) -> str:
    """Without letter case, spacing, typography and characters that do not show."""
    if not text.isascii():
        # Not NFKC throughout, which makes 102 of 10².
        text = _WIDE.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text.translate(_LOOK_ALIKES))
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.casefold().split())


def same_value(one: str, other: str, locale: str | None = None) -> bool:
    """Two short texts are one value, in whatever case, spacing or spelling of a number or date.

    "$75" is "75", but not "€75". Near is not equal, and 007 is not 7, and mW is not MW.
    """
    if _CASED.findall(one) != _CASED.findall(other):
        return False
    if one == other or fold(one).removesuffix(".") == fold(other).removesuffix("."):
        return True
    if max(len(one), len(other)) > 60 or not _DIGIT.search(one + other):
        return False
    if (moment := read_moment(one.strip())) and moment == read_moment(other.strip()):
        return True
    a, b = read_number(one, locale), read_number(other, locale)
    if not a or not b or a.value != b.value or _PADDED.search(one) or _PADDED.search(other):
        return False
    if a.out_of and b.out_of and a.out_of != b.out_of:
        return False
    marked = a if a.unit else b
    return a.unit == b.unit or (not (a.unit and b.unit) and (marked.is_money or marked.unit in MEASURES))


@lru_cache(maxsize=1024)
def facts_in(text: str) -> frozenset[str]:
    """`$1,200.00` and `1200` are one fact, as are `2 PM` and `14:00`."""
    if not text.isascii():
        text = _SPACE.sub(" ", _HYPHEN.sub("-", text))
    facts = EMAIL.findall(text.lower()) if "@" in text else []
    if _DIGIT.search(text):
        for mention in _MENTION.findall(_LIST_MARKER.sub("", text)):
            facts += _facts_of(mention)
    return frozenset(facts)


@lru_cache(maxsize=4096)
def _facts_of(mention: str) -> list[str]:
    mention = mention.rstrip(":/-_")
    number = None if _PADDED.search(mention) else read_number(mention)
    if number and not number.out_of and (not number.unit or number.is_money):
        return [number.key]
    if ends := _RANGE.fullmatch(mention):
        return [*_facts_of(ends[1]), *_facts_of(ends[2])]
    return date_parts(mention) or [mention.lstrip("-_")]
