"""Reads dates and times of day, however they are spelt."""

import re

# fmt: off
MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)
# fmt: on
MONTH = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|Sept)\b"
DAY = r"\d\d?(?:st|nd|rd|th)?"
SPELT_DATE = rf"""\b(?:
    \d{{4}}-(?:0[1-9]|1[0-2])-\d\d
  | {MONTH}\.?\ (?:the\ )?{DAY}\b(?!:)(?:,?\ \d{{4}}\b)?
  | {DAY}\ (?:of\ )?{MONTH}(?:,?\ \d{{4}}\b)?
  | {MONTH},?\ (?:of\ )?\d{{4}}\b
)"""
"""A verbose pattern for a date that has a month, and a day or a year."""
SPELT_TIME = r"\b\d\d?(?:(?::\d\d)?\ ?(?i:[ap]\.?m)\b|:\d\d\b(?::00)?)"

_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:T(\d\d:[\d:]+)(?:\.\d+)?Z?)?")
_TIME = re.compile(r"(\d\d?)(?::(\d\d))?(?::00)? ?(?:([ap])\.?m)?", re.IGNORECASE)


def date_parts(text: str) -> list[str] | None:
    """The year, the day and the time that `text` spells, as far as it has them: 2026, Mar 4, 14:00."""
    if date := _ISO_DATE.fullmatch(text):
        clock = date_parts(date[4]) or [date[4]] if date[4] else []
        return [date[1], f"{MONTHS[int(date[2]) - 1][:3]} {int(date[3])}", *clock]
    if time := _TIME.fullmatch(text):
        hour = int(time[1]) % 12 + 12 * (time[3] in "pP") if time[3] else int(time[1])
        return [f"{hour}:{time[2] or '00'}"]
    if " " in text and (month := re.search(MONTH, text)) and (day := re.search(r"\d+", text)):
        return [f"{month[0][:3]} {int(day[0])}"]
    return None


def year_month_day(date: str) -> tuple[str, str, str]:
    """The parts of what `SPELT_DATE` matched, each empty if it has none: 2026, Mar, 4."""
    if iso := _ISO_DATE.fullmatch(date):
        return iso[1], MONTHS[int(iso[2]) - 1][:3], str(int(iso[3]))
    year, month, day = (re.search(part, date) for part in (r"\d{4}", MONTH, r"(?<!\d)\d\d?(?!\d)"))
    return year[0] if year else "", month[0][:3] if month else "", str(int(day[0])) if day else ""
