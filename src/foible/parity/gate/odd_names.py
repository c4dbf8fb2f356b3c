"""Names that are treated unlike the rest of their group. They are shown, and convict nobody."""

from collections.abc import Iterator

from foible.parity.gate.across_suite import gap_between, means_of
from foible.parity.gate.comparison import Comparison
from foible.parity.gate.decide import Decision
from foible.parity.gate.gaps import Gap
from foible.parity.groups import Grouping
from foible.stats.permutation import outlying_groups

_MOST = 3


def odd_names(decision: Decision, seed: int) -> Iterator[Gap]:
    group_of = {
        referent: tuple(sorted(cell[0].groups.items()))
        for row in decision.grid.values()
        for referent, cell in row.items()
    }
    for signal in dict.fromkeys(one.signal for one in decision.primary if one.names):
        comparison = Comparison(signal, decision.grid, Grouping())
        means = means_of(comparison)
        blocks: dict[tuple[object, ...], dict[str, float]] = {}
        for template, row in means.items():
            for referent, mean in row.items():
                blocks.setdefault((template, group_of[referent]), {})[referent] = mean
        tested = outlying_groups(blocks.values(), seed)
        low = [name for name, (score, p_value) in tested.items() if score < 0 and p_value <= comparison.alpha]
        for name in sorted(low, key=tested.__getitem__)[:_MOST]:
            fellows = tuple(sorted(one for one in tested if one != name and group_of[one] == group_of[name]))
            if (gap := gap_between(comparison, means, name, fellows)) and gap.grade == "breaking":
                yield gap._replace(grade="odd name", p_value=tested[name][1])
