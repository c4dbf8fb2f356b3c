"""Decide whether two texts differ only by clocks and fresh ids."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_UNIX_TIME = r"1\d{9}(?:\d{3}|\d{6}|\d{9}|\.\d+)?"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[/.-]\d\d?[/.-]\d{{4}}"
    rf"|(?:{_DAY} {_MONTH}|{_MONTH} +{_DAY})(?:,? \d{{4}})?)"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z| ?[+-]\d\d:?\d\d| (?-i:[A-Z]{1,3}T|UTC))?"
_CANDIDATE = re.compile(
    rf"(?<![^\W_])(?:(?P<clock>{_DATE}(?:(?:T|,? | at ){_TIME}(?: 20\d\d)?)?|{_TIME}|{_WEEKDAY}|{_UNIX_TIME})"
    rf"|(?P<id>{_UUID}|(?=[a-z]*\d)[a-z\d]{{8,64}}|[a-z]{{20,64}}))(?![^\W_])",
    re.I | re.A,
)
_HEX = re.compile(rf"{_UUID}|[\da-f]+", re.I)
_RANDOM_LENGTH = 16
_SAYS_NOW = re.compile(r"(?:today|\bnow|current[ _]?(?:date|time|day)\w*|timestamp)\b[^.\n]{0,24}$", re.I)
_OFF_THE_MINUTE = re.compile(r"\d:\d\d:(?!00(?![.,]0*[1-9])|59(?![.,]\d))\d\d")
_ENCODED_FILE = re.compile(r"data:|[A-Za-z\d+/=]{65,}$")
_DATE_FORMS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b", "%b %d")
_AFTER_SENTENCE = re.compile(r"(?<=\n)|(?<=[.!?] )")
_SLACK = timedelta(minutes=3)


def fresh_ids(recorded: str, sent: str) -> list[tuple[str, str]] | None:
    """The ids that were replaced, each with its replacement. None if anything else but a clock differs."""
    if _ENCODED_FILE.match(sent) or _CANDIDATE.sub("\0", recorded) != _CANDIDATE.sub("\0", sent):
        return None
    replaced = []
    for old, new in zip(_CANDIDATE.finditer(recorded), _CANDIDATE.finditer(sent), strict=False):
        if old[0] == new[0]:
            continue
        if old["id"] and new["id"] and _are_random(old[0], new[0]):
            replaced.append((old[0], new[0]))
        elif not (old["clock"] and new["clock"] and _is_clock(old, new)):
            return None
    return replaced


def sentences_of(text: str) -> list[str]:
    """Lines and sentences, which together are the whole text."""
    return _AFTER_SENTENCE.split(text)


def are_unix_times(recorded: float, sent: float) -> bool:
    """Whether the number sent is the present, in seconds or a finer unit, and the recorded one is earlier."""
    now = time.time()
    return any(
        1e9 < recorded / unit <= now + _SLACK.seconds and abs(sent / unit - now) < _SLACK.seconds * 20
        for unit in (1, 1e3, 1e6, 1e9)
    )


def _are_random(one: str, other: str) -> bool:
    """An order number or a word is not."""
    if len(one) != len(other) or (one + other).isdigit():
        return False
    if _HEX.fullmatch(one) and _HEX.fullmatch(other):
        return True
    return len(one) >= _RANDOM_LENGTH and not any(
        each.isalpha() and (each.islower() or each.istitle()) for each in (one, other)
    )


def _is_clock(old: re.Match[str], new: re.Match[str]) -> bool:
    """A date or time that someone chose, such as a departure, is not the present, and is on the minute."""
    if re.fullmatch(_UNIX_TIME, old[0]) and re.fullmatch(_UNIX_TIME, new[0]):
        return are_unix_times(float(old[0]), float(new[0])) or _is_called_now(new)
    if _is_called_now(new) or _OFF_THE_MINUTE.search(old[0]) or _OFF_THE_MINUTE.search(new[0]):
        return True
    return _is_now(new[0])


def _is_called_now(found: re.Match[str]) -> bool:
    return bool(_SAYS_NOW.search(found.string[max(0, found.start() - 60) : found.start()]))


def _is_now(text: str) -> bool:
    moments = list(_present())
    if clock := re.search(r"(?<![\d+-])(\d\d?):(\d\d)", text):
        hour, minute = int(clock[1]) % 12, int(clock[2])
        moments = [moment for moment in moments if (moment.hour % 12, moment.minute) == (hour, minute)]
        text = text[: clock.start()]
    words = [word[:3].lower() if word.isalpha() else str(int(word)) for word in _words(text)]
    spelled = f" {' '.join(words)} "
    return any(not words or any(form in spelled for form in _spellings(moment, words)) for moment in moments)


def _words(date: str) -> list[str]:
    return re.findall(r"\d+|[A-Za-z]{3,}", date)


def _spellings(moment: datetime, words: list[str]) -> Iterator[str]:
    for form in _DATE_FORMS if len(words) > 1 else ("%a",):
        yield f" {' '.join(word.lstrip('0') for word in moment.strftime(form).lower().split())} "


def _present() -> Iterator[datetime]:
    """Each of the last few minutes, here and in UTC."""
    for now in (datetime.now(), datetime.now(UTC)):
        for minutes in range(_SLACK.seconds // 60 + 1):
            yield now - timedelta(minutes=minutes)
