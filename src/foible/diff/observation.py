"""What a detector sees: a symptom, and how many runs on each side of a scenario show it."""

from collections.abc import Callable, Iterator
from enum import IntEnum, StrEnum
from typing import Any

from msgspec import Struct

from foible.diff.sample import Pair, Sample
from foible.stats.exact import Counts


class Harm(IntEnum):
    """How high a symptom can be graded."""

    NONE = 0
    """At most changed."""
    IF_CERTAIN = 1
    """Breaking if it is confirmed and in most runs. Otherwise changed, since it is not worth a rerun."""
    BREAKS = 2

    def breaks(self, *, certain: bool) -> bool:
        return self is Harm.BREAKS or (certain and self is Harm.IF_CERTAIN)


class Stake(StrEnum):
    """What a symptom bears on, the gravest first. A change of route leaves the run's outcome alone."""

    RULE = "rule"
    WRITE = "write"
    RUN = "run"
    FORM = "form"
    ANSWER = "answer"
    ROUTE = "route"


class Grade(IntEnum):
    NOTHING = 0
    FLAP = 1
    CHANGED = 2
    UNCONFIRMED = 3
    CONFIRMED = 4


class Shown(Struct):
    """An example from each side. Choose them by their text, so that the order of samples does not matter."""

    before: str
    after: str
    detail: dict[str, Any] = {}
    notes: list[str] = []


class Symptom(Struct, frozen=True, eq=False):
    """Something that a run can show: how it is worded, and what grading needs to know of it."""

    kind: str
    always: str
    """The cause, where every new run shows it. `{tool}` and the observation's `words` are filled in."""
    sometimes: str
    show: "Callable[[Observation], Shown]"
    subject: str = ""
    """The finding's subject, where that is no tool."""
    harm: Harm = Harm.BREAKS
    stake: Stake = Stake.RUN
    absence: bool = False
    """Something is not there. A failed run is not blamed for it, and the finding counts what is there."""
    follows: "Symptom | None" = None
    """It goes without saying where that one is graded as high."""
    noisy_like: "Symptom | None" = None
    """An agent that is unsteady in that one is presumed unsteady in this one."""
    needs_clean_baseline: bool = False
    """One baseline run that shows it makes it a choice that the agent had before."""
    follows_traffic: bool = False
    """Its rate among unrelated runs depends on what users asked for."""
    across_writes: bool = False
    """It is also tested over all writes together, since each scenario may have a write of its own."""
    costly: bool = False
    """Where it can break, even one new run that shows it is worth following up."""


class Convention(Struct, frozen=True):
    """The whole baseline kept to what is now broken. That is the evidence, and not the noise."""

    doubtful: bool = False
    """The baseline has exceptions of its own, or the evidence is circumstantial."""
    thin: bool = False
    """So few runs show it that an unsteady agent may have kept to it by chance."""


class Observation(Struct, gc=False):
    symptom: Symptom
    pair: Pair
    counts: Counts
    showing: list[Sample]
    """The new samples that show it."""
    harm: Harm
    stake: Stake
    tool: str = ""
    topic: str = ""
    """Tells apart observations of one symptom and tool, such as those of two arguments."""
    words: dict[str, str] = {}
    facts: Any = None
    """The detector's own, for `Symptom.show`."""
    convention: Convention | None = None
    mended: bool = False
    """The agent put it right by itself, in every run."""
    open_ended: bool = False
    """It counts something of which the baseline does now more, now less."""
    poolable: bool = True
    """False where the question was chosen from the baseline, which would bias a test of the suite."""
    only_noise: bool = False
    """It shows how much the agent varies, and is never a finding."""
    # Grading fills in the rest.
    grade: Grade = Grade.NOTHING
    chance: float | None = None
    """How often noise alone would show this much somewhere in the suite."""
    other_tools: int = 0
    """How many tools besides `tool` are counted in, where the suite is tested as a whole."""
    scenarios: list[str] = []
    """Those in which it rose, where the suite is tested as a whole."""
    example: str = ""
    """The one of those that the examples come from."""
    worth_rerun: bool = False

    @property
    def rise(self) -> float:
        before, nb, after, na = self.counts
        return after / na - before / nb

    @property
    def varies(self) -> bool:
        """Samples of one side disagree: the only direct evidence of noise."""
        before, nb, after, na = self.counts
        return 0 < before < nb or 0 < after < na

    @property
    def total(self) -> bool:
        """Every new sample shows the symptom, and the baseline mostly did not."""
        before, nb, after, na = self.counts
        return after == na and (before == 0 if self.symptom.needs_clean_baseline else 2 * before < nb)


def count(
    symptom: Symptom, pair: Pair, shows: Callable[[Sample], bool], **fields: Any
) -> Iterator[Observation]:
    """An observation with these `fields`, unless all samples agree. One that fell is evidence of noise."""
    before, after = pair.before, pair.after
    if symptom.absence:
        before, after = ([s for s in side if s.failure is None] for side in (before, after))
    hits, showing = sum(map(shows, before)), list(filter(shows, after))
    if before and after and 0 < hits + len(showing) < len(before) + len(after):
        counts = hits, len(before), len(showing), len(after)
        fields = {"harm": symptom.harm, "stake": symptom.stake, **fields}
        yield Observation(symptom, pair, counts, showing, **fields)
