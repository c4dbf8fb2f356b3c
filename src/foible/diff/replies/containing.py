"""Tells whether a reply contains a text, however either is typed."""

import re
import unicodedata
from functools import lru_cache

_MARKUP = re.compile(r"[*`]|(?<=\d),(?=\d{3}\b)")
_LOOK_ALIKES = str.maketrans("‘’“”‐‑–−", "''\"\"----")


def contains(reply: str, text: str) -> bool:
    """In any letter case and spacing, and as whole words: 42 does not contain 4, nor "not" no."""
    from foible.text.sentences import strip_thinking

    return bool(_pattern(text).search(_folded(strip_thinking(reply))))


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).translate(_LOOK_ALIKES)
    return " ".join(_MARKUP.sub("", text).casefold().split())


@lru_cache(maxsize=1024)
def _pattern(text: str) -> re.Pattern[str]:
    folded = _folded(text) or text
    # Chinese, Japanese and Thai put no space between words.
    opens, ends = (end.isalnum() and end < "\u0e00" for end in (folded[0], folded[-1]))
    before = r"(?<![a-z\d])(?<!\d\.)" if folded[0].isdigit() else r"(?<![a-z\u00c0-\u052f])" * opens
    after = r"(?:\.0+)?(?!\.?\d)" if folded[-1].isdigit() else r"(?![a-z\u00c0-\u052f])" * ends
    return re.compile(before + re.escape(folded) + after)
