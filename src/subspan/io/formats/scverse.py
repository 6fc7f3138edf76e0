"""AnnData and MuData, in HDF5 or zarr. Large matrices stay on disk."""

import warnings
from contextlib import nullcontext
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
from subspan.io.options import Options
from subspan.io.sources import RowSource, runs
from subspan.io.table.modalities import Modality, modality_tables, with_facts

_CELLS_WORTH_A_SEEK = 2**13


def _open(path: Path) -> Any:
    if path.is_dir():
        return nullcontext(require("zarr", "scverse").open_group(path, mode="r"))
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


def compressed_rows(group: Any, shape: tuple[int, ...], path: Path, always_lazy: bool = False) -> Any:
    data = group["data"]
    source = SparseRows(path.resolve(), shape, data.dtype, group.name.lstrip("/"), data.size)
    return _held(source, limits.array_bytes(shape, 0) + data.size * (data.dtype.itemsize + 4), always_lazy)


def _held(source: RowSource, n_bytes: int, always_lazy: bool) -> Any:
    limits.check_size(limits.array_bytes(source.shape, 0), source.path)
    return source if always_lazy or n_bytes > limits.LAZY_BYTES else source[:]


def _matrix(node: Any, path: Path, always_lazy: bool = False) -> Any:
    encoding = node.attrs.get("encoding-type", "")
    if encoding == "csr_matrix":
        return compressed_rows(node, tuple(map(int, node.attrs["shape"])), path, always_lazy)
    if encoding == "csc_matrix":
        n_bytes = limits.array_bytes(node.attrs["shape"], 0) + node["data"].size * 12
        limits.check_size(2 * n_bytes, path)
        columns = _element(node)
        columns.check_format(full_check=True)
        return sparse.csr_array(columns)
    if getattr(node, "ndim", 0) == 2:
        source = DenseRows(path.resolve(), node.shape, node.dtype, node.name.lstrip("/"))
        return _held(source, node.nbytes, always_lazy)
    return _element(node)


def _backed_matrix(data: Any) -> Any:
    """The X of an AnnData that was opened with `backed="r"`."""
    if data.is_view or data.filename is None:
        return data.to_memory().X
    with _open(data.filename) as file:
        return _matrix(file["X"], data.filename, always_lazy=True) if "X" in file else data.to_memory().X


def _is_names(item: Any) -> bool:
    is_list = isinstance(item, list | pd.Index) or getattr(item, "ndim", 0) == 1
    return is_list and len(item) > 0 and isinstance(next(iter(item)), str)


def object_modality(data: Any) -> Modality:
    """The matrices of an AnnData in memory."""
    matrices: dict[str, Any] = {}
    if data.isbacked or data.X is not None:
        matrices["X"] = lambda: _backed_matrix(data) if data.isbacked else data.X
    lists = {name: item for name, item in data.uns.items() if _is_names(item)}
    if data.raw is not None:
        matrices["raw"], lists["raw"] = lambda: data.raw.X, data.raw.var_names
    for slot in ("obsm", "layers"):
        entries = getattr(data, slot)
        matrices |= {f"{slot}/{key}": partial(entries.__getitem__, key) for key in entries if key}
    return Modality(data.obs_names, data.var_names, matrices, lists)


def _stored_modality(group: Any, obs: pd.DataFrame, path: Path) -> Modality:
    keys = {name: key for name, key in (("X", "X"), ("raw", "raw/X")) if key in group}
    keys |= {
        f"{slot}/{key}": f"{slot}/{key}" for slot in ("obsm", "layers") for key in sorted(group.get(slot, ()))
    }
    matrices = {name: partial(_matrix, group[key], path) for name, key in keys.items()}
    nodes = {name: group["uns"][name] for name in group.get("uns", ())}
    lists = {name: _element(node) for name, node in nodes.items() if getattr(node, "ndim", 0) == 1}
    lists = {name: items for name, items in lists.items() if _is_names(items)}
    lists |= {"raw": _element(group["raw/var"]).index} if "raw" in keys else {}
    return Modality(obs.index, _element(group["var"]).index, matrices, lists)


def _obs_and_modalities(file: Any, path: Path) -> tuple[pd.DataFrame, dict[str, Modality]]:
    if "obs" not in file:
        raise InputError(f"{path} is neither AnnData nor MuData.")
    if hasattr(file["obs"], "dtype"):
        # Before 0.7, anndata wrote record arrays, which it reads only as a whole file.
        with warnings.catch_warnings(action="ignore"):
            data = require("anndata", "scverse").read_h5ad(path)
        return data.obs, {"": object_modality(data)}
    obs = _element(file["obs"])
    if "mod" not in file:
        return obs, {"": _stored_modality(file, obs, path)}
    groups = {str(name): file["mod"][name] for name in file["mod"].attrs.get("mod-order", list(file["mod"]))}
    return obs, {
        name: _stored_modality(group, _element(group["obs"]), path) for name, group in groups.items()
    }


def read_facts(path: Path, options: Options) -> pd.DataFrame:
    with _open(path) as file:
        return _obs_and_modalities(file, path)[0]


def read(path: Path, options: Options) -> Contents:
    with _open(path) as file:
        obs, modalities = _obs_and_modalities(file, path)
        tables, unused = modality_tables(
            modalities, options, str(path), None if "" in modalities else obs.index
        )
    notes = ["AnnData" if "" in modalities else "MuData"]
    notes += ["read block by block"] * any(isinstance(table.values, RowSource) for table in tables.values())
    notes += [f"not used: {listed(unused, 10)}"] * bool(unused)
    return with_facts(Contents(path, tables, notes), obs, options)
