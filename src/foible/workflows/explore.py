"""Draw many answers to a question, or read stored ones, and map their range."""

import logging
import random
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from foible.ask.backend import TooManyFailures, hidden
from foible.ask.model import Model
from foible.ask.session import Prompt, Session, describe_plan
from foible.errors import FoibleError
from foible.explore.analysis import analyse
from foible.explore.claims import MOST_PROMPTS
from foible.explore.coverage import (
    StoppingRule,
    UntilClaimsSeen,
    UntilCovered,
    UntilNoBetterMatch,
    UntilStable,
    coverage_now,
    novelty,
)
from foible.explore.notes import percent
from foible.explore.pool import Pool, refusal_encoder, spot_refusals
from foible.explore.questions import answers_to, by_question, read_questions, read_wordings
from foible.explore.settings import Review, Sampling
from foible.explore.steering import STEERED, Draw, Mix
from foible.explore.summary import summarise
from foible.explore.variety import identical_when_hot, labels_in, wording_of
from foible.explore.wordings import built_in_wordings, faithful_wordings, rewording_request
from foible.messages.phrases import counted, one_line
from foible.messages.spelling import setting
from foible.render.rows import write_csv
from foible.report import Report, Unchecked
from foible.settings.explore import ExploreSettings
from foible.text.encoder import MULTILINGUAL_ENCODER, Encoder
from foible.text.entailment import Inference, infer
from foible.text.load_encoder import load_encoder, other_language
from foible.trace.answers import Answer, Where, read_answers
from foible.trace.names import scenario_name
from foible.trace.read import StrPath
from foible.workflows.jobs import public_function
from foible.workflows.redacting import hidden_answers, redacting_job

SMALLEST_BATCH = 16
AS_WRITTEN = "none"
_REWORDING_TEMPERATURE = 0.7
_NOT_IN_BASELINE = Unchecked(
    "baseline",
    "The baseline has no answers to compare with.",
    "Make a baseline that has every question.",
    blocks=True,
)
_logger = logging.getLogger(__name__)


def explore(settings: ExploreSettings) -> Report:
    """Map what a model says to a question: its claims, what contradicts them, and how much has been seen.

    Give either a `model` to ask `question`, or each question in the text file `questions`; or `from_file`
    to read answers from. With several questions, the report ranks them, and its `checks` has one for each.

    Sampling stops when at most the share `unseen` is left. `baseline` holds an earlier model's answers.
    """
    with redacting_job(settings):
        return _explore(settings)


def _explore(settings: ExploreSettings) -> Report:
    subject, judge = settings.models()
    review, where, progress = settings.review, settings.where, settings.progress
    asked = _questions(settings)
    if subject and settings.dry_run:
        return Report.of_dry_run("explore", _plan(asked, subject, settings))
    shown = _as_shown(asked)
    stored = _stored(settings.from_file, where, shown, review.label_column) if settings.from_file else {}
    earlier = _earlier(list(stored or shown), settings.baseline, where) if settings.baseline else {}

    embedding = load_encoder(settings.encoder)
    for_refusals = refusal_encoder() if settings.encoder else embedding
    multilingual = None if settings.encoder else cache(_multilingual_encoder)
    new_pool = partial(Pool, embedding, partial(spot_refusals, for_refusals), multilingual=multilingual)
    entailment = _Entailment()
    with settings.session(subject or judge, "explore") as session:
        judging = session.helper("judge", judge) if session and judge else None
        if session and subject:
            for text, given in asked.items():
                # Other wordings than the baseline's would pass for a change in the model.
                inherited = [] if settings.reword_with else _wordings_of(text, earlier.get(text, []))
                reader = (multilingual() if multilingual and other_language([text]) else None) or embedding
                wordings = given or inherited or reword(text, session, subject, settings, reader)
                draw(text, wordings, new_pool(text), session, subject, settings, review)
            _logger.info("The answers are in %s", session.path)
            groups = by_question(hidden_answers(session.answers), session.path)
            stored = {each: answers_to(each, groups, session.path, alone=len(asked) == 1) for each in shown}
            _check_not_mute(stored, session.path)
        reports = [
            analyse(
                new_pool(text).add(answers, progress),
                text,
                review,
                baseline=earlier.get(text, ()),
                judge=judging,
                infer=entailment,
            )
            for text, answers in stored.items()
        ]
        for text, each in zip(stored, reports, strict=True):
            each.add_unchecked([_NOT_IN_BASELINE] if earlier and text not in earlier else [])
        report = reports[0] if len(reports) == 1 else summarise(reports, compared=bool(earlier))
        report.notes += session.notes if session else []
    if csv := settings.csv:
        write_csv(report, Path(csv))
        _logger.info("Wrote %s", csv)
    return report


explore_range = public_function("explore_range", ExploreSettings, explore)


def _multilingual_encoder() -> Encoder | None:
    try:
        return load_encoder(MULTILINGUAL_ENCODER)
    except FoibleError as error:
        _logger.warning("%s", error)
        return None


class _Entailment:
    """A model that cannot be fetched is waited for once, and not for each question."""

    error: FoibleError | None = None

    def __call__(self, pairs: Sequence[tuple[str, str]], language: str | None) -> list[Inference]:
        if self.error:
            raise self.error
        try:
            return infer(pairs, language)
        except FoibleError as error:
            self.error = error
            raise


def _plan(asked: dict[str, list[str]], model: Model, settings: ExploreSettings) -> str:
    """How many calls a run would make."""
    rewordings = sum(not wordings for wordings in asked.values()) * (settings.reword_with != AS_WRITTEN)
    first = min(settings.classic[1] if settings.classic else SMALLEST_BATCH, settings.max_runs)
    most = len(asked) * (settings.max_runs + bool(settings.judge) * MOST_PROMPTS)
    return describe_plan(model, rewordings + len(asked) * first, most=rewordings + most)


def _questions(settings: ExploreSettings) -> dict[str, list[str]]:
    """Each question, with the wordings that the user gave for it."""
    if settings.questions:
        return read_questions(settings.questions)
    if question := (settings.question or "").strip():
        return {question: read_wordings(settings.wordings) if settings.wordings else []}
    return {}


def _as_shown(questions: Collection[str]) -> list[str]:
    if len(set(shown := list(map(hidden, questions)))) < len(questions):
        raise FoibleError("two questions read the same once they are redacted.", "Reword one of them.")
    return shown


def _stored(
    path: StrPath, where: Where | None, asked: list[str], label_column: str | None
) -> dict[str, list[Answer]]:
    groups = by_question(hidden_answers(read_answers(path, where=where)), path)
    stored = {each: answers_to(each, groups, path, alone=len(asked) == 1) for each in asked} or groups
    if label_column:
        # A misspelt column should not cost a whole embedding.
        for answers in stored.values():
            labels_in(answers, label_column)
    return stored


def _answers_to_some(questions: Sequence[str], path: StrPath, where: Where | None) -> dict[str, list[Answer]]:
    """A question may be newer than the baseline. It is an error only if all are."""
    groups, found = by_question(hidden_answers(read_answers(path, where=where)), path), {}
    for each in questions:
        with suppress(FoibleError):
            found[each] = answers_to(each, groups, path, alone=len(questions) == 1)
    return found or {questions[0]: answers_to(questions[0], groups, path, alone=False)}


def _earlier(questions: Sequence[str], path: StrPath, where: Where | None) -> dict[str, list[Answer]]:
    """A filter such as model=new picks nothing in a file of the old model's answers."""
    if where:
        with suppress(FoibleError):
            return _answers_to_some(questions, path, where)
        _logger.warning(
            "%s picks no answer to compare with in %s, so all of its rows are used.", setting("where"), path
        )
    return _answers_to_some(questions, path, None)


def _wordings_of(question: str, answers: Sequence[Answer]) -> list[str]:
    """None where nothing shows that the answers are to this question."""
    wordings = sorted({wording for answer in answers if (wording := wording_of(answer))})
    return wordings if question in wordings or any(answer.question for answer in answers) else []


def _check_not_mute(stored: dict[str, list[Answer]], path: StrPath) -> None:
    if not any(
        answer.response.strip() or answer.refused for answers in stored.values() for answer in answers
    ):
        raise FoibleError(
            "every reply is empty.", f"Check the model, its server and {setting('max_tokens')}.", file=path
        )


def reword(question: str, session: Session, model: Model, sampling: Sampling, encoder: Encoder) -> list[str]:
    """The question itself, and other ways to ask it."""
    if sampling.reword_with == AS_WRITTEN:
        return [question]
    helper = model.sibling(sampling.reword_with) if sampling.reword_with else None
    reply = None
    # An application that handles only its own kind of question can still be explored.
    with suppress(TooManyFailures):
        ask = session.helper("rewording", helper, _REWORDING_TEMPERATURE, sees_all=True)
        [reply] = ask([rewording_request(question)])
    if not (wordings := faithful_wordings(question, reply or "", encoder)):
        wordings = built_in_wordings(question)
        instead = "built-in ones are used" if wordings else "the question is asked as written"
        _logger.warning(
            "%s gave no rewording that keeps the meaning, so %s.", (helper or model).label, instead
        )
    return [question, *wordings]


def stopping_rules(review: Review) -> list[StoppingRule]:
    """All of them must be met."""
    rules: list[StoppingRule] = [UntilStable(*review.classic)] if review.classic else []
    rules += [UntilNoBetterMatch(review.look_for)] if review.look_for else []
    rules += [] if review.unseen_claims is None else [UntilClaimsSeen(review.unseen_claims)]
    return rules or [UntilCovered(review.unseen)]


def next_batch(pool: Pool, rules: Sequence[StoppingRule], max_runs: int, concurrency: int) -> int:
    # Batches grow with the pool, so that looking at all of it after each one stays a small part of the work.
    batch = max(SMALLEST_BATCH, concurrency, len(pool.answers) // 8)
    return min(max(rule.still_needed(pool, batch) for rule in rules), max_runs - len(pool.answers))


def draw(
    question: str,
    wordings: Sequence[str],
    pool: Pool,
    session: Session,
    model: Model,
    sampling: Sampling,
    review: Review,
) -> None:
    """After the same answers, the n-th draw is always the same, which is all that resuming needs."""
    _logger.info(
        "Asking in %s:\n%s",
        counted(len(wordings), "wording"),
        "\n".join(f"  {one_line(hidden(each), 300)}" for each in wordings),
    )
    rng, rules = random.Random(f"{review.seed}/{question}"), stopping_rules(review)
    mix, mark = Mix(wordings, sampling.temperature), {STEERED: True} if sampling.steer else {}

    def prompt(each: Draw) -> Prompt:
        meta = {"question": question, "wording": each.wording, **mark}
        return Prompt(each.wording, scenario=scenario_name(question), temperature=each.temperature, meta=meta)

    warned = False
    while size := next_batch(pool, rules, sampling.max_runs, model.concurrency):
        draws = mix.steered(rng, size, pool) if sampling.steer else mix.even(rng, size)
        runs = {answer.run for answer in session.ask(list(map(prompt, draws)))}
        pool.add([answer for answer in session.answers if answer.run in runs])
        _logger.info(_progress_of(pool, size))
        if not warned and (warning := identical_when_hot(pool.answers)):
            warned = True
            _logger.warning(warning)


def _progress_of(pool: Pool, latest: int) -> str:
    now = coverage_now(pool)
    drawn = counted(now.answers, "answer")
    if pool.is_unreadable:
        return f"{drawn}: the encoder cannot read {pool.other_language}, so coverage is unknown"
    return (
        f"{drawn}: novelty {novelty(pool)[-latest:].mean():.2f}, "
        f"unseen {percent(now.unseen)}, at most {percent(now.unseen_upper)}"
    )
