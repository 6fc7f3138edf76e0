"""Telling a table's ids, labels and text from its features."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, quoted, warn
from subspan.io.dataset import Contents
from subspan.io.layout import is_prose
from subspan.io.names import is_counter, names_features, names_ids, names_labels, unescape
from subspan.io.numbers import MISSING, is_whole, kind, to_numbers
from subspan.io.options import Options
from subspan.views import Table

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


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
            self.cells = self.cells.iloc[:, np.delete(np.arange(self.cells.shape[1]), places)]
        return taken


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text, with NaN for the empty ones."""
    text = column.astype(str).str.strip().astype(object)
    return text.mask(column.isna() | text.isin(MISSING))


def take_ids(sheet: Sheet, options: Options, features_follow: bool = True) -> None:
    """Clear away empty rows and columns, comments and totals, and make the id column the index."""
    stated = _stated_id_column(sheet, options)
    names = sheet.names
    empty = [
        at for at, name in enumerate(names) if not name and as_text(sheet.cells.iloc[:, at]).isna().all()
    ]
    sheet.pop(empty)
    _drop_non_samples(sheet)
    if stated is not None:
        at: int | None = stated - sum(place < stated for place in empty)
    else:
        at = None if options.id_column == "none" else _find_id_column(sheet, options, features_follow)
    counted = at != 0 and sheet.names[:1] == [""] and is_counter(sheet.cells.iloc[:, 0])
    if at is None:
        sheet.pop([0] * counted)
        sheet.notes.append("no id column")
        return
    column = sheet.pop([at] + [0] * counted).iloc[:, 0]
    ids = unescape(
        ["" if cell is None or cell != cell else str(cell).strip() for cell in column.astype(object)]
    )
    if (ids == "").any():
        raise InputError(f"In {sheet.path}, data row {np.argmax(ids == '') + 1:,} has no id.")
    sheet.cells.index = ids.rename(column.name if sheet.headed else "")
    sheet.notes.append(f"row names in column {column.name or at + 1!r}")


def _stated_id_column(sheet: Sheet, options: Options) -> int | None:
    wanted, names = options.id_column, sheet.names
    if wanted in names:
        return names.index(wanted)
    if wanted and wanted.isdecimal() and 0 < int(wanted) <= len(names):
        return int(wanted) - 1
    if wanted not in (None, "none") and not options.known:
        raise InputError(f"{sheet.path} has no column {wanted!r} for --id-column; it has {listed(names)}.")
    return None


def _drop_non_samples(sheet: Sheet) -> None:
    cells = sheet.cells
    if cells.shape[1] < 2 or cells.empty or pd.api.types.is_numeric_dtype(cells.iloc[:, 0]):
        return
    first = [cell if isinstance(cell, str) else "" for cell in cells.iloc[:, 0].tolist()]
    suspects = [at for at, cell in enumerate(first) if cell[:1] in "#"]
    # Without ids an empty row is a sample that lacks this view, and must keep its place.
    has_ids = not sheet.names[0] or names_ids(sheet.names[0]) or kind(first[0]) == "text"
    is_blank = cells.iloc[suspects, 1:].pipe(lambda rest: (rest.isna() | (rest == "")).all(axis=1)).to_numpy()
    unwanted = [
        at for at, blank in zip(suspects, is_blank, strict=True) if blank and _is_remark(first[at], has_ids)
    ]
    last = next((at for at in range(len(first) - 1, 0, -1) if first[at]), 0)
    if last and _SUMMARY.fullmatch(first[last]):
        warn(f"In {sheet.path}, the last row, {first[last]!r}, is taken for a summary and left out.")
        unwanted.append(last)
    if unwanted:
        sheet.cells = cells.drop(cells.index[unwanted]).reset_index(drop=True)


def _is_remark(first_cell: str, has_ids: bool) -> bool:
    return not first_cell[1:].isdecimal() if first_cell else has_ids


def _find_id_column(sheet: Sheet, options: Options, features_follow: bool) -> int | None:
    names, cells = sheet.names, sheet.cells
    spoken_for = {options.label_column, *options.text_column, *options.drop, *options.known_features}
    named = [at for at, name in enumerate(names) if names_ids(name) and name not in spoken_for]
    named = [at for at in named if not _holds_fractions(cells.iloc[:20, at], sheet.decimal)]
    if sheet.id_place is not None:
        return sheet.id_place
    if not names or (len(names) + sheet.unread == 1 and not named):
        return None
    if not names[0] and not (named and is_counter(cells.iloc[:, 0])):
        return 0
    column = cells.iloc[:, 0]
    numbers, is_text = to_numbers(column.iloc[:1000], sheet.decimal)
    starts_with_text = is_text.sum() > np.isfinite(numbers).sum() and names[0] not in spoken_for
    if named:
        unique = [at for at in named if cells.iloc[:, at].is_unique]
        return 0 if starts_with_text and column.is_unique and not unique else (unique or named)[0]
    if names[0] in spoken_for or names_labels(names[0]):
        return None
    if starts_with_text:
        is_document = np.mean([is_prose(str(cell)) for cell in column.iloc[:20]]) > 0.5
        return None if is_document or (not features_follow and not column.is_unique) else 0
    return _numeric_id_column(sheet, features_follow)


def _holds_fractions(column: pd.Series, decimal: str | None) -> bool:
    numbers, is_text = to_numbers(column, decimal)
    return not is_text.any() and not is_whole(numbers)


def _numeric_id_column(sheet: Sheet, features_follow: bool) -> int | None:
    """A first column of distinct whole numbers may be ids or may be counts."""
    column, name = sheet.cells.iloc[:, 0], sheet.names[0]
    if not all(str(cell).isdecimal() for cell in column):
        return None
    if any(len(cell) > 1 and cell[0] == "0" for cell in map(str, column)):
        return 0
    if not column.is_unique or column.empty:
        return None
    numbers = column.astype(float)
    is_run = len(column) > 9 and numbers.max() - numbers.min() == len(column) - 1
    if is_run or not features_follow or re.search(r"([ _.-](id|ID)|[a-z]I[dD])$", name):
        return 0
    others = sheet.cells.iloc[:50, 1:50]
    if len(column) > 9 and all(_holds_fractions(cells, sheet.decimal) for _, cells in others.items()):
        raise InputError(
            f"In {sheet.path}, column {name!r} holds distinct whole numbers, unlike the others, and may be "
            f"ids or a feature. Say which, with --id-column {name} or --id-column none."
        )
    return None


def set_aside(sheet: Sheet, options: Options) -> Contents:
    """Take everything but the features out of the sheet."""
    take_ids(sheet, options)
    contents = Contents(sheet.path, notes=sheet.notes, is_sheet=True)
    contents.annotations = sheet.pop([at for at, name in enumerate(sheet.names) if name in options.drop])
    if not contents.annotations.columns.empty:
        sheet.notes.append(f"dropped {listed(contents.annotations.columns)}")
    if classes := _label_columns(sheet, options):
        taken = sheet.pop(classes)
        contents.labels = as_text(taken.iloc[:, 0])
        contents.annotations = pd.concat([contents.annotations, taken], axis=1)
        if options.label_column is None:
            warn(f"In {sheet.path}, {listed(taken.columns)} is taken for class labels, and is no feature.")
    texts = [at for at, name in enumerate(sheet.names) if name in options.text_column]
    if (
        len(sheet.names) == 1
        and not sheet.unread
        and sheet.cells.iloc[:20, 0].astype(str).map(is_prose).any()
    ):
        texts = [0]
    for name, column in sheet.pop(texts).items():
        documents = as_text(column).fillna("").to_numpy(object)
        contents.tables[str(name)] = Table(documents, row_ids(sheet), source=str(sheet.path))
        sheet.notes.append(f"text in column {name!r}")
    return contents


def _label_columns(sheet: Sheet, options: Options) -> list[int]:
    if options.label_column is not None:
        return [at for at, name in enumerate(sheet.names) if name == options.label_column]
    if names_features(sheet.cells.index.name or ""):
        return []
    features = {*options.known_features, *(("y", "Y") if {"x", "X"} & set(sheet.names) else ())}
    named = [at for at, name in enumerate(sheet.names) if names_labels(name) and name not in features]
    return [at for at in named if not _holds_fractions(sheet.cells.iloc[:, at], sheet.decimal)]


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
    if is_text.mean() <= 0.5:
        second_header = " A second header row must be deleted." if row == 0 and len(faults) > 1 else ""
        return f"{message} Correct it, or leave it empty if the value is missing.{second_header}"
    others = [sheet.names[other] for other in faults if other != at]
    return (
        f"{message}{f' Nor are these columns numbers: {listed(others)}.' if others else ''} Say what the "
        f"column is, with --drop, --id-column, --label-column or --text-column {name!r}."
    )


def sheet_contents(sheet: Sheet, options: Options) -> Contents:
    contents = set_aside(sheet, options)
    if sheet.names:
        features = unescape(sheet.names) if sheet.headed else None
        table = Table(feature_values(sheet), row_ids(sheet), features, str(sheet.path))
        contents.tables = {"": table, **contents.tables}
    return contents
