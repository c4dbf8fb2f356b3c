"""Assemble the events of a file, or of a folder of files, into runs."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import cast, get_args

from foible.data.in_memory import InMemory
from foible.errors import FoibleError
from foible.messages.phrases import listed
from foible.report import note_unread
from foible.trace.decode import decode_file
from foible.trace.events import (
    DEFAULT_RUN,
    FORMAT,
    OWN_PROCESS,
    PARTIAL,
    UNREAD,
    Event,
    LlmCall,
    Request,
    RunEnd,
    RunStart,
    Shared,
    ToolCall,
    ToolResult,
)
from foible.trace.names import scenario_of, split_run_id
from foible.trace.redact import Redactor
from foible.trace.run import LeftOut, Run, Trace
from foible.trace.sharing import SharedValues
from foible.trace.tool_errors import error_in

StrPath = str | PathLike[str]
_DATA = (".jsonl", ".json", ".ndjson", ".csv", ".tsv", ".parquet", ".gz")
_KEPT = frozenset(get_args(Event)) - {RunStart, RunEnd, ToolResult, Request, Shared}


def trace_files(path: StrPath, notes: list[str]) -> list[Path]:
    """A folder's other files of data add a note."""
    if isinstance(path, InMemory):
        return [cast(Path, path)]  # The table reader takes it as it would a file.
    root = Path(path)
    if not root.is_dir():
        return [root]
    data = sorted(file for file in root.rglob("*") if file.suffix.lower() in _DATA and file.is_file())
    files = [file for file in data if file.suffix.lower() == ".jsonl"]
    if not files:
        raise FoibleError(
            "this folder holds no .jsonl trace.", "Name a trace, or a folder of them.", file=root
        )
    if others := [str(file.relative_to(root)) for file in data if file.suffix.lower() != ".jsonl"]:
        notes.append(f"{path}: only a folder's .jsonl files are read, so not {listed(others, 5)}.")
    return files


def read_trace(path: StrPath) -> Trace:
    """Known secrets are hidden here too, so that a file from elsewhere cannot bring one into a report."""
    trace = Trace(str(path), [])
    unnamed, redactor = 0, Redactor()
    files = trace_files(path, trace.notes)
    notes: dict[str, LeftOut] = dict.fromkeys(trace.notes, "part")
    for file in files:
        runs = assemble(decode_file(file, notes), file)
        _check_format(runs, file)
        # A pipe cannot be read again.
        if not file.is_file() or redactor.secrets.are_in_file(file):
            runs = [redactor.run(run) for run in runs]
        trace.runs += _without_superseded(runs)
        unnamed += len(runs) == 1 and runs[0].id == DEFAULT_RUN
    if unnamed > 1:
        note = (
            f"{path}: {unnamed} files hold a run with no name, so they count as samples of one scenario. "
            "If they are different scenarios, name them: a loss in one would pass as a flap."
        )
        notes[note] = ""
    _renumber_collisions(trace.runs)
    cut_off = [run.id for run in trace.runs if not run.ended and _was_cut_off(run)]
    if cut_off:
        left_out = set(cut_off)
        trace.runs = [run for run in trace.runs if run.id not in left_out]
        notes[f"{path}: left out, as cut off in the middle of a call: {listed(cut_off, 5)}."] = "end"
    for run in trace.runs:
        if UNREAD in run.meta and run.meta.get("source") == "import":
            notes[f"When it was imported: {run.meta[UNREAD]}"] = "part"
    kinds = {*notes.values(), *(str(run.meta[PARTIAL]) for run in trace.runs if PARTIAL in run.meta)}
    trace.notes, trace.left_out = list(notes), "part" if "part" in kinds else "end" if any(kinds) else ""
    note_unread(path, trace.notes)
    return trace


def assemble(batches: Iterable[Iterable[Event]], file: Path) -> list[Run]:
    runs: list[Run] = []
    current: dict[str, Run] = {}
    awaiting: dict[str, _Awaiting] = defaultdict(_Awaiting)
    shared = SharedValues(file)
    run = Run("", "")
    run_id, meta = None, run.meta
    for event in chain.from_iterable(batches):
        if event.run != run_id:
            run = current.get(event.run) or _open(event.run, runs, current)
            run_id = run.id
        if type(event) in _KEPT:
            # One string for the whole run, instead of one for each event.
            event.run = run_id
            run.events.append(event)
            if type(event) is ToolCall and event.result and not event.error:
                event.error = error_in(event.result)
        elif type(event) is RunStart:
            # The same id starts again where recordings were joined: that is another sample.
            # Other writers start one run from several processes; foible starts each once, ended or not.
            if run.ended or (run.events and "foible" in run.meta and "foible" in (event.meta or ())):
                run = _open(run_id, runs, current)
                awaiting.pop(run_id, None)
            run.ts = event.ts
            if event.meta:
                # Most runs have their neighbour's meta, and can share it.
                meta = meta if event.meta == meta else event.meta
                run.meta = run.meta | meta if run.meta else meta
        elif type(event) is RunEnd:
            run.ended = True
            if event.meta:
                run.meta = run.meta | event.meta
            run.error = None if event.status.lower() == "ok" else event.error or "no reason recorded"
        elif type(event) is ToolResult:
            awaiting[run_id].deliver(event, run)
        else:
            run.events += shared.read(event)
    shared.mark_stale(runs)
    return runs


class _Awaiting:
    """A run's tool calls that have no result yet, by id. Ids can repeat or be absent."""

    def __init__(self) -> None:
        self._calls: dict[str | None, list[ToolCall]] = {}
        self._seen = 0

    def deliver(self, result: ToolResult, run: Run) -> None:
        for event in run.events[self._seen :]:
            if type(event) is ToolCall and event.result is None:
                self._calls.setdefault(event.id, []).append(event)
        self._seen = len(run.events)
        if calls := self._calls.get(result.id):
            call = calls.pop(0)
            call.result = result.result
            call.error = result.error or call.error or error_in(result.result)


def _open(run_id: str, runs: list[Run], current: dict[str, Run]) -> Run:
    run = current[run_id] = Run(run_id, scenario_of(run_id))
    runs.append(run)
    return run


def _check_format(runs: list[Run], file: Path) -> None:
    for version in {run.meta["foible"] for run in runs if type(run.meta.get("foible")) is int}:
        if version > FORMAT:
            raise FoibleError(
                f"this trace has format {version}, and this foible reads up to {FORMAT}.",
                "Upgrade foible.",
                file=file,
            )


def _without_superseded(runs: list[Run]) -> list[Run]:
    """A resumed job asks again what had failed, and names the run that the new one replaces."""
    superseded = {
        str(run.meta["replaces"]) for run in runs if "replaces" in run.meta and "foible" in run.meta
    }
    return [run for run in runs if run.id not in superseded] if superseded else runs


def _renumber_collisions(runs: list[Run]) -> None:
    """Separate recordings each count from 1; together, every sample needs its own number."""
    if len({run.id for run in runs}) == len(runs):
        return
    highest: dict[str, int] = {}
    for run in runs:
        highest[run.scenario] = max(highest.get(run.scenario, 1), split_run_id(run.id)[1] or 1)
    taken = set()
    for run in runs:
        if run.id in taken:
            highest[run.scenario] += 1
            run.id = f"{run.scenario}#{highest[run.scenario]}"
        taken.add(run.id)


def _was_cut_off(run: Run) -> bool:
    if "foible" not in run.meta:
        return False
    if OWN_PROCESS in run.meta:
        return True
    for event in reversed(run.events):
        if type(event) in (ToolCall, LlmCall):
            return not isinstance(event, LlmCall) or event.stop_reason == "abandoned"
    return False
