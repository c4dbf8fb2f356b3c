"""Reads the rows of a CSV, JSON, JSON Lines or Parquet file, as spreadsheets and programs save them."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from foible.data.files import MAX_RECORD, not_text, reading
from foible.data.in_memory import InMemory
from foible.errors import FoibleError
from foible.tables.delimited import MissingColumnError, column_name, delimited_rows
from foible.tables.json_stream import JsonStream

__all__ = ["MissingColumnError", "Row", "column_name", "read_records", "read_rows"]

_BLOCK = 2**20
_PARQUET = b"PAR1\x15"
_JSON_OPENING = re.compile(r"\s*(\{|\[\s*([\[\]{]|$)|$)")


class Row(NamedTuple):
    cells: dict[str, Any]
    """By column name, as `column_name` spells it."""
    line: int


def read_rows(path: Path | InMemory, key_column: str, *, keeps_empty: bool = False) -> Iterator[Row]:
    """Every row that holds something, in a table that must have `key_column`.

    With `keeps_empty`, the empty cells of a lone column are rows too. An empty line never is.
    """
    names: dict[str, None] = {}
    if isinstance(path, InMemory):
        records: Iterator[tuple[int, Any]] = enumerate(path.data, 1)
    else:
        records = read_records(path, [key_column], keeps_empty=keeps_empty)
    for line, record in records:
        if not isinstance(record, dict):
            remedy = f'Write it as {{"{key_column}": "..."}}.'
            raise FoibleError("this row is not a JSON object.", remedy, file=path, line=line)
        cells = {column_name(name): cell for name, cell in record.items()}
        names |= dict.fromkeys(cells)
        yield Row(cells, line)
    if names and key_column not in names:
        raise MissingColumnError(key_column, list(names), Path(path))


def read_records(
    path: Path,
    key_columns: list[str],
    *,
    is_export: bool = False,
    keeps_empty: bool = False,
    envelopes: Collection[str] = (),
    opens_record: Callable[[Any], bool] = lambda item: False,
    advance: Callable[[int], None] = lambda size: None,
) -> Iterator[tuple[int, Any]]:
    """Each record as it was written, with its line. A header is the first line with one of `key_columns`.

    A program writes every cell of an export, so there a short row is an error. `envelopes` are the keys
    under which a JSON document lists its records. An array is one record if `opens_record` takes its first
    item. `advance` is told how many more bytes were read.
    """
    with reading(path), path.open("rb") as file:
        if file.peek(len(_PARQUET)).startswith(_PARQUET):
            from foible.tables.parquet import parquet_rows

            yield from parquet_rows(file, path, advance)
            return
        with as_text(file, path, advance) as text:
            opening = text.read(_BLOCK)
            if _JSON_OPENING.match(opening):
                blocks = chain([opening], iter(partial(text.read, _BLOCK), ""))
                yield from JsonStream(blocks, path, envelopes, opens_record).records()
            else:
                next_line = partial(text.readline, MAX_RECORD)
                lines = chain(io.StringIO(opening + next_line()), iter(next_line, ""))
                yield from delimited_rows(lines, path, key_columns, is_export, keeps_empty)


MAX_EXPANSION = 500
"""How many times its own size a packed file may hold."""
_ALWAYS_UNPACKED = 16 * 2**20


def check_expansion(unpacked: int, packed: int, limit: int, path: Path) -> None:
    if unpacked > max(_ALWAYS_UNPACKED, limit * packed):
        cause = f"this file unpacks to over {limit:,} times its size."
        raise FoibleError(cause, "If you trust it, save it as plain text and name that.", file=path)


@contextmanager
def as_text(file: io.BufferedReader, path: Path, advance: Callable[[int], None]) -> Iterator[TextIO]:
    line = 1

    def check(block: bytes) -> None:
        nonlocal line
        if unpacked.size == len(block):
            refuse_other_formats(block, path)
        line += block.count(b"\n")
        check_expansion(unpacked.size, packed.size, MAX_EXPANSION, path)

    packed = _Watched(file, lambda block: advance(len(block)))
    is_gzip = file.peek(2).startswith(b"\x1f\x8b")
    unpacked = _Watched(gzip.GzipFile(fileobj=packed) if is_gzip else packed, check)
    try:
        yield io.TextIOWrapper(unpacked, encoding="utf-8-sig")  # type: ignore[type-var]
    except UnicodeDecodeError as error:
        raise not_text(path, line - error.object.count(b"\n", error.start)) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise FoibleError(
            "this gzip file is damaged or cut short.", "Download it again.", file=path
        ) from None


class _Watched(io.BufferedIOBase):
    """Counts what is read, since a pipe cannot tell its position, and shows each block to `watch`."""

    def __init__(self, file: io.BufferedIOBase, watch: Callable[[bytes], None]) -> None:
        self._file, self._watch, self.size = file, watch, 0

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        block = self._file.read(size)
        self.size += len(block)
        self._watch(block)
        return block

    read1 = read


_UNPACK = "Unpack it, and name the result."
_CONVERT = "Save it as JSON Lines, CSV or Parquet."
_SAVE_AS = 'Save it as "CSV UTF-8".'
_OPENINGS = [
    (rb"PK\x03\x04.*?(\[Content_Types\]|xl/|docProps/|opendocument)", "an Excel or Office file", _SAVE_AS),
    (rb"\xd0\xcf\x11\xe0", "an Excel or Office file", _SAVE_AS),
    (rb"PK(\x03\x04|\x05\x06)", "a zip archive", _UNPACK),
    (rb".{257}ustar[\x00 ][0 ][0\x00]", "a tar archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", _UNPACK),
    (rb"BZh\d1AY&SY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ", "an xz file", _UNPACK),
    (rb"\x04\x22\x4d\x18", "an LZ4 file", _UNPACK),
    (rb"PAR1\x15", "a gzipped Parquet file", _UNPACK),
    (rb"ARROW1\x00|\xff\xff\xff\xff", "an Arrow file", _CONVERT),
    (rb"Obj\x01", "an Avro file", _CONVERT),
    (rb"SQLite format 3\x00", "an SQLite database", _CONVERT),
    (rb".{8}DUCK.\x00", "a DuckDB database", _CONVERT),
    (rb"\x80[\x02-\x05]", "a Python pickle", _CONVERT),
    (rb"%PDF-", "a PDF", _CONVERT),
    (rb"(?i)\s*<(!doctype html|html)", "a web page", "Download the file itself, and not the page about it."),
    (rb"version https://git-lfs", "a Git LFS pointer", "Run git lfs pull."),
    # A request, a resource and an attribute, each with its length. The Collector adds a length before them.
    (
        rb"(\x00...)?\n[\x80-\xff]{1,4}[\x01-\x7f]\n[\x80-\xff]?.\n",
        "OTLP protobuf",
        "Export it as OTLP JSON.",
    ),
]


def refuse_other_formats(opening: bytes, path: Path) -> None:
    for pattern, name, remedy in _OPENINGS:
        if re.match(pattern, opening[:512], re.DOTALL):
            raise FoibleError(f"this is {name}, which foible does not read.", remedy, file=path)
