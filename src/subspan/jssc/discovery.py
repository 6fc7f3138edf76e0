"""Finding the classes of a batch that the old rows lack, and how many there are."""

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.cluster.classify import place_in_cluster
from subspan.graph.cohesion import Cohesion, cohesion, smooth_signals
from subspan.graph.cut import cut
from subspan.graph.neighbors import nearest, neighbor_graph
from subspan.graph.spectral import renumbered
from subspan.stream import discovery as novelty

MEMORY = 200
"""The most rows that the model keeps of a cluster."""
_NEIGHBORS = 8
_SMALLEST = 5
_STRICTNESS = 0.45


def expression_graph(points: Array) -> Sparse:
    """The largest self-expressive weights of each whitened row, by rank."""
    neighbors = nearest(points, _NEIGHBORS)[0]
    return neighbor_graph(neighbors, 1 / np.arange(1, neighbors.shape[1] + 1))


def clustered(points: Array, n_clusters: int, seed: int) -> Array:
    return cut(expression_graph(points), n_clusters, seed) if n_clusters > 1 else np.zeros(len(points), int)


def first_of_each(labels: Array) -> Array:
    """Whether a row is among the first `MEMORY` with its label."""
    return place_in_cluster(labels) < MEMORY


def discover(points: Array, known: Array, n_new: int | None, seed: int) -> tuple[Array, Array]:
    """Labels for whitened rows, of which the first have the `known` ones, and which labels are provisional.

    The default method's test tells which rows are new. They are cut into `n_new` clusters or, with no
    count given, start as one, which is split and merged. New clusters are numbered after the known ones.
    """
    pinned = np.concatenate([known, np.full(len(points) - len(known), -1)])
    graph, k = expression_graph(points), known.max() + 1
    found = novelty.discover(graph, pinned, 0 if n_new == 0 else None, seed)
    labels, new = found.labels.copy(), found.labels >= k
    if n_new:
        # Told the count, the test may reach it by handing a whole new class to an old cluster.
        new |= novelty.discover(graph, pinned, n_new, seed).labels >= k
        labels[new] = k + clustered(points[new], n_new, seed)
    elif new.any():
        threshold = _STRICTNESS * _tolerated_link(points[: len(known)], known)
        labels[new] = k + merge(points[new], split(points[new], threshold, seed), threshold)
    return labels, (found.trust < 1) & ~found.explained & ~new


def _cohesion(graph: Sparse, labels: Array) -> Cohesion:
    return cohesion(graph, labels, smooth_signals(graph, np.random.default_rng(0)))


def _halves(points: Array, seed: int) -> tuple[Array, float]:
    """The two subclusters of a cluster, and their link; infinite if one would be too small."""
    if len(points) < 2 * _SMALLEST:
        return np.zeros(len(points), int), np.inf
    graph = expression_graph(points)
    halves = cut(graph, 2, seed)
    return halves, _cohesion(graph, halves).links[0, 1] if np.bincount(halves).min() >= _SMALLEST else np.inf


def _tolerated_link(points: Array, known: Array) -> float:
    """How weakly the halves of a typical old cluster are linked: that tells how fine clusters are."""
    inner = _cohesion(expression_graph(points), known).inner
    return float(np.clip(np.median(inner), 0.02, 0.25))


def split(points: Array, threshold: float, seed: int) -> Array:
    """Labels from splitting a cluster, and then each part, while the halves' link is under the threshold."""
    halves, link = _halves(points, seed)
    labels = np.zeros(len(points), int)
    if link < threshold:
        labels[halves == 0] = split(points[halves == 0], threshold, seed)
        labels[halves == 1] = labels.max() + 1 + split(points[halves == 1], threshold, seed)
    return labels


def merge(points: Array, labels: Array, threshold: float) -> Array:
    """Labels from merging the two most linked clusters while their link is above the threshold.

    More rows weaken every link, so a cluster is judged by as many rows as an old one would have.
    """
    judged = first_of_each(labels)
    graph = expression_graph(points[judged])
    while (link := _cohesion(graph, labels[judged]).links).max() > threshold:
        into, gone = np.unravel_index(link.argmax(), link.shape)
        labels = renumbered(np.where(labels == gone, into, labels))
    return labels
