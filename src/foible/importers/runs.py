"""Turns the spans of one trace, or a chat log, into a run: its events, its turns and its name."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.importers.answers import Returned, reply_of, says_nothing, sources_in
from foible.importers.failures import abandoned_meta, failed_steps_meta, run_failure
from foible.importers.parts import Extras, attached_meta, extras_of
from foible.importers.payloads import UNKNOWN_TOOL, Message, as_one, messages_in, question_in, reply_in
from foible.importers.scores import SCORES, guardrails_meta, scores_meta
from foible.importers.span import Span
from foible.importers.steps import Step, arrange, find_model_calls, request_of, step_of, take_reply
from foible.importers.tool_calls import find_tool_calls
from foible.outcome.run import IDS
from foible.outcome.values import UUID
from foible.trace.credentials import scrub_content
from foible.trace.decode import decoded
from foible.trace.events import UNKNOWN_MODEL, Event, Input, LlmCall, Output, RunEnd, Tokens, ToolCall
from foible.trace.stop_reasons import Stop, meaning_of
from foible.trace.tool_errors import as_text


class ImportedRun(NamedTuple):
    name: str
    is_lone_call: bool
    """The root span is a model call, which instrumentation names after its model."""
    model: str | None
    ts: int | None
    events: list[Event]
    """All but the `run_start`."""
    context: list[str]
    roots: list[Span]
    """The spans that no other in the trace contains."""
    request: dict[str, Any] | None
    """The first that offered tools, or else the first."""
    is_open: bool = False
    """It lacks the span that held it, or that span's end, as if the export stopped in the middle of it."""
    has_scores: bool = False


def build_run(spans: Iterable[tuple[int, Span]]) -> ImportedRun | None:
    """None for a trace with no sign of an LLM application, such as a health check."""
    texts: dict[str, str] = {}
    steps = [step_of(place, span, texts) for place, span in spans]
    if not any(step.span.kind for step in steps):
        return None
    if steps[0].span.kind == "conversation":
        return _logged_run(steps[0].span)
    scores = scores_meta(score for step in steps for score in step.span.scores or ())
    state = next((step.span.error for step in steps if step.span.id == SCORES), None)
    trace_records = [step for step in steps if step.span.kind == "trace"]
    steps = arrange(step for step in steps if step.span.kind != "trace" and step.span.id != SCORES)
    model_calls = find_model_calls(steps)
    calls = _as_asked(sorted(model_calls + find_tool_calls(steps), key=_event_order))
    last = sorted(model_calls, key=lambda call: call.end)[-1:]
    path = [*trace_records, *_path_to(last or steps[:1])]
    events = list(_conversation(trace_records, steps, model_calls, calls, last))
    extras, returned = [call.extras for call in model_calls], _returned_extras(path)
    if returned and not any(each and each.unknown for each in extras):
        events += returned.unknown
    answer, ids = _answer(path, events)
    if answer:
        events.append(Output(content=answer))
    error = run_failure(steps, model_calls) or state
    meta = attached_meta([*extras, returned]) | scores | guardrails_meta(step.span for step in steps)
    if answer:
        meta[IDS] = ids
    if not error:
        meta |= failed_steps_meta(steps, lambda name: population_of(name, events, False))
        meta |= abandoned_meta([call for call in calls if call.span.kind != "tool"])
    events.append(RunEnd(status="error" if error else "ok", error=error, meta=meta or None))

    model = next((call.span.model for call in model_calls if call.span.model), None)
    start = min((step.span.start for step in steps if step.span.start), default=None)
    name = _name([*trace_records, *steps])
    is_lone_call = any(not call.parent and call.span.name == name for call in model_calls)
    roots = [step.span for step in steps if not step.parent]
    request = max((call.request for call in model_calls), key=lambda each: len(each or ()), default=None)
    has_reply = any(type(event) is Output for event in events)
    is_open = any(
        (step.span.parent and (len(roots) > 1 or not has_reply))
        or (step.children and not has_reply and step.span.end is None and step.children[0].span.end)
        for step in steps
        if not step.parent and not error
    )
    context = _context_of(calls, events)
    return ImportedRun(
        name,
        is_lone_call,
        model,
        _milliseconds(start),
        events,
        context,
        roots,
        request,
        is_open,
        bool(scores),
    )


def _logged_run(span: Span) -> ImportedRun:
    unfolded = _unfold(span)
    calls = [item for item in unfolded if isinstance(item, Step)]
    last = next((call for call in reversed(calls) if call.span.kind == "llm"), None)
    events: list[Event] = []
    traced = _marks(calls)
    for item in unfolded:
        events += (
            [_event(item, None, item is last), *_hosted(item, traced)] if isinstance(item, Step) else [item]
        )
    meta = attached_meta(call.extras for call in calls)
    events.append(RunEnd(status="error" if span.error else "ok", error=span.error, meta=meta or None))
    model = calls[0].span.model if calls else None
    opening = takewhile(lambda message: message.role != "assistant", messages_in(span.input, "user"))
    request, context = request_of(span, list(opening)), _context_of(calls, events)
    return ImportedRun(_name([Step(span, 0)]), False, model, None, events, context, [], request)


def _conversation(
    trace_records: list[Step], steps: list[Step], model_calls: list[Step], calls: list[Step], last: list[Step]
) -> Iterator[Event]:
    """All but the last reply."""
    latencies = _latencies(steps)
    traced = _marks(calls)
    turns = _find_turns(trace_records, steps, calls)
    if not turns and (question := _question([*trace_records, *_path_to((model_calls or steps)[:1])])):
        yield Input(content=question)
    for call in calls:
        if turn := turns.get(call):
            if turn.previous_reply:
                yield Output(content=turn.previous_reply)
            if turn.question:
                yield Input(content=turn.question)
        yield _event(call, latencies.get(call), call in last)
        yield from _hosted(call, traced)


def _marks(calls: list[Step]) -> set[str]:
    return {mark for call in calls for mark in (call.span.call_id, call.span.tool) if mark}


def _hosted(call: Step, traced: set[str]) -> Iterator[Event]:
    """`traced` has the ids and names of the calls that are events already."""
    for ran in [*call.extras.hosted, *call.extras.unknown] if call.extras else ():
        if isinstance(ran, ToolCall):
            if traced.isdisjoint((ran.id, ran.name, ran.name.rpartition(".")[2])):
                yield ran
        elif ran.id in traced:
            yield ran


def _returned_extras(path: list[Step]) -> Extras | None:
    """An application can add parts to its words, such as an image that a tool made, or its sources."""
    returned = next((step.span.output for step in path if step.span.output), None)
    reply, _ = reply_in(returned)
    extras = extras_of(reply.others) if reply.texts else None
    sources = sorted(sources_in(returned))
    return replace(extras or Extras(), sources=sources) if sources else extras


def _name(steps: list[Step]) -> str:
    named = [step.span.trace_name for step in steps] + [step.span.name for step in steps if not step.parent]
    return " ".join(next(filter(None, named), "trace").split())


def _event_order(call: Step) -> tuple[int, int, int]:
    """By time. Tools that start at the same tick follow their model call, in the order that it asked."""
    if call.requested_by:
        return call.start, call.requested_by.place, call.request_number + 1
    return call.start, call.place, 0


def _as_asked(calls: list[Step]) -> list[Step]:
    """Which of a reply's calls starts first is chance. A recording has them in the reply's order too."""
    batches = (batch for _, batch in groupby(calls, key=lambda call: call.requested_by))
    return [call for batch in batches for call in sorted(batch, key=lambda call: call.request_number)]


def _event(call: Step, latency: float | None, is_last: bool) -> Event:
    span = call.span
    ts = _milliseconds(span.start)
    if span.kind == "tool":
        return ToolCall(
            ts=ts,
            name=span.tool or UNKNOWN_TOOL,
            id=span.call_id,
            args=span.input,
            result=span.output,
            latency_ms=latency,
            error=span.error,
            annotations=span.annotations,
        )
    return LlmCall(
        ts=ts,
        model=span.model or UNKNOWN_MODEL,
        latency_ms=latency,
        tokens=Tokens(span.tokens_in, span.tokens_out) if span.has_usage else None,
        cost_usd=span.cost,
        stop_reason=span.stop_reason,
        text=call.answer if call.tool_requests and is_last else None,
        refused=meaning_of(span.stop_reason) is Stop.BLOCKED,
        tool_annotations=(call.extras and call.extras.annotations) or None,
        error=span.error,
    )


def _milliseconds(microseconds: int | None) -> int | None:
    return microseconds // 1000 if microseconds else None


def _latencies(steps: list[Step]) -> dict[Step, float]:
    """Each call's own time, without that of the calls inside it, so that a run's calls add up."""
    inside: dict[Step, list[Step]] = {}
    enclosing: dict[Step | None, Step | None] = {}
    for step in steps:
        outer = enclosing.get(step.parent)
        is_call = step.span.kind in ("llm", "tool")
        enclosing[step] = step if is_call else outer
        if is_call:
            inside[step] = []
            # A tool under a model call that did not ask for it ran at the provider, as part of that call.
            if outer and (outer.span.kind == "tool" or step.span.kind == "llm" or step.requested_by):
                inside[outer].append(step)
    return {
        call: (call.end - call.start - _covered(call, inner)) / 1000
        for call, inner in inside.items()
        if call.span.start is not None and call.span.end is not None and call.span.end >= call.span.start
    }


def _covered(call: Step, inner: list[Step]) -> int:
    covered, reached = 0, call.start
    for step in sorted(inner, key=lambda step: step.start):
        start, end = max(step.start, reached), min(step.end, call.end)
        if end > start:
            covered, reached = covered + end - start, end
    return covered


def _path_to(steps: list[Step]) -> list[Step]:
    """From the root down to the one step given, if any. The outer ones are nearer to the user."""
    path = list(steps)
    while path and path[-1].parent:
        path.append(path[-1].parent)
    return [step for step in reversed(path) if step.span.kind != "tool"]


def _question(path: list[Step]) -> str | None:
    known = (step.question or question_in(step.span.input) for step in path)
    return next(filter(None, known), None) or next(_verbatim(step.span.input for step in path), None)


def _answer(path: list[Step], events: list[Event]) -> Returned:
    if len(path) > 1 and says_nothing(path[0].span.output):
        return Returned(None, {})
    said = next((step.answer for step in path if step.answer and not step.tool_requests), None)
    returned = reply_of([(step.span.input, step.span.output) for step in path], said, events)
    # A run that stopped at a tool call has state, but no reply.
    if returned.reply or (path and path[-1].tool_requests):
        return returned
    return Returned(next(_verbatim(step.span.output for step in path[:2]), None), {})


def _verbatim(payloads: Iterable[Any]) -> Iterator[str]:
    return (as_text(payload) for payload in payloads if payload not in (None, "", {}, []))


class _UserTurn(NamedTuple):
    previous_reply: str | None
    question: str | None


def _find_turns(trace_records: list[Step], steps: list[Step], calls: list[Step]) -> dict[Step, _UserTurn]:
    """Each turn under the model call that opens it. Empty for a trace with a single turn."""
    model_calls = [call for call in calls if call.span.kind == "llm"]
    follow_ups = [(earlier, later) for earlier, later in pairwise(calls) if _follows_up(earlier, later)]
    if not follow_ups:
        return {}
    # A span that is updated at each turn ends up with the last question, and is still the whole session.
    latest = follow_ups[-1][1].question
    if any(question_in(record.span.input) not in (None, latest) for record in trace_records):
        return {}
    serving: dict[Step | None, tuple[Step, str | None]] = {}
    for step in steps:
        question = step.question or question_in(step.span.input)
        if step.parent in serving:
            serving[step] = serving[step.parent]
        elif step.span.kind in ("llm", "tool") or question not in (None, latest):
            serving[step] = step, question
    # Within a span that took one question, further messages are the application's own.
    turns = {
        later: _UserTurn(earlier.answer, serving[later][1])
        for earlier, later in follow_ups
        if serving[earlier][0] is not serving[later][0]
    }
    return turns and {model_calls[0]: _UserTurn(None, serving[model_calls[0]][1]), **turns}


def _follows_up(earlier: Step, later: Step) -> bool:
    """The model replied, and was then sent the same conversation with a new message from the user."""
    return bool(earlier.answer and not earlier.tool_requests and earlier.question) and (
        later.previous_question == earlier.question
    )


def _context_of(calls: list[Step], events: list[Event]) -> list[str]:
    """For each model call, what it was newly told that no event holds.

    It shows where a tool's arguments came from, so it ends at the last tool call, unless a reply has an id.
    """
    known = {event.content for event in events if isinstance(event, Input | Output)}
    known.update(call.answer for call in calls if call.answer)
    recorded = {event.id for event in events if isinstance(event, ToolCall) and event.result is not None}
    last_tool = max((place for place, call in enumerate(calls) if call.span.kind == "tool"), default=0)
    has_id = any(isinstance(event, Output) and UUID.search(event.content) for event in events)
    context = []
    for call in calls if has_id else calls[:last_tool]:
        if call.span.kind == "llm":
            told = (text for call_id, text in call.sent_texts if call_id is None or call_id not in recorded)
            new = [text for text in dict.fromkeys(told) if text not in known]
            known.update(new)
            context.append("\n".join(as_text(scrub_content(decoded(text))) for text in new))
    return context if any(context) else []


def _unfold(span: Span) -> list[Step | Input | Output]:
    """What was said and called, in order."""
    reply, facts = reply_in(span.output)
    messages = messages_in(span.input, "user")
    if reply.texts and messages[-1:] == [Message("assistant", [reply.text])]:
        messages.pop()
    if span.output is not None:
        messages.append(reply)
    said = list(_said(messages, span.system))
    *replies, unanswered = (step for step in said if isinstance(step, Step))
    for step in replies:
        step.span.model = facts.model or span.model
    if replies:
        # A log has these for the conversation or for its last reply. Either way they count once.
        last = replies[-1].span.fill(facts)
        last.fill(Span(tokens_in=span.tokens_in, tokens_out=span.tokens_out, stop_reason=span.stop_reason))
    for call in find_tool_calls([*replies, unanswered]):
        assert call.requested_by, "no tool is traced, so each call comes from a reply"
        call.requested_by.children.append(call)
    return [
        item for step in said[:-1] for item in ([step, *step.children] if isinstance(step, Step) else [step])
    ]


def _said(messages: list[Message], system: object) -> Iterator[Step | Input | Output]:
    """The last is a step that holds the results which no reply followed."""
    step = Step(Span(kind="llm"), 0, sent_texts=[(None, as_text(system))] if system else [])
    for role, group in groupby(filter(_role, messages), _role):
        together = list(group)
        text = "\n".join(message.text for message in together if message.texts)
        if role == "assistant":
            take_reply(step, as_one(together))
            yield step
            if text and not step.tool_requests:
                yield Output(content=text)
            step = Step(Span(kind="llm"), step.place + 1)
            continue
        step.results += [result for message in together for result in message.results]
        if text and role == "user":
            step.question = text
            yield Input(content=text)
        elif text:
            step.sent_texts.append((None, text))
    yield step


def _role(message: Message) -> str | None:
    """The items of the Responses API name no speaker, and one of reasoning holds nothing."""
    if message.tool_requests or (message.role == "assistant" and (message.texts or not message.results)):
        return "assistant"
    return message.role if message.texts else "tool" if message.results else None


_VARYING = re.compile(
    r"""(?<![^\W_])(?:
        [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | \d{4}-\d\d-\d\d(?:[T_ ]\d\d[:-]\d\d(?:[:-]\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?
      | (?=[a-f]*\d)[0-9a-f]{8,}
      | (?=[a-z]*\d+[a-z]+\d+[a-z]+\d)[a-z\d]{12,}
      | \d{3,}
      | (?<=[#/])\d+
    )(?![^\W_])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
"""A UUID, a date, a hash, a random token, or a serial number. A short number is more often a version."""
_MODEL_CALL = re.compile(r"(chat|text_completion|generate_content) \S+")
_SEPARATOR = re.compile(r":| [-|\u2013\u2014] ")
_SHORTEST_EXCERPT = 16


def population_of(name: str, events: list[Event], is_lone_call: bool) -> str:
    """A trace's name without what differs from run to run, so that runs can be compared under it."""
    # The model that was asked for can be a deployment of any name.
    if is_lone_call and (call := _MODEL_CALL.fullmatch(name)):
        return call[1]
    question = next((event.content for event in events if isinstance(event, Input)), None)
    models = {event.model for event in events if isinstance(event, LlmCall)} - {UNKNOWN_MODEL}
    name = _without_question(name, " ".join((question or "").split()))
    words = [word for word in name.split() if not _names_model(word.strip("'\"()[]"), models)]
    return _VARYING.sub("*", " ".join(words) or "chat")


def _without_question(name: str, question: str) -> str:
    """As in "chat: Where is my ord...", where the question can be cut short."""
    if (mark := _SEPARATOR.search(name, 1)) and (tail := name[mark.end() :].strip(" .\u2026")):
        is_whole = tail == question.rstrip(" .")
        if is_whole or (len(tail) >= _SHORTEST_EXCERPT and question.startswith(tail)):
            return name[: mark.start()].rstrip()
    return name


def _names_model(word: str, models: set[str]) -> bool:
    """The response can add a date to the name that was asked for, and leave out the provider."""
    word = word.rpartition("/")[2]
    is_versioned = "-" in word or any(map(str.isdigit, word))
    return any(
        word == name or (is_versioned and len(word) > 1 and name.startswith(word))
        for name in (model.rpartition("/")[2] for model in models)
    )
