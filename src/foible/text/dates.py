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
