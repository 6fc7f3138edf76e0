"""labels.csv: a row for each sample of a run, and whatever columns the user has added."""

import re
from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from subspan.atomic import atomic_write
from subspan.errors import InputError
from subspan.io.limits import reading
from subspan.io.names import escape, unescape
from subspan.io.writers import write_csv

NAME = "cluster_name"
_COLUMNS = {"cluster": np.int64, "confidence": np.float64, "batch": np.int64, "cluster_now": np.int64}


def level_column(count: int) -> str:
    return f"level_{count}"


def is_own_column(name: str) -> bool:
    """Whether subspan writes this column, as opposed to a user."""
    return name in (*_COLUMNS, NAME) or bool(re.fullmatch(r"level_\d+", name))


def read_labels(path: Path, n_rows: int | None = None) -> pd.DataFrame:
    """The table by id. Further columns are text, exactly as they stand in the file."""
    with reading(path):
        table = pd.read_csv(path, nrows=n_rows, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        if not {"id", *_COLUMNS} <= set(table.columns):
            raise InputError(f"{path} must have the comma-separated columns id, {', '.join(_COLUMNS)}.")
        table.index = unescape(table.pop("id"))
        return table.set_axis(unescape(table.columns), axis=1).astype(_COLUMNS)


def write_labels(path: Path, table: pd.DataFrame) -> None:
    with atomic_write(path) as file:
        write_csv(file, table)


def with_names(table: pd.DataFrame, clusters: str, names: Mapping[int, Hashable]) -> pd.DataFrame:
    """The table with the name of each row's cluster, in a form that no spreadsheet runs."""
    if not names and NAME not in table:
        return table
    return table.assign(**{NAME: table[clusters].map(dict(zip(names, escape(names.values()), strict=True)))})


def users_columns(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """What the user added to `table`, for the samples of `rows`."""

    def keys(frame: pd.DataFrame) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([frame["batch"], frame.index])

    added = table[[name for name in table.columns if not is_own_column(name)]].set_axis(keys(table))
    return added[~added.index.duplicated()].reindex(keys(rows), fill_value="").set_axis(rows.index)
