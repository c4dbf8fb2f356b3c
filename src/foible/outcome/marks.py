"""Finds the answer that a reply marks as its answer: `Answer: 42`, `\\boxed{42}`, `[Yes]`, `(C)`."""

import re
from typing import NamedTuple

from foible.text.sentences import plain

_LABELS = "answer|verdict|decision|label|classification|category|sentiment|prediction|output|score|rating"
# From the surest to the least sure. Each has one group, for the answer.
_MARKS = {
    "\\boxed{…}": r"\\boxed\{((?:[^{}]|\{[^{}]*+\}){1,200}+)\}",
    "<answer>…</answer>": r"<answer>([^<]{1,300}+)</answer>",
    "#### …": r"^#### ([-$\d][^\n]{0,30})$",
    "Finish[…]": r"\bFinish\[([^\]\n]{1,300}+)\]",
    "Final answer: …": r"\bfinal answer[*_]*+(?: is:?|:)[*_]*+\s*+([^\n]{1,300})",
    "[…]": r"\[+([^\W\d][\w -]{0,24}|\d+(?=\]\]))\]+(?![(\w])",
    "Answer: …": rf"(?:^[#*_ ]*+|(?<=[.!] ))(?:{_LABELS})[*_]*+:[*_]*+\s*+([^\n]{{1,300}})",
    "The answer is …": r"\banswer is:?\s*+([^\n]{1,300})",
}
_PATTERNS = {style: re.compile(pattern, re.I | re.M) for style, pattern in _MARKS.items()}
_MAY_BE_MARKED = re.compile(rf"[\[\\#]|answer|(?:{_LABELS})[*_]*:")
_LATEX = re.compile(r"\\(?:text|mathrm|textbf)\b|\\[,!;() ]|[{}]|\\(?=[$%])")
_FRACTION = re.compile(r"\\[dt]?frac\{(\w+)\}\{(\w+)\}")
_LEADING_LETTER = re.compile(
    r"\W*+(?:(?i:option|choice) )?(?:\(([A-Ja-j])\)|([A-J])(?=[.):\]]| [-–(]|\W*\Z))"
)
_NAMED_LETTER = re.compile(r"\(([A-J])\)|\b(?i:option|choice|choose|pick|go with) ([A-J])\b|\b([A-J])\)")


class Marked(NamedTuple):
    style: str
    """How it is marked, fit to show."""
    text: str


def marked_answer(reply: str, prompt: str = "") -> Marked | None:
    """The last one of the surest style. Brackets count around yes, no, or what the prompt has in them."""
    if not _MAY_BE_MARKED.search(reply.lower()):
        return None
    for style, pattern in _PATTERNS.items():
        found = pattern.findall(reply)
        if style == "[…]":
            asked = f"[yes] [no] {prompt.lower()}"
            found = [each for each in found if f"[{each.lower()}]" in asked or f"[[{each}]]" in reply]
        # A label that comes many times belongs to a list of things, each with its own.
        if found and (style != "Answer: …" or len(found) < 3):
            return Marked(style, plain(_LATEX.sub("", _FRACTION.sub(r"\1/\2", found[-1]))))
    return None


def option_letter(text: str) -> str | None:
    """The letter that the text opens with, or the only one that it names."""
    if leading := _LEADING_LETTER.match(text):
        return (leading[1] or leading[2]).upper()
    named = {"".join(groups) for groups in _NAMED_LETTER.findall(text)}
    return named.pop() if len(named) == 1 else None
