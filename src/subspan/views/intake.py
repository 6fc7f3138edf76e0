"""Joining a caller's tables into `Views`, and finding what each sample has."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, Matrix
from subspan.blocks import is_dask
from subspan.errors import InputError, listed, quoted
from subspan.views.container import Table, View, Views, ViewSchema
from subspan.views.frames import as_pandas, frame_ids, is_default_index, is_frame
from subspan.views.identity import add_digests, row_hashes, with_digests
from subspan.views.mixed import table_name
from subspan.views.schema import conform
from subspan.views.tables import named_tables


def as_views(
    data: Any, mask: Any = None, view_columns: Any = None, schema: Sequence[ViewSchema] = ()
) -> Views:
    """Join the views, check every value, and mark rows of NaN as missing.

    Parameters
    ----------
    data : matrix, data frame or `Table`, or a list or dict of them
        A view that is None is missing for every sample.
    mask : array of shape (n, V), optional
        False where a view is to be treated as missing.
    view_columns : list or dict, optional
        Splits one matrix into views; each item is a width, a slice or a list of columns.
    schema : sequence of ViewSchema, optional
        A model's views, which then name these and say what a frame's columns hold.
    """
    if isinstance(data, Views):
        return data
    tables = named_tables(data, view_columns, schema)
    given = {name: table for name, table in tables.items() if table is not None}
    if not given:
        raise InputError("No view was given.")
    ids, positions = _join(given)
    absent = View("", np.empty((0, 0)), np.broadcast_to(np.int32(-1), len(ids)))
    views = tuple(
        replace(absent, name=name)
        if table is None
        else View(name, table.values, positions[name], table.features)
        for name, table in tables.items()
    )
    joined = Views(views, ids)
    if mask is not None:
        joined = _hide(joined, _checked_mask(mask, joined))
    places = {name: table.source for name, table in given.items()}
    observed, digests = np.empty((len(ids), len(views)), bool), np.empty((2, len(ids)), np.uint64)
    end = 0
    for has, hashes in joined.map(lambda block: _scan(block, places), "Checking"):
        start, end = end, end + len(has)
        observed[start:end], digests[:, start:end] = has, hashes
    return replace(_hide(joined, observed), digests=digests[0], exact_digests=digests[1])


def later_views(data: Any, mask: Any, view_columns: Any, schema: Sequence[ViewSchema], model: str) -> Views:
    """New rows, with the views and columns that the estimator called `model` was fitted on."""
    return with_digests(conform(as_views(data, mask, view_columns, schema), schema, True, model))


def _join(tables: dict[str, Table]) -> tuple[Array, dict[str, Array]]:
    """The ids in order of first appearance, and where each table has them."""
    indexes = [table.ids for table in tables.values() if table.ids is not None]
    unnamed = [table for table in tables.values() if table.ids is None]
    if unnamed or all(is_default_index(index) for index in indexes):
        lengths = {table.source: table.values.shape[0] for table in tables.values()}
        if len(set(lengths.values())) > 1:
            sizes = ", ".join(f"{source} has {length:,}" for source, length in lengths.items())
            raise InputError(
                f"Views without ids are joined by position and need equally many rows, but {sizes}. "
                "Give every view its ids, or put a row of NaN where a sample is missing."
            )
        if not all(index.equals(indexes[0]) for index in indexes):
            raise InputError(
                f"The other views list their ids in different orders, so {unnamed[0].source}, "
                "which has no ids, cannot be joined to them. Give it ids too."
            )
        count = max(lengths.values())
        position = np.arange(count, dtype=np.int32 if count < 2**31 else np.int64)
        return indexes[0].to_numpy(copy=True) if indexes else np.arange(count), dict.fromkeys(
            tables, position
        )
    ids = indexes[0]
    for index in indexes[1:]:
        unseen = index[:0] if index.equals(ids) else index[~index.isin(ids)]
        ids = ids.append(unseen) if len(unseen) else ids
    if orders := [pd.Index(table.order) for table in tables.values() if table.order is not None]:
        ids = orders[0][orders[0].isin(ids)].append(ids[~ids.isin(orders[0])])
    in_order = np.arange(len(ids))
    return ids.to_numpy(copy=True), {
        name: in_order if table.ids.equals(ids) else table.ids.get_indexer(ids)
        for name, table in tables.items()
    }


def _checked_mask(mask: Any, views: Views) -> Array:
    """A column may stand for all the views that were made of one frame."""
    tables = [table_name(name) for name in views.names]
    if is_frame(mask):
        ids = frame_ids(mask := as_pandas(mask))
        mask = (
            (mask.compute() if is_dask(mask) else mask)
            .set_axis(ids)
            .drop(columns=ids.name or [], errors="ignore")
        )
        mask = mask if is_default_index(ids) else mask.reindex(views.ids)
        named = [
            view if view in mask.columns else table for view, table in zip(views.names, tables, strict=True)
        ]
        mask = mask[named] if set(named) <= set(mask.columns) else mask
    mask = np.asarray(mask)
    if mask.shape == (views.n_samples, len(set(tables))):
        mask = mask[:, pd.factorize(np.array(tables))[0]]
    if mask.shape != (views.n_samples, len(views)):
        raise InputError(
            f"mask needs a row per sample and a column per view, {(views.n_samples, len(views))}, "
            f"but has shape {mask.shape}."
        )
    if len(wrong := np.argwhere((mask != 0) & (mask != 1))):
        row, column = wrong[0]
        raise InputError(
            f"mask must be true or false, but holds {quoted(mask[row, column])} "
            f"for row {quoted(views.ids[row])} of view {views.names[column]!r}."
        )
    return mask.astype(bool)


def _hide(views: Views, mask: Array) -> Views:
    hidden = (
        view if shown.all() else replace(view, position=np.where(shown, view.position, -1))
        for view, shown in zip(views, mask.T, strict=True)
    )
    return replace(views, views=tuple(hidden))


def _scan(block: Views, places: dict[str, str]) -> tuple[Array, Array]:
    """Which views each sample really has, and its hashes. Refuses infinities."""
    mask, digests = block.mask, np.zeros((2, block.n_samples), np.uint64)
    for v, view in enumerate(block):
        if not view.observed.any():
            continue
        rows = view.rows()
        filled, is_infinite = _has_data(rows)
        if is_infinite:
            _refuse_infinity(rows, view, block.ids[view.observed], places[view.name])
        mask[view.observed, v] = filled
        add_digests(digests, row_hashes(rows if filled.all() else rows[filled]), mask[:, v], v)
    return mask, digests


def _has_data(rows: Matrix) -> tuple[Array, bool]:
    """Which rows hold anything, and whether any cell is infinite."""
    if rows.ndim == 1:
        return np.array([isinstance(text, str) and bool(text.strip()) for text in rows]), False
    if rows.dtype.kind != "f":
        return np.ones(rows.shape[0], bool), False
    if sparse.issparse(rows):
        gaps = np.concatenate([[0], np.cumsum(np.isnan(rows.data))])
        return np.diff(gaps[rows.indptr]) < rows.shape[1], np.isinf(rows.data).any()
    cells = rows.reshape(len(rows), -1)
    # A product is the quickest pass over the cells, and clears every row that has neither gap nor infinity.
    with np.errstate(all="ignore"):
        filled = np.isfinite(cells @ np.ones(cells.shape[1], cells.dtype))
    others = cells[~filled]
    filled[~filled] = ~np.isnan(others).all(axis=1)
    return filled, np.isinf(others).any()


def _refuse_infinity(rows: Matrix, view: View, ids: Array, place: str) -> None:
    cells = sparse.coo_array(rows if sparse.issparse(rows) else np.isinf(rows).reshape(len(rows), -1))
    first = np.argmax(np.isinf(cells.data)) if sparse.issparse(rows) else 0
    row, column = cells.row[first], cells.col[first]
    name = column if view.features is None else view.features[column]
    raise InputError(
        f"In {place}, row {quoted(ids[row])}, column {quoted(name)} is infinite (inf). "
        "Leave the cell empty (NaN) if it is a missing value."
    )


def check_linked(views: Views) -> None:
    """Refuse views that fall into groups with no sample in common: nothing could relate them."""
    columns = [view.observed for view in views]
    shared = [[(one & other).any() for other in columns] for one in columns]
    one = np.linalg.matrix_power(np.array(shared), len(views))[0]
    if (other := ~one).any():
        names = np.array(views.names)
        examples = [quoted(views.ids[views.mask[:, side].any(axis=1).argmax()]) for side in (one, other)]
        raise InputError(
            f"No sample is in both {listed(names[one])} and {listed(names[other])}, so the two groups cannot "
            f"be linked. The first has ids like {examples[0]} and the second like {examples[1]}: "
            "if they are the same samples, write their ids alike; if not, cluster each group by itself."
        )
