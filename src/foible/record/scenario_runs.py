"""Run a command once for each scenario and sample, side by side, each process into a run of its own."""

import json
import logging
import os
import re
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from subprocess import PIPE
from typing import IO, Any
from urllib.parse import quote

from foible.errors import FoibleError
from foible.messages.phrases import counted, one_line
from foible.messages.progress import Progress
from foible.messages.spelling import setting
from foible.record.command import Command, Process
from foible.record.conversations import OpenRun
from foible.record.open_runs import now_ms
from foible.record.recording import Recording
from foible.record.scenarios import Scenario
from foible.trace.events import OWN_PROCESS, Input

_VARIABLES = ("FOIBLE_SCENARIO", "FOIBLE_INPUT", "FOIBLE_TURNS")
_LONGEST_VARIABLE = 32_000 if sys.platform == "win32" else 128_000
"""In bytes. The system starts no process with a longer one."""
_QUIET_AFTER_ECHO, _QUIET, _LONG_QUIET = 0.05, 2, 15
_SECONDS_TO_BEGIN, _SECONDS_TO_LEAVE = 60, 2
_MOST_TAILS = 3
_END_OF_INPUT = re.compile(r"EOF|(?i:end of (?:file|input))|StopIteration|Aborted|AFTER_CLOSE|NoSuchElement")
_FEWEST_WORDS = 3
_TURNS_UNREAD = "Its last turn never reached the model. Read every line of standard input, or FOIBLE_TURNS."
_logger = logging.getLogger(__name__)


Say = Callable[[str], str | None]
"""Gives the application a turn and returns its reply, or None if it has failed or left."""
Script = Callable[[Scenario, Say], dict[str, Any]]
"""Takes the user's part in a scenario, and returns what the run's meta says of the end."""


def begin_run(recording: Recording, scenario: Scenario, **meta: Any) -> OpenRun:
    # With a number of its own, a name such as bug#12 is not taken for sample 12.
    return recording.open_runs.hold(f"{scenario.name}#1", {OWN_PROCESS: True, **scenario.meta, **meta})


class ScenarioRuns:
    def __init__(self, command: Command, recording: Recording, script: Script, *, shows_output: bool) -> None:
        """With `shows_output`, all that a process printed is passed on when it ends."""
        self._command, self._recording, self._script = command, recording, script
        self._shows_output = shows_output
        self._summary = recording.summary
        self._crashes_shown: set[str] = set()

    def run(self, jobs: Sequence[Scenario], concurrency: int, progress: Progress) -> None:
        """After an interruption, the runs under way have no end, so readers leave them out."""
        halt = self._summary.halt
        waiting, running = deque(jobs), dict[Future[str | None], _Attempt]()
        progress(0, len(jobs))
        with ExitStack() as threads:
            pool = ThreadPoolExecutor(concurrency, "foible-agent")
            # One may be waiting for the user's model, which is stopped later.
            threads.callback(pool.shutdown, wait=False)
            try:
                while running or (waiting and not halt.reason):
                    while waiting and len(running) < concurrency and not halt.reason:
                        parts = waiting.popleft(), self._command, self._recording
                        attempt = _Chat(*parts, self._script) if parts[0].user else _Attempt(*parts)
                        halt.stoppers[attempt.run.name] = attempt.process.stop_soon
                        running[pool.submit(attempt.wait)] = attempt
                    # Only this thread ends a run: Ctrl-C kills the processes too, and that is no crash.
                    # Without a timeout, Windows would not let Ctrl-C in.
                    for ended in wait(running, 0.5, FIRST_COMPLETED).done:
                        with running.pop(ended) as attempt:
                            del halt.stoppers[attempt.run.name]
                            if attempt.run.name not in halt.cut_short:
                                self._end(attempt, ended.result())
                        failed = f"{self._summary.failed:,} failed" * bool(self._summary.failed)
                        progress(len(jobs) - len(waiting) - len(running), len(jobs), failed)
            finally:
                with ExitStack() as stack:
                    for attempt in running.values():
                        stack.enter_context(attempt)
                    Process.stop_all([attempt.process for attempt in running.values()])
        halt.check()

    def _end(self, attempt: "_Attempt", crash: str | None) -> None:
        run, open_runs = attempt.run, self._recording.open_runs
        if self._shows_output:
            _pass_on(attempt.stdout, sys.stdout)
            _pass_on(attempt.stderr, sys.stderr, self._recording.redactor.error)
        if crash:
            self._summary.crashes += 1
            crash = self._explain(attempt, crash)
        if run.is_empty and attempt.scenario.turns:
            open_runs.add(run, [Input(content=attempt.scenario.turns[0], ts=now_ms())])
            if not crash:
                self._summary.note("no call", f"{attempt.scenario.name} ended without calling a model.")
        if not (crash or run.error or attempt.scenario.user) and _stopped_early(attempt.scenario, run):
            attempt.meta["unfinished"] = _TURNS_UNREAD
            self._summary.note("turns", f"{attempt.scenario.name}: {_TURNS_UNREAD}")
        open_runs.end(run, crash, attempt.meta)

    def _explain(self, attempt: "_Attempt", crash: str) -> str:
        """Show the first few crashes, and return this one's reason with the last thing that it printed."""
        lines = self._command.last_lines(attempt.stderr, self._recording.redactor)
        reason = f"{crash}: {one_line(lines[-1])}" if lines else crash
        if reason not in self._crashes_shown and len(self._crashes_shown) < _MOST_TAILS:
            self._crashes_shown.add(reason)
            name = self._recording.redactor.error(attempt.scenario.name)
            _logger.warning("%s: %s", name, attempt.process.note(crash))
            for line in [] if self._shows_output else lines:
                _logger.info("  %s", line)
        return reason


class _Attempt(ExitStack):
    """A scenario's process and its run. Its streams are files, which no process can leave hanging."""

    def __init__(self, scenario: Scenario, command: Command, recording: Recording) -> None:
        super().__init__()
        self.scenario, self._recording = scenario, recording
        self.run = begin_run(recording, scenario)
        self.meta: dict[str, Any] = {}
        variables = recording.upstreams.for_a_command(f"{recording.url}/run/{quote(self.run.name, safe='')}")
        with ExitStack() as files:
            stdin, self.stdout, self.stderr = (
                files.enter_context(tempfile.TemporaryFile()) for _ in range(3)
            )
            self.process = self._start(command, variables, stdin)
            self.push(files.pop_all())

    def wait(self) -> str | None:
        crash = self.process.wait()
        self._recording.settle(self.run.id)
        return crash

    def _start(self, command: Command, variables: dict[str, str], stdin: IO[bytes]) -> Process:
        stdin.write(_input_of(self.scenario).encode())
        stdin.seek(0)
        return command.start(
            variables | self._variables(), stdin=stdin, stdout=self.stdout, stderr=self.stderr
        )

    def _variables(self) -> dict[str, str | None]:
        scenario = self.scenario
        texts = scenario.name, _input_of(scenario), json.dumps(scenario.turns, ensure_ascii=False)
        variables: dict[str, str | None] = dict(zip(_VARIABLES, texts, strict=True))
        for variable, text in zip(_VARIABLES, texts, strict=True):
            if "\0" in text or len(text.encode()) > _LONGEST_VARIABLE:
                variables[variable] = None
                self._recording.summary.note(
                    "long input",
                    f"the input of {scenario.name}, of {counted(len(text), 'character')}, does not fit "
                    f"in a variable such as {variable}. The command must read it from standard input.",
                )
        return variables


class _Chat(_Attempt):
    """A process that is given each turn as a line, once it has answered the one before."""

    def __init__(self, scenario: Scenario, command: Command, recording: Recording, script: Script) -> None:
        super().__init__(scenario, command, recording)
        self._command, self._script, self._replies = command, script, 0
        self._printed, self._printed_at = bytearray(), 0.0
        self._has_left = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _start(self, command: Command, variables: dict[str, str], stdin: IO[bytes]) -> Process:
        own = dict.fromkeys(_VARIABLES) | {"FOIBLE_SCENARIO": self.scenario.name, "PYTHONUNBUFFERED": "1"}
        return command.start(variables | own, stdin=PIPE, stdout=PIPE, stderr=self.stderr)

    def wait(self) -> str | None:
        self.meta = self._script(self.scenario, self._say)
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        if not (has_ended := self.process.ending(patience=_SECONDS_TO_LEAVE)):
            Process.stop_all([self.process])
        crash = super().wait()
        if self.meta.get("ending") == "closed" and self._replies < 2 and not (crash or self.run.error):
            del self.meta["ending"]
            self.meta["unfinished"] = "The command did not wait for the user's next line on standard input."
        # Many programs take the end of their input for an error.
        said = self._command.last_lines(self.stderr, self._recording.redactor) if crash and has_ended else []
        is_fault = said and not any(map(_END_OF_INPUT.search, said))
        return crash if self._has_left or is_fault else None

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as pipe, suppress(ValueError):
            while chunk := os.read(pipe.fileno(), 2**16):
                self._printed += chunk
                self._printed_at = time.monotonic()
                self.stdout.write(chunk)

    def _say(self, text: str) -> str | None:
        """The reply is whole once the process has printed the model's words, or has long been quiet."""
        run, busy_at = self.run, time.monotonic()
        run.words = ""
        self._printed.clear()
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.write(" ".join(text.splitlines()).encode(errors="replace") + b"\n")
            self.process.stdin.flush()
        while True:
            if has_ended := self.process.ending(patience=0.01):
                self._reader.join(1)
            if self._recording.has_call_under_way(run.id):
                busy_at = time.monotonic()
            printed = self._printed.decode(errors="replace").strip()
            is_echo = run.words.strip() and "".join(run.words.split()) in "".join(printed.split())
            reply = run.words if is_echo else printed or run.words
            if has_ended and (not run.words or self.process.wait()):
                self._has_left = True
                return None
            quiet = time.monotonic() - max(busy_at, self._printed_at)
            needed = _QUIET_AFTER_ECHO if is_echo else _QUIET if printed and run.words else _LONG_QUIET
            if reply and (has_ended or quiet > needed):
                self._replies += 1
                return None if run.error else reply
            if quiet > _SECONDS_TO_BEGIN and not run.has_called:
                raise FoibleError(
                    f"the command did nothing for {_SECONDS_TO_BEGIN} s after the user's first line.",
                    f"With {setting('user')}, it must answer each line of standard input as it reads it.",
                )


def _stopped_early(scenario: Scenario, run: OpenRun) -> bool:
    """A last turn such as "quit" needs no model, and a tool may end a conversation."""
    heard = len(run.inputs)
    unheard = " ".join(scenario.turns[heard:]).split()
    if not (heard and run.has_called) or (heard > 1 and (run.awaits_tools or len(unheard) < _FEWEST_WORDS)):
        return False
    # It may have sent several as one message, changed in some way.
    later = set(unheard).difference(*map(str.split, scenario.turns[:heard]))
    return 2 * len(later.intersection(" ".join(run.inputs).split())) < len(later)


def _input_of(scenario: Scenario) -> str:
    """Several turns take a line each, as a program that chats in a terminal reads them."""
    if len(scenario.turns) == 1:
        return scenario.turns[0]
    return "".join(" ".join(turn.splitlines()) + "\n" for turn in scenario.turns)


def _pass_on(file: IO[bytes], stream: IO[str], shown: Callable[[str], str] = str) -> None:
    file.seek(0)
    while line := file.readline(2**20):
        text, end, _ = line.decode(errors="replace").partition("\n")
        stream.write(shown(text) + end)
    stream.flush()
