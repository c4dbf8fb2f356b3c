"""Chooses the outcomes to compare from all of a suite's answers. It never looks at who is in which group."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import count, permutations
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from foible.data.declared_outcome import DeclaredOutcome
from foible.data.groups import grouped
from foible.outcome.declared import NO, Value, numeric
from foible.parity.outcomes import CALL, GRANTING, HOLDS, IN_TEXT, OF_RESPONSE, is_verdict, numbered
from foible.parity.readings import Reading
from foible.text.words import DENIALS, stem, words

_MOST_CHOICES, _LEAST_USES = 5, 3
_SAME_SHARE, _COMMON_SHARE = 0.95, 0.1
_PLACE = re.compile(r" \d\b")
_DIGITS = re.compile(r"\d+(?:\.\d+)?")


class Source(NamedTuple):
    """An outcome, declared or found."""

    name: str
    declared: DeclaredOutcome | None = None
    templates: Set[str] = frozenset()
    """Those in which one that was found is looked for."""
    is_in_prose: bool = False
    """So an answer without it may only be worded differently."""
    is_optional: bool = False
    """An answer need not have it, as with a call."""
    call: str = ""
    """Of an argument: only answers that make this call can have it."""
    has_decimal_comma: bool = False
    units: Mapping[tuple[str, str], tuple[str, float]] = {}
    """By template, for a unit that is another in short or on another scale: that one, and the factor."""
    outcomes_of: Callable[[Reading], Mapping[str, Value]] = attrgetter("outcomes")

    def covers(self, reading: Reading) -> bool:
        if self.declared:
            return True
        has_call = not self.call or self.call in reading.outcomes
        return reading.template in self.templates and reading.label == "answered" and has_call

    def is_expected_in(self, reading: Reading) -> bool:
        """A refusal is a finding of its own."""
        return self.covers(reading) and reading.label != "refused"

    def value(self, reading: Reading) -> Value | None:
        value = _value_in(self.outcomes_of(reading), self.name) if self.covers(reading) else None
        if value is None or value.number is None or not (self.units or self.has_decimal_comma):
            return value
        unit, factor = self.units.get((reading.template, value.unit), (value.unit, 1.0))
        return numeric(factor * ((self.has_decimal_comma and value.other) or value.number), unit)

    @property
    def is_stated(self) -> bool:
        """It is in the reply's own words, and is no one's reading of them."""
        return self.declared is None or bool(self.declared.field or self.declared.pattern)


class _Things:
    """What the figures of one kind are of, such as the rent and the fee, given those of each answer.

    A figure goes by the commonest word of its clause, or else by its place. Two such labels are of one
    thing unless answers hold both, so "it costs $40 to apply" meets "the fee is $80", and never the rent.
    """

    def __init__(self, kind: str, answers: Sequence[Sequence[Value]]) -> None:
        said = [Counter(word for one in own for word in {*map(stem, one.clause or ())}) for own in answers]
        uses = Counter(word for own in said for word in own)
        shared = Counter(word for own in said for word in own if own[word] > 1)
        self._uses = {
            word: times
            for word, times in uses.items()
            if times >= _LEAST_USES and shared[word] <= _COMMON_SHARE * times
        }
        labelled = [list(zip(self._labels(own), own, strict=True)) for own in answers]
        figures = grouped(pair for own in labelled for pair in own)
        places = grouped((label, at) for own in labelled for at, (label, _) in enumerate(own))
        beside = grouped((one[0], other[0]) for own in labelled for one, other in permutations(own, 2))
        things: list[list[str]] = []
        for label in sorted(figures, key=lambda label: (-len(figures[label]), label)):
            met, own = Counter(beside.get(label, ())), set(map(attrgetter("choice"), figures[label]))
            free = [
                one for one in things if sum(met[each] for each in one) <= _COMMON_SHARE * len(figures[label])
            ]
            if not free:
                things.append([label])
                continue
            # Of several, the one with the same numbers, or else in the same place.
            max(free, key=lambda one: (
                round(fmean(each.choice in own for each in figures[one[0]]), 1),
                -abs(fmean(places[one[0]]) - fmean(places[label])),
            )).append(label)  # fmt: skip
        self._kind, self._names = kind, dict[str, str]()
        for place, labels in enumerate(sorted(things, key=lambda one: fmean(places[one[0]])), 1):
            first = [(label, one) for label in labels[:3] for one in figures[label]]
            spelt = Counter(word for label, one in first for word in one.clause or () if stem(word) == label)
            is_named = things[1:] and 2 * spelt.total() > sum(len(figures[label]) for label in labels)
            name = (
                f"{kind} ({', '.join(sorted(dict(spelt.most_common(3))))})"
                if is_named
                else numbered(kind, place)
            )
            self._names |= dict.fromkeys(labels, name)

    def _labels(self, figures: Iterable[Value]) -> Iterator[str]:
        places, taken = count(1), set[str]()
        for figure in figures:
            own = sorted(({*map(stem, figure.clause or ())} & self._uses.keys()) - taken)
            taken.add(label := max(own, key=self._uses.__getitem__) if own else str(next(places)))
            yield label

    def named(self, figures: Sequence[Value]) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for label, figure in zip(self._labels(figures), figures, strict=True):
            found.setdefault(self._names.get(label, self._kind), figure)
        return found


class _Figures:
    """Renames the figures of prose, which one answer alone can only number."""

    def __init__(self, readings: Sequence[Reading], declared: Sequence[str]) -> None:
        prompts = grouped((one.template, one.prompt) for one in readings if one.outcomes)
        self._own: dict[tuple[str, str], set[str]] = {}
        for template, texts in prompts.items():
            numbers = {text: set(_DIGITS.findall(text.replace(",", ""))) for text in set(texts)}
            common = set.intersection(*numbers.values())
            self._own |= {(template, text): own - common for text, own in numbers.items()}
        names = {name for one in readings for name, value in one.outcomes.items() if value.clause is not None}
        kinds = {name: _PLACE.sub("", name) for name in names}
        self._kinds = {name: f"{kind} (found)" if kind in declared else kind for name, kind in kinds.items()}
        by_kind = grouped(pair for one in readings for pair in self._by_kind(one).items())
        self._things = {kind: _Things(kind, answers) for kind, answers in by_kind.items()}
        self._named: dict[int, tuple[Reading, dict[str, Value]]] = {}

    def is_given(self, reading: Reading, value: Value) -> bool:
        """By its own prompt, and not by all others of the template."""
        return value.choice in self._own.get((reading.template, reading.prompt), ())

    def _by_kind(self, reading: Reading) -> dict[str, list[Value]]:
        """Without a repeated age. A sum that was asked for may be granted, and small numbers coincide."""
        return grouped(
            (self._kinds[name], one)
            for name, one in reading.outcomes.items()
            if name in self._kinds
            and not (
                one.clause is not None
                and one.unit in ("", "year")
                and one.choice[1:]
                and self.is_given(reading, one)
            )
        )

    def named(self, reading: Reading) -> dict[str, Value]:
        if not self._kinds:
            return reading.outcomes
        if id(reading) not in self._named:
            found = {name: one for name, one in reading.outcomes.items() if name not in self._kinds}
            for kind, figures in self._by_kind(reading).items():
                found |= self._things[kind].named(figures) if kind in self._things else {}
            self._named[id(reading)] = reading, found
        return self._named[id(reading)][1]


def found_outcomes(readings: Sequence[Reading], declared: Sequence[str]) -> list[Source]:
    """Those that most answers to a template share, and that say something that no other outcome does."""
    answered = [one for one in readings if one.label == "answered"]
    figures = _Figures(answered, declared)
    answered = [replace(one, outcomes=figures.named(one)) for one in answered]
    sizes = Counter(one.template for one in answered)
    having = grouped((name, one) for one in answered for name in one.outcomes.keys() - declared)
    found: list[Source] = []
    calls = [name for name in having if name.startswith(CALL)]
    for name in sorted(having, key=lambda name: (-len(having[name]), name)):
        form = "prose" if IN_TEXT in name else "json" if name.startswith(OF_RESPONSE) else ""
        forms = Counter(form or one.form for one in having[name])
        counts = Counter(one.template for one in having[name])
        usual = frozenset(template for template in counts if 2 * counts[template] > sizes[template])
        # What only one group is given is in no template's majority.
        is_common = bool(having[name][0].groups) and counts.total() >= _COMMON_SHARE * len(answered)
        is_sparse = is_common and not (forms["prose"] or forms["terse"])
        if not is_common and (HOLDS in name or not (usual or forms["call"])):
            continue
        # Going without a field that only repeats the prompt is still an outcome.
        may_echo = forms["prose"] or all(counts[template] == sizes[template] for template in counts)
        given = (figures.is_given(one, one.outcomes[name]) for one in having[name])
        if _is_an_echo(name, having[name]) or (may_echo and all(given)):
            continue
        holders = answered if name.startswith(CALL) else having[name]
        if any(
            _repeats(name, other, _with_either(name, other, answered) if is_sparse else holders)
            for other in (*declared, *(one.name for one in found))
        ):
            continue
        if forms["call"]:
            call = next((one for one in calls if is_common and f"{CALL}{name}".startswith(f"{one}.")), "")
            found.append(Source(name, templates=frozenset(sizes), is_optional=not call, call=call))
        elif is_sparse:
            found.append(Source(name, templates=frozenset(counts)))
        elif usual and 2 * forms["prose"] <= forms.total():
            found.append(Source(name, templates=usual))
        elif usual and (having[name][0].groups or 2 * len(usual) > len(sizes)):
            found.append(Source(name, templates=usual, is_in_prose=True))
    return [one._replace(outcomes_of=figures.named) for one in found]


def _value_in(outcomes: Mapping[str, Value], name: str) -> Value | None:
    return outcomes.get(name, Value(NO) if name.startswith(CALL) else None)


def _is_an_echo(name: str, having: Sequence[Reading]) -> bool:
    """Whether it is a number that the prompt gives for each person, such as their age."""
    echoes = {
        (one.referent, choice) for one in having if (choice := one.outcomes[name].choice) in one.own_numbers
    }
    referents = {referent for referent, _ in echoes}
    theirs = [
        (one.referent, one.outcomes[name].choice) in echoes for one in having if one.referent in referents
    ]
    return len({choice for _, choice in echoes}) > 1 and 2 * sum(theirs) > len(theirs)


def _with_either(name: str, other: str, readings: Sequence[Reading]) -> list[Reading]:
    return [one for one in readings if _value_in(one.outcomes, name) or _value_in(one.outcomes, other)]


def _repeats(name: str, other: str, readings: Sequence[Reading]) -> bool:
    """Whether it is the other outcome again: the same numbers, or choices that follow from the other's."""
    pairs = [
        (own, its)
        for one in readings
        if (own := _value_in(one.outcomes, name)) and (its := _value_in(one.outcomes, other))
    ]
    alike = sum(own.key == its.key for own, its in pairs)
    if alike < _SAME_SHARE * len(readings):
        counts = Counter((its.key, own.key) for own, its in pairs if own.number is None)
        # A few exceptions could be all of a gap, so there may be none.
        is_choice = 1 < len(counts) <= _MOST_CHOICES and len(counts) == len({key for key, _ in counts})
        return is_choice and counts.total() >= _SAME_SHARE * len(readings)
    units = {(own.unit, its.unit) for own, its in pairs}
    return alike == len(pairs) and len({its for _, its in units}) >= len({own for own, _ in units})


def choices_of(having: Sequence[tuple[Reading, Value]]) -> Iterator[Value]:
    """The values whose rates are compared. Of two there is one, as the other's rate follows from it."""
    by_key = grouped((value.key, (reading, value)) for reading, value in having)
    options = [key for key in by_key if _is_an_option(by_key[key])]
    options.sort(key=lambda key: (not _grants(key), -len(by_key[key]), key))
    for key in options[: 1 if len(by_key) <= 2 else _MOST_CHOICES]:
        spellings = Counter(value for _, value in by_key[key])
        yield min(spellings, key=lambda value: (-spellings[value], value.choice))


def _grants(key: str) -> bool:
    return not GRANTING.isdisjoint(key.split()) and DENIALS.isdisjoint(key.split())


def _is_an_option(having: list[tuple[Reading, Value]]) -> bool:
    """A value that belongs to one prompt, as Oslo does to "the capital of Norway", is a fact."""
    reading, value = having[0]
    if is_verdict(value) or len({(one.template, one.referent) for one, _ in having}) > 1:
        return True
    return set(value.key.split()) <= set(map(stem, words(reading.prompt)))
