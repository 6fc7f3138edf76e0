"""The correction of a cohort (a site, an instrument) that is shifted or rescaled against the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, stack_rows
from subspan.views import View, Views


@dataclass(frozen=True, eq=False)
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
