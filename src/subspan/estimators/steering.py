"""The ways in which a user corrects a fitted `SubspaceClustering`."""

import os
from collections.abc import Hashable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from subspan import progress
from subspan.arrays import Array
from subspan.errors import InputError, listed
from subspan.estimators.base import check_count, check_number
from subspan.estimators.intake import batch_of, plain_name
from subspan.estimators.results import Results
from subspan.stream import edits, recluster
from subspan.stream.export import export
from subspan.stream.model import Model
from subspan.stream.predict import admit
from subspan.stream.questions import questions
from subspan.views import Views

_NEED_ROWS = frozenset(
    {
        "partial_fit",
        "impute",
        "suggest",
        "merge",
        "split",
        "recut",
        "forget",
        "remembered",
        "remembered_rows",
        "labels_at",
    }
)


class Steering(Results):
    """An edit changes the model in place and returns it; if it fails, nothing changes.

    A cluster is given by its id, by an id that was merged into it, or by its name.
    """

    def suggest(
        self, X: Any, n: int, *, mask: Any = None, cohort: Any = None, check_scale: bool = True
    ) -> Array:
        """Positions in X of the `n` rows whose classes would teach most, best first.

        None of them was known, and no two are copies; if there are fewer such rows, all are returned.
        """
        check_number("n", n, 0)
        self._need("suggest")
        with progress.shown(self.verbose):
            return questions(*self._admit(X, mask, cohort, check_scale), int(n))

    def merge(self, a: Any, b: Any) -> Self:
        """Join cluster `b` to cluster `a`, which keeps its id and any name. `resolve(b)` is then `a`."""
        self._need("merge")
        kept, absorbed = self._cluster(a), self._cluster(b)
        if kept == absorbed:
            raise InputError(f"{listed([a])} and {listed([b])} are the same cluster.")
        self._model = edits.merge(self._model, kept, absorbed)
        return self

    def split(
        self, a: Any, n_clusters: int | str = 2, *, X: Any = None, mask: Any = None, cohort: Any = None
    ) -> Self:
        """Divide cluster `a`. One part keeps its id and name, and the others get new ids.

        The model divides the few thousand rows that it holds in embedded form. Rows given as `X` take part
        too, and `labels_` is then theirs.
        """
        self._need("split")
        cluster, count = self._cluster(a), check_count("n_clusters", n_clusters, 2)
        with progress.shown(self.verbose):
            model, views = (self._model, None) if X is None else self._admit(X, mask, cohort, False)
            self._model = recluster.split(model, cluster, count, views)
        return self

    def recut(
        self, n_clusters: int | str = "auto", *, X: Any = None, mask: Any = None, cohort: Any = None
    ) -> Self:
        """Change the number of clusters. Ids that can stay do; splits and merges go into `history_`.

        A count in `levels_` takes that level, and `labels_at` then gives it in today's ids. For any other,
        the rows are clustered afresh. `X` is as for `split`.
        """
        self._need("recut")
        count = check_count("n_clusters", n_clusters, 1)
        with progress.shown(self.verbose):
            model, views = (self._model, None) if X is None else self._admit(X, mask, cohort, False)
            self._model = recluster.recut(model, count, views)
        return self

    def rename(self, names: Mapping[Any, Hashable]) -> Self:
        """Name clusters, as in `{3: "Basal"}`. None takes a name away."""
        check_is_fitted(self)
        if not isinstance(names, Mapping):
            raise InputError(f"rename takes a dict from cluster to name, not {names!r}.")
        self._model = edits.rename(
            self._model, {self._cluster(a): plain_name(name) for a, name in names.items()}
        )
        return self

    def forget(self, ids: Any) -> Self:
        """Remove the rows with these ids, and the ids, from the model, which is learned again without them.

        Ids that the model does not hold are passed over. Rows that came without ids have their positions.
        """
        self._need("forget")
        ids = [ids] if pd.api.types.is_scalar(ids) else list(ids)
        if ids:
            self._model = edits.forget(self._model, np.fromiter(ids, object, len(ids)))
        return self

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a model that can only label rows, and holds no row and no id. `subspan.load` opens it."""
        check_is_fitted(self)
        exported = copy(self)
        exported._model = self._model if self._model.exported else export(self._model)
        exported.save(path)

    def offers(self, name: str) -> bool:
        exported = self.__sklearn_is_fitted__() and self._model.exported
        return super().offers(name) and not (exported and name in _NEED_ROWS)

    def _need(self, method: str) -> None:
        check_is_fitted(self)
        if not self.offers(method):
            raise InputError(f"This model was exported for predict alone. {method} needs the full model.")

    def _admit(self, X: Any, mask: Any, cohort: Any, check_scale: bool) -> tuple[Model, Views]:
        """New rows, and a model that knows their cohorts. The estimator is left as it is."""
        batch = batch_of(self._later_input(X, mask), cohort, X)
        return admit(self._model, batch, check_scale)

    def _cluster(self, cluster: Any) -> int:
        if isinstance(cluster, int | np.integer) and not isinstance(cluster, bool):
            if (today := int(self.resolve(cluster))) >= 0:
                return today
        elif named := [place for place, name in self._model.names.items() if name == cluster]:
            return named[0]
        clusters = [*self.cluster_ids_, *self.cluster_names_.values()]
        raise InputError(f"There is no cluster {listed([cluster])}. The clusters are {listed(clusters, 20)}.")
