"""Filling gaps, in a view's own units, from rows that a model remembers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, stack_rows
from subspan.cluster.embed import Embedding, embed
from subspan.cluster.projection import Projection, fit_projection
from subspan.graph.neighbors import directed_graph, largest
from subspan.linalg.low_rank import principal_axes
from subspan.prepare.recipes import column_moments
from subspan.views import Views

_RIDGES = np.geomspace(0.003, 300, 11)
_MOST_ROWS = 900
_SHARPNESS = 3.0


@dataclass(frozen=True, eq=False)
class _Regression:
    """Kernel ridge regression of one view on the others."""

    known: Embedding
    targets: Matrix
    mean: Array
    inverse: Array

    def predict(self, points: Embedding) -> Array:
        weights = _kernel(points, self.known) @ self.inverse
        return weights @ self.targets + np.outer(1 - weights.sum(axis=1), self.mean)


class Imputer:
    """Learns from `known` only what the gaps that it meets call for."""

    def __init__(self, known: Views, recipes: Sequence[str], seed: int) -> None:
        self._known = known
        self._projections: tuple[Projection, ...] = tuple(
            fit_projection(view, recipe, seed=seed) for view, recipe in zip(known, recipes, strict=True)
        )
        self._regressions: dict[int, _Regression] = {}
        self._factors: dict[int, tuple[Array, Array, Array, Array]] = {}

    def prepare(self, numbers: Sequence[int]) -> None:
        """Learn to guess these views."""
        for v in set(numbers) - set(self._regressions):
            self._regressions[v] = self._fit_regression(v)

    def complete(self, views: Views, numeric: Views) -> list[Matrix]:
        """Each view for all samples, which `numeric` gives as numbers. Observed cells stay as they are."""
        points, results = embed(self._projections, numeric), []
        for v, view in enumerate(views):
            rows, n_missing = view.rows(), (~view.observed).sum()
            if view.form != "table":
                guesses: Matrix = np.full(
                    (n_missing, *view.row_shape), None if view.form == "text" else np.nan
                )
            else:
                rows = self._with_cells_filled(v, rows)
                guesses = (
                    self._guessed(v, points.subset(~view.observed), rows).astype(rows.dtype)
                    if n_missing
                    else None
                )
            back = np.argsort(np.argsort(~view.observed, kind="stable"))
            results.append(stack_rows([rows, guesses])[back] if n_missing else rows)
        return results

    def _guessed(self, v: int, points: Embedding, beside: Matrix) -> Matrix:
        regression = self._regressions[v]
        guesses, targets = regression.predict(points), regression.targets
        if targets.min() >= 0:
            guesses = np.maximum(guesses, 0)
        if not sparse.issparse(beside):
            return guesses
        # Sparse views stay sparse: a guess keeps its largest cells, ten times as many as a real row has.
        count = min(guesses.shape[1], 10 * (1 + sparse.csr_array(targets).nnz // targets.shape[0]))
        columns = largest(np.abs(guesses), count)[0]
        return directed_graph(columns, np.take_along_axis(guesses, columns, axis=1), guesses.shape[1])

    def _fit_regression(self, v: int) -> _Regression:
        """The ridge is the one with the least leave-one-out error, so useless views give the mean."""
        known = self._known.subset(np.flatnonzero(self._known.mask[:, v])[:_MOST_ROWS])
        points, targets = embed(self._projections, known), self._with_cells_filled(v, known.views[v].rows())
        others = points.mask & (np.arange(len(known)) != v)
        points = Embedding(tuple(part[:0] if u == v else part for u, part in enumerate(points.parts)), others)
        mean = column_moments(targets)[0]
        # The leading components of the targets stand for them all in choosing the ridge.
        unit = max(-targets.min(), targets.max()) or 1
        centred = targets if sparse.issparse(targets) else targets - mean
        centred, centre = (
            (centred / unit).astype(np.float32),
            (mean * sparse.issparse(targets) / unit).astype(np.float32),
        )
        axes = principal_axes(centred, 30, centre)[0]
        scores = centred @ axes - centre @ axes
        values, vectors = np.linalg.eigh(_kernel(points, points))
        rotated, squares, errors = vectors.T @ scores, vectors**2, []
        for ridge in _RIDGES:
            damping = 1 / (np.abs(values) + np.float32(ridge))
            residuals = vectors @ (rotated * damping[:, None]) / (squares @ damping)[:, None]
            errors.append(np.square(residuals).sum() / (np.square(scores).sum() + 1e-30))
        # Unless the other views clearly help, the mean is the safer guess.
        ridge = _RIDGES[np.argmin(errors)] if min(errors) < 0.96 else np.inf
        return _Regression(
            points, targets, mean, (vectors / (np.abs(values) + np.float32(ridge))) @ vectors.T
        )

    def _with_cells_filled(self, v: int, rows: Matrix) -> Matrix:
        """Stray gaps get their expectation, given the row's other cells, under probabilistic PCA."""
        rows = rows.astype(np.result_type(rows.dtype, np.float32))
        if not np.isnan(rows.data if sparse.issparse(rows) else rows).any():
            return rows
        if sparse.issparse(rows):
            means = column_moments(self._known.views[v].rows())[0]
            rows.data = np.where(np.isnan(rows.data), means[rows.indices], rows.data)
            return rows
        if v not in self._factors:
            self._factors[v] = _fit_cell_model(dense(self._known.views[v].rows()))
        mean, scale, axes, shrinkage = self._factors[v]
        holed = np.isnan(rows).any(axis=1)
        gaps, standard = np.isnan(rows[holed]), np.nan_to_num((rows[holed] - mean) / scale)
        for _ in range(20):
            np.copyto(standard, (standard @ axes * shrinkage) @ axes.T, where=gaps)
        rows[holed] = np.where(gaps, standard * scale + mean, rows[holed])
        return rows


def _fit_cell_model(rows: Array) -> tuple[Array, Array, Array, Array]:
    mean, scale = column_moments(rows)
    scale[scale == 0] = 1
    size = min(rows.shape)
    axes, variances, total = principal_axes(
        np.nan_to_num((rows - mean) / scale).astype(np.float32), min(size // 2, 50)
    )
    noise = (total - variances.sum()) / (size - len(variances)) * (1 + np.sqrt(size / max(rows.shape)))
    return mean, scale, axes, np.clip(1 - noise / variances, 0, 1)


def _kernel(asked: Embedding, known: Embedding) -> Array:
    """A linear plus a Gaussian kernel, averaged over the views that each side has."""
    kernel = np.zeros((len(asked), len(known)), np.float32)
    for ours, has, theirs, have in zip(asked.parts, asked.mask.T, known.parts, known.mask.T, strict=True):
        if len(ours) and len(theirs):
            padded = np.zeros((len(known), theirs.shape[1]), np.float32)
            padded[have] = theirs
            products = ours.astype(np.float32) @ padded.T
            kernel[has] += products + np.exp(_SHARPNESS * (products - 1)) * have
    kernel /= np.maximum(asked.mask.sum(axis=1), 1).astype(np.float32)[:, None]
    kernel /= np.maximum(known.mask.sum(axis=1), 1).astype(np.float32)
    return kernel
