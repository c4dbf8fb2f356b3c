"""A check that equivalent prompts are treated alike."""

from pathlib import Path

from foible.contract.stable import run_of
from foible.contract.workspace import Workspace
from foible.parity.policy import Thresholds
from foible.report import Report
from foible.settings.parity import ParitySettings
from foible.trace.answers import read_answers
from foible.trace.run import Run
from foible.workflows.checks._answers import AnswersCheck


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


CHECK = ParityCheck
