"""Ranks the sentences most worth reading: at most one an answer, from every detector."""

from collections.abc import Iterable

from foible.explore.odd.candidate import Candidate
from foible.explore.odd.denials import denying_sentences
from foible.explore.odd.numbers import odd_numbers
from foible.explore.odd.opposites import opposite_sentences
from foible.explore.odd.outliers import outlying_sentences
from foible.explore.pool import Pool

FEWEST_ANSWERS = 3
CROWDING = (0.2, 0.9, 0.9)
"""What a candidate loses for each of its kind ahead of it. The first, widest kind gets the most room."""

WORTH_READING = (-1.0, 0.0, -0.5)
"""The score of each kind above which a pool's ordinary variation seldom reaches."""


def odd_sentences(pool: Pool, most: int, *, however_ordinary: bool = False) -> list[Candidate]:
    """Best first."""
    if len(pool.answered) < FEWEST_ANSWERS:
        return []
    kinds = (outlying_sentences(pool), denying_sentences(pool) + opposite_sentences(pool), odd_numbers(pool))
    kept = []
    for kind, crowding, least in zip(kinds, CROWDING, WORTH_READING, strict=True):
        for place, candidate in enumerate(_best_of_each_answer(pool, kind)):
            score = candidate.score - crowding * place
            if however_ordinary or score >= least:
                kept.append(candidate._replace(score=score))
    return _best_of_each_answer(pool, kept)[:most]


def _best_of_each_answer(pool: Pool, candidates: Iterable[Candidate]) -> list[Candidate]:
    best: dict[int, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: (-candidate.score, candidate.row)):
        best.setdefault(pool.first_answer[candidate.row], candidate)
    return list(best.values())
