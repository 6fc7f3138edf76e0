"""Columns whose cells are whole vectors, such as embeddings."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, quoted
from subspan.views.container import Table

_BRACKETED = re.compile(
    r"\s*(?:array\(|tensor\(|c(?=\())?[\[({]([^\[\](){}]*)[\])}](?:(?:, dtype=\S+)?\))?\s*"
)
_SEPARATORS = str.maketrans(",;", "  ")


def vector_features(column: Any, width: int) -> list[str]:
    return [f"{column}_{at}" for at in range(width)]


def vector_table(column: pd.Series, source: str = "") -> Table | None:
    """The column's vectors as rows, NaN for an empty cell; None unless its first filled cell is a vector.

    A vector is a list or array of numbers, such a list as text in brackets, or a dict that holds one list.
    """
    cells, place = column.to_numpy(object), f"In {source}, column" if source else "Column"
    filled = (at for at, cell in enumerate(cells) if not _is_empty(cell))
    if (start := next(filled, None)) is None:
        return None
    if (first := _vector(cells[start])) is None:
        if isinstance(cells[start], str) and _vector(cells[start].replace("...", "", 1)) is not None:
            raise InputError(
                f"{place} {quoted(column.name)} holds vectors that were cut short with '...' when they were "
                "written. Write them again as lists, or as Parquet."
            )
        return None
    rows = np.full((len(cells), len(first)), np.nan, np.result_type(first, np.float32))
    for at in (start, *filled):
        vector = _vector(cells[at])
        if vector is None or len(vector) != len(first):
            found = f"{str(cells[at])[:40]!r}" if vector is None else f"{len(vector):,}"
            raise InputError(
                f"{place} {quoted(column.name)} holds vectors that differ in length: row "
                f"{quoted(column.index[start])} has {len(first):,} numbers, and row "
                f"{quoted(column.index[at])} has {found}."
            )
        rows[at] = vector
    return Table(rows, column.index, vector_features(column.name, len(first)), source)


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 8 and cell.strip() in ("", "[]")
    return len(cell) == 0 if isinstance(cell, list | tuple | np.ndarray | Mapping) else pd.isna(cell) is True


def _vector(cell: Any) -> Array | None:
    if isinstance(cell, Mapping):
        lists = [item for item in cell.values() if isinstance(item, list | tuple | np.ndarray)]
        return _vector(lists[0]) if len(lists) == 1 else None
    if isinstance(cell, str):
        # One number in brackets is more often a footnote or a negative amount.
        if (
            not (found := _BRACKETED.fullmatch(cell))
            or len(cell := found[1].translate(_SEPARATORS).split()) < 2
        ):
            return None
    elif not isinstance(cell, list | tuple | np.ndarray) or not len(cell) or isinstance(cell[0], str):
        return None
    try:
        vector = np.asarray(cell, np.float32 if getattr(cell, "dtype", None) == np.float32 else np.float64)
    except (TypeError, ValueError):
        return None
    return vector if vector.ndim == 1 else None
