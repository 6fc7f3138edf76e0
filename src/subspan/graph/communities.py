"""Communities of a symmetric graph, and measures of how well a partition follows them."""

import graspologic_native
import numpy as np

from subspan.arrays import Array, Sparse, one_hot
from subspan.graph.spectral import degrees, renumbered


def leiden(graph: Sparse, resolution: float, seed: int = 0) -> Array:
    """Labels from 0 that maximise modularity; a higher resolution gives smaller communities."""
    n = graph.shape[0]
    if graph.nnz == 0:
        return np.arange(n)
    parts = graph.indptr.astype(np.int64), graph.indices.astype(np.int32), graph.data.astype(np.float64)
    found = graspologic_native.leiden_csr(*parts, n, resolution=resolution, seed=seed)[1]
    labels = np.empty(n, np.intp)
    labels[np.fromiter(found, np.intp, n)] = np.fromiter(found.values(), np.intp, n)
    return renumbered(labels)


def contracted(graph: Sparse, labels: Array) -> Sparse:
    """The graph with a node per cluster; edges inside a cluster become its loop."""
    members = one_hot(labels)
    return members.T.tocsr() @ (graph @ members)


def _inside(graph: Sparse, labels: Array) -> Array:
    """Per cluster, the weight of the edges that stay in it."""
    sources = np.repeat(labels, np.diff(graph.indptr))
    return np.bincount(sources, graph.data * (sources == labels[graph.indices]), labels.max() + 1)


def cut_share(graph: Sparse, labels: Array) -> float:
    """The share of the edges' weight that runs between clusters."""
    return float(1 - _inside(graph, labels).sum() / max(graph.data.sum(dtype=np.float64), 1e-30))


def modularity(graph: Sparse, labels: Array) -> float:
    """The share of the edges' weight inside clusters, beyond what chance would put there."""
    volumes = np.bincount(labels, degrees(graph))
    return 1 - cut_share(graph, labels) - float(np.square(volumes / volumes.sum()).sum())


def conductance(graph: Sparse, labels: Array) -> float:
    """The share of a cluster's edges that leave it, averaged over the clusters.

    Each cluster is charged one more node's edges, since a few nodes are cut off by chance too easily.
    """
    degree = degrees(graph)
    return float(1 - np.mean(_inside(graph, labels) / (np.bincount(labels, degree) + degree.mean())))


def agreement(one: Array, other: Array) -> float:
    """The adjusted Rand index of two partitions, which is 1 if they are the same and about 0 by chance."""
    joint, ours, theirs, pairs = (
        float(sizes @ (sizes - 1))
        for sizes in (
            np.bincount(one * (other.max() + 1) + other),
            np.bincount(one),
            np.bincount(other),
            np.array([len(one)]),
        )
    )
    chance = ours * theirs / max(pairs, 1)
    return (joint - chance + 1e-9) / ((ours + theirs) / 2 - chance + 1e-9)
