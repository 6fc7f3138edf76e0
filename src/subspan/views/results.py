"""Giving completed views back in the containers that they came in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, Matrix, dense
from subspan.blocks import is_dask
from subspan.views.categories import filled_categories
from subspan.views.container import Table, View, Views
from subspan.views.frames import as_pandas, frame_ids, is_default_index, is_frame, like_frame
from subspan.views.mixed import known_columns
from subspan.views.schema import schema_of
from subspan.views.tables import column_groups, is_single, views_by_item


def in_callers_form(data: Any, views: Views, completed: Sequence[Matrix], view_columns: Any = None) -> Any:
    """Put one full (n, d) matrix per view into the containers that `data` came in.

    A view that was not given comes back as a frame if others were frames, and otherwise as it is.
    `Views` give a dict of matrices.
    """
    matrices = dict(zip(views.names, completed, strict=True))
    if isinstance(data, Views):
        return matrices
    if is_single(data) and view_columns is not None:
        return _filled(data, views, matrices) if is_frame(data) else _rejoined(data, completed, view_columns)
    items = views_by_item(data, schema_of(views))
    beside = next((item.iloc[:0, :0] for _, item, _ in items if isinstance(item, pd.DataFrame)), None)
    owners = {view.name: key for key, _, like in items for view in like}
    given, results = {key: item for key, item, _ in items}, {}
    for key in dict.fromkeys(owners.get(name, name) for name in views.names):
        own, item = tuple(view for view in views if owners.get(view.name, view.name) == key), given.get(key)
        if is_frame(item):
            results[key] = _filled(item, replace(views, views=own), matrices)
        else:
            results[key] = _like(beside if item is None else item, matrices[own[0].name], own[0], views.ids)
    if is_single(data):
        return results[0]
    return results if isinstance(data, Mapping) else list(results.values())


def _like(item: Any, matrix: Matrix, view: View, ids: Array) -> Any:
    if isinstance(item, Table):
        return replace(item, values=matrix, ids=ids, features=view.features)
    if isinstance(item, pd.DataFrame) and view.form != "images":
        build: Any = cast(Any, pd.DataFrame.sparse).from_spmatrix if sparse.issparse(matrix) else pd.DataFrame
        return build(matrix, index=pd.Index(ids, name=item.index.name), columns=view.features)
    return type(item)(matrix) if sparse.issparse(item) else matrix


def _filled(given: Any, views: Views, matrices: dict[str, Matrix]) -> Any:
    """The caller's columns in their order and with their labels, then the numbers that the caller lacked."""
    frame = as_pandas(given)
    ids, frame = frame_ids(frame), frame.compute() if is_dask(frame) else frame
    labels = {str(label): label for label in frame.columns.tolist()}
    index = pd.Index(views.ids, name=ids.name)
    rows = frame.set_axis(ids).set_axis(list(labels), axis=1).reindex(index)
    roles, parts = known_columns(list(labels), schema_of(views)), list[Any]()
    for view in views:
        own = {rows.columns[at]: role for at, (name, role) in roles.items() if name == view.name}
        matrix = matrices[view.name]
        if "categories" in own.values():
            parts.append(filled_categories(rows[list(own)], matrix, cast(Array, view.features)))
        elif "vectors" in own.values():
            parts.append(pd.Series(list(matrix), index, name=next(iter(own))))
        elif view.form == "table" and (own or ":" not in view.name):
            numbers = _like(frame, matrix, view, views.ids)
            by_position = not own and is_default_index(frame.columns) and numbers.shape == rows.shape
            parts.append(numbers.set_axis(rows.columns, axis=1) if by_position else numbers)
    if ids.name in rows.columns:
        rows[ids.name] = index
    whole = pd.concat([*(part.set_axis(index) for part in parts), rows], axis=1)
    whole = whole.loc[:, ~whole.columns.duplicated()]
    order = list(dict.fromkeys([*labels, *whole.columns]))
    whole = whole[order].set_axis([labels.get(name, name) for name in order], axis=1)
    if ids.to_flat_index().equals(index):
        whole.index = frame.index
    return like_frame(whole, given)


def _rejoined(data: Any, completed: Sequence[Matrix], view_columns: Any) -> Any:
    groups = column_groups(view_columns, np.shape(data)[1], None)
    whole = sparse.lil_array(data, dtype=float) if sparse.issparse(data) else np.array(data, float)
    for columns, matrix in zip(groups.values(), completed, strict=True):
        whole[:, columns] = matrix if sparse.issparse(data) else dense(matrix)
    return type(data)(whole) if sparse.issparse(data) else whole
