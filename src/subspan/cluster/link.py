"""One graph from several views with gaps."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse, unit_rows
from subspan.blocks import map_blocks
from subspan.cluster.embed import Embedding
from subspan.cluster.latent import Factors
from subspan.graph.neighbors import by_rank, nearest, neighbor_graph
from subspan.graph.spectral import eigengaps
from subspan.views.identity import row_digests

_LATENT_SHARE = 0.5
"""A missing view is this much the latent's guess; the rest is the mean of the sample's neighbours."""
_TRUST_IN_GUESSES = 0.3
_NEIGHBORS = 12
VARIED = 0.9
"""A view with a smaller share of distinct rows counts as discrete."""


@dataclass(frozen=True, eq=False)
class Fused:
    graph: Sparse
    completed: Array
    """The views side by side, with guesses for those that are missing."""


def neighbor_count(n_samples: int, n_clusters: int) -> int:
    return int(np.clip(round(1.2 * n_samples / n_clusters), 2, _NEIGHBORS))


def edge_weights(count: int, expressive: bool) -> Array:
    """Coefficients fall off faster than similarities do, and so do their edges."""
    return by_rank(count, 1 if expressive else 2)


def view_graphs(points: Embedding, expressive: bool, count: int) -> list[Sparse]:
    """Per view, the graph of the samples that have it: nearest neighbours, or largest coefficients."""

    def graph(part: Array) -> Sparse:
        if len(part) == 0:
            return sparse.csr_array((0, 0))
        found = nearest(_untied(part), (count + 1) // 2, absolute=expressive)[0]
        return neighbor_graph(found, by_rank(found.shape[1], 1))

    return list(map_blocks(graph, points.parts))


def distinct_share(part: Array) -> float:
    return len(np.unique(row_digests(part.round(4)))) / max(len(part), 1)


def _untied(part: Array) -> Array:
    """Twins would all pick the same few of their kind as neighbours; a nudge spreads their choices."""
    if part.size == 0 or distinct_share(part) > VARIED:
        return part
    nudge = np.random.default_rng(0).standard_normal((len(part), 4), np.float32)
    return unit_rows(np.hstack([part, 0.005 * nudge]))


def summed(graphs: list[Sparse], mask: Array, weights: Array) -> Sparse:
    """The weighted sum of the views' graphs, over all samples."""
    n, parts = len(mask), [graph.tocoo() for graph in graphs]
    places = [np.flatnonzero(has) for has in mask.T]
    data = np.concatenate([part.data * weight for part, weight in zip(parts, weights, strict=True)])
    ends = [
        np.concatenate([at[part.coords[end]] for part, at in zip(parts, places, strict=True)])
        for end in (0, 1)
    ]
    return sparse.csr_array((data, ends), shape=(n, n), dtype=np.float32)


def view_gaps(graphs: list[Sparse], most: int, seed: int) -> Array:
    """Each view's `eigengaps`, as columns."""
    return np.column_stack(list(map_blocks(lambda graph: eigengaps(graph, most, seed), graphs)))


def view_weights(points: Embedding, graphs: list[Sparse], gaps: Array, expressive: bool) -> Array:
    """Shares that add up to one: larger for a view that falls into k pieces and that the others bear out."""
    weights = np.clip(gaps, 1e-3, 3)
    weights *= [
        0 if len(part) < 2 or np.ptp(part, axis=0).max(initial=0) < 1e-6 else 1 for part in points.parts
    ]
    # Repeated rows fall into clumps whatever the classes are, so their eigengaps promise too much.
    weights *= [np.clip((distinct_share(part) / VARIED) ** 8, 0.1, 1) for part in points.parts]
    if len(graphs) > 2 and not expressive:
        agreement = np.array([_agreement(points, graphs, v) for v in range(len(graphs))])
        if agreement.max() > 0.05:
            weights *= np.clip(agreement / (0.3 * agreement.max()), 0, 1)
    weights += 1e-3 * weights.max() + 1e-30
    return (weights / weights.sum()).astype(np.float32)


def _agreement(points: Embedding, graphs: list[Sparse], v: int) -> float:
    """The correlation, in view v, between samples that are neighbours in the other views."""
    has = points.mask[:, v]
    others = summed(graphs, points.mask, np.arange(len(graphs)) != v)[has][:, has]
    centred = points.parts[v] - points.parts[v].sum(axis=0) / max(has.sum(), 1)
    return float((centred * (others @ centred)).sum() / ((others @ centred**2).sum() + 1e-9))


def best_matches(
    known: Array,
    asked: Array,
    points: Embedding,
    weights: Array,
    expressive: bool,
    count: int,
    others: bool = False,
) -> tuple[Array, Array]:
    """For each asked row, the most similar known rows; `weights` holds a weight per asked row and view."""
    queries = asked * points.per_column(np.sqrt(weights) if expressive else weights)
    return nearest(known, count, queries.astype(np.float32, copy=False), expressive, others, points.columns)


def fuse(
    points: Embedding, graphs: list[Sparse], weights: Array, factors: Factors, expressive: bool, count: int
) -> Fused:
    """Complete the views, and link each sample to those that match it best in the views that it has.

    Self-expression is blind to sign, so a mean of neighbours says nothing there, and gaps stay empty.
    """
    completed = points.padded()
    if expressive:
        count = (count + 1) // 2
    elif not points.mask.all():
        together = summed(graphs, points.mask, weights)
        for has, columns in zip(points.mask.T, points.columns, strict=True):
            edges = together[~has]
            for _ in range(2):
                completed[~has, columns] = unit_rows(edges @ completed[:, columns])
        guess = (1 - _LATENT_SHARE) * completed + _LATENT_SHARE * factors.generate(points)
        np.copyto(completed, guess, where=points.per_column(~points.mask))
    trust = np.where(points.mask, weights, _TRUST_IN_GUESSES * weights)
    found = best_matches(completed, completed, points, trust, expressive, count, others=True)[0]
    return Fused(neighbor_graph(found, edge_weights(found.shape[1], expressive)), completed)
