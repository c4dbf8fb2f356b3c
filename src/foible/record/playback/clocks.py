"""Read the dates and times in a request, and say when and where each could have been the present."""

import re
import time
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

_UNIX_TIME = re.compile(r"((?:1[6-9]|2[01])\d{8})(?:(?:\d{3}){1,3}|\.\d+)?")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[/.-]\d\d?[/.-]\d{{4}}|{_MONTH} \d{{4}}"
    rf"|(?:{_DAY} {_MONTH}|{_MONTH} +{_DAY})(?:,? \d{{4}})?)"
)
TIME = re.compile(
    r"(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?(?: ?([AP])M)?(?:Z| ?[+-]\d\d:?\d\d| (?-i:UTC|[A-Z]{1,3}T))?", re.I
)
_OFFSET = re.compile(r":[\d.,]+(?:Z| UTC| ?([+-])(\d\d):?(\d\d))\Z")
_AS_PYTHON = re.compile(r"date(?:time)?\((\d{4}), (\d\d?), (\d\d?)(?:, (\d\d?), (\d\d?)(?:, \d{1,6}){0,2})?")
"""As `repr` shows it, which is how some frameworks send what a tool returned."""
CLOCK = re.compile(
    rf"{_DATE}(?:(?:T|,? | at ){TIME.pattern}(?: 20\d\d)?)?|{TIME.pattern}|{_WEEKDAY}|{_UNIX_TIME.pattern}"
    rf"|{_AS_PYTHON.pattern}",
    re.I | re.A,
)
_ZONES = range(-12 * 60, 14 * 60 + 1, 15)
"""Minutes from UTC."""
DAY_SECONDS = 86400


def written_out(clock: str) -> str:
    if not (parts := _AS_PYTHON.fullmatch(clock)):
        return clock
    date = "-".join(parts.group(1, 2, 3))
    return f"{date} {parts[4]}:{parts[5]:0>2}" if parts[4] else date


def moment_of(clock: str) -> float | None:
    """The Unix time of one that is in ISO 8601 or a number. With no zone, it is in this machine's."""
    if seconds := _UNIX_TIME.fullmatch(clock):
        return int(seconds[1])
    with suppress(ValueError, OverflowError, OSError):
        if ":" in clock:
            return datetime.fromisoformat(clock).timestamp()
    return None


def format_of(clock: str) -> object:
    """Equal for two moments that are written in one way. A Unix time's digits give its unit."""
    if _UNIX_TIME.fullmatch(clock):
        return len(clock.partition(".")[0])
    read = TIME.search(clock := written_out(clock))
    date = re.sub(r"[A-Za-z]+", "a", " ".join(TIME.sub("", clock).split()))
    return bool(read), bool(read and read[4]), re.sub(r"\d\d?", "0", date)


def offset_of(clock: str) -> int | None:
    """The minutes from UTC that a time of day says it is."""
    if not (zone := _OFFSET.search(clock)):
        return None
    return int(f"{zone[1]}1") * (60 * int(zone[2]) + int(zone[3])) if zone[1] else 0


def zones_of(clock: str, start: float, end: float) -> set[int]:
    """The time zones in which a clock shows a moment between `start` and `end`."""
    if seconds := _UNIX_TIME.fullmatch(clock):
        return {0} if start <= int(seconds[1]) <= end else set()
    read = TIME.search(clock := written_out(clock))
    date = clock.replace(read[0], " ") if read else clock
    words = tuple(
        w[:3].lower() if w.isalpha() else w.lstrip("0") for w in re.findall(r"\d+|[A-Za-z]{3,}", date)
    )
    moments = [(zone, moment + 60 * zone) for zone in _ZONES for moment in (start, end)]
    if read:
        hour = int(read[1]) % 12 + 12 * (read[4].upper() == "P") if read[4] else int(read[1])
        shown, first = 3600 * hour + 60 * int(read[2]), start - start % 60
        waits = ((zone, (shown - first - 60 * zone) % DAY_SECONDS) for zone in _ZONES)
        moments = [(zone, first + wait + 60 * zone) for zone, wait in waits if first + wait <= end]
    return {zone for zone, moment in moments if words in _spellings(int(moment // DAY_SECONDS))}


@lru_cache(maxsize=64)
def _spellings(day: int) -> set[tuple[str, ...]]:
    date = time.gmtime(min(max(day, 0), 10**6) * DAY_SECONDS)
    weekday, name, d, _, y = time.asctime(date).lower().split()
    m = str(date.tm_mon)
    forms = [(y, m, d), (d, m, y), (m, d, y), (d, name, y), (name, d, y), (d, name), (name, d), (name, y), ()]
    return {spelling for form in forms for spelling in (form, (weekday, *form))}
