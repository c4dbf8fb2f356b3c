"""Work out how a baseline would change, and change it all at once or not at all."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from foible.contract.stable import Scenarios, behaviour, encode
from foible.data.groups import grouped
from foible.diff.failed_calls import Fallback, fallback_in, skipped_step, trouble_in
from foible.diff.findings import BROKE_DOWN
from foible.errors import FoibleError
from foible.messages.escaping import printable
from foible.messages.phrases import counted, moment, one_line
from foible.outcome.run import reduce_run
from foible.record.playback.asked import asked_in, steering
from foible.record.playback.matching import Leeway, sends_alike
from foible.record.servers import SERVERS
from foible.report import WHOLE_SUITE, Finding, Report
from foible.trace.credentials import Secrets
from foible.trace.events import ROUTING, Request
from foible.trace.read import read_trace
from foible.trace.run import FullRequest, Run
from foible.trace.sharing import is_instruction
from foible.trace.tool_errors import as_text
from foible.wire import APIS
from foible.wire.errors import is_providers_trouble
from foible.wire.requests import RequestLog
from foible.wire.values import Json

_JITTER_MS = 100
_decode_lines = msgspec.json.Decoder().decode_lines


class Change(NamedTuple):
    action: str
    scenario: str
    lines: list[str]


@dataclass(frozen=True)
class Update:
    path: Path
    changes: list[Change]
    content: bytes
    is_needed: bool
    refused: list[Change]
    """The scenarios whose new runs would have made a worse baseline."""
    made_at: float | None = None
    """When the new runs were made, unless that was just now."""

    def describe(self) -> str:
        """What accepting it would do, for a terminal."""
        lines = [f"{self.path}" if self.is_needed or self.refused else f"{self.path} is up to date."]
        for change in (*self.changes, *self.refused):
            lines += [f"  {change.action:<8} {one_line(change.scenario)}"]
            lines += [f"{'':<11}{one_line(line, 300)}" for line in change.lines]
        if self.is_needed and not self.changes:
            lines.append("  The runs stay the same. They are written again, redacted and in order.")
        if self.is_needed and self.made_at:
            lines.append(f"  From the run of {moment(self.made_at)}. Any later edit is not in it.")
        return printable("\n".join(lines))


def plan_update(
    path: Path,
    old: Scenarios,
    new: Scenarios,
    report: Report | None = None,
    only: Collection[str] | None = None,
    *,
    asked: Collection[str] | None = None,
    keep_alike: bool = False,
) -> Update:
    """`report` explains how `new` differs from `old`. Scenarios outside `only` stay as they are.

    With `keep_alike`, a scenario keeps its runs where no finding says that the new ones are different.
    `asked` are the scenarios that `new` should hold, where that is known.
    """
    report = report or Report(command="diff", findings=[])
    recorded = report.recorded_names()
    found = grouped((name, finding) for finding in report.findings for name in recorded(finding.run))
    slower = {name for name, own in found.items() if any(each.kind == "latency_regression" for each in own)}
    everywhere = found.get(WHOLE_SUITE, [])
    merged, changes = dict(old), list[Change]()
    given, new = new, {name: [run for run in runs if not _is_missing_data(run)] for name, runs in new.items()}
    # A sub-agent's runs pair through the words of the calls that started them, so the two move together.
    parents = {name: r.started_by[0] for r in report.runs or () if r.started_by for name in r.recorded_as}
    delegating = {name for each in report.runs or () for name in each.started_by}
    chosen = (old.keys() | new.keys() if only is None else set(only)) - parents.keys()
    chosen |= {name for name, parent in parents.items() if parent in chosen}
    reasons = _refusals(chosen, old, given, new, report.findings, asked, is_whole=only is None)
    refused = [Change("refused", name, [reason]) for name, reason in reasons.items()]
    for name in sorted(chosen - reasons.keys()):
        if parents.get(name) in reasons:
            continue
        if name not in new:
            changes.append(Change("removed", name, [_overview(merged.pop(name))]))
        elif name not in old:
            merged[name] = new[name]
            stops = (each for each in found.get(name, []) if each.severity == "breaking")
            changes.append(Change("added", name, [_overview(new[name]), *map(_finding_line, stops)]))
        elif kept := (
            keep_alike
            and name not in delegating
            and _kept(old[name], new[name], found.get(name, []) + everywhere)
        ):
            merged[name] = kept
            is_renewed = not _are_equal(old[name], kept)
            changes += [Change("kept", name, [_additions(old[name], kept)])] * is_renewed
        elif slower & {name, WHOLE_SUITE} or _differs(old[name], new[name]):
            merged[name] = new[name]
            changes.append(Change("changed", name, list(_explain(old[name], new[name], found.get(name, [])))))
    if only is None and changes and WHOLE_SUITE in found:
        changes.append(Change("changed", "whole suite", list(map(_finding_line, found[WHOLE_SUITE]))))
    runs = [run for name in sorted(merged) for run in merged[name]]
    if all(map(_failure, runs)):
        raise FoibleError(
            "this baseline would hold no run that succeeded, so nothing could fail against it.",
            f"Mend the application and run it again. {next(iter(reasons.values()), '')}".strip(),
            file=path,
        )
    content = encode(runs)
    return Update(path, changes, content, bool(changes) or not _holds(path, content), refused)


def _refusals(
    chosen: set[str],
    old: Scenarios,
    given: Scenarios,
    usable: Scenarios,
    findings: Sequence[Finding],
    asked: Collection[str] | None,
    *,
    is_whole: bool,
) -> dict[str, str]:
    """By scenario, why its runs stay as they are."""
    broken, fallback = _breakdowns(findings), fallback_in(run for runs in usable.values() for run in runs)
    reasons = {
        name: reason
        for name in sorted(chosen & given.keys())
        if (reason := _why_worse(old.get(name, []), given[name], usable[name], fallback) or broken.get(name))
    }
    # A failure may be why a later turn is absent or, with no list to go by, any scenario that is not named.
    failed = tuple(name for name, runs in given.items() if name in broken or any(map(_failure, runs)))
    may_be_cut = is_whole and asked is None and bool(failed)
    new_name = min(reasons.keys() - old.keys(), default=None)
    for name in sorted(chosen - given.keys()):
        if may_be_cut or name in (asked or ()) or (asked and name.startswith(failed)):
            reasons[name] = "it did not run, so its runs stay"
        elif new_name:
            reasons[name] = f"it may have been renamed {new_name}, so its runs stay"
    return reasons


def _breakdowns(findings: Sequence[Finding]) -> dict[str, str]:
    """By scenario, how its runs now end with no usable reply, unless someone has said that they may."""
    return {
        name: finding.message
        for finding in findings
        if finding.severity != "info" and finding.detail.get("excused") != "ruled"
        for name in finding.detail.get(BROKE_DOWN, ())
    }


def _is_missing_data(run: Run) -> bool:
    """An answer of parity or explore has its error on the run, and not on a call."""
    is_trouble = run.error and is_providers_trouble(run.error, ever_answered=True)
    return bool("unfinished" in run.meta or is_trouble or trouble_in(run))


def _why_worse(old: list[Run], given: list[Run], usable: list[Run], known: Fallback | None) -> str | None:
    """Against runs that failed, or against too few, anything would pass from then on."""
    bad = [
        reason for run in given if (reason := run.meta.get("unfinished") or _failure(run) or trouble_in(run))
    ]
    good = [run for run in usable if not _failure(run)]
    if good and not any(run.llm_calls or run.tool_calls or run.outputs for run in good):
        return "no model call or reply was recorded"
    if (fallback := fallback_in(good, known)) and not fallback_in(old, known):
        return str(fallback)
    skipped = list(filter(None, map(skipped_step, good)))
    if 2 * len(skipped) > len(good):
        return f"the application went on without a model call that failed: {one_line(skipped[0])}"
    if good and not (bad and old):
        return None
    if good and _failures(usable) <= _failures(old) and len(usable) >= min(len(old), len(given)):
        return None
    return f"{len(bad)} of {counted(len(given), 'run')} failed: {one_line(str(bad[0]))}"


def _holds(path: Path, content: bytes) -> bool:
    """Whether the file has these very runs. An earlier format, or CRLF, is no reason to write."""
    try:
        # Reading hides known secrets, which the file itself would go on holding.
        if path.is_file() and Secrets().are_in_file(path):
            return False
        return _decode_lines(encode(read_trace(path).runs)) == _decode_lines(content)
    except FoibleError:
        return False


def _differs(old: list[Run], new: list[Run]) -> bool:
    """Timing always moves. It is worth a line in a pull request only when it has halved."""
    return not _are_equal(old, new) or _is_faster(old, new)


def _are_equal(old: list[Run], new: list[Run]) -> bool:
    return list(map(behaviour, old)) == list(map(behaviour, new))


def _kept(old: list[Run], new: list[Run], findings: list[Finding]) -> list[Run] | None:
    differs = any(finding.severity != "info" and finding.kind != "setup_changed" for finding in findings)
    # What got better is no finding, but has to be in the baseline to be protected from now on.
    improved = _is_faster(old, new) or _failures(new) < _failures(old)
    return None if differs or improved else kept_runs(old, new)


def _failures(runs: list[Run]) -> float:
    return sum(bool(_failure(run)) for run in runs) / len(runs)


def _is_faster(old: list[Run], new: list[Run]) -> bool:
    return _typical_ms(old) > 2 * _typical_ms(new) + _JITTER_MS


def _additions(old: list[Run], kept: list[Run]) -> str:
    added = ["the new prompt and settings"] * (not _are_equal(old, kept[: len(old)]))
    added += [counted(len(kept) - len(old), "more run")] if len(kept) > len(old) else []
    return f"the outcome is the same, so its runs stay, with {' and '.join(added)}"


def _typical_ms(runs: list[Run]) -> float:
    return median(reduce_run(run).latency_ms or 0 for run in runs)


def _explain(old: list[Run], new: list[Run], findings: list[Finding]) -> Iterator[str]:
    before, after = _overview(old), _overview(new)
    if before != after:
        yield from (f"before: {before}", f"after: {after}")
    elif not findings:
        yield f"{after}; only details differ, such as wording, tokens or timing"
    yield from map(_finding_line, findings)


def _finding_line(finding: Finding) -> str:
    if finding.kind == "rule_violated":
        return f"still against the contract: {finding.message}"
    return f"BREAKING: {finding.message}" if finding.severity == "breaking" else finding.message


def _overview(runs: list[Run]) -> str:
    sequences = Counter(" > ".join(call.name for call in run.tool_calls) for run in runs)
    [(usual, times)] = sequences.most_common(1)
    parts = [counted(len(runs), "run")]
    if failed := sum(bool(_failure(run)) for run in runs):
        parts[0] += f" ({failed} FAILED)"
    if set(sequences) != {""}:
        parts.append((usual or "no tool calls") + ("" if times == len(runs) else f" in {times} of them"))
    return ", ".join(parts)


def _failure(run: Run) -> str | None:
    return reduce_run(run).failure


class _Instructions(NamedTuple):
    """What a request tells the model before the conversation begins."""

    setup: Json
    messages: list[Any]


def kept_runs(old: list[Run], new: list[Run]) -> list[Run] | None:
    """The old runs, and as many new ones as there are more of. None if the old ones are out of date."""
    if any(type(e) is Request and e.api not in APIS for run in (*old, *new) for e in run.events):
        return None
    leeway, among_new = Leeway(old, later=new), Leeway(new, later=new)
    if _labels(old) != _labels(new) or not _are_told_the_same(old, new, leeway):
        return None
    if not sends_alike(old, new, leeway):
        return None
    choices = [_distinct(list(map(_instructions, run.requests())), among_new) for run in new]
    # They stand for today's server and headers too, or they would never be played again.
    todays = {name: new[0].meta[name] for name in (SERVERS, ROUTING) if name in new[0].meta}
    old = [replace(run, meta=dict(sorted((run.meta | todays).items()))) for run in old]
    kept = [_with_instructions(run, choices, leeway) for run in old]
    return [*filter(None, kept), *new[len(old) :]] if all(kept) else None


def _labels(runs: list[Run]) -> set[str]:
    """The models that answered, and what the runs are marked with, such as a score."""
    models = {call.model for run in runs for call in run.llm_calls if not call.error}
    own = ("foible", "own_servers", SERVERS, ROUTING)
    marks = (item for run in runs for item in run.meta.items() if item[0] not in own)
    return models | set(map(as_text, marks))


def _are_told_the_same(old: list[Run], new: list[Run], leeway: Leeway) -> bool:
    """Whether the application still opens as it did, and its tools give the same call the same result."""
    before, after = _told(old), _told(new)
    return all(
        any(leeway.is_alike(was, now) for now in after[cause])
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
    return _Instructions(steering(request), list(takewhile(is_instruction, request.messages)))


def _distinct(each: list[_Instructions], leeway: Leeway) -> list[_Instructions]:
    """One for each job that a run gives the model, such as a router's and a specialist's."""
    distinct: list[_Instructions] = []
    for instructions in each:
        if _place_of(instructions, distinct, leeway) is None:
            distinct.append(instructions)
    return distinct


def _place_of(wanted: _Instructions, among: list[_Instructions], leeway: Leeway) -> int | None:
    return next((place for place, each in enumerate(among) if leeway.is_alike(wanted, each)), None)


def _with_instructions(run: Run, choices: list[list[_Instructions]], leeway: Leeway) -> Run | None:
    """Old and new instructions are paired in the order in which a run comes to them."""
    requests = list(run.requests())
    old = _distinct(list(map(_instructions, requests)), leeway)
    current = [instructions for choice in choices for instructions in choice]
    if bool(old) == bool(current) and all(_place_of(each, current, leeway) is not None for each in old):
        return run
    new = next((choice for choice in choices if len(choice) == len(old)), None)
    if new is None:
        return None
    log, updated = RequestLog(), []
    for request in requests:
        was = _instructions(request)
        now = new[_place_of(was, old, leeway) or 0]
        setup = {
            name: value for name, value in request.setup.items() if name in now.setup or name not in was.setup
        }
        setup |= leeway.with_old_values(was.setup, now.setup)
        messages = leeway.with_old_values(was.messages, now.messages) + request.messages[len(was.messages) :]
        updated.append(replace(log.next(request.api, request.path, setup, messages), run=""))
    in_turn = iter(updated)
    kept = replace(run, events=[next(in_turn) if type(event) is Request else event for event in run.events])
    # A clock that came with the new prompt does not show the time of this run, so it could never be played.
    return None if leeway.has_later_clock(kept) else kept
