"""Turn a replay, step by step, into the run that the new model's decisions amount to.

A replay shows the new model the recorded history at every step, whatever it chose at the step before.
So a model that would do B before A asks for B twice and never for A: the history has A done for it.
"""

from collections import Counter
from itertools import islice, pairwise

from msgspec import structs

from foible.errors import FoibleError
from foible.messages.phrases import counted
from foible.messages.spelling import setting
from foible.outcome.run import reduce_run, spell_call
from foible.outcome.tools import Toolbox
from foible.report import note_unread
from foible.trace.events import Event, Output, Request, ToolCall
from foible.trace.run import Run, Step, Trace, steps_of
from foible.trace.tags import is_redacted

DETOURS = "detours"
REPLY = "the reply"


def is_replay(run: Run) -> bool:
    return run.meta.get("source") == "replay"


def require_whole_follow(trace: Trace, baseline: Trace) -> None:
    """An import is paired by its first messages, and may have runs that the other side lacks.

    So a follow of it that broke off, or that redacted those messages, would pass unseen.
    """
    if not any("imported" in run.meta for run in trace.runs[:1]):
        return
    originals = {run.id: run for run in baseline.runs if run.meta.get("source") == "import"}
    pairs = [(originals.get(str(run.meta.get("replay_of"))), run) for run in trace.runs]
    if not all(old and (old.first_input == new.first_input or _has_tags(new)) for old, new in pairs):
        return
    if any(map(_has_tags, trace.runs)) and not any(map(is_redacted, baseline.runs)):
        raise FoibleError(
            "this is redacted and the import that it follows is not, so the two cannot be compared.",
            f"Put the same rules under `redact` in foible.yaml, or import again with {setting('redact')}.",
            file=trace.path,
        )
    followed = {old.id for old, _ in pairs if old}
    if lacking := sum(1 for run in baseline.runs if run.id not in followed and steps_of(run)):
        raise FoibleError(
            f"the replay broke off, with {counted(lacking, 'run')} of the import still to follow.",
            f"Run the same foible replay command again with {setting('resume', True)}.",
            file=trace.path,
        )


def _has_tags(run: Run) -> bool:
    return is_redacted([run.inputs, run.outputs, [call.args for call in run.tool_calls]])


def follow_replays(trace: Trace, baseline: Trace, toolbox: Toolbox) -> Trace:
    """A step that got no answer is missing data, so a replay with one is left out."""
    if not any(map(is_replay, trace.runs)):
        return trace
    originals = {run.id: run for run in baseline.runs}
    runs, unfinished = [], []
    for run in trace.runs:
        if is_replay(run) and (not run.ended or any(call.error for call in run.llm_calls)):
            unfinished.append(run.scenario)
        else:
            original = originals.get(str(run.meta.get("replay_of")))
            runs.append(_follow(run, original, toolbox) if original else run)
    if unanswered := set(unfinished) - {run.scenario for run in runs}:
        raise FoibleError(
            f"no replay of {min(unanswered)} got an answer at every step.",
            f"Run the same foible replay command again with {setting('resume', True)}.",
            file=trace.path,
        )
    note = f"{trace.path}: left out, as a step got no answer: {counted(len(unfinished), 'replayed run')}."
    notes = [*trace.notes, note] if unfinished else trace.notes
    note_unread(trace.path, notes)
    return Trace(trace.path, runs, notes, trace.left_out)


def _follow(replay: Run, original: Run, toolbox: Toolbox) -> Run:
    # Where the original broke off, so did its replay, whatever the new model would have done.
    failure = reduce_run(original).failure
    recorded, decided = steps_of(original), steps_of(replay)
    if failure or len(recorded) != len(decided):
        return structs.replace(replay, error=failure)
    requests = (event for event in replay.events if type(event) is Request)
    events: list[Event] = []
    detours: dict[str, tuple[str, bool]] = {}
    early: Counter[str] = Counter()
    to_come = Counter(call.name for step in recorded for call in _calls(step))
    exactly_to_come = Counter(spell_call(call) for step in recorded for call in _calls(step))
    still_made = Counter(call.name for step in decided for call in _calls(step))
    ever_recorded, closing, replied_early = set(to_come), _closing_tools(recorded), False
    for was, now in zip(recorded, decided, strict=True):
        chosen, planned = sorted(call.name for call in _calls(now)), +to_come
        to_come.subtract(call.name for call in _calls(was))
        still_made.subtract(chosen)
        exactly_to_come.subtract(map(spell_call, _calls(was)))
        skipped, taken = _match(_calls(was), _calls(now), to_come, exactly_to_come, early)
        events += [*now.inputs, *islice(requests, 1), now.call, *now.hosted, *taken]
        # A model that replied too early would have stopped there, and not said it again.
        replied_early = replied_early and not now.inputs
        events += [] if replied_early else _outputs(now)
        replied_early = not _outputs(was) and (replied_early or bool(_outputs(now)))
        stops = not chosen or (closing.issuperset(chosen) and not _outputs(was))
        if stops or any(toolbox.writes(tool) and tool not in ever_recorded for tool in chosen):
            continue
        # The model was still at work, so it may have meant to take the skipped steps next.
        for call in skipped:
            if still_made[call.name] <= to_come[call.name]:
                events.append(call)
                detours[call.name] = chosen[0], not planned.keys().isdisjoint(chosen)
        if _outputs(was):
            events += _outputs(was)
            detours[REPLY] = chosen[0], True
    return structs.replace(replay, events=events, meta={**replay.meta, DETOURS: detours})


def _closing_tools(steps: list[Step]) -> set[str]:
    """Tools that stand for the reply, as in structured output: the model never goes on after one."""
    went_on = {call.name for step, then in pairwise(steps) if not then.inputs for call in _calls(step)}
    return {call.name for step in steps[-1:] for call in _calls(step)} - went_on


def _calls(step: Step) -> list[ToolCall]:
    return [event for event in step.said if type(event) is ToolCall]


def _outputs(step: Step) -> list[Event]:
    return [event for event in step.said if type(event) is Output]


def _match(
    recorded: list[ToolCall],
    decided: list[ToolCall],
    to_come: Counter[str],
    exactly_to_come: Counter[str],
    early: Counter[str],
) -> tuple[list[ToolCall], list[ToolCall]]:
    """The recorded calls that the model passed over, and the calls that it makes for the first time."""
    skipped, taken = [], []
    unmatched = list(decided)
    for call in recorded:
        same_tool = [other for other in unmatched if other.name == call.name]
        alike = [other for other in same_tool if other.args == call.args]
        # The very call of a later step is that step taken early, not this one with other arguments.
        alike += [other for other in same_tool if not exactly_to_come[spell_call(other)]]
        twin = alike[0] if alike else None
        if twin:
            unmatched.remove(twin)
        if early[call.name]:
            early[call.name] -= 1
        elif twin:
            taken.append(
                structs.replace(twin, result=call.result, error=call.error, latency_ms=call.latency_ms)
            )
        elif not call.error:
            skipped.append(call)
    asked_before = early.copy()
    for call in unmatched:
        if asked_before[call.name]:
            asked_before[call.name] -= 1
            continue
        early[call.name] += early[call.name] < to_come[call.name]
        # It has no result, but the requests hold all that the model was told.
        taken.append(structs.replace(call, result=""))
    return skipped, taken
