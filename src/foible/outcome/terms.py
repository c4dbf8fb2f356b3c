"""Splits a sentence into the things that it mentions, and says when two mentions are of one thing."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from foible.outcome import english
from foible.text.dates import SPELT_DATE, SPELT_TIME, date_parts, year_month_day
from foible.text.facts import EMAIL
from foible.text.numbers import MEASURES, Number, find_numbers, read_number
from foible.text.words import stem
from foible.trace.tags import VALUE_TAG

Kind = Literal["name", "number", "date", "word"]

_UNSPACED = r"\u3041-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963\u0981-\u0eff](?<!\d))"
_FIGURE = re.compile(
    rf"""(?P<date>{SPELT_DATE}) | (?P<time>{SPELT_TIME})
      | (?P<sign>(?<![\w)\]%°–-])(?:[-−–]|[Mm]inus\ ))?
          (?:(?P<currency>[A-Z]{{0,2}}[$€£¥₹])(?P<minus>[-−])?)?
          (?P<tag>(?:(?<![\w.+-])[a-z\d][a-z\d.+-]{{0,40}}+)?{VALUE_TAG}(?:[.-]?[a-z\d]++){{0,5}}
              (?:\ (?:thousand|[mbt]r?illion)\b)?)
          (?P<unit>\ ?[$€£¥₹%]|\ (?:USD|EUR|GBP|JPY|CHF|CAD|AUD|INR|CNY)\b)?
      | (?P<id>https?://[^\s<>()"]*[\w/]
          | {EMAIL.pattern}
          | \b(?:[A-Z]{{1,4}}-?|[A-Za-z_]++)\d[A-Za-z\d_]*+(?:-\d++)*+ | \d{{16,}}+
          | \b\d++(?:(?:\.\d++){{2,}}+(?<!\.\d{{3}})|(?:/\d++){{2,}}+))""",
    re.VERBOSE,
)
_WORD = re.compile(
    rf"ない|ません|[{_UNSPACED}]|(?:[A-Z]\.){{2,}}|\b[A-Z]{{1,2}}(?:\++|[#-])(?!\w)"
    rf"|{_LETTER}++(?:['’]{_LETTER}++)?|[<>≤≥≠✅❌✓✔✗✘👍👎]"
)
# Each keeps the length, and so the places of terms.
_TYPOGRAPHY = str.maketrans("\u2010\u2011\u00a0’", "-- '")
_TIME_OF_A_DATE = re.compile(r"T(?<=-\d\dT)(?=\d\d:)")
_CLITIC = re.compile(r"(?:'(?:s|ll|re|ve|d|m)|n't)\Z")
_WITHIN_A_NAME = re.compile(r"[ -]|\.? |(?: (?:of|de|da|del|van|von|der|la|le|bin))+ ")
_CLAUSE_ENDS = re.compile(r"[,;:.!?，。；—]| but | only ")
_ROUGHLY, _BOUND = (re.compile(pattern, re.I) for pattern in (english.ROUGHLY, english.BOUND))
_MEASURE = re.compile(r"[ -]?(?:degrees? |° ?)?[^\s\0,.;:!?()]+")


class Term(NamedTuple):
    kind: Kind
    keys: tuple[str, ...]
    """The same however it is spelt: a name's words, a date's year, month and day, or one value or stem."""
    text: str
    start: int = 0
    unit: str = ""
    """What a number counts: a currency, a measure, or the word after it."""
    weak: bool = False
    """It may be an ordinary word: "one", or a word that has a capital because it opens the sentence."""
    denied: bool = False
    rounded: bool = False
    """It says that it is, as "about 300" and "1.4 billion" do."""
    bound: str = ""
    """`most` in "up to 4", and `least` in "over 4"."""
    phrase: str = ""
    """A number as it is written, with its bound and its measure."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def spelt(self) -> str:
        return self.phrase or self.text

    @property
    def is_figure(self) -> bool:
        """A number, a date, an id or an address."""
        return self.kind in ("number", "date") or (self.kind == "name" and not self.keys[0].isalpha())


def terms_in(sentence: str) -> list[Term]:
    """In order. Words that carry no meaning of their own are left out."""
    sentence = _TIME_OF_A_DATE.sub(" ", sentence.translate(_TYPOGRAPHY))
    terms = [_figure(found) for found in _FIGURE.finditer(sentence)]
    rest = _without(sentence, terms)
    terms += [_number(number, rest) for number in find_numbers(rest, in_words=True)]
    rest, denials = _without(sentence, terms := sorted(terms, key=lambda term: term.start)), []
    for word in _WORD.finditer(rest):
        text, start = word[0], word.start()
        opens = not sentence[max(0, start - 4) : start].strip(" \"“'(") or sentence[start - 2 : start] == ": "
        if (text.lower() in english.DENYING and not sentence.startswith("No. ", start)) or text.endswith(
            "n't"
        ):
            denials.append(word.span())
        elif not (key := _key(text, opens)):
            continue
        elif not text[0].isupper():
            terms.append(Term("word", (key,), text, start))
        elif terms and _continues(last := terms[-1], sentence, start):
            terms[-1] = Term("name", (*last.keys, key), sentence[last.start : word.end()], last.start)
        else:
            terms.append(Term("name", (key,), text, start, weak=opens and not text.isupper()))
    terms.sort(key=lambda term: term.start)
    for start, end in denials[:20]:
        _deny(terms, sentence, start, end)
    return terms


def keys_in(terms: Iterable[Term]) -> set[str]:
    return {key for term in terms for key in term.keys if key}


def same_figure(one: Term, other: Term) -> bool:
    """Two spellings of a date, as far as both go, or of a number, unless units or bounds differ."""
    if one.kind == other.kind == "date":
        return all(a == b for a, b in zip(one.keys, other.keys, strict=True) if a and b)
    if "date" in (one.kind, other.kind):
        return one.keys[0] == other.keys[0]
    if one.unit != other.unit and is_measure(one.unit) and is_measure(other.unit):
        return False
    if one.bound and other.bound and one.bound != other.bound:
        return False
    if (
        one.keys == other.keys
        or not one.kind == other.kind == "number"
        or "o'clock" in (one.unit, other.unit)
    ):
        return one.keys == other.keys
    for rough, fine in ((one, other), (other, one)):
        digits = len(rough.keys[0].replace(".", "").strip("-0"))
        if (
            rough.rounded
            and digits > 1
            and Decimal(f"{Decimal(fine.keys[0]):.{digits}g}") == Decimal(rough.keys[0])
        ):
            return True
    return False


def same_name(one: Term, other: Term) -> bool:
    """Part of a name stands for it, as do initials: Tom Hanks is Thomas Hanks, but not Colin Hanks."""
    # Bull's-eye is Bullseye, and the Zulus are the Zulu.
    if len({re.sub(r"\W|s\Z", "", term.text.casefold()) for term in (one, other)}) == 1:
        return not one.is_figure or one.keys == other.keys
    own, others = ([key for key in a.keys if key not in b.keys] for a, b in ((one, other), (other, one)))
    if len(own) == len(one.keys):
        return _abbreviates(one, other) or _abbreviates(other, one)
    if not own or not others or len(one.keys) - len(own) > 1:
        return True
    return one.keys[-1] == other.keys[-1] and own[0][0] == others[0][0]


def is_measure(unit: str) -> bool:
    return unit != "°" and (unit in MEASURES or unit.isupper() or unit.startswith("/"))


def _abbreviates(short: Term, long: Term) -> bool:
    initials = "".join(word[0] for word in long.text.split() if word[0].isupper())
    letters = short.text.replace(".", "")
    return min(len(initials), len(letters)) > 1 and (letters.startswith(initials) or letters in initials)


def _number(number: Number, sentence: str) -> Term:
    if number.out_of in (5, 10, 100) and not is_measure(number.unit):
        # A rating of 4.6/5 is often given as 4.6.
        number = number._replace(value=number.value * number.out_of, unit=f"/{number.out_of}")
    has_decimals = len(number.key.partition(".")[2]) > 1 and not number.is_money
    is_rough = _ROUGHLY.search(sentence, max(0, number.start - 15), number.start)
    term = Term("number", (number.key,), number.text, number.start, number.unit)
    bound = _BOUND.search(sentence, max(0, term.start - 20), term.start)
    measure = _MEASURE.match(sentence, term.end) if is_measure(term.unit) else None
    is_marked = number.is_money and not term.text.replace(",", "").replace(".", "").isdigit()
    end = measure.end() if measure and not is_marked else term.end
    return term._replace(
        bound=(bound and bound.lastgroup) or "",
        phrase=sentence[bound.start() if bound else term.start : end],
        weak=number.text.lower() in english.HARDLY_NUMBERS,
        rounded=has_decimals or number.text.endswith("illion") or bool(is_rough),
    )


def _figure(found: re.Match[str]) -> Term:
    text, start = found[0], found.start()
    if found["date"]:
        return Term("date", year_month_day(text), text, start)
    if found["tag"]:
        # What touches a tag is part of the value: its sign, its scale, its currency, the rest of an address.
        marked = read_number(f"{found['currency'] or ''}1{found['unit'] or ''}")
        key = "-" * bool(found["sign"] or found["minus"]) + found["tag"]
        return Term("name", (key,), text, start, marked.unit if marked else "")
    if found["time"]:
        return Term("number", tuple(date_parts(text) or [text]), text, start, "o'clock")
    return Term("name", (text.replace("-", "").lower(),), text, start)


def _without(sentence: str, terms: list[Term]) -> str:
    parts, at = [], 0
    for term in terms:
        parts += [sentence[at : term.start], "\0" * len(term.text)]
        at = term.end
    return "".join(parts) + sentence[at:]


def _continues(name: Term, sentence: str, start: int) -> bool:
    is_name = name.kind == "name" and not name.is_figure and len(name.keys) < 12
    return is_name and bool(_WITHIN_A_NAME.fullmatch(sentence, name.end, start))


def _deny(terms: list[Term], sentence: str, start: int, end: int) -> None:
    """A denial bears on the next term of its clause, or else on the one before, as in German."""
    after = next((at for at, term in enumerate(terms) if term.start >= end), len(terms))
    if after < len(terms) and not _CLAUSE_ENDS.search(sentence, end, terms[after].start):
        terms[after] = terms[after]._replace(denied=True)
    elif after and not _CLAUSE_ENDS.search(sentence, terms[after - 1].end, start):
        terms[after - 1] = terms[after - 1]._replace(denied=True)


@lru_cache(maxsize=1 << 16)
def _key(word: str, opens: bool) -> str:
    """Empty for a word that carries no meaning. US, and the A of vitamin A, do carry one."""
    bare = _CLITIC.sub("", word).replace(".", "")
    is_initial = bare.isupper() and bare not in ("I", "OK", "YES", "TV") and (len(bare) > 1 or not opens)
    if bare.lower() in english.EMPTY and not is_initial:
        return ""
    if word[0].isupper():
        # Names are often typed without their accents.
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", bare))
    return stem(bare.casefold())
