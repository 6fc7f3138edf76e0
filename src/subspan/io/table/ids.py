"""Finding the column of ids in a sheet, and the rows that are no samples."""

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, warn
from subspan.io.names import is_counter, unescape
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.header import is_comment
from subspan.io.table.numbers import hashable, is_vector, is_whole, kind, to_numbers
from subspan.io.table.sheet import Sheet, as_text, numbers_and_text
from subspan.spelling import setting
from subspan.views.names import is_prose, names_labels


def tidy(sheet: Sheet, options: Options) -> None:
    """Clear away empty rows and nameless empty columns, comments and totals, and mark a stated id column."""
    names = sheet.names
    empty = [at for at, name in enumerate(names) if not name and as_text(sheet.column(at)).isna().all()]
    if (stated := _stated_id_column(sheet, options)) is not None:
        sheet.id_place = stated - sum(place < stated for place in empty)
    if empty:
        sheet.cells = sheet.columns(np.delete(np.arange(len(names)), empty))
    if not sheet.partial and (unwanted := _other_rows(sheet)):
        sheet.cells = sheet.cells.drop(sheet.cells.index[unwanted]).reset_index(drop=True)


def _stated_id_column(sheet: Sheet, options: Options) -> int | None:
    wanted, names = options.id_column, sheet.names
    if wanted in names:
        return names.index(wanted)
    if wanted and wanted.isdecimal() and 0 < int(wanted) <= len(names):
        return int(wanted) - 1
    if wanted not in (None, "none") and not options.known:
        raise InputError(
            f"{sheet.path} has no column {wanted!r} for {setting('id_column')}; it has {listed(names)}."
        )
    return None


def _other_rows(sheet: Sheet) -> list[int]:
    cells = sheet.cells
    if cells.shape[1] < 2 or cells.empty or pd.api.types.is_numeric_dtype(cells.iloc[:, 0]):
        return []
    first = cells.iloc[:, 0].tolist()
    if pd.api.types.infer_dtype(first, skipna=False) != "string":
        first = [cell if isinstance(cell, str) else "" if pd.isna(cell) is True else "0" for cell in first]
    suspects = np.flatnonzero(np.isin(np.array(first, "U1"), ["", *"#!(-+=:`"])).tolist()
    # Without ids an empty row is a sample that lacks this view, and must keep its place.
    has_ids = not sheet.names[0] or headings.names_ids(sheet.names[0]) or kind(first[0]) == "text"
    suspects = [at for at in suspects if kind(first[at]) != "number"]
    rows = zip(suspects, cells.iloc[suspects, 1:].to_numpy(object), strict=True)
    unwanted = [at for at, rest in rows if _is_remark(first[at], rest, has_ids)]
    end = len(first)
    while end > 1 and (not first[end - 1] or headings.names_summary(first[end - 1])):
        end -= 1
    if summaries := [at for at in range(end, len(first)) if first[at]]:
        values = numbers_and_text(cells.iloc[:, 1:9], sheet.decimal)[0]
        if summaries := [at for at in summaries if sums_up(values[at], values[:end])]:
            names = listed(first[at] for at in summaries)
            warn(f"In {sheet.path}, the last row(s), {names}, sum up the others and are left out.")
    return unwanted + summaries


def sums_up(summary: Array, rows: Array) -> bool:
    """Whether each filled cell of `summary` is the sum, the mean or such of its column of `rows`."""
    columns = pd.DataFrame(rows[:, ~np.isnan(summary)]).dropna(axis=1, how="all")
    statistics = [getattr(columns, name)() for name in ("sum", "mean", "median", "min", "max", "std")]
    given = summary[~np.isnan(summary)][columns.columns.to_numpy(int)]
    return bool(np.isclose(given, statistics, 0.02, 0.01).any(axis=0).all())


def _is_remark(first_cell: str, rest: Array, has_ids: bool) -> bool:
    """Whether a row that starts with a mark or with nothing is a comment or a spacer."""
    filled = (str(cell) for cell in rest if pd.isna(cell) is not True)
    if first_cell.startswith("# ") or first_cell[:1] not in "#":
        return is_comment([first_cell]) and all(kind(cell) != "number" for cell in filled)
    return not any(filled) and (not first_cell[1:].isdecimal() if first_cell else has_ids)


def id_texts(column: pd.Series) -> pd.Index:
    """Ids as they were typed, with "" for an empty cell."""
    is_text = pd.api.types.infer_dtype(column, skipna=False) == "string" and not column.hasnans
    cells = column if is_text else column.astype(str).where(column.notna(), "")
    return unescape(map(str.strip, cells.tolist()))


def take_ids(sheet: Sheet) -> None:
    """Make the id column the index. The column stays, as its place tells about its neighbours."""
    if sheet.id_place is None:
        sheet.notes.append("no id column")
        return
    name, ids = sheet.names[sheet.id_place], id_texts(sheet.column(sheet.id_place))
    if (ids == "").any():
        row = int(np.argmax(ids == ""))
        hint = " A second header row, such as one of units, must be deleted." * (row == 0)
        raise InputError(f"In {sheet.path}, data row {row + 1:,} has no id.{hint}")
    if sheet.headed and not sheet.partial and (other := _second_id(sheet, ids)):
        ids, sheet.aside = ids + ":" + id_texts(sheet.cells[other]), (*sheet.aside, other)
        name = f"{name}:{other}"
    sheet.cells.index = ids.rename(name if sheet.headed else "")
    sheet.notes.append(f"ids in column {name or sheet.id_place + 1!r}")


def _second_id(sheet: Sheet, ids: pd.Index) -> str | None:
    """A column that tells apart the rows of an id that mostly repeats, as objects are numbered in images."""
    others = [
        name
        for at, name in enumerate(sheet.names[:9])
        if at != sheet.id_place and headings.names_other_id(name)
    ]
    if not others or 2 * ids.nunique() > len(ids):
        return None
    return next((name for name in others if (ids + ":" + id_texts(sheet.cells[name])).is_unique), None)


def find_id_column(sheet: Sheet, options: Options, features_follow: bool = True) -> int | None:
    """A column that is called ids, or else names near the left edge, or else numbers that could be ids."""
    if options.id_column == "none" or sheet.id_place is not None:
        return None if options.id_column == "none" else sheet.id_place
    names = sheet.names
    free = [at for at, name in enumerate(names) if name not in options.spoken_for]
    numbering = [at for at in free if headings.names_row_numbers(names[at]) and holds_whole(sheet, at)]
    free = [at for at in free if at not in numbering]
    named = [at for at in free if _is_called_ids(sheet, at, at == free[0])]
    if len(names) == 1 and not named:
        return None
    first = [at for at in free[:1] if at <= len(numbering) and _holds_names(sheet, at)]
    if first and headings.names_row_numbers(names[first[0]]):
        return first[0]
    unique = [at for at in named if named == first or _is_unique(sheet, at)]
    if unique and not is_counter(sheet.column(unique[0])):
        return unique[0]
    # A database's running number gives way to the samples' own names.
    unique.sort(key=lambda at: not headings.names_samples(names[at]))
    if first and _is_unique(sheet, first[0]) and not names_labels(names[first[0]]):
        return first[0]
    others = (at for at in free if _may_be_ids(sheet, at, free) and _is_unique(sheet, at))
    if (found := next(iter(unique), None) if unique else next(others, None)) is not None:
        return found
    # A few repeats are a fault to report; many make a column of classes.
    mostly = [at for at in first if features_follow and sheet.column(at).nunique() > len(sheet.cells) / 2]
    if repeating := named + [at for at in mostly if not names_labels(names[at])]:
        return repeating[0]
    if numbering := [at for at in numbering if _is_unique(sheet, at)]:
        return min(numbering, key=lambda at: is_counter(sheet.column(at)))
    is_open = free[:1] == [0] and not names_labels(names[0])
    return _numeric_id_column(sheet, features_follow) if is_open else None


def _is_called_ids(sheet: Sheet, place: int, is_first: bool) -> bool:
    """A later column called protein is a feature, and a first one names features."""
    name = sheet.cells.columns[place]
    is_called = headings.names_samples(name) or headings.names_any_id(name)
    if not is_called and not (is_first and headings.names_features(name)):
        return False
    if name.lower().endswith("id"):
        return True
    is_measured = not is_called and holds_whole(sheet, place) and not _is_unique(sheet, place)
    return not is_measured and not holds_fractions(sheet.column(place).iloc[:20], sheet.decimal)


def _may_be_ids(sheet: Sheet, place: int, free: list[int]) -> bool:
    """Whether the heading ends like that of ids, or the column holds single words and no data precedes it."""
    name = sheet.cells.columns[place]
    if headings.names_other_id(name) and not names_labels(name):
        is_telling = name.lower().endswith("id") or len(sheet.cells) > 9
        return (is_telling and holds_whole(sheet, place)) or _holds_names(sheet, place)
    if (name and place not in free[:3]) or len(sheet.cells) < 10 or not _holds_names(sheet, place):
        return False
    before = (sheet.column(at) for at in free[:3] if at < place and name)
    is_leading = not any(holds_fractions(cells, sheet.decimal) and cells.nunique() > 1 for cells in before)
    return is_leading and not any(" " in str(cell) for cell in sheet.column(place).iloc[:100])


def _is_unique(sheet: Sheet, place: int) -> bool:
    return hashable(sheet.column(place)).is_unique


def _holds_names(sheet: Sheet, place: int) -> bool:
    cells = sheet.column(place).iloc[:1000]
    if cells.empty or is_vector(cells.iloc[0]) or np.mean([is_prose(str(c)) for c in cells.iloc[:20]]) > 0.5:
        return not sheet.cells.columns[place]
    numbers, is_text = to_numbers(cells, sheet.decimal)
    is_mixed = is_text.any() and is_whole(numbers) and hashable(cells).is_unique
    return bool(is_mixed or is_text.sum() > np.isfinite(numbers).sum() or not sheet.cells.columns[place])


def holds_whole(sheet: Sheet, place: int) -> bool:
    numbers, is_text = to_numbers(sheet.column(place).iloc[:1000], sheet.decimal)
    return not is_text.any() and is_whole(numbers)


def holds_fractions(column: pd.Series, decimal: str | None) -> bool:
    numbers, is_text = to_numbers(column.iloc[:1000], decimal)
    return not is_text.any() and not is_whole(numbers)


def _numeric_id_column(sheet: Sheet, features_follow: bool) -> int | None:
    """A first column of distinct whole numbers may be ids or may be counts."""
    column, name = sheet.column(0), sheet.names[0]
    if column.empty or not all(str(cell).isdecimal() for cell in column):
        return None
    if any(len(cell) > 1 and cell[0] == "0" for cell in map(str, column)):
        return 0
    if not column.is_unique:
        return None
    numbers = column.astype(float)
    if (len(column) > 9 and numbers.max() - numbers.min() == len(column) - 1) or not features_follow:
        return 0
    others = sheet.cells.iloc[:50, 1:50]
    if len(column) > 9 and all(holds_fractions(cells, sheet.decimal) for _, cells in others.items()):
        raise InputError(
            f"In {sheet.path}, column {name!r} holds distinct whole numbers, unlike the others, and may be "
            f"ids or a feature. {say_if_ids(name)}"
        )
    return None


def say_if_ids(name: str) -> str:
    return f"Say which, with {setting('id_column', name)} or {setting('id_column', 'none')}."
