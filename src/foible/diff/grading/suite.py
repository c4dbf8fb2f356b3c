"""Test each question across all scenarios, for a change that is too thin to show in any one."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from foible.diff.grading import thresholds
from foible.diff.grading.noise import Exposure
from foible.diff.observation import Grade, Observation, Symptom
from foible.diff.sample import Pair
from foible.report import WHOLE_SUITE
from foible.stats.exact import rise_p_value

_Family = list[Observation]


def grade_suite(observations: list[Observation], exposure: Exposure) -> list[Observation]:
    """Confirm the observations that the suite bears out, and return those that only the whole suite shows."""
    families = [family for family in _families(observations) if len(family) > 1]
    families += [family for family in _families_across_writes(observations, exposure) if _tools(family) > 1]
    found: list[Observation] = []
    for family in families:
        chance = rise_p_value(seen.counts for seen in family) * len(families)
        told = _tools(family) > 1 and any(
            (whole.symptom, whole.grade) == (family[0].symptom, Grade.CONFIRMED) for whole in found
        )
        if chance <= thresholds.SUITE_CHANCE and not told and (whole := _pooled(family, chance, exposure)):
            found.append(whole)
    return found


def _families(observations: list[Observation]) -> list[_Family]:
    families: dict[object, _Family] = defaultdict(list)
    for seen in observations:
        if seen.poolable:
            families[seen.symptom, seen.tool, seen.topic].append(seen)
    return list(families.values())


def _families_across_writes(observations: list[Observation], exposure: Exposure) -> list[_Family]:
    """One is taken from each scenario, as they are not independent."""
    families: dict[Symptom, dict[Pair, Observation]] = defaultdict(dict)
    for seen in observations:
        if seen.poolable and seen.symptom.across_writes and exposure.kind(seen.tool) == "write":
            families[seen.symptom].setdefault(seen.pair, seen)
    return [list(family.values()) for family in families.values()]


def _tools(family: _Family) -> int:
    return len({seen.tool for seen in family})


def _pooled(family: _Family, chance: float, exposure: Exposure) -> Observation | None:
    risen, tools = [seen for seen in family if seen.rise > 0], _tools(family)
    worded = Counter(map(_wording, risen))
    worst = max(risen, key=lambda seen: (seen.harm, seen.rise, worded[_wording(seen)], seen.pair.name))
    samples = exposure.samples[worst.tool if tools == 1 else ""]
    share = sum(seen.rise * seen.counts[3] for seen in family) / samples
    harmful = worst.harm.breaks(certain=share > 0.5)
    grade = Grade.CONFIRMED if harmful and share >= thresholds.SMALLEST_RISE else Grade.CHANGED
    for seen in family:
        # That writes in general are lost does not prove which were.
        if grade is Grade.CONFIRMED and seen.total and seen.harm and tools == 1:
            seen.grade, seen.chance = grade, chance
    if tools == 1 and all(seen.counts[3] == 1 for seen in risen):
        # One run proves little, so the suite is the evidence for what each scenario shows.
        grade = max(grade, *(seen.grade for seen in risen))
    elif any(seen.grade >= grade for seen in family):
        return None
    return replace(
        worst,
        pair=Pair(WHOLE_SUITE, worst.pair.before, worst.pair.after),
        counts=tuple(map(sum, zip(*(seen.counts for seen in family), strict=True))),
        grade=grade,
        chance=chance,
        other_tools=tools - 1,
        scenarios=sorted({seen.pair.name for seen in risen}),
        example=worst.pair.name,
        worth_rerun=False,
    )


def _wording(seen: Observation) -> tuple[str, ...]:
    return tuple(seen.words.values())
