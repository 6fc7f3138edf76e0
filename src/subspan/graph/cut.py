"""Cutting a graph into k clusters."""

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.moves import Cost, communities, contracted, merged, polish
from subspan.graph.spectral import degrees, eigenvectors, spectral_labels

_SPECTRAL_NODES = 3000
_RESOLUTIONS = (0.1, 0.2, 0.4, 0.8)
"""Per cluster asked for."""


def cost_for(graph: Sparse) -> Cost:
    """More rows make a cut across one long cluster cheaper, so balance counts for more with them."""
    balance = np.interp(np.log10(graph.shape[0]), [3.3, 4.3], [0.9, 2.0])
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
    return _cheapest(graph, n_clusters, cost_for(graph), np.random.default_rng(seed))[0]


def _cheapest(graph: Sparse, k: int, cost: Cost, rng: np.random.Generator) -> tuple[Array, float]:
    n = graph.shape[0]
    if n > _SPECTRAL_NODES:
        groups = communities(graph, k, rng)
        if 3 * k < groups.max() < 0.9 * n:
            return polish(graph, _cheapest(contracted(graph, groups), k, cost, rng)[0][groups], cost, rng)
    vectors = eigenvectors(graph, min(2 * k + 2, n), int(rng.integers(2**31)))[1]
    candidates = [
        polish(graph, merged(graph, _at_least(spectral_labels(vectors[:, :count]), k), k, cost), cost, rng)
        for count in (k, int(1.4 * k) + 1, 2 * k + 2)
    ]
    candidates += [_through_communities(graph, k, k * resolution, cost, rng) for resolution in _RESOLUTIONS]
    return min(candidates, key=lambda candidate: candidate[1])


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
