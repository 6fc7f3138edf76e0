"""Joining a caller's tables into `Views`, and finding what each sample has."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from subspan.arrays import Array, Matrix
from subspan.errors import InputError, listed, quoted
from subspan.views.container import Table, View, Views
from subspan.views.identity import row_digests
from subspan.views.tables import is_default_index, named_tables


def as_views(data: Any, mask: Any = None, view_columns: Any = None) -> Views:
    """Join the views, check every value, and mark rows of NaN as missing.

    Parameters
    ----------
    data : matrix, data frame or `Table`, or a list or dict of them
        A view that is None is missing for every sample.
    mask : array of shape (n, V), optional
        False where a view is to be treated as missing.
    view_columns : list or dict, optional
        Splits one matrix into views; each item is a width, a slice or a list of columns.
    """
    if isinstance(data, Views):
        return data
    tables = named_tables(data, view_columns)
    given = {name: table for name, table in tables.items() if table is not None}
    if not given:
        raise InputError("No view was given.")
    ids, positions = _join(given)
    absent = View("", np.empty((0, 0)), np.full(len(ids), -1))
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
    observed, digests = zip(*joined.map(lambda block: _scan(block, places), "Checking"), strict=True)
    return replace(_hide(joined, np.concatenate(observed)), digests=np.concatenate(digests))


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
        position = np.arange(max(lengths.values()))
        return indexes[0].to_numpy(copy=True) if indexes else position, dict.fromkeys(tables, position)
    ids = indexes[0]
    for index in indexes[1:]:
        unseen = index[~index.isin(ids)]
        ids = ids.append(unseen) if len(unseen) else ids
    return ids.to_numpy(copy=True), {name: table.ids.get_indexer(ids) for name, table in tables.items()}


def _checked_mask(mask: Any, views: Views) -> Array:
    if isinstance(mask, pd.DataFrame):
        if not is_default_index(mask.index):
            mask = mask.reindex(views.ids)
        if set(views.names) <= set(mask.columns):
            mask = mask[views.names]
    mask = np.asarray(mask)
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
    hidden = (replace(view, position=np.where(mask[:, v], view.position, -1)) for v, view in enumerate(views))
    return replace(views, views=tuple(hidden))


def _scan(block: Views, places: dict[str, str]) -> tuple[Array, Array]:
    """Which views each sample really has, and its hash. Refuses infinities."""
    mask, digests = block.mask, np.zeros(block.n_samples, np.uint64)
    for v, view in enumerate(block):
        if not view.observed.any():
            continue
        rows = view.rows()
        if view.form != "text" and np.isinf(rows.data if sparse.issparse(rows) else rows).any():
            _refuse_infinity(rows, view, block.ids[view.observed], places[view.name])
        filled = _has_data(rows)
        mask[view.observed, v] = filled
        digests[mask[:, v]] += row_digests(rows if filled.all() else rows[filled])
    return mask, digests


def _has_data(rows: Matrix) -> Array:
    if rows.ndim == 1:
        return np.array([isinstance(text, str) and bool(text.strip()) for text in rows])
    if sparse.issparse(rows):
        gaps = np.concatenate([[0], np.cumsum(np.isnan(rows.data))])
        return np.diff(gaps[rows.indptr]) < rows.shape[1]
    return ~np.isnan(rows).reshape(len(rows), -1).all(axis=1)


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
    n_groups, group = connected_components(sparse.csr_array(np.array(shared)))
    if n_groups > 1:
        names = np.array(views.names)
        one, other = group == 0, group != 0
        examples = [quoted(views.ids[views.mask[:, side].any(axis=1).argmax()]) for side in (one, other)]
        raise InputError(
            f"No sample is in both {listed(names[one])} and {listed(names[other])}, so the two groups cannot "
            f"be linked. The first has ids like {examples[0]} and the second like {examples[1]}: "
            "if they are the same samples, write their ids alike; if not, cluster each group by itself."
        )
