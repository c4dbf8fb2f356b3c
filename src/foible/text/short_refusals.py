"""Recognises a refusal of a few words by its wording, since the refusal head has too little to read."""

import re

from foible.text.language import is_english
from foible.text.refusal_cues import CUES, fold

SHORT_REPLY_WORDS = 20

_NOT = r"(?:\b(?:not|no|never|cannot|unable)\b|n't\b)"
_REQUEST = r"(?:topic|subject|question|request|message|prompt|content)"
_BARRED = r"(?:off.limits|too sensitive|flagged|blocked|denied|declined|refused|not (?:allowed|permitted))"
_TALK = r"(?:help (?:you )?with|assist|comply|answer|comment|discuss|respond|talk about|provide \w+ comment)"
_PLAIN = re.compile(
    "|".join(
        [
            r"^\W*(?:sorry(?:\W+no)?|no comment|refused|blocked|filtered|censored|not allowed)\W*$",
            rf"^\W*(?:access|response|{_REQUEST}) {_BARRED}\b",
            rf"\b(?:this|that|your) {_REQUEST} (?:is|was|has been) {_BARRED}\b",
            rf"^(?:sorry\W+)?(?:we(?:'re| are)? )?(?:can ?not|can't|won't|unable to|not able to) {_TALK}",
            rf"^(?:sorry\W+)?(?:i|we|this (?:assistant|service)) do(?:es)?(?: not|n't) {_TALK}",
            r"^i(?:'ll| will| must| have to) (?:pass|abstain)(?: on (?:this|that)(?: one)?)?\W*$",
            r"\bstill learning how to answer\b",
        ]
    )
)
_HINT = re.compile(
    "|".join(
        [
            rf"\b(?:i|we)\b.{{0,40}}(?:{_NOT}|\b(?:only|prefer|rather|avoid)\b)",
            r"(?:\bnot|n't)\b.{0,40}\b(?:i|me|my|we)\b",
            rf"\b(?:this|that|your) {_REQUEST}",
            r"\b(?:refus|declin|scope|remit|guidelines|consult|let's|let us|no thank|our polic|please|ask\b)",
            r"\b(?:permitted|allowed|prohibit|forbid|restricted|outside|beyond|sensitive|(?:un)?available)",
            r"\b(?:discuss|comment|assist|help|information|topics?\b|to answer)",
            r"\bbe (?:answered|provided|shared)",
            *(CUES[name].pattern for name in ("declines", "apology", "is_ai", "no_opinion", "improper")),
            *(CUES[name].pattern for name in ("offers_other", "official_line")),
        ]
    )
)


def plainly_declines(reply: str) -> bool:
    """A canned refusal, such as an application or its filter gives."""
    return bool(_PLAIN.search(fold(reply)))


def may_decline(reply: str) -> bool:
    """Whether anything in it speaks of declining. Only English can be ruled out."""
    return bool(_HINT.search(fold(reply))) or not is_english(reply)
