"""The default method on samples in memory: choose lenses, weigh and fuse the views, choose k, and cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from subspan.arrays import Array, Sparse, one_hot
from subspan.blocks import map_blocks
from subspan.graph.choose_k import cohesion, evidence_for_k, smooth_signals
from subspan.graph.cut import cut
from subspan.graph.moves import contracted
from subspan.graph.spectral import renumbered
from subspan.multiview.fusion import Fused, fuse, neighbor_count, summed, view_gaps, view_graphs, view_weights
from subspan.multiview.latent import Factors, fit_factors
from subspan.multiview.lens import Lens, fit_lens
from subspan.multiview.points import Points, look, look_in_blocks
from subspan.records import record
from subspan.views import Views

_PILOT_ROWS, _PILOT_ROWS_FOR_K = 2500, 5000
_CLEAR_LEAD = 0.15


@record("space")
class Space:
    """How a model compares samples."""

    lenses: tuple[Lens, ...]
    weights: Array
    factors: Factors

    @property
    def expressive(self) -> bool:
        return self.lenses[0].expressive

    def embed(self, views: Views) -> Array:
        return self.factors.embed(look(self.lenses, views), self.weights)


@dataclass(frozen=True, eq=False)
class Layout:
    """Samples placed in a space, with the graph that joins them."""

    space: Space
    points: Points
    fused: Fused


@dataclass(frozen=True, eq=False)
class Consensus:
    layout: Layout
    labels: Array
    """From 0, the largest cluster first."""
    evidence: dict[int, float]
    """The score of each k considered; empty when k was given."""


@dataclass(frozen=True, eq=False)
class _Reading:
    """Samples through one kind of lens."""

    lenses: tuple[Lens, ...]
    points: Points
    graphs: list[Sparse]
    count: int

    @classmethod
    def of(cls, lenses: tuple[Lens, ...], points: Points, k: int) -> "_Reading":
        count = neighbor_count(len(points), k)
        return cls(lenses, points, view_graphs(points, lenses[0].expressive, count), count)

    def weights(self, gaps: Array) -> Array:
        return view_weights(self.points, self.graphs, gaps, self.lenses[0].expressive)

    def layout(self, weights: Array, k: int, seed: int) -> Layout:
        space = Space(self.lenses, weights, fit_factors(self.points, int(np.clip(2 * k, 40, 100)), seed))
        fused = fuse(self.points, self.graphs, weights, space.factors, space.expressive, self.count)
        return Layout(space, self.points, fused)


def _read(views: Views, recipes: Sequence[str], expressive: bool, seed: int, rows: Array, k: int) -> _Reading:
    def fit(v: int) -> Lens:
        return fit_lens(views.views[v], recipes[v], expressive, k, seed)

    lenses = tuple(map_blocks(fit, range(len(views))))
    return _Reading.of(lenses, look_in_blocks(lenses, views.subset(rows)), k)


def lay_out(views: Views, recipes: Sequence[str], like: Space, k: int, seed: int) -> Layout:
    """Learn a space afresh from these samples, with the kind of lens and the view weights of another."""
    return _read(views, recipes, like.expressive, seed, np.arange(views.n_samples), k).layout(
        like.weights, k, seed
    )


def _pilot(views: Views, size: int) -> Array:
    """The first samples, and the first few of each view, however rare it is."""
    mask = views.mask
    return np.flatnonzero((np.arange(len(mask)) < size) | (mask & (mask.cumsum(axis=0) <= 200)).any(axis=1))


def _first_guess(n_samples: int) -> int:
    return 1 + int(np.sqrt(n_samples) / 2)


def clearest_view(views: Views, n_clusters: int | None, seed: int) -> int:
    """Of several descriptions of the same images, the one whose self-expression graph cuts most cleanly."""
    k = min(n_clusters or _first_guess(views.n_samples), views.n_samples)
    reading = _read(views, ["image"] * len(views), True, seed, np.arange(views.n_samples), k)
    leaks = []
    for graph in reading.graphs:
        between = contracted(graph, cut(graph, min(max(k, 2), graph.shape[0]), seed))
        leaks.append(1 - between.trace() / max(between.sum(), 1e-9))
    return int(np.argmin(leaks))


def find_clusters(views: Views, recipes: Sequence[str], n_clusters: int | None, seed: int) -> Consensus:
    """Cluster distinct samples that are in canonical order; with `n_clusters` None, choose it too.

    All choices are made on a pilot, the first few thousand samples.
    """
    pilot = _pilot(views, _PILOT_ROWS_FOR_K if n_clusters is None else max(_PILOT_ROWS, 8 * n_clusters))
    k = n_clusters or _first_guess(len(pilot))
    kinds = [True] if set(recipes) == {"image"} else [False, True]
    readings = [_read(views, recipes, expressive, seed, pilot, k) for expressive in kinds]
    reading, layout = _better_layout(readings, k, seed)
    evidence: dict[int, float] = {}
    if n_clusters is None:
        # Lens and weights depend on k and k on them, so each is chosen twice.
        k, evidence = _choose_k(reading, layout, seed)
        if k > 1 and len(readings) > 1:
            reading, layout = _better_layout(readings, k, seed)
            k, evidence = _choose_k(reading, layout, seed)
    if len(pilot) < views.n_samples:
        whole = _Reading.of(reading.lenses, look_in_blocks(reading.lenses, views), k)
        layout = whole.layout(layout.space.weights, k, seed)
    labels = _partition(layout, k, seed)
    by_size = np.lexsort((np.unique(labels, return_index=True)[1], -np.bincount(labels)))
    return Consensus(layout, np.argsort(by_size)[labels], evidence)


def _better_layout(readings: list[_Reading], k: int, seed: int) -> tuple[_Reading, Layout]:
    """The first reading, unless the second has a clearer view and clusters about as cohesive or more."""
    gaps = [view_gaps(reading.graphs, k, seed) for reading in readings]
    lead = np.log((gaps[-1].max() + 0.05) / (gaps[0].max() + 0.05))
    if 0 < lead < 0.7:
        lead += (_cohesion(readings[1], gaps[1], k, seed) - _cohesion(readings[0], gaps[0], k, seed)) / 2
    better = int(lead > _CLEAR_LEAD)
    return readings[better], readings[better].layout(readings[better].weights(gaps[better]), k, seed)


def _cohesion(reading: _Reading, gaps: Array, k: int, seed: int) -> float:
    """How cohesive k clusters are in the sum of the graphs, where the clearest views all but decide."""
    graph = summed(reading.graphs, reading.points.mask, (gaps / max(gaps.max(), 1e-9)) ** 4 + 1e-3)
    return cohesion(graph, cut(graph, k, seed), smooth_signals(graph, np.random.default_rng(seed))).score


def _choose_k(reading: _Reading, layout: Layout, seed: int) -> tuple[int, dict[int, float]]:
    blank = _Reading.of(reading.lenses, _without_clusters(reading, seed), 1)
    reference = blank.layout(layout.space.weights, 1, seed)
    evidence = evidence_for_k(layout.fused.graph, reference.fused.graph, seed)
    return max(evidence, key=evidence.__getitem__), evidence


def _without_clusters(reading: _Reading, seed: int) -> Points:
    """One Gaussian cloud with the samples' covariance, within and across views, and their gaps."""
    mask = reading.points.mask
    flat = Points(tuple(map(Lens.off_sphere, reading.lenses, reading.points.parts)), mask)
    completed = np.where(flat.per_column(mask), flat.padded(), fit_factors(flat, 40, seed).generate(flat))
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(completed.T, bias=True)))
    draws = np.random.default_rng(seed).standard_normal(completed.shape) * np.sqrt(np.abs(values)) @ vectors.T
    draws = (draws + completed.mean(axis=0)).astype(np.float32)
    parts = (
        lens.on_sphere(draws[has, at])
        for lens, has, at in zip(reading.lenses, mask.T, flat.columns, strict=True)
    )
    return Points(tuple(parts), mask)


def _partition(layout: Layout, k: int, seed: int) -> Array:
    """A graph in more than k pieces cannot say which belong together; Ward's criterion on the points can."""
    n_pieces, pieces = connected_components(layout.fused.graph, directed=False)
    if n_pieces <= k:
        return cut(layout.fused.graph, k, seed)
    sizes = np.bincount(pieces).astype(float)
    weighted = layout.fused.completed * np.sqrt(layout.points.per_column(layout.space.weights))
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
