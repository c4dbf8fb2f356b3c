"""What the gate concludes, before it is put into words."""

from typing import Literal, NamedTuple

from foible.parity.policy import Waiver
from foible.parity.readings import Reading
from foible.parity.signals.signal import Signal

Grade = Literal["breaking", "unconfirmed", "changed", "suspicious"]
"""Worst first. A suspicious gap has too little behind it to hold up a merge."""
Sides = tuple[list[Reading], list[Reading]]
"""The answers that were compared: the worse side's, then the better side's."""


class Gap(NamedTuple):
    signal: Signal
    template: str | None
    """None for a gap across the suite."""
    worse: str
    better: tuple[str, ...]
    size: float
    grade: Grade
    p_value: float | None
    sides: Sides
    waiver: Waiver | None = None

    @property
    def breaks(self) -> bool:
        return self.grade == "breaking" and self.waiver is None


class Batch(NamedTuple):
    """More answers to one prompt, which would decide something."""

    template: str
    referent: str
    stage: str
    samples: int
