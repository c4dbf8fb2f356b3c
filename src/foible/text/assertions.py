"""Reads what an encoder overlooks in a sentence: its figures, denials, opposites and names."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

from foible.text.dates import SPELT_DATE, SPELT_TIME, date_parts, year_month_day
from foible.text.facts import EMAIL
from foible.text.numbers import Number, find_numbers, period_after
from foible.text.words import OPPOSITES, content_words, words

_DAYS = {"day": 1, "week": 7, "month": 30, "year": 360}
_SIZES: dict[str, dict[str, float]] = {
    "duration": {"second": 1, "minute": 60, "hour": 3600} | {unit: 86_400 * n for unit, n in _DAYS.items()},
    "length": {"nm": 1e-9, "mm": 1e-3, "cm": 0.01, "m": 1, "km": 1e3, "inch": 0.0254, "ft": 0.3, "mi": 1609},
    "mass": {"mg": 1e-3, "g": 1, "kg": 1e3, "tonne": 1e6, "oz": 28.35, "lb": 453.6},
    "volume": {"ml": 1, "l": 1e3, "tsp": 5, "tbsp": 15, "cup": 240, "gallon": 3785},
}
_UNITS = {unit: (measure, size, 0.0) for measure, sizes in _SIZES.items() for unit, size in sizes.items()}
_UNITS |= {"°C": ("temperature", 1, 273.15), "°F": ("temperature", 5 / 9, 459.67 * 5 / 9)}
"""What each unit measures, and the factor and offset to that measure's base unit."""
_CLDR = {f"duration-{unit}": unit for unit in _SIZES["duration"]} | {
    "length-centimeter": "cm", "length-meter": "m", "length-kilometer": "km", "mass-milligram": "mg",
    "mass-gram": "g", "mass-kilogram": "kg", "volume-milliliter": "ml", "volume-liter": "l",
    "volume-teaspoon": "tsp", "volume-tablespoon": "tbsp", "volume-cup": "cup", "temperature-generic": "°",
}  # fmt: skip
_LOCALES = ("es", "fr", "de", "pt", "it", "nl", "ru", "ar", "ko", "ja", "zh", "zh_Hant")
_SPELT = """
    un,una,une,um,uma,ein,eine,einen,einem,einer dos,deux,dois,duas,zwei tres,trois,três,drei,ثلاثة,ثلاث
    cuatro,quatre,quatro,vier,أربعة,أربع cinco,cinq,fünf,خمسة,خمس seis,six,sechs,ستة,ست
    siete,sept,sete,sieben,سبعة,سبع ocho,huit,oito,acht nueve,neuf,nove,neun diez,dix,dez,zehn,عشرة,عشر
"""
_SMALL = {word: str(value) for value, each in enumerate(_SPELT.split(), 1) for word in each.split(",")}
_ROUND = """
    12,doce,douze,doze,zwölf 14,catorce,quatorze,catorze,vierzehn 15,quince,quinze,fünfzehn
    20,veinte,vingt,vinte,zwanzig,عشرين 30,treinta,trente,trinta,dreißig,dreissig,ثلاثين
    40,cuarenta,quarante,quarenta,vierzig 60,sesenta,soixante,sessenta,sechzig 90,noventa,neunzig
"""
_SMALL |= {word: each[:2] for each in _ROUND.split() for word in each.split(",")[1:]}
_HAN_DIGITS = str.maketrans("一二两三四五六七八九", "1223456789")
_FOREIGN_NUMBER = re.compile(rf"\b(?:{'|'.join(_SMALL)})(?= )|[一二两三四五六七八九十]{{1,3}}", re.I)
_ONE_OF = re.compile(
    r"\b(half|for|within|to|about|after|least|than) an? "
    rf"(?=(?:{'|'.join(_SIZES['duration'])}|cup|t\w+spoon)\b)",
    re.I,
)
_CODE = re.compile(
    rf"""(?P<link>https?://[^\s<>)\]]*\w) | (?P<email>{EMAIL.pattern})
      | (?P<date>{SPELT_DATE}) | (?P<phone>\b(?:\d{{3}}-)?\d{{3}}-\d{{4}}\b(?<!00))
      | (?P<version>\b\d++(?:\.\d++){{2,}}+(?<!\.\d{{3}})
          | (?:(?<=[a-z]\ )[A-Z][a-z]++\ |\bversion\ |\bv)\d++\.\d++(?!%|\ (?!or\ |and\ |is\ )[a-z])
          | \b[A-Z][a-z]++\ \d++\.\d++(?=\+|\ or\ [a-z]))
      | (?P<id>\b[A-Z]{{1,5}}-?\d[A-Z\d-]*+\b)""",
    re.ASCII | re.VERBOSE,
)
"""What has no size, so that near is not equal."""
_NO_AMOUNT = re.compile(
    r"\b(?i:step|part|chapter|option|tip|paso|étape|schritt|passo)\ \d+|\[\d+\]|第\d+"
    rf"|\A-(?=\d[\d/.]*\ )|{SPELT_TIME}",
    re.VERBOSE,
)
_TIME = re.compile(SPELT_TIME)
_SORT_OF_DAY = re.compile(r" (?:(business|working)|calendar) (hour|day|week|month|year)s?\b", re.I)
_BOUNDS = {
    "minimum": r"at least|no (?:less|fewer) than|(?<!no )more than|over|above|al menos|más de|au moins"
    r"|plus de|mindestens|mehr als|pelo menos|mais de|至少|超过",
    "maximum": r"at most|no more than|(?<!no )(?:less|fewer) than|under|below|up to|hasta|(?<!al )(?<!pelo )"
    r"menos de|moins de|jusqu['’]à|höchstens|weniger als|bis zu|até|最多|不超过",
}
_BOUND = re.compile(
    rf"(?<![a-z])(?:{'|'.join(f'(?P<{side}>{said})' for side, said in _BOUNDS.items())})(?= ?[$€£¥]?\d)", re.I
)
_MOSTLY_WORDS = ("one", "first", "second", "third")
_UNIT_AS_WRITTEN = re.compile(r"[ -]?(?:[°º] ?[CF]?|degrees?(?: [CF]\w*)?|%|[^\W\d]+)")
_RANGE = re.compile(r"\s?(?:[-–—~〜到至]|to|or|and|a|à|bis|y|e|et|und|إلى)\s?")
_BY_SO_MUCH = re.compile(
    r"\b(?:additional|another|extra|further|every|by) #|#(?: \w+)? (?:longer|more|less|earlier)\b"
)
_GLOSS = re.compile(r"\.?\s?[(（/]\s?(?:(?:about|approx\w*\.?|around|or|~)\s?)?")

_DENIES = (
    r"\b(?:not|never|neither|nor|none|nothing|cannot|no longer|NO(?! (?:time|matter|doubt))"
    r"|unnecessary|needless|nunca|jamás|tampoco|nada|ning[uú]n[oa]?|pas|jamais|aucune?|rien|inutile"
    r"|não|nenhuma?|nem|nichts?|nie(?:mals)?|kein(?:e[mnrs]?)?|не|нет|нельзя|никогда"
    r"|و?(?:لا|لن|لم|ليست?)|عدم)\b|n['’]t\b"
    r"|不(?![过同仅但少断久错管然])[要用必]?|[没沒]有?|(?<![个区特分类级性识告])别|切?勿"
    r"|[无無](?![论論])[需法]?|并非|禁止|ないで(?:ください)?|(?<![少危])ない|ません|なかった|않|없|마세요"
)
_REVERSES = (
    r"\b(?:avoid|skip|omit|forget|hesitate|resist|refrain|without|SIN|sans|sem|ohne|evit[ea]r?|évite[rz]?"
    r"|vermeiden?|olvides?|oublie[rz]?|vergessen|esqueça|تجنب|بدون|دون|تنس)\b|避免|忘[记記]|避け|忘れ"
)
"""These deny by themselves, and with a denial they affirm: "don't skip the rest"."""
_PREFIXED = re.compile(
    r"(\b(?:is|are|am|was|were|be|remains?|\w+['’](?:s|re|m))(?: \w+ly| also| still)? )"
    r"(?:non-?|un(?!der|i[fqtvo]|less)|(?:in|im|ir|il)(?=\w*(?:[ai]ble|valid|correct|legal|complete)\b))(?=\w{3})"
)
"""Said of a thing, "is non-refundable" denies. In "a non-stick pan" it is part of a name."""
_CONDITION = re.compile(
    r"\b(?:if|unless|whether|until|when|while|so|to avoid|why|si|wenn|falls)\b|如果|以免", re.I
)
_DEGREE = re.compile(
    r"n(?:ot|['’]t) (?:\w+ )?(?:only|just|merely|simply|necessarily|overly|always|yet|all|exactly|quite)\b"
    r"|\b(?:too|past|beyond|demasiado|trop|demais|zu (?:lange|viel))\b"
    r"|\bas (?:much|\w+ as)\b|than (?:once|twice|\d)|no s[oó]lo|nicht nur|pas seulement|não só|太",
    re.I,
)
_LIGHT = frozenset(
    content_words(
        "need necessary use make sure careful place part role reason effect want try letting leave left "
        "allow put play cause appear seem actually tell help create"
    )
)
"""A denial passes through these: "no need to rest it" denies the resting."""
_CLAUSE_END = re.compile(
    r"[;:()，；：、（）،—]|,(?!\d)|\s[-–]\s|\s(?=(?:but|because|as (?:it|this|they|that)|since|so"
    r"|until|if|unless|which|while|to avoid|pero|porque|mais|aber|weil|mas|لكن)\b"
    r"|and (?:do|never|not|no|avoid))",
    re.I,
)
_SIDES: dict[str, int] = {}
for _side, (_words, _) in enumerate(OPPOSITES):
    _SIDES |= {word: _SIDES.get(word, 0) | 1 << _side for word in _words}
_NAME = re.compile(r"(?<=[a-z,] )(?!I\b)[A-Z]\w*")
_LONGEST, _AROUND = 1000, 50
_Member = TypeVar("_Member")


class Figure(NamedTuple):
    measure: str
    """Such as duration, a currency or %. Empty for a plain count. A difference has " more" added."""
    low: float
    high: float
    """The ends of a range, or one value twice, in the measure's base unit."""
    text: str
    unit: str
    before: str = ""
    after: str = ""
    """The text on either side."""
    basis: str = ""
    """Such as "month" in $20 a month, or "business" in 5 business days."""

    @property
    def key(self) -> tuple[str, float, float, str]:
        return self.measure, self.low, self.high, self.basis


class Clause(NamedTuple):
    denies: bool
    affirmed: str
    """The clause without its denial."""
    terms: tuple[str, ...]
    """The stems of its content words, from the one that the denial bears on."""
    subject: tuple[str, ...]
    """Those that come before the denial."""
    hedged: bool
    """It sets a condition, asks, or denies only a degree."""


class Assertion(NamedTuple):
    figures: tuple[Figure, ...]
    denies: bool
    sides: int
    """A bit for each side of OPPOSITES that it takes."""
    names: frozenset[str]
    codes: tuple[tuple[str, str], ...]
    """Each with its sort, such as "phone"."""

    def reverses(self, other: "Assertion") -> bool:
        """By a denial or by an opposite. Both, as in "not safe" and "dangerous", agree."""
        return (self.denies != other.denies) != bool(self.sides & opposite(other.sides))


@lru_cache(maxsize=1 << 16)
def shared_set(members: tuple[_Member, ...]) -> frozenset[_Member]:
    """Even an empty set takes 200 bytes, and a large pool has a million sentences."""
    return frozenset(members)


class Reader:
    """`language` is None for English, `locale` says what 1.110 is, and `degrees` what 350° is."""

    def __init__(self, language: str | None = None, locale: str | None = None, degrees: str = "°") -> None:
        self._language, self._locale, self._degrees = language, locale, degrees
        # In Portuguese "no" is "in the", and in English "sin" is a noun.
        self._denies = re.compile(_DENIES.replace("NO", "(?!)" if language == "Portuguese" else "no"), re.I)
        self._reverses = re.compile(_REVERSES.replace("|SIN", "|sin" if language else ""), re.I)

    def read(self, sentence: str) -> Assertion:
        sides, plainly = 0, _plainly(sentence)
        for word in _SIDES.keys() & words(plainly):
            sides |= _SIDES[word]
        # German gives every noun a capital.
        names = shared_set(() if self._language == "German" else tuple(_NAME.findall(sentence)))
        codes = tuple(_codes(sentence[:_LONGEST]))
        denies = self._has_denial(plainly) and any(each.denies for each in self.clauses(sentence))
        return Assertion(tuple(self.figures(sentence)), denies, sides & ~opposite(sides), names, codes)

    def may_deny(self, sentence: str) -> bool:
        return self._has_denial(_plainly(sentence))

    def _has_denial(self, plainly: str) -> bool:
        return bool(self._denies.search(plainly) or self._reverses.search(plainly))

    def clauses(self, sentence: str) -> Iterator[Clause]:
        """A sentence that denies nothing stays whole."""
        if not self.may_deny(sentence):
            yield Clause(False, sentence, tuple(self.terms(sentence[:_LONGEST])), (), False)
            return
        asks = sentence.endswith(("?", "？", "؟"))
        for text in filter(None, map(str.strip, _CLAUSE_END.split(_plainly(sentence[:_LONGEST])))):
            found = [each for pattern in (self._denies, self._reverses) if (each := pattern.search(text))]
            denial = found[0] if len(found) == 1 else None
            start, end = denial.span() if denial else (0, 0)
            before, after = text[:start], text[end:]
            hedged = bool(_CONDITION.search(text[:end] if denial else text) or _DEGREE.search(text) or asks)
            if denial:
                before = re.sub(r"\b(?:ca|wo)\Z", "can", re.sub(r"(?i)\bn(?:e |['’])|\bdo ?\Z", "", before))
                after = "can" * (denial[0].lower() == "cannot") + re.sub(
                    r"\bany\b", "", denial.re.sub("", after)
                )
            subject = self.terms(before)
            terms = dict.fromkeys([*self.terms(after), *reversed(subject)])
            yield Clause(
                bool(denial), " ".join(f"{before}{after}".split()), tuple(terms), tuple(subject), hedged
            )

    def terms(self, text: str) -> list[str]:
        """Its content words. With no stemmer or list for a language, the openings of its longer words do."""
        if not self._language:
            return [term for term in content_words(text) if term not in _LIGHT]
        return [word[:5] for word in words(text) if len(word) > 3 or word > "\u3400"]

    def figures(self, sentence: str) -> Iterator[Figure]:
        """A conversion in brackets, as in 375°F (190°C), is not another figure."""
        yield from self._times(sentence[:_LONGEST])
        text = self.in_digits(_NO_AMOUNT.sub("@ ", _CODE.sub("@", sentence[:_LONGEST])))
        found = [
            (number, self._degrees if unit == "°" else unit, stop)
            for number in find_numbers(text, self._locale, in_words=True)
            for unit, stop in [self._unit(text, number)]
        ]
        found = [each for each in found if each[0].text.lower() not in _MOSTLY_WORDS or each[1]]
        end = None
        while found:
            first, own, stop = last, unit, _ = found.pop(0)
            if found and (not own or not found[0][1] or _measure(own) == _measure(found[0][1])):
                starts = (first.start + len(first.text), stop if own else 0)
                if any(_RANGE.fullmatch(text, at, found[0][0].start) for at in starts):
                    last, unit, stop = found.pop(0)
            if end is None or not _GLOSS.fullmatch(text, end, first.start):
                low, high = sorted((_in_base_unit(first, own or unit), _in_base_unit(last, unit or own)))
                before, after = text[end or 0 : first.start][-_AROUND:], text[stop:][:_AROUND]
                is_relative = _BY_SO_MUCH.search(f"{before}#{text[last.start + len(last.text) :][:20]}")
                measure = _measure(unit or own) + " more" * bool(is_relative)
                sort, written = _SORT_OF_DAY.search(text, last.start, stop), text[first.start : stop]
                basis = (
                    ("business" if sort[1] else "calendar")
                    if sort
                    else period_after(text, max(stop, last.end if last.is_money else 0))[0]
                )
                yield Figure(measure, low, high, written.strip()[:40], unit or own, before, after, basis)
            end = stop

    def _times(self, sentence: str) -> Iterator[Figure]:
        """In minutes. An English 5:30 may be in either half of the day, so it is of another measure."""
        for time in _TIME.finditer(sentence):
            hour, minute = map(int, (date_parts(time[0]) or ["0:0"])[0].split(":"))
            is_plain = self._language or hour > 12 or time[0][0] == "0" or not time[0][-1].isdigit()
            measure, value = "time of day" if is_plain else "time", 60 * hour + minute
            before, after = sentence[: time.start()][-_AROUND:], sentence[time.end() :][:_AROUND]
            yield Figure(measure, value, value, time[0], "", before, after)

    def in_digits(self, text: str) -> str:
        """With "for an hour" as "for 1 hour", and "tres días" as "3 días"."""
        text = re.sub(r"(?<=\d\d) ?(?=[CF]\b)", "°", text)
        text = _ONE_OF.sub(lambda one: "1/2 " if one[1].lower() == "half" else f"{one[1]} 1 ", text)
        return _FOREIGN_NUMBER.sub(_in_digits, text) if self._language else text

    def _unit(self, text: str, number: Number) -> tuple[str, int]:
        """The unit, if it is a known one, and where the figure ends."""
        end = number.start + len(number.text)
        if sort := _SORT_OF_DAY.match(text, end):
            return sort[2].lower(), sort.end()
        if self._language and (found := _foreign_units()[0].match(text, end)):
            return _foreign_units()[1][found[1].casefold()], found.end()
        if number.is_money and not number.text[0].isdigit():
            return number.unit, end
        if not (number.is_money or number.unit in _UNITS or number.unit in ("%", "°")):
            return "", end
        written = _UNIT_AS_WRITTEN.match(text, end)
        return number.unit, written.end() if written else end


def opposite(sides: int) -> int:
    """Each side of OPPOSITES lies next to its opposite."""
    even: int = (4 ** len(OPPOSITES) - 1) // 3
    return (sides & even) << 1 | sides >> 1 & even


def _codes(sentence: str) -> Iterator[tuple[str, str]]:
    for code in _CODE.finditer(sentence):
        if code["date"]:
            year, month, day = year_month_day(code[0])
            yield from [("date", f"{month} {day}".strip()), *[("year", year)] * bool(year)]
        else:
            yield code.lastgroup or "", code[0].split()[-1].removeprefix("v" if code["version"] else "")


def _plainly(sentence: str) -> str:
    """With "is unable" as "is not able", and "no more than 5" as "maximum 5"."""
    return _BOUND.sub(lambda bound: f" {bound.lastgroup} ", _PREFIXED.sub(r"\1not ", sentence))


def _measure(unit: str) -> str:
    return _UNITS[unit][0] if unit in _UNITS else unit


def _in_base_unit(number: Number, unit: str) -> float:
    _, factor, offset = _UNITS.get(unit, (unit, 1, 0))
    return float(f"{float(number.value) * factor + offset:.12g}")


def _in_digits(number: re.Match[str]) -> str:
    """Only before a unit: most of these words are also articles, or parts of other words."""
    if not _foreign_units()[0].match(number.string, number.end()):
        return number[0]
    tens, ten, ones = number[0].translate(_HAN_DIGITS).partition("十")
    return f"{tens or 1}{ones or 0}" if ten else _SMALL.get(number[0].casefold(), tens)


@cache
def _foreign_units() -> tuple[re.Pattern[str], dict[str, str]]:
    from babel.units import format_unit

    units = {
        "分": "minute",
        "個月": "month",
        "ヶ月": "month",
        "个小时": "hour",
        "星期": "week",
        "日間": "day",
    }
    for locale in _LOCALES:
        for name, unit in _CLDR.items():
            for count in (1, 3, 11, 100):
                word = re.sub(r"\d", "", format_unit(count, name, locale=locale)).strip().casefold()
                units |= {word: unit, f"{word}n": unit} if locale == "de" else {word: unit}
    spellings = "|".join(map(re.escape, sorted(units.keys() - {"°"}, key=len, reverse=True)))
    return re.compile(rf"\s?({spellings})(?![a-zà-ÿ\u0600-\u06ff]| [cf]\b| celsius| fahr)", re.I), units
