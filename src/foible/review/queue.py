"""The pairs that one comparison puts to a person, and how rulings on them are made."""

import getpass
import secrets
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from foible.diff.comparison import Difference
from foible.diff.net import Rulings, queue
from foible.evidence.diff import SampleView
from foible.evidence.net import Net
from foible.messages.escaping import printable
from foible.messages.phrases import counted
from foible.messages.spelling import setting
from foible.render import net_text
from foible.review.rulings import (
    FORMAT,
    Pair,
    Reviews,
    Ruling,
    Undo,
    Verdict,
    append,
    input_of,
    pairs_of,
    queue_digest,
    results_of,
)
from foible.trace.credentials import scrub_content
from foible.trace.redact import Redactor
from foible.trace.run import Run

_USUAL_MARGIN = 0.02


class Choice(NamedTuple):
    position: int
    verdict: Verdict
    reason: str = ""
    overrules: bool = False
    """It replaces the pair's earlier rulings. Otherwise it stands beside them, and may dispute them."""


@dataclass(frozen=True)
class Queue:
    differences: list[Difference]
    file: Path
    redactor: Redactor
    view: Callable[[Run], SampleView]
    add_up: Callable[..., Net]
    """Takes rulings by scenario, and the options of `net_of`."""
    margin: float | None = None
    not_run: Collection[str] = ()
    judged: Rulings = field(default_factory=dict)
    """By the run's judge. They count in the estimate as in the run's report, and settle no pair."""
    # Spelled now, since the server's threads do not know who is reading.
    _with_margin: str = field(default_factory=lambda: setting("margin", "2%"))

    @cached_property
    def pairs(self) -> list[Pair]:
        """Those that need a ruling, in the fixed random order."""
        return [pair for difference in queue(self.differences) for pair in pairs_of(difference)]

    @cached_property
    def digest(self) -> str:
        return queue_digest(self.pairs)

    @cached_property
    def rulable(self) -> list[Pair]:
        """`pairs`, and then those that the runs alone decided, which an import may overrule."""
        decided = (each for each in self.differences if each.comparison.result in ("better", "worse"))
        return [*self.pairs, *(pair for difference in decided for pair in pairs_of(difference))]

    def reviews(self) -> Reviews:
        """Read anew each time, since someone else may be ruling too."""
        return Reviews.read(self.file)

    def open_positions(self, reviews: Reviews) -> list[int]:
        return [position for position, pair in enumerate(self.pairs) if not reviews.settled(pair)]

    def net(self, reviews: Reviews) -> Net:
        margin = _USUAL_MARGIN if self.margin is None else self.margin
        return self.add_up(
            reviews.rulings(self.differences),
            self.judged,
            margin=margin,
            not_run=self.not_run,
            seen=reviews.seen_earlier(queue(self.differences), self.not_run),
        )

    def status(self, net: Net) -> str:
        """Whether the reviewer may stop."""
        answer = net_text.answer(net)
        if self.margin is not None:
            return answer if net.verdict == "inconclusive" else f"Settled. {answer}"
        if net.open <= net.uncompared and net.judged <= net.checked:
            worse = counted(net.worse, "scenario")
            return f"Every pair is ruled. With no margin, what is worse fails: {worse}."
        if net.verdict == "inconclusive":
            return f"With no margin, every pair needs a ruling. With {self._with_margin}: {answer}"
        return f"Settled. {answer} Only a gate with {self._with_margin} lets the rest go unruled."

    def rule(self, choices: Iterable[Choice], id: str = "") -> None:
        """Save them together. `undo` with the same `id` withdraws them all."""
        chosen, reviews = {choice.position: choice for choice in choices}, self.reviews()
        passed_over = (
            at for at, pair in enumerate(self.pairs) if not (at in chosen or reviews.settled(pair))
        )
        first_open = next(passed_over, len(self.pairs))
        id, (by, at) = id or secrets.token_hex(6), _signature()
        rulings = []
        for position, verdict, reason, overrules in sorted(chosen.values()):
            pair = self.rulable[position]
            ruling = Ruling(
                format=FORMAT,
                id=id,
                by=by,
                at=at,
                scenario=self.hidden(pair.difference.scenario),
                verdict=verdict,
                reason=self.stored_reason(reason, pair),
                input=input_of(pair.difference),
                before=pair.before.digest,
                after=pair.after.digest,
                queue=self.digest if position < first_open else "",
                results=tuple(sorted(results_of(pair.difference).items())),
                replaces=tuple(sorted({old.id for old in reviews.on(pair) if overrules} - {id})),
            )
            rulings.append(ruling)
        append(self.file, rulings)

    def undo(self, id: str) -> None:
        by, at = _signature()
        append(self.file, [Undo(format=FORMAT, id=id, by=by, at=at)])

    def views(self, pair: Pair) -> list[SampleView]:
        """First and second, without keys."""
        views = msgspec.to_builtins([self.view(variant.run) for variant in pair.shown])
        return msgspec.convert(scrub_content(self.redactor.secrets.value(views)), list[SampleView])

    def stored_reason(self, reason: str, pair: Pair) -> str:
        """A reviewer may know a value that the runs have only a tag for."""
        runs = [msgspec.to_builtins([each.run.meta, each.run.events]) for each in pair.shown]
        return self.hidden(self.redactor.like([runs], reason.strip()))

    def hidden(self, text: str) -> str:
        """Without keys. The runs have been through the user's own rules of redaction already."""
        return printable(scrub_content(self.redactor.secrets.text(text)))


def _signature() -> tuple[str, str]:
    name = ""
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        name = getpass.getuser()
    return name, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
