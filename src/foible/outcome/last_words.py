"""What a model says beside the calls on which a run ends. That is the reply, unless it only narrates."""

import re

from msgspec.structs import replace

from foible.outcome import english
from foible.outcome.run import LAST_WORDS
from foible.outcome.values import canonical
from foible.trace.events import BESIDE, Input, LlmCall, Output, ToolCall
from foible.trace.run import Run

_FIGURE = re.compile(r"\d+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_JOINED = re.compile(r"(?:[,;—] ?(?:and|but|so)|;|—| and| so) ?\Z")


def _last_call(run: Run) -> LlmCall | None:
    """The last model call, if it asked for tools and nothing followed them but its own words."""
    calls, said = 0, set[str]()
    for event in reversed(run.events):
        if type(event) is LlmCall:
            is_sound = calls and not (event.error or event.refused)
            return event if is_sound and said <= {"", event.text} else None
        if type(event) is Input or (type(event) is Output and calls):
            break
        calls += type(event) is ToolCall and not event.hosted and event.name != BESIDE
        said |= {event.content} if type(event) is Output else set()
    return None


def without_last_words(run: Run) -> Run:
    """Some writers store them as a reply, and the others do not."""
    is_stored = len(run.events) > 2 and type(run.events[-2]) is ToolCall and type(run.events[-1]) is Output
    return replace(run, events=run.events[:-1]) if is_stored and _last_call(run) else run


def with_last_words(run: Run) -> Run:
    call = _last_call(run) if run.events and type(run.events[-1]) is ToolCall else None
    if not (call and call.text):
        return run
    given = set(_FIGURE.findall(canonical([run.inputs, [each.args for each in run.tool_calls]])))
    said = " ".join(filter(None, (_stated(each, given) for each in _SENTENCE_END.split(call.text.strip()))))
    if not said:
        return run
    return replace(run, events=[*run.events, Output(content=said)], meta=run.meta | {LAST_WORDS: True})


def _stated(sentence: str, given: set[str]) -> str:
    """Without its courtesies and its word of the next step, unless those hold a figure of the model's own."""
    if not given.issuperset(_FIGURE.findall(sentence)):
        return sentence
    rest = re.sub(english.COURTESY, "", sentence.replace("’", "'").strip())
    if not (step := re.search(english.ANNOUNCES, rest)):
        return rest
    joined = _JOINED.search(rest, 0, step.start())
    return rest[: joined.start()] if joined else ""
