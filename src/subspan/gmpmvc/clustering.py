"""Around the solver: the rows that it is given, the memory that it needs, and the cut of its affinity."""

from collections.abc import Sequence

import numpy as np

from subspan.arrays import Array, by_size, dense, unit_rows
from subspan.cluster.embed import Embedding, embed
from subspan.cluster.projection import Projection
from subspan.errors import InputError
from subspan.gmpmvc.solver import Settings
from subspan.graph.cut import cut
from subspan.graph.neighbors import largest, neighbor_graph
from subspan.views import Views

_LIFT = 0.5
_NEIGHBORS = 18
_TENSORS, _SQUARES, _TABLES = 7, 2, 12
"""How many arrays of n x n x V, of n x n, and of n x (all widths) a fit holds at its peak."""


def solver_rows(views: Views, projections: tuple[Projection, ...] | None) -> Embedding:
    """The numeric views as unit-length rows: through the projections, or without any as they are."""
    if projections is None:
        return Embedding(tuple(unit_rows(_filled(dense(view.rows()))) for view in views), views.mask)
    points = embed(projections, views)
    # |Z| is blind to sign. A constant coordinate keeps opposite clusters of centred data from sharing a line.
    lifted = (np.pad(part, [(0, 0), (0, 1)], constant_values=_LIFT) for part in points.parts)
    return Embedding(tuple(map(unit_rows, lifted)), points.mask)


def _filled(rows: Array) -> Array:
    """Stray gaps count as zeros, which is to leave them out of every inner product."""
    return np.nan_to_num(rows.astype(np.float64))


def reordered(points: Embedding, order: Array) -> Embedding:
    places = points.mask.cumsum(axis=0)[order] - 1
    mask = points.mask[order]
    return Embedding(tuple(part[places[mask[:, v], v]] for v, part in enumerate(points.parts)), mask)


def expression_weight(n_samples: int, n_clusters: int) -> float:
    """A lambda2 at which the two terms balance: errors add up as n, and the norm of k blocks as sqrt(n k)."""
    return 2.5 * (n_clusters / n_samples) ** 0.5


def peak_gigabytes(n_samples: int, widths: Sequence[int], settings: Settings) -> float:
    """About the most that solving holds at once, for views of these widths."""
    cells = (_TENSORS * len(widths) + _SQUARES) * n_samples + _TABLES * sum(min(w, n_samples) for w in widths)
    return n_samples * (cells * np.dtype(settings.dtype).itemsize + 32 * sum(widths)) / 1e9


def check_memory(n_samples: int, widths: Sequence[int], settings: Settings, limit: float) -> None:
    if (needed := peak_gigabytes(n_samples, widths, settings)) > limit:
        raise InputError(
            f"GMPMVC compares every pair of samples in every view: {n_samples:,} samples in {len(widths)} "
            f"view(s) need about {needed:,.1f} GB, and memory_limit is {limit:g} GB. "
            "Use SubspaceClustering, whose time and memory are linear, or raise memory_limit."
        )


def cut_affinity(affinity: Array, n_clusters: int, seed: int) -> Array:
    """Labels, the largest cluster first, from each sample's strongest links in D^-1/2 A D^-1/2.

    The many weak links, summed, would outweigh the strong ones.
    """
    n = len(affinity)
    if n_clusters == 1:
        return np.zeros(n, np.intp)
    scale = np.maximum(affinity.sum(axis=1), 1e-30) ** -0.5
    links = affinity * scale * scale[:, None]
    np.fill_diagonal(links, -1)
    count = min(_NEIGHBORS, n // n_clusters)
    return by_size(cut(neighbor_graph(*largest(links, count)), n_clusters, seed))
