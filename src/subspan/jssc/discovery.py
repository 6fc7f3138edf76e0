"""Finding the classes of a batch that the old rows lack, and how many there are."""

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.cluster.classify import place_in_cluster
from subspan.graph.cut import cut
from subspan.graph.neighbors import nearest, neighbor_graph
from subspan.stream import births
from subspan.stream.neighborhoods import Neighborhoods
from subspan.stream.tuning import FALSE_ALARMS, NEIGHBORS

MEMORY = 200
"""The most rows that the model keeps of a cluster."""
_NEIGHBORS = 8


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

    The default method's test tells which rows are new and, unless `n_new` does, how many classes they are.
    New clusters are numbered after the known ones.
    """
    old, arrived = points[: len(known)], points[len(known) :]
    closest, likeness = (found[:, 0] for found in nearest(old, 1, arrived))
    odd = likeness < np.quantile(nearest(old, 1)[1], FALSE_ALARMS) if len(old) > 1 else np.ones(len(arrived), bool)
    # In a flood of one class, its few remembered rows would be nobody's neighbours.
    guesses = known[closest]
    quotas = np.maximum(2 * np.bincount(known)[guesses], n_new or 0)
    judged = np.append(np.ones(len(old), bool), odd | (place_in_cluster(guesses) < quotas))
    pinned = np.append(known, np.full(len(arrived), -1))
    around = Neighborhoods.of(*nearest(points[judged], NEIGHBORS), pinned[judged])
    found = births.discover(around, n_new, seed, births.Clues(np.append(known, guesses)[judged]))
    places = np.cumsum(judged) - 1
    places[~judged] = nearest(points[judged], 1, points[~judged])[0][:, 0]
    return found.labels[places], np.append(np.zeros(len(old), bool), odd) & ~found.explained[places]
