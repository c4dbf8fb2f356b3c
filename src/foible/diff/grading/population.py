"""Grade rates in unrelated runs. They also move with the traffic, so only a large, clear shift breaks."""

from collections import Counter

from foible.diff.grading import thresholds
from foible.diff.observation import Grade, Observation
from foible.stats.exact import rise_p_value


def grade_populations(observations: list[Observation]) -> None:
    varying = Counter(seen.symptom for seen in observations if seen.varies and not seen.convention)
    for seen in observations:
        if seen.rise > 0:
            seen.chance = min(1.0, rise_p_value([seen.counts]) * len(observations))
            grade = _grade_shift(seen, seen.chance)
            if seen.chance > thresholds.PLAUSIBLE_CHANCE and varying[seen.symptom] > seen.varies:
                grade = Grade.NOTHING
            certain = grade is Grade.CONFIRMED and seen.counts[2] == seen.counts[3]
            seen.grade = grade if seen.harm.breaks(certain=certain) else min(grade, Grade.CHANGED)


def _grade_shift(seen: Observation, chance: float) -> Grade:
    before, nb, after, na = seen.counts
    likely, by_traffic = chance <= thresholds.POPULATION_CHANCE, seen.symptom.follows_traffic
    if seen.rise == 1:
        doubtful = seen.convention and seen.convention.doubtful and after < thresholds.SAMPLES_TO_DISPEL_DOUBT
        return Grade.CONFIRMED if likely else Grade.CHANGED if doubtful else Grade.UNCONFIRMED
    rates = [before / nb, after / na]
    lower, higher = sorted([1 - rate for rate in rates] if by_traffic and seen.symptom.absence else rates)
    large = higher >= thresholds.LARGE_RATIO * lower or seen.rise >= thresholds.LARGE_RISE
    if large and chance <= (thresholds.TRAFFIC_CHANCE if by_traffic and lower else thresholds.STRICT_CHANCE):
        return Grade.CONFIRMED
    if likely and ((lower == 0 and seen.rise >= thresholds.RISE_FROM_NOTHING) or seen.rise > 0.5):
        return Grade.UNCONFIRMED
    return Grade.CHANGED if likely or (seen.convention and not before) else Grade.NOTHING
