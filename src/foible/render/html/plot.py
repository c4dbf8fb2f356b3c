"""Lays out plots. Places are percentages, so a plot fits any width while its text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def across(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        scale: Callable[[float], float] = math.log if self.logarithmic else float
        return round(100 * (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low)), 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)


class Dot(NamedTuple):
    x: float
    y: float
    tone: str
    title: str = ""
    target: str = ""
    """The scenario or answer that a click shows."""


class Shape(NamedTuple):
    style: str
    path: str


class Plot(NamedTuple):
    x: Axis
    y: Axis
    shapes: Sequence[Shape] = ()
    dots: Sequence[Dot] = ()


def linear_axis(title: str, low: float, high: float, label: Callable[[float], str] = "{:g}".format) -> Axis:
    """Three to six round ticks that span the range."""
    span = high - low or 1.0
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 5)
    first, last = math.floor(round(low / step, 9)), math.ceil(round((low + span) / step, 9))
    ticks = [round(number * step, 12) for number in range(first, last + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: label(tick) for tick in ticks})


def fitted_axis(title: str, high: float, *, whole: bool = False) -> Axis:
    """From zero to exactly `high`, not to the next round figure."""
    high = high or 1
    ticks = linear_axis(title, 0, high, "{:,g}".format).ticks
    shown = {tick: text for tick, text in ticks.items() if tick <= high and not (whole and tick % 1)}
    return Axis(title, 0, high, shown)


def log_axis(title: str, values: Sequence[float], label: Callable[[float], str]) -> Axis:
    low, high = min(values) / 1.3, max(values) * 1.3
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [
            tick for power in powers for factor in factors if low <= (tick := factor * 10.0**power) <= high
        ]
        if len(ticks) <= 5:
            break
    return Axis(title, low, high, {tick: label(tick) for tick in ticks[:: len(ticks) // 6 + 1]}, True)


def line(points: Iterable[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:g} {y:g}" for x, y in points)


def visible(dots: Iterable[Dot]) -> list[Dot]:
    """One dot of each tone for each spot, and plain ones beneath the rest."""
    spots = {(round(dot.x * 2), round(dot.y), dot.tone): dot for dot in dots}
    return sorted(spots.values(), key=lambda dot: dot.tone != "plain")
