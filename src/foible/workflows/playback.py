"""Play recorded runs to an agent first, so that the model is asked only about what has changed."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from foible.ask.resume import REUSED
from foible.contract.stable import stable_runs
from foible.contract.workspace import Workspace
from foible.errors import FoibleError
from foible.messages.spelling import flag, front_end
from foible.record.playback.findings import KIND, as_often, findings_of, named, never_opened, runs_in
from foible.record.playback.logins import made_up_keys
from foible.record.playback.player import Player
from foible.record.servers import has_moved
from foible.report import WHOLE_SUITE, Finding, Report, ScenarioResult, Unchecked
from foible.trace.names import scenario_name
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.run import Run, Trace
from foible.workflows.checks.base import copy_redacted

if TYPE_CHECKING:
    from foible.workflows.agent import Agent

_FROM_THE_ROW = ("expected", "columns")


class Playback:
    """The application is recorded into `recording`, through `player`, with `keys` in its environment."""

    def __init__(
        self,
        baseline: Trace,
        recording: Path,
        redactor: Redactor,
        environ: Mapping[str, str],
        *,
        asks_live: bool,
        error_pattern: str | None = None,
    ) -> None:
        self.recording, self._redactor = recording, redactor
        # A baseline may be older than a rule, which may change its names too.
        runs = redactor.runs(baseline.runs)
        self._baseline = replace(baseline, runs=runs)
        self._before = self._baseline.scenarios()
        self.player = Player(runs, redactor, asks_live=asks_live, error_pattern=error_pattern)
        self.keys = made_up_keys(self.player.apis, environ)
        self._is_wanted: Callable[[str], bool] = lambda _: True
        self._after: dict[str, list[Run]] = {}
        self._changes: dict[str, Finding] = {}

    def limit(self, is_wanted: Callable[[str], bool]) -> None:
        """To the scenarios that this run answers for."""
        self._is_wanted = is_wanted
        self._baseline.runs = [run for run in self._baseline.runs if is_wanted(run.scenario)]
        self._before = self._baseline.scenarios()

    def withhold(self, scenarios: Collection[str], cause: str) -> None:
        """Their recorded replies say nothing of today's, even to the same requests."""
        for name in self._before.keys() & scenarios:
            self._changes[name] = Finding("warning", KIND, name, "request", cause, cause=cause)
            self.player.live.add(name)

    def withhold_moved(self, target: str | None, environ: Mapping[str, str]) -> None:
        """Where no model may be asked, the vendors' variables need not be set."""
        known = environ if self.player.asks_live else None
        moved = {run.scenario for run in self._baseline.runs if has_moved(run, target, known)}
        self.withhold(moved, "the baseline was recorded against another server")

    def complete(
        self, record_once: Callable[[list[str]], object], repeat: int, among: Collection[str] | None = None
    ) -> None:
        """After a first pass, play each sample that is left, and give each changed scenario `repeat` runs."""
        self._review()
        # Some samples may be out of an application's reach, so the number of passes is limited.
        for _ in range(repeat + max(map(len, self._before.values()), default=0)):
            if not (wanted := [name for name in self._wanted(repeat) if among is None or name in among]):
                break
            record_once(wanted)
            self._review()

    @property
    def undecided(self) -> dict[str, Finding]:
        """The scenarios that have changed, and about which no model could be asked."""
        player = self.player
        return {
            name: finding
            for name, finding in self._changes.items()
            if name in player.refused or not player.asks_live
        }

    def write(self, trace: Path, more: Collection[Run] = ()) -> None:
        """A played scenario has the baseline's own runs, and one that was asked has those that were live."""
        self._review()
        for name in sorted(self.asked - self._before.keys() - self._changes.keys()):
            if self._live_runs(name):
                continue
            if name != scenario_name(self._after[name][0].first_input or ""):
                raise FoibleError(
                    f"the baseline has {name} under another name.", "Run it live, and accept it."
                )
            raise FoibleError(
                f"the scenario {name} is named after its first message, which is new in each run.",
                "Give it a name of its own, with the header x-foible-run or a recorder's scenario(). "
                "Then run it live, and accept it.",
            )
        runs = [run for name in self._after if name in self.asked for run in self._live_runs(name)]
        standing = [*self.played, *self.undecided, *self._unreached]
        runs += [self._as_of_today(run) for name in standing for run in self._before.get(name, [])]
        copy_redacted([*runs, *more], self._redactor, trace)

    def unchanged(self) -> list[Run]:
        """The recorded runs of the scenarios whose requests are the same."""
        self._review()
        return [self._as_of_today(run) for name in self.played for run in self._before[name]]

    def without_mended(self, runs: list[Run]) -> list[Run]:
        """Less the scenarios that always crashed and no longer do. A new crash must cost no good run."""
        for name, finding in self._changes.items():
            if finding.kind == "run_failed":
                raise FoibleError(
                    f"in {name}, {finding.cause}", "Mend the application and resume. The stored runs stay."
                )
        mended = {
            name
            for name in self.played
            if all(run.error for run in self._before[name]) and not any(r.error for r in self._after[name])
        }
        return [run for run in runs if run.scenario not in mended]

    def explain(self, report: Report) -> None:
        """Add to the comparison of the last run what was played, what was asked and what was neither."""
        add_undecided(report, self.undecided, asks_live=self.player.asks_live)
        if unreached := self._unreached:
            message = f"The application stopped before {named(unreached)}."
            report.add_unchecked([Unchecked("scenarios", message)])
        if played := self.played:
            report.notes.append(
                f"Played from the baseline, since their requests are the same: {named(played)}. "
                "That cannot show a change at the provider."
            )
        report.notes += self.player.notes()
        causes: dict[str, list[str]] = {}
        for name in self.asked & self._changes.keys():
            causes.setdefault(self._changes[name].cause, []).append(name)
        report.notes += [f"Asked live, since {cause}: {named(names)}." for cause, names in causes.items()]
        report.played = self.played

    @property
    def played(self) -> list[str]:
        heard = self.player.heard
        return [
            name
            for name, runs in self._after.items()
            if name in self._before and name not in self._changes and any(run.id in heard for run in runs)
        ]

    @property
    def asked(self) -> set[str]:
        return self._after.keys() - self.played - self.undecided.keys()

    @property
    def _unreached(self) -> list[str]:
        """A refused request may have ended the application. Otherwise a scenario that never ran is gone."""
        undecided = self.undecided
        return [name for name in self._before if undecided and name not in self._after | undecided]

    def _review(self) -> None:
        self._after = Trace(
            "", [run for run in runs_in(self.recording) if self._is_wanted(run.scenario)]
        ).scenarios()
        still_played = [
            run for runs in self._after.values() for run in runs if run.scenario not in self._changes
        ]
        self._changes = findings_of(self.player, self._baseline, still_played) | self._changes
        for name, runs in self._after.items():
            if name in self._changes:
                continue
            is_due = len(runs) >= len(self._before.get(name, ()))
            unopened = never_opened(self.player, name, len(runs)) if is_due else None
            if finding := unopened or as_often(self.player, name, runs):
                self._changes[name] = finding
        if self.player.asks_live:
            self.player.live.update(self._changes, self._after.keys() - self._before.keys())

    def _as_of_today(self, run: Run) -> Run:
        """What a scenario expects may have been edited, and the played replies are held to that."""
        now = self._after.get(run.scenario, [run])[-1].meta
        meta = run.meta | {name: now.get(name) for name in _FROM_THE_ROW}
        return replace(run, meta={name: value for name, value in meta.items() if value is not None})

    def _live_runs(self, name: str) -> list[Run]:
        """A run that began on played replies lacks the reasoning and the ids that a provider expects back."""
        heard = self.player.heard
        return [run for run in self._after[name] if not (run.id in heard and heard[run.id].sources)]

    def _wanted(self, repeat: int) -> list[str]:
        unplayed = [name for name in self.played if not all(c.plays for c in self.player.by_scenario[name])]
        return sorted(
            [name for name in self.asked if len(self._live_runs(name)) < repeat]
            + [name for name in unplayed if len(self._after[name]) < len(self._before[name])]
        )


def add_undecided(report: Report, undecided: Mapping[str, Finding], *, asks_live: bool = False) -> None:
    """The scenarios that have changed, and about which no model could be asked, do not pass."""
    results = {result.run: result for result in report.runs or ()}
    for name, change in undecided.items():
        finding = change if change.kind != KIND else _unconfirmed(change, asks_live)
        report.findings.insert(0, finding)
        if name not in results and name != WHOLE_SUITE and report.runs is not None:
            report.runs.append(results.setdefault(name, ScenarioResult(name, [])))
        if result := results.get(name):
            result.findings.insert(0, finding)
            result.outcome = "unknown"
    if undecided and report.net and report.net.verdict in (None, "pass"):
        # The baseline's own runs stand in for these, so the estimate says nothing of them.
        report.net = replace(report.net, verdict="inconclusive") if report.net.verdict else None


def _unconfirmed(change: Finding, asks_live: bool) -> Finding:
    step = f"To ask the model: {'--foible-live' if front_end() == 'pytest' else flag('live')} changed"
    if asks_live:
        step = "To ask the model, set the provider's key in the environment."
    detail = change.detail | {"needs": "model"}
    return replace(change, severity="warning", unconfirmed=True, next_step=step, detail=detail)


def reusable_runs(
    paid: Mapping[str, list[Run]], agent: "Agent", folder: Path, redactor: Redactor
) -> list[Run]:
    # Whatever is wrong here, the live run will say.
    with suppress(FoibleError):
        stable = stable_runs(unchanged_runs(paid, agent, folder, redactor), redactor)
        return [replace(run, meta=run.meta | {REUSED: True}) for run in stable]
    return []


def unchanged_runs(
    paid: Mapping[str, list[Run]], agent: "Agent", folder: Path, redactor: Redactor, *, resumes: bool = False
) -> list[Run]:
    """Those of the runs whose scenario still makes the same requests. No model is asked.

    A job that `resumes` passes on the requests that are never recorded, and already accounts for them.
    """
    if not paid:
        return []
    trace = Trace("", [run for runs in paid.values() for run in runs])
    playback = Playback(trace, folder / ".played.jsonl", redactor, agent.environ, asks_live=False)
    playback.recording.unlink(missing_ok=True)
    playback.player.passes_on = resumes
    agent = agent.played_by(playback)
    agent.say_again({name: runs[0].inputs for name, runs in paid.items()})
    try:
        with _quietly(), playback.player.excusing(FoibleError):
            agent.record(1, None if agent.scenarios is None else paid.keys())
        runs = playback.unchanged()
        if resumes:
            runs = playback.without_mended(runs)
    finally:
        playback.recording.unlink(missing_ok=True)
    # A command that goes through its own scenarios cannot be made to run just the rest.
    is_partial = agent.scenarios is None and (playback.undecided or playback.player.refused)
    has_gaps = not resumes and any(gap.blocks for gap in agent.unchecked(()))
    return [] if is_partial or has_gaps else runs


@contextmanager
def _quietly() -> Iterator[None]:
    logger = logging.getLogger("foible.record")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def plays(workspace: Workspace, baseline: Path) -> bool:
    """False where every scenario asks the model."""
    if workspace.live == "never" and not baseline.exists():
        raise FoibleError(
            "there is no baseline yet, so nothing can be played.",
            "Run it live first, and accept it.",
            file=baseline,
        )
    return workspace.live != "all" and baseline.exists()


def playback_of(workspace: Workspace, baseline: Path, environ: Mapping[str, str]) -> Playback | None:
    if not plays(workspace, baseline):
        return None
    recording, asks_live = workspace.folder / "played.jsonl", workspace.live == "changed"
    trace, pattern = read_trace(baseline), workspace.contract.error_pattern
    return Playback(trace, recording, workspace.redactor, environ, asks_live=asks_live, error_pattern=pattern)
