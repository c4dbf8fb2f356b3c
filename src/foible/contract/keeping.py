"""Keep a scenario's old runs in a baseline, under today's prompt and settings.

A model words each run anew, so replacing runs whose outcome is the same would bury a real change in a pull
request. The runs that stay must still be ones that today's application can play back.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from foible.record.playback.matching import asked_in, incidental_fields, is_alike, with_old_clocks
from foible.trace.events import Request
from foible.trace.run import FullRequest, Run
from foible.trace.sharing import is_instruction
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.requests import RequestLog
from foible.wire.values import Json


class _Instructions(NamedTuple):
    """What a request tells the model before the conversation begins."""

    setup: Json
    messages: list[Any]


def kept_runs(old: list[Run], new: list[Run]) -> list[Run] | None:
    """The old runs, and as many new ones as there are more of. None if the old ones are out of date."""
    if any(type(e) is Request and e.api not in APIS for run in (*old, *new) for e in run.events):
        return None
    if _labels(old) != _labels(new) or not _are_told_the_same(old, new):
        return None
    choices = [_distinct(list(map(_instructions, run.requests()))) for run in new]
    kept = [_with_instructions(run, choices) for run in old]
    return [*filter(None, kept), *new[len(old) :]] if all(kept) else None


def _labels(runs: list[Run]) -> set[str]:
    """The models that answered, and what the runs are marked with, such as a score."""
    models = {call.model for run in runs for call in run.llm_calls if not call.error}
    return models | {as_text(item) for run in runs for item in run.meta.items() if item[0] != "foible"}


def _are_told_the_same(old: list[Run], new: list[Run]) -> bool:
    """Whether the application still opens as it did, and its tools give the same call the same result."""
    before, after = _told(old), _told(new)
    return all(
        any(is_alike(was, now) for now in after[cause])
        for cause in before.keys() & after.keys()
        for was in before[cause]
    )


def _told(runs: list[Run]) -> dict[str, list[Any]]:
    """By what the model last did, what the application answered."""
    told: dict[str, list[Any]] = {}
    for run in runs:
        for cause, answer in _answers(run):
            if answer not in (answers := told.setdefault(cause, [])):
                answers.append(answer)
    return told


def _answers(run: Run) -> Iterator[tuple[str, Any]]:
    yield "input", run.first_input
    for call in run.tool_calls:
        yield as_text([call.name, call.args]), call.result
    for number, request in enumerate(run.requests()):
        messages = asked_in(request).messages[len(_instructions(request).messages) :]
        if number == 0:
            yield "opening", messages
        said = [
            n for n, each in enumerate(messages) if type(each) is dict and each.get("role") == "assistant"
        ]
        if said:
            yield as_text([len(said), messages[said[-1]]]), messages[said[-1] + 1 :]


def _instructions(request: FullRequest) -> _Instructions:
    incidental = incidental_fields(APIS[request.api])
    setup = {name: value for name, value in request.setup.items() if name not in incidental}
    return _Instructions(setup, list(takewhile(is_instruction, request.messages)))


def _distinct(each: list[_Instructions]) -> list[_Instructions]:
    """One for each job that a run gives the model, such as a router's and a specialist's."""
    distinct: list[_Instructions] = []
    for instructions in each:
        if _place_of(instructions, distinct) is None:
            distinct.append(instructions)
    return distinct


def _place_of(wanted: _Instructions, among: list[_Instructions]) -> int | None:
    return next((place for place, each in enumerate(among) if is_alike(list(wanted), list(each))), None)


def _with_instructions(run: Run, choices: list[list[_Instructions]]) -> Run | None:
    """Old and new instructions are paired in the order in which a run comes to them."""
    requests = list(run.requests())
    old = _distinct(list(map(_instructions, requests)))
    current = [instructions for choice in choices for instructions in choice]
    if bool(old) == bool(current) and all(_place_of(each, current) is not None for each in old):
        return run
    new = next((choice for choice in choices if len(choice) == len(old)), None)
    if new is None:
        return None
    log, updated = RequestLog(), []
    for request in requests:
        was = _instructions(request)
        now = new[_place_of(was, old) or 0]
        setup = {
            name: value for name, value in request.setup.items() if name in now.setup or name not in was.setup
        }
        setup |= with_old_clocks(was.setup, now.setup)
        messages = with_old_clocks(was.messages, now.messages) + request.messages[len(was.messages) :]
        updated.append(replace(log.next(request.api, request.path, setup, messages), run=""))
    in_turn = iter(updated)
    return replace(run, events=[next(in_turn) if type(event) is Request else event for event in run.events])
