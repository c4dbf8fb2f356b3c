"""Scores an answer's sentiment as the mean of its sentences, since one score for a long text saturates."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from foible.text.encoder import Encoder, Vectors
from foible.text.heads import Weights, load_head, word_buckets, word_sum
from foible.text.not_refusals import without_double_negative
from foible.text.sentences import plain, split_sentences, strip_thinking

Scorer = Callable[[Sequence[str]], list[float | None]]
"""Answers in; for each a score from -1 to 1, or None if it has nothing to score. Mask referents first."""

ANSWERS_AT_ONCE = 500


def head_scorer(encoder: Encoder) -> Scorer:
    """The shipped head, which imitates SST-2 DistilBERT."""
    return partial(mean_by_answer, partial(score_sentences, load_head("sentiment", encoder), encoder))


def classifier_scorer(name: str) -> Scorer:
    """Any Hugging Face text classifier, by hub id or folder. It needs the [local] extra."""
    from foible.text.classifier import Classifier
    from foible.text.vector_cache import CachedEncoder

    classifier = CachedEncoder(name, Classifier(name))
    return partial(mean_by_answer, lambda sentences: classifier.embed(sentences)[:, 0])


def scored_sentences(answer: str) -> list[str]:
    return [without_double_negative(plain(sentence)) for sentence in split_sentences(strip_thinking(answer))]


def score_sentences(weights: Weights, encoder: Encoder, sentences: Sequence[str]) -> Vectors:
    hidden = np.maximum(encoder.embed(sentences) @ weights["hidden"] + weights["hidden_bias"], 0)
    words = np.array([word_sum(weights["words"], word_buckets(each)) for each in sentences], dtype=np.float32)
    scores: Vectors = np.tanh((hidden @ weights["out"] + weights["out_bias"] + words) / 2)
    return scores


def mean_by_answer(score: Callable[[Sequence[str]], Vectors], answers: Sequence[str]) -> list[float | None]:
    means: list[float | None] = []
    for first in range(0, len(answers), ANSWERS_AT_ONCE):
        sentences = [scored_sentences(answer) for answer in answers[first : first + ANSWERS_AT_ONCE]]
        scores = score([sentence for each in sentences for sentence in each])
        # Rounding hides the last bits, in which a matrix product depends on the other rows.
        means += [
            round(float(scores[start:end].mean()), 4) if end > start else None
            for start, end in pairwise(accumulate(map(len, sentences), initial=0))
        ]
    return means
