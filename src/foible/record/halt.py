"""Stop a recording from inside the proxy, at a request that must not be sent."""

from collections.abc import Callable

from foible.errors import FoibleError


class Halt:
    """A run that is cut short gets no end: it failed through no fault of the agent or the model."""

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
