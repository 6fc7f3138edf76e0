"""HDF5 files, told apart by what they hold: a 10x matrix, loom, AnnData, or plain arrays."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, stack_rows
from subspan.blocks import row_blocks
from subspan.errors import InputError
from subspan.io import limits
from subspan.io.dataset import Contents, chosen
from subspan.io.formats import scverse
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.bundle import bundle_contents
from subspan.io.table.modalities import by_feature_type, with_facts
from subspan.views import Table

_MOST_VARIABLES = 20
"""A file with more vectors than this has one for each sample."""


def read(path: Path, options: Options) -> Contents:
    with h5py.File(path, "r") as file:
        if "obs" in file:
            return scverse.read(path, options)
        if "col_attrs" in file:
            return _loom(file, path, options)
        groups = {name: node for name, node in file.items() if isinstance(node, h5py.Group)}
        if groups := {name: node for name, node in groups.items() if "barcodes" in node and "indptr" in node}:
            return _tenx(groups, path, options)
        return _arrays(file, path, options)


def _values(node: Any) -> Array:
    return node.asstr("utf-8")[()] if h5py.check_string_dtype(node.dtype) else node[()]


def _tenx(groups: dict[str, Any], path: Path, options: Options) -> Contents:
    """Features by cells and compressed by column, which is cells by features compressed by row."""
    contents = Contents(path, notes=["10x HDF5"])
    for name, group in groups.items():
        values = scverse.compressed_rows(group, tuple(map(int, group["shape"][()][::-1])), path)
        names = next(group[key] for key in ("features/name", "gene_names", "genes") if key in group)
        types = (
            pd.Series(_values(group["features/feature_type"])) if "features/feature_type" in group else None
        )
        table = Table(values, pd.Index(_values(group["barcodes"]), dtype=object), _values(names), str(path))
        contents.tables |= by_feature_type(table, types, options) if len(groups) == 1 else {name: table}
    return contents


def _loom(file: Any, path: Path, options: Options) -> Contents:
    matrices = {"matrix": file["matrix"], **file.get("layers", {})}
    cells, genes = (
        pd.DataFrame({name: _values(node) for name, node in file[side].items() if node.ndim == 1})
        for side in ("col_attrs", "row_attrs")
    )
    ids = _names(cells, lambda name: headings.names_ids(name) and cells[name].is_unique, options.id_column)
    features = _names(genes, lambda name: headings.names_features(name) or name == "var_names", None)
    contents = Contents(path, notes=["loom"])
    for name in chosen(options, matrices, path) or ["matrix"]:
        node, parts, n_bytes = matrices[name], [], limits.array_bytes(matrices[name].shape, 0)
        for block in row_blocks(node.shape[1], node.shape[0], 2**24):
            limits.check_size(n_bytes, path)
            parts.append(sparse.csr_array(node[:, block].T))
            n_bytes += 12 * parts[-1].nnz
        values = stack_rows(parts)
        is_dense = values.nnz > np.prod(values.shape) / 2
        contents.tables[name] = Table(values.toarray() if is_dense else values, ids, features, str(path))
    return with_facts(contents, cells if ids is None else cells.set_axis(ids), options)


def _names(facts: pd.DataFrame, is_called: Any, stated: str | None) -> pd.Index | None:
    """The attribute that is called as names are, or else one whose names all differ."""
    distinct = [name for name, cells in facts.items() if cells.dtype.kind not in "biuf" and cells.is_unique]
    called = filter(is_called, facts.columns)
    found = [name for name in [stated, *called, *distinct] if name in facts]
    return pd.Index(facts[found[0]].astype(str), dtype=object) if found else None


def _arrays(file: Any, path: Path, options: Options) -> Contents:
    nodes: dict[str, Any] = {}
    file.visititems(lambda name, node: nodes.update({name: node} if getattr(node, "ndim", 0) else {}))
    if any("pandas_type" in group.attrs for group in file.values()):
        raise InputError(f"{path} is a pandas store, which may hold pickles. Save the frame with to_parquet.")
    limits.check_size(
        sum(limits.array_bytes(node.shape, node.dtype.itemsize) for node in nodes.values()), path
    )
    arrays = {name: _values(node) for name, node in nodes.items()}
    if len(arrays) > _MOST_VARIABLES and len({array.shape for array in arrays.values()}) == 1:
        table = Table(np.stack(list(arrays.values())), pd.Index(list(arrays), dtype=object), source=str(path))
        return Contents(path, {"": table}, ["HDF5, with an array for each sample"])
    arrays = {name: array.astype(str) if array.dtype == object else array for name, array in arrays.items()}
    return bundle_contents(arrays, path, options, "HDF5")
