"""How alike samples are by all that a fit has found, and regression of classes on that."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from subspan import tuning
from subspan.arrays import Array, Sparse, one_hot, unit_rows
from subspan.blocks import map_blocks, row_blocks
from subspan.cluster.count import hierarchy_of
from subspan.cluster.space import SampleGraph
from subspan.graph.communities import cut_share
from subspan.graph.spectral import degrees

NOISE = 0.2
"""The variance of a known class that likeness leaves unexplained, where a sample's own likeness is one."""
_STEPS = 8
"""Enough steps along the graph to cross a clump, and too few to leave a cluster."""


def described(
    graphs: Sequence[SampleGraph], partition: Array, candidates: Sequence[Array], detail: float = 1
) -> Array:
    """Unit rows that join each sample's place, that of its surroundings, and the clusters it is in.

    The sample's own place counts twice, since nothing else can divide what the graph holds together.
    `detail` multiplies the weight of the places against that of the clusters.
    """
    own = [_coordinates(graph) for graph in graphs]
    doubt = detail * vagueness(graphs[0].affinity, partition)
    groups = [
        (2 * doubt, [directions(rows) for rows in own]),
        (doubt, [directions(rows) for rows in map(_smoothed, own, graphs)]),
        (1, [one_hot(partition).toarray()]),
        (1, [one_hot(labels).toarray() for labels in candidates]),
    ]
    parts = [part * (weight / len(group)) ** 0.5 for weight, group in groups for part in group]
    return unit_rows(np.hstack(parts, dtype=np.float32))


def vagueness(affinity: Sparse, labels: Array) -> float:
    """Near zero if the graph bears the clusters out so clearly that little else counts; at most one."""
    return min(cut_share(affinity, labels) / tuning.DECISIVENESS + 0.05, 1)


def finer(graph: SampleGraph, copies: Array, seed: int) -> list[Array]:
    """Partitions into two, four and eight times as many clusters as the graph is meant for."""
    tree = hierarchy_of(graph.affinity, copies, seed)
    return [tree.labels(times * graph.n_clusters) for times in (2, 4, 8)]


def directions(rows: Array) -> Array:
    return unit_rows(rows - rows.mean(axis=0))


def walk(affinity: Sparse) -> Sparse:
    """The matrix that averages over each sample's neighbours."""
    return sparse.diags_array(1 / degrees(affinity)) @ affinity


def _coordinates(graph: SampleGraph) -> Array:
    """Where signs mean nothing, a sample is placed by how much it helps to express some of the others."""
    if not graph.space.unsigned:
        return graph.components
    parts = (graph.completed[:, columns] for columns in graph.embedding.columns)
    landmarks = max(tuning.AXES, 5 * graph.n_clusters)
    squares = [np.square(part @ part[:landmarks].T) for part in parts]
    return np.sqrt(np.average(squares, axis=0, weights=graph.space.weights))


def _smoothed(rows: Array, graph: SampleGraph) -> Array:
    step = walk(graph.affinity).astype(np.float32)
    for _ in range(_STEPS):
        rows = step @ rows
    return rows


def likeness(rows: Array, others: Array) -> Array:
    """A Gaussian kernel of unit rows, so wide that a few examples see it as linear."""
    return np.exp((rows @ others.T - 1) / 2)


def class_scores(rows: Array, examples: Array, classes: Array, noise: Array) -> Array:
    """(n, k) the mean of a Gaussian process for each class's indicator, given each example's noise."""
    targets = one_hot(classes).toarray() - 1 / (classes.max() + 1)
    kernel = likeness(examples, examples).astype(np.float64) + np.diag(noise)
    weights = linalg.solve(kernel, targets, assume_a="pos").astype(np.float32)
    blocks = row_blocks(len(rows), len(examples))
    return np.vstack(list(map_blocks(lambda block: likeness(rows[block], examples) @ weights, blocks)))
