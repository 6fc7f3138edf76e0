"""A table of cells, and turning its cells into text or numbers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, quoted
from subspan.io.names import composed
from subspan.io.table.numbers import MISSING, kind, to_numbers


@dataclass
class Sheet:
    """Cells under column names. Without a header, the columns are called by their numbers from 1."""

    path: Path
    cells: pd.DataFrame
    headed: bool
    decimal: str | None
    notes: list[str]
    id_place: int | None = None
    """The column that the file itself marks as its index."""
    unread: int = 0
    """How many more columns of features the file has."""

    @property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()

    def pop(self, places: list[int]) -> pd.DataFrame:
        taken = self.cells.iloc[:, places]
        if places:
            rest: Any = slice(1, None) if places == [0] else np.delete(np.arange(self.cells.shape[1]), places)
            self.cells = self.cells.iloc[:, rest]
        return taken


def _tidy(text: str) -> str:
    return composed(text.replace("\u00a0", " ").strip())


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text, with NaN for the empty ones."""
    codes, cells = pd.factorize(column)
    texts = [_tidy(str(cell)) for cell in cells.tolist()]
    spellings = np.array([*(np.nan if text in MISSING else text for text in texts), np.nan], object)
    return pd.Series(spellings[codes], column.index, object, column.name)


def row_ids(sheet: Sheet) -> pd.Index | None:
    return None if isinstance(sheet.cells.index, pd.RangeIndex) else sheet.cells.index


def feature_values(sheet: Sheet) -> Array:
    """The cells as numbers. Any other cell is refused."""
    cells = sheet.cells
    is_plain = np.array(
        [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in cells.dtypes], bool
    )
    if is_plain.all():
        return cells.to_numpy(np.float32 if (cells.dtypes == np.float32).all() else np.float64)
    values = np.empty(cells.shape, order="F")
    values[:, is_plain] = cells.iloc[:, is_plain].to_numpy(np.float64)
    faults = {}
    for at in np.flatnonzero(~is_plain).tolist():
        values[:, at], is_text = to_numbers(cells.iloc[:, at], sheet.decimal)
        if is_text.any():
            faults[at] = is_text
    if faults:
        raise InputError(_not_numbers(sheet, faults))
    return values


def _not_numbers(sheet: Sheet, faults: dict[int, Array]) -> str:
    at, is_text = next(iter(faults.items()))
    row, name = int(is_text.argmax()), sheet.names[at]
    cell = sheet.cells.iloc[row, at]
    where = f"data row {row + 1:,}" if row_ids(sheet) is None else f"row {quoted(sheet.cells.index[row])}"
    message = f"In {sheet.path}, {where}, column {name!r} holds {str(cell)[:40]!r}, not a number."
    if kind(str(cell)) == "number":
        return f"{message} Name the decimal mark with --decimal . or --decimal ,"
    if len(faults) > 1 and all(marks[row] and marks.mean() <= 0.5 for marks in faults.values()):
        return (
            f"{message} The row is text: delete it if it is a second header or, if the samples are the "
            "columns, give --samples-in columns and name the row with --drop or --label-column."
        )
    if is_text.mean() <= 0.5:
        return f"{message} Correct it, or leave it empty if the value is missing."
    others = [sheet.names[other] for other in faults if other != at]
    return (
        f"{message}{f' Nor are these columns numbers: {listed(others)}.' if others else ''} Say what the "
        f"column is, with --drop, --id-column, --label-column or --text-column {name!r}."
    )
