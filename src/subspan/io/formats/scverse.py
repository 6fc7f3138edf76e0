""".h5ad and .h5mu files. Large matrices stay on disk."""

import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import sparse

from subspan.arrays import Array, Matrix, stack_rows
from subspan.errors import InputError, listed, require
from subspan.io import limits
from subspan.io.dataset import Contents
from subspan.io.names import names_labels
from subspan.io.objects import Modality, modality_tables
from subspan.io.options import Options
from subspan.io.sources import RowSource, runs

_CELLS_WORTH_A_SEEK = 2**13


def _open(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r")


@dataclass(frozen=True)
class DenseRows(RowSource):
    key: str

    def _read(self, rows: Array) -> Matrix:
        with _open(self.path) as file:
            stored = file[self.key]
            groups = runs(rows, 1 + _CELLS_WORTH_A_SEEK // self.shape[1])
            return stack_rows([stored[:0], *(stored[at[0] : at[-1] + 1][at - at[0]] for at in groups)])


@dataclass(frozen=True)
class SparseRows(RowSource):
    key: str
    nnz: int

    def _read(self, rows: Array) -> Matrix:
        parts = [sparse.csr_array((0, self.shape[1]), dtype=self.dtype)]
        with _open(self.path) as file:
            data, indices, pointers = (file[self.key][name] for name in ("data", "indices", "indptr"))
            for at in runs(rows, 1 + _CELLS_WORTH_A_SEEK * self.shape[0] // max(1, self.nnz)):
                starts = pointers[at[0] : at[-1] + 2]
                span, shape = slice(starts[0], starts[-1]), (len(starts) - 1, self.shape[1])
                block = sparse.csr_array((data[span], indices[span], starts - starts[0]), shape)
                block.check_format(full_check=True)
                block.sum_duplicates()
                parts.append(block if len(at) == shape[0] else block[at - at[0]])
        return parts[-1] if len(parts) < 3 else stack_rows(parts)


def _element(node: Any) -> Any:
    anndata = require("anndata", "scverse")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", anndata.OldFormatWarning)
        return anndata.io.read_elem(node)


def _matrix(node: Any, path: Path, always_lazy: bool = False) -> Any:
    encoding = node.attrs.get("encoding-type", "")
    source: RowSource
    if encoding in ("csr_matrix", "csc_matrix"):
        shape, data = tuple(map(int, node.attrs["shape"])), node["data"]
        n_bytes = limits.array_bytes(shape, 0) + data.size * (data.dtype.itemsize + 4)
        if encoding == "csc_matrix":
            limits.check_size(2 * n_bytes, path)
            columns = _element(node)
            columns.check_format(full_check=True)
            return sparse.csr_array(columns)
        source = SparseRows(path.resolve(), shape, data.dtype, node.name, data.size)
    elif hasattr(node, "shape") and node.ndim == 2:
        source, n_bytes = DenseRows(path.resolve(), node.shape, node.dtype, node.name), node.nbytes
    else:
        return _element(node)
    limits.check_size(limits.array_bytes(source.shape, 0), path)
    return source if always_lazy or n_bytes > limits.LAZY_BYTES else source[:]


def backed_matrix(data: Any) -> Any:
    """The X of an AnnData that was opened with `backed="r"`."""
    if data.is_view or data.filename is None:
        return data.to_memory().X
    with _open(data.filename) as file:
        return _matrix(file["X"], data.filename, always_lazy=True) if "X" in file else data.to_memory().X


def _frame(node: Any) -> pd.DataFrame:
    stored = _element(node)
    return stored if isinstance(stored, pd.DataFrame) else pd.DataFrame(stored).set_index("index").rename(str)


def _modality(group: Any, obs: pd.DataFrame, path: Path) -> Modality:
    keys = ["X"] * ("X" in group) + [
        f"{slot}/{key}" for slot in ("obsm", "layers") for key in group.get(slot, ())
    ]
    matrices = {key: partial(_matrix, group[key], path) for key in keys}
    return Modality(obs.index, _frame(group["var"]).index, matrices)


def read_obs(path: Path) -> pd.DataFrame:
    """What the file says about its samples."""
    with _open(path) as file:
        if "obs" not in file:
            raise InputError(f"{path} is HDF5, but neither AnnData nor MuData.")
        return _frame(file["obs"])


def read_scverse(path: Path, options: Options) -> Contents:
    obs = read_obs(path)
    with _open(path) as file:
        is_multimodal = "mod" in file
        if is_multimodal:
            order = file["mod"].attrs.get("mod-order", list(file["mod"]))
            groups = {str(name): file["mod"][name] for name in order}
            modalities = {
                name: _modality(group, _frame(group["obs"]), path) for name, group in groups.items()
            }
        else:
            modalities = {"": _modality(file, obs, path)}
        tables, unused = modality_tables(modalities, options, str(path))
    notes = ["MuData" if is_multimodal else "AnnData"]
    notes += ["read block by block"] * any(isinstance(table.values, RowSource) for table in tables.values())
    notes += [f"not used: {listed(unused, 10)}"] * bool(unused)
    named = [
        name
        for name in obs
        if name == options.label_column
        or (not options.label_column and names_labels(str(name).rpartition(":")[2]))
    ]
    return Contents(path, tables, notes, obs[named[0]].astype(object) if named else None, obs)
