"""The state of the default estimator, and the way from a caller's rows to its numeric views."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy import sparse

from subspan.arrays import Array
from subspan.errors import listed, warn
from subspan.features import Extractors
from subspan.multiview.anchors import Anchors
from subspan.multiview.cohorts import FEWEST_ROWS, MOST_ROWS, Corrections, corrected, fit_corrections
from subspan.multiview.imputation import Imputer
from subspan.multiview.points import Points, look_in_blocks
from subspan.multiview.sampling import SUSPECTS, draw, overlooked
from subspan.multiview.space import Space
from subspan.records import record
from subspan.stream.history import History
from subspan.stream.memory import Memory
from subspan.views import View, Views

T = TypeVar("T")

IMAGE_CELLS = 5000


@record("front")
class Front:
    """Everything that happens to rows before a lens sees them."""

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

    def label(self, anchors: Anchors, views: Views) -> tuple[Array, Array, Array]:
        """Each sample's best label (-1 without data), its probability, and its fit to the subspaces."""

        def label_block(block: Views) -> tuple[Array, Array, Array]:
            shares, fit = anchors.judge(block)
            best = shares.argmax(axis=1)
            confidence = shares[np.arange(len(best)), best]
            return np.where(confidence > 0, best, -1), confidence, fit

        blocks = self.map(label_block, views, "Labelling", 8 * anchors.n_clusters)
        labels, confidence, fit = map(np.concatenate, zip(*blocks, strict=True))
        return labels, confidence, fit

    def missed_cluster(self, views: Views, misfit: Array, space: Space, sample: Points) -> Views | None:
        """Among the rows with the largest finite misfit, those that form a cluster which the sample lacks."""
        judged = np.flatnonzero(np.isfinite(misfit))
        if len(judged) < 2 * SUSPECTS:
            return None
        worst = views.subset(np.sort(judged[np.argpartition(misfit[judged], -SUSPECTS)[-SUSPECTS:]]))
        worst = self.numeric(worst.subset(draw(worst, SUSPECTS)[0]))
        missed = overlooked(look_in_blocks(space.lenses, worst), sample, space.expressive)
        return worst.subset(missed) if missed.any() else None

    def with_cohorts(
        self, views: Views, names: Sequence[str], reference: Views | None, seed: int
    ) -> tuple["Front", Views]:
        """Learn the cohorts not met before, against the reference or else against the largest of them.

        `views.cohorts` comes as places in `names`, and is returned as `numeric` wants it.
        """
        if views.cohorts is None:
            return self, views
        known, too_small = dict(self.cohorts), []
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
                known[name] = tuple(
                    old or new for old, new in zip(known.get(name, fresh), fresh, strict=True)
                )
        if too_small:
            warn(
                f"A new cohort needs {FEWEST_ROWS} rows to be corrected; not corrected: {listed(too_small)}."
            )
        places = np.array([list(known).index(name) if name in known else -1 for name in names], int)
        return replace(self, cohorts=known), replace(views, cohorts=places[views.cohorts])


@record("model")
class Model:
    front: Front
    anchors: Anchors
    memory: Memory
    history: History
    watched: dict[int, float]
    """The clusters born unasked, which may yet be merged away, with their strongest link at birth."""
    seed: int

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.memory.views, self.front.recipes, self.seed)
