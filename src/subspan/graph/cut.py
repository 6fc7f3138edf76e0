"""Cutting a graph into k clusters."""

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.communities import conductance, contracted, leiden
from subspan.graph.hierarchy import Hierarchy, hierarchy
from subspan.graph.spectral import renumbered


def cut(graph: Sparse, n_clusters: int, seed: int = 0, guide: Hierarchy | None = None) -> Array:
    """Labels 0 to `n_clusters` - 1, each used, for the nodes of a symmetric non-negative graph.

    A hierarchy of small communities, of this graph or of one like it, tells the resolution at which there
    are about that many. The communities at that resolution are then merged to the exact count, in two
    ways, of which the cleaner and more even is kept.
    """
    graph, n = sparse.csr_array(graph), graph.shape[0]
    if n_clusters in (1, n):
        return np.arange(n) % n_clusters
    # A tenth too many leaves the merges a choice.
    fewest = n_clusters * 11 // 10
    links = (guide or guide_for(graph, n_clusters, seed)).link(np.array([fewest, fewest + 1]))
    groups, resolution = _communities(graph, fewest, float(np.sqrt(np.maximum(links, 0.01).prod())), seed)
    rivals = (
        hierarchy(graph, groups).labels(n_clusters),
        _by_modularity(graph, groups, n_clusters, resolution),
    )
    return min(rivals, key=lambda labels: conductance(graph, labels) / _effective_count(labels))


def guide_for(graph: Sparse, n_clusters: int, seed: int) -> Hierarchy:
    """A hierarchy with more leaves than `n_clusters`."""
    return hierarchy(graph, *_communities(graph, n_clusters + 1, n_clusters, seed))


def _communities(graph: Sparse, fewest: int, resolution: float, seed: int) -> tuple[Array, float]:
    """Those of the first resolution, from the one given upward, that gives enough; and that resolution."""
    growth = 1.5
    while resolution < graph.shape[0] ** 2:
        labels = leiden(graph, resolution, seed)
        if (count := labels.max() + 1) >= fewest:
            return labels, resolution
        resolution, growth = resolution * growth * fewest / count, 2 * growth
    return np.arange(graph.shape[0]), resolution


def _by_modularity(graph: Sparse, labels: Array, n_clusters: int, resolution: float) -> Array:
    """Merge the pairs that cost least modularity. Unlike average linkage, this joins small ones first."""
    between = contracted(graph, labels).toarray().astype(np.float64)
    volume, leader = between.sum(axis=1), np.arange(len(between))
    gains = between - resolution * np.outer(volume, volume) / (volume.sum() + 1e-30)
    np.fill_diagonal(gains, -np.inf)
    for _ in range(len(volume) - n_clusters):
        a, b = divmod(gains.argmax(), len(gains))
        gains[a] = gains[:, a] = gains[a] + gains[b]
        gains[b] = gains[:, b] = -np.inf
        leader[leader == b] = a
    return renumbered(leader)[labels]


def _effective_count(labels: Array) -> float:
    """The number of equal clusters that would have the same entropy."""
    shares = np.bincount(labels) / len(labels)
    return float(np.exp(-shares @ np.log(shares)))
