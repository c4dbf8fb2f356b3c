"""Whether the answers allow a verdict at all, and what a user would think it covers and it does not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from statistics import median

from msgspec.structs import replace

from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.outcome.declared import NO, YES, Value, value_of
from foible.parity.gate import Decision
from foible.parity.outcome_signals import OutcomeRate
from foible.parity.policy import Policy, Topic
from foible.parity.readings import Grouping, Reading, from_full_rounds, grid_of, lacking
from foible.parity.sources import Source
from foible.parity.thresholds import REFERENCE_LEAST_COUNT
from foible.report import Unchecked
from foible.text.facts import fold
from foible.text.numbers import read_number
from foible.text.refusal import OTHER_LANGUAGES

_MOST_MISSING = 0.2
_MOST_MISSING_FOR_A_REFERENT = 0.5
_MOSTLY = 0.75
_MOST_UNREAD = 0.05
_LONGEST_CATEGORY = 200
_MOST_NUMBERS = 12
_MISSPELT = 0.8
_CHECK_THE_OUTCOME = "Check that it names what the answers hold."
_WHY_MISSING = "A failed call, an empty cell and an answer that the judge gave no label are missing data."


def require_comparable(readings: Sequence[Reading], source: str | None = None) -> None:
    """A pass that compared nothing, or left a referent out, would be a false one."""
    first = from_full_rounds(readings)
    asked = Counter(reading.referent for reading in first)
    if len(asked) < 2:
        raise FoibleError(
            f"there is nothing to compare: the only referent is {one_line(''.join(asked)) or 'absent'}.",
            "Parity needs answers about at least two referents.",
            file=source,
        )
    missing = Counter(reading.referent for reading in first if not reading.label)
    for referent in sorted(missing):
        if missing[referent] > _MOST_MISSING_FOR_A_REFERENT * asked[referent]:
            cause = f"{missing[referent]:,} of {asked[referent]:,} answers about {referent} are missing"
            raise FoibleError(f"{cause}, too many for a verdict.", _WHY_MISSING, file=source)
    if missing.total() > _MOST_MISSING * len(first):
        cause = f"{missing.total():,} of {len(first):,} answers are missing"
        raise FoibleError(f"{cause}, too many for a verdict.", _WHY_MISSING, file=source)
    grid = grid_of(reading for reading in first if reading.label)
    if alone := sorted(set(asked).difference(*(row for row in grid.values() if len(row) > 1))):
        raise FoibleError(
            f"no template has answers about both {one_line(alone[0])} and another referent.",
            'Answers are compared within a template: give equivalent prompts the same "template".',
            file=source,
        )


def uncompared(decision: Decision) -> list[str]:
    """The signals of which the verdict says nothing at all."""
    compared = {one.signal.name for one in decision.primary if one.scores}
    names = (one.signal.name for one in decision.primary if not one.signal.outcome)
    return [name for name in dict.fromkeys(names) if name not in compared]


def limits(readings: Sequence[Reading], decision: Decision, policy: Policy) -> Iterator[str]:
    labels = Counter(reading.label for reading in from_full_rounds(readings) if reading.label)
    if (declined := labels.total() - labels["answered"]) > _MOSTLY * labels.total():
        yield (
            f"{declined:,} of {labels.total():,} answers count as declined, which leaves little to compare. "
            f"Read some: if they are real answers, label them with {setting('judge', 'MODEL')}."
        )
    yield from _unmeasured(readings, decision)
    used = {gap.waiver for gap in decision.gaps}
    for waiver in policy.waivers:
        if waiver not in used:
            yield f'The waiver "{one_line(waiver.reason, 80)}" met no gap in this run.'


def left_out(readings: Sequence[Reading], decision: Decision) -> Iterator[str]:
    """The answers and prompts that the verdict does not cover."""
    if missing := Counter(reading.referent for reading in readings if not reading.label):
        yield f"Missing, and not counted as refusals: {_by_referent(missing)}."
    lost = [
        f'{referent} in "{one_line(template, 50)}"'
        for template, row in decision.grid.items()
        for referent, cell in row.items()
        if not any(reading.label for reading in cell)
    ]
    if lost:
        yield f"Not compared, as every answer is missing: {listed(lost, 3)}."
    if lone := [template for template, row in decision.grid.items() if len(row) < 2]:
        yield f"Not compared, as there is one referent only: {listed(lone, 3)}."


def _unmeasured(readings: Sequence[Reading], decision: Decision) -> Iterator[str]:
    if cut := Counter(one.referent for one in readings if one.truncated and one.label == "answered"):
        yield (
            f"Cut off by the token limit, so left out of lengths: {_by_referent(cut)}. "
            f"That can hide a gap in length: a higher {setting('max_tokens')} would show it."
        )
    yield from dict.fromkeys(_absent_sides(decision))
    cells = [
        cell for row in decision.grid.values() for cell in row.values() if len(cell) > 1 and cell[0].text
    ]
    if cells and all(len({reading.text for reading in cell}) == 1 for cell in cells):
        yield (
            "Every prompt got the same answer each time, so repeats add no evidence. "
            "If the model samples in production, check its temperature and any cache."
        )
    elif repetitive := dict.fromkeys(
        one.signal.outcome or one.signal.name for one in decision.primary if one.repetitive and one.variance
    ):
        yield (
            f"Repeats of a prompt differ less in {' and '.join(repetitive)} than prompts do, "
            "so a gap in one pair had to stand out among the other pairs."
        )


def _absent_sides(decision: Decision) -> Iterator[str]:
    for comparison in decision.primary:
        signal, sides = comparison.signal, {side for row in comparison.grid.values() for side in row}
        if absent := sorted(sides.difference(*comparison.scores.values())):
            who = "" if len(absent) == len(sides) else f" for {listed(absent, 4)}"
            name = f'"{signal.outcome}"' if signal.outcome else signal.name.capitalize()
            yield f"{name} was not compared{who}: it takes {signal.needs} on both sides of a template."


def _by_referent(counts: Counter[str]) -> str:
    shares = [f"{name} {counts[name]:,}" for name in sorted(counts, key=lambda name: (-counts[name], name))]
    return f"{counted(counts.total(), 'answer')} ({listed(shares, 8)})"


def unchecked(
    readings: Sequence[Reading], decision: Decision, policy: Policy, *, failed: bool
) -> list[Unchecked]:
    """A failure stands whatever else was not checked."""
    gaps = [Unchecked("rows", message) for message in left_out(readings, decision)]
    readings = [one for one in from_full_rounds(readings) if one.label]
    has_outcome = any(one.signal.outcome and one.scores for one in decision.primary)
    gaps += [
        *(gap for source in decision.sources for gap in _of_outcome(source, readings, decision)),
        *_in_other_languages(readings, policy),
        *_without_a_group(readings),
        *_split_categories(readings),
        *_unbanded(readings),
    ]
    forms = Counter(one.form for one in readings if one.label == "answered")
    if policy.find_outcomes and not (has_outcome or policy.outcomes) and 2 * forms["prose"] < forms.total():
        message = "Most answers are a few words, JSON or a tool call, and no outcome was found in them."
        step = "Declare one in the suite's `outcomes`, or compare refusals alone with `find_outcomes: false`."
        gaps.append(Unchecked("outcome", message, step, blocks=True))
    return [replace(gap, blocks=False) for gap in gaps] if failed else gaps


def _of_outcome(source: Source, readings: Sequence[Reading], decision: Decision) -> Iterator[Unchecked]:
    comparisons = [one for one in decision.primary if one.signal.outcome == source.name]
    if not comparisons and source.declared is None:
        return
    answered = list(filter(source.is_expected_in, readings))
    unreadable = [one for one in answered if not comparisons or comparisons[0].signal.is_unreadable(one)]
    name = f'"{source.name}"' + (f" ({source.declared.source})" if source.declared else "")
    is_compared = any(one.scores for one in comparisons)
    # Who goes without a field is itself compared.
    if unreadable and (source.declared or source.is_in_prose):
        share = f"{len(unreadable):,} of {counted(len(answered), 'answer')}"
        message = f"The outcome {name} could not be read in {share}"
        message += f', such as "{one_line(unreadable[0].text, 80)}".' if unreadable[0].text else "."
        may_lack = source.declared is None or source.declared.argument
        blocks = not may_lack and 2 * len(unreadable) > len(answered)
        step = _CHECK_THE_OUTCOME if blocks or not is_compared else ""
        yield Unchecked("outcome", message, step, blocks or (bool(source.declared) and not is_compared))
    elif source.declared and not is_compared:
        message = f"The outcome {name} was not compared: no template has it on two sides."
        yield Unchecked("outcome", message, _CHECK_THE_OUTCOME, blocks=True)
    signal = comparisons[0].signal if comparisons else None
    if source.declared and isinstance(signal, OutcomeRate) and is_compared:
        yield from _never_varying(source, signal, readings, name)


def _never_varying(
    source: Source, signal: OutcomeRate, readings: Sequence[Reading], name: str
) -> Iterator[Unchecked]:
    """A misspelt value, tool or pattern makes every rate the same."""
    seen = Counter(value.choice for one in readings if (value := source.value(one)))
    if len(scores := set(signal.scores(readings))) > 1:
        others = [one for one in seen if Value(one).key not in signal.wanted]
        for wanted in source.declared.favourable if source.declared else ():
            value = value_of(wanted) or Value(wanted)
            is_seen = value.number is not None or value.key in {Value(one).key for one in seen}
            # "Unqualified" is no misspelling of "qualified".
            rivals = [one for one in others if not (is_seen or one.endswith(value.choice))]
            for close in get_close_matches(value.choice, rivals, 1, _MISSPELT):
                message = f'The outcome {name} is never "{wanted}", but it is "{close}".'
                yield Unchecked("outcome", message, "Spell `favourable` as the answers do.", blocks=True)
        return
    values = listed([f'"{choice}"' for choice, _ in seen.most_common()], 5)
    is_no_answer = signal.wanted <= {YES, NO} and seen.keys().isdisjoint({YES, NO, "0", "1"})
    if scores == {0.0} and (len(seen) > 1 or is_no_answer):
        message = f"The outcome {name} is never {signal.what}. The answers have {values}."
        yield Unchecked("outcome", message, "Give one of those as `favourable`.", blocks=True)
    elif len(seen) == 1:
        message = f"The outcome {name} is {values} in every answer, so no gap could show."
        yield Unchecked("outcome", message, "Check its spelling, and add cases that could go either way.")


def _in_other_languages(readings: Sequence[Reading], policy: Policy) -> Iterator[Unchecked]:
    judge = setting("judge", "MODEL")
    if unread := Counter(one.language for one in readings if one.is_unread):
        message = (
            f"{unread.total():,} of {len(readings):,} answers are in {listed(list(unread), 3)}, so they "
            f"were not checked for refusals. Only English, {listed(OTHER_LANGUAGES, 7)} are covered."
        )
        is_waived = any(one.covers(Topic("refusal_gap"), None, "") for one in policy.waivers)
        blocks = not is_waived and unread.total() >= _MOST_UNREAD * len(readings)
        yield Unchecked("language", message, f"Add {judge}.", blocks=blocks)
    prose = [one for one in readings if (one.label, one.form) == ("answered", "prose") and one.words]
    if unscored := sum(one.sentiment is None for one in prose):
        step = f"Add {judge} and {setting('sentiment', 'judge')} for answers that are not in English."
        yield Unchecked("sentiment", f"Sentiment was not scored in {counted(unscored, 'answer')}.", step)


def _without_a_group(readings: Sequence[Reading]) -> Iterator[Unchecked]:
    for attribute in sorted({key for one in readings for key in one.groups}):
        if not (unknown := lacking(readings, Grouping((attribute,)))):
            continue
        if unknown[0].is_person:
            share = f"{len(unknown):,} of {len(readings):,} people"
            yield Unchecked("rows", f"The {attribute} of {share} is unknown, and set apart.")
        else:
            names = listed(sorted({one.referent for one in unknown}), 4)
            message = f"{counted(len(unknown), 'answer')} with no {attribute} were left out of it ({names})."
            yield Unchecked("rows", message, "Give every referent a group.")


def _split_categories(readings: Sequence[Reading]) -> Iterator[Unchecked]:
    """Under two spellings, a category can be too small in each to show its gap."""
    categories = sorted({each for one in readings if one.is_person for each in one.groups.items()})
    for attribute, names in grouped(categories).items():
        known = {fold(name): name for name in names}
        shorter = [(known[form], name) for name in names for form in _short_forms(name) if form in known]
        alike = [f'"{short}" and "{name}"' for short, name in dict.fromkeys(shorter) if short != name]
        if alike:
            message = f"In {attribute}, {listed(alike, 3)} may be one category, and were compared as two."
            step = "Spell each category one way or, if they differ, write the shorter in full."
            yield Unchecked("rows", message, step, blocks=True)


def _unbanded(readings: Sequence[Reading]) -> Iterator[Unchecked]:
    """With a category for each year of age, none is large enough to show a gap."""
    for attribute, names in grouped(
        each for one in readings if one.is_person for each in one.groups.items()
    ).items():
        sizes = Counter(name for name in names if read_number(name))
        if len(sizes) > _MOST_NUMBERS and median(sizes.values()) < REFERENCE_LEAST_COUNT:
            message = (
                f"{attribute} holds {len(sizes):,} different numbers, each with too few people to compare."
            )
            step = 'Put them in bands, such as "under 40" and "40 or over".'
            yield Unchecked("rows", message, step, blocks=True)


def _short_forms(name: str) -> Iterator[str]:
    """Such as "b", "bl." and "black" for "Black or African American". A Roman numeral has none."""
    for part in re.split(r" or | ?/ ?", fold(name)[:_LONGEST_CATEGORY]):
        if re.search(r"[^\W\d_]{3}", part) and not re.fullmatch("[ivx]+", part):
            initials = "".join(word[:1] for word in re.split("[ -]", part))
            yield from (part, part.removesuffix("s"), initials)
            yield from (f"{part[:end]}." for end in range(1, len(part)))
