"""Pair sub-agents' runs by the call that started them, since the model words their task anew each time."""

from foible.diff.arguments.paths import walk
from foible.diff.sample import Groups, Pair, Sample
from foible.trace.names import scenario_name

_DEEPEST = 4


def pair_delegated(before: Groups, after: Groups) -> list[Pair]:
    """Take out of both sides the scenarios that one call started, where their wordings do not all match."""
    if before.keys() == after.keys():
        return []
    old, new = _by_origin(before), _by_origin(after)
    origins = [origin for origin in sorted(old.keys() & new.keys()) if old[origin] != new[origin]]
    pairs = [Pair(origin, _samples(before, old[origin]), _samples(after, new[origin])) for origin in origins]
    for name in {name for origin in origins for name in old[origin] | new[origin]}:
        before.pop(name, None)
        after.pop(name, None)
    return pairs


def _samples(groups: Groups, names: set[str]) -> list[Sample]:
    return [sample for name in sorted(names) for sample in groups[name]]


def _by_origin(groups: Groups) -> dict[str, set[str]]:
    """For each `scenario/tool`, the scenarios whose first input was an argument of such a call."""
    firsts = ((samples[0].run.first_input or "", name) for name, samples in groups.items())
    openings = {text: name for text, name in firsts if text and name == scenario_name(text)}
    callers: dict[str, set[tuple[str, str]]] = {}
    for name, samples in groups.items() if openings else ():
        for call in (call for sample in samples for call in sample.calls):
            for _, value in walk(call.args):
                if type(value) is str and openings.get(value, name) != name:
                    callers.setdefault(openings[value], set()).add((name, call.name))

    def origins_of(name: str, depth: int) -> set[str]:
        if name not in callers or depth == _DEEPEST:
            return {name}
        return {f"{root}/{tool}" for caller, tool in callers[name] for root in origins_of(caller, depth + 1)}

    by_origin: dict[str, set[str]] = {}
    for name in callers:
        for origin in origins_of(name, 0):
            by_origin.setdefault(origin, set()).add(name)
    return by_origin
