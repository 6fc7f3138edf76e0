"""Learning a cohort's correction from the classes that it shares with a reference."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, stack_rows, unit_rows
from subspan.graph.neighbors import nearest
from subspan.linalg.low_rank import principal_axes
from subspan.prepare.alignment import CLEAR_LEAD, Reference
from subspan.prepare.cohorts import Correction, Corrections
from subspan.prepare.recipes import column_moments, fit_preparation
from subspan.prepare.scale import column_noise
from subspan.views import View, Views

FEWEST_ROWS = 10
MOST_ROWS = 1500
_RANK, _ROUNDS = 20, 2
_CLASS_MIX = 0.02
"""The variance of a column's log spread that another mix of classes explains."""
_WORTH_MOVING = 1.7
"""A shift must cut the misfit by this factor."""
_BEYOND_CLASSES = 6.0
"""Classes hardly lie this far from the mean, in squared lengths over the total variance."""


def fit_corrections(reference: Views, cohort: Views, recipes: Sequence[str], seed: int) -> Corrections | None:
    """Move a cohort onto the reference; None if its rows do not tell where they belong.

    Matching means would be wrong whenever the two hold different classes. So the shared classes are found
    first, and then the moments of mutual neighbours are matched.
    """
    shared = np.flatnonzero((reference.mask.sum(axis=0) >= 3) & (cohort.mask.sum(axis=0) >= 3)).tolist()
    if len(shared) == 0:
        return None
    reference, cohort = (views.subset(views.mask[:, shared].sum(axis=1) > 0) for views in (reference, cohort))
    pairs = [_Pair(reference.views[v], cohort.views[v], recipes[v], seed) for v in shared]
    target = Reference(_joined([pair.target_points for pair in pairs], reference.mask[:, shared]))
    if (fixes := _matched(target, pairs, cohort.mask[:, shared])) is None:
        return None
    by_view = dict(zip(shared, fixes, strict=True))
    return tuple(by_view.get(v) for v in range(len(recipes)))


def _matched(target: Reference, pairs: Sequence["_Pair"], mask: Array) -> Sequence[Correction] | None:
    def placed(fixes: Sequence[Correction]) -> Array:
        return _joined(list(map(_Pair.points, pairs, fixes)), mask)

    starts = list(zip(*(pair.starts for pair in pairs), strict=True))
    clouds = [placed(start) for start in starts]
    origins = [np.concatenate(list(map(_Pair.origin, pairs, start))) for start in starts]
    tries = list(map(target.align, clouds, origins))
    # Stretched over the whole reference, any class fits after a fashion, so that start needs a lead.
    best = np.argmin([tries[0].cost, tries[1].cost, tries[2].cost + CLEAR_LEAD])
    found, points = tries[best], clouds[best]
    tolerated = min(found.cost + CLEAR_LEAD, _WORTH_MOVING * found.misfit)
    far = origins[-1] @ origins[-1] > _BEYOND_CLASSES
    if found.clear and tries[0].misfit_unshifted < tolerated:
        # The rows fit about as well where they are, and an estimate would only add its error.
        return starts[0]
    if found.clear:
        points, trust = points + found.shift, found.trust
    elif any(map(target.is_filled_by, clouds[:2])) or (far and target.resembles(clouds[0])):
        # The same classes, but too faint to land, or too distorted by another platform.
        points, trust = clouds[-1], np.ones(len(points))
    else:
        return None
    for _ in range(_ROUNDS):
        weights = target.mutual_weights(points, trust)
        fixes = [pair.by_moments(*weights) for pair in pairs]
        points = placed(fixes) + np.concatenate(list(map(_Pair.mean_point, pairs, fixes)))
    return fixes


class _Pair:
    """One view of the reference and of a cohort, with axes along which a correction is about a shift."""

    def __init__(self, target: View, view: View, recipe: str, seed: int) -> None:
        self.observed = target.observed, view.observed
        both = target.rows(), view.rows()
        # An offset would fill in the zeros of counts and the like, so they get gains only.
        self.gains_only = recipe in ("text", "counts") or all(map(_mostly_zero, both))
        self.target, self.rows = (_without_gaps(rows, self.gains_only) for rows in both)
        n, d = self.rows.shape
        if self.gains_only:
            self.preparation = fit_preparation(self.target, recipe, target.name)
            size, wanted = (
                np.abs(rows.data).sum() / rows.shape[0] + 1e-300 for rows in (self.rows, self.target)
            )
            alike = self.by_moments(*(np.ones((2, len(observed))) for observed in self.observed))
            gains = [np.full(d, 1.0 if recipe == "counts" else wanted / size), alike.gain]
        else:
            deviations = self.target.std(axis=0)
            typical = np.median(deviations[deviations > 0]) if deviations.any() else 1
            self.unit = np.where(deviations > 0, deviations, typical)
            if recipe != "measurements":
                # Where columns share a unit, the wide ones hold the classes, and narrow ones are noise.
                self.unit = np.sqrt(np.maximum(self.unit / typical, 1)) * typical
            wider, errors = _spread_ratios(self.target, np.ones(len(self.target)), self.rows, np.ones(n))
            few = min(n, len(self.target), 200)
            noisier = np.log(column_noise(self.target[:few]) / column_noise(self.rows[:few]))
            # A cohort may hold fewer classes than the reference, but it hardly spreads far wider.
            gains = [_gains(np.minimum(noisier, wider + np.log(2)), errors + 4 / few), _gains(wider, errors)]
        # The scale is as it was, or as the noise says, or as the spread says if the classes are the same.
        self.starts = [Correction(gain, np.zeros(d)) for gain in (np.ones(d), *gains)]
        known, self.target_mean = self._prepared(self.target)
        stacked = stack_rows([known, self._prepared(self.starts[1].apply(self.rows))[0]])
        self.axes = principal_axes(stacked, _RANK, column_moments(stacked)[0].astype(np.float32), seed)[0]
        self.length = np.linalg.norm(column_moments(known)[1]) or 1.0
        self.target_points = self._points(known)

    def points(self, fix: Correction) -> Array:
        """The corrected rows about their own mean; the last coordinate is for `origin`, and is zero."""
        return self._points(self._prepared(fix.apply(self.rows))[0])

    def mean_point(self, fix: Correction) -> Array:
        mean = self._prepared(fix.apply(self.rows))[1]
        return np.append((mean - self.target_mean) @ self.axes / self.length, 0)

    def origin(self, start: Correction) -> Array:
        """Where the rows' mean lies without any shift, and last its distance beyond the axes."""
        gain = np.median(start.gain)
        means = [self._prepared(self.rows)[1]]
        if gain != 1 and means[0].any():
            # Far from zero, a small error in the gain would pass for a long shift.
            mean = self._prepared(self.rows * gain)[1]
            means.append(mean * np.clip(mean @ self.target_mean / (mean @ mean), 0.8, 1.25))
        away = min(((mean - self.target_mean) / self.length for mean in means), key=np.linalg.norm)
        along = away @ self.axes
        chance = 1 / self.rows.shape[0] + 1 / self.target.shape[0]
        return np.append(along, np.sqrt(max(away @ away - along @ along - chance, 0)))

    def by_moments(self, target_weights: Array, weights: Array) -> Correction:
        """The correction that gives the weighted rows the mean and the overall spread of the target's."""
        target_weights, weights = target_weights[:, self.observed[0]], weights[:, self.observed[1]]
        wanted_mean, wanted_spread = _moments(self.target, target_weights[0])
        mean, spread = _moments(self.rows, weights[0])
        if self.gains_only:
            gain = np.abs(wanted_mean).sum() / (np.abs(mean).sum() + 1e-300)
            # The larger a column's standard error, the more its gain is drawn to the common one.
            doubt = (wanted_spread + gain * spread) / np.sqrt(self.rows.shape[0]) + 1e-300
            return Correction(
                gain * (np.abs(wanted_mean) + doubt) / (gain * np.abs(mean) + doubt), np.zeros(len(mean))
            )
        gain = _gains(*_spread_ratios(self.target, target_weights[1], self.rows, weights[1]))
        return Correction(gain, wanted_mean - gain * mean)

    def _prepared(self, rows: Matrix) -> tuple[Matrix, Array]:
        """The rows in float32, centred if they are dense, and their mean."""
        rows = self.preparation.apply(sparse.csr_array(rows)) if self.gains_only else rows / self.unit
        mean = np.asarray(rows.mean(axis=0))
        return (rows if self.gains_only else rows - mean).astype(np.float32), mean

    def _points(self, prepared: Matrix) -> Array:
        points = np.pad((prepared @ self.axes).astype(float), ((0, 0), (0, 1)))
        return (points - points.mean(axis=0)) / self.length


def _spread_ratios(target: Array, target_weights: Array, rows: Array, weights: Array) -> tuple[Array, Array]:
    """Per column, the log of the target's spread over the rows', and its variance by chance."""
    logs, errors = [], []
    for some, shares in ((target, _shares(target_weights)), (rows, _shares(weights))):
        squares = (some - shares @ some) ** 2
        variances = np.where(np.ptp(some, axis=0) > 0, shares @ squares, np.nan)
        logs.append(np.log(variances) / 2)
        # A spread that hangs on a few rows, as in a column of mostly zeros, says little.
        errors.append(shares**2 @ (squares / variances) ** 2 / 2)
    return logs[0] - logs[1], errors[0] + errors[1]


def _gains(logs: Array, errors: Array) -> Array:
    """The ratios of spreads, as far as they differ from one and from each other by more than chance."""
    usable = np.isfinite(logs + errors)
    if not usable.any():
        return np.ones(len(logs))
    common, chance = np.median(logs[usable]), _CLASS_MIX + errors[usable]
    own = logs[usable] - common
    # A column in units of its own stands far out from the rest, and keeps its whole ratio.
    apart = own**2 > 5 + 25 * chance
    real = max(np.average((own**2 - chance) * ~apart, weights=1 / chance), 0)
    gains = np.full(len(logs), common if common**2 > _CLASS_MIX / 4 + np.median(chance) / len(own) else 0.0)
    gains[usable] += own * np.where(apart, 1, real / (real + chance))
    return np.exp(gains)


def _joined(parts: Sequence[Array], mask: Array) -> Array:
    """The views side by side; a missing one is the mean of the samples that are nearest in the others."""
    padded = [np.zeros((len(mask), part.shape[1])) for part in parts]
    for whole, part, has in zip(padded, parts, mask.T, strict=True):
        whole[has] = part
    joined = np.hstack(padded)
    for whole, part, has in zip(padded, parts, mask.T, strict=True):
        if not has.all():
            whole[~has] = part[nearest(unit_rows(joined[has]), 3, joined[~has])[0]].mean(axis=1)
    return np.hstack(padded)


def _mostly_zero(rows: Matrix) -> bool:
    return bool((rows != 0).sum() < np.prod(rows.shape) / 3)


def _without_gaps(rows: Matrix, keep_sparse: bool) -> Matrix:
    """In float64, with a column's mean for each missing cell."""
    rows = sparse.csr_array(rows, dtype=float, copy=True) if keep_sparse else dense(rows).astype(float)
    means = column_moments(rows)[0]
    cells = rows.data if keep_sparse else rows
    np.copyto(cells, means[rows.indices] if keep_sparse else means, where=np.isnan(cells))
    return rows


def _moments(rows: Matrix, weights: Array) -> tuple[Array, Array]:
    weights = _shares(weights)
    mean = weights @ rows
    if sparse.issparse(rows):
        return mean, np.sqrt(np.maximum(weights @ rows.power(2) - mean**2, 0))
    return mean, np.sqrt(weights @ (rows - mean) ** 2)


def _shares(weights: Array) -> Array:
    """Weights that add up to one. No row's is zero, so that a column which varies at all has a spread."""
    weights = weights.astype(float) + 0.01 * weights.mean() + 1e-30
    return weights / weights.sum()
