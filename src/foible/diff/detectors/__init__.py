"""The detectors, in the order in which they see a pair and their findings are listed."""

from foible.diff.detector import Detector
from foible.diff.detectors.answers import Answers
from foible.diff.detectors.arguments import Arguments
from foible.diff.detectors.calls import Calls
from foible.diff.detectors.detours import Detours
from foible.diff.detectors.early_writes import EarlyWrites
from foible.diff.detectors.expectations import Expectations
from foible.diff.detectors.loops import Loops
from foible.diff.detectors.order import Order
from foible.diff.detectors.replies import Replies
from foible.diff.detectors.reply_faults import ReplyFaults
from foible.diff.detectors.reply_fields import ReplyFields
from foible.diff.detectors.reply_form import ReplyForm
from foible.diff.detectors.reply_language import ReplyLanguage
from foible.diff.detectors.reply_length import ReplyLength
from foible.diff.detectors.reply_shape import ReplySchema, ReplyShape
from foible.diff.detectors.resources import Resources
from foible.diff.detectors.rules import RuleBreaches
from foible.diff.detectors.runs import Runs
from foible.diff.detectors.scores import Scores
from foible.diff.detectors.setup import Setup
from foible.diff.detectors.unmatched import Unmatched

DETECTORS: list[type[Detector]] = [
    Unmatched,
    Runs,
    Order,
    ReplyFaults,
    ReplySchema,
    ReplyForm,
    ReplyShape,
    ReplyLanguage,
    ReplyFields,
    Answers,
    ReplyLength,
    Replies,
    Setup,
    Detours,
    Calls,
    Loops,
    EarlyWrites,
    Arguments,
    Resources,
    RuleBreaches,
    Expectations,
    Scores,
]


def finding_kinds() -> tuple[str, ...]:
    return tuple(sorted({kind for detector in DETECTORS for kind in detector.kinds}))
