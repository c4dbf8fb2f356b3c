"""Every threshold that decides a grade, with its reason. Chances are of noise alone showing as much."""

# In one scenario

CHANCE = 0.02
"""About one comparison in fifty of a noisy agent with itself may fail."""
STRICT_CHANCE = 0.001
"""Reruns look at a scenario again and again, and a real regression soon clears the stricter bar."""
FIRST_LOOK_SAMPLES = 4
"""Up to this many samples a side, no rerun has been made yet."""
SAMPLES_TO_DISMISS = 12
DISMISSED_CHANCE = CHANCE / 4
"""After four looks, what the baseline shows too and noise still explains is a flap, unless it is costly."""
SMALLEST_RISE = 0.1
"""With hundreds of samples any drift is significant. A smaller one is not worth a failed build."""
NEARLY_TOTAL_RISE = 2 / 3
NEARLY_TOTAL_CHANCE = 0.01
"""Such a rise is worth a rerun even if one new run escapes it, where the scenario alone makes it unlikely."""
BORROWED_SCENARIOS = 2
"""A tool seen in few scenarios is presumed as noisy as its kind, with the weight of this many scenarios."""

# A costly symptom, such as a lost write, that is new in a few runs

RERUN_SHARE = 1 / 8
"""Reruns follow it until it is down to one run in nine. A fault in 40% of runs rarely hides so long."""
RECURRING_SAMPLES = 3
RECURRING_SHARE = 0.2
"""Seen this often, where the baseline never wavers in any scenario, it is no flap."""
RECURRING_CHANCE = 0.05
"""Looser than `CHANCE`, since only a baseline with no noise at all is held to it."""

# Against a convention of the whole baseline

SAMPLES_TO_BREAK_CONVENTION = 3
"""This many runs will do, though the other new runs never came to the question."""
SAMPLES_TO_DISPEL_DOUBT = 4
"""One more than is recorded by default, so that doubtful evidence gets a rerun."""
CONVENTION_CHANCE = 0.005
"""Stricter than `CHANCE`, since it is not corrected for the number of scenarios."""

# Across the suite

SUITE_CHANCE = 0.005
"""Corrected for the number of questions. Stricter than `CHANCE`, to which its false alarms add."""

# Between populations

POPULATION_CHANCE = 0.04
"""Corrected for the number of questions. Below it a shift is reported, and a total one breaks."""
TRAFFIC_CHANCE = 1e-6
"""Requests of one kind come in bursts, which makes rates of calls wander more than chance alone would."""
PLAUSIBLE_CHANCE = 0.2
"""Among many kinds of traffic, some kind with a run or two a side always differs."""
LARGE_RATIO = 3
LARGE_RISE = 0.4
"""Rates also move with the traffic, so only a shift this large breaks."""
RISE_FROM_NOTHING = 0.2
"""What never happened, and now does this often, is worth importing more runs."""
MEDIAN_CHANCE = 0.01
"""Unrelated runs differ in length, so their median latency and cost wander."""
