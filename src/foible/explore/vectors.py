"""Stores unit vectors at one byte a dimension, so that a million sentences fit in memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from foible.text.encoder import Encoder, Vectors

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

BLOCK = 2000


def blocks(count: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


class PackedVectors:
    """Rounding moves a cosine by about 0.001."""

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

    def __getitem__(self, rows: slice | Indices) -> Vectors:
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
