"""Holds the sentences of many answers as vectors, and finds what is closest to each in other answers."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from foible.messages.progress import Progress, no_progress
from foible.text.encoder import Encoder, Vectors, blocks, unit
from foible.text.load_encoder import other_language
from foible.text.sentences import with_links

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

SAME_SENTENCE = 0.7
"""The cosine from which two sentences count as saying much the same."""
NEIGHBOURS = 16


class PackedVectors:
    """One byte a dimension, so that a million sentences fit in memory. That moves a cosine by 0.001."""

    def __init__(self) -> None:
        self._bytes = np.empty((0, 1), dtype=np.int8)
        self._scales = np.empty((0, 1), dtype=np.float32)

    @classmethod
    def of(cls, vectors: Vectors) -> "PackedVectors":
        packed = cls()
        packed._put(0, vectors, total=len(vectors))
        return packed

    def __len__(self) -> int:
        return len(self._bytes)

    def __getitem__(self, rows: int | slice | list[int] | Indices) -> Vectors:
        return np.multiply(self._bytes[rows], self._scales[rows], dtype=np.float32)

    @property
    def dimensions(self) -> int:
        return int(self._bytes.shape[1])

    def embed(self, texts: Sequence[str], encoder: Encoder) -> Iterator[int]:
        """Append the texts' vectors, yielding how many are done."""
        start = len(self)
        for block in blocks(len(texts)):
            self._put(start + block.start, encoder.embed(texts[block]), total=start + len(texts))
            yield block.stop

    def similarities(self, vector: Vectors) -> Vectors:
        return np.concatenate([self[block] @ vector for block in blocks(len(self))])

    def _put(self, start: int, vectors: Vectors, *, total: int) -> None:
        if len(self) < total:
            grown = np.empty((total, vectors.shape[1]), dtype=np.int8)
            grown[:start] = self._bytes
            self._bytes, self._scales = grown, np.resize(self._scales, (total, 1))
        rounded = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True, initial=1e-12)))
        rows = slice(start, start + len(vectors))
        self._bytes[rows] = rounded
        self._scales[rows] = 1 / np.maximum(np.linalg.norm(rounded, axis=1, keepdims=True), 1)


NO_ANSWER = np.iinfo(np.int32).max
NO_MATCH = -1.0

EXACT_UP_TO = 10_000
"""Past this many vectors, each is compared only with the cells around it."""
CELL_SIZE = 400
CELLS_SEARCHED = 10
_QUERIES = 500

Positions = NDArray[np.int32]


class Neighbours(NamedTuple):
    rows: Positions
    """The closest vectors, best first. One that two answers share is its own neighbour."""
    similarity: Vectors
    """NO_MATCH where there are too few."""
    matched_by: Positions
    """The earliest answer, other than the first to say it, with something within the threshold."""


def find_neighbours(
    vectors: PackedVectors, first: Positions, second: Positions, *, threshold: float, keep: int
) -> Neighbours:
    """`first` and `second` are the first two answers that hold each vector; the second may be NO_ANSWER."""
    count = len(vectors)
    found = Neighbours(
        np.zeros((count, keep), dtype=np.int32),
        np.full((count, keep), NO_MATCH, dtype=np.float32),
        second.copy(),
    )
    for asking, searched in _comparisons(vectors):
        candidates = vectors[searched].T
        for block in blocks(len(asking), _QUERIES):
            queries = asking[block]
            similarity = vectors[queries] @ candidates
            answer = np.where(first[queries, None] == first[searched], second[searched], first[searched])
            similarity[answer == NO_ANSWER] = NO_MATCH
            earliest = answer.min(axis=1, where=similarity >= threshold, initial=NO_ANSWER)
            found.matched_by[queries] = np.minimum(found.matched_by[queries], earliest)
            _keep_best(found, queries, searched, similarity)
    return found


def _keep_best(found: Neighbours, queries: Indices, searched: Indices, similarity: Vectors) -> None:
    keep = found.rows.shape[1]
    best = _largest(similarity, keep)
    rows = np.hstack([found.rows[queries], searched[best]])
    merged = np.hstack([found.similarity[queries], np.take_along_axis(similarity, best, axis=1)])
    order = np.argsort(-merged, axis=1, kind="stable")[:, :keep]
    found.rows[queries] = np.take_along_axis(rows, order, axis=1)
    found.similarity[queries] = np.take_along_axis(merged, order, axis=1)


def _largest(values: Vectors, count: int) -> Indices:
    count = min(count, values.shape[1])
    return np.argpartition(values, -count, axis=1)[:, -count:]


def _comparisons(vectors: PackedVectors) -> Iterator[tuple[Indices, Indices]]:
    """Which rows to compare with which."""
    count = len(vectors)
    if count <= EXACT_UP_TO:
        yield from [(np.arange(count), np.arange(count))] if count else []
        return
    centres = _centres(vectors)
    nearest = np.empty((count, CELLS_SEARCHED), dtype=np.int32)
    home = np.empty(count, dtype=np.int32)
    for block in blocks(count):
        similarity = vectors[block] @ centres.T
        nearest[block], home[block] = _largest(similarity, CELLS_SEARCHED), similarity.argmax(axis=1)
    for cell in np.unique(home):
        asking, members = np.flatnonzero(nearest == cell) // CELLS_SEARCHED, np.flatnonzero(home == cell)
        # Thousands of near-copies of one sentence make a cell of any size.
        yield from ((asking, members[block]) for block in blocks(len(members), EXACT_UP_TO))


def _centres(vectors: PackedVectors) -> Vectors:
    """A few rounds of spherical k-means on a sample. The seed is fixed: this only decides where to look."""
    cells = len(vectors) // CELL_SIZE
    sample = vectors[np.random.default_rng(0).choice(len(vectors), cells * 25, replace=False)]
    centres = sample[:cells].copy()
    for _ in range(4):
        home = np.concatenate([(sample[block] @ centres.T).argmax(axis=1) for block in blocks(len(sample))])
        np.add.at(centres, home, sample)
        centres = unit(centres)
    return centres


class Vocabulary:
    def __init__(self, terms_by_answer: Iterable[Mapping[str, str]]) -> None:
        """Each answer's terms map the form that is counted to a form that can be shown."""
        self.columns: dict[str, int] = {}
        self.spellings: list[str] = []
        used, ends = array("i"), array("i", [0])
        for terms in terms_by_answer:
            for term, spelling in terms.items():
                if term not in self.columns:
                    self.columns[term] = len(self.spellings)
                    self.spellings.append(spelling)
            used.extend(map(self.columns.__getitem__, terms))
            ends.append(len(used))
        shape = (len(ends) - 1, len(self.columns))
        self.uses = csr_array(
            (np.ones(len(used), dtype=np.int8), np.array(used), np.array(ends)), shape=shape
        )
        """Answers by terms."""
        self.answers = np.bincount(used, minlength=len(self.columns))
        """By column, how many answers use the term."""

    def count(self, term: str) -> int:
        return int(self.answers[self.columns[term]]) if term in self.columns else 0


class Sentences:
    """A position is an answer's number; a row is an index into `sentences`, which has no repeats."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.sentences: list[str] = []
        self.rows: list[Indices] = []
        """Each answer's sentences, in order."""
        self.vectors = PackedVectors()
        self._row_of: dict[str, int] = {}

    def extend(self, answers: Iterable[Sequence[str]], progress: Progress = no_progress) -> None:
        """Add answers, each as its sentences."""
        known = len(self.vectors)
        for said in answers:
            rows = [self._row_of.setdefault(with_links(sentence), len(self._row_of)) for sentence in said]
            self.rows.append(np.array(rows, dtype=np.intp))
        self.sentences = list(self._row_of)
        for done in self.vectors.embed(self.sentences[known:], self.encoder):
            progress(done, len(self.sentences) - known, "embedding sentences")
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def text(self, position: int) -> str:
        """An answer without its Markdown, a sentence a line."""
        return "\n".join([self.sentences[row] for row in self.rows[position].tolist()])

    def answers_with(self, row: int) -> Indices:
        """The answers that hold a sentence."""
        return self.said_by.indices[self.said_by.indptr[row] : self.said_by.indptr[row + 1]].astype(np.intp)

    def holders(self, rows: Iterable[int]) -> list[int]:
        """The answers that hold any of these sentences."""
        return sorted({position for row in rows for position in self.answers_with(row).tolist()})

    def count_holders(self, rows: Indices | list[int]) -> int:
        return int(np.count_nonzero(np.bincount(self.said_by[rows].indices))) if len(rows) else 0

    @cached_property
    def other_language(self) -> str | None:
        """The language of the answers, if it is not English."""
        answered = [position for position, rows in enumerate(self.rows) if len(rows)]
        return other_language([self.text(position) for position in answered[:: len(answered) // 60 + 1]])

    @cached_property
    def said_by(self) -> "csr_array[np.bool_, tuple[int, int]]":
        """Sentences by answers."""
        rows = np.concatenate([np.empty(0, dtype=np.intp), *self.rows])
        positions = np.repeat(np.arange(len(self.rows)), [len(each) for each in self.rows])
        shape = (len(self.sentences), len(self.rows))
        return csr_array((np.ones(len(rows), dtype=np.bool_), (rows, positions)), shape=shape)

    @cached_property
    def repeats(self) -> Positions:
        """How many answers hold each sentence."""
        return np.diff(self.said_by.indptr).astype(np.int32)

    @cached_property
    def first_answer(self) -> Positions:
        return self.said_by.indices[self.said_by.indptr[:-1]].astype(np.int32)

    @cached_property
    def neighbours(self) -> Neighbours:
        """By row."""
        second = np.full(len(self.sentences), NO_ANSWER, dtype=np.int32)
        second[self.repeats > 1] = self.said_by.indices[self.said_by.indptr[:-1][self.repeats > 1] + 1]
        return find_neighbours(
            self.vectors, self.first_answer, second, threshold=SAME_SENTENCE, keep=NEIGHBOURS
        )
