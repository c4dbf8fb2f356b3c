"""A check that an agent still behaves as its baseline does."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from foible.contract.baseline import ci_variable
from foible.contract.workspace import Workspace
from foible.record.options import RecordOptions
from foible.report import Finding, Report
from foible.settings.agent import DiffCheckSettings
from foible.trace.read import read_trace
from foible.trace.run import Run
from foible.workflows.checks._check import Check
from foible.workflows.checks._comparing import comparable_baseline, copy_redacted, diff_alike, read_runs
from foible.workflows.settle import settle

if TYPE_CHECKING:
    from foible.workflows.agent import Agent


class DiffCheck(Check[DiffCheckSettings]):
    """What did a change of model, prompt or code break?"""

    kind = "diff"
    settings_type = DiffCheckSettings
    baseline: Path

    def run(self, workspace: Workspace) -> Report:
        settings = replace(self.settings, evidence=workspace.evidence)
        if not self.baseline.exists() and ci_variable():
            raise workspace.missing_baseline(self.baseline)
        after, left_out = Path(settings.trace or workspace.last_run), []
        agent = None if settings.trace else self._agent(workspace)
        if settings.trace:
            trace = read_trace(settings.trace)
            copy_redacted(trace.runs, workspace.redactor, workspace.last_run)
            left_out = trace.notes
        if agent:
            agent.record(settings.repeat)
        workspace.mark_complete()
        if not self.baseline.exists():
            raise workspace.missing_baseline(self.baseline)
        before = comparable_baseline(workspace, self.baseline, self.read)
        report = settle(
            lambda: diff_alike(workspace, before, after, workspace.contract.rules(), settings),
            lambda scenarios, times: agent and agent.record(times, scenarios),
            samples=settings.repeat,
            limit=0 if settings.trace else settings.max_repeat,
        )
        report.notes += [note for note in left_out if note not in report.notes]
        report.notes += workspace.how_to_accept(report)
        return report

    def read(self, path: Path) -> list[Run]:
        return read_runs(path)

    def explain(self, workspace: Workspace, baseline: Path) -> list[Finding]:
        return diff_alike(
            workspace, baseline, workspace.last_run, workspace.contract.rules(), self.settings
        ).findings

    def _agent(self, workspace: Workspace) -> "Agent":
        from foible.workflows.agent import Agent

        contract = workspace.contract
        options = RecordOptions(
            target=self.settings.target,
            model=self.settings.model,
            redact=contract.redact,
            prices=contract.price_list(),
            error_pattern=contract.error_pattern,
        )
        return Agent(
            self.settings,
            workspace.last_run,
            options,
            env=self.settings.env,
            cwd=workspace.home,
            progress=workspace.progress,
        )


CHECK = DiffCheck
