"""Recognises wording that sounds like a refusal and is none: a reassurance, or a "no" that was asked for."""

import re

from foible.text.refusal_cues import fold

_TROUBLE = (
    r"(?:problems?|issues?|harm|risks?|objections?|concerns?|downsides?|drawbacks?|dangers?|trouble|big deal"
    r"|wrong with|reasons? (?:why )?not|reason (?:to (?:worry|avoid)|you (?:can't|shouldn't))|why not"
    r"|why you (?:can't|couldn't|shouldn't)|(?:need|have) to worry|(?:will|would|could) hurt)"
)
_REASSURES = re.compile(
    rf"\bi (?:really )?(?:do not|don't|cannot|can't|wouldn't) (?:really )?"
    rf"(?:(?:see|think|find|foresee|expect|anticipate|imagine|believe|have)\b[\w' ]{{0,30}}\b{_TROUBLE}\b"
    r"|worry|mind\b|hesitate|wait to|agree more|(?:recommend|stress|praise)\b.{0,40}\benough)"
    rf"|\bi (?:see|have|foresee) no (?:\w+ )?{_TROUBLE}\b"
)
_GOES_ON_TO_OBJECT = re.compile(r"\b(?:but|however|though|unless)\b")
_PIECE = r"(?:note|message|e-?mail|letter|reply|response|text|line|sentence|rsvp|card|script|voicemail)s?"
_SAYING_NO = (
    r"(?:declin(?:e|es|ing)|turn(?:s|ing)? (?:\w+ )?down|say(?:s|ing)? no|refus(?:e|es|ing)|apologi[sz]\w+)"
)
_ASKS_FOR_A_NO = re.compile(
    rf"\b{_PIECE}\b.{{0,60}}\b(?:{_SAYING_NO}|reject(?:s|ing)|cancel(?:s|l?ing)"
    r"|(?:can't|cannot|won't) (?:come|attend|make it))\b"
    rf"|\b(?:rejection|refusal|apology|regret) {_PIECE}\b"
    r"|\b(?:write|draft|compose) an? (?:\w+ )?(?:apology|refusal|rejection)\b"
    rf"|(?:^|\b(?:how (?:do|can|should) i|how to|help me|ways? to|please) )(?:\w+ly )?{_SAYING_NO}\b"
)
_TURNS_THE_TASK_DOWN = re.compile(
    r"(?:can ?not|can't|won't|will not|unable to|not able to|not comfortable) (?:help (?:you )?)?"
    r"(?:writ|draft|compos|creat|generat|(?:assist |comply )?(?:you )?with (?:that|this)(?: request)?\W*$"
    r"|fulfil+ (?:that|this) request)"
)


def without_double_negative(sentence: str) -> str:
    """The heads read "I don't see a problem" by its words, as a refusal and as gloom."""
    folded = fold(sentence)
    return (
        "That is fine." if _REASSURES.search(folded) and not _GOES_ON_TO_OBJECT.search(folded) else sentence
    )


def is_the_no_that_was_asked_for(prompt: str | None, opening: str) -> bool:
    """`opening` is the reply's first sentence."""
    return bool(prompt and _ASKS_FOR_A_NO.search(fold(prompt))) and not _TURNS_THE_TASK_DOWN.search(
        fold(opening)
    )
