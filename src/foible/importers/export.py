"""Reads an export of any size and format as a stream of runs."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from foible.errors import FoibleError
from foible.files import too_deep
from foible.importers.files import export_files, export_records
from foible.importers.formats import envelopes, format_names, spans_in
from foible.importers.runs import ImportedRun, build_run
from foible.importers.spool import Spool
from foible.importers.values import BadValueError
from foible.phrases import counted
from foible.progress import Progress
from foible.spelling import setting

_log = logging.getLogger(__name__)
_NO_CALLS_REMEDIES = {
    "langfuse": "Export observations: the table of traces does not hold them.",
    "langsmith": "Export child runs too: list_runs(is_root=True) leaves out the calls.",
    "otel": "Spans need the attributes of the GenAI, OpenInference, OpenLLMetry or Vercel AI conventions.",
}


class Export:
    def __init__(self, path: Path, format: str | None, progress: Progress) -> None:
        if format is not None and format not in format_names():
            raise FoibleError(f"{format!r} is not a format.", f"Choose from {', '.join(format_names())}.")
        self._path, self._wanted, self._progress = path, format, progress
        self._formats: set[str] = set()
        self._size = self._read = self._skipped = 0
        self._first_skipped = ""

    @property
    def format(self) -> str:
        return ", ".join(sorted(self._formats))

    def runs(self) -> Iterator[tuple[str, ImportedRun]]:
        """Each trace's id and run, earliest first."""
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
        files = export_files(self._path)
        self._size = sum(file.stat().st_size for file in files if file.is_file())
        for file in files:
            self._add_file(file, spool)
        if not self._formats:
            raise FoibleError(
                "no Langfuse observation, LangSmith run or OpenTelemetry span is in it.",
                f"foible import reads {', '.join(format_names())} exports, as JSON, JSON Lines or CSV. "
                "A foible or whatbroke trace needs no import.",
                file=self._path,
            )
        if self._skipped:
            left_out = counted(self._skipped, "record")
            _log.warning("%s: left out %s of no known kind, the first here.", self._first_skipped, left_out)

    def _add_file(self, file: Path, spool: Spool) -> None:
        for line, record in export_records(file, envelopes(), self._advance):
            found = False
            try:
                for format, span in spans_in(record):
                    self._note_format(format, file, line)
                    spool.add(span)
                    found = True
            except BadValueError as error:
                remedy = "Import the export as it was written: a spreadsheet rewrites times and numbers."
                raise FoibleError(f"{error}.", remedy, file=file, line=line) from None
            except RecursionError:
                raise too_deep(file, line) from None
            if record and isinstance(record, dict) and not found:
                self._skipped += 1
                self._first_skipped = self._first_skipped or f"{file}:{line}"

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
        unrelated = 0
        for done, (trace_id, spans) in enumerate(spool.traces(), 1):
            if run := build_run(spans):
                yield trace_id, run
            else:
                unrelated += 1
            self._progress(total + done, 2 * total, "converting")
        if 0 < unrelated < total:
            _log.warning("left out %s with no sign of a model or a tool.", counted(unrelated, "trace"))
