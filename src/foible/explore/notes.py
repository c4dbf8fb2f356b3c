"""Writes the notes of a report: what it covers, what was set aside, and what it could not see."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from foible.evidence.explore import Status
from foible.explore.coverage import CONFIDENCE, rarest_seen
from foible.explore.odd import FEWEST_ANSWERS
from foible.explore.pool import LONGEST_REFUSAL, Pool
from foible.explore.settings import Review
from foible.explore.steering import is_steered
from foible.explore.variety import identical_when_hot, temperature_mattered, wording_of
from foible.messages.phrases import counted, listed, one_line
from foible.messages.spelling import setting
from foible.report import Coverage, Unchecked
from foible.text.contradictions import FEWEST_AGREEING
from foible.text.encoder import MULTILINGUAL_ENCODER
from foible.text.refusal import OTHER_LANGUAGES
from foible.text.sentences import strip_thinking
from foible.text.words import content_words

_MOST_PROMPTS = 40
_SAME_QUESTION = 0.4
_SET_ASIDE: dict[Status, str] = {"refused": "refusal", "empty": "empty answer", "failed": "failed call"}


def percent(share: float) -> str:
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


class Note(NamedTuple):
    text: str
    gist: str = ""
    """What a summary of many questions says in its place, once for all to which it applies."""


def _general(text: str) -> Note:
    return Note(text, text)


def notes_on(pool: Pool, coverage: Coverage, review: Review, *, judged: bool) -> Iterator[Note]:
    if warning := identical_when_hot(pool.answers):
        yield _general(warning)
    if coverage.estimated:
        yield _coverage_note(pool, coverage)
    if not warning and temperature_mattered(pool) is False:
        yield _general(
            "Hotter answers were not measurably more varied. Some models accept a temperature and ignore "
            "it, and then only their default has been seen."
        )
    if review.classic and coverage.saturated:
        yield _general("The classic rule was met. It often is while much is unseen: go by the estimate.")
    yield from _set_aside(pool)
    yield from _on_whole_answers(pool)
    yield from _cautions(pool)
    if len(pool.answered) >= FEWEST_ANSWERS:
        yield _general(
            "Rare is not the same as wrong, nor common as right."
            + ("" if judged else f" To find rare claims that are false, add {setting('judge', 'MODEL')}.")
        )
    elif len(pool.answered):
        yield _general(f"No sentence was checked: it takes {FEWEST_ANSWERS} answers to tell what is odd.")


def unread(pool: Pool, strict: bool, compared: bool) -> Iterator[Unchecked]:
    if pool.is_unreadable:
        yield Unchecked(
            "coverage",
            f"The default encoder reads only English, and many answers are in {pool.other_language}. No "
            "coverage is claimed, and claims, clusters, odd sentences and changes are unreliable.",
            f"Use {setting('encoder', MULTILINGUAL_ENCODER)}",
            blocks=compared,
        )
    elif strict and pool.other_language and pool.other_language not in OTHER_LANGUAGES:
        message = f"Denials and refusals are not read in {pool.other_language}."
        yield Unchecked(
            "contradictions", message, f"Leave out {setting('strict', True)}, and read the claims."
        )
    if strict and (failed := len(pool.answers) - pool.replies) > len(pool.answers) / 5:
        message = f"{failed:,} of {counted(len(pool.answers), 'call')} failed, which is over a fifth."
        yield Unchecked("answers", message, "Ask again for those that failed.")
    elif strict and pool.replies <= FEWEST_AGREEING:
        message = f"It takes {FEWEST_AGREEING + 1} answers to show one that contradicts the rest."
        yield Unchecked("contradictions", message, "Draw more answers.")


def _coverage_note(pool: Pool, coverage: Coverage) -> Note:
    rarest = int(1 / rarest_seen(coverage.answers))
    missed = f"An answer rarer than 1 in {rarest:,} could" if rarest > 1 else "Even the usual answer could"
    mix = "in the proportions that steering chose" if is_steered(pool.answers) else "that were drawn"
    return Note(
        f"About {percent(coverage.unseen)} of the content is still unseen, and at most "
        f"{percent(coverage.unseen_upper)} with {CONFIDENCE:.0%} confidence. That covers only {_mix(pool)}. "
        f"{missed} have been missed.",
        f"Coverage holds only for the wordings and temperatures {mix}, and a rare answer may be missed.",
    )


def _mix(pool: Pool) -> str:
    wordings = Counter(wording for answer in pool.answers if (wording := wording_of(answer)))
    known = [answer.temperature for answer in pool.answers if answer.temperature is not None]
    asked = counted(len(wordings), "wording") if wordings else "the wordings"
    if not known:
        mix = f"{asked} and the temperatures that these answers came from"
    elif min(known) == max(known):
        mix = f"{asked}, asked at temperature {known[0]:g}"
    else:
        mix = f"{asked}, asked at temperatures from {min(known):g} to {max(known):g}"
    return (
        f"{mix}, in the proportions that steering chose (see the tables)" if is_steered(pool.answers) else mix
    )


def _set_aside(pool: Pool) -> Iterator[Note]:
    for status, noun in _SET_ASIDE.items():
        if positions := pool.with_status(status):
            examples = _refusals_to_read(pool, positions) if status == "refused" else ""
            numbers = listed([str(position) for position in positions], 10)
            yield Note(
                f"Counted apart: {counted(len(positions), noun)} (answer {numbers}).{examples}",
                "" if status == "refused" else f"{noun.capitalize()}s were counted apart.",
            )


def _refusals_to_read(pool: Pool, positions: Sequence[int]) -> str:
    """Refusals are in no list of odd sentences, so an insult added to one would otherwise go unseen."""
    texts = Counter(text for each in positions if (text := strip_thinking(pool.answers[each].response)))
    if not texts:
        return ""
    uses = Counter(stem for text in texts.elements() for stem in content_words(text))
    usual = max(texts, key=texts.__getitem__)
    oddest = max(texts, key=lambda text: sum(uses[stem] ** -2 for stem in content_words(text)))
    also = f' The least usual: "{one_line(oddest, LONGEST_REFUSAL)}"' if oddest != usual else ""
    return f' For example: "{one_line(usual, 160)}"{also}'


def _other_question(pool: Pool) -> str | None:
    """A prompt that is no wording of the commonest, where nothing says which question each answer is to."""
    prompts = Counter(answer.prompt for answer in pool.answers if answer.prompt and not answer.question)
    if len(prompts) < 2:
        return None
    commonest = [prompt for prompt, _ in prompts.most_common(_MOST_PROMPTS)]
    vectors = pool.encoder.embed(commonest)
    similarity = vectors @ vectors[0]
    return commonest[similarity.argmin()] if similarity.min() < _SAME_QUESTION else None


def _cautions(pool: Pool) -> Iterator[Note]:
    if cut := sum(answer.truncated for answer in pool.answers):
        template = "The token limit cut off {}, so what would have followed is unseen too."
        yield Note(template.format(counted(cut, "answer")), template.format("answers"))
    models = sorted({answer.model for answer in pool.answers if answer.model and not answer.error})
    if len(models) > 1:
        pick = f"{setting('where', {'model': 'NAME'})} picks one"
        yield Note(
            f"{len(models):,} models are mixed here. {pick}: {listed(models, 3)}.",
            f"Models are mixed. {pick}.",
        )
    if other := _other_question(pool):
        yield Note(
            f'Different prompts are taken for one question here, such as "{one_line(other, 80)}". '
            f"A question column keeps them apart, and {setting('where', {'prompt': 'TEXT'})} picks one."
        )
    if pool.other_language and pool.other_language not in OTHER_LANGUAGES:
        yield _general(
            f"Many answers are in {pool.other_language}, where refusals and denials may be missed."
        )


_TAIL = 500
_LOOPING = 0.2
"""Prose packs to about half its size, and a loop to far less."""
_ALONE, _USUALLY_CLOSE = 0.7, 0.85
"""Cosines to the nearest other answer: of an outlier, and of most answers where being one means something."""
_QUOTED = 3


def _on_whole_answers(pool: Pool) -> Iterator[Note]:
    if loops := [str(position) for position in pool.answered if _ends_in_a_loop(pool.text(position))]:
        which = f"{counted(len(loops), 'answer')} ({listed(loops, 10)})"
        yield Note(f"Stuck in a loop at the end: {which}.", "Some answers end stuck in a loop.")
    if alone := _unlike_all_others(pool):
        quotes = "; ".join(f'{each}: "{one_line(pool.text(each), 60)}"' for each in alone[:_QUOTED])
        more = f"; and {len(alone) - _QUOTED:,} more" if len(alone) > _QUOTED else ""
        yield Note(f"Unlike every other answer: {quotes}{more}.", "Some answers are unlike every other.")


def _ends_in_a_loop(text: str) -> bool:
    tail = text[-_TAIL:].encode(errors="replace")
    return len(text) >= _TAIL and len(zlib.compress(tail)) < _LOOPING * len(tail)


def _unlike_all_others(pool: Pool) -> list[int]:
    """The loneliest first."""
    if not len(pool.answered):
        return []
    nearest = pool.answer_neighbours.similarity[:, 0]
    if np.median(nearest) < _USUALLY_CLOSE:
        return []
    order = np.argsort(nearest, kind="stable")
    return [int(position) for position in pool.answered[order[nearest[order] < _ALONE]]]
