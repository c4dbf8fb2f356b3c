"""Reads a side of a diff: a trace, a table of prompts and responses, or a file of results."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from foible.errors import FoibleError
from foible.messages.phrases import listed
from foible.trace.credentials import Secrets
from foible.trace.events import UNKNOWN_MODEL, Event, Input, LlmCall, Output
from foible.trace.names import scenario_name
from foible.trace.read import StrPath, read_trace
from foible.trace.run import Run, Trace

_READ = ("scenario", "score", "expected", "error", "finish_reason", "stop_reason", "truncated", "tool_calls")
_NEVER_A_TRACE = (".csv", ".tsv", ".parquet")


def read_trace_or_table(path: StrPath) -> Trace:
    """A trace is tried first, so that a diff of traces does not wait for the other readers to load."""
    try:
        trace = read_trace(path)
    except FoibleError:
        if (runs := _runs_in(Path(path))) is None:
            raise
    else:
        # An export's records can have a `type` too, and are then left out as events of no known kind.
        if trace.runs or (runs := _runs_in(Path(path))) is None:
            return trace
    samples: Counter[str] = Counter()
    for run in runs:
        samples[run.scenario] += 1
        run.id = f"{run.scenario}#{samples[run.scenario]}"
    return Trace(str(path), Secrets().value(runs))


def _runs_in(path: Path) -> list[Run] | None:
    """None for what is meant as a trace, or cannot be read at all."""
    from foible.importers.formats import spans_in
    from foible.importers.results import are_results, read_results
    from foible.tables import column_name, read_records

    if not path.is_file():
        return None
    if path.suffix.lower() in _NEVER_A_TRACE:
        return list(_table_runs(path))
    try:
        line, first = next(read_records(path, ["response"]))
    except (FoibleError, StopIteration):
        return None
    if are_results(first):
        return read_results(path)
    keys = list(first) if isinstance(first, dict) else []
    if "response" in (names := set(map(column_name, keys))) or ("prompt" in names and "type" not in names):
        return list(_table_runs(path))
    if "custom_id" in names and not names.isdisjoint(("body", "params")):
        remedy = "Give the batch's output file. This one can be the scenarios of foible swap."
        raise FoibleError("this is a batch's input, which holds no reply.", remedy, file=path)
    with suppress(ValueError, RecursionError):
        if any(spans_in(first)):
            raise FoibleError(
                "this is another tool's export.", "Make it a trace with foible import.", file=path
            )
    if "type" in keys or not keys:
        return None
    raise FoibleError(
        f"this is no trace, table of answers or file of results. Its keys: {listed(keys, 12)}.",
        'Give each row a "prompt" and a "response". For a tracing tool\'s export, use foible import.',
        file=path,
        line=line,
    )


def _table_runs(path: Path) -> Iterator[Run]:
    from foible.trace.answers import EMPTY_RESPONSE, cell_number, cell_text, read_answers

    for answer in read_answers(path, outcomes=()):
        cells, prompt = answer.columns, answer.prompt or ""
        if not (name := cell_text(cells.get("scenario")) or (prompt and scenario_name(prompt))):
            remedy = 'Give each row a "prompt", or a "scenario" that names it.'
            raise FoibleError("a row does not say what was asked.", remedy, file=path)
        score = cell_number(cells.get("score"))
        if score is None and (given := cell_text(cells.get("score"))):
            score = {"true": 1.0, "false": 0.0}.get(given.lower())
            if score is None:
                remedy = "Write it like 0.5, or leave it empty."
                raise FoibleError(f"the score {given[:40]!r} of {name} is not a number.", remedy, file=path)
        expected = cells.get("expected")
        meta = {
            "reward": score,
            "columns": {key: cell for key, cell in cells.items() if key not in _READ and cell_text(cell)}
            or None,
            "expected": expected if isinstance(expected, list | dict) else cell_text(expected) or None,
        }
        error = None if answer.error == EMPTY_RESPONSE else answer.error
        stop = (
            cell_text(cells.get("finish_reason") or cells.get("stop_reason")) or "length" * answer.truncated
        )
        call = LlmCall(
            model=answer.model or UNKNOWN_MODEL, stop_reason=stop or None, refused=answer.refused, error=error
        )
        events: list[Event] = [Input(content=prompt), call, *answer.tool_calls]
        events += [Output(content=answer.response)] if answer.response or not answer.tool_calls else []
        meta = {key: value for key, value in meta.items() if value is not None}
        yield Run("", name, meta, events, error, ended=True)
