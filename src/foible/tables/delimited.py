"""Reads CSV and its relatives: finds the header and the separator, and checks each row against them."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, product
from pathlib import Path

from foible.data.files import MAX_RECORD, too_long
from foible.errors import FoibleError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
"""A lone column does not show the separator, and only that one makes a spreadsheet quote a cell."""
_BETWEEN_CELLS = {",": r",(?! |\d{3}\b)", ";": r";(?! |$)"}
"""Not the commas and semicolons of prose, numbers or code."""
_TITLE_LINES = 3
_LINES_BELOW_A_TITLE = 4
"""Within so many, a wider header shows that a line such as "Input" was only a title."""
_HEADER_SEARCH_LINES = 50
_HEADER_SEARCH_WIDTH = 2**16


class MissingColumnError(FoibleError):
    def __init__(self, wanted: str, present: list[str], path: Path) -> None:
        names = ", ".join(name[:40] for name in present[:20] if name)
        cause = f'there is no column "{wanted}"' + (f" (found: {names})." if names else ".")
        super().__init__(cause, "Add or rename the column.", file=path)


def column_name(heading: str) -> str:
    return "_".join(heading.lower().split())


def delimited_rows(
    lines: Iterator[str], path: Path, key_columns: list[str], is_export: bool, keeps_empty: bool
) -> Iterator[tuple[int, dict[str, str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    opening = list(islice(lines, _HEADER_SEARCH_LINES))
    header_line, separator, headings = _find_header(opening, path, key_columns, is_export)
    names = [column_name(heading) for heading in headings]
    line = header_line + 1
    is_past_end = False
    row_lines: list[str] = []

    def checked_lines() -> Iterator[str]:
        nonlocal is_past_end
        for text in chain(opening[header_line:], lines):
            if len(text) >= MAX_RECORD:
                raise too_long(path, line)
            row_lines.append(text)
            yield text
        is_past_end = True

    reader = csv.reader(checked_lines(), delimiter=separator, skipinitialspace=True, strict=is_export)
    try:
        for cells in reader:
            # The csv module reads past the last line only to look for a closing quotation mark.
            if is_past_end:
                raise csv.Error("a quotation mark is never closed")
            if len(row_lines) > 1 and not is_export and _swallows_rows(row_lines, separator, len(names)):
                raise _stray_quote(path, line, len(row_lines))
            # A program writes an empty cell of a lone column as "", to tell it from an empty line.
            is_filled = any(cell.strip() for cell in cells) or (keeps_empty and len(names) == len(cells) == 1)
            row_lines.clear()
            is_header = len(cells) == len(names) and all(map(_is_heading, cells, names))
            if not is_header and is_filled:
                _check_width(names, cells, separator, is_export, path, line)
                cells += [""] * (len(names) - len(cells))
                yield line, {heading: cell for heading, cell in zip(headings, cells, strict=False) if heading}
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        remedy = 'Put the cell in quotation marks, and write a " inside it as "".'
        raise FoibleError(f"this row is not valid CSV: {error}.", remedy, file=path, line=line) from None


def _swallows_rows(lines: list[str], separator: str, columns: int) -> bool:
    """Whether a row of several lines comes from a quotation mark that was closed only by chance."""
    unpadded = (re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) for line in lines)
    try:
        next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # The next mark happened to end a cell. That is valid CSV, but each line is as wide as the header.
    between_cells = _BETWEEN_CELLS.get(separator, re.escape(separator))
    counts = [len(re.findall(between_cells, line)) for line in lines if line.strip()]
    return set(counts) == {columns - 1} and sum(counts[1:]) > (separator != "\t")


def _stray_quote(path: Path, line: int, lines: int) -> FoibleError:
    return FoibleError(
        f"a quotation mark opens a cell here, and swallows the rows up to line {line + lines - 1}.",
        'Close it, and write a " inside the cell as "". If those lines are one cell, use JSON Lines.',
        file=path,
        line=line,
    )


def _is_heading(cell: str, name: str) -> bool:
    return column_name(cell) == name


def _check_width(
    names: list[str], cells: list[str], separator: str, is_export: bool, path: Path, line: int
) -> None:
    is_short = (is_export or len(cells) == 1) and any(names[len(cells) :])
    if is_short or any(cell.strip() for cell in cells[len(names) :]):
        raise FoibleError(
            f"the header has {len(names)} columns and this row has {len(cells)}.",
            f"Put a cell that holds {separator!r} or a line break in quotation marks, or delete the row.",
            file=path,
            line=line,
        )


def _find_header(
    opening: list[str], path: Path, key_columns: list[str], is_export: bool
) -> tuple[int, str, list[str]]:
    """The header's line number, the separator and the headings."""
    opening = [line[:_HEADER_SEARCH_WIDTH] for line in opening]
    widest: list[str] = []
    found: tuple[int, str, list[str]] | None = None
    for (number, line), separator in product(enumerate(opening, 1), _SEPARATORS):
        if found and (sum(map(bool, found[2])) > 1 or number > found[0] + _LINES_BELOW_A_TITLE):
            break
        cells = [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
        names = [column_name(cell) for cell in cells]
        is_header = not set(key_columns).isdisjoint(names) and len(names) > 2 * is_export
        if is_header and (not found or sum(map(bool, cells)) > 1):
            found = number, separator, cells
        if len(widest) < 2 and any(names):
            widest = max(widest, names, key=len)
    if not found:
        raise MissingColumnError(key_columns[0], widest, path)
    number, separator, cells = found
    if not is_export:
        _refuse_repeats([column_name(cell) for cell in cells], path, number)
    separator = separator if len(cells) > 1 else _NO_SEPARATOR
    _refuse_rows_above(opening[: number - 1], separator, len(cells), path)
    return number, separator, cells


def _refuse_rows_above(above: list[str], separator: str, columns: int, path: Path) -> None:
    """Sorting a sheet moves its header down. Unlike a title, the rows above it then fill the columns.

    A title fills one or two columns too, so there it takes an empty line to set it apart.
    """
    rows = []
    for number, line in enumerate(above, 1):
        cells = next(csv.reader([line], delimiter=separator))
        filled = sum(bool(cell.strip()) and (columns == 1 or not cell.startswith(" ")) for cell in cells)
        # Excel reads a first line such as sep=; as the separator.
        if len(cells) == columns and 2 * filled > columns and not line.startswith("sep="):
            rows.append(number)
        elif columns <= 2 and not line.strip(f'{_SEPARATORS}" \r\n') and len(rows) <= _TITLE_LINES:
            rows = []
    if rows:
        raise FoibleError(
            f"this looks like a row, but the header is below it, on line {len(above) + 1}.",
            "Move the header to the top, or delete what is above it.",
            file=path,
            line=rows[0],
        )


def _refuse_repeats(names: list[str], path: Path, line: int) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise FoibleError(f'two columns are named "{name}".', "Rename one.", file=path, line=line)
        seen.add(name)
