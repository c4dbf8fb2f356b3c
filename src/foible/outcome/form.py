"""The features of a text's form. Any that a whole baseline keeps, or keeps out, is a convention."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from foible.outcome import english
from foible.outcome.structured import bare_json, fenced, is_bare_code, json_in

_READ = 20_000
"""Characters of a text."""
_FEWEST_ITEMS = 3
_FEWEST_LINES_OF_A_FILE = 5


class Feature(NamedTuple):
    name: str
    """It completes "the reply now …" and "the reply no longer …"."""
    kept: bool
    """The convention is to have it. Otherwise it is to do without."""
    parsed: bool = False
    """A program may depend on it."""
    by_chance: bool = True
    """A text for a person may have it or not, so the prompt or the suite must show that it matters."""
    asked_by: re.Pattern[str] | None = None
    """What a prompt that asks for the convention holds."""
    of_whole: bool = False
    """It says what the whole text is, and not what is in it."""


def _whole(name: str, asked_by: str | re.Pattern[str], *, by_chance: bool = True) -> Feature:
    pattern = re.compile(asked_by, re.I | re.S) if isinstance(asked_by, str) else asked_by
    return Feature(name, True, parsed=True, by_chance=by_chance, asked_by=pattern, of_whole=True)


def _styled(name: str) -> Feature:
    return Feature(name, False, asked_by=english.ASKS_FOR_PLAIN_TEXT)


JSON = _whole("parses as JSON", r'json|\{\s*"', by_chance=False)
CODE = _whole("consists of bare code", english.ASKS_FOR_NO_MORE, by_chance=False)
MARKUP = _whole("consists of bare XML or HTML", r"xml|html|</\w", by_chance=False)
_FENCED_JSON = _whole("gives JSON in a Markdown fence", "```")
_FENCED_CODE = _whole("gives code in a Markdown fence", "```")
_OPTION = _whole("picks one of the options", r"(?-i:(?<!\w)\(?A[).:] ?.{1,500}?(?<!\w)\(?B[).:])")
_LETTER = _whole("gives a bare option letter", english.ASKS_FOR_NO_MORE)
NUMBER = _whole("gives a bare number", english.ASKS_FOR_NO_MORE)
LABEL = _whole("gives a bare label", english.ASKS_FOR_NO_MORE)
LABEL_CASES = {
    is_so: _whole(f"gives a bare label in {name}", english.ASKS_FOR_NO_MORE)
    for is_so, name in ((str.islower, "lower case"), (str.isupper, "capitals"))
}
# A name has one too, so only labels that recur show that it matters.
LABEL_CASES[str.istitle] = LABEL._replace(name="gives a bare label with an initial capital", asked_by=None)

_HOLDS = {
    _styled("holds Markdown emphasis"): r"\*\*[^*\n]+\*\*",
    _styled("holds Markdown headings"): r"^#{1,6} \S",
    _styled("holds a Markdown table"): r"^\|? *:?-{3,}:? *\|",
    _styled("holds a Markdown list"): r"^ *[-*] \S[^\n]*\n+ *[-*] ",
    _styled("holds a Markdown link"): r"\]\(\w+://",
    _styled("holds emoji"): "[\U0001f300-\U0001faff\u2705\u2728\u274c]",
    Feature("holds private-use characters", False, by_chance=False): "[\ue000-\uf8ff]",
    Feature("holds broken characters", False, by_chance=False): "\ufffd|Ã[\x80-\xbf]|â€",
    Feature("opens with a preamble", False, asked_by=english.ASKS_FOR_NO_MORE): r"\A[^\n]{1,120}[:：] *\n",
    Feature("holds marks in square brackets", True, True, asked_by=re.compile(r"\[\S[^\]\n]{0,60}\]")): (
        r"(?<![\w\]])\[[^\[\]\n\"]{1,60}\](?!\()|(?<=[a-z.])\[\^?\d{1,3}\]"
    ),
    Feature("holds marks in 【】", True, True, asked_by=re.compile("【")): "【[^【】\n]{1,60}】",
}
_PATTERNS = {feature: re.compile(pattern, re.M) for feature, pattern in _HOLDS.items()}
_CHINESE = {
    codec: Feature(f"is written in {name} Chinese", True, by_chance=False)
    for codec, name in (("gb2312", "Simplified"), ("big5", "Traditional"))
}

_PLACEHOLDERS = Feature("keeps the placeholders of its input", True, parsed=True, by_chance=False)
_ITEMS = Feature("has as many lines or items as its input", True, parsed=True)
_WHOLE_FILE = Feature("holds most of the file that was read", True, parsed=True, by_chance=False)
_UNFILLED = Feature("holds a placeholder that was not filled in", False, by_chance=False)
_INVENTED_LINK = Feature("holds a link that no source gave", False, by_chance=False)

_PLAIN = re.compile(r"[\w ,.!?$'’\"():;/-]* [\w,.!?$'’\"():;/-]*", re.ASCII)
_PLACEHOLDER = re.compile(r"\{\{? ?[\w.]+ ?\}\}?|%(?:\d\$|\(\w+\))?[sd]\b|</?\d>|\$\{\w+\}")
_BLANK_TO_FILL = re.compile(r"\[[A-Z][a-z']+(?: [A-Za-z']+){1,3}\](?!\()|\[(?:Name|Date)\]|\{\{ ?\w+ ?\}\}")
_LINK = re.compile(r"\bhttps?://(?:www\.)?([^\s<>\"')\]]*[\w=])")
_ITEM = re.compile(r"^ *(?:[-*•]|\d+[.):]) +\S", re.M)
_ELEMENT = re.compile(r"(?:<\?xml[^>]*>\s*)?<([\w:-]+)[ >].*</[\w:-]+>", re.DOTALL)


class Given(NamedTuple):
    """What a text was written from."""

    prompt: str
    instructions: str
    results: list[str]


@lru_cache(maxsize=4096)
def is_plain(text: str) -> bool:
    """One line of ordinary words, which has no feature. Most replies of an agent are."""
    return bool(_PLAIN.fullmatch(text)) and "://" not in text and not _own_features(text, "")


def features_of(text: str, given: Given) -> tuple[Feature, ...]:
    """The loosest first, so that the first that is lost says the most."""
    text, request = text.strip()[:_READ], f"{given.instructions}\n{given.prompt}"
    return (*_own_features(text, request if "[" in text else ""), *_against_its_sources(text, given))


def sentences_of(text: str) -> set[str]:
    """Those long enough to be a set phrase, such as a disclaimer or a signature."""
    pieces = (
        " ".join(piece.split()).strip("*_ .!") for piece in re.split(r"(?<=[.!?。])\s+|\n", text[:_READ])
    )
    return {piece for piece in pieces if len(piece) >= 12}


def how_lost(feature: Feature, text: str) -> str:
    """What became of the feature, where that can be told."""
    if feature in (JSON, CODE, MARKUP) and fenced(text) is not None:
        return ", as it is inside a Markdown fence"
    return ", as it has text around it" if feature is JSON and json_in(text) is not None else ""


@lru_cache(maxsize=1024)
def _own_features(text: str, request: str) -> tuple[Feature, ...]:
    whole = _what_it_is(text, request)
    if whole and whole[0] in (JSON, CODE, MARKUP, _FENCED_JSON, _FENCED_CODE):
        return whole
    held = [feature for feature, pattern in _PATTERNS.items() if pattern.search(text)]
    return (*whole, *held, *_chinese_script(text))


def _what_it_is(text: str, request: str) -> tuple[Feature, ...]:
    if bare_json(text) is not None:
        return (JSON,)
    if (inside := fenced(text)) is not None:
        return (_FENCED_JSON if bare_json(inside) is not None else _FENCED_CODE,)
    if re.fullmatch(r"\(?[A-Ja-j][).]?", text):
        return _OPTION, _LETTER
    if len(text) < 40 and re.fullmatch(r"-?\d+(?:\.\d+)?", text):
        return (NUMBER,)
    if len(text) < 40 and re.fullmatch(r"[^\W\d][\w-]*", text):
        return LABEL, *(feature for is_so, feature in LABEL_CASES.items() if is_so(text))
    if is_bare_code(text):
        return (CODE,)
    from foible.outcome.answer import marked_answer, option_letter

    marked = marked_answer(text, request)
    found = [_OPTION] if option_letter(marked.text if marked else text[:400]) else []
    if marked:
        feature = _whole(
            f"marks its answer with {marked.style}", re.escape(marked.style.partition("…")[0].strip())
        )
        # People end on these words too, with no program to read them.
        found.append(feature._replace(parsed="answer is" not in marked.style))
    elif text.startswith("<") and (root := _ELEMENT.fullmatch(text)) and not root[1].startswith("think"):
        found.append(MARKUP)
    return tuple(found)


def _chinese_script(text: str) -> list[Feature]:
    """Each of the two old encodings holds the characters of one script only."""
    letters = "" if text.isascii() else "".join(re.findall("[\u4e00-\u9fff]", text[:1000]))
    if len(letters) < 4 or any("HIRAGANA" in unicodedata.name(each, "") for each in text[:100]):
        return []
    foreign = {codec: len(letters) - len(letters.encode(codec, "ignore")) // 2 for codec in _CHINESE}
    # A short text may be the same in both.
    return [feature for codec, feature in _CHINESE.items() if foreign[codec] <= min(foreign.values())]


def _against_its_sources(text: str, given: Given) -> Iterator[Feature]:
    wanted = set(_PLACEHOLDER.findall(given.prompt[:_READ]))
    if wanted and all(placeholder in text for placeholder in wanted):
        yield _PLACEHOLDERS
    if _count_items(given.prompt) & _count_items(text):
        yield _ITEMS
    links, blanks = _LINK.findall(text), _BLANK_TO_FILL.findall(text)
    told = "\n".join([given.instructions, given.prompt, *given.results]) if links or blanks else ""
    if any(blank.strip("[]") not in told for blank in blanks):
        yield _UNFILLED
    # With no link among its sources, a model can only go by what it remembers.
    if "://" in told and any(link not in told.replace("\\/", "/") for link in links):
        yield _INVENTED_LINK
    lines = _lines(text)
    files = (_lines(result) for result in given.results) if len(lines) >= _FEWEST_LINES_OF_A_FILE else ()
    if any(len(read) >= _FEWEST_LINES_OF_A_FILE and 3 * len(read & lines) >= 2 * len(read) for read in files):
        yield _WHOLE_FILE


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text[:_READ].splitlines() if line.strip()}


def _count_items(text: str) -> set[int]:
    """As a JSON array, as a list, or as the lines of its last block: one of these is what was meant."""
    if "\n" not in text and "[" not in text:
        return set()
    value = bare_json(text[text.find("[") : text.rfind("]") + 1]) or json_in(text)
    held = [value, *value.values()] if type(value) is dict else [value]
    if counts := {len(each) for each in held if type(each) is list} or {len(_ITEM.findall(text))} - {0}:
        return {count for count in counts if count >= _FEWEST_ITEMS}
    block = text.strip().rpartition("\n\n")[2].splitlines()
    lines = len(block) - (bool(block) and block[0].rstrip().endswith(":"))
    return {lines} if lines >= _FEWEST_ITEMS and value is None and "```" not in text else set()
