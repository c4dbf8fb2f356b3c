"""Lists the features of each answer: a kind of sentence, a word, a denial, an amount, a refusal.

They are chosen without regard to which answers are the baseline's, which keeps the comparison fair.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, vstack

from foible.explore.neighbours import NO_ANSWER
from foible.explore.pool import SAME_SENTENCE, Pool
from foible.explore.vectors import Indices, blocks
from foible.explore.vocabulary import Vocabulary
from foible.text.numbers import quantities
from foible.text.words import DENIALS, OPPOSITES, content_words, denied_word, stem, words

FEWEST_HOLDERS = 4
MOST_ANCHORS = 3000
_CLOSENESS = (SAME_SENTENCE, 0.85)
"""A new sentence on an old subject stands out only at the tighter of these."""
_APART = 1.2
_DECISIVE = frozenset({"must", "all"}).union(*(one for one, _ in OPPOSITES))
"""Some of these are too common to be content words, yet they turn a sentence round."""


class Feature(NamedTuple):
    number: int
    name: str
    """Empty for a kind of sentence, which its example names."""
    holders: Indices
    rows_in: Callable[[Indices], list[int]]
    """The sentences that give these answers the feature."""
    precedence: int
    """Of two features that the same sentences show, the lower is reported."""


class Features:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._anchors = _anchors(pool)
        self._terms_of = cache(lambda row: _terms(pool.sentences[row]))
        vocabulary = Vocabulary(
            {term: shown for row in rows.tolist() for term, shown in _terms(pool.sentences[row]).items()}
            for rows in pool.rows
        )
        common = np.flatnonzero(vocabulary.answers >= FEWEST_HOLDERS)
        terms = list(vocabulary.columns)
        self._terms = [(terms[column], vocabulary.spellings[column]) for column in common]
        self._unmatched = pool.neighbours.matched_by == NO_ANSWER
        statuses = np.array(pool.statuses)
        unique = [self._unmatched[rows].any() for rows in pool.rows]
        whole = csr_array(np.array([statuses == "refused", statuses == "empty", unique]))
        loose, tight = map(self._answers_near_anchors, _CLOSENESS)
        self.apart = np.hstack([
            np.ones(whole.shape[0], dtype=np.bool_),
            np.zeros(len(common) + len(self._anchors), dtype=np.bool_),
            loose.sum(axis=1) <= _APART * tight.sum(axis=1),
        ])  # fmt: skip
        """Features of whole answers, and sentences that resemble nothing but each other."""
        parts = [whole, vocabulary.uses.T.tocsr()[common], loose, tight]
        self.holders = csr_array(vstack(parts, format="csr", dtype=np.int8))
        """Features by answers."""

    def __getitem__(self, index: int) -> Feature:
        holders = np.flatnonzero(self.holders[[index]].toarray())
        has: Callable[[Indices], ArrayLike]
        if index < 2:
            return Feature(index, ("refusals", "empty answers")[index], holders, lambda _: [], 0)
        if index == 2:
            name, has, precedence = "things that no other answer says", self._unmatched.__getitem__, 3
        elif index - 3 < len(self._terms):
            term, shown = self._terms[index - 3]
            name, has, precedence = f'"{shown[:60]}"', partial(self._has_term, term), 2
        else:
            closeness, anchor = divmod(index - 3 - len(self._terms), len(self._anchors))
            name, precedence = "", 1
            has = partial(self._is_near, self._anchors[anchor], _CLOSENESS[closeness])
        return Feature(index, name, holders, partial(self._rows_with, has), precedence)

    def _rows_with(self, has: Callable[[Indices], ArrayLike], positions: Indices) -> list[int]:
        rows = np.concatenate([self._pool.rows[position] for position in positions])
        return [int(row) for row in rows[np.asarray(has(rows))]]

    def _has_term(self, term: str, rows: Indices) -> list[bool]:
        return [term in self._terms_of(row) for row in rows.tolist()]

    def _is_near(self, anchor: int, closeness: float, rows: Indices) -> ArrayLike:
        vectors = self._pool.vectors
        return np.asarray(vectors[rows] @ vectors[anchor : anchor + 1][0] >= closeness)

    def _answers_near_anchors(self, closeness: float) -> "csr_array[np.bool_, tuple[int, int]]":
        pool, anchors = self._pool, self._pool.vectors[self._anchors]
        holders = np.zeros((len(anchors), len(pool.answers)), dtype=np.bool_)
        for block in blocks(len(pool.sentences)):
            near = csr_array(anchors @ pool.vectors[block].T >= closeness)
            holders[(near @ pool.said_by[block]).nonzero()] = True
        return csr_array(holders)


def _anchors(pool: Pool) -> Indices:
    """Sentences that recur, the commonest first, without near-copies of each other."""
    rows, similarity, _ = pool.neighbours
    support = 1 + (pool.repeats[rows] * (similarity >= SAME_SENTENCE)).sum(axis=1)
    covered = support < FEWEST_HOLDERS
    anchors: list[int] = []
    for row in np.argsort(-support, kind="stable").tolist():
        if not covered[row]:
            anchors.append(row)
            covered[rows[row][similarity[row] >= _CLOSENESS[-1]]] = True
    return np.array(anchors[:: -(-len(anchors) // MOST_ANCHORS) or 1], dtype=np.intp)


def _terms(sentence: str) -> dict[str, str]:
    """An encoder hardly tells "safe" from "not safe", "above" from "below", or 350 from 450."""
    terms, said = content_words(sentence), words(sentence)
    terms |= {stem(word): word for word in said if word in _DECISIVE}
    for at, word in enumerate(said):
        if word in DENIALS and (denied := denied_word(said[at + 1 : at + 9])):
            terms[f"not {stem(denied)}"] = f"{word} {denied}"
    return terms | {f"{each.value:g} {each.unit}": each.text for each in quantities(sentence)}
