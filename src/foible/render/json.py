"""Renders a report as JSON."""

from typing import Any

import msgspec

from foible.evidence.parity import ParityEvidence
from foible.messages.escaping import inert_json
from foible.report import FORMAT, Report, RunStats, ScenarioResult

_ONLY_WHEN_SET = (
    "name",
    "title",
    "error",
    "played",
    "answers",
    "coverage",
    "claims",
    "clusters",
    "flagged",
    "evidence",
)
_ALWAYS_NUMBERS = ("inputTokens", "outputTokens", "costUsd", "latencyMs")


def render(report: Report) -> str:
    return inert_json(msgspec.json.format(msgspec.json.encode(_fields(report)), indent=2).decode())


def _fields(report: Report) -> dict[str, Any]:
    fields = {
        "format": FORMAT,
        "command": report.command,
        "verdict": report.verdict,
        "fail_on": report.fail_on,
        "breaking": report.breaking,
        "warnings": report.warnings,
        "info": report.info,
        "findings": report.findings,
        "notes": report.notes,
        "tables": report.tables,
    }
    fields |= {name: value for name in _ONLY_WHEN_SET if (value := getattr(report, name)) not in (None, "")}
    if isinstance(report.evidence, ParityEvidence):
        # The user's own columns may hold ids and addresses.
        fields["evidence"] = msgspec.structs.replace(report.evidence, rows=[])
    if report.net or report.command in ("diff", "swap"):
        fields["net"] = report.net
    if report.unchecked:
        fields["unchecked"] = report.unchecked
    if report.runs is not None:
        fields["runs"] = [_scenario(result) for result in report.runs]
    if report.checks is not None:
        fields["checks"] = [_fields(check) for check in report.checks]
    return fields


def _scenario(result: ScenarioResult) -> dict[str, Any]:
    sides = {"before": result.before, "after": result.after}
    fields = {"run": result.run, "outcome": result.outcome, "findings": result.findings}
    told = ("input", "decided_by", "reason", "tied", "columns", "recorded_as", "started_by")
    fields |= {name: value for name in told if (value := getattr(result, name))}
    return fields | {name: _side(stats) for name, stats in sides.items() if stats}


def _side(stats: RunStats) -> dict[str, Any]:
    """Programs written for whatbroke expect these numbers, so `unknown` names the zeros that stand in."""
    fields: dict[str, Any] = msgspec.to_builtins(stats)
    unknown = [name for name in _ALWAYS_NUMBERS if name not in fields]
    return fields | dict.fromkeys(unknown, 0) | {"unknown": unknown}
