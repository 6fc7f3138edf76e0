"""Cutting a graph into k clusters."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.communities import conductance, contracted, cut_share, leiden
from subspan.graph.hierarchy import Hierarchy, hierarchy
from subspan.graph.spectral import renumbered


def cut(graph: Sparse, n_clusters: int, seed: int = 0, guide: Hierarchy | None = None) -> Array:
    """Labels 0 to `n_clusters` - 1, each used, for the nodes of a symmetric non-negative graph.

    A hierarchy of small communities, of this graph or of one like it, tells the resolution at which there
    are about that many. The communities at that resolution are then merged to the exact count, in three
    ways: the cleanest for its evenness is kept, unless an uneven one cuts under half as many edges.
    """
    graph, n = sparse.csr_array(graph), graph.shape[0]
    if n_clusters in (1, n):
        return np.arange(n) % n_clusters
    # More rows make a cut across one long cluster cheaper, so evenness counts for more with them.
    balance = np.interp(np.log10(n), [3.6, 4.5], [1, 3.2])
    # A few too many leave the merges a choice.
    fewest = n_clusters + max(n_clusters // 10, int(2 * (balance - 1)))
    links = (guide or guide_for(graph, n_clusters, seed)).link(np.array([fewest, fewest + 1]))
    groups, resolution = _communities(graph, fewest, float(np.sqrt(np.maximum(links, 0.01).prod())), seed)

    def modularity_gains(between: Array, volume: Array) -> Array:
        return between - resolution * np.outer(volume, volume) / volume.sum()

    # Unlike average linkage, modularity joins small clusters first, and the normalised cut large ones.
    rivals = hierarchy(graph, groups).labels(n_clusters), _merged(graph, groups, n_clusters, modularity_gains)
    even = min(rivals, key=lambda labels: conductance(graph, labels) / _effective_count(labels) ** balance)
    uneven = _merged(graph, groups, n_clusters, normalised_cuts)
    cleaner = cut_share(graph, uneven) < cut_share(graph, even) / 2 and conductance(
        graph, uneven
    ) < conductance(graph, even)
    return uneven if cleaner else even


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


def _merged(graph: Sparse, labels: Array, n_clusters: int, gains: Callable[[Array, Array], Array]) -> Array:
    """Merge the pair with the largest gain, given the weights between clusters and their volumes, in turn."""
    between = contracted(graph, labels).toarray()
    volume, leader = between.sum(axis=1) + 1e-30, np.arange(len(between))
    barred = np.eye(len(between), dtype=bool)
    for _ in range(len(volume) - n_clusters):
        a, b = divmod(np.where(barred, -np.inf, gains(between, volume)).argmax(), len(volume))
        between[a] = between[:, a] = between[a] + between[b]
        volume[a], volume[b] = volume[a] + volume[b], 1e-30
        between[b] = between[:, b] = 0
        barred[b] = barred[:, b] = True
        leader[leader == b] = a
    return renumbered(leader)[labels]


def normalised_cuts(between: Array, volume: Array) -> Array:
    return between / volume + between / volume[:, None]


def _effective_count(labels: Array) -> float:
    """The number of equal clusters that would have the same entropy."""
    shares = np.bincount(labels) / len(labels)
    return float(np.exp(-shares @ np.log(shares)))
