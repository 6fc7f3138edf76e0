"""The default method on samples in memory: choose projections, weigh and fuse the views, choose k, and cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from subspan.arrays import Array, by_size, one_hot
from subspan.cluster.count import Evidence
from subspan.cluster.embed import Embedding, embed_in_blocks
from subspan.cluster.known import with_known
from subspan.cluster.latent import fit_factors
from subspan.cluster.link import (
    VARIED,
    best_matches,
    distinct_share,
    summed,
    view_gaps,
)
from subspan.cluster.options import Options
from subspan.cluster.projection import Projection
from subspan.cluster.space import Reading, SampleGraph, read_through
from subspan.graph.choose_k import Neighborhoods, evidence_for_k
from subspan.graph.cut import MOST_SPECTRAL_CLUSTERS, cut, cut_share, modularity
from subspan.graph.spectral import renumbered
from subspan.metrics import accuracy
from subspan.views import Views, first_of_each_view

_PILOT_ROWS, _PILOT_ROWS_FOR_K = 2500, 5000
_CLEAR_LEAD = 1.14
_PROBES = 400
_FEWEST_COLUMNS_TO_EXPRESS = 8


@dataclass(frozen=True, eq=False)
class Clustering:
    graph: SampleGraph
    levels: tuple[Array, ...]
    """Up to three partitions with different counts, the chosen one first. Labels run from 0, by size."""
    evidence: tuple[Evidence, ...]
    """For each count considered; empty when the count was given."""

    @property
    def labels(self) -> Array:
        return self.levels[0]


def _pilot(views: Views, size: int) -> Array:
    """The first samples, and the first few of each view, however rare it is."""
    mask = views.mask
    return np.flatnonzero((np.arange(len(mask)) < size) | first_of_each_view(mask, 200))


def _first_guess(n_samples: int) -> int:
    return 1 + int(np.sqrt(n_samples) / 2)


def clearest_view(views: Views, n_clusters: int | None, seed: int) -> int:
    """Of several descriptions of the same images, the one whose self-expression graph cuts most cleanly."""
    k = min(n_clusters or _first_guess(views.n_samples), views.n_samples)
    reading = read_through(views, ["image"] * len(views), True, seed, np.arange(views.n_samples), k)
    k = min(max(k, 2), views.n_samples)
    return int(np.argmin([cut_share(graph, cut(graph, k, seed)) for graph in reading.graphs]))


def find_clusters(
    views: Views,
    recipes: Sequence[str],
    options: Options,
    copies: Array | None = None,
    known: Array | None = None,
) -> Clustering:
    """Cluster distinct samples that are in canonical order; with `n_clusters` None, choose it too.

    All choices are made on a pilot, the first few thousand samples. `copies` says how often each sample
    came, and `known` gives its class, from 0, or -1. Rows of a known class get one cluster of their own.
    """
    n_clusters, seed = options.n_clusters, options.seed
    pilot = _pilot(views, _PILOT_ROWS_FOR_K if n_clusters is None else max(_PILOT_ROWS, 8 * n_clusters))
    k = n_clusters or _first_guess(len(pilot))
    # Self-expression sees only directions, and a few columns have too few of them.
    narrow = max(view.row_shape[0] for view in views) < _FEWEST_COLUMNS_TO_EXPRESS
    kinds = [False] if narrow else [True] if set(recipes) == {"image"} else [False, True]
    kinds = kinds if options.geometry is None else [options.geometry == "subspaces"]
    readings = [read_through(views, recipes, expressive, seed, pilot, k) for expressive in kinds]
    most = min(n_clusters or 2 * k, MOST_SPECTRAL_CLUSTERS)
    gaps = [view_gaps(one.graphs, most, seed) for one in readings]
    choice = int(len(readings) > 1 and _expression_leads(readings, gaps, n_clusters and most, seed))
    reading, gap = readings[choice], gaps[choice]
    evidence: dict[int, float] = {}
    if n_clusters is None:
        evidence = _choose_k(
            reading, reading.weights(gap.max(axis=0) if choice else gap.mean(axis=0)), k, seed
        )
        k = max(evidence, key=evidence.__getitem__)
    weights = reading.weights(gap[min(k, len(gap) - 1)])
    weights = weights if options.view_weights is None else options.view_weights
    if len(pilot) < views.n_samples:
        reading = Reading.of(reading.projections, embed_in_blocks(reading.projections, views), k)
    layout = reading.layout(weights, k, seed)
    labels = _partition(layout, k, seed)
    if known is not None:
        labels = with_known(layout, labels, known)
    rows = tuple(Evidence(count, score, 1.0) for count, score in sorted(evidence.items()))
    return Clustering(layout, (by_size(labels),), rows)


def _expression_leads(readings: list[Reading], gaps: list[Array], k: int | None, seed: int) -> bool:
    """Whether self-expression has the clearly clearest view, by real clusters and not by a few stray rows.

    With k unknown, the two are compared where self-expression has its widest eigengap. Discrete views,
    whose clumps give wide gaps under any projection, have no say.
    """
    varied = [distinct_share(part) > VARIED for part in readings[0].points.parts]
    gaps = [gap * varied for gap in gaps]
    k = k or int(gaps[1].max(axis=1).argmax())
    lead = (gaps[1][k].max() + 0.05) / (gaps[0][k].max() + 0.05)
    # An eigengap rests on few eigenvalues when k is small, and then needs a wider lead.
    if lead < _CLEAR_LEAD + 3 / max(k, 2) ** 2:
        return False
    graphs = [
        summed(one.graphs, one.points.mask, (gap[k] / (gap[k].max() + 1e-9)) ** 4 + 1e-3)
        for one, gap in zip(readings, gaps, strict=True)
    ]
    k = max(k, 2)
    expressed = cut(graphs[1], k, seed)
    if lead > 2 * _CLEAR_LEAD and modularity(graphs[1], expressed) > 0.85 * (1 - 1 / k):
        return True
    near = cut(graphs[0], k, seed)
    # Where both find much the same about as cleanly, neighbours do better: they complete the missing views.
    cleaner = cut_share(graphs[1], expressed) < 0.6 * cut_share(graphs[0], near)
    differs = cleaner or lead > 2 * _CLEAR_LEAD or accuracy(near, expressed) < 0.75
    return differs and modularity(graphs[1], expressed) > modularity(graphs[0], near) - 0.03


def _choose_k(reading: Reading, weights: Array, guess: int, seed: int) -> dict[int, float]:
    def neighborhoods(one: Reading) -> Neighborhoods:
        layout = one.layout(weights, 1, seed)
        rows, n = layout.completed, len(one.points)
        probes = np.arange(0, n, 1 + n // _PROBES)
        ranked = best_matches(rows, rows[probes], one.points, weights, layout.space.expressive, n)[0]
        # A row with guessed views need not be its own best match.
        others = ranked[ranked != probes[:, None]].reshape(len(probes), n - 1)
        return Neighborhoods(layout.affinity, np.column_stack([probes, others]))

    blank = Reading.of(reading.projections, _without_clusters(reading, seed), guess)
    return evidence_for_k(neighborhoods(reading), neighborhoods(blank), seed)


def _without_clusters(reading: Reading, seed: int) -> Embedding:
    """One Gaussian cloud with the samples' covariance, within and across views, and their gaps."""
    mask, rng = reading.points.mask, np.random.default_rng(seed)
    flat = Embedding(tuple(map(Projection.off_sphere, reading.projections, reading.points.parts)), mask)
    completed = np.where(flat.per_column(mask), flat.padded(), fit_factors(flat, 40, seed).generate(flat))
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(completed.T, bias=True)))
    draws = rng.standard_normal(completed.shape) * np.sqrt(np.abs(values)) @ vectors.T
    draws = (draws + completed.mean(axis=0)).astype(np.float32)
    parts = (
        # No Gaussian has the clumps of a discrete view; its own rows, dealt out at random, do.
        projection.on_sphere(draws[has, at]) if distinct_share(part) > VARIED else rng.permutation(part)
        for projection, part, has, at in zip(
            reading.projections, reading.points.parts, mask.T, flat.columns, strict=True
        )
    )
    return Embedding(tuple(parts), mask)


def _partition(layout: SampleGraph, k: int, seed: int) -> Array:
    """A graph in more than k pieces cannot say which belong together; Ward's criterion on the points can."""
    n_pieces, pieces = connected_components(layout.affinity, directed=False)
    if n_pieces <= k:
        return cut(layout.affinity, k, seed)
    sizes = np.bincount(pieces).astype(float)
    weighted = layout.completed * np.sqrt(layout.embedding.per_column(layout.space.weights))
    centres, leader = (one_hot(pieces).T @ weighted) / sizes[:, None], np.arange(n_pieces)
    gram = centres @ centres.T
    for _ in range(n_pieces - k):
        alive = np.unique(leader)
        some, size = gram[np.ix_(alive, alive)], sizes[alive]
        costs = (some.diagonal() + some.diagonal()[:, None] - 2 * some) / (1 / size + 1 / size[:, None])
        np.fill_diagonal(costs, np.inf)
        a, b = alive[list(divmod(costs.argmin(), len(alive)))]
        centres[a] = np.average(centres[[a, b]], axis=0, weights=sizes[[a, b]])
        gram[a] = gram[:, a] = centres @ centres[a]
        sizes[a] += sizes[b]
        leader[leader == b] = a
    return renumbered(leader)[pieces]
