"""A run: the events of one conversation, in order, and its steps, one for each model call."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from foible.trace.events import COPY, Event, Input, LlmCall, Output, Request, ToolCall

LeftOut = Literal["", "end", "part"]
"""A recording that was killed lacks its end, and its other runs are whole. A part may be anywhere."""


class FullRequest(Struct):
    api: str
    path: str
    setup: dict[str, Any]
    messages: list[Any]


class Run(Struct, gc=False):
    id: str
    scenario: str
    meta: dict[str, Any] = {}
    events: list[Event] = []
    """Inputs, requests, calls and outputs. Each tool result is folded into its call."""
    error: str | None = None
    """Why the run failed; None if it did not."""
    ended: bool = False
    ts: int | float | None = None

    @property
    def llm_calls(self) -> list[LlmCall]:
        return [event for event in self.events if type(event) is LlmCall]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [event for event in self.events if type(event) is ToolCall]

    @property
    def inputs(self) -> list[str]:
        return [event.content for event in self.events if type(event) is Input]

    @property
    def outputs(self) -> list[str]:
        return [event.content for event in self.events if type(event) is Output]

    @property
    def first_input(self) -> str | None:
        for event in self.events:
            if type(event) is Input:
                return event.content
        return None

    def requests(self) -> Iterator[FullRequest]:
        """Each request as it was sent."""
        setup: dict[str, Any] = {}
        messages: list[Any] = []
        for event in self.events:
            if type(event) is Request:
                setup = setup if event.setup is None else event.setup
                messages = _messages_of(event, messages)
                yield FullRequest(event.api, event.path, setup, messages)


def copy_of(run: Run) -> tuple[int, int]:
    """Which of how many runs of its scenario it was, in one run of the application."""
    match run.meta.get(COPY):
        case [int(number), int(count)]:
            return number, count
    return 1, 1


def _messages_of(request: Request, previous: list[Any]) -> list[Any]:
    messages, taken, reached = previous[: request.keep], 0, request.keep
    for at, start, stop in request.reuse or ():
        # No message is taken twice, or a short file could double a conversation with each line.
        messages += request.messages[taken:at] + previous[max(start, reached, 0) : max(stop, 0)]
        taken, reached = max(taken, at), max(reached, stop)
    return messages + request.messages[taken:]


class Trace(Struct):
    path: str
    runs: list[Run]
    notes: list[str] = []
    """What was left out while reading, and why."""
    left_out: LeftOut = ""

    def scenarios(self) -> dict[str, list[Run]]:
        grouped: dict[str, list[Run]] = {}
        for run in self.runs:
            grouped.setdefault(run.scenario, []).append(run)
        return grouped


class Step(Struct):
    inputs: list[Input]
    """The user's turns since the step before."""
    request: FullRequest | None
    call: LlmCall
    said: list[Event]
    """The calls for the client to run, or the output."""
    hosted: list[ToolCall] = []


def steps_of(run: Run, *, with_failures: bool = False) -> list[Step]:
    """A failed attempt that another follows is no step, except in a replay, where it is a gap."""
    keeps_failures = with_failures or run.meta.get("source") == "replay"
    requests = run.requests()
    steps: list[Step] = []
    inputs: list[Input] = []
    request = None
    for event in run.events:
        if type(event) is Input:
            inputs.append(event)
        elif type(event) is Request:
            request = next(requests)
        elif type(event) is LlmCall:
            if steps and steps[-1].call.error and not keeps_failures:
                inputs = steps.pop().inputs + inputs
            steps.append(Step(inputs, request, event, []))
            inputs, request = [], None
        elif steps and type(event) is ToolCall and event.hosted:
            steps[-1].hosted.append(event)
        elif steps and type(event) in (ToolCall, Output) and not _is_by_hand(event, steps[-1], run):
            steps[-1].said.append(event)
    return steps


def _is_by_hand(event: Event, step: Step, run: Run) -> bool:
    """The proxy stores a reply as one output, or as calls with ids. A Recorder's user adds the rest."""
    if not step.request or run.meta.get("source") != "record":
        return False
    return not event.id if type(event) is ToolCall else bool(step.said)
