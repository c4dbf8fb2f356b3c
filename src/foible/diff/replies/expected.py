"""Checks a reply against the text that its scenario expects of it."""

import re
import unicodedata
from functools import lru_cache

from foible.diff.observation import Harm
from foible.diff.sample import Pair, Sample

_MARKUP = re.compile(r"[*`]|(?<=\d),(?=\d{3}\b)")
_LOOK_ALIKES = str.maketrans("‘’“”‐‑–−", "''\"\"----")


def expected_of(pair: Pair) -> list[str]:
    """What the new side says stands, since it is the later word."""
    for sample in pair.after[:1] + pair.before[:1]:
        if (expected := sample.run.meta.get("expected")) is not None:
            listed = expected if type(expected) is list else [expected]
            return [
                str(each) for each in listed if type(each) in (str, int, float, bool) and str(each).strip()
            ]
    return []


def lacking(sample: Sample, expected: list[str]) -> list[str]:
    return [text for text in expected if not contains(sample.reply, text)]


def contains(reply: str, text: str) -> bool:
    """In any letter case and spacing, and as whole words: 42 does not contain 4, nor "not" no."""
    from foible.text.sentences import strip_thinking

    return bool(_pattern(text).search(_folded(strip_thinking(reply))))


def harm_of_another_answer(pair: Pair) -> Harm:
    """Where both sides give what is expected, the rest of what they say is no reason to stop."""
    expected = expected_of(pair)
    is_met = expected and not any(lacking(sample, expected) for sample in pair.before + pair.after)
    return Harm.NONE if is_met else Harm.BREAKS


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
