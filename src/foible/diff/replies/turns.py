"""Lines up the replies of several runs with what they answer."""

from collections.abc import Sequence
from typing import NamedTuple

from foible.diff.detector import Found
from foible.diff.observation import Observation
from foible.diff.sample import Sample
from foible.trace.events import Input, Output, Request

_HIDE_THE_ANSWER = ("reply_refused", "reply_truncated", "reply_language", "reply_format", "output_missing")


class Turn(NamedTuple):
    prompt: str
    reply: str


def turns_of(sample: Sample) -> list[Turn]:
    """Each reply that the user waited for: the last one before they spoke again."""
    turns: list[Turn] = []
    prompt, answered = "", False
    for event in sample.run.events:
        if type(event) is Input:
            prompt, answered = event.content if answered or not prompt else f"{prompt}\n{event.content}", False
        elif type(event) is Output and event.content.strip():
            turns[len(turns) - answered :] = [Turn(prompt, event.content)]
            answered = True
    return turns


def shared_turns(samples: Sequence[Sample]) -> int:
    """How many turns answer the same prompt in every run. A lone turn always does: it is the scenario."""
    prompts = [[turn.prompt for turn in turns_of(sample)] for sample in samples]
    if all(len(each) == 1 for each in prompts):
        return 1
    columns = list(zip(*prompts, strict=False))
    return next((n for n, column in enumerate(columns) if len(set(column)) > 1), len(columns))


def first_request(sample: Sample) -> Request | None:
    return next((e for e in sample.run.events if type(e) is Request), None) if sample.has_requests else None


def instructions_of(sample: Sample) -> str:
    """The system prompt, if the trace holds it."""
    if not (request := first_request(sample)):
        return ""
    from foible.wire.setup import system_prompt

    return system_prompt(request.setup or {}, request.messages)


def readable(samples: list[Sample], earlier: Sequence[Found] = ()) -> list[Sample]:
    """Those with a reply, less those whose reply a graver finding has already accounted for."""
    told = {
        id(sample)
        for seen in earlier
        if type(seen) is Observation and seen.symptom.kind in _HIDE_THE_ANSWER and seen.harm and seen.rise > 0
        for sample in seen.showing
    }
    return [sample for sample in samples if sample.reply and sample.failure is None and id(sample) not in told]
