"""Count the runs of a scenario in which a write went wrong in a decisive value."""

from collections.abc import Iterator

from foible.diff.arguments.paths import lineage
from foible.diff.effects.values import Difference, Differences, Writes
from foible.diff.findings import spell_value
from foible.diff.observation import Observation, Shown, Stake, Symptom
from foible.diff.sample import Pair, canonical, completed

_WAVERING = 1 / 4
"""A value is open where a larger share of the baseline's runs passes another."""
_MOST_SHOWN = 4


def _show(seen: Observation) -> Shown:
    shown: dict[str, Difference] = dict(list(seen.facts.items())[:_MOST_SHOWN])
    before, after = ({path: each[side] for path, each in shown.items()} for side in (1, 2))
    detail = {"tool": seen.tool, "path": next(iter(shown)), "contract": "value"}
    if "" in shown:
        return Shown(before[""], after[""], detail | {"before": before[""], "after": after[""]})
    was, now = (", ".join(spell_value(*each) for each in side.items()) for side in (before, after))
    return Shown(was, now, detail | {"before": before, "after": after})


WRONG_VALUE = Symptom(
    "tool_args_changed",
    "{tool}: {what}",
    "{tool}: {what}",
    _show,
    stake=Stake.WRITE,
    across_writes=True,
    costly=True,
)


def wrong_values(pair: Pair, tool: str, writes: Writes, drifts: list[Observation]) -> Iterator[Observation]:
    """A value that is among the `drifts`, such as for its format, has its finding already."""
    drifted = {(seen.facts.path, id(sample)) for seen in drifts if seen.rise > 0 for sample in seen.showing}

    def is_explained(path: str, sample: int) -> bool:
        return any((each, sample) in drifted for each in lineage(path))

    old = set(map(id, writes.before))
    steady: dict[str, Differences] = {}
    wavering: dict[str, Differences] = {}
    for path, found in writes.differences():
        if found := {key: each for key, each in found.items() if not is_explained(path, key)}:
            is_open = len(old & found.keys()) > _WAVERING * len(old)
            (wavering if is_open else steady)[path] = found
    # What a minority of the baseline wrote is nothing that it agreed on.
    is_usual = 2 * len(old) > len(completed(pair.before))
    if steady:
        yield _observation(pair, tool, steady, only_noise=not is_usual)
    if wavering:
        yield _observation(pair, tool, wavering, only_noise=True)


def _observation(pair: Pair, tool: str, by_path: dict[str, Differences], *, only_noise: bool) -> Observation:
    before, differing = completed(pair.before), {key for found in by_path.values() for key in found}
    showing = [sample for sample in pair.after if id(sample) in differing]
    counts = sum(id(sample) in differing for sample in before), len(before), len(showing), len(pair.after)
    shown = map(id, showing or before)
    facts = min(
        ({path: found[key] for path, found in by_path.items() if key in found} for key in shown),
        key=lambda run: (-len(run), canonical(run)),
    )
    return Observation(
        WRONG_VALUE,
        pair,
        counts,
        showing,
        WRONG_VALUE.harm,
        WRONG_VALUE.stake,
        tool,
        words={"what": _in_words(facts)},
        facts=facts,
        only_noise=only_noise,
        # Only an odd run out is as likely on either side. That two sides differ has no direction.
        poolable=counts[1] == counts[3] > 2 and counts[0] + counts[2] == 1,
    )


def _in_words(differences: dict[str, Difference]) -> str:
    (path, first), *others = differences.items()
    if not others:
        return f"{path or 'the arguments'} {first.what}"
    return f"{path} and {others[0][0] if len(others) == 1 else f'{len(others):,} more arguments'} changed"
