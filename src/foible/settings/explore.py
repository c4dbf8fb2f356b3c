"""The settings of foible explore."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from foible.ask.model import Model
from foible.data.in_memory import FileOrData
from foible.explore.settings import Review, Sampling, given_questions
from foible.messages.spelling import setting
from foible.options import option
from foible.options.values import MODEL, SHARE, SWITCH, answers, or_in_memory, path, text, whole
from foible.settings.asking import AnswersSettings
from foible.trace.read import StrPath


@dataclass(frozen=True)
class ExploreSettings(Sampling, AnswersSettings):
    question: str | None = option(None, text(), "What to ask.", flag=False)
    _: KW_ONLY
    questions: FileOrData | None = option(
        None,
        or_in_memory(path(), "questions", given_questions),
        "A text file of questions, one a line, each with any wordings indented below it.",
        excludes="question wordings",
    )
    unseen: float = option(Review.unseen, SHARE, "Stop when at most this much is unseen.", shown="10%")
    unseen_claims: float | None = option(
        None, SHARE, "Stop when at most this share of an answer's claims would be new, in place of that."
    )
    look_for: str | None = option(
        None, text(), "Show what is closest to this, and sample while that improves."
    )
    baseline: FileOrData | None = option(
        None,
        answers("baseline", "TRACE"),
        "Earlier answers: report what is new, gone, or said more or less often.",
    )
    strict: bool = option(
        False, SWITCH, "Fail on a contradiction, a stray refusal, an empty answer or a judge's objection."
    )
    odd: int | None = option(
        None,
        whole(1, 1000),
        "List so many of the oddest sentences, however ordinary.",
        shown="those worth reading",
    )
    clusters: int | None = option(
        None, whole(1, 1000), "Cut the tree into so many clusters.", shown="suggested"
    )
    judge: str | Model | None = option(
        None, MODEL, "Have a model say which rare claims are false or harmful."
    )
    encoder: str | None = option(
        None, text("ID_OR_FOLDER"), "Another sentence encoder, from the hub or a folder."
    )
    label_column: str | None = option(
        None, text("COLUMN"), "Check the encoder on known categories.", contract=False, needs="from_file"
    )
    csv: StrPath | None = option(
        None,
        path(kind="output"),
        "Also write every answer with its clusters, novelty and flags.",
        contract=False,
    )
    sampling: Sampling | None = None
    """Several of these settings as one value."""

    def __post_init__(self) -> None:
        if self.sampling:
            for name in self.sampling.given().keys() - self.given().keys():
                object.__setattr__(self, name, getattr(self.sampling, name))
        super().__post_init__()

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        yield from super().conflicts(given)
        has_question = str(given.get("question", "")).strip() or given.keys() & {"questions", "from_file"}
        if "model" in given and not has_question:
            yield "question", f"give the {setting('question')} to ask the model."
        if not str(given.get("look_for", "unset")).strip():
            remedy = "Give a few words, or a sentence like the one you fear."
            yield "look_for", f"{setting('look_for')} is empty. {remedy}"

    @property
    def review(self) -> Review:
        shared = {name: getattr(self, name) for name in Review.__dataclass_fields__}
        if self.model is None:
            shared["max_runs"] = None
        return Review(**shared)
