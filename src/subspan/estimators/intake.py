"""A caller's arguments as the estimators take them. Nothing that this imports loads scikit-learn."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, quoted, warn
from subspan.io.dataset import presence
from subspan.io.objects import unpack
from subspan.spelling import setting
from subspan.stream.batch import Batch, Known
from subspan.views import Views, ViewSchema, as_views, check_linked
from subspan.views import later_views as conformed_views
from subspan.views.identity import with_digests
from subspan.views.tables import is_default_index


def first_views(X: Any, mask: Any, view_columns: Any) -> Views:
    """The views of a fit, checked."""
    X = unpack(X)
    views = as_views(X, presence(X, mask), view_columns)
    if views.n_samples == 0:
        raise InputError("Found 0 sample(s); there is nothing to cluster.")
    if empty := [view.name for view in views if not view.observed.any()]:
        raise InputError(f"No sample has any data in view {listed(empty)}; leave it out of the fit.")
    check_linked(views)
    _name_empty_samples(views)
    return views


def later_views(
    X: Any, schema: Sequence[ViewSchema], mask: Any = None, view_columns: Any = None, model: str = "the model"
) -> Views:
    """New rows, with the views and columns that a model was fitted on."""
    X = unpack(X, schema)
    views = conformed_views(X, presence(X, mask), view_columns, schema, model)
    _name_empty_samples(views)
    _name_strangers(views)
    return views


def _name_strangers(views: Views) -> None:
    """Later samples may each have one view, but whole tables with no common id are more often a mistake."""
    tables = [view for view in views if 10 <= view.observed.sum() == view.values.shape[0]]
    if len(tables) > 1 and views.mask.sum(axis=1).max() == 1:
        examples = listed(views.ids[view.observed.argmax()] for view in tables)
        warn(f"The tables share no id, so each row is a sample of its own. Their ids look like {examples}.")


def _name_empty_samples(views: Views) -> None:
    if len(empty := views.ids[~views.has_data]):
        warn(f"These samples have no data in any view, and get the label -1: {listed(empty)}.")


def batch_of(views: Views, cohort: Any = None, X: Any = None) -> Batch:
    """The rows with their cohorts: one label, one for each row, a series by id, or a column of `X.obs`."""
    views = with_digests(views)
    if cohort is None:
        return Batch(replace(views, cohorts=None))
    cohort = _obs_column(X, cohort, "cohort")
    if _is_by_id(cohort):
        cohort = pd.Series(cohort).reindex(views.ids)
    labels = np.full(views.n_samples, cohort, object) if np.ndim(cohort) == 0 else np.asarray(cohort, object)
    if labels.shape != (views.n_samples,):
        raise InputError(
            f"cohort needs one label, or one for each of {views.n_samples:,} samples, not {labels.shape}."
        )
    places, names = pd.factorize(labels)
    if (places < 0).any():
        raise InputError(f"cohort has no label for {listed(views.ids[places < 0])}.")
    return Batch(replace(views, cohorts=places), tuple(str(name) for name in names))


def _obs_column(X: Any, value: Any, parameter: str) -> Any:
    """The column of an AnnData's or MuData's `obs` that a string names; any other value as it is.

    A string that names no column is refused only for `known`: as a cohort, it is the label of all the rows.
    """
    parts = X.values() if isinstance(X, Mapping) else X[:100] if isinstance(X, list | tuple) else [X]
    tables = [part.obs for part in parts if isinstance(getattr(part, "obs", None), pd.DataFrame)]
    if not isinstance(value, str) or not tables:
        return value
    if columns := [table[value] for table in tables if value in table]:
        joined = pd.concat(columns).dropna()
        return joined[~joined.index.duplicated()]
    names = [name for table in tables for name in table]
    if parameter != "cohort":
        raise InputError(f"{parameter}={value!r} is no column of obs, which has {listed(names, 20)}.")
    if alike := [name for name in names if str(name).casefold().rpartition(":")[2] == value.casefold()]:
        raise InputError(f"cohort={value!r} is no column of obs. Did you mean {listed(alike)}?")
    return value


def _is_by_id(values: Any) -> bool:
    return isinstance(values, Mapping) or (
        isinstance(values, pd.Series) and not is_default_index(values.index)
    )


def known_of(views: Views, known: Any, X: Any = None) -> Known:
    """The classes that were given: an array with a name or a gap for each row, or a series or dict by id."""
    if known is None:
        return Known(np.full(views.n_samples, -1, np.int8))
    known = _obs_column(X, known, "known")
    if isinstance(known, pd.DataFrame) and known.shape[1] == 1:
        known = known.iloc[:, 0]
    # A series with the default index goes by position only if it cannot go by id.
    by_id = _is_by_id(known) or (
        isinstance(known, pd.Series) and (len(known) != views.n_samples or known.index.isin(views.ids).all())
    )
    values = _by_position(pd.Series(known), views) if by_id else np.asarray(known, object)
    if values.shape != (views.n_samples,):
        raise InputError(
            f"known needs a class or None for each of {views.n_samples:,} samples, or a series by id, "
            f"but has shape {values.shape}."
        )
    codes, found = pd.factorize(np.where(views.has_data, values, np.nan))
    plain = [plain_name(name) for name in found]
    # Sorted, so that the order of the rows decides nothing.
    names = sorted(set(plain) - {None}, key=repr)
    codes = np.array([-1 if name is None else names.index(name) for name in [*plain, None]])[codes]
    return Known(codes, tuple(names))


def plain_name(name: Any) -> Hashable:
    """A name that a model file can hold, or None for none. Gaps turn integers into floats; that is undone."""
    name = name.item() if isinstance(name, np.generic) else name
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return name if isinstance(name, int | float | None) else str(name).strip() or None


def _by_position(known: pd.Series, views: Views) -> Array:
    known = known.dropna()
    if len(torn := known.index[known.index.duplicated() & ~known.reset_index().duplicated().to_numpy()]):
        raise InputError(f"{setting('known')} gives more than one class to {listed(torn.unique())}.")
    places = pd.Index(views.ids).get_indexer(known.index)
    if (places < 0).any():
        example = f" Its ids look like {quoted(views.ids[0])}." if views.n_samples else ""
        raise InputError(
            f"{setting('known')} has ids that are not in the data: "
            f"{listed(known.index[places < 0])}.{example}"
        )
    values = np.full(views.n_samples, None, object)
    values[places] = known.to_numpy(object)
    return values


def weights_of(view_weights: Any, views: Views) -> Array | None:
    """Shares that add up to one, or None for "auto". A view that is not named has the weight 1."""
    if isinstance(view_weights, str) and view_weights == "auto":
        return None
    if not isinstance(view_weights, Mapping):
        raise InputError(f"view_weights must be 'auto' or a dict from view to weight, not {view_weights!r}.")
    weights = np.ones(len(views))
    for view, weight in view_weights.items():
        # `view_weights_` calls a view of text or images by its name and its features, as in "body:terms".
        if names := [name for name in (str(view), str(view).rpartition(":")[0]) if name in views.names]:
            place = views.names.index(names[0])
        elif isinstance(view, int) and 0 <= view < len(views):
            place = view
        else:
            raise InputError(
                f"{setting('view_weights')} names {quoted(view)}, "
                f"but the views are {listed(views.names, 20)}."
            )
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise InputError(
                f"The weight of view {quoted(view)} must be a number of at least 0, not {weight!r}."
            )
        weights[place] = weight
    if not weights.any():
        raise InputError(f"{setting('view_weights')} must give some view a weight above 0.")
    return (weights / weights.sum()).astype(np.float32)


def name_weak_links(views: Views, n_clusters: int) -> None:
    """Clusters are paired across views by the samples that have both, so each cluster needs a couple."""
    if len(views) == 1 or n_clusters == 1:
        return
    mask = views.mask
    shared = np.array([mask[has].sum(axis=0) for has in mask.T])
    joined = (shared >= 2 * n_clusters) | np.eye(len(views), dtype=bool)
    main = np.linalg.matrix_power(joined, len(views))[shared.diagonal().argmax()]
    if (views.has_data & ~mask[:, main].any(axis=1)).sum() > 2 * n_clusters:
        names, links = np.array(views.names), (mask[:, main].any(axis=1) & mask[:, ~main].any(axis=1)).sum()
        warn(
            f"Only {links} sample(s) are in both {listed(names[main])} and {listed(names[~main])}, too few "
            f"to pair up {n_clusters} clusters. Which samples of the two go together is partly a guess."
        )
