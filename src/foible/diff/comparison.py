"""How the two sides of a scenario compare, who says so, and what a person or a judge is shown of it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from msgspec import Struct

from foible.report import STAKES, Example, Outcome, StakeName
from foible.trace.run import Run

_GRAVEST_FIRST = ("worse", "different", "unknown")


class Grade(IntEnum):
    """How sure it is that something changed."""

    NONE = 0
    FLAKY = 1
    """In too few runs to tell from noise."""
    SLIGHT = 2
    """Real, but harmless, small or circumstantial."""
    UNCONFIRMED = 3
    CONFIRMED = 4


class Change(Struct, frozen=True, gc=False):
    """Something that changed, in words. The policy makes a finding of it."""

    kind: str
    run: str
    subject: str
    cause: str
    message: str
    result: Outcome = "same"
    """What it makes of its scenario, if it is real."""
    grade: Grade = Grade.SLIGHT
    stake: StakeName = "route"
    by: str = "exact"
    minor: bool = False
    """The baseline does it too, or it is only there to be known."""
    detail: dict[str, Any] = {}
    examples: Sequence[Example] = ()
    notes: Sequence[str] = ()
    next_step: str = ""
    rate: str | None = None
    worth_rerun: bool = False
    unprecedented: bool = False
    """It is flaky, and yet nothing in the baseline gave reason to expect it."""
    vouches_for: tuple[str, ...] = ()
    """Where an improvement makes any difference welcome: stakes, or a tool and one of its arguments."""
    showing: Sequence[Run] = ()
    """The new runs that show it."""
    unseen: bool = False
    """It lies in what a judge cannot be shown."""

    @property
    def decides(self) -> bool:
        return self.result != "same" and self.grade >= Grade.UNCONFIRMED

    @property
    def stops(self) -> bool:
        return self.decides and self.result != "better"


def unread_runs(name: str, cause: str, message: str, *, stake: StakeName, next_step: str) -> Change:
    """The runs could not be compared, so they do not pass."""
    return Change(
        "run_unread",
        name,
        "run",
        cause,
        message,
        "unknown",
        Grade.CONFIRMED,
        stake,
        detail={"needs": "runs"},
        next_step=next_step,
        unseen=True,
    )


class Comparison(Struct, frozen=True, gc=False):
    result: Outcome
    """Of the new side."""
    by: str
    """The comparator that decided, such as review, rules, exact, judge or words."""
    why: str = ""
    tied: bool = False
    """Whatever changed, both sides are known to be as good as each other."""


_EQUAL = Comparison("same", "exact", "nothing differs in what was compared")
_NOISE = Comparison("same", "variation", "the runs differ no more than this application's runs usually do")


def compare(changes: Sequence[Change], said: Sequence[Comparison]) -> Comparison:
    """What the runs alone show. `said` is what comparators found to agree, in the order of the chain."""
    changes = [change for change in changes if change.result != "same"]
    if not changes and not said:
        return _EQUAL
    deciding = [change for change in changes if change.decides]
    if standing := [change for change in deciding if change.stops and not is_vouched_for(change, deciding)]:
        gravest = min(
            standing, key=lambda c: (_GRAVEST_FIRST.index(c.result), -c.grade, STAKES.index(c.stake))
        )
        in_doubt = gravest.result == "different" and gravest.grade is Grade.UNCONFIRMED
        tied = gravest.result != "worse" and any(each.tied for each in said)
        return Comparison("unknown" if in_doubt else gravest.result, gravest.by, gravest.cause, tied)
    if better := next((change for change in deciding if change.result == "better"), None):
        return Comparison("better", better.by, better.cause)
    flaky = [c for c in changes if c.grade is Grade.FLAKY and c.result != "better"]
    if odd := next((change for change in flaky if change.unprecedented), None):
        return Comparison("unknown", odd.by, f"{odd.message}, which is too few to tell from noise")
    return _NOISE if flaky else next((each for each in said if each.result == "same"), _EQUAL)


def is_vouched_for(change: Change, among: Sequence[Change]) -> bool:
    vouched = {part for other in among if other.decides for part in other.vouches_for}
    passed = change.detail.get("after") if change.kind == "tool_args_changed" else None
    paths = passed if type(passed) is dict else [change.kind]
    return change.stake in vouched or vouched.issuperset(f"{change.subject} {path}" for path in paths)


class Variant(Struct, frozen=True):
    """One outcome that a side of a scenario came to."""

    digest: str
    """Equal for runs with the same outcome, in any trace and any release."""
    run: Run
    """One of the runs that came to it."""
    samples: int


class Difference(Struct, frozen=True):
    """A scenario whose outcome changed, as it is put to a person or a judge."""

    scenario: str
    input: str
    """A digest of what the application was asked."""
    before: tuple[Variant, ...]
    after: tuple[Variant, ...]
    """The commonest first. Of the new side, only those that differ from the baseline."""
    comparison: Comparison
    """What the runs alone show."""
    cause: str
    """Like differences share it."""
    changes_writes: bool
    unseen: bool = False
    """Some of what differs cannot be shown to a judge, so only a person can rule."""
