"""Cutting a graph into k clusters."""

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.communities import leiden
from subspan.graph.hierarchy import Hierarchy, hierarchy


def cut(graph: Sparse, n_clusters: int, seed: int = 0, guide: Hierarchy | None = None) -> Array:
    """Labels 0 to `n_clusters` - 1, each used, for the nodes of a symmetric non-negative graph.

    A hierarchy of small communities, of this graph or of one like it, tells the resolution at which there
    are about that many. The communities at that resolution are then merged to the exact count.
    """
    graph, n = sparse.csr_array(graph), graph.shape[0]
    if n_clusters in (1, n):
        return np.arange(n) % n_clusters
    links = (guide or guide_for(graph, n_clusters, seed)).link(np.array([n_clusters, n_clusters + 1]))
    resolution = float(np.sqrt(np.maximum(links, 1e-3).prod()))
    return hierarchy(graph, _communities(graph, n_clusters, resolution, seed)).labels(n_clusters)


def guide_for(graph: Sparse, n_clusters: int, seed: int) -> Hierarchy:
    """A hierarchy with more leaves than `n_clusters`."""
    return hierarchy(graph, _communities(graph, n_clusters + 1, n_clusters, seed))


def _communities(graph: Sparse, fewest: int, resolution: float, seed: int) -> Array:
    """Those of the first resolution, from the one given upward, that gives enough of them."""
    while resolution < graph.shape[0] ** 2:
        labels = leiden(graph, resolution, seed)
        if (count := labels.max() + 1) >= fewest:
            return labels
        resolution *= 1.5 * fewest / count
    return np.arange(graph.shape[0])
