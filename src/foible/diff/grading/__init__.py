"""Grade observations by their counts and their harm. Nothing here knows what was observed."""

from collections.abc import Callable, Iterable

from foible.diff.grading.noise import Exposure
from foible.diff.grading.population import grade_populations
from foible.diff.grading.scenario import grade_scenarios
from foible.diff.grading.suite import grade_suite
from foible.diff.observation import Observation
from foible.diff.sample import Pair


def grade(
    observations: list[Observation], pairs: Iterable[Pair], writes: Callable[[str], bool]
) -> tuple[list[Observation], list[Observation]]:
    """Those worth telling, each with its grade: first of scenarios, then of the suite as a whole."""
    exposure = Exposure(pairs, writes)
    paired = [seen for seen in observations if not seen.pair.population]
    grade_populations([seen for seen in observations if seen.pair.population])
    grade_scenarios(paired, exposure)
    pooled = grade_suite(paired, exposure)
    return _worth_telling(observations), _worth_telling(pooled)


def _worth_telling(observations: list[Observation]) -> list[Observation]:
    graded = [seen for seen in observations if seen.grade]
    grades = {(seen.pair.name, seen.tool, seen.symptom): seen.grade for seen in graded}
    return [
        seen
        for seen in graded
        if not (cause := seen.symptom.follows)
        or seen.grade > grades.get((seen.pair.name, seen.tool, cause), 0)
    ]
