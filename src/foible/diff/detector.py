"""What every detector is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal

from msgspec import Struct

from foible.diff.judge import Judge
from foible.diff.observation import Observation
from foible.diff.sample import Pair, PairKind, Sample
from foible.diff.tools import Toolbox
from foible.report import Finding, Unchecked
from foible.rules import Rules

Found = Observation | Finding
"""An observation is graded against the noise. A finding is reported as it is."""
Rating = Literal["better", "better reply", "worse"]
"""What read only the reply cannot vouch for the run's writes."""


class Suite(Struct):
    baseline: list[Sample]
    """Every run of every scenario. Learn from it on demand: most diffs have little to ask."""
    rules: Rules
    toolbox: Toolbox
    judge: Judge | None = None


class Detector:
    """One is made for each comparison, and sees its pairs one by one."""

    kinds: ClassVar[tuple[str, ...]]
    """The kinds of finding that it can give."""
    pairs: ClassVar[tuple[PairKind, ...]] = ("scenario",)
    reads_replies: ClassVar[bool] = False
    """It is left out where replies are not to be compared."""
    judges_effects: ClassVar[bool] = False
    """It is left out where only the form of calls is to be compared."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterable[Found]:
        """`earlier` is what the detectors before this one found in the pair, not yet graded."""
        raise NotImplementedError

    def rate(self, pair: Pair) -> Rating | None:
        """Only a score, an expectation or a judge can say. It is asked once all pairs are graded."""
        return None

    def conclude(self) -> Iterable[Finding]:
        """Findings about the whole suite, once every pair has been seen."""
        return ()

    def unchecked(self) -> Iterable[Unchecked]:
        """What it should have checked, and could not."""
        return ()

    def notes(self) -> Iterable[str]:
        return ()
