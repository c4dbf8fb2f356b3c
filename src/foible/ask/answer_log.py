"""The answers of a session in its trace: written as they arrive, and handed out again on a resume."""

from collections import defaultdict, deque
from typing import Any

from foible.ask.backend import Completion
from foible.ask.resume import Stored
from foible.trace.answers import Answer, answer_of
from foible.trace.events import FORMAT, Event, Input, Output, RunEnd, ToolCall
from foible.trace.redact import Redactor
from foible.trace.run import Run


class AnswerLog:
    """Runs are matched to prompts by the digest in `meta.asked`."""

    def __init__(self, stored: Stored, redactor: Redactor | None) -> None:
        self._writer = stored.writer()
        self._redactor = redactor or Redactor()
        self._positions = {run.id: position for position, run in enumerate(stored.runs)}
        self._answered: defaultdict[str, deque[Run]] = defaultdict(deque)
        self._failed: defaultdict[str, deque[Run]] = defaultdict(deque)
        replaced = {str(run.meta.get("replaces")) for run in stored.runs}
        for run in stored.runs:
            if run.id not in replaced:
                pile = self._answered if run.outputs and not run.error else self._failed
                pile[str(run.meta.get("asked"))].append(run)

    def __len__(self) -> int:
        return len(self._positions)

    def position(self, answer: Answer) -> int:
        return self._positions[answer.run or ""]

    def take(self, asked: str) -> Answer | None:
        """A stored answer that has not been handed out yet."""
        pile = self._answered.get(asked)
        return answer_of(pile.popleft()) if pile else None

    def write(self, scenario: str, prompt: str, meta: dict[str, Any], completion: Completion) -> Answer:
        if failed := self._failed.get(meta["asked"]):
            meta = meta | {"replaces": failed.popleft().id}
        error = completion.call.error
        events: list[Event] = [Input(content=prompt), completion.call]
        if error is None:
            calls = [event for event in completion.said if type(event) is ToolCall and not event.hosted]
            words = "".join(event.content for event in completion.said if type(event) is Output)
            events += [*calls, Output(content=words or completion.call.text or "")]
        end = RunEnd(status="error" if error else "ok", error=error)
        run = self._redactor.run(Run("", scenario, meta, [*events, end], error))
        run_id = self._writer.start(run.scenario, run.meta, run.events)
        self._positions[run_id] = len(self._positions)
        return answer_of(
            Run(run_id, run.scenario, {"foible": FORMAT, **run.meta}, run.events[:-1], run.error)
        )

    def close(self) -> None:
        self._writer.close()
        path = self._writer.path
        if path.is_file() and not path.stat().st_size:
            path.unlink()
