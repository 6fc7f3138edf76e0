"""Matrices that stay on disk. They give rows on request, from any thread, and pickle as their path."""

import operator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix
from subspan.blocks import row_blocks
from subspan.errors import require
from subspan.io.limits import reading
from subspan.views import Table
from subspan.views.categories import OneHot


@dataclass(frozen=True)
class RowSource:
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, rows: slice | Array) -> Matrix:
        """A slice of the rows, or those at increasing indices."""
        with reading(self.path):
            return self._read(np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows)

    def _read(self, rows: Array) -> Matrix:
        raise NotImplementedError


class NpyRows(RowSource):
    def _read(self, rows: Array) -> Matrix:
        return np.load(self.path, mmap_mode="r")[rows]


def runs(rows: Array, gap: int) -> list[Array]:
    """Increasing indices in groups that are each worth one read."""
    return np.split(rows, np.flatnonzero(np.diff(rows) > gap) + 1) if len(rows) else []


def on_dask(table: Table) -> Table:
    """The table with a Dask array for its values. Workers open a file on disk themselves, by its path."""
    dask, da = require("dask", "dask"), require("dask.array", "dask")
    values = table.values
    if len(values.shape) == 1 or not values.shape[0] or isinstance(values, OneHot):
        return table
    if isinstance(values, np.memmap) and values.filename:
        values = NpyRows(Path(values.filename), values.shape, values.dtype)
    empty = values[:0]
    cells = 2 * values.nnz // values.shape[0] if sparse.issparse(empty) else int(np.prod(values.shape[1:]))
    blocks = []
    for rows in row_blocks(values.shape[0], cells):
        is_on_disk = isinstance(values, RowSource)
        task = dask.delayed(operator.getitem, traverse=False) if is_on_disk else dask.delayed
        block = task(dask.delayed(values, traverse=False), rows) if is_on_disk else task(values[rows])
        blocks.append(da.from_delayed(block, (rows.stop - rows.start, *values.shape[1:]), meta=empty))
    return replace(table, values=da.concatenate(blocks))
