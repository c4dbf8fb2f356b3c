"""A check that the range of answers to a question holds nothing new."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from foible.contract.workspace import Workspace
from foible.report import WHOLE_SUITE, Finding, Report
from foible.settings.explore import ExploreSettings
from foible.workflows.checks._answers import AnswersCheck


class ExploreCheck(AnswersCheck[ExploreSettings]):
    """What is everything that the model says to one question?"""

    kind = "explore"
    settings_type = ExploreSettings

    def analyse(self, workspace: Workspace, settings: ExploreSettings) -> Report:
        from foible.workflows.explore import explore

        if settings.from_file:
            settings = replace(settings, question=workspace.redactor.value(settings.question))
        return explore(settings)

    def run(self, workspace: Workspace) -> Report:
        report = super().run(workspace)
        if self.baseline and not report.error:
            report.notes += workspace.how_to_accept(report)
        return report

    def explain(self, workspace: Workspace, baseline: Path) -> list[Finding]:
        report = self.analyse_file(workspace, workspace.last_run, baseline, judge=None)
        # The answers to all wordings are compared as one.
        return [structs.replace(each, run=WHOLE_SUITE) for each in report.findings if each.severity != "info"]

    def ask(self, workspace: Workspace, baseline: Path | None) -> Report:
        # The baseline knows a redacted question by another text, and its wordings must not be asked.
        is_whole = workspace.redactor.value(self.settings.question) == self.settings.question
        return super().ask(workspace, baseline if is_whole else None)


CHECK = ExploreCheck
