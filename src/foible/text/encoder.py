"""The interface of an encoder, which turns texts into vectors."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

Vectors = NDArray[np.float32]
OnProgress = Callable[[int, int], object]


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a row. A text of any length is read whole, and its neighbours do not matter."""
