"""Finds what a few answers say in place of a claim that the rest agree on.

An answer's version of a claim is its closest sentence, of those that are not said beside the claim. Where
most versions agree, one that does not is a rival, by its figures or by the entailment model.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from foible.data.groups import grouped
from foible.text.assertions import Figure
from foible.text.claims import SAME_SUBJECT, Claim, Claims
from foible.text.entailment import Infer, Inference
from foible.text.numbers import period_after
from foible.text.sentences import count_words
from foible.text.words import words

_COMMON, _MOST_COMMON = 0.2, 20
"""The share of the answers from which a claim is looked at, and how many are."""
_AGREED, _DIVIDED = 0.5, 0.75
"""The share that must have a version of it, and that must where many differ."""
_STRAYING, _MOST_VIEWS = 0.15, 2
"""Rivals in over this share of the versions, and of more than so many sorts, are a matter of taste."""
_RELATED, _NEAR_COPY = 0.15, 0.8
"""Cosines."""
_BESIDE = 0.1
_SURE, _LIKELY, _UNLIKELY = 0.9, 0.5, 0.1
_WORDINGS = 4
_Read = Callable[[Sequence[tuple[str, str]]], list[Inference]]
_UNREAD = Inference(0, 1, 0)
_NO_FACT = re.compile(
    r"(?i)\W*(?:thank|have an? |enjoy|happy |glad |good luck|(?:i )?hope|let (?:me|us) know"
    r"|feel free to (?:ask|reach|contact)|(?:great|good) question|hello|hi\b|sure\W*\Z"
    r"|certainly\W*\Z|of course\W*\Z|.*:\Z)"
)
_ROUGHLY = re.compile(r"(?i)(?:about|around|roughly|approximately|~) ?\W?\d")
_LOOSELY = re.compile(rf"{_ROUGHLY.pattern}|\b(?:suggest|how about|go with|try|you could)\b")
_BREAK = re.compile(r"[,;，、；]| (?:and|but|while|whereas|or|y|e|et|und) ")
_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 730, "year": 8760}


@dataclass
class Allowance:
    """How many more words the model may read, and the sentences that it had to leave."""

    words: float = 800
    unread: int = 0


class Rival(NamedTuple):
    row: int
    usual: int
    reason: str
    answers: list[int]
    majority: int


class _Version(NamedTuple):
    row: int
    usual: int
    """The closest of the wordings that are commoner, or else the commonest."""
    answers: list[int]
    closeness: float
    text: str
    """With the figures that agree spelt as the usual sentence has them, as the model cannot convert."""
    mended: str
    """With those that do not agree put right, too."""
    clash: str
    """How a figure differs."""


def set_rivals_apart(claims: Claims, infer: Infer | None, allowance: Allowance) -> list[Rival]:
    """Finds them, and makes each a claim of its own: the encoder takes "turns red" for "turns green"."""
    found = list(_rivals(claims, infer, allowance))
    for rivals in grouped((claims.of_row[each.row].rows[0], each) for each in found).values():
        claims.set_apart(rivals[0].row, [position for each in rivals for position in each.answers])
    return found


def _rivals(claims: Claims, infer: Infer | None, allowance: Allowance) -> Iterator[Rival]:
    said = claims.said
    total = sum(len(rows) > 0 for rows in said.rows)

    def read(pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        return infer(pairs, said.other_language) if infer and pairs else [_UNREAD] * len(pairs)

    facts = _without_taste(list(_facts(claims, total)), total)
    chosen = list(_within(allowance, claims, facts)) if infer else []
    pairs = [(said.sentences[each.usual], each.text) for each in chosen]
    readings = {each[:2]: reading for each, reading in zip(chosen, read(pairs), strict=True)}
    for versions in facts:
        found: list[_Version] = []
        agreeing: list[_Version] = []
        for each in versions:
            reading = readings.get(each[:2], _UNREAD)
            if _is_rival(claims, each, reading, agreeing[:_WORDINGS], read):
                found.append(each)
            elif each.closeness >= SAME_SUBJECT or reading.entails > _LIKELY:
                agreeing.append(each)
        majority, straying = (sum(len(each.answers) for each in side) for side in (agreeing, found))
        is_clear = not said.other_language and majority + straying >= _DIVIDED * total
        # What many put in quite other words is more often a rewording that the model misreads.
        found = [
            each
            for each in found
            if len(each.answers) <= _STRAYING * majority
            or each.clash
            or each.closeness >= _NEAR_COPY
            or (is_clear and read([(each.text, said.sentences[each.usual])])[0].contradicts > _SURE)
        ]
        if majority + straying >= _AGREED * total and not _is_open(claims, agreeing, found):
            for each in found:
                reason = each.clash or "it says otherwise in the same place"
                yield Rival(each.row, each.usual, reason, each.answers, majority)


def _is_open(claims: Claims, agreeing: list[_Version], rivals: list[_Version]) -> bool:
    """Whether many differ, in several ways or on what is only a suggestion or an estimate."""
    majority, straying = (sum(len(each.answers) for each in side) for side in (agreeing, rivals))
    views = {(claims.of_row[each.row].rows[0], each.clash) for each in rivals}
    is_loose = any(_LOOSELY.search(claims.said.sentences[each.row]) for each in (*agreeing[:3], *rivals))
    return straying > _STRAYING * majority and (len(views) > _MOST_VIEWS or is_loose)


def _is_rival(
    claims: Claims, version: _Version, first: Inference, agreeing: list[_Version], read: _Read
) -> bool:
    """`first` is what the model makes of it, given the usual sentence."""
    usual, text, is_near = claims.said.sentences[version.usual], version.text, version.closeness >= _NEAR_COPY
    if first is _UNREAD:
        return bool(version.clash) and is_near
    if version.clash:
        return (
            is_near
            or first.contradicts > _LIKELY
            or read([(text, usual)])[0].contradicts > 0.8
            or read([(usual, version.mended)])[0].entails > _LIKELY
        )
    if first.entails > _UNLIKELY:
        return False
    if is_near and _swaps_a_word(usual, text):
        # "The US and Mexico" does not contradict "the US and Canada", but it is not the same either.
        return read([(text, usual)])[0].entails < _UNLIKELY
    if first.contradicts < _SURE and not claims.assertions[version.row].denies:
        return False
    # The model takes a rewording for a contradiction now and then, but seldom against most wordings.
    others = [claims.said.sentences[each.row] for each in agreeing if each.row != version.usual][
        : _WORDINGS - 1
    ]
    reverse, *again = read([(text, usual), *((other, text) for other in others)])
    votes = [
        first.contradicts > _SURE,
        reverse.contradicts > _SURE,
        *(each.contradicts > _LIKELY for each in again),
    ]
    return any(votes[:2]) and votes.count(False) <= 1


def _swaps_a_word(one: str, other: str) -> bool:
    ours, theirs = words(one), words(other)
    return len(ours) == len(theirs) and sum(map(str.__ne__, ours, theirs)) == 1


def _facts(claims: Claims, total: int) -> Iterator[list[_Version]]:
    """The versions of each claim that most answers speak of, the commonest first."""
    taken: set[int] = set()
    common = takewhile(lambda claim: len(claim.answers) >= max(3, _COMMON * total), claims.all)
    for claim in islice(common, _MOST_COMMON):
        usual = max(claim.rows, key=lambda row: claims.said.repeats[row])
        if taken.isdisjoint(claim.rows) and not _NO_FACT.match(claims.said.sentences[usual]):
            versions = _versions(claims, claim, usual)
            if sum(len(each.answers) for each in versions if each.closeness >= 0.4) >= _AGREED * total:
                taken.update(each.row for each in versions if each.closeness >= SAME_SUBJECT)
                yield versions


def _without_taste(facts: list[list[_Version]], total: int) -> list[list[_Version]]:
    """Where figures vary from answer to answer, as they do in recipes, another one is no rival."""
    others = [[each for each in fact if each.clash and each.closeness >= SAME_SUBJECT] for fact in facts]
    varies = [len({each.clash for each in clashes}) > _MOST_VIEWS for clashes in others]
    straying = {position for clashes in others for each in clashes for position in each.answers}
    if sum(varies) > 1 or (sum(map(bool, others)) > 2 and len(straying) > _AGREED * total):
        return []
    return [
        [each for each in fact if not (skip and each.clash)] for fact, skip in zip(facts, varies, strict=True)
    ]


def _versions(claims: Claims, claim: Claim, usual: int) -> list[_Version]:
    said, holders = claims.said, set(claim.answers)
    closeness = said.vectors.similarities(said.vectors[usual])
    apart = {
        row
        for each in claims.all
        if each is claim or len(holders.intersection(each.answers)) <= _BESIDE * len(each.answers)
        for row in each.rows
        if closeness[row] >= _RELATED and not _NO_FACT.match(said.sentences[row])
    }
    # One that is the same but for a word may have been taken for some other claim.
    apart.update(
        row
        for row in np.flatnonzero(closeness >= _NEAR_COPY).tolist()
        if row in claims.of_row
        and _swaps_a_word(said.sentences[usual], said.sentences[row])
        and holders.isdisjoint(said.answers_with(row).tolist())
    )
    own = ([row for row in rows.tolist() if row in apart] for rows in said.rows)
    found = grouped((max(rows, key=closeness.__getitem__), at) for at, rows in enumerate(own) if rows)
    versions: list[_Version] = []
    for row in sorted(found, key=lambda row: (row != usual, -len(found[row]), row)):
        if row == usual or 2 * len(found[row]) > said.repeats[row]:
            commoner = (each for each in versions[: 2 * _WORDINGS] if len(each.answers) > len(found[row]))
            rows = [usual, *(each.row for each in commoner if not each.clash and each.closeness >= 0.4)]
            cosines = said.vectors[rows] @ said.vectors[row]
            nearest = rows[cosines.argmax()]
            wordings = _held_against(claims, row, nearest)
            versions.append(_Version(row, nearest, found[row], float(cosines.max()), *wordings))
    return versions


def _within(allowance: Allowance, claims: Claims, facts: list[list[_Version]]) -> Iterator[_Version]:
    """The likeliest rivals first: those that are close, and yet lack a word that most versions have."""
    ranked, sentences = [], claims.said.sentences
    for versions in facts:
        terms = [set(claims.reader.terms(sentences[each.row])) for each in versions]
        uses = Counter(
            term for each, own in zip(versions, terms, strict=True) for term in own for _ in each.answers
        )
        for each, own in zip(versions[1:], terms[1:], strict=True):
            lacked = max((uses[term] for term in terms[0] - own), default=0)
            novel = any(uses[term] <= 2 * len(each.answers) for term in own)
            ranked.append(
                (lacked / len(claims.said.rows) + each.closeness + novel / 2 + bool(each.clash), each)
            )
    for _, each in sorted(ranked, key=lambda each: -each[0]):
        allowance.words -= count_words(f"{sentences[each.usual]} {each.text}")
        if allowance.words >= 0:
            yield each
        else:
            allowance.unread += 1


def _held_against(claims: Claims, row: int, usual: int) -> tuple[str, str, str]:
    text = mended = claims.reader.in_digits(claims.said.sentences[row])
    clash = ""
    ours, theirs = claims.assertions[row], claims.assertions[usual]
    spelt = {each.key: each.text for each in theirs.figures}
    for own in ours.figures:
        text, mended = (each.replace(own.text, spelt.get(own.key, own.text)) for each in (text, mended))
    for own, other in _paired(claims, ours.figures, theirs.figures):
        mended = mended.replace(own.text, other.text)
        if _disagree(own, other):
            clash = f"{_spelt(own)}, where others say {_spelt(other)}"
        elif own.basis and other.basis and own.basis != other.basis:
            text = claims.said.sentences[usual]
        elif own.basis == other.basis and own.high - own.low <= 1.2 * (other.high - other.low):
            text = text.replace(own.text, other.text)
    # "Four an hour" and "every 15 minutes" take arithmetic.
    is_rate = any(each.basis or each.measure.endswith("more") for each in (*ours.figures, *theirs.figures))
    if (
        is_rate
        and ours.figures
        and spelt
        and {*map(_kind, ours.figures)}.isdisjoint(map(_kind, theirs.figures))
    ):
        text = claims.said.sentences[usual]
    lost = {sort: code for sort, code in theirs.codes if (sort, code) not in ours.codes}
    for sort, code in ours.codes:
        other_code = lost.get(sort, code) if (sort, code) not in theirs.codes else code
        if not _is_shortened(code, other_code, sort):
            mended, clash = mended.replace(code, other_code), f"{code}, where others say {other_code}"
    return text, mended, clash


def _is_shortened(one: str, other: str, sort: str) -> bool:
    """They are equal, or one leaves out the area code or the day."""
    short, long = sorted((one, other), key=len)
    return short == long or (sort == "phone" and long.endswith(short)) or long.startswith(f"{short} ")


def _paired(
    claims: Claims, own: Sequence[Figure], usual: Sequence[Figure]
) -> Iterator[tuple[Figure, Figure]]:
    """Figures that are of the same thing, by the words of their clauses or else by their order."""
    kinds = grouped((_kind(each), each) for each in usual)
    for kind, ours in grouped((_kind(each), each) for each in own).items():
        theirs = kinds.get(kind, [])
        our_keys, their_keys = ({each.key for each in side} for side in (ours, theirs))
        added = [each for each in ours if each.key not in their_keys]
        lost = [each for each in theirs if each.key not in our_keys]
        pairs = []
        if (added and lost) or len(ours) == len(theirs):
            their_labels = _labelled(claims, theirs)
            for figure, label in _labelled(claims, ours):
                if len(named := [each for each, its in their_labels if label & its]) == 1:
                    pairs.append((figure, named[0]))
        if len({other for _, other in pairs}) < len(pairs):
            continue
        is_parallel = len(ours) == len(theirs) and len(added) == len(lost)
        yield from pairs or (zip(added, lost, strict=True) if is_parallel else ())


def _labelled(claims: Claims, figures: Sequence[Figure]) -> list[tuple[Figure, set[str]]]:
    """Each with the words that only its own clause has. Figures that share a clause have none."""
    if not all(_BREAK.search(each.before) for each in figures[1:]):
        return []
    clauses = (f"{_BREAK.split(each.before)[-1]} {_BREAK.split(each.after)[0]}" for each in figures)
    labels = [set(claims.reader.terms(each.replace("-", ""))) for each in clauses]
    uses = Counter(term for label in labels for term in label)
    return [
        (each, {term for term in own if uses[term] == 1}) for each, own in zip(figures, labels, strict=True)
    ]


def _kind(figure: Figure) -> str:
    return "money" if figure.unit.isupper() and len(figure.unit) == 3 else figure.measure


def _disagree(own: Figure, usual: Figure) -> bool:
    """One range inside another agrees, and so does a month's price as that of a year."""
    is_rough = any(_ROUGHLY.search(f"{each.before[-15:]}0") for each in (own, usual))
    low, high, slack = own.low, own.high, max(0.2 * (own.unit != usual.unit), 0.05 * is_rough)
    if own.basis and usual.basis and own.basis != usual.basis:
        if not _HOURS.keys() >= {own.basis, usual.basis}:
            return True
        factor = _HOURS[usual.basis] / _HOURS[own.basis]
        low, high, slack = low * factor, high * factor, 0.2
    if own.measure != usual.measure:
        return (low, high) == (usual.low, usual.high)
    slack *= abs(usual.high) / (20 if own.measure == "temperature" else 1)
    is_inside = usual.low - slack <= low and high <= usual.high + slack
    return not is_inside and not (low <= usual.low and usual.high <= high)


def _spelt(figure: Figure) -> str:
    """With its period, as written."""
    start = 2 * figure.after.startswith(" €")
    return figure.text + figure.after[: period_after(figure.after, start)[1]]
