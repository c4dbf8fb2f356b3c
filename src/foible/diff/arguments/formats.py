"""Recognise how a string spells a date, a time, a number or an address."""

import re
from functools import lru_cache
from typing import NamedTuple

from foible.text.dates import DAY, MONTH
from foible.text.numbers import CURRENCY

_WEEKDAY = r"(?:[a-z]{3,9},? )?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_ZONE = r" ?(?:z|utc|[+-]\d\d:?\d\d)"
_THEN_TIME = rf"(?:,? (?:at )?{_CLOCK}(?: ?[ap]m)?(?:{_ZONE})?)?"
_AMOUNT = r"\d[\d,.]*"
_LONGEST = 2048


class Format(NamedTuple):
    family: str
    name: str


# The first match wins.
_PATTERNS = {
    Format("date", "YYYY-MM-DD"): r"\d{4}-\d\d-\d\d",
    Format("date", "YYYY-M-D"): r"\d{4}-\d\d?-\d\d?",
    Format("date", "YYYY-MM"): r"(?:19|20)\d\d-(?:0\d|1[0-2])",
    Format("date", "ISO date and time with a zone"): rf"\d{{4}}-\d\d-\d\dt{_CLOCK}{_ZONE}",
    Format("date", "ISO date and time without a zone"): rf"\d{{4}}-\d\d-\d\dt{_CLOCK}",
    Format("date", "YYYY-MM-DD hh:mm"): rf"\d{{4}}-\d\d-\d\d{_THEN_TIME}",
    Format("date", "YYYY/MM/DD"): rf"\d{{4}}[/.]\d\d?[/.]\d\d?{_THEN_TIME}",
    Format("date", "NN/NN/YYYY"): rf"\d\d?/\d\d?/\d{{4}}{_THEN_TIME}",
    Format("date", "NN/NN/YY"): r"\d\d?/\d\d?/\d\d",
    Format("date", "NN.NN.YYYY"): rf"\d\d?\.\d\d?\.\d{{4}}{_THEN_TIME}",
    Format("date", "NN-NN-YYYY"): rf"\d\d?-\d\d?-\d{{4}}{_THEN_TIME}",
    Format("date", "a date in words"): (
        rf"{_WEEKDAY}(?:{MONTH}\.? {DAY}|{DAY}[ -](?:of )?{MONTH}\.?)(?:,?[ -]\d{{4}})?{_THEN_TIME}"
    ),
    Format("time", "24-hour time"): _CLOCK,
    Format("time", "12-hour time"): r"\d\d?(?::\d\d){0,2} ?[ap]\.?m\.?",
    Format("phone", "+ and digits"): r"\+\d{8,15}",
    Format("phone", "a phone number with separators"): (
        r"\+\d[\d ().-]{7,20}\d|(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    ),
    Format("number", "a plain number"): r"-?\d+(?:\.\d+)?",
    Format("number", "a number with commas"): r"-?\d+(?:[,.]\d+)+(?<=,\d)|-?\d[\d.]*,[\d,.]*\d",
    Format("number", "an amount with a currency"): (
        rf"-?{CURRENCY} ?{_AMOUNT}|{_AMOUNT} ?(?:{CURRENCY}|usd|eur|gbp|dollars|euros)"
        rf"|(?:usd|eur|gbp) ?{_AMOUNT}"
    ),
    Format("number", "a percentage"): rf"-?{_AMOUNT} ?%",
    Format(
        "number", "a number with a unit"
    ): rf"-?{_AMOUNT} [a-z]{{1,8}}|-?{_AMOUNT}(?:kg|g|lb|km|cm|ms|s|m|h|d)",
    Format("uuid", "a UUID"): r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    Format("email", "an email address"): r"[^@\s<>]+@[^@\s<>.]+\.[^@\s<>]+",
    Format("url", "a URL"): r"[a-z][a-z0-9+]*://\S+",
}
_FORMATS = list(_PATTERNS)
_ANY = re.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()), re.IGNORECASE)
_DAY_AND_MONTH = [re.compile(rf"^({year})(\d\d?)([-/.])(\d\d?)(?!\d)") for year in ("", r"\d{4}[-/.]")]

TEXT = Format("text", "other text")


@lru_cache(maxsize=4096)
def format_of(text: str) -> Format:
    match = _ANY.fullmatch(text) if len(text) <= _LONGEST else None
    return _FORMATS[match.lastindex - 1] if match and match.lastindex else TEXT


def with_day_and_month_swapped(text: str) -> set[str]:
    """03/04/2026 and 04/03/2026 share a format, and name different days."""
    if format_of(text).family != "date":
        return set()
    return {pattern.sub(r"\1\4\3\2", text) for pattern in _DAY_AND_MONTH} - {text}


def bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).lower()
