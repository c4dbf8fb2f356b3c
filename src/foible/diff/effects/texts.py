"""Find what changed in the free text of a write, such as an email: by its names and figures, or a judge."""

import re
from collections import Counter
from functools import cache

from foible.diff.judge import WRITES, Judge, Verdict
from foible.diff.replies.wordings import source_of
from foible.diff.sample import Sample
from foible.outcome.details import SharedDetails

_WITNESSES = 4
_SHORT = 200
"""Characters. One longer text is full of details that the next by the same model would not have."""
_CODE = re.compile(r"[{}]|;\n| = |</\w")


def replaced_details(texts: list[tuple[Sample, str, bool]], asked: str) -> dict[int, tuple[str, str]]:
    """By the sample's id, the usual text and its own. Each of `texts` says whether it is the baseline's."""
    counts = Counter(text for _, text, is_old in texts if is_old)
    usual = sorted(counts, key=lambda text: (-counts[text], text))[:_WITNESSES]
    if any(map(_CODE.search, usual)) or (counts.total() == 1 and len(usual[0]) > _SHORT):
        return {}
    writers = {text: sample for sample, text, is_old in texts if is_old}

    @cache
    def details(witnesses: tuple[str, ...]) -> SharedDetails:
        return SharedDetails(witnesses, asked, source_of(writers[witnesses[0]]))

    found = {}
    for sample, text, is_old in texts:
        # A baseline text is held to the rest of the baseline, which shows how much they vary.
        others = tuple(each for each in usual if each != text or not is_old or counts[text] > 1)
        if others and text not in others and details(others).replaced(text, source_of(sample)):
            found[id(sample)] = others[0], text
    return found


def judged(
    texts: list[tuple[Sample, str, bool]], asked: str, judge: Judge
) -> dict[int, tuple[Verdict, str, str]]:
    """By the sample's id, the verdict on its text, the usual text and its own."""
    counts = Counter(text for _, text, is_old in texts if is_old)
    usual = min(counts, key=lambda text: (-counts[text], text))
    return {
        id(sample): (verdict, usual, text)
        for sample, text, _ in texts
        if text.split() != usual.split() and (verdict := judge.verdict(WRITES, asked, usual, text))
    }
