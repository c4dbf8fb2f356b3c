"""The scenarios that a live run did not pass. The baseline's replies would, so they are not played."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from foible.ask.resume import digest
from foible.contract.stable import Scenarios, behaviour, stabilise
from foible.contract.workspace import Workspace
from foible.data.files import writing
from foible.errors import FoibleError
from foible.record.playback.asked import Asked, asked_in
from foible.record.playback.matching import Leeway
from foible.record.servers import SERVERS
from foible.report import WHOLE_SUITE
from foible.trace.run import Run
from foible.wire import APIS
from foible.workflows.checks.base import read_runs
from foible.workflows.playback import Playback
from foible.workflows.sides import row_of

_FAILED, _PASSED = b"failed", b"passed"


class FailedLive:
    """A failure stands until the scenario is accepted anew, or passes live with the baseline's own request.

    It is kept under a digest of the baseline's runs, so it outlasts a new name for the check or the test.
    """

    def __init__(self, workspace: Workspace, baseline: Path) -> None:
        self._workspace, self._baseline = workspace, baseline
        self.scenarios = set(filter(self._has_failed, self._recorded if workspace.failures.exists() else ()))

    def withhold_from(self, playback: Playback) -> None:
        if playback.player.asks_live:
            playback.withhold(self.scenarios, "a live run did not pass")

    def note(self, live: Iterable[Run], stopped: Collection[str]) -> None:
        """These runs asked the model, and the rows in `stopped` did not pass."""
        is_whole = self._workspace.live == "all"
        runs = [run for run in live if is_whole or run.scenario in self.scenarios]
        failed = {run.scenario for run in runs if WHOLE_SUITE in stopped or row_of(run.scenario) in stopped}
        failed = {name for name in failed if name in self._recorded}
        retried = (run for run in runs if run.scenario in self.scenarios and run.scenario not in failed)
        passed = {
            name
            for name, now in stabilise(retried, self._workspace.redactor).items()
            if _open_alike(self._recorded[name], now)
        }
        for name, end in (dict.fromkeys(failed, _FAILED) | dict.fromkeys(passed, _PASSED)).items():
            with writing(file := self._file(name)):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(end)
        self.scenarios = (self.scenarios | failed) - passed

    def _file(self, scenario: str) -> Path:
        """Its folder is another once the scenario is accepted anew."""
        workspace, edition = self._workspace, digest(*map(behaviour, self._recorded[scenario]))
        return workspace.failures / edition / digest(workspace.group, workspace.name)

    def _has_failed(self, scenario: str) -> bool:
        """Two tests may have the same runs, and a pass of one says nothing of the other."""
        own = self._file(scenario)
        files = [own] if own.exists() else own.parent.glob("*")
        return any(file.read_bytes() != _PASSED for file in files)

    @cached_property
    def _recorded(self) -> Scenarios:
        with suppress(FoibleError):
            return stabilise(read_runs(self._baseline), self._workspace.redactor)
        return {}


def _open_alike(recorded: list[Run], live: list[Run]) -> bool:
    """Another model, prompt or server that passes says nothing of the one that failed."""
    leeway, now = Leeway(recorded, live), live[0]
    return any(
        run.meta.get(SERVERS) in (None, now.meta.get(SERVERS))
        and leeway.is_alike(_opening(run), _opening(now))
        for run in recorded
    )


def _opening(run: Run) -> Asked | None:
    return next((asked_in(request) for request in run.requests() if request.api in APIS), None)
