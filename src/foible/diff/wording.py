"""Tell a text that says something else from one that is only worded differently."""

from collections import Counter

from foible.text.facts import facts_in, is_written_out

_LEAD_IN = 60
_EXCERPT = 300


def changed_facts(before: list[str], after: list[str]) -> tuple[list[str], list[str]] | None:
    """Facts in every old text that most new ones lack, and facts in most new texts that no old one has."""
    old, new_facts = set(map(facts_in, before)), list(map(facts_in, after))
    if old.issuperset(new_facts):
        return None
    new = Counter(fact for facts in new_facts for fact in facts)
    lost = sorted(
        fact
        for fact in frozenset.intersection(*old)
        if 2 * new[fact] < len(after) and 2 * (new[fact] + _written_out(fact, after)) < len(after)
    )
    ever = frozenset.union(*old)
    gained = sorted(
        fact
        for fact, count in new.items()
        if 2 * count > len(after) and fact not in ever and not _written_out(fact, before)
    )
    # With one new text, or ids that differ in every run, a new number is to be expected.
    steadily_gained = len(after) > 1 and any(new[fact] == len(after) for fact in gained)
    return (lost, gained) if lost or steadily_gained else None


def _written_out(fact: str, texts: list[str]) -> int:
    return sum(is_written_out(fact, text) for text in texts)


def from_first_difference(before: str, after: str) -> tuple[str, str]:
    """Excerpts of two long texts, from a little before they part."""
    differing = (n for n, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    start = next(differing, min(len(before), len(after))) - _LEAD_IN
    if start < _LEAD_IN:
        return before[:_EXCERPT], after[:_EXCERPT]
    return f"…{before[start : start + _EXCERPT]}", f"…{after[start : start + _EXCERPT]}"
