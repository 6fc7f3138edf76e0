"""Merging the clusters of a graph, the most strongly linked pair first."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.graph.communities import contracted
from subspan.graph.spectral import renumbered


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Average linkage of the leaves: a pair's link is its edges' weight over what chance would give it."""

    leaves: Array
    """Each node's finest cluster."""
    pairs: Array
    """(m - 1, 2) in order, the cluster that stays and the one that joins it."""
    links: Array
    """(m - 1,) falling. Each is also the resolution at which modularity begins to favour that merge."""
    modularities: Array
    """(m,) at [k - 1], that of the partition into k."""
    resolution: float
    """That of the leaves, and so the least link that dividing one would have to break."""

    def link(self, counts: Array) -> Array:
        """The link that is broken to get each of these numbers of clusters from one fewer."""
        return np.interp(
            counts, np.arange(len(self.links) + 1) + 2, np.append(self.links[::-1], self.resolution)
        )

    def labels(self, k: int) -> Array:
        leader = list(range(len(self.pairs) + 1))
        for stays, joins in self.pairs[: max(len(leader) - k, 0)][::-1].tolist():
            leader[joins] = leader[stays]
        return renumbered(np.array(leader))[self.leaves]


def hierarchy(graph: Sparse, leaves: Array, resolution: float = 0) -> Hierarchy:
    between = contracted(graph, leaves).toarray().astype(np.float64)
    volume = between.sum(axis=1) + 1e-30
    # Among clusters with no edge between them, this trace of a link joins the smallest first.
    strength = (between / volume.sum() + 1e-15) / np.outer(volume, volume) * volume.sum() ** 2
    np.fill_diagonal(strength, -1)
    partner, best = strength.argmax(axis=1), strength.max(axis=1)
    pairs, links, gains = [], [], []
    for _ in range(len(volume) - 1):
        b = partner[a := best.argmax()]
        pairs.append((a, b))
        links.append(best[a])
        gains.append(2 * volume[a] * volume[b] * (1 - best[a]))
        strength[a] = strength[:, a] = (strength[a] * volume[a] + strength[b] * volume[b]) / (
            volume[a] + volume[b]
        )
        strength[b] = strength[:, b] = strength[a, a] = -1
        volume[a] += volume[b]
        # An average exceeds neither of its parts, so every other cluster keeps its partner.
        stale = np.append(np.flatnonzero((partner == a) | (partner == b)), b)
        partner[stale], best[stale] = strength[stale].argmax(axis=1), strength[stale].max(axis=1)
        partner[b] = b
    return Hierarchy(
        leaves,
        np.array(pairs, np.intp).reshape(-1, 2),
        np.array(links),
        np.cumsum([0, *gains[::-1]]) / between.sum().clip(1e-30) ** 2,
        max([resolution, *links[:1]]),
    )
