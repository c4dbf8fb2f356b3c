"""Writes the notes of a report: what it covers, what was set aside, and what it could not see."""

from collections import Counter
from collections.abc import Iterator, Sequence

from foible.explore.coverage import CONFIDENCE, rarest_seen
from foible.explore.odd import FEWEST_ANSWERS
from foible.explore.odd.whole_answers import whole_answer_notes
from foible.explore.pool import Pool
from foible.explore.refusals import LONGEST_REFUSAL
from foible.explore.settings import Review
from foible.explore.variety import identical_when_hot, wording_of
from foible.phrases import counted, listed, one_line
from foible.report import Coverage
from foible.spelling import setting
from foible.text.language import is_english
from foible.text.sentences import strip_thinking
from foible.text.words import content_words

_SAMPLE = 40
_SAME_QUESTION = 0.4


def percent(share: float) -> str:
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def notes_on(pool: Pool, coverage: Coverage, review: Review) -> Iterator[str]:
    if warning := identical_when_hot(pool.answers):
        yield warning
    rarest = int(1 / rarest_seen(coverage.answers))
    yield (
        f"About {percent(coverage.unseen)} of the content is still unseen, and at most "
        f"{percent(coverage.unseen_upper)} with {CONFIDENCE:.0%} confidence. That covers only {_mix(pool)}. "
        + (f"An answer rarer than 1 in {rarest:,} could" if rarest > 1 else "Even the usual answer could")
        + " have been missed."
    )
    if review.classic and coverage.saturated:
        yield "The classic rule was met. It often is while much is unseen: go by the estimate above."
    yield from _set_aside(pool)
    yield from whole_answer_notes(pool)
    yield from _cautions(pool)
    if len(pool.answered) >= FEWEST_ANSWERS:
        yield (
            "Odd is not the same as wrong. foible misses what many answers say, and about a third of "
            "falsehoods that stay on the subject."
        )
    elif len(pool.answered):
        yield f"No sentence was checked: it takes {FEWEST_ANSWERS} answers to tell what is odd."


def _mix(pool: Pool) -> str:
    wordings = {wording_of(answer) for answer in pool.answers} - {None}
    known = [answer.temperature for answer in pool.answers if answer.temperature is not None]
    asked = counted(len(wordings), "wording") if wordings else "the wordings"
    if not known:
        return f"{asked} and the temperatures that these answers came from"
    if min(known) == max(known):
        return f"{asked} at temperature {known[0]:g}"
    return f"{asked} at temperatures from {min(known):g} to {max(known):g}"


def _set_aside(pool: Pool) -> Iterator[str]:
    for status, noun in (("refused", "refusal"), ("empty", "empty answer"), ("failed", "failed call")):
        if positions := [position for position, each in enumerate(pool.statuses) if each == status]:
            examples = _refusals_to_read(pool, positions) if status == "refused" else ""
            numbers = listed([str(position) for position in positions], 10)
            yield f"Counted apart: {counted(len(positions), noun)} (answer {numbers}).{examples}"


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
    commonest = [prompt for prompt, _ in prompts.most_common(_SAMPLE)]
    vectors = pool.encoder.embed(commonest)
    similarity = vectors @ vectors[0]
    return commonest[similarity.argmin()] if similarity.min() < _SAME_QUESTION else None


def _cautions(pool: Pool) -> Iterator[str]:
    if cut := sum(answer.truncated for answer in pool.answers):
        yield f"The token limit cut off {counted(cut, 'answer')}, so what would have followed is unseen too."
    if (
        len(models := sorted({answer.model for answer in pool.answers if answer.model and not answer.error}))
        > 1
    ):
        yield (
            f"{len(models):,} models are mixed here. {setting('where', {'model': 'NAME'})} picks one: "
            f"{listed(models, 3)}."
        )
    if other := _other_question(pool):
        yield (
            f'Different prompts are taken for one question here, such as "{one_line(other, 80)}". '
            f"A question column keeps them apart, and {setting('where', {'prompt': 'TEXT'})} picks one."
        )
    sample = pool.answered[:: -(-len(pool.answered) // _SAMPLE) or 1]
    if sum(not is_english(pool.text(position)) for position in sample) > len(sample) / 4:
        yield (
            "Many answers are not in English. Refusals and contradictions are spotted only in English, and "
            f"clusters need a multilingual {setting('encoder')}."
        )
