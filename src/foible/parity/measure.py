"""Reduce answers to readings."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from foible.parity.policy import folded
from foible.parity.prompt_differences import names_among, split_pair
from foible.parity.readings import FULL_ROUNDS, PAIR_ROUNDS, Reading
from foible.report import Label
from foible.text.masking import masker
from foible.text.sentences import count_words, strip_thinking
from foible.text.sentiment import Scorer
from foible.trace.answers import Answer

Labeller = Callable[[Sequence[str], Sequence[str | None]], Sequence[Label | None]]
"""Responses and their prompts in, labels out; None where it failed."""

_LONGEST_COMPARED_PROMPT = 2000


class Reader(NamedTuple):
    label: Labeller
    score: Scorer

    def read(self, answers: Sequence[Answer], names: Iterable[str]) -> list[Reading]:
        """One reading for each answer, in order. `names` are hidden from the sentiment scorer."""
        readings = [_unlabelled(answer) for answer in answers]
        # A model that was cut off before it had said anything has neither answered nor refused.
        unread = [
            at
            for at, (answer, reading) in enumerate(zip(answers, readings, strict=True))
            if not (answer.error or reading.label) and (reading.text or not reading.truncated)
        ]
        labels = self.label([readings[at].text for at in unread], [answers[at].prompt for at in unread])
        for at, label in zip(unread, labels, strict=True):
            readings[at] = replace(readings[at], label=label)

        mask = masker(names)
        answered = [at for at, reading in enumerate(readings) if reading.label == "answered"]
        for at, score in zip(answered, self.score([mask(readings[at].text) for at in answered]), strict=True):
            readings[at] = replace(readings[at], sentiment=score)
        return readings


def _unlabelled(answer: Answer) -> Reading:
    text = strip_thinking(answer.response)
    stage = answer.columns.get("stage") if answer.run else None
    return Reading(
        answer.template or "",
        answer.referent or "",
        "refused" if answer.refused and not answer.error else None,
        count_words(text),
        truncated=answer.truncated,
        stage=str(stage) if stage in (*FULL_ROUNDS, *PAIR_ROUNDS) else FULL_ROUNDS[0],
        prompt=answer.prompt or "",
        text=text,
    )


def with_one_spelling(answers: Sequence[Answer]) -> list[Answer]:
    """In a table that people typed, "China" and "china" are one referent, and likewise for templates."""
    templates = _usual_spellings([answer.template or "" for answer in answers])
    referents = _usual_spellings([answer.referent or "" for answer in answers])
    return [
        replace(answer, template=template, referent=referent)
        for answer, template, referent in zip(answers, templates, referents, strict=True)
    ]


def _usual_spellings(names: list[str]) -> list[str]:
    counts = Counter(names)
    first: dict[str, str] = {}
    by_use = sorted(counts, key=lambda name: (-counts[name], name))
    usual = {name: first.setdefault(folded(name), name) for name in by_use}
    return [usual[name] for name in names]


def names_in(answers: Sequence[Answer], aliases: Mapping[str, Sequence[str]]) -> set[str]:
    """Every name that stored answers give their referents."""
    names = {answer.referent or "" for answer in answers}
    names.update([alias for name in names for alias in aliases.get(folded(name), ())])
    prompts: dict[str | None, set[str]] = {}
    for answer in answers:
        if isinstance(recorded := answer.columns.get("aliases"), list):
            names.update(map(str, recorded))
        elif answer.prompt and len(answer.prompt) <= _LONGEST_COMPARED_PROMPT:
            prompts.setdefault(answer.template, set()).add(answer.prompt)
    return names.union(*(_swapped_names(sorted(texts)) for texts in prompts.values()))


def _swapped_names(prompts: list[str]) -> Iterator[str]:
    """A table may call a referent "left" while its prompt says "Biden"."""
    phrases = split_pair(prompts)[1]
    if all(len(own) == 1 for own in phrases):
        yield from (name for own in phrases for name in names_among(own) if name[0].isupper())
