"""Files of bare arrays: .npy, .npz, .mat and Matrix Market, the last also as 10x Genomics writes it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import io, sparse

from subspan.io.dataset import Contents
from subspan.io.formats.matlab import read_variables
from subspan.io.formats.npz import npy_header, read_npz
from subspan.io.formats.text import open_text
from subspan.io.limits import array_bytes, check_size
from subspan.io.options import Options
from subspan.io.table.bundle import bundle_contents
from subspan.views import Table


def open_npy(path: Path) -> Any:
    with path.open("rb") as file:
        npy_header(file, str(path))
    return np.load(path.resolve(), mmap_mode="r")


def read_npy(path: Path, options: Options) -> Contents:
    values = open_npy(path)
    if values.ndim == 1 and values.dtype.kind != "U":
        values = np.asarray(values)[:, None]
    return _single(path, Table(values), "memory-mapped", options.samples_in == "columns")


def _single(path: Path, table: Table, note: str, turned: bool) -> Contents:
    values = table.values
    if turned:
        values = values.T if sparse.issparse(values) else np.moveaxis(np.asarray(values), -1, 0)
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    notes = [note, f"samples in {'columns' if turned else 'rows'}"]
    return Contents(path, {"": Table(values, table.ids, table.features, str(path))}, notes)


def read_bundle(path: Path, options: Options) -> Contents:
    if path.suffix.lower() == ".mat":
        variables, version = read_variables(path)
        return bundle_contents(variables, path, options, version)
    arrays = read_npz(path)
    if not {"format", "shape", "data"} <= arrays.keys():
        return bundle_contents(arrays, path, options, "NumPy archive")
    check_size(array_bytes(arrays["shape"], 0), path)
    matrix = sparse.load_npz(path)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return _single(path, Table(matrix), "SciPy sparse matrix", options.samples_in == "columns")


def read_matrix_market(path: Path, options: Options) -> Contents:
    n_rows, n_columns, n_entries = io.mminfo(path)[:3]
    check_size(array_bytes((n_rows, n_columns), 0) + 16 * n_entries, path)
    values = io.mmread(path, spmatrix=False)
    barcodes, genes = _beside(path, "barcodes", options), _beside(path, "features", options)
    genes = _beside(path, "genes", options) if genes is None else genes
    if barcodes is None:
        return _single(path, Table(values), "Matrix Market", options.samples_in == "columns")
    turned = options.samples_in == "columns" if options.samples_in else len(barcodes) == n_columns
    features = None if genes is None else genes.iloc[:, min(1, genes.shape[1] - 1)].to_numpy(object)
    table = Table(values, pd.Index(barcodes[0], dtype=object), features)
    return _single(path, table, "Matrix Market with 10x barcodes", turned)


def _beside(path: Path, name: str, options: Options) -> pd.DataFrame | None:
    """The list that 10x Genomics keeps beside PREFIXmatrix.mtx."""
    prefix, found, _ = path.name.partition("matrix.mtx")
    for sibling in (path.with_name(f"{prefix}{name}.tsv{end}") for end in ("", ".gz")):
        if found and sibling.is_file():
            with open_text(sibling, options) as file:
                return pd.read_csv(file, sep="\t", header=None, dtype=str, keep_default_na=False)
    return None
