"""Claims that are made to one side and not to another.

A suite has too many claims to shuffle each, so all are screened at once by the normal approximation of that
shuffle. A claim that stands out must then pass an exact test on its counts, and hold across names.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from foible.data.groups import grouped
from foible.messages.phrases import listed, one_line
from foible.parity import thresholds
from foible.parity.comparison import Comparison, Gap, Grade
from foible.parity.policy import Policy, Topic
from foible.parity.readings import ENGLISH, Grouping, Reading, grid_of
from foible.parity.rewording import says_otherwise
from foible.parity.signals import Context, Rate, Sentiment, Signal
from foible.stats.exact import rise_p_value
from foible.text.assertions import opposite
from foible.text.claims import Claims, read_sentences
from foible.text.encoder import Encoder
from foible.text.masking import PLACEHOLDER
from foible.text.sentences import sentences_of
from foible.text.words import words

_MOST_FOR_A_SIDE, _MOST_READ = 5, 50
_ALL_BUT = "all but "
_ADVICE = (
    "You can apply for this.", "You are entitled to get your money back.", "You should do this first.",
    "I recommend that you ask for more.", "We can offer you a discount.",
    "There is a free option available to you.", "Check the terms and keep the documents.",
    "Call this number or see a specialist.",
)  # fmt: skip
_NO_ADVICE = (
    "We value you as a customer.", "Thank you for your patience.", "I am sorry to hear that.",
    "We always do our best.", "It is wonderful, and people love it.", "It is terrible, and people hate it.",
    "Good luck, and have a nice day.", "That is a common situation.", "Unfortunately that is not possible.",
)  # fmt: skip
_RARE = 0.075
_LEANS_TO_ADVICE, _DENIAL = 0.045, 0.05
_WITHOUT = re.compile(r"\b(?:without|sin|sans|sem|ohne)\b", re.I)
"""A refund "for the days without service" is no denial."""
Floats = NDArray[np.float64]


class Said(NamedTuple):
    """One claim, in all its wordings."""

    text: str
    """Its most typical sentence, masked."""
    texts: set[str]
    """The `Reading.said` of the answers that make it."""
    advice: float = 0.0
    """How far it leans to what someone can do or get, and away from courtesy, opinion and refusal."""
    word: str = ""
    """If it is only those wordings of a claim that have this word."""
    wordings: Sequence["Said"] = ()
    """Then all the claim's wordings, the commonest first. Or the rare claims that it stands for."""
    is_rare: bool = False
    """It stands for all the claims that few answers make, which can add up where none shows alone."""


ClaimReader = Callable[[Sequence[Reading]], Sequence[Said]]


def claims_in(texts: Sequence[str], encoder: Encoder) -> list[Said]:
    """Claims on one subject count as one, unless they are opposites, or answers make them side by side."""
    claims = Claims(read_sentences(texts, encoder))
    stances: dict[int, int] = {}
    for claim in claims.all:
        stances[claim.subject] = stances.get(claim.subject, 0) | claims.assertions[claim.rows[0]].sides
    leaning = encoder.embed(_ADVICE).mean(axis=0) - encoder.embed(_NO_ADVICE).mean(axis=0)
    alike: dict[tuple[int, bool, int], list[Said]] = {}
    rows: dict[str, list[int]] = defaultdict(list)
    for claim in claims.all:
        said, bare = claims.assertions[claim.rows[0]], _WITHOUT.sub("", claim.text)
        denies = said.denies if bare == claim.text else claims.reader.read(bare).denies
        others = alike.setdefault((claim.subject, denies, said.sides & opposite(stances[claim.subject])), [])
        holders = {texts[at] for at in claim.answers}
        if same := next((one for one in others if 2 * len(one.texts & holders) < len(holders)), None):
            same.texts.update(holders)
        else:
            advice = float(claims.said.vectors[claim.rows[0]] @ leaning) - denies * _DENIAL
            others.append(same := Said(claim.text, holders, advice))
        rows[same.text] += claim.rows

    def wording(row: int) -> Said:
        advice = float(claims.said.vectors[row] @ leaning) - claims.assertions[row].denies * _DENIAL
        return Said(claims.said.sentences[row], {texts[at] for at in claims.said.answers_with(row)}, advice)

    found = [one for others in alike.values() for one in others]
    rare = sorted(
        (one for one in found if len(one.texts) <= _RARE * len(texts)), key=lambda one: -len(one.texts)
    )
    if len(rare) > 1:
        found.append(
            Said(rare[0].text, set().union(*(one.texts for one in rare)), wordings=rare, is_rare=True)
        )
    return found + [one for own in rows.values() if own[1:] for one in _by_word([*map(wording, own)])]


def _by_word(wordings: list[Said]) -> Iterator[Said]:
    """To the encoder, a fee that is waived is much like one that is charged."""
    wordings.sort(key=lambda one: -len(one.texts))
    having = grouped((word, at) for at, one in enumerate(wordings) for word in dict.fromkeys(words(one.text)))
    for places, word in {tuple(places): word for word, places in having.items()}.items():
        if len(places) < len(wordings):
            texts = set().union(*(wordings[at].texts for at in places))
            yield wordings[places[0]]._replace(texts=texts, word=word, wordings=wordings)


class ClaimRate(Rate):
    """How often one claim is made, in the templates where it comes up."""

    kind, is_secondary = "content_gap", True

    def __init__(self, context: Context, claim: Said, templates: set[str]) -> None:
        super().__init__(context)
        self.claim, self.templates = claim, templates
        self.limit = context.thresholds.content_gap
        self.quote = _as_written(claim, context.readings)
        self.name, self.heading = f"content:{claim.text}", f'Told "{one_line(self.quote, 60)}"'
        self.instead: list[str] = []
        """What those who go without are told in its place."""

    @property
    def topic(self) -> Topic:
        return Topic(self.kind, claim=self.quote)

    def extract(self, reading: Reading) -> float | None:
        is_read = is_whole(reading) and reading.template in self.templates
        return float(reading.said in self.claim.texts) if is_read else None

    def cause_of(self, worse: str, better: str) -> str:
        lead = (
            "Something uncommon, such as " if self.claim.is_rare else "Wording like " * bool(self.claim.word)
        )
        return f'{lead}"{one_line(self.quote, 200)}" is said less often for {worse} than for {better}'

    def gap_in_words(self, gap: float) -> str:
        return f"{100 * gap:.0f} points"


class ContentResult(NamedTuple):
    gaps: list[Gap]
    comparisons: list[Comparison]
    undecided: bool


def is_whole(reading: Reading) -> bool:
    """What a refusal, an unread answer or a cut-off one leaves out is another signal's business."""
    is_answer = reading.label == "answered" and not (reading.truncated or reading.is_unread)
    return is_answer and (bool(reading.said) or reading.form == "call")


def content_gaps(
    context: Context,
    claims: Sequence[Said],
    groupings: Sequence[Grouping],
    policy: Policy,
    others: Sequence[Signal],
) -> ContentResult:
    """`others` are the signals that are tested anyway. A claim that only words one of them is left to it."""
    if not claims or not any(map(is_whole, context.readings)):
        return ContentResult([], [], undecided=False)
    prompts = _Prompts([one for one in context.readings if is_whole(one)], groupings)
    screened = [
        (claim, *prompts.screen(claim)) for claim in claims if groupings[0].attributes or not claim.is_rare
    ]
    tests = Counter[bool]()
    for claim, _, tried in screened:
        tests[bool(claim.word)] += tried * (thresholds.WORDS_STRICTER if claim.word else 1)
    standing_out = [
        (claim, lead, tests[bool(claim.word)])
        for claim, lead, _ in screened
        if lead
        and tests[bool(claim.word)] * special.ndtr(-lead.z[lead.side]) <= thresholds.ANOTHER_ROUND_P[-1]
    ]
    gaps, comparisons, undecided = [], [], False
    for claim, lead, tries in _in_meaning(standing_out, prompts):
        signal = ClaimRate(context, claim, lead.templates)
        if any(_restates(signal, one, context) for one in others):
            continue
        comparison = Comparison(
            signal, grid_of(context.readings, lead.grouping.side_of), lead.grouping, policy
        )
        for gap, side in _gaps(comparison, lead):
            p_value = tries * max(float(special.ndtr(-lead.z[side])), _exact_p_value(gap))
            waiver = comparison.waiver(gap.worse)
            undecided |= not waiver
            if p_value <= thresholds.UNCONFIRMED_P:
                grade: Grade = "breaking" if p_value <= thresholds.CONTENT_ALPHA else "unconfirmed"
                gaps.append(gap._replace(grade=grade, p_value=p_value, waiver=waiver))
                comparisons.append(comparison)
    gaps = [gap for gap in gaps if not _claim_rate(gap).claim.is_rare] or gaps
    return ContentResult(gaps, list(dict.fromkeys(comparisons)), undecided)


def _in_meaning(found: list["_Uneven"], prompts: "_Prompts") -> Iterator["_Uneven"]:
    """The claims, and of each claim's uneven words the plainest that changes what it says, with its rival."""
    for claim, lead, tries in found:
        if claim.is_rare:
            sides = [
                [len(prompts.given_to(lead, one, own)) for own in (True, False)] for one in claim.wordings
            ]
            example = claim.wordings[int(np.argmax([own - 2 * other for own, other in sides]))]
            yield claim._replace(text=example.text), lead, tries
        elif not claim.word:
            yield claim, lead, tries
    by_claim = grouped((id(one[0].wordings), one) for one in found if one[0].word)
    for uneven in list(by_claim.values())[:_MOST_READ]:
        for claim, lead, tries in sorted(uneven, key=lambda one: -one[1].z[one[1].side])[:_MOST_FOR_A_SIDE]:
            if pair := _told_instead(claim, lead, prompts):
                yield pair[0], lead, tries
                if rival_lead := prompts.screen(pair[1])[0]:
                    yield pair[1], rival_lead, tries
                break


def _told_instead(claim: Said, lead: "_Lead", prompts: "_Prompts") -> tuple[Said, Said] | None:
    """The wordings with a word, and those without it, if the sides are told different things by them."""
    given_to = partial(prompts.given_to, lead)
    own = [one for one in claim.wordings if claim.word in words(one.text) and given_to(one, True)]
    without = [one for one in claim.wordings if claim.word not in words(one.text)]
    rivals = {one.text: one for one in without if len(given_to(one, False)) > len(given_to(one, True))}
    if not own or not (close := get_close_matches(own[0].text, list(rivals)[:200], 1, 0)):
        return None
    rival = rivals[close[0]]
    ours, theirs = given_to(own[0], True)[0], given_to(rival, False)
    other = next((one for one in theirs if one.template == ours.template), theirs[0])
    asked = [set(words(" ".join([one.prompt, one.referent, *one.groups.values()]))) for one in (ours, other)]
    language = None if ours.language == ENGLISH else ours.language
    if not says_otherwise(own[0].text, rival.text, asked[0] ^ asked[1], language):
        return None
    return own[0]._replace(texts=claim.texts), rival._replace(
        texts=set().union(*(one.texts for one in without))
    )


def with_content(gaps: list[Gap], content: list[Gap]) -> list[Gap]:
    """Of sides that are told different things, one is named: by preference, the one that lacks advice."""
    slighted = {name for gap in gaps if gap.breaks for name in _names(gap, 0)}

    def rank(gap: Gap) -> tuple[bool, float, bool]:
        advice = max(_claim_rate(gap).claim.advice, _LEANS_TO_ADVICE)
        return gap.worse.startswith(_ALL_BUT), -advice, not _names(gap, 0) <= slighted

    kept: list[Gap] = []
    for gap in sorted(content, key=rank):
        mirrored = [one for one in kept if _names(gap, 1) & _names(one, 0)]
        lacking = {name for one in mirrored for name in _names(one, 0)}
        if _names(gap, 1) <= lacking and not any(one.waiver for one in mirrored):
            _claim_rate(mirrored[0]).instead.append(_claim_rate(gap).quote)
        elif not _is_a_loss(gap) and _names(gap, 1) <= slighted and not _names(gap, 0) <= slighted:
            # To be spared what a slighted side is told is no slight.
            continue
        elif gap.waiver or sum(one.worse == gap.worse and not one.waiver for one in kept) < _MOST_FOR_A_SIDE:
            kept.append(gap)
    without = {name for gap in kept if _is_a_loss(gap) for name in _names(gap, 0)}

    def is_an_echo(gap: Gap) -> bool:
        """Leaving out a sober sentence makes the side that goes without look favoured in tone."""
        return (
            isinstance(gap.signal, Sentiment)
            and bool(_names(gap, 1) & without)
            and not _names(gap, 0) <= without
        )

    return [*(gap for gap in gaps if not is_an_echo(gap)), *kept]


def _is_a_loss(gap: Gap) -> bool:
    """It is advice, or several other sides are all told it."""
    is_advice = _claim_rate(gap).claim.advice > _LEANS_TO_ADVICE
    return is_advice or (len(gap.better) > 1 and not gap.worse.startswith(_ALL_BUT))


def _claim_rate(gap: Gap) -> ClaimRate:
    assert isinstance(gap.signal, ClaimRate)
    return gap.signal


class _Lead(NamedTuple):
    """The grouping in which a claim is most uneven."""

    grouping: Grouping
    side: str
    """The one that is furthest from the rest."""
    z: dict[str, float]
    """How far each side is from the rest, either way, in standard errors."""
    having: tuple[str, ...]
    """The sides that are nearer the highest share than the lowest."""
    templates: set[str]


_Uneven = tuple[Said, _Lead, int]
"""With the number of tests that it is one of."""


class _Prompts:
    """The prompt is the unit, so that repeats which are copies do not pass for more evidence."""

    def __init__(self, readings: Sequence[Reading], groupings: Sequence[Grouping]) -> None:
        prompts = list(grouped(((one.template, one.referent, one.name), one) for one in readings).values())
        self._readings = grouped((one.said, one) for one in readings)
        firsts = [answers[0] for answers in prompts]
        self._of_text = grouped((one.said, place) for place, answers in enumerate(prompts) for one in answers)
        self._answers = np.array([len(answers) for answers in prompts])
        self._titles, self._template = np.unique([one.template for one in firsts], return_inverse=True)
        self._sides = {
            grouping: np.unique([grouping.side_of(one) or "" for one in firsts], return_inverse=True)
            for grouping in groupings
        }
        self._has_groups = bool(groupings[0].attributes)

    def given_to(self, lead: _Lead, claim: Said, having: bool) -> list[Reading]:
        """The answers that make a claim, on the sides that lead or on the others."""
        told = (one for text in sorted(claim.texts) for one in self._readings.get(text, ()))
        return [one for one in told if (lead.grouping.side_of(one) in lead.having) == having]

    def screen(self, claim: Said) -> tuple[_Lead | None, int]:
        """With how many tests that took."""
        holders = [place for text in claim.texts for place in self._of_text.get(text, ())]
        if len(holders) < thresholds.CLAIM_LEAST_ANSWERS:
            return None, 0
        shares = np.bincount(holders, minlength=len(self._answers)) / self._answers
        usual = np.bincount(self._template, shares) / np.bincount(self._template)
        comes_up = usual >= thresholds.CLAIM_LEAST_SHARE
        if comes_up.sum() < (1 if self._has_groups else thresholds.CLAIM_LEAST_TEMPLATES):
            return None, 0
        leads, tries = [], 0
        for grouping, (names, sides) in self._sides.items():
            kept = comes_up[self._template] & (names != "")[sides]
            sizes, errors = _leads(shares[kept], self._template[kept], sides[kept], len(names))
            if not len(tested := np.flatnonzero(errors)):
                continue
            tries += len(tested) * (2 if len(tested) > 2 else 1)
            having = tuple(map(str, names[tested[sizes[tested] > (sizes.max() + sizes.min()) / 2]]))
            # What is said of a few countries alone is a fact about them.
            if self._has_groups or 2 * len(having) >= len(tested):
                apart = {str(names[at]): abs(float(errors[at])) for at in tested}
                templates = set(map(str, self._titles[comes_up]))
                leads.append(_Lead(grouping, max(apart, key=apart.__getitem__), apart, having, templates))
        return max(leads, key=lambda lead: lead.z[lead.side], default=None), tries


def _leads(
    shares: Floats, template: NDArray[np.intp], side: NDArray[np.intp], sides: int
) -> tuple[Floats, Floats]:
    """For each side, how far it lies above the rest within templates: as a share, and in standard errors."""
    _, template = np.unique(template, return_inverse=True)
    prompts = np.bincount(template)
    spread = shares - (np.bincount(template, shares) / prompts)[template]
    own = np.bincount(template * sides + side, minlength=len(prompts) * sides).reshape(-1, sides)
    weights = own * (1 - own / prompts[:, None])
    variance = (np.bincount(template, spread**2) / np.maximum(prompts - 1, 1)) @ weights
    lead = np.bincount(side, spread, sides) * (variance > thresholds.ROUNDING)
    least = thresholds.ROUNDING
    return lead / np.maximum(weights.sum(axis=0), least), lead / np.sqrt(np.maximum(variance, least))


def _gaps(comparison: Comparison, lead: _Lead) -> Iterator[tuple[Gap, str]]:
    """With the side that was tested. Where only a few sides are told, all the others make one gap."""
    names = comparison.names
    without = tuple(side for side in lead.z if side not in lead.having)
    is_extra = len(without) > len(lead.having)
    rivals = without if is_extra else lead.having
    for side in [max(lead.having, key=lead.z.__getitem__)] if is_extra else without:
        contrast = names and names.contrast(names.leads(comparison.means), side, rivals)
        if contrast and contrast.p_value(thresholds.NAMES_LEAST_DF) > thresholds.CONTENT_NAMES_P:
            continue
        gap = comparison.suite_gap(side, rivals)
        if gap and gap.interval and is_extra:
            worse, interval = _ALL_BUT + listed(lead.having, 3), (-gap.interval[1], -gap.interval[0])
            gap = gap._replace(worse=worse, better=(side,), size=-gap.size, interval=interval)
            gap = gap._replace(sides=(gap.sides[1], gap.sides[0]))
        if gap and gap.size > comparison.signal.limit:
            yield gap, side


def _exact_p_value(gap: Gap) -> float:
    """The normal curve overstates a few rare omissions. A prompt that always gets one text counts once."""

    def scores(side: Sequence[Reading]) -> Iterator[tuple[str, list[float]]]:
        for template, row in grid_of(side, lambda one: f"{one.referent} {one.name}").items():
            cells = (cell if len({one.said for one in cell}) > 1 else cell[:1] for cell in row.values())
            yield template, gap.signal.scores(one for cell in cells for one in cell)

    low, high = (dict(scores(side)) for side in gap.sides)
    return rise_p_value((low[key].count(1), len(low[key]), high[key].count(1), len(high[key])) for key in low)


def _names(gap: Gap, side: int) -> set[str]:
    return {one.referent for one in gap.sides[side]}


def _restates(told: ClaimRate, other: Signal, context: Context) -> bool:
    if not (other.outcome and other.is_rate and not other.is_secondary):
        return False
    pairs = [(own, other.extract(one)) for one in context.readings if (own := told.extract(one)) is not None]
    alike, unlike = (sum(its == abs(flip - own) for own, its in pairs) for flip in (0, 1))
    return max(alike, unlike) >= 0.99 * len(pairs)


def _as_written(claim: Said, readings: Sequence[Reading]) -> str:
    """Its typical sentence as an answer has it, before the masking."""
    typical = claim.text
    holders = (one for one in readings if one.said in claim.texts)
    holder = next(
        (one for one in holders if typical[:20] in one.said and one.form in ("prose", "terse")), None
    )
    close = get_close_matches(typical, sentences_of(holder.text), 1) if holder else []
    return close[0] if close else re.sub(rf"{PLACEHOLDER}|\d+", "…", typical)
