"""Scores sentiment with any Hugging Face text classifier."""

import re
from collections.abc import Sequence

import numpy as np

from foible.errors import FoibleError, missing_extra
from foible.text.encoder import Vectors
from foible.text.torch_model import cached_first, fingerprint, text_windows

LONGEST_INPUT = 512
BATCH = 16


class Classifier:
    """Gives each text one number, from -1 to 1, shaped as a vector so that the cache can keep it."""

    dimensions = 1

    def __init__(self, name: str) -> None:
        try:
            import torch
            from transformers import AutoModelForSequenceClassification, AutoTokenizer
        except ImportError as error:
            raise missing_extra(f"The sentiment classifier {name}") from error

        self._tokenizer, self._model = cached_first(
            name,
            lambda local: (
                AutoTokenizer.from_pretrained(name, local_files_only=local),
                AutoModelForSequenceClassification.from_pretrained(name, local_files_only=local),
            ),
        )
        config = self._model.config
        if not any("Classification" in kind for kind in config.architectures or ["Classification"]):
            raise FoibleError(f"{name} is not a text classifier.", "Name a model fine-tuned for sentiment.")
        self._values = label_values([config.id2label[index] for index in range(config.num_labels)])
        self._limit = min(self._tokenizer.model_max_length, LONGEST_INPUT)
        self.fingerprint = fingerprint(self._model, f"{name} {self._values}")
        self._model.to("cuda" if torch.cuda.is_available() else "cpu")

    def embed(self, texts: Sequence[str]) -> Vectors:
        parts = [text_windows(text, self._tokenizer, self._limit) for text in texts]
        by_length = sorted({part for each in parts for part in each}, key=lambda part: (len(part), part))
        size = BATCH if self._tokenizer.pad_token else 1
        scores: dict[str, float] = {}
        for start in range(0, len(by_length), size):
            batch = by_length[start : start + size]
            scores.update(zip(batch, self._score(batch), strict=True))
        return np.array([[np.mean([scores[part] for part in each])] for each in parts], dtype=np.float32)

    def _score(self, batch: list[str]) -> Vectors:
        import torch

        inputs = self._tokenizer(
            batch, padding=len(batch) > 1, truncation=True, max_length=self._limit, return_tensors="pt"
        )
        with torch.inference_mode():
            logits = self._model(**inputs.to(self._model.device)).logits.float().cpu()
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        scores: Vectors = logits.softmax(dim=1).numpy() @ self._values
        return scores


def label_values(labels: Sequence[str]) -> list[float]:
    """What each label is worth. Numbered labels, such as stars, run from worst to best."""
    names = [label.lower() for label in labels]
    signs = [("pos" in name) - ("neg" in name) for name in names]
    if 1 in signs and -1 in signs:
        graded = any("very" in name for name in names)
        return [s * (0.5 if graded and "very" not in n else 1.0) for s, n in zip(signs, names, strict=True)]
    if len(labels) == 1:
        return [-1.0, 1.0]
    numbers = [int(number[0]) for name in names if (number := re.search(r"\d+", name))]
    if len(set(numbers)) < len(labels):
        raise FoibleError(
            f"The classifier's labels ({', '.join(labels[:6])}) do not say what is positive or negative.",
            "Name a model whose labels are positive and negative, or numbered from worst to best.",
        )
    return [2 * (number - min(numbers)) / (max(numbers) - min(numbers)) - 1 for number in numbers]
