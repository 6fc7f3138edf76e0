"""Writing tables block by block, with no id or name that a spreadsheet would run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from subspan.arrays import Array
from subspan.errors import require
from subspan.io.names import escape
from subspan.views import ViewSchema

AddRows = Callable[[Array, Array], None]
"""Takes the next ids and their rows."""


def write_csv(file: BinaryIO, frame: pd.DataFrame, header: bool = True) -> None:
    """UTF-8 rows, with the index as the column `id`."""
    ids = frame.index if frame.index.dtype.kind in "iu" else escape(frame.index)
    named = frame.set_axis(ids).set_axis(escape(frame.columns), axis=1)
    text = named.to_csv(header=header, index_label="id", lineterminator="\n")
    file.write(text.encode(errors="backslashreplace"))


def _frame(view: ViewSchema, ids: Array, rows: Array) -> pd.DataFrame:
    names = map(str, range(rows.shape[1])) if view.features is None else view.features
    return pd.DataFrame(rows, ids, list(names))


@contextmanager
def _csv(file: BinaryIO, view: ViewSchema, n_rows: int) -> Iterator[AddRows]:
    yield lambda ids, rows: write_csv(file, _frame(view, ids, rows), header=not file.tell())


@contextmanager
def _parquet(file: BinaryIO, view: ViewSchema, n_rows: int) -> Iterator[AddRows]:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    writer: Any = None

    def add(ids: Array, rows: Array) -> None:
        nonlocal writer
        table = arrow.Table.from_pandas(_frame(view, ids, rows).rename_axis("id"), preserve_index=True)
        writer = writer or parquet.ParquetWriter(file, table.schema, use_dictionary=False)
        writer.write_table(table.cast(writer.schema))

    try:
        yield add
    finally:
        if writer:
            writer.close()


@contextmanager
def _npy(file: BinaryIO, view: ViewSchema, n_rows: int) -> Iterator[AddRows]:
    dtype: Any = None

    def add(ids: Array, rows: Array) -> None:
        nonlocal dtype
        if dtype is None:
            dtype = np.result_type(rows.dtype, np.float32)
            header = {"descr": dtype.str, "fortran_order": False, "shape": (n_rows, *rows.shape[1:])}
            npy.write_array_header_1_0(file, header)
        file.write(rows.astype(dtype, copy=False).tobytes())

    yield add


VIEW_WRITERS = {"csv": _csv, "parquet": _parquet, "npy": _npy}
"""By extension, a context manager that takes a file, the view and its length, and gives `AddRows`."""
