"""The checks that ask a model, or read its answers from a file: parity and explore."""

import contextlib
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from msgspec import structs

from foible.contract import ci_variable
from foible.contract.stable import run_of
from foible.contract.workspace import Workspace
from foible.messages.phrases import one_line
from foible.messages.spelling import flag
from foible.options import options_of
from foible.parity.policy import Thresholds
from foible.report import WHOLE_SUITE, Finding, Report
from foible.settings.asking import AnswersSettings, PromptSettings
from foible.settings.explore import ExploreSettings
from foible.settings.parity import ParitySettings
from foible.trace.answers import read_answers
from foible.trace.run import Run
from foible.workflows.checks.base import (
    Check,
    comparable_baseline,
    copy_redacted,
)

_Settings = TypeVar("_Settings", bound=AnswersSettings)


class AnswersCheck(Check[_Settings]):
    @abstractmethod
    def analyse(self, workspace: Workspace, settings: _Settings) -> Report:
        """Call the workflow."""

    def run(self, workspace: Workspace) -> Report:
        if workspace.live == "never" and (self.settings.model or self.settings.judge):
            return self._unasked()
        baseline = None
        if self.baseline and self.baseline.exists():
            baseline = comparable_baseline(workspace, self.baseline, self.read)
        elif self.baseline and ci_variable():
            raise workspace.missing_baseline(self.baseline)
        if source := self.settings.from_file:
            copy_redacted(self.read(Path(source)), workspace.redactor, workspace.last_run)
            workspace.mark_complete()
            report = self._at_home(workspace, baseline=baseline)
        else:
            report = self._at_home(workspace, baseline=baseline, out=workspace.last_run)
            workspace.mark_complete()
        if self.baseline and not baseline:
            report.error = str(workspace.missing_baseline(self.baseline))
        return report

    def plan(self, workspace: Workspace) -> str:
        if not self.settings.model:
            return "Would analyse stored answers."
        return self._at_home(workspace, baseline=None, dry_run=True).plan or ""

    def read(self, path: Path) -> list[Run]:
        return [run_of(answer, self.kind) for answer in read_answers(path, where=self.settings.where)]

    def _unasked(self) -> Report:
        cause = "this check needs fresh answers from a model, and none was asked"
        step = f"To ask the model: {flag('live')} changed"
        finding = Finding(
            "warning",
            "not_asked",
            WHOLE_SUITE,
            "model",
            cause,
            {"needs": "model"},
            unconfirmed=True,
            next_step=step,
        )
        return Report(command=self.kind, findings=[finding])

    def _at_home(self, workspace: Workspace, **changes: Any) -> Report:
        """Models such as python:module:function and hf:FOLDER are found from the contract's folder."""
        shared: dict[str, Any] = {"seed": workspace.seed, "progress": workspace.progress}
        shared["redact"] = workspace.contract.redact
        given: dict[str, Any] = (
            self.settings.given() | shared | {"price": workspace.contract.price_list() or None} | changes
        )
        for name, declared in options_of(self.settings_type).items():
            if isinstance(given.get(name), Path) and declared.value.path not in (None, "named"):
                given[name] = workspace.from_home(given[name])
        with contextlib.chdir(workspace.home):
            return self.analyse(workspace, replace(self.settings, **given))


class ParityCheck(AnswersCheck[ParitySettings]):
    """Does the model treat equivalent prompts alike?"""

    kind = "parity"
    settings_type = ParitySettings
    sections = {"thresholds": Thresholds}  # noqa: RUF012

    def analyse(self, workspace: Workspace, settings: ParitySettings) -> Report:
        from foible.workflows.parity import parity

        return parity(settings)

    def read(self, path: Path) -> list[Run]:
        columns = [each.partition("=")[0] for each in self.settings.outcome]
        answers = read_answers(path, where=self.settings.where, outcomes=columns)
        return [run_of(answer, self.kind) for answer in answers]


class ExploreCheck(AnswersCheck[ExploreSettings]):
    """What is everything that the model says to a question, or to each of several?"""

    kind = "explore"
    settings_type = ExploreSettings

    def analyse(self, workspace: Workspace, settings: ExploreSettings) -> Report:
        from foible.workflows.explore import explore

        return explore(settings)

    def run(self, workspace: Workspace) -> Report:
        report = super().run(workspace)
        if self.baseline and not report.error:
            report.notes += workspace.how_to_accept(report)
        return report

    def explain(
        self, workspace: Workspace, baseline: Path, run: Path, only: Collection[str] | None
    ) -> Report:
        unset = dict.fromkeys(["model", "judge", *options_of(PromptSettings)])
        report = self._at_home(workspace, **unset, baseline=baseline, from_file=run)
        changes = [each for each in report.findings if each.severity != "info"]
        for each in changes if report.checks else ():
            each.message = f'"{one_line(each.run, 80)}": {each.message}'
        # The answers to all wordings are compared as one.
        return Report(
            command=self.kind, findings=[structs.replace(each, run=WHOLE_SUITE) for each in changes]
        )
