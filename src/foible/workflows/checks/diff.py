"""A check that an agent, or a model with its prompts, still behaves as its baseline does."""

import contextlib
import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from foible.ask.resume import REUSED, Earlier
from foible.ask.spend import Spend
from foible.contract import ci_variable
from foible.contract.workspace import Workspace, compared_in, remember
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed
from foible.record.options import RecordOptions
from foible.record.playback.findings import unplayed
from foible.record.servers import SERVERS, has_moved
from foible.report import Report
from foible.settings.check import CheckSettings, DiffCheckSettings
from foible.settings.diff import ComparisonSettings, DiffSettings
from foible.trace.read import trace_files
from foible.trace.run import Run, Trace
from foible.wire.servers import servers_of
from foible.workflows.checks.base import (
    Check,
    comparable_baseline,
    copy_redacted,
    diff_settings,
    read_runs,
    read_side,
)
from foible.workflows.diff import diff
from foible.workflows.failed_live import FailedLive
from foible.workflows.playback import Playback, add_undecided, playback_of, plays, reusable_runs
from foible.workflows.sides import (
    Side,
    compared_of,
    describe_plan,
    names_in,
    require_as_often,
    row_of,
    settle,
)

if TYPE_CHECKING:
    from foible.workflows.agent import Agent, Prompted

_Side = TypeVar("_Side", bound=Side)
_OF_A_REPLAY = ("model", "follow", "tools_by", "target", "key_env", "extra", "retries", "max_cost")
_FREE_SETTINGS = ("latency", "cost", "outputs", "effects", "reviews")


class DiffCheck(Check[DiffCheckSettings]):
    """What did a change of model, prompt or code break?"""

    kind = "diff"
    settings_type = DiffCheckSettings
    baseline: Path
    _failed_live: FailedLive

    def __init__(self, settings: DiffCheckSettings) -> None:
        super().__init__(settings)
        self._spend = Spend(settings.max_cost)
        self._paid: list[Run] = []
        """What the last run had to ask the model."""
        self._asked_live: list[str] = []
        self._rerun: Collection[str] = ()

    def limit(self, settings: CheckSettings, spend: Spend) -> None:
        given = {name: getattr(settings, name) for name in ("reviews", "margin", "judge", "rubric")}
        changes = {name: value for name, value in given.items() if value is not None}
        changes |= {"tolerate": None} if "margin" in changes else {}
        self.settings = replace(self.settings, **changes)
        super().limit(settings, spend)
        self._spend = spend if self.settings.max_cost is None else Spend(self.settings.max_cost)

    def scenario_names(self, workspace: Workspace) -> set[str]:
        rows = Side(self.settings, workspace.last_run, workspace.contract.redact).scenarios
        if rows is None:
            return names_in(self.baseline, self.settings.trace or workspace.last_run)
        return {each.name for each in rows}

    def recall(self, workspace: Workspace) -> None:
        super().recall(workspace)
        self._failed_live = FailedLive(workspace, self.baseline)
        asked = {name for each in compared_in(workspace.folder) for name in each.asked_live}
        asked -= self._failed_live.scenarios
        if asked and workspace.live == "changed" and not self.only:
            with contextlib.suppress(FoibleError):
                self._paid = [run for run in read_runs(workspace.last_run) if run.scenario in asked]

    def run(self, workspace: Workspace) -> Report:
        settings = self.settings
        if not self.baseline.exists() and ci_variable():
            raise workspace.missing_baseline(self.baseline)
        if settings.user and workspace.live == "never":
            raise FoibleError(
                "a `user` says something new each time, so nothing can be played.", "Run it live."
            )
        if settings.user:
            workspace = replace(workspace, live="all")
        if settings.trace:
            side = self._selected(Side(settings, workspace.last_run, ()))
            copy_redacted(read_side(Path(settings.trace)), workspace.redactor, workspace.last_run)
            self._complete(workspace, side)
            report = self._diff(workspace, side)
        elif settings.follow:
            report = self._follow(workspace, side := self._selected(Side(settings, workspace.last_run, ())))
        elif not settings.command:
            report = self._ask(workspace, side := self._prompted(workspace))
        elif playback := playback_of(workspace, self.baseline, {**os.environ, **settings.env}):
            report = self._play(workspace, side := self._agent(workspace).played_by(playback), playback)
        else:
            report = self._record(workspace, side := self._agent(workspace))
        report.fail_on = settings.fail_on or report.fail_on
        # The last run has the baseline's runs in place of those that were played.
        own = side.stored() if settings.command and not (settings.trace or settings.follow) else []
        side.out = workspace.last_run
        side.add_gaps(report, settings.allow_unrecorded)
        require_as_often(report, own, settings.repeat)
        report.notes += (
            [] if settings.follow else workspace.how_to_accept(report, is_whole=workspace.is_complete)
        )
        self._remember(workspace, side, report)
        return report

    def plan(self, workspace: Workspace) -> str:
        settings = self.settings
        if settings.trace:
            return "Would compare two recorded traces."
        if settings.follow:
            return f"Would follow the baseline {counted(settings.repeat, 'time')} with {settings.model}."
        side = self._agent(workspace) if settings.command else self._prompted(workspace)
        side.out = workspace.folder / "none"
        if workspace.live == "all" or settings.user or not self.baseline.exists():
            sides = [(side, settings.model)]
            return describe_plan(settings, sides, self.baseline, workspace.contract.price_list())
        known = set(filter(side.covers, map(row_of, names_in(self.baseline))))
        rows = known if side.scenarios is None else {each.name for each in side.scenarios}
        plan = f"Would play {counted(len(known & rows), 'scenario')} from the baseline, at no cost"
        if workspace.live == "never":
            return f"{plan}, and ask no model."
        new = f", and for the {counted(len(rows - known), 'new one')}" * bool(rows - known)
        times = counted(settings.repeat, "time")
        return f"{plan}. It asks the model {times} for each whose requests turn out to have changed{new}."

    def read(self, path: Path) -> list[Run]:
        return read_side(path)

    def explain(
        self, workspace: Workspace, baseline: Path, run: Path, only: Collection[str] | None
    ) -> Report:
        """With no judge, since accepting asks no model."""
        given = self.settings.given()
        settings = ComparisonSettings(**{name: given[name] for name in _FREE_SETTINGS if name in given})
        return diff(diff_settings(workspace, baseline, run, settings, only))

    def _record(self, workspace: Workspace, side: Side) -> Report:
        settings = self.settings

        def fill(times: int, only: Collection[str] | None = None) -> None:
            # A model such as python:module:function is found from the contract's folder.
            with contextlib.nullcontext() if settings.command else contextlib.chdir(workspace.home):
                side.fill(times, only)

        fill(settings.repeat)
        self._complete(workspace, side)
        compare = partial(self._diff, workspace, side)
        return settle(compare, fill, samples=settings.repeat, limit=settings.max_repeat)

    def _follow(self, workspace: Workspace, side: Side) -> Report:
        """It is never marked complete: its tools did not run, so it cannot be a baseline."""
        from foible.settings.traces import ReplaySettings
        from foible.workflows.replay import replay

        if workspace.live == "never":
            raise FoibleError(
                "following the baseline asks a model, so nothing can be played.", "Run it live."
            )
        given = {name: value for name, value in self.settings.given().items() if name in _OF_A_REPLAY}
        given |= {"repeat": self.settings.repeat, "price": workspace.contract.price_list() or None}
        trace = self.baseline
        if (named := side.to_compare(trace)) is not None:
            runs = (run for run in read_runs(trace) if run.scenario in named)
            trace = copy_redacted(runs, workspace.redactor, workspace.folder / "followed.jsonl")
        replay(
            ReplaySettings(trace, out=side.out, config=workspace.config, progress=workspace.progress, **given)
        )
        return self._diff(workspace, side)

    def _ask(self, workspace: Workspace, side: "Prompted") -> Report:
        """foible makes the requests itself, so it knows with no playback which of them the baseline holds."""
        if not plays(workspace, self.baseline):
            return self._record(workspace, side)
        paid = copy_redacted(self._paid, workspace.redactor, workspace.folder / "paid.jsonl")
        traces = [file.absolute() for file in trace_files(self.baseline, []) if file.suffix == ".jsonl"]
        if workspace.live == "never":
            side.earlier = Earlier(traces, is_all_there_is=True)
            return self._ask_nobody(workspace, side)
        here, runs = side.marks.get(SERVERS), self.read(self.baseline)
        moved = {run.scenario for run in (*runs, *self._paid) if run.meta.get(SERVERS, here) != here}
        side.earlier = Earlier([*traces, paid.absolute()], withheld=self._failed_live.scenarios | moved)
        report = self._record(workspace, side)
        runs = side.stored()
        self._asked_live = sorted({run.scenario for run in runs})
        report.played = sorted(
            set(self._asked_live) - {run.scenario for run in runs if REUSED not in run.meta}
        )
        return report

    def _ask_nobody(self, workspace: Workspace, side: "Prompted") -> Report:
        """As in playback, the baseline's own runs stand in for a scenario whose request has changed."""
        side.fill(self.settings.repeat)
        runs, redactor = side.stored(), workspace.redactor
        played = {run.scenario for run in runs}
        before = Trace("", [redactor.run(run) for run in self.read(self.baseline)]).scenarios()
        changes = {
            name: unplayed(redactor.run(Run(name, name, {}, [request])), before.get(name, []))
            for name, request in side.unplayed.items()
            if name not in played
        }
        if rows := set(map(row_of, changes)):
            runs += [
                run for name in before if name not in played and row_of(name) in rows for run in before[name]
            ]
            copy_redacted(runs, redactor, workspace.last_run)
        else:
            self._complete(workspace, side)
        report = self._diff(workspace, side)
        add_undecided(report, changes)
        self._asked_live = report.played = sorted(played)
        return report

    def _play(self, workspace: Workspace, agent: "Agent", playback: Playback) -> Report:
        settings, reused = self.settings, self._reused(workspace, agent)
        done = {run.scenario for run in reused}
        playback.limit(lambda name: agent.covers(name) and name not in done)
        playback.withhold_moved(settings.target, agent.environ)
        self._failed_live.withhold_from(playback)

        def record(scenarios: Collection[str] | None) -> None:
            wanted = agent.wanted if scenarios is None else scenarios
            if scenarios is not None and agent.scenarios is None:
                # A scenario may go wrong only after others, and those cost nothing to play.
                wanted = sorted({*scenarios, *playback.played})
            if wanted is None or (wanted := [name for name in wanted if name not in done]):
                with playback.player.excusing(FoibleError):
                    agent.record(1, wanted)

        def compare(rerun: Collection[str]) -> Report:
            playback.write(workspace.last_run, reused)
            return self._diff(workspace, agent, rerun)

        record(None)
        playback.complete(record, settings.repeat)
        limit = settings.max_repeat if playback.player.live else 0
        report = settle(compare, partial(playback.complete, record), samples=settings.repeat, limit=limit)
        playback.explain(report)
        self._asked_live = sorted(playback.asked | done)
        if done:
            report.notes.append(
                f"Reused from the last run, with the same requests: {listed(sorted(done), 5)}."
            )
        if not playback.undecided:
            self._complete(workspace, agent)
        return report

    def _reused(self, workspace: Workspace, agent: "Agent") -> list[Run]:
        if agent.scenarios is None:
            return []
        here = (run for run in self._paid if not has_moved(run, self.settings.target, agent.environ))
        paid = agent.reusable(here, self.settings.max_repeat)
        paid = {name: runs for name, runs in paid.items() if len(runs) >= self.settings.repeat}
        return reusable_runs(paid, agent, workspace.folder, workspace.redactor)

    def _complete(self, workspace: Workspace, side: Side) -> None:
        """As a baseline, a shard would stand for the whole suite."""
        self._remember(workspace, side, None)
        if not side.in_other_shards:
            workspace.mark_complete()

    def _remember(self, workspace: Workspace, side: Side, report: Report | None) -> None:
        compared = compared_of(workspace.name, self._between(workspace, side), side, report, self.stopped)
        compared.asked_live = self._asked_live
        remember([compared], workspace.folder)
        if report and workspace.live != "never" and not (self.settings.trace or self.settings.follow):
            asked = set(self._asked_live)
            live = (run for run in side.stored() if workspace.live == "all" or run.scenario in asked)
            # What a margin or a tolerance lets by has not passed for itself.
            recorded, stopped = report.recorded_names(), set(compared.stopped)
            differing = (each.run for each in report.runs or () if each.outcome in ("different", "worse"))
            let_by = {name for each in differing for name in recorded(each) if row_of(name) not in stopped}
            self._failed_live.note((run for run in live if run.scenario not in let_by), stopped)

    def _between(self, workspace: Workspace, side: Side) -> DiffSettings:
        before, after = self.baseline, Path(self.settings.trace or workspace.last_run)
        if before.exists():
            before = comparable_baseline(workspace, before, self.read)
        prices = workspace.contract.price_list() or None
        settings = replace(self.settings, evidence=workspace.evidence, price=prices)
        return diff_settings(workspace, before, after, settings, side.to_compare(before, after), self._rerun)

    def _diff(self, workspace: Workspace, side: Side, rerun: Collection[str] = ()) -> Report:
        if not self.baseline.exists():
            raise workspace.missing_baseline(self.baseline)
        self._rerun = rerun
        return diff(self._between(workspace, side), self._spend)

    def _selected(self, side: _Side) -> _Side:
        side.select(self.only, names_in(self.baseline) if self.only else ())
        return side

    def _prompted(self, workspace: Workspace) -> "Prompted":
        from foible.workflows.agent import Prompted

        contract = workspace.contract
        settings = replace(self.settings, price=contract.price_list() or None, progress=workspace.progress)
        model, out = settings.applied_to(settings.model or ""), workspace.last_run.absolute()
        side = Prompted(settings, out, model, contract.redact, self._spend)
        if not (model.base_url or model.is_users_own or model.provider == "hf"):
            side.marks = {SERVERS: servers_of(model.api.vendor.configured_url(os.environ), {})}
        return self._selected(side)

    def _agent(self, workspace: Workspace) -> "Agent":
        from foible.workflows.agent import Agent

        settings = self.settings
        options = RecordOptions(
            target=settings.target,
            model=settings.model,
            meter=None if settings.max_cost is None else self._spend,
            **workspace.contract.recording(),
        )
        out, home = workspace.last_run, workspace.home
        return self._selected(
            Agent(settings, out, options, env=settings.env, cwd=home, progress=workspace.progress)
        )
