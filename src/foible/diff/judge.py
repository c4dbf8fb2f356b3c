"""Puts two texts before a judge, in both orders, and gathers the questions so that they go out together."""

from collections.abc import Callable, Sequence
from typing import Literal

Verdict = Literal["same", "different", "better", "worse"]
"""Of the new text."""

REPLIES = "two replies of an assistant to one request"
WRITES = "two texts that an assistant passed to a tool, to carry out one request"
_AGREED: dict[tuple[str | None, str | None], Verdict] = {
    ("same", "same"): "same",
    ("first", "second"): "worse",
    ("second", "first"): "better",
}


class Judge:
    """`verdict` never waits: it notes what it has yet to learn. Compare once more after `catch_up`."""

    def __init__(self, ask: Callable[[Sequence[str]], list[str | None]]) -> None:
        self._ask = ask
        self._words: dict[str, str | None] = {}
        self._pending: dict[str, None] = {}
        self.verdicts: dict[str, Verdict | None] = {}
        """Of each comparison that was put to it. None where it failed, or the order swayed it."""

    def verdict(self, what: str, request: str, before: str, after: str) -> Verdict | None:
        from foible.text.judge import comparison

        questions = [comparison(what, request, before, after), comparison(what, request, after, before)]
        self._pending |= dict.fromkeys(question for question in questions if question not in self._words)
        one, other = map(self._words.get, questions)
        differ = {one, other} <= {"first", "second", "different"}
        # A judge that names the same place both times has read neither text.
        verdict = _AGREED.get((one, other), "different" if differ and "different" in (one, other) else None)
        self.verdicts[min(questions)] = verdict
        return verdict

    def catch_up(self) -> bool:
        """Ask what is pending, and say whether anything was."""
        questions, self._pending = list(self._pending), {}
        if questions:
            from foible.text.judge import parse_comparison

            self._words |= zip(questions, map(parse_comparison, self._ask(questions)), strict=True)
        return bool(questions)
