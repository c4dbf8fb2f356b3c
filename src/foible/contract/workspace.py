"""Where a last run is kept until someone reviews or accepts it, and what was compared in it."""

import hashlib
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from foible.contract import ci_variable
from foible.data.files import locked, reading, write_atomically, writing
from foible.errors import FoibleError
from foible.messages.progress import Progress, no_progress
from foible.report import WHOLE_SUITE, Outcome, Report
from foible.trace.names import WORK_FOLDER
from foible.trace.redact import Redactor

if TYPE_CHECKING:
    from foible.contract.model import Contract
    from foible.settings.check import Live
    from foible.settings.diff import DiffSettings

_LAST = WORK_FOLDER / "last"
_COMPARED = "compared.json"
_REACHED = ".reached"
_BASELINES = ".baselines"
_OVERRIDES = ("latency", "cost", "outputs", "effects", "tolerate")
_WAIT_FOR_AN_ACCEPT = 600
_LONGEST_NAME = 60
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


class Compared(msgspec.Struct):
    """One comparison of a swap, a check or a diff, with all that it takes to make it again."""

    name: str
    """Of the check, or of one of several candidates."""
    before: str
    after: str
    config: str | None = None
    reviews: str | None = None
    margin: float | None = None
    scenarios: list[str] | None = None
    """Both sides were limited to these."""
    settings: dict[str, Any] = {}
    """The fields of `Rules` that the job replaced."""
    rerun: list[str] = []
    suite: list[str] | None = None
    """All the names, where a margin stopped the run early."""
    asked: list[str] | None = None
    """The rows of its file of scenarios, if it had one."""
    stopped: list[str] = msgspec.field(default_factory=lambda: [WHOLE_SUITE])
    """The scenarios that kept it from a pass."""
    judged: dict[str, Outcome] = {}
    """As `Report.judged`."""
    judged_fine: list[str] = []
    """Those that a judge called better or the same."""
    asked_live: list[str] = []
    """Those that could not be played from the baseline."""

    @classmethod
    def of(cls, name: str, settings: "DiffSettings") -> "Compared":
        paths = (settings.before, settings.after, settings.config, settings.reviews)
        before, after, config, reviews = (str(Path(path).absolute()) if path else "" for path in paths)
        return cls(
            name,
            before,
            after,
            config if config and Path(config).exists() else None,
            reviews or None,
            settings.margin,
            None if settings.scenarios is None else sorted(settings.scenarios),
            {key: value for key, value in settings.given().items() if key in _OVERRIDES},
            sorted(settings.rerun),
            None if settings.suite is None else list(settings.suite),
        )


def remember(compared: Sequence[Compared], folder: Path = _LAST) -> None:
    """By default as the last run here. A folder that cannot be written costs no verdict."""
    with suppress(FoibleError):
        write_atomically({folder / _COMPARED: msgspec.json.encode(compared)})
        if folder == _LAST:
            _keep_out_of_git(Path())


def compared_in(folder: Path) -> list[Compared]:
    """That of a swap or of a check. It is empty until the job has ended."""
    try:
        return msgspec.json.decode((folder / _COMPARED).read_bytes(), type=list[Compared])
    except (OSError, msgspec.DecodeError):
        return []


def stamp_of(baseline: Path) -> str:
    if not baseline.is_file():
        return "none"
    with reading(baseline), baseline.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def note_baseline(folder: Path, baseline: Path) -> None:
    """The folder's run is made with the baseline as it is now, or has just been accepted into it."""
    with suppress(FoibleError):
        noted = baselines_of(folder) | {stamp_of(baseline): str(baseline.resolve())}
        write_atomically({folder / _BASELINES: msgspec.json.encode(noted)})


def baselines_of(folder: Path) -> dict[str, str]:
    """The path of each that was noted, by its stamp. A run of an earlier release has none."""
    try:
        return msgspec.json.decode((folder / _BASELINES).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.DecodeError):
        return {}


def note_reached(home: Path, checks: Sequence[str]) -> None:
    """Those to which the `check` under way has come."""
    with suppress(FoibleError):
        write_atomically({home / _LAST / _REACHED: msgspec.json.encode(checks)})


def was_passed_over(home: Path, check: str) -> bool:
    with suppress(OSError, msgspec.DecodeError):
        return check not in msgspec.json.decode((home / _LAST / _REACHED).read_bytes(), type=list[str])
    return False


def last_compared() -> list[Compared]:
    return compared_in(_LAST)


def stopped_before(compared: Collection[Compared]) -> list[str]:
    return sorted({name for each in compared for name in each.stopped})


def file_name(name: str) -> str:
    """A name that every file system takes, and that no other name gets, whatever its letter case."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", name.lower())[:_LONGEST_NAME].strip("-")
    if safe == name and not _RESERVED_ON_WINDOWS.fullmatch(safe):
        return safe
    return f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}".lstrip("-")


@dataclass(frozen=True)
class Workspace:
    """What a check runs with, and the folder that it writes to."""

    name: str
    contract: "Contract"
    config: Path
    """The contract's file, or where it would be. Rulings are kept beside it."""
    home: Path
    """The contract's folder."""
    group: str
    """Tells apart checks of the same name, as in two contracts side by side."""
    accept_command: str
    evidence: bool = False
    seed: int = 0
    live: "Live" = "all"
    progress: Progress = no_progress

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.contract.redact)

    @property
    def folder(self) -> Path:
        return self.home / _LAST / file_name(self.group) / file_name(self.name)

    @property
    def last_run(self) -> Path:
        return self.folder / "run.jsonl"

    @property
    def failures(self) -> Path:
        """Shared by all the checks and tests of its home."""
        return self.home / _LAST / ".failed"

    @property
    def is_complete(self) -> bool:
        """A run that was cut short must never become a baseline."""
        return (self.folder / "complete").exists()

    @property
    def completed_at(self) -> float:
        return (self.folder / "complete").stat().st_mtime

    def mark_complete(self) -> None:
        (self.folder / "complete").touch()

    @property
    def has_passed(self) -> bool:
        return (self.folder / "passed").exists()

    def mark_passed(self) -> None:
        (self.folder / "passed").touch()

    def from_home(self, path: Path) -> Path:
        return path.relative_to(self.home) if path.is_relative_to(self.home) else path.absolute()

    def missing_baseline(self, baseline: Path) -> FoibleError:
        if ci_variable():
            remedy = f"On your own machine, run it, then {self.accept_command}, and commit this file."
        else:
            remedy = f"To make this run the baseline: {self.accept_command}"
        return FoibleError("there is no baseline yet, so nothing was compared.", remedy, file=baseline)

    def how_to_accept(self, report: Report, *, is_whole: bool = True) -> list[str]:
        """A note, where a new baseline would change the report. It mends no broken rule or crash."""
        if all(
            finding.severity == "info" or finding.kind in ("rule_violated", "status_changed")
            for finding in report.findings
        ) and not any(each.after and not each.before for each in report.runs or ()):
            return []
        where = ", run it on your own machine, then" if ci_variable() else ""
        where = where if is_whole else f", run all of it live{' on your own machine' * bool(where)}, then"
        return [f"If the change is intended{where}: {self.accept_command}"]

    @contextmanager
    def fresh(self, wait_seconds: float = 0) -> Iterator[None]:
        """Forget the last run, and keep other processes out while the next is made."""
        earlier = self.folder.with_name(f"{self.folder.name}.earlier")
        with self.held(wait_seconds):
            with writing(self.last_run):
                shutil.rmtree(earlier, ignore_errors=True)
                if self.folder.exists():
                    self.folder.rename(earlier)
                self.folder.mkdir()
            try:
                yield
            except FoibleError:
                # A run that could not start, as for a fault in a file, costs no earlier one.
                if earlier.exists() and not any(self.folder.glob("*.jsonl")):
                    shutil.rmtree(self.folder)
                    earlier.rename(self.folder)
                    (self.folder / "passed").unlink(missing_ok=True)
                raise
            finally:
                shutil.rmtree(earlier, ignore_errors=True)

    def held(self, wait_seconds: float = 0) -> AbstractContextManager[None]:
        """While it is held, no other process makes or accepts a run here."""
        busy = f"{self.name} is already running in this folder, or being accepted."
        _keep_out_of_git(self.home)
        return locked(
            self.folder.with_suffix(".lock"), FoibleError(busy, "Wait for it to end."), wait_seconds
        )


def accepting(home: Path) -> AbstractContextManager[None]:
    """One accept at a time reads and writes the baselines of a folder's contracts."""
    busy = FoibleError("another foible accept is still running.", "Wait for it to end.")
    return locked(home / _LAST / "accept.lock", busy, _WAIT_FOR_AN_ACCEPT)


def _keep_out_of_git(home: Path) -> None:
    with writing(file := home / _LAST / ".gitignore"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("*\n", encoding="utf-8")
