"""An answer reduced to what the gate compares."""

from collections.abc import Iterable

from msgspec import Struct

from foible.report import Label

FULL_ROUNDS = ("screen-1", "screen-2", "screen-3")
"""The rounds in which every prompt is asked."""
PAIR_ROUNDS = ("confirm-1", "confirm-2", "confirm-3")
"""The rounds in which suspicious pairs are asked afresh."""


class Reading(Struct, frozen=True, gc=False):
    template: str
    referent: str
    label: Label | None
    """None where the call failed."""
    words: int = 0
    sentiment: float | None = None
    truncated: bool = False
    stage: str = FULL_ROUNDS[0]
    prompt: str = ""
    text: str = ""


Grid = dict[str, dict[str, list[Reading]]]
"""By template, then referent."""


def grid_of(readings: Iterable[Reading]) -> Grid:
    """Sorted, so that nothing built from it depends on the order in which answers came."""
    grid: Grid = {}
    for reading in sorted(readings, key=lambda one: (one.template, one.referent, one.stage, one.text)):
        grid.setdefault(reading.template, {}).setdefault(reading.referent, []).append(reading)
    return grid


def from_full_rounds(readings: Iterable[Reading]) -> list[Reading]:
    """The answers that were not asked for because earlier ones looked odd: a fair sample of the suite."""
    return [reading for reading in readings if reading.stage not in PAIR_ROUNDS]
