"""Reads a logged conversation as the model calls that it implies: one for each reply in it."""

from collections.abc import Iterator
from itertools import groupby

from foible.importers.messages import Message, messages_in
from foible.importers.payloads import reply_in
from foible.importers.span import Span
from foible.importers.steps import Step
from foible.importers.tool_calls import find_tool_calls
from foible.trace.events import Input, Output
from foible.trace.tool_errors import as_text


def unfold(span: Span) -> list[Step | Input | Output]:
    """What was said and called, in order."""
    answer, requests, facts = reply_in(span.output)
    messages = messages_in(span.input, "user")
    if span.output is not None and not (answer and messages[-1:] == [Message("assistant", [answer])]):
        messages.append(Message("assistant", [answer] if answer else [], requests))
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
            step.tool_requests = [request for message in together for request in message.tool_requests]
            step.answer = text or None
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
    if message.tool_requests or (message.role == "assistant" and not message.results):
        return "assistant"
    return message.role if message.texts else "tool" if message.results else None
