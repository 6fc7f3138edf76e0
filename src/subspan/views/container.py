"""Samples described by several views, any of which a sample may lack."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, stack_rows
from subspan.blocks import is_dask, map_blocks, row_blocks
from subspan.views.remote import map_remote

T = TypeVar("T")
Form = Literal["table", "images", "text"]


@dataclass(frozen=True, eq=False)
class Table:
    """One view with names for its rows and columns, where a data frame will not do.

    Parameters
    ----------
    values : array, sparse matrix or row source
        Samples in rows: (n, d) numbers, (n, h, w) or (n, h, w, 3) images, or (n,) strings. A row
        source is any object with `shape`, `dtype`, and `[rows]` for a slice or increasing indices;
        it is read block by block, from several threads.
    ids : array of shape (n,), optional
        Tables with ids are joined by them, others by position.
    features : array of shape (d,), optional
    source : str, optional
        What messages call the table, such as its file.
    order : array, optional
        Ids in the order that results should follow, where that is not their order of first appearance.
    """

    values: Any
    ids: Any = None
    features: Any = None
    source: str = ""
    order: Any = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class ViewSchema:
    """What a model remembers of a view's form."""

    name: str
    form: Form
    row_shape: tuple[int, ...]
    features: Array | None


@dataclass(frozen=True, eq=False)
class View:
    """One view of n samples. Its values are not copied, and are read only when asked for."""

    name: str
    values: Any
    position: Array
    """(n,) each sample's row in `values`, or -1 if the sample lacks this view."""
    features: Array | None = None
    columns: Array | None = None
    """For each feature its column in `values`, or -1 if it is absent; None when they agree."""

    @classmethod
    def from_rows(cls, name: str, rows: Matrix, observed: Array, features: Array | None = None) -> "View":
        """A view from the rows of the samples that have it."""
        return cls(name, rows, np.where(observed, np.cumsum(observed) - 1, -1), features)

    @property
    def observed(self) -> Array:
        return self.position >= 0

    @property
    def form(self) -> Form:
        n_axes = len(self.values.shape)
        return "text" if n_axes == 1 else "table" if n_axes == 2 else "images"

    @property
    def row_shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[1:]) if self.columns is None else (len(self.columns),)

    @property
    def row_cells(self) -> int:
        """About how many numbers a row holds in memory."""
        if hasattr(self.values, "nnz"):
            return 2 * self.values.nnz // max(1, self.values.shape[0]) + 1
        return math.prod(self.row_shape)

    def rows(self) -> Matrix:
        """The observed rows in sample order, in memory. Stray missing cells are NaN."""
        rows = _take(self.values, self.position[self.observed])
        return rows if self.columns is None else _take_columns(rows, self.columns)


@dataclass(frozen=True, eq=False)
class Views:
    """Views of the same n samples. Iterating gives each `View`; `len` counts them."""

    views: tuple[View, ...]
    ids: Array
    digests: Array | None = None
    """(n,) a hash of each sample's content, where reading the input gave it for free."""
    cohorts: Array | None = None
    """(n,) each sample's cohort, as a place in the list of cohorts that goes with these views."""
    exact_digests: Array | None = None
    """(n,) beside `digests`, a hash that leaves out no digit."""

    def __iter__(self) -> Iterator[View]:
        return iter(self.views)

    def __len__(self) -> int:
        return len(self.views)

    @property
    def n_samples(self) -> int:
        return len(self.ids)

    @property
    def names(self) -> list[str]:
        return [view.name for view in self]

    @property
    def mask(self) -> Array:
        """(n, V) true where a sample has a view."""
        return np.column_stack([view.observed for view in self])

    @property
    def has_data(self) -> Array:
        """(n,) true where a sample has any view."""
        return np.logical_or.reduce([view.observed for view in self])

    def subset(self, samples: Array | slice) -> "Views":
        """Some of the samples, in the order given; nothing is read."""
        views = tuple(replace(view, position=view.position[samples]) for view in self)
        extras = (
            None if extra is None else extra[samples]
            for extra in (self.digests, self.cohorts, self.exact_digests)
        )
        return Views(views, self.ids[samples], *extras)

    def loaded(self) -> "Views":
        """The same samples, holding their own rows in memory."""
        views = tuple(View.from_rows(v.name, v.rows(), v.observed, v.features) for v in self)
        return replace(self, views=views)

    def followed_by(self, other: "Views") -> "Views":
        """These samples and then the other's, in memory. Both must have the same views and columns."""
        views = tuple(
            View.from_rows(
                ours.name,
                stack_rows([view.rows() for view in (ours, theirs) if view.observed.any()] or [ours.rows()]),
                np.concatenate([ours.observed, theirs.observed]),
                ours.features,
            )
            for ours, theirs in zip(self, other, strict=True)
        )
        kind = self.ids.dtype if self.ids.dtype == other.ids.dtype else object
        return Views(views, np.concatenate([self.ids, other.ids], dtype=kind))

    def map(self, function: Callable[["Views"], T], description: str = "", cells: int = 0) -> Iterator[T]:
        """Yield `function` of each block of samples, in order; on Dask's workers if a view is a Dask array.

        `cells` is how many numbers the function holds per sample, beyond the sample itself.
        """
        blocks = row_blocks(self.n_samples, cells + sum(view.row_cells for view in self))
        if any(is_dask(view.values) for view in self):
            tasks = (_detached(self.subset(block)) for block in blocks)
            return map_remote(partial(_run_attached, function), tasks, len(blocks), description)
        return map_blocks(lambda block: function(self.subset(block)), blocks, description)


def _detached(block: Views) -> tuple[Views, list[Any]]:
    """The block without its values, and for each view the rows that it needs, still lazy if they were."""
    shells, pieces = [], []
    for view in block:
        wanted = np.unique(view.position[view.observed])
        if len(wanted) and wanted[-1] - wanted[0] < 4 * block.n_samples:
            wanted = np.arange(wanted[0], wanted[-1] + 1)
            pieces.append(view.values[int(wanted[0]) : int(wanted[-1]) + 1])
        else:
            pieces.append(view.values[wanted] if len(wanted) else _take(view.values, wanted))
        position = np.where(view.observed, np.searchsorted(wanted, view.position), -1)
        shells.append(replace(view, values=None, position=position))
    return replace(block, views=tuple(shells)), pieces


def _run_attached(function: Callable[[Views], T], shell: Views, pieces: list[Any]) -> T:
    views = tuple(replace(view, values=rows) for view, rows in zip(shell, pieces, strict=True))
    return function(replace(shell, views=views))


def first_of_each_view(mask: Array, count: int) -> Array:
    """Which samples are among the first `count` to have some view."""
    return np.asarray((mask & (mask.cumsum(axis=0) <= count)).any(axis=1))


def _take(values: Any, wanted: Array) -> Matrix:
    if len(wanted) == 0 and not sparse.issparse(values):
        return np.empty((0, *values.shape[1:]), values.dtype)
    if len(wanted) and wanted[-1] - wanted[0] == len(wanted) - 1 and (np.diff(wanted) == 1).all():
        return _in_memory(values[int(wanted[0]) : int(wanted[-1]) + 1])
    if isinstance(values, np.ndarray) or sparse.issparse(values):
        return _in_memory(values[wanted])
    low, high = int(wanted.min()), int(wanted.max()) + 1
    if high - low <= 4 * len(wanted):
        return _in_memory(values[low:high])[wanted - low]
    increasing, back = np.unique(wanted, return_inverse=True)
    return _in_memory(values[increasing])[back]


def _in_memory(rows: Any) -> Matrix:
    rows = rows.compute() if is_dask(rows) else rows
    if isinstance(rows, np.ma.MaskedArray):
        rows = np.ma.filled(rows.astype(np.result_type(rows, np.float32)), np.nan)
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows)
    return rows.astype(np.uint8) if rows.dtype == bool else rows


def _take_columns(rows: Matrix, columns: Array) -> Matrix:
    """Absent columns are missing cells, except in sparse rows, where what is not stored is zero."""
    present = columns >= 0
    if sparse.issparse(rows):
        places = (columns[present], np.flatnonzero(present))
        picker = sparse.csr_array((np.ones(present.sum(), rows.dtype), places), (rows.shape[1], len(columns)))
        return rows @ picker
    return rows[:, columns] if present.all() else np.where(present, rows[:, columns], np.nan)
