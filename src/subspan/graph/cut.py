"""Cutting a graph into k clusters."""

from dataclasses import replace
from functools import reduce

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.moves import Cost, communities, contracted, merged, polish
from subspan.graph.spectral import degrees, eigenvectors, spectral_labels

MOST_SPECTRAL_CLUSTERS = 150
"""Beyond this, eigenvectors cost more than all else, and communities do as well."""
_SPECTRAL_NODES = 3000
_RESOLUTIONS = (0.1, 0.2, 0.4, 0.8)
"""Per cluster asked for."""
_SLIGHT_BALANCE, _CLEARLY_FEWER_EDGES = 0.2, 0.75


def cost_for(graph: Sparse) -> Cost:
    """More rows make a cut across one long cluster cheaper, so balance counts for more with them."""
    balance = np.interp(np.log10(graph.shape[0]), [3.3, 4.45], [1.2, 3.2])
    degree = degrees(graph)
    return Cost(float(balance), float(degree.sum()), float(degree.mean()))


def cut(graph: Sparse, n_clusters: int, seed: int = 0) -> Array:
    """Labels 0 to `n_clusters` - 1, each used, for the nodes of a symmetric non-negative graph.

    Eigenvectors see the large shape of a graph and blur narrow gaps; communities do the opposite.
    Candidates of both kinds are made too fine, merged back and polished, and the cheapest is kept.
    """
    graph, n = sparse.csr_array(graph, dtype=np.float32), graph.shape[0]
    if n_clusters in (1, n):
        return np.arange(n) % n_clusters
    cost = cost_for(graph)
    costs = (cost, replace(cost, balance=_SLIGHT_BALANCE))
    even, uneven = _cheapest(graph, n_clusters, costs, np.random.default_rng(seed))
    # Balance is a good tie-breaker and a bad master: it would halve a dominant cluster.
    return uneven if cut_share(graph, uneven) < _CLEARLY_FEWER_EDGES * cut_share(graph, even) else even


def cut_share(graph: Sparse, labels: Array) -> float:
    """The share of the edges' weight that runs between clusters."""
    between = contracted(graph, labels)
    return float(1 - between.trace() / max(between.sum(), 1e-30))


def modularity(graph: Sparse, labels: Array) -> float:
    """The share of the edges' weight inside clusters, beyond what chance would put there."""
    volumes = np.bincount(labels, degrees(graph))
    return 1 - cut_share(graph, labels) - float(np.square(volumes / volumes.sum()).sum())


def _cheapest(graph: Sparse, k: int, costs: tuple[Cost, ...], rng: np.random.Generator) -> list[Array]:
    """The best labels found under each cost; the first cost gets the widest search."""
    n = graph.shape[0]
    if n > _SPECTRAL_NODES:
        groups = communities(graph, k, rng)
        if 3 * k < groups.max() < 0.9 * n:
            coarse = _cheapest(contracted(graph, groups), k, costs, rng)
            return [
                polish(graph, labels[groups], cost, rng)[0]
                for labels, cost in zip(coarse, costs, strict=True)
            ]
    starts = []
    if k <= MOST_SPECTRAL_CLUSTERS:
        vectors = eigenvectors(graph, min(2 * k + 2, n), int(rng.integers(2**31)))[1]
        starts = [
            _at_least(spectral_labels(vectors[:, :count]), k) for count in (k, int(1.4 * k) + 1, 2 * k + 2)
        ]
    best = []
    for cost in costs:
        candidates = [polish(graph, merged(graph, start, k, cost), cost, rng) for start in starts]
        resolutions = _RESOLUTIONS if cost is costs[0] else _RESOLUTIONS[1:2]
        candidates += [
            _through_communities(graph, k, k * resolution, cost, rng) for resolution in resolutions
        ]
        # Good candidates err in different places: the pieces on which they agree are merged once more.
        leaders = sorted(candidates, key=lambda candidate: candidate[1])[:3]
        pieces = np.unique(
            reduce(lambda code, leader: code * k + leader[0], leaders, np.zeros(n, int)), return_inverse=True
        )[1]
        leaders.append(polish(graph, merged(graph, pieces, k, cost), cost, rng))
        best.append(min(leaders, key=lambda candidate: candidate[1])[0])
    return best


def _through_communities(
    graph: Sparse, k: int, resolution: float, cost: Cost, rng: np.random.Generator
) -> tuple[Array, float]:
    groups, n = communities(graph, resolution, rng), graph.shape[0]
    if 1.3 * k <= groups.max() + 1 <= 0.9 * n:
        labels = _through_communities(contracted(graph, groups), k, resolution, cost, rng)[0][groups]
    else:
        labels = merged(graph, np.arange(n) if n <= 5 * k + 100 else _at_least(groups, k), k, cost)
    return polish(graph, labels, cost, rng)


def _at_least(labels: Array, k: int) -> Array:
    """The labels, with single nodes of the largest clusters set apart until there are k."""
    labels = labels.copy()
    for new in range(labels.max() + 1, k):
        labels[np.argmax(labels == np.bincount(labels).argmax())] = new
    return labels
