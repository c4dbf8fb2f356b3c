"""Finds what one set of answers says and another never does, beyond what sampling explains.

Every feature that an answer can have is tested at once: the answers are shuffled between the two sides many
times, and a feature counts only if it is more one-sided than the most one-sided of nearly every shuffle.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from foible.errors import FoibleError
from foible.explore.features import Feature, Features
from foible.explore.pool import Pool
from foible.explore.vectors import Flags, Floats, Indices, blocks
from foible.phrases import counted, one_line
from foible.report import Example, Finding

FALSE_ALARMS = 0.024
SHUFFLES = 1000
ALL_BUT_NEVER = 0.15
"""A side "never" says a thing if it does so at most this share as often as the other."""
MOST_FINDINGS = 8
_MOST_WEIGHED = 300
_ANSWERS_READ = 20


class Changes(NamedTuple):
    findings: list[Finding]
    notes: list[str]


class _Sides(NamedTuple):
    first_of_baseline: int
    now: int
    before: int
    """The answers on each side, less failed calls."""


def compare(both: Pool, current: int, question: str, seed: int) -> Changes:
    """The first `current` answers of the pool are this model's; the rest are the baseline's."""
    usable = np.array(both.statuses) != "failed"
    is_new = np.arange(len(usable)) < current
    sides = _Sides(current, int(usable[:current].sum()), int(usable[current:].sum()))
    features = Features(both)
    needed = _needed_by_chance(features, usable, sides, seed)
    changes = Changes([], list(_notes(both, sides, needed)))
    totals, hits = features.holders.sum(axis=1), features.holders @ is_new.astype(np.int32)
    scores = _one_sidedness(hits, totals, sides)
    beyond_chance = scores > np.where(features.apart, *needed)
    gained = hits * sides.before > (totals - hits) * sides.now
    for side, chosen, what in ((is_new, gained, "new"), (~is_new, ~gained, "no longer said")):
        clear = np.flatnonzero(chosen & beyond_chance)
        ranked = clear[np.argsort(-scores[clear], kind="stable")[:_MOST_WEIGHED]]
        distinct = list(_distinct([features[index] for index in ranked], side))
        changes.findings.extend(_finding(both, *each, sides, question) for each in distinct[:MOST_FINDINGS])
        if len(distinct) > MOST_FINDINGS:
            changes.notes.append(f"More is {what} than the {MOST_FINDINGS} things that are listed.")
    return changes


def _notes(both: Pool, sides: _Sides, needed: tuple[float, float]) -> Iterator[str]:
    counts = np.arange(sides.now + 1)
    sentence, word = (np.flatnonzero(_one_sidedness(counts, counts, sides) > each) for each in needed)
    if not len(sentence):
        raise FoibleError(
            f"{sides.now:,} and {sides.before:,} answers are too few to show a change from the baseline.",
            "Draw at least 30 on each side.",
        )
    also = f", and a new word or amount in {word[0]:,}" if len(word) else ""
    yield (
        f"Against the baseline's {counted(sides.before, 'answer')}, a wholly new sentence shows once it is "
        f"in {sentence[0]:,} of these {sides.now:,}{also}. Anything rarer is left to the odd sentences."
    )
    responses = [answer.response for answer in both.answers]
    if responses[: sides.first_of_baseline] == responses[sides.first_of_baseline :]:
        yield "The baseline holds these very answers, so nothing could differ."


def _one_sidedness(hits: Indices, totals: Indices, sides: _Sides) -> Floats:
    """Minus the log chance of this split, for a feature that one side all but lacks; else 0."""
    _, now, before = sides
    hits, earlier = np.broadcast_arrays(hits, totals - hits)
    rates = hits / now, earlier / before
    lopsided = np.minimum(*rates) <= ALL_BUT_NEVER * np.maximum(*rates)
    a, b = hits[lopsided], earlier[lopsided]
    scores = np.zeros(hits.shape)
    scores[lopsided] = _log_choose(now + before, a + b) - _log_choose(now, a) - _log_choose(before, b)
    return scores.round(6)


def _log_choose(n: int, k: Indices) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


def _needed_by_chance(features: Features, usable: Flags, sides: _Sides, seed: int) -> tuple[float, float]:
    """The score to beat for features that stand apart, and for the rest, whose number would drown them."""
    shuffles = np.zeros((len(usable), SHUFFLES), dtype=np.int32)
    in_order = np.repeat(np.arange(usable.sum())[:, None] < sides.now, SHUFFLES, axis=1)
    shuffles[usable] = np.random.default_rng(seed).permuted(in_order, axis=0)

    def needed(family: Indices) -> float:
        # Even where nothing else varies, a feature must be unlikely in itself.
        most = np.full(SHUFFLES, -np.log(FALSE_ALARMS / 2))
        for block in blocks(len(family), 500):
            holders = features.holders[family[block]]
            scores = _one_sidedness(holders @ shuffles, holders.sum(axis=1)[:, None], sides)
            most = np.maximum(most, scores.max(axis=0))
        return float(np.sort(most)[-int(FALSE_ALARMS / 2 * SHUFFLES)])

    return needed(np.flatnonzero(features.apart)), needed(np.flatnonzero(~features.apart))


def _distinct(features: list[Feature], side: Flags) -> Iterator[tuple[Feature, int | None]]:
    """Each feature with its commonest sentence, but not those whose sentences an earlier one has shown."""
    shown: set[int] = set()
    for feature in sorted(features, key=lambda feature: feature.precedence):
        rows = feature.rows_in(feature.holders[side[feature.holders]][:_ANSWERS_READ])
        if sum(row in shown for row in rows) <= len(rows) / 2:
            yield feature, max(rows, key=rows.count, default=None)
            shown.update(feature.rows_in(feature.holders[: 10 * _ANSWERS_READ]), rows)


def _finding(pool: Pool, feature: Feature, row: int | None, sides: _Sides, question: str) -> Finding:
    current, now, before = sides
    hits = int((feature.holders < current).sum())
    earlier = len(feature.holders) - hits
    is_new = hits * before > earlier * now
    holders = feature.holders if row is None else pool.answers_with(row)
    position = int(holders[(holders < current) == is_new][0])
    example = pool.answers[position].response if row is None else pool.as_written(row, position)
    subject = feature.name or f'"{one_line(example, 160)}"'
    starts, stops = ("gives", "giving") if row is None else ("says", "saying")
    change = f"now {starts}" if is_new else f"{'all but ' if hits else ''}stopped {stops}"
    varies = not feature.name and len(holders) < len(feature.holders)
    cause = f"{change} {'things like ' if varies else ''}{subject}"
    detail = {
        "before": earlier,
        "before_answers": before,
        "after": hits,
        "after_answers": now,
        "sentence": example,
    }
    return Finding(
        "warning",
        "new_content" if is_new else "lost_content",
        question,
        subject.strip('"'),
        f"{cause}: {earlier:,}/{before:,} answers before, {hits:,}/{now:,} after",
        detail | ({"answer": position} if is_new else {}),
        cause=cause,
        examples=[Example("after" if is_new else "before", example)] if feature.name else [],
        next_step="If that is intended, make these answers the baseline.",
    )
