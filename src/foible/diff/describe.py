"""Word a graded tally as a finding: what happened, how sure it is, and an example from each side."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from foible.diff.findings import before_and_after, spell_value
from foible.diff.sample import Pair, Sample, canonical, completed, spell_call, spell_steps
from foible.diff.tally import Grade, Symptom, Tally
from foible.phrases import counted, one_line
from foible.report import WHOLE_SUITE, Finding, Severity

# The kind of finding, then its cause when it is in every run, and when it is in some.
_FEWER = "tool_removed", "{tool} is no longer called {times}", "{tool} is less often called {times}"
_WORDING = {
    Symptom.FAILED: ("status_changed", "the run now fails", "the run fails more often"),
    Symptom.SILENT: ("output_missing", "the run no longer gives a reply", "the run gives a reply less often"),
    Symptom.ERROR: ("tool_error", "{tool} now returns an error", "{tool} returns an error more often"),
    Symptom.STUCK: ("tool_error", "{tool} now ends in an error", "{tool} ends in an error more often"),
    Symptom.MISSING: ("tool_removed", "{tool} is no longer called", "{tool} is called less often"),
    Symptom.PRESENT: ("tool_added", "{tool} is now called", "{tool} is called more often"),
    Symptom.REPEATED: ("tool_repeated", "{tool} is now called {times} or more", "{tool} is repeated more"),
    Symptom.FEWER: _FEWER,
    Symptom.FEWER_COPIES: _FEWER,
}
_SUBJECTS = {Symptom.FAILED: "status", Symptom.SILENT: "output"}


def describe(tally: Tally) -> Finding:
    before, nb, after, na = tally.counts
    kind, cause = _kind_and_cause(tally)
    rate = f"{(nb - before) * after}/{nb * na}"
    if tally.symptom.is_absence:
        before, after = nb - before, na - after
    was, now, detail = _evidence(tally)
    detail["counts"] = {"before": [before, nb], "after": [after, na]}
    if tally.chance is not None:
        detail["chance"] = float(f"{tally.chance:.2g}")
    return Finding(
        _severity(tally),
        kind,
        tally.pair.name,
        _SUBJECTS.get(tally.symptom, tally.tool),
        f"{cause}: {before}/{nb} runs before, {after}/{na} after",
        detail,
        flaky=tally.grade is Grade.FLAP,
        unconfirmed=tally.grade is Grade.UNCONFIRMED,
        rate=rate,
        cause=cause,
        examples=before_and_after(was, now),
        notes=_notes(tally, detail),
    )


def describe_unmatched(pair: Pair) -> Finding:
    severity: Severity
    if pair.before:
        severity = "breaking" if completed(pair.before) else "info"
        kind, cause = "run_missing", "the scenario is missing from the new trace"
    elif completed(pair.after):
        severity, kind, cause = "info", "run_added", "a new scenario, with nothing to compare it with"
    else:
        error = one_line(_first(sample.failure for sample in pair.after))
        severity, kind, cause = "warning", "run_added", f"a new scenario, which fails ({error})"
    message = f"{cause}: {counted(len(pair.before), 'run')} before, {len(pair.after)} after"
    return Finding(severity, kind, pair.name, "run", message, cause=cause)


def describe_recovery(pair: Pair) -> Iterator[Finding]:
    if not completed(pair.before) and (succeeded := completed(pair.after)):
        cause = "the run now succeeds"
        message = f"{cause}: 0/{len(pair.before)} runs before, {len(succeeded)}/{len(pair.after)} after"
        yield Finding("info", "status_changed", pair.name, "status", message, cause=cause)


def _severity(tally: Tally) -> Severity:
    if tally.grade is Grade.CONFIRMED:
        return "breaking"
    before, _, after, na = tally.counts
    already_flapped = tally.grade is Grade.FLAP and before > 0 and after < na
    return "info" if already_flapped else "warning"


def _kind_and_cause(tally: Tally) -> tuple[str, str]:
    if drift := tally.drift:
        return "tool_args_changed", f"{tally.tool}: {drift.path or 'the arguments'} {drift.what}"
    kind, always, sometimes = _WORDING[tally.symptom]
    before, _, after, na = tally.counts
    outright = after == na and (before == 0 or tally.total)
    times = "twice" if tally.times == 2 else f"{tally.times} times"
    tool = (
        f"{tally.tool} or one of {counted(tally.other_tools, 'other write')}"
        if tally.other_tools
        else tally.tool
    )
    return kind, (always if outright else sometimes).format(tool=tool, times=times)


def _evidence(tally: Tally) -> tuple[str, str, dict[str, Any]]:
    """An example from each side, chosen by its text so that the order of samples does not matter."""
    tool, before, after = tally.tool, completed(tally.pair.before) or tally.pair.before, tally.showing
    if drift := tally.drift:
        old, new = ({drift.path: value} if drift.path else value for value in (drift.before, drift.after))
        detail = {"tool": tool, "path": drift.path, "contract": drift.contract, "before": old, "after": new}
        return spell_value(drift.path, drift.before), spell_value(drift.path, drift.after), detail
    if tally.symptom is Symptom.FAILED:
        error = _first(sample.failure for sample in after)
        return _first(sample.reply or spell_steps(sample) for sample in before), error, {"error": error}
    if tally.symptom is Symptom.SILENT:
        steps = _first(spell_steps(sample) for sample in after)
        return _first(sample.reply for sample in before), f"no reply, after {steps}", {}
    if tally.symptom in (Symptom.ERROR, Symptom.STUCK):
        failed = min(
            (call for sample in after for call in sample.calls_to(tool) if call.error), key=spell_call
        )
        fine = _first(
            spell_call(call) for sample in before for call in sample.calls_to(tool) if not call.error
        )
        return (
            fine or "not called",
            f"{one_line(spell_call(failed), 120)} -> {failed.error}",
            {"error": failed.error},
        )
    lost = tally.symptom.is_absence
    having, lacking = (before, after) if lost else (after, before)
    most = min(_extremes(having, tool, max), key=lambda sample: _calls(sample, tool))
    examples = _calls(most, tool), min(_calls(sample, tool) for sample in _extremes(lacking, tool, min))
    was, now = examples if lost else reversed(examples)
    args = min((call.args or {} for call in most.calls_to(tool)), key=canonical, default={})
    return was, now, {"args": args}


def _extremes(samples: list[Sample], tool: str, pick: Callable[[list[int]], int]) -> Iterable[Sample]:
    """The distinct samples with the most, or the fewest, calls to a tool."""
    count = pick([len(sample.calls_to(tool)) for sample in samples])
    return {(s.course, s.arguments): s for s in samples if len(s.calls_to(tool)) == count}.values()


def _calls(sample: Sample, tool: str) -> str:
    others = f"only {spell_steps(sample)}" if sample.calls else "no tool calls"
    return "; ".join(map(spell_call, sample.calls_to(tool))) or others


def _first(texts: Iterable[str | None]) -> str:
    return min(filter(None, texts), default="")


def _notes(tally: Tally, detail: dict[str, Any]) -> list[str]:
    notes = []
    if tally.symptom in (Symptom.MISSING, Symptom.FEWER):
        said = {sample.reply for sample in tally.pair.before if sample.calls_to(tally.tool)}
        says = {sample.reply for sample in tally.showing}
        unchanged = _first(says & said)
        detail["reply_unchanged"] = bool(unchanged)
        if unchanged:
            notes.append(f'The reply did not change: "{one_line(unchanged)}"')
        elif reply := _first(says):
            notes.append(f'The reply now: "{one_line(reply)}"')
    if tally.pair.name == WHOLE_SUITE and not tally.pair.population:
        notes.append("No one scenario proves it. Counted over those where it varies, it is beyond chance.")
    elif tally.pair.population:
        notes.append("These runs had different inputs, so a change in traffic could also explain it.")
    elif tally.grade is Grade.UNCONFIRMED and tally.chance:
        odds = "most" if tally.chance > 0.5 else f"about {tally.chance:.0%} of"
        notes.append(f"An agent this random would show as much in {odds} comparisons with itself.")
    elif tally.grade is Grade.FLAP:
        notes.append("A flap: too few runs differ to tell it from chance.")
    return notes
