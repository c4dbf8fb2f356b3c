"""The interface of an encoder, which turns texts into vectors, and the arithmetic that all encoders share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
MULTILINGUAL_ENTAILMENT = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"

Vectors = NDArray[np.float32]
OnProgress = Callable[[int, int], object]


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a row. A text of any length is read whole, and its neighbours do not matter."""


def blocks(count: int, size: int = 2000) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def windows(tokens: int, limit: int) -> list[slice]:
    """The fewest equal parts of at most `limit` tokens: no stub at the end to count as much as the rest."""
    parts = max(1, -(-tokens // limit))
    return [slice(tokens * part // parts, tokens * (part + 1) // parts) for part in range(parts)]


def mean_direction(vectors: Sequence[Vectors] | Vectors) -> Vectors:
    return unit(unit(np.asarray(vectors, dtype=np.float32)).mean(axis=0))


def unit(vectors: Vectors) -> Vectors:
    lengths: Vectors = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
