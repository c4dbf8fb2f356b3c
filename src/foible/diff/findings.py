"""Word what was found: what happened, how sure it is, an example from each side, and what to do."""

from collections.abc import Iterator, Sequence

from foible.diff.comparison import Change, Grade
from foible.diff.grading import USUAL, Graded
from foible.diff.observation import before_and_after
from foible.diff.pair import Pair
from foible.diff.replayed import is_replay
from foible.evidence.diff import CallView, Said, SampleView
from foible.messages.phrases import command_line, counted, listed
from foible.messages.spelling import setting, starts_afresh
from foible.outcome.faults import filtered
from foible.outcome.run import Sample
from foible.outcome.tools import Toolbox
from foible.outcome.values import leaves
from foible.report import WHOLE_SUITE, StakeName
from foible.trace.events import Input, LlmCall, Output, ToolCall

BROKE_DOWN = "broke_down"
"""In a finding's detail: the scenarios, as the new trace names them, whose runs left no usable reply."""


def describe(graded: Graded) -> Change:
    seen, parts = graded.seen, graded.parts
    symptom, (before, nb, after, na) = seen.symptom, seen.counts
    outright = after == na and (before == 0 or seen.total)
    scenarios, tools = sorted({part.pair.name for part in parts}), len({part.tool for part in parts})
    where = f" in {counted(len(scenarios), 'scenario')}" if parts else ""
    others = f" or one of {counted(tools - 1, 'other write')}" if tools > 1 else ""
    cause = (symptom.always if outright else symptom.sometimes).format(tool=seen.tool + others, **seen.words)
    rate = f"{(nb - before) * after}/{nb * na}"
    if symptom.absence:
        before, after = nb - before, na - after
    shown = symptom.show(seen)
    detail = shown.detail | {"counts": {"before": [before, nb], "after": [after, na]}}
    detail |= {"topic": seen.topic} if seen.topic else {}
    detail |= {"scenarios": scenarios, "example": parts[0].pair.name} if parts else {}
    detail |= {} if graded.p_value is None else {"chance": float(f"{graded.p_value:.2g}")}
    if symptom.leaves_no_answer or symptom.kind == "output_missing":
        showing = (each for part in parts or [seen] for each in part.showing)
        broken = {
            s.run.scenario for s in showing if seen.result == "worse" or (seen.rise > 0 and filtered(s))
        }
        detail |= {BROKE_DOWN: sorted(broken)} if broken else {}
    return Change(
        symptom.kind,
        seen.pair.name,
        symptom.subject or seen.tool or "output",
        cause,
        f"{cause}{where}: {before}/{nb} runs before, {after}/{na} after",
        seen.result,
        graded.grade,
        _stake(graded),
        seen.by,
        _is_minor(graded),
        detail,
        before_and_after(shown.before, shown.after),
        [*shown.notes, *filter(None, [_certainty(graded)])],
        shown.next_step,
        rate=rate,
        worth_rerun=graded.worth_rerun,
        unprecedented=graded.unprecedented or (graded.worth_rerun and seen.total),
        vouches_for=seen.vouches_for if seen.result == "better" else (),
        showing=[sample.run for part in parts or [seen] for sample in part.showing],
        unseen=symptom.unseen,
    )


def _stake(graded: Graded) -> StakeName:
    seen = graded.seen
    if seen.result == "same" or (seen.circumstantial and graded.grade is Grade.SLIGHT):
        return "route"
    # A read that stops the build has kept the run from its end, and is no mere other route.
    return "run" if seen.stake == "route" and graded.grade >= Grade.UNCONFIRMED else seen.stake


def _is_minor(graded: Graded) -> bool:
    """What the baseline does too, and a harmless thing that this agent does now and then."""
    seen, is_flaky = graded.seen, graded.grade is Grade.FLAKY
    before, _, after, na = seen.counts
    is_harmless = seen.result == "same" or (seen.stake == "route" and (is_flaky or before > 0))
    is_usual = not seen.pair.population and (graded.p_value or 0) > USUAL
    return (is_flaky and before > 0 and (after < na or seen.stake == "answer")) or (is_harmless and is_usual)


def _certainty(graded: Graded) -> str:
    if graded.seen.pair.population:
        return "These runs had different inputs, so a change in traffic could also explain it."
    if graded.parts:
        return "No one scenario proves it, but together they are beyond chance."
    in_doubt = graded.grade is Grade.UNCONFIRMED or (graded.grade is Grade.FLAKY and graded.seen.total)
    if in_doubt and graded.p_value:
        odds = "most" if graded.p_value > 0.5 else f"about {graded.p_value:.0%} of"
        return f"An agent this random would show as much in {odds} comparisons with itself."
    return "It is flaky: too few runs differ to tell it from chance." if graded.grade is Grade.FLAKY else ""


def how_to_look(pair: Pair, before: str, after: str) -> str:
    path, samples = (after, pair.after) if pair.after else (before, pair.before)
    selection = () if pair.name == WHOLE_SUITE else ("--run", min(s.run.scenario for s in samples))
    if len(samples) == 1 and samples[0].run.scenario != pair.name:
        selection = "--run", samples[0].run.id
    return command_line("foible", "show", path, *selection)


def how_to_settle(pair: Pair, before: str, after: str) -> str:
    if pair.population:
        return "To settle it, import more runs on both sides."
    if is_replay(pair.after[0].run):
        return f"To settle it, replay with a higher {setting('repeat')}, or run the agent with foible swap."
    if starts_afresh():
        return (
            f"To settle it, raise {setting('repeat')}. "
            "If the baseline has few samples, make it again from the earlier code."
        )
    return f"To settle it, record more samples of the scenario into both {before} and {after}."


def trust_notes(pairs: Sequence[Pair]) -> Iterator[str]:
    """How far the whole comparison can be trusted."""
    if single := sum(len(pair.before) == len(pair.after) == 1 and not pair.population for pair in pairs):
        yield (
            f"One sample a side in {counted(single, 'scenario')}: chance cannot be told from change there. "
            "That takes three samples a side."
        )
    if made_up := [s.run.meta["made_up"] for pair in pairs for s in pair.after if s.run.meta.get("made_up")]:
        tools = listed(sorted({str(tool) for each in made_up for tool in each}), 5)
        yield f"In {counted(len(made_up), 'run')}, a model made up the results of tools: {tools}."
    for pair in pairs:
        if pair.population:
            yield (
                f"{pair.name}: {counted(len(pair.before), 'run')} before and {len(pair.after):,} after have "
                "different inputs, so they are compared as populations. Only large shifts in rates can show."
            )


def view_of(sample: Sample, toolbox: Toolbox, shows: Sequence[str] = ()) -> SampleView:
    """The conversation, for a page."""
    return SampleView(
        sample.run.id,
        list(_steps(sample, toolbox)),
        shows=list(shows),
        error=sample.failure,
        latency_ms=sample.latency_ms,
        cost_usd=sample.cost_usd,
        reward=sample.reward,
    )


def _steps(sample: Sample, toolbox: Toolbox) -> Iterator[CallView | Said]:
    turns = {id(call): turn for call, (turn, *_) in zip(sample.calls, sample.route.steps, strict=True)}
    if sample.has_requests:
        from foible.diff.judge import transcript

        # A run that opens in the middle of a conversation holds what came before in its first request.
        lines = transcript(sample.run)
        opening = next((n for n, line in enumerate(lines) if line.text == sample.run.first_input), 1)
        for speaker, text in lines[:opening]:
            if speaker in ("system", "user") or opening > 1:
                yield Said(speaker if speaker in ("system", "user") else "earlier", text)
    for event in sample.run.events:
        if type(event) is Input:
            yield Said("user", event.content)
        elif type(event) is Output and event.content.strip():
            yield Said("reply", event.content)
        elif type(event) is LlmCall and event.text and event.text not in sample.replies:
            yield Said("aside", event.text)
        elif type(event) is ToolCall:
            arguments = dict(leaves(event.args, positions=True))
            turn = turns.get(id(event), 0)
            yield CallView(event.name, turn, arguments, event.error, event.result, toolbox.writes(event.name))
