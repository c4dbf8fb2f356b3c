"""Record a test, repeat it as often as it asks, and hold it to its baseline."""

import dataclasses
import os
import threading
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest import TestCase

import pytest
from msgspec.structs import replace

from foible.contract.workspace import Compared, Workspace, remember
from foible.data.files import write_atomically
from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.pytest_plugin import BYPASSES, REDACT
from foible.pytest_plugin.verdicts import (
    TO_ACCEPT,
    WAIT_SECONDS,
    baseline_of,
    errors_fail,
    nearby,
    require_pass,
    settings_of,
    workspace_of,
)
from foible.record.playback.findings import runs_in
from foible.record.playback.player import Player
from foible.record.recorder import RecordedRun, Recorder
from foible.record.recording import Recording
from foible.record.scenarios import with_baseline
from foible.record.unrecorded import gaps_in
from foible.report import WHOLE_SUITE, Report, with_unread
from foible.settings.agent import MAX_SAMPLES
from foible.settings.diff import DiffSettings
from foible.trace.tags import remembering
from foible.workflows.checks.base import comparable_baseline, diff_settings, plan_acceptance, read_runs
from foible.workflows.diff import diff
from foible.workflows.failed_live import FailedLive
from foible.workflows.playback import Playback, playback_of
from foible.workflows.sides import compared_of, require_as_often, require_compared, settle

_FAILURES = pytest.StashKey[list[Compared]]()


@contextmanager
def recording(item: pytest.Item) -> Iterator[Recorder]:
    with errors_fail(), ExitStack() as stack:
        if os.environ.get("PYTEST_CURRENT_TEST", "").endswith("(call)"):
            raise FoibleError(
                "foible_recorder was requested after the test began, too late to judge it.",
                "Make it an argument of the test, or of one of its fixtures.",
            )
        if isinstance(getattr(item, "instance", None), TestCase):
            raise FoibleError(
                "foible_recorder cannot tell whether a unittest.TestCase passed.",
                "Make this a plain pytest function, or a method of a plain class.",
            )
        settings, workspace = settings_of(item), workspace_of(item, "pytest")
        workspace = dataclasses.replace(workspace, live=item.config.getoption("foible_live"))
        seen: dict[str, Any] = {}
        item.stash[REDACT] = workspace.redactor.text
        stack.enter_context(workspace.fresh(WAIT_SECONDS))
        playback = playback_of(workspace, nearby(baseline_of(item)), os.environ)
        failed_live = FailedLive(workspace, baseline_of(item))
        if playback:
            playback.withhold_moved(settings.target, os.environ)
            failed_live.withhold_from(playback)
        # The proxy's thread keeps the context that it starts in.
        with remembering(seen):
            recorder = _TestRecorder(
                playback.recording if playback else workspace.last_run,
                playback.player if playback else None,
                target=settings.target,
                model=item.config.getoption("foible_swap") or settings.model,
                **workspace.contract.recording()
                | {"redact": with_baseline(workspace.contract.redact, baseline_of(item))},
            )
        stack.enter_context(recorder)
        item.stash[REDACT] = lambda text: recorder.redactor.shortened(text, seen)
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        for variable, value in (recorder.env | (playback.keys if playback else {})).items():
            environment.setenv(variable, value)
        # A fixture's teardown could only make the test an error. Around the call, a finding fails it.
        judge = _Judge(item, workspace, recorder, settings.repeat, playback, failed_live)
        item.config.pluginmanager.register(judge)
        stack.callback(item.config.pluginmanager.unregister, judge)
        yield recorder
        judge.require_no_later_call()


class _TestRecorder(Recorder):
    def __init__(self, path: Path, player: Player | None, **options: Any) -> None:
        self._player = player
        super().__init__(path, **options)

    def _start(self) -> Recording:
        self._options = replace(self._options, player=self._player, sees_restarts=True)
        recording = super()._start()
        self.redactor, self.servers = recording.redactor, recording.upstreams.configured.values()
        return recording

    @contextmanager
    def scenario(self, name: str, /, **meta: Any) -> Iterator[RecordedRun]:
        """A client that is built inside the block records into it."""
        with super().scenario(name, **meta) as run:
            os.environ.update(run.env)
            try:
                yield run
            finally:
                os.environ.update(self.env)


class _Judge:
    def __init__(
        self,
        item: pytest.Item,
        workspace: Workspace,
        recorder: _TestRecorder,
        repeat: int,
        playback: Playback | None,
        failed_live: FailedLive,
    ) -> None:
        self._failed_live = failed_live
        self._item = item
        self._workspace = workspace
        self._recorder = recorder
        self._repeat = self._passes = repeat
        self._playback = playback
        self._rerun: Collection[str] = ()
        self._subtest_failed = False
        self._judged: int | None = None
        """How many model calls there had been when the test passed."""
        self._baseline = baseline_of(item)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._subtest_failed |= report.failed

    # Innermost, so that capture, timeouts and the like also cover the repeats.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        try:
            yield from self._call()
        except (Exception, pytest.fail.Exception):
            self._note_live(has_failed=True)
            raise
        self._note_live(has_failed=self._subtest_failed)
        self._judged = self._recorder.summary.exchanges

    def require_no_later_call(self) -> None:
        self._recorder.end_runs()
        if self._judged is not None and (late := self._recorder.summary.exchanges - self._judged):
            raise FoibleError(
                f"{counted(late, 'model call')} came after the test was judged, and went uncompared.",
                "Make such calls in the test, and not in a fixture's teardown.",
            )

    def _note_live(self, *, has_failed: bool) -> None:
        """A test fails as a whole, also by its own assertions."""
        playback = self._playback
        if self._workspace.live != "never" and (has_failed or self._failed_live.scenarios):
            with errors_fail():
                self._recorder.end_runs()
                runs = runs_in(self._recorder.summary.path)
                live = (run for run in runs if not playback or run.scenario in playback.player.live)
                self._failed_live.note(live, [WHOLE_SUITE] * has_failed)

    @contextmanager
    def _one_pass(self) -> Iterator[None]:
        """pytest only warns of a crash in a thread, and the run would look whole."""
        crashes: list[threading.ExceptHookArgs] = []
        excusing = self._playback.player.excusing(Exception) if self._playback else nullcontext()
        with excusing, pytest.MonkeyPatch.context() as patch:
            patch.setattr(threading, "excepthook", crashes.append)
            try:
                yield
            finally:
                for error in (each.exc_value for each in crashes if isinstance(each.exc_value, Exception)):
                    error.add_note("foible: this ended a thread of the test.")
                    raise error

    def _call(self) -> Generator[None, None, None]:
        with self._one_pass():
            yield
        with errors_fail():
            self._recorder.end_runs()
            if self._playback:
                if not self._playback.player.refused:
                    self._require_traffic()
                self._playback.complete(lambda _: self._run_again(1), self._repeat)
            else:
                self._require_traffic()
                self._run_again(self._repeat - 1)
            settings = settings_of(self._item)
            servers = [settings.target, *self._recorder.servers]
            self._item.stash[BYPASSES].require_none(servers, settings.allow_unrecorded)
            if self._subtest_failed:
                return
            if self._item.config.getoption("foible_accept") and not (
                self._playback and self._playback.undecided
            ):
                self._accept()
            else:
                require_pass(self._item, with_unread(self._compare))

    def _run_again(self, times: int) -> None:
        for _ in range(times):
            with self._one_pass():
                self._item.runtest()
            self._recorder.end_runs()
        self._recorder.summary.require_whole()

    def _require_traffic(self) -> None:
        summary = self._recorder.summary
        if not summary.runs:
            raise FoibleError(
                "nothing was recorded: no model call reached foible_recorder.",
                "Build the client after the fixture starts: in the test, or in a fixture that uses it. "
                "Or give the client foible_recorder.openai_base_url.",
            )
        if summary.exchanges:
            summary.require_usable()
        for run in read_runs(summary.path):
            if not (run.events or run.error):
                raise FoibleError(
                    f"nothing was recorded in the scenario {run.scenario}.",
                    "Build the client inside its with block, or give it that run's openai_base_url.",
                )

    def _between(self, baseline: Path) -> DiffSettings:
        if self._playback:
            self._playback.write(self._workspace.last_run)
        return diff_settings(
            self._workspace, nearby(baseline), nearby(self._workspace.last_run), rerun=self._rerun
        )

    def _diff(self, baseline: Path, rerun: Collection[str] = ()) -> Report:
        self._rerun = rerun
        return diff(self._between(baseline))

    def _fill(self, total: int, _: object) -> None:
        """The whole test runs again, whichever of its scenarios is in doubt."""
        self._run_again(total - self._passes)
        self._passes = max(self._passes, total)

    def _compare(self) -> Report:
        if not self._baseline.exists():
            raise self._workspace.missing_baseline(nearby(self._baseline))
        baseline = comparable_baseline(self._workspace, self._baseline, read_runs)
        report = settle(
            lambda rerun: self._diff(baseline, rerun),
            self._fill,
            samples=self._repeat,
            # Only a test that asks for repeats is known to be safe to run again.
            limit=MAX_SAMPLES if self._repeat > 1 else 0,
        )
        report.notes += self._workspace.how_to_accept(report)
        if self._playback:
            self._playback.explain(report)
        require_compared(report, read_runs(self._workspace.last_run))
        require_as_often(report, runs_in(self._recorder.summary.path), self._repeat)
        report.add_unchecked(
            gaps_in(self._recorder.summary.left_out, settings_of(self._item).allow_unrecorded)
        )
        report.fail_on = settings_of(self._item).fail_on
        if report.verdict != "pass":
            self._remember(compared_of(self._item.nodeid, self._between(baseline), None, report))
        return report

    def _remember(self, compared: Compared) -> None:
        """For foible review, with the other tests that have failed since this process began."""
        failures = self._item.config.stash.setdefault(_FAILURES, [])
        failures.append(compared)
        remember(failures)

    def _accept(self) -> None:
        baseline = nearby(self._baseline)
        workspace = self._workspace
        if self._playback:
            self._playback.write(workspace.last_run)
        update = plan_acceptance(workspace, baseline, workspace.last_run, read_runs, self._diff)
        if update.refused:
            raise FoibleError(
                "this run would make a worse baseline, so it is not accepted.", update.describe()
            )
        if update.is_needed:
            self._item.stash[TO_ACCEPT] = update
            write_atomically({(baseline := workspace.folder / "accepted.jsonl"): update.content})
        # A new baseline does not excuse a broken rule.
        require_pass(self._item, self._diff(baseline))
