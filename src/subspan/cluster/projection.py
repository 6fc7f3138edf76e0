"""Projections: maps from a view's rows to unit vectors whose inner products are similarities."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from subspan import tuning
from subspan.arrays import Array, Matrix, squared_norms, unit_rows
from subspan.cluster.geometry import GEOMETRIES
from subspan.linalg.low_rank import principal_axes
from subspan.prepare.recipes import PROFILE, Preparation, column_moments, fit_preparation, without_wild_rows
from subspan.views import View
from subspan.views.identity import row_digests


@dataclass(frozen=True, eq=False)
class Projection:
    """One view's preparation, principal axes and their gains."""

    geometry: str
    preparation: Preparation
    centre: Array
    axes: Array
    gains: Array
    placeholders: Array
    """Hashes of rows that so many samples share that they say nothing about any."""
    radial_power: float
    """Lengths are raised to this power: 1 compares rows by their distance, and 0 by their cosine."""
    signal: float
    """How many axes stand out from those that independent columns would give."""

    @property
    def width(self) -> int:
        return len(self.gains) + GEOMETRIES[self.geometry].centred

    def informative(self, rows: Matrix) -> Array:
        if len(self.placeholders) == 0:
            return np.ones(rows.shape[0], bool)
        return ~np.isin(row_digests(rows), self.placeholders)

    def scores(self, rows: Matrix) -> Array:
        """Whitened principal components; a typical row has length one."""
        prepared, offset = _prepared(rows, self.preparation, GEOMETRIES[self.geometry].centred)
        return _projected(*_centred(prepared, self.centre if offset is None else offset), self._basis)

    def on_sphere(self, scores: Array) -> Array:
        return GEOMETRIES[self.geometry].on_sphere(scores, self.radial_power)

    @cached_property
    def _basis(self) -> Array:
        return self.axes * self.gains


def fit_projection(
    view: View,
    recipe: str,
    geometry: str = "neighbors",
    n_clusters: int = 1,
    seed: int = 0,
    whitening: float = 1,
) -> Projection:
    """Learn a projection from the first rows of a view in canonical order. `whitening` scales the usual."""
    kind = GEOMETRIES[geometry]
    rows, placeholders = _without_heaps(
        replace(view, position=view.position[view.observed][: tuning.PILOT_ROWS]).rows()
    )
    rows = without_wild_rows(rows)
    preparation = fit_preparation(rows, recipe, view.name)
    prepared, offset = _prepared(rows, preparation, kind.centred)
    means, deviations = column_moments(prepared)
    centre = means * (kind.centred and preparation.unit_length)
    prepared, offset = _centred(prepared, centre if offset is None else offset)
    prepared = prepared.astype(np.float32, copy=False)
    axes, variances, total = principal_axes(
        prepared, kind.rank(n_clusters, recipe), offset, seed, 1 + (kind.centred and recipe != PROFILE)
    )
    gains = kind.gains(variances, total, rows.shape, whitening)
    lengths = np.sqrt(squared_norms(_projected(prepared, offset, (axes * gains).astype(np.float32))))
    gains /= max(np.median(lengths), 0.1 * lengths.mean(), 1e-30)
    # In few dimensions a row's length is all that there is; in many it tells mostly how noisy the row is.
    radial_power = 1 / (1 + (participation(variances * gains**2) / tuning.COSINE_DIMENSION) ** 2)
    signal = np.maximum(1 - _independence_edge(deviations**2, rows.shape[0]) / variances, 0).sum()
    return Projection(
        geometry,
        preparation,
        centre,
        axes,
        gains.astype(np.float32),
        placeholders,
        0.0 if recipe in ("text", "counts") else float(radial_power),
        float(signal),
    )


def participation(variances: Array) -> float:
    """The number of equal axes that these variances amount to."""
    return float(variances.sum() ** 2 / (np.square(variances).sum() + 1e-12))


def _without_heaps(rows: Matrix) -> tuple[Matrix, Array]:
    """One heap of twins among varied rows stands for no data. Several heaps are categories."""
    digests, inverse, copies = np.unique(row_digests(rows), return_inverse=True, return_counts=True)
    heap = copies > max(2 * tuning.SMALLEST_CLUSTER, 2 * tuning.RARE * len(inverse))
    heap &= heap.sum() == 1 and np.quantile(copies, 0.9) == 1
    return rows[~heap[inverse]] if heap.any() else rows, digests[heap]


def _prepared(rows: Matrix, preparation: Preparation, centred: bool) -> tuple[Matrix, Array | None]:
    """The prepared rows, and the mean that sparse ones still hold."""
    prepared = preparation.apply(rows, centred)
    return prepared if centred else unit_rows(prepared), preparation.offset(prepared, centred)


def _centred(prepared: Matrix, offset: Array) -> tuple[Matrix, Array]:
    """Dense rows lose the offset at once, as it may dwarf their differences; sparse ones cannot."""
    if sparse.issparse(prepared) or not offset.any():
        return prepared, offset.astype(np.float32)
    return prepared - offset.astype(prepared.dtype), np.zeros(len(offset), np.float32)


def _projected(prepared: Matrix, offset: Array, basis: Array) -> Array:
    scores = prepared @ basis
    scores -= offset @ basis
    return scores


def _independence_edge(column_variances: Array, n: int) -> float:
    """The strongest axis's variance if the columns were independent: parallel analysis, in closed form."""
    largest = column_variances.max(initial=0) + 1e-300
    trials, shares = 1 - np.geomspace(1e-3, 0.99, 30), column_variances / largest
    return float(largest * (1 / trials + (shares / (1 - trials[:, None] * shares)).sum(axis=1) / n).min())
