"""Projections: maps from a view's rows to unit vectors whose inner products are similarities."""

from functools import cached_property

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, squared_norms, unit_rows
from subspan.linalg.low_rank import principal_axes
from subspan.prepare.recipes import Preparation, column_moments, fit_preparation
from subspan.records import record
from subspan.views import View
from subspan.views.identity import row_digests

_FITTED_ROWS = 3000


@record("projection")
class Projection:
    """One view's preparation, principal axes and soft whitening.

    A neighbour projection centres the rows, and projects them stereographically on a sphere: that acts like
    the cosine in many dimensions and like distance in few. A self-expressive projection does not centre, and
    whitens so hard that inner products are the coefficients of ridge self-expression.
    """

    expressive: bool
    preparation: Preparation
    centre: Array
    axes: Array
    gains: Array
    usual_reach: Array
    """The squared lengths, along and off the axes, that nine fitted rows in ten stay within."""
    placeholders: Array
    """Hashes of rows that so many samples share that they say nothing about any."""

    @property
    def width(self) -> int:
        return len(self.gains) + (not self.expressive)

    def informative(self, rows: Matrix) -> Array:
        if len(self.placeholders) == 0:
            return np.ones(rows.shape[0], bool)
        return ~np.isin(row_digests(rows), self.placeholders)

    def scores(self, rows: Matrix) -> Array:
        """Whitened principal components; a typical row has length one."""
        return _projected(*_prepared(rows, self.preparation, self.expressive, self.centre), self._basis)

    def on_sphere(self, scores: Array) -> Array:
        if self.expressive:
            return unit_rows(scores)
        if self.preparation.recipe in ("counts", "text"):
            # How far a row lies from the mean tells mostly how few reads or words it has.
            scores = unit_rows(scores)
        shrink = 2 / (1 + squared_norms(scores))
        points = np.empty((len(scores), self.width), scores.dtype)
        np.multiply(scores, shrink[:, None], out=points[:, :-1])
        points[:, -1] = shrink - 1
        return points

    def off_sphere(self, points: Array) -> Array:
        """Scores that give these points; those near the pole are drawn in, lest they set the covariance."""
        return points if self.expressive else points[:, :-1] / np.maximum(1 + points[:, -1:], 0.05)

    def excess(self, rows: Matrix) -> Array:
        """The log of how far each row lies beyond the usual reach, which the sphere hides; else zero."""
        reach = _reach(*_prepared(rows, self.preparation, self.expressive, self.centre), self.axes)
        return np.log(np.maximum(reach / self.usual_reach, 1)).max(axis=1) / 2

    @cached_property
    def _basis(self) -> Array:
        return self.axes * self.gains


def fit_projection(view: View, recipe: str, expressive: bool, n_clusters: int, seed: int) -> Projection:
    """Learn a projection from the first rows of a view that is in canonical order."""
    first = np.flatnonzero(view.observed)[:_FITTED_ROWS]
    rows = View(view.name, view.values, view.position[first], columns=view.columns).rows()
    digests, inverse, copies = np.unique(row_digests(rows), return_inverse=True, return_counts=True)
    # A view of a few categories repeats all its rows; in any other, a heap of twins stands for no data.
    heap = (copies > max(10, 0.02 * len(first))) & ((copies == 1).sum() > 0.1 * len(first))
    rows = _without_outliers(rows[~heap[inverse]] if heap.any() else rows)
    images = recipe == "image"
    if expressive and recipe not in ("text", "counts", "measurements"):
        recipe = "none"
    preparation = fit_preparation(rows, recipe, view.name)
    centre = np.zeros(rows.shape[1], np.float32)
    prepared, offset = _prepared(rows, preparation, expressive, centre)
    if recipe == "text" and not expressive:
        centre = offset = column_moments(prepared)[0].astype(np.float32)
    prepared, offset = prepared.astype(np.float32, copy=False), offset.astype(np.float32)
    rank, softness, rounds = (
        (int(np.clip(10 * n_clusters, 256 if images else 128, 400)), 2e-4, 1)
        if expressive
        else (100, 0.04, 4 if recipe == "text" else 2)
    )
    axes, variances, total = principal_axes(prepared, rank, offset, seed, rounds)
    noise = 0 if expressive else _noise_edge(variances, total, *rows.shape)
    gains = variances / (variances + noise) / np.sqrt(variances + softness * total)
    lengths = np.sqrt(squared_norms(_projected(prepared, offset, axes) * gains))
    gains /= max(np.median(lengths), 0.1 * lengths.mean(), 1e-30)
    reach = np.quantile(_reach(prepared, offset, axes), 0.9, axis=0) + 0.05 * total + 1e-30
    return Projection(expressive, preparation, centre, axes, gains.astype(np.float32), reach, digests[heap])


def _prepared(
    rows: Matrix, preparation: Preparation, expressive: bool, centre: Array
) -> tuple[Matrix, Array]:
    """The prepared rows, and the vector that is still to be subtracted from them."""
    prepared = preparation.apply(rows, centred=not expressive)
    if expressive:
        return unit_rows(prepared), centre
    offset = preparation.offset(prepared)
    return prepared, centre if offset is None else offset


def _projected(prepared: Matrix, offset: Array, basis: Array) -> Array:
    scores = prepared @ basis
    scores -= offset.astype(scores.dtype) @ basis
    return scores


def _reach(prepared: Matrix, offset: Array, axes: Array) -> Array:
    along = squared_norms(_projected(prepared, offset, axes))
    whole = squared_norms(prepared) - 2 * (prepared @ offset) + offset @ offset
    return np.column_stack([along, whole - along])


def _noise_edge(variances: Array, total: float, n: int, d: int) -> float:
    """Somewhat above the variance of noise's strongest axis (Marchenko-Pastur), told from the weak axes."""
    size = min(n - 1, d)
    strong = variances[: max(16, 3 * size // 4)]
    if size <= len(strong):
        return 0.0
    return 1.5 * max(total - strong.sum(), 0) / (size - len(strong)) * (1 + np.sqrt(size / max(n, d))) ** 2


def _without_outliers(rows: Matrix) -> Matrix:
    """A few wild rows would set every scale and axis. They are clustered, but not learned from."""
    if sparse.issparse(rows) or len(rows) < 20:
        return rows
    middle = np.median(np.nan_to_num(rows[:21]), axis=0)
    distances = np.fmax.reduce(np.abs(rows - middle.astype(np.result_type(rows, np.float32))), axis=1)
    usual = np.quantile(distances, 0.9)
    wild = distances > 20 * usual
    return rows[~wild] if usual > 0 and wild.any() else rows
