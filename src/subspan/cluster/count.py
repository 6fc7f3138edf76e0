"""Choosing the number of clusters, and the coarser and finer levels that are worth a look."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from subspan import tuning
from subspan.arrays import Array, Sparse
from subspan.cluster.propose import directions
from subspan.cluster.space import SampleGraph
from subspan.graph.communities import agreement, contracted, leiden
from subspan.graph.cut import normalised_cuts
from subspan.graph.hierarchy import Hierarchy, hierarchy
from subspan.graph.spectral import degrees

MOST_CLUSTERS = 1000
_WARD_ROWS, _WARD_WEIGHT = 1000, 1.5


class Evidence(NamedTuple):
    """What speaks for one number of clusters."""

    n_clusters: int
    score: float
    """The largest is chosen."""
    stability: float
    """From 0 to 1, how well the different graphs agree on a partition of this size."""


def hierarchy_of(graph: Sparse, copies: Array, seed: int) -> Hierarchy:
    """Of a graph's small communities. The copies of a row count as edges that stay with it."""
    resolution = float(np.sqrt(copies.sum()))
    loops = sparse.diags_array(degrees(graph) * (1 - 1 / copies))
    return hierarchy(graph + loops, leiden(graph, resolution, seed), resolution)


def hierarchies(graph: SampleGraph, copies: Array, seed: int) -> tuple[Hierarchy, Hierarchy]:
    """Of the narrow graph and of the wide one."""
    trees = [hierarchy_of(one, copies, seed + place) for place, one in enumerate(graph.affinities)]
    return trees[0], trees[-1]


def weigh_counts(
    trees: Sequence[tuple[Hierarchy, Hierarchy]], graphs: Sequence[SampleGraph], n_rows: int, n_pieces: int
) -> list[Evidence]:
    """Score the number of pieces, and the best of the counts from 2 up in each third of an octave.

    The score adds how long a level lasts as the resolution grows, its modularity, and how well Ward's
    method on the rows bears it out. So a level that stands out sharply wins, and where none does, a
    coarse and even one.
    """
    from scipy.cluster.hierarchy import fcluster, ward

    counts = np.arange(2, min(max(_most(trees, n_rows), n_pieces), MOST_CLUSTERS) + 1)
    scores = np.mean([_sharpness(narrow, wide, counts) for narrow, wide in trees], axis=0)
    points = (directions(one.components[:_WARD_ROWS, :50]) for one in graphs[::-1] if not one.space.unsigned)
    wards, evidence = list(map(ward, points)), []
    if n_pieces > 2:
        # Between pieces there are no edges to tell which belong together, but there are distances.
        gaps = -np.diff(np.log(ward(graphs[-1].unwhitened[:_WARD_ROWS])[::-1, 2] + 1e-9))[: n_pieces - 2]
        scores[: len(gaps)] += tuning.MODULARITY_WEIGHT * gaps[: len(scores)]
    bands = np.where(counts == n_pieces, 0, np.ceil(3 * np.log2(counts)))
    for band in np.unique(bands):
        k = int(counts[best := np.where(bands == band, scores, -np.inf).argmax()])
        ours, theirs = ([pair[width].labels(k) for pair in trees[:2]] for width in (0, 1))
        stability = max(float(np.mean(list(map(agreement, ours, theirs[::-1])))), 0)
        stability = 1.0 if k <= n_pieces else stability
        others = cycle([fcluster(one, k, "maxclust") for one in wards])
        borne_out = list(map(agreement, (one[:_WARD_ROWS] for one in ours + theirs), others))
        # Small clumps bring any two methods halfway to agreement, so only a high one counts.
        evidence.append(
            Evidence(k, float(scores[best] + _WARD_WEIGHT * np.mean(borne_out or [0]) ** 3), stability)
        )
    return sorted(evidence)


def _most(trees: Sequence[tuple[Hierarchy, Hierarchy]], n_rows: int) -> int:
    """The largest count to consider. Only among very few distinct rows may each be a cluster."""
    distinct, leaves = len(trees[0][0].leaves), max(len(narrow.modularities) for narrow, _ in trees)
    return max(min(n_rows // tuning.SMALLEST_CLUSTER, leaves, max(distinct // 3, tuning.NEIGHBORS)), 2)


def _sharpness(narrow: Hierarchy, wide: Hierarchy, counts: Array) -> Array:
    modularity = wide.modularities[np.minimum(counts, len(wide.modularities)) - 1]
    return (
        _persistence(narrow, counts) + _persistence(wide, counts) / 2 + tuning.MODULARITY_WEIGHT * modularity
    )


def _persistence(tree: Hierarchy, counts: Array) -> Array:
    """The log of the range of resolutions over which each count is the best.

    Links far weaker than those of the finer levels are all as good as none.
    """
    floor = tuning.NEGLIGIBLE_LINK * tree.link(3 * counts) + 1e-4
    return np.log((tree.link(counts + 1) + floor) / (tree.link(counts) + floor))


def stands_out(evidence: Sequence[Evidence], beyond: int) -> bool:
    """Whether a count larger than `beyond` has a score that only a long-lasting level can reach."""
    return any(k > beyond and score > tuning.MODULARITY_WEIGHT + _WARD_WEIGHT for k, score, _ in evidence)


def without_halves(graph: Sparse, labels: Array) -> int:
    """The count once those clusters are joined whose boundary is far weaker than the others' are.

    Modularity halves a very large cluster before it parts two very small ones, however clean their gap.
    """
    between = contracted(graph, labels).toarray()
    volume = between.sum(axis=1) + 1e-30
    usual = np.median(1 - between.diagonal() / volume) + tuning.NEGLIGIBLE_LINK / 10
    return int(connected_components(normalised_cuts(between, volume) > usual / tuning.NEGLIGIBLE_LINK / 2)[0])


def best_counts(evidence: Sequence[Evidence], fewest: int) -> tuple[list[int], tuple[Evidence, ...]]:
    """Up to three counts, and the evidence with each score turned into its count's support, from 0 to 1.

    The first is at least `fewest`, and is the one nearest to all the counts that score about as well as the
    best: among near ties that is far steadier than the best itself. The others are the best of the rest.
    """
    counts, scores, _ = np.array(evidence).T
    allowed = counts >= fewest
    odds = softmax(np.where(allowed, scores / tuning.TEMPERATURE, -np.inf))
    nearness = np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts)
    support = np.square(nearness) @ odds
    places = [int(np.where(allowed, support, 0).argmax())]
    for place in np.argsort(-scores):
        if len(places) < 3 and scores[place] > 0 and nearness[place, places].max() <= 2 / 3:
            places.append(place)
    supported = tuple(one._replace(score=float(share)) for one, share in zip(evidence, support, strict=True))
    return counts[places].astype(int).tolist(), supported
