"""Reads answers, one for each prompt, from a trace or a table."""

import json
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from foible.errors import FoibleError
from foible.messages.phrases import listed
from foible.messages.spelling import setting
from foible.report import note_unread
from foible.tables import Row, column_name, read_rows
from foible.trace.credentials import Secrets
from foible.trace.decode import decoded, listed_call
from foible.trace.events import LlmCall, Output, ToolCall
from foible.trace.read import StrPath, read_trace, trace_files
from foible.trace.run import Run
from foible.trace.stop_reasons import BROKE_OFF, Stop, meaning_of

Where = Mapping[str, str | Sequence[str]]
"""For each column, the value or values to keep."""

EMPTY_RESPONSE = "the response is empty"
"""The error of a table's row without text, which may have been a failed call."""
_LABELS = ("prompt", "template", "referent", "question", "wording", "model")
_LOOK_ALIKES = str.maketrans("\xa0‘’“”", " ''\"\"")
_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})


class Answer(Struct, kw_only=True):
    response: str = ""
    prompt: str | None = None
    template: str | None = None
    referent: str | None = None
    question: str | None = None
    wording: str | None = None
    temperature: float | None = None
    model: str | None = None
    truncated: bool = False
    """The token limit cut it off."""
    refused: bool = False
    """The provider itself marked it as a refusal, or blocked it."""
    error: str | None = None
    """Why there is no answer. That is missing data, never a refusal."""
    run: str | None = None
    columns: dict[str, Any] = {}
    """Every other column of the row, or field of the run's meta."""
    tool_calls: list[ToolCall] = []
    is_row: bool = False
    """It has outcomes in its columns, in place of a reply."""

    def cell(self, name: str) -> Any:
        is_own = name in (*_LABELS, "response", "temperature") or (name == "run" and self.run)
        return getattr(self, name) if is_own else self.columns.get(name)

    @property
    def shown(self) -> str:
        """The reply, then its tool calls."""
        calls = (
            f"{call.name}({json.dumps(call.args or {}, ensure_ascii=False)})" for call in self.tool_calls
        )
        return "\n".join(filter(None, [self.response, *calls]))


def read_answers(
    path: StrPath,
    *,
    where: Where | None = None,
    require: Sequence[str] = (),
    outcomes: Sequence[str] | None = None,
) -> list[Answer]:
    """The answers in a trace, a table or a folder of JSON Lines files, failed ones too, in file order.

    With `outcomes`, an answer needs no words: it may be a tool call, or a row with those columns.
    """
    selection = _Selection(where or {})
    answers = []
    notes: list[str] = []
    files = trace_files(path, notes)
    note_unread(path, notes)
    for file in files:
        for answer, line in _answers_in(file, outcomes):
            if selection.keeps(answer):
                _check_required(answer, require, file, line)
                answers.append(answer)
    if not answers:
        raise selection.nothing_found(Path(path))
    if all(answer.error for answer in answers):
        raise FoibleError(
            f"none of its {len(answers):,} answers has any text. The first: {answers[0].error}",
            "Ask the model again, or name another file.",
            file=path,
        )
    return Secrets().value(answers)


def answer_of(run: Run, *, needs_words: bool = True) -> Answer:
    """A run's first reply in words, with its first prompt and the tool calls that came before."""
    call, output, tool_calls = None, None, []
    for event in run.events:
        if type(event) is LlmCall:
            call = event
        elif type(event) is ToolCall:
            tool_calls.append(event)
        elif type(event) is Output and call:
            output = event.content
            break
    if not call and run.outputs:
        output = run.outputs[0]
    call = call or LlmCall(model="")
    answer = _labelled({"model": call.model, "prompt": run.first_input, "scenario": run.scenario} | run.meta)
    stop = meaning_of(call.stop_reason)
    answer.run, answer.refused, answer.tool_calls = run.id, call.refused or stop is Stop.BLOCKED, tool_calls
    answer.is_row = answer.columns.pop("is_row", None) is True
    if tool_calls and not (needs_words or run.error or call.error):
        output = output or ""
    answer.truncated = not call.refused and stop is Stop.TRUNCATED
    if output is None and not answer.refused:
        answer.error = run.error or call.error or "the run has no reply"
    else:
        answer.response = output or ""
    if answer.truncated and not answer.response.strip():
        answer.error = "the token limit was reached before any text"
    answer.error = _why_unusable(call.stop_reason, answer.response) or answer.error
    return answer


def _answers_in(file: Path, outcomes: Sequence[str] | None) -> Iterator[tuple[Answer, int | None]]:
    key = column_name(outcomes[0]) if outcomes else "response"
    first = next(read_rows(file, key, keeps_empty=True), None)
    if first and "type" in first.cells and first.cells.keys().isdisjoint(("response", "template", key)):
        for run in read_trace(file).runs:
            # A run with a role is the judge's, or another helper's.
            if not ("role" in run.meta and "asked" in run.meta):
                yield answer_of(run, needs_words=outcomes is None), None
    elif first:
        for row in read_rows(file, key, keeps_empty=True):
            answer = _answer_in_row(row, file)
            yield answer if outcomes is None else _with_decisions(answer, row, outcomes, file), row.line


def _labelled(cells: dict[str, Any]) -> Answer:
    """Take the columns that have a field of their own out of `cells`."""
    labels: dict[str, Any] = {name: cell_text(cells.pop(name, None)) or None for name in _LABELS}
    return Answer(**labels, temperature=cell_number(cells.pop("temperature", None)), columns=cells)


def _answer_in_row(row: Row, file: Path) -> Answer:
    cells = dict(row.cells)
    response, temperature = cells.pop("response", None), cell_text(cells.get("temperature"))
    if isinstance(response, dict | list):
        keys = f" Its keys: {listed(list(response), 12)}." if isinstance(response, dict) else ""
        raise FoibleError(
            f"the response is not text.{keys}", "Put only the answer's text in it.", file=file, line=row.line
        )
    for name in _LABELS:
        # Labels group rows, so two that look the same must be the same.
        cells[name] = unicodedata.normalize("NFC", cell_text(cells.get(name))).translate(_LOOK_ALIKES)
    answer = _labelled(cells)
    if answer.temperature is None and temperature.lower() not in _BLANKS | {"default"}:
        raise FoibleError(
            f"the temperature {temperature[:40]!r} is not a number.",
            "Write it like 0.7, or leave it empty.",
            file=file,
            line=row.line,
        )
    stop_reason = cell_text(cells.get("finish_reason") or cells.get("stop_reason"))
    answer.truncated = meaning_of(stop_reason) is Stop.TRUNCATED or _is_true(cells.get("truncated"))
    answer.refused = meaning_of(stop_reason) is Stop.BLOCKED
    error = cell_text(cells.get("error"))
    if error.lower() not in _BLANKS | {"false", "no", "0"}:
        answer.error = error
    else:
        answer.response = cell_text(response)
        answer.error = None if answer.response or answer.refused else EMPTY_RESPONSE
        answer.error = _why_unusable(stop_reason, answer.response) or answer.error
    return answer


def _why_unusable(stop_reason: str | None, response: str) -> str | None:
    stop = meaning_of(stop_reason)
    if stop is Stop.FAILED:
        return f"{BROKE_OFF} ({stop_reason})"
    return (
        f"the provider threw the reply away ({stop_reason})"
        if stop is Stop.MALFORMED and not response
        else None
    )


def _with_decisions(answer: Answer, row: Row, outcomes: Sequence[str], file: Path) -> Answer:
    answer.tool_calls = _tool_calls_in(row, file)
    answer.columns |= {name: row.cells[name] for name in map(column_name, outcomes) if name in row.cells}
    if answer.error == EMPTY_RESPONSE:
        is_filled = any(cell_text(row.cells.get(column_name(name))) for name in outcomes)
        answer.is_row = is_filled or (bool(outcomes) and "response" not in row.cells)
        answer.error = None if answer.is_row or answer.tool_calls else EMPTY_RESPONSE
    return answer


def _tool_calls_in(row: Row, file: Path) -> list[ToolCall]:
    """A call or a list of calls, which may be written as JSON, or as pandas prints it."""
    calls = decoded(row.cells.get("tool_calls"))
    if isinstance(calls, str) and calls.lstrip().startswith(("[", "{")):
        remedy = 'Write them as JSON, such as [{"name": "refund", "args": {"sum": 5}}].'
        raise FoibleError("the tool_calls cannot be read.", remedy, file=file, line=row.line)
    items = calls if isinstance(calls, list) else [calls]
    return [listed_call(item) for item in items if item and isinstance(item, dict)]


def cell_text(cell: Any) -> str:
    if cell is None:
        return ""
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    # Half of a surrogate pair is valid in JSON, but cannot be printed or stored.
    return text.encode(errors="replace").decode().strip()


def _is_true(cell: Any) -> bool:
    return cell_text(cell).lower() in ("true", "yes", "1")


def cell_number(cell: Any) -> float | None:
    """No temperature reaches a thousand, so a comma can only be a decimal one."""
    try:
        number = float(cell_text(cell).replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _check_required(answer: Answer, require: Sequence[str], file: Path, line: int | None) -> None:
    for name in require:
        if answer.cell(name) is None:
            raise FoibleError(
                f'{f"the run {answer.run}" if answer.run else "this row"} has no "{name}".',
                f"Every answer needs: {', '.join(require if answer.is_row else ['response', *require])}.",
                file=file,
                line=line,
            )


def _comparable(name: str, cell: Any) -> str:
    number = cell_number(cell) if name == "temperature" else None
    return cell_text(cell).casefold() if number is None else str(number)


class _Selection:
    """Applies --where, and remembers what it saw so that no match can be explained."""

    def __init__(self, where: Where) -> None:
        self._wanted: dict[str, set[str]] = {}
        for heading, values in where.items():
            name = column_name(heading)
            given = values if isinstance(values, Sequence) and not isinstance(values, str) else [values]
            self._wanted.setdefault(name, set()).update(_comparable(name, value) for value in given)
        self._seen: dict[str, dict[str, None]] = {name: {} for name in self._wanted}
        self._last: Answer | None = None

    def keeps(self, answer: Answer) -> bool:
        self._last = answer
        cells = {name: answer.cell(name) for name in self._wanted}
        for name, cell in cells.items():
            if cell is not None and len(self._seen[name]) < 20:
                self._seen[name][cell_text(cell)[:60]] = None
        return all(_comparable(name, cell) in self._wanted[name] for name, cell in cells.items())

    def nothing_found(self, path: Path) -> FoibleError:
        if self._last is None:
            return FoibleError("it holds no answers.", "Name a trace, or a table with rows.", file=path)
        for name, values in self._seen.items():
            if not values:
                labels = [label for label in (*_LABELS, "temperature") if self._last.cell(label) is not None]
                return FoibleError(
                    f'no row has a "{name}".',
                    f"{setting('where')} can pick by: {', '.join([*labels, *self._last.columns][:20])}.",
                    file=path,
                )
        examples = "; ".join(f"{name}: {', '.join(values)}" for name, values in self._seen.items())
        return FoibleError(
            f"no row matches {setting('where')}.", f"Among the values are {examples}", file=path
        )
