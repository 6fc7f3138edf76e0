"""Linking each sample to those that match it best."""

from dataclasses import dataclass

import numpy as np

from subspan import tuning
from subspan.arrays import Array, Sparse
from subspan.cluster.embed import Embedding
from subspan.graph.neighbors import by_rank, nearest, neighbor_graph


@dataclass(frozen=True, eq=False)
class Matches:
    """Each sample's best matches, from which graphs of any width up to theirs are made."""

    found: Array
    """(n, m) the best first."""
    pull: Array
    """(n, m) zero for a match across a gap, and larger between rows that came many times."""
    unsigned: bool

    def graph(self, count: int) -> Sparse:
        """Beyond the narrow graph's neighbours, every third stands for three, which halves the work."""
        weights = edge_weights(min(count, self.found.shape[1]), self.unsigned)
        ranks = np.r_[: min(len(weights), tuning.NEIGHBORS), tuning.NEIGHBORS : len(weights) : 3]
        graph = neighbor_graph(self.found[:, ranks], self.pull[:, ranks] * np.add.reduceat(weights, ranks))
        graph.eliminate_zeros()
        return graph


def neighbor_count(n_samples: int, n_clusters: int) -> int:
    return int(np.clip(round(1.2 * n_samples / n_clusters), 2, tuning.NEIGHBORS))


def edge_weights(count: int, unsigned: bool) -> Array:
    """Coefficients fall off faster than similarities do, and so do their edges."""
    return by_rank(count, 1 if unsigned else 2)


def best_matches(
    known: Array,
    asked: Array,
    points: Embedding,
    weights: Array,
    unsigned: bool,
    count: int,
    others: bool = False,
) -> tuple[Array, Array]:
    """For each asked row, the most similar known rows; `weights` holds a weight per asked row and view."""
    queries = asked * points.per_column(np.sqrt(weights) if unsigned else weights)
    return nearest(known, count, queries.astype(np.float32, copy=False), unsigned, others, points.columns)


def link(
    embedding: Embedding, completed: Array, weights: Array, unsigned: bool, count: int, copies: Array
) -> Matches:
    """Each sample's `count` best matches, judged mainly by the views that it has."""
    trust = np.where(embedding.mask, weights, tuning.TRUST_IN_GUESSES * weights)
    found, scores = best_matches(completed, completed, embedding, trust, unsigned, count, others=True)
    own = sum(np.square(completed[:, at]).sum(axis=1) * trust[:, v] for v, at in enumerate(embedding.columns))
    distances = np.sqrt(np.maximum(1 - scores / np.maximum(own, 1e-30)[:, None], 0))
    return Matches(found, ~_across_gaps(distances) * copies[found] * np.sqrt(copies[:, None]), unsigned)


def _across_gaps(distances: Array) -> Array:
    """Which edges are far longer both than is usual at their rank and than those to a row's closest mates.

    Without them a small far group is a piece of the graph, while a lone outlier or a tight clump is not.
    """
    usual, long = np.quantile(distances[: tuning.PILOT_ROWS], [0.5, 0.75], axis=0)
    closest = distances[:, : tuning.SMALLEST_CLUSTER - 1].max(axis=1, initial=0)[:, None]
    return distances > np.maximum(usual, closest) + tuning.GAP * np.maximum(long - usual, 2e-3)
