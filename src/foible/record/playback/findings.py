"""Say, for each scenario that was played, how the application differs from its recording."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from foible.messages.phrases import counted, listed, one_line
from foible.record.playback.asked import STORED, Asked, abridged, asked_in, trimmed, without_routing
from foible.record.playback.catalog import is_playable
from foible.record.playback.forms import sentences_of
from foible.record.playback.matching import Leeway
from foible.record.playback.player import Heard, Miss, Player
from foible.report import WHOLE_SUITE, Finding
from foible.trace.events import COPY
from foible.trace.names import scenario_of
from foible.trace.read import read_trace
from foible.trace.run import Run, Trace, copy_of, steps_of
from foible.trace.sharing import common_start, is_instruction
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.setup import declared_tools, parameters, system_prompt

KIND = "request_changed"
_MOST_PARTS = 3
_MOST_NAMED = 8
_DOES_LESS = "the application does less than its recording"
_REPEATS = "the application repeats itself"
_MOST_SEARCHED = 5
_MOST_LINES = 12
_WIDTH = 200
_CONTEXT = 60


class _Difference(NamedTuple):
    part: str
    """Such as "the system prompt"."""
    lines: list[str]
    """Each begins with - for the recording, or + for the request."""


def _nearest(recorded: Sequence[Asked], sent: Asked, leeway: Leeway) -> Asked:
    """The one whose conversation agrees the longest, and then by its length, its job and its next words."""
    conversation = _conversation(sent)

    def likeness(each: Asked) -> tuple[int, int, bool, float]:
        other = _conversation(each)
        pairs = zip(other, conversation, strict=False)
        agreed = len(list(takewhile(lambda pair: leeway.is_alike(*pair), pairs)))
        was, now = (set(re.findall(r"\w+", as_text(rest[agreed:]))) for rest in (other, conversation))
        shared = len(was & now) / len(was | now) if was else 0
        return agreed, -abs(len(other) - len(conversation)), each.setup == sent.setup, shared

    return max(recorded, key=likeness)


def _differences(recorded: Asked, sent: Asked, leeway: Leeway) -> list[_Difference]:
    before, after = _parts(recorded), _parts(sent)
    found = [
        _difference(part, before.get(part), after.get(part), leeway)
        for part in before | after
        if not leeway.is_alike(before.get(part), after.get(part))
    ]
    for old, new in zip_longest(_conversation(recorded), _conversation(sent)):
        if not leeway.is_alike(old, new):
            return [*found, _difference(_name_of(new or old, sent if new else recorded), old, new, leeway)]
    # Only what no part names is left, such as the order of the tools or an id.
    return found or [_Difference("the request", _lines(list(recorded), list(sent)))]


def _parts(asked: Asked) -> dict[str, Any]:
    parts: dict[str, Any] = {"the API": asked.api, "the model": asked.model}
    parts["the system prompt"] = system_prompt(asked.setup, asked.messages) or None
    parts |= {f"the tool {tool.name}": tool.declaration for tool in declared_tools(asked.setup)}
    return parts | {f"the parameter {name}": value for name, value in parameters(asked.setup).items()}


def _conversation(asked: Asked) -> list[Any]:
    return [message for message in asked.messages if not is_instruction(message)]


def _name_of(message: Any, asked: Asked) -> str:
    if type(message) is dict and (message.get("role") == "assistant" or STORED in message):
        return "an earlier reply"
    is_result = any(turn.role == "tool" for turn in APIS[asked.api].history([message]))
    return "a tool's result" if is_result else "a user's message"


def _difference(part: str, old: Any, new: Any, leeway: Leeway) -> _Difference:
    return _Difference(part, _lines(old, leeway.with_old_values(old, new)))


def _lines(old: Any, new: Any) -> list[str]:
    before, after = list(_flat(old, "")), list(_flat(new, ""))
    lines = []
    for change, start, stop, new_start, new_stop in SequenceMatcher(None, before, after).get_opcodes():
        if change != "equal":
            gone, added = before[start:stop], after[new_start:new_stop]
            skipped = max(0, len(common_start(gone[0], added[0])) - _CONTEXT) if gone and added else 0
            lines += [
                f"- {_excerpt(line, 0 if n else skipped)}" for n, line in enumerate(gone[: _MOST_LINES // 2])
            ]
            lines += [
                f"+ {_excerpt(line, 0 if n else skipped)}" for n, line in enumerate(added[: _MOST_LINES // 2])
            ]
    return lines[:_MOST_LINES]


def _flat(value: Any, path: str) -> Iterator[str]:
    """A line for each value, and for each sentence of a text."""
    if type(value) is dict and value:
        for name, item in value.items():
            yield from _flat(item, f"{path}.{name}".lstrip("."))
    elif type(value) is list and value:
        for item in value:
            yield from _flat(item, path)
    elif value is not None:
        for piece in filter(None, sentences_of(as_text(value))):
            yield f"{path}: {piece}" if path else piece


def _excerpt(line: str, skipped: int) -> str:
    line = re.sub(r"\n$", "", line) or "(an empty line)"
    start = skipped if len(line) > _WIDTH else 0
    return ("…" if start else "") + line[start : start + _WIDTH] + ("…" if len(line) > start + _WIDTH else "")


def findings_of(player: Player, recorded: Trace, played: Sequence[Run]) -> dict[str, Finding]:
    """By scenario, the first sign that it has changed."""
    scenarios, found = recorded.scenarios(), dict[str, Finding]()
    for name, heard in player.heard.items():
        scenario = scenario_of(name) if name else WHOLE_SUITE
        if heard.miss and scenario not in found:
            found[scenario] = _missed(scenario, heard.miss, player, is_early=len(found) < _MOST_SEARCHED)
    for run in played:
        if run.scenario not in found:
            heard = player.heard.get(run.id, Heard())
            sources = [call.run for call in heard.sources] or scenarios.get(run.scenario, [])
            if finding := _went_otherwise(run, heard, sources, player, has_misses=bool(found)):
                found[run.scenario] = finding
    return found


def runs_in(recording: Path) -> list[Run]:
    """There are none if the first request was refused, or if nothing had to be run."""
    return read_trace(recording).runs if recording.exists() and recording.stat().st_size else []


def named(scenarios: Collection[str]) -> str:
    names = listed(sorted(scenarios), _MOST_NAMED)
    return names if len(scenarios) <= _MOST_NAMED else f"{counted(len(scenarios), 'scenario')} ({names})"


def _missed(scenario: str, miss: Miss, player: Player, *, is_early: bool) -> Finding:
    """Only for the first few is the whole trace searched for a conversation like theirs."""
    if cause := miss.unplayable:
        return Finding("warning", KIND, scenario, "request", cause, cause=cause, unconfirmed=True)
    if miss.asked is None:
        cause = (
            f"a request to {one_line(miss.path)} is no model call that foible records, so it cannot be played"
        )
        return Finding("breaking", KIND, scenario, "request", cause, {"path": miss.path}, cause=cause)
    everything = player.by_scenario.values() if is_early else ()
    calls = player.by_scenario.get(scenario) or [call for each in everything for call in each]
    own = {place for call in calls for place in call.spaces}
    sent, *recorded = (trimmed(each, own) for each in (miss.asked, *(call.untrimmed for call in calls)))
    if any("parts" in call.gaps for call in calls):
        sent, *recorded = map(abridged, (sent, *recorded))
    if all("headers" in call.gaps for call in calls):
        sent, *recorded = map(without_routing, (sent, *recorded))
    return _changed(scenario, miss.path, sent, recorded, player.leeway, scenario in player.by_scenario)


def unplayed(run: Run, recorded: Sequence[Run]) -> Finding:
    """For a run that holds only the request that foible would have made itself."""
    request = next(run.requests())
    sent, calls = asked_in(request), [asked_in(each) for old in recorded for each in old.requests()]
    if sent in calls:
        cause = "the baseline was recorded with other settings, or against another server"
        return Finding("breaking", KIND, run.scenario, "request", cause, cause=cause)
    return _changed(run.scenario, request.path, sent, calls, Leeway([]), bool(recorded))


def _changed(
    scenario: str, path: str, sent: Asked, calls: Sequence[Asked], leeway: Leeway, is_recorded: bool
) -> Finding:
    found = _differences(_nearest(calls, sent, leeway), sent, leeway) if calls else []
    parts = [difference.part for difference in found]
    where = ", ".join(parts[:_MOST_PARTS]) + (" and more" if len(parts) > _MOST_PARTS else "")
    cause = f"a request differs from the recorded one in {where}"
    if not (found and is_recorded) and "a user's message" in (parts or ["a user's message"]):
        cause = "the trace holds no conversation that begins this way"
    elif parts == ["the request"] and not is_recorded:
        cause = "the trace holds this conversation under another name"
    lines = [line for each in found[:_MOST_PARTS] for line in (f"@@ {each.part}", *each.lines)]
    subject = parts[0].split(" ", 1)[1] if parts else "request"
    detail = {"path": path, "parts": parts, "diff": lines}
    return Finding("breaking", KIND, scenario, subject, cause, detail, cause=cause, notes=lines)


def _went_otherwise(
    run: Run, heard: Heard, sources: Sequence[Run], player: Player, *, has_misses: bool
) -> Finding | None:
    """Every request was held, but the application did something else with the replies."""
    if cause := run.meta.get("unfinished"):
        return Finding("breaking", KIND, run.scenario, "run", cause, cause=cause.rstrip("."))
    if cause := heard.strayed:
        return Finding("breaking", KIND, run.scenario, "request", cause, cause=cause)
    if run.error and not any(source.error for source in sources):
        if has_misses and not run.events:
            return None
        cause = f"the run failed, though its requests are the recorded ones: {one_line(run.error)}"
        return Finding("breaking", "run_failed", run.scenario, "run", cause, cause=cause)
    sources = list({id(source): source for source in sources}.values())
    if finding := _less_or_more(run, heard, sources) or _new_failure(run, sources, player):
        return finding
    known = [step for source in sources for step in _story(source)]
    for step in _story(run):
        if step not in known and not any(player.leeway.is_alike(old, step, heard.renaming) for old in known):
            cause = "the run has a tool call or an output that its recording lacks"
            return Finding("warning", KIND, run.scenario, "run", cause, cause=cause)
    return None


def _new_failure(run: Run, sources: Sequence[Run], player: Player) -> Finding | None:
    """A word that may vary, or a result that no request holds, can still say that a call has failed."""
    for call in filter(player.has_failed, run.tool_calls):
        *recorded, now = (
            [each for each in one.tool_calls if each.name == call.name and player.has_failed(each)]
            for one in (*sources, run)
        )
        is_known = any(each.result == call.result for calls in recorded for each in calls)
        if not is_known and len(now) > max(map(len, recorded), default=len(now)):
            cause = f"{call.name} fails where the recorded call did not"
            message = f"{cause}: {one_line(call.error or as_text(call.result))}"
            return Finding("breaking", KIND, run.scenario, call.name, message, cause=cause)
    return None


def _less_or_more(run: Run, heard: Heard, sources: Sequence[Run]) -> Finding | None:
    """Samples may be mixed in one run, so it is held to the longest only if it repeats itself."""
    # One request that is sent twice does not make up for another that is not sent.
    answered = [call for call in heard.sources if not call.step.call.error]
    made = max(len({call.key for call in answered}), len({call.place for call in answered}))
    calls = [sum(is_playable(step) and not step.call.error for step in steps_of(each)) for each in sources]
    # A played reply comes at once, so the loser of two racing requests is answered too.
    sent = [sum(not c.error or c.stop_reason == "abandoned" for c in each.llm_calls) for each in sources]
    story, steps = list(_story(run)), [len(list(_story(each))) for each in sources]
    for done, recorded, unit in ((made, calls, "model call"), (len(story), steps, "step")):
        if done < (least := min(recorded, default=0)):
            message = f"{_DOES_LESS}: {counted(done, unit)} of {least}"
            return Finding("breaking", KIND, run.scenario, "run", message, cause=_DOES_LESS)
    # Both of two racing replies are outputs, so of a run's own steps only its tools count.
    tools = [repr([call.name, call.args]) for call in run.tool_calls]
    for done, distinct, recorded, unit in (
        (len(answered), made, sent, "model call"),
        (len(tools), len(set(tools)), [len(each.tool_calls) for each in sources], "tool call"),
    ):
        if done > distinct and done > (most := max(recorded, default=done)):
            message = f"{_REPEATS}: {counted(done, unit)}, where its recording has {most}"
            return Finding("breaking", KIND, run.scenario, "run", message, cause=_REPEATS)
    return None


def not_run(player: Player, scenario: str) -> Finding | None:
    """A scenario's name may also stand over conversations that open differently. Each has to be played."""
    openings = [call for call in player.by_scenario.get(scenario, ()) if not call.place]
    played = {mark for call in openings if call.plays for mark in (call.key, call.run.first_input)}
    # Where a model played the user, each sample opens in its own words.
    left = [c for c in openings if played.isdisjoint((c.key, c.run.first_input)) and "user" not in c.run.meta]
    if played and not left:
        return None
    what = f'the conversation "{one_line(left[0].run.first_input or "", 80)}"' if played else "this scenario"
    return Finding(
        "breaking", KIND, scenario, "run", f"{_DOES_LESS}: it does not run {what}", cause=_DOES_LESS
    )


def as_often(player: Player, scenario: str, runs: Sequence[Run]) -> Finding | None:
    """One run of the application must go through a scenario as often as each recorded one did."""
    calls = player.by_scenario.get(scenario, [])
    counts, now = {copy_of(call.run)[1] for call in calls}, {copy_of(run)[1] for run in runs}
    # A failure that was tried again, or the loser of a race, is not played as it came.
    if len(counts) != 1 or any(call.step.call.error for call in calls):
        return None
    [least] = [most] = counts
    if any(call.step.call.content is None or call.run.meta.get(COPY, ()) is None for call in calls):
        # They were not counted, so all that is known is how many were recorded.
        most = len({id(call.run) for call in calls})
    if min(now) < least:
        cause, done, recorded = _DOES_LESS, min(now), least
    elif max(now) > most:
        cause, done, recorded = _REPEATS, max(now), most
    else:
        return None
    message = f"{cause}: it has this conversation {counted(done, 'time')}, where its recording has {recorded}"
    return Finding("breaking", KIND, scenario, "run", message, cause=cause)


def never_opened(player: Player, scenario: str, runs: int) -> Finding | None:
    """Its samples began with different requests, and so many `runs` have not made one of them."""
    calls = player.by_scenario.get(scenario, [])
    every = {call.key for call in calls if not call.place}
    played = every & {call.key for call in calls if call.plays}
    if played in (every, set()) or runs < len(every) or "user" in calls[0].run.meta:
        return None
    message = f"{_DOES_LESS}: it makes {len(played):,} of the {len(every):,} requests that open this scenario"
    return Finding("breaking", KIND, scenario, "run", message, cause=_DOES_LESS)


def _story(run: Run) -> Iterator[Any]:
    """No request shows that a call which was added by hand, and so has no id, has failed."""
    calls = (call for call in run.tool_calls if not call.hosted)
    yield from ([call.name, call.args or {}, bool(call.error and not call.id)] for call in calls)
    yield from run.outputs
