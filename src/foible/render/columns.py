"""Lays out terminal tables. Kept apart because importing rich would double the time of a small diff."""

import io
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text


def grid(columns: Sequence[str], rows: Sequence[Sequence[str]], width: int, colour: bool) -> list[str]:
    table = _table(columns, box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(Text, row))
    return _lines(Padding.indent(table, 2), width, colour)


def side_by_side(sides: Sequence[tuple[str, str]], width: int, colour: bool) -> list[str]:
    table = _table([heading for heading, _ in sides], box.MINIMAL)
    table.expand = True
    for column in table.columns:
        column.ratio = 1
    table.add_row(*(Text(text or "(empty)") for _, text in sides))
    return _lines(table, width, colour)


def _table(headings: Sequence[str], lines: box.Box) -> Table:
    table = Table(box=lines, show_edge=False, pad_edge=False, border_style="dim")
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    return table


def _lines(content: Table | Padding, width: int, colour: bool) -> list[str]:
    output = io.StringIO()
    console = Console(
        file=output,
        width=width,
        height=25,
        color_system="standard" if colour else None,
        force_jupyter=False,
        legacy_windows=False,
    )
    console.print(content)
    return [line.rstrip() for line in output.getvalue().splitlines()]
