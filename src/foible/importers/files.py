"""Finds an export's files, and reads their records."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from foible.errors import FoibleError
from foible.tables import MissingColumnError, read_records

TRACE_SUFFIX = ".whatbroke.jsonl"

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_ID_COLUMNS = ["id", "run_id", "runid", "span_id", "spanid", "context.span_id", "context.spanid"]


def export_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and not (file.name.startswith(".") or file.name.endswith(TRACE_SUFFIX))
        and file.is_file()
    )
    if not files:
        raise FoibleError("this folder holds no JSON or CSV file.", "Name an export.", file=path)
    return files


def export_records(
    path: Path, envelopes: Collection[str], advance: Callable[[int], None]
) -> Iterator[tuple[int, Any]]:
    try:
        yield from read_records(path, _ID_COLUMNS, is_export=True, envelopes=envelopes, advance=advance)
    except MissingColumnError:
        raise FoibleError(
            "this starts as neither JSON nor a table with an id column.",
            "Name an otel, langfuse or langsmith export, with nothing before its first record.",
            file=path,
        ) from None
