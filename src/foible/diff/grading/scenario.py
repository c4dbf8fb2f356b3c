"""Grade each scenario's observations: confirmed, unconfirmed, changed, a flap, or nothing."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from foible.diff.grading import thresholds
from foible.diff.grading.noise import Exposure, Noise
from foible.diff.observation import Convention, Grade, Harm, Observation
from foible.diff.sample import Pair
from foible.stats.exact import rise_p_value


def grade_scenarios(observations: list[Observation], exposure: Exposure) -> None:
    counted = [seen for seen in observations if not seen.convention]
    noise = Noise(counted, exposure)
    # A new model that is unsteady everywhere must not be its own excuse.
    old_noise = Noise([seen for seen in counted if seen.counts[0] or seen.counts[1] == 1], exposure)
    new_flaps: dict[Pair, list[Observation]] = defaultdict(list)
    unsteady = len({seen.pair for seen in counted if 0 < seen.counts[0] < seen.counts[1]}) > 1
    unsteady_in = Counter(
        seen.symptom for seen in counted if seen.harm and 0 < seen.counts[0] < seen.counts[1]
    )
    for seen in observations:
        if seen.rise > 0 and not seen.only_noise:
            kept = seen.convention
            grade = _against_convention(seen, kept, unsteady) if kept else _against_noise(seen, noise)
            seen.grade = _capped(grade, seen)
            if seen.grade is Grade.FLAP and seen.harm and _is_unprecedented(seen, old_noise):
                new_flaps[seen.pair].append(seen)
            if seen.grade is Grade.FLAP and seen.symptom.costly and seen.harm is Harm.BREAKS:
                slips, _, hits, samples = seen.counts
                seen.worth_rerun = not slips and hits > thresholds.RERUN_SHARE * samples
    for flaps in new_flaps.values():
        _escalate_if_in_most_samples(flaps)
        for seen in flaps:
            if seen.worth_rerun and not unsteady_in[seen.symptom]:
                _escalate_if_recurring(seen, exposure)


def _against_noise(seen: Observation, noise: Noise) -> Grade:
    before, nb, _, na = seen.counts
    seen.chance = min(1.0, noise.chance_elsewhere(seen) + noise.chance_here(seen))
    first_look = seen.rise > 0.5 and min(nb, na) <= thresholds.FIRST_LOOK_SAMPLES
    bar = thresholds.CHANCE if first_look else thresholds.STRICT_CHANCE
    if seen.chance <= bar and seen.rise >= thresholds.SMALLEST_RISE:
        return Grade.CONFIRMED
    is_exhausted = min(nb, na) >= thresholds.SAMPLES_TO_DISMISS and seen.chance > thresholds.DISMISSED_CHANCE
    if is_exhausted and before and not seen.symptom.costly:
        return Grade.FLAP
    nearly_total = (
        seen.rise > thresholds.NEARLY_TOTAL_RISE
        and rise_p_value([seen.counts]) <= thresholds.NEARLY_TOTAL_CHANCE
    )
    return Grade.UNCONFIRMED if seen.total or nearly_total else Grade.FLAP


def _against_convention(seen: Observation, convention: Convention, unsteady: bool) -> Grade:
    """Here the counts cover only the samples that could have broken it."""
    slips, _, broke, could = seen.counts
    if convention.doubtful or seen.mended or (convention.thin and unsteady):
        enough = broke >= thresholds.SAMPLES_TO_DISPEL_DOUBT and not slips
    else:
        enough = broke == len(seen.pair.after) or broke >= thresholds.SAMPLES_TO_BREAK_CONVENTION
    bar = thresholds.CONVENTION_CHANCE if seen.rise > 0.5 else thresholds.STRICT_CHANCE
    beyond_chance = rise_p_value([seen.counts]) <= bar and seen.rise >= thresholds.SMALLEST_RISE
    if (broke == could and enough) or beyond_chance:
        return Grade.CONFIRMED
    return Grade.UNCONFIRMED if 2 * broke > could else Grade.FLAP


def _capped(grade: Grade, seen: Observation) -> Grade:
    """A slip that the agent mends is not worth a rerun where noise could explain it."""
    if grade is Grade.UNCONFIRMED and seen.total and seen.mended:
        return Grade.CHANGED
    certain = grade is Grade.CONFIRMED and seen.rise > 0.5
    return grade if seen.harm.breaks(certain=certain) else min(grade, Grade.CHANGED)


def _is_unprecedented(seen: Observation, old_noise: Noise) -> bool:
    """Neither this scenario's baseline nor the others' gave reason to expect it."""
    before, nb, after, na = seen.counts
    if before:
        return False
    if seen.convention:
        return not seen.convention.doubtful
    in_most_samples = replace(seen, counts=(0, nb, na // 2 + 1, na)) if 2 * after <= na else seen
    return old_noise.chance_elsewhere(in_most_samples) <= thresholds.CHANCE


def _escalate_if_in_most_samples(flaps: list[Observation]) -> None:
    """Most runs going wrong is no flap, even if each goes wrong in its own way."""
    affected = {id(sample) for seen in flaps for sample in seen.showing}
    if 2 * len(affected) > max(seen.counts[3] for seen in flaps):
        for seen in flaps:
            seen.grade = Grade.UNCONFIRMED


def _escalate_if_recurring(seen: Observation, exposure: Exposure) -> None:
    """The baseline never wavers in this, in any scenario, so all its runs that use the tool bear witness."""
    _, nb, after, na = seen.counts
    if after >= thresholds.RECURRING_SAMPLES and after >= thresholds.RECURRING_SHARE * na:
        seen.chance = rise_p_value([(0, max(nb, exposure.baseline_samples[seen.tool]), after, na)])
        seen.grade = Grade.CONFIRMED if seen.chance <= thresholds.RECURRING_CHANCE else Grade.UNCONFIRMED
