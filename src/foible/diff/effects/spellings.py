"""Give each value of an argument one spelling, so that only another value looks different."""

import re
from collections.abc import Hashable
from datetime import UTC, datetime
from typing import Any

from foible.diff.arguments import keys
from foible.diff.arguments.baseline import as_number
from foible.diff.arguments.formats import format_of
from foible.diff.arguments.keys import names
from foible.diff.sample import canonical
from foible.text.numbers import plain_number

_TRIMMINGS = re.compile(r"\A(?:https?://)?(?:www\.)?(?:\./)?|[/.]\Z")
_DAY_AND_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d?:\d\d).*")


def folded(path: str, value: Any) -> Hashable:
    """Letter case, spacing, a time zone and the trimmings of a number or a web address do not count."""
    if type(value) is float:
        return int(value) if value.is_integer() else float(f"{value:.12g}")
    if type(value) is not str:
        return value if type(value) is int else (canonical(value),)
    family = format_of(value).family
    if family == "number" and not value.startswith("0") and (number := plain_number(value)):
        return int(number) if number.isdigit() and len(number) < 100 else as_number(number) or number
    if family == "date" and (instant := _instant(value)):
        return instant
    if family == "phone":
        return re.sub(r"\D", "", value)
    text = _TRIMMINGS.sub("", " ".join(value.split()))
    return text if names(path, keys.CASE_MATTERS) else text.casefold()


def day_and_clock(value: Any) -> tuple[str, str] | None:
    match = _DAY_AND_CLOCK.fullmatch(value) if type(value) is str else None
    return (match[1], match[2]) if match else None


def is_iso_day(value: Any) -> bool:
    return type(value) is str and bool(re.match(r"\d{4}-\d\d-\d\d", value))


def is_same_place(one: Hashable, other: Hashable) -> bool:
    """`Paris` is `Paris, France`, and an address is the same with or without the name of the house."""
    if type(one) is not str or type(other) is not str or ", " not in one + other:
        return False
    fewer, more = sorted((one.split(", "), other.split(", ")), key=len)
    streets = {part for part in fewer[:2] if re.fullmatch(r"\d{1,4} \D+ \D+|\D+ \d{1,3}", part)}
    return (fewer[0] == more[0] and set(fewer) <= set(more)) or not streets.isdisjoint(more[:2])


def _instant(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
