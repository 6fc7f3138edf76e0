"""What the three estimators share: taking input, checking settings, saving and loading."""

import os
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from subspan import progress
from subspan.arrays import Array
from subspan.blocks import within_cores
from subspan.errors import InputError, listed
from subspan.estimators.intake import first_views, later_views
from subspan.prepare.recipes import RECIPES
from subspan.store import Saved, read_model, write_model
from subspan.stream.history import STATUSES, History, statuses
from subspan.views import Views, schema_of
from subspan.views.frames import column_names

_METHODS = {"auto": "subspace.SubspaceClustering", "gmpmvc": "gmpmvc.GMPMVC", "jssc": "jssc.JSSC"}


def estimator_class(method: str) -> type:
    """The estimator that the command line and the model file call `method`."""
    module, name = _METHODS[method].split(".")
    return getattr(import_module(f"subspan.estimators.{module}"), name)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. No code in the file is run."""
    return restored(read_model(path))


def restored(saved: Saved) -> Any:
    model = estimator_class(saved.method)()
    vars(model).update(
        {name: saved.parameters[name] for name in saved.parameters.keys() & model.get_params()}
    )
    vars(model).update(saved.state)
    return model


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, also: tuple[Any, ...] = ()
) -> None:
    """Refuse a setting that is neither in [low, high] nor in `also`. An integer `low` asks for an integer."""
    kind, noun = (Integral, "an integer") if isinstance(low, int) else (Real, "a number")
    if isinstance(value, str | None) and value in also:
        return
    number: Any = value
    if (
        isinstance(value, bool)
        or not isinstance(value, kind)
        or not low <= number <= high
        or number == np.inf
    ):
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        others = "".join(f" or {option!r}" for option in also)
        raise InputError(f"{name} must be {noun} {span}{others}, not {value!r}.")


def check_count(name: str, value: Any, low: int) -> int | None:
    """A number of clusters, or None for "auto"."""
    check_number(name, value, low, also=("auto",))
    return None if value == "auto" else int(value)


def check_choice(name: str, value: Any, options: tuple[Any, ...]) -> None:
    if not isinstance(value, str | None) or value not in options:
        raise InputError(f"{name} must be one of {listed(options, len(options))}, not {value!r}.")


def check_recipes(preprocessing: Any) -> None:
    for recipe in preprocessing.values() if isinstance(preprocessing, Mapping) else [preprocessing]:
        check_choice("preprocessing", recipe, ("auto", *RECIPES))


def spread(values: Array, copy_of: Array, empty: float = -1) -> Array:
    """Results for the distinct rows, given to each of their copies; rows with no data get `empty`."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), empty, values.dtype)])[copy_of]


class Clusterer(ClusterMixin, BaseEstimator):
    """Base of the estimators. What a fit leaves is saved only if `store.schema` lists it.

    Attributes
    ----------
    labels_ : array of shape (n,)
        The cluster of each row of the last `fit` or `partial_fit`; -1 for a row with no data.
    confidence_ : array of shape (n,)
        From 0 to 1, how sure each of those labels is.
    sample_ids_ : array of shape (n,)
    n_clusters_ : int
    schema_ : tuple of ViewSchema
        The name, form and columns of each view.
    """

    method: ClassVar[str]
    offered: ClassVar[frozenset[str]] = frozenset()
    """The public methods and attributes that this estimator has beyond those of every estimator."""
    labels_: Array
    view_columns: Any = None
    random_state: Any
    verbose: bool

    def offers(self, name: str) -> bool:
        """Whether this model has a method or attribute that not every estimator has, such as "impute"."""
        return name in self.offered

    def labels_at(self, n_clusters: int) -> Array:
        """The labels at one of the counts in `levels_`."""
        check_is_fitted(self)
        check_number("n_clusters", n_clusters, self.levels_[0], self.levels_[0])
        return self.labels_.copy()

    def resolve(self, ids: Any) -> Any:
        """Today's id for any cluster id that this model ever gave out, or for an array of them."""
        check_is_fitted(self)
        return History.of_fit(self.cluster_ids_).resolve(ids)

    @property
    def cluster_ids_(self) -> Array:
        return np.arange(self.n_clusters_)

    @property
    def cluster_names_(self) -> dict[int, Hashable]:
        check_is_fitted(self)
        return {}

    @property
    def levels_(self) -> list[int]:
        return [self.n_clusters_]

    @property
    def repeated_(self) -> bool:
        check_is_fitted(self)
        return False

    @property
    def claimed_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(columns=["batch", "id", "cluster"], dtype=int)

    @property
    def status_(self) -> pd.Categorical:
        """Per row of the last call: "known", "new" (its cluster was born now), "doubtful" or "no data"."""
        born, doubtful = self.labels_[:0], np.zeros(len(self.labels_), bool)
        if self.offers("partial_fit"):
            events, doubtful = self.history_, self.doubtful_
            now = (events["event"] == "birth") & (events["batch"] == len(self.batches_) - 1)
            born = born if self.repeated_ else events["cluster"][now].to_numpy()
        kinds: Any = pd.Index(STATUSES)
        return pd.Categorical.from_codes(statuses(self.labels_, born, doubtful), kinds)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically; `subspan.load` opens it."""
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        write_model(path, Saved.of(self.method, parameters, vars(self)))

    def _first_input(self, X: Any, mask: Any) -> Views:
        """The views of a `fit`, checked. Changes nothing: call `_remember_input` once the fit has worked."""
        return first_views(X, mask, self.view_columns)

    @contextmanager
    def _fitting(self, X: Any, mask: Any = None) -> Iterator[Views]:
        """Around every fit: shows progress, gives the checked views, and records their form at the end."""
        with progress.shown(self.verbose), within_cores():
            views = self._first_input(X, mask)
            yield views
        self._remember_input(X, views)

    def _remember_input(self, X: Any, views: Views) -> None:
        """Record the form of the first input, which later input must match."""
        self.schema_ = schema_of(views)
        self.n_features_in_ = sum(int(np.prod(view.row_shape)) for view in views)
        self.__dict__.pop("feature_names_in_", None)
        if (columns := column_names(X)) is not None:
            self.feature_names_in_ = np.asarray(columns, object)

    def _later_input(self, X: Any, mask: Any) -> Views:
        """New rows, with the views and columns that the model was fitted on."""
        check_is_fitted(self)
        return later_views(X, self.schema_, mask, self.view_columns, type(self).__name__)

    def _seed(self) -> int:
        """An integer from `random_state`. None counts as 0, so results repeat by default."""
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31))
        check_number("random_state", self.random_state, 0, 2**32 - 1, also=(None,))
        return int(self.random_state or 0)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
