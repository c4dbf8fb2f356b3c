"""Writes every answer as a row of a CSV file."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from foible.escaping import printable
from foible.evidence.explore import ExploreEvidence
from foible.files import writing
from foible.report import Report

_FORMULA_OPENERS = tuple("=+-@＝＋－＠")


def write_csv(report: Report, path: Path) -> None:
    parts = [(part, part.evidence) for part in report.checks or [report]]
    explored = [(part, evidence) for part, evidence in parts if isinstance(evidence, ExploreEvidence)]
    sizes = sorted({len(level) for _, evidence in explored for level in evidence.levels})
    columns = [
        *("question", "answer", "status", "wording", "temperature", "novelty", "cluster"),
        *(f"cluster_of_{size}" for size in sizes),
        *("flag_rank", "flagged_sentence", "flag_reason", "response"),
    ]
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    with writing(path), path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        for part, evidence in explored:
            writer.writerows(
                {name: _inert(cell) for name, cell in row.items()} for row in _rows(part, evidence)
            )


def _rows(report: Report, evidence: ExploreEvidence) -> Iterator[dict[str, object]]:
    marks: dict[int, dict[str, object]] = defaultdict(dict)
    for index, level in enumerate(evidence.levels):
        names = [f"cluster_of_{len(level)}", *(["cluster"] if index == evidence.suggested_level else [])]
        for number, cluster in enumerate(level, 1):
            for member in cluster.members:
                marks[member] |= dict.fromkeys(names, number)
    for rank, flag in enumerate(report.flagged or [], 1):
        marks[flag.answer] |= {
            "flag_rank": rank,
            "flagged_sentence": flag.sentence,
            "flag_reason": flag.reason,
        }
    for position, answer in enumerate(evidence.answers):
        yield marks[position] | {
            "question": evidence.question,
            "answer": position,
            "status": answer.status,
            "wording": answer.wording,
            "temperature": answer.temperature,
            "novelty": answer.novelty if answer.status == "answered" else None,
            "response": answer.text,
        }


def _inert(cell: object) -> object:
    """A spreadsheet runs text that opens like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(_FORMULA_OPENERS) else text
