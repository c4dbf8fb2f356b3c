"""Tell the values that a task decides (who, what, how much, when) from those that it leaves to the model."""

import re
from functools import cached_property
from typing import Any

from foible.diff.arguments import keys
from foible.diff.arguments.baseline import Baseline, as_number
from foible.diff.arguments.formats import format_of
from foible.diff.arguments.free_text import has_free_key, is_free_text
from foible.diff.arguments.grounding import Knowledge, is_id
from foible.diff.arguments.keys import names
from foible.diff.arguments.schemas import declared_at, schema_for
from foible.diff.effects.spellings import day_and_clock, is_iso_day
from foible.diff.sample import SLIP_SHARE, Sample
from foible.text.dates import MONTH, SPELT_TIME
from foible.text.numbers import WORD_VALUES
from foible.trace.events import ToolCall

_A_DAY = re.compile(
    rf"\b(?:{MONTH}|\d\d?(?:st|nd|rd|th)\b|\d{{1,4}}[-/]\d\d?\b|\d\d?\.\d\d?\.\d\d"
    r"|(?i:\w*day|tomorrow|tonight|days|week\w*|months?|years?|quarter|date|deadline|earliest|next)\b)"
)
_A_TIME = re.compile(
    rf"{SPELT_TIME}|\bat \d\d?\b|(?i:\b(?:noon|midnight|o'clock|slot|(?:in|by) \w+ (?:hours?|minutes)"
    r"|(?:hours?|minutes) (?:after|before|earlier|later))\b)"
)
_ENGLISH = re.compile(r"\b(?:the|my|please|for|and|with|what|you|this|that|it|of)\b", re.IGNORECASE)
_SETTINGS = keys.POSITION | keys.DURATION | keys.HOW_MANY
_OPENING_QUOTES = "\"'`“‘«„"


class Witness:
    """One baseline run's calls to a tool, and all that could have given them their values."""

    def __init__(self, sample: Sample, calls: list[ToolCall], suite: Baseline) -> None:
        self._sample, self._call, self._suite = sample, calls[-1], suite
        self._knowledge = Knowledge(sample.run)

    def decides(self, path: str, value: Any, *, agreeing: int) -> bool:
        """`agreeing` is the number of baseline runs that pass this value."""
        return self._could_decide(path, value, agreeing) and (
            not self._suite.is_mostly_varied(path) or self.was_asked_for(value)
        )

    def _could_decide(self, path: str, value: Any, agreeing: int) -> bool:
        if type(value) is not str:
            is_setting = names(path, _SETTINGS) and type(value) is not bool
            return type(value) not in (dict, list) and (not is_setting or self.was_asked_for(value))
        if not value or names(path, keys.THROWAWAY):
            return False
        if (family := format_of(value).family) in ("date", "time"):
            return self._decides_when(path, value, _A_DAY if family == "date" else _A_TIME)
        if is_free_text(path, value):
            return self.fixes_text(path, value)
        if self._was_told(value) or as_number(value) is not None or family in ("number", "email", "phone"):
            return True
        if is_id(path, value):
            return not self._knowledge.is_complete(self._call)
        # Several runs do not hit on one label by chance. They do on the obvious name for a file.
        is_label = agreeing > 1 or self._suite[path].strings_passed[value] > 1
        return is_label and not names(path, keys.MADE_UP | keys.SEARCH)

    def fixes_text(self, path: str, text: str) -> bool:
        """Words are a value if the user dictated them, a schema lists them, or they were copied whole."""
        if "enum" in self._declared(path):
            return True
        if has_free_key(path):
            return any(quote + text.lower() in self._asked_in_lower_case for quote in _OPENING_QUOTES)
        return self._was_told(text)

    def fixes_clock(self, value: Any) -> bool:
        """Where only the day was given, the time of day is the model's own."""
        parts = day_and_clock(value)
        return not parts or self._may_name(_A_TIME) or self._was_told(parts[1])

    def fixes_year(self, value: Any) -> bool:
        """A model that is not told the year takes the one in which it was trained."""
        return not is_iso_day(value) or self._was_told(value[:4])

    def cannot_do_without(self, path: str, value: Any) -> bool:
        """Whether leaving the argument out loses something. A tool has defaults for its options."""
        if type(value) is bool or names(path, keys.OPTIONAL) or self._declared(path).get("default") == value:
            return False
        return is_id(path, value) or (self.was_asked_for(value) and value != 1)

    def was_asked_for(self, value: Any) -> bool:
        text = str(int(value) if type(value) is float and value.is_integer() else value).lower()
        spellings = [re.escape(text[:200]), *(word for word, n in WORD_VALUES.items() if str(n) == text)]
        return bool(re.search(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", self._asked_in_lower_case))

    def _decides_when(self, path: str, value: str, spelt: re.Pattern[str]) -> bool:
        if self._may_name(spelt):
            return True
        # Results are full of dates, so one that is found there may still have been picked at will.
        day, _ = day_and_clock(value) or (value, "")
        if not self._was_told(day) or not self._suite.is_mostly_steady(path):
            return False
        return day != value or self._suite.ungrounded_share(path) <= SLIP_SHARE

    def _may_name(self, spelt: re.Pattern[str]) -> bool:
        """A request in another language may name a day in words that are not known here."""
        return bool(spelt.search(self.asked) or not _ENGLISH.search(self.asked))

    def _was_told(self, text: str) -> bool:
        return self._knowledge.holds(text, self._call)

    def _declared(self, path: str) -> dict[str, Any]:
        return declared_at(self._schema, path)

    @cached_property
    def _schema(self) -> dict[str, Any] | None:
        return schema_for(self._sample, self._call.name)

    @cached_property
    def asked(self) -> str:
        return "\n".join(self._sample.run.inputs)

    @cached_property
    def _asked_in_lower_case(self) -> str:
        return self.asked.lower()
