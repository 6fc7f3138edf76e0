"""Parquet files. A column of equally long lists, such as embeddings, is that many features."""

import tempfile
import threading
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from subspan.arrays import Array
from subspan.errors import InputError, require
from subspan.io import limits
from subspan.io.dataset import Contents
from subspan.io.names import is_counter, names_ids, names_labels, unescape
from subspan.io.options import Options
from subspan.io.sources import RowSource
from subspan.io.table.columns import set_aside
from subspan.io.table.ids import take_ids
from subspan.io.table.sheet import Sheet, feature_values, row_ids
from subspan.views import Table

_LOCK = threading.Lock()


def _open(path: Path) -> Any:
    return require("pyarrow.parquet", "parquet").ParquetFile(path, buffer_size=2**16, pre_buffer=False)


def _is_list(kind: Any) -> bool:
    return "list<" in str(kind)


@dataclass(frozen=True)
class ParquetRows(RowSource):
    """Parquet cannot give single rows, so each row group that is needed is unpacked once to scratch space."""

    widths: tuple[tuple[str, int], ...]
    """The columns, and how many features each holds."""
    modified: int

    def _read(self, rows: Array) -> Array:
        with _LOCK:
            values, starts, unpacked = _scratch(self)
            for group in set(np.unique(np.searchsorted(starts, rows, "right") - 1).tolist()) - unpacked:
                self.unpack(values[starts[group] :], [group])
                unpacked.add(group)
        return np.asarray(values[rows])

    def unpack(self, out: Array, groups: list[int] | None = None) -> Array:
        start, step = 0, max(256, 2**21 // self.shape[1])
        with _open(self.path) as file:
            for batch in file.iter_batches(step, groups, [name for name, _ in self.widths]):
                columns = zip(batch.columns, self.widths, strict=True)
                parts = [self._numbers(column, name, width).T for column, (name, width) in columns]
                out[start : start + len(batch)] = np.concatenate(parts).T
                start += len(batch)
        return out

    def _numbers(self, column: Any, name: str, width: int) -> Array:
        filled = column.is_valid().to_numpy(zero_copy_only=False) if _is_list(column.type) else None
        if filled is not None:
            if (column.drop_null().value_lengths().to_numpy() != width).any():
                raise InputError(f"In {self.path}, the lists in column {name!r} differ in length.")
            column = column.flatten()
        if "string" in str(column.type) or "dictionary" in str(column.type):
            cells = column.to_pandas().to_frame(name)
            numbers = feature_values(Sheet(self.path, cells, True, None, []))
        else:
            numbers = column.cast(self.dtype.name, safe=False).to_numpy(zero_copy_only=False)
        if filled is None:
            return numbers.reshape(-1, 1)
        rows = np.full((len(filled), width), np.nan, self.dtype)
        rows[filled] = numbers.reshape(-1, width)
        return rows


@lru_cache(maxsize=32)
def _scratch(source: ParquetRows) -> tuple[Array, Array, set[int]]:
    """A mapped file that vanishes with the process, each row group's start, and the groups now in it."""
    with _open(source.path) as file, tempfile.TemporaryFile() as scratch:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        return np.memmap(scratch, source.dtype, "w+", shape=source.shape), np.cumsum([0, *sizes]), set()


def read_parquet_sheet(path: Path, columns: list[str] | None = None) -> Sheet:
    """Some columns or all, after the index that pandas may have stored."""
    with _open(path) as file:
        frame = file.read(columns, use_pandas_metadata=True).to_pandas()
    frame.columns = frame.columns.map(str)
    if frame.index.name is not None or frame.index.dtype.kind not in "iu" or not is_counter(frame.index):
        frame.insert(0, frame.index.name or "", frame.index.to_flat_index(), allow_duplicates=True)
        return Sheet(path, frame.reset_index(drop=True), True, None, ["Parquet"], id_place=0)
    return Sheet(path, frame.reset_index(drop=True), True, None, ["Parquet"])


def read_parquet(path: Path, options: Options) -> Contents:
    with _open(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
    if repeated := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise InputError(f"In {path}, more than one column is called {repeated[0]!r}.")
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    kinds = {field.name: field.type for field in schema if field.name not in index}
    typed = {options.id_column, options.label_column, *options.text_column, *options.drop, *list(kinds)[:2]}
    # Only the columns that may be something other than features are read now.
    doubtful = [
        name
        for name, kind in kinds.items()
        if (name in options.drop or not _is_list(kind))
        and (name in typed or names_ids(name) or names_labels(name) or not _is_number(kind))
    ]
    sheet = read_parquet_sheet(path, doubtful)
    sheet.unread = len(kinds) - len(doubtful)
    take_ids(sheet, options)
    contents = set_aside(sheet, options)
    feature_values(sheet)
    left = set(sheet.names) | (kinds.keys() - doubtful)
    widths = tuple((name, _width(path, name, kind)) for name, kind in kinds.items() if name in left)
    if not widths:
        return contents
    features = [
        f"{name}_{at}" if _is_list(kinds[name]) else name for name, width in widths for at in range(width)
    ]
    is_single = all(str(getattr(kinds[name], "value_type", kinds[name])) == "float" for name, _ in widths)
    dtype = np.dtype(np.float32 if is_single else np.float64)
    values: Any = ParquetRows(path.resolve(), (n_rows, len(features)), dtype, widths, path.stat().st_mtime_ns)
    if n_rows * len(features) * dtype.itemsize <= limits.LAZY_BYTES:
        values = values.unpack(np.empty(values.shape, dtype))
    else:
        contents.notes.append("read block by block")
    table = Table(values, row_ids(sheet), unescape(features), str(path))
    contents.tables = {"": table, **contents.tables}
    return contents


def _is_number(kind: Any) -> bool:
    return str(kind).startswith(("int", "uint", "float", "double", "halffloat", "bool", "decimal"))


def _width(path: Path, name: str, kind: Any) -> int:
    if not _is_list(kind):
        return 1
    if not _is_number(kind.value_type):
        raise InputError(f"In {path}, column {name!r} holds {kind}, not numbers. Leave it out with --drop.")
    with _open(path) as file:
        filled = (batch.column(0).drop_null() for batch in file.iter_batches(1024, columns=[name]))
        return next((len(lists[0]) for lists in filled if len(lists)), 1)
