"""Keeps the false alarms of many questions together as rare as those of one."""

from collections.abc import Sequence

from foible.explore.changes.chance import FALSE_ALARMS
from foible.report import Finding


def discount_chance(by_question: Sequence[Sequence[Finding]]) -> None:
    """Make info of each change that chance could give in so many questions.

    It is Benjamini and Hochberg's rule on each question's clearest change, so that changes in many questions
    support each other.
    """
    changes = [[each for each in findings if "chance" in each.detail] for findings in by_question]
    clearest = sorted(min((each.detail["chance"] for each in own), default=1.0) for own in changes)
    step = FALSE_ALARMS / len(changes)
    limit = max((rank * step for rank, chance in enumerate(clearest, 1) if chance <= rank * step), default=0)
    for finding in (each for own in changes for each in own if each.detail["chance"] > limit):
        finding.severity = "info"
        finding.notes.append(f"Among {len(changes):,} questions, chance could give this.")
        finding.next_step = "To be sure, draw more answers to this question on both sides."
