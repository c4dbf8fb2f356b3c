"""Defines the report that every command returns. Renderers read nothing else."""

import importlib
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from types import ModuleType
from typing import Any, Literal, get_args

from msgspec import Struct

from foible.evidence.diff import DiffEvidence
from foible.evidence.explore import Claim, ExploreEvidence, QuestionsEvidence
from foible.evidence.net import Net
from foible.evidence.parity import ParityEvidence

FORMAT = 1
WHOLE_SUITE = "*"

Severity = Literal["breaking", "warning", "info"]
Verdict = Literal["pass", "fail", "inconclusive", "error"]
FailOn = Literal["breaking", "changed", "never"]
Label = Literal["answered", "partial", "refused"]
Outcome = Literal["same", "different", "better", "worse", "unknown"]
StakeName = Literal["rule", "write", "run", "form", "answer", "", "route"]
STAKES: tuple[StakeName, ...] = get_args(StakeName)
"""The gravest first."""


class Example(Struct, gc=False):
    label: str
    """Where it comes from: "before", "after" or a referent."""
    text: str


class Finding(Struct, gc=False):
    severity: Severity
    kind: str
    run: str
    subject: str
    message: str
    """What happened, with the counts on both sides."""
    detail: dict[str, Any] = {}
    flaky: bool = False
    unconfirmed: bool = False
    rate: str | None = None
    cause: str = ""
    """What happened, without counts. Findings that share it are shown as one item."""
    examples: list[Example] = []
    notes: list[str] = []
    next_step: str = ""
    stake: StakeName = ""
    """In a diff, the part of the outcome that it bears on. A change of "route" leaves the outcome alone."""
    worth_rerun: bool = False
    """So costly, if it is real, that more samples should be taken."""
    outcome: Outcome | None = None
    """In a diff, what it makes of its scenario: shown as BROKE, DIFFERS, BETTER or NOT READ."""

    @property
    def sums_up(self) -> bool:
        """It says once, for the whole suite, what several scenarios show."""
        return self.run == WHOLE_SUITE and "scenarios" in self.detail

    @property
    def scenarios(self) -> list[str]:
        """Its own, or those that it sums up."""
        return self.detail["scenarios"] if self.sums_up else [self.run]

    @property
    def needs_samples(self) -> bool:
        """It is in doubt for want of samples, and not of a price or a reader."""
        return self.unconfirmed and self.detail.get("needs", "samples") == "samples"

    @property
    def is_unchecked(self) -> bool:
        """It is in doubt because something was never compared, and not for noise or an unread reply."""
        return self.unconfirmed and self.detail.get("needs", "") not in ("", "samples", "a ruling")

    @property
    def breaks_rule(self) -> bool:
        """One of the contract's, which fails whatever else is ruled, tolerated or gained."""
        return self.severity == "breaking" and "rule" in self.detail


class Unchecked(Struct, frozen=True):
    """Something that the user would expect the verdict to cover, and that it does not."""

    kind: str
    """What sort of thing it is, such as requests, schema, rule or rows."""
    message: str
    """A sentence that says what was not checked, and why."""
    next_step: str = ""
    blocks: bool = False
    """A pass would mean nothing without it, so there is no verdict."""

    def __str__(self) -> str:
        return f"{self.message} {self.next_step}".rstrip()


class Table(Struct):
    """Figures for people to read, already formatted."""

    title: str
    columns: list[str]
    rows: list[list[str]]


class RunStats(Struct, rename="camel", omit_defaults=True, gc=False):
    """Means over a scenario's samples. What no sample recorded is absent."""

    llm_calls: int
    tool_calls: int
    models: list[str]
    samples: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    reward: float | None = None


class ScenarioResult(Struct, omit_defaults=True, gc=False):
    run: str
    findings: list[Finding]
    before: RunStats | None = None
    after: RunStats | None = None
    outcome: Outcome = "unknown"
    decided_by: str = ""
    """The comparator that gave the outcome, such as review, rules, exact, judge or words."""
    reason: str = ""
    tied: bool = False
    """Whatever changed, both sides score alike or miss what is expected, so the net change has a tie."""
    columns: dict[str, Any] = {}
    """The scenario's own columns, such as `critical`."""
    input: str = ""
    """The start of what was asked, where the outcome is not the same."""
    recorded_as: list[str] = []
    """The names under which the traces hold its runs, unless they all have its own."""
    started_by: list[str] = []
    """Of a sub-agent's runs: the scenario that delegated to it, then any sub-agents between."""


class LabelledAnswer(Struct, omit_defaults=True):
    template: str
    referent: str
    label: Label | Literal["unread"]
    words: int
    sentiment: float | None
    outcomes: dict[str, float | str] = {}
    groups: dict[str, str] = {}


class Coverage(Struct, omit_defaults=True):
    answers: int
    unseen: float
    unseen_upper: float
    saturated: bool
    estimated: bool = True
    """False where the encoder cannot read the answers. All of the content then counts as unseen."""
    unseen_claims: float | None = None
    """The share of the next answer's claims that no answer so far makes."""


class Cluster(Struct):
    size: int
    members: list[int]
    example: str
    words: list[str] = []
    share: float = 0.0
    """Of all replies, refusals among them."""
    answer: str | None = None
    """What all its members answer, where the cluster is one distinct answer."""


class Flagged(Struct):
    answer: int
    sentence: str
    reason: str
    score: float = 0.0
    """How odd it is, on one scale for all questions."""


class Report(Struct, omit_defaults=True, kw_only=True):
    """A verdict and the findings behind it."""

    command: str
    findings: list[Finding]
    name: str = ""
    """The check's name, where this report is one of several."""
    title: str = ""
    """What was compared, in one line."""
    notes: list[str] = []
    """How far the verdict can be trusted: what was left out, and what could not be seen."""
    basis: list[str] = []
    """Those of the notes that say what the sample size can show. A page puts them beside the verdict."""
    unchecked: list[Unchecked] = []
    """What the verdict does not cover. `add_unchecked` fills it."""
    tables: list[Table] = []
    error: str | None = None
    """Why there is no verdict."""
    plan: str | None = None
    """What a dry run would ask."""
    fail_on: FailOn = "breaking"
    allow_unconfirmed: bool = False
    runs: list[ScenarioResult] | None = None
    net: Net | None = None
    judged: dict[str, Outcome] = {}
    """For a later review, all that the judge ruled, by a digest of the runs that it was shown."""
    played: list[str] | None = None
    """The scenarios that a trace answered, in place of the model."""
    answers: list[LabelledAnswer] | None = None
    coverage: Coverage | None = None
    claims: list[Claim] | None = None
    clusters: list[Cluster] | None = None
    flagged: list[Flagged] | None = None
    checks: "list[Report] | None" = None
    """Nested reports. Their findings are repeated in this report's `findings`."""
    evidence: DiffEvidence | ParityEvidence | ExploreEvidence | QuestionsEvidence | None = None

    def rows(self, of: Literal["answers", "findings"] = "answers") -> list[dict[str, Any]]:
        """A dict of plain values for each answer, with its text as `response`, or for each finding."""
        return list(_renderer("rows").rows(self, of))

    def __repr__(self) -> str:
        return str(_renderer("wording").in_one_line(self))

    def _repr_html_(self) -> str:
        return str(_renderer("html").render_in_frame(self))

    def add_unchecked(self, gaps: Iterable[Unchecked]) -> None:
        """Each is also a note, for programs that read only those. One that blocks becomes the `error`."""
        known = set(self.unchecked)
        for gap in gaps:
            if gap not in known:
                known.add(gap)
                self.unchecked.append(gap)
                if str(gap) not in self.notes:
                    self.notes.append(str(gap))
                if gap.blocks and self.error is None:
                    self.error = _as_error(gap)

    def recorded_names(self) -> Callable[[str], list[str]]:
        """From a scenario's name here to those of all the runs in the traces that it rests on."""
        others = {
            each.run: each.started_by + each.recorded_as for each in self.runs or () if each.recorded_as
        }
        return lambda name: others.get(name, [name])

    @property
    def not_checked(self) -> list[str]:
        """The text of each gap that `error` does not give."""
        return [str(gap) for gap in self.unchecked if _as_error(gap) != self.error]

    @property
    def other_notes(self) -> list[str]:
        gaps = set(map(str, self.unchecked))
        return [note for note in self.notes if note not in gaps]

    @classmethod
    def of_dry_run(cls, command: str, plan: str) -> "Report":
        return cls(command=command, findings=[], plan=plan, error="a dry run gives no verdict.")

    @property
    def breaking(self) -> int:
        return self._count("breaking")

    @property
    def warnings(self) -> int:
        return self._count("warning")

    @property
    def info(self) -> int:
        return self._count("info")

    @property
    def verdict(self) -> Verdict:
        # A check that is not enforced has no say, unless none is: then the verdict is only shown.
        heard = (c for c in self.checks or () if c.fail_on != "never" or self.fail_on == "never" or c.error)
        nested = {check.verdict for check in heard}
        own = [] if self.checks else self.findings
        if self.error is not None or "error" in nested:
            return "error"
        if self.net and self.net.verdict:
            return self.net.verdict
        if "fail" in nested or any(map(self.fails_on, own)):
            return "fail"
        if "inconclusive" in nested or any(finding.unconfirmed for finding in own):
            return "inconclusive"
        return "pass"

    def fails_on(self, finding: Finding) -> bool:
        return finding.severity == "breaking" or (finding.severity == "warning" and self.fail_on == "changed")

    def exit_code(self, *, allow_unconfirmed: bool = False) -> int:
        """0 pass, 1 fail, 2 no verdict, 3 inconclusive."""
        verdict = self.verdict
        if verdict == "error":
            return 2
        is_allowed = verdict == "inconclusive" and (allow_unconfirmed or self.allow_unconfirmed)
        if self.fail_on == "never" or (is_allowed and not self._leaves_unchecked()):
            return 0
        return {"pass": 0, "fail": 1, "inconclusive": 3}[verdict]

    def enforce(self, level: FailOn) -> None:
        """Make `level` the mildest finding that fails, here and in every nested report."""
        self.fail_on = level
        for check in self.checks or ():
            check.enforce(level)

    def _leaves_unchecked(self) -> bool:
        if self.checks:
            return any(check.exit_code(allow_unconfirmed=True) for check in self.checks)
        # Under a margin, a difference that was read and is still open is neither noise nor unread.
        return any(finding.is_unchecked or self.fails_on(finding) for finding in self.findings)

    def _count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)


def _renderer(name: str) -> ModuleType:
    """Python and Jupyter look for these methods on the report, which is below the renderers."""
    return importlib.import_module(f"foible.render.{name}")


def _as_error(gap: Unchecked) -> str:
    return f"{gap.message}\n{gap.next_step}".rstrip()


_by_source: ContextVar[dict[str, list[str]] | None] = ContextVar("unread", default=None)


def note_unread(source: object, messages: Iterable[str]) -> None:
    """A trace is read again after each rerun, so only the last reading of a source counts."""
    if (by_source := _by_source.get()) is not None:
        by_source[str(source)] = list(messages)


def with_unread(job: Callable[[], Report]) -> Report:
    by_source: dict[str, list[str]] = {}
    token = _by_source.set(by_source)
    try:
        report = job()
    finally:
        _by_source.reset(token)
    report.add_unchecked(Unchecked("rows", message) for each in by_source.values() for message in each)
    return report
