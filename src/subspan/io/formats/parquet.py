"""Parquet, as one file or a folder of parts, and Arrow's own files. Large Parquet stays on disk."""

import re
import tempfile
import threading
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, require
from subspan.io import limits
from subspan.io.dataset import Contents
from subspan.io.formats.records import record_sheet
from subspan.io.names import is_counter, unescape
from subspan.io.options import Options
from subspan.io.sources import RowSource
from subspan.io.table import headings
from subspan.io.table.columns import ZEROS_NOTE, row_contents, with_known_columns
from subspan.io.table.orientation import settled
from subspan.io.table.sheet import Sheet, feature_values
from subspan.views.frames import is_default_index
from subspan.views.vectors import vector_table

arrow, compute, parquet = (require(f"pyarrow{part}", "parquet") for part in ("", ".compute", ".parquet"))

_HEAD_ROWS = 1000
_BATCH_CELLS = 2**20


def _open(path: Path) -> Any:
    return parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False)


def read(path: Path, options: Options) -> Contents | Sheet:
    if path.suffix.lower() in (".parquet", ".pq"):
        return read_parts(path, [path], options)
    return read_facts(path, options)


def read_facts(path: Path, options: Options) -> Sheet:
    if path.suffix.lower() in (".parquet", ".pq"):
        return _sheet(path, _table(path, [path]))
    with arrow.OSFile(str(path)) as file:
        is_stream = file.read_at(6, 0) != b"ARROW1"
        file.seek(0)
        return _sheet(
            path, (arrow.ipc.open_stream if is_stream else arrow.ipc.open_file)(file).read_all(), "Arrow"
        )


def read_parts(path: Path, parts: list[Path], options: Options) -> Contents | Sheet:
    """The parts as one table."""
    parts = sorted(parts, key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(part)))
    sizes, names = [], None
    for part in parts:
        with limits.reading(part), _open(part) as file:
            sizes.append(file.metadata.num_rows)
            names = names or file.schema_arrow.names
            if set(names) != set(file.schema_arrow.names):
                raise InputError(f"{parts[0]} and {part} differ in their columns. Name the files one by one.")
    head = _table(path, [parts[int(np.argmax(sizes))]], n_rows=_HEAD_ROWS)
    n_bytes = head.nbytes * sum(sizes) // max(1, len(head))
    if n_bytes > limits.LAZY_BYTES and (contents := _on_disk(path, parts, head, sum(sizes), options)):
        return contents
    limits.check_size(n_bytes, path)
    return _sheet(path, _table(path, parts), aside=tuple(_partition(path, parts[0])))


def _partition(path: Path, part: Path) -> dict[str, str]:
    """The columns that a part's folders hold, as in site=north/."""
    return dict(unquote(name).split("=", 1) for name in part.relative_to(path).parts[:-1] if "=" in name)


def _table(path: Path, parts: list[Path], columns: list[str] | None = None, n_rows: int = 0) -> Any:
    tables = []
    for part in parts:
        with _open(part) as file:
            if repeated := [name for name, count in Counter(file.schema_arrow.names).items() if count > 1]:
                raise InputError(f"In {part}, more than one column is called {listed(repeated, 1)}.")
            batches = (
                [batch for batch in [next(file.iter_batches(n_rows), None)] if batch] if n_rows else None
            )
            table = (
                file.read(columns)
                if batches is None
                else arrow.Table.from_batches(batches, file.schema_arrow)
            )
        for name, value in _partition(path, part).items():
            if name not in table.column_names and name in (columns or [name]):
                table = table.append_column(name, arrow.repeat(value, len(table)))
        tables.append(table)
    return arrow.concat_tables(tables, promote_options="permissive")


def _sheet(path: Path, table: Any, note: str = "Parquet", aside: tuple[str, ...] = ()) -> Sheet:
    """The columns, after any index that pandas stored."""
    frame = table.to_pandas()
    frame.columns, index = frame.columns.map(str), frame.index
    is_numbering = headings.names_row_numbers(index.name or "") and index.dtype.kind in "iu"
    frame = frame.reset_index(drop=True)
    if not (is_numbering and (is_default_index(index) or is_counter(index))):
        frame.insert(0, index.name or "", index.to_flat_index(), allow_duplicates=True)
    sheet = record_sheet(path, frame, note)
    return replace(sheet, id_place=None if is_numbering else 0, aside=(*sheet.aside, *aside))


def _on_disk(path: Path, parts: list[Path], head: Any, n_rows: int, options: Options) -> Contents | None:
    """Find the columns' parts from the first rows, and load only those that hold no numbers.

    None if the rows are not the samples, or there is nothing to leave on disk.
    """
    sheet = replace(_sheet(path, head, aside=tuple(_partition(path, parts[0]))), partial=True)
    (contents,) = settled([sheet], [options])
    stored, sources = {name: name for name in head.column_names}, {}
    stored |= dict(zip(unescape(head.column_names), head.column_names, strict=True))
    for key, table in contents.tables.items():
        if table.values.shape[0] != len(head) or sheet.turned:
            return None
        if isinstance(table.values, np.ndarray) and table.features is not None:
            names = tuple(stored.get(name, "") for name in (table.features if key == "" else [key[1:]]))
            if not all(names):
                return None
            shape, has_gaps = (n_rows, table.values.shape[1]), key == "" and ZEROS_NOTE in contents.notes
            stamps = tuple((part.resolve(), part.stat().st_mtime_ns) for part in parts)
            sources[key] = ParquetRows(path, shape, table.values.dtype, stamps, names, has_gaps)
    if not sources:
        return None
    ids = None if sheet.id_place is None else _ids(path, parts, head, sheet.names[sheet.id_place], n_rows)
    loaded = [table for key, table in contents.tables.items() if key not in sources]
    wanted = {getattr(contents.labels, "name", None), *options.drop, *contents.tables}
    wanted |= {name for table in loaded for name in getattr(table.values, "columns", ())}
    columns = [name for name in head.column_names if name in wanted]
    cells = _table(path, parts, columns).to_pandas(ignore_metadata=True) if columns else pd.DataFrame()
    with warnings.catch_warnings(action="ignore"):
        facts = Sheet(path, cells if ids is None or not columns else cells.set_axis(ids), True, None, [])
        rest = row_contents(facts, with_known_columns(options, columns))
    tables = {
        key: replace(table, values=sources[key], ids=ids) if key in sources else rest.tables[key]
        for key, table in contents.tables.items()
    }
    return replace(rest, tables=tables, notes=[*contents.notes, "read block by block"])


def _ids(path: Path, parts: list[Path], head: Any, name: str, n_rows: int) -> pd.Index:
    """Made batch by batch, so that the only copy of them is the one that is kept."""
    index = (head.schema.pandas_metadata or {}).get("index_columns", [])
    stored = [name] if name in head.column_names else [key for key in index if isinstance(key, str)]
    if len(stored) != 1:
        tables = (parquet.read_pandas(part, columns=[]).to_pandas() for part in parts)
        return pd.Index([str(key) for table in tables for key in table.index], dtype=object, name=name)
    ids, end, are_plain = np.empty(n_rows, object), 0, True
    for part in parts:
        with _open(part) as file:
            for batch in file.iter_batches(columns=stored):
                texts = compute.utf8_trim_whitespace(batch[0].cast(arrow.string())).fill_null("")
                if (row := compute.index(texts, "").as_py()) >= 0:
                    raise InputError(f"In {path}, data row {end + row + 1:,} has no id.")
                is_plain = compute.and_not(compute.string_is_ascii(texts), compute.starts_with(texts, "'"))
                are_plain &= compute.all(is_plain).as_py()
                ids[end : (end := end + len(texts))] = texts.to_numpy(zero_copy_only=False)
    return (pd.Index(ids, dtype=object, copy=False) if are_plain else unescape(ids)).rename(name)


@dataclass(frozen=True)
class ParquetRows(RowSource):
    """Parquet cannot give single rows, so each row group that is needed is unpacked once to scratch space."""

    parts: tuple[tuple[Path, int], ...]
    """Each file, and when it was changed."""
    columns: tuple[str, ...]
    """Columns of numbers, or one of vectors."""
    zeros_are_gaps: bool

    def _read(self, rows: Array) -> Array:
        with _LOCK:
            scratch = _scratch(self)
        return scratch.read(rows)

    def batches(self, part: Path, group: int) -> Iterator[Array]:
        with _open(part) as file:
            step = max(1024, _BATCH_CELLS // self.shape[1])
            for batch in file.iter_batches(step, [group], list(self.columns)):
                values = (
                    self._vectors(batch[0]) if len(self.columns) < self.shape[1] else self._numbers(batch)
                )
                yield np.where(values == 0, np.nan, values) if self.zeros_are_gaps else values

    def _numbers(self, batch: Any) -> Array:
        if all(
            arrow.types.is_floating(kind) or arrow.types.is_integer(kind) for kind in set(batch.schema.types)
        ):
            return np.asarray(batch.to_tensor(null_to_nan=True, row_major=False))
        return feature_values(
            batch.to_pandas(ignore_metadata=True), Sheet(self.path, pd.DataFrame(), True, None, [])
        )

    def _vectors(self, column: Any) -> Array:
        width = self.shape[1]
        if hasattr(column, "value_lengths") and not column.null_count:
            is_even = (column.value_lengths().to_numpy() == width).all()
            if is_even and arrow.types.is_primitive(column.type.value_type):
                return column.flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
        table = vector_table(column.to_pandas().rename(self.columns[0]), str(self.path))
        if table is not None and table.values.shape[1] != width:
            raise InputError(f"In {self.path}, the vectors in column {self.columns[0]!r} differ in length.")
        return np.full((len(column), width), np.nan) if table is None else table.values


class _Scratch:
    """Unpacked rows in a file that vanishes with the process. Mapping it would count as memory in use."""

    def __init__(self, source: ParquetRows) -> None:
        self.source, self.row_bytes = source, source.shape[1] * source.dtype.itemsize
        self.groups, sizes = [], [0]
        for part, _ in source.parts:
            metadata = parquet.read_metadata(part)
            self.groups += [(part, group) for group in range(metadata.num_row_groups)]
            sizes += [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        self.starts, self.unpacked, self.lock = np.cumsum(sizes), set[int](), threading.Lock()
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def read(self, rows: Array) -> Array:
        out = np.empty((len(rows), self.source.shape[1]), self.source.dtype)
        with self.lock:
            for group in np.flatnonzero(np.diff(np.searchsorted(rows, self.starts))).tolist():
                if group not in self.unpacked:
                    self.file.seek(int(self.starts[group]) * self.row_bytes)
                    for values in self.source.batches(*self.groups[group]):
                        self.file.write(np.ascontiguousarray(values, self.source.dtype).data)
                    self.unpacked.add(group)
            edges = [0, *(np.flatnonzero(np.diff(rows) != 1) + 1).tolist(), len(rows)]
            for start, stop in pairwise(edges if len(rows) else []):
                self.file.seek(int(rows[start]) * self.row_bytes)
                self.file.readinto(out[start:stop].data)
        return out


_LOCK = threading.Lock()
_scratch = lru_cache(maxsize=32)(_Scratch)
