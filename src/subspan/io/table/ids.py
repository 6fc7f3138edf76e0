"""Finding the column of ids in a sheet, and the rows that are no samples."""

import re

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, warn
from subspan.io.names import is_counter, names_ids, names_labels, names_samples, unescape
from subspan.io.options import Options
from subspan.io.table.header import is_prose
from subspan.io.table.numbers import is_whole, kind, to_numbers
from subspan.io.table.sheet import Sheet, as_text

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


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
    is_text = pd.api.types.infer_dtype(column, skipna=False) == "string" and not column.hasnans
    cells = column if is_text else column.astype(str).where(column.notna(), "")
    ids = unescape(map(str.strip, cells.tolist()))
    if (ids == "").any():
        row = int(np.argmax(ids == ""))
        hint = " A second header row, such as one of units, must be deleted." * (row == 0)
        raise InputError(f"In {sheet.path}, data row {row + 1:,} has no id.{hint}")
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
    first = cells.iloc[:, 0].tolist()
    if pd.api.types.infer_dtype(first, skipna=False) != "string":
        first = [cell if isinstance(cell, str) else "" for cell in first]
    suspects = np.flatnonzero(np.isin(np.array(first, "U1"), ["", "#"])).tolist()
    # Without ids an empty row is a sample that lacks this view, and must keep its place.
    has_ids = not sheet.names[0] or names_ids(sheet.names[0]) or kind(first[0]) == "text"
    rows = zip(suspects, cells.iloc[suspects, 1:].to_numpy(object), strict=True)
    unwanted = [at for at, rest in rows if _is_remark(first[at], rest, has_ids)]
    last = next((at for at in range(len(first) - 1, 0, -1) if first[at]), 0)
    if last and _SUMMARY.fullmatch(first[last]) and _sums_up(cells.iloc[: last + 1, 1:6], sheet.decimal):
        warn(f"In {sheet.path}, the last row, {first[last]!r}, is taken for a summary and left out.")
        unwanted.append(last)
    if unwanted:
        sheet.cells = cells.drop(cells.index[unwanted]).reset_index(drop=True)


def _sums_up(cells: pd.DataFrame, decimal: str | None) -> bool:
    """Whether the last row holds a sum or a mean of the others, or nothing, and so is no sample."""
    columns = [pd.Series(to_numbers(column, decimal)[0]) for _, column in cells.items()]
    pairs = [(column.iloc[-1], column.iloc[:-1]) for column in columns if pd.notna(column.iloc[-1])]
    return all(np.isclose(last, [above.sum(), above.mean()], 0.01, 0.01).any() for last, above in pairs)


def _is_remark(first_cell: str, rest: Array, has_ids: bool) -> bool:
    """Whether a row that starts with # or with nothing is a comment or a spacer."""
    filled = (str(cell) for cell in rest if pd.isna(cell) is not True)
    if first_cell.startswith("# "):
        return all(kind(cell) != "number" for cell in filled)
    return not any(filled) and (not first_cell[1:].isdecimal() if first_cell else has_ids)


def _find_id_column(sheet: Sheet, options: Options, features_follow: bool) -> int | None:
    names, cells = sheet.names, sheet.cells
    spoken_for = {options.label_column, *options.text_column, *options.drop, *options.known_features}
    named = [at for at, name in enumerate(names) if _names_ids(name, at) and name not in spoken_for]
    named = [
        at
        for at in named
        if names[at].lower().endswith("id") or not holds_fractions(cells.iloc[:20, at], sheet.decimal)
    ]
    if sheet.id_place is not None:
        return sheet.id_place
    if not names or (len(names) + sheet.unread == 1 and not named):
        return None
    if not names[0] and not (named and is_counter(cells.iloc[:, 0])):
        return 0
    column = cells.iloc[:, 0]
    numbers, is_text = to_numbers(column.iloc[:1000], sheet.decimal)
    is_mixed = is_text.any() and is_whole(numbers) and column.iloc[:1000].is_unique
    starts_with_text = (is_mixed or is_text.sum() > np.isfinite(numbers).sum()) and names[0] not in spoken_for
    if named:
        unique = named if named == [0] else [at for at in named if cells.iloc[:, at].is_unique]
        return 0 if starts_with_text and not unique and column.is_unique else (unique or named)[0]
    if "" in names and as_text(cells.iloc[:, names.index("")]).str.contains(r"[^\d.,+eE-]").all():
        return names.index("")
    if names[0] in spoken_for or names_labels(names[0]):
        return None
    if starts_with_text:
        is_document = np.mean([is_prose(str(cell)) for cell in column.iloc[:20]]) > 0.5
        return None if is_document or (not features_follow and not column.is_unique) else 0
    return _numeric_id_column(sheet, features_follow)


def _names_ids(name: str, place: int) -> bool:
    """A later column called protein is a feature, and a first one names features."""
    return names_ids(name) if place == 0 else bool(names_samples(name))


def holds_fractions(column: pd.Series, decimal: str | None) -> bool:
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
    if len(column) > 9 and all(holds_fractions(cells, sheet.decimal) for _, cells in others.items()):
        raise InputError(
            f"In {sheet.path}, column {name!r} holds distinct whole numbers, unlike the others, and may be "
            f"ids or a feature. Say which, with --id-column {name} or --id-column none."
        )
    return None
