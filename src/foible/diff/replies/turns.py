"""Lines up the replies of several runs with what they answer."""

from collections.abc import Callable, Container, Sequence
from copy import copy
from typing import NamedTuple
from zlib import crc32

from foible.diff.detector import Found
from foible.diff.observation import Observation
from foible.diff.sample import Pair, Sample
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
            prompt, answered = (
                event.content if answered or not prompt else f"{prompt}\n{event.content}",
                False,
            )
        elif type(event) is Output and event.content.strip():
            turns[len(turns) - answered :] = [Turn(prompt, event.content)]
            answered = True
    return turns


def last_prompt(sample: Sample) -> str:
    return next((event.content for event in reversed(sample.run.events) if type(event) is Input), "")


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


def readable(
    samples: list[Sample], earlier: Sequence[Found] = (), also: tuple[str, ...] = ()
) -> list[Sample]:
    """Those with a reply, less those that a graver finding, or one of the kinds in `also`, accounts for."""
    told = {
        id(sample)
        for seen in earlier
        if type(seen) is Observation and seen.harm and seen.rise > 0 and not seen.only_noise
        # A fault in one field of a JSON reply leaves the others to be read.
        if seen.symptom.kind in _HIDE_THE_ANSWER + also and (also or "path" not in seen.words)
        for sample in seen.showing
    }
    return [
        sample for sample in samples if sample.reply and sample.failure is None and id(sample) not in told
    ]


def within(pair: Pair, before: list[Sample], after: list[Sample]) -> Pair:
    """The pair with some of its samples, to count among those alone."""
    part = copy(pair)
    part.before, part.after = before, after
    return part


def among(ids: Container[int]) -> Callable[[Sample], bool]:
    return lambda sample: id(sample) in ids


def spread(samples: list[Sample], most: int) -> list[Sample]:
    """No more than `most`, and the same ones in whatever order they were recorded."""
    return sorted(samples, key=lambda sample: crc32(sample.reply.encode(errors="replace")))[:most]
