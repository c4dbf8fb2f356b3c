"""Reads numbers and amounts, however they are spelt, with their units."""

import re
import unicodedata
from typing import NamedTuple

from foible.text.words import FUNCTION_WORDS, stem

CURRENCY = "[$€£¥]"
SMALL_NUMBERS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
)  # fmt: skip

_VULGAR = "¼½¾⅓⅔⅛⅜⅝⅞"
_NUMBER = re.compile(
    rf"""(?<![\d/])(?<!\d[.,])(?:
        (?:(?P<whole>\d{{1,9}})(?:[ -]|\ and\ ))?(?P<over>\d{{1,9}})[/⁄](?P<under>\d{{1,9}})(?![/\d])
      | (?:(?P<before>\d{{1,9}})(?:\ and)?\ ?)?(?P<vulgar>[{_VULGAR}])
      | (?P<grouped>\d{{1,4}}(?:,\d{{3}}){{1,5}}(?:\.\d{{1,30}})?)(?!\d)
      | (?P<decimal>\d{{1,18}}(?:[.,]\d{{1,30}})?)(?!\d)
    )""",
    re.VERBOSE,
)
_TEENS = ("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINALS = (
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh",
    "twelfth", *(f"{teen}th" for teen in _TEENS), "twentieth",
)  # fmt: skip
WORD_VALUES = {
    **{word: value for value, word in enumerate((*SMALL_NUMBERS, *_TEENS))},
    **{word: 10 * value for value, word in enumerate(_TENS, 2)},
    **{word: value for value, word in enumerate(_ORDINALS, 1)},
}
_SCALES = {"thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SCALE = r"(?:\ (?:hundred|thousand|million|billion|trillion)\b)"
_IN_WORDS = (
    rf"(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(SMALL_NUMBERS[1:10] + _ORDINALS[:9])})"
    rf"|{'|'.join(WORD_VALUES)})\b"
)
SPELT_NUMBER = rf"""(?:
    (?:(?<![\w)])[-−]|(?<!\d\ )\b[Mm]inus\ )?{CURRENCY}?
    (?: (?:\d{{1,9}}\ )?\d{{1,9}}/\d{{1,9}}(?![\d/]) | \d*[{_VULGAR}] | (?<![\w.])\.\d+
      | \d{{1,4}}(?:,\d{{3}}){{1,5}}(?!\d)(?:\.\d+)? | \d{{1,15}}(?:\.\d+|,\d\d?(?![\d,]))?(?!\d) )
    (?:st\b|nd\b|rd\b|th\b|k\b|{_SCALE})?
  | \b(?i:(?:{_IN_WORDS}|a(?={_SCALE}))(?:{_SCALE}{{1,2}}(?:\ (?:and\ )?{_IN_WORDS})?){{0,6}})
)"""
"""A verbose pattern for one number, in digits or in English words."""
_AMOUNT = re.compile(rf"(-?){CURRENCY}?([\d,.]++)(?:st|nd|rd|th)?")
_MINUS = re.compile(r"(?<!\w)[-−–]\Z")
_DIGIT = re.compile(rf"[\d{_VULGAR}]")
_JOINT = re.compile(r"\s?(?:([-–—~]|to)|or|and)\s?[$€£]?")
_GOES_ON = re.compile(r"[-–:]\d")
_NOT_BEFORE_RANGE = re.compile(r"(?:\d[-–:]|from [$€£]?)\Z", re.IGNORECASE)
_UNIT = re.compile(
    r"[\s-]?(?:(?:more|additional|extra|large|medium|small|whole) )?"
    r"(?:(?:[°º]|degrees?)\s?(?:([cf])(?:elsius|ahrenheit)?\b)?|(%|[^\W\d_]+))",
    re.I,
)
_LEAD = re.compile(r"([$€£]|[A-Za-z]+\Z)\s?\Z|([^\W\d_]+)[^\w$€£]{0,2}\Z")
_SAME_UNIT = {
    "%": "percent", "min": "minute", "mins": "minute", "sec": "second", "hr": "hour", "hrs": "hour",
    "tsp": "teaspoon", "tbsp": "tablespoon", "g": "gram", "kg": "kilogram", "oz": "ounce", "lb": "pound",
    "lbs": "pound", "mg": "milligram", "nm": "nanometer", "km": "kilometer", "f": "°f", "c": "°c",
}  # fmt: skip


class Quantity(NamedTuple):
    value: float
    unit: str
    """What follows the number; else what leads up to it, as in "chapter 3", "B12" or "$5"."""
    text: str
    """The number and its unit, as written. The start of a range has the whole range."""
    range_start: float | None = None
    """Set on the number that ends a range."""


def plain_number(text: str) -> str | None:
    """`$1,200.50` as `1200.5`; None unless the text is one number. Leading zeros stay, as in an id."""
    amount = _AMOUNT.fullmatch(text)
    number = amount and _NUMBER.fullmatch(amount[2])
    if not amount or not number or "," in (number["decimal"] or ""):
        return None
    whole, _, fraction = number[0].replace(",", "").partition(".")
    return amount[1] + whole + f".{fraction}".rstrip("0").rstrip(".")


def numbers_in(text: str) -> list[float]:
    """Every number in the text, in order, with its sign."""
    text = re.sub(r"(?<![\w.])\.(?=\d)", "0.", text)
    return [
        -_value(number) if _MINUS.search(text, max(0, number.start() - 1), number.start()) else _value(number)
        for number in _NUMBER.finditer(text)
        if not text[number.start() - 1 : number.start()].isalpha()
    ]


def quantities(sentence: str) -> list[Quantity]:
    """The numbers above zero in a sentence, each with its unit."""
    if not _DIGIT.search(sentence):
        return []
    numbers = list(_NUMBER.finditer(sentence))
    found: list[Quantity] = []
    following = None
    for number in reversed(numbers):
        value = _value(number)
        if following and (joint := _JOINT.fullmatch(sentence, number.end(), following.start())):
            unit, text = found[-1].unit, number[0] + joint[0].rstrip("$€£") + found[-1].text
            if joint[1] and "#" not in unit and _is_a_range(sentence, number.start(), following.end()):
                found[-1] = found[-1]._replace(range_start=value)
        else:
            unit, text = _unit(sentence, number)
        found.append(Quantity(value, unit, text[:40]))
        following = number
    return [quantity for quantity in reversed(found) if quantity.value > 0]


def _is_a_range(sentence: str, start: int, end: int) -> bool:
    """A date is none, and "from 10 to 2" may run either way."""
    return not (
        _NOT_BEFORE_RANGE.search(sentence[max(0, start - 8) : start]) or _GOES_ON.match(sentence, end)
    )


def _value(number: re.Match[str]) -> float:
    if number["over"]:
        return int(number["whole"] or 0) + int(number["over"]) / max(int(number["under"]), 1)
    if number["vulgar"]:
        return int(number["before"] or 0) + unicodedata.numeric(number["vulgar"])
    if number["grouped"]:
        return float(number["grouped"].replace(",", ""))
    return float(number["decimal"].replace(",", "."))


def _unit(sentence: str, number: re.Match[str]) -> tuple[str, str]:
    lead = _LEAD.search(sentence[max(0, number.start() - 24) : number.start()])
    if lead and lead[1]:
        return lead[1], lead[0] + number[0]
    if unit := _UNIT.match(sentence, number.end()):
        word = (unit[2] or f"°{unit[1] or ''}").lower()
        if word not in FUNCTION_WORDS:
            return stem(_SAME_UNIT.get(word, word)), number[0] + unit[0].rstrip()
    return f"{lead[2].lower()} #" if lead else "#", number[0]


def number_value(text: str) -> float:
    """The value of what `SPELT_NUMBER` matched: `$1,200`, `1.5 million`, `twenty-first`, `-3/4`."""
    total, group = 0.0, sum(numbers_in(re.sub(CURRENCY, "", text))[:1])
    for word in re.findall("[a-z]+", text.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += WORD_VALUES.get(word, 0)
    return round(total + group, 9) * (-1 if text.lower().startswith("minus") else 1)
