"""Tells whether the answers are in a language that the encoder cannot read."""

import re
from collections import Counter
from collections.abc import Sequence

from foible.text.language import languages_of

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FOREIGN_SHARE = 0.25
_LETTER = re.compile(r"[^\W\d_]")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\0-\u024f\u1e00-\u1eff]")


def other_language(texts: Sequence[str]) -> str | None:
    """Its name, if over a quarter of the texts are not in English."""
    foreign = Counter(filter(None, map(_language, texts)))
    return foreign.most_common(1)[0][0] if foreign.total() > _FOREIGN_SHARE * len(texts) else None


def _language(text: str) -> str | None:
    if possible := languages_of(text):
        return None if "English" in possible else possible[0]
    # One word is too little to name a language by, but its script shows.
    letters, other = (len(pattern.findall(text[:1000])) for pattern in (_LETTER, _OTHER_SCRIPT))
    return "another script" if other > letters / 2 else None
