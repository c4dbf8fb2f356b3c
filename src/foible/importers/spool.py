"""Group spans by trace on disk, since the spans of one trace can lie anywhere in an export."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import msgspec

from foible.importers.span import Span
from foible.json_values import storable

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Span).decode

# A span that names no trace is in that of its other half, else in that of its topmost ancestor.
_ADOPT = """
CREATE INDEX by_id ON spans (id);
CREATE INDEX by_parent ON spans (parent);
CREATE TABLE homes (id TEXT PRIMARY KEY, trace TEXT);
WITH RECURSIVE found (id, trace) AS (
    SELECT id, coalesce(max(trace), max(parent), id) FROM spans AS span GROUP BY id
    HAVING max(trace) IS NOT NULL
        OR NOT max(EXISTS (SELECT 1 FROM spans WHERE id = span.parent))
    UNION
    SELECT spans.id, found.trace FROM found JOIN spans ON spans.parent = found.id AND spans.trace IS NULL
) INSERT OR IGNORE INTO homes SELECT * FROM found;
UPDATE spans SET trace = coalesce((SELECT trace FROM homes WHERE id = spans.id), id) WHERE trace IS NULL;
"""


class Spool:
    def __init__(self) -> None:
        # With no name, SQLite keeps a private file that does not outlive the process.
        self._db = sqlite3.connect("")
        self._db.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;"
            "CREATE TABLE spans (trace TEXT, id TEXT, parent TEXT, start INTEGER, body BLOB);"
        )

    def add(self, span: Span) -> None:
        try:
            body = _encode(span)
        except UnicodeEncodeError:
            span = Span(**storable(msgspec.structs.asdict(span)))
            body = _encode(span)
        row = (span.trace, span.id, span.parent, span.start, body)
        self._db.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?)", row)

    def group(self) -> int:
        """Call this after the last `add`. Returns the number of traces."""
        self._db.execute("CREATE INDEX by_trace ON spans (trace, id, start)")
        if self._db.execute("SELECT 1 FROM spans WHERE trace IS NULL").fetchone():
            self._db.executescript(_ADOPT)
        return int(self._db.execute("SELECT count(DISTINCT trace) FROM spans").fetchone()[0])

    def traces(self) -> Iterator[tuple[str, Iterator[tuple[int, Span]]]]:
        """Earliest trace first, each with its spans and their places in the export."""
        for (trace,) in self._db.execute("SELECT trace FROM spans GROUP BY trace ORDER BY min(start), trace"):
            yield trace, self._spans(trace)

    def close(self) -> None:
        self._db.close()

    def _spans(self, trace: str) -> Iterator[tuple[int, Span]]:
        query = "SELECT id, rowid, body FROM spans WHERE trace = ? ORDER BY id, rowid"
        for _, rows in groupby(self._db.execute(query, (trace,)), itemgetter(0)):
            yield _merged((place, _decode(body)) for _, place, body in rows)


def _merged(versions: Iterator[tuple[int, Span]]) -> tuple[int, Span]:
    """A span can come in halves, or twice where exports overlap. What came later counts."""
    place, merged = next(versions)
    logged = merged.logged or []
    for _, version in versions:
        logged += version.logged or ()
        merged = version.fill(merged)
    if merged.input is None and logged:
        merged.input = logged
    merged.logged = None
    return place, merged
