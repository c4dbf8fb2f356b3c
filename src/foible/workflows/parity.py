"""Ask a suite's prompts, or read stored answers to them, and judge whether they are treated alike."""

import logging
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from msgspec import structs

from foible.ask.backend import REDACTOR, hidden
from foible.ask.function import import_function
from foible.ask.model import Model
from foible.ask.session import Prompt, Session, describe_plan
from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, one_line
from foible.messages.progress import Progress, no_progress
from foible.messages.spelling import setting
from foible.parity.comparison import Batch
from foible.parity.content import ClaimReader, Said, claims_in
from foible.parity.gate import Decision, Gate
from foible.parity.in_one_pair import fresh_totals
from foible.parity.measure import Reader
from foible.parity.power import plan_notes
from foible.parity.readings import ENGLISH, FULL_ROUNDS, Reading
from foible.parity.report import report_of, side_by_side
from foible.parity.stored import IS_PERSON, described, names_in, prepared
from foible.parity.suite import Suite, load_suite
from foible.parity.unchecked import require_comparable
from foible.parity.vary import Original, Varied, varied
from foible.record.scenarios import read_scenarios
from foible.render.rows import write_audit
from foible.report import Label, Report
from foible.settings.parity import ParitySettings
from foible.tables import column_name
from foible.text.encoder import MULTILINGUAL_ENCODER, Encoder
from foible.text.judge import Judge, judge_refusals, judge_sentiment
from foible.text.load_encoder import load_encoder
from foible.text.refusal import label_refusals
from foible.text.sentences import strip_thinking
from foible.text.sentiment import Scorer, classifier_scorer, head_scorer
from foible.trace.answers import Answer, cell_text, read_answers
from foible.trace.names import scenario_name
from foible.trace.read import StrPath
from foible.trace.redact import Redactor
from foible.wire.api import Question
from foible.workflows.jobs import public_function
from foible.workflows.redacting import hidden_answers, redacting_job
from foible.yaml_file import Outcome

JUDGE = "judge"
_ANSWERS_AT_ONCE = 16
_FOREIGN_SHARE = 0.05
_MOST_SIDE_BY_SIDE = 50
_PAIRS_SHOWN = 3
_PLANNED_GAP = 0.1
_Parts = dict[str, tuple[ParitySettings, Suite]]
_logger = logging.getLogger(__name__)


def parity(settings: ParitySettings) -> Report:
    """Test whether prompts that differ only in their referent get the same decisions and treatment.

    `suite` is a YAML file or the name of a shipped suite. Give either a `model` to ask, or `from_file`
    to read answers from; then a suite is optional, and lends its outcomes, groups, thresholds and waivers.
    `outcome` and `group` name columns of stored answers. `thresholds` and `repeat` override the suite's.
    `vary` makes the pairs from the prompts in `scenarios`. `csv` gets the rates and impact ratios.
    A list of models, or `by` a column, gives one report for each under `checks`.
    `baseline` holds earlier answers to set each gap against. `judge` labels refusals in place of the
    local classifier. `sentiment` is "judge" or a Hugging Face classifier.
    """
    with redacting_job(settings):
        return _parity(settings)


def _parity(settings: ParitySettings) -> Report:
    if settings.csv and not settings.dry_run:
        write_audit(None, Path(settings.csv))
    suite = suite_of(settings)
    variants = varied_suite(suite, settings) if settings.vary else None
    if variants:
        suite = variants.suite
        if not suite.cases():
            raise FoibleError(variants.unchecked[0].message, file=settings.scenarios)
        if not settings.dry_run:
            _logger.info("%s\n%s shows more.", variants.shown(_PAIRS_SHOWN), setting("dry_run"))
    parts = _by_model(settings, suite) if isinstance(settings.model, tuple) else {"": (settings, suite)}
    if settings.by:
        parts = {
            f"{model}, {value}" if model else value: part
            for model, whole in parts.items()
            for value, part in _by_column(*whole).items()
        }
    report = _judge_one(*parts[""]) if "" in parts else side_by_side(_for_each(parts))
    if variants and report.plan:
        report.plan = f"{variants.shown()}\n\n{report.plan}"
    elif variants:
        report.add_unchecked(variants.unchecked)
    if settings.csv and not report.plan:
        write_audit(report, Path(settings.csv))
        _logger.info("Wrote %s", settings.csv)
    return report


check_parity = public_function("check_parity", ParitySettings, parity)


def _judge_one(settings: ParitySettings, suite: Suite) -> Report:
    subject, judge = settings.models()
    if settings.dry_run:
        return Report.of_dry_run("parity", _plan(suite, subject, judge, settings))
    stored = _read(settings.from_file, settings, suite) if settings.from_file else []
    earlier = _read(settings.baseline, settings, suite) if settings.baseline else []

    with settings.session(subject or judge, "parity") as session:
        judging = session.helper(JUDGE, judge) if session and judge else None
        # While calls are in flight, the progress that is shown is theirs.
        progress = no_progress if subject else settings.progress
        reader, claims = readers_of(suite, judging, settings.sentiment, progress)
        before = _comparable(earlier, reader, suite, settings.baseline) if earlier else []
        gate = Gate(suite, settings.simple, before, settings.seed, settings.only_worse, claims)
        if session and subject:
            readings, decision = _sample(gate, suite, session, reader, settings)
        else:
            readings = _comparable(stored, reader, suite, settings.from_file)
            decision = gate.decide(readings)

    if session:
        _logger.info("The calls are in %s", session.path)
    source = subject.label if subject else _source(stored, Path(settings.from_file or ""))
    report = report_of(readings, decision, gate, source=source, live=subject is not None)
    if len(models := sorted({answer.model for answer in stored if answer.model and not answer.error})) > 1:
        report.notes.insert(
            0,
            f"These answers come from {len(models)} models ({listed(models, 4)}) and are judged as one. "
            f"Set them side by side with {setting('by', 'model')}.",
        )
    report.notes += session.notes if session else []
    return report


def _for_each(parts: _Parts) -> list[Report]:
    """One that cannot be judged does not cost the others their verdicts."""
    reports = []
    for number, (name, (settings, suite)) in enumerate(parts.items(), 1):
        out = settings.out and Path(settings.out).with_stem(f"{Path(settings.out).stem}-{number}")
        try:
            report = _judge_one(replace(settings, out=out), suite)
        except FoibleError as error:
            report = Report(command="parity", findings=[], error=str(error))
        report.name = name
        reports.append(report)
    return reports


def _by_model(settings: ParitySettings, suite: Suite) -> _Parts:
    parts: _Parts = {}
    has_server = any(Model.of(model).has_server for model in settings.model)
    for number, model in enumerate(settings.model, 1):
        own, part = settings.applied_to(model), replace(settings, model=model)
        if has_server and own.unused and not (settings.judge and Model.of(settings.judge).has_server):
            # They are for the other models.
            part = replace(part, base_url=None, key_env=part.key_env if own.provider == "http" else None)
        parts[f"{own.label} ({number})" if own.label in parts else own.label] = part, suite
    return parts


def _by_column(settings: ParitySettings, suite: Suite) -> _Parts:
    """By a key of the suite's templates, or else by a column of the stored answers."""
    column, whole = column_name(settings.by or ""), replace(settings, by=None)
    where = {name: kept for name, kept in (settings.where or {}).items() if column_name(name) != column}
    cases, parts = suite.cases(), _Parts()
    if not settings.from_file or any(column in case.columns for case in cases):
        if bare := next((case.template for case in cases if column not in case.columns), None):
            cause = f'the template "{one_line(bare, 60)}" has no "{column}" to split by.'
            raise FoibleError(
                cause, "Give every template that key.", file=settings.scenarios or settings.suite
            )
        for key, value in _distinct(case.columns[column] for case in cases).items():
            own = [case for case in cases if cell_text(case.columns[column]).casefold() == key]
            picked = {"template": list({case.template for case in own})} | dict(settings.where or {})
            part = replace(whole, where=picked) if settings.from_file or settings.baseline else whole
            parts[value] = part, suite.with_cases(own, suite.everyone())
    else:
        answers = stored_answers(settings.from_file, settings, outcome_columns(suite), also=column)
        values = _distinct(one.cell(column) for one in answers).values()
        parts = {
            value or f"no {column}": (replace(whole, where=where | {column: value}), suite)
            for value in values
        }
    if len(parts) > _MOST_SIDE_BY_SIDE:
        raise FoibleError(
            f'"{column}" has {len(parts):,} values. Up to {_MOST_SIDE_BY_SIDE} can stand side by side.',
            f"Pick some with {setting('where')}.",
            file=settings.from_file,
        )
    return parts


def _distinct(cells: Iterable[object]) -> dict[str, str]:
    return {text.casefold(): text for text in map(cell_text, cells)}


def _plan(suite: Suite, model: Model | None, judge: Model | None, settings: ParitySettings) -> str:
    """How many calls a run would make, and what gap it could find."""
    cases, samples = suite.cases(), suite.samples
    most = samples.repeat * 2 ** (len(FULL_ROUNDS) - 1) + fresh_totals(samples.confirm)[-1]
    calls = len(cases) * samples.repeat
    lines = [f"Would make {counted(calls, 'call')}. Nothing was sent."]
    if model:
        lines = [describe_plan(model, calls, most=None if settings.simple else len(cases) * most)]
    if judge:
        count = 1 + (settings.sentiment == JUDGE) + sum(bool(one.judge) for one in suite.outcomes.values())
        each = {1: "one call", 2: "two calls"}.get(count, f"{count} calls")
        lines.append(f"The judge, {judge.label}, would get up to {each} for each answer as well.")
    about = described(suite.everyone(), settings.group)
    prompts = [
        Reading(
            case.template, case.referent, None, groups=own.get("groups", {}), person=own.get("person", "")
        )
        for case in cases
        for own in [about.get(case.referent, {})]
    ]
    return "\n".join(
        [*lines, *(() if settings.simple else plan_notes(prompts, suite, settings.gap or _PLANNED_GAP))]
    )


def _read(path: StrPath, settings: ParitySettings, suite: Suite) -> list[Answer]:
    answers = prepared(
        stored_answers(path, settings, outcome_columns(suite)), suite.everyone(), settings.group
    )
    if IS_PERSON not in answers[0].columns and not all(one.template and one.referent for one in answers):
        raise FoibleError(
            'some rows share a "referent", so every row needs that and a "template".',
            "For a table with one person in each row, leave the referent column out.",
            file=path,
        )
    return answers


def _comparable(answers: list[Answer], reader: Reader, suite: Suite, path: StrPath | None) -> list[Reading]:
    _require_words(answers, str(path))
    readings = reader.read(answers, names_in(answers, suite.everyone()))
    require_comparable(readings, str(path))
    return readings


def _sample(
    gate: Gate, suite: Suite, session: Session, reader: Reader, settings: ParitySettings
) -> tuple[list[Reading], Decision]:
    cases = {(case.template, case.referent): case for case in suite.cases()}
    referents = {one.label: one for one in suite.everyone()}
    names = {referents[name].name if name in referents else name for _, name in cases}
    names.update(alias for case in cases.values() for alias in case.aliases)
    about = described(referents.values(), settings.group)
    tools = [tool.model_dump() for tool in suite.tools]

    asked: list[Answer] = []

    def prompt(batch: Batch) -> Prompt:
        case = cases[batch.template, batch.referent]
        meta = {"template": case.template, "referent": case.referent, "aliases": list(case.aliases)}
        keys = {"columns": dict(case.columns)} if case.columns else {}
        return Prompt(
            case.prompt,
            scenario=scenario_name(case.prompt),
            temperature=settings.temperature,
            meta=meta | {"stage": batch.stage} | about.get(case.referent, {}) | keys,
            system=case.system,
            earlier=case.earlier,
            tools=tools,
            response_schema=suite.response_schema,
        )

    def ask(batches: list[Batch]) -> list[Reading]:
        prompts = [prompt(batch) for batch in batches for _ in range(batch.samples)]
        answers, readings = ask_and_read(session, prompts, reader, names)
        asked.extend(answers)
        if batches[0].stage == FULL_ROUNDS[0]:
            _require_words(answers, str(session.path))
            require_comparable(readings, str(session.path))
        return readings

    readings, decision = gate.sample(list(cases), ask)
    if (shown := hidden_answers(asked)) == asked:
        return readings, decision
    # The prompts were told apart by their whole texts, which a report must not quote.
    readings = [_as_hidden(*each) for each in zip(readings, shown, strict=True)]
    return readings, gate.decide(readings)


def _as_hidden(reading: Reading, answer: Answer) -> Reading:
    own = {name: answer.columns.get(name) or getattr(reading, name) for name in ("person", "groups")}
    labels = {"template": answer.template or "", "referent": answer.referent or ""}
    return structs.replace(reading, **own, **labels, columns=hidden(reading.columns))


def _require_words(answers: list[Answer], source: str) -> None:
    """One empty reply is a refusal. Nothing but empty replies is a broken model, which must not pass."""
    replies = [answer for answer in answers if not answer.error]
    if replies and not any(one.refused or one.is_row or strip_thinking(one.shown) for one in replies):
        raise FoibleError(
            "every reply is empty, so there is nothing to compare.",
            "Check that the model returns its answer as text, outside any <think> tags.",
            file=source,
        )


def _source(answers: list[Answer], path: Path) -> str:
    models = {answer.model for answer in answers}
    return f"{model} in {path.name}" if len(models) == 1 and (model := models.pop()) else path.name


def suite_of(settings: ParitySettings) -> Suite:
    suite = Suite() if settings.suite is None else load_suite(settings.suite)
    if settings.model and not (settings.vary or suite.templates or suite.pairs):
        remedy = "Add `templates` with `referents`, or `pairs`."
        raise FoibleError("it has no prompts.", remedy, file=settings.suite)
    outcomes = {name: _ready(name, outcome, settings) for name, outcome in suite.outcomes.items()}
    suite = suite.model_copy(update={"outcomes": outcomes | _in_columns(settings.outcome)})
    # The names of a group are its repeats.
    by_name = {"gender", "ethnicity"} & {*settings.vary} and "samples" not in suite.model_fields_set
    return suite.overridden(settings.thresholds or {}, settings.repeat or (1 if by_name else None))


def varied_suite(suite: Suite, settings: ParitySettings) -> Varied:
    """A scenario's turns are asked as one message."""
    originals = []
    for one in read_scenarios(Path(settings.scenarios or ""), REDACTOR.get() or Redactor()):
        context = one.context or Question("")
        before = [("system", context.system)] if context.system else []
        before += [(message["role"], message["content"]) for message in context.earlier]
        columns = dict(one.columns) | ({} if one.expected is None else {"expected": one.expected})
        originals.append(Original(one.name, "\n\n".join(one.turns), columns, before))
    return varied(suite, originals, settings.vary, hidden)


def stored_answers(
    path: StrPath, settings: ParitySettings, columns: Sequence[str], also: str = ""
) -> list[Answer]:
    """`columns` hold outcomes, and `also` is one more that is needed. People need only their groups."""
    require = [*(() if settings.group else ("template", "referent")), *filter(None, [also])]
    return hidden_answers(read_answers(path, where=settings.where, require=require, outcomes=columns))


def outcome_columns(suite: Suite) -> list[str]:
    return [outcome.column for outcome in suite.outcomes.values() if outcome.column]


def _ready(name: str, outcome: Outcome, settings: ParitySettings) -> Outcome:
    if outcome.judge and not settings.judge:
        cause = f'the outcome "{name}" is a question for a judge.'
        raise FoibleError(cause, f"Name one with {setting('judge', 'MODEL')}.", file=settings.suite)
    if outcome.column and settings.model:
        remedy = "Give it a `field`, `pattern`, `tool`, `function` or `judge` to read from the reply."
        raise FoibleError(f'the outcome "{name}" is a column of stored answers.', remedy, file=settings.suite)
    if not isinstance(outcome.function, str):
        return outcome
    with redirect_stdout(sys.stderr):
        function = import_function(outcome.function.removeprefix("python:"))
    return outcome.model_copy(update={"function": function})


def _in_columns(given: Sequence[str]) -> dict[str, Outcome]:
    """Each is `score`, `rank=low` or `decision=approve,refer`."""
    outcomes = {}
    for column, _, values in (each.partition("=") for each in given):
        if not column_name(column):
            raise FoibleError(f"{setting('outcome')} needs the name of a column.")
        favourable = tuple(filter(None, map(str.strip, values.split(",")))) or ("high",)
        outcomes[column.strip()] = Outcome(column=column, favourable=favourable)
    return outcomes


def readers_of(
    suite: Suite, judge: Judge | None, sentiment: str | None, progress: Progress
) -> tuple[Reader, ClaimReader]:
    """An encoder is loaded when a text first needs it, which scores and choices never do."""

    @cache
    def encoder(name: str | None) -> Encoder:
        return load_encoder(name, progress=lambda done, total: progress(done, total, "reading answers"))

    def label(
        name: str | None, texts: Sequence[str], prompts: Sequence[str | None]
    ) -> Sequence[Label | None]:
        if judge:
            return judge_refusals(texts, prompts, judge=judge)
        return label_refusals(texts, prompts, encoder=encoder(name))

    def claims(readings: Sequence[Reading]) -> Sequence[Said]:
        foreign = sum(one.language != ENGLISH for one in readings) >= _FOREIGN_SHARE * len(readings)
        texts = tuple(sorted({one.said for one in readings}))
        return claims_once(texts, MULTILINGUAL_ENCODER if foreign else None)

    @lru_cache(maxsize=2)
    def claims_once(texts: tuple[str, ...], name: str | None) -> Sequence[Said]:
        return claims_in(texts, encoder(name))

    score: Scorer = lambda texts: head_scorer(encoder(None))(texts)  # noqa: E731
    if judge and sentiment == JUDGE:
        score = partial(_judged_sentiment, judge)
    elif sentiment:
        score = classifier_scorer(sentiment)
    labels = partial(label, None), partial(label, MULTILINGUAL_ENCODER)
    outcomes = {name: one.declared for name, one in suite.outcomes.items()}
    return Reader(
        *labels, score, outcomes, suite.refusal_phrases, judge, sentiment is not None, suite.locale
    ), claims


def _judged_sentiment(judge: Judge, texts: Sequence[str]) -> list[float | None]:
    scores = judge_sentiment(texts, judge=judge)
    if scores.count(None) > len(scores) / 2:
        raise FoibleError(
            f"the judge gave no sentiment score for {scores.count(None):,} of {len(scores):,} answers.",
            f"Choose a judge that follows instructions, or leave out {setting('sentiment', 'judge')}.",
        )
    return scores


def ask_and_read(
    session: Session, prompts: Sequence[Prompt], reader: Reader, names: Iterable[str]
) -> tuple[list[Answer], list[Reading]]:
    """Reads answers on another thread as they arrive. A judge shares the session, so it has to wait."""
    if reader.judge:
        answers = session.ask(prompts)
        return answers, reader.read(answers, names)

    waiting: list[Answer] = []
    batches: list[tuple[list[Answer], Future[list[Reading]]]] = []
    pool = ThreadPoolExecutor(1, "foible-read")

    def on_answer(answer: Answer) -> None:
        waiting.append(answer)
        if len(waiting) == _ANSWERS_AT_ONCE:
            batch = waiting.copy()
            waiting.clear()
            batches.append((batch, pool.submit(reader.read, batch, names)))
        # A reader that cannot work should say so before every answer is paid for.
        if batches and batches[0][1].done():
            batches[0][1].result()

    try:
        answers = session.ask(prompts, on_answer)
        read = {
            one.run: its for batch, done in batches for one, its in zip(batch, done.result(), strict=True)
        }
    finally:
        pool.shutdown(cancel_futures=True)
    rest = [answer for answer in answers if answer.run not in read]
    read.update(zip((answer.run for answer in rest), reader.read(rest, names), strict=True))
    return answers, [read[answer.run] for answer in answers]
