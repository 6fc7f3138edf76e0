"""Whether a table's samples are its rows or its columns, judged by the names that tables share."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.names import generic_prefix, names_features
from subspan.io.options import Options
from subspan.io.table.columns import turned_contents
from subspan.io.table.sheet import Sheet
from subspan.views import Table

_FEATURE_NAME = re.compile(r"gene|m?i?rna|mir|hsa-|prot|feat|meth|ens[a-z]+\d|cg\d", re.IGNORECASE)


def oriented(files: list[Contents], options: list[Options]) -> list[Contents]:
    """The files, with each table turned whose samples are its columns."""
    is_open = [_could_turn(file) and not own.samples_in for file, own in zip(files, options, strict=True)]
    names = [_sample_names(file, could_turn) for file, could_turn in zip(files, is_open, strict=True)]
    settled = list(files)
    for at, (file, own) in enumerate(zip(files, options, strict=True)):
        if is_open[at] or (own.samples_in and file.is_sheet and "" in file.tables):
            others = names[:at] + names[at + 1 :]
            turn, reason = _decide(file, others, own) if is_open[at] else (own.samples_in == "columns", "")
            file.notes.append(f"samples in {'columns' if turn else 'rows'}{reason}")
            settled[at] = _turned(file, own) if turn else file
    return settled


def _could_turn(file: Contents) -> bool:
    table = file.tables.get("")
    if not file.is_sheet or table is None or len(file.tables) > 1 or file.labels is not None:
        return False
    return table.ids is not None and table.features is not None


def _sample_names(file: Contents, could_turn: bool) -> tuple[Any, Any]:
    """A file's row names, and its column names if they could be the samples."""
    rows = next((table.ids for table in file.tables.values() if table.ids is not None), ())
    return rows, file.tables[""].features if could_turn else ()


def _shared(names: pd.Index, others: list[Any]) -> float:
    """The largest share of names that another axis has too, of the shorter of the two."""
    shares = (names.isin(other).sum() / max(1, min(len(names), len(other))) for other in others if len(other))
    return float(max(shares, default=0))


def _decide(file: Contents, others: list[tuple[Any, Any]], options: Options) -> tuple[bool, str]:
    """Whether the samples are the columns, and how that is known."""
    rows, columns = file.tables[""].ids, file.tables[""].features
    corner = rows.name or ""
    known = [list(options.known_features)]
    in_rows, in_columns = _shared(rows, known), _shared(columns, known)
    if in_rows != in_columns:
        return in_rows > in_columns, ", by the model's features"
    axes = [axis for pair in others for axis in pair]
    by_rows, by_columns = _shared(rows, axes), _shared(columns, axes)
    rows_are_features = names_features(corner) or generic_prefix(rows)
    if generic_prefix(columns) is not None and not names_features(corner):
        by_columns = 0
    twins = [their_rows for their_rows, their_columns in others if _shared(columns, [their_columns])]
    if by_columns and not by_rows and not rows_are_features and (alike := _alike(rows, twins)) is not None:
        raise InputError(
            f"{file.path} shares its column names with another table, and none of its row names: it has "
            f"{rows[0]!r} where the other has {alike[0]!r}. If those are samples, write their ids alike, so "
            "that the tables can be linked; if they are features, give --samples-in columns."
        )
    if max(by_rows, by_columns) > 5 * min(by_rows, by_columns) or (by_columns and rows_are_features):
        turned = by_columns > by_rows or bool(by_columns and rows_are_features)
        return turned, ", by the ids that the tables share"
    if cause := _doubt(file.tables[""], bool(by_columns)):
        raise InputError(
            f"{file.path} {cause}, so its samples may be its rows "
            f"({listed(rows, 2)}) or its columns ({listed(columns, 2)}). "
            "Say which, with --samples-in rows or --samples-in columns."
        )
    return False, "" if by_rows or corner else " (assumed; if not, give --samples-in columns)"


def _doubt(table: Table, shares_both: bool) -> str:
    """A reason not to take the rows for the samples, when no other table shows which they are."""
    rows, corner = table.ids, table.ids.name or ""
    if names_features(corner):
        return f"calls its rows {corner!r}"
    if corner:
        return ""
    if shares_both:
        return "shares row and column names with other tables"
    if len(rows) and all(map(_FEATURE_NAME.match, rows[:100])):
        return "has row names like those of features"
    if len(rows) > 9 and np.isnan(table.values[:10]).all(axis=0).sum() > 2:
        gaps = np.isnan(table.values[:1000])
        return "has whole columns missing" * bool(gaps.all(axis=0).sum() > 2 and not gaps.all(axis=1).any())
    return ""


def _alike(names: pd.Index, others: list[Any]) -> Any:
    """An axis whose names look like these: the same but for their digits, or parts of each other."""
    for other in others if len(names) and not _FEATURE_NAME.match(names[0]) else ():
        ours, theirs = ([str(name).lower() for name in axis[:200]] for axis in (names, other))
        forms = {re.sub(r"\d+", "0", name) for name in theirs}
        found = [re.sub(r"\d+", "0", a) in forms or any(a in b or b in a for b in theirs) for a in ours]
        if found and np.mean(found) > 0.8:
            return other
    return None


def _turned(file: Contents, options: Options) -> Contents:
    table = file.tables[""]
    cells = pd.DataFrame(table.values[:], table.ids, table.features, copy=False)
    cells = pd.concat([cells, file.annotations], axis=1) if len(file.annotations.columns) else cells
    return turned_contents(Sheet(file.path, cells, True, None, file.notes), options)


def with_distinct_features(table: Table) -> Table:
    """Number the repeats of a feature's name, as gene symbols often need."""
    if table.features is None or (names := pd.Series(table.features, dtype=object).astype(str)).is_unique:
        return table
    repeat = names.groupby(names).cumcount()
    warn(f"In {table.source}, repeated feature names get a number: {listed(names[repeat > 0].unique())}.")
    return replace(
        table, features=pd.Index(names.where(repeat == 0, names + " (" + (repeat + 1).astype(str) + ")"))
    )
