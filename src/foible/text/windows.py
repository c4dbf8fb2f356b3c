"""Splits a long text into windows that fit a model, and averages their vectors."""

from collections.abc import Sequence

import numpy as np

from foible.text.encoder import Vectors


def windows(tokens: int, limit: int) -> list[slice]:
    """The fewest equal parts of at most `limit` tokens: no stub at the end to count as much as the rest."""
    parts = max(1, -(-tokens // limit))
    return [slice(tokens * part // parts, tokens * (part + 1) // parts) for part in range(parts)]


def mean_direction(vectors: Sequence[Vectors] | Vectors) -> Vectors:
    return unit(unit(np.asarray(vectors, dtype=np.float32)).mean(axis=0))


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
