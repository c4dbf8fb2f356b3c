"""Tells whether one text follows from another, or contradicts it, with a local model."""

import json
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from foible.errors import FoibleError
from foible.text.encoder import ENTAILMENT_MODEL, MULTILINGUAL_ENTAILMENT, Vectors
from foible.text.load_encoder import CachedEncoder
from foible.text.model_files import PINNED, first_line, locate
from foible.text.runtimes import Deberta

_LABELS = ("entailment", "neutral", "contradiction")


class Inference(NamedTuple):
    """Probabilities, which add up to 1."""

    entails: float
    neutral: float
    contradicts: float


Infer = Callable[[Sequence[tuple[str, str]], str | None], list[Inference]]


def infer(pairs: Sequence[tuple[str, str]], language: str | None = None) -> list[Inference]:
    """What each premise makes of its hypothesis. A pair too long to be read whole is neutral.

    `language` is None for English. The model is fetched and loaded only for a pair that is not in the cache.
    """
    name = MULTILINGUAL_ENTAILMENT if language else ENTAILMENT_MODEL
    scores = CachedEncoder(name, _model(name)).embed([json.dumps(pair) for pair in pairs])
    return [Inference(*row) for row in scores.tolist()]


class _Model:
    """Shaped as an encoder of pairs, so that the vector cache can keep its results."""

    dimensions = len(_LABELS)

    def __init__(self, name: str) -> None:
        self._name, self.fingerprint = name, PINNED[name][0]

    def embed(self, texts: Sequence[str]) -> Vectors:
        tokenizer, network, order = self._loaded
        # JSON can carry half of a surrogate pair, which no tokenizer takes.
        pairs = [tuple(half.encode(errors="replace").decode() for half in json.loads(text)) for text in texts]
        sequences = [list(each.ids) for each in tokenizer.encode_batch(pairs)]
        scores = np.tile(np.array([0, 1, 0], dtype=np.float32), (len(texts), 1))
        if fitting := [row for row, ids in enumerate(sequences) if len(ids) <= network.longest]:
            scores[fitting] = network.classify([sequences[row] for row in fitting])[:, order]
        return scores

    @cached_property
    def _loaded(self) -> tuple[Any, Deberta, list[int]]:
        files = locate(self._name)
        assert files, "a pinned revision has its weights"
        try:
            labels = files.settings("config.json")["label2id"]
            return files.tokenizer(), Deberta(files), [labels[label] for label in _LABELS]
        except Exception as error:  # safetensors and tokenizers raise plain Exception.
            raise FoibleError(
                f"the entailment model does not load: {first_line(error)}",
                "Delete this folder to fetch it again.",
                file=files.folder,
            ) from error


_model = cache(_Model)
