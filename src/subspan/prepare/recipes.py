"""Telling what kind of numbers a view holds, and putting them on a scale where distances mean something."""

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, scale_rows, unit_rows
from subspan.errors import InputError
from subspan.records import record

RECIPES = ("text", "counts", "magnitudes", "measurements", "embedding", "image", "none")
_NON_NEGATIVE = ("text", "counts")
_SAMPLED_CELLS = 50_000


@record("preparation")
class Preparation:
    """A recipe with the statistics that it learned. Sparse rows stay sparse, and are not centred."""

    recipe: str
    unit: Array
    """What the values, or each column's, are divided by first; it makes every recipe blind to scale."""
    centre: Array
    scale: Array

    def apply(self, rows: Matrix, centred: bool = True) -> Matrix:
        """The prepared rows, in float64 if they came so and else float32. Gaps get the column's mean."""
        rows = _reshaped(rows, self.recipe, self.unit)
        centre, scale = self.centre.astype(rows.dtype), self.scale.astype(rows.dtype)
        if sparse.issparse(rows):
            filled = np.where(np.isnan(rows.data), centre[rows.indices], rows.data)
            rows = _with_cells(rows, filled * scale[rows.indices])
        else:
            rows -= centre
            np.copyto(rows, 0, where=np.isnan(rows))
            if not centred or self.recipe == "text":
                rows += centre
            rows *= scale
        return unit_rows(rows) if self.recipe == "text" else rows

    def offset(self, prepared: Matrix, centred: bool = True) -> Array | None:
        """What dense rows had subtracted and these rows did not."""
        if centred and self.recipe != "text" and sparse.issparse(prepared):
            return (self.centre * self.scale).astype(prepared.dtype)
        return None


def choose_recipe(rows: Matrix) -> str:
    """The recipe that suits these values. Container, dtype and overall scale play no part."""
    n, d = rows.shape
    cells = _cells(rows)
    positive = cells[cells > 0]
    deviations = column_moments(_floats(rows, _magnitude(rows)))[1]
    deviations = deviations[deviations > 0]
    if len(deviations) == 0 or (d < 200 and not (cells < 0).any() and np.ptp(positive) == 0):
        return "none"
    mixed_units = deviations.max() > 10 * (deviations.min() if d < 20 else np.median(deviations))
    if d < 20 or (cells < 0).any():
        return "measurements" if mixed_units else "embedding"
    if len(positive) < 0.1 * n * d:
        return "text" if _bursty(rows) else "counts"
    if d < 200 and not _step(positive):
        return "measurements" if deviations.max() > 100 * np.median(deviations) else "magnitudes"
    tail = np.quantile(positive, 0.999) / np.median(positive)
    depths = _row_sums(_floats(rows, _magnitude(rows)))
    uneven = np.log(depths[depths > 0]).std() > 0.2
    return "counts" if tail > 100 or (uneven and tail > 5 and _step(positive)) else "magnitudes"


def fit_preparation(rows: Matrix, recipe: str, name: str) -> Preparation:
    """Learn a recipe's statistics from a view's rows."""
    cells = _cells(rows)
    unit = np.array([_magnitude(rows)])
    if recipe in _NON_NEGATIVE and (cells < 0).any():
        raise InputError(f"View {name!r} has negative values, so it cannot be prepared as {recipe!r}.")
    if recipe in _NON_NEGATIVE and (cells > 0).any():
        unit[0] = np.quantile(cells[cells > 0], 0.2)
        if recipe == "counts":
            # Each gene's pseudocount is its own mean and a few reads. The logarithm is then nearly
            # linear over sampling noise, so a shallow sample is noisier than a deep one but not biased.
            depths = _row_sums(_floats(rows, 1.0))
            one_read = min(_step(cells[cells > 0]) or np.inf, unit[0]) / np.median(depths[depths > 0])
            unit = column_moments(_shares(_floats(rows, 1.0)))[0] + 3 * one_read
    reshaped = _reshaped(rows, recipe, unit)
    centre, deviations = column_moments(reshaped)
    varying = deviations > 1e-6 * np.abs(centre) * (rows.dtype != np.float64) + 1e-13 * np.abs(centre)
    if recipe == "text":
        scale = np.log((1 + rows.shape[0]) / (0.5 + np.asarray((reshaped > 0).sum(axis=0)).ravel()))
    elif recipe in ("counts", "image", "none") or not varying.any():
        scale = np.ones(len(centre))
    else:
        typical = np.median(deviations[varying])
        if recipe == "measurements":
            scale = 1 / np.where(varying, deviations, np.maximum(typical, np.abs(centre)))
        else:
            scale = (np.maximum(deviations, 0.1 * typical) * typical) ** -0.5
    return Preparation(recipe, unit, centre, scale)


def column_moments(rows: Matrix) -> tuple[Array, Array]:
    """Each column's mean and deviation in float64, over the cells that are not NaN."""
    n, d = rows.shape
    if sparse.issparse(rows):
        gaps = np.isnan(rows.data)
        known = np.maximum(n - np.bincount(rows.indices[gaps], minlength=d), 1)
        cells = np.where(gaps, 0, rows.data).astype(np.float64)
        means = np.bincount(rows.indices, cells, d) / known
        squares = np.bincount(rows.indices, cells**2, d) / known
        return means, np.sqrt(np.maximum(squares - means**2, 0))
    gaps = np.isnan(rows)
    known = np.maximum(n - gaps.sum(axis=0), 1)
    means = np.where(gaps, 0, rows).sum(axis=0, dtype=np.float64) / known
    centred = np.where(gaps, 0, rows - means.astype(np.result_type(rows, np.float32)))
    return means, np.sqrt(np.einsum("ij,ij->j", centred, centred).astype(np.float64) / known)


def _reshaped(rows: Matrix, recipe: str, unit: Array) -> Matrix:
    """A copy after the recipe's cell-by-cell step, which keeps zeros at zero."""
    rows = _floats(_shares(_floats(rows, 1.0)) if recipe == "counts" else rows, unit)
    cells = _cells(rows)
    if recipe in _NON_NEGATIVE:
        np.log1p(np.maximum(cells, 0, out=cells), out=cells)
    elif recipe == "magnitudes":
        np.copysign(np.sqrt(np.abs(cells)), cells, out=cells)
    return rows


def _cells(rows: Matrix) -> Array:
    return rows.data if sparse.issparse(rows) else rows


def _with_cells(rows: Matrix, cells: Array) -> Matrix:
    return (
        sparse.csr_array((cells, rows.indices, rows.indptr), rows.shape) if sparse.issparse(rows) else cells
    )


def _floats(rows: Matrix, unit: Array | float) -> Matrix:
    kind = np.float64 if rows.dtype == np.float64 else np.float32
    if sparse.issparse(rows) and np.size(unit) > 1:
        unit = np.take(unit, rows.indices)
    return _with_cells(rows, np.multiply(_cells(rows), 1 / unit, dtype=kind, casting="unsafe"))


def _magnitude(rows: Matrix) -> float:
    cells = _cells(rows)
    return max(-float(np.nanmin(cells, initial=0)), float(np.nanmax(cells, initial=0))) or 1.0


def _row_sums(rows: Matrix) -> Array:
    return np.asarray(_with_cells(rows, np.fmax(_cells(rows), 0)).sum(axis=1)).ravel()


def _shares(rows: Matrix) -> Matrix:
    depths = _row_sums(rows)
    return scale_rows(rows, 1 / np.where(depths > 0, depths, 1))


def _bursty(rows: Matrix) -> bool:
    """Whether a rare column tends to recur within a row, as words do in a text and genes' reads do not."""
    rows = sparse.csr_array(rows, copy=True)
    rows.data = np.nan_to_num(rows.data)
    rows.eliminate_zeros()
    lengths = np.diff(rows.indptr)
    least = np.repeat(np.minimum.reduceat(rows.data, rows.indptr[:-1][lengths > 0]), lengths[lengths > 0])
    usage = np.bincount(rows.indices)[rows.indices] / rows.shape[0]
    rare = usage <= np.quantile(usage, 0.3)
    return bool(
        (rows.data > 1.25 * least)[rare].mean() > 0.1 and rows.data[usage > 0.3].sum() < 0.3 * rows.data.sum()
    )


def _step(positive: Array) -> float:
    """The step of which the values are whole multiples, as counts are; zero if there is none."""
    positive = positive[:: 1 + len(positive) // _SAMPLED_CELLS].astype(np.float64)
    step = np.diff(np.unique(positive), prepend=0)[:1000].min()
    steps = positive[positive <= 1000 * step] / step
    whole = len(steps) > 0.1 * len(positive) and np.abs(steps - steps.round()).max() < 0.05
    return float(step) if whole else 0.0
