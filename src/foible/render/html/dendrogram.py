"""Draws the cluster tree, once for each level at which it is cut."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from foible.evidence.explore import ClusterView, ExploreEvidence
from foible.render.html.plot import Axis, Plot, Shape, fitted_axis, line

HUES = 8


class Band(NamedTuple):
    """The leaves of one cluster."""

    cluster: int
    left: float
    width: float

    @property
    def hue(self) -> int:
        return self.cluster % HUES


class Cut(NamedTuple):
    plot: Plot
    bands: list[Band]


class _Node(NamedTuple):
    x: float
    height: float
    cluster: int | None
    """None where its leaves are in several."""


def cuts(evidence: ExploreEvidence) -> list[Cut]:
    if not evidence.merges:
        return []
    slots = _slots(evidence)
    axis = fitted_axis("merge distance", max(merge.height for merge in evidence.merges) * 1.03)
    return [_cut(evidence, level, slots, axis) for level in evidence.levels]


def _slots(evidence: ExploreEvidence) -> dict[int, tuple[float, float]]:
    """Each leaf's left and right edge, in order. Widths follow sizes, down to a floor."""
    order = _leaf_order(evidence)
    sizes = [len(evidence.levels[-1][evidence.leaves[leaf]].members) for leaf in order]
    least = sum(sizes) / len(sizes) / 2
    edges = list(accumulate((max(size, least) for size in sizes), initial=0.0))
    return dict(zip(order, pairwise(100 * edge / edges[-1] for edge in edges), strict=True))


def _leaf_order(evidence: ExploreEvidence) -> list[int]:
    leaves = len(evidence.leaves)
    order, pending = [], [leaves + len(evidence.merges) - 1]
    while pending:
        node = pending.pop()
        if node < leaves:
            order.append(node)
        else:
            merge = evidence.merges[node - leaves]
            pending += [merge.right, merge.left]
    return order


def _cut(
    evidence: ExploreEvidence, level: list[ClusterView], slots: dict[int, tuple[float, float]], axis: Axis
) -> Cut:
    cluster_of = {member: position for position, cluster in enumerate(level) for member in cluster.members}
    clusters = [cluster_of[evidence.levels[-1][finest].typical] for finest in evidence.leaves]
    nodes = {leaf: _Node(sum(edges) / 2, 0, clusters[leaf]) for leaf, edges in slots.items()}
    paths: defaultdict[str, list[str]] = defaultdict(list)
    for merge in evidence.merges:
        left, right = nodes[merge.left], nodes[merge.right]
        cluster = left.cluster if left.cluster == right.cluster else None
        nodes[len(nodes)] = joint = _Node((left.x + right.x) / 2, merge.height, cluster)
        for side in (left, right):
            x, top = round(side.x, 2), axis.down(merge.height)
            stem = [(x, axis.down(side.height)), (x, top)]
            paths[_style(side.cluster)].append(line(stem))
            paths[_style(cluster)].append(line([(x, top), (round(joint.x, 2), top)]))
    shapes = [Shape(style, "".join(parts)) for style, parts in paths.items()]
    if above := [node.height for node in nodes.values() if node.cluster is None]:
        below = max(node.height for node in nodes.values() if node.cluster is not None)
        y = axis.down((min(above) + below) / 2)
        shapes.append(Shape("guide strong", line([(0, y), (100, y)])))
    return Cut(Plot(Axis("", 0, 1, {}), axis, shapes), list(_bands(clusters, slots)))


def _style(cluster: int | None) -> str:
    return "branch" if cluster is None else f"branch hue-{cluster % HUES}"


def _bands(clusters: list[int], slots: dict[int, tuple[float, float]]) -> Iterator[Band]:
    for cluster, leaves in groupby(slots, key=clusters.__getitem__):
        edges = [edge for leaf in leaves for edge in slots[leaf]]
        yield Band(cluster, round(edges[0], 2), round(edges[-1] - edges[0], 2))
