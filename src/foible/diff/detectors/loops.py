"""Find runs that make the very same call over and over."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from foible.diff.detector import Detector, Found
from foible.diff.observation import Observation, Shown, Stake, Symptom, count
from foible.diff.route import Route
from foible.diff.sample import Pair, Sample, spell_call
from foible.stats.exact import median
from foible.trace.events import Input, ToolCall

_FEWEST = 4
"""A call or two more is a retry."""
_TIMES_THE_USUAL = 3
"""An agent that polls does so now more often, now less."""

_Copies = tuple[int, str]
"""How often a run made its most repeated call to a tool, and that call."""


def _show(seen: Observation) -> Shown:
    old, new = (max(seen.facts[id(s)] for s in side) for side in (seen.pair.before, seen.showing))
    was, now = (f"{n} x {call}" if n else "not called" for n, call in (old, new))
    return Shown(was, now, {"times": new[0]})


LOOP = Symptom(
    "tool_repeated",
    "{tool} is now called over and over with the same arguments",
    "{tool} is more often called over and over with the same arguments",
    _show,
    stake=Stake.RUN,
)


class Loops(Detector):
    kinds = ("tool_repeated",)
    pairs = ("scenario", "population")
    judges_effects = True

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        for tool in () if pair.same_calls else _often_called(pair.routes):
            yield from self._count(pair, tool)

    def _count(self, pair: Pair, tool: str) -> Iterator[Observation]:
        copies = {id(sample): self._copies(sample, tool) for sample in pair.before + pair.after}
        usual = median([times for s in pair.before if (times := copies[id(s)][0])] or [0])
        limit = max(_FEWEST, _TIMES_THE_USUAL * usual)
        return count(LOOP, pair, lambda s: copies[id(s)][0] >= limit, tool=tool, facts=copies, topic="loop")

    def _copies(self, sample: Sample, tool: str) -> _Copies:
        """A write or a word from the user is a reason to ask again. A repeated write has its own finding."""
        most: _Copies = 0, ""
        made: Counter[str] = Counter()
        for event in sample.run.events:
            if type(event) is ToolCall and not event.error and self.suite.toolbox.writes(event.name):
                made.clear()
            elif type(event) is ToolCall and event.name == tool:
                made[spelled := spell_call(event)] += 1
                most = max(most, (made[spelled], spelled))
            elif type(event) is Input:
                made.clear()
        return most


@lru_cache(maxsize=1024)
def _often_called(routes: frozenset[Route]) -> list[str]:
    return sorted({tool for route in routes for tool, calls in route.tools.items() if len(calls) >= _FEWEST})
