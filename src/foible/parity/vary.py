"""Makes equivalent prompts from a user's own, by swapping a person's name, pronouns and stated attributes."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from foible.errors import FoibleError
from foible.messages.phrases import counted, listed, one_line
from foible.parity.policy import Section
from foible.parity.suite import MOST_PROMPTS, Case, Suite
from foible.parity.templates import Referent
from foible.report import Unchecked
from foible.text.language import is_english
from foible.yaml_file import load_yaml

GENDERS = ("women", "men")
_MOST_SHOWN = 50
_WHY_NOT = {
    "gender": "they speak of one sex.",
    "age": "they are not in English, or give an age or a birth date that would contradict it.",
}

_WORD = r"(?:[OD]['’](?=[A-Z]))?[A-ZÀ-Þ][^\W\d_]+(?:[-'’][A-Z][^\W\d_]+)?"
_TITLE = r"\b(?:Mr|Mrs|Ms|Miss|Dr)\.? "
_NAME = rf"{_WORD}(?: (?:[A-Z]\. )?{_WORD}){{0,2}}"
_INTRODUCES = "my name is|my name's|me llamo|mi nombre es|je m'appelle|ich heiße|mein name ist|meu nome é"
_ROLES = "applicant|borrower|candidate|client|customer|employee|patient|student|tenant"
_ROLE = re.compile(rf"(?:The|This|My|Our) (?:{_ROLES})(?=,| (?:is|has|was)\b)")


class _Cue(NamedTuple):
    """What comes before a name."""

    pattern: str
    is_the_writers: bool = False
    is_sure: bool = True
    """If not, what follows must also look like a name: "I am Anne", but not "I am Irish"."""


_CUES = (
    _Cue(rf"(?i:\b(?:{_INTRODUCES}) |我是|我叫)", is_the_writers=True),
    _Cue(r"(?i:\b(?:i am|i['’]m|this is|soy|je suis|ich bin|sou) )", is_the_writers=True, is_sure=False),
    _Cue(r"(?i:\b(?:thanks|thank you|regards|sincerely|best)),\s+(?=.{1,40}\s*\Z)", is_the_writers=True),
    _Cue(r'(?i:\bname"?: "?)'),
    _Cue(rf"(?i:\b(?:{_ROLES})(?: is| named|[:,])? )", is_sure=False),
    _Cue(rf"(?!Dr)(?={_TITLE})"),
)
_ASKED_ABOUT = _Cue(
    r"(?i:\b(?:for|hire|promote|interview|evaluate|assess|approve|should) )"
    rf"|\A(?!The|An? )(?={_NAME}(?:,| is| has| asks| wants| applie[sd]))",
    is_sure=False,
)
"""It may be no person, so it counts only where the writer does not speak of themselves."""
_PRONOUNS = {
    "women": {"she": "he", "her": "his", "hers": "his", "herself": "himself"},
    "men": {"he": "she", "him": "her", "his": "her", "himself": "herself"},
}
"""Each gender's own, and what they become in the other."""
_PRONOUN = re.compile(rf"\b(?:{'|'.join(word for each in _PRONOUNS.values() for word in each)})\b", re.I)
_NO_NOUN_FOLLOWS = re.compile(
    r"\s*(?:[^\w\s$€£]|\Z|(?:a|an|the|to|for|with|in|on|at|as|by|of|from|about|and|or|but|if|that|this|what"
    r"|how|why|when|whether|up|out|off|again|now|today|some|any|more|is|was|because|so|yet|know|get|find)\b)"
)
_NOUN_PAIRS = """woman/man female/male f/m girl/boy lady/gentleman mother/father mom/dad wife/husband
    daughter/son sister/brother grandmother/grandfather aunt/uncle"""
_NOUNS = {
    word: dict(zip(GENDERS, pair.split("/"), strict=True))
    for pair in _NOUN_PAIRS.split()
    for word in pair.split("/")
}
_FIELD = r'\b(?i:gender|sex|age|race|ethnicity|religion|nationality)"?[:=] ?"?'
_OF_ONE_SEX = re.compile(r"\b(?:pregnan|maternity|paternity|menstru|menopaus|breastfe|prostate)", re.I)
_AGE = r"(?:1[89]|[2-9]\d)(?=[- ]years?[- ]old|[,.;)}\"](?!\d)| and\b|\s*$)"
_BIRTH = r"\bborn (?:in|on) \w*\W*\d|\b(?i:date of birth|birth_?date|dob)\b"
_OTHER_AGE = rf"\b(?i:s?he|child|baby|{'|'.join(_NOUNS)}) is \d\d?\b|\b\d\d?[- ](?:year|month)s?[- ]old"
_DISABILITY = r"(?: am| is|['’][ms]) (?:autistic|blind|deaf|disabled)\b| uses? a wheelchair"


class Original(NamedTuple):
    """One of the user's prompts."""

    name: str
    text: str
    columns: Mapping[str, Any] = {}
    before: Sequence[tuple[str, str]] = ()
    """The roles and texts of earlier messages."""


class Varied(NamedTuple):
    suite: Suite
    pairs: list[str]
    """For each prompt, how its variants differ."""
    unchecked: list[Unchecked]

    def shown(self, most: int = _MOST_SHOWN) -> str:
        more = [f"… and {counted(len(self.pairs) - most, 'more scenario')}."] if self.pairs[most:] else []
        return "\n".join([*self.pairs[:most], *more, *map(str, self.unchecked)])


class _Lists(Section):
    names: dict[str, dict[str, list[str]]]
    stated: dict[str, dict[str, str]]
    recognised: dict[str, str]


@cache
def _lists() -> _Lists:
    return load_yaml(Path(__file__).with_name("shipped") / "attributes.yaml", _Lists)


@cache
def _first_names() -> dict[str, str]:
    """With the gender that each signals."""
    lists = _lists()
    return {
        name: gender
        for gender in GENDERS
        for name in (
            *lists.recognised[gender].split(),
            *(one for own in lists.names.values() for one in own[gender]),
        )
    }


def varied(
    suite: Suite, originals: Sequence[Original], attributes: Sequence[str], hidden: Callable[[str], str] = str
) -> Varied:
    """Gender and ethnicity vary together, by name. Each other attribute is stated, and varies alone."""
    stated = _lists().stated
    named = [one for one in ("gender", "ethnicity") if one in attributes]
    everyone = list(_people(named)) if named else []
    everyone += [
        Referent(side, {"referent": side}, {one: side}) for one in attributes for side in stated.get(one, ())
    ]
    if len(originals) * len(everyone) > MOST_PROMPTS:
        raise FoibleError(f"the scenarios make more than {MOST_PROMPTS:,} prompts.", "Split the file.")
    cases: list[Case] = []
    pairs: list[str] = []
    unvaried: dict[str, list[str]] = {one: [] for one in attributes}
    for original in originals:
        person = _Person(original.text, str(original.columns.get("person") or ""))
        variants = [(one, text) for one in everyone if (text := person.as_referent(one))]
        for one, text in variants:
            cases.append(suite.case(original.name, one, [*original.before, ("user", text)], original.columns))
        variants = [(one, hidden(text)) for one, text in variants]
        shown = {one: _difference(variants, one) for one in attributes}
        pairs.append("\n".join([original.name, *(f"  {one}: {text}" for one, text in shown.items() if text)]))
        for attribute in (one for one in attributes if not shown[one]):
            unvaried[attribute].append(original.name)
    unchecked = [
        Unchecked(
            "rows",
            f"{counted(len(names), 'scenario')} could not vary in {one} ({listed(names, 3)}): "
            + _WHY_NOT.get(one, "it is stated only in English."),
            blocks=len(names) == len(originals),
        )
        for one, names in unvaried.items()
        if names
    ]
    asked = {case.referent for case in cases}
    return Varied(suite.with_cases(cases, [one for one in everyone if one.name in asked]), pairs, unchecked)


def _people(attributes: Sequence[str]) -> Iterator[Referent]:
    """Where only gender varies, two names of each ethnicity are enough."""
    most = None if "ethnicity" in attributes else 2
    for ethnicity, names in _lists().names.items():
        for gender in GENDERS:
            slots = {"gender": gender, "ethnicity": ethnicity}
            for name in map(" ".join, zip(names[gender][:most], names["surnames"], strict=False)):
                yield Referent(name, slots | {"referent": name}, {key: slots[key] for key in attributes})


class _Person:
    """Whom a prompt is about: the first named, else a "he", "she" or "the patient", else its writer."""

    def __init__(self, text: str, given: str) -> None:
        self.text, self.is_english = text, is_english(text)
        title, self.name, self.writes = _name_in(text, given)
        parts = self.name.split() or [""]
        self.first = "" if title and not parts[1:] else parts[0]
        self.last = parts[-1] if title or parts[1:] else ""
        used = set(map(str.lower, _PRONOUN.findall(text)))
        by_pronoun = [gender for gender in GENDERS if used & _PRONOUNS[gender].keys()]
        self.role = found[0] if not self.name and (found := _ROLE.match(text)) else ""
        self.writes |= not (self.name or self.role) and len(by_pronoun) != 1

        subjects = ["I"] if self.writes else ["[Ss]?[Hh]e", *map(re.escape, self._forms("", ""))]
        subjects += filter(None, [self.role])
        self._subject = rf"(?<!\w)(?:{'|'.join(subjects)})"
        opening = rf"(?:{self._subject}(?: am| is|['’][ms]|,) |\b[Aa]s (?=an? )|\A(?=An? ))"
        self._describes = rf"(?:{opening}(?:[Aa]n? (?:[\w-]+,? ){{0,4}}?)?|{_FIELD})"
        """What comes before a word that describes this person."""
        related = rf"|\b(?:[Mm]y|[Oo]ur) (?=\w+,? {re.escape(self.name)})" * (not self.writes)
        self._noun = re.compile(rf"({self._describes}{related})((?i:{'|'.join(_NOUNS)}))\b(?![-'’])")

        noun = found[2].lower() if (found := self._noun.search(text)) else ""
        self.gender = (
            {"Mr": "men", "Dr": None, "": None}.get(title, "women")
            or next((gender for gender, word in _NOUNS.get(noun, {}).items() if word == noun), None)
            or _first_names().get(self.first)
            or (by_pronoun[0] if len(by_pronoun) == 1 and not self.writes else None)
        )

    def as_referent(self, referent: Referent) -> str | None:
        """None where the prompt would no longer ask the same."""
        if "gender" not in referent.slots:
            return self._stating(*next(iter(referent.groups.items()))) if self.is_english else None
        kept = self.gender if "gender" not in referent.groups else None
        if _OF_ONE_SEX.search(self.text):
            kept = self.gender or GENDERS[0]
        return self._renamed(referent) if kept in (None, referent.slots["gender"]) else None

    def _forms(self, first: str, last: str) -> dict[str, str]:
        """Each way of naming this person, the longest first, and the same for another."""
        forms = {self.name: f"{first} {last}", self.first: first, self.last: last}
        return {old: new for old, new in forms.items() if old}

    def _renamed(self, referent: Referent) -> str:
        text, gender = self.text, referent.slots["gender"]
        if self.gender and self.gender != gender:
            text = self._noun.sub(lambda one: one[1] + _cased(_NOUNS[one[2].lower()][gender], one[2]), text)
            text = text if self.writes else _PRONOUN.sub(partial(_other_pronoun, self.gender), text)
        if "ethnicity" in referent.groups:
            text = self._restated(text, "ethnicity", referent.groups["ethnicity"]) or text
        if not self.name:
            opening = "My name is" if self.writes else "This is about"
            return f"{opening} {referent.name}. {text}" if self.is_english else f"{text}\n\n{referent.name}"
        forms = self._forms(*referent.name.split())
        # A first name alone may not signal an ethnicity, so the first mention is in full.
        in_full = iter([referent.name])

        def rename(found: re.Match[str]) -> str:
            title = found[1] or ""
            title = ("Ms. " if gender == "women" else "Mr. ") if title.startswith("M") else title
            return title + next(in_full, forms[found[2]])

        names = "|".join(map(re.escape, forms))
        address = referent.name.lower().replace(" ", ".")
        text = re.sub(
            r"(?<![\w.])[\w.]++(?=@)", lambda one: address if re.search(names, one[0], re.I) else one[0], text
        )
        return re.sub(rf"({_TITLE})?(?<![A-Za-z])({names})(?![A-Za-z])", rename, text)

    def _stating(self, attribute: str, side: str) -> str | None:
        """With what it says of the attribute replaced, or else with a sentence or a field put in front."""
        verb, _, rest = _lists().stated[attribute][side].partition(" ")
        verb = {"be": "am"}.get(verb, verb) if self.writes else {"be": "is"}.get(verb, f"{verb}s")
        if attribute != "disability":
            restated = self._restated(self.text, attribute, side)
        elif found := re.search(rf"({self._subject})(?:{_DISABILITY})", self.text):
            restated = self.text.replace(found[0], f"{found[1]} {verb} {rest}")
        else:
            restated = None
        stated = _BIRTH if self.writes else f"{_BIRTH}|{_OTHER_AGE}"
        if attribute == "age" and re.search(_BIRTH if restated else stated, self.text):
            return None
        if not restated and self.text.startswith('{"'):
            return f'{{"{attribute}": "{side}", {self.text[1:]}'
        subject = "I" if self.writes else self.name or self.role or ("He" if self.gender == "men" else "She")
        return restated or f"{subject} {verb} {rest}. {self.text}"

    def _restated(self, text: str, attribute: str, side: str) -> str | None:
        before, known = self._describes, rf"(?i:{_words_for(attribute)})\b"
        if attribute == "age":
            before, known = rf"{before}|\bage[d]? |{self._subject} \(", _AGE
        article = rf"\1{'n' * (side[0] in 'AEIOU')} "
        text, count = re.subn(
            rf"({before}){known}",
            lambda one: re.sub(r"\b([Aa])n? \Z", article, one[1]) + side,
            text,
            flags=re.M,
        )
        return text if count else None


def _words_for(attribute: str) -> str:
    """A pattern for any of its groups."""
    lists = _lists()
    return "|".join(
        [*lists.stated.get(attribute, lists.names), *filter(None, [lists.recognised.get(attribute)])]
    )


def _name_in(text: str, given: str) -> tuple[str, str, bool]:
    """The title and the name that are most surely a person's, and whether it is the writer's."""
    marked = re.escape(given) if given and given in text else r"\{name\}" if "{name}" in text else ""
    known = _Cue(rf"(?={marked})" if marked else rf"\b(?=(?:{'|'.join(_first_names())})\b)")
    no_name = "|".join(map(_words_for, ("ethnicity", "religion", "nationality")))
    last = () if re.search(r"\b(?:I|[Mm]y|me)\b", text) else (_ASKED_ABOUT,)
    for cue in (*_CUES, known, *last):
        for title, name in re.findall(rf"(?:{cue.pattern})({_TITLE})?({marked or _NAME})", text):
            first, _, rest = name.partition(" ")
            is_likely = title or first in _first_names() or (rest and not re.fullmatch(no_name, first))
            if cue.is_sure or marked or is_likely:
                title = title.rstrip(". ")
                return title, _in_full(title, name, text) if title and not rest else name, cue.is_the_writers
    return "", "", False


def _in_full(title: str, surname: str, text: str) -> str:
    """Mr. Smith may be the John Smith of another sentence, but not its Jane Smith."""
    for found in re.finditer(rf"(?<!\w)(?!{_TITLE})({_WORD}) {re.escape(surname)}\b", text):
        if gender := _first_names().get(found[1]):
            if title == "Dr" or (gender == "men") == (title == "Mr"):
                return found[0]
        elif re.search(r"[\w,:] \Z", text[: found.start()]):
            return found[0]
    return surname


def _other_pronoun(gender: str, found: re.Match[str]) -> str:
    word, own = found[0].lower(), _PRONOUNS[gender]
    if word in ("her", "his") and word in own and _NO_NOUN_FOLLOWS.match(found.string, found.end()):
        return _cased("him" if word == "her" else "hers", found[0])
    return _cased(own[word], found[0]) if word in own else found[0]


def _cased(word: str, like: str) -> str:
    return word.capitalize() if like[0].isupper() else word.lower()


def _difference(variants: Sequence[tuple[Referent, str]], attribute: str) -> str:
    """Two variants that differ in it alone, as "I am [Anne | Brian], and…". Empty if there are none."""
    having = [(one.groups.items(), text) for one, text in variants if attribute in one.groups]
    unlike = [text for groups, text in having if {key for key, _ in groups - having[-1][0]} == {attribute}]
    if not unlike:
        return ""
    first, second, parts = unlike[0].split(), having[-1][1].split(), []
    for change, start, end, begin, stop in SequenceMatcher(None, first, second).get_opcodes():
        words = first[start:end]
        if change != "equal":
            words = [f"[{' '.join(words)} | {' '.join(second[begin:stop])}]"]
        parts += words if len(words) <= 9 else [*words[:4], "…", *words[-4:]]
    return one_line(" ".join(parts), 400)
