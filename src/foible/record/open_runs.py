"""Put each finished exchange into the right run."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, cast

from foible.errors import FoibleError
from foible.record.conversations import Conversation, Conversations, History, hashes, is_distinct
from foible.record.exchange import RECORDING_ENDED, Exchange
from foible.record.first_request import attachments_of, fingerprint, scenario_of
from foible.record.net import CLIENT_LEFT
from foible.record.options import RecordOptions
from foible.record.run_writer import OpenRun, RunWriter, now_ms
from foible.record.summary import Summary
from foible.record.turns import TurnReader
from foible.trace.events import Event, LlmCall, ToolCall
from foible.trace.names import split_run_id
from foible.trace.redact import Redactor, remember_secrets, scrub, scrub_setup
from foible.trace.write import TraceWriter
from foible.wire.prices import Prices
from foible.wire.reply import Call, Reply, Turn
from foible.wire.values import Json

Listener = Callable[[str, Sequence[Event]], None]
"""Hears the run id and events of each recorded exchange."""

_ERROR_LENGTH = 500
_MOST_LATE_CALLS = 32


class OpenRuns:
    """Safe to call from any thread."""

    def __init__(
        self, writer: TraceWriter, redactor: Redactor, options: RecordOptions, listener: Listener | None
    ) -> None:
        self.summary = Summary(path=writer.path)
        self._runs = RunWriter(writer, self.summary)
        self.redactor = redactor
        self._prices = Prices(options.prices)
        self._turns = TurnReader(options.error_pattern, redactor)
        self._listener = listener
        self._lock = threading.Lock()
        self._conversations: Conversations[OpenRun] = Conversations()
        self._open: dict[OpenRun, list[Conversation[OpenRun]]] = {}
        """In order of last activity."""
        self._named: dict[str, OpenRun] = {}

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

    def hold(self, name: str, meta: dict[str, Any]) -> OpenRun:
        """Begin a run that takes every request sent under its id, until `end`."""
        with self._lock:
            run = OpenRun(name)
            run.held = True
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

    def end(self, run: OpenRun, error: str | None = None) -> None:
        with self._lock:
            if run.is_empty and not error:
                message = f"the run {run.id} is empty. Give the client that run's own base URL."
                self.summary.note("empty", message)
            self._end(run, error)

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
                else:
                    self._end(run, crash if run is last or run.awaits_tools else None)

    def _end(self, run: OpenRun, error: str | None) -> None:
        if run in self._open:
            self._close(run)
            self._runs.end(run, error)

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
        asked = exchange.api.model_of(exchange.path, exchange.body)
        listed = exchange.api.vendor.sells_tokens
        cost = self._prices.cost(reply.usage, reply.model, asked, url=exchange.url, listed=listed)
        answer = reply.events(asked, exchange.latency_ms, cost)
        exchange.call = call = cast(LlmCall, answer[0])
        call.ts = now_ms()
        if not reply.error and (model := reply.model or asked):
            self._runs.check_model(run, model, run.id is None)
        run.error, run.awaits_tools = reply.error, bool(reply.calls) and not reply.error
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
            reply.error = self.redactor.text(scrub(reply.error, exchange.secrets))[:_ERROR_LENGTH]

    def _run_for(self, exchange: Exchange, history: History, setup: Json, turns: list[Turn]) -> OpenRun:
        """The run of a conversation that is just beginning."""
        name = exchange.run
        if name is None:
            return OpenRun(scenario_of(setup, turns, history.attachments, self.redactor))
        # Under one name, other model calls belong to the same sample until its opening call comes again.
        is_numbered = split_run_id(name)[1] is not None
        opening = None if is_numbered else fingerprint(exchange.api, setup, turns, history.attachments)
        run = self._named.get(name)
        if run is None or (opening is not None and opening == run.opening):
            run = self._named[name] = OpenRun(name, opening)
        return run

    def _told(self, conversation: Conversation[OpenRun], history: History, is_new: bool) -> list[Event]:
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

    def _evict(self, conversation: Conversation[OpenRun]) -> None:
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
