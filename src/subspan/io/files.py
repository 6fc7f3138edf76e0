"""Which reader takes which file."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from subspan.errors import InputError
from subspan.io.dataset import Contents
from subspan.io.formats.arrays import open_npy, read_bundle, read_matrix_market, read_npy
from subspan.io.formats.folder import IMAGES, read_folder, read_images
from subspan.io.formats.matlab import read_variables
from subspan.io.formats.npz import read_npz
from subspan.io.formats.parquet import read_parquet, read_parquet_sheet
from subspan.io.formats.scverse import read_obs, read_scverse
from subspan.io.formats.text import COMPRESSED, read_delimited, read_workbook
from subspan.io.limits import reading
from subspan.io.options import Options
from subspan.io.table.bundle import find_labels
from subspan.io.table.columns import sheet_contents
from subspan.io.table.ids import take_ids
from subspan.io.table.sheet import as_text

_READERS: dict[str, Callable[[Path, Options], Contents]] = {
    ".npy": read_npy,
    ".npz": read_bundle,
    ".mat": read_bundle,
    ".mtx": read_matrix_market,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".h5ad": read_scverse,
    ".h5mu": read_scverse,
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_UNREAD = re.compile(r"\.(pkl|pickle|joblib|pth?|rd[as]|rdata|h5|hdf5|loom|feather|jsonl?|zip|tar|subspan)")


def stem_and_suffix(path: Path) -> tuple[str, str]:
    """A file's name and format, looking through .gz and the like. A folder has only a name."""
    if path.is_dir():
        return path.resolve().name, ""
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return inner.stem, inner.suffix.lower()


def read_file(path: Path, options: Options) -> Contents:
    suffix = stem_and_suffix(path)[1]
    with reading(path):
        if path.is_dir():
            matrices = sorted(path.glob("*matrix.mtx*"))
            return (
                read_matrix_market(matrices[0], options) if len(matrices) == 1 else read_folder(path, options)
            )
        path.stat()
        if suffix in IMAGES:
            return read_images([path], [path.name], path, options)
        if suffix in _READERS:
            return _READERS[suffix](path, options)
        return sheet_contents(_sheet_reader(path, suffix)(path, options), options)


def _sheet_reader(path: Path, suffix: str) -> Callable:
    if _UNREAD.fullmatch(suffix):
        raise InputError(
            f"{path} is of a kind that is not read as data. Use CSV or other delimited text, .xlsx, Parquet, "
            ".npy, .npz, .mtx, .mat, .h5ad, .h5mu, or a folder of images or text."
        )
    return read_workbook if suffix in _WORKBOOKS else read_delimited


def read_annotations(path: Path, options: Options, repeats: bool = False) -> pd.DataFrame:
    """Classes, cohorts or covariates as text, by id or, in a file without ids, by row number."""
    suffix = stem_and_suffix(path)[1]
    with reading(path):
        path.stat()
        if path.is_dir() or suffix in (".npz", ".mat"):
            frame = _found_labels(path, suffix, options)
        elif suffix == ".npy":
            frame = pd.DataFrame(open_npy(path)).rename(columns=lambda number: str(number + 1))
        elif suffix in (".h5ad", ".h5mu"):
            frame = read_obs(path)
        else:
            is_parquet = _READERS.get(suffix) is read_parquet
            sheet = (
                read_parquet_sheet(path) if is_parquet else _sheet_reader(path, suffix)(path, options, True)
            )
            take_ids(sheet, options, features_follow=False)
            frame = sheet.cells
    if frame.index.has_duplicates and not repeats:
        raise InputError(
            f"In {path}, the id {frame.index[frame.index.duplicated()][0]!r} appears more than once."
        )
    if frame.columns.empty:
        raise InputError(f"{path} has no column but its ids.")
    return pd.DataFrame(
        {str(name): as_text(column).to_numpy() for name, column in frame.items()}, frame.index
    )


def _found_labels(path: Path, suffix: str, options: Options) -> pd.DataFrame:
    variables = None if path.is_dir() else read_npz(path) if suffix == ".npz" else read_variables(path)[0]
    if variables is not None and len(variables) == 1 and (found := find_labels(variables, path, options)):
        return pd.DataFrame({found[0]: found[1]})
    labels = read_file(path, options).labels
    if labels is None:
        raise InputError(f"{path} holds no labels.")
    return labels.to_frame()
