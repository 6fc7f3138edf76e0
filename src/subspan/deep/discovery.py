"""Finding the classes of a batch that the old rows lack, and how many there are."""

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.graph.choose_k import cohesion, smooth_signals
from subspan.graph.cut import cut
from subspan.graph.moves import contracted
from subspan.graph.neighbors import nearest, neighbor_graph
from subspan.graph.spectral import renumbered
from subspan.multiview.anchors import place_in_cluster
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
    found, k = novelty.discover(expression_graph(points), pinned, n_new, seed), known.max() + 1
    labels, new = found.labels.copy(), found.labels >= k
    if n_new:
        labels[new] = k + clustered(points[new], n_new, seed)
    elif new.any():
        threshold = _STRICTNESS * _tolerated_link(points[: len(known)], known, seed)
        labels[new] = k + merge(points[new], split(points[new], threshold, seed), threshold)
    return labels, (found.trust < 1) & ~found.explained


def links(graph: Sparse, labels: Array) -> Array:
    """cut / volume a + cut / volume b for each pair of clusters: 0 if they are apart, 1 if fully mixed."""
    between = contracted(graph, labels).toarray()
    shares = between / np.maximum(between.sum(axis=1, keepdims=True), 1e-12)
    np.fill_diagonal(shares, 0)
    return shares + shares.T


def _halves(points: Array, seed: int) -> tuple[Array, float]:
    """The two subclusters of a cluster, and their link; infinite if one would be too small."""
    if len(points) < 2 * _SMALLEST:
        return np.zeros(len(points), int), np.inf
    graph = expression_graph(points)
    halves = cut(graph, 2, seed)
    return halves, links(graph, halves)[0, 1] if np.bincount(halves).min() >= _SMALLEST else np.inf


def _tolerated_link(points: Array, known: Array, seed: int) -> float:
    """How weakly the halves of a typical old cluster are linked: that tells how fine clusters are."""
    graph = expression_graph(points)
    inner = cohesion(graph, known, smooth_signals(graph, np.random.default_rng(seed))).inner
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
    while (link := links(graph, labels[judged])).max() > threshold:
        into, gone = np.unravel_index(link.argmax(), link.shape)
        labels = renumbered(np.where(labels == gone, into, labels))
    return labels
