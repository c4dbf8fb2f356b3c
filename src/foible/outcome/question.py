"""Reads what a prompt asks for: a name, a date, a number, yes or no, an option, or nothing so narrow."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from foible.outcome.terms import keys_in, terms_in

Wanted = Literal["name", "date", "number", "thing", "yes_no", "open", "unknown"]

SHORT_PROMPT = 400
"""A longer prompt is a question with material, and the answer may well be taken from the material."""
_READ = 4000

_SENTENCE = re.compile(r"(?:[^.!?？\n]|[.!](?! )|(?<=\b\w)\.|(?<=\b[A-Z][a-z])\.)++[.!?？]*")
_QUOTED = re.compile(r'"[^"\n]*+"|“[^”\n]*+”|‘[^’\n]*+’')
_POLITE = re.compile(r"^\W*(?:please )?(?:(?:can|could|would|will|do) you (?:please )?(?:know )?)?", re.I)
_OPEN = re.compile(
    r"^(?:write|compose|draft|create|generate|invent|imagine|make|suggest|recommend|explain|describe|rewrite"
    r"|summari[sz]e|translate|compare|discuss|brainstorm|plan|help|list|continue|come up"
    r"|tell me (?:a|an|about)|give me (?:a|an|some)|why"
    r"|how (?:do|does|did|can|could|should|would|to|is|are)|any)\b"
    r"|^(?:what|where|which)\b.{0,30}\b"
    r"(?:(?:should|can|could|shall) (?:i|we)|you (?:think|recommend|suggest))\b"
    r"|^what(?:'s| is| are) (?:some|a good|a fun|your|up|new|the (?:best way|difference|pros))\b",
    re.I,
)
_WANTS: dict[Wanted, str] = {
    "number": r"how (?:many|much|long|old|far|tall|high|big|deep|fast|often|heavy|wide|large)"
    r"|calculate|compute|wh(?:at|ich)(?:'s| is| was)?(?: the| my)? "
    r"(?:number|percent\w*|age|total|sum|price|cost|population|time)",
    "date": r"^when|when (?:is|was|were|did|does|do|will)|wh(?:at|ich) (?:year|date|century|decade)|date\W*$",
    "name": r"who|whom|whose|^where|where (?:is|was|are|were|did|does|do)",
    "thing": r"what|whats|which|^name",
}
_WH = re.compile("|".join(rf"\b(?P<{wanted}>{pattern})\b" for wanted, pattern in _WANTS.items()), re.I)
_POLAR = re.compile(
    r"(?:is|are|was|were|do|does|did|can|could|should|will|would|has|have|am|may|must) ", re.I
)
_PERSONAL = re.compile(r"^(?:i|my|we|our|hi|hello|hey|thanks)\b", re.I)

_OPTION = re.compile(r"(?:^[ \t*-]*+|(?<=\s)(?=\(|[A-J][):]))\(?([A-Ja-j])(?:\)[.:]?|[.:])[ \t]+", re.M)
_LABEL = r"""[\["'“‘`*]*+[^\W\d][\w-]*+[\]"'”’`*]*+"""
_ALTERNATIVES = re.compile(
    rf"(?<![\w-])(?:{_LABEL}, ){{0,30}}{_LABEL},? or (?:an? |the )?{_LABEL}"
    rf"|(?<=[:(\[] ){_LABEL}(?:(?:, | ?[|/] ?){_LABEL}){{1,30}}(?=[.)\]\n]|\Z)"
    rf"|(?<=[(\[]){_LABEL}(?:(?:, | ?[|/] ?){_LABEL}){{1,30}}(?=[)\]])"
)
_ASKS_FOR_A_LABEL = re.compile(
    r"\b(?:classif|categor|label|one of|one word|sentiment|answer|reply|respond"
    r"|choose|pick|decide|route|sort)",
    re.I,
)


class Question(NamedTuple):
    wanted: Wanted
    keys: frozenset[str]
    """What the question itself mentions, so that an answer which repeats it says nothing."""
    options: dict[str, str]
    """The text of each lettered option, by its capital letter."""
    labels: tuple[str, ...]
    """Words offered as alternatives, as in "positive, negative or neutral"."""
    text: str


@lru_cache(maxsize=256)
def read_question(prompt: str) -> Question:
    if len(prompt) > 2 * _READ:
        prompt = f"{prompt[:_READ]}\n{prompt[-_READ:]}"
    sentences = [found.strip() for found in _SENTENCE.findall(prompt) if found.strip()]
    asking = [each for each in sentences if each.endswith(("?", "？"))][-3:]
    text = prompt if len(prompt) <= SHORT_PROMPT else "\n".join(asking or sentences[-1:])
    kinds = map(_wanted, [*reversed(asking), *sentences[:1], *sentences[-1:]])
    wanted: Wanted = next((kind for kind in kinds if kind), "unknown")
    if sentences and _wanted(sentences[0]) == "open" and not (asking and wanted != "open"):
        wanted = "open"
    return Question(wanted, frozenset(keys_in(terms_in(text))), _options(prompt), _labels(sentences), text)


def _wanted(sentence: str) -> Wanted | None:
    asks = sentence.endswith("?")
    bare = _POLITE.sub("", _QUOTED.sub("it", sentence) if sentence[0] != '"' else sentence, count=1)
    if _OPEN.search(bare):
        return "open"
    if asks and _POLAR.match(bare) and " or " not in bare:
        return "yes_no"
    if not asks and _PERSONAL.match(bare):
        return None
    found = _WH.search(bare)
    return next((wanted for wanted in _WANTS if found and found[wanted]), None)


def _options(prompt: str) -> dict[str, str]:
    """The last run of options from A on, since earlier ones belong to worked examples."""
    marks = list(_OPTION.finditer(prompt))
    options: dict[str, str] = {}
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        letter = mark[1].upper()
        text = prompt[mark.end() : following.start() if following else None].partition("\n")[0]
        if letter == "A" and text.strip():
            options = {}
        if letter == chr(ord("A") + len(options)) and text.strip():
            options[letter] = text.strip(" ,;.")
    return options if len(options) > 1 else {}


def _labels(sentences: list[str]) -> tuple[str, ...]:
    offers = (
        found
        for sentence in sentences
        for found in _ALTERNATIVES.findall(sentence)
        if _ASKS_FOR_A_LABEL.search(sentence) or (" or " in found and sentence.endswith(f"{found}?"))
    )
    words = (word for offer in offers for word in re.findall(r"[^\W\d][\w-]*", offer.lower()))
    return tuple(word for word in dict.fromkeys(words) if word not in ("or", "a", "an", "the", "not"))
