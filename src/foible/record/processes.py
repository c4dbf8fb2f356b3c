"""Stop a command together with everything that it started.

The command stays in our process group: in one of its own it would lose Ctrl-C and the terminal's input,
and outlive a `kill -9` of the group. So its descendants are looked up when they have to go.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SECONDS_TO_QUIT = 5
_PROC = Path("/proc")


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Have a request to terminate unwind as Ctrl-C does, unless the program handles or ignores it."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def stop_tree(process: subprocess.Popen[bytes]) -> None:
    """Ask the process and its descendants to quit, and kill those that do not."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        with suppress(OSError):
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        process.kill()
    else:
        living = _with_descendants([process.pid]) or [process.pid]
        try:
            _send(living, signal.SIGTERM)
            deadline = time.monotonic() + _SECONDS_TO_QUIT
            while (living or process.poll() is None) and time.monotonic() < deadline:
                time.sleep(0.05)
                living = _with_descendants(living)
        finally:
            # A second Ctrl-C must not leave them running.
            _send(living, signal.SIGKILL)
            process.kill()
    process.wait()


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _with_descendants(pids: list[int]) -> list[int]:
    """Those that still run. Parents come first, so that a shell does not go on to its next command."""
    parents = {int(pid): int(parent) for pid, state, parent in _processes() if not state.startswith(b"Z")}
    found = [pid for pid in pids if parents.pop(pid, None) is not None]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found


def _processes() -> Iterator[list[bytes]]:
    """The id, state and parent of each. Small Linux images have no ps, and macOS has no /proc."""
    if (_PROC / "self/stat").exists():
        for folder in _PROC.glob("[0-9]*"):
            with suppress(OSError):
                if fields := (folder / "stat").read_bytes().rpartition(b")")[2].split():
                    yield [folder.name.encode(), *fields[:2]]
    else:
        with suppress(OSError):
            listing = subprocess.run(["ps", "-A", "-opid=", "-ostat=", "-oppid="], capture_output=True)
            yield from (line.split() for line in listing.stdout.splitlines())
