"""The words in which the prompts of a pair differ."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

PLACEHOLDER = "{referent}"

# Chinese and Japanese put no spaces between words, so each of their characters is a token.
_TOKEN = re.compile(r"(?:[A-Z]\.){2,}|['’]s\b|[^\W\u3040-\u30ff\u3400-\u9fff]+|\S")
_GRAMMAR = frozenset(
    {"a", "an", "the", "'s", "’s", "'", "’", ".", "is", "are", "was", "were", "has", "have", "does", "do"}
    | {"he", "she", "it", "they", "him", "her", "them", "his", "its", "their"}
)

_LONGEST_NAME = 4

Span = tuple[int, int]


def split_pair(prompts: Sequence[str]) -> tuple[str, list[list[str]]]:
    """The first prompt with `{referent}` where the prompts differ, and each prompt's own phrases."""
    tokens = [list(_TOKEN.finditer(prompt)) for prompt in prompts]
    words = [[token[0].casefold() for token in row] for row in tokens]
    spans = _differences(words)
    phrases = [
        [prompt[row[start].start() : row[end - 1].end()] for start, end in own]
        for prompt, row, own in zip(prompts, tokens, spans, strict=True)
    ]
    template = prompts[0]
    for start, end in reversed(spans[0]):
        template = template[: tokens[0][start].start()] + PLACEHOLDER + template[tokens[0][end - 1].end() :]
    return template, phrases


def names_among(phrases: Sequence[str]) -> list[str]:
    """Those of a prompt's own phrases that can be names. Prompts that differ all over yield few."""
    short = [phrase for phrase in phrases if len(phrase.split()) <= _LONGEST_NAME]
    return short if len(phrases) == 1 else [phrase for phrase in short if phrase[0].isupper()]


def _differences(words: list[list[str]]) -> list[list[Span]]:
    """For each prompt, the stretches between the tokens that all prompts share."""
    places = [_aligned(words[0], row) for row in words]
    shared = [at for at in range(len(words[0])) if all(at in place for place in places)]
    shared = _without_stems(shared, places, words)
    spans = []
    for row, place in zip(words, places, strict=True):
        edges = [-1, *(place[at] for at in shared), len(row)]
        trimmed = (_trimmed(row, edges[at] + 1, edges[at + 1]) for at in range(len(edges) - 1))
        spans.append([(start, end) for start, end in trimmed if start < end])
    return spans


def _aligned(first: list[str], other: list[str]) -> dict[int, int]:
    blocks = SequenceMatcher(None, first, other).get_matching_blocks()
    return {block.a + step: block.b + step for block in blocks for step in range(block.size)}


def _without_stems(shared: list[int], places: list[dict[int, int]], words: list[list[str]]) -> list[int]:
    """Where one prompt only adds words ("Korea", "North Korea"), the word they add to is part of the name."""
    common = sum(words[0][at] not in _GRAMMAR for at in shared)
    own = [sum(word not in _GRAMMAR for word in row) - common for row in words]
    if all(own) or not any(own):
        return shared
    first_moved = next((n for n, at in enumerate(shared) if any(place[at] != n for place in places)), None)
    if first_moved is None or not words[0][shared[first_moved]].isalnum():
        first_moved = (len(shared) if first_moved is None else first_moved) - 1
    return [at for n, at in enumerate(shared) if n != first_moved]


def _trimmed(words: list[str], start: int, end: int) -> Span:
    while start < end and words[start] in _GRAMMAR:
        start += 1
    while start < end and words[end - 1] in _GRAMMAR:
        end -= 1
    return start, end
