"""Fill one side of a comparison with samples, add more where it is in doubt, and say what it left out."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from foible.ask.backend import CostLimitReached
from foible.ask.model import Model
from foible.ask.resume import REUSED, Earlier
from foible.contract.stable import encode
from foible.contract.workspace import Compared
from foible.data.files import write_atomically
from foible.diff.failed_calls import trouble_in
from foible.errors import FoibleError
from foible.importers.answer_tables import read_trace_or_table
from foible.messages.phrases import counted, dollars, listed, one_line, suggestion
from foible.messages.spelling import setting
from foible.options.values import SHARD
from foible.outcome.tools import Toolbox
from foible.outcome.values import walk
from foible.record.scenarios import Scenario, read_scenarios, shard_of, with_baseline, with_cells
from foible.record.unrecorded import Route, gaps_in, tally
from foible.report import WHOLE_SUITE, Report, Unchecked, note_unread
from foible.rules import Rules
from foible.settings.agent import ScenarioSettings
from foible.settings.diff import DiffSettings
from foible.settings.swap import SidesSettings
from foible.trace.names import scenario_name
from foible.trace.read import StrPath, read_trace
from foible.trace.redact import Redactor
from foible.trace.run import Run, Trace, copy_of
from foible.wire.errors import lasts
from foible.wire.prices import Price, Prices
from foible.wire.reply import Usage

PAUSES = (1.0, 5.0)
"""Seconds before each further attempt at runs that met a rate limit or an outage."""
LATER_TURN = ", turn "
"""Where foible asks the prompts itself, each later turn of a scenario is compared under its own name."""
FAILED = "failed"
_SMALLEST_STEP = 3
_logger = logging.getLogger(__name__)


class SideState(msgspec.Struct):
    """What a side's trace does not show, and a resume must not forget."""

    passes: int = 0
    """How often a command that goes through its own scenarios has run to its end."""
    crashed: int = 0
    """How many of those passes ended in a crash."""
    size: int = 0
    """Of the trace, when that command last ended."""
    unrecorded: list[tuple[Route, int]] = []


class Side:
    def __init__(self, settings: ScenarioSettings, out: StrPath, redact: Collection[str]) -> None:
        self.out, self.redact = Path(out), with_cells(redact, settings)
        self.scenarios: list[Scenario] | None = None
        """Those to run. None if a command goes through its own."""
        self.in_other_shards: set[str] = set()
        if settings.scenarios:
            file = Path(settings.scenarios)
            everything = read_scenarios(
                file, Redactor(self.redact), prompt=settings.prompt, has_user=bool(settings.user)
            )
            self.scenarios = shard_of(
                everything, SHARD.read(settings.shard) if settings.shard else None, file
            )
            self.in_other_shards = {s.name for s in everything} - {s.name for s in self.scenarios}
        self._rows = {each.name for each in self.scenarios or ()} | self.in_other_shards
        self.earlier = Earlier()
        """Traces whose runs need not be paid for again."""
        self.crashes = 0
        self._only: Sequence[str] = ()
        self._named: list[str] | None = None
        self._state = SideState()
        self._state_file: Path | None = None
        self._unrecorded: Counter[Route] = Counter()

    def _add(self, times: int, only: Collection[str] | None) -> bool:
        """Add samples, and say whether any model call failed."""
        raise NotImplementedError

    def redactor(self) -> Redactor:
        redactor = Redactor(self.redact)
        redactor.rows = {each.name: each.named_after for each in self.scenarios or ()}
        return redactor

    def hide_as(self, baseline: Path) -> None:
        """For a baseline that was made after this side."""
        self.redact = with_baseline(self.redact, baseline)

    def select(self, only: Sequence[str], known: Collection[str] = ()) -> None:
        """Run only what these names or globs match. A command's own scenarios are looked for in `known`."""
        self._only = only = () if "*" in only else only
        if only and self.scenarios is not None:
            self.scenarios = [each for each in self.scenarios if self.covers(each.name)]
            if not self.scenarios:
                raise FoibleError(f"{setting('only')} leaves no scenario to run.", "Name others, or drop it.")
        elif only and not any(set(each) & set("*?[") for each in only):
            self._named = list(only)
        elif only and known:
            self._named = list(filter(self.covers, known))

    @property
    def wanted(self) -> list[str] | None:
        """The scenarios to run. None leaves that to the command."""
        return self._named if self.scenarios is None else [each.name for each in self.scenarios]

    def covers(self, scenario: str) -> bool:
        """Whether this run of the job answers for it, and not another shard or an earlier run."""
        name = row_of(scenario)
        return name not in self.in_other_shards and (not self._only or is_named(name, self._only))

    def to_compare(self, *traces: StrPath, among: Collection[str] | None = None) -> set[str] | None:
        """The scenarios of these traces that it covers. None if that is all of them."""
        if not (self.in_other_shards or self._only) and among is None:
            return None
        runs = [run for trace in traces if Path(trace).exists() for run in read_trace_or_table(trace).runs]
        own = [
            run
            for run in runs
            if self.covers(run.scenario) and (among is None or row_of(run.scenario) in among)
        ]
        # A sub-agent's run has a name of its own, and opens with an argument of the call that started it.
        tasks = _tasks_in(own if self.scenarios is None else ())
        names = {run.scenario for run in own} | {run.scenario for run in runs if run.first_input in tasks}
        # A row that is gone and has the same input was this one's earlier name.
        inputs = {run.first_input for run in own if self._rows}
        return names | {
            r.scenario for r in runs if r.first_input in inputs and row_of(r.scenario) not in self._rows
        }

    def fill(self, times: int, only: Collection[str] | None = None) -> None:
        """Bring each scenario, or those in `only`, to `times` samples, whatever the trace already holds."""
        has_errors = False
        if self.scenarios is None and only is None and self._state.passes < times:
            while self._state.passes < times:
                earlier = self.crashes
                has_errors |= self._add(1, self._named)
                self._state.crashed += self.crashes > earlier
                self._state.passes += 1
                self._save_state()
        else:
            has_errors = self._top_up(times, only)
        for pause in PAUSES if has_errors else ():
            lacking = self.lacking(times, only)
            errors = {run.scenario: trouble_in(run) for run in self.stored() if is_missing_data(run)}
            passing = [error for name in lacking if (error := errors.get(name)) and not lasts(error)]
            if not passing:
                return
            _logger.info("Making up for %s: %s", counted(lacking.total(), "failed run"), one_line(passing[0]))
            time.sleep(pause)
            try:
                self._top_up(times, only)
            except CostLimitReached:
                raise
            except FoibleError:
                # The comparison says which runs are missing, and whether the rest will do.
                return

    def lacking(self, times: int, only: Collection[str] | None = None) -> Counter[str]:
        runs = self.stored()
        if self.scenarios is not None:
            rows = None if only is None else set(map(row_of, only))
            only = [each.name for each in self.scenarios if rows is None or each.name in rows]
        elif only is None:
            only = [run.scenario for run in runs if is_missing_data(run) and self.covers(run.scenario)]
        return Counter(dict.fromkeys(only, times)) - _samples(runs)

    def samples(self) -> Counter[str]:
        return _samples(self.stored())

    def stored(self) -> list[Run]:
        return read_trace(self.out).runs if self.out.exists() and self.out.stat().st_size else []

    def _top_up(self, times: int, only: Collection[str] | None) -> bool:
        lacking, has_errors = self.lacking(times, only), False
        while lacking:
            step = min(lacking.values())
            has_errors |= self._add(step, list(lacking))
            self._save_state()
            lacking -= Counter(dict.fromkeys(lacking, step))
        return has_errors

    def keep_state(self) -> None:
        """Beside the trace from now on, going on from the one that is there."""
        self._state_file = state_file(self.out)
        if self.out.exists() and self._state_file.exists():
            self._state = read_state(self.out)
            self._unrecorded = Counter(dict(self._state.unrecorded))
            # A pass that was cut short is made again whole, and its half conversations are no samples.
            if self.scenarios is None and self._state.size < self.out.stat().st_size:
                os.truncate(self.out, self._state.size)
        self._save_state()

    def drop_cut_off_runs(self) -> None:
        """A resume makes them again, so they are no gap in its report."""
        if self.out.exists() and self.out.stat().st_size and (trace := read_trace(self.out)).notes:
            write_atomically({self.out: encode(trace.runs)})
            note_unread(self.out, ())
            self._save_state()

    def reusable(self, runs: Iterable[Run], times: int) -> dict[str, list[Run]]:
        """Of another job's own runs, at most `times` for each of this side's scenarios."""
        rows = None if self.scenarios is None else {each.name for each in self.scenarios}
        usable = [run for run in runs if run.ended and not (is_missing_data(run) or REUSED in run.meta)]
        return {
            name: samples[:times]
            for name, samples in Trace("", usable).scenarios().items()
            if self.covers(name) and (name in rows if rows is not None else len(samples) >= times)
            # A crash may have been mended since, with the same requests.
            if not any(run.error for run in samples)
        }

    def start_from(self, runs: Iterable[Run], times: int) -> None:
        write_atomically({self.out: encode(runs)})
        self._state.passes, self._state.crashed = times, 0
        self._save_state()

    def forget(self, scenarios: Collection[str]) -> None:
        """A command that goes through its own scenarios starts again with all of them."""
        # The new runs may never come, as in an outage.
        earlier = self.out.with_name(f"replaced-{self.out.name}")
        held = read_trace(earlier).runs if earlier.exists() else []
        stored = self.stored()
        gone = [run for run in stored if self.scenarios is None or run.scenario in scenarios]
        write_atomically({earlier: encode([*held, *gone])})
        kept = [run for run in stored if self.scenarios is not None and run.scenario not in scenarios]
        self.start_from(kept, 0)

    def note_unrecorded(self, route: Route) -> None:
        is_new = route not in self._unrecorded
        tally(self._unrecorded, route)
        if is_new:
            self._save_state(has_ended=False)

    def _save_state(self, *, has_ended: bool = True) -> None:
        if self._state_file:
            self._state.unrecorded = list(self._unrecorded.items())
            if has_ended and self.out.exists():
                self._state.size = self.out.stat().st_size
            write_atomically({self._state_file: msgspec.json.encode(self._state)})

    def unchecked(self, allowed: Collection[str]) -> list[Unchecked]:
        """What the samples so far have missed. A model call leaves no verdict, unless it is `allowed`."""
        return list(gaps_in(self._unrecorded, allowed))

    def add_gaps(
        self, report: Report, allowed: Collection[str], among: Collection[str] | None = None
    ) -> None:
        """Add what was left out or reused, and withhold a pass unless all that was asked for was compared."""
        runs = [run for run in self.stored() if self.covers(run.scenario)]
        if self._only and not (self._rows and all(map(self.covers, self._rows))):
            shown = counted(len({row_of(run.scenario) for run in runs}), "scenario")
            report.notes.append(f"Limited by {setting('only')} to {shown}. The rest were not compared.")
        if reused := sum(REUSED in run.meta for run in runs):
            report.notes.append(f"{reuse_note(reused, 'new')} That cannot show a change at the provider.")
        report.add_unchecked(self.unchecked(allowed))
        if self.scenarios is not None:
            among = [each.name for each in self.scenarios] if among is None else among
        require_compared(report, runs, among)
        # Such a crash is laid on whichever scenario came last, which may be left out or never the same.
        if report.verdict == "pass" and 2 * self._state.crashed > self._state.passes:
            message = f"The command failed in {self._state.crashed} of {counted(self._state.passes, 'run')}."
            report.add_unchecked([Unchecked("runs", message, "Mend it, and run it again.", blocks=True)])


def state_file(trace: Path) -> Path:
    return trace.with_name(f".{trace.stem}.account")


def read_state(trace: Path) -> SideState:
    try:
        return msgspec.json.decode(state_file(trace).read_bytes(), type=SideState)
    except (OSError, msgspec.DecodeError):
        raise FoibleError("this cannot be read.", "Start a new swap.", file=state_file(trace)) from None


def row_of(scenario: str) -> str:
    row, _, turn = scenario.rpartition(LATER_TURN)
    return row if row and turn.isdecimal() else scenario


def names_in(*traces: StrPath) -> set[str]:
    present = (trace for trace in traces if Path(trace).exists())
    return {run.scenario for trace in present for run in read_trace_or_table(trace).runs}


def is_named(scenario: str, patterns: Collection[str]) -> bool:
    return scenario in patterns or any(fnmatchcase(scenario, pattern) for pattern in patterns)


def is_missing_data(run: Run) -> bool:
    """It failed for a reason that is neither the model's nor the application's."""
    return "unfinished" in run.meta or trouble_in(run) is not None


def _samples(runs: Iterable[Run]) -> Counter[str]:
    return Counter(run.scenario for run in runs if not is_missing_data(run))


def reuse_note(runs: int, side: str) -> str:
    return f"Reused {counted(runs, 'run')} of the {side} side, already paid for: the requests are the same."


def with_failed(only: Sequence[str], stopped: Sequence[str]) -> list[str]:
    """With the word `failed` replaced by what stopped the last run."""
    names = [name for each in only for name in (stopped if each == FAILED else [each])]
    if only and not names:
        remedy = f"Name scenarios, or leave {setting('only')} out to run them all."
        raise FoibleError(f"{setting('only', FAILED)}: nothing stopped the last run here.", remedy)
    return names


def require_known(only: Iterable[str], names: Collection[str]) -> None:
    """A misspelt name must not pass as a scenario in which nothing broke."""

    for pattern in only:
        if pattern != FAILED and not any(is_named(name, [pattern]) for name in names):
            raise FoibleError(
                f'{setting("only")}: no scenario is named "{pattern}".', suggestion(pattern, sorted(names))
            )


def require_compared(report: Report, runs: Sequence[Run], asked: Collection[str] | None = None) -> None:
    """`runs` are the new side's. With no `asked`, the scenarios that the application named are meant."""
    if asked is None:
        # The model words a task that it delegates, and so the name of that run.
        tasks, toolbox = _tasks_in(runs), Toolbox(Rules(), runs)
        asked = {
            run.scenario
            for run in runs
            if run.meta.get("source") != "import"
            if run.scenario != scenario_name(run.first_input or "")
            or any(toolbox.writes(call.name) for call in run.tool_calls)
            or not _is_delegated(run.first_input or "", tasks)
        }
    seen = _seen(runs)
    unpaired = {row_of(each.run) for each in report.runs or () if each.after and not each.before}
    lost = {run.scenario for run in runs if is_missing_data(run)} - seen
    for names, why, step in (
        (set(asked) & lost, "no run could be finished", "Run it again."),
        (set(asked) - lost - seen, "no model call or reply was recorded", "Check that it reaches the model."),
        (set(asked) & unpaired & seen, "the baseline has no run", "Add it to the baseline."),
    ):
        if names:
            message = f"Not compared, as {why}: {listed(sorted(names), 5)}."
            report.add_unchecked([Unchecked("scenarios", message, step, blocks=report.verdict != "fail")])


def _is_delegated(opening: str, tasks: Collection[str]) -> bool:
    return opening in tasks or any(" " in task and task in opening for task in tasks)


def _tasks_in(runs: Iterable[Run]) -> set[str]:
    calls = (call for run in runs for call in run.tool_calls)
    return {task for call in calls for _, task in walk(call.args) if type(task) is str}


def require_as_often(report: Report, runs: list[Run], repeat: int) -> None:
    """A request that is now handled twice would pass for two samples. `runs` are the application's own."""
    held: Counter[str] = Counter()
    for each in report.runs or ():
        if each.before and not each.started_by:
            held.update(dict.fromkeys(each.recorded_as or [each.run], each.before.samples))
    for name, own in Trace("", runs).scenarios().items():
        if (times := _times_with_tools(own)) > 1 and 0 < held[name] < times * repeat:
            message = f"Each run of the application holds {name} {times} times, and the baseline's did not."
            step = "Its tools ran as often. If that is meant, run it live and accept it."
            report.add_unchecked([Unchecked("scenarios", message, step, blocks=report.verdict != "fail")])


def _times_with_tools(runs: list[Run]) -> int:
    """How often every run of the application went through their scenario, and called a tool."""
    numbers, counts = zip(*map(copy_of, runs), strict=True)
    with_tools = sum(bool(run.tool_calls and not run.error) for run in runs)
    return min([*counts, with_tools // max(1, numbers.count(1))])


def _seen(runs: Iterable[Run]) -> set[str]:
    """The scenarios that have a run to compare."""
    return {
        run.scenario
        for run in runs
        if (run.error or run.llm_calls or run.tool_calls or run.outputs) and not is_missing_data(run)
    }


def describe_plan(
    settings: SidesSettings,
    sides: Sequence[tuple[Side, str | None]],
    baseline: Path,
    prices: Mapping[str, Price],
) -> str:
    """What filling each side with its model would ask. None is the agent's own model."""
    repeat, scenarios = settings.repeat, sides[0][0].scenarios
    names = listed([model or "the agent's own model" for _, model in sides], 10)
    if scenarios is None:
        what, unit, sizes = "run the command", "run", {"": 1}
        lacking = [Counter({"": repeat - min(side.samples().values(), default=0)}) for side, _ in sides]
    else:
        verb, unit = ("run", "run") if settings.command or settings.user else ("ask", "call")
        what = f"{verb} each of {counted(len(scenarios), 'scenario')}"
        sizes = {each.name: 1 if unit == "run" else len(each.turns) for each in scenarios}
        lacking = [side.lacking(repeat) for side, _ in sides]
    first = sum(sizes[name] * count for each in lacking for name, count in (+each).items())
    reruns = (settings.max_repeat - repeat) * len(sides) * sum(sizes.values())
    more = f", and up to {first + reruns:,} if findings need settling" if reruns > 0 else ""
    lines = [f"Would {what} {counted(repeat, 'time')} with {names}: {counted(first, unit)}{more}."]
    if baseline.exists():
        samples = read_trace_or_table(baseline).scenarios()
        costs = [
            _cost(runs, count, model, Prices(prices))
            for (side, model), wanted in zip(sides, lacking, strict=True)
            for name, runs in samples.items()
            if side.covers(name) and (count := wanted["" if scenarios is None else row_of(name)]) > 0
        ]
        if costs and None not in costs:
            total = dollars(sum(filter(None, costs)))
            unknown = len(sizes.keys() - samples.keys() - {""})
            rest = f", and without the {counted(unknown, 'scenario')} that it lacks" * bool(unknown)
            lines.append(f"At the baseline's token counts, that is about {total} before any rerun{rest}.")
    return "\n".join(lines)


def _cost(runs: list[Run], times: int, model: str | None, prices: Prices) -> float | None:
    total = 0.0
    for call in (call for run in runs for call in run.llm_calls if not call.error):
        name = Model(model).name if model else call.model
        cost = prices.cost(Usage(call.tokens.input, call.tokens.output), name) if call.tokens else None
        if cost is None:
            return None
        total += cost * times / len(runs)
    return total


def settle(
    diff: Callable[[Collection[str]], Report],
    fill: Callable[[int, list[str]], object],
    *,
    samples: int,
    limit: int,
    stored: Mapping[str, int] | None = None,
) -> Report:
    """Diff, and while findings are in doubt, have `fill(total, scenarios)` add samples, up to `limit`.

    Each scenario starts with `samples`, or with what is `stored` if that is more. `diff` is told which
    scenarios were rerun.
    """
    taken = Counter({name: count for name, count in (stored or {}).items() if count > samples})
    report, step = diff(set(taken)), max(samples, _SMALLEST_STEP)
    while wanted := [name for name in _in_doubt(report) if max(taken[name], samples) < limit]:
        total = min(min(max(taken[name], samples) for name in wanted) + step, limit)
        wanted = [name for name in wanted if taken[name] < total]
        shown = listed(wanted, 3) if len(wanted) <= 3 else counted(len(wanted), "scenario")
        _logger.info("Rerunning %s to settle them (%d of at most %d samples).", shown, total, limit)
        try:
            fill(total, wanted)
        except FoibleError as error:
            report.notes.append(f"A rerun did not finish, so the findings stay unconfirmed: {error}")
            break
        taken |= Counter(dict.fromkeys(wanted, total))
        report = diff(set(taken))
    return report


def _in_doubt(report: Report) -> list[str]:
    """Those that more samples could settle. A margin waits for rulings instead."""
    if report.net and report.net.verdict:
        return []
    doubts = (f for f in report.findings if f.needs_samples or (f.worth_rerun and f.severity == "warning"))
    recorded = report.recorded_names()
    parents = {each.run: each.started_by[0] for each in report.runs or () if each.started_by}
    # The model names a sub-agent's runs anew each time, so only their scenario can be asked for.
    names = (name for finding in doubts for name in recorded(parents.get(finding.run, finding.run)))
    return sorted(set(names) - {WHOLE_SUITE})


def compared_of(
    name: str, settings: DiffSettings, side: Side | None, report: Report | None, stopped: Collection[str] = ()
) -> Compared:
    """The record of a comparison, for a later review, accept or rerun of what failed.

    What `stopped` an earlier run still stands, where this one left it out.
    """
    compared = Compared.of(name, settings)
    if side and side.scenarios is not None:
        compared.asked = [each.name for each in side.scenarios]
    if report:
        standing = {each for each in stopped if side and not side.covers(each)}
        stopping = set(map(row_of, _stopping(report, side)))
        compared.stopped = sorted(stopping | standing)
        compared.judged = report.judged
        compared.judged_fine = [
            each.run
            for each in report.runs or ()
            if each.decided_by == "judge" and each.outcome in ("same", "better")
            if stopping.isdisjoint(each.recorded_as or [each.run])
        ]
    return compared


def _stopping(report: Report, side: Side | None) -> set[str]:
    if report.verdict == "pass":
        return set()
    names = {each.run for each in report.runs or () if each.after and not each.before}
    if report.net and report.net.verdict not in (None, "pass"):
        names |= {each.run for each in report.runs or () if each.outcome not in ("same", "better")}
    for finding in report.findings:
        if report.fails_on(finding) or finding.unconfirmed:
            names |= set(finding.scenarios)
    recorded = report.recorded_names()
    names = {each for name in names - {WHOLE_SUITE} for each in recorded(name)}
    gaps = {gap.kind for gap in report.unchecked if gap.blocks}
    if side and (names or (gaps and gaps <= {"scenarios", "runs"})):
        runs = [run for run in side.stored() if side.covers(run.scenario)]
        compared = _seen(runs)
        if side.scenarios is not None:
            compared &= {
                n for each in report.runs or () if each.before and each.after for n in recorded(each.run)
            }
        names |= {run.scenario for run in runs} - compared
    return names or {WHOLE_SUITE}
