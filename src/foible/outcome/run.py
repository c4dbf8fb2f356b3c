"""Reduces a run, once, to the facts that are compared, and to the outcome that they come to."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec import Struct, structs

from foible.outcome.tools import Toolbox
from foible.outcome.values import canonical, fold, leaves
from foible.trace.events import BESIDE, Input, LlmCall, Output, Request, ToolCall
from foible.trace.run import Run

SLIP_SHARE = 0.05
"""What the baseline does this rarely is a slip of its own, and no licence for the new model."""
LAST_WORDS = "last_words"
"""In the meta of a run that ends on a call: its last reply is what the model said beside that."""
PASSED = " (passed)"
"""Ends the name of a score that was given as pass or fail."""
GUARDRAILS = "guardrails"
"""In the meta of an import: by name, the verdict of each guardrail."""
FAILED_STEPS = "failed_steps"
"""In the meta of an import: each `step` that is no call and failed for good, with its `error`."""
IDS = "ids"
"""In the meta of an import, even if there are none: the ids that were returned beside the answer."""
PARTLY_SHOWN = "partly_shown"
"""In the meta of a run from a batch or from promptfoo, which keeps at most the question of its request."""
CHOICE = "choice"
"""In the meta of a batch's run that is one of several choices in a response."""
_USUAL_STOPS = frozenset({None, "stop", "tool_calls", "end_turn", "tool_use", "STOP", "completed"})
_encode = msgspec.json.Encoder().encode

Steps = tuple[tuple[int, str, bool], ...]
"""For each call: its turn, its tool, and whether it failed."""


class Route(Struct, frozen=True, cache_hash=True, dict=True):
    steps: Steps

    @cached_property
    def tools(self) -> dict[str, list[bool]]:
        """For each tool, whether each call to it failed."""
        tools: dict[str, list[bool]] = {}
        for _, tool, failed in self.steps:
            tools.setdefault(tool, []).append(failed)
        return tools

    @cached_property
    def first_turns(self) -> dict[str, int]:
        return {tool: turn for turn, tool, _ in reversed(self.steps)}

    @cached_property
    def failed_last(self) -> set[str]:
        """The tools with a failed call in the last turn that used them. Calls of one turn have no order."""
        last_turns = {tool: turn for turn, tool, _ in self.steps}
        return {tool for turn, tool, failed in self.steps if failed and turn == last_turns[tool]}

    @cached_property
    def spelled(self) -> str:
        turns: dict[int, list[str]] = {}
        for turn, tool, _ in self.steps:
            turns.setdefault(turn, []).append(tool)
        return " > ".join(" + ".join(sorted(tools)) for tools in turns.values()) or "no tool calls"


route_of = lru_cache(maxsize=4096)(Route)


class Sample(Struct, gc=False):
    run: Run
    calls: list[ToolCall]
    route: Route
    arguments: bytes
    """Equal where two samples passed the same arguments."""
    reply: str
    failure: str | None
    has_requests: bool
    models: tuple[str, ...]
    llm_calls: int
    latency_ms: float | None
    cost_usd: float | None
    input_tokens: int | None
    output_tokens: int | None
    answered: bool
    """A reply follows the last input, and the last call."""
    replies: list[str]
    """What `reply` joins."""
    odd_stop: bool
    """A model call may have been refused or cut off."""
    inputs: int
    unfinished: bool
    """It was broken off through no fault of the model's. Its `failure` says why."""
    has_error: bool
    """Some model call failed, if not the last."""
    _by_tool: dict[str, list[ToolCall]] | None = None

    def calls_to(self, tool: str) -> list[ToolCall]:
        if tool not in self.route.tools:
            return []
        if self._by_tool is None:
            self._by_tool = {}
            for call in self.calls:
                self._by_tool.setdefault(call.name, []).append(call)
        return self._by_tool[tool]

    def writes(self, toolbox: Toolbox) -> list[ToolCall]:
        """The fields beside an application's words are compared as one, but the words do not report them."""
        return [
            call
            for call in self.calls
            if not call.error and call.name != BESIDE and toolbox.writes(call.name)
        ]

    def successes(self, tool: str) -> int:
        """A call that failed changed nothing, so retrying it is no repeat."""
        return self.route.tools.get(tool, []).count(False)

    def different_calls(self, tool: str, *, with_failures: bool = False) -> int:
        return len({canonical(call.args) for call in self.calls_to(tool) if with_failures or not call.error})

    def repeats_a_call(self, tool: str) -> bool:
        """Whether the very same call succeeded twice."""
        return self.different_calls(tool) < self.successes(tool)

    def ends_well(self, tool: str) -> bool:
        """Whether every call in the last turn that used `tool`, if any, succeeded."""
        if tool not in self.route.failed_last:
            return True
        # A framework may retry a call by itself, within the turn.
        calls = self.calls_to(tool)
        ended = {_encode(call.args): call for call in calls}
        return len(ended) < len(calls) and not any(call.error for call in ended.values())

    def meta_of(self, field: str) -> dict[str, Any]:
        """The object in that field of the run's meta. A file may hold anything there."""
        held = self.run.meta.get(field)
        return held if type(held) is dict else {}

    @property
    def reward(self) -> float | None:
        reward = self.run.meta.get("reward")
        return float(reward) if isinstance(reward, int | float) and abs(reward) < 1e15 else None


def reduce_run(run: Run) -> Sample:  # noqa: C901 - one pass, inlined: it runs for every event
    calls, steps, arguments = [], [], []
    replies: list[str] = []
    models: tuple[str, ...] = ()
    turn = llm_calls = inputs = said_in = 0
    latency = cost = tokens_in = tokens_out = last_error = None
    unpriced = has_requests = answered = odd_stop = has_error = False
    for event in run.events:
        if type(event) is LlmCall:
            llm_calls += 1
            turn += 1
            if last_error := event.error:
                has_error = True
            if event.refused or event.stop_reason not in _USUAL_STOPS:
                odd_stop = True
            if event.model not in models:
                models += (event.model,)
            if event.latency_ms is not None:
                latency = event.latency_ms + (latency or 0.0)
            if event.cost_usd is not None:
                cost = event.cost_usd + (cost or 0.0)
            if tokens := event.tokens:
                unpriced = unpriced or event.cost_usd is None
                if tokens.input is not None:
                    tokens_in = tokens.input + (tokens_in or 0)
                if tokens.output is not None:
                    tokens_out = tokens.output + (tokens_out or 0)
        elif type(event) is ToolCall:
            # Without model calls to group them, the order of the lines is the order of the calls.
            turn += not llm_calls
            calls.append(event)
            steps.append((turn, event.name, bool(event.error)))
            arguments.append(event.args)
            if event.latency_ms is not None:
                latency = event.latency_ms + (latency or 0.0)
        elif type(event) is Output:
            # After a failed call, the proxy keeps what text had arrived: that is no reply.
            if event.content.strip() and not (last_error and run.meta.get("source") == "record"):
                # One model call may say several things, and they are one reply.
                said = f"{replies.pop()}\n" if answered and llm_calls and said_in == turn else ""
                replies.append(said + event.content)
                said_in = turn
                last_error, answered = None, True
        elif type(event) is Input:
            answered = False
            inputs += 1
        elif type(event) is Request:
            has_requests = True
    unfinished = run.meta.get("unfinished")
    return Sample(
        run,
        calls,
        route_of(tuple(steps)),
        _encode(arguments),
        "\n".join(replies),
        str(unfinished) if unfinished else run.error or last_error or None,
        has_requests,
        models,
        llm_calls,
        latency,
        None if unpriced else cost,
        tokens_in,
        tokens_out,
        # A model that plays the user talks on after silence, and may get its reply then.
        answered and (len(replies) >= inputs or "user" not in run.meta) and LAST_WORDS not in run.meta,
        replies,
        odd_stop,
        inputs,
        bool(unfinished),
        has_error,
    )


class Outcome(Struct, frozen=True):
    """What a run came to. Two runs with one outcome are right or wrong together."""

    status: str
    """ok, failed or unfinished."""
    writes: tuple[str, ...]
    """Those that succeeded, in one spelling and order."""
    answer: tuple[str, ...]
    """For each reply that counts: its answer where that was read exactly, and else its text."""
    form: tuple[str, ...] = ()
    """What else was found to set it apart, such as a lost format or a loop."""

    @property
    def digest(self) -> str:
        return digest_of(self)


def digest_of(value: object) -> str:
    import hashlib  # It loads OpenSSL, which most diffs have no use for.

    return hashlib.sha256(_encode(value)).hexdigest()[:20]


def outcome_of(sample: Sample, toolbox: Toolbox, answer: Iterable[str], form: Iterable[str] = ()) -> Outcome:
    def spelled(call: ToolCall) -> str:
        ignored = {path for path, _ in leaves(call.args) if toolbox.ignores(call.name, path)}
        kept = (
            [[path, value] for path, value in leaves(call.args) if path not in ignored] if ignored else None
        )
        return f"{call.name} {canonical(fold(sorted(map(canonical, kept)) if kept else call.args or {}))}"

    status = "unfinished" if sample.unfinished else "failed" if sample.failure else "ok"
    beside = [call for call in sample.calls if call.name == BESIDE]
    writes = sorted(map(spelled, sample.writes(toolbox) + beside))
    return Outcome(status, tuple(writes), tuple(answer), tuple(sorted(set(form))))


def with_errors(sample: Sample, errors: Sequence[str | None]) -> Sample:
    """The same run, in which each call that has one of `errors` failed."""
    failed = {id(call): error for call, error in zip(sample.calls, errors, strict=True) if error}
    events = [
        structs.replace(event, error=failed[id(event)]) if id(event) in failed else event
        for event in sample.run.events
    ]
    return reduce_run(structs.replace(sample.run, events=events))


def completed(samples: list[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.failure is None]


def callers_of(tool: str, samples: list[Sample]) -> list[Sample]:
    return [sample for sample in samples if tool in sample.route.tools]


def spell_call(call: ToolCall) -> str:
    return f"{call.name} {canonical(call.args or {})}"


def spell_steps(sample: Sample) -> str:
    return sample.route.spelled


def turns_of(sample: Sample) -> list[tuple[str, str]]:
    """Each reply that the user waited for, after its prompt: the last one before they spoke again."""
    turns: list[tuple[str, str]] = []
    prompt, answered, goes_on = "", False, False
    for event in sample.run.events:
        if type(event) is Input:
            prompt = event.content if answered or not prompt else f"{prompt}\n{event.content}"
            answered = goes_on = False
        elif type(event) is Output and event.content.strip():
            said = f"{turns[-1][1]}\n" if goes_on and sample.llm_calls else ""
            turns[len(turns) - answered :] = [(prompt, said + event.content)]
            answered = goes_on = True
        elif type(event) is LlmCall:
            goes_on = False
    return turns


def shared_turns(samples: Sequence[Sample]) -> int:
    """How many turns answer the same prompt in every run. A lone turn always does: it is the scenario."""
    prompts = [[prompt for prompt, _ in turns_of(sample)] for sample in samples]
    if all(len(each) == 1 for each in prompts):
        return 1
    columns = list(zip(*prompts, strict=False))
    return next((n for n, column in enumerate(columns) if len(set(column)) > 1), len(columns))


def last_prompt(sample: Sample) -> str:
    return next((event.content for event in reversed(sample.run.events) if type(event) is Input), "")


def first_request(run: Run) -> Request | None:
    return next((event for event in run.events if type(event) is Request), None)


def instructions_of(sample: Sample) -> str:
    """The system prompt, if the trace holds it."""
    if not (request := first_request(sample.run) if sample.has_requests else None):
        return ""
    from foible.wire.setup import system_prompt

    return system_prompt(request.setup or {}, request.messages)
