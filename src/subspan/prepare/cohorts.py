"""Correcting a cohort (a site, an instrument) that is shifted or rescaled against the others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, stack_rows
from subspan.cluster.embed import embed
from subspan.cluster.link import best_matches
from subspan.cluster.projection import fit_projection
from subspan.graph.neighbors import by_rank, directed_graph
from subspan.prepare.recipes import column_moments
from subspan.records import record
from subspan.views import View, Views

FEWEST_ROWS = 10
MOST_ROWS = 1500
_ROUNDS, _MATCHES = 8, 5


@record("correction")
class Correction:
    """corrected = rows * gain + offset, column by column. Counts have no offset, so zeros stay zeros."""

    gain: Array
    offset: Array

    def apply(self, rows: Matrix) -> Matrix:
        if sparse.issparse(rows) and not self.offset.any():
            return rows @ sparse.diags_array(self.gain)
        return dense(rows) * self.gain + self.offset


Corrections = tuple[Correction | None, ...]
"""One per view; None where there is nothing to correct, or nothing was seen to learn from."""


def corrected(views: Views, by_cohort: Sequence[Corrections]) -> Views:
    """The samples after the correction of the cohort that `views.cohorts` gives each; -1 has none."""
    if views.cohorts is None:
        return views
    results = []
    for v, view in enumerate(views):
        rows, cohorts = view.rows(), views.cohorts[view.observed]
        if len(cohorts):
            groups = [np.flatnonzero(cohorts == cohort) for cohort in np.unique(cohorts)]
            fixes = [by_cohort[cohort][v] if cohort >= 0 else None for cohort in np.unique(cohorts)]
            parts = [
                rows[at] if fix is None else fix.apply(rows[at])
                for at, fix in zip(groups, fixes, strict=True)
            ]
            kind = np.result_type(rows.dtype, np.float32)
            rows = stack_rows(parts).astype(kind)[np.argsort(np.concatenate(groups))]
        results.append(View.from_rows(view.name, rows, view.observed, view.features))
    return replace(views, views=tuple(results), cohorts=None)


def fit_corrections(reference: Views, cohort: Views, recipes: Sequence[str], seed: int) -> Corrections:
    """Move a cohort onto the reference by iterated matching of mutual neighbours.

    Matching means would be wrong whenever the two hold different classes. Rows of a class that the
    reference lacks are nobody's neighbours, so they take no part.
    """
    projections = tuple(
        fit_projection(view, recipe, False, 1, seed) for view, recipe in zip(reference, recipes, strict=True)
    )
    known = embed(projections, reference)
    known_rows, cohort = known.padded(), replace(cohort, cohorts=np.zeros(cohort.n_samples, int))
    ours, theirs = np.ones(cohort.n_samples), np.ones(reference.n_samples)
    pairs: Matrix = None
    for _ in range(_ROUNDS):
        if pairs is not None:
            ours, theirs = pairs.sum(axis=1), pairs.sum(axis=0)
        fixes = tuple(
            _matching_moments(view, ours, target, theirs, recipe)
            for view, target, recipe in zip(cohort, reference, recipes, strict=True)
        )
        points = embed(projections, corrected(cohort, [fixes]))
        rows = points.padded()
        forth = best_matches(known_rows, rows, points, points.mask * 1.0, False, 2 * _MATCHES)[0]
        count = int(np.clip(_MATCHES * len(points) / len(known), 1, 10 * _MATCHES))
        back = best_matches(rows, known_rows, known, known.mask * 1.0, False, count)[0]
        pairs = directed_graph(forth, by_rank(forth.shape[1], 10), len(known))
        pairs = pairs.multiply(directed_graph(back, np.ones(1), len(points)).T)
    return fixes


def _matching_moments(
    view: View, weights: Array, target: View, target_weights: Array, recipe: str
) -> Correction | None:
    """The correction that gives a view's weighted rows the mean and the overall spread of the target's."""
    if view.observed.sum() < 3 or target.observed.sum() < 3:
        return None
    (mean, spread), (wanted_mean, wanted_spread) = (
        _moments(one.rows(), np.asarray(some).ravel()[one.observed])
        for one, some in ((view, weights), (target, target_weights))
    )
    if recipe in ("text", "counts") or sparse.issparse(view.values):
        gain = np.abs(wanted_mean).sum() / (np.abs(mean).sum() + 1e-300)
        # The larger a column's standard error, the more its gain is drawn to the common one.
        doubt = (wanted_spread + gain * spread) / np.sqrt(view.observed.sum()) + 1e-300
        return Correction(
            gain * (np.abs(wanted_mean) + doubt) / (gain * np.abs(mean) + doubt), np.zeros(len(mean))
        )
    both = (spread > 0) & (wanted_spread > 0)
    logs = np.log(wanted_spread[both] / spread[both]) if both.any() else np.zeros(1)
    # Columns get gains of their own only as far as these differ by more than chance and class mix explain.
    own = max(1 - (0.02 + 4 / view.observed.sum()) / (logs.var() + 1e-12), 0)
    gains = np.full(len(mean), np.median(logs))
    gains[both] += own * (logs - np.median(logs))[: both.sum()]
    return Correction(np.exp(gains), wanted_mean - np.exp(gains) * mean)


def _moments(rows: Matrix, weights: Array) -> tuple[Array, Array]:
    weights = (weights + 1e-9) / (weights + 1e-9).sum()
    if sparse.issparse(rows):
        rows = sparse.csr_array(
            (np.nan_to_num(rows.data), rows.indices, rows.indptr), rows.shape, dtype=float
        )
        mean = weights @ rows
        return mean, np.sqrt(np.maximum(weights @ rows.power(2) - mean**2, 0))
    rows = np.where(np.isnan(rows), column_moments(rows)[0], rows)
    mean = weights @ rows
    return mean, np.sqrt(weights @ (rows - mean) ** 2)
