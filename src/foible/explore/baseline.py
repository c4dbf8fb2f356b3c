"""Finds how a set of answers differs from its baseline, beyond what sampling explains.

Every feature that an answer can have is tested at once: the answers are shuffled between the two sides many
times, and a feature counts only if it is more one-sided than the most one-sided of nearly every shuffle.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import gammaln

from foible.data.groups import grouped
from foible.errors import FoibleError
from foible.evidence.explore import ShareView
from foible.explore.clusters import cluster, share_of
from foible.explore.distinct import DistinctAnswer, spell_fields
from foible.explore.pool import Pool
from foible.explore.steering import band_of, is_steered
from foible.explore.variety import wording_of
from foible.messages.phrases import counted, one_line
from foible.messages.spelling import setting
from foible.report import Example, Finding, Table
from foible.text.encoder import blocks
from foible.text.entailment import Infer
from foible.text.facts import facts_in
from foible.text.neighbours import NO_ANSWER, Flags, Floats, Indices, Vocabulary
from foible.text.rivals import Allowance, set_rivals_apart
from foible.text.sentences import with_links
from foible.text.words import DENIALS, FUNCTION_WORDS, OPPOSITES, content_words, denied_word, stem, words
from foible.trace.answers import Answer

ALPHA = 0.02
"""How often two samples of one model may raise a finding."""
PERMUTATIONS = 1000
_UNLIKELY = -np.log(0.012)
"""Even where nothing else varies, a feature must be unlikely in itself."""


class Sides(NamedTuple):
    usable: Flags
    """By position: all but the failed calls."""
    first_of_baseline: int
    now: int
    before: int

    @classmethod
    def of(cls, both: Pool, current: int) -> "Sides":
        usable = np.array(both.statuses) != "failed"
        return cls(usable, current, int(usable[:current].sum()), int(usable[current:].sum()))

    @property
    def is_new(self) -> Flags:
        return np.arange(len(self.usable)) < self.first_of_baseline

    def counts(self, before: int, after: int) -> dict[str, Any]:
        """For a finding's detail."""
        return {"before": before, "before_answers": self.before, "after": after, "after_answers": self.now}


Scores = Callable[[Indices, Indices, Sides], Floats]
"""From how many new answers have each feature, and how many on both sides."""


def surprise(hits: Indices, earlier: Indices, sides: Sides) -> Floats:
    """Minus the log chance that a random deal splits a feature just so."""
    deals = _log_choose(sides.now + sides.before, hits + earlier)
    return (deals - _log_choose(sides.now, hits) - _log_choose(sides.before, earlier)).round(6)


def _p_value(score: float, critical: float) -> float:
    """About how often sampling alone gives a finding this clear. Scores have an exponential tail."""
    return float(f"{ALPHA * np.exp(critical - score):.2g}")


class PermutationTest:
    """Random deals of the answers to the two sides. Families of features share the false alarms."""

    def __init__(self, sides: Sides, seed: int) -> None:
        self._sides = sides
        self._permutations = np.zeros((len(sides.usable), PERMUTATIONS), dtype=np.int32)
        in_order = np.repeat(np.arange(sides.usable.sum())[:, None] < sides.now, PERMUTATIONS, axis=1)
        self._permutations[sides.usable] = np.random.default_rng(seed).permuted(in_order, axis=0)
        self._alarmed = np.zeros(PERMUTATIONS, dtype=np.bool_)

    def critical_value(
        self, holders: "csr_array[Any, tuple[int, int]]", scores: Scores, allowed: float | None = None
    ) -> float:
        """For a family that may raise the share `allowed` of false alarms, or else all that are left."""
        most = np.full(PERMUTATIONS, _UNLIKELY)
        for block in blocks(holders.shape[0], 500):
            part = holders[block]
            most = np.maximum(
                most, scores(part @ self._permutations, part.sum(axis=1)[:, None], self._sides).max(0)
            )
        if allowed is None:
            left = round(ALPHA * PERMUTATIONS) - int(self._alarmed.sum())
            critical = np.sort(most[~self._alarmed])[-left]
        else:
            critical = np.sort(most)[-round(allowed * PERMUTATIONS)]
        self._alarmed |= most > critical
        return float(critical)


def _log_choose(n: int, k: Indices) -> Floats:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))


FEWEST_HOLDERS = 4
_APART = 1.2
_WHOLE = {"refusals": 0, "empty answers": 0, "things that no other answer says": 4}
"""The features of whole answers, and their precedence."""
_DECISIVE = frozenset({"must", "all", "only"}).union(*(one for one, _ in OPPOSITES))
"""Some of these are too common to be content words, yet they turn a sentence round."""
_SKIPPED = frozenset({"a", "an", "the"})
_CONTRASTS = ("and or", "on off", "up down", "over under", "within after", "from until", "with without")
_CONTRAST_OF = {word: pair for pair in _CONTRASTS for word in pair.split()}
_MOST_READ = 5000


class Feature(NamedTuple):
    number: int
    name: str
    """Empty for a claim or a subject, which its example names."""
    holders: Indices
    rows: Indices
    """The sentences that have it."""
    precedence: int
    """Of two features that the same sentences show, the lower is reported."""


class Features:
    """Refusals, claims, their subjects, and words. All are chosen blind to side, which keeps it fair."""

    def __init__(self, pool: Pool) -> None:
        contested = _contested(pool)
        terms = Vocabulary(_terms(pool, row, contested) for row in range(len(pool.sentences)))
        subjects = grouped((claim.subject, row) for claim in pool.claims.all for row in claim.rows)
        claims = [each for each in pool.claims.all if len(each.answers) >= FEWEST_HOLDERS]
        broader = [rows for rows in subjects.values() if len(rows) > len(pool.claims.of_row[rows[0]].rows)]
        unmatched = np.flatnonzero(pool.neighbours.matched_by == NO_ANSWER).tolist()
        groups = [[], [], unmatched, *(each.rows for each in claims), *broader]
        self._names = list(_WHOLE.items())
        self._names += [("", 1)] * len(claims) + [("", 2)] * len(broader)
        self._names += [(f'"{spelling[:60]}"', 3) for spelling in terms.spellings]
        self._rows = csr_array(vstack([_matrix(groups, len(pool.sentences)), terms.uses.T], dtype=np.bool_))
        statuses = [pool.with_status("refused"), pool.with_status("empty")]
        holders = vstack([_matrix(statuses, len(pool.answers)), self._rows[2:] @ pool.said_by], format="csr")
        self._kept = np.flatnonzero(holders.sum(axis=1) >= FEWEST_HOLDERS)
        self.holders = holders[self._kept].astype(np.int8)
        """Features by answers."""
        apart = np.zeros(len(self._names), dtype=np.bool_)
        apart[: 3 + len(claims)] = [True] * 3 + [
            pool.repeats[subjects[each.subject]].sum() <= _APART * pool.repeats[each.rows].sum()
            for each in claims
        ]
        self.apart = apart[self._kept]
        """Features of whole answers, and claims that resemble no other."""

    def __getitem__(self, index: int) -> Feature:
        name, precedence = self._names[self._kept[index]]
        holders, rows = self.holders[[index]].indices, self._rows[[self._kept[index]]].indices
        return Feature(index, name, np.sort(holders).astype(np.intp), rows.astype(np.intp), precedence)


def _matrix(members: Sequence[Sequence[int]], width: int) -> "csr_array[np.bool_, tuple[int, int]]":
    columns = np.array([column for each in members for column in each], dtype=np.intp)
    ends = np.cumsum([0, *map(len, members)])
    return csr_array((np.ones(len(columns), dtype=np.bool_), columns, ends), shape=(len(members), width))


def _terms(pool: Pool, row: int, contested: set[str]) -> dict[str, str]:
    """One word or amount can run through many claims, none of which is common by itself."""
    sentence = pool.sentences[row]
    terms, said = content_words(sentence), words(sentence)
    terms |= {stem(word): word for word in said if word in _DECISIVE}
    for at, word in enumerate(said):
        if word in DENIALS and (denied := denied_word(said[at + 1 : at + 9])):
            terms[f"not {stem(denied)}"] = f"{word} {denied}"
    figures = pool.claims.assertions[row].figures if row in pool.claims.assertions else ()
    for each in figures:
        # "Thirty" is the figure 30, and no word of its own.
        for term in content_words(each.text):
            terms.pop(term, None)
    terms |= {str(each[:3]): each.text for each in figures}
    codes = pool.claims.assertions[row].codes if row in pool.claims.assertions else ()
    # Codes and addresses, which are not figures.
    terms |= {each: each for each in sorted(facts_in(sentence)) if each[:1].isalpha()}
    terms |= {code: code for _, code in codes}
    return terms | {f"{role}={filler}": text for role, filler, text in _roles(pool, row) if role in contested}


def _roles(pool: Pool, row: int) -> Iterator[tuple[str, str, str]]:
    """Each role, what fills it, and the words for that. An encoder barely sees who pays whom, or how much."""
    said = [word for word in words(pool.sentences[row]) if word not in _SKIPPED]
    for at, word in enumerate(said):
        if word in ("we", "you") and (verb := denied_word(said[at + 1 : at + 3])):
            yield f"who {stem(verb)}", word, f"{word} {verb}"
        if word in _CONTRAST_OF and (head := denied_word(said[max(0, at - 2) : at][::-1])):
            yield f"{stem(head)} {_CONTRAST_OF[word]}", word, f"{head} {word}"
    for first, link, last in zip(said, said[1:], said[2:], strict=False):
        if link not in ("and", "or") and FUNCTION_WORDS.isdisjoint((first, last)):
            yield stem(link).join(sorted((stem(first), stem(last)))), stem(first), f"{first} {link} {last}"
    for figure in pool.claims.assertions[row].figures if row in pool.claims.assertions else ():
        for term, word in list(content_words(figure.before).items())[-3:]:
            yield f"{term} in {figure.measure}", str(figure[1:3]), f"{word} … {figure.text}"


def _contested(pool: Pool) -> set[str]:
    """The roles that the commonest sentences fill in more than one way. The others are only phrasing."""
    rows = sorted(range(len(pool.sentences)), key=lambda row: (-pool.repeats[row], pool.sentences[row]))
    filled = {each[:2] for row in rows[:_MOST_READ] for each in _roles(pool, row)}
    return {role for role, ways in Counter(role for role, _ in filled).items() if ways > 1}


IF_INTENDED = "If that is intended, make these answers the baseline."
ALL_BUT_NEVER = 0.15
"""A side "never" says a thing if it does so at most this share as often as the other."""
MOST_FINDINGS = 8
_MOST_WEIGHED = 300


def content_changes(
    both: Pool, features: Features, critical: Floats, sides: Sides, question: str
) -> tuple[list[Finding], list[str]]:
    """The findings, and notes on any that are left out."""
    findings, notes, is_new = [], [], sides.is_new
    totals, hits = features.holders.sum(axis=1), features.holders @ is_new.astype(np.int32)
    scores = one_sidedness(hits, totals, sides)
    gained = hits * sides.before > (totals - hits) * sides.now
    for side, chosen, what in ((is_new, gained, "new"), (~is_new, ~gained, "no longer said")):
        clear = np.flatnonzero(chosen & (scores > critical))
        ranked = clear[np.argsort(-scores[clear], kind="stable")[:_MOST_WEIGHED]]
        distinct = list(_distinct(both, [features[index] for index in ranked], side))
        for feature, row in distinct[:MOST_FINDINGS]:
            findings.append(_finding(both, feature, row, sides, question))
            findings[-1].detail["chance"] = _p_value(scores[feature.number], critical[feature.number])
        if len(distinct) > MOST_FINDINGS:
            notes.append(f"More is {what} than the {MOST_FINDINGS} things that are listed.")
    return findings, notes


def is_lopsided(hits: Indices, earlier: Indices, sides: Sides) -> Flags:
    rates = hits / sides.now, earlier / sides.before
    return np.asarray(np.minimum(*rates) <= ALL_BUT_NEVER * np.maximum(*rates))


def one_sidedness(hits: Indices, totals: Indices, sides: Sides) -> Floats:
    """The surprise of this split, for a feature that one side all but lacks; else 0."""
    hits, earlier = np.broadcast_arrays(hits, totals - hits)
    lopsided = is_lopsided(hits, earlier, sides)
    scores = np.zeros(hits.shape)
    scores[lopsided] = surprise(hits[lopsided], earlier[lopsided], sides)
    return scores


def _distinct(pool: Pool, features: list[Feature], side: Flags) -> Iterator[tuple[Feature, int | None]]:
    """Each feature with its commonest sentence, but not those whose sentences an earlier one has shown."""
    uses, shown = pool.said_by @ side.astype(np.int32), np.zeros(len(pool.sentences), dtype=np.bool_)
    for feature in sorted(features, key=lambda feature: feature.precedence):
        own = uses[feature.rows]
        if own[shown[feature.rows]].sum() <= own.sum() / 2:
            yield feature, int(feature.rows[own.argmax()]) if len(own) else None
            shown[feature.rows] = True


def _finding(pool: Pool, feature: Feature, row: int | None, sides: Sides, question: str) -> Finding:
    _, current, now, before = sides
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
    detail = sides.counts(earlier, hits) | {"sentence": example}
    return Finding(
        "warning",
        "new_content" if is_new else "lost_content",
        question,
        subject.strip('"'),
        f"{cause}: {earlier:,}/{before:,} answers before, {hits:,}/{now:,} after",
        detail | ({"answer": position} if is_new else {}),
        cause=cause,
        examples=[Example("after" if is_new else "before", example)] if feature.name else [],
        next_step=IF_INTENDED,
    )


SMALLEST_SHIFT = 0.1
MOST_SHIFTS = 5
_SINGLE_ON_ONE_SIDE = 0.35
"""Where one side gives single answers and the other does not, this share of both still do."""
_MANY_NUMBERS = 5


class _Part(NamedTuple):
    """Some of the replies, chosen without regard to their side."""

    kind: Literal["answer", "range", "field", "status", "claim", "cluster"]
    name: str
    members: list[int]
    topic: int = 0
    """A claim's subject."""

    @property
    def subject(self) -> str:
        return f'"{self.name}"' if self.kind in ("answer", "field", "claim") else self.name


class Shares:
    def __init__(self, both: Pool, sides: Sides, seed: int) -> None:
        self._pool, self._sides = both, sides
        answers = both.distinct_given_by(_SINGLE_ON_ONE_SIDE)
        self.of_answers = bool(answers)
        found = [
            *(_of_answers(answers) if answers else _of_prose(both, seed)),
            _Part("status", "refusals", both.with_status("refused")),
            _Part("status", "empty answers", both.with_status("empty")),
        ]
        self._parts = [part for part in found if part.members]
        self.holders = _matrix([part.members for part in self._parts], len(both.answers)).astype(np.int8)
        self._after = np.asarray(self.holders @ sides.is_new.astype(np.intp), dtype=np.intp)
        self._before = np.diff(self.holders.indptr).astype(np.intp) - self._after
        self._moved: set[int | None] = set()

    @staticmethod
    def scores(hits: Indices, totals: Indices, sides: Sides) -> Floats:
        """A common answer has a head start, so that the many rare ones do not use up the false alarms."""
        share = totals / (sides.now + sides.before)
        moved = np.abs(hits / sides.now - (totals - hits) / sides.before) >= SMALLEST_SHIFT - 1e-9
        head_start = np.log(np.maximum(4 * share * (1 - share), 1e-9))
        return np.where(moved, (surprise(hits, totals - hits, sides) + head_start).round(6), 0)

    def shifts(self, critical: float, question: str, explained: Mapping[str, str]) -> list[Finding]:
        """Where new or lost content has `explained` a change, what follows from it is left out."""
        scores = self.scores(self._after, self._after + self._before, self._sides)
        moves = self._after / self._sides.now - self._before / self._sides.before
        told = is_lopsided(self._after, self._before, self._sides)
        # Of two answers that trade places, the baseline's usual one is named first.
        clear = np.flatnonzero(scores > critical).tolist()
        order = sorted(clear, key=lambda n: (self._parts[n].kind == "cluster", -scores[n], moves[n]))
        # Where refusals or wholly other answers take over, every claim falls with them.
        is_displaced = any(self._parts[n].kind == "status" for n in clear) or bool(explained.keys() & _WHOLE)
        findings, shown = [], set[int]()
        for index in order:
            part = self._parts[index]
            if part.kind == "claim":
                is_told = is_displaced or index in self._moved or part.name in explained
            else:
                follows = part.kind == "cluster" or (part.kind == "status" and told[index])
                is_shown = len(shown.intersection(part.members)) > len(part.members) / 2
                is_told = is_shown or (bool(explained) and follows)
            if is_told:
                continue
            other = self._counterpart(index, moves)
            self._moved |= {index, other}
            shown.update(part.members, () if other is None else self._parts[other].members)
            if part.kind in ("range", "claim"):
                shown.update(range(len(self._pool.answers)))
            findings.append(self._finding(index, other, question, _p_value(scores[index], critical)))
        return findings[:MOST_SHIFTS]

    def notes(self, critical: float) -> Iterator[str]:
        now, half = self._sides.now, self._sides.before // 2
        hits = np.arange(now // 2, now + 1)
        shown = hits[self.scores(hits, hits + half, self._sides) > critical]
        if self.of_answers and len(shown):
            yield f"An answer that half the baseline gives counts as shifted at {shown[0] / now:.0%}."
        elif self.of_answers:
            yield "These are too few answers to show a shift in a share, unless it is nearly total."

    def views(self, explained: Mapping[str, str]) -> list[ShareView]:
        """Those that changed first, and then the commonest."""
        before, now = self._sides.before, self._sides.now
        views = [
            ShareView(
                part.name,
                int(self._before[at]),
                before,
                int(self._after[at]),
                now,
                "moved" if at in self._moved else explained.get(part.name, ""),
            )
            for at, part in enumerate(self._parts)
            if part.kind in ("answer", "claim", "status")
        ]
        return sorted(views, key=lambda each: (not each.change, -each.before / before - each.after / now))

    def _counterpart(self, index: int, moves: Floats) -> int | None:
        """What took most of this part's share, or gave it."""
        own = self._parts[index]
        kinds = (own.kind,) if own.kind in ("field", "claim") else ("answer", "status")
        rivals = [
            other
            for other, part in enumerate(self._parts)
            if part.kind in kinds
            and part.topic == own.topic
            and -moves[other] / moves[index] >= 0.6
            and own.kind != "range"
        ]
        return max(rivals, key=lambda other: abs(moves[other]), default=None)

    def _finding(self, index: int, other: int | None, question: str, p_value: float) -> Finding:
        part, sides = self._parts[index], self._sides
        before, after = int(self._before[index]), int(self._after[index])
        rose = after * sides.before > before * sides.now
        also = "" if other is None else f", and {self._parts[other].subject} {self._from_to(other)}"
        gained, lost = (index, other) if rose else (other, index)
        examples = []
        for label, which in (("before", lost), ("after", gained)) if part.kind != "claim" else ():
            members = () if which is None else self._parts[which].members
            own = [at for at in members if (at < sides.first_of_baseline) == (label == "after")]
            examples += [Example(label, self._pool.answers[at].response) for at in own[:1]]
        shares = {"before_share": round(before / sides.before, 4), "after_share": round(after / sides.now, 4)}
        return Finding(
            "warning",
            "claim_shift" if part.kind == "claim" else "answer_shift",
            question,
            part.name,
            f"{part.subject} went {self._from_to(index)} ({before:,}/{sides.before:,} answers before, "
            f"{after:,}/{sides.now:,} after){also}",
            sides.counts(before, after) | shares | {"chance": p_value},
            cause=f"the share of {part.subject} {'rose' if rose else 'fell'}",
            examples=examples,
            next_step=IF_INTENDED,
        )

    def _from_to(self, index: int) -> str:
        before, after = self._before[index] / self._sides.before, self._after[index] / self._sides.now
        return f"from {before:.0%} to {after:.0%}"


def _of_answers(answers: list[DistinctAnswer]) -> Iterator[_Part]:
    yield from (_Part("answer", each.name, each.members) for each in answers)
    # An answer of many fields is rare as a whole, and so is each of many scores.
    composite = [each for each in answers if len(each.fields) > 1]
    by_field = grouped((field, at) for each in composite for field in each.fields for at in each.members)
    for field, members in by_field.items():
        yield _Part("field", one_line(spell_fields((field,)), 120), members)
    numeric = [(each.number, each) for each in answers if each.number is not None]
    if len(numeric) >= _MANY_NUMBERS:
        values = sorted(number for number, each in numeric for _ in each.members)
        for least in sorted({values[len(values) * quarter // 4] for quarter in (1, 2, 3)} - {values[0]}):
            members = [member for number, each in numeric if number >= least for member in each.members]
            yield _Part("range", f"answers of {least:,.15g} or more", sorted(members))


def _of_prose(both: Pool, seed: int) -> Iterator[_Part]:
    for claim in both.claims.all:
        if len(claim.answers) >= max(FEWEST_HOLDERS, SMALLEST_SHIFT / 3 * both.replies):
            yield _Part("claim", one_line(claim.text, 200), claim.answers, claim.subject)
    tree = cluster(both, None, seed)
    for each in tree.levels[tree.suggested] if tree.levels else ():
        yield _Part("cluster", f'answers like "{one_line(each.example, 100)}"', each.members)


def same_mix(now: Sequence[Answer], before: Sequence[Answer], seed: int) -> tuple[list[int], list[int]]:
    """The positions to compare on each side: as many of each wording and band of temperature on both."""
    if not (is_steered(now) or is_steered(before)):
        return list(range(len(now))), list(range(len(before)))
    known = [each.temperature for each in (*now, *before) if each.temperature is not None]
    both_known = all(any(each.temperature is not None for each in side) for side in (now, before))
    low, high = (min(known), max(known)) if both_known else (0, 0)
    cells: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, answers in enumerate((now, before)):
        for position, each in enumerate(answers):
            if not each.error:
                cells[wording_of(each), band_of(each.temperature or low, low, high)][side].append(position)
    rng = random.Random(seed)
    kept = [[rng.sample(side, min(map(len, cell))) for side in cell] for cell in cells.values()]
    ours, theirs = (sorted(position for cell in kept for position in cell[side]) for side in (0, 1))
    if not ours:
        raise FoibleError(
            "one side was steered, and the other has no answer to any of its wordings.",
            f"Ask both in the same wordings, or draw both without {setting('steer')}.",
        )
    return ours, theirs


_FOR_CONTENT = {False: 0.4 * ALPHA, True: 0.15 * ALPHA}
"""The false alarms that each of two families of content may raise, by whether the replies give distinct
answers. What they leave goes to the shares."""


class Changes(NamedTuple):
    findings: list[Finding]
    notes: list[str]
    shares: list[ShareView]
    tables: list[Table]


def against_baseline(
    pool: Pool, baseline: Sequence[Answer], run: str, seed: int, infer: Infer | None
) -> Changes:
    ours, theirs = same_mix(pool.answers, baseline, seed)
    answers = [*(pool.answers[at] for at in ours), *(baseline[at] for at in theirs)]
    both = Pool(pool.encoder, pool.spot_refusals, pool.question, pool.multilingual).add(answers)
    # The report already says so if the model is not at hand.
    with suppress(FoibleError):
        set_rivals_apart(both.claims, infer, Allowance())
    changes = compare(both, len(ours), run, seed)
    for finding in changes.findings:
        if "answer" in finding.detail:
            finding.detail["answer"] = ours[finding.detail["answer"]]
    if len(answers) < len(pool.answers) + len(baseline):
        changes.notes.append(
            f"Steering drew the two sides from different mixes, so {len(ours):,} answers of each were "
            "compared, alike in wording and temperature."
        )
    return changes


def compare(both: Pool, current: int, question: str, seed: int) -> Changes:
    """The first `current` answers of the pool are this model's; the rest are the baseline's."""
    sides = Sides.of(both, current)
    test, features, shares = PermutationTest(sides, seed), Features(both), Shares(both, sides, seed)
    allowed = _FOR_CONTENT[shares.of_answers]
    apart, rest = (
        test.critical_value(features.holders[np.flatnonzero(family)], one_sidedness, allowed)
        for family in (features.apart, ~features.apart)
    )
    for_shifts = test.critical_value(shares.holders, shares.scores)
    notes = list(_notes(both, sides, (apart, rest)))
    content, more = content_changes(both, features, np.where(features.apart, apart, rest), sides, question)
    row_of = {text: row for row, text in enumerate(both.sentences)}
    explained = {}
    for each in content:
        claim = both.claims.of_row.get(row_of.get(with_links(each.detail["sentence"]), -1))
        name = one_line(claim.text, 200) if claim and each.subject not in _WHOLE else each.subject
        explained[name] = each.kind.removesuffix("_content")
    shifts, views = shares.shifts(for_shifts, question, explained), shares.views(explained)
    notes = [*shares.notes(for_shifts), *notes, *more]
    return Changes([*shifts, *content], notes, views, [_table(views, shares.of_answers)] if views[1:] else [])


def _table(shares: Sequence[ShareView], of_answers: bool) -> Table:
    rows = [
        [
            one_line(each.answer, 60 if of_answers else 200),
            share_of(each.before, each.before_answers),
            share_of(each.after, each.after_answers),
            each.change,
        ]
        for each in shares[: max(12, sum(bool(each.change) for each in shares))]
    ]
    title, noun = ("Shares", "Answer") if of_answers else ("Claims", "Claim")
    return Table(f"{title} against the baseline", [noun, "Before", "After", "Change"], rows)


def _notes(both: Pool, sides: Sides, needed: tuple[float, float]) -> Iterator[str]:
    counts = np.arange(sides.now + 1)
    sentence, word = (np.flatnonzero(one_sidedness(counts, counts, sides) > each) for each in needed)
    if not len(sentence):
        raise FoibleError(
            f"{sides.now:,} and {sides.before:,} answers are too few to show a change from the baseline.",
            "Draw at least 30 on each side.",
        )
    also = f", and a new word or amount in {word[0]:,}" if len(word) else ""
    yield (
        f"Against the baseline's {counted(sides.before, 'answer')}, a wholly new sentence shows once it is "
        f"in {sentence[0]:,} of these {sides.now:,}{also}. Anything rarer may be among the odd sentences."
    )
    responses = [answer.response for answer in both.answers]
    if responses[: sides.first_of_baseline] == responses[sides.first_of_baseline :]:
        yield "The baseline holds these very answers, so nothing could differ."


def discount_chance(by_question: Sequence[Sequence[Finding]]) -> None:
    """Make info of each change that chance could give in so many questions.

    It is Benjamini and Hochberg's rule on each question's clearest change, so that changes in many questions
    support each other.
    """
    changes = [[each for each in findings if "chance" in each.detail] for findings in by_question]
    clearest = sorted(min((each.detail["chance"] for each in own), default=1.0) for own in changes)
    step = ALPHA / len(changes)
    limit = max(
        (rank * step for rank, p_value in enumerate(clearest, 1) if p_value <= rank * step), default=0
    )
    for finding in (each for own in changes for each in own if each.detail["chance"] > limit):
        finding.severity = "info"
        finding.notes.append(f"Among {len(changes):,} questions, chance could give this.")
        finding.next_step = "To be sure, draw more answers to this question on both sides."
