"""The scenarios that a live run did not pass. The baseline's replies would, so they are not played."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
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
        self._editions = _editions(self._recorded(lambda _: True)) if workspace.failures.exists() else {}
        self.scenarios = {name for name, edition in self._editions.items() if self._has_failed(edition)}

    def withhold_from(self, playback: Playback) -> None:
        if playback.player.asks_live:
            playback.withhold(self.scenarios, "a live run did not pass")

    def note(self, live: Iterable[Run], stopped: Collection[str]) -> None:
        """These runs asked the model, and the rows in `stopped` did not pass."""
        is_whole = self._workspace.live == "all"
        runs = [run for run in live if is_whole or run.scenario in self.scenarios]
        failed = {run.scenario for run in runs if WHOLE_SUITE in stopped or row_of(run.scenario) in stopped}
        recorded = self._recorded(wanted.__contains__) if (wanted := self.scenarios | failed) else {}
        passed = (run for run in runs if run.scenario in recorded and run.scenario not in failed)
        for name, now in stabilise(passed, self._workspace.redactor).items():
            if _open_alike(recorded[name], now):
                del recorded[name]
        self._editions |= _editions(recorded)
        ends = dict.fromkeys(failed & recorded.keys(), _FAILED)
        ends |= dict.fromkeys(self.scenarios - recorded.keys(), _PASSED)
        for name, end in ends.items():
            with writing(file := self._file(self._editions[name])):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(end)
        self.scenarios = set(recorded)

    def _file(self, edition: str) -> Path:
        return self._workspace.failures / edition / digest(self._workspace.group, self._workspace.name)

    def _has_failed(self, edition: str) -> bool:
        """Two tests may have the same runs, and a pass of one says nothing of the other."""
        own = self._file(edition)
        files = [own] if own.exists() else own.parent.glob("*")
        return any(file.read_bytes() != _PASSED for file in files)

    def _recorded(self, is_wanted: Callable[[str], bool]) -> Scenarios:
        with suppress(FoibleError):
            runs = (run for run in read_runs(self._baseline) if is_wanted(run.scenario))
            return stabilise(runs, self._workspace.redactor)
        return {}


def _editions(scenarios: Scenarios) -> dict[str, str]:
    """For each, a digest that changes when it is accepted anew."""
    return {name: digest(*map(behaviour, runs)) for name, runs in scenarios.items()}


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
