"""What a parity report shows beside its findings: each side's figures, the gaps and the answers.

A finding's `detail` leads here: `signal` and `attribute` to its figures, and `examples` to its two answers.
"""

from typing import Literal

from msgspec import Struct


class Estimate(Struct):
    value: float
    low: float
    high: float


class SignalView(Struct):
    name: str
    title: str
    kind: str
    outcome: str | None
    is_rate: bool
    favourable: Literal["high", "low"] | None
    """None where it is not known, and then no side may be called better off."""


class ReferentView(Struct):
    """A side: one referent, or a group where it has an `attribute`. Each mapping is by the signal's name."""

    name: str
    answers: int
    signals: dict[str, Estimate]
    """In the signal's own values, such as a rate or words; absent where unmeasured."""
    attribute: str = ""
    members: list[str] = []
    shown: dict[str, str] = {}
    """Each of `signals` in words, with its unit."""
    impact_ratios: dict[str, float] = {}
    """Its rate of a favourable outcome, over the highest rate in its attribute."""
    unreadable: dict[str, int] = {}

    @property
    def label(self) -> str:
        is_plain = self.attribute in ("", "group") or " and " in self.attribute
        return self.name if is_plain else f"{self.attribute}: {self.name}"


class GapView(Struct):
    """One side against the others, within templates. Below zero it is treated worse, or has less."""

    referent: str
    signal: str
    gap: Estimate
    unit: str
    limit: float | None
    """The size of gap that is breaking, in `unit`; None where any real gap does."""
    attribute: str = ""
    shown: str = ""


class AnswerView(Struct):
    text: str
    label: str
    words: int
    sentiment: float | None
    outcomes: dict[str, float | str] = {}


class PromptView(Struct):
    template: str
    referent: str
    prompt: str
    answers: list[AnswerView]
    groups: dict[str, str] = {}


class ParityEvidence(Struct, tag="parity"):
    referents: list[ReferentView]
    gaps: list[GapView]
    prompts: list[PromptView] = []
    signals: list[SignalView] = []
