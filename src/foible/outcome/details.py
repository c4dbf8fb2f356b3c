"""Compares long replies by the names and figures in them, where no one of those is the answer."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from foible.outcome.mentions import same_date, same_number
from foible.outcome.terms import Term, keys_in, terms_in
from foible.text.sentences import plain, split_sentences, strip_thinking

_READ = 8000
_FEW = 3
"""Among this many details or fewer, each one counts."""
_SHOWN = 5
_YEAR = re.compile(r"(?:19|20)\d\d")

Source = Callable[[str], bool]
"""Whether a run's tool results hold a text."""


class Detail(NamedTuple):
    term: Term
    topic: frozenset[str]
    """The ordinary words of its sentence, such as "price"."""


class Text(NamedTuple):
    details: list[Detail]
    keys: frozenset[str]
    figures: list[Term]

    def has(self, term: Term) -> bool:
        if term.kind == "date":
            return any(same_date(term, other) for other in self.figures)
        if term.kind == "name":
            return self.keys.issuperset(term.keys)
        unsigned = term.keys[0].lstrip("-")
        return not self.keys.isdisjoint((unsigned, f"-{unsigned}")) or any(
            same_number(term, other) for other in self.figures
        )


class Departure(NamedTuple):
    lost: list[Term]
    gained: list[Term]
    """What stands in their place, if anything does."""

    def spelled(self) -> tuple[str, str]:
        was, now = (", ".join(term.text for term in terms[:_SHOWN]) for terms in self)
        return was, now


@lru_cache(maxsize=512)
def read_details(text: str) -> Text:
    details: dict[tuple[str, ...], Detail] = {}
    everything: list[Term] = []
    for sentence in split_sentences(strip_thinking(text)[:_READ]):
        terms = terms_in(plain(sentence))
        everything += terms
        topic = frozenset(keys_in([term for term in terms if term.kind in ("word", "name")]))
        for term in terms:
            if term.kind != "word" and not term.weak:
                details.setdefault(term.keys, Detail(term, topic))
    figures = [term for term in everything if term.kind in ("number", "date")]
    return Text(list(details.values()), frozenset(keys_in(everything)), figures)


class SharedDetails:
    """What all of some replies say, and how another departs from that."""

    def __init__(self, replies: Sequence[str], prompt: str, source: Source | None) -> None:
        self._texts, self._prompt, self._source = (
            list(map(read_details, replies)),
            read_details(prompt),
            source,
        )
        first, *others = self._texts
        shared = [
            each
            for each in first.details
            if all(other.has(each.term) for other in others) and _counts(each.term, source)
        ]
        self._echoed = [each.term for each in shared if self._prompt.has(each.term)]
        self._core = [each for each in shared if not self._prompt.has(each.term)]

    def replaced(self, reply: str, source: Source | None) -> Departure | None:
        """Where the reply puts other names or figures in the place of these."""
        new = read_details(reply)
        gained = [
            term
            for term, _ in new.details
            if not any(text.has(term) for text in (*self._texts, self._prompt)) and _counts(term, source)
        ]
        core = [each.term for each in self._core]
        worked_out = [term for term in core if self._source and not self._source(_bare(term))]
        for among, is_long in ((core, len(core) > _FEW), (worked_out, True), (self._echoed, False)):
            lost = [term for term in among if not new.has(term)]
            if is_long and 2 * len(lost) < len(among):
                continue
            # A figure that was worked out gives way to another that was.
            rivals = [t for t in gained if among is not worked_out or not (source and source(_bare(t)))]
            loosely = is_long and self._source is not None
            pairs = [(old, term) for old in lost for term in rivals if _may_replace(old, term, loosely)]
            if pairs:
                return Departure(*(list(dict.fromkeys(side)) for side in zip(*pairs, strict=True)))
        lead = core[0] if core and core[0].kind == "name" and self._source else None
        if lead and not new.has(lead) and (names := [term for term in gained if term.kind == "name"]):
            return Departure([lead], names[:1])
        return None

    def dropped(self, reply: str, *, fewest: int = 1) -> Departure | None:
        """Where the reply leaves out most of them, and among those the first or one that was asked for."""
        new = read_details(reply)
        lost = [each for each in self._core if not new.has(each.term)]
        if len(lost) < fewest or 2 * len(lost) <= len(self._core):
            return None
        asked = any(each.topic & self._prompt.keys for each in lost)
        return Departure([each.term for each in lost], []) if asked or lost[0] is self._core[0] else None


def _counts(term: Term, source: Source | None) -> bool:
    """Headings have capitals too, so a name counts only if it is an id or a tool gave it."""
    return term.kind != "name" or _is_id(term) or bool(source and source(term.text.removesuffix("'s")))


def _is_id(term: Term) -> bool:
    return any(map(str.isdigit, term.text))


def _bare(term: Term) -> str:
    return term.keys[0].lstrip("-") if term.kind == "number" else term.text


def _may_replace(old: Term, new: Term, loosely: bool) -> bool:
    if old.kind != new.kind:
        return False
    if old.kind == "name":
        return _is_id(old) == _is_id(new)
    is_when = any(term.unit == "o'clock" or _YEAR.fullmatch(term.text) for term in (old, new))
    return old.kind == "date" or old.unit == new.unit or (loosely and not is_when)
