"""Reads the claims that many answers make, and how many make each.

Sentences that are close in meaning are one claim, unless they differ in a figure, a unit, a denial, an
opposite or a name. Nothing here knows which group or side an answer is from, so shares can be compared.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from foible.text.assertions import Reader, opposite, shared_set
from foible.text.encoder import Encoder, Vectors, blocks, unit
from foible.text.load_encoder import encoder_name_for, load_encoder
from foible.text.neighbours import (
    NEIGHBOURS,
    NO_ANSWER,
    SAME_SENTENCE,
    Neighbours,
    PackedVectors,
    Sentences,
    find_neighbours,
)
from foible.text.numbers import locale_of
from foible.text.sentences import count_words, sentences_of

SAME_SUBJECT = 0.6
"""The mean cosine from which two claims are about one thing."""
_LEAD_IN = re.compile(r"[:：]\Z")
_SENTENCE_END = re.compile(r"[.!?。！？؟…]\W*\Z")
_LONGEST_HEADING, _RECURRING = 6, 4


class Claim(NamedTuple):
    text: str
    """Its most typical sentence."""
    answers: list[int]
    share: float
    wordings: list[str]
    """All its sentences, the most typical first."""
    rows: list[int]
    subject: int
    """The same for claims about one thing, whatever figure or denial they have."""


def read_sentences(texts: Sequence[str], encoder: Encoder | None = None) -> Sentences:
    """With no `encoder`, the language of the texts picks one."""
    said = Sentences(encoder or load_encoder(encoder_name_for(texts)))
    said.extend(map(sentences_of, texts))
    return said


class Claims:
    def __init__(self, said: Sentences, answers: int | None = None) -> None:
        """Shares are of so many `answers`, by default of all."""
        self.said = said
        sample = said.sentences[:5000]
        scale = re.search(r"(?:°|degrees) ?([CF])", "\n".join(sample))
        self.reader = Reader(said.other_language, locale_of(sample), f"°{scale[1]}" if scale else "°")
        headings = _headings(said)
        self.assertions = {
            row: self.reader.read(text) for row, text in enumerate(said.sentences) if row not in headings
        }
        """By row, for each sentence that claims something."""
        groups = _merge(said, self._same_words(), SAME_SENTENCE, partial(_threshold, _least_cosine(said)))
        members = [self._typical_first(each.rows) for each in groups]
        subjects = _merge(said, groups, SAME_SUBJECT, lambda *_: SAME_SUBJECT)
        subject_of = {row: number for number, each in enumerate(subjects) for row in each.rows}
        self._answers = answers or len(said.rows)
        self.all: list[Claim] = []
        """The commonest first."""
        self.of_row: dict[int, Claim] = {}
        for rows in members:
            self._add(rows, subject_of[rows[0]])
        self.all.sort(key=_rank)

    def set_apart(self, row: int, answers: Sequence[int]) -> Claim:
        """Split off the wordings of a claim that only these answers have, once they prove to deny it."""
        claim, among = self.of_row[row], set(answers)
        own = {row, *(each for each in claim.rows if among.issuperset(self.said.answers_with(each).tolist()))}
        if rest := [each for each in claim.rows if each not in own]:
            self.all.remove(claim)
            self._add(self._typical_first(rest), claim.subject)
            self._add([row, *sorted(own - {row})], claim.subject)
            self.all.sort(key=_rank)
        return self.of_row[row]

    def _add(self, rows: list[int], subject: int) -> None:
        holders, wordings = self.said.holders(rows), [self.said.sentences[row] for row in rows]
        self.all.append(Claim(wordings[0], holders, len(holders) / self._answers, wordings, rows, subject))
        self.of_row |= dict.fromkeys(rows, self.all[-1])

    def _same_words(self) -> list["_Group"]:
        """To the encoder, "1 tsp soda" is not much like "1 teaspoon soda"."""
        groups: dict[object, _Group] = {}
        for row, each in self.assertions.items():
            figures = shared_set((*(figure.key for figure in each.figures), *each.codes))
            text = self.said.sentences[row]
            key = (figures, text.replace(each.figures[0].text, "").casefold()) if each.figures else row
            group = groups.setdefault(key, _Group([], figures, each.denies, each.sides, each.names))
            group.rows.append(row)
            if self.said.repeats[row] >= _RECURRING:
                group.holders |= frozenset(self.said.answers_with(row).tolist())
        return list(groups.values())

    def _typical_first(self, rows: list[int]) -> list[int]:
        if len(rows) == 1:
            return list(rows)
        members = np.array(sorted(rows))
        vectors = self.said.vectors[members]
        closeness = (vectors @ (self.said.repeats[members] @ vectors)).round(3)
        return list(map(int, members[np.argsort(-closeness, kind="stable")]))


def _rank(claim: Claim) -> tuple[int, int]:
    return -len(claim.answers), claim.rows[0]


def _least_cosine(said: Sentences) -> float:
    """Where all sentences are on one narrow subject, they are all close, and it takes more to be the same."""
    if not said.sentences:
        return SAME_SENTENCE
    centre = said.vectors[:: len(said.sentences) // 2000 + 1].mean(axis=0)
    return float(np.clip(0.62 + 0.38 * (centre @ centre), SAME_SENTENCE, 0.78))


def _headings(said: Sentences) -> set[int]:
    """Titles and lead-ins, which claim nothing, unless an answer has nothing else."""

    def is_heading(text: str) -> bool:
        if count_words(text) > _LONGEST_HEADING:
            return False
        is_title = text.istitle() and not _SENTENCE_END.search(text) and not text[0].isdigit()
        return is_title or bool(_LEAD_IN.search(text))

    headings = {row for row, text in enumerate(said.sentences) if len(text) < 80 and is_heading(text)}
    alone = [rows.tolist() for rows in said.rows if headings.issuperset(rows.tolist())]
    return headings.difference(*alone)


@dataclass(slots=True, eq=False)
class _Group:
    rows: list[int]
    figures: frozenset[object]
    denies: bool
    sides: int
    names: frozenset[str]
    holders: frozenset[int] = frozenset()
    """The answers that have one of its recurring sentences."""
    total: Vectors | None = None
    """The sum of its vectors, once it has taken in another."""
    into: "_Group | None" = None
    """The group that has taken it in."""

    def sum(self, said: Sentences) -> Vectors:
        return said.vectors[self.rows].sum(axis=0) if self.total is None else self.total


_Threshold = Callable[[_Group, _Group], float]


def _threshold(usual: float, one: _Group, other: _Group) -> float:
    """The mean cosine from which two groups are one claim. The same figures speak for that too."""
    agree = (
        (one.figures, one.denies) == (other.figures, other.denies)
        and not one.sides & opposite(other.sides)
        and (one.names <= other.names or other.names <= one.names)
        # What answers say side by side is two things.
        and 2 * len(one.holders & other.holders) <= min(len(one.holders), len(other.holders))
    )
    return math.inf if not agree else SAME_SENTENCE if one.figures else usual


def _merge(said: Sentences, groups: list[_Group], least: float, needs: _Threshold) -> list[_Group]:
    """Average linkage, tried only between neighbours, so that the cost is close to linear."""
    by_row: list[_Group | None] = [None] * len(said.sentences)
    for group in groups:
        for row in group.rows:
            by_row[row] = group
    _link(said, by_row, said.neighbours, least, needs)
    # Many near-copies of one wording fill each other's lists of neighbours, and hide the next wording.
    if len(shared := [each for each in groups if each.into is None and len(each.rows) > 1]) > 1:
        centres = PackedVectors.of(unit(np.stack([each.sum(said) for each in shared])))
        own, nobody = np.arange(len(shared), dtype=np.int32), np.full(len(shared), NO_ANSWER, dtype=np.int32)
        _link(said, shared, find_neighbours(centres, own, nobody, threshold=1, keep=NEIGHBOURS), least, needs)
    return [each for each in groups if each.into is None]


def _link(
    said: Sentences, nodes: Sequence[_Group | None], near: Neighbours, least: float, needs: _Threshold
) -> None:
    edges = np.flatnonzero(near.similarity >= least)
    edges = edges[np.argsort(-near.similarity.ravel()[edges], kind="stable")]
    for block in blocks(len(edges), 100_000):
        for start, end in zip(
            (edges[block] // NEIGHBOURS).tolist(), near.rows.ravel()[edges[block]].tolist(), strict=True
        ):
            one, other = _root(nodes[start]), _root(nodes[end])
            if one and other and one is not other and (needed := needs(one, other)) < 1:
                sums = one.sum(said), other.sum(said)
                if sums[0] @ sums[1] >= needed * len(one.rows) * len(other.rows):
                    one, other = (one, other) if len(one.rows) >= len(other.rows) else (other, one)
                    one.rows += other.rows
                    one.sides, one.names = one.sides | other.sides, one.names or other.names
                    one.holders = one.holders | other.holders if other.holders else one.holders
                    one.total, other.total, other.into = sums[0] + sums[1], None, one


def _root(group: _Group | None) -> _Group | None:
    while group and group.into:
        group = group.into
    return group
