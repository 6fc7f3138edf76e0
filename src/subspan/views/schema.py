"""What a model expects of its input, and putting later data in that form and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, Matrix, dense
from subspan.errors import InputError, listed, warn
from subspan.records import record
from subspan.views.container import Form, Table, View, Views
from subspan.views.tables import column_groups, is_single


@record("view_schema")
class ViewSchema:
    name: str
    form: Form
    row_shape: tuple[int, ...]
    features: Array | None


def schema_of(views: Views) -> tuple[ViewSchema, ...]:
    return tuple(ViewSchema(view.name, view.form, view.row_shape, view.features) for view in views)


def conform(views: Views, schema: Sequence[ViewSchema], by_name: bool, model: str) -> Views:
    """The views in the order and with the columns of `schema`; those not given are wholly missing."""
    names = [expected.name for expected in schema]
    if not by_name or (len(views) == len(schema) == 1):
        if len(views) != len(schema):
            raise InputError(
                f"The model has {len(schema)} views ({listed(names)}) and got {len(views)}. "
                "Put None in the place of a missing view, or pass a dict by name."
            )
        given = dict(zip(names, views, strict=True))
    else:
        given = {view.name: view for view in views}
        if unknown := [name for name in given if name not in names]:
            raise InputError(
                f"The model has no view called {listed(unknown)}; its views are {listed(names, 20)}."
            )
    matched = tuple(_match(given.get(expected.name), expected, views.n_samples, model) for expected in schema)
    rearranged = any(view.columns is not None for view in matched)
    return Views(matched, views.ids, None if rearranged else views.digests)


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
            columns = _columns_by_name(name, view.features, expected.features)
    elif view.form == "table" and view.row_shape != expected.row_shape:
        raise InputError(
            f"In view {name!r}, X has {view.row_shape[0]} features, "
            f"but {model} is expecting {expected.row_shape[0]} features as input."
        )
    return replace(view, name=name, features=expected.features, columns=columns)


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


def in_callers_form(data: Any, views: Views, completed: Sequence[Matrix], view_columns: Any = None) -> Any:
    """Put one full (n, d) matrix per view into the containers that `data` came in.

    A view that was not given comes back as a frame if others were frames, and otherwise as it is.
    `Views` give a dict of matrices.
    """
    if isinstance(data, Views):
        return dict(zip(views.names, completed, strict=True))
    if is_single(data) and view_columns is not None:
        return _rejoined(data, completed, view_columns)
    by_name = isinstance(data, Mapping) and not is_single(data)
    if by_name:
        named = {str(name): item for name, item in data.items()}
        items = [named.get(name) for name in views.names] if len(views) > 1 else list(named.values())
    else:
        items = [data] if is_single(data) else list(data)
    frame = next((item.iloc[:0, :0] for item in items if isinstance(item, pd.DataFrame)), None)
    results = [
        _like(frame if item is None else item, matrix, view, views.ids)
        for item, matrix, view in zip(items, completed, views, strict=True)
    ]
    if by_name:
        return dict(zip(views.names if len(views) > 1 else data, results, strict=True))
    return results[0] if is_single(data) else results


def _like(item: Any, matrix: Matrix, view: View, ids: Array) -> Any:
    if isinstance(item, Table):
        return replace(item, values=matrix, ids=ids, features=view.features)
    if isinstance(item, pd.DataFrame):
        index = pd.Index(ids, name=item.index.name)
        build: Any = cast(Any, pd.DataFrame.sparse).from_spmatrix if sparse.issparse(matrix) else pd.DataFrame
        frame = build(matrix, index=index, columns=view.features)
        if view.features is None:
            return frame.set_axis(item.columns, axis=1) if item.shape[1] else frame
        return _with_own_columns(frame, item)
    return type(item)(matrix) if sparse.issparse(item) else matrix


def _with_own_columns(frame: pd.DataFrame, item: pd.DataFrame) -> pd.DataFrame:
    """The caller's columns in their order and with their labels, then those that the caller lacked."""
    labels = {str(label): label for label in item.columns.tolist()}
    if unknown := [label for name, label in labels.items() if name not in frame.columns]:
        frame = pd.concat([frame, item[unknown].rename(columns=str).reindex(frame.index)], axis=1)
    order = list(dict.fromkeys([*labels, *frame.columns]))
    return frame[order].set_axis([labels.get(name, name) for name in order], axis=1)


def _rejoined(data: Any, completed: Sequence[Matrix], view_columns: Any) -> Any:
    is_frame = isinstance(data, pd.DataFrame)
    groups = column_groups(view_columns, np.shape(data)[1], data.columns.map(str) if is_frame else None)
    whole = sparse.lil_array(data, dtype=float) if sparse.issparse(data) else np.array(data, float)
    for columns, matrix in zip(groups.values(), completed, strict=True):
        whole[:, columns] = matrix if sparse.issparse(data) else dense(matrix)
    if is_frame:
        return pd.DataFrame(whole, data.index, data.columns)
    return type(data)(whole) if sparse.issparse(data) else whole
