"""What a team says must hold for its agent, beyond what the baseline shows."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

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


class Rules(Struct, frozen=True, kw_only=True):
    tools: Mapping[str, ToolRule] = {}
    """By tool name, which may hold `*`."""
    severity: Mapping[str, Severity] = {}
    """By kind of finding."""
    budgets: tuple[Budget, ...] = ()
    latency: float = 1.5
    cost: float = 1.25
    outputs: bool = True
    tolerate: float = 0.0
    """The share of scenarios, from 0 to 1, whose outcome may be different or worse."""
    error_pattern: str | None = None
    """A regular expression; a tool result in which it is found is an error."""
    redact: tuple[str, ...] = ()
    """Field names and regular expressions that are redacted on both sides before they are compared."""
