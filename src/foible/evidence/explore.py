"""Defines an exploration's evidence: its answers, coverage curve and cluster tree."""

from typing import Literal

from msgspec import Struct

Status = Literal["answered", "refused", "empty", "failed"]


class AnswerView(Struct, omit_defaults=True):
    text: str
    novelty: float
    """Cosine distance to the nearest earlier answer."""
    wording: str | None = None
    temperature: float | None = None
    label: str | None = None
    status: Status = "answered"
    """Only an answer that is "answered" has a novelty and a cluster."""


class CoveragePoint(Struct):
    answers: int
    unseen: float
    unseen_upper: float


class ClusterView(Struct):
    members: list[int]
    words: list[str]
    typical: int


class Merge(Struct):
    """A row of a SciPy linkage: below len(leaves) a side is a leaf, else an earlier merge."""

    left: int
    right: int
    height: float


class LabelDistances(Struct):
    """Each answer's distance to the nearest one with the same label, and with another."""

    label: str
    within: list[float]
    between: list[float]


class ExploreEvidence(Struct, tag="explore"):
    """Every index is a position in `answers`."""

    question: str
    answers: list[AnswerView]
    coverage_curve: list[CoveragePoint]
    unseen_target: float
    levels: list[list[ClusterView]]
    """Cuts of the tree, coarsest first."""
    suggested_level: int
    leaves: list[int]
    """For each leaf of the tree, its cluster's position in the finest level."""
    merges: list[Merge]
    label_distances: list[LabelDistances] = []
