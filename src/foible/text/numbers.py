"""Reads numbers, however they are spelt: their sign, scale, unit and currency, in any locale."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from foible.text.words import FUNCTION_WORDS, stem

_UP_TO_TWELVE = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve",
)  # fmt: skip
_TEENS = ("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINALS = (
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth", "eleventh",
    "twelfth", *(f"{teen}th" for teen in _TEENS), "twentieth",
)  # fmt: skip
_WORD_VALUES = {
    **{word: value for value, word in enumerate((*_UP_TO_TWELVE, *_TEENS))},
    **{word: 10 * value for value, word in enumerate(_TENS, 2)},
    **{word: value for value, word in enumerate(_ORDINALS, 1)},
}
_SCALES = {"hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7}
_SCALES |= {"billion": 10**9, "bn": 10**9, "trillion": 10**12}
_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6}
_MONEY_SUFFIXES = _SUFFIXES | {"m": 10**6, "MM": 10**6, "b": 10**9, "B": 10**9, "T": 10**12}
"""Without a currency, 5m is a length and 12B a seat."""

_SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW", "₽": "RUB"}
_SIGNS |= {"C$": "CAD", "AU$": "AUD", "S$": "SGD", "₺": "TRY", "元": "CNY", "円": "JPY", "원": "KRW"}
_SPELLINGS = """
    USD dollar dollars usd  EUR euro euros eur  GBP gbp  JPY yen  CNY yuan rmb  INR rupee rupees
    % percent pct  °C celsius  °F fahrenheit  ° degree degrees
    mm millimeter millimetre  cm centimeter centimetre  m meter metre  km kilometer kilometre  nm nanometer
    inch inches  ft foot feet  mi mile  mg milligram  g gram  kg kilogram kilo  oz ounce  lb pound  tonne ton
    ml milliliter millilitre  l liter litre  tsp teaspoon  tbsp tablespoon  cup  gallon
    second sec  minute min  hour hr h  day  week  month  year yr  cent
"""
_UNITS = {
    spelling: each.split()[0]
    for each in re.split(r"  +|\n", _SPELLINGS.strip())
    for word in each.lower().split()
    for spelling in (word, f"{word}s" if len(word) > 1 else word)
}
MEASURES = frozenset(_UNITS.values())
"""Units that are known as such. Any other word after a number may be only the next word."""

_DIMENSIONS: dict[str, dict[str, float]] = {
    "duration": {"minute": 1, "hour": 60, "day": 1440, "week": 10080, "month": 43830, "year": 525960},
    "weight": {"mg": 0.001, "g": 1, "kg": 1000, "oz": 28.35, "lb": 453.6},
    "distance": {"mm": 0.001, "cm": 0.01, "m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.3},
    "volume": {"ml": 1, "l": 1000},
}
SIZES = {unit: (name, size) for name, sizes in _DIMENSIONS.items() for unit, size in sizes.items()}
"""What a measure measures, and its size among the others of that."""

_VULGAR = "¼½¾⅓⅔⅛⅜⅝⅞"
_UNSPACED = "\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SIGN = r"(?:[A-Z]{1,2}(?=[$¥]))?[$€£¥₹₩₽₺₪₫₱]"
_BIG = r"(?:\ (?:hundred|thousand|million|billion|trillion)\b)"
_SMALL = (
    rf"(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_UP_TO_TWELVE[1:10] + _ORDINALS[:9])})"
    rf"|{'|'.join(_WORD_VALUES)})\b"
)
_IN_WORDS = rf"""\b(?i:(?:minus\ )?(?:{_SMALL}(?:\ and\ a\ half\b)?|(?:half\ )?a(?={_BIG}))
    (?:{_BIG}{{1,2}}(?:\ (?:and\ )?{_SMALL})?){{0,6}})"""
_IN_DIGITS = rf"""(?=[-−–+.\dA-Z$€£¥₹₩₽₺₪₫₱mM{_VULGAR}])
    (?P<minus>(?<![^\W{_UNSPACED}])(?<![)%°\0-])(?:[-−]|(?<!\d\ )–)|(?<!\d\ )\b[Mm]inus\ )?
    (?:(?P<sign>{_SIGN}|\b[A-Z]{{3}}(?=\ \d))\ ?(?P<less>[-−])?|(?<![^\W{_UNSPACED}])(?<!\d[.,/]))
    (?: (?:(?P<whole>\d{{1,9}})(?:[ -]|\ and\ ))?(?P<over>\d{{1,9}}(?:\.\d)?)
        [/⁄](?P<under>\d{{1,9}})(?:\.0)?(?![/\d])
      | (?:(?P<before>\d{{1,9}})(?:\ and)?\ ?)?(?P<vulgar>[{_VULGAR}])
      | (?P<digits>\d{{1,3}}(?:[GROUPS]\d{{3}}(?!\d))++(?:[.,]\d++)?|(?:\d++|(?=\.\d))(?:[.,٫٬]\d++)*+)
        (?:[eE](?P<power>[-+]?\d\d?)\b)? )"""
_GROUPS = "'’\u00a0\u202f\u2009"
_AFTER = re.compile(
    rf"""(?P<gap>[ \u00a0\u202f-]?)(?:
        (?:[°º]|degrees?\ )\ ?(?P<scale>[CF]|[Cc]elsius|[Ff]ahrenheit)\b | (?P<mark>[%‰°℃℉]|{_SIGN}(?!\ ?\d))
      | (?P<word>[{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0963]){{1,30}}+)
        (?P<over>/[a-z]{{1,5}}\b)? )""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"[1-9]\d{0,3}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")
_OUT_OF = re.compile(r"(?<=\d) ?(?:/|out of) ?(?=\d)", re.I)
_PERIOD_NOUNS = {
    "hour": "hour hr h hora heure stunde std 小时 小時 時間 时 ساعة",
    "day": "day d diem día dia jour tag 天 日 يوم",
    "week": "week wk semana semaine woche 周 週 أسبوع",
    "month": "month mo mth mes mês mois monat 月 شهر",
    "year": "year yr y annum año ano an année jahr 年 سنة عام",
}
_PERIOD_WORDS = {
    "hour": r"hourly|stündlich\w*|horaires?|时薪|時給",
    "day": r"daily|di[aá]ri[oa]s?|täglich\w*|日薪|日給|يومي[ًاة]*",
    "week": r"(?<!bi-)weekly|semana(?:l|les|is)|hebdomadaires?|wöchentlich\w*|周薪|週給|أسبوعي[ًاة]*",
    "month": r"monthly|pcm|mensu?a(?:l|les|is|lmente)|mensuel\w*|monatlich\w*|月[薪給収額]|شهري[ًاة]*",
    "year": r"yearly|annual(?:ly)?|p\. ?a|anua(?:l|les|is|lmente)|annuel\w*|jährlich\w*|年[薪収額]|سنوي[ًاة]*",
}
_PERIODS = {noun: period for period, nouns in _PERIOD_NOUNS.items() for noun in nouns.split()}
_PERIOD_WORD = "|".join(f"(?P<{period}>{spelt})" for period, spelt in _PERIOD_WORDS.items())
_PERIOD = re.compile(
    rf"""[ \u00a0*]*+(?:(?:gross|net|brut\w*|net\w{{1,2}})\ )?(?:
        (?:/\ ?|(?:per|an?|each|every|por|al|ao|a\ la|par|pro|je|im|am)\ |de\ l['’]|[每毎]|في\ ال)
        (?P<noun>{"|".join(_PERIODS)})
      | {_PERIOD_WORD}
      | (?:/|(?:per|por|par|pro)\ (?!c[ie]*nto?\b|favor)|an?\ (?=\w+\Z))(?P<basis>[^\W\d_]{{2,30}}+)
    )(?![^\W\d{_UNSPACED}])""",
    re.I | re.X,
)
_PERIOD_BEFORE = re.compile(
    rf"(?:\b|(?<=[{_UNSPACED}]))(?:{_PERIOD_WORD}|(?:per |每|毎)(?:{'|'.join(_PERIODS)}))"
    r"(?:[ :：*]+[^\W\d]+){0,3}[ :：*]*\Z",
    re.I,
)
_NEXT_WORD = re.compile(r" ([^\W\d_]+)")
_LONGEST = 60


class Number(NamedTuple):
    value: Decimal
    """With its sign and scale: -1200000 for ($1.2M), and 0.4 for 4/10."""
    unit: str = ""
    """A currency's ISO code, %, °C, a measure such as kg, or else the stem of the word after it."""
    text: str = ""
    """As written, with its currency and scale, and without any other unit."""
    start: int = 0
    out_of: int = 0
    """The 10 of 4/10."""
    other: Decimal | None = None
    """What it is in the other locales, if none was given and that matters: 1110 for 1.110."""
    end: int = 0
    """Where its unit ends, and a period may follow."""

    @property
    def key(self) -> str:
        """The value in one spelling."""
        return f"{(self.value + 0).normalize():f}"

    @property
    def is_money(self) -> bool:
        return len(self.unit) == 3 and self.unit.isupper() and self.unit.isalpha()


def read_number(cell: str, locale: str | None = None) -> Number | None:
    """The number that the whole text is, with at most a unit. "Error 500" and "#DIV/0!" are none.

    `locale` is a language, or a tag such as pt-BR. It says what 1.110 is, and names scales and currencies.
    """
    if len(cell := cell.strip()) > _LONGEST:
        return None
    text = _OUT_OF.sub("/", " ".join(unicodedata.normalize("NFKC", _unmixed(cell)).split())).removesuffix(".")
    owed = re.fullmatch(r"\((.*\d.*)\)|(.*\d)-", text)
    text = (owed[1] or owed[2]).strip() if owed else text.removeprefix("+")
    number = next(_scan(text, locale, f"{_GROUPS} ", in_words=True), None)
    if not number or number.start or (owed and number.value < 0):
        return None
    period, end = period_after(text, number.end) if number.unit else ("", number.end)
    if period:
        number = number._replace(unit=f"{number.unit}/{period}")
    if end < len(text):
        return None
    if owed:
        number = number._replace(value=-number.value, other=number.other and -number.other)
    return number._replace(text=cell)


def find_numbers(text: str, locale: str | None = None, *, in_words: bool = False) -> list[Number]:
    """Those in running text, in order. The digits of B12 and of 1.2.3 are none; a range has no sign."""
    groups = f"{_GROUPS} " if locale and _conventions(locale).groups_by_space else _GROUPS
    return list(_scan(text, locale, groups, in_words=in_words))


def period_after(text: str, at: int) -> tuple[str, int]:
    """The period or basis that is written at `at`, a number's `end`, and where it ends. "" if there is none.

    It is "hour" for "an hour", "/hr" and "hourly", or else the stem of the word after "per".
    """
    if not (found := _PERIOD.match(text, at)) or found["basis"] in FUNCTION_WORDS:
        return "", at
    if word := found["noun"] or found["basis"]:
        return _PERIODS.get(word.lower()) or _unit(word), found.end()
    return found.lastgroup or "", found.end()


def period_of(text: str, start: int, end: int) -> str:
    """That of the amount in this span, also a few words off: "3% interest a month", "a monthly fee of $5"."""
    at = end
    for _ in range(3):
        if period := period_after(text, at)[0]:
            return period
        if not (word := _NEXT_WORD.match(text, at)) or word[1].lower() in FUNCTION_WORDS:
            break
        at = word.end()
    before = _PERIOD_BEFORE.search(text, max(0, start - _LONGEST), start)
    return period_after(text, before.start())[0] if before else ""


def locale_of(texts: Iterable[str]) -> str | None:
    """ "en" or "de", as the numbers that can be read one way only have a decimal point or a decimal comma."""
    marks: Counter[str] = Counter()
    for text in texts:
        for digits in re.findall(r"(?<![\w.,])\d++(?:[.,]\d++)++", text):
            fits = [mark for mark in ".," if _decimal(digits, mark) is not None]
            marks.update(fits if len(fits) == 1 else ())
    if marks["."] > 3 * marks[","]:
        return "en"
    return "de" if marks[","] > 3 * marks["."] else None


def _unmixed(cell: str) -> str:
    """NFKC would make 11/2 of 1½, and 102 of 10²."""
    return re.sub(f"(?<=\\d)(?=[{_VULGAR}²³¹⁰⁴-⁹])", " ", cell)


@lru_cache(maxsize=4)
def _pattern(groups: str, in_words: bool) -> re.Pattern[str]:
    words = f"|(?P<words>{_IN_WORDS})" if in_words else ""
    return re.compile(_IN_DIGITS.replace("GROUPS", groups) + words, re.VERBOSE)


def _scan(text: str, locale: str | None, groups: str, *, in_words: bool) -> Iterator[Number]:
    pattern, at = _pattern(groups, in_words), 0
    while found := pattern.search(text, at):
        at = found.end()
        if not (values := _values(found, locale)):
            continue
        start, sign = found.start(), found["sign"] or ""
        unit = _currency(sign, locale)
        if sign and not unit:
            start = found.end("sign") + sign.isalpha()
        scale, at = _scale(text, at, locale, is_money=bool(unit))
        values = [value * scale for value in values]
        while scale > 1 and text[at - 1] > "\u3000" and (rest := pattern.match(text, at)) and rest["digits"]:
            # 1万2000 is one number.
            smaller, after = _scale(text, rest.end(), locale, is_money=False)
            if smaller >= scale or not (more := _values(rest, locale)):
                break
            values, scale, at = [values[0] + more[0] * smaller], smaller, after
        unit, end = _unit_after(text, at, unit, locale)
        if found["minus"] or found["less"]:
            values = [-value for value in values]
        under = 0 if found["whole"] else int(found["under"] or 0)
        yield Number(values[0], unit, text[start:at], start, under, values[1] if values[1:] else None, end)


def _values(found: re.Match[str], locale: str | None) -> list[Decimal]:
    """None, one, or two with the likelier first."""
    if digits := found["digits"]:
        marks = "." if digits.isdigit() else ".," if not locale else _conventions(locale).marks
        values = [value for mark in marks if (value := _decimal(digits, mark)) is not None]
        values = list(dict.fromkeys(values[:1] if locale else values))
        return [value.scaleb(int(found["power"])) for value in values] if found["power"] else values
    if found["over"]:
        under = int(found["under"])
        return [int(found["whole"] or 0) + Decimal(found["over"]) / under] if under else []
    if found["vulgar"]:
        over, under = map(int, unicodedata.normalize("NFKC", found["vulgar"]).split("⁄"))
        return [int(found["before"] or 0) + Decimal(over) / under]
    total = group = Decimal(0)
    for word in (spelt := re.findall("[a-z]+", found[0].lower())):
        if word == "hundred":
            group = (group or Decimal(1)) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], Decimal(0)
        else:
            group += Decimal("0.5") if word == "half" else _WORD_VALUES.get(word, 0)
    return [-(total + group) if spelt[0] == "minus" else total + group]


@lru_cache(maxsize=4096)
def _decimal(digits: str, mark: str) -> Decimal | None:
    """The value if `mark` is the decimal mark. None if the groups then have the wrong sizes."""
    if len(digits) > 28:
        return None
    whole, _, fraction = digits.replace("٫", mark).partition(mark)
    whole = re.sub(r"\D", ",", whole)
    if ("," in whole and not _GROUPED.fullmatch(whole)) or (fraction and not fraction.isdigit()):
        return None
    return Decimal(f"{whole.replace(',', '') or 0}.{fraction}")


def _scale(text: str, at: int, locale: str | None, *, is_money: bool) -> tuple[int, int]:
    """What multiplies the number that ends here, and where that ends."""
    scale = 1
    while (after := _AFTER.match(text, at)) and (word := after["word"]) and scale < 10**12:
        factor = _SCALES.get(word.lower())
        if not after["gap"]:
            factor = factor or (_MONEY_SUFFIXES if is_money else _SUFFIXES).get(word)
            factor = 1 if word in ("st", "nd", "rd", "th") else factor
        for each in _locales(word, locale):
            factor = _conventions(each).scales.get(word.casefold()) or factor
        if not factor:
            break
        scale, at = scale * factor, after.end("word")
        at += bool(locale and 1 < len(word) < 4 and re.match(r"\. [^a-z]", text[at : at + 3]))
    return scale, at


def _unit_after(text: str, at: int, currency: str, locale: str | None) -> tuple[str, int]:
    if not (after := _AFTER.match(text, at)):
        return currency, at
    if after["scale"]:
        return f"°{after['scale'][0].upper()}", after.end()
    spelt = after["mark"] or after["word"]
    if named := _currency(spelt, locale):
        # In "$5 CAD" the code is the more exact.
        return named if len(spelt) == 3 or not currency else currency, after.end(
            "mark" if after["mark"] else "word"
        )
    if currency or (after["gap"] and spelt.lower() in FUNCTION_WORDS and spelt != "m"):
        return currency, at
    if spelt > "\u3000":
        for each in _locales(spelt, locale):
            for size in (3, 2):
                if named := _conventions(each).currencies.get(text[at : at + size], ""):
                    return named, at + size
    if locale and locale != "en" and (period := _conventions(locale).periods.get(spelt.casefold())):
        return period, after.end("word")
    return _unit(unicodedata.normalize("NFKC", spelt + (after["over"] or ""))), after.end()


def _unit(word: str) -> str:
    return _UNITS.get(word := word.lower()) or stem(word)


def _currency(spelt: str, locale: str | None) -> str:
    if not spelt:
        return ""
    if locale and (own := _conventions(locale).currencies.get(spelt.casefold())):
        return own
    if known := _SIGNS.get(spelt) or _UNITS.get(spelt.lower(), ""):
        return known if known.isalpha() and known.isupper() else ""
    if not spelt[-1].isalpha():
        return _conventions("en").currencies.get(spelt.casefold(), "")
    return spelt if len(spelt) == 3 and spelt.isupper() and spelt in _currency_codes() else ""


def _locales(word: str, locale: str | None) -> tuple[str, ...]:
    """Those whose words may follow a number. Chinese, Japanese and Korean show in the script."""
    if "\u3400" <= word[0] <= "\u9fff":
        return ("ja", "zh_Hant", "zh")
    if "\uac00" <= word[0] <= "\ud7af":
        return ("ko",)
    return (locale,) if locale and locale != "en" else ()


class _Conventions(NamedTuple):
    marks: str
    """The decimal mark, then the other: models do not keep to a locale, and 3.5 is 3.5 anywhere."""
    groups_by_space: bool
    scales: dict[str, int]
    currencies: dict[str, str]
    periods: dict[str, str]


@lru_cache(maxsize=64)
def _conventions(tag: str) -> _Conventions:
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol, get_group_symbol
    from babel.units import format_unit

    try:
        locale = Locale.parse(tag.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        locale = Locale("en")
    scales = {}
    for width in locale.compact_decimal_formats.values():
        for size, form in (each for plural in width.values() for each in plural.items()):
            if form.pattern.count("0") == 1 and (word := form.pattern.strip("0\u00a0\u202f '.")):
                scales[word.casefold()] = int(size)
    if "万" in scales or "萬" in scales:
        scales |= {"十": 10, "百": 100, "千": 1000}
    # A lone letter is a unit as often as a scale.
    scales = {word: size for word, size in scales.items() if len(word) > 1 or not word.isascii()}
    names = (*locale.currencies.items(), *locale.currency_symbols.items())
    currencies = {name.casefold(): code for code, name in names if name != code and code in _currency_codes()}
    marks = ",." if get_decimal_symbol(locale) == "," else ".,"
    periods = {
        format_unit(count, f"duration-{period}", locale=locale).split()[-1].casefold(): period
        for period in _PERIOD_NOUNS
        for count in (1, 3, 11)
    }
    return _Conventions(marks, get_group_symbol(locale).isspace(), scales, currencies, periods)


@lru_cache(maxsize=1)
def _currency_codes() -> frozenset[str]:
    """Those in use, less those that are words too: TOP 5 is no sum of money."""
    from babel.core import get_global

    used = (each for country in get_global("territory_currencies").values() for each in country)
    return frozenset(code for code, _, end, is_tender in used if is_tender and not end) - {
        "ALL", "BOB", "CUP", "GEL", "MAD", "PEN", "SOS", "TOP",
    }  # fmt: skip


def numbers_in(text: str) -> list[float]:
    """The value of every number in the text, in order."""
    return [float(number.value) for number in find_numbers(text)]
