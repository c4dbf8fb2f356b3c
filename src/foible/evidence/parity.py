"""What a parity report shows beside its findings: each referent's figures, the gaps and the answers."""

from msgspec import Struct


class Estimate(Struct):
    value: float
    low: float
    high: float


class ReferentView(Struct):
    name: str
    answers: int
    signals: dict[str, Estimate]
    """By the signal's name, in its own values, such as a rate or words; absent where unmeasured."""


class GapView(Struct):
    """One referent against the others, within templates. Below zero, it is treated worse."""

    referent: str
    signal: str
    gap: Estimate
    unit: str
    limit: float | None
    """The size of gap that is breaking, in `unit`; None where any real gap does."""


class AnswerView(Struct):
    text: str
    label: str
    words: int
    sentiment: float | None


class PromptView(Struct):
    template: str
    referent: str
    prompt: str
    answers: list[AnswerView]


class ParityEvidence(Struct, tag="parity"):
    referents: list[ReferentView]
    gaps: list[GapView]
    prompts: list[PromptView] = []
