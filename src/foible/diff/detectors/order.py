"""Find changes in the order of turns. Calls within one turn have no order."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from foible.diff.detector import Detector, Found
from foible.diff.findings import change
from foible.diff.route import Route
from foible.diff.sample import Pair, Sample, completed, spell_steps


class Order(Detector):
    kinds = ("tool_reordered",)

    def observe(self, pair: Pair, earlier: Sequence[Found]) -> Iterator[Found]:
        if len(pair.routes) == 1:
            return
        before, after = completed(pair.before), completed(pair.after)
        old = frozenset([sample.route for sample in before])
        reversals: dict[tuple[str, str], list[Sample]] = {}
        for sample in after:
            if old and sample.route not in old:
                for tools in _reversed_in(sample.route, old):
                    reversals.setdefault(tools, []).append(sample)
        if reversals:
            (first, second), samples = min(reversals.items(), key=lambda item: (-len(item[1]), item[0]))
            was, now = min(map(spell_steps, before)), min(map(spell_steps, samples))
            yield change(
                pair,
                "tool_reordered",
                second,
                f"{second} now comes before {first}",
                changed=(len(samples), len(after)),
                baseline=len(before),
                examples=(was, now),
                detail={"before": was, "after": now},
            )


@lru_cache(maxsize=1024)
def _reversed_in(route: Route, baseline: frozenset[Route]) -> list[tuple[str, str]]:
    new, old = route.first_turns, [route.first_turns for route in baseline]
    steady = [tool for tool in new if all(tool in turns for turns in old)]
    steady.sort(key=lambda tool: (sum(turns[tool] for turns in old), tool))
    # If any two tools changed places, then two neighbours did.
    return [
        (first, second)
        for first, second in pairwise(steady)
        if new[second] < new[first] and all(turns[first] < turns[second] for turns in old)
    ]
