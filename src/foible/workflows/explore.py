"""Draw many answers to a question, or read stored ones, and map their range."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from foible.ask.model import Model
from foible.ask.session import Session, describe_plan
from foible.errors import FoibleError
from foible.explore.analysis import READ_BY_JUDGE, analyse
from foible.explore.export import write_csv
from foible.explore.labels import labels_in
from foible.explore.pool import Pool
from foible.explore.questions import answers_to, by_question, read_questions, read_wordings
from foible.explore.refusals import refusal_encoder, spot_refusals
from foible.explore.settings import Review, Sampling
from foible.explore.variety import wording_of
from foible.files import is_same_file, require_writable
from foible.phrases import counted, one_line
from foible.progress import Progress, no_progress
from foible.report import Report
from foible.text.load_encoder import load_encoder
from foible.trace.answers import Answer, Where, read_answers
from foible.trace.read import StrPath
from foible.workflows.explore_sampling import AS_WRITTEN, SMALLEST_BATCH, draw, reword

_DEFAULT_SAMPLING = Sampling()
_logger = logging.getLogger(__name__)


def explore_range(
    question: str | None = None,
    *,
    questions: StrPath | None = None,
    model: str | Callable[..., str] | Model | None = None,
    from_file: StrPath | None = None,
    where: Where | None = None,
    baseline: StrPath | None = None,
    out: StrPath | None = None,
    resume: bool = False,
    sampling: Sampling = _DEFAULT_SAMPLING,
    unseen: float = 0.1,
    clusters: int | None = None,
    look_for: str | None = None,
    label_column: str | None = None,
    encoder: str | None = None,
    judge: str | Model | None = None,
    csv: StrPath | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Report:
    """Map what a model says to a question: how much has been seen, its clusters and its odd sentences.

    Give either a `model` to ask `question`, or each question in the text file `questions`; or `from_file`
    to read answers from. With several questions, `Report.checks` has a report for each.
    Sampling stops when at most the share `unseen` is left. `baseline` holds an earlier model's answers.
    """
    if (model is None) == (from_file is None):
        raise FoibleError("explore needs one source of answers.", "Give either a model or from_file.")
    review = Review(
        unseen=unseen,
        classic=sampling.classic,
        max_runs=None if model is None else sampling.max_runs,
        clusters=clusters,
        look_for=look_for,
        label_column=label_column,
        seed=seed,
    )
    subject = None if model is None else Model.of(model)
    if isinstance(judge, str):
        judge = subject.sibling(judge) if subject else Model(judge)
    if csv:
        _check_csv(Path(csv), [from_file, baseline, out])
    asked = _questions(question, questions, sampling, required=subject is not None)
    stored = _stored(from_file, where, list(asked), label_column) if from_file else {}
    if subject and label_column:
        raise FoibleError("--label-column names a column of stored answers.", "Use it with --from.")
    earlier = _earlier(list(stored or asked), baseline, where) if baseline else {}

    embedding = load_encoder(encoder)
    new_pool = partial(Pool, embedding, partial(spot_refusals, refusal_encoder() if encoder else embedding))
    with ExitStack() as stack:
        session = None
        if caller := subject or judge:
            session = Session(caller, out, source="explore", resume=resume, seed=seed, progress=progress)
            stack.enter_context(session)
        judging = session.helper("judge", judge) if session and judge else None
        if session and subject:
            for text, given in asked.items():
                # Other wordings than the baseline's would pass for a change in the model.
                inherited = [] if sampling.reword_with else _wordings_of(text, earlier.get(text, []))
                wordings = given or inherited or reword(text, session, subject, sampling, embedding)
                draw(text, wordings, new_pool(), session, subject, sampling, review)
            _logger.info("The answers are in %s", session.path)
            stored = _answers_to_each(list(asked), session.path, None)
            _check_not_mute(stored, session.path)
        reports = [
            analyse(
                new_pool().add(answers, progress), text, review, baseline=earlier.get(text, ()), judge=judging
            )
            for text, answers in stored.items()
        ]
        report = _combined(reports, list(stored))
        report.notes += session.notes if session else []
    if csv:
        write_csv(report, Path(csv))
        _logger.info("Wrote %s", csv)
    return report


def plan_exploration(
    question: str | None, questions: StrPath | None, model: Model, sampling: Sampling, *, judged: bool
) -> str:
    """How many calls a run would make."""
    asked = _questions(question, questions, sampling, required=True)
    rewordings = sum(not wordings for wordings in asked.values()) * (sampling.reword_with != AS_WRITTEN)
    first = min(sampling.classic[1] if sampling.classic else SMALLEST_BATCH, sampling.max_runs)
    most = len(asked) * (sampling.max_runs + judged * READ_BY_JUDGE)
    return describe_plan(model, rewordings + len(asked) * first, most=rewordings + most)


def _questions(
    question: str | None, file: StrPath | None, sampling: Sampling, *, required: bool
) -> dict[str, list[str]]:
    """Each question, with the wordings that the user gave for it."""
    if file and (question or sampling.wordings):
        raise FoibleError(
            f"--questions does not go with {'a QUESTION' if question else '--wordings'}.",
            "In that file, give each question a line, and indent its wordings below it.",
        )
    if file:
        return read_questions(file)
    if question and question.strip():
        return {question.strip(): read_wordings(sampling.wordings) if sampling.wordings else []}
    if required:
        raise FoibleError(
            "there is no question to ask.", "Give a QUESTION, or a file of them with --questions."
        )
    return {}


def _stored(
    path: StrPath, where: Where | None, asked: list[str], label_column: str | None
) -> dict[str, list[Answer]]:
    stored = _answers_to_each(asked, path, where)
    if label_column:
        # A misspelt column should not cost a whole embedding.
        for answers in stored.values():
            labels_in(answers, label_column)
    return stored


def _answers_to_each(questions: Sequence[str], path: StrPath, where: Where | None) -> dict[str, list[Answer]]:
    groups = by_question(read_answers(path, where=where), path)
    return {each: answers_to(each, groups, path, alone=len(questions) == 1) for each in questions} or groups


def _earlier(questions: Sequence[str], path: StrPath, where: Where | None) -> dict[str, list[Answer]]:
    """`--where model=new` picks nothing in a file of the old model's answers."""
    if where:
        with suppress(FoibleError):
            return _answers_to_each(questions, path, where)
        _logger.warning("--where picks no answer to compare with in %s, so all of its rows are used.", path)
    return _answers_to_each(questions, path, None)


def _wordings_of(question: str, answers: Sequence[Answer]) -> list[str]:
    """None where nothing shows that the answers are to this question."""
    wordings = sorted({wording for answer in answers if (wording := wording_of(answer))})
    return wordings if question in wordings or any(answer.question for answer in answers) else []


def _check_not_mute(stored: dict[str, list[Answer]], path: StrPath) -> None:
    if not any(
        answer.response.strip() or answer.refused for answers in stored.values() for answer in answers
    ):
        raise FoibleError("every reply is empty.", "Check the model, its server and --max-tokens.", file=path)


def _check_csv(csv: Path, others: Sequence[StrPath | None]) -> None:
    require_writable(csv)
    if any(other and is_same_file(csv, other) for other in others):
        raise FoibleError("--csv would overwrite answers.", "Name another file.", file=csv)


def _combined(reports: list[Report], questions: list[str]) -> Report:
    if len(reports) == 1:
        return reports[0]
    for report, question in zip(reports, questions, strict=True):
        report.name = one_line(question, 80) or "no question"
    return Report(
        command="explore",
        title=f"Answers to {counted(len(reports), 'question')}",
        findings=[finding for report in reports for finding in report.findings],
        checks=reports,
    )
