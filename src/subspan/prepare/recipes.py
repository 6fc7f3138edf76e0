"""Telling what kind of numbers a view holds, and putting them on a scale where distances mean something."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan import tuning
from subspan.arrays import Array, Matrix, scale_rows, unit_rows
from subspan.errors import InputError

RECIPES = ("text", "counts", "magnitudes", "measurements", "embedding", "image", "none")
PROFILE = "profile"
"""The recipe of the second opinion: signed logarithms, as `embedding`, then rows at unit length."""
_NON_NEGATIVE = ("text", "counts")
_SAMPLED_CELLS = 50_000


@dataclass(frozen=True, eq=False)
class Preparation:
    """A recipe with the statistics that it learned. Sparse rows stay sparse, and are not centred."""

    recipe: str
    unit: Array
    """What the values, or each column's, are divided by first; it makes every recipe blind to scale."""
    centre: Array
    scale: Array

    @property
    def unit_length(self) -> bool:
        """Whether rows are scaled to length one, and so are not centred."""
        return self.recipe in ("text", PROFILE)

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
            if not centred or self.unit_length:
                rows += centre
            rows *= scale
        return unit_rows(rows) if self.unit_length else rows

    def offset(self, prepared: Matrix, centred: bool = True) -> Array | None:
        """What dense rows had subtracted and these rows did not."""
        if centred and not self.unit_length and sparse.issparse(prepared):
            return (self.centre * self.scale).astype(prepared.dtype)
        return None


def choose_recipe(rows: Matrix) -> str:
    """The recipe that suits these values, whatever their container, dtype, scale, or a few odd cells."""
    rows = without_wild_rows(rows)
    (n, d), rows = rows.shape, _floats(rows, _magnitude(rows))
    cells = _cells(rows)
    positive, deviations = cells[cells > 0], column_moments(rows)[1]
    deviations = deviations[deviations > 1e-15]
    if len(deviations) == 0:
        return "none"
    signed, depths = _is_signed(cells), _row_sums(rows)
    unevenness = 0 if signed else np.log(depths[depths > 0]).std()
    # Categories are sparse too, but give every row the same total.
    if unevenness > tuning.UNEVEN_DEPTH / 2 and d >= tuning.WIDE and len(positive) < tuning.SPARSE * n * d:
        # Genes that nearly every sample expresses hold much of the reads; texts have few such words.
        usage, totals = (
            np.asarray(some.sum(axis=0)).ravel() for some in (rows > 0, _with_cells(rows, np.fmax(cells, 0)))
        )
        return "counts" if totals[usage > n / 2].sum() > totals.sum() / 4 else "text"
    if not signed and np.ptp(np.quantile(positive, [tuning.RARE, 1 - tuning.RARE])) == 0:
        return "none"
    spread = deviations.max() / (np.median(deviations) if d >= tuning.WIDE else deviations.min())
    if signed or d < tuning.WIDE:
        return "measurements" if spread > tuning.MIXED_UNITS else "embedding"
    whole = _step(positive) > 0
    if d < 10 * tuning.WIDE and not whole:
        return "measurements" if spread > tuning.MIXED_UNITS**2 else "magnitudes"
    tail = np.quantile(positive, 0.999) / np.median(positive)
    return (
        "counts"
        if tail > (tuning.LONG_TAIL if unevenness > tuning.UNEVEN_DEPTH and whole else tuning.MIXED_UNITS**2)
        else "magnitudes"
    )


def without_wild_rows(rows: Matrix) -> Matrix:
    """A few wild rows would set every scale and axis. They are clustered, but not learned from."""
    if sparse.issparse(rows) or len(rows) < 20:
        return rows
    middle = np.median(np.nan_to_num(rows[:21]), axis=0)
    distances = np.fmax.reduce(np.abs(rows - middle.astype(np.result_type(rows, np.float32))), axis=1)
    usual = np.quantile(distances, 0.9)
    wild = distances > tuning.WILD * usual
    return rows[~wild] if usual > 0 and wild.any() else rows


def _is_signed(cells: Array) -> bool:
    return bool(np.count_nonzero(cells < 0) > tuning.RARE * np.count_nonzero(cells > 0))


def fit_preparation(rows: Matrix, recipe: str, name: str) -> Preparation:
    """Learn a recipe's statistics from a view's rows."""
    cells = _cells(rows)
    unit = np.array([_magnitude(rows)])
    if recipe in _NON_NEGATIVE and _is_signed(cells):
        raise InputError(f"View {name!r} has negative values, so it cannot be prepared as {recipe!r}.")
    if recipe in _NON_NEGATIVE and (cells > 0).any():
        unit[0] = np.quantile(cells[cells > 0], 0.2)
        if recipe == "counts":
            # Each gene's pseudocount is its own mean and a few reads. The logarithm is then nearly
            # linear over sampling noise, so a shallow sample is noisier than a deep one but not biased.
            depths = _row_sums(_floats(rows, 1.0))
            one_read = min(_step(cells[cells > 0]) or np.inf, unit[0]) / np.median(depths[depths > 0])
            unit = column_moments(_shares(_floats(rows, 1.0)))[0] + 3 * one_read
    if recipe == PROFILE and len(sizes := np.abs(_some(cells[np.abs(cells) > 0]))):
        unit[0] = np.median(sizes)
    reshaped = _reshaped(rows, recipe, unit)
    centre, deviations = column_moments(reshaped)
    varying = deviations > 1e-6 * np.abs(centre) * (reshaped.dtype != np.float64) + 1e-13 * np.abs(centre)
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
    known, means = np.full(d, max(n, 1)), rows.sum(axis=0, dtype=np.float64)
    gaps = np.isnan(rows[:, holed := np.isnan(means)])
    known[holed], means[holed] = (
        np.maximum(n - gaps.sum(axis=0), 1),
        np.nansum(rows[:, holed], axis=0, dtype=np.float64),
    )
    means /= known
    centred = rows - means.astype(np.result_type(rows, np.float32))
    centred[:, holed] = np.nan_to_num(centred[:, holed])
    return means, np.sqrt(np.einsum("ij,ij->j", centred, centred).astype(np.float64) / known)


def _reshaped(rows: Matrix, recipe: str, unit: Array) -> Matrix:
    """A copy after the recipe's cell-by-cell step, which keeps zeros at zero."""
    rows = _floats(_shares(_floats(rows, 1.0)) if recipe == "counts" else rows, unit)
    cells = _cells(rows)
    if recipe in _NON_NEGATIVE:
        np.log1p(np.maximum(cells, 0, out=cells), out=cells)
    elif recipe == PROFILE:
        np.arcsinh(cells, out=cells)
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
    # Dense whole numbers may sit on an offset beside which float32 would lose their differences.
    kind = (
        np.float32
        if sparse.issparse(rows) and rows.dtype.kind != "f"
        else np.result_type(rows.dtype, np.float32)
    )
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


def _some(cells: Array) -> Array:
    return cells[:: 1 + len(cells) // _SAMPLED_CELLS]


def _step(positive: Array) -> float:
    """The step of which the values are whole multiples, as counts are; zero if there is none."""
    values, copies = np.unique(_some(positive), return_counts=True)
    if len(repeated := values[copies > 1][:1000].astype(np.float64)) == 0:
        return 0.0
    step = np.diff(repeated, prepend=0).min()
    steps, copies = values[values <= 1000 * step] / step, copies / copies.sum()
    small, off = copies[: len(steps)], np.abs(steps - steps.round()) > 0.05
    return float(step) if small.sum() > 0.1 and small[off].sum() < tuning.RARE else 0.0
