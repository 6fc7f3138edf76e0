"""What the three estimators share: taking input, checking settings, saving and loading."""

import os
from collections.abc import Mapping
from importlib import import_module
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from subspan.arrays import Array
from subspan.errors import InputError, listed, warn
from subspan.io.dataset import presence
from subspan.io.objects import unpack
from subspan.model_file import read_model, write_model
from subspan.prepare.recipes import RECIPES
from subspan.views import Views, as_views, check_linked, conform, schema_of
from subspan.views.tables import is_single

_METHODS = {"auto": "subspace.SubspaceClustering", "gmpmvc": "gmpmvc.GMPMVC", "jssc": "jssc.JSSC"}


def estimator_class(method: str) -> type:
    """The estimator that the command line and the model file call `method`."""
    module, name = _METHODS[method].split(".")
    return getattr(import_module(f"subspan.estimators.{module}"), name)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` wrote. No code in the file is run."""
    cls, state = read_model(path, estimator_class)
    model = cls()
    vars(model).update(state)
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
    """Base of the estimators. Every attribute must be something that the model file can hold.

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
    labels_: Array
    view_columns: Any = None
    random_state: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically; `subspan.load` opens it."""
        check_is_fitted(self)
        state = dict(vars(self))
        if not isinstance(self.random_state, Integral):
            state["random_state"] = None
        write_model(path, self.method, state)

    def _first_input(self, X: Any, mask: Any) -> Views:
        """The views of a `fit`, checked. Changes nothing: call `_remember_input` once the fit has worked."""
        views = self._as_views(X, mask)
        if views.n_samples == 0:
            raise InputError("Found 0 sample(s); there is nothing to cluster.")
        if empty := [view.name for view in views if not view.observed.any()]:
            raise InputError(f"No sample has any data in view {listed(empty)}; leave it out of the fit.")
        check_linked(views)
        _name_empty_samples(views)
        return views

    def _remember_input(self, X: Any, views: Views) -> None:
        """Record the form of the first input, which later input must match."""
        self.schema_ = schema_of(views)
        self.n_features_in_ = sum(int(np.prod(view.row_shape)) for view in views)
        self.__dict__.pop("feature_names_in_", None)
        columns = getattr(X, "columns", None)
        if columns is not None and all(isinstance(name, str) for name in columns):
            self.feature_names_in_ = np.asarray(columns, object)

    def _later_input(self, X: Any, mask: Any) -> Views:
        """New rows, with the views and columns that the model was fitted on."""
        check_is_fitted(self)
        X = unpack(X)
        by_name = isinstance(X, Views) or (
            self.view_columns is not None if is_single(X) else isinstance(X, Mapping)
        )
        views = conform(self._as_views(X, mask), self.schema_, by_name, type(self).__name__)
        _name_empty_samples(views)
        _name_strangers(views)
        return views

    def _as_views(self, X: Any, mask: Any) -> Views:
        X = unpack(X)
        return as_views(X, presence(X, mask), self.view_columns)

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


def _name_strangers(views: Views) -> None:
    """Later samples may each have one view, but whole tables with no common id are more often a mistake."""
    tables = [view for view in views if 10 <= view.observed.sum() == view.values.shape[0]]
    if len(tables) > 1 and views.mask.sum(axis=1).max() == 1:
        examples = listed(views.ids[view.observed.argmax()] for view in tables)
        warn(f"The tables share no id, so each row is a sample of its own. Their ids look like {examples}.")


def _name_empty_samples(views: Views) -> None:
    if len(empty := views.ids[~views.has_data]):
        warn(f"These samples have no data in any view, and get the label -1: {listed(empty)}.")
