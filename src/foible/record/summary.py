"""What a recording amounted to, and why it was stopped if it was."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field

from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.messages.spelling import setting
from foible.record.unrecorded import Route, listed
from foible.wire.reply import Reply


class Halt:
    """Stops a recording from inside the proxy, at a request that must not be sent.

    A run that is cut short gets no end: it failed through no fault of the agent or the model.
    """

    def __init__(self) -> None:
        self.reason: FoibleError | None = None
        self.cut_short: set[str | None] = set()
        self.stoppers: dict[str | None, Callable[[], None]] = {}
        """What stops the process behind a run, without waiting. Under None, the one behind all runs."""

    def at(self, run: str | None, reason: FoibleError) -> bool:
        """Whether the process is being stopped. If not, it needs an answer."""
        self.reason = self.reason or reason
        self.cut_short.add(run)
        if stop := self.stoppers.get(run) or self.stoppers.get(None):
            stop()
        return stop is not None

    def check(self) -> None:
        if self.reason:
            raise self.reason


_log = logging.getLogger(__name__)
_MOST_NAMES = 10_000
_MOST_NOTES = 20


class Summary(Struct, kw_only=True):
    path: Path
    runs: int = 0
    failed: int = 0
    """Runs that ended on an error or a crash."""
    exchanges: int = 0
    """Model calls in the trace, failed ones included."""
    answered: int = 0
    """Model calls to which the upstream gave any response."""
    rewritten: int = 0
    unrecorded: int = 0
    """Requests that passed through as they were."""
    left_out: Counter[Route] = field(default_factory=Counter)
    """Those, and the ones that had nowhere to go."""
    unreadable: int = 0
    lost: int = 0
    """Writes that the trace did not take."""
    crashes: int = 0
    scenarios: set[str] = set()
    """The first 10,000."""
    models: set[str] = set()
    """As the requests named them, before any rewriting."""
    unfinished: str | None = None
    """Why the latest run that could not be finished was not."""
    unused_rules: list[str] = []
    """Rules of redaction that hid nothing."""
    last_error: str | None = None
    write_error: str | None = None
    notes: dict[str, str] = {}
    active_at: float = 0
    """When the last model call ended, by the monotonic clock."""
    halt: Halt = field(default_factory=Halt)

    def add_run(self, scenario: str) -> None:
        self.runs += 1
        if len(self.scenarios) < _MOST_NAMES:
            self.scenarios.add(scenario)

    def add_call(self, path: str, status: int | None, reply: Reply) -> None:
        self.exchanges += 1
        self.active_at = time.monotonic()
        self.answered += status is not None
        if reply.error:
            self.last_error = reply.error
            self.unreadable += reply.unreadable
            message = f"a call to {path} failed: {reply.error.rstrip('.')}."
            if reply.unreadable:
                message += " The agent got it unchanged."
            elif status and 300 <= status < 400:
                message += (
                    " A redirect leads the agent past the proxy: "
                    f"give the final address as {setting('target')}."
                )
            self.note(f"error {status} {reply.unreadable}", message)
        elif reply.stop_reason == "queued":
            self.note("queued", "a background response is recorded as queued, without its later result.")

    def note(self, kind: str, message: str) -> None:
        """Say something at once, but only the first time that it happens."""
        if kind not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes[kind] = message
            _log.warning("%s", message)

    def describe(self) -> str:
        failed = f" ({self.failed:,} failed)" if self.failed else ""
        text = f"Recorded {counted(self.exchanges, 'model call')} in {counted(self.runs, 'run')}{failed}"
        text += f" to {self.path}."
        if self.unreadable:
            text += f" {counted(self.unreadable, 'response')} could not be read."
        if self.unrecorded:
            text += f" {counted(self.unrecorded, 'other request')} passed through unrecorded: "
            text += f"{listed(self.left_out)}."
        return text

    def require_whole(self) -> None:
        self.halt.check()
        if self.lost:
            raise FoibleError(
                f"the trace is incomplete, since {counted(self.lost, 'write')} failed. "
                "The agent got every response all the same.",
                self.write_error or "",
            )

    def require_usable(self) -> None:
        self.require_whole()
        if self.exchanges and not self.answered:
            raise FoibleError(
                f"no model call was answered: {self.last_error}.",
                "Check that the server is running, "
                f"and that {setting('target')} or the base-URL variable names it.",
            )
        if self.exchanges:
            return
        if calls := Counter({route: n for route, n in self.left_out.items() if route.is_model_call}):
            raise FoibleError(
                f"nothing was recorded: every model call was left out ({listed(calls)}).",
                "A note above says why. foible record --help names the APIs that it records.",
            )
        if self.unfinished:
            raise FoibleError(f"nothing was recorded. {self.unfinished}")
        if self.crashes:
            raise FoibleError(
                "nothing was recorded: the command failed before it called a model.",
                "Run it without foible to see that it works.",
            )
        others = f" (only {listed(self.left_out)})" if self.left_out else ""
        raise FoibleError(
            f"nothing was recorded: no model call reached the proxy{others}.",
            "The agent must take its base URL from the SDK's variable, such as OPENAI_BASE_URL. "
            f"If its code sets one, remove that and give the address as {setting('target')}.",
        )
