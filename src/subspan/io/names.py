"""Ids and names as text: their spelling, and keeping them from being run as formulas."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import listed, warn
from subspan.views import Table

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)('*)[=+\-@\t\r]")


def is_counter(names: Iterable[Any]) -> bool:
    """Whether these are the row numbers that pandas (from 0) or R (from 1) writes for want of names."""
    names = list(names)
    first = int(str(names[0]) == "1") if names else 0
    return all(str(name) == str(number) for number, name in enumerate(names, first))


def composed(name: str) -> str:
    """One spelling for accented letters, which macOS writes as two characters and others as one."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def escape(names: Iterable[Any]) -> list[str]:
    """An apostrophe before each name that a spreadsheet would run, or that looks escaped already."""
    return ["'" + name if _FORMULA.match(name) else name for name in map(str, names)]


def unescape(names: Iterable[str]) -> pd.Index:
    """Undo `escape`. Names among which a bare formula stands were never escaped, and stay as they are."""
    names = list(names)
    names = names if "".join(names).isascii() else list(map(composed, names))
    suspects = np.flatnonzero(np.isin(np.array(names, "U1"), list("'=+-@\t\r")))
    marked = [at for at in suspects if _FORMULA.match(names[at])]
    if all(names[at][0] == "'" for at in marked):
        for at in marked:
            names[at] = names[at][1:]
    return pd.Index(names, dtype=object)


def with_distinct_features(table: Table) -> Table:
    """Number the repeats of a feature's name, as gene symbols often need."""
    if table.features is None or (names := pd.Series(table.features, dtype=object).astype(str)).is_unique:
        return table
    repeat = names.groupby(names).cumcount()
    warn(f"In {table.source}, repeated feature names get a number: {listed(names[repeat > 0].unique())}.")
    return replace(
        table, features=pd.Index(names.where(repeat == 0, names + " (" + (repeat + 1).astype(str) + ")"))
    )
