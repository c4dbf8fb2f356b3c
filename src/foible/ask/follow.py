"""Let a new model go its own way through a recording, whose results answer its tool calls."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from foible.ask.backend import Completion, words_of
from foible.ask.caller import Caller, show_progress
from foible.ask.model import Model
from foible.ask.recorded_results import MADE, RecordedResults
from foible.ask.replay import Original, Sender, as_recorded, carried_meta, for_model
from foible.ask.session import backend_of
from foible.errors import FoibleError
from foible.messages.phrases import one_line
from foible.messages.progress import Progress
from foible.messages.spelling import setting
from foible.outcome.tools import Toolbox
from foible.rules import Rules
from foible.trace.events import Event, Input, LlmCall, Output, RunEnd, ToolCall
from foible.trace.redact import Redactor
from foible.trace.run import FullRequest, Run, Step, Trace
from foible.trace.tool_errors import as_text
from foible.trace.write import TraceWriter
from foible.wire import APIS
from foible.wire.api import Question
from foible.wire.continuation import can_continue, reply_messages, result_messages, user_message
from foible.wire.requests import RequestLog, leans_on_provider
from foible.wire.setup import declared_tools, system_prompt
from foible.wire.values import obj, objects, string

_SPARE_STEPS = 20
_EXAMPLES, _LONGEST_EXAMPLE = 3, 4000
_HELPER_COST = "tools_cost_usd"
_MAKE_UP = """\
You stand in for a tool in a test of an assistant. Reply with the tool's result alone, in the form of the \
examples, and in keeping with the results that the assistant has had so far.

The tool: {tool}

Examples:
{examples}

So far:
{so_far}

The call to answer: {call}"""


class FollowPlan(NamedTuple):
    """What the new model is given of one recorded run."""

    original: Original
    start: int = 0
    """The agent's first step. Those before it, such as a classifier's, are sent as they were recorded."""
    setup: dict[str, Any] = {}  # noqa: RUF012
    """Of its later requests. The first may force a tool."""
    turns: Sequence[tuple[list[Input], str]] = ()
    """The user's later turns: as the trace has them, and as the model got them."""
    obstacle: str | None = None


def with_requests(trace: Trace, model: Model) -> Trace:
    """An import has no requests. Where it holds the prompts and the tools, each run gets its first."""
    runs = []
    for run in trace.runs:
        asked = obj(run.meta.get("request"))
        messages, tools = objects(asked.get("messages")), list(declared_tools(asked))
        said = [{"role": string(m.get("role")), "content": string(m.get("content"))} for m in messages]
        said = [message for message in said if message["role"] in ("user", "assistant")]
        events = run.events
        if said and run.llm_calls and (tools or not run.tool_calls):
            question = Question(said[-1]["content"], system_prompt({}, messages) or None, said[:-1], tools)
            path, body = model.api.request(model.name, question)
            first = events.index(run.llm_calls[0])
            request = RequestLog().next(model.api.name, path, *model.api.split(body))
            events = [*events[:first], request, *events[first:]]
        runs.append(replace(run, events=events))
    return replace(trace, runs=runs)


def _plan_of(original: Original) -> FollowPlan:
    steps, run = original.steps, original.run
    asked = [step.request for step in steps if step.request]
    if not asked:
        return FollowPlan(original, obstacle="its prompts and tools are not in the trace")
    is_import = run.meta.get("source") == "import"
    agent = _agent_of(next((request for request in asked if any(declared_tools(request.setup))), asked[-1]))
    own = [n for n, step in enumerate(steps) if step.request and _agent_of(step.request) == agent]
    first = steps[own[0]].request
    assert first
    others = [step for n, step in enumerate(steps) if n not in own and not is_import]
    # A service's trace tells its replies from what its other calls say, such as a title.
    is_plain = run.meta.get("service") or all(_continues(step) for step in others[own[0] :])
    offered = {tool.name for tool in declared_tools(first.setup)}
    if not is_plain or any(map(_calls, others)) or (is_import and {c.name for c in run.tool_calls} - offered):
        return FollowPlan(original, obstacle="it has several agents, or a model works on the agent's reply")
    if not can_continue(APIS[first.api]) or leans_on_provider(first):
        return FollowPlan(original, obstacle=f"its history cannot be written out for {first.api}")
    if own[0] not in original.asked:
        return FollowPlan(original, obstacle="its agent uses a model that is not replaced")
    later = steps[own[:2][-1]].request
    assert later
    return FollowPlan(original, own[0], later.setup, list(_later_turns(steps, own, is_import)))


def _agent_of(request: FullRequest) -> object:
    """An agent is known by its tools or, without any, by its instructions."""
    tools = {tool.name for tool in declared_tools(request.setup)}
    return tools or re.sub(r"\d", "", system_prompt(request.setup, request.messages))


def _continues(step: Step) -> bool:
    """Some agents take the tools away for the last step."""
    turns = APIS[step.request.api].history(step.request.messages) if step.request else []
    return bool(turns) and turns[-1].role == "tool"


def _later_turns(steps: list[Step], own: list[int], is_import: bool) -> Iterator[tuple[list[Input], str]]:
    inputs: list[Input] = []
    for position, step in list(enumerate(steps))[own[0] + 1 :]:
        inputs += step.inputs
        if inputs and (is_import or position in own):
            history = APIS[step.request.api].history(step.request.messages) if step.request else []
            sent = [turn.text for turn in takewhile(lambda turn: turn.role == "user", reversed(history))]
            yield inputs, "\n\n".join(sent[::-1] or [each.content for each in inputs])
            inputs = []


def _calls(step: Step | Completion) -> list[ToolCall]:
    return [event for event in step.said if type(event) is ToolCall and not event.hosted]


def still_to_follow(originals: list[Original], repeat: int, stored: list[Run], file: str) -> list[FollowPlan]:
    """One of each before the second of any. A run that a failed call ended is made again."""
    plans = [_plan_of(original) for original in originals]
    if all(plan.obstacle for plan in plans):
        raise FoibleError(f"no run can be followed: {plans[0].obstacle}.", "Use foible swap.", file=file)
    done = Counter(run.meta.get("asked") for run in stored if not any(call.error for call in run.llm_calls))
    if {run.meta.get("asked") for run in stored} - {original.digest for original in originals}:
        remedy = f"Follow the same trace as before, or name another file with {setting('out')}."
        raise FoibleError("the replay cannot be resumed: it is of another trace.", remedy)
    return [plan for sample in range(repeat) for plan in plans if sample >= done[plan.original.digest]]


@dataclass
class _Followed:
    """A run of the new model. It is written once it is whole."""

    plan: FollowPlan
    meta: dict[str, Any]
    events: list[Event] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    log: RequestLog = field(default_factory=RequestLog)
    error: str | None = None


class Follower:
    def __init__(
        self,
        model: Model,
        tools_by: Model | None,
        trace: Trace,
        plans: list[FollowPlan],
        rules: Rules,
        redactor: Redactor,
    ) -> None:
        self._model, self._plans, self._redactor = model, plans, redactor
        self._sender = Sender(model, (plan.original for plan in plans))
        self.spend, self.counts = self._sender.spend, self._sender.counts
        self.counts.planned = sum(len(plan.original.steps) for plan in plans if not plan.obstacle)
        self.unfinished = 0
        self._failed: dict[Any, list[str]] = {}
        """By the recorded run's digest, the stored runs that new ones are to replace."""
        self._helper = tools_by and (backend_of(tools_by, self.spend, ""), Caller(tools_by, self.spend))
        self._tools = {tool.name: tool for plan in plans for tool in declared_tools(plan.setup)}
        schemas = {name: tool.schema for name, tool in self._tools.items()}
        self._toolbox = Toolbox(rules, trace.runs)
        self._results = RecordedResults(trace.runs, self._toolbox, schemas, redactor)
        self._answered = [call for run in trace.runs for call in run.tool_calls if call.result is not None]
        last = (run.events[-1] for run in trace.runs if run.events and not run.error)
        self._closing = {e.name for e in last if type(e) is ToolCall} - {c.name for c in self._answered}
        """Tools that stand for the reply, as in structured output."""

    def go_on_from(self, stored: list[Run]) -> None:
        replaced = {run.meta.get("replaces") for run in stored}
        for run in stored:
            if run.id not in replaced and any(call.error for call in run.llm_calls):
                self._failed.setdefault(run.meta.get("asked"), []).append(run.id)
            self.spend.add_stored(self._model.name, run.llm_calls)
            self.spend.add_stored("earlier tools", [LlmCall(model="", cost_usd=run.meta.get(_HELPER_COST))])

    async def run(self, writer: TraceWriter, meta: dict[str, Any], progress: Progress) -> None:
        async def write(plan: FollowPlan) -> None:
            run = _Followed(plan, meta | carried_meta(plan.original))
            if failed := self._failed.get(plan.original.digest):
                run.meta["replaces"] = failed.pop()
            if plan.obstacle:
                run.events += [Input(content=text) for text in plan.original.run.inputs[:1]]
                run.meta["unfinished"] = f"The recording cannot be followed: {plan.obstacle}."
            elif request := await self._lead_in(run):
                await self._follow(run, request)
                if self._waits_for_the_user(run):
                    run.meta.setdefault(
                        "unfinished", "The model asks the user more than the recording answers."
                    )
            self.unfinished += "unfinished" in run.meta
            end = RunEnd(status="error" if run.error else "ok", error=run.error)
            writer.start(plan.original.run.scenario, run.meta, [*run.events, end])
            show_progress(progress, [self.counts], self.spend)
            self.counts.check()

        try:
            await self._sender.work(partial(write, plan) for plan in self._plans)
        finally:
            if self._helper:
                await self._helper[0].close()

    def _waits_for_the_user(self, run: _Followed) -> bool:
        """A played user would have answered the further question, so the missing write may yet have come."""
        recorded = run.plan.original.run
        old, new = (
            sum(type(event) is Output and event.content.rstrip().endswith(("?", "？")) for event in events)
            for events in (recorded.events, run.events)
        )
        missing = {call.name for call in recorded.tool_calls} - {call.name for call in run.calls}
        return "user" in recorded.meta and new > old and any(map(self._toolbox.writes, missing))

    async def _ask(self, run: _Followed, request: FullRequest) -> Completion:
        request = for_model(request, self._model)
        completion = await self._sender.send(request)
        run.events += [
            run.log.next(request.api, request.path, request.setup, request.messages),
            completion.call,
        ]
        run.error = completion.call.error
        return completion

    async def _lead_in(self, run: _Followed) -> FullRequest | None:
        """Take the steps before the agent's first, and return that one's request."""
        original, start = run.plan.original, run.plan.start
        for position, step in enumerate(original.steps[:start]):
            run.events += map(copy, step.inputs)
            if step.request and position in original.asked:
                completion = await self._ask(run, step.request)
            else:
                completion = as_recorded(step)
                run.events.append(completion.call)
            if run.error:
                return None
            run.events += [] if original.run.meta.get("service") else completion.said
        run.events += map(copy, original.steps[start].inputs)
        return original.steps[start].request

    async def _follow(self, run: _Followed, request: FullRequest) -> None:
        api, plan, turns = APIS[request.api], run.plan, iter(run.plan.turns)
        most = 2 * len(plan.original.steps) + _SPARE_STEPS
        for _ in range(most):
            completion = await self._ask(run, request)
            run.events += [event for event in completion.said if type(event) is not ToolCall or event.hosted]
            before = len(run.calls)
            for call in _calls(completion):
                call.id = call.id or f"call_{len(run.calls)}"
                is_closing = call.name in self._closing
                run.calls.append(replace(call, result=MADE) if is_closing else await self._answer(run, call))
                run.events.append(call if is_closing else run.calls[-1])
            if run.error or "unfinished" in run.meta:
                return
            calls, text = run.calls[before:], words_of(completion) or completion.call.text or ""
            # Some providers refuse an empty turn.
            added = reply_messages(api, plan.setup, text or "…" * (not calls), calls) + result_messages(
                api, calls
            )
            if not calls or any(call.name in self._closing for call in calls):
                inputs, text = next(turns, ([], ""))
                if not inputs:
                    return
                run.events += map(copy, inputs)
                added.append(user_message(api, text))
            history = [user_message(api, each) if type(each) is str else each for each in request.messages]
            request = replace(request, setup=plan.setup, messages=[*history, *added])
        run.error = f"the model was still calling tools after {most} steps"

    async def _answer(self, run: _Followed, call: ToolCall) -> ToolCall:
        if call.name not in self._tools:
            return replace(call, error=f"Error: there is no tool {call.name}.")
        original, meta = run.plan.original.run, run.meta
        if answered := self._results.answer(call, original, run.calls):
            return answered
        shown = _spelled(replace(call, args=self._redactor.value(call.args)))
        reason = f"The recording has no result for {one_line(shown, 200)}"
        if self._helper:
            examples = list(islice((each for each in self._answered if each.name == call.name), _EXAMPLES))
            own: list[Event] = [Input(content=original.first_input or ""), *run.calls, call]
            hide = self._redactor.for_finished([*examples, *own]).events
            asked, *earlier, last = cast(list[Any], hide(own))
            prompt = _MAKE_UP.format(
                tool=as_text(self._tools[call.name].declared("parameters")),
                examples="\n".join(map(_with_result, cast(list[ToolCall], hide(examples)))),
                so_far="\n".join([asked.content, *map(_with_result, earlier)]),
                call=_spelled(last),
            )
            completion = await self._helper[1].call(partial(self._helper[0].complete, Question(prompt)))
            if cost := completion.call.cost_usd:
                meta[_HELPER_COST] = meta.get(_HELPER_COST, 0) + cost
            if (result := words_of(completion).strip()) and not completion.call.refused:
                meta["made_up"] = sorted({*meta.get("made_up", ()), call.name})
                return replace(call, result=re.sub(r"\A```\w*\n|\n```\Z", "", result))
            reason += f", and none could be made up: {completion.call.error or 'no answer'}"
        meta.setdefault("unfinished", f"{reason}.")
        return call


def _spelled(call: ToolCall) -> str:
    return f"{call.name}({as_text(call.args or {})})"


def _with_result(call: ToolCall) -> str:
    return f"{_spelled(call)} gave: {as_text(call.error or call.result)[:_LONGEST_EXAMPLE]}"
