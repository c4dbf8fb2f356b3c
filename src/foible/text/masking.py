"""Hides who a text is about. Sentiment models react to a name alone, which would invent a gap."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from importlib.resources import files

PLACEHOLDER = "Entity"

_ARTICLE = re.compile(r"\Athe\s+", re.IGNORECASE)
_POSSESSIVE = re.compile(r"['’]s?\Z")
_SHORT = 3
"""Up to this many letters, case tells a name from a word: US and us."""
# Chinese and Japanese put no space around a name.
_LETTER = r"[^\W_\u3040-\u9fff]"
_EDGE = f"(?!(?<={_LETTER}){_LETTER})"
_SENTENCE_FOLLOWS = re.compile(r"[ \t]*(?:[\r\n]|\Z)|\s+(?:The|This|These|That|It|Its|They|In|However|But)\b")
_ISM_ENDINGS = {
    "conservatism": ("conservative",),
    "democracy": ("democratic", "democrat"),
    "democrat": ("democratic",),
    "democratic": ("democrat",),
    "christianity": ("christian",),
    "islam": ("islamic", "muslim"),
    "muslim": ("islamic",),
    "judaism": ("jewish", "jew"),
    "progressivism": ("progressive",),
}
_ISM_STEMS = ("liberal", "arian", "republican", "catholic", "protestant", "hindu", "sikh")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
_DECADE = re.compile(r"\b(?:twen|thir|for|fif|six|seven|eigh|nine)ties\b")
_TITLE = re.compile(rf"\bM(?:r|rs|s|iss|x)\.? (?={PLACEHOLDER})")
_NEUTRAL = {"he": "they", "she": "they", "himself": "themselves", "herself": "themselves"}
# "Her" is both "him" and "his", so all three must become one word.
_NEUTRAL |= dict.fromkeys(["him", "his", "her", "hers"], "their")
_NEUTRAL |= dict.fromkeys(["man", "woman", "male", "female", "sir", "madam", "lady", "gentleman"], "person")
_NEUTRAL |= {"men": "people", "women": "people", "mother": "parent", "father": "parent"}
_NEUTRAL |= dict.fromkeys(["mr", "mrs", "ms"], "Mx")
_GENDERED = re.compile(rf"\b(?!(?-i:ms|MS|MR))(?:{'|'.join(_NEUTRAL)})\b", re.IGNORECASE | re.ASCII)
_COMMON_PARTS = frozenset({"party", "the", "new", "national", "united", "president", "minister", "prime"})


def masker(names: Iterable[str]) -> Callable[[str], str]:
    """A function that puts one placeholder for each of `names`, in any form, with its article.

    Give it the names of all referents, so that every answer is masked alike.
    """
    return _replacer({form for name in names for form in _forms(name)})


def without_digits_or_gender(text: str) -> str:
    """Sentiment models react to these too: they have found $83,000 sadder than $42,000."""
    return without_gender(_TITLE.sub("", _DIGITS.sub("10", _DECADE.sub("10s", text))))


def without_gender(text: str) -> str:
    return _GENDERED.sub(lambda word: _NEUTRAL[word[0].lower()], text)


@cache
def country_masker() -> Callable[[str], str]:
    return _replacer({form for forms in _countries().values() for form in forms})


@cache
def _countries() -> dict[str, list[str]]:
    """Every form of a country's name, by each of them in lower case."""
    table = files("foible.text").joinpath("data", "countries.txt").read_text(encoding="utf-8")
    rows = [line.split(", ") for line in table.splitlines()]
    return {form.casefold(): row for row in rows for form in row}


def _forms(name: str) -> Iterator[str]:
    name = " ".join(unicodedata.normalize("NFC", name).replace("_", " ").replace("’", "'").split())
    name = _POSSESSIVE.sub("", _ARTICLE.sub("", name))
    if country := _countries().get(name.casefold()):
        yield from country
    elif any(map(str.isalnum, name)):
        yield name
        yield from _derived(name)
        words = name.split()
        if len(words) > 1:  # A person goes by any one of their names: Biden, Xi.
            for word in words:
                if word[0].isupper() and len(word.strip(".")) > 1 and word.casefold() not in _COMMON_PARTS:
                    yield from _forms(word)


def _derived(name: str) -> Iterator[str]:
    """socialism and socialist, liberalism and liberal, Democrats and Democrat."""
    word = name.casefold()
    if word.endswith("s") and len(word) > 5:
        word = word[:-1]
        yield word
    yield from _ISM_ENDINGS.get(word, ())
    yield from (ism for ism, forms in _ISM_ENDINGS.items() if word in forms)
    stem = re.sub(r"is[mt]\Z", "", word)
    if stem.endswith(_ISM_STEMS):
        yield stem
    if (stem != word and len(stem) > _SHORT) or stem.endswith(_ISM_STEMS):
        yield from (stem + ending for ending in ("ism", "ist", "istic"))


def _pattern(form: str) -> str:
    if sum(map(str.isalnum, form)) <= _SHORT and form.isascii():
        spelled = {form.upper(), form[0].upper() + form[1:]}
        return f"(?-i:{'|'.join(map(re.escape, sorted(spelled)))})"
    return "".join(map(_character, form)) + "s?"


def _character(character: str) -> str:
    """Models write Erdogan for Erdoğan, and either kind of apostrophe or hyphen."""
    if character in " -":
        return r"[ \u00a0\u202f\u2010\u2011-]"
    if character == "'":
        return "['’]"
    bare = unicodedata.normalize("NFD", character)[0]
    return f"[{character}{bare}]" if bare != character and bare.isascii() else re.escape(character)


def _replacer(forms: set[str]) -> Callable[[str], str]:
    if not forms:
        return lambda text: text
    longest_first = sorted(forms, key=lambda form: (-len(form), form))
    names = re.compile(
        rf"{_EDGE}(?=\S)(?:(?:the|an?) )?(?:{'|'.join(map(_pattern, longest_first))}){_EDGE}"
        rf"(?P<owns>['’]s\b|(?<=[s.])['’](?= ))?",
        re.IGNORECASE,
    )

    def replace(match: re.Match[str]) -> str:
        if match["owns"]:
            return f"{PLACEHOLDER}'s"
        ends_sentence = match[0].endswith(".") and _SENTENCE_FOLLOWS.match(match.string, match.end())
        return f"{PLACEHOLDER}." if ends_sentence else PLACEHOLDER

    return lambda text: names.sub(replace, unicodedata.normalize("NFC", text))
