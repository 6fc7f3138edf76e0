"""Learning which views and columns matter from the classes that a user knows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.special import gammaln

from subspan import tuning
from subspan.arrays import Array, Sparse, one_hot, squared_norms
from subspan.cluster.classify import place_in_cluster
from subspan.cluster.embed import Embedding, embed_in_blocks
from subspan.cluster.ensemble import Ensemble
from subspan.cluster.latent import fit_factors
from subspan.cluster.likeness import NOISE, directions
from subspan.cluster.link import edge_weights, neighbor_count
from subspan.cluster.options import Options
from subspan.cluster.projection import Projection
from subspan.cluster.space import SampleGraph, Space, linked
from subspan.graph.communities import modularity
from subspan.graph.cut import cut
from subspan.graph.kmeans import kmeans
from subspan.graph.neighbors import nearest, neighbor_graph
from subspan.graph.spectral import renumbered
from subspan.views import Views, first_of_each_view

_ROWS, _EXAMPLES = 1500, 500
"""Enough to find a grouping in, and to judge it by."""
_IMPURITY = 0.25
"""A cluster's classes have a Dirichlet prior of this many rows, which expects one class to dominate."""
_SURPRISE = 2.0
"""The nats by which another grouping must explain the classes better."""
_EXPLAINED = 0.25
"""A grouping or a view that explains less than this share of what the best could is beside the point."""
_KEPT = 0.2
"""The share of a view's variance that stays with the directions which do not tell the classes apart."""
_DEPTH = 12
"""How many of the leading components may belong to stronger groupings."""
_ROUNDS = 5
"""Of self-training, which starts near its end."""


def taught(
    ensemble: Ensemble, counts: Sequence[int], views: Views, known: Array, options: Options
) -> Ensemble | None:
    """The samples linked again, in a space that brings out the grouping which the known classes follow.

    None unless that grouping explains them far better than the ensemble's partitions into `counts` do.
    """
    graph, n_classes = ensemble.graphs[0], known.max() + 1
    k = options.n_clusters or n_classes
    pilot = (known >= 0) & (place_in_cluster(known) < max(_EXAMPLES // n_classes, 2))
    pilot |= first_of_each_view(graph.embedding.mask, _ROWS)
    classes = known[pilot]
    # Twice the fit's own evidence, or with many known rows the smallest gain would look decisive.
    bar = 2 * max(0, *(_evidence(ensemble.partition(count)[pilot], classes) for count in counts)) + _SURPRISE
    if (most := _evidence(classes, classes)) <= bar:
        return None
    points, space = graph.embedding.subset(pilot), graph.space
    weighing = options.view_weights is None and len(views) > 1
    by_view = _view_graphs(points, space.unsigned, k) if weighing else []
    rivals = list(_of_views(by_view, points, classes, k, options.seed))
    if not space.unsigned:
        rivals += _of_columns(graph.components[pilot], classes, k, options.seed)
    if not rivals:
        return None
    evidence, labels = max(rivals, key=lambda rival: rival[0])
    if evidence <= max(bar, _EXPLAINED * most):
        return None

    projections, weights = space.projections, space.weights
    if weighing:
        weights = _supports(by_view, points, labels) ** 2
    if not space.unsigned:
        projections = tuple(
            map(_stretched, projections, points.parts, (labels[has] for has in points.mask.T))
        )
    embedding = embed_in_blocks(projections, views)
    factors = fit_factors(embedding, len(space.factors.loadings), options.seed)
    space = Space(projections, weights / weights.sum(), factors)
    graph = linked(space, embedding, graph.n_clusters, graph.matches.found.shape[1], ensemble.copies)
    return Ensemble([graph], ensemble.copies, ensemble.seed)


def reweighed(graph: SampleGraph, labels: Array, options: Options) -> SampleGraph:
    """The graph with little weight on views that say next to nothing of the labels."""
    if options.view_weights is not None or len(graph.space.weights) == 1:
        return graph
    pilot = first_of_each_view(graph.embedding.mask, _ROWS)
    points = graph.embedding.subset(pilot)
    support = _supports(_view_graphs(points, graph.space.unsigned, graph.n_clusters), points, labels[pilot])
    weights = graph.space.weights * np.minimum(support / (_EXPLAINED * support.max()), 1)
    return replace(graph, space=replace(graph.space, weights=weights / weights.sum()))


def _evidence(labels: Array, known: Array) -> float:
    """The log odds that the known classes follow these clusters, against their following nothing."""
    both, n_classes = (labels >= 0) & (known >= 0), known.max() + 1
    table = (one_hot(labels[both]).T @ one_hot(known[both], n_classes)).toarray().astype(float)
    shares = np.bincount(known[known >= 0]) / np.count_nonzero(known >= 0)
    prior = _IMPURITY * shares
    ours = (gammaln(table + prior) - gammaln(prior)).sum()
    ours -= (gammaln(table.sum(axis=1) + _IMPURITY) - gammaln(_IMPURITY)).sum()
    return float(ours - (table @ np.log(shares)).sum())


def _view_graphs(points: Embedding, unsigned: bool, k: int) -> list[Sparse]:
    found = [nearest(part, neighbor_count(len(part), k), absolute=unsigned)[0] for part in points.parts]
    return [neighbor_graph(one, edge_weights(one.shape[1], unsigned)) for one in found]


def _of_views(
    graphs: list[Sparse], points: Embedding, known: Array, k: int, seed: int
) -> Iterator[tuple[float, Array]]:
    """The clusters of each view alone, -1 where it is missing, and their evidence."""
    for graph, has in zip(graphs, points.mask.T, strict=False):
        if has.sum() > k:
            labels = np.full(len(known), -1)
            labels[has] = cut(graph, k, seed)
            yield _evidence(labels, known) - np.log(len(graphs)), labels


def _of_columns(components: Array, known: Array, k: int, seed: int) -> Iterator[tuple[float, Array]]:
    """The clusters of weaker components, and those of a linear rule, with their evidence.

    A grouping that is independent of the stronger ones has k - 1 principal components to itself.
    """
    starts = range(1, min(_DEPTH, components.shape[1] - k + 2))
    tries = np.log(len(starts) + 1)
    for start in starts:
        labels = kmeans(components[:, start : start + k - 1], k, seed, starts=1)
        labels = _self_trained(components[:, : _DEPTH + k], labels)
        yield _evidence(labels, known) - tries, labels
    # The rule has seen the known rows, so each of those is judged by the rule that the others give.
    rows, given = directions(components), known >= 0
    kernel, targets = rows @ rows[given].T + 1, one_hot(known[given]).toarray()
    inverse = np.linalg.inv(kernel[given] + NOISE * np.eye(len(targets)))
    labels = (kernel @ (inverse @ targets)).argmax(axis=1)
    labels[given] = (targets - inverse @ targets / inverse.diagonal()[:, None]).argmax(axis=1)
    yield _evidence(labels, known) - tries, _self_trained(components, np.where(given, known, labels))


def _discriminants(rows: Array, labels: Array) -> Array:
    """Fisher's directions, along which a class has unit variance."""
    members = one_hot(renumbered(labels))
    rows = rows - rows.mean(axis=0, dtype=np.float64)
    means = members @ (members.T @ rows / members.sum(axis=0)[:, None])
    within, d = (rows - means).T @ (rows - means) / len(rows), rows.shape[1]
    within += (tuning.SHRINKAGE * np.trace(within) / d + 1e-6) * np.eye(d)
    return linalg.eigh(means.T @ means, within)[1][:, ::-1][:, : members.shape[1] - 1]


def _self_trained(rows: Array, labels: Array) -> Array:
    """k-means in turns with discriminant analysis, which ignores whatever varies inside the clusters."""
    for _ in range(_ROUNDS):
        points, members = rows @ _discriminants(rows, labels), one_hot(renumbered(labels))
        centres = members.T @ points / members.sum(axis=0)[:, None]
        labels = (points @ centres.T - squared_norms(centres) / 2).argmax(axis=1)
    return labels


def _supports(graphs: list[Sparse], points: Embedding, labels: Array) -> Array:
    """How well each view's graph follows the labels, among the rows that have one. It stays above zero."""
    supports = np.full(len(graphs), 0.01, np.float32)
    for v, graph in enumerate(graphs):
        mine = labels[points.mask[:, v]]
        if len(rows := np.flatnonzero(mine >= 0)):
            supports[v] = max(modularity(graph[rows][:, rows], mine[rows]), supports[v])
    return supports


def _stretched(projection: Projection, part: Array, labels: Array) -> Projection:
    """The projection with most of its variance along the discriminants. A typical row keeps its length."""
    rows, labels = part[labels >= 0, : len(projection.gains)], labels[labels >= 0]
    if rows.size == 0 or np.ptp(labels) == 0:
        return projection
    axes = _discriminants(rows, labels)
    gain = (1 - _KEPT) * rows.var(axis=0).sum() / max((rows @ axes).var(axis=0).sum(), 1e-12)
    values, vectors = np.linalg.eigh(_KEPT * np.eye(len(axes)) + gain * axes @ axes.T)
    basis = ((projection.axes * projection.gains) @ vectors).astype(np.float32)
    # In the few dimensions that now matter, a row's length counts.
    return replace(projection, axes=basis, gains=np.sqrt(values).astype(np.float32), radial_power=1.0)
