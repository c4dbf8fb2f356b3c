"""Runs in a form that changes only when behaviour does, so that a baseline can be reviewed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

import msgspec
from msgspec.structs import replace

from foible.record.playback.matching import holds_clock
from foible.trace.answers import Answer
from foible.trace.credentials import scrub, scrub_setup, take_credentials
from foible.trace.events import (
    FORMAT,
    PARTIAL,
    UNKNOWN_MODEL,
    Event,
    Input,
    LlmCall,
    Output,
    Request,
    RunEnd,
    RunStart,
    Shared,
    ToolCall,
)
from foible.trace.names import scenario_name, scenario_of
from foible.trace.redact import Redactor
from foible.trace.run import Run
from foible.trace.sharing import DIGEST_OF, ReviewSharer
from foible.wire import APIS
from foible.wire.requests import CALL_ID_FIELDS, PAYLOAD_FIELDS

Scenarios = dict[str, list[Run]]

_VOLATILE_META = ("trace_id", "replaces", "scenario", "unread", "reused")


def stabilise(runs: Iterable[Run], redactor: Redactor) -> Scenarios:
    """Redacted copies, by scenario, in an order that does not depend on which finished first."""
    scenarios: Scenarios = {}
    for stable in stable_runs(runs, redactor):
        stable.meta.pop(PARTIAL, None)
        scenarios.setdefault(stable.scenario, []).append(stable)
    return {name: sorted(scenarios[name], key=behaviour) for name in sorted(scenarios)}


def behaviour(run: Run) -> bytes:
    """Everything about a stable run but its timing and the format that it was stored in."""
    events = [
        replace(event, latency_ms=None) if isinstance(event, LlmCall | ToolCall) else event
        for event in run.events
    ]
    return msgspec.json.encode([run.meta | {"foible": None}, events, run.error])


def encode(runs: Iterable[Run]) -> bytes:
    """A trace of stable runs, with each one's lines together."""
    events: list[Event] = []
    samples: Counter[str] = Counter()
    replies: Counter[str] = Counter()
    for run in runs:
        samples[run.scenario] += 1
        said = [run.outputs, [(call.name, call.args) for call in run.tool_calls]]
        replies[run.scenario] += crc32(msgspec.json.encode(said))
        end = [RunEnd(status="error" if run.error else "ok", error=run.error)] if run.ended else []
        meta = run.meta | {"foible": FORMAT} if "foible" in run.meta else run.meta
        own = (RunStart(ts=run.ts, meta=meta or None), *run.events, *end)
        events += [replace(event, run=f"{run.scenario}#{samples[run.scenario]}") for event in own]
    lines = ReviewSharer().share(events)
    # With the replies' checksum on the line that has a prompt's, git cannot merge an edit of each in silence.
    for line in lines:
        if type(line) is Shared and line.id.startswith(DIGEST_OF):
            line.more = f"{replies[scenario_of(line.run)]:x}"
    return msgspec.json.Encoder().encode_lines(lines)


def run_of(answer: Answer, source: str) -> Run:
    """An answer from a table or a trace, as the run that gives it back."""
    labels = ("template", "referent", "question", "wording", "temperature", "model")
    meta = answer.columns | {name: value for name in labels if (value := getattr(answer, name)) is not None}
    # Elsewhere this marks a judge's run, which is not an answer.
    meta.pop("role", None)
    meta |= {"is_row": True} if answer.is_row else {}
    call = LlmCall(
        model=answer.model or UNKNOWN_MODEL,
        stop_reason="length" if answer.truncated else None,
        refused=answer.refused,
    )
    asked = [Input(content=answer.prompt)] if answer.prompt else []
    scenario = scenario_name(answer.prompt) if answer.prompt else "answers"
    said = [] if answer.error else [Output(content=answer.response)]
    events: list[Event] = [*asked, call, *answer.tool_calls, *said]
    return Run(
        scenario, scenario, meta | {"foible": FORMAT, "source": source}, events, answer.error, ended=True
    )


def stable_runs(runs: Iterable[Run], redactor: Redactor) -> list[Run]:
    """Redacted copies without timestamps, credentials, or ids that differ from one recording to the next."""
    runs = list(runs)
    referred = {each for run in runs for each in _references_in(run)}
    return redactor.runs(_stable_run(run, referred) for run in runs)


def _references_in(run: Run) -> Iterator[str]:
    for event in run.events:
        if type(event) is Request and event.api in APIS:
            yield from APIS[event.api].references(event.setup or {}, event.messages)


def _stable_run(run: Run, referred: set[str]) -> Run:
    # Nine letters and digits is the one form of id that every provider takes back.
    old_ids = dict.fromkeys(call.id for call in run.tool_calls if call.id)
    ids = {old: f"call{number:05}" for number, old in enumerate(old_ids, 1)}
    events = [_stable_event(event, ids, referred) for event in run.events]
    meta = {key: run.meta[key] for key in sorted(run.meta) if key not in _VOLATILE_META}
    ts = run.ts if holds_clock(run) else None
    return Run("", run.scenario, meta, events, run.error and scrub(run.error), run.ended, ts)


def _stable_event(event: Event, ids: dict[str, str], referred: set[str]) -> Event:
    event = replace(event, run="", ts=None)
    if isinstance(event, LlmCall | ToolCall):
        event.latency_ms = event.latency_ms and max(1, round(event.latency_ms))
        event.error = event.error and scrub(event.error)
    if isinstance(event, LlmCall) and event.ids:
        kept = [each if each in referred else "" for each in event.ids]
        event.ids = kept if any(kept) else None
    if isinstance(event, ToolCall):
        event.id = event.id and ids[event.id]
    if isinstance(event, Request):
        event.path = take_credentials(event.path)[0]
        event.setup = scrub_setup(event.setup)
        event.messages = _with_ids(event.messages, ids)
    return event


def _with_ids(value: Any, ids: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_with_ids(item, ids) for item in value]
    if not isinstance(value, dict):
        return value
    renamed = dict(value)
    for key, item in value.items():
        if key in CALL_ID_FIELDS and isinstance(item, str):
            renamed[key] = ids.get(item, item)
        elif key not in PAYLOAD_FIELDS:
            renamed[key] = _with_ids(item, ids)
    return renamed
