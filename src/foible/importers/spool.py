"""Group spans by trace on disk, since the spans of one trace can lie anywhere in an export."""

import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import msgspec
from msgspec.structs import replace

from foible.data.json_values import storable
from foible.importers.scores import SCORES
from foible.importers.span import Span

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Span).decode

# A span that names no trace is in that of its other half, else in that of its topmost ancestor.
_ADOPT = """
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
_IN_ORDER = """
SELECT trace FROM spans GROUP BY trace
ORDER BY min(start), CASE WHEN min(start) IS NULL THEN min(rowid) END, trace
"""
# `clued` is 1 for an agent and 2 for a call, which can start at the same tick.
_CLUED = """
SELECT rowid, trace, NOT EXISTS (SELECT 1 FROM spans WHERE trace = span.trace AND id = span.parent)
FROM spans AS span WHERE clued ORDER BY start, clued
"""
_REPARENT = "UPDATE spans SET parent = :parent, body = :body WHERE trace = :old AND id = :id"
_MOVE = """
WITH RECURSIVE moved (id) AS (
    SELECT :id UNION SELECT spans.id FROM moved JOIN spans ON spans.trace = :old AND spans.parent = moved.id
) UPDATE spans SET trace = :new WHERE trace = :old AND id IN moved
"""
# What describes a trace as a whole has an empty id.
_DROP_EMPTIED = """
DELETE FROM spans WHERE trace = :old AND id = ''
    AND NOT EXISTS (SELECT 1 FROM spans WHERE trace = :old AND id > '')
"""
# A score may name only the span that it is of.
_PLACE_SCORES = """
UPDATE spans AS score
SET trace = coalesce((SELECT trace FROM spans WHERE id = score.trace AND id > ''), trace)
WHERE id = :id AND trace NOT IN (SELECT trace FROM spans WHERE id != :id)
"""
_DROP_STRAY_SCORES = """
DELETE FROM spans WHERE id = :id AND trace NOT IN (SELECT trace FROM spans WHERE id != :id)
"""


class Spool:
    def __init__(self) -> None:
        # With no name, SQLite keeps a private file that does not outlive the process.
        self._db = sqlite3.connect("")
        self._has_clues = self._has_scores = False
        self._db.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE;"
            "CREATE TABLE spans (trace TEXT, id TEXT, parent TEXT, start INTEGER, clued INTEGER, body BLOB);"
        )

    def add(self, span: Span) -> None:
        try:
            body = _encode(span)
        except UnicodeEncodeError:
            span = Span(**storable(msgspec.structs.asdict(span)))
            body = _encode(span)
        row = (span.trace, span.id, span.parent, span.start, span.clues and 1 + (span.kind != "agent"), body)
        self._has_clues |= span.clues is not None
        self._has_scores |= span.id == SCORES
        self._db.execute("INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?)", row)

    def group(self) -> int:
        """Call this after the last `add`. Returns the number of traces."""
        self._db.execute("CREATE INDEX by_trace ON spans (trace, id, start)")
        has_strays = self._db.execute("SELECT 1 FROM spans WHERE trace IS NULL").fetchone()
        if has_strays or self._has_scores:
            self._db.execute("CREATE INDEX by_id ON spans (id)")
        if has_strays:
            self._db.executescript(_ADOPT)
        if self._has_clues:
            self._rejoin()
        if self._has_scores:
            self._db.execute(_PLACE_SCORES, {"id": SCORES})
            self._db.execute(_DROP_STRAY_SCORES, {"id": SCORES})
        return int(self._db.execute("SELECT count(DISTINCT trace) FROM spans").fetchone()[0])

    def traces(self) -> Iterator[tuple[str, Iterator[tuple[int, Span]]]]:
        """Earliest trace first, each with its spans and their places in the export."""
        for (trace,) in self._db.execute(_IN_ORDER):
            yield trace, self._spans(trace)

    def close(self) -> None:
        self._db.close()

    def _rejoin(self) -> None:
        def clued() -> Iterator[tuple[Span, bool]]:
            for place, trace, is_orphan in self._db.execute(_CLUED):
                (body,) = self._db.execute("SELECT body FROM spans WHERE rowid = ?", (place,)).fetchone()
                yield replace(_decode(body), trace=trace), is_orphan

        self._db.execute("CREATE INDEX by_trace_and_parent ON spans (trace, parent)")
        for call, agent in _rejoined(clued()):
            moved = {"old": call.trace, "id": call.id, "new": agent.trace, "parent": agent.id}
            self._db.execute(_REPARENT, moved | {"body": _encode(replace(call, parent=agent.id))})
            self._db.execute(_MOVE, moved)
            self._db.execute(_DROP_EMPTIED, moved)

    def _spans(self, trace: str) -> Iterator[tuple[int, Span]]:
        query = "SELECT id, rowid, body FROM spans WHERE trace = ? ORDER BY id, rowid"
        for _, rows in groupby(self._db.execute(query, (trace,)), itemgetter(0)):
            yield _merged((place, _decode(body)) for _, place, body in rows)


def _merged(versions: Iterator[tuple[int, Span]]) -> tuple[int, Span]:
    """A span can come in halves, or twice where exports overlap. What came later counts."""
    place, merged = next(versions)
    logged, scores = merged.logged or [], merged.scores or []
    for _, version in versions:
        logged += version.logged or ()
        scores += version.scores or ()
        merged = version.fill(merged)
    if merged.input is None and logged:
        merged.input = logged
    merged.logged, merged.scores = None, scores or None
    return place, merged


_MOST_AT_ONCE = 256
_CLOCK_ERROR = 5000
"""Microseconds. JavaScript rounds the start of a span, and not its duration."""


@dataclass(slots=True)
class _Agent:
    span: Span
    clues: set[str]
    busy_until: int = 0


def _rejoined(spans: Iterable[tuple[Span, bool]]) -> Iterator[tuple[Span, Span]]:
    """Each call that has lost its agent, with that agent. `spans` come by start, marked if orphans."""
    running: deque[_Agent] = deque(maxlen=_MOST_AT_ONCE)
    for span, is_orphan in spans:
        start, end, clues = span.start or 0, span.end or 0, set(span.clues or ())
        while running and (running[0].span.end or 0) < start:
            running.popleft()
        if span.kind == "agent":
            running.append(_Agent(Span(id=span.id, trace=span.trace, end=end), clues))
            continue
        # An agent that has calls of its own did not lose any.
        if not is_orphan:
            for own in [
                agent for agent in running if (agent.span.trace, agent.span.id) == (span.trace, span.parent)
            ]:
                running.remove(own)
            continue
        around = [a for a in running if (a.span.end or 0) + _CLOCK_ERROR >= end and a.clues & clues]
        if around:
            agent = max(
                around, key=lambda a: (a.span.id == span.parent, len(a.clues & clues), a.busy_until <= start)
            )
            agent.clues |= clues
            agent.busy_until = max(agent.busy_until, end)
            yield span, agent.span
