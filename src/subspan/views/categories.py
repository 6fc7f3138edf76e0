"""Columns of categories as one view, with a 0/1 feature called `column=value` for each value."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.views.container import Table, View

_MOST_VALUES = 1000


@dataclass(frozen=True, eq=False)
class OneHot:
    """A row source that holds codes, and spells them out only for the rows asked for.

    A missing cell is NaN in all its column's features, and a value with no feature is 0 in all of them.
    """

    columns: tuple[str, ...]
    values: tuple[Array, ...]
    """For each column, its distinct values as `column=value`."""
    codes: Array
    """(n, columns) places in `values`, or -1 for a missing cell."""
    features: Array
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.features)

    def __getitem__(self, rows: slice | Array) -> Array:
        codes, known = self.codes[rows], pd.Index(self.features)
        owners = feature_owners(self.features, self.columns)
        # The extra last column takes the values that have no feature.
        ones = np.zeros((len(codes), len(known) + 1), self.dtype)
        for values, column in zip(self.values, codes.T, strict=True):
            ones[np.arange(len(codes)), np.append(known.get_indexer(pd.Index(values)), -1)[column]] = 1
        missing = np.column_stack([codes < 0, np.ones(len(codes), bool)])
        return np.where(missing[:, owners], np.float32(np.nan), ones[:, :-1])


def category_table(frame: pd.DataFrame, source: str = "") -> Table:
    """The frame's columns, of any dtype, as one table. Each column's 1,000 commonest values get a feature.

    Values are told apart by how they are written, so neither dtype nor the order of the rows matters.
    """
    columns, values, codes, features = tuple(map(str, frame.columns)), [], [], []
    for name, (_, cells) in zip(columns, frame.items(), strict=True):
        found, distinct = pd.factorize(cells)
        written = np.array([f"{name}={_written(value)}" for value in distinct], object)
        names, places = np.unique(written, return_inverse=True)
        values.append(names)
        codes.append(np.append(places, -1).astype(np.int32)[found])
        uses = np.bincount(codes[-1] + 1, minlength=len(names) + 1)[1:]
        features.append(names[np.sort(np.argsort(-uses, kind="stable")[:_MOST_VALUES])])
    every = np.concatenate(features)
    # A table needs a feature, even if all its cells are empty.
    every = every if len(every) else np.array([f"{columns[0]}="], object)
    return Table(OneHot(columns, tuple(values), np.column_stack(codes), every), frame.index, every, source)


def _written(value: Any) -> str:
    """A column of whole numbers turns to floats as soon as one cell is empty, so 1.0 is written 1."""
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def feature_owners(features: Iterable[str], columns: Sequence[str]) -> Array:
    """For each feature the place of the column that it is a value of, or -1. Both may contain "="."""
    places = {column: at for at, column in enumerate(columns)}

    def owner(name: str) -> int:
        while "=" in name:
            name = name.rpartition("=")[0]
            if name in places:
                return places[name]
        return -1

    return np.array([owner(name) for name in features], int)


def category_frame(view: View, completed: Array) -> pd.DataFrame | None:
    """A view of categories as its columns again, gaps filled from its completed 0/1 rows; else None."""
    if not isinstance(given := view.values, OneHot):
        return None
    codes = np.where(view.observed[:, None], given.codes[view.position], -1)
    cells = {
        column: np.array([*(value[len(column) + 1 :] for value in values), None], object)[own]
        for column, values, own in zip(given.columns, given.values, codes.T, strict=True)
    }
    return filled_categories(pd.DataFrame(cells), completed, given.features)


def filled_categories(frame: pd.DataFrame, shares: Array, features: Array) -> pd.DataFrame:
    """The frame with the likeliest value in each empty cell, from the shares of the features."""
    owners = feature_owners(features, list(frame.columns))
    return pd.DataFrame(
        {
            name: _filled(cells, shares[:, own], features[own]) if (own := owners == at).any() else cells
            for at, (name, cells) in enumerate(frame.items())
        }
    )


def _filled(cells: pd.Series, shares: Array, features: Array) -> pd.Series:
    """Features are text, so a guess is turned back into the caller's own kind of value."""
    own = {_written(value): value for value in cells.dropna().unique()}
    written = pd.Series([name[len(str(cells.name)) + 1 :] for name in features], dtype=object)
    is_category = isinstance(cells.dtype, pd.CategoricalDtype)
    kinds = cells.cat.categories if is_category else cells.dropna()
    if len(kinds) and kinds.dtype.kind in "iuf":
        numbers = pd.to_numeric(written, errors="coerce")
        own = dict(zip(written[numbers.notna()], numbers.dropna(), strict=True)) | own
    own |= {_written(value): value for value in kinds} if is_category else {}
    guesses = np.array([own.get(text, text) for text in written], object)[shares.argmax(axis=1)]
    filled = pd.Series(np.where(cells.isna(), guesses, cells.to_numpy(object)), cells.index, name=cells.name)
    if not is_category:
        return filled.infer_objects()
    return filled.astype(cells.cat.add_categories(filled[~filled.isin(kinds)].unique().tolist()).dtype)
