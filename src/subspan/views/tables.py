"""Whatever a caller passes as data, as named tables of checked type and shape."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.blocks import is_dask
from subspan.errors import InputError, listed, quoted
from subspan.views.container import Table, ViewSchema
from subspan.views.frames import as_pandas, column_names, frame_ids, is_default_index, is_frame
from subspan.views.mixed import split_frame, table_name


def is_single(data: Any) -> bool:
    """Whether the data is one matrix (perhaps as nested lists), as opposed to a collection of views."""
    if isinstance(data, Mapping):
        return sparse.issparse(data)
    if not isinstance(data, list | tuple):
        return True
    return not any(item is None or isinstance(item, Table) or _looks_like_view(item) for item in data)


def _looks_like_view(item: Any) -> bool:
    """Whether this is more than a row of numbers or one text."""
    if isinstance(item, list | tuple):
        return len(item) > 0 and (isinstance(item[0], list | tuple | np.ndarray) or _is_words(item))
    n_axes = len(getattr(item, "shape", ()))
    return is_frame(item) or n_axes >= 2 or (n_axes == 1 and _is_words(np.asarray(item)))


def _is_words(cells: Any) -> bool:
    """Whether these are strings, other than a row of numbers that were left as text."""
    if pd.api.types.infer_dtype(cells) != "string":
        return False
    return bool(pd.to_numeric(pd.Series(cells[:100], dtype=object), errors="coerce").isna().all())


def column_groups(view_columns: Any, width: int, features: Any) -> dict[str, Any]:
    """Each view's column numbers, from widths, or from lists of columns by number or name."""
    groups, start = {}, 0
    for name, group in _named(view_columns).items():
        if isinstance(group, int | np.integer):
            start += int(group)
            group = range(start - int(group), start)
        wanted = list(range(width)[group] if isinstance(group, slice) else group)
        by_name = features is not None and any(isinstance(column, str) for column in wanted)
        found = pd.Index(features if by_name else range(width)).get_indexer(pd.Index(wanted))
        if (found < 0).any():
            absent = [column for column, place in zip(wanted, found, strict=True) if place < 0]
            raise InputError(
                f"view_columns gives view {name!r} columns that the data lacks: {listed(absent)}."
            )
        groups[name] = found
    if start and start != width:
        raise InputError(f"The widths in view_columns add up to {start}, but the data has {width} columns.")
    return groups


def _named(items: Any) -> dict[str, Any]:
    if isinstance(items, Mapping):
        return {str(name): item for name, item in items.items()}
    return {f"view{number}": item for number, item in enumerate(items)}


def views_by_item(data: Any, schema: Sequence[ViewSchema]) -> list[tuple[Any, Any, list[ViewSchema]]]:
    """Each item of later data with its key, and the model's views that it stands for: several for a frame."""
    by_name = isinstance(data, Mapping) and not is_single(data)
    items = dict(data) if by_name else dict(enumerate([data] if is_single(data) else data))
    names, keys = [view.name for view in schema], {str(key) for key in items}
    tables = list(dict.fromkeys(map(table_name, names)))
    # A file's column of text is a view under the column's own name.
    if is_single(data) and len(tables) > 1 and len(set(tables) - set(column_names(data) or ())) <= 1:
        return [(0, data, list(schema))]
    if by_name and not (len(items) == len(tables) == 1 and keys.isdisjoint(names)):
        wanted = [str(key) for key in items]
    elif len(items) == len(tables) < len(names) and any(map(is_frame, items.values())):
        wanted = tables
    else:
        check_view_count(len(items), names)
        wanted = names

    def stands_for(item: Any, name: str, view: str) -> bool:
        return view == name or (
            table_name(view) == name and view not in wanted and (item is None or is_frame(item))
        )

    return [
        (key, item, [view for view in schema if stands_for(item, name, view.name)])
        for (key, item), name in zip(items.items(), wanted, strict=True)
    ]


def check_view_count(count: int, names: Sequence[str]) -> None:
    if count != len(names):
        raise InputError(
            f"The model has {len(names)} views ({listed(names)}) and got {count}. "
            "Put None in the place of a missing view, or pass a dict by name."
        )


def named_tables(data: Any, view_columns: Any, schema: Sequence[ViewSchema]) -> dict[str, Table | None]:
    """Name each view and check it. Views in a list are called view0, view1 and so on, or as in `schema`."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError(f"Expected data, not the path {str(data)!r}; open files with subspan.read.")
    if is_single(data) and view_columns is not None:
        parts = _column_tables(data, view_columns, schema)
    elif schema:
        parts = [
            _item_tables(item, _shared_name(like) if like else str(key), like)
            for key, item, like in views_by_item(data, schema)
        ]
    else:
        parts = [
            _item_tables(item, name) for name, item in _named([data] if is_single(data) else data).items()
        ]
    tables: dict[str, Table | None] = {}
    for name, item in (pair for part in parts for pair in part.items()):
        if name in tables:
            raise InputError(f"The name {name!r} is needed for a view made from another; rename that view.")
        tables[name] = None if item is None else _checked_table(item, name)
    return tables


def _shared_name(views: Sequence[ViewSchema]) -> str:
    return views[0].name if len(views) == 1 else table_name(views[0].name)


def _item_tables(item: Any, name: str, like: Sequence[ViewSchema] = ()) -> dict[str, Any]:
    values = item.values if isinstance(item, Table) else item
    if isinstance(values, pd.Series) or (hasattr(values, "to_frame") and not is_frame(values)):
        series = as_pandas(values.to_frame()).iloc[:, 0]
        series = series.compute() if is_dask(series) else series
        if pd.api.types.infer_dtype(series) == "string":
            return {
                name: Table(np.where(series.isna(), np.array(None), series.to_numpy(object)), series.index)
            }
        return split_frame(series.to_frame(), series.index, name, like, chosen=True)
    if is_frame(values):
        frame = as_pandas(values)
        return split_frame(frame, frame_ids(frame), name, like)
    return dict.fromkeys(view.name for view in like) if item is None and like else {name: item}


def _column_tables(data: Any, view_columns: Any, schema: Sequence[ViewSchema]) -> list[dict[str, Any]]:
    if is_frame(data):
        ids = frame_ids(frame := as_pandas(data))
        frame = frame.rename(columns=str) if is_default_index(frame.columns) else frame
        groups = column_groups(view_columns, len(frame.columns), frame.columns.map(str))
        like = {
            name: [view for view in schema if name in (view.name, table_name(view.name))] for name in groups
        }
        return [split_frame(frame.iloc[:, at], ids, name, like[name], True) for name, at in groups.items()]
    whole = _checked_table(data, "view0")
    return [
        {name: Table(whole.values[:, at], whole.ids, None if whole.features is None else whole.features[at])}
        for name, at in column_groups(view_columns, whole.values.shape[1], whole.features).items()
    ]


def _checked_table(item: Any, name: str) -> Table:
    table = item if isinstance(item, Table) else Table(item)
    place = table.source or f"view {name!r}"
    values = _checked_values(table.values, place)
    ids = _names(table.ids, values.shape[0], "id", place)
    features = None if len(values.shape) != 2 else _names(table.features, values.shape[1], "column", place)
    return replace(table, values=values, ids=ids, features=features, source=place)


def _checked_values(values: Any, place: str) -> Any:
    if sparse.issparse(values):
        values = sparse.csr_array(values)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    elif is_dask(values) and np.isnan(values.shape).any():
        values = values.copy().compute_chunk_sizes()
    elif isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    elif isinstance(values, np.ndarray) or not isinstance(getattr(values, "dtype", None), np.dtype):
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise InputError(f"The rows of {place} differ in length.") from error
    shape = values.shape
    if values.dtype.kind in "OUT":
        values = np.asarray(values)
        if len(shape) == 1 and pd.api.types.infer_dtype(values) == "string":
            return values.astype(object)
        values = _as_numbers(values, place)
    if values.dtype.kind == "c":
        raise InputError(f"Complex data not supported, and {place} is complex.")
    if values.dtype.kind not in "biuf":
        raise InputError(f"Expected numbers in {place}, not {values.dtype}.")
    if len(shape) == 4 and shape[3] == 1:
        return values[..., 0]
    if len(shape) not in (2, 3) and shape[3:] != (3,):
        raise InputError(
            f"Expected {place} to be (n, d) numbers or (n, h, w[, 3]) images, not of shape {shape}. "
            "Reshape your data, with samples in rows."
        )
    if 0 in shape[1:]:
        raise InputError(f"Found 0 feature(s) (shape={shape}) while a minimum of 1 is required in {place}.")
    return values


def _as_numbers(values: Any, place: str) -> Any:
    cells = np.where(pd.isna(values), np.nan, values.astype(object))
    try:
        return cells.astype(np.float64)
    except ValueError as error:
        numbers = pd.to_numeric(cells.ravel(), errors="coerce").reshape(cells.shape)
        where = tuple(np.argwhere(pd.isna(numbers) & ~pd.isna(cells))[0])
        raise InputError(
            f"In {place}, row {where[0]}, column {where[-1]} holds {quoted(cells[where])}, not a number."
        ) from error


def _names(names: Any, length: int, what: str, place: str) -> Any:
    if names is None:
        return None
    index = (names if isinstance(names, pd.Index) else pd.Index(names)).to_flat_index()
    if len(index) != length:
        raise InputError(f"There are {len(index):,} {what}s for {place}, which needs {length:,}.")
    if what == "column":
        index = pd.Index([str(name) for name in index.tolist()], dtype=object)
    if index.hasnans:
        raise InputError(f"In {place}, row {np.flatnonzero(index.isna())[0]} has no id.")
    if index.has_duplicates:
        repeated = index[index.duplicated()].unique()
        raise InputError(f"In {place}, each {what} must appear once; repeated: {listed(repeated)}.")
    return index if what == "id" else index.to_numpy()
