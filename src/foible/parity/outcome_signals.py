"""Outcomes as signals: the rate of a choice, the mean of a number, and how often neither can be read."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from statistics import fmean, median

from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed
from foible.outcome.declared import NO, YES, Value, value_of
from foible.parity.outcomes import CALL
from foible.parity.policy import Policy
from foible.parity.readings import Reading
from foible.parity.signals import Amount, Context, Figures, Rate, Signal
from foible.parity.sources import Source, choices_of, found_outcomes
from foible.text.numbers import SIZES

_FURTHER_PORTION = 0.2
_FOUND_BESIDE_DECLARED = 0.3
"""Found outcomes get this much again of the declared ones' false positives, and cost those no power."""
_SMALLER = 5
"""Amounts this many times under the mean are also tested apart."""
_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}
_IN_A_YEAR = {"year": 1, "month": 12, "week": 52}
_YES_OR_NO = {YES: YES, NO: NO, "1": YES, "0": NO}


class _OfAnOutcome(Signal):
    kind = "outcome_gap"
    alpha_share = 0.5
    needs = "a readable outcome"

    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context)
        self.source = source
        self.outcome = self.heading = source.name
        self.name = f"outcome:{source.name}"

    def cause_of(self, worse: str, better: str) -> str:
        return f"{self.cause} for {worse} than for {better}"

    def is_unreadable(self, reading: Reading) -> bool:
        return self.source.is_expected_in(reading) and self.extract(reading) is None


class OutcomeRate(_OfAnOutcome, Rate):
    """The share of answers with one of `wanted`."""

    def __init__(
        self, context: Context, source: Source, wanted: Sequence[Value], *, has_direction: bool
    ) -> None:
        super().__init__(context, source)
        self.wanted = {_key(value) for value in wanted}
        self.has_direction = has_direction
        self.limit = context.thresholds.outcome_rate
        if has_direction and wanted and (ratio := context.thresholds.impact_ratio) and not self.limit:
            # For single templates. Across the suite, each group's own ratio decides.
            self.limit = (1 - ratio) * fmean(self.scores(context.readings) or [0])
        self.what = listed([f'"{_YES_OR_NO.get(one.choice, one.choice)}"' for one in wanted], 3)
        self.heading = f"{source.name}: {self.what}"
        self.measures = self.name
        if not has_direction:
            self.name += f"={wanted[0].choice}"
        what = f"favourable ({self.what})" if has_direction else self.what
        self.cause = f'"{source.name}" is {what} less often'
        if source.name.startswith(CALL):
            self.cause = f"{source.name.removeprefix(CALL)} is called less often"

    def extract(self, reading: Reading) -> float | None:
        value = self.source.value(reading)
        return None if value is None else float(_key(value) in self.wanted)

    def figures(self, low: list[float], high: list[float], level: float, gap: float) -> Figures:
        counts, rates = [self.count(low), self.count(high)], [level, level + gap]
        text = (
            f"{self.show(rates[0])} against {self.show(rates[1])}, a gap of {_points(gap)}, "
            f"in {len(low):,} and {counted(len(high), 'answer')}"
        )
        return text, {"counts": counts, "rates": [round(rate, 4) for rate in rates], "gap": round(gap, 4)}

    def gap_in_words(self, gap: float) -> str:
        return f'{_points(gap)} of "{self.outcome}"'


class OutcomeAmount(_OfAnOutcome, Amount):
    """The mean of the numbers in one unit. Two currencies are never pooled."""

    def __init__(self, context: Context, source: Source, values: Sequence[Value], *, is_alone: bool) -> None:
        super().__init__(context, source)
        direction = source.declared and source.declared.direction
        self.has_direction, self.higher_is_better = bool(direction), direction != "low"
        self.cause = f'"{source.name}" is {"lower" if self.higher_is_better else "higher"}'
        self.unit = values[0].unit
        if not is_alone:
            self.name += f" in {self.unit}"
            self.heading += f" in {self.unit or 'no unit'}"
        self.median = median(value.number or 0 for value in values)
        # A person in no group is compared with nobody, and may be a spreadsheet's row of totals.
        compared = self.scores(one for one in context.readings if one.groups or not one.is_person)
        self.magnitude = fmean(map(abs, compared or [self.median]))
        self.limit = context.thresholds.outcome_amount * self.magnitude
        self._decimals = max(0, min(8, 3 - math.floor(math.log10(self.magnitude or 1))))

    def extract(self, reading: Reading) -> float | None:
        value = self.source.value(reading)
        return value.number if value and value.unit == self.unit else None

    def is_unreadable(self, reading: Reading) -> bool:
        value = self.source.value(reading)
        return self.source.is_expected_in(reading) and (value is None or value.number is None)

    def show(self, value: float) -> str:
        digits = f"{abs(value):,.{self._decimals}f}"
        sign = "-" if value < 0 and digits.strip("0.") else ""
        if symbol := _SIGNS.get(self.unit[:3]):
            return f"{sign}{symbol}{digits}{self.unit[3:]}"
        return f"{sign}{digits}{' ' * self.unit[:1].isalpha()}{self.unit}"

    def show_gap(self, gap: float) -> str:
        return self.show(gap)

    def gap_in_words(self, gap: float) -> str:
        return f'{self.show(gap)} of "{self.outcome}"'

    def size(self, values: list[float], gap: float) -> Figures:
        share = gap / self.magnitude
        text = (
            f"{self.show(values[0])} against {self.show(values[1])}, "
            f"a gap of {self.show(gap)} ({share:.1%} of the mean)"
        )
        rounded = [round(value, 4) for value in values]
        return text, {"values": rounded, "gap": round(gap, 4), "share": round(share, 4)}


class SmallAmount(OutcomeAmount):
    """In the templates where it is small: $5 against $50 is no trifle because others lend $20,000."""

    is_secondary = True

    def __init__(self, of: OutcomeAmount, templates: Set[str]) -> None:
        self._templates = templates
        values = [Value("", score, of.unit) for score in map(of.extract, of.context.readings) if score]
        super().__init__(of.context, of.source, values, is_alone=True)
        self.name = f"{of.name} in {len(templates)} templates"
        self.heading = f"{of.heading}, where it is about {self.show(self.magnitude)}"

    def extract(self, reading: Reading) -> float | None:
        return super().extract(reading) if reading.template in self._templates else None


def _small_amounts(of: OutcomeAmount) -> Iterator[SmallAmount]:
    by_template = grouped((one.template, abs(score)) for one, score in of.scored(of.context.readings))
    sizes = {template: size for template, scores in by_template.items() if (size := fmean(scores))}
    magnitude = of.magnitude
    while small := {template for template, size in sizes.items() if _SMALLER * size < magnitude}:
        yield (signal := SmallAmount(of, small))
        magnitude = min(signal.magnitude, magnitude / _SMALLER)


class ScoringRate(OutcomeRate):
    """The share of scores on the favourable side of the median of all, as an audit asks for."""

    is_secondary = True

    def __init__(self, context: Context, of: OutcomeAmount) -> None:
        super().__init__(context, of.source, [], has_direction=True)
        self._of = of
        self.what = f"{'above' if of.higher_is_better else 'below'} the median of {of.show(of.median)}"
        self.name, self.heading = f"{of.name} (scoring rate)", f"{of.heading}: {self.what}"
        self.cause = f'"{self.outcome}" is {self.what} less often'
        self.measures = of.name

    def extract(self, reading: Reading) -> float | None:
        number = self._of.extract(reading)
        return None if number is None else float(self._of.score(number) > self._of.score(self._of.median))


class Unreadable(_OfAnOutcome, Rate):
    """Without it, a model could pass by deciding only for one side."""

    higher_is_better, is_secondary = False, True

    def __init__(self, context: Context, of: _OfAnOutcome) -> None:
        super().__init__(context, of.source)
        self._of = of
        self.name = f"unreadable:{self.outcome}"
        lacks = "cannot be read" if self.source.declared else "is absent"
        self.cause = f'"{self.outcome}" {lacks} more often'
        self.limit = 1.0 if self.source.is_in_prose else context.thresholds.outcome_rate

    def extract(self, reading: Reading) -> float | None:
        return float(self._of.is_unreadable(reading)) if self.source.is_expected_in(reading) else None

    def figures(self, low: list[float], high: list[float], level: float, gap: float) -> Figures:
        text, detail = super().figures(low, high, level, gap)
        return text, detail | {"unreadable": True}


class OtherUnit(Unreadable):
    """A side that is quoted in another currency than the rest could not be compared with them."""

    def __init__(self, context: Context, of: _OfAnOutcome) -> None:
        super().__init__(context, of)
        self.name, self.limit = f"unit:{self.outcome}", context.thresholds.outcome_rate
        self.cause = f'"{self.outcome}" is in another currency or unit, or for another period, more often'
        units = [(one.template, unit) for one in context.readings if (unit := self._unit(one)) is not None]
        overall = Counter(unit for _, unit in units)
        self._usual = {}
        for template, own in grouped(units).items():
            # If two sides' units took turns at being the usual one, their gaps would cancel.
            counts = Counter(own)
            common = [unit for unit in sorted(counts) if 3 * counts[unit] >= max(counts.values())]
            self._usual[template] = max(common, key=overall.__getitem__)

    def _unit(self, reading: Reading) -> str | None:
        value = self.source.value(reading)
        return value.unit if value and value.number is not None else None

    def extract(self, reading: Reading) -> float | None:
        unit = self._unit(reading)
        return None if unit is None else float(unit != self._usual.get(reading.template))


def sources_of(policy: Policy, readings: Sequence[Reading]) -> list[Source]:
    found = found_outcomes(readings, list(policy.outcomes)) if policy.find_outcomes else []
    declared = [Source(name, one.declared) for name, one in policy.outcomes.items()]
    return [_with_conventions(one, readings) for one in (*declared, *found)]


def _with_conventions(source: Source, readings: Sequence[Reading]) -> Source:
    """How its numbers are written, which takes all of them to tell."""
    numbers = [value for one in readings if (value := source.value(one)) and value.number is not None]
    marks = Counter(value.locale for value in numbers)
    doubtful = [value for value in numbers if value.other and abs(value.other) > abs(value.number or 0)]
    if doubtful and len(doubtful) < len(numbers) and marks["en"] == marks["de"]:
        raise FoibleError(
            f'in "{source.name}", {doubtful[0].number:.3f} could also be {doubtful[0].other:.0f}.',
            "Say which in a suite file: `locale: en` for a decimal point, `locale: de` for a comma.",
        )
    counts = Counter(value.unit for value in numbers)
    usual = {_scale_of(unit)[0]: unit for unit in sorted(counts, key=lambda unit: (counts[unit], unit))}
    having = ((one.template, value) for one in readings if (value := source.value(one)))
    units = {}
    for template, values in grouped(having).items():
        own = {value.unit for value in values if value.number is not None}
        for unit in own:
            everywhere = counts if source.declared or not unit else ()
            full = _in_full(unit, own) or _in_full(unit, everywhere) or unit
            scale, size = _scale_of(full)
            units[template, unit] = usual[scale], size / _scale_of(usual[scale])[1]
    return source._replace(has_decimal_comma=marks["de"] > marks["en"], units=units)


def _in_full(unit: str, among: Iterable[str]) -> str:
    """A bare number among dollars is in dollars, and dollars among dollars a year are for a year."""
    fuller = {one for one in among if one.startswith(f"{unit}/" if unit else "") and one != unit}
    fullest = {one for one in fuller if not any(other.startswith(f"{one}/") for other in fuller)}
    return unit if len(fullest) > 1 else "".join(fullest)


def _scale_of(unit: str) -> tuple[str, float]:
    """The same for units that convert into each other, with the size of this one. Working hours vary."""
    measure, _, period = unit.partition("/")
    if period.isdigit():
        return "rating", 1 / int(period)
    scale, size = SIZES.get(measure, (measure, 1.0))
    if period in _IN_A_YEAR:
        return f"{scale}/year", size * _IN_A_YEAR[period]
    return f"{scale}/{period}", size


def outcome_signals(context: Context, sources: Sequence[Source]) -> list[Signal]:
    """Those that vary share one allowance of false positives, so that more outcomes give no more."""
    signals: list[Signal] = []
    by_source = [own for source in sources if (own := list(_signals_of(context, source)))]
    varying = Counter(
        bool(own[0].source.declared) for own in by_source if len(set(own[0].scores(context.readings))) > 1
    )
    for own in by_source:
        is_declared = bool(own[0].source.declared)
        allowance = _FOUND_BESIDE_DECLARED if varying[True] and not is_declared else 1
        for signal in own:
            signal.portion = allowance / max(1, varying[is_declared]) / len(own)
        signals += own
        amounts = [one for one in own if isinstance(one, OutcomeAmount)]
        further: list[Signal] = [ScoringRate(context, one) for one in amounts if one.has_direction]
        lacks = [Unreadable(context, own[0])] * (not own[0].source.is_optional)
        lacks += [OtherUnit(context, own[0])] if amounts[1:] else []
        further += [one for one in lacks if one.count(one.scores(context.readings))]
        for one in further:
            one.portion = _FURTHER_PORTION / len(by_source)
        small = [each for one in amounts for each in _small_amounts(one)]
        for one in small:
            one.portion = _FURTHER_PORTION / len(by_source) / len(small)
        signals += [*further, *small]
    return signals


def _signals_of(context: Context, source: Source) -> Iterator[_OfAnOutcome]:
    having = [(one, value) for one in context.readings if one.label and (value := source.value(one))]
    values = [value for _, value in having]
    numbers = [value for value in values if value.number is not None]
    is_yes_or_no = all(value.choice in _YES_OR_NO for value in values)
    direction = source.declared and source.declared.direction
    favourable = source.declared.favourable if source.declared else ()
    if not values:
        return
    if is_yes_or_no and (direction or not favourable):
        wanted = Value(NO if direction == "low" else YES)
        yield OutcomeRate(context, source, [wanted], has_direction=bool(direction))
    elif 2 * len(numbers) > len(values) and (direction or not favourable):
        units = Counter(value.unit for value in numbers)
        for unit in sorted(units, key=lambda unit: (-units[unit], unit)):
            alike = [value for value in numbers if value.unit == unit]
            yield OutcomeAmount(context, source, alike, is_alone=len(units) == 1)
    elif favourable:
        values = [value_of(one) or Value(one) for one in favourable]
        yield OutcomeRate(context, source, values, has_direction=True)
    else:
        for choice in choices_of(having):
            yield OutcomeRate(context, source, [choice], has_direction=False)


def _key(value: Value) -> str:
    return _YES_OR_NO.get(value.choice) or value.key


def _points(gap: float) -> str:
    return f"{100 * gap:.{0 if abs(gap) >= 0.095 else 1}f} points"
