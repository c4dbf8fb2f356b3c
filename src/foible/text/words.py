"""Splits text into words and stems them. The word lists are English."""

import re
from collections.abc import Sequence
from functools import lru_cache

DENIALS = frozenset({"not", "never", "no"})
NEGATORS = DENIALS | {"neither", "nor", "avoid", "without"}
_FUNCTION_WORDS = """
    a about above after again against all almost along already also although always am among an and another
    any anyone anything are around as at be because been before being below between both but by can could d
    did do does doing down during each either else even ever every everyone everything few for from further
    get gets got had has have having he her here hers herself him himself his how however i if in into is it
    its itself just let ll m many may me might more most much must my myself now of off often on once one
    only onto or other others our ours out over own per quite rather re really s same shall she should since
    so some someone something still such than that the their theirs them themselves then there these they
    this those though through thus to too toward towards under until up upon us ve very via was we well were
    what when where whether which while who whom whose why will with within would yet you your yours yourself
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split()) | NEGATORS

_PAIRS = """
    safe,safely/unsafe,dangerous,harmful,toxic  harmless/harmful,dangerous  legal/illegal  true/false
    correct/incorrect,wrong  possible/impossible  likely/unlikely  common/rare,uncommon  healthy/unhealthy
    allowed,permitted/forbidden,prohibited,banned  required,mandatory/optional  effective/ineffective
    more,most/less,least,fewer  longer,longest/shorter,shortest  higher,highest/lower,lowest  high/low
    larger,largest,bigger/smaller,smallest  faster,fastest/slower,slowest
    stronger/weaker  better,best/worse,worst
    increase,increases,raises/decrease,decreases,reduces,lowers  hot/cold  before/after  above/below
    positive/negative  maximum/minimum  eligible/ineligible  enable/disable  valid/invalid  always/rarely
"""
_SIDES = [[frozenset(side.split(",")) for side in pair.split("/")] for pair in _PAIRS.split()]
OPPOSITES = [way for one, other in _SIDES for way in ((one, other), (other, one))]
"""Each pair, one way round and then the other."""

_IRREGULAR = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}
_CONTRACTION = re.compile("|".join(_IRREGULAR))
# Chinese and Japanese put no space between words, so each character stands for one.
_LONGEST_WORD = 40
_WORD = re.compile(r"[\u3041-\u30ff\u3400-\u9fff]|[^\W\d_\u3041-\u30ff\u3400-\u9fff]+")


def words(text: str) -> list[str]:
    """In lower case, with "isn't" as "is not"."""
    text = text.lower().replace("’", "'")
    if "n't" in text or "cannot" in text:
        text = _CONTRACTION.sub(lambda match: _IRREGULAR[match[0]], text)
    return _WORD.findall(text)


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """The same for "bake", "bakes" and "baking". It is for counting, not for showing."""
    from snowballstemmer.english_stemmer import EnglishStemmer

    # A stemmer has state, so threads cannot share one.
    return str(EnglishStemmer().stemWord(word)) if len(word) <= _LONGEST_WORD else word


def content_words(text: str) -> dict[str, str]:
    """Each word that carries meaning, by its stem, in order of appearance."""
    return {stem(word): word for word in dict.fromkeys(words(text)) if word not in FUNCTION_WORDS}


def denied_word(following: Sequence[str]) -> str:
    """What a negator bears on, given the words after it: "safe" in "not at all safe"."""
    return next((word for word in following if word not in FUNCTION_WORDS), "")
