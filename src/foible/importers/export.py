"""Reads an export of any size and format as a stream of runs, and says what it lacks."""

import logging
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from foible.data.files import reading, too_deep
from foible.errors import FoibleError
from foible.importers.formats import ENVELOPES, FORMAT_NAMES, is_message, spans_in
from foible.importers.payloads import UNKNOWN_TOOL
from foible.importers.runs import ImportedRun, build_run
from foible.importers.spool import Spool
from foible.importers.values import BadValueError, count, fold_key, folded, mapping
from foible.messages.phrases import counted, listed
from foible.messages.progress import Progress
from foible.messages.spelling import setting
from foible.tables import MissingColumnError, read_records
from foible.trace.events import UNKNOWN_MODEL, Event, Input, LlmCall, Output, ToolCall
from foible.wire.values import at

_log = logging.getLogger(__name__)
_SAVE_ALL_PAGES = "Save every page in one file or folder."
_NO_CALLS_REMEDIES = {
    "braintrust": "Export all spans, and not only the root of each trace.",
    "chat": "A conversation needs the assistant's replies.",
    "mlflow": "Turn on autologging, or give spans the type LLM, CHAT_MODEL or TOOL.",
    "langfuse": "Export observations: the table of traces does not hold them.",
    "langsmith": "Export child runs too: list_runs(is_root=True) leaves out the calls.",
    "otel": "Spans need the attributes of the GenAI, OpenInference, OpenLLMetry or Vercel AI conventions.",
}


class Export:
    def __init__(self, path: Path, format: str | None, progress: Progress) -> None:
        if format is not None and format not in FORMAT_NAMES:
            raise FoibleError(f"{format!r} is not a format.", f"Choose from {', '.join(FORMAT_NAMES)}.")
        self._path, self._wanted, self._progress = path, format, progress
        self._formats: set[str] = set()
        self._pages = Pages()
        self._size = self._read = self._conversations = 0
        self._has_scores = False
        self._first_skipped: Any = None
        self._note: Callable[[Any], None] | None = None
        self.unread: list[str] = []
        """What may have held calls and was left out. It is complete after the last run."""

    @property
    def format(self) -> str:
        return ", ".join(sorted(self._formats))

    def runs(self, note: Callable[[Any], None] | None = None) -> Iterator[tuple[str, ImportedRun]]:
        """Each trace's id and run, earliest first. Before the first, `note` has been given every record."""
        self._note = note
        try:
            with closing(Spool()) as spool:
                self._fill(spool)
                yield from self._drain(spool)
        except sqlite3.Error as error:
            raise FoibleError(
                f"the temporary folder cannot hold this export: {error}.",
                "Free as much space as the unpacked export takes, or set TMPDIR (TMP on Windows).",
                file=self._path,
            ) from error

    def without_calls(self) -> FoibleError:
        remedy = " ".join(_NO_CALLS_REMEDIES.get(name, "") for name in sorted(self._formats))
        return FoibleError(f"this {self.format} export holds no model or tool call.", remedy, file=self._path)

    def _fill(self, spool: Spool) -> None:
        files, others = _export_files(self._path)
        self._size = sum(file.stat().st_size for file in files if file.is_file())
        if others := [name for name in others if not _HOLDS_NO_SPANS.search(name)]:
            names = f"{counted(len(others), 'file')}: {listed(others, 10)}"
            self._leave_out(f"{self._path}: did not read {names}. {_NAME_IT}")
        barren = [str(file.relative_to(self._path)) for file in files if not self._add_file(file, spool)]
        if not self._formats:
            raise _unknown_format(self._first_skipped, self._path)
        if barren:
            # Such as the scores and manifests that lie beside an export's observations.
            _log.warning("%s: found nothing to import in %s.", self._path, listed(barren, 10))

    def _leave_out(self, message: str) -> None:
        _log.warning("%s", message)
        self.unread.append(message)

    def _add_file(self, file: Path, spool: Spool) -> bool:
        """Whether the file is part of an export, if only as an empty page."""
        is_known = False
        skipped = first_line = 0
        for line, record in _export_records(file, self._advance):
            if type(record) is list:
                record = {"messages": record}
            found = self._add_record(record, spool, file, line)
            if self._note:
                self._note(record)
            if _is_page(record):
                self._pages.add(record, file)
                found = found or not any(type(field) is list and field for field in record.values())
            if not found and record not in (None, {}):
                skipped, first_line = skipped + 1, first_line or line
                self._first_skipped = self._first_skipped or record
            is_known |= found
        if is_known and skipped:
            records = counted(skipped, "record")
            self._leave_out(f"{file}:{first_line}: left out {records} of no known kind, the first here.")
        return is_known

    def _add_record(self, record: Any, spool: Spool, file: Path, line: int) -> bool:
        found = False
        try:
            for format, span in spans_in(record):
                if format not in self._formats:
                    self._note_format(format, file, line)
                if span.kind == "conversation":
                    # Equal conversations are samples, whatever ids they have.
                    self._conversations += 1
                    span.id, span.trace = "", f"{span.name or f'{file.name}:{line}'}\n{self._conversations}"
                self._has_scores |= span.scores is not None
                spool.add(span)
                found = True
        except BadValueError as error:
            remedy = "Import the export as it was written: a spreadsheet rewrites times and numbers."
            raise FoibleError(f"{error}.", remedy, file=file, line=line) from None
        except RecursionError:
            raise too_deep(file, line) from None
        return found

    def _note_format(self, format: str, file: Path, line: int) -> None:
        if self._wanted not in (None, format):
            raise FoibleError(
                f"this record is in the {format} format, not {self._wanted}.",
                f"Leave out {setting('format')}.",
                file=file,
                line=line,
            )
        self._formats.add(format)

    def _advance(self, size: int) -> None:
        """Reading is the first half of the bar, and converting the second."""
        self._read += size
        self._progress(self._read, 2 * self._size or None, "reading")

    def _drain(self, spool: Spool) -> Iterator[tuple[str, ImportedRun]]:
        total = spool.group()
        missing = self._pages.missing
        unrelated = cut = scored = 0
        for done, (trace_id, spans) in enumerate(spool.traces(), 1):
            if not (run := build_run(spans)):
                unrelated += 1
            elif missing and _is_cut(run, is_at_edge=done == 1 < total):
                cut += 1
            else:
                scored += run.has_scores
                yield trace_id.partition("\n")[0], run
            self._progress(total + done, 2 * total, "converting")
        if self._has_scores and not scored:
            _log.warning("left out every score, since none names a trace or a span that was imported.")
        if 0 < unrelated < total:
            _log.warning("left out %s with no sign of a model or a tool.", counted(unrelated, "trace"))
        if cut and cut + unrelated == total:
            raise FoibleError(f"{missing}, so no trace is whole.", _SAVE_ALL_PAGES, file=self._path)
        if missing:
            left_out = f"Left out {counted(cut, 'trace')} that may go on there. " if cut else ""
            self._leave_out(f"{missing}. {left_out}{_SAVE_ALL_PAGES}")


def _is_cut(run: ImportedRun, is_at_edge: bool) -> bool:
    """Pages come newest first, so a trace loses its root. If it has none, only the earliest is in doubt."""
    return any(root.parent or (is_at_edge and root.kind in ("llm", "tool")) for root in run.roots)


TRACE_SUFFIX = ".whatbroke.jsonl"
_NAME_IT = "To import such a file, name it by itself."

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".pq")
_HOLDS_NO_SPANS = re.compile(
    rf"(?:\A|[/\\])(?:\.|_SUCCESS\Z)|(?:\.md|\.html|\.png|\.py|{re.escape(TRACE_SUFFIX)})\Z"
)
_KEY_COLUMNS = [
    *("id", "run_id", "runid", "span_id", "spanid", "context.span_id", "context.spanid"),
    *("trace_id", "messages"),
]


def _export_files(path: Path) -> tuple[list[Path], list[str]]:
    """The file itself, or those of a folder whose names say that they hold records. Then the others."""
    if not path.is_dir():
        return [path], []
    files, others = [], []
    for file in sorted(_entries(path)):
        name = file.name.lower().removesuffix(".gz")
        if name.endswith(_SUFFIXES) and not name.endswith(TRACE_SUFFIX) and name[0] != "." and file.is_file():
            files.append(file)
        else:
            others.append(str(file.relative_to(path)))
    if not files:
        cause = "this folder holds no JSON, CSV or Parquet export"
        if others:
            raise FoibleError(f"{cause}, only {listed(others, 10)}.", _NAME_IT, file=path)
        raise FoibleError(f"{cause}.", "Name an export.", file=path)
    return files, others


def _entries(folder: Path) -> Iterator[Path]:
    """Every file, and every link to a folder, which is not followed."""

    def refuse(error: OSError) -> None:
        with reading(Path(error.filename)):
            raise error

    for root, folders, names in os.walk(folder, onerror=refuse):
        yield from (Path(root, name) for name in names)
        yield from filter(Path.is_symlink, (Path(root, name) for name in folders))


def _export_records(path: Path, advance: Callable[[int], None]) -> Iterator[tuple[int, Any]]:
    try:
        yield from read_records(
            path,
            _KEY_COLUMNS,
            is_export=True,
            envelopes=ENVELOPES,
            opens_record=is_message,
            advance=advance,
        )
    except MissingColumnError:
        raise FoibleError(
            "this starts as neither JSON nor a table with an id column.",
            "Name an export, with nothing before its first record. A table of answers needs no import.",
            file=path,
        ) from None


_CURSORS = (
    *("meta.cursor", "meta.next_cursor", "cursors.next", "cursor", "next_cursor", "nextCursor"),
    *("next_page_token", "nextPageToken", "has_more"),
)


def _is_page(record: Any) -> bool:
    """Whether a record lists others, even if it lists none."""
    return type(record) is dict and any(type(record[key]) is list for key in record.keys() & ENVELOPES)


class Pages:
    def __init__(self) -> None:
        self._numbers: set[int] = set()
        self._total = 0
        self._cursor = ""
        self._has_last = False

    def add(self, page: dict[str, Any], file: Path) -> None:
        meta = folded(mapping(page.get("meta")))
        number, total = count(meta, "page"), count(meta, "totalpages")
        if number is not None and total is not None:
            self._numbers.add(number)
            # A listing can grow while it is fetched, so that later pages give a larger total.
            self._total = max(self._total, total)
        elif cursor := next((path for path in _CURSORS if at(page, path)), None):
            self._cursor = f"{cursor} in {file.name}"
        elif "id" not in page:
            self._has_last = True

    @property
    def missing(self) -> str:
        """What shows that pages are missing. Empty if nothing does."""
        if self._cursor and not self._has_last:
            return f"{self._cursor} marks more pages, and the last page is not here"
        if self._total > len(self._numbers):
            return f"meta.totalPages marks more pages: this is {len(self._numbers):,} of {self._total:,}"
        return ""


_NO_IMPORT = "It needs no import: give it to foible diff."
_ONE_A_LINE = 'Write one conversation a line, as {"messages": [...]}.'
_KNOWN_BY_FIELDS = [
    ({"type", "run"}, "a foible or whatbroke trace", _NO_IMPORT),
    ({"prompt", "response"}, "a table of answers", _NO_IMPORT),
    ({"role", "content"}, "a log with one message a line", _ONE_A_LINE),
    ({"mapping", "currentnode"}, "a ChatGPT account export", _ONE_A_LINE),
    ({"customid", "response"}, "the output of a batch", _NO_IMPORT),
    ({"customid", "result"}, "the output of a batch", _NO_IMPORT),
    ({"evalid", "results"}, "promptfoo's results", _NO_IMPORT),
    ({"traceid", "value", "name"}, "a table of scores", "Export the observations or runs."),
    ({"inputs", "outputs"}, "a data set of examples", "Export the runs that were made on it."),
    ({"resourcemetrics"}, "OTLP metrics", "Export the traces."),
]


def _unknown_format(record: Any, path: Path) -> FoibleError:
    """`record` is the first that the file holds."""
    fields = list(record) if isinstance(record, dict) else []
    names = set(map(fold_key, fields))
    for signs, name, remedy in _KNOWN_BY_FIELDS:
        if signs <= names:
            return FoibleError(f"this looks like {name}, which foible does not import.", remedy, file=path)
    found = f" The first record has the fields {listed(fields, 8)}." if fields else ""
    return FoibleError(
        f"no span, run, observation or conversation is in it.{found}",
        f"foible import reads these formats: {', '.join(FORMAT_NAMES)}.",
        file=path,
    )


_NEEDS = {
    "inputs": ("runs", "runs cannot be paired by their message"),
    "outputs": ("runs", "output_changed and output_missing cannot appear"),
    "model names": ("model calls", "model_changed cannot appear"),
    "tokens": ("model calls", "token_change cannot appear"),
    "cost": ("model calls", "cost_increase cannot appear"),
    "latency": ("calls", "latency_regression cannot appear"),
    "tool names": ("tool calls", f'each is called "{UNKNOWN_TOOL}". Export the name column too'),
    "tool arguments": ("tool calls", "a diff that holds a write cannot pass"),
    "tool results": ("tool calls", "tool_error appears only where a span is marked as failed"),
}


class Completeness:
    """Counts what an export lacks, and says which findings diff therefore cannot make."""

    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self._lacking: Counter[str] = Counter()

    def add(self, events: list[Event]) -> None:
        kinds = set(map(type, events))
        self._count("runs", {"inputs": Input in kinds or None, "outputs": Output in kinds or None})
        for event in events:
            if not isinstance(event, LlmCall | ToolCall):
                continue
            self._count("calls", {"latency": event.latency_ms})
            if isinstance(event, ToolCall):
                outcome = event.error or event.result
                named = event.name != UNKNOWN_TOOL or None
                self._count(
                    "tool calls", {"tool names": named, "tool arguments": event.args, "tool results": outcome}
                )
            else:
                # A call that failed has no usage to report.
                usage = {} if event.error else {"tokens": event.tokens, "cost": event.cost_usd}
                self._count("model calls", {"model names": event.model != UNKNOWN_MODEL or None, **usage})

    def _count(self, unit: str, fields: dict[str, object]) -> None:
        self.totals[unit] += 1
        for name, value in fields.items():
            if value is None:
                self._lacking[name] += 1

    def lacking(self) -> dict[str, int]:
        return {name: self._lacking[name] for name in _NEEDS if self._lacking[name]}

    def notes(self) -> Iterator[str]:
        if not self.totals["tool calls"]:
            yield "the export has no tool calls, so no finding about a tool can appear."
        for name, number in self.lacking().items():
            unit, consequence = _NEEDS[name]
            if number == self.totals[unit]:
                yield f"the export has no {name}, so {consequence}."
            else:
                yield f"{number:,} of {self.totals[unit]:,} {unit} have no {name}: there, {consequence}."
