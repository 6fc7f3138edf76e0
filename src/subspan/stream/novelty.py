"""How unlike its cluster a row is, on a scale that the remembered rows calibrate.

A row's distance to the nearest reference rows of its cluster is ranked among the same distances of the
remembered rows, each left out in turn. That gives a conformal p-value, and novelty is log p over the log of
the false-alarm rate: above 1, a row is doubtful. Distances are between prepared rows and not between
embedded ones, because learned axes fit the rows that they came from better than any later row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, one_hot, scale_rows, squared_norms
from subspan.cluster.classify import place_in_cluster
from subspan.cluster.prototypes import FEWEST_IN_A_MEAN
from subspan.prepare.recipes import Preparation, fit_preparation
from subspan.stream.tuning import FALSE_ALARMS, REFERENCES
from subspan.views import Views

_NEAREST = 3


@dataclass(frozen=True, eq=False)
class References:
    """Some prepared rows of one view, with their clusters."""

    preparation: Preparation
    centre: Array
    rows: Matrix
    labels: Array
    radius: float
    """The rows' typical squared distance from the centre."""
    floor: float = 0.0
    """Added to a distance before its logarithm is taken, since twins are at none."""
    usual: Array | None = None
    """Each cluster's typical log distance."""
    spread: float = 1.0

    def prepared(self, rows: Matrix) -> Matrix:
        """Dense and sparse rows are prepared differently, so they take the references' container first."""
        rows = sparse.csr_array(rows) if sparse.issparse(self.rows) else dense(rows)
        return _floats(self.preparation.apply(rows))

    def distances(self, rows: Matrix, labels: Array, itself: Array | None = None) -> Array:
        """The mean squared distance to the nearest references of each row's cluster; NaN if there are none.

        It is relative to how far the two rows lie from the centre, so that directions count most among many
        columns. `itself` gives the reference that a row is, or -1.
        """
        ours, theirs = self._radii(rows), self._radii(self.rows)
        result = np.full(len(labels), np.nan)
        for label in np.unique(labels):
            asked, among = np.flatnonzero(labels == label), np.flatnonzero(self.labels == label)
            among = among if len(among) > (itself is not None) else np.arange(len(self.labels))
            if count := min(_NEAREST, len(among) - (itself is not None)):
                squares = squared_distances(rows[asked], self.rows[among])
                squares /= theirs[among]
                if itself is not None:
                    squares[itself[asked, None] == among] = np.inf
                squares.sort(axis=1)
                result[asked] = squares[:, :count].mean(axis=1) / ours[asked]
        return result

    def scores(self, distances: Array, labels: Array) -> Array:
        assert self.usual is not None
        return (np.log(distances + self.floor) - self.usual.take(labels, mode="clip")) / self.spread

    def calibrated(self, distances: Array, labels: Array, n_clusters: int) -> tuple["References", Array]:
        """With each cluster's usual distance; and these rows' scores, as if each had no part in that."""
        if not (measured := np.isfinite(distances)).any():
            return replace(self, floor=1.0, usual=np.zeros(n_clusters)), distances
        floor = 0.1 * float(np.median(distances[measured])) + 1e-5
        logs = np.log(distances + floor)
        # A few imagined rows at the common mean steady the smallest clusters.
        sums = np.bincount(labels[measured], logs[measured], n_clusters) + _NEAREST * logs[measured].mean()
        sizes = np.bincount(labels[measured], minlength=n_clusters) + _NEAREST
        excess = logs - (sums[labels] - logs) / (sizes[labels] - 1)
        spread = float(excess[measured].std()) + 1e-3
        return replace(self, floor=floor, usual=sums / sizes, spread=spread), excess / spread

    def _radii(self, rows: Matrix) -> Array:
        return np.sqrt(squared_distances(rows, self.centre[None])[:, 0] + 0.1 * self.radius)


@dataclass(frozen=True, eq=False)
class Novelty:
    """Labels are places in the model's list of clusters."""

    views: tuple[References | None, ...]
    """None for a view that no remembered row has."""
    weights: Array
    ordinary: Array
    """The scores of ordinary rows, increasing."""

    def of(self, views: Views, labels: Array) -> Array:
        """The novelty of rows with these labels; NaN for a row with no data."""
        return np.where(views.has_data, self.from_scores(self.scores(views, labels)), np.nan)

    def scores(self, views: Views, labels: Array) -> Array:
        scores = np.full((views.n_samples, len(views)), np.nan)
        for v, (view, references) in enumerate(zip(views, self.views, strict=True)):
            if references is not None and (has := view.observed).any():
                distances = references.distances(references.prepared(view.rows()), labels[has])
                scores[has, v] = references.scores(distances, labels[has])
        return _combined(scores, self.weights)

    def from_scores(self, scores: Array) -> Array:
        """Ranks run out at the largest ordinary score, so the tail is continued as an exponential one."""
        knots, below = np.unique(self.ordinary, return_index=True)
        levels = np.log1p(-(below + 1) / (len(self.ordinary) + 1)) / np.log(FALSE_ALARMS)
        inside = np.searchsorted(levels, 1) + 1
        knots, levels = knots[:inside], levels[:inside]
        start = min(np.searchsorted(levels, levels[-1] / 2), max(len(knots) - 2, 0))
        slope = (levels[-1] - levels[start]) / (knots[-1] - knots[start]) if len(knots) > 1 else 1
        return np.interp(scores, knots, levels) + slope * np.maximum(scores - knots[-1], 0)


def trust(novelty: Array | float) -> Array:
    """1 for a row that is not doubtful, and beyond that falling with its p-value."""
    return np.minimum(FALSE_ALARMS ** (np.nan_to_num(novelty) - 1), 1)


def fit_novelty(
    views: Views,
    labels: Array,
    recipes: Sequence[str],
    weights: Array,
    usable: Array | None = None,
    summary: bool = False,
) -> tuple[Novelty, Array]:
    """Calibrate on these rows, and give each one's own novelty.

    Only `usable` rows become references. A `summary` keeps no row: each cluster's reference is a mean.
    """
    groups = labels if usable is None else np.where(usable, labels, -1)
    # A preparation also suits the rows that it came from, so those do not calibrate.
    teaching, taught = place_in_cluster(groups) % 2 == 0, np.zeros(len(labels), bool)
    fitted: list[References | None] = []
    scores = np.full((len(labels), len(views)), np.nan)
    for v, (view, recipe) in enumerate(zip(views, recipes, strict=True)):
        has, rows = view.observed, view.rows()
        chosen = (groups[has] >= 0) & (place_in_cluster(groups[has]) < REFERENCES)
        if not (teachers := chosen & teaching[has]).any():
            fitted.append(None)
            continue
        taught[has] |= teachers
        preparation = fit_preparation(rows[teachers], recipe, view.name)
        rows = _floats(preparation.apply(rows))
        centre = np.asarray(rows[teachers].mean(axis=0)).ravel()
        radius = float(np.median(squared_distances(rows[chosen], centre[None]))) or 1.0
        if summary:
            kept, itself = _means(rows[teachers], labels[has][teachers]), None
        else:
            kept, itself = (rows[chosen], labels[has][chosen]), np.where(chosen, np.cumsum(chosen) - 1, -1)
        references = References(preparation, centre, *kept, radius)
        distances = references.distances(rows, labels[has], itself)
        references, scores[has, v] = references.calibrated(distances, labels[has], labels.max() + 1)
        fitted.append(references)
    combined = _combined(scores, weights)
    novelty = Novelty(tuple(fitted), weights, np.sort(combined if taught.all() else combined[~taught]))
    return novelty, novelty.from_scores(combined)


def _means(rows: Matrix, labels: Array) -> tuple[Matrix, Array]:
    """The means of the clusters that have enough rows to hide each, and those clusters."""
    sizes = np.bincount(labels)
    large = np.flatnonzero(sizes >= FEWEST_IN_A_MEAN)
    sums = (one_hot(labels).T.tocsr() @ rows)[large]
    return _floats(scale_rows(sums, 1 / sizes[large])), large


def _combined(scores: Array, weights: Array) -> Array:
    """The views' standard scores as one, with the same spread whichever views a row has."""
    used = np.isfinite(scores) * weights
    return (np.nan_to_num(scores) * used).sum(axis=1) / np.sqrt(squared_norms(used) + 1e-30)


def _floats(rows: Matrix) -> Matrix:
    """Sparse rows are not centred, and need the digits."""
    return rows.astype(np.float64 if sparse.issparse(rows) else np.float32, copy=False)


def squared_distances(rows: Matrix, others: Matrix) -> Array:
    squares = -2 * dense(rows @ others.T)
    squares += squared_norms(rows)[:, None]
    squares += squared_norms(others)
    return np.maximum(squares, 0, out=squares)
