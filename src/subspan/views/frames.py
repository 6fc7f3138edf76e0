"""Data frames of pandas, Polars, Arrow and Dask behind one interface, and their ids."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.blocks import is_dask
from subspan.errors import require
from subspan.views.names import names_samples


def is_frame(data: Any) -> bool:
    return (hasattr(type(data), "columns") and hasattr(type(data), "head")) or hasattr(data, "column_names")


def is_default_index(index: Any) -> bool:
    """Whether pandas numbered these rows or columns for want of names."""
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def column_names(data: Any) -> list[str] | None:
    """The names of a frame's columns, if they are all strings."""
    if not is_frame(data):
        return None
    names = list(data.columns if _is_pandas_like(data) else _wrapped(data).collect_schema())
    return names if all(isinstance(name, str) for name in names) else None


def _is_pandas_like(frame: Any) -> bool:
    return isinstance(frame, pd.DataFrame) or is_dask(frame)


def _wrapped(frame: Any) -> Any:
    import narwhals

    return narwhals.from_native(frame)


def as_pandas(frame: Any) -> Any:
    """A frame with the interface of pandas, as Dask's have already."""
    if _is_pandas_like(frame):
        return frame
    require("pyarrow", "parquet")
    wrapped = _wrapped(frame)
    frame = (wrapped.collect() if hasattr(wrapped, "collect") else wrapped).to_pandas()
    # With no index to put them in, ids come first under any heading.
    if is_default_index(frame.index) and frame.shape[1] > 1 and _is_names(first := frame.iloc[:, 0]):
        return frame.set_index(first.name, drop=False) if _id_column(frame) is None else frame
    return frame


def like_frame(result: pd.DataFrame, frame: Any) -> Any:
    """A result in the library of a Polars or Arrow frame; for any other, as it is."""
    if _is_pandas_like(frame):
        return result
    is_polars = _wrapped(frame).implementation.is_polars()
    if is_polars or result.index.name in result.columns:
        result = result.reset_index(drop=True)
    return _wrapped(result).to_polars() if is_polars else _wrapped(result).to_arrow()


def frame_ids(frame: Any) -> pd.Index:
    """The index, unless it only numbers the rows and a column is named as ids are."""
    index = frame.index.compute() if is_dask(frame) else frame.index
    # Dask numbers the rows of each partition from 0.
    if is_dask(frame) and index.name is None and index.dtype.kind == "i":
        numbers = index.to_numpy()
        if (numbers[:1] == 0).all() and ((np.diff(numbers) == 1) | (numbers[1:] == 0)).all():
            index = pd.RangeIndex(len(index))
    column = _id_column(frame) if is_default_index(index) else None
    return index if column is None else pd.Index(column)


def _id_column(frame: Any) -> pd.Series | None:
    for at, (name, kind) in enumerate(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)):
        is_named = kind.kind != "f" and names_samples(str(name))
        if is_named and (is_strings(cells := column_at(frame, at)) or cells.is_unique):
            return cells
    return None


def column_at(frame: Any, at: int) -> pd.Series:
    cells = frame.iloc[:, at]
    return cells.compute() if is_dask(cells) else cells


def is_strings(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _is_names(cells: pd.Series) -> bool:
    """Whether no two cells are alike and none has a space, as with ids and never with categories or text."""
    return is_strings(cells) and len(cells) > 2 and cells.is_unique and not cells.str.contains(" ").any()
