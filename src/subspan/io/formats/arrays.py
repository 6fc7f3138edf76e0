"""Files of bare arrays: .npy, .npz and .mat."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.io.dataset import Contents
from subspan.io.formats.matlab import read_variables
from subspan.io.formats.npz import npy_header, read_npz
from subspan.io.limits import array_bytes, check_size
from subspan.io.options import Options
from subspan.io.table.bundle import bundle_contents, find_labels
from subspan.views import Table


def open_npy(path: Path) -> Any:
    with path.open("rb") as file:
        npy_header(file, str(path))
    return np.load(path.resolve(), mmap_mode="r")


def read(path: Path, options: Options) -> Contents:
    if path.suffix.lower() != ".npy":
        return _read_bundle(path, options)
    values = open_npy(path)
    if values.ndim == 1 and values.dtype.kind != "U":
        values = np.asarray(values)[:, None]
    return lone_matrix(path, values, "memory-mapped", options.samples_in == "columns")


def read_facts(path: Path, options: Options) -> pd.DataFrame | Contents:
    """The columns of a .npy file, or a bundle's labels, which may be all that it holds."""
    if path.suffix.lower() == ".npy":
        return pd.DataFrame(open_npy(path)).rename(columns=lambda number: str(number + 1))
    variables = read_npz(path) if path.suffix.lower() == ".npz" else read_variables(path)[0]
    if len(variables) == 1 and (found := find_labels(variables, path, options)):
        return pd.DataFrame({found[0]: found[1]})
    return _read_bundle(path, options)


def lone_matrix(path: Path, values: Any, note: str, turned: bool) -> Contents:
    if turned:
        values = values.T if sparse.issparse(values) else np.moveaxis(np.asarray(values), -1, 0)
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    notes = [note, f"samples in {'columns' if turned else 'rows'}"]
    return Contents(path, {"": Table(values, source=str(path))}, notes)


def _read_bundle(path: Path, options: Options) -> Contents:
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
    return lone_matrix(path, matrix, "SciPy sparse matrix", options.samples_in == "columns")
