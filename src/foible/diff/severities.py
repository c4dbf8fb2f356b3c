"""Give findings the severities that the contract sets."""

from collections.abc import Iterable

from foible.diff.detector import Suite
from foible.report import Finding


def is_about_a_tool(kind: str) -> bool:
    return kind.startswith(("tool_", "rule_"))


def apply_severities(findings: Iterable[Finding], suite: Suite) -> None:
    rules, toolbox = suite.rules, suite.toolbox
    # Before answers were told from wording, one kind stood for both.
    shared = {"answer_changed": level} if (level := rules.severity.get("output_changed")) else {}
    for finding in findings:
        about_a_tool = is_about_a_tool(finding.kind)
        overrides = [rule.severity for rule in toolbox.rules_for(finding.subject) if about_a_tool]
        severity = next(
            (o[finding.kind] for o in (*overrides, rules.severity, shared) if finding.kind in o), None
        )
        # A stricter severity says what matters; it does not make weak evidence strong.
        uncertain = finding.flaky or finding.unconfirmed
        if severity and not (uncertain and severity == "breaking"):
            finding.severity, finding.unconfirmed = severity, False
