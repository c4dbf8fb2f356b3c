"""Reads the outcomes that a user declared, for diff and for parity, each as a number, a choice or JSON."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from foible.data.declared_outcome import DeclaredOutcome
from foible.data.patterns import UserPattern
from foible.messages.phrases import one_line
from foible.outcome.structured import json_in
from foible.tables import column_name
from foible.text.numbers import MEASURES, Number, find_numbers, locale_of, read_number
from foible.text.sentences import plain, strip_thinking
from foible.text.words import stem
from foible.trace.events import ToolCall

YES, NO = "yes", "no"

_LONGEST = 300
_RANGE = re.compile(r"(.*\d\w?) ?(?:[-–—~]|to) ?(\D{0,3}\d.*)")
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
_SYNONYMS = {"true": YES, "y": YES, "false": NO, "n": NO}
_TICKS, _CROSSES = "✅✔✓☑👍🟢", "❌❎✖✗✘☒🚫⛔👎🔴"
MARK = re.compile(f"[{_TICKS}{_CROSSES}]")
_STARS = re.compile(r"(?:[★⭐]\ufe0f?|[☆✩]){2,10}|(?:\A|(?<=[:|] ))⭐\ufe0f?(?= ?[.|\n]|\Z)")
_BLANKS = frozenset({"", "na", "n a", "nan", "null", "inf"})
_SPREADSHEET_ERROR = re.compile(r"#(?:[A-Z/0]+[!?]|N/A)")


class Value(NamedTuple):
    choice: str
    """In lower case, without punctuation. True is "yes"."""
    number: float | None = None
    unit: str = ""
    """A currency's ISO code, a measure such as % or kg, or the /10 of 7/10."""
    other: float | None = None
    """The number with a decimal comma, where nothing says which mark it has: 1110 for 1.110."""
    locale: str | None = None
    """ "en" or "de", if its spelling can only have a decimal point, or only a decimal comma."""
    clause: tuple[str, ...] | None = None
    """Of a figure in prose: the words that may say what it is of."""

    @property
    def key(self) -> str:
        """The same for "approve" and "Approved"."""
        return self.choice if self.number is not None else " ".join(map(stem, self.choice.split()))

    @property
    def plain(self) -> float | str:
        return self.choice if self.number is None else self.number


def value_of(raw: Any, locale: str | None = None) -> Value | None:
    """Of a JSON value, a cell or a few words. None if it is empty, or is no single value.

    It is a number only if the whole of it is one, or a range: "Error 500" is a choice.
    """
    if isinstance(raw, bool):
        return Value(YES if raw else NO)
    if isinstance(raw, int | float):
        return numeric(raw)
    if not isinstance(raw, str):
        # NumPy's numbers.
        return value_of(raw.item()) if hasattr(raw, "item") else None
    if _SPREADSHEET_ERROR.fullmatch(raw.strip()):
        return None
    text = stars_in_digits(plain(raw[:_LONGEST])).strip()
    if number := read_number(text, locale):
        return value_of_number(number, locale)
    ends = [read_number(end, locale) for end in found.groups()] if (found := _RANGE.fullmatch(text)) else []
    if ends and ends[0] and ends[1] and (middle := middle_of(ends[0], ends[1], locale)):
        return middle
    choice = " ".join(_WORD.findall(text.casefold()))
    if not choice and len(marks := {mark in _TICKS for mark in MARK.findall(text)}) == 1:
        return value_of(marks.pop())
    return None if choice in _BLANKS else Value(_SYNONYMS.get(choice, choice))


def stars_in_digits(text: str) -> str:
    """★★☆☆☆ and ⭐⭐ are both 2/5."""

    def rating(stars: re.Match[str]) -> str:
        full, empty = (sum(map(stars[0].count, kind)) for kind in ("★⭐", "☆✩"))
        return f" {full}/{full + empty if empty else 5 if full <= 5 else 10} "

    return _STARS.sub(rating, text)


def value_of_number(number: Number, locale: str | None) -> Value | None:
    """`locale` is the one that it was read in."""
    if number.out_of:
        return numeric(round(float(number.value * number.out_of), 9), f"/{number.out_of}")
    unit = number.unit if number.unit in MEASURES or number.unit[:3].isupper() else ""
    amount, other = number.value, number.other
    # Models mix conventions, and money seldom has three decimals: $1,200 and 1.200 € are alike in any text.
    is_unsure = unit[:3].isupper() and unit[:3].isalpha() and locale != "en"
    if is_unsure and (either := read_number(number.text)) and either.other:
        amount, other = max(either.value, either.other, key=abs), None
    value = numeric(float(amount), unit)
    return value and value._replace(other=(other and float(other)) or None, locale=locale_of([number.text]))


def middle_of(start: Number, end: Number, locale: str | None) -> Value | None:
    """Of a range, whose end may have the scale and the unit of both: $50-60k."""
    low, high = value_of_number(start, locale), value_of_number(end, locale)
    if not (low and high) or low.number is None or high.number is None:
        return None
    least = low.number
    if start.text[-1].isdigit() and not end.text[-1].isdigit():
        while 0 < 1000 * least <= high.number:
            least *= 1000
    short, unit = sorted((low.unit, high.unit), key=len)
    return (
        numeric((least + high.number) / 2, unit) if least <= high.number and unit.startswith(short) else None
    )


def numeric(number: float, unit: str = "") -> Value | None:
    """Past 1e100, squares and sums would overflow."""
    return Value(f"{number:.15g}", float(number), unit) if abs(number) < 1e100 else None


_BESIDE = 24
compiled = lru_cache(maxsize=256)(UserPattern)


class Read(NamedTuple):
    """A value, or why there is none."""

    value: Any = None
    """Any JSON value but null."""
    problem: str = ""
    """A clause, such as `the reply has no field "total"`."""
    raised: bool = False
    """The user's function raised, and `problem` has the exception."""
    around: tuple[str, str] = ("", "")
    """What comes before and after a pattern's group, which may hold a number's currency or scale."""

    @property
    def scalar(self) -> Value | None:
        """As one number or choice, however it was spelt. None for rows, an object or no value."""
        return self.scalar_in(None)

    def scalar_in(self, locale: str | None) -> Value | None:
        value, (before, after) = value_of(self.value, locale), self.around
        if value and value.number is not None and (before or after):
            for number in find_numbers(before + self.value + after, locale):
                if number.start <= len(before) <= number.start + len(number.text) - len(self.value):
                    return value_of_number(number, locale)
        return value


def read_outcome(
    outcome: DeclaredOutcome,
    reply: str,
    prompt: str | None = None,
    tool_calls: Sequence[ToolCall] = (),
    columns: Mapping[str, Any] | None = None,
) -> Read:
    """`columns` are the scenario's, with its `expected`. A `function` must have been imported."""
    text, columns = strip_thinking(reply), columns or {}
    if outcome.field:
        return _found(_at(json_in(text), outcome.field), f'the reply has no field "{outcome.field}"')
    if outcome.pattern:
        return _by_pattern(compiled(outcome.pattern), text)
    if outcome.tool:
        calls = [call for call in tool_calls if call.name == outcome.tool]
        if outcome.argument is None:
            return Read(bool(calls))
        given = _at(calls[-1].args, outcome.argument) if calls else None
        return _found(given, f'no call of {outcome.tool} has "{outcome.argument}"')
    if outcome.column:
        return _found(columns.get(column_name(outcome.column)), f'there is no "{outcome.column}"')
    if callable(outcome.function):
        listed = [{"name": call.name, "arguments": call.args or {}} for call in tool_calls]
        return _by_function(outcome.function, text, {**columns, "prompt": prompt, "tool_calls": listed})
    return Read(problem="it is a question for a judge" if outcome.judge else "its function was not imported")


def with_function(outcome: DeclaredOutcome, load: Callable[[str], Callable[..., Any]]) -> DeclaredOutcome:
    """With its `module:function` imported by `load`."""
    if not isinstance(outcome.function, str):
        return outcome
    return msgspec.structs.replace(outcome, function=load(outcome.function.removeprefix("python:")))


def merit(outcome: DeclaredOutcome, value: Value | None) -> float | None:
    """Higher is better. None if the outcome gives this value no direction."""
    if value is None or not outcome.favourable:
        return None
    if outcome.direction is None:
        return float(any((good := value_of(each)) and good.key == value.key for each in outcome.favourable))
    number = value.number if value.number is not None else {"yes": 1.0, "no": 0.0}.get(value.choice)
    return None if number is None else number if outcome.direction == "high" else -number


def _found(value: Any, problem: str) -> Read:
    return Read(problem=problem) if value is None else Read(value)


def _at(value: Any, path: str) -> Any:
    """A key may differ in letter case, and may itself hold a dot."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    by_folded = {key.strip().casefold(): item for key, item in value.items()}
    steps = path.removeprefix("$.").replace("[", ".").replace("]", "").removeprefix(".").casefold()
    for whole in (path.casefold(), steps):
        if whole in by_folded:
            return value.get(path, by_folded[whole])
    first, dot, rest = steps.partition(".")
    return _at(by_folded.get(first), rest) if dot else None


def _by_pattern(pattern: UserPattern, text: str) -> Read:
    match = pattern.search(text)
    if not pattern.groups:
        return Read(match is not None)
    spans = (match.span(number) for number in range(1, pattern.groups + 1)) if match else ()
    start, end = next((span for span in spans if span[0] < span[1]), (0, 0))
    if not end:
        return Read(problem="the pattern is not found")
    return Read(text[start:end], around=(text[max(0, start - _BESIDE) : start], text[end : end + _BESIDE]))


def _by_function(function: Callable[..., Any], text: str, offered: Mapping[str, Any]) -> Read:
    """A parameter that nothing fills keeps its default, or else is None: a column's cell may be empty."""
    by_name = {column_name(key): value for key, value in offered.items()}
    keywords: dict[str, Any] = {}
    for parameter in _parameters(function):
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords |= offered
        elif parameter.name.lower() in by_name or parameter.default is parameter.empty:
            keywords[parameter.name] = by_name.get(parameter.name.lower())
    try:
        returned = function(text, **keywords)
    except (Exception, SystemExit) as error:
        return Read(problem=f"{type(error).__name__}: {one_line(str(error))}".removesuffix(": "), raised=True)
    try:
        encoded = _as_json(returned)
    except (TypeError, ValueError, RecursionError):
        return Read(problem=f"the function returned a {type(returned).__name__}, which is not JSON")
    return _found(msgspec.json.decode(encoded), "the function returned None")


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Those after the reply that a keyword can fill."""
    try:
        after = list(inspect.signature(function).parameters.values())[1:]
    except ValueError:
        return []
    return [one for one in after if one.kind not in (one.VAR_POSITIONAL, one.POSITIONAL_ONLY)]


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, and a database's rows."""
    return value.tolist() if hasattr(value, "tolist") else list(value)


_as_json = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number", order="deterministic").encode
