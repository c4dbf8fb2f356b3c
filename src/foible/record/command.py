"""Run an agent's command, without a shell and with every SDK's base URL pointing at the proxy."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from foible.data.processes import SECONDS_TO_QUIT, descendants_of, stop_trees
from foible.errors import FoibleError
from foible.messages.spelling import front_end, setting
from foible.record.recording import Recording
from foible.trace.credentials import keys_in_command, scrub
from foible.trace.redact import Redactor

if TYPE_CHECKING:
    import psutil

_STANDARD_ERROR = 2
_TAIL_BYTES, _TAIL_LINES = 4000, 12


class Command:
    def __init__(
        self,
        words: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: str | PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> None:
        """`env` is added to our environment, and `timeout` is in seconds for each process."""
        self.environ = {**os.environ, **(env or {})}
        self._words = [_find(words, self.environ, cwd), *words[1:]]
        self._cwd, self._timeout = cwd, timeout

    def start(
        self,
        variables: Mapping[str, str | None],
        active_at: Callable[[], float] | None = None,
        **streams: Any,
    ) -> "Process":
        """A variable that is None is removed. With `active_at`, the time limit begins anew at that moment."""
        return Process(self._open(self._words, variables, **streams), self._timeout, active_at)

    def start_service(
        self, variables: Mapping[str, str | None], port: str | None, log: IO[bytes]
    ) -> "Process":
        """It has no time limit. A `port` is put in place of {port} in its words, and into PORT."""
        words = [word.replace("{port}", port) for word in self._words] if port else self._words
        variables = {**variables, "PYTHONUNBUFFERED": "1", **({"PORT": port} if port else {})}
        return Process(self._open(words, variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log), None)

    def last_lines(self, file: IO[bytes], redactor: Redactor) -> list[str]:
        """The end of what a process printed, without secrets or what is redacted."""
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        # Half a line could be half a key, which nothing would recognise.
        tail = file.read().decode(errors="replace").split("\n", bool(start))[-1]
        tail = scrub(redactor.secrets.without_known(tail), keys_in_command(self._words))
        return redactor.error(tail).strip().splitlines()[-_TAIL_LINES:]

    def _open(
        self, words: list[str], variables: Mapping[str, str | None], **streams: Any
    ) -> subprocess.Popen[bytes]:
        environ = {name: value for name, value in {**self.environ, **variables}.items() if value is not None}
        try:
            return subprocess.Popen(words, env=environ, cwd=self._cwd, **streams)
        except OSError as error:
            raise FoibleError(
                f"cannot run {words[0]!r}: {error.strerror}.", "For a script, name its interpreter first."
            ) from error


class Process:
    def __init__(
        self,
        process: subprocess.Popen[bytes],
        timeout: float | None,
        active_at: Callable[[], float] | None = None,
    ) -> None:
        self._process, self._timeout, self._active_at = process, timeout, active_at
        self.pid, self.stdin, self.stdout = process.pid, process.stdin, process.stdout
        self.timed_out = False
        self._descendants: list[psutil.Process] = []
        self._ended = threading.Event()
        # Popen's own timeout polls, which would add up to 50 ms to each run.
        self._watchdog = threading.Thread(target=self._watch, args=(time.monotonic(),), daemon=True)
        self._watchdog.start()

    def wait(self) -> str | None:
        """Why it failed, or None if it did not."""
        code = self._process.wait()
        self._ended.set()
        self._watchdog.join()
        if self.timed_out:
            idle = " without a model call" * bool(self._active_at)
            return f"the command was stopped after {self._timeout:g} s{idle}"
        return f"the command {self.ending()}" if code else None

    def ending(self, patience: float = 0) -> str | None:
        """How it ended, or None if it still runs after `patience` seconds."""
        try:
            code = self._process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"

    def note(self, crash: str) -> str:
        advice = f" {setting('timeout')} sets the limit." * self.timed_out
        return f"{crash}, which is recorded as a failed run.{advice}"

    def note_descendants(self) -> None:
        """So that they are stopped with it, even if its death has left them orphans."""
        self._descendants = descendants_of(self._process.pid)

    @staticmethod
    def stop_all(processes: Sequence["Process"], patience: float = SECONDS_TO_QUIT) -> None:
        running = [each._process for each in processes if each._process.poll() is None]
        orphans = [child for each in processes for child in each._descendants if child.is_running()]
        stop_trees([process.pid for process in running] + [child.pid for child in orphans], patience)
        for each in processes:
            each._process.wait()
            each._ended.set()

    def stop_soon(self) -> None:
        threading.Thread(target=Process.stop_all, args=([self],)).start()

    def _watch(self, since: float) -> None:
        while self._timeout and not self._ended.wait(since + self._timeout - time.monotonic()):
            if self._active_at and self._active_at() > since:
                since = self._active_at()
            else:
                self.timed_out = self._process.poll() is None
                Process.stop_all([self])


def record_whole(
    command: Command,
    recording: Recording,
    variables: Mapping[str, str],
    *,
    name: str | None,
    shows_output: bool,
    limits_idle_time: bool,
) -> None:
    """Run a command that goes through its own scenarios. A crash before any is a failed run called `name`."""
    process = command.start(
        {**variables, **recording.upstreams.for_a_command(recording.url)},
        (lambda: recording.summary.active_at) if limits_idle_time else None,
        stdout=None if shows_output else _STANDARD_ERROR,
    )
    recording.summary.halt.stoppers[None] = process.stop_soon
    try:
        crash = process.wait()
    except BaseException:
        Process.stop_all([process])
        raise
    recording.settle()
    recording.summary.halt.check()
    if crash:
        recording.summary.crashes += 1
        recording.summary.note(crash, process.note(crash))
    recording.open_runs.end_all(crash=crash, name=name or "command")


def _find(command: Sequence[str], environ: Mapping[str, str], cwd: str | PathLike[str] | None) -> str:
    """Windows finds a script such as npm.cmd only by its whole name."""
    if not command:
        raise FoibleError("there is no command to run.", f"Give one, such as {_example()}")
    name = command[0]
    is_path = Path(name).name != name
    program = shutil.which(
        str(Path(cwd or "", name).absolute()) if is_path else name, path=environ.get("PATH")
    )
    if program is None:
        raise FoibleError(
            f"cannot run {name!r}: there is no such program.",
            f"Give the program and its arguments as separate words, such as {_example()}",
        )
    return program


def _example() -> str:
    forms = {"command line": "-- python agent.py", "contract": "`command: python agent.py`"}
    return forms.get(front_end(), '["python", "agent.py"]')
