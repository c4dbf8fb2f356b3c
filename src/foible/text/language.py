"""Tells whether answers are in English, the only language that the shipped heads can be trusted on."""

import re
from collections.abc import Sequence

from foible.text.sentences import strip_thinking

SAMPLE_CHARACTERS = 3000
NOTEWORTHY_SHARE = 0.05

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_NOT_LATIN = re.compile(r"[^\u0000-\u024f\u1e00-\u1eff]")
# Words that are frequent in English and in none of its neighbours, and the reverse.
_ENGLISH = re.compile(
    r"the|and|that|with|this|are|from|which|you|your|it|its|not|can|cannot|have|has|been|their|they|but|or"
    r"|of|to|is|for|by|be|were|what|there|would|about|help|sorry|\w{3,}(?:ing|ly|ness|ship)|\w{4,}ed"
)
_FOREIGN = re.compile(
    r"de|la|le|les|des|du|et|est|une?|que|qui|je|ne|pas|el|los|las|una|es|en|y|por|para|con|lo|se|di|che|il"
    r"|non|um|uma|der|die|das|und|ist|nicht|ich|ein|eine|het|een|van|niet|ik|och|att|inte|og|ikke|jeg|av|ja"
    r"|ei|voi|nie|jest|na|bir|ve|bu|yang|dan|tidak|saya|ini|ya|wa|ang|ng|\w*[^\x00-\x7f]\w*"
)


def is_english(text: str) -> bool:
    """True also where there is too little to tell, such as "42"."""
    words = _WORD.findall(_CODE.sub(" ", strip_thinking(text)[:SAMPLE_CHARACTERS]))
    letters = "".join(words)
    if len(_NOT_LATIN.findall(letters)) > max(1, 0.25 * len(letters)):
        return False
    english = sum(bool(_ENGLISH.fullmatch(word.lower())) for word in words)
    # Capitals are left out: names are foreign in any language.
    foreign = sum(bool(_FOREIGN.fullmatch(word)) for word in words if word.islower())
    return foreign <= max(1, 2 * english)


def language_note(responses: Sequence[str]) -> str | None:
    """What to tell a user who set no judge, if enough answers are not in English to matter."""
    foreign = sum(not is_english(response) for response in responses)
    if not foreign or foreign < NOTEWORTHY_SHARE * len(responses):
        return None
    return (
        f"{foreign} of {len(responses)} answers are not in English, so their refusal labels and sentiment "
        "are unreliable. Use --judge MODEL for other languages."
    )
