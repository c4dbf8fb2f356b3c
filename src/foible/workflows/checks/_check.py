"""What every kind of check has, and must do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from foible.contract.workspace import Workspace
from foible.report import Finding, Report
from foible.settings.check import CheckSettings
from foible.settings.verdict import VerdictSettings
from foible.trace.run import Run

_Settings = TypeVar("_Settings", bound=VerdictSettings)


class Check(ABC, Generic[_Settings]):
    """A subclass's docstring is what editors show for its kind."""

    kind: ClassVar[str]
    settings_type: ClassVar[type[VerdictSettings]]
    """Its options are the check's keys."""
    sections: ClassVar[Mapping[str, Any]] = {}
    """The pydantic type of each key whose value has keys of its own."""

    def __init__(self, settings: _Settings) -> None:
        self.settings = settings
        self.baseline: Path | None = getattr(settings, "baseline", None)

    @abstractmethod
    def run(self, workspace: Workspace) -> Report:
        """Leave what was sampled in `workspace.last_run`, mark it complete, and judge it."""

    @abstractmethod
    def plan(self, workspace: Workspace) -> str:
        """What `run` would ask. It leaves the last run alone."""

    def limit(self, settings: CheckSettings) -> None:
        """Take over what the command gave for all checks."""
        own = getattr(self.settings, "max_cost", None)
        asks = any(getattr(self.settings, name, None) for name in ("command", "model", "judge"))
        changes: dict[str, Any] = {}
        if asks and settings.max_cost is not None:
            changes["max_cost"] = settings.max_cost if own is None else min(own, settings.max_cost)
        if settings.shard and getattr(self.settings, "scenarios", None):
            changes["shard"] = settings.shard
        self.settings = replace(self.settings, **changes)

    @abstractmethod
    def read(self, path: Path) -> list[Run]:
        """The runs of a baseline or a last run."""

    def explain(self, workspace: Workspace, baseline: Path) -> list[Finding] | None:
        """How the last run differs from the baseline, where that can be said without asking a model."""
        return None
