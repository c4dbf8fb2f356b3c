"""Put each finished exchange into the right run, and the run into the trace."""

import contextvars
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from foible.data.patterns import UserPattern
from foible.errors import FoibleError
from foible.record.attribution import Attribution
from foible.record.conversations import (
    Conversation,
    Conversations,
    History,
    OpenRun,
    attachments_of,
    fingerprint,
    hashes,
    is_distinct,
    scenario_opened_by,
)
from foible.record.exchange import CLIENT_LEFT, RECORDING_ENDED, Exchange
from foible.record.options import RecordOptions
from foible.record.summary import Summary
from foible.trace.credentials import remember_secrets, scrub, scrub_setup
from foible.trace.events import OWN_PROCESS, Event, Input, LlmCall, Output, RunEnd, ToolCall, ToolResult
from foible.trace.names import scenario_of, split_run_id
from foible.trace.redact import Redactor, Unhidable
from foible.trace.tool_errors import as_text, error_in
from foible.trace.write import TraceWriter
from foible.wire.prices import Prices
from foible.wire.reply import Call, Reply, Turn
from foible.wire.requests import RequestLog
from foible.wire.values import Json

_MOST_SCENARIOS = 10_000


def now_ms() -> int:
    return int(time.time() * 1000)


class RunWriter:
    """Counts what it stores, and says what it cannot, without ever failing the agent.

    Where a field is redacted, a run's events are written at its end, when all its values are known.
    So is its start, if its name is made from what the user said.
    """

    def __init__(
        self, writer: TraceWriter, summary: Summary, meta: dict[str, Any], redactor: Redactor
    ) -> None:
        self._redactor, self._waits = redactor, redactor.has_fields
        self._writer = writer
        self._meta = {"source": "record", **meta}
        self._summary = summary
        self._first_models: dict[str, str] = {}
        self._context = contextvars.copy_context()
        """Whoever ends a run, its values are noted for the one who began `remembering`."""

    def store(self, run: OpenRun, events: Sequence[Event], meta: dict[str, Any] | None = None) -> bool:
        run.is_empty = run.is_empty and not events
        if run.held:
            run.inputs += [event.content for event in events if type(event) is Input]
        meta = meta or {}
        if not self._waits:
            return self._write(run, events, meta)
        self._redactor.holds_back(run, events)
        run.unwritten += events
        if run.id:
            return True
        run.last_meta = {key: item for key, item in meta.items() if key not in (OWN_PROCESS, "model")}
        meta = {key: item for key, item in meta.items() if key not in run.last_meta}
        if run.name_by or self._redactor.rows.get(scenario_of(run.name)):
            run.id = self._writer.promise(*split_run_id(run.name))
            run.unwritten_start = now_ms(), self._meta | meta
        return bool(run.id) or self._write(run, (), meta)

    def flush(self, run: OpenRun, *end: RunEnd) -> None:
        events, run.unwritten = [*run.unwritten, *end], []
        if run.id:
            self._context.copy().run(self._write, run, events, {})
        self._redactor.has_written(run)

    def _write(self, run: OpenRun, events: Sequence[Event], meta: dict[str, Any]) -> bool:
        try:
            if run.id is None or run.unwritten_start:
                scenario, number = split_run_id(run.id or run.name)
                ts, meta = run.unwritten_start or (None, self._meta | meta)
                name_by = run.name_by if self._waits else None
                run.id = self._writer.start(
                    scenario, meta, events, number=number, ts=ts, name_by=name_by, unstored=run.unstored
                )
                run.unwritten_start = None
                self._summary.add_run(scenario_of(run.id))
            elif events:
                self._writer.append(run.id, events, run.unstored)
        except Unhidable as error:
            self._summary.halt.reason = self._summary.halt.reason or error
            return False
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

    def end(self, run: OpenRun, error: str | None, meta: dict[str, Any] | None) -> None:
        if run.id is None:
            return
        reasons = [error, run.error, "part of this run could not be stored" if run.lost else None]
        error = "; ".join(filter(None, reasons)) or None
        self._summary.failed += error is not None
        self._summary.unfinished = (meta or {}).get("unfinished") or self._summary.unfinished
        # The user did not end a conversation that failed.
        meta = {key: value for key, value in (meta or {}).items() if not (error and key == "ending")}
        meta = run.last_meta | meta
        self.flush(
            run, RunEnd(ts=now_ms(), status="error" if error else "ok", error=error, meta=meta or None)
        )

    def check_model(self, run: OpenRun, model: str, is_first_call: bool) -> None:
        """An agent may use several models, so one is foreign only if earlier samples did without it."""
        scenario = scenario_of(run.name)
        earlier = self._writer.models(scenario)
        if not earlier and is_first_call and len(self._first_models) < _MOST_SCENARIOS:
            earlier = (self._first_models.setdefault(scenario, model),)
        if earlier and model not in earlier and f"mixed {model}" not in self._summary.notes:
            self._summary.note(
                f"mixed {model}",
                f"{self._writer.path} now mixes models in the scenario {self._redactor.error(scenario)}: "
                f"it holds {', '.join(earlier)}, and this adds {model}. Give each model its own file.",
            )


_MESSAGE_LENGTH = 300


class TurnReader:
    def __init__(self, error_pattern: str | None, redactor: Redactor) -> None:
        self._error_pattern = UserPattern(error_pattern) if error_pattern else None
        self._redactor = redactor

    def events(
        self, new: Sequence[Turn], everything: Sequence[Turn], pending: list[tuple[str, str]]
    ) -> list[Event]:
        """`pending` holds the id and name of each call without a result; those answered here leave it."""
        events: list[Event] = []
        for turn in new:
            if turn.role == "user" and turn.text:
                events.append(Input(content=turn.text))
            elif turn.role == "tool" and pending:
                events.append(self._result(_take_call(pending, turn), turn))
        # Some agents replay parallel calls one by one, each before its own result.
        for call in [call for call in pending if is_distinct(call[0])]:
            if earlier := next((turn for turn in everything if turn.id == call[0]), None):
                pending.remove(call)
                events.append(self._result(call[0], earlier))
        return events

    def _result(self, call_id: str, turn: Turn) -> ToolResult:
        result, pattern, error = turn.result, self._error_pattern, None
        if turn.failed or error_in(result) or (pattern and pattern.search(as_text(result))):
            # Redacted before it is shortened: no pattern would match the half that is left.
            shown = self._redactor.value(result)
            error = error_in(shown) or as_text(shown)[:_MESSAGE_LENGTH] or "the tool failed"
        return ToolResult(id=call_id, result=result, error=error)


def _take_call(pending: list[tuple[str, str]], result: Turn) -> str:
    """By id, else by the tool's name, else in order."""
    by_id = (call for call in pending if call[0] == result.id)
    by_name = (call for call in pending if call[1] == result.name)
    call = next(by_id, None) or next(by_name, pending[0])
    pending.remove(call)
    return call[0]


Listener = Callable[[str, Sequence[Event]], None]
"""Hears the run id and events of each recorded exchange."""

_ERROR_LENGTH = 500
_MOST_LATE_CALLS = 32


class OpenRuns:
    """Safe to call from any thread."""

    def __init__(
        self,
        writer: TraceWriter,
        redactor: Redactor,
        options: RecordOptions,
        listener: Listener | None,
        meta: dict[str, Any],
    ) -> None:
        self.summary = Summary(path=writer.path)
        self._runs = RunWriter(writer, self.summary, meta, redactor)
        self.redactor = redactor
        self._prices = Prices(options.prices)
        self._turns = TurnReader(options.error_pattern, redactor)
        self._listener = listener
        self._lock = threading.Lock()
        self._conversations = Conversations(sees_restarts=options.sees_restarts)
        self._open: dict[OpenRun, list[Conversation]] = {}
        """In order of last activity."""
        self._named: dict[str, OpenRun] = {}
        self.attribution: Attribution | None = None

    def record(self, exchange: Exchange, interruption: str | None = None) -> None:
        """Never raises: the client's response does not depend on ours."""
        with self._lock:
            try:
                self._record(exchange, exchange.finish(interruption))
            except FoibleError as error:
                self._runs.lose(None, str(error))
            except Exception as error:
                cause = (
                    "it is nested too deeply" if isinstance(error, RecursionError) else type(error).__name__
                )
                self._runs.lose(None, f"a call to {exchange.api.name} could not be stored ({cause}).")

    def run_of(self, exchange: Exchange, headers: Mapping[str, str]) -> str | None:
        """The name under which a call that has just arrived is recorded."""
        return self.attribution.run_of(exchange, headers) if self.attribution else exchange.run

    def hold(self, name: str, meta: dict[str, Any]) -> OpenRun:
        """Begin a run that takes every request sent under its id, until `end`."""
        with self._lock:
            run = OpenRun(name, held=True)
            if not self._runs.store(run, (), meta) or run.id is None:
                raise FoibleError(self.summary.write_error or "")
            run.name = run.id
            self._open[run], self._named[run.id] = [], run
            return run

    def add(self, run: OpenRun, events: Sequence[Event]) -> None:
        with self._lock:
            if run not in self._open:
                raise FoibleError(f"the run {run.id} has ended.", "Add events inside its with block.")
            self._runs.store(run, events)

    def meet(self, run: OpenRun, unstored: Any) -> None:
        """The run's events and any error may repeat the values in it."""
        with self._lock:
            run.unstored.append(unstored)
            self.redactor.for_finished((), unstored)

    def end(self, run: OpenRun, error: str | None = None, meta: dict[str, Any] | None = None) -> None:
        with self._lock:
            if run.is_empty and not error:
                message = f"the run {run.id} is empty. Give the client that run's own base URL."
                self.summary.note("empty", message)
            self._end(run, error, meta)

    def end_all(self, *, crash: str | None = None, interrupted: bool = False, name: str = "command") -> None:
        """End the runs that nobody holds.

        A crash fails the run that was active last, and each that was waiting for its tools.
        If there is none, it is a run of its own, called `name`. A run that we cut off, or
        that was under way at an interruption, stays without an end, so that readers leave it out.
        """
        with self._lock:
            if crash and not self._open:
                self._runs.store(run := OpenRun(name), ())
                self._open[run] = []
            last = next(reversed(self._open), None)
            for run in [run for run in self._open if not run.held]:
                under_way = run.awaits_tools or run.error == CLIENT_LEFT
                if (interrupted and under_way) or (run.error == RECORDING_ENDED and not crash):
                    self._close(run)
                    self._runs.flush(run)
                else:
                    self._end(run, crash if run is last or run.awaits_tools else None)

    def _end(self, run: OpenRun, error: str | None, meta: dict[str, Any] | None = None) -> None:
        if run in self._open:
            self._close(run)
            self._runs.end(run, error, meta)

    def flush(self) -> None:
        """Write what is known of the runs that get no end."""
        with self._lock:
            for run in self._open:
                self._runs.flush(run)

    def _close(self, run: OpenRun) -> None:
        for conversation in self._open.pop(run):
            self._conversations.forget(conversation)
        if self._named.get(run.name) is run:
            del self._named[run.name]

    def _record(self, exchange: Exchange, reply: Reply) -> None:
        api = exchange.api
        self._guard_secrets(exchange, reply)
        setup, messages = api.split(exchange.body)
        turns = api.history(messages)
        history = History(turns, exchange.run, api.link(setup), attachments_of(setup, messages))
        conversation, is_retry = self._conversations.find(history, exchange)
        is_new = conversation is None
        if conversation is None:
            conversation = Conversation(self._run_for(exchange, history, setup, turns))
            self._open.setdefault(conversation.run, []).append(conversation)
        if api.continuation_field and not reply.error:
            text = conversation.paused_text + reply.text
            conversation.paused_text, reply.text = (text, "") if reply.is_paused else ("", text)
        run = conversation.run
        self._open[run] = self._open.pop(run)
        evicted = self._conversations.file(conversation, history, reply, exchange)

        events = [] if is_retry else self._told(conversation, history, is_new)
        events.append(run.requests.next(api.name, exchange.path, setup, messages))
        if reply.error:
            conversation.unanswered = hashes(history.new)
        else:
            # The result of a slow tool may come turns later.
            late = [call for call in conversation.pending[:_MOST_LATE_CALLS] if is_distinct(call[0])]
            conversation.unanswered, conversation.pending = (), (*_await(run, reply.calls), *late)
        self._store(run, events, exchange, reply)
        if evicted:
            self._evict(evicted)

    def _store(self, run: OpenRun, events: list[Event], exchange: Exchange, reply: Reply) -> None:
        asked = exchange.model
        listed = exchange.api.vendor.sells_tokens
        cost = self._prices.cost(reply.usage, reply.model, asked, url=exchange.url, listed=listed)
        answer = reply.events(asked, exchange.latency_ms, cost)
        exchange.call = call = cast(LlmCall, answer[0])
        call.ts = now_ms()
        if not reply.error and (model := reply.model or asked):
            self._runs.check_model(run, model, run.id is None)
        run.error, run.awaits_tools = reply.error, bool(reply.calls) and not reply.error
        run.has_called, run.words = True, "" if reply.calls else reply.text
        if run.is_relayed and self.attribution:
            self.attribution.heard(run.name, reply)
            call.text = call.text or run.words or None
            events, answer = (
                [e for e in each if type(e) not in (Input, Output)] for each in (events, answer)
            )
        if self._runs.store(run, events + answer, {"model": asked} if asked else None):
            exchange.run_id = run.id
            self.summary.add_call(exchange.path.partition("?")[0], exchange.status, reply)
            if self._listener and run.id:
                self._listener(run.id, answer)

    def _guard_secrets(self, exchange: Exchange, reply: Reply) -> None:
        remember_secrets(exchange.secrets)
        if reply.error:
            # An error may quote a key from the request's settings, and is about to be cut short.
            scrub_setup(exchange.api.split(exchange.body)[0], exchange.secrets)
            # It may also quote a field that this request is the first to hold.
            self.redactor.for_finished((), exchange.api.split(exchange.body))
            reply.error = self.redactor.error(scrub(reply.error, exchange.secrets))[:_ERROR_LENGTH]

    def _run_for(self, exchange: Exchange, history: History, setup: Json, turns: list[Turn]) -> OpenRun:
        """The run of a conversation that is just beginning."""
        name = exchange.run
        if name is None:
            name_by = partial(scenario_opened_by, setup, turns, history.attachments)
            return OpenRun(name_by(self.redactor), name_by=name_by)
        # Under one name, other model calls belong to the same sample until its opening call comes again.
        is_numbered = split_run_id(name)[1] is not None
        opening = None if is_numbered else fingerprint(exchange.api, setup, turns, history.attachments)
        run = self._named.get(name)
        if run is None or (opening is not None and opening == run.opening):
            self.redactor.check_name(scenario_of(name))
            run = self._named[name] = OpenRun(name, opening)
        return run

    def _told(self, conversation: Conversation, history: History, is_new: bool) -> list[Event]:
        events: list[Event] = []
        new = history.turns if is_new or history.link else history.new
        if known := conversation.unanswered:
            if hashes(new[: len(known)]) == known:
                new = new[len(known) :]
            elif calls := history.calls_after(known):
                # The agent went on with a reply that we lost, or that it stopped reading.
                conversation.pending = _await(conversation.run, calls)
                events += [ToolCall(name=call.name, args=call.args, id=call.id) for call in calls]
        conversation.pending = pending = list(conversation.pending)
        return events + self._turns.events(new, history.turns, pending)

    def _evict(self, conversation: Conversation) -> None:
        run = conversation.run
        self._open[run].remove(conversation)
        if not self._open[run] and not run.held:
            self._end(run, None)


def _await(run: OpenRun, calls: Sequence[Call]) -> Sequence[tuple[str, str]]:
    """Give an id to each call that has none, so that its result can be tied to it."""
    pending = []
    for call in calls:
        run.calls += 1
        call.id = call.id or f"call-{run.calls}"
        pending.append((call.id, call.name))
    return tuple(pending)
