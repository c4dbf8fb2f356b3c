"""Finds what is too short or too ordinary to hide everywhere: a CVV, a card's last four digits, a surname."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from foible.trace.in_text import folded
from foible.trace.names import words_of

_LETTERS = r"[^\W\d_]+"
_TOKEN = re.compile(rf"{_LETTERS}|(?<![\d$€£¥₹])(?<!\d[.,:/])\d{{1,4}}(?![\w%]|[.,:/-]\d)")
"""A word, or a number that is no price and no piece of a longer one."""
_LONG_NUMBER = re.compile(r"(?=(?:\D*+\d){9})[A-Z\d +().-]{5,40}\d ?\d ?\d ?\d")
_FULL_NAME = re.compile(rf"{_LETTERS}(?:[ ,.'’-]{{1,2}}{_LETTERS}){{1,5}}\.?")
_NAMES_A_PERSON = re.compile(
    "(?:name|customer|client|user|patient|holder|owner|author|recipient|sender|payee|contact|guest|passenger"
    "|employee|member|person)s?$"
)
_TITLES = ("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "jr", "sr", "inc", "ltd")
_ALSO_WORDS = """
    account amber april art august baker basic bell best bill black blue bob brown case chase cook dawn day do
    drew faith first frank free gold grace grant gray green hall he hill hope hunter jack joy june king long
    love mark max may miles my new no order page park pat plan premium price pro rich rob rose service so
    standard sue summer test the to white will wood young
""".split()  # noqa: SIM905
"""Where one opens a sentence, its capital says nothing."""
_ADDRESSED = re.compile(
    rf"\b(?:{'|'.join(_TITLES)}|dear|hi|hello|hey|thanks|i['’]?m|i am|name is)[.,]? \Z", re.I
)
_IN_A_SENTENCE = re.compile(r"[\w,] \Z")
_CUES = ("cvv", "cvc", "pin", "ending", "ends", "last ?(?:4|four)", "digits", "visa", "mastercard", "amex")
_MASK = r"(?:\*{3}|••|xx)[ -]?|…|\.\.\."
_REACH, _FEW = 60, 50


def fragments_of(value: str, field: str = "name") -> list[str]:
    """`field`, in its normal form, tells a person's name from `New York`."""
    if len(value) <= 3 and value.isdecimal():
        return [value]
    if _LONG_NUMBER.fullmatch(value):
        return [value.replace(" ", "")[-4:]]
    if not (_NAMES_A_PERSON.search(field) and _FULL_NAME.fullmatch(value)):
        return []
    words = (word for word in re.findall(_LETTERS, value) if len(word) > 1 and word[0].isupper())
    return [word for word in words if word.lower() not in _TITLES]


class Fragments:
    """Each is found only where the words around it, or its capital, show what it is."""

    def __init__(self, fields: tuple[str, ...], fragments: Iterable[str] = ()) -> None:
        self._fields = fields
        self._folded = set(map(folded, fragments))

    def __bool__(self) -> bool:
        return bool(self._folded)

    def __contains__(self, fragment: str) -> bool:
        return folded(fragment) in self._folded

    def add(self, fragments: Iterable[str]) -> None:
        self._folded.update(map(folded, fragments))

    def is_named_by(self, key: str) -> bool:
        """As `last4` names a card's digits."""
        return _is_cued(self._fields, " ".join(words_of(key[-_REACH:])), "")

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        # A search for each of a few is far quicker than to read the words.
        is_quick = text.isascii() and len(self._folded) < _FEW
        if is_quick and not any(map(text.lower().__contains__, self._folded)):
            return
        for token in _TOKEN.finditer(text):
            start, end = token.span()
            if token[0] in self:
                before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
                if token[0].isdecimal():
                    if _is_cued(self._fields, before, after):
                        yield start, end
                elif _is_a_name(before, token[0], after):
                    yield start, end


def _is_cued(fields: tuple[str, ...], before: str, after: str) -> bool:
    leads, follows = _cues(fields)
    return bool(leads.search(before) or follows.match(after))


@lru_cache(maxsize=16)
def _cues(fields: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    words = {word for field in fields for word in words_of(field) if len(word) > 2} - {"number", "num"}
    cue = rf"(?<![a-z])(?:{'|'.join([*_CUES, *sorted(words)])})(?![a-z])"
    return (
        # No other number, and no end of a clause or of a JSON string, may stand between the two.
        re.compile(rf"""(?:{cue}[^\d\n"{{}}\[\].,;!?]{{0,30}}(?: ")?|{_MASK})\Z""", re.I),
        re.compile(rf"[ (]+(?:(?:is|was|as) )?(?:(?:the|my|your) )?{cue}", re.I),
    )


def _is_a_name(before: str, word: str, after: str) -> bool:
    if word.lower() not in _ALSO_WORDS:
        return word[0].isupper() or bool(_ADDRESSED.search(before))
    stands_out = (
        _IN_A_SENTENCE.search(before) or _ADDRESSED.search(before) or after.startswith((",", "'s", "’s"))
    )
    return word[0].isupper() and bool(stands_out) and not re.match(r" \d", after)
