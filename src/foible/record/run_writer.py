"""The runs that are still open, and their way into the trace."""

import time
from collections.abc import Sequence
from typing import Any

from foible.errors import FoibleError
from foible.record.summary import Summary
from foible.trace.events import Event, RunEnd
from foible.trace.names import scenario_of, split_run_id
from foible.trace.write import TraceWriter
from foible.wire.requests import RequestLog

_MOST_SCENARIOS = 10_000


def now_ms() -> int:
    return int(time.time() * 1000)


class OpenRun:
    __slots__ = (
        "awaits_tools",
        "calls",
        "error",
        "held",
        "id",
        "is_empty",
        "lost",
        "name",
        "opening",
        "requests",
    )

    def __init__(self, name: str, opening: int | None = None) -> None:
        self.name = name
        """A scenario, with or without a sample number."""
        self.id: str | None = None
        """None until its first events are in the trace."""
        self.opening = opening
        self.requests = RequestLog()
        self.calls = 0
        self.awaits_tools = False
        self.error: str | None = None
        """Of its last model call."""
        self.is_empty = True
        self.lost = False
        self.held = False
        """Its owner ends it, however long it stays idle."""


class RunWriter:
    """Counts what it stores, and says what it cannot, without ever failing the agent."""

    def __init__(self, writer: TraceWriter, summary: Summary) -> None:
        self._writer = writer
        self._summary = summary
        self._first_models: dict[str, str] = {}

    def store(self, run: OpenRun, events: Sequence[Event], meta: dict[str, Any] | None = None) -> bool:
        run.is_empty = run.is_empty and not events
        try:
            if run.id is None:
                scenario, number = split_run_id(run.name)
                run.id = self._writer.start(
                    scenario, {"source": "record", **(meta or {})}, events, number=number
                )
                self._summary.add_run(scenario)
            else:
                self._writer.append(run.id, events)
        except FoibleError as error:
            self.lose(run, str(error))
            return False
        return True

    def lose(self, run: OpenRun | None, reason: str) -> None:
        self._summary.lost += 1
        self._summary.write_error = reason
        first_line = reason.partition("\n")[0]
        self._summary.note("lost", f"not recorded, though the agent is still served: {first_line}")
        if run:
            # The next request cannot build on one that the trace lacks.
            run.lost, run.requests = True, RequestLog()

    def end(self, run: OpenRun, error: str | None = None) -> None:
        if run.id is None:
            return
        reasons = [error, run.error, "part of this run could not be stored" if run.lost else None]
        error = "; ".join(filter(None, reasons)) or None
        self._summary.failed += error is not None
        self.store(run, [RunEnd(ts=now_ms(), status="error" if error else "ok", error=error)])

    def check_model(self, run: OpenRun, model: str, is_first_call: bool) -> None:
        """An agent may use several models, so one is foreign only if earlier samples did without it."""
        scenario = scenario_of(run.name)
        earlier = self._writer.models(scenario)
        if not earlier and is_first_call and len(self._first_models) < _MOST_SCENARIOS:
            earlier = (self._first_models.setdefault(scenario, model),)
        if earlier and model not in earlier:
            self._summary.note(
                f"mixed {model}",
                f"{self._writer.path} now mixes models in the scenario {scenario}: it holds "
                f"{', '.join(earlier)}, and this adds {model}. Give each model its own file.",
            )
