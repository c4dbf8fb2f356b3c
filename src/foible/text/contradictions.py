"""Finds the claims that contradict what most answers say, and those that two sides disagree on.

A sentence contradicts the majority if it would say what they say once its figure or its denial is put right.
The encoder finds such pairs. The entailment model then checks the likeliest of them.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from statistics import mode
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from foible.data.groups import grouped
from foible.text.assertions import Assertion, Clause, Figure, opposite
from foible.text.claims import SAME_SUBJECT, Claim, Claims, read_sentences
from foible.text.encoder import Encoder, Vectors, blocks
from foible.text.entailment import Infer, infer
from foible.text.neighbours import Floats, Indices, Vocabulary
from foible.text.rivals import Allowance, set_rivals_apart
from foible.text.words import words

FEWEST_AGREEING, AGREEING_SHARE = 3, 0.25
"""What it takes to be the majority of those that speak of a thing. It must also be twice the minority."""
_COMMON_SHARE, _VERBATIM = 0.1, 0.95
"""That share is enough against a sentence that is, by this cosine, the same but for its denial."""
FAR = math.log(3.1)
_KELVIN = 22
"""On the scale of FAR, so that 15°C at room temperature counts as much as three times an amount."""
_ROUNDING = 0.2
"""Between units: 350°F is 180°C, and four weeks are a month."""
_RELATED, _CLOSE, _NEAR_COPY = 0.45, 0.65, 0.8
"""Cosines."""
_COVERED = 0.75
_WORDS_WEIGHT, _FADING = 0.5, 0.08
_STRAYING = 0.25
_REFERS_BACK = re.compile(r"(?i)\W*(?:(?:but|and) )?(?:it|they|th(?:is|ese|ose|at)|which|(?:the )?others?)\b")
_YES_OR_NO = re.compile(
    r"(?i)\W*(?:(?P<yes>yes|yep|yeah|sí|oui|ja|sim|是的|はい|نعم)|(?P<no>no|nope|non|nein|não|不是|不|いいえ|لا))"
    r"(?=\Z|\s?[.,!:;，。、！،—–]| - )"
)
_MOST_COMPARED = 2000
_PREMISES, _QUOTABLE = 2, 8
"""Of the closest sentences: how many the model reads, and among how many the commonest is quoted."""
_FEWEST_CHECKS, _SENTENCES_A_CHECK = 8, 100


class Conflict(NamedTuple):
    row: int
    against: int
    """The row of what the majority says."""
    reason: str
    point: object
    """What it holds instead. Conflicts with the same point, against one subject, are one."""
    minority: list[int]
    majority: int
    """The answers on its side, and how many are on the other."""
    strength: float
    """From 0 to 1. Those under 0.5 are only worth a look."""
    checks: Sequence[tuple[str, str]] = ()
    """Premises and hypotheses, of which one follows if the two sides speak of the same thing."""
    covered: float = 1
    """The share of its words that the other side uses too. The less it is, the more the checks must show."""
    gap: float = 0
    """How far a figure is from the others, in logarithms, where that is at least FAR."""
    also: tuple[int, ...] = ()
    """Rows that make the same point in other words."""

    @property
    def is_sure(self) -> bool:
        return self.strength >= 0.5

    def doubted(self) -> "Conflict":
        return self._replace(strength=self.strength / 2.5)


def conflicts(
    claims: Claims, infer: Infer | None = infer, allowance: Allowance | None = None
) -> list[Conflict]:
    """The strongest first, and each minority once."""
    found = [
        Conflict(each.row, each.usual, each.reason, each.reason, each.answers, each.majority, 0.7)
        for each in set_rivals_apart(claims, infer, allowance or Allowance())
    ]
    found += [*_figures(claims), *_Denials(claims).conflicts(), *_opposites(claims), *_yes_or_no(claims)]
    found.sort(key=lambda each: (-round(each.strength, 2), -claims.said.repeats[each.row], each.row))
    checks = _FEWEST_CHECKS + len(claims.said.sentences) // _SENTENCES_A_CHECK
    kept: dict[object, Conflict] = {}
    sure: set[int] = set()
    doubtful: dict[int, Conflict] = {}
    for each in found:
        claim = claims.of_row[each.row]
        if each.row in sure or (each.against in sure and len(each.minority) >= each.majority):
            continue
        key = claims.of_row[each.against].subject, each.point
        if each.is_sure and each.checks and key not in kept:
            checks -= 1
            holds = _holds(each, claims, infer) if infer and checks >= 0 else each.covered >= _COVERED
            each = each if holds else each.doubted()
        if each.is_sure and 2 * len(claim.answers) > each.majority:
            claim = claims.set_apart(each.row, each.minority)
        each = each._replace(minority=sorted({*each.minority, *claim.answers}))
        if not each.is_sure:
            doubtful.setdefault(claim.rows[0], each)
            continue
        sure.update(claim.rows)
        if known := kept.get(key):
            minority = sorted({*known.minority, *each.minority})
            each = known._replace(minority=minority, also=(*known.also, each.row))
        kept[key] = each
    rest = (each for each in doubtful.values() if each.row not in sure)
    return sorted([*kept.values(), *rest], key=lambda each: (-each.strength, each.row))


def _holds(conflict: Conflict, claims: Claims, infer: Infer) -> bool:
    """The model must see the contradiction, and the two must speak of one thing."""
    language, sentences = claims.said.other_language, claims.said.sentences
    own, premise = sentences[conflict.row], conflict.checks[0][0]
    [direct] = infer([(sentences[conflict.against] if premise == own else premise, own)], language)
    # To the model, 130°C is 130°F.
    is_heat = (
        isinstance(conflict.point, tuple) and conflict.point[0] == "temperature" and conflict.covered > 0.4
    )
    is_verbatim = conflict.covered == 1 and direct.entails < 0.5
    is_seen = direct.contradicts > 0.7
    if not (is_seen or is_heat or is_verbatim):
        return False
    if is_seen and conflict.covered >= _COVERED:
        return True
    mended = infer(conflict.checks, language)
    if any(each.entails > 0.5 for each in mended):
        return True
    return is_seen and conflict.covered > 0.6 and all(each.contradicts < 0.5 for each in mended)


def _size(claims: Claims, row: int) -> int:
    return len(claims.of_row[row].answers)


def _is_majority(claims: Claims, majority: int, minority: int, share: float = AGREEING_SHARE) -> bool:
    return majority >= max(FEWEST_AGREEING, share * len(claims.said.rows), 2 * minority)


def _figures(claims: Claims) -> Iterator[Conflict]:
    by_measure = grouped(
        (figure.measure, (row, figure)) for row, each in claims.assertions.items() for figure in each.figures
    )
    # A time of day has no size.
    sized = (mentions for measure, mentions in by_measure.items() if not measure.startswith("time"))
    found = [each for mentions in sized for each in _Figures(claims, mentions).conflicts()]
    straying: dict[int, set[int]] = defaultdict(set)
    for each in found:
        for position in each.minority if each.majority > len(each.minority) else ():
            straying[position].add(claims.of_row[each.against].subject)
    for each in found:
        # Where many answers stray in one figure or another, as recipes do, only a large difference counts.
        is_taste = len(straying) - len(each.minority) > _STRAYING * len(claims.said.rows)
        # An answer that differs in figure after figure is another recipe.
        is_variant = is_taste and all(len(straying.get(position, ())) > 3 for position in each.minority)
        yield each.doubted() if each.is_sure and each.gap < FAR * (is_taste + is_variant) else each


class _Figures:
    """Those of one measure. Each is held against the figures in the sentences that are most like its own."""

    def __init__(self, claims: Claims, mentions: list[tuple[int, Figure]]) -> None:
        self._claims, self._said = claims, claims.said
        self._mentions = sorted(mentions, key=lambda each: -claims.said.repeats[each[0]])
        self._rows = np.array([row for row, _ in self._mentions])
        self._ends = _on_log_scale([figure for _, figure in self._mentions])
        self._units = np.unique([figure.unit for _, figure in self._mentions], return_inverse=True)[1]
        self._periods = np.array([each.basis * (each.measure != "duration") for _, each in self._mentions])
        self._weights = self._said.repeats[self._rows[:_MOST_COMPARED]]

    def conflicts(self) -> Iterator[Conflict]:
        compared, context = self._said.vectors[self._rows[:_MOST_COMPARED]].T, self._context()
        for block in blocks(len(self._rows), 500):
            cosines = self._said.vectors[self._rows[block]] @ compared
            # To the encoder, resting a steak for 5 minutes is much like searing it for 5 minutes.
            likeness = cosines + _WORDS_WEIGHT * (context[block] @ context[:_MOST_COMPARED].T).toarray()
            for at, near in enumerate(np.where(cosines >= _RELATED, likeness, 0), block.start):
                if conflict := self._conflict(at, near):
                    yield conflict

    def _context(self) -> "csr_array[np.float64, tuple[int, int]]":
        """The words around each figure, by TF-IDF."""
        around = (self._claims.reader.terms(f"{each.before} {each.after}") for _, each in self._mentions)
        words = Vocabulary(dict.fromkeys(terms, "") for terms in around)
        weighted = words.uses * np.log((1 + len(self._rows)) / words.answers)
        return csr_array(weighted / np.sqrt((weighted * weighted).sum(axis=1) + 1e-9)[:, None])

    def _conflict(self, at: int, near: Floats) -> Conflict | None:
        related = np.argsort(-near, kind="stable")[: np.count_nonzero(near)]
        ends, (low, high) = self._ends[related], self._ends[at]
        # A wide range counts by its outer end, or 10-120 minutes would pass for 10-12.
        low, high = (high, low) if high - low > 1.5 * FAR else (low, high)
        gaps = np.maximum(ends[:, 0] - high, low - ends[:, 1])
        differs = gaps > np.where(self._units[related] == self._units[at], 1e-9, _ROUNDING)
        # A sentence that has this figure too does not speak against it.
        same = related[(ends == self._ends[at]).all(axis=1)]
        differs &= ~np.isin(self._rows[related], self._rows[np.append(same, at)])
        if self._periods[at]:
            differs &= np.isin(self._periods[related], ("", self._periods[at]))
        if not differs.any():
            return None
        # A figure counts in full if it is as close as that of a tenth of the answers, and fades from there.
        reached = self._weights[related[differs]].cumsum() >= len(self._said.rows) / 10
        level = near[related[differs]][reached.argmax() if reached.any() else -1]
        weights = self._weights[related] * np.exp((near[related] - level).clip(max=0) / _FADING)
        if weights[differs].sum() < 2 * weights[~differs].sum():
            return None
        along = related[~differs & (near[related] >= level - _FADING)]
        return self._weigh(at, related[differs], along, weights[differs], gaps[differs])

    def _weigh(
        self, at: int, against: Indices, along: Indices, weights: Floats, gaps: Floats
    ) -> Conflict | None:
        said, ends, (row, figure) = self._said, self._ends[against], self._mentions[at]
        middles = ends.mean(axis=1)
        least, low, centre, high, most = _quantiles(middles, weights, 0.02, 0.2, 0.5, 0.8, 0.98)
        nearest, gap, usual_gap = _quantiles(gaps, weights, 0.02, 0.15, 0.5)
        usual = against[np.abs(middles - centre) <= 0.05]
        agreeing = self._rows[against[(ends[:, 0] <= high) & (ends[:, 1] >= low)]]
        majority = max(
            said.count_holders(agreeing), *(_size(self._claims, each) for each in agreeing[:_QUOTABLE])
        )
        alike = along[np.abs(self._ends[along] - self._ends[at]).max(axis=1) < 0.05]
        minority = said.holders([row, *self._rows[alike]])
        if majority < 2:
            return None
        overlaps = ((ends[:, 0] <= self._ends[at, 1]) & (self._ends[at, 0] <= ends[:, 1])).any()
        is_far = usual_gap >= FAR and gap >= max(0.8 * FAR, high - low)
        # Where the rest agree closely, a small difference is a contradiction too.
        stands_alone = nearest >= 2 * (most - least) and not overlaps
        # Unless many take the other view, and it is under twice or over half: 75°C and 80°C are both right.
        stands_alone &= len(minority) <= max(1, majority / 5) or usual_gap >= 0.6 * FAR
        # "An hour, or up to a day" gives the usual figure too.
        others = [each for each in self._claims.assertions[row].figures if each is not figure]
        also_usual = any(_gap(each, self._mentions[usual[0]][1]) < FAR for each in others)
        size = math.tanh(gap / (FAR + high - low)) * min(1, 0.8 + majority / len(said.rows))
        text = self._claims.reader.in_digits(said.sentences[row])
        checks = [
            (said.sentences[other], text.replace(figure.text, expected.text))
            for other, expected in (self._mentions[each] for each in usual[:_PREMISES])
        ]
        other, expected = max(
            (self._mentions[each] for each in usual[:_QUOTABLE]),
            key=lambda each: _size(self._claims, each[0]),
        )
        reason = f"{figure.text}, where others say {expected.text}"
        is_sure = (
            (is_far or stands_alone)
            and not also_usual
            and _is_majority(self._claims, majority, len(minority))
        )
        covered = self._covered(text.replace(figure.text, ""), usual[:100]) if is_sure else 0
        is_vague = not covered or (_REFERS_BACK.match(text) and covered < _COVERED)
        strength = (1 + size) / 2 if is_sure and not is_vague else size / 2.1
        conflict = Conflict(row, other, reason, figure[:3], minority, majority, strength, covered=covered)
        return conflict._replace(checks=checks if covered < 1 else (), gap=usual_gap if is_far else 0)

    def _covered(self, text: str, usual: Indices) -> float:
        terms = self._claims.reader.terms
        theirs = Counter(term for row in self._rows[usual] for term in terms(self._said.sentences[row]))
        covered = [theirs[term] > len(usual) // 20 for term in terms(text)]
        return sum(covered) / len(covered) if covered else 1


def _on_log_scale(figures: Sequence[Figure]) -> Floats:
    """Each one's two ends. Zero lies a little below the least of them, and negative figures below that."""
    values = np.array([(each.low, each.high) for each in figures])
    least = np.abs(values[values != 0]).min(initial=1) / 100
    logs: Floats = np.sign(values) * np.log1p(np.abs(values) / least)
    return logs * (_KELVIN if figures[0].measure == "temperature" else 1)


def _gap(one: Figure, other: Figure) -> float:
    if one.measure != other.measure:
        return math.inf
    (low, high), (start, end) = _on_log_scale([one, other])
    return float(max(low - end, start - high) - (0 if one.unit == other.unit else _ROUNDING))


def _quantiles(values: Floats, weights: Floats, *shares: float) -> Floats:
    order = np.argsort(values)
    running = weights[order].cumsum()
    return np.asarray(values[order[np.searchsorted(running, np.multiply(shares, running[-1]))]])


class _Denials:
    """Each denial is read without its "not", and the answers that then agree are counted against its own."""

    def __init__(self, claims: Claims) -> None:
        self._claims, self._said = claims, claims.said
        self._affirming: dict[str, set[int]] = defaultdict(set)
        self._denying: dict[str, set[int]] = defaultdict(set)
        self._denials: list[tuple[int, Clause]] = []
        for row in claims.assertions:
            for clause in claims.reader.clauses(self._said.sentences[row]):
                for term in clause.terms:
                    (self._denying if clause.denies else self._affirming)[term].add(row)
                if clause.denies and clause.terms and not clause.hedged:
                    self._denials.append((row, clause))

    def conflicts(self) -> Iterator[Conflict]:
        # Inflection hides the denied word in other languages, so there any that is affirmed will do.
        reach = None if self._said.other_language else 1
        denials = [
            (row, clause, target)
            for row, clause in self._denials
            if (target := next(filter(self._affirming.get, clause.terms[:reach]), None))
        ]
        for block in blocks(len(denials)):
            vectors = self._said.encoder.embed([clause.affirmed for _, clause, _ in denials[block]])
            for denial, vector in zip(denials[block], vectors, strict=True):
                yield from self._sides(*denial, vector)

    def _sides(self, row: int, clause: Clause, target: str, vector: Vectors) -> Iterator[Conflict]:
        said, rows = self._said, self._affirming[target]
        if clause.subject and _is_majority(self._claims, _size(self._claims, row), 0, _COMMON_SHARE):
            # What many deny is often an exception: "sale items cannot be returned", though shoes can.
            rows = {each for each in rows if self._covered(clause.subject, [each]) > 0.5}
        yes, closeness = self._nearest(rows, vector, without=self._denying[target])
        if not yes:
            return
        share = _COMMON_SHARE if closeness[0] >= _VERBATIM else AGREEING_SHARE
        no, _ = self._nearest(self._denying[target], vector, closeness[min(4, len(yes) - 1)] - 0.15)
        affirming, denying = said.count_holders(yes), said.count_holders([row, *no])
        if affirming > denying:
            closest = yes[: max(5, int((closeness >= closeness[0] - 0.2).sum()))]
            covered = self._covered(clause.terms, closest)
            outnumbered = 2 if closeness[0] >= 0.85 and covered == 1 else 5
            # "It is not" may be said of something else, and is if others say so in other words.
            is_vague = (
                _REFERS_BACK.match(clause.affirmed)
                and len(self._nearest(self._denying[target], vector)[0]) > 2
            )
            is_sure = (
                closeness[0] >= _CLOSE
                and not is_vague
                and 4 * len(clause.affirmed) > len(said.sentences[row])
                and _is_majority(self._claims, affirming, denying, share)
                and len(no) <= max(2, affirming / outnumbered)
                and self._covered(clause.subject, closest) > 0.5
            )
            size = closeness[0] * (1 + covered) / 2 * (1 - denying / (affirming + 1))
            alike, _ = self._nearest(set(no), said.vectors[row], _CLOSE)
            fullest = max(closest[:30], key=lambda each: self._covered(clause.terms, [each]))
            premises = list(dict.fromkeys([fullest, *yes[:_PREMISES]]))[:_PREMISES]
            checks = [(said.sentences[each], clause.affirmed) for each in premises]
            # A denial that many put in their own words is often a commonplace, so it must be entailed.
            covered *= len(no) <= 3
            strength = (1 + size) / 2 if is_sure else size / 2.1
            reason = "it denies what others affirm"
            usual = max(yes[:_QUOTABLE], key=lambda each: _size(self._claims, each))
            yield Conflict(
                row, usual, reason, target, said.holders([row, *alike]), affirming, strength, checks, covered
            )
        elif closeness[0] >= _CLOSE and _is_majority(self._claims, denying, affirming, share):
            alike, _ = self._nearest(set(yes), said.vectors[yes[0]], _CLOSE)
            covered = self._covered(clause.terms, yes[:1]) if closeness[0] >= _NEAR_COPY else 0
            checks = [(said.sentences[yes[0]], clause.affirmed)]
            reason = "it affirms what others deny"
            minority, strength = said.holders(alike), (1 + closeness[0]) / 2
            yield Conflict(yes[0], row, reason, target, minority, denying, strength, checks, covered)

    def _covered(self, terms: Sequence[str], rows: list[int]) -> float:
        """The share of the terms that the first of these sentences affirms, or a tenth of them."""
        affirmers = (self._affirming[term] for term in terms)
        covered = [rows[0] in each or len(each.intersection(rows)) > len(rows) // 10 for each in affirmers]
        return sum(covered) / len(covered) if covered else 1

    def _nearest(
        self, rows: set[int], vector: Vectors, least: float = _RELATED, without: set[int] | None = None
    ) -> tuple[list[int], Vectors]:
        some = (row for row in islice(rows, _MOST_COMPARED) if row not in (without or ()))
        candidates = np.array(sorted(some), dtype=np.intp)
        closeness = self._said.vectors[candidates] @ vector
        order = np.argsort(-closeness, kind="stable")[: np.count_nonzero(closeness >= least)]
        return candidates[order].tolist(), closeness[order]


def _opposites(claims: Claims) -> Iterator[Conflict]:
    """A common claim almost word for word, but with the opposite word."""
    rows, similarity, _ = claims.said.neighbours
    for row, at in np.argwhere(similarity >= _NEAR_COPY).tolist():
        other = int(rows[row, at])
        if row not in claims.of_row or other not in claims.of_row:
            continue
        own, usual = claims.of_row[row], claims.of_row[other]
        is_outnumbered = _is_majority(claims, len(usual.answers), len(own.answers))
        if not (is_outnumbered and _are_opposite(claims.assertions[row], claims.assertions[other])):
            continue
        ours, theirs = (words(claims.said.sentences[each]) for each in (row, other))
        added = [word for word in ours if word not in theirs]
        lost = [word for word in theirs if word not in ours]
        if added and lost and len(added) + len(lost) <= 2 + len(ours) // 7:
            reason = f'"{" ".join(added)}", where others say "{" ".join(lost)}"'
            strength = (1 + similarity[row, at]) / 2.2
            yield Conflict(row, other, reason, reason, own.answers, len(usual.answers), strength)


def _yes_or_no(claims: Claims) -> Iterator[Conflict]:
    """Answers that open with a no where more open with a yes, or the reverse."""
    said = claims.said
    sides = grouped(
        (word.lastgroup, position)
        for position, rows in enumerate(said.rows)
        if len(rows) and rows[0] in claims.of_row and (word := _YES_OR_NO.match(said.sentences[rows[0]]))
    )
    if len(sides) == 2:
        (own, minority), (usual, majority) = sorted(sides.items(), key=lambda side: len(side[1]))
        row, other = (mode(int(said.rows[each][0]) for each in side) for side in (minority, majority))
        if len(majority) >= FEWEST_AGREEING:
            yield Conflict(row, other, f"{own}, where others say {usual}", own, minority, len(majority), 1)


def _are_opposite(one: Assertion, other: Assertion) -> bool:
    return one.denies == other.denies and bool(one.sides & opposite(other.sides))


class ClaimChanges(NamedTuple):
    lost: list[str]
    added: list[str]
    reversed: list[tuple[str, str]]
    """Before, and after."""


def compare_claims(
    before: Sequence[str], after: Sequence[str], encoder: Encoder | None = None, infer: Infer | None = infer
) -> ClaimChanges:
    """What most replies on one side claim and none on the other does. Each side is one or more samples."""
    claims = Claims(read_sentences([*before, *after], encoder))
    said, split = claims.said, len(before)
    language = said.other_language
    lost = [each for each in claims.all if each.answers[-1] < split and 2 * len(each.answers) > split]
    added = [each for each in claims.all if each.answers[0] >= split and 2 * len(each.answers) > len(after)]

    def nearest(claim: Claim, positions: Iterable[int]) -> list[int]:
        rows = np.array(sorted({row for each in positions for row in said.rows[each]}), dtype=np.intp)
        closeness = said.vectors[rows] @ said.vectors[claim.rows[0]]
        order = np.argsort(-closeness, kind="stable")[:_PREMISES]
        return [row for row in rows[order[closeness[order] >= _RELATED]].tolist() if row in claims.of_row]

    def is_kept(claim: Claim, rows: list[int]) -> bool:
        own = claims.assertions[claim.rows[0]]
        pairs = [
            (said.sentences[row], claim.text) for row in rows if not _differ(own, claims.assertions[row])
        ]
        return bool(infer and any(each.entails > 0.5 for each in infer(pairs, language)))

    def reverses(old: Claim, new: Claim) -> bool:
        vectors = said.vectors[[old.rows[0], new.rows[0]]]
        if _differ(claims.assertions[old.rows[0]], claims.assertions[new.rows[0]]):
            return bool(vectors[0] @ vectors[1] >= SAME_SUBJECT)
        both_ways = infer([(old.text, new.text), (new.text, old.text)], language) if infer else []
        return min((each.contradicts for each in both_ways), default=0) > 0.9

    sides = range(split), range(split, split + len(after))
    lost = [each for each in lost if not is_kept(each, nearest(each, sides[1]))]
    added = [each for each in added if not is_kept(each, nearest(each, sides[0]))]
    pairs = []
    for old in list(lost):
        rivals = (claims.of_row[row] for row in nearest(old, sides[1]))
        if new := next((each for each in rivals if each in added and reverses(old, each)), None):
            pairs.append((old.text, new.text))
            lost.remove(old)
            added.remove(new)
    # One word, as in "is cancelled" and "is renewed", can turn a sentence round and leave it one claim.
    for claim in claims.all if infer else ():
        old_rows, new_rows = (
            [row for row in claim.rows if said.answers_with(row)[end] in side]
            for side, end in zip(sides, (-1, 0), strict=True)
        )
        if infer and old_rows and new_rows and len(old_rows) + len(new_rows) == len(claim.rows):
            pair = said.sentences[old_rows[0]], said.sentences[new_rows[0]]
            pairs += (
                [pair]
                if all(infer([way], language)[0].contradicts > 0.9 for way in (pair, pair[::-1]))
                else []
            )
    return ClaimChanges([each.text for each in lost], [each.text for each in added], pairs)


def _differ(one: Assertion, other: Assertion) -> bool:
    """In a denial, an opposite, or all their figures of some measure."""
    apart: dict[str, bool] = {}
    for ours, theirs in product(one.figures, other.figures):
        if ours.measure == theirs.measure:
            apart[ours.measure] = apart.get(ours.measure, True) and _gap(ours, theirs) > 0
    return one.reverses(other) or any(apart.values())
