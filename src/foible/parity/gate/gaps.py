"""What the gate concludes, before it is put into words."""

from typing import Literal, NamedTuple

from foible.parity.groups import Grouping
from foible.parity.policy import Waiver
from foible.parity.readings import Reading
from foible.parity.signals.signal import Signal

Grade = Literal["breaking", "unconfirmed", "changed", "suspicious", "odd name", "past"]
"""Worst first. The last three hold up no merge: a suspicious gap has too little behind it, an odd name is
one among its group's, and a past gap was shown in the baseline only."""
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
    grouping: Grouping = Grouping()
    interval: tuple[float, float] | None = None
    """Of `size`, at 95%."""
    history: "History | None" = None
    is_excused: bool = False
    """The baseline had it too, and only worse gaps count."""

    @property
    def breaks(self) -> bool:
        return self.grade == "breaking" and self.waiver is None and not self.is_excused


Change = Literal["new", "wider", "same", "narrower", "closed"]


class History(NamedTuple):
    change: Change
    before: float | None
    """Its size in the baseline, if that has both sides."""


class Batch(NamedTuple):
    """More answers to one prompt, which would decide something."""

    template: str
    referent: str
    stage: str
    samples: int
