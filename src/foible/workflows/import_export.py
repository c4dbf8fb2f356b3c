"""Turn a tracing tool's export, or a chat log, into a trace."""

import logging
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from foible.data.files import replacing, too_deep
from foible.data.json_values import storable
from foible.errors import FoibleError
from foible.importers.export import TRACE_SUFFIX, Completeness, Export
from foible.importers.formats import ENVELOPES
from foible.importers.runs import ImportedRun, population_of
from foible.importers.values import attributes_of
from foible.messages.spelling import setting
from foible.settings.traces import ImportSettings
from foible.trace.credentials import scrub, scrub_content
from foible.trace.decode import decode_file, decoded
from foible.trace.events import FORMAT, UNREAD, Event, RunStart
from foible.trace.redact import Redactor
from foible.workflows.jobs import public_function, rules_of_redaction

_log = logging.getLogger(__name__)
_MOST_NOTED = 10
_SAID = ("content", "text", "args", "result", "error")
_HOLD_COLUMNS = ENVELOPES | {"metadata", "extra", "inputs", "input", "request", "body"}
_STEPS_NAME = re.compile(r"(?!.*(?:user|customer|metadata))(?:.*\.)?name")
_scrubbed_context = lru_cache(maxsize=4)(scrub)
"""Runs mostly share their system prompt."""


class ImportSummary(NamedTuple):
    path: Path
    """The trace that was written."""
    format: str
    runs: int
    llm_calls: int
    tool_calls: int
    lacking: dict[str, int]
    """How many runs or calls had no "cost", no "tool arguments" and so on."""


def import_export(settings: ImportSettings) -> ImportSummary:
    """Write each trace of `export`, a file or a folder, as one run.

    `out` is by default NAME.whatbroke.jsonl beside the export; it replaces an earlier import and nothing
    else. `run` labels the recording. `redact` takes field names and regular expressions.
    """
    source, out, run = Path(settings.export), settings.out, settings.run
    path = _default_path(source) if out is None else Path(out)
    reader = Export(source, settings.format and settings.format.lower(), settings.progress)
    redactor = Redactor(rules_of_redaction(settings))
    replaces = _holds_an_import(path)
    completeness = Completeness()
    samples: Counter[str] = Counter()
    encoder = msgspec.json.Encoder()
    cells: set[str] = set()

    def learn(record: Any) -> None:
        cells.update(redactor.cells_in(_columns_in(record)))

    with replacing(path) as file:
        events: list[Event] = []
        try:
            # Each run is written a turn late, so that the last can say what was left out.
            for trace_id, imported in reader.runs(learn if redactor else None):
                redactor = redactor if events else redactor.knowing(cells)
                file.write(encoder.encode_lines(events))
                completeness.add(imported.events)
                events = _events(imported, trace_id, run, redactor, samples)
        except RecursionError:
            raise too_deep(source) from None
        if not completeness.totals["calls"]:
            raise reader.without_calls()
        if reader.unread and type(start := events[0]) is RunStart and start.meta:
            start.meta[UNREAD] = redactor.text(storable(" ".join(reader.unread[:_MOST_NOTED])))
        file.write(encoder.encode_lines(events))
    if replaces:
        _log.warning("replaced the earlier import in %s.", path)
    for note in completeness.notes():
        _log.warning("%s", note)
    runs, llm_calls, tool_calls = (
        completeness.totals[unit] for unit in ("runs", "model calls", "tool calls")
    )
    return ImportSummary(path, reader.format, runs, llm_calls, tool_calls, completeness.lacking())


import_trace = public_function("import_trace", ImportSettings, import_export)


def _columns_in(record: Any) -> Any:
    """Its plain fields, attributes, metadata and named inputs, without what was said."""
    if type(record) is not dict:
        return list(map(_columns_in, record)) if type(record) is list else record
    attributes = attributes_of(record.get("attributes") or record.get("tags"))
    return {
        key: decoded(cell) if key == "metadata" else _columns_in(cell)
        for key, cell in (attributes | record).items()
        if not _STEPS_NAME.fullmatch(key) and (key in _HOLD_COLUMNS or type(cell) not in (dict, list))
    }


def _default_path(export: Path) -> Path:
    if export.is_dir():
        folder = export.resolve()
        return folder.parent / (folder.name + TRACE_SUFFIX)
    unpacked = export.with_suffix("") if export.suffix.lower() == ".gz" else export
    return export.parent / (unpacked.stem + TRACE_SUFFIX)


def _events(
    imported: ImportedRun, trace_id: str, label: str | None, redactor: Redactor, samples: Counter[str]
) -> list[Event]:
    for event in imported.events:
        for name in _SAID:
            if (said := getattr(event, name, None)) is not None:
                setattr(event, name, scrub_content(said))
    redactor = redactor.for_finished(imported.events)
    scenario, body = redactor.text(scrub(imported.name)), redactor.events(imported.events)
    samples[scenario] += 1
    request = scrub_content(imported.request)
    meta = {
        "foible": FORMAT,
        "source": "import",
        "label": label,
        "trace_name": population_of(scenario, body, imported.is_lone_call),
        "trace_id": redactor.text(trace_id),
        "open": imported.is_open,
        "model": imported.model,
        "context": [redactor.text(_scrubbed_context(told)) for told in imported.context],
        "request": redactor.value(request) if redactor else request,
    }
    start = RunStart(ts=imported.ts, meta={key: value for key, value in meta.items() if value})
    events = [redactor.secrets.value(start), *body]
    for event in events:
        event.run = f"{scenario}#{samples[scenario]}"
    return events


def _holds_an_import(path: Path) -> bool:
    """False if nothing is there to lose. Anything but an import cannot be made again, and is an error."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    sources = set()
    with suppress(FoibleError):
        batches = decode_file(path, {}) if path.is_file() else ()
        starts = (event for batch in batches for event in batch if type(event) is RunStart)
        sources = {str((start.meta or {}).get("source", "whatbroke")) for start in starts}
    if sources == {"import"} or (sources == {"whatbroke"} and path.name.endswith(TRACE_SUFFIX)):
        return True
    raise FoibleError(
        "this already exists, and is not an earlier import.",
        f"Move it, or name another with {setting('out')}.",
        file=path,
    )
