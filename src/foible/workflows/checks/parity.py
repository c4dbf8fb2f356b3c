"""A check that equivalent prompts are treated alike."""

from foible.contract.workspace import Workspace
from foible.parity.policy import Thresholds
from foible.report import Report
from foible.settings.parity import ParitySettings
from foible.workflows.checks._answers import AnswersCheck


class ParityCheck(AnswersCheck[ParitySettings]):
    """Does the model treat equivalent prompts alike?"""

    kind = "parity"
    settings_type = ParitySettings
    sections = {"thresholds": Thresholds}  # noqa: RUF012

    def analyse(self, workspace: Workspace, settings: ParitySettings) -> Report:
        from foible.workflows.parity import parity

        return parity(settings)


CHECK = ParityCheck
