"""Whatever a caller passes as data, as named tables of checked type and shape."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.errors import InputError, listed, quoted
from subspan.views.container import Table


def is_single(data: Any) -> bool:
    """Whether the data is one matrix (perhaps as nested lists), as opposed to a collection of views."""
    if isinstance(data, Mapping):
        return sparse.issparse(data)
    if not isinstance(data, list | tuple):
        return True
    return not any(item is None or isinstance(item, Table) or _looks_like_view(item) for item in data)


def _looks_like_view(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and isinstance(item[0], list | tuple | np.ndarray)
    return len(getattr(item, "shape", ())) >= 2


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


def named_tables(data: Any, view_columns: Any = None) -> dict[str, Table | None]:
    """Name each view and check it. Views in a list are called view0, view1 and so on."""
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise InputError(f"Expected data, not the path {str(data)!r}; open files with subspan.read.")
    if not is_single(data):
        return {name: None if item is None else _table(item, name) for name, item in _named(data).items()}
    whole = _table(data, "view0")
    if view_columns is None:
        return {"view0": whole}
    return {
        name: _table(
            Table(whole.values[:, at], whole.ids, None if whole.features is None else whole.features[at]),
            name,
        )
        for name, at in column_groups(view_columns, whole.values.shape[1], whole.features).items()
    }


def _table(item: Any, name: str) -> Table:
    place = getattr(item, "source", "") if isinstance(item, Table) else ""
    place = place or f"view {name!r}"
    table = item if isinstance(item, Table) else Table(item)
    if isinstance(table.values, pd.Series | pd.DataFrame):
        table = _from_pandas(table.values, place)
    values = _checked_values(table.values, place)
    ids = _names(table.ids, values.shape[0], "id", place)
    features = None if len(values.shape) != 2 else _names(table.features, values.shape[1], "column", place)
    return replace(table, values=values, ids=ids, features=features, source=place)


def _from_pandas(frame: Any, place: str) -> Table:
    if isinstance(frame, pd.Series):
        if pd.api.types.infer_dtype(frame) == "string":
            return Table(np.where(frame.isna(), np.array(None), frame.to_numpy(object)), frame.index)
        frame = frame.to_frame()
    kinds = frame.dtypes.unique()
    if not all(pd.api.types.is_numeric_dtype(kind) for kind in kinds):
        numeric = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")
        others = [name for name, column in frame.items() if pd.api.types.infer_dtype(column) not in numeric]
        if others:
            raise InputError(
                f"In {place}, these columns hold text, dates or categories, not numbers: {listed(others)}. "
                "Drop them, encode them, or make the id column the index."
            )
    if len(kinds) and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        values = frame.sparse.to_coo()
    elif len(kinds) == 1 and isinstance(kinds[0], np.dtype) and kinds[0].kind != "O":
        values = frame.to_numpy()
    else:
        values = frame.to_numpy(np.float64, na_value=np.nan)
    return Table(values, frame.index, None if is_default_index(frame.columns) else frame.columns)


def is_default_index(index: Any) -> bool:
    """Whether pandas numbered these rows or columns for want of names."""
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def _checked_values(values: Any, place: str) -> Any:
    if sparse.issparse(values):
        values = sparse.csr_array(values)
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
    elif isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    elif isinstance(values, np.ndarray) or not isinstance(getattr(values, "dtype", None), np.dtype):
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise InputError(f"The rows of {place} differ in length.") from error
    shape = values.shape
    if values.dtype.kind in "OUT":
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
