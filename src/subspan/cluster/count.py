"""Choosing the number of clusters, and the coarser and finer levels that are worth a look."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from subspan import tuning
from subspan.arrays import Array, Sparse
from subspan.graph.communities import agreement, leiden
from subspan.graph.hierarchy import Hierarchy, hierarchy
from subspan.graph.spectral import degrees

MOST_CLUSTERS = 1000
_WARD_ROWS = 1000


class Evidence(NamedTuple):
    """What speaks for one number of clusters."""

    n_clusters: int
    score: float
    """The largest is chosen."""
    stability: float
    """From 0 to 1, how well the different graphs agree on a partition of this size."""


def hierarchy_of(graph: Sparse, copies: Array, seed: int) -> Hierarchy:
    """Of a graph's small communities. The copies of a row count as edges that stay with it."""
    leaves = leiden(graph, np.sqrt(copies.sum()), seed)
    return hierarchy(graph + sparse.diags_array(degrees(graph) * (1 - 1 / copies)), leaves)


def weigh_counts(
    narrow: Sequence[Hierarchy], wide: Sequence[Hierarchy], points: Sequence[Array], n_rows: int
) -> tuple[Evidence, ...]:
    """Score the counts from 2 up: a level that stands out sharply wins, and where none does, a coarse one.

    The score adds how long a level lasts as the resolution grows, its modularity, and how well Ward's
    method on the `points` bears it out. Only the best count in each third of an octave gets that far.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    trees = [*narrow, *wide]
    most = min(n_rows // tuning.SMALLEST_CLUSTER, MOST_CLUSTERS, max(len(tree.modularities) for tree in trees))
    counts = np.arange(2, max(most, 2) + 1)
    scores = np.mean([_persistence(tree, counts) for tree in narrow], axis=0)
    for tree in wide:
        modularity = tree.modularities[np.minimum(counts, len(tree.modularities)) - 1]
        scores += (_persistence(tree, counts) / 2 + tuning.MODULARITY_WEIGHT * modularity) / len(wide)
    bands, wards, evidence = np.ceil(3 * np.log2(counts)), [ward(some[:_WARD_ROWS]) for some in points], []
    for band in np.unique(bands):
        k = int(counts[best := np.where(bands == band, scores, -np.inf).argmax()])
        levels = [tree.labels(k) for tree in trees]
        theirs = [fcluster(one, k, "maxclust") for one in wards]
        borne_out = [agreement(one[:_WARD_ROWS], other) for one in levels for other in theirs] or [0]
        stability = np.mean([agreement(*pair) for pair in combinations(levels, 2)])
        evidence.append(Evidence(k, float(scores[best] + tuning.X["aw"]*np.mean(borne_out)), float(max(stability, 0))))
    return tuple(evidence)


def _persistence(tree: Hierarchy, counts: Array) -> Array:
    """The log of the range of resolutions over which each count is the best.

    Links far weaker than those of the finer levels are all as good as none.
    """
    floor = tuning.NEGLIGIBLE_LINK * tree.link(3 * counts) + 1e-4
    return np.log((tree.link(counts + 1) + floor) / (tree.link(counts) + floor))


def best_counts(evidence: Sequence[Evidence]) -> list[int]:
    """Up to three counts, the best first, each at least half as large again as any smaller one."""
    counts: list[int] = []
    for k, score, _ in sorted(evidence, key=lambda one: -one.score):
        if (score > 0 or not counts) and all(2 * max(k, other) >= 3 * min(k, other) for other in counts):
            counts.append(k)
    return counts[:3]
