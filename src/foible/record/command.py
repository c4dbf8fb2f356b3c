"""Record a command, run with every SDK's base URL pointing at the proxy."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from foible.errors import FoibleError
from foible.record.open_runs import Listener
from foible.record.options import RecordOptions
from foible.record.processes import stop_tree, termination_as_interrupt
from foible.record.recording import Recording
from foible.record.summary import Summary
from foible.spelling import front_end

_STANDARD_ERROR = 2


def record_command(
    command: Sequence[str],
    out: str | PathLike[str],
    options: RecordOptions = RecordOptions(),  # noqa: B008 (frozen)
    *,
    repeat: int = 1,
    env: Mapping[str, str] | None = None,
    cwd: str | PathLike[str] | None = None,
    stdout_to_stderr: bool = True,
    listener: Listener | None = None,
) -> Summary:
    """Run `command` `repeat` times, with `env` added to our environment.

    A crash is a failed run. A recording that is empty, incomplete or never answered raises FoibleError.
    """
    environ = {**os.environ, **(env or {})}
    program = _find(command, environ, cwd)
    with termination_as_interrupt(), Recording(out, options, environ, listener) as recording:
        summary = recording.summary
        environ |= recording.upstreams.variables(recording.url)
        for _ in range(repeat):
            code = _run([program, *command[1:]], environ, cwd, _STANDARD_ERROR if stdout_to_stderr else None)
            recording.settle()
            crash = None
            if code:
                crash = (
                    f"the command {f'was killed by signal {-code}' if code < 0 else f'exited with {code}'}"
                )
                summary.crashes += 1
                summary.note(crash, f"{crash}, which is recorded as a failed run.")
            recording.open_runs.end_all(crash=crash, name=options.run or "command")
    summary.require_usable()
    return summary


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


def _run(
    command: Sequence[str], environ: Mapping[str, str], cwd: str | PathLike[str] | None, stdout: int | None
) -> int:
    try:
        process = subprocess.Popen(command, env=environ, cwd=cwd, stdout=stdout)
    except OSError as error:
        raise FoibleError(
            f"cannot run {command[0]!r}: {error.strerror}.", "For a script, name its interpreter first."
        ) from error
    try:
        return process.wait()
    except BaseException:
        stop_tree(process)
        raise


def _example() -> str:
    forms = {"command line": "-- python agent.py", "contract": "`command: python agent.py`"}
    return forms.get(front_end(), '["python", "agent.py"]')
