"""A table of cells, and turning its cells into text or numbers."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, quoted
from subspan.io.names import composed
from subspan.io.table.numbers import MISSING, hashable, is_vector, kind, name_the_decimal_mark, to_numbers
from subspan.spelling import setting

_DRESSED_NUMBER = re.compile(r"[<>\u2264\u2265$\u20ac\u00a3]=? ?[\d.,]+|[+-]?[\d.,]+ ?[%\u20ac]")


@dataclass
class Sheet:
    """Cells under column names. Without a header, the columns are called by their numbers from 1."""

    path: Path
    cells: pd.DataFrame
    headed: bool
    decimal: str | None
    notes: list[str]
    id_place: int | None = None
    """The column of row names, if the file itself marks one or once it is found."""
    turned: bool | None = None
    """Whether the samples are the columns, if the format says."""
    aside: tuple[str, ...] = ()
    """Columns that the format marks as being about the samples."""
    taken: tuple[str, ...] = ()
    """Columns of the files that this sheet was made from."""
    partial: bool = False
    """Whether the file has more rows or columns than these."""

    @property
    def names(self) -> list[str]:
        return self.cells.columns.tolist()

    def column(self, place: int) -> pd.Series:
        return self.cells.iloc[:, place]

    def columns(self, places: Array | list[int]) -> pd.DataFrame:
        """Neighbouring columns are not copied."""
        is_run = len(places) and places[-1] - places[0] == len(places) - 1
        return self.cells.iloc[:, places[0] : places[-1] + 1] if is_run else self.cells.iloc[:, places]

    def kinds(self) -> Array:
        """What each column holds: "number", "text", "category" or "vector"."""
        kinds = np.full(self.cells.shape[1], "number", object)
        for at in np.flatnonzero(~_is_plain(self.cells)).tolist():
            kinds[at] = _kind(self.column(at), self.decimal)
        return kinds


def _is_plain(cells: pd.DataFrame) -> Array:
    codes, dtypes = pd.factorize(cells.dtypes.to_numpy())
    return np.array([isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes], bool)[codes]


def _kind(column: pd.Series, decimal: str | None) -> str:
    """A column with a stray word, or with numbers such as <0.1, still counts as one of numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    cells = column.iloc[:: len(column) // 200 + 1].dropna()
    if len(cells) < 20:
        cells = column.dropna().iloc[:200]
    if any(map(is_vector, cells.iloc[:5])):
        return "vector"
    numbers, is_text = to_numbers(cells, decimal)
    texts = map(str, cells[is_text])
    n_words = sum(kind(text) == "text" and not _DRESSED_NUMBER.fullmatch(text) for text in texts)
    return (
        "text" if n_words > 4 * (np.count_nonzero(~np.isnan(numbers)) + is_text.sum() - n_words) else "number"
    )


def _tidy(cell: object) -> str:
    """The 7 of a column with gaps is stored as 7.0."""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return composed(text.replace("\u00a0", " ").strip())


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text, with NaN for the empty ones."""
    codes, cells = pd.factorize(hashable(column))
    texts = map(_tidy, cells.tolist())
    spellings = np.array([*(np.nan if text in MISSING else text for text in texts), np.nan], object)
    return pd.Series(spellings[codes], column.index, object, column.name)


def row_ids(cells: pd.DataFrame) -> pd.Index | None:
    return None if isinstance(cells.index, pd.RangeIndex) else cells.index


def numbers_and_text(cells: pd.DataFrame, decimal: str | None) -> tuple[Array, Array]:
    """The cells as numbers, and which of them hold something else."""
    is_plain, is_text = _is_plain(cells), np.zeros(cells.shape, bool)
    if is_plain.all():
        return cells.to_numpy(np.float32 if (cells.dtypes == np.float32).all() else np.float64), is_text
    values = np.empty(cells.shape, order="F")
    values[:, is_plain] = cells.iloc[:, is_plain].to_numpy(np.float64)
    for at in np.flatnonzero(~is_plain).tolist():
        values[:, at], is_text[:, at] = to_numbers(cells.iloc[:, at], decimal)
    return values, is_text


def feature_values(cells: pd.DataFrame, sheet: Sheet) -> Array:
    """Some of the sheet's cells as numbers. Any other cell is refused."""
    values, is_text = numbers_and_text(cells, sheet.decimal)
    refuse_text(cells, is_text, sheet.path)
    return values


def refuse_text(cells: pd.DataFrame, is_text: Array, path: Path) -> None:
    if not is_text.any():
        return
    row, at = np.argwhere(is_text)[0].tolist()
    cell, name = str(cells.iloc[row, at]), cells.columns[at]
    where = f"data row {row + 1:,}" if row_ids(cells) is None else f"row {quoted(cells.index[row])}"
    if kind(cell) == "number":
        advice = name_the_decimal_mark()
    elif is_text[row].sum() > max(1, is_text.shape[1] / 2) and is_text[:, at].mean() <= 0.5:
        advice = (
            "The row is text: delete it if it is a second header or, if the samples are the columns, give "
            f"{setting('samples_in', 'columns')}."
        )
    else:
        advice = "Correct it, or leave it empty if the value is missing."
        advice += f" To do without the column, give {setting('drop', name)}." * bool(is_text[:, at].sum() > 1)
    raise InputError(f"In {path}, {where}, column {name!r} holds {cell[:40]!r}, not a number. {advice}")
