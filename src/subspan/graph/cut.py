"""Cutting a graph into k clusters."""

import warnings

from sklearn.cluster import spectral_clustering

from subspan.arrays import Array, Sparse


def cut(graph: Sparse, n_clusters: int, seed: int = 0) -> Array:
    """Labels 0 to `n_clusters` - 1, each used, for the nodes of a symmetric non-negative graph."""
    with warnings.catch_warnings(action="ignore"):
        return spectral_clustering(graph.toarray(), n_clusters=n_clusters, random_state=seed)
