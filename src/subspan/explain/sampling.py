"""Pairing data with its labels, and choosing which rows to read."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array, Matrix
from subspan.errors import DataWarning, InputError, listed
from subspan.features import fit_extractors
from subspan.io.dataset import presence
from subspan.io.objects import unpack
from subspan.prepare.recipes import choose_recipe
from subspan.views import View, Views, as_views
from subspan.views.tables import is_default_index

_RECIPE_CELLS = 500_000


def given_views(X: Any, mask: Any) -> Views:
    X = unpack(X)
    return as_views(X, presence(X, mask))


def labelled(X: Any, labels: Any, mask: Any = None) -> tuple[Views, Array, Array]:
    """The samples that have a cluster, the clusters' ids in order, and each sample's place among those."""
    views = given_views(X, mask)
    if isinstance(labels, pd.Series) and not is_default_index(labels.index):
        if len(absent := views.ids[~pd.Index(views.ids).isin(labels.index)]):
            raise InputError(f"labels is joined to the data by id, and lacks {listed(absent)}.")
        labels = labels.reindex(views.ids)
    labels = np.asarray(labels)
    if labels.shape != (views.n_samples,):
        raise InputError(
            f"Expected a label for each of {views.n_samples:,} samples, not shape {labels.shape}."
        )
    if not (placed := (labels != -1) & ~pd.isna(labels)).any():
        raise InputError("No sample has a cluster.")
    codes, clusters = pd.factorize(labels[placed], sort=True)
    return views if placed.all() else views.subset(placed), clusters, codes


def seen_input(model: Any, X: Any, mask: Any = None) -> Views:
    """Data that the model has been given before, as views."""
    # That call has already warned of whatever is odd in this data.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return model._later_input(X, mask)


def last_input(model: Any, X: Any, mask: Any = None) -> Views:
    """`X` as views, which must be the samples that `model.labels_` describes."""
    views = seen_input(model, X, mask)
    if not np.array_equal(views.ids, model.sample_ids_):
        raise InputError(
            f"Expected the {len(model.sample_ids_):,} samples of the last fit or partial_fit, in their "
            f"order, but got {views.n_samples:,} with ids {listed(views.ids, 3)}."
        )
    return views


def cohort_of(rows: Array, cohort: Any, n_rows: int) -> dict[str, Any]:
    """The keyword that tells an estimator the cohorts of some rows, given those of all; none if no cohort."""
    if isinstance(cohort, Mapping) or (isinstance(cohort, pd.Series) and not is_default_index(cohort.index)):
        return {"cohort": cohort}
    return {} if cohort is None else {"cohort": np.broadcast_to(np.asarray(cohort, object), n_rows)[rows]}


def sampled_rows(views: Views, view: View, codes: Array, most: int) -> tuple[Views, Array]:
    """About `most` samples that have a view, with that view alone and in memory, and their row numbers.

    They come shuffled, so that nothing can follow from their order.
    """
    seen = np.flatnonzero(view.observed)
    chosen = np.random.default_rng(0).permutation(seen[sample_rows(codes[seen], most)])
    return Views((view,), views.ids).subset(chosen).loaded(), chosen


def sampled_view(views: Views, view: View, codes: Array, most: int) -> tuple[View, str, Array]:
    """A sample of a view as numbers, its recipe, and the samples' clusters."""
    alone, chosen = sampled_rows(views, view, codes, most)
    try:
        numeric = fit_extractors(alone).apply(alone).views[-1]
    except InputError:  # A few texts may hold no word at all, and then there is nothing to tell them apart.
        numeric = View(view.name, np.zeros((len(chosen), 1)), np.arange(len(chosen)))
    if view.form != "table":
        return numeric, "text" if view.form == "text" else "embedding", codes[chosen]
    return numeric, recipe_of(numeric.values), codes[chosen]


def recipe_of(rows: Matrix) -> str:
    return choose_recipe(rows[: 20 + _RECIPE_CELLS * rows.shape[0] // (rows.size + 1)])


def sample_rows(codes: Array, most: int) -> Array:
    """About `most` increasing row numbers, or all. Small clusters get more than their share, so none is lost.

    Half the sample is spread evenly over the rows and half over the clusters.
    """
    if len(codes) <= most:
        return np.arange(len(codes))
    sizes = np.bincount(codes)
    even = 1 / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
    chance = most / 2 * (1 / len(codes) + even)
    return np.flatnonzero(np.random.default_rng(0).random(len(codes)) < chance[codes])
