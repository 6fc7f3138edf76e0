"""Numbers as people write them in cells."""

import re
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array

MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null"])
"""Spellings of an empty cell in any column."""
_NO_NUMBER = {text.lower() for text in MISSING} | {"none", ".", "?"}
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
    return np.nan if text.lower() in _NO_NUMBER else _WORDS.get(text.lower())


def kind(cell: str) -> str:
    """Whether a cell is "empty", a "number" under either decimal mark, or "text"."""
    number = parse(cell, ".")
    number = parse(cell, ",") if number is None else number
    return "text" if number is None else "empty" if number != number else "number"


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


def to_numbers(column: pd.Series, decimal: str | None) -> tuple[Array, Array]:
    """The column as floats, and which cells hold something else."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    codes, cells = pd.factorize(column.astype(object))
    parsed = [*(parse(cell, decimal) for cell in cells.astype(object)), np.nan]
    return np.array(parsed, np.float64)[codes], np.array([number is None for number in parsed])[codes]


def is_whole(numbers: Array) -> bool:
    return bool((np.isnan(numbers) | (numbers == np.round(numbers))).all())
