"""Counts what an export lacks, and says which findings diff therefore cannot make."""

from collections import Counter
from collections.abc import Iterator

from foible.importers.runs import UNKNOWN_TOOL
from foible.trace.events import UNKNOWN_MODEL, Event, Input, LlmCall, Output, ToolCall

_NEEDS = {
    "inputs": ("runs", "runs cannot be paired by their message"),
    "outputs": ("runs", "output_changed and output_missing cannot appear"),
    "model names": ("model calls", "model_changed cannot appear"),
    "tokens": ("model calls", "token_change cannot appear"),
    "cost": ("model calls", "cost_increase cannot appear"),
    "latency": ("calls", "latency_regression cannot appear"),
    "tool names": ("tool calls", f'each is called "{UNKNOWN_TOOL}". Export the name column too'),
    "tool arguments": ("tool calls", "tool_args_changed cannot appear"),
    "tool results": ("tool calls", "tool_error appears only where a span is marked as failed"),
}


class Completeness:
    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self._lacking: Counter[str] = Counter()

    def add(self, events: list[Event]) -> None:
        kinds = set(map(type, events))
        self._count("runs", {"inputs": Input in kinds or None, "outputs": Output in kinds or None})
        for event in events:
            if not isinstance(event, LlmCall | ToolCall):
                continue
            self._count("calls", {"latency": event.latency_ms})
            if isinstance(event, ToolCall):
                outcome = event.error or event.result
                named = event.name != UNKNOWN_TOOL or None
                self._count(
                    "tool calls", {"tool names": named, "tool arguments": event.args, "tool results": outcome}
                )
            else:
                # A call that failed has no usage to report.
                usage = {} if event.error else {"tokens": event.tokens, "cost": event.cost_usd}
                self._count("model calls", {"model names": event.model != UNKNOWN_MODEL or None, **usage})

    def _count(self, unit: str, fields: dict[str, object]) -> None:
        self.totals[unit] += 1
        for name, value in fields.items():
            if value is None:
                self._lacking[name] += 1

    def lacking(self) -> dict[str, int]:
        return {name: self._lacking[name] for name in _NEEDS if self._lacking[name]}

    def notes(self) -> Iterator[str]:
        if not self.totals["tool calls"]:
            yield "the export has no tool calls, so no finding about a tool can appear."
        for name, number in self.lacking().items():
            unit, consequence = _NEEDS[name]
            if number == self.totals[unit]:
                yield f"the export has no {name}, so {consequence}."
            else:
                yield f"{number:,} of {self.totals[unit]:,} {unit} have no {name}: there, {consequence}."
