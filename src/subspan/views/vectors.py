"""Columns whose cells are whole vectors, such as embeddings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, quoted
from subspan.views.container import Table

_INNERMOST = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_WRAPPED = re.compile(r"\s*[\w.]*[\[({].*[\])}]\s*", re.DOTALL)
_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_SPARSE = re.compile(r"\((\d+), ?\[([\d, ]*)\], ?\[(.*)\]\)")
_GROUPED = re.compile(r"\s*-?\d{1,3}([, ]\d{3})+\.\d+\s*")
_SEPARATORS = str.maketrans(",;|", "   ")
_MOST_FEATURES = 2**20
_LISTS = (list, tuple, np.ndarray)


def vector_features(column: Any, width: int) -> list[str]:
    return [f"{column}_{at}" for at in range(width)]


def vector_table(column: pd.Series, source: str = "") -> Table | None:
    """The column's vectors as rows, NaN for an empty cell; None unless its first filled cell is one."""
    cells, place = column.to_numpy(object), f"In {source}, column" if source else "Column"
    filled = (at for at, cell in enumerate(cells) if not _is_empty(cell))
    if (start := next(filled, None)) is None:
        return None
    if (first := as_vector(cells[start])) is None:
        if isinstance(cells[start], str) and as_vector(cells[start].replace("...", "", 1)) is not None:
            raise InputError(
                f"{place} {quoted(column.name)} holds vectors that were cut short with '...' when they were "
                "written. Write them again as lists, or as Parquet."
            )
        return None
    rows = np.full((len(cells), len(first)), np.nan, np.result_type(first, np.float32))
    for at in (start, *filled):
        vector = as_vector(cells[at])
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


def as_vector(cell: Any) -> Array | None:
    """The numbers of a cell that is a list, an array or a struct holding one, or any of those as text."""
    if isinstance(cell, str):
        return _parsed(cell)
    if isinstance(cell, Mapping):
        if all(cell.get(key) is not None for key in ("size", "indices", "values")):
            return _scattered(cell["size"], cell["indices"], cell["values"])
        return _only(map(as_vector, (item for item in cell.values() if not isinstance(item, str))))
    if not isinstance(cell, _LISTS) or not len(cell):
        return None
    # Whole numbers in quotes are codes or ids.
    if isinstance(cell[0], str) and not any("." in str(item) for item in cell):
        return None
    return (
        as_vector(cell[0]) if len(cell) == 1 and isinstance(cell[0], (Mapping, *_LISTS)) else _numbers(cell)
    )


def _parsed(text: str) -> Array | None:
    if found := _SPARSE.fullmatch(text):
        return _scattered(found[1], *(part.translate(_SEPARATORS).split() for part in found.groups()[1:]))
    if _WRAPPED.fullmatch(text):
        text = text.replace('"', " ") if "." in text else text
        lists = (part.translate(_SEPARATORS).split() for part in _INNERMOST.findall(_SCALAR.sub(r"\1", text)))
        # One number in brackets is more often a footnote or a negative amount.
        return _only(_numbers(words) for words in lists if len(words) > 1)
    # Without brackets it takes more to tell a vector from a list of positions, or from one large number.
    words = text.translate(_SEPARATORS).split()
    return _numbers(words) if len(words) > 3 and "." in text and not _GROUPED.fullmatch(text) else None


def _only(vectors: Iterable[Array | None]) -> Array | None:
    found = [vector for vector in vectors if vector is not None]
    return found[0] if len(found) == 1 else None


def _numbers(items: Any) -> Array | None:
    try:
        vector = np.asarray(items, np.float32 if getattr(items, "dtype", None) == np.float32 else np.float64)
    except (TypeError, ValueError):
        return None
    return vector if vector.ndim == 1 else None


def _scattered(size: Any, indices: Any, values: Any) -> Array | None:
    try:
        vector = np.zeros(int(size) if int(size) <= _MOST_FEATURES else -1)
        vector[np.asarray(indices, int)] = np.asarray(values, float)
    except (TypeError, ValueError, IndexError):
        return None
    return vector
