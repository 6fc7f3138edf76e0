"""Finding the classes of a batch that the old rows lack, and how many there are."""

import numpy as np

from subspan.arrays import Array, Sparse, one_hot, scale_rows
from subspan.graph.choose_k import cohesion, smooth_signals
from subspan.graph.cut import cut
from subspan.graph.moves import contracted
from subspan.graph.neighbors import nearest, neighbor_graph
from subspan.graph.spectral import degrees
from subspan.multiview.anchors import place_in_cluster

MEMORY = 200
"""The most rows that the model keeps of a cluster."""
_NEIGHBORS = 8
_SMALLEST = 5
_STRANGE = 0.5
_STRICTNESS = 0.45
_ABSORBED = 0.3


def expression_graph(points: Array) -> Sparse:
    """The largest self-expressive weights of each whitened row, by rank."""
    neighbors = nearest(points, _NEIGHBORS)[0]
    return neighbor_graph(neighbors, 1 / np.arange(1, neighbors.shape[1] + 1))


def clustered(points: Array, n_clusters: int, seed: int) -> Array:
    return cut(expression_graph(points), n_clusters, seed) if n_clusters > 1 else np.zeros(len(points), int)


def first_of_each(labels: Array) -> Array:
    """Whether a row is among the first `MEMORY` with its label."""
    return place_in_cluster(labels) < MEMORY


def discover(points: Array, known: Array, n_new: int | None, seed: int) -> Array:
    """Labels for whitened rows, of which the first have the `known` ones, 0 to k - 1, and keep them.

    New clusters count on from k: exactly `n_new`, if given. A row that fits no cluster gets -1.
    """
    n_old, k = len(known), known.max() + 1
    graph = expression_graph(points)
    walk = scale_rows(graph, 1 / degrees(graph))
    mixing = _mixing(points, walk, n_old)
    count = max((mixing < _STRANGE).sum(), _SMALLEST * (n_new or 0))
    strangers = n_old + np.sort(mixing.argsort(kind="stable")[:count])
    labels = np.concatenate([known, np.full(len(mixing), -1)])
    if n_new:
        strangers = _unabsorbed(points, labels, strangers, n_new, seed)
        labels[strangers] = k + clustered(points[strangers], n_new, seed)
    elif n_new is None and len(strangers) >= _SMALLEST:
        threshold = _STRICTNESS * _tolerated_link(points[:n_old], known, seed)
        labels[strangers] = k + split(points[strangers], threshold, seed)
        labels = merge(points, _spread(walk, labels, n_old), k, threshold)
    labels = _spread(walk, labels, n_old)
    labels[strangers[labels[strangers] < k]] = -1
    return labels


def _mixing(points: Array, walk: Sparse, n_old: int) -> Array:
    """How often two steps from each new row end on an old row, relative to its nearest old rows.

    It is about 1 in a known class, however many rows of it the batch has, and about 0 in a new one.
    """
    share = walk @ (walk @ (np.arange(len(points)) < n_old))
    return share[n_old:] / (share[nearest(points[:n_old], _NEIGHBORS, points[n_old:])[0]].mean(axis=1) + 1e-9)


def _unabsorbed(points: Array, labels: Array, strangers: Array, n_new: int, seed: int) -> Array:
    """The strangers without the groups that an old cluster absorbs, which would waste a new one."""
    if len(strangers) <= _SMALLEST * n_new:
        return strangers
    k, pieces = labels.max() + 1, labels.copy()
    pieces[strangers] = k + clustered(points[strangers], n_new + 2, seed)
    left = strangers[merge(points, pieces, k, np.inf)[strangers] >= k]
    return left if len(left) >= _SMALLEST * n_new else strangers


def _spread(walk: Sparse, labels: Array, n_old: int, steps: int = 10) -> Array:
    """Each later row's label after a vote that spreads over the graph. No cluster empties."""
    start = one_hot(labels + 1).toarray()[:, 1:]
    votes = start
    for _ in range(steps):
        votes = 0.9 * (walk @ votes) + 0.1 * start
        votes[:n_old] = start[:n_old]
    voted = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)
    while len(emptied := np.setdiff1d(labels[labels >= 0], voted)):
        voted = np.where(np.isin(labels, emptied), labels, voted)
    return voted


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


def merge(points: Array, labels: Array, n_kept: int, threshold: float) -> Array:
    """Merge linked clusters, the strongest link first, and dissolve tiny ones. The first `n_kept` stay.

    More rows weaken every link, so a cluster is judged by as many rows as an old one would have.
    """
    judged = first_of_each(labels) & (labels >= 0)
    graph = expression_graph(points[judged])
    while labels.max() >= n_kept:
        link = np.tril(links(graph, labels[judged]))
        link[:n_kept] = 0
        link[:, :n_kept] /= _ABSORBED
        link[:, n_kept:] /= threshold
        sizes = np.bincount(labels[labels >= 0])
        smallest = max(_SMALLEST, np.median(sizes[:n_kept]) / 12)
        if link.max() >= 1:
            gone, into = np.unravel_index(link.argmax(), link.shape)
        elif sizes[n_kept:].min() < smallest:
            gone, into = n_kept + sizes[n_kept:].argmin(), np.intp(-1)
            keep = labels[judged] != gone
            graph, judged = graph[keep][:, keep], judged & (labels != gone)
        else:
            break
        labels = np.where(labels == gone, into, labels - (labels > gone))
    return labels
