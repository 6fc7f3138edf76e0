"""The way from a caller's rows to numeric views: extractors, then cohort corrections."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from scipy import sparse

from subspan.errors import listed, warn
from subspan.features import Extractors
from subspan.prepare.cohorts import Corrections, corrected
from subspan.prepare.matching import FEWEST_ROWS, MOST_ROWS, fit_corrections
from subspan.views import View, Views
from subspan.views.sampling import draw

T = TypeVar("T")

IMAGE_CELLS = 5000


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Everything that happens to rows before they are embedded."""

    extractors: Extractors
    recipes: tuple[str, ...]
    cohorts: dict[str, Corrections]

    def numeric(self, views: Views) -> Views:
        """Numeric views in memory; `views.cohorts` must number the cohorts as `self.cohorts` lists them."""
        numeric = replace(self.extractors.apply(views), cohorts=views.cohorts)
        loaded = []
        for view, recipe in zip(numeric, self.recipes, strict=True):
            rows = sparse.csr_array(view.rows()) if recipe == "text" else view.rows()
            loaded.append(View.from_rows(view.name, rows, view.observed))
        return corrected(replace(numeric, views=tuple(loaded)), list(self.cohorts.values()))

    def map(self, function: Callable[[Views], T], views: Views, description: str, cells: int = 0) -> list[T]:
        """`function` of the numeric views of each block of samples, in order."""
        cells += IMAGE_CELLS * any(view.form == "images" for view in views)
        return list(views.map(lambda block: function(self.numeric(block)), description, cells))

    def with_cohorts(
        self, views: Views, names: Sequence[str], reference: Views | None, seed: int
    ) -> tuple["Preprocessor", Views]:
        """Learn the cohorts not met before, against the reference or else against the largest of them.

        `views.cohorts` comes as places in `names`, and is returned as `numeric` wants it.
        """
        if views.cohorts is None:
            return self, views
        known, too_small, unclear = dict(self.cohorts), [], []
        members = [np.flatnonzero(views.cohorts == place) for place in range(len(names))]
        for name, rows in sorted(zip(names, members, strict=True), key=lambda pair: (-len(pair[1]), pair[0])):
            learned = [fix is not None for fix in known.get(name, ())]
            # The reference has no corrections. Any other cohort lacks one only for a view not yet seen in it.
            if name in known and (all(learned) or not any(learned)):
                continue
            some = replace(views.subset(rows), cohorts=None)
            some = self.numeric(some.subset(draw(some, MOST_ROWS)[0]))
            if reference is None:
                known[name], reference = (None,) * len(self.recipes), some
            elif some.n_samples < FEWEST_ROWS:
                too_small += [name] * (name not in known)
            elif name not in known or (some.mask.any(axis=0) & ~np.array(learned)).any():
                fresh = fit_corrections(reference, some, self.recipes, seed)
                if fresh is None:
                    unclear += [name] * (name not in known)
                    continue
                known[name] = tuple(
                    old or new for old, new in zip(known.get(name, fresh), fresh, strict=True)
                )
                # The next cohort may share its classes with this one alone.
                if reference.n_samples < MOST_ROWS:
                    some = replace(some, cohorts=np.zeros(some.n_samples, int))
                    reference = reference.followed_by(corrected(some, [known[name]]))
        if too_small:
            warn(
                f"A new cohort needs {FEWEST_ROWS} rows to be corrected; not corrected: {listed(too_small)}."
            )
        if unclear:
            warn(
                "A cohort's shift cannot be told from a new class until it shares two classes with the rest; "
                f"not corrected: {listed(unclear)}."
            )
        places = np.array([list(known).index(name) if name in known else -1 for name in names], int)
        return replace(self, cohorts=known), replace(views, cohorts=places[views.cohorts])
