"""What a model expects of its input, and putting later data in that form."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, warn
from subspan.views.categories import OneHot, feature_owners
from subspan.views.container import View, Views, ViewSchema
from subspan.views.tables import check_view_count


def schema_of(views: Views) -> tuple[ViewSchema, ...]:
    return tuple(ViewSchema(view.name, view.form, view.row_shape, view.features) for view in views)


def conform(views: Views, schema: Sequence[ViewSchema], by_name: bool, model: str) -> Views:
    """The views in the order and with the columns of `schema`; those not given are wholly missing."""
    names = [expected.name for expected in schema]
    if not by_name or (len(views) == len(schema) == 1):
        check_view_count(len(views), names)
        given = dict(zip(names, views, strict=True))
    else:
        given = {view.name: view for view in views}
        if unknown := [name for name in given if name not in names]:
            raise InputError(
                f"The model has no view called {listed(unknown)}; its views are {listed(names, 20)}."
            )
    matched = tuple(_match(given.get(expected.name), expected, views.n_samples, model) for expected in schema)
    # Hashes follow the places of views and columns.
    in_place = list(given) == names[: len(given)] and all(
        view.columns is None and (view.values is old.values or not view.observed.any())
        for view, old in zip(matched, views, strict=False)
    )
    return replace(views, views=matched, cohorts=None) if in_place else Views(matched, views.ids)


def _match(view: View | None, expected: ViewSchema, n_samples: int, model: str) -> View:
    name = expected.name
    if view is None or not view.observed.any():
        nothing = np.empty((0, *expected.row_shape), object if expected.form == "text" else np.float32)
        return View(name, nothing, np.full(n_samples, -1), expected.features)
    if view.form != expected.form:
        raise InputError(f"View {name!r} was fitted on {expected.form} data, but now holds {view.form} data.")
    columns = view.columns
    if view.features is not None and expected.features is not None:
        if not np.array_equal(view.features, expected.features):
            if isinstance(view.values, OneHot):
                return View(
                    name, _recoded(name, view.values, expected.features), view.position, expected.features
                )
            columns = _columns_by_name(name, view.features, expected.features)
    elif view.form == "table" and view.row_shape != expected.row_shape:
        raise InputError(
            f"In view {name!r}, X has {view.row_shape[0]} features, "
            f"but {model} is expecting {expected.row_shape[0]} features as input."
        )
    features = view.features if expected.features is None else expected.features
    return replace(view, name=name, features=features, columns=columns)


def _columns_by_name(name: str, given: Array, expected: Array) -> Array:
    columns = pd.Index(given).get_indexer(pd.Index(expected))
    if (columns < 0).all():
        raise InputError(
            f"View {name!r} has none of the columns that the model knows: "
            f"expected {listed(expected, 3)}, got {listed(given, 3)}."
        )
    if (columns < 0).any():
        warn(f"View {name!r} lacks columns, which are treated as missing: {listed(expected[columns < 0])}.")
    if len(unknown := np.delete(given, columns[columns >= 0])):
        warn(f"View {name!r} has columns that the model does not know, and ignores: {listed(unknown)}.")
    return columns


def _recoded(name: str, given: OneHot, expected: Array) -> OneHot:
    """Unlike an absent column, a value that no row of a batch has is nothing to report."""
    if (feature_owners(expected, given.columns) < 0).all():
        _columns_by_name(name, given.features, expected)
    if absent := {
        feature.partition("=")[0] for feature in expected[feature_owners(expected, given.columns) < 0]
    }:
        warn(f"View {name!r} lacks columns, which are treated as missing: {listed(sorted(absent))}.")
    values = np.concatenate(given.values)
    if len(unseen := values[~pd.Index(values).isin(expected)]):
        warn(f"View {name!r} has categories that the model does not know, and match none: {listed(unseen)}.")
    return replace(given, features=expected)
