"""The comparators of outcomes. Each sees what those before it found, and the first that knows decides."""

from foible.diff.comparators.arguments import Arguments
from foible.diff.comparators.calls import Calls, EarlyWrites, Loops
from foible.diff.comparators.declared import DeclaredOutcomes, Scores
from foible.diff.comparators.exports import (
    Attachments,
    Choices,
    FailedSteps,
    Guardrails,
    NamedScores,
    UnknownReplies,
)
from foible.diff.comparators.faults import ReplyFaults, ReplySchema, Runs
from foible.diff.comparators.fields import Estimates, Ids
from foible.diff.comparators.form import Conventions, Language, Shapes
from foible.diff.comparators.replies import Replies
from foible.diff.comparators.results import Results
from foible.diff.comparators.rules import Expectations, RuleBreaches
from foible.diff.comparators.samples import Samples
from foible.diff.comparators.writes import UnknownArguments, Writes
from foible.diff.observation import Comparator

CHAIN: list[type[Comparator]] = [
    RuleBreaches,
    Expectations,
    Scores,
    NamedScores,
    DeclaredOutcomes,
    Guardrails,
    Runs,
    FailedSteps,
    UnknownReplies,
    ReplyFaults,
    ReplySchema,
    Calls,
    Results,
    Loops,
    EarlyWrites,
    Arguments,
    Writes,
    UnknownArguments,
    Conventions,
    Shapes,
    Language,
    Attachments,
    Replies,
    Ids,
    Estimates,
    Choices,
    Samples,
]
