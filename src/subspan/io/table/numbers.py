"""Numbers as people write them in cells."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.spelling import setting
from subspan.views.vectors import as_vector

_FORMULA_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"]
MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "-nan", "NULL", "null", "\\N", *_FORMULA_ERRORS]
)
"""Spellings of an empty cell in any column."""
_NO_NUMBER = {text.lower() for text in MISSING} | {"none", ".", "?", "filtered"}
_FORMULA_ERROR = re.compile(r"#(\D{2,16}|\W?DIV/0)[!?]|#N[/.]?[ABDV]|#ERROR|Err:\d{3}")
"""Spreadsheets translate these."""
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "-inf": -np.inf, "infinity": np.inf, "-infinity": -np.inf}
_SPACES = " '\u00a0\u202f\u2019"
_DIGITS = r"[+-]?(\d+{0}?\d*|{0}\d+)([eE][+-]?\d+)?"
_PLAIN = {mark: re.compile(_DIGITS.format(f"[{mark}]")) for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def parse(cell: Any, decimal: str | None) -> float | None:
    """The cell's number, NaN if it is empty, or None if it holds something else.

    Digits may be grouped in thousands only once the decimal mark is known.
    """
    if not isinstance(cell, str):
        return np.nan if pd.isna(cell) is True else float(cell) if hasattr(cell, "__float__") else None
    text, mark = cell.strip().replace("\u2212", "-"), decimal or "."
    if _PLAIN[mark].fullmatch(text):
        return float(text.replace(",", "."))
    if decimal and _GROUPED[mark].fullmatch(text):
        return float(re.sub(rf"[^\d{mark}+-]", "", text).replace(",", "."))
    return (
        np.nan if text.lower() in _NO_NUMBER or _FORMULA_ERROR.fullmatch(text) else _WORDS.get(text.lower())
    )


def kind(cell: str) -> str:
    """Whether a cell is "empty", a "number" under either decimal mark, or "text"."""
    number = parse(cell, ".")
    number = parse(cell, ",") if number is None else number
    return "text" if number is None else "empty" if number != number else "number"


def is_vector(cell: Any) -> bool:
    """Also one that was cut short, which is refused when it is read."""
    return as_vector(cell.replace("...", "", 1) if isinstance(cell, str) else cell) is not None


def decimal_marks(cells: list[str]) -> tuple[dict[str, int], str | None]:
    """How many cells need each decimal mark, and a cell like 1,234 that could be read with both."""
    votes, doubtful = {".": 0, ",": 0}, None
    for cell in cells:
        if _EITHER.fullmatch(cell):
            doubtful = doubtful or cell
        elif "." in cell or "," in cell:
            for mark in votes:
                votes[mark] += kind(cell) == "number" and parse(cell, mark) is not None
    return votes, doubtful


def name_the_decimal_mark() -> str:
    return f"Name the decimal mark with {setting('decimal', '.')} or {setting('decimal', ',')}"


def to_numbers(column: pd.Series, decimal: str | None) -> tuple[Array, Array]:
    """The column as floats, and which cells hold something else."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    column = column.astype(object)
    numbers, is_text = np.full(len(column), np.nan), np.zeros(len(column), bool)
    if decimal != "," and pd.api.types.infer_dtype(column) in ("string", "mixed"):
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, copy=True)
    rest = np.isnan(numbers)
    codes, cells = pd.factorize(hashable(column[rest]))
    parsed = [*(parse(cell, decimal) for cell in cells.astype(object)), np.nan]
    numbers[rest] = np.array(parsed, np.float64)[codes]
    is_text[rest] = np.array([number is None for number in parsed])[codes]
    return numbers, is_text


def hashable(column: pd.Series) -> pd.Series:
    """The column with any lists and records in it as text."""
    is_mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")
    return column.map(lambda cell: cell if isinstance(cell, Hashable) else str(cell)) if is_mixed else column


def is_whole(numbers: Array) -> bool:
    return bool((np.isnan(numbers) | (numbers == np.round(numbers))).all())


def zeros_are_gaps(values: Array) -> bool:
    """Whether these are intensities, or their logarithms, among which 0 stands for "not measured".

    Measured intensities keep well clear of 0. Counts reach down to it and, however they were scaled, have
    their smallest value, that of one read, many times in a row.
    """
    rows = values[: max(20, 2**17 // max(1, values.shape[1]))]
    positive = rows[rows > 0]
    if values.shape[1] < 10 or len(positive) < 0.2 * rows.size or not len(positive) or (rows < 0).any():
        return False
    typical, low = np.quantile(positive, [0.5, 0.005])
    are_logarithms = 4 < typical < 40 and low > typical / 2 and not is_whole(positive)
    least = np.where(rows > 0, rows, np.inf).min(axis=1, keepdims=True)
    is_tied = (rows == least).sum(axis=1) > 1
    return bool((are_logarithms or (typical > 1000 and low > 20)) and is_tied.mean() < 0.2)
