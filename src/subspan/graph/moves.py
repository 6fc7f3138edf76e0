"""Improving a partition by moving nodes and by merging clusters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse, one_hot
from subspan.graph.spectral import degrees, renumbered

_LEAK_FLOOR = 1e-3


def contracted(graph: Sparse, labels: Array) -> Sparse:
    """The graph with a node per cluster; edges inside a cluster become its loop."""
    members = one_hot(labels)
    return members.T.tocsr() @ (graph @ members)


@dataclass(frozen=True)
class Cost:
    """log(normalised cut) - balance * entropy of the clusters' volumes.

    The logarithm lets balance settle only close calls: a clearly cleaner cut wins however uneven it is.
    """

    balance: float
    total_volume: float
    doubt: float
    """Volume added to each cluster as if it leaked: a few nodes are cut off by chance too easily."""

    def _leak(self, inside: Array, volume: Array) -> Array:
        return 1 - inside / (volume + self.doubt) + _LEAK_FLOOR

    def _unevenness(self, volume: Array) -> Array:
        share = np.maximum(volume / self.total_volume, 1e-30)
        return self.balance * share * np.log(share)

    def of(self, inside: Array, volume: Array) -> float:
        return float(np.log(self._leak(inside, volume).sum()) + self._unevenness(volume).sum())

    def terms(self, inside: Array, volume: Array) -> Callable[[Array, Array], Array]:
        """A cluster's part of the cost, to first order around the partition given."""
        leak = self._leak(inside, volume).sum()
        return lambda inside, volume: self._leak(inside, volume) / leak + self._unevenness(volume)


def _links(graph: Sparse, labels: Array) -> tuple[Array, Array, Array]:
    """(node, cluster, weight) for each cluster that a node has edges into, sorted by node."""
    links = graph @ one_hot(labels)
    return np.repeat(np.arange(len(labels)), np.diff(links.indptr)), links.indices, links.data


def _best_per_node(nodes: Array, gains: Array) -> Array:
    """For sorted `nodes`, the place of each one's largest gain."""
    starts = np.flatnonzero(np.diff(nodes, prepend=-1))
    top = np.repeat(np.maximum.reduceat(gains, starts), np.diff(starts, append=len(nodes)))
    best = np.flatnonzero(gains == top)
    return best[np.diff(nodes[best], prepend=-1) > 0]


def communities(graph: Sparse, resolution: float, rng: np.random.Generator, rounds: int = 8) -> Array:
    """Small groups of nodes, by the local moves of the Louvain method, made many at a time."""
    n, degree = graph.shape[0], degrees(graph)
    # A negligible loop in place of the real one keeps staying put among each node's choices.
    graph = graph - sparse.diags_array(graph.diagonal()) + sparse.eye_array(n, dtype=np.float32) * 1e-20
    labels, pull = np.arange(n), resolution * degree / degree.sum()
    for _ in range(rounds):
        nodes, targets, weights = _links(graph, labels)
        others = np.bincount(labels, degree)[targets] - degree[nodes] * (targets == labels[nodes])
        best = _best_per_node(nodes, weights - pull[nodes] * others)
        # If all nodes moved at once, pairs of them would swap places for ever.
        labels = np.where(rng.random(n) < 0.6, targets[best], labels)
    return renumbered(labels)


def fragments(graph: Sparse, count: int, rng: np.random.Generator) -> Array:
    """Communities of communities, until there are not many more than `count` or no more will join."""
    labels = np.arange(graph.shape[0])
    while graph.shape[0] > 1.5 * count:
        groups = communities(graph, count / 8, rng)
        if groups.max() + 1 > 0.95 * graph.shape[0]:
            break
        labels, graph = groups[labels], contracted(graph, groups)
    return labels


def polish(
    graph: Sparse,
    labels: Array,
    cost: Cost,
    rng: np.random.Generator,
    rounds: int = 10,
    movable: Array | bool = True,
) -> tuple[Array, float]:
    """The labels after moving nodes wherever that lowers the cost, and that cost. No cluster empties."""
    degree, loops, k = degrees(graph).astype(np.float64), graph.diagonal(), labels.max() + 1
    kept, lowest, boldness = labels, np.inf, 0.8
    for _ in range(rounds):
        nodes, targets, weights = _links(graph, labels)
        home = targets == labels[nodes]
        own = np.bincount(nodes[home], weights[home], len(labels))
        inside, volume = np.bincount(labels, own), np.bincount(labels, degree)
        if (now := cost.of(inside, volume)) < lowest:
            kept, lowest = labels, now
        else:
            boldness /= 2
        away = ~home & (movable & (np.bincount(labels) > 1)[labels])[nodes]
        if not away.any():
            break
        nodes, targets, weights, sources = nodes[away], targets[away], weights[away], labels[nodes[away]]
        term = cost.terms(inside, volume)
        gains = term(inside, volume)[sources] + term(inside, volume)[targets]
        gains -= term(inside[sources] - 2 * own[nodes] + loops[nodes], volume[sources] - degree[nodes])
        gains -= term(inside[targets] + 2 * weights + loops[nodes], volume[targets] + degree[nodes])
        if gains.max() <= 1e-9:
            break
        best = _best_per_node(nodes, gains)
        best = best[
            (gains[best] > 1e-9) & ((rng.random(len(best)) < boldness) | (gains[best] == gains.max()))
        ]
        moved = labels.copy()
        moved[nodes[best]] = targets[best]
        while not (sizes := np.bincount(moved, minlength=k)).all():
            moved = np.where(sizes[labels] == 0, labels, moved)
        labels = moved
    return kept, lowest


def merged(graph: Sparse, labels: Array, n_clusters: int, cost: Cost | None = None) -> Array:
    """Merge the cheapest pairs of clusters, or without a cost the most linked, down to `n_clusters`."""
    between = contracted(graph, labels).toarray().astype(np.float64)
    volume = np.bincount(labels, degrees(graph))
    leader, alive = np.arange(len(volume)), np.ones(len(volume), bool)
    while (excess := alive.sum() - n_clusters) > 0:
        first, second = np.divmod(np.flatnonzero(between > 0), len(between))
        first, second = first[first < second], second[first < second]
        smallest = np.flatnonzero(alive)[np.argsort(volume[alive])[:2]]
        first, second = np.append(first, smallest[0]), np.append(second, smallest[1])
        inside, crossing = between.diagonal(), between[first, second]
        if cost is None:
            change = -crossing / volume[first] - crossing / volume[second]
        else:
            term = cost.terms(inside[alive], volume[alive])
            change = term(inside[first] + inside[second] + 2 * crossing, volume[first] + volume[second])
            change -= term(inside, volume)[first] + term(inside, volume)[second]
        touched: set[int] = set()
        for pair in np.argsort(change)[: 1 + excess // 6]:
            a, b = first[pair], second[pair]
            if a not in touched and b not in touched:
                touched |= {a, b}
                between[a] += between[b]
                between[:, a] += between[:, b]
                between[b] = between[:, b] = 0
                volume[a] += volume[b]
                alive[b], leader[leader == b] = False, a
    return renumbered(leader)[labels]


def cost_for(graph: Sparse) -> Cost:
    """More rows make a cut across one long cluster cheaper, so balance counts for more with them."""
    balance = np.interp(np.log10(graph.shape[0]), [3.3, 4.45], [1.2, 3.2])
    degree = degrees(graph)
    return Cost(float(balance), float(degree.sum()), float(degree.mean()))


