"""How sure each observation is: a pure function of counts and noise, which knows nothing of what was seen."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from math import exp

from msgspec import Struct
from msgspec.structs import replace

from foible.diff.comparison import Grade
from foible.diff.observation import ENOUGH_SAMPLES, Convention, Observation, Symptom
from foible.diff.pair import Pair
from foible.report import WHOLE_SUITE
from foible.stats.exact import Counts, rise_chance, rise_p_value

# Each p-value is the probability that noise alone would show as much, somewhere in the suite.
ALPHA = 0.02
"""About one comparison in fifty of a noisy agent with itself may fail."""
STRICT_ALPHA = 0.001
"""Reruns look at a scenario again and again, and a real regression soon clears the stricter bar."""
POOLED_ALPHA = 0.005
"""For the suite as a whole, and for conventions. Their false positives add to those of `ALPHA`."""
LOOSE_ALPHA = 0.05
"""Above it, a difference is no reason to withhold a pass."""
TRAFFIC_ALPHA = 1e-6
"""Requests of one kind come in bursts, which makes rates of calls wander more than noise alone would."""
USUAL = 0.2
"""With a higher p-value, the noise shows as much in many a comparison."""
MOST_SAMPLES = 12
"""After four looks, what the baseline shows too and noise still explains is flaky, unless it is costly."""
SMALLEST_RISE = 0.1
"""With hundreds of samples any drift in answers is significant. A smaller one is not worth a failed build."""
BORROWED_SCENARIOS = 2
"""A tool seen in few scenarios is presumed as noisy as its kind, with the weight of this many scenarios."""
RERUN_SHARE = 1 / 8
"""Reruns follow a costly symptom until it is down to one run in nine."""
RECURRING_SHARE = 0.2
"""Seen this often, and three times, where the baseline never wavers in any scenario, it is not flaky."""
LARGE_RATIO, LARGE_RISE = 3, 0.4
"""Among unrelated runs rates also move with the traffic, so only a shift this large breaks."""


class Graded(Struct, frozen=True, gc=False):
    seen: Observation
    grade: Grade
    p_value: float | None = None
    worth_rerun: bool = False
    unprecedented: bool = False
    parts: Sequence[Observation] = ()
    """Where the suite is tested as a whole: those of its scenarios that rose, the clearest first."""


class Exposure:
    """How many occasions each tool had to show a symptom. The tool "" stands for the run itself."""

    def __init__(self, pairs: Iterable[Pair], writes: Callable[[str], bool]) -> None:
        self._writes = writes
        self.repeated: Counter[str] = Counter()
        """The scenarios that call it and have more than one sample on some side."""
        self.samples: Counter[str] = Counter()
        """The new samples of the scenarios that call it."""
        self.baseline_samples: Counter[str] = Counter()
        sizes = Counter((p.routes, len(p.before), len(p.after)) for p in pairs if p.kind == "scenario")
        for (routes, nb, na), scenarios in sizes.items():
            for tool in {"", *(tool for route in routes for tool in route.tools)}:
                self.repeated[tool] += scenarios if nb + na > 2 else 0
                self.samples[tool] += scenarios * na
                self.baseline_samples[tool] += scenarios * nb

    def kind(self, tool: str) -> str:
        """Reads that come and go say nothing about how steady the writes are."""
        return "run" if not tool else "write" if self._writes(tool) else "read"


class Noise:
    """The scenarios whose samples disagree with each other, by symptom and tool."""

    def __init__(self, observations: list[Observation], exposure: Exposure) -> None:
        self._kind, self._scenarios = exposure.kind, exposure.repeated
        self._kind_scenarios: Counter[str] = Counter()
        for tool, scenarios in exposure.repeated.items():
            self._kind_scenarios[self._kind(tool)] += scenarios
        self._tool_rates: dict[tuple[Symptom, str], Counter[float]] = defaultdict(Counter)
        self._kind_rates: dict[tuple[Symptom, str], Counter[float]] = defaultdict(Counter)
        self._expectations: dict[object, float] = {}
        self._counted = set(map(id, observations))
        for seen in observations:
            if seen.varies:
                self._tool_rates[seen.symptom, seen.tool][_rate(seen.counts)] += 1
                self._kind_rates[seen.symptom, self._kind(seen.tool)][_rate(seen.counts)] += 1

    def here(self, seen: Observation) -> float:
        """The probability of such a rise, given how this scenario's own samples vary."""
        if seen.open_ended:
            # Such counts have long tails, in every scenario that uses the tool.
            return rise_chance(_rate(seen.counts), seen.counts) * max(1, self._scenarios[seen.tool])
        return rise_chance(_rate(seen.counts), seen.counts) if seen.varies else 0.0

    def elsewhere(self, seen: Observation) -> float:
        """How many scenarios would show such a rise, given how the other scenarios vary."""
        own = self.here(seen) if id(seen) in self._counted else 0.0
        question = seen.symptom, seen.tool, seen.counts, own
        if question not in self._expectations:
            like = seen.symptom.noisy_like
            borrowed = self._from(like, seen, own=0.0) if like else 0.0
            self._expectations[question] = self._from(seen.symptom, seen, own) + borrowed
        return self._expectations[question]

    def _from(self, symptom: Symptom, seen: Observation, own: float) -> float:
        kind = self._kind(seen.tool)
        in_kind = _expected(self._kind_rates[symptom, kind], seen.counts) - own
        if in_kind < 1e-12:
            return 0.0
        in_tool = max(0.0, _expected(self._tool_rates[symptom, seen.tool], seen.counts) - own)
        kind_scenarios = max(1, self._kind_scenarios[kind] - 1)
        tool_scenarios = max(0, self._scenarios[seen.tool] - 1)
        borrowed = BORROWED_SCENARIOS * in_kind / kind_scenarios
        return (in_tool + borrowed) / (tool_scenarios + BORROWED_SCENARIOS) * kind_scenarios


def _expected(rates: Counter[float], counts: Counts) -> float:
    return sum(scenarios * rise_chance(rate, counts) for rate, scenarios in rates.items())


def _rate(counts: Counts) -> float:
    before, nb, after, na = counts
    return (before + after) / (nb + na)


def grade(observations: list[Observation], exposure: Exposure, rerun: Collection[str] = ()) -> list[Graded]:
    """Those worth telling. `rerun` names the scenarios that got more samples for being in doubt."""
    paired = [seen for seen in observations if not seen.pair.population]
    scenarios = _grade_scenarios(paired, exposure, rerun)
    graded = _grade_suite(paired, scenarios, exposure)
    graded += _grade_populations([seen for seen in observations if seen.pair.population])
    grades = {(each.seen.pair.name, each.seen.tool, each.seen.symptom): each.grade for each in graded}
    return [
        each
        for each in graded
        if each.grade
        > grades.get((each.seen.pair.name, each.seen.tool, each.seen.symptom.follows), Grade.NONE)  # type: ignore[arg-type]
    ]


def _capped(grade: Grade, seen: Observation, rise: float) -> Grade:
    is_proven = grade is Grade.CONFIRMED and rise > 0.5
    return (
        min(grade, Grade.SLIGHT)
        if seen.result == "same" or (seen.circumstantial and not is_proven)
        else grade
    )


def _is_large(seen: Observation, rise: float) -> bool:
    """No lost write is too rare to matter."""
    return rise >= SMALLEST_RISE or seen.stake in ("write", "rule")


# In one scenario


def _grade_scenarios(
    observations: list[Observation], exposure: Exposure, rerun: Collection[str]
) -> list[Graded]:
    counted = [seen for seen in observations if not seen.convention]
    noise = Noise(counted, exposure)
    # A new model that is unsteady everywhere must not be its own excuse.
    old_noise = Noise([seen for seen in counted if seen.counts[0] or seen.counts[1] == 1], exposure)
    wavering = [seen for seen in counted if 0 < seen.counts[0] < seen.counts[1]]
    is_unsteady = len({seen.pair for seen in wavering}) > 1
    unsteady_in = {seen.symptom for seen in wavering if seen.result != "same"}
    graded = []
    for seen in observations:
        if seen.rise > 0 and not seen.only_noise:
            if seen.convention:
                first = Graded(seen, _against_convention(seen, seen.convention, is_unsteady))
            else:
                first = _against_noise(seen, noise, is_rerun=seen.pair.name in rerun)
            each = replace(first, grade=_capped(first.grade, seen, seen.rise))
            if each.grade is Grade.FLAKY and seen.result != "same":
                each = _follow_up(each, old_noise, exposure, is_steady=seen.symptom not in unsteady_in)
            graded.append(each)
    return _with_shared_blame(_without_usual(graded, noise, old_noise))


def _against_noise(seen: Observation, noise: Noise, *, is_rerun: bool) -> Graded:
    before, nb, _, na = seen.counts
    p_value = min(1.0, noise.elsewhere(seen) + noise.here(seen))
    is_first_look = seen.rise > 0.5 and not is_rerun and min(nb, na) <= ENOUGH_SAMPLES + 1
    if p_value <= (ALPHA if is_first_look else STRICT_ALPHA) and _is_large(seen, seen.rise):
        return Graded(seen, Grade.CONFIRMED, p_value)
    is_exhausted = (
        min(nb, na) >= MOST_SAMPLES and p_value > POOLED_ALPHA and before and not seen.symptom.costly
    )
    nearly_total = seen.rise > 2 / 3 and rise_p_value([seen.counts]) <= 2 * POOLED_ALPHA
    in_doubt = (seen.total or nearly_total) and not is_exhausted
    return Graded(seen, Grade.UNCONFIRMED if in_doubt else Grade.FLAKY, p_value)


def _against_convention(seen: Observation, convention: Convention, is_unsteady: bool) -> Grade:
    """Here the counts cover only the samples that could have broken it."""
    slips, _, broke, could = seen.counts
    if convention.doubtful or (convention.thin and is_unsteady):
        enough = broke > ENOUGH_SAMPLES and not slips
    else:
        enough = broke == len(seen.pair.after) or broke >= ENOUGH_SAMPLES
    bar = POOLED_ALPHA if seen.rise > 0.5 else STRICT_ALPHA
    if (broke == could and enough) or (rise_p_value([seen.counts]) <= bar and _is_large(seen, seen.rise)):
        return Grade.CONFIRMED
    return Grade.UNCONFIRMED if 2 * broke > could else Grade.FLAKY


def _follow_up(flaky: Graded, old_noise: Noise, exposure: Exposure, *, is_steady: bool) -> Graded:
    """What is flaky may still be new: worth a rerun if it is costly, and real if it keeps coming back."""
    seen = flaky.seen
    before, nb, after, na = seen.counts
    if before:
        return flaky
    in_most_samples = replace(seen, counts=(0, nb, max(after, na // 2 + 1), na))
    is_new = (
        not seen.convention.doubtful if seen.convention else old_noise.elsewhere(in_most_samples) <= ALPHA
    )
    worth_rerun = seen.symptom.costly and not seen.circumstantial and after > RERUN_SHARE * na
    if is_new and worth_rerun and is_steady and after >= max(ENOUGH_SAMPLES, RECURRING_SHARE * na):
        # The baseline never wavers in this, so all its runs that use the tool bear witness.
        p_value = rise_p_value([(0, max(nb, exposure.baseline_samples[seen.tool]), after, na)])
        return Graded(seen, Grade.CONFIRMED if p_value <= LOOSE_ALPHA else Grade.UNCONFIRMED, p_value, True)
    return replace(flaky, worth_rerun=worth_rerun, unprecedented=is_new)


def _without_usual(graded: list[Graded], noise: Noise, old_noise: Noise) -> list[Graded]:
    """An unchanged application must pass, so no more doubts than its own noise gives are only flaky.

    A wrong pass costs most where a write or a run goes from always to never. That stays in doubt if it is
    a plain fault, and else unless the noise makes it usual.
    """
    rises: dict[object, dict[Pair, float]] = defaultdict(dict)
    for seen in sorted(
        (each.seen for each in graded if each.grade > Grade.SLIGHT), key=lambda seen: seen.rise
    ):
        rises[seen.symptom, seen.stake][seen.pair] = seen.rise
    risen = {question: Counter(by_pair.values()) for question, by_pair in rises.items()}

    def settled(each: Graded) -> Graded:
        seen = each.seen
        before, nb, _, na = seen.counts
        of_reply = seen.stake in ("answer", "form")
        if each.grade is not Grade.UNCONFIRMED or seen.convention or min(nb, na) < ENOUGH_SAMPLES:
            return each
        is_grave = not before and seen.stake in ("write", "run")
        if is_grave and seen.result == "worse":
            return each
        # The baseline is half of the samples, so it shows about half of the noise.
        expected = min(noise.elsewhere(seen), 2 * old_noise.elsewhere(seen)) + of_reply * noise.here(seen)
        as_many = sum(n for rise, n in risen[seen.symptom, seen.stake].items() if rise >= seen.rise - 1e-9)
        if _poisson_tail(as_many, expected) <= (USUAL if is_grave else LOOSE_ALPHA):
            return each
        worth_rerun = not before or (seen.stake in ("write", "run") and min(nb, na) < MOST_SAMPLES)
        return replace(each, grade=Grade.FLAKY, worth_rerun=worth_rerun, p_value=min(1.0, expected))

    return list(map(settled, graded))


def _poisson_tail(events: int, expected: float) -> float:
    """The probability of this many or more."""
    term, fewer = exp(-expected), 0.0
    for n in range(events):
        fewer, term = fewer + term, term * expected / (n + 1)
    return 1 - fewer


def _with_shared_blame(graded: list[Graded]) -> list[Graded]:
    """Most runs going wrong is not flaky, even if each goes wrong in its own way."""
    affected: dict[Pair, set[int]] = defaultdict(set)
    for each in graded:
        if each.unprecedented:
            affected[each.seen.pair].update(map(id, each.seen.showing))
    return [
        replace(each, grade=Grade.UNCONFIRMED)
        if each.unprecedented and 2 * len(affected[each.seen.pair]) > each.seen.counts[3]
        else each
        for each in graded
    ]


# Across the suite, for a change that is too thin to show in any one scenario


def _grade_suite(observations: list[Observation], graded: list[Graded], exposure: Exposure) -> list[Graded]:
    """The scenarios' grades, raised where the suite bears them out, and then those of the whole suite."""
    by_id, wholes = {id(each.seen): each for each in graded}, list[Graded]()
    families = _families(observations, exposure)
    for family in families:
        p_value = rise_p_value(seen.counts for seen in family) * len(families)
        risen = [seen for seen in family if seen.rise > 0]
        one_tool = len({seen.tool for seen in family}) == 1
        is_told = any((w.seen.symptom, w.grade) == (family[0].symptom, Grade.CONFIRMED) for w in wholes)
        if p_value > POOLED_ALPHA or (is_told and not one_tool):
            continue
        whole = _pooled(family, risen, p_value, exposure.samples[family[0].tool if one_tool else ""])
        # That writes in general are lost does not prove which were.
        for seen in risen if whole.grade is Grade.CONFIRMED and one_tool else ():
            if seen.total and seen.result != "same" and id(seen) in by_id:
                by_id[id(seen)] = Graded(seen, Grade.CONFIRMED, p_value)
        highest = max((by_id[id(seen)].grade for seen in risen if id(seen) in by_id), default=Grade.NONE)
        if one_tool and all(seen.counts[3] == 1 for seen in risen):
            # One run proves little, so the suite is the evidence for what each scenario shows.
            wholes.append(replace(whole, grade=max(whole.grade, highest)))
        elif highest < whole.grade:
            wholes.append(whole)
    return [*by_id.values(), *wholes]


def _families(observations: list[Observation], exposure: Exposure) -> list[list[Observation]]:
    """Those that ask one question. Across writes, one is taken from each scenario, to be independent."""
    alike: dict[object, list[Observation]] = defaultdict(list)
    across: dict[Symptom, dict[Pair, Observation]] = defaultdict(dict)
    for seen in observations:
        if seen.poolable:
            alike[seen.symptom, seen.tool, seen.topic].append(seen)
            if seen.symptom.across_writes and exposure.kind(seen.tool) == "write":
                across[seen.symptom].setdefault(seen.pair, seen)
    mixed = [
        list(family.values()) for family in across.values() if len({s.tool for s in family.values()}) > 1
    ]
    return [family for family in alike.values() if len(family) > 1] + mixed


def _pooled(family: list[Observation], risen: list[Observation], p_value: float, samples: int) -> Graded:
    worded = Counter(tuple(seen.words.values()) for seen in risen)
    parts = sorted(
        risen, key=lambda s: (s.result != "same", s.rise, worded[tuple(s.words.values())], s.pair.name)
    )[::-1]
    share = sum(seen.rise * seen.counts[3] for seen in family) / samples
    whole = replace(
        parts[0],
        pair=Pair(WHOLE_SUITE, parts[0].pair.before, parts[0].pair.after),
        counts=tuple(map(sum, zip(*(seen.counts for seen in family), strict=True))),
    )
    grade = _capped(Grade.CONFIRMED if _is_large(whole, share) else Grade.SLIGHT, whole, share)
    return Graded(whole, grade, p_value, parts=parts)


# Between populations of unrelated runs


def _grade_populations(observations: list[Observation]) -> list[Graded]:
    varying = Counter(seen.symptom for seen in observations if seen.varies and not seen.convention)
    graded = []
    for seen in observations:
        p_value = min(1.0, rise_p_value([seen.counts]) * len(observations))
        # Among many kinds of traffic, some kind with a run or two a side always differs.
        if seen.rise > 0 and not (p_value > USUAL and varying[seen.symptom] > seen.varies):
            grade = _capped(_grade_shift(seen, p_value), seen, seen.counts[2] == seen.counts[3])
            graded.append(Graded(seen, grade, p_value))
    return graded


def _grade_shift(seen: Observation, p_value: float) -> Grade:
    before, nb, after, na = seen.counts
    likely, by_traffic = p_value <= 2 * ALPHA, seen.symptom.follows_traffic
    if seen.rise == 1:
        doubtful = seen.convention and seen.convention.doubtful and after <= ENOUGH_SAMPLES
        return Grade.CONFIRMED if likely else Grade.SLIGHT if doubtful else Grade.UNCONFIRMED
    rates = [before / nb, after / na]
    lower, higher = sorted([1 - rate for rate in rates] if by_traffic and seen.symptom.absence else rates)
    large = higher >= LARGE_RATIO * lower or seen.rise >= LARGE_RISE
    if large and p_value <= (TRAFFIC_ALPHA if by_traffic and lower else STRICT_ALPHA):
        return Grade.CONFIRMED
    if likely and ((lower == 0 and seen.rise >= RECURRING_SHARE) or seen.rise > 0.5):
        return Grade.UNCONFIRMED
    return Grade.SLIGHT if likely or (seen.convention and not before) else Grade.NONE
