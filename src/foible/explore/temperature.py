"""Tells whether the temperature made any difference. Some models accept one and ignore it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from foible.explore.pool import Pool
from foible.explore.variety import wording_of
from foible.explore.vectors import Floats
from foible.trace.answers import Answer

HOT = 0.8
_FEWEST_REPEATS = 4
_FEWEST_ANSWERS = 16
_NARROWEST_RANGE = 0.3
_CLEAR = 1.645
"""In standard errors: one model in twenty that ignores the temperature seems to follow it."""


def identical_when_hot(answers: Sequence[Answer]) -> str | None:
    """A warning, where repeats of a wording at high temperature all but always get the same answer."""
    hot = [each for each in answers if not each.error and (each.temperature or 0) >= HOT]
    repeats = len(hot) - len({wording_of(each) for each in hot})
    copies = len(hot) - len({(wording_of(each), each.response) for each in hot})
    if repeats < _FEWEST_REPEATS or copies < 0.97 * repeats:
        return None
    return (
        f"Answers to the same wording are identical even at temperatures of {HOT} and more. A server that "
        "ignores the temperature, or a cache, does this too, and then the model's range has not been seen."
    )


def temperature_mattered(pool: Pool) -> bool | None:
    """Whether hotter answers are less like the others to their wording. None if it cannot be told."""
    known = np.array([pool.answers[at].temperature is not None for at in pool.answered], dtype=np.bool_)
    positions = pool.answered[known]
    answers = [pool.answers[at] for at in positions]
    temperatures = np.array([each.temperature for each in answers], dtype=float)
    if len(answers) < _FEWEST_ANSWERS or np.ptp(temperatures) < _NARROWEST_RANGE:
        return None
    copies = Counter(each.response for each in answers)
    rare = -np.array([copies[each.response] for each in answers], dtype=float)
    lonely = -pool.answer_neighbours.similarity[known, 0].round(3)
    wordings = np.unique([wording_of(each) or "" for each in answers], return_inverse=True)[1]
    covariance = variance = 0.0
    for wording in np.flatnonzero(np.bincount(wordings) > 1):
        own = wordings == wording
        vectors = pool.answer_vectors[positions[own]]
        off_centre = -(vectors @ vectors.mean(axis=0)).round(3)
        heat, unusual = _ranks(temperatures[own]), sum(map(_ranks, (rare[own], lonely[own], off_centre)))
        covariance += float(np.sum(heat * unusual))
        variance += float(np.sum(heat**2) * np.sum(np.square(unusual)) / (own.sum() - 1))
    return bool(covariance > _CLEAR * variance**0.5)


def _ranks(values: Floats) -> Floats:
    """From -0.5 to 0.5. Ties share a rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / len(
        values
    ) / 2 - 0.5
