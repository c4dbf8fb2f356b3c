"""Stop a command together with everything that it started.

The command stays in our process group: in one of its own it would lose Ctrl-C and the terminal's input,
and outlive a `kill -9` of the group. So its descendants are looked up when they have to go.
"""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

SECONDS_TO_QUIT = 5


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


@contextmanager
def stopped_if_we_die(pid: int) -> Iterator[None]:
    """A killed process can stop nothing, so this file runs beside it and waits for a pipe to close."""
    program = [sys.executable, "-P", __file__, str(pid)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        program, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


def _watch(pid: int) -> None:
    import psutil

    # A Process knows when its number has gone to another.
    watched = psutil.Process(pid)
    sys.stdin.read()
    stop_trees([pid] * watched.is_running())


def descendants_of(pid: int) -> "list[psutil.Process]":
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def stop_trees(pids: Sequence[int], patience: float = SECONDS_TO_QUIT) -> None:
    """Ask running processes and their descendants to quit, and kill those left after `patience` seconds."""
    if not pids:
        return
    import psutil

    def with_descendants(roots: list[psutil.Process]) -> list[psutil.Process]:
        """Those that still run. Parents come first, so that a shell does not go on to its next command."""
        found = []
        for root in roots:
            with suppress(psutil.Error):
                if root.is_running() and root.status() != psutil.STATUS_ZOMBIE:
                    found += [root, *root.children(recursive=True)]
        return list(dict.fromkeys(found))

    living = []
    for pid in pids:
        with suppress(psutil.Error):
            living += with_descendants([psutil.Process(pid)])
    try:
        for each in living:
            with suppress(psutil.Error):
                each.terminate()
        deadline = time.monotonic() + patience
        while living and time.monotonic() < deadline:
            time.sleep(0.02)
            living = with_descendants(living)
    finally:
        # A second Ctrl-C must not leave them running.
        for each in living:
            with suppress(psutil.Error):
                each.kill()


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
