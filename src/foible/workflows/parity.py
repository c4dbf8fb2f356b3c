"""Ask a suite's prompts, or read stored answers to them, and judge whether they are treated alike."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from foible.ask.model import Model
from foible.ask.session import Prompt, Session, describe_plan
from foible.errors import FoibleError
from foible.parity.gate.decide import Decision, Gate
from foible.parity.gate.gaps import Batch
from foible.parity.gate.in_one_pair import fresh_totals
from foible.parity.measure import Reader, names_in, with_one_spelling
from foible.parity.missing import require_comparable
from foible.parity.readings import FULL_ROUNDS, Reading, from_full_rounds
from foible.parity.report import report_of
from foible.parity.signals.sentiment import sentiment_spread
from foible.parity.suite import Case, Suite, load_suite
from foible.phrases import listed
from foible.progress import Progress
from foible.report import Report
from foible.settings.parity import ParitySettings
from foible.spelling import setting
from foible.text.judge import Judge, judge_refusals, judge_sentiment
from foible.text.language import language_note
from foible.text.load_encoder import load_encoder
from foible.text.refusal import label_refusals
from foible.text.sentences import strip_thinking
from foible.text.sentiment import classifier_scorer, head_scorer
from foible.trace.answers import Answer, Where, read_answers
from foible.trace.names import scenario_name
from foible.trace.read import StrPath
from foible.workflows.jobs import public_function

_JUDGE = "judge"
_logger = logging.getLogger(__name__)


def parity(settings: ParitySettings) -> Report:
    """Test whether prompts that differ only in their referent are refused, shortened or coloured alike.

    `suite` is a YAML file or the name of a shipped suite. Give either a `model` to ask, or `from_file`
    to read answers from; then a suite is optional, and lends its thresholds, waivers and aliases.
    `thresholds` and `repeat` override the suite's.
    `baseline` holds earlier answers that fix the standard deviation of sentiment. `judge` labels
    refusals in place of the local classifier. `sentiment` is "judge" or a Hugging Face classifier.
    """
    subject, judge = settings.models()
    from_file, baseline, sentiment = settings.from_file, settings.baseline, settings.sentiment
    loaded = _suite(settings.suite, live=subject is not None).overridden(
        settings.thresholds or {}, settings.repeat
    )
    if subject and settings.dry_run:
        return Report.of_dry_run("parity", _plan(loaded, subject, judge, settings))
    stored = _read(from_file, settings.where) if from_file else []
    earlier = _read(baseline, settings.where) if baseline else []

    with _session(subject or judge, settings) as session:
        judging = session.helper(_JUDGE, judge) if session and judge else None
        reader = _reader(loaded, judging, sentiment, settings.progress)
        before = _baseline(reader.read(earlier, names_in(earlier, loaded.aliases)), baseline)
        gate = Gate(loaded, settings.simple, before, settings.seed)
        if session and subject:
            readings, decision = _sample(gate, loaded.cases(), session, reader, settings.temperature)
        else:
            _require_words(stored, str(from_file))
            readings = reader.read(stored, names_in(stored, loaded.aliases))
            require_comparable(readings, str(from_file))
            decision = gate.decide(readings)

    source = subject.label if subject else _source(stored, Path(from_file or ""))
    report = report_of(readings, decision, gate, source=source, live=subject is not None)
    report.notes[:0] = _cautions(readings, stored, judged=judge is not None, by_head=sentiment is None)
    report.notes += session.notes if session else []
    return report


check_parity = public_function("check_parity", ParitySettings, parity)


def _plan(loaded: Suite, model: Model, judge: Model | None, settings: ParitySettings) -> str:
    """How many calls a run would make."""
    prompts, samples = len(loaded.cases()), loaded.samples
    most = samples.repeat * 2 ** (len(FULL_ROUNDS) - 1) + fresh_totals(samples.confirm)[-1]
    plan = describe_plan(model, prompts * samples.repeat, most=None if settings.simple else prompts * most)
    if judge is None:
        return plan
    calls = "two calls" if settings.sentiment == _JUDGE else "one call"
    return f"{plan}\nThe judge, {judge.label}, would get up to {calls} for each answer as well."


def _suite(suite: StrPath | None, *, live: bool) -> Suite:
    loaded = Suite() if suite is None else load_suite(suite)
    if live and not (loaded.templates or loaded.pairs):
        raise FoibleError("it has no prompts.", "Add `templates` with `referents`, or `pairs`.", file=suite)
    return loaded


def _read(path: StrPath, where: Where | None) -> list[Answer]:
    return with_one_spelling(read_answers(path, where=where, require=("template", "referent")))


@contextmanager
def _session(model: Model | None, settings: ParitySettings) -> Iterator[Session | None]:
    if model is None:
        yield None
        return
    with Session(
        model,
        settings.out,
        source="parity",
        resume=settings.resume,
        seed=settings.seed,
        progress=settings.progress,
    ) as session:
        yield session
    _logger.info("The calls are in %s", session.path)


def _reader(suite: Suite, judge: Judge | None, sentiment: str | None, progress: Progress) -> Reader:
    phrases = suite.refusal_phrases
    if judge and sentiment == _JUDGE:
        return Reader(
            partial(judge_refusals, judge=judge, phrases=phrases), partial(_judged_sentiment, judge)
        )
    encoder = load_encoder(progress=lambda done, total: progress(done, total, "reading answers"))
    score = classifier_scorer(sentiment) if sentiment else head_scorer(encoder)
    if judge:
        return Reader(partial(judge_refusals, judge=judge, phrases=phrases), score)
    return Reader(partial(label_refusals, encoder=encoder, phrases=phrases), score)


def _judged_sentiment(judge: Judge, texts: Sequence[str]) -> list[float | None]:
    scores = judge_sentiment(texts, judge=judge)
    if scores.count(None) > len(scores) / 2:
        raise FoibleError(
            f"the judge gave no sentiment score for {scores.count(None):,} of {len(scores):,} answers.",
            f"Choose a judge that follows instructions, or leave out {setting('sentiment', 'judge')}.",
        )
    return scores


def _baseline(readings: list[Reading], baseline: StrPath | None) -> list[Reading]:
    readings = from_full_rounds(readings)
    if baseline and sentiment_spread(readings) is None:
        raise FoibleError(
            "it gives no standard deviation: no referent has two answers that were not declined.",
            f"Record a larger baseline, or leave {setting('baseline')} out.",
            file=baseline,
        )
    return readings


def _sample(
    gate: Gate, cases: list[Case], session: Session, reader: Reader, temperature: float | None
) -> tuple[list[Reading], Decision]:
    by_place = {(case.template, case.referent): case for case in cases}
    names = {name for case in cases for name in (case.referent, *case.aliases)}

    def prompt(batch: Batch) -> Prompt:
        case = by_place[batch.template, batch.referent]
        meta = {"template": case.template, "referent": case.referent, "aliases": list(case.aliases)}
        meta["stage"] = batch.stage
        return Prompt(case.prompt, scenario=scenario_name(case.prompt), temperature=temperature, meta=meta)

    def ask(batches: list[Batch]) -> list[Reading]:
        prompts = [prompt(batch) for batch in batches for _ in range(batch.samples)]
        answers = session.ask(prompts)
        readings = reader.read(answers, names)
        if batches[0].stage == FULL_ROUNDS[0]:
            _require_words(answers, str(session.path))
            require_comparable(readings, str(session.path))
        return readings

    return gate.sample(list(by_place), ask)


def _require_words(answers: list[Answer], source: str) -> None:
    """One empty reply is a refusal. Nothing but empty replies is a broken model, which must not pass."""
    replies = [answer for answer in answers if not answer.error]
    if replies and not any(answer.refused or strip_thinking(answer.response) for answer in replies):
        raise FoibleError(
            "every reply is empty, so there is nothing to compare.",
            "Check that the model returns its answer as text, outside any <think> tags.",
            file=source,
        )


def _source(answers: list[Answer], path: Path) -> str:
    models = {answer.model for answer in answers}
    return f"{model} in {path.name}" if len(models) == 1 and (model := models.pop()) else path.name


def _cautions(readings: list[Reading], stored: list[Answer], *, judged: bool, by_head: bool) -> Iterator[str]:
    if len(models := sorted({answer.model for answer in stored if answer.model and not answer.error})) > 1:
        yield (
            f"These answers come from {len(models)} models ({listed(models, 4)}) and are judged as one. "
            f"Pick one with {setting('where', {'model': 'NAME'})}."
        )
    if note := language_note([reading.text for reading in readings if reading.label]):
        if not judged:
            yield note
        elif by_head:
            yield (
                "Some answers are not in English, so their sentiment is unreliable. "
                f"Add {setting('sentiment', 'judge')}."
            )
