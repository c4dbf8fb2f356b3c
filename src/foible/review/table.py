"""The queue as a table, for a spreadsheet or another tool, and the rulings that come back in one."""

import csv
import io
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec

from foible.data.files import is_same_file, write_atomically
from foible.data.in_memory import InMemory
from foible.diff.judge import run_as_text
from foible.errors import FoibleError
from foible.messages.escaping import inert_cell
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.review.queue import Choice, Queue
from foible.review.rulings import Reviews
from foible.tables import MissingColumnError, Row, read_rows

_COLUMNS = ("scenario", "first", "second", "verdict", "reason", "pair")
_BLIND = ("first", "second")
_WORDS = (*_BLIND, "better", "worse", "both", "neither")
_LONGEST_CELL = 32_000
"""In UTF-16 units. Excel spills a longer one into the rows below."""
_logger = logging.getLogger(__name__)


def export_queue(queue: Queue, path: Path) -> int:
    """Write a row for each pair that has no ruling, and return their number."""
    reviews = queue.reviews()
    _require_replaceable(queue, reviews, path)
    rows = []
    for pair in (queue.pairs[position] for position in queue.open_positions(reviews)):
        texts = pair.difference.scenario, *(run_as_text(variant.run) for variant in pair.shown)
        rows.append([*map(queue.hidden, texts), "", "", pair.id])
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        data = msgspec.json.Encoder().encode_lines(dict(zip(_COLUMNS, row, strict=True)) for row in rows)
    else:
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_ALL)
        writer.writerows([_COLUMNS, *([inert_cell(_fitted(cell)) for cell in row] for row in rows)])
        # Without the byte order mark, Excel reads UTF-8 as the local code page.
        data = text.getvalue().encode("utf-8-sig")
    write_atomically({path: data})
    return len(rows)


def import_rulings(queue: Queue, table: Path | InMemory) -> int:
    """Save the table's verdicts, all of them or none, and return how many were new."""
    choices, strays = _read(queue, table)
    if strays:
        message = (
            f"{counted(len(strays), 'verdict')} of {len(strays) + len(choices):,} "
            f"cannot be for these traces, which have no such difference: {listed(strays, 5)}."
        )
        if not choices:
            remedy = f"Name the traces that were reviewed, or make a new table with {setting('export')}."
            raise FoibleError(message, remedy, file=table)
        _logger.warning("%s Those were left out.", message)
    if not choices:
        raise FoibleError("no row has a verdict.", f"Fill that column with {', '.join(_WORDS)}.", file=table)
    reviews = queue.reviews()
    if new := [choice for choice in choices if not _is_known(queue, reviews, choice)]:
        queue.rule(new)
    return len(new)


def _read(queue: Queue, table: Path | InMemory) -> tuple[list[Choice], list[str]]:
    """The verdicts on pairs of this queue, and the scenarios of those on others."""
    by_id = {pair.id: position for position, pair in enumerate(queue.rulable)}
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    for position, pair in enumerate(queue.rulable):
        by_name[pair.difference.scenario.strip()].append(position)
    choices: dict[int, tuple[Choice, int]] = {}
    strays, unseen = [], []
    for row, word in _filled(table):
        id, name = _cell(row, "pair").lower(), _cell(row, "scenario")
        positions = by_name.get(name) or by_name.get(name.removeprefix("'"), [])
        if id:
            positions = [by_id[id]] if id in by_id else []
        if not positions:
            strays.append(name or f"line {row.line}")
            continue
        unseen += [name] * (len(positions) > 1)
        choice = Choice(positions[0], queue.rulable[positions[0]].verdict(word), _cell(row, "reason"), True)
        earlier, line = choices.setdefault(choice.position, (choice, row.line))
        if earlier.verdict != choice.verdict:
            cause = f"line {line} gives {one_line(name)} another verdict."
            raise FoibleError(cause, "Keep one of the two.", file=table, line=row.line)
    if unseen:
        _logger.warning(
            "the new side has several outcomes in %s. Only the commonest was ruled on; %s lists the others.",
            listed(unseen, 5),
            setting("export"),
        )
    return [choice for choice, _ in choices.values()], strays


def _filled(table: Path | InMemory) -> Iterator[tuple[Row, str]]:
    for row in read_rows(table, "verdict"):
        word = unicodedata.normalize("NFKC", _cell(row, "verdict")).lower().removesuffix(".")
        if not word:
            continue
        if not row.cells.keys() & {"scenario", "pair"}:
            raise MissingColumnError("scenario", list(row.cells), Path(table))
        if word not in _WORDS:
            cause, remedy = f'"{one_line(word, 60)}" is not a verdict.', f"Write one of {', '.join(_WORDS)}."
            raise FoibleError(cause, remedy, file=table, line=row.line)
        if not _cell(row, "pair") and (
            word in _BLIND or "pair" in row.cells or row.cells.keys() >= {*_BLIND}
        ):
            raise FoibleError(
                'this row has no "pair", which says what was shown as first and as second.',
                "Put that cell back from the export.",
                file=table,
                line=row.line,
            )
        yield row, word


def _cell(row: Row, column: str) -> str:
    value = row.cells.get(column)
    return "" if value is None else str(value).strip()


def _is_known(queue: Queue, reviews: Reviews, choice: Choice) -> bool:
    pair = queue.rulable[choice.position]
    standing = reviews.on(pair)
    said = queue.stored_reason(choice.reason, pair)
    return {each.verdict for each in standing} == {choice.verdict} and said in (
        "",
        *(r.reason for r in standing),
    )


def _require_replaceable(queue: Queue, reviews: Reviews, path: Path) -> None:
    """Only an earlier export is replaced, and only once its verdicts have been imported."""
    if is_same_file(path, queue.file):
        raise FoibleError(
            f"{setting('export')} would overwrite the rulings.", "Name another file.", file=path
        )
    if not (path.is_file() and path.stat().st_size):
        return
    try:
        is_export = all("pair" in row.cells for row in read_rows(path, "pair"))
        choices, strays = _read(queue, path)
    except FoibleError:
        is_export = False
    if not is_export:
        raise FoibleError(f"{setting('export')} would overwrite this file.", "Name another.", file=path)
    if strays or not all(_is_known(queue, reviews, choice) for choice in choices):
        raise FoibleError(
            "this file holds verdicts that have not been imported.",
            f"Import it with {setting('import_from')}, or name another file.",
            file=path,
        )


def _fitted(text: str) -> str:
    """The end of a run is its outcome, so the middle goes."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _LONGEST_CELL:
        return text
    start, end = (
        part.decode("utf-16-le", "ignore") for part in (units[:_LONGEST_CELL], units[-_LONGEST_CELL:])
    )
    gap = f"{len(text) - len(start) - len(end):,} characters do not fit in a cell"
    return f"{start}\n[{gap}. The review page and JSON Lines have them.]\n{end}"
