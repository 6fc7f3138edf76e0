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
    is_old, guesses, novelty = _first_look(points, known)
    # In a flood of one class, its few remembered rows would be nobody's neighbours.
    sampled = place_in_cluster(guesses) < 3 * np.bincount(known)[guesses] + (n_new or 0)
    judged = sampled | (novelty > 1)
    around = Neighborhoods.of(*nearest(points[judged], NEIGHBORS), np.where(is_old, guesses, -1)[judged])
    clues = births.Clues(guesses[judged], novelty[judged], exposure=1.0 * ~sampled[judged])
    found = births.discover(around, n_new, seed, clues)
    places = np.cumsum(judged) - 1
    places[~judged] = nearest(points[judged], 1, points[~judged])[0][:, 0]
    return found.labels[places], (novelty > 1) & ~found.explained[places]


def _first_look(points: Array, known: Array) -> tuple[Array, Array, Array]:
    """Whether each row is old, the nearest old row's label, and its distance, which is 1 at their fringe."""
    old, arrived = points[: len(known)], points[len(known) :]
    closest, likeness = (found[:, 0] for found in nearest(old, 1, arrived))
    fringe = np.quantile(1 - nearest(old, 1)[1], 1 - FALSE_ALARMS) if len(old) > 1 else 1
    novelty = np.append(np.zeros(len(old)), (1 - likeness) / max(fringe, 1e-6))
    return np.arange(len(points)) < len(old), np.append(known, known[closest]), novelty
