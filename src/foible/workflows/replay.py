"""Send a trace's requests to another model, without the agent and without running a tool."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foible.ask.backend import redacting
from foible.ask.follow import Follower, still_to_follow, with_requests
from foible.ask.loop import LoopThread
from foible.ask.model import Model
from foible.ask.replay import Original, Replayer, ReplayRun, plan_replay, samples_of
from foible.ask.resume import at_server, identity, open_stored, resumable
from foible.contract.model import load_contract
from foible.errors import FoibleError
from foible.messages.spelling import setting
from foible.rules import Rules
from foible.settings.traces import ReplaySettings
from foible.trace.events import Tokens
from foible.trace.read import read_trace
from foible.trace.redact import Redactor
from foible.trace.run import Trace
from foible.wire import APIS
from foible.wire.prices import Prices, price_list
from foible.wire.reply import Usage
from foible.workflows.jobs import public_function, rules_of_redaction

_logger = logging.getLogger(__name__)


class ReplaySummary(NamedTuple):
    path: Path
    runs: int
    calls: int
    """Those made now, or in a dry run those still to make."""
    failed: int
    cost_usd: float | None
    """Of the whole trace, or in a dry run of the calls to make, at the recorded token counts."""
    unfinished: int = 0
    """Runs that could not be followed to their end."""


def replay(settings: ReplaySettings) -> ReplaySummary:
    """Send each recorded request `repeat` times with only the model changed, and write the replies to `out`.

    `diff_traces(trace, out)` then compares the decisions step by step. `replace` limits the replay to the
    requests that name that model, and `extra` fields are merged into each request. With `follow`, the model
    goes its own way instead: its tool calls are answered from the recorded results.
    """
    out = Path(settings.out)
    if out.resolve().is_relative_to(Path(settings.trace).resolve()):
        raise FoibleError(
            "this is part of the trace to replay.", f"Name another file with {setting('out')}.", file=out
        )
    redactor = Redactor(rules_of_redaction(settings))
    trace = read_trace(settings.trace)
    hidden = redactor.runs(trace.runs) if redactor else trace.runs
    # A step is written before a later one shows which of its values to hide.
    redactor = redactor.knowing_columns(trace.runs).hiding_as(hidden)
    for run, new in zip(trace.runs, hidden, strict=True):
        run.id, run.scenario = new.id, new.scenario
    with redacting(redactor):
        return (_follow if settings.follow else _step_by_step)(settings, trace, redactor)


replay_trace = public_function("replay_trace", ReplaySettings, replay)


def _step_by_step(settings: ReplaySettings, trace: Trace, redactor: Redactor) -> ReplaySummary:
    out = Path(settings.out)
    originals = plan_replay(trace, settings.replace, settings.extra)
    model = settings.applied_to(Model(_spec(settings.model, originals), base_url=settings.target))
    meta = at_server(identity("replay", model, replaced=settings.replace), model)
    stored = open_stored(out, meta, resume=settings.resume)
    samples = samples_of(originals, settings.repeat, stored)
    calls = sum(sample.open_calls for sample in samples)
    if settings.dry_run:
        return ReplaySummary(out, len(samples), calls, 0, _expected_cost(samples, model))

    replayer = Replayer(model, samples, meta, settings.progress)
    with stored.writer(redactor) as writer, LoopThread() as loop, resumable(writer.path, [replayer.counts]):
        loop.run(replayer.run(writer))
    if replayer.counts.failed:
        _logger.warning(replayer.counts.note())
    return ReplaySummary(out, len(samples), calls, replayer.counts.failed, replayer.spend.total)


def _follow(settings: ReplaySettings, trace: Trace, redactor: Redactor) -> ReplaySummary:
    out, is_import = Path(settings.out), any("request" in run.meta for run in trace.runs)
    if is_import:
        trace = with_requests(trace, Model(settings.model))
    originals = plan_replay(trace, settings.replace, settings.extra)
    spec = settings.model if is_import else _spec(settings.model, originals)
    model = settings.applied_to(Model(spec, base_url=settings.target))
    meta = at_server(identity("follow", model, replaced=settings.replace), model)
    stored = open_stored(out, meta, resume=settings.resume)
    routes = still_to_follow(originals, settings.repeat, stored.runs, trace.path)
    if settings.dry_run:
        samples = [ReplayRun(route.original, {}) for route in routes if not route.obstacle]
        calls = sum(len(sample.original.steps) for sample in samples)
        return ReplaySummary(
            out, len(routes), calls, 0, None if is_import else _expected_cost(samples, model)
        )

    rules = load_contract(settings.config).rules() if settings.config else Rules()
    follower = Follower(model, _maker_of_results(settings, model), trace, routes, rules, redactor)
    follower.go_on_from(stored.runs)
    counts = follower.counts
    with stored.writer(redactor) as writer, LoopThread() as loop, resumable(writer.path, [counts]):
        loop.run(follower.run(writer, meta, settings.progress))
    if counts.failed:
        _logger.warning(counts.note())
    return ReplaySummary(
        out, len(routes), counts.done, counts.failed, follower.spend.total, follower.unfinished
    )


def _maker_of_results(settings: ReplaySettings, model: Model) -> Model | None:
    if not isinstance(settings.tools_by, str):
        return Model.of(settings.tools_by) if settings.tools_by else None
    if model.base_url:
        model = replace(model, base_url=None).moved_to(model.base_url, model.key_variable)
    return model.sibling(settings.tools_by)


def _spec(name: str, originals: list[Original]) -> str:
    provider = APIS[next(request for each in originals for request in each.requests()).api].vendor.name
    return f"{provider}:{name.removeprefix(f'{provider}:')}"


def _expected_cost(samples: list[ReplayRun], model: Model) -> float | None:
    prices, total = Prices(price_list(model.price)), 0.0
    for sample in samples:
        for position in sample.original.asked - sample.answered.keys():
            tokens = sample.original.steps[position].call.tokens or Tokens()
            cost = prices.cost(Usage(tokens.input, tokens.output), model.name, url=model.base_url)
            if cost is None or model.is_free:
                return None
            total += cost
    return total
