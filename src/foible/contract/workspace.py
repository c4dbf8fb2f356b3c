"""Where a check's or a test's last run is kept until someone accepts it."""

import hashlib
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import portalocker

from foible.contract.baseline import ci_variable
from foible.contract.model import Contract
from foible.errors import FoibleError
from foible.files import writing
from foible.progress import Progress, no_progress
from foible.report import Report
from foible.settings.check import Live
from foible.trace.paths import WORK_FOLDER
from foible.trace.redact import Redactor

_LONGEST_NAME = 60
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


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
    contract: Contract
    home: Path
    """The contract's folder."""
    group: str
    """Tells apart checks of the same name, as in two contracts side by side."""
    accept_command: str
    evidence: bool = False
    seed: int = 0
    live: Live = "all"
    progress: Progress = no_progress

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.contract.redact)

    @property
    def folder(self) -> Path:
        return self.home / WORK_FOLDER / "last" / file_name(self.group) / file_name(self.name)

    @property
    def last_run(self) -> Path:
        return self.folder / "run.jsonl"

    @property
    def is_complete(self) -> bool:
        """A run that was cut short must never become a baseline."""
        return (self.folder / "complete").exists()

    @property
    def age(self) -> timedelta:
        """Of a complete run."""
        return timedelta(seconds=time.time() - (self.folder / "complete").stat().st_mtime)

    def mark_complete(self) -> None:
        (self.folder / "complete").touch()

    def from_home(self, path: Path) -> Path:
        return path.relative_to(self.home) if path.is_relative_to(self.home) else path.absolute()

    def missing_baseline(self, baseline: Path) -> FoibleError:
        if ci_variable():
            remedy = f"On your own machine, run it, then {self.accept_command}, and commit this file."
        else:
            remedy = f"To make this run the baseline: {self.accept_command}"
        return FoibleError("there is no baseline yet, so nothing was compared.", remedy, file=baseline)

    def how_to_accept(self, report: Report) -> list[str]:
        """A note, where a new baseline would change the report. It would not mend a broken rule."""
        if all(finding.severity == "info" or finding.kind == "rule_violated" for finding in report.findings):
            return []
        where = ", run it on your own machine, then" if ci_variable() else ""
        return [f"If the change is intended{where}: {self.accept_command}"]

    @contextmanager
    def fresh(self, wait_seconds: float = 0) -> Iterator[None]:
        """Forget the last run, and keep other processes out while the next is made."""
        with writing(self.last_run):
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            (self.home / WORK_FOLDER / "last" / ".gitignore").write_text("*\n", encoding="utf-8")
        lock = portalocker.Lock(self.folder.with_suffix(".lock"), timeout=wait_seconds)
        try:
            lock.acquire()
        except portalocker.LockException:
            raise FoibleError(
                f"{self.name} is already running in this folder.", "Wait for it to end."
            ) from None
        try:
            with writing(self.last_run):
                if self.folder.exists():
                    shutil.rmtree(self.folder)
                self.folder.mkdir()
            yield
        finally:
            lock.release()
