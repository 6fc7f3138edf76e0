"""The check that later rows are on the scale of the rows that a model was fitted on.

Lying far out proves nothing, for a new class does too. But a class moves rows and leaves their noise as
it was, while other units move the noise along with them, or keep the pattern among the columns.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, squared_norms
from subspan.errors import InputError, listed
from subspan.linalg.low_rank import principal_axes
from subspan.prepare.recipes import column_moments
from subspan.spelling import setting
from subspan.views import View, Views

_ROW_COUNTS = (10, 20, 40, 80, 160)
"""Rows are judged in these numbers, since neighbours are closer among more rows."""
_LEARNED_ROWS, _MOST_CELLS = 1000, 500_000
_RANGE = (0.01, 0.5, 0.99)
_VIEW_MARGIN, _COLUMN_MARGIN = 1.6, 3.0
"""How many times beyond the fitted range a size must be. Classes move a column more than a whole row."""
_NEARLY_ALL = 0.8
_WILDEST = 8.0
"""Rows more than this many times too large are in other units, even if they show no known pattern."""
_SAME_PATTERN = 0.7
"""Rows keep the fit's pattern if its axes hold this share of the excess variance that they held then."""


@dataclass(frozen=True, eq=False)
class CountScale:
    """What rows of counts look like, whatever their depth."""

    peaks: Array
    """The range of a row's largest value over its mean positive value, which a logarithm flattens."""
    whole: bool
    """Whether most rows were whole numbers of reads."""

    def difference(self, rows: Matrix, features: Array | None) -> str:
        peaks, whole, negative = _count_shapes(rows)
        if _most(negative):
            return "it has negative values, as if centred, where the fit had counts"
        # Shallow rows are flat too, but their reads are whole.
        if _most(~whole & (peaks < self.peaks[0])):
            return "its values are far more even than the fit's, as if their logarithm had been taken"
        if not self.whole and _most(peaks > _VIEW_MARGIN * self.peaks[-1]):
            return "its values are far less even than the fit's, as if their logarithm had not been taken"
        return ""


@dataclass(frozen=True, eq=False)
class ValueScale:
    """How large a view's values and their noise are. A range is a low, the median and a high quantile."""

    values: Array
    """(3, d) each column's range."""
    sizes: Array
    """(3, d) the range of each column's absolute values, zeros aside."""
    row_sizes: Array
    """(3, 1) the range of a row's median size, relative to its columns' usual ones."""
    noise: Array
    """(5, d) the usual difference between nearest neighbours, among each of `_ROW_COUNTS` rows."""
    axes: Array
    """(d, r) the leading axes of the standardised columns."""
    pattern: float
    """The variance along those axes, in rows that they were not learned from; chance gives 1."""

    def difference(self, rows: Matrix, features: Array | None) -> str:
        rows = dense(rows).astype(np.float64)
        level = np.searchsorted(_ROW_COUNTS, len(rows), "right") - 1
        noise = column_noise(rows[: _ROW_COUNTS[level]]) / self.noise[level]
        same_pattern = self._kept_pattern(_standardised(rows)) > _SAME_PATTERN
        if self._is_junk(rows):
            return ""
        return (
            self._whole_difference(rows, noise)
            or self._column_difference(rows, noise, same_pattern, features)
            or (self._sign_difference(rows) if same_pattern else "")
        )

    def _whole_difference(self, rows: Array, noise: Array) -> str:
        sizes = _row_sizes(rows, self.sizes[1])
        if not _rescaled(sizes, self.row_sizes, _median(noise[:, None]), rows.size, _VIEW_MARGIN)[0]:
            return ""
        times = _median(sizes)[0] / self.row_sizes[1, 0]
        return f"its values are about {_rounded(times)} times the size of the fit's"

    def _column_difference(
        self, rows: Array, noise: Array, same_pattern: bool, features: Array | None
    ) -> str:
        low, _, high = self.values
        moved = _rescaled(_sizes(rows), self.sizes, noise, len(rows), _COLUMN_MARGIN)
        if same_pattern:
            moved |= self._shifted(rows)
        # Among columns that a class moves by every amount, some are bound to move far.
        if not moved.any() or (_outside(rows, self.values, 1) & ~moved).sum() > moved.sum():
            return ""
        names, first = (np.arange(len(moved)) if features is None else features)[moved], moved.argmax()
        example = f"column {listed(names[:1])} is typically {_rounded(_median(rows)[first])}"
        example += f", where the fit had {_rounded(low[first])} to {_rounded(high[first])}"
        return example if len(names) == 1 else f"{example}; also out of range: {listed(names[1:])}"

    def _shifted(self, rows: Array) -> Array:
        """The columns with another zero. A shift of every column by an amount of its own is a cohort's."""
        low, usual, high = self.values
        up, down = (_most(beyond) & (high > low) for beyond in (rows > 2 * high - low, rows < 2 * low - high))
        still = np.abs(_median(rows) - usual) <= (high - low) / 5
        shifted = max(up, down, key=np.sum)
        return np.asarray(shifted & (np.mean(shifted | still) > _NEARLY_ALL))

    def _sign_difference(self, rows: Array) -> str:
        means, deviations = column_moments(rows)
        if np.mean(np.abs(means) <= deviations / 2) > _NEARLY_ALL and not (self.values[0] < 0).any():
            return "it is centred on zero, where the fit had no negative values" if (rows < 0).any() else ""
        if _most(self.values[0] < 0) and not (rows < 0).any():
            return "it has no negative values, where the fit had some in most columns"
        return ""

    def _kept_pattern(self, points: Array) -> float:
        """The excess variance along the axes, as a share of the fit's; NaN if that was not twice chance."""
        return (_pattern(points, self.axes) - 1) / (self.pattern - 1) if self.pattern > 2 else np.nan

    def _is_junk(self, rows: Array) -> bool:
        """Whether the rows are somewhat too large, but scattered and not along the fit's axes."""
        times = _median(_row_sizes(rows, self.sizes[1]))[0] / self.row_sizes[1, 0]
        if not _VIEW_MARGIN < times < _WILDEST:
            return False
        spread = self.values[2] - self.values[0]
        shrunk = np.nan_to_num((rows / times - self.values[1]) / np.where(spread > 0, spread, np.inf))
        return all(self._kept_pattern(points) < 1 - _SAME_PATTERN for points in (shrunk, _standardised(rows)))


Scales = dict[str, CountScale | ValueScale]


def learn_scales(sample: Views, recipes: Sequence[str], skipped: Container[str] = ()) -> Scales:
    """A summary of each numeric view that has ten rows or more. It holds no row.

    The views made from images and text may be `skipped`: the extractors set their scale.
    """
    scales: Scales = {}
    for view, recipe in zip(sample, recipes, strict=True):
        if view.name in skipped or view.observed.sum() < _ROW_COUNTS[0]:
            continue
        rows = _some_rows(view, _LEARNED_ROWS)
        if recipe in ("counts", "text"):
            peaks, whole, _ = _count_shapes(rows)
            scales[view.name] = CountScale(_quantiles(peaks[:, None], _RANGE)[:, 0], bool(_most(whole)))
        else:
            scales[view.name] = _value_scale(dense(rows).astype(np.float64))
    return scales


def check_scales(scales: Scales, views: Views) -> None:
    """Refuse rows of which most, and at least ten, are on another scale in the same way.

    Only a few rows are read. Named cohorts pass, since they are corrected, and so do images and text.
    """
    if views.cohorts is not None:
        return
    for view in views:
        if view.name in scales and view.observed.sum() >= _ROW_COUNTS[0]:
            difference = scales[view.name].difference(_some_rows(view, _ROW_COUNTS[-1]), view.features)
            if difference:
                raise InputError(
                    f"View {view.name!r} seems to be on another scale than in the fit: {difference}. "
                    f"Prepare it as for the fit, or give {setting('check_scale', False)} to take it as it is."
                )


def _some_rows(view: View, most: int) -> Matrix:
    """Rows from all over the view, in random order."""
    most = min(most, max(_MOST_CELLS // max(view.row_cells, 1), 4 * _ROW_COUNTS[0]))
    places = view.position[view.observed]
    places = np.random.default_rng(0).choice(places, min(most, len(places)), replace=False)
    return View(view.name, view.values, places, columns=view.columns).rows()


def _value_scale(rows: Array) -> ValueScale:
    sizes = _quantiles(_sizes(rows), _RANGE)
    row_sizes = _quantiles(_row_sizes(rows, sizes[1]), _RANGE)
    noise = np.array([column_noise(rows[:count]) for count in _ROW_COUNTS])
    axes = principal_axes(_standardised(rows[::2]), min(3, -(-rows.shape[1] // 4)))[0]
    pattern = _pattern(_standardised(rows[1::2]), axes)
    return ValueScale(_quantiles(rows, _RANGE), sizes, row_sizes, noise, axes, pattern)


def _rescaled(sizes: Array, usual: Array, noise: Array, n_cells: int, margin: float) -> Array:
    """The columns whose sizes are out of range, and whose noise went at least half as far the same way."""
    times = np.log(_median(sizes) / usual[1])
    chance = 2 / np.sqrt(n_cells)
    return _outside(sizes, usual, margin) & (np.log(noise) * np.sign(times) > np.abs(times) / 2 + chance)


def _outside(cells: Array, usual: Array, margin: float) -> Array:
    return _most(cells < usual[0] / margin) | _most(cells > usual[-1] * margin)


def _most(flags: Array) -> Array:
    return np.asarray(2 * flags.sum(axis=0) > len(flags))


def _sizes(rows: Array) -> Array:
    """Absolute values. A zero is the same on every scale, so it counts as a gap."""
    return np.where(rows == 0, np.nan, np.abs(rows))


def _row_sizes(rows: Array, usual: Array) -> Array:
    return _median((_sizes(rows) / usual).T)[:, None]


def column_noise(rows: Array) -> Array:
    """Per column, the median difference between a row and its nearest neighbour, ties aside."""
    points = _standardised(rows)
    distances = squared_norms(points) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    return _median(_sizes(rows - rows[distances.argmin(axis=1)]))


def _standardised(rows: Array) -> Array:
    means, deviations = column_moments(rows)
    return np.nan_to_num((rows - means) / np.where(deviations > 0, deviations, 1)).astype(np.float32)


def _pattern(points: Array, axes: Array) -> float:
    """The variance along an axis over that along a column."""
    along = np.square(points @ axes).sum() / max(axes.shape[1], 1)
    return float(along / max(np.square(points).sum() / max(points.any(axis=0).sum(), 1), 1e-30))


def _count_shapes(rows: Matrix) -> tuple[Array, Array, Array]:
    """Of each row that is not empty: its peak, whether it is whole reads, and whether it goes below zero."""
    rows = sparse.csr_array(rows, dtype=np.float64, copy=True)
    rows.data = np.nan_to_num(rows.data)
    rows.eliminate_zeros()
    lengths = np.diff(rows.indptr)
    starts, lengths, cells = rows.indptr[:-1][lengths > 0], lengths[lengths > 0], np.abs(rows.data)

    def whole(reads: Array) -> Array:
        return np.add.reduceat(np.abs(reads - reads.round()), starts) < 0.01 * lengths

    # After division by the depth, the least value stands for one read.
    least = np.repeat(np.minimum.reduceat(cells, starts), lengths)
    peaks = np.maximum.reduceat(cells, starts) * lengths / np.add.reduceat(cells, starts)
    integers = whole(cells) & (np.minimum.reduceat(cells, starts) >= 1)
    return peaks, integers | whole(cells / least), np.minimum.reduceat(rows.data, starts) < 0


def _quantiles(cells: Array, shares: Sequence[float]) -> Array:
    """As `np.nanquantile` down the columns, which is slow on wide tables and warns of empty columns."""
    ordered = np.sort(np.vstack([cells, np.full(cells.shape[1], np.nan)]), axis=0)
    places = np.outer(shares, np.maximum((~np.isnan(cells)).sum(axis=0) - 1, 0))
    below, above = (np.take_along_axis(ordered, end(places).astype(int), 0) for end in (np.floor, np.ceil))
    return below + (above - below) * (places % 1)


def _median(cells: Array) -> Array:
    return _quantiles(cells, [0.5])[0]


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"
