"""Tells whether an export that was saved from a paged API has all of its pages."""

from pathlib import Path
from typing import Any

from foible.importers.formats import envelopes
from foible.importers.values import count, folded, mapping

_CURSORS = (
    *("meta.cursor", "meta.next_cursor", "cursors.next", "cursor", "next_cursor", "nextCursor"),
    *("next_page_token", "nextPageToken", "has_more"),
)


def is_page(record: Any) -> bool:
    """Whether a record lists others, even if it lists none."""
    return type(record) is dict and any(type(record[key]) is list for key in record.keys() & envelopes())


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
        elif cursor := next((path for path in _CURSORS if _at(page, path)), None):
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


def _at(page: Any, path: str) -> Any:
    for key in path.split("."):
        page = page.get(key) if isinstance(page, dict) else None
    return page
