"""Reads the rows of a CSV, JSON or JSON Lines file, as spreadsheets, data frames and exports save them."""

import io
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from foible.errors import FoibleError
from foible.files import MAX_RECORD
from foible.tables.delimited import MissingColumnError, column_name, delimited_rows
from foible.tables.json_stream import JsonStream
from foible.tables.unpacking import open_text

__all__ = ["MissingColumnError", "Row", "column_name", "read_records", "read_rows"]

_BLOCK = 2**20
_JSON_OPENING = re.compile(r"\s*(\{|\[\s*([\[\]{]|$)|$)")


class Row(NamedTuple):
    cells: dict[str, Any]
    """By column name, as `column_name` spells it."""
    line: int


def read_rows(path: Path, key_column: str) -> Iterator[Row]:
    """Every row that holds something, in a table that must have `key_column`."""
    names: dict[str, None] = {}
    for line, record in read_records(path, [key_column]):
        if not isinstance(record, dict):
            remedy = f'Write it as {{"{key_column}": "..."}}.'
            raise FoibleError("this row is not a JSON object.", remedy, file=path, line=line)
        cells = {column_name(name): cell for name, cell in record.items()}
        names |= dict.fromkeys(cells)
        yield Row(cells, line)
    if names and key_column not in names:
        raise MissingColumnError(key_column, list(names), path)


def read_records(
    path: Path,
    key_columns: list[str],
    *,
    is_export: bool = False,
    envelopes: Collection[str] = (),
    advance: Callable[[int], None] = lambda size: None,
) -> Iterator[tuple[int, Any]]:
    """Each record as it was written, with its line. A header is the first line with one of `key_columns`.

    A program writes every cell of an export, so there a short row is an error. `envelopes` are the keys
    under which a JSON document lists its records. `advance` is told how many more bytes were read.
    """
    with open_text(path, advance) as file:
        opening = file.read(_BLOCK)
        if _JSON_OPENING.match(opening):
            blocks = chain([opening], iter(partial(file.read, _BLOCK), ""))
            yield from JsonStream(blocks, path, envelopes).records()
        else:
            next_line = partial(file.readline, MAX_RECORD)
            lines = chain(io.StringIO(opening + next_line()), iter(next_line, ""))
            yield from delimited_rows(lines, path, key_columns, is_export)
