"""Send the requests of a trace again, to another model: plan, resume, and ask step by step."""

import dataclasses
import logging
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from foible.ask.backend import Completion
from foible.ask.caller import CallCounts, Caller, Job, show_progress
from foible.ask.model import Model, key_follows
from foible.ask.provider import Connection, merged
from foible.ask.resume import Stored, digest
from foible.ask.spend import Spend
from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.messages.progress import Progress
from foible.messages.spelling import setting
from foible.trace.events import UNKNOWN_MODEL, Event, Request, RunEnd, ToolCall
from foible.trace.run import FullRequest, Run, Step, Trace, steps_of
from foible.trace.tags import is_redacted
from foible.trace.tool_errors import as_text
from foible.trace.write import TraceWriter
from foible.wire import APIS, api_for, is_replaced
from foible.wire.requests import RequestLog, leans_on_provider, standing_alone
from foible.wire.setup import runs_remote_tools
from foible.wire.values import obj, objects
from foible.wire.vendors import LOOPBACK, Vendor, recorded_vendor, target_url

_STORED_AGENTS = {"agent", "agent_reference"}
_logger = logging.getLogger(__name__)


class Original(NamedTuple):
    run: Run
    steps: list[Step]
    asked: frozenset[int]
    """The steps that go to the new model. The others stay as they were recorded."""
    digest: str

    def requests(self) -> Iterator[FullRequest]:
        for position, step in enumerate(self.steps):
            if step.request and position in self.asked:
                yield step.request


def plan_replay(trace: Trace, replace: str | None, extra: dict[str, Any]) -> list[Original]:
    originals = []
    models: set[str] = set()
    has_tags = False
    for run in trace.runs:
        recorded = [event for event in run.events if type(event) is Request]
        for event in recorded:
            _check_route(event, run, trace)
            has_tags = has_tags or is_redacted([event.setup, event.messages])
        if steps := standing_alone(steps_of(run)):
            names = {n: _model_of(step.request) for n, step in enumerate(steps) if step.request}
            models.update(names.values())
            asked = frozenset(n for n, name in names.items() if replace is None or is_replaced(name, replace))
            originals.append(Original(run, steps, asked, digest(run.id, as_text(recorded))))
    _check_something_is_asked(originals, models, replace, trace)
    for original in originals:
        check_no_tool_runs(original.requests(), extra, trace.path)
    for note in (*trace.notes, *_caveats(originals, models if replace is None else set(), has_tags)):
        _logger.warning(note)
    return originals


def _model_of(request: FullRequest) -> str:
    return APIS[request.api].model_of(request.path, request.setup) or UNKNOWN_MODEL


def _check_route(request: Request, run: Run, trace: Trace) -> None:
    """The path is added to an origin, so anything else could send the key to another host."""
    api = api_for(request.path)
    if not request.path.startswith("/") or api is None or api.name != request.api:
        raise FoibleError(
            f"the run {run.id} has a request to {request.path[:200]!r} ({request.api}), not a model API.",
            "Record the trace again with this version of foible.",
            file=trace.path,
        )


def _check_something_is_asked(
    originals: list[Original], models: set[str], replace: str | None, trace: Trace
) -> None:
    if not models:
        raise FoibleError(
            "this trace holds no requests, so there is nothing to send again.",
            f"An import can be replayed only with {setting('follow', True)}, and if its export holds the "
            "prompts and the tools. Otherwise record the agent once, or use foible swap.",
            file=trace.path,
        )
    if not any(original.asked for original in originals):
        raise FoibleError(
            f"no request names the model {replace}.",
            f"They name: {', '.join(sorted(models))}.",
            file=trace.path,
        )


def check_no_tool_runs(requests: Iterable[FullRequest], extra: dict[str, Any], file: str) -> None:
    """By the fields of any API, since gateways mix them."""
    for request in requests:
        setup = merged(request.setup, extra)
        approvals = [
            item for item in objects(request.messages) if item.get("type") == "mcp_approval_response"
        ]
        remedy = f"Use foible swap against a test server, or replace the tools with {setting('extra')}."
        if runs_remote_tools(setup):
            cause = "its requests let the provider itself call a remote MCP server, so real tools would run."
        elif any(item.get("approve") for item in approvals):
            cause = "a request of it approves a call to a remote MCP server, so real tools would run."
            remedy = "Use foible swap against a test server."
        elif "tools" not in setup and (obj(setup.get("prompt")).get("id") or setup.keys() & _STORED_AGENTS):
            cause = "its requests name a prompt or an agent that the provider stores, whose tools could run."
        else:
            continue
        raise FoibleError(cause, remedy, file=file)


def _caveats(originals: list[Original], models: set[str], has_tags: bool) -> Iterator[str]:
    if len(models) > 1:
        yield (
            f"the trace uses {', '.join(sorted(models))}, and all are replaced. "
            f"{setting('replace', 'NAME')} picks one."
        )
    if has_tags:
        yield "the trace is redacted: the new model sees tags where the recorded one saw values."
    recorded = (each for each in originals if each.run.meta.get("source") != "import")
    if bare := sum(step.request is None for each in recorded for step in each.steps):
        yield f"not replayed, as no request was recorded: {counted(bare, 'model call')}."
    if linked := sum(any(map(leans_on_provider, each.requests())) for each in originals):
        yield f"{counted(linked, 'run')} began with a history that only the provider holds, if it still does."


class ReplayRun(NamedTuple):
    original: Original
    answered: dict[int, Completion]
    """What the new model has already said, by step."""
    run_id: str | None = None
    """The stored run that it goes on with, or replaces."""
    written: int | None = None
    """How many steps of that run stand. None where a failed one must be asked again, in a new run."""
    ended: bool = False

    @property
    def open_calls(self) -> int:
        return len(self.original.asked - self.answered.keys())


def samples_of(originals: list[Original], repeat: int, stored: Stored) -> list[ReplayRun]:
    """One of each original before the second of any, so that a replay that stops early covers them all."""
    by_digest = {original.digest: original for original in originals}
    latest: dict[str, ReplayRun] = {}
    for run in stored.runs:
        if (original := by_digest.get(str(run.meta.get("asked")))) is None:
            raise FoibleError(
                f"cannot be resumed: its run {run.id} is a replay of another trace.",
                f"Replay the same trace as before, or name another file with {setting('out')}.",
                file=stored.path,
            )
        earlier = latest.pop(str(run.meta.get("replaces")), None)
        latest[run.id] = _resumed(run, original, earlier, torn=run.id == stored.torn_run)
    begun: defaultdict[str, deque[ReplayRun]] = defaultdict(deque)
    for sample in latest.values():
        begun[sample.original.digest].append(sample)
    samples = [
        begun[original.digest].popleft() if begun[original.digest] else ReplayRun(original, {})
        for _ in range(repeat)
        for original in originals
    ]
    # Those beyond a smaller --repeat are in the file too, so they are finished and counted.
    return samples + [sample for rest in begun.values() for sample in rest]


def _resumed(run: Run, original: Original, earlier: ReplayRun | None, *, torn: bool) -> ReplayRun:
    steps = steps_of(run)
    # A write that was cut at the end of a line leaves a call without what it said.
    is_torn = not run.ended and (torn or any(not (step.said or step.call.error) for step in steps[-1:]))
    steps = steps[: -1 if is_torn else None]
    asked = {position: step for position, step in enumerate(steps) if position in original.asked}
    answered = {
        position: Completion(step.call, [*step.hosted, *step.said])
        for position, step in asked.items()
        if not step.call.error
    }
    stands = len(answered) == len(asked) and not is_torn
    answered = (earlier.answered if earlier else {}) | answered
    return ReplayRun(original, answered, run.id, len(steps) if stands else None, ended=stands and run.ended)


def _vendor_of(request: FullRequest) -> Vendor:
    return recorded_vendor(request.path, os.environ, APIS[request.api].vendor)


def for_model(request: FullRequest, model: Model) -> FullRequest:
    api = APIS[request.api]
    path, encoded = api.with_model(request.path, msgspec.json.encode(request.setup), model.name)
    setup = msgspec.json.decode(encoded)
    # A background request is answered with a ticket, not with a reply.
    setup.pop("background", None)
    if model.max_cost is not None and api.takes_include_usage and setup.get("stream"):
        setup = merged(setup, {"stream_options": {"include_usage": True}})
    return FullRequest(
        request.api, path, merged(setup, model.extra), api.history_for(model.name, request.messages)
    )


def _may_have_the_key(target: str, vendor: Vendor) -> bool:
    """A gateway on this machine may, unless the vendor's variable says that the key is for another."""
    is_local = urlsplit(target).hostname in LOOPBACK and not vendor.configured_url(os.environ)
    return is_local or key_follows(vendor, target)


class Sender:
    """Sends recorded requests within the model's limits, and counts the calls and their cost.

    `model.base_url` is the target: an origin, to which each request's own path is added.
    """

    def __init__(self, model: Model, originals: Iterable[Original]) -> None:
        self.spend, self.counts = Spend(model.max_cost), CallCounts(model.name)
        self._target, self._caller = model.base_url, Caller(model, self.spend)
        self._connections: dict[str, Connection] = {}
        capped = model.max_cost is not None
        for run, request in ((each.run, request) for each in originals for request in each.requests()):
            vendor = _vendor_of(request)
            if not (self._target or vendor.configured_url(os.environ)):
                _check_is_vendors_own(request, vendor, run)
            if vendor.name not in self._connections:
                is_elsewhere = bool(self._target and not _may_have_the_key(self._target, vendor))
                asked = dataclasses.replace(model, anonymous=is_elsewhere)
                self._connections[vendor.name] = Connection(asked, vendor, request.path, capped=capped)

    async def send(self, request: FullRequest) -> Completion:
        api, vendor = APIS[request.api], _vendor_of(request)
        connection = self._connections[vendor.name]
        address = target_url if self._target else vendor.url
        setup, headers = api.without_headers(request.setup)
        body = msgspec.json.encode(api.join(setup, request.messages))
        url = address(connection.base_url, request.path)
        completion = await self._caller.call(partial(connection.post, api, url, body, headers))
        self.counts.count(completion.call.error)
        return completion

    async def work(self, jobs: Iterable[Job]) -> None:
        try:
            await self._caller.work(jobs)
        finally:
            for connection in self._connections.values():
                await connection.close()


def _check_is_vendors_own(request: FullRequest, vendor: Vendor, run: Run) -> None:
    """What went to a server of the user's own, and its key, must not go to the vendor unasked."""
    own = {str(route).partition(".")[0] for route in run.meta.get("own_servers") or ()}
    is_known = vendor.origin_for(request.path, {}, os.environ)
    if own & {"*", vendor.name} or not (is_known and request.path.startswith(f"{vendor.base_path}/")):
        raise FoibleError(
            f"the trace does not say which server took its requests to {request.path}.",
            f"Give the address with {setting('target')}, or in {vendor.url_variables[0]}.",
        )


class Replayer:
    def __init__(
        self, model: Model, samples: list[ReplayRun], meta: dict[str, Any], progress: Progress
    ) -> None:
        self._model, self._meta, self._progress = model, meta, progress
        self._unfinished = [sample for sample in samples if not sample.ended]
        self._sender = Sender(model, (sample.original for sample in self._unfinished))
        self.spend, self.counts = self._sender.spend, self._sender.counts
        for sample in samples:
            self.counts.planned += len(sample.original.asked)
            self.counts.answered += len(sample.answered)
            self.spend.add_stored(model.name, (completion.call for completion in sample.answered.values()))

    async def run(self, writer: TraceWriter) -> None:
        await self._sender.work(partial(self._replay, sample, writer) for sample in self._unfinished)

    async def _replay(self, sample: ReplayRun, writer: TraceWriter) -> None:
        original, requests = sample.original, RequestLog()
        run_id = None if sample.written is None else sample.run_id
        for position, step in enumerate(original.steps):
            request, is_asked = step.request, position in original.asked
            if request and is_asked:
                request = for_model(request, self._model)
                completion = sample.answered.get(position) or await self._sender.send(request)
                show_progress(self._progress, [self.counts], self.spend)
            else:
                completion = as_recorded(step)
            events: list[Event] = [*map(copy, step.inputs)]
            if request:
                events.append(requests.next(request.api, request.path, request.setup, request.messages))
            events += [completion.call, *completion.said]
            if run_id is None:
                run_id = writer.start(original.run.scenario, self._meta_of(sample), events)
            elif position >= (sample.written or 0):
                writer.append(run_id, events)
            self.counts.check()
        assert run_id
        writer.append(run_id, [RunEnd(status="ok")])

    def _meta_of(self, sample: ReplayRun) -> dict[str, Any]:
        meta = self._meta | carried_meta(sample.original)
        return meta | {"replaces": sample.run_id} if sample.run_id else meta


def carried_meta(original: Original) -> dict[str, Any]:
    """What a replayed run takes over from the recorded one."""
    meta = original.run.meta
    kept: dict[str, Any] = {
        key: meta[key] for key in ("columns", "expected", "trace_name", "user") if key in meta
    }
    kept |= {"imported": True} if meta.get("source") == "import" else {}
    return kept | {"replay_of": original.run.id, "asked": original.digest}


def as_recorded(step: Step) -> Completion:
    """The step of a model that is not replaced, or of one that did not pass through the proxy."""
    said = [
        replace(event, result=None, error=None, latency_ms=None) if type(event) is ToolCall else copy(event)
        for event in step.said
    ]
    return Completion(copy(step.call), [*map(copy, step.hosted), *said])
