"""Finds which readings are one answer, from how the whole pool puts its answers.

"I love blue" has two words of its own. That "blue" is the answer shows only in the pool: another reply
says "Blue." and nothing more, and "love" also goes with red and green.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from foible.explore.distinct.reading import Keys, Reading
from foible.outcome.terms import Term, keys_in

Spelt = tuple[Keys, str]
"""An answer's keys, and how one reply has it."""

_MOST_SHARING = 200
"""A word in more answers than this identifies none of them."""


def one_spelling(readings: Collection[Reading]) -> dict[Reading, Spelt]:
    plain = _PlainAnswers(readings)
    spelt = {each: found for each in readings if (found := plain.given_by(each))}
    full = _full_forms({found[0] for each, found in spelt.items() if each.sort in ("name", "date")})
    units: dict[Keys, set[str]] = defaultdict(set)
    for each, (keys, _) in spelt.items():
        units[keys] |= {each.unit} - {""}
    for each, (keys, text) in spelt.items():
        if each.settled:
            continue
        if each.denied.intersection(keys) or (each.sort == "words" and each.denied & each.asked):
            spelt[each] = ("not", *keys), f"not {text}"
        elif len(units[keys]) > 1 and each.unit:
            spelt[each] = (*keys, each.unit), _with_unit(each)
        else:
            spelt[each] = full.get(keys, keys), text
    return spelt


class _PlainAnswers:
    """The answers that some reply gives with nothing around them."""

    def __init__(self, readings: Collection[Reading]) -> None:
        read = {each.keys for each in readings if each.keys and (each.sort != "words" or _is_bare(each))}
        self._by_key = _by_key(read)
        beside: dict[str, set[Keys]] = defaultdict(set)
        for each in readings:
            if found := self._mentioned(each, each.asked):
                for key in _keys(each):
                    beside[key].update(keys for keys in found if key not in keys)
        self._beside_many = {key for key, answers in beside.items() if len(answers) > 1}
        terse = {key for each in readings if len(_keys(each)) == len(each.keys) for key in each.keys}
        self._framing = self._beside_many - terse

    def given_by(self, reading: Reading) -> Spelt | None:
        own = (reading.keys, reading.text) if reading.keys else None
        if reading.settled or reading.sort in ("number", "date"):
            return own
        if reading.sort == "name" and not self._framing.intersection(reading.keys):
            return own
        for left_out in (reading.asked, frozenset[str]()) if own else (reading.asked,):
            found = [
                keys for keys in self._mentioned(reading, left_out) if not self._framing.issuperset(keys)
            ]
            if len(found) == 1:
                return self._in_its_phrase(found[0], reading)
            if found:
                break
        return own

    def _mentioned(self, reading: Reading, left_out: frozenset[str]) -> list[Keys]:
        said = _keys(reading) - left_out
        found = {keys for key in said for keys in self._by_key.get(key, ()) if said.issuperset(keys)}
        return [keys for keys in found if not any(set(keys) < set(other) for other in found)]

    def _in_its_phrase(self, keys: Keys, reading: Reading) -> Spelt:
        """The answer "dark blue" is not "blue", unless "dark" also goes with other answers."""
        phrase = next(each for each in reading.phrases if keys_in(list(each)).intersection(keys))
        kept = [term for term in phrase if set(term.keys) & set(keys)]
        extra = [term for term in phrase if not set(term.keys) <= {*keys, *reading.asked} | self._beside_many]
        if extra and reading.sort == "words" and all(term.kind == "word" or term.weak for term in kept):
            kept = [term for term in phrase if term in kept or term in extra]
            return tuple(sorted(keys_in(kept))), _text(kept)
        return keys, _text(kept)


def _keys(reading: Reading) -> set[str]:
    return {key for phrase in reading.phrases for key in keys_in(list(phrase))}


def _is_bare(reading: Reading) -> bool:
    """Whether its words stand together, as "golden retriever" does."""
    return any(keys_in(list(phrase)).issuperset(reading.keys) for phrase in reading.phrases) and (
        len(reading.keys) == 1 or (len(reading.phrases) == 1 and not reading.has_lead_in)
    )


def _text(terms: Iterable[Term]) -> str:
    return " ".join(term.text for term in terms)


def _with_unit(reading: Reading) -> str:
    phrases = (each for each in reading.phrases if any(term.text == reading.text for term in each))
    return _text(next(phrases))


def _by_key(answers: Iterable[Keys]) -> dict[str, list[Keys]]:
    found = defaultdict(list)
    for keys in answers:
        for key in keys:
            found[key].append(keys)
    return {key: sharing for key, sharing in found.items() if len(sharing) <= _MOST_SHARING}


def _full_forms(answers: set[Keys]) -> dict[Keys, Keys]:
    """Shakespeare is William Shakespeare, and 1989 is November 1989, if no other answer completes them."""
    by_key, full = _by_key(answers), {}
    for short in {*answers, *((key,) for key in by_key)}:
        longer = [keys for keys in by_key.get(short[0], ()) if set(short) < set(keys)]
        longest = max(sorted(longer), key=len, default=short)
        if longer and all(set(keys) <= set(longest) for keys in longer):
            full[short] = longest
    return full
