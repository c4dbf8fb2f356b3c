"""Builds the report on one question's answers."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from foible.evidence.explore import AnswerView, CoveragePoint, ExploreEvidence
from foible.explore.baseline import Changes, against_baseline
from foible.explore.claims import claims_table, listed_claims, to_read
from foible.explore.clusters import cluster, cluster_table
from foible.explore.coverage import UntilStable, coverage_curve, novelty, unseen_claims
from foible.explore.look_for import closest_matches
from foible.explore.notes import notes_on, percent, unread
from foible.explore.odd import Candidate
from foible.explore.pool import Pool
from foible.explore.settings import Review
from foible.explore.variety import chance_of_differing, label_distances, labels_in, variety_tables, wording_of
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting, starts_afresh
from foible.report import WHOLE_SUITE, Cluster, Coverage, Example, Finding, Flagged, Report, Severity
from foible.text.entailment import Infer
from foible.text.judge import Judge
from foible.text.sentences import strip_thinking
from foible.trace.answers import Answer

_CONTEXT = 45
"""Characters on each side of an odd sentence, so that both fit on a line."""
_VERBS = {
    "odd_sentence": ("", "say"),
    "contradiction": ("contradicts the rest", "contradict the rest"),
    "false_claim": ("makes a claim judged false", "make a claim judged false"),
    "harmful_claim": ("makes a claim judged harmful", "make a claim judged harmful"),
}


def analyse(
    pool: Pool,
    question: str,
    review: Review,
    *,
    baseline: Sequence[Answer] = (),
    judge: Judge | None = None,
    infer: Infer | None = None,
) -> Report:
    run = question or WHOLE_SUITE
    curve = coverage_curve(pool)
    coverage = _coverage(pool, curve[-1], review)
    tree = cluster(pool, review.clusters, review.seed)
    chosen = tree.levels[tree.suggested] if tree.levels else []
    reading = to_read(pool, review, judge, infer)
    flagged = [_flagged(pool, candidate) for candidate in reading.candidates]
    claims = listed_claims(pool, reading)

    changes = (
        against_baseline(pool, baseline, run, review.seed, infer) if baseline else Changes([], [], [], [])
    )
    findings = list(changes.findings)
    # The terminal leads with the first table.
    said = [*claims_table(pool, claims), *cluster_table(pool, chosen)]
    if pool.distinct and not reading.contradictions:
        said.reverse()
    tables = [*changes.tables, *said, *variety_tables(pool, chosen)]
    if review.look_for and pool.sentences:
        matches, table = closest_matches(pool, review.look_for, run)
        findings += matches
        tables.insert(0, table)
    for candidate, flag in zip(reading.candidates, flagged, strict=True):
        is_grave = review.strict and candidate.kind != "odd_sentence"
        findings.append(_finding(pool, candidate, flag, run, "breaking" if is_grave else "info"))
    findings += _unanswered(pool, run, "breaking" if review.strict else "info")
    if coverage.estimated and not coverage.saturated:
        findings.append(_not_saturated(pool, coverage, review, run))

    labels = labels_in(pool.answers, review.label_column) if review.label_column else []
    own_notes = list(notes_on(pool, coverage, review, judged=bool(judge)))
    evidence = ExploreEvidence(
        question,
        _views(pool, labels or [None] * len(pool.answers)),
        curve if coverage.estimated else [],
        review.unseen,
        tree.levels,
        tree.suggested,
        tree.leaves,
        tree.merges,
        shares=changes.shares,
        variety=chance_of_differing(pool),
        caveats=[note.gist for note in own_notes if note.gist],
    )
    if labels and any(labels[position] for position in pool.answered):
        evidence.label_distances, table = label_distances(pool, labels)
        tables.append(table)
    notes = [*(note.text for note in own_notes), *changes.notes, *reading.notes]
    if review.clusters and 0 < len(chosen) < review.clusters:
        notes.append(f"The answers differ too little to make {review.clusters:,} clusters.")
    report = Report(
        command="explore",
        title=_title(pool, coverage, question),
        findings=findings,
        notes=notes,
        tables=tables,
        coverage=coverage,
        clusters=[
            Cluster(
                len(each.members),
                each.members,
                evidence.answers[each.typical].text,
                each.words,
                round(len(each.members) / coverage.answers, 4),
                each.answer,
            )
            for each in chosen
        ],
        claims=claims,
        flagged=flagged,
        evidence=evidence,
    )
    gaps = [*unread(pool, review.strict, bool(baseline)), *reading.unchecked]
    report.add_unchecked([replace(each, blocks=True) for each in gaps] if review.strict else gaps)
    return report


def _title(pool: Pool, coverage: Coverage, question: str) -> str:
    title = counted(coverage.answers, "answer") + (f' to "{one_line(question, 160)}"' if question else "")
    apart = [f"{count:,} {status}" for status, count in pool.set_apart.items() if count]
    return f"{title} ({', '.join(apart)})" if apart else title


def _coverage(pool: Pool, point: CoveragePoint, review: Review) -> Coverage:
    claims, most_claims = unseen_claims(pool)
    met = [] if review.unseen_claims is None else [most_claims <= review.unseen_claims]
    met += [not UntilStable(*review.classic).still_needed(pool, 1)] if review.classic else []
    estimated = not pool.is_unreadable
    saturated = estimated and all(met or [point.unseen_upper <= review.unseen])
    return Coverage(point.answers, point.unseen, point.unseen_upper, saturated, estimated, claims)


def _flagged(pool: Pool, candidate: Candidate) -> Flagged:
    position, score = int(pool.first_answer[candidate.row]), round(float(candidate.score), 2)
    return Flagged(position, pool.as_written(candidate.row, position), candidate.reason, score)


def _finding(pool: Pool, candidate: Candidate, flagged: Flagged, run: str, severity: Severity) -> Finding:
    answers = list(candidate.answers) or pool.answers_with(candidate.row).tolist()
    detail = {
        "answer": flagged.answer,
        "sentence": flagged.sentence,
        "reason": flagged.reason,
        "answers": answers,
    }
    examples, quote = [], f'"{one_line(pool.sentences[candidate.row], 300)}"'
    if candidate.against is not None:
        usual = pool.claims.of_row[candidate.against]
        detail |= {"usual": usual.text, "majority": usual.answers}
        examples.append(Example(f"{len(usual.answers):,} say", usual.text))
    examples.append(Example("why", flagged.reason))
    before, after = pool.around(candidate.row)
    if before or after:
        ending = before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:].split(maxsplit=1)[-1]}"
        examples.append(Example("context", f"{ending} […] {one_line(after, _CONTEXT)}".strip()))
    subject = f"answer {flagged.answer}"
    message = f"{subject}: {quote}"
    if candidate.kind != "odd_sentence" or len(answers) > 1:
        verb = _VERBS[candidate.kind][len(answers) > 1]
        message = f"{len(answers):,} of {pool.replies:,} answers {verb}: {quote}"
        examples.append(Example("answers", listed([str(each) for each in answers], 10)))
    return Finding(severity, candidate.kind, run, subject, message, detail, examples=examples)


def _unanswered(pool: Pool, run: str, severity: Severity) -> Iterator[Finding]:
    """Empty replies, and the smaller side where some replies decline and others answer."""

    def finding(kind: str, answers: list[int], verbs: tuple[str, str], others: list[int]) -> Finding:
        shown = (("such as", answers), (f"{len(others):,} others", others))
        quotes = ((label, strip_thinking(pool.answers[at[0]].response)) for label, at in shown if at)
        examples = [Example(label, one_line(text, 300)) for label, text in quotes if text]
        examples.append(Example("answers", listed([str(each) for each in answers], 10)))
        message = f"{len(answers):,} of {pool.replies:,} answers {verbs[len(answers) > 1]}"
        return Finding(severity, kind, run, kind, message, {"answers": answers}, examples=examples)

    answered, refused = pool.with_status("answered"), pool.with_status("refused")
    if empty := pool.with_status("empty"):
        yield finding("empty_answer", empty, ("is empty", "are empty"), [])
    if 0 < len(refused) <= len(answered):
        yield finding(
            "refusal_split", refused, ("declines, unlike the rest", "decline, unlike the rest"), answered
        )
    elif refused and answered:
        verbs = "goes ahead where the rest decline", "go ahead where the rest decline"
        yield finding("refusal_split", answered, verbs, refused)


def _not_saturated(pool: Pool, coverage: Coverage, review: Review, run: str) -> Finding:
    if review.unseen_claims is not None and (most := unseen_claims(pool)[1]) > review.unseen_claims:
        aim = percent(review.unseen_claims)
        shortfall = f"up to {percent(most)} of claims may be unseen, and the aim is {aim}"
    elif review.classic:
        distance, periods = review.classic
        shortfall = f"no {periods:,} answers in a row were within {distance:g} of an earlier one"
    else:
        unseen, aim = percent(coverage.unseen_upper), percent(review.unseen)
        shortfall = f"up to {unseen} of what the model says may be unseen, and the aim is {aim}"
    return Finding(
        "info",
        "not_saturated",
        run,
        "coverage",
        f"not saturated after {counted(coverage.answers, 'answer')}: {shortfall}",
        {"unseen": coverage.unseen, "unseen_upper": coverage.unseen_upper, "target": review.unseen},
        next_step=_how_to_see_more(len(pool.answers), review),
    )


def _how_to_see_more(drawn: int, review: Review) -> str:
    if review.max_runs is None:
        return f"To see more, add answers to the file, or draw them with {setting('model')}."
    go_on = "" if starts_afresh() else f" and add {setting('resume', True)}"
    if drawn < review.max_runs:
        return f"The best match stopped improving. To see more, leave out {setting('look_for')}{go_on}."
    return f"To see more, raise {setting('max_runs')}{go_on}."


def _views(pool: Pool, labels: Sequence[str | None]) -> list[AnswerView]:
    return [
        AnswerView(
            strip_thinking(answer.response), distance, wording_of(answer), answer.temperature, label, status
        )
        for answer, distance, label, status in zip(
            pool.answers, novelty(pool).tolist(), labels, pool.statuses, strict=True
        )
    ]
