"""What a fitted `SubspaceClustering` shows of its model."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from subspan.arrays import Array
from subspan.errors import InputError
from subspan.estimators.base import Clusterer
from subspan.stream.history import tally_frame
from subspan.stream.model import Model
from subspan.views import Views


class Results(Clusterer):
    """Every attribute is read from `_model`, so none can go stale."""

    _model: Model

    def labels_at(self, n_clusters: int) -> Array:
        """The labels of the fit's rows at one of the counts in `levels_`."""
        check_is_fitted(self)
        if not isinstance(n_clusters, int | np.integer) or n_clusters not in self._model.levels.labels:
            raise InputError(f"The fit has no level of {n_clusters!r} clusters; levels_ is {self.levels_}.")
        return self._model.levels.labels[n_clusters].astype(int)

    def resolve(self, ids: Any) -> Any:
        """Today's id for any cluster id that this model ever gave out, or for an array of them."""
        check_is_fitted(self)
        return self._model.history.resolve(ids)

    def remembered(self) -> tuple[Array, Array, Array]:
        """The ids, clusters and `transform` coordinates of the rows that the model keeps."""
        check_is_fitted(self)
        memory = self._model.memory
        return memory.ids.copy(), memory.labels.copy(), self._model.classifier.space.latent(memory.views)

    def remembered_rows(self) -> tuple[Views, Array]:
        """The rows that the model keeps, as numeric views with named columns, and their clusters."""
        check_is_fitted(self)
        memory, derived = self._model.memory, self._model.preprocessor.extractors.derived
        features = {view.name: view.features for view in self.schema_} | {
            one.name: one.terms for one in derived
        }
        views = tuple(replace(view, features=features[view.name]) for view in memory.views)
        return Views(views, memory.ids), memory.labels.copy()

    @property
    def labels_(self) -> Array:  # type: ignore[override]
        return self._model.last.labels

    @property
    def confidence_(self) -> Array:
        return self._model.last.confidence

    @property
    def doubtful_(self) -> Array:
        return self._model.last.doubtful

    @property
    def sample_ids_(self) -> Array:
        return self._model.last.ids

    @property
    def repeated_(self) -> bool:
        return self._model.last.repeated

    @property
    def claimed_(self) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(["batch", "id", "cluster"], self._model.last.claimed, strict=True)))

    @property
    def contradicted_(self) -> pd.DataFrame:
        ids, given, likelier = self._model.last.contradicted
        names = self._model.names
        frame = pd.DataFrame({"id": ids, "cluster": self.resolve(given), "likelier": self.resolve(likelier)})
        return frame.assign(
            name=frame["cluster"].map(names.get), likelier_name=frame["likelier"].map(names.get)
        )

    @property
    def cluster_ids_(self) -> Array:
        return self._model.history.live

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_ids_)

    @property
    def cluster_names_(self) -> dict[int, Hashable]:
        return dict(sorted(self._model.names.items()))

    @property
    def levels_(self) -> list[int]:
        return list(self._model.levels.labels) or [self.n_clusters_]

    @property
    def level_table_(self) -> pd.DataFrame:
        """The fit's rows by id, with a column of labels for each count in `levels_`."""
        return pd.DataFrame(self._model.levels.labels, self._model.levels.ids)

    @property
    def k_evidence_(self) -> pd.DataFrame:
        levels = self._model.levels
        frame = pd.DataFrame(list(levels.evidence), columns=["n_clusters", "score", "stability"])
        frame.insert(2, "chosen", frame["n_clusters"] == levels.chosen)
        return frame

    @property
    def geometry_(self) -> str:
        return self._model.classifier.space.geometry

    @property
    def preprocessing_(self) -> dict[str, str]:
        return dict(zip(self._model.memory.names, self._model.preprocessor.recipes, strict=True))

    @property
    def view_weights_(self) -> dict[str, float]:
        return dict(zip(self._model.memory.names, self._model.classifier.space.weights.tolist(), strict=True))

    @property
    def history_(self) -> pd.DataFrame:
        return self._model.history.frame()

    @property
    def batches_(self) -> pd.DataFrame:
        return tally_frame(self._model.tallies)
