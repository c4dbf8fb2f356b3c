"""What every kind of check must do, and how it holds a last run against its baseline, as pytest does too."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from foible.contract.baseline import Update, plan_update
from foible.contract.stable import encode, stabilise, stable_runs
from foible.contract.workspace import Workspace, compared_in, stopped_before
from foible.errors import FoibleError
from foible.importers.answer_tables import read_trace_or_table
from foible.messages.phrases import one_line
from foible.report import WHOLE_SUITE, Report
from foible.settings.check import CheckSettings
from foible.settings.diff import ComparisonSettings, DiffSettings
from foible.settings.shared import VerdictSettings
from foible.trace.events import PARTIAL
from foible.trace.read import trace_files
from foible.trace.redact import Redactor
from foible.trace.run import Run

if TYPE_CHECKING:
    from foible.ask.spend import Spend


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
        self.only: Sequence[str] = ()
        """Names or globs of the scenarios to run, if not all."""
        self.stopped: Sequence[str] = ()
        """What kept its last run from a pass."""

    @abstractmethod
    def run(self, workspace: Workspace) -> Report:
        """Leave what was sampled in `workspace.last_run`, mark it complete, and judge it."""

    @abstractmethod
    def plan(self, workspace: Workspace) -> str:
        """What `run` would ask. It leaves the last run alone."""

    def scenario_names(self, workspace: Workspace) -> set[str]:
        """Those that can be run alone."""
        return set()

    def stopped_in(self, workspace: Workspace) -> list[str]:
        if compared := compared_in(workspace.folder):
            return stopped_before(compared)
        return [WHOLE_SUITE] if workspace.folder.exists() and not workspace.has_passed else []

    def recall(self, workspace: Workspace) -> None:
        """Take what is needed of the last run, before it is forgotten."""
        self.stopped = self.stopped_in(workspace)

    def limit(self, settings: CheckSettings, spend: "Spend") -> None:
        """Take over what the command gave for all checks. Those with no limit of cost share `spend`."""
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

    def explain(
        self, workspace: Workspace, baseline: Path, run: Path, only: Collection[str] | None
    ) -> Report | None:
        """How a run differs from the baseline, where that can be said without asking a model."""
        return None


Reader = Callable[[Path], list[Run]]
_logger = logging.getLogger(__name__)


def read_runs(path: Path) -> list[Run]:
    return read_trace_or_table(path).runs


def read_side(path: Path) -> list[Run]:
    """For a copy that is compared in the file's place, and must not pass for whole if the file is not."""
    trace = read_trace_or_table(path)
    for run in trace.runs if trace.left_out else ():
        run.meta = run.meta | {PARTIAL: trace.left_out}
    return trace.runs


def copy_redacted(runs: Iterable[Run], redactor: Redactor, copy: Path) -> Path:
    copy.write_bytes(encode(stable_runs(runs, redactor)))
    return copy


def redacted(workspace: Workspace, path: Path, read: Reader, name: str) -> Path:
    """The file itself, or a copy if it holds what a baseline would not."""
    redactor = workspace.redactor
    if any(map(redactor.secrets.are_in_file, trace_files(path, []))) or (
        redactor and _would_change(read(path), redactor)
    ):
        return copy_redacted(read(path), redactor, workspace.folder / f"redacted-{name}.jsonl")
    return path


def _would_change(runs: list[Run], redactor: Redactor) -> bool:
    return stable_runs(runs, redactor) != stable_runs(runs, Redactor())


def diff_settings(
    workspace: Workspace,
    before: Path,
    after: Path,
    settings: ComparisonSettings | None = None,
    scenarios: Collection[str] | None = None,
    rerun: Collection[str] = (),
) -> DiffSettings:
    """`before` has been through `comparable_baseline`."""
    after = redacted(workspace, after, read_side, "run")
    settings = replace(settings or ComparisonSettings(), config=workspace.config)
    return settings.between(before, after, workspace.contract.rules(), scenarios, rerun=rerun)


def comparable_baseline(workspace: Workspace, baseline: Path, read: Reader) -> Path:
    """A baseline may be older than a rule of redaction."""
    is_first = not (workspace.folder / "redacted-baseline.jsonl").exists()
    comparable = redacted(workspace, baseline, read, "baseline")
    if comparable != baseline and is_first:
        _logger.warning(
            "%s holds values that the contract redacts. Accept it again to remove them.", baseline
        )
    return comparable


def plan_acceptance(
    workspace: Workspace,
    baseline: Path,
    run: Path,
    read: Reader,
    explain: Callable[[Path], Report | None],
    only: Collection[str] | None = None,
    *,
    asked: Collection[str] | None = None,
    rewrite: bool = False,
) -> Update:
    """`explain` says how the run differs from the baseline that it is given, if it can.

    Where it finds the outcome the same, a scenario keeps its runs, unless `rewrite` is set.
    """
    new = stabilise(read(run), workspace.redactor)
    old, report = {}, None
    try:
        if baseline.exists():
            old = stabilise(read(baseline), workspace.redactor)
            report = explain(redacted(workspace, baseline, read, "baseline"))
    except FoibleError as error:
        # Accepting everything is also the way out of a merge conflict, or of renaming every scenario.
        if only is not None and not old:
            raise
        _logger.warning("the two cannot be compared: %s", one_line(str(error).partition("\n")[0], 300))
    return plan_update(baseline, old, new, report, only, asked=asked, keep_alike=bool(report) and not rewrite)
