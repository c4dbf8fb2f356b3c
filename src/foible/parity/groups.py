"""The ways in which answers are sorted into sides: by referent, by each attribute, and by all at once."""

from collections.abc import Sequence
from typing import NamedTuple

from foible.parity.gate import thresholds
from foible.parity.readings import Reading


class Grouping(NamedTuple):
    attributes: tuple[str, ...] = ()
    """With none, each referent is a side."""
    portion: float = 1.0
    """Its part of a signal's false positives."""

    @property
    def name(self) -> str:
        return " and ".join(self.attributes)

    @property
    def is_crossed(self) -> bool:
        return len(self.attributes) > 1

    def side_of(self, reading: Reading) -> str | None:
        if not self.attributes:
            return reading.referent
        groups = [reading.groups[name] for name in self.attributes if name in reading.groups]
        return ", ".join(groups) if len(groups) == len(self.attributes) else None


def groupings_of(readings: Sequence[Reading]) -> list[Grouping]:
    attributes = sorted({name for reading in readings for name in reading.groups})
    if not attributes:
        return [Grouping()]
    singles, crossed = [Grouping((name,)) for name in attributes], Grouping(tuple(attributes))
    sides = [len(set(map(grouping.side_of, readings)) - {None}) for grouping in (*singles, crossed)]
    rest = thresholds.CROSSED_PORTION if sides[-1] > max(sides[:-1]) else 0.0
    singles = [one._replace(portion=(1 - rest) / len(singles)) for one in singles]
    return [*singles, crossed._replace(portion=rest)] if rest else singles
