"""What a team says must hold for its agent, beyond what the baseline shows."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct, convert

from foible.report import Severity


class Tolerance(Struct, frozen=True, kw_only=True):
    """Two numbers are equal if they are within either bound."""

    absolute: float = 0.0
    relative: float = 0.0


class ToolRule(Struct, frozen=True, kw_only=True):
    """Scenario names and argument paths may hold `*`. A path reads `flights[].date`."""

    effect: Literal["read", "write"] | None = None
    required_in: tuple[str, ...] = ()
    forbidden_in: tuple[str, ...] = ()
    only_after: tuple[str, ...] = ()
    """Tools that must each have succeeded in an earlier turn."""
    ignore_args: tuple[str, ...] = ()
    tolerance: Mapping[str, Tolerance] = {}
    severity: Mapping[str, Severity] = {}
    """By kind of finding, for this tool only."""


class Budget(Struct, frozen=True, kw_only=True):
    """Ceilings on the median run of each matching scenario."""

    scenarios: tuple[str, ...] = ("*",)
    latency_ms: float | None = None
    cost_usd: float | None = None


class Expectation(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What every run of each matching scenario must do. A path reads `items[].id` or `items[0].id`."""

    scenarios: tuple[str, ...] = ("*",)
    contains: tuple[str, ...] = ()
    """Texts that the reply holds, as whole words in any letter case."""
    matches: tuple[str, ...] = ()
    """Regular expressions that are found in the reply."""
    fields: Mapping[str, Any] = {}
    """By path, the values in a JSON reply."""
    arguments: Mapping[str, Mapping[str, Any]] = {}
    """By tool and then by path, the values that one successful call passes."""
    max_calls: int | None = None
    """Of tools."""
    max_tokens: int | None = None
    """In and out together."""


def read_expectation(expected: Any) -> Expectation | None:
    """From a scenario's `expected`: a text, several, or the fields by name. Raises ValidationError."""
    given = dict(expected) if isinstance(expected, dict) else {"contains": expected}
    for key in given.keys() & {"contains", "matches"}:
        listed = given[key] if isinstance(given[key], list) else [given[key]]
        spelt = (str(each) if isinstance(each, int | float) else each for each in listed if each is not None)
        given[key] = [each for each in spelt if not isinstance(each, str) or each.strip()]
    read = convert(given, Expectation, strict=False)
    return None if read == Expectation() else read


class Rules(Struct, frozen=True, kw_only=True):
    tools: Mapping[str, ToolRule] = {}
    """By tool name, which may hold `*`."""
    severity: Mapping[str, Severity] = {}
    """By kind of finding."""
    budgets: tuple[Budget, ...] = ()
    expect: tuple[Expectation, ...] = ()
    latency: float = 1.5
    cost: float = 1.25
    outputs: bool = True
    effects: bool = True
    """Whether another value in a write, an early write and a loop break. If not, a value is only changed."""
    tolerate: float = 0.0
    """The share of scenarios, from 0 to 1, whose outcome may be different or worse."""
    error_pattern: str | None = None
    """A regular expression; a tool result in which it is found is an error."""
    redact: tuple[str, ...] = ()
    """Field names and regular expressions that are redacted on both sides before they are compared."""
