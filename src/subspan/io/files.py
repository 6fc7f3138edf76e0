"""Which reader takes which file."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from subspan.errors import InputError
from subspan.io.dataset import Contents
from subspan.io.formats.text import COMPRESSED
from subspan.io.limits import reading
from subspan.io.options import Options
from subspan.io.table.ids import find_id_column, id_texts, take_ids, tidy
from subspan.io.table.sheet import Sheet, as_text

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm")
_SUFFIXES = {
    "arrays": (".npy", ".npz", ".mat"),
    "hdf5": (".h5", ".hdf5", ".loom"),
    "images": IMAGES,
    "mtx": (".mtx",),
    "parquet": (".parquet", ".pq", ".feather", ".arrow"),
    "records": (".jsonl", ".ndjson", ".json"),
    "scverse": (".h5ad", ".h5mu"),
    "workbook": (".xlsx", ".xlsm", ".xls", ".ods"),
}
_UNREAD = re.compile(r"\.(pkl|pickle|joblib|pth?|rd[as]|rdata|fcs|zip|tar|db|sqlite3?|subspan)")


def stem_and_suffix(path: Path) -> tuple[str, str]:
    """A file's name and format, looking through .gz and the like. A folder has only a name."""
    if path.is_dir():
        return re.sub(r"\.(zarr|parquet)$", "", path.resolve().name), ""
    inner = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return inner.stem, inner.suffix.lower()


def format_of(path: Path) -> str:
    """The name of the module in `formats` that reads this path."""
    suffix = stem_and_suffix(path)[1]
    if path.is_dir():
        return "scverse" if (path / ".zgroup").exists() or (path / "zarr.json").exists() else "folder"
    if _UNREAD.fullmatch(suffix):
        raise InputError(
            f"{path} is of a kind that is not read as data. Use CSV or other delimited text, .xlsx, Parquet, "
            "JSON Lines, .npy, .npz, .mtx, .mat, .h5, .h5ad, .h5mu, or a folder of images or text."
        )
    return next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), "text")


def format_module(name: str) -> Any:
    return import_module(f"subspan.io.formats.{name}")


def read_file(path: Path, options: Options) -> Contents | Sheet:
    """A file's views or, for a table of cells, the sheet in which they are yet to be found."""
    with reading(path):
        path.stat()
        return format_module(format_of(path)).read(path, options)


def _read_facts(path: Path, options: Options) -> pd.DataFrame | Sheet:
    """What a file says about samples. A format that can hold more than labels has `read_facts`."""
    path.stat()
    module = format_module(format_of(path))
    facts = getattr(module, "read_facts", module.read)(path, options)
    if isinstance(facts, Contents):
        if facts.labels is None:
            raise InputError(f"{path} holds no labels.")
        return facts.labels.to_frame()
    if isinstance(facts, Sheet):
        tidy(facts, options)
        facts.id_place = find_id_column(facts, options, features_follow=False)
    return facts


def read_annotations(path: Path, options: Options, repeats: bool = False) -> pd.DataFrame:
    """Classes, cohorts or covariates as text, by id or, in a file without ids, by row number."""
    with reading(path):
        frame = _read_facts(path, options)
    if isinstance(sheet := frame, Sheet):
        take_ids(sheet)
        frame = sheet.columns([at for at, name in enumerate(sheet.names) if name and at != sheet.id_place])
    assert isinstance(frame, pd.DataFrame)
    if frame.index.has_duplicates and not repeats:
        raise InputError(
            f"In {path}, the id {frame.index[frame.index.duplicated()][0]!r} appears more than once."
        )
    if frame.columns.empty:
        raise InputError(f"{path} has no column but its ids.")
    return pd.DataFrame(
        {str(name): as_text(column).to_numpy() for name, column in frame.items()}, frame.index
    )


def read_ids(path: Path) -> list[str]:
    """The ids of a table, or else its first column. A lone column's first cell may be an id or a heading."""
    with reading(path):
        facts = _read_facts(path, Options())
    if not isinstance(facts, Sheet):
        return list(map(str, facts.iloc[:, 0] if isinstance(facts.index, pd.RangeIndex) else facts.index))
    heading = facts.names if facts.headed and len(facts.names) == 1 else []
    return [
        name for name in [*id_texts(pd.Series(heading)), *id_texts(facts.column(facts.id_place or 0))] if name
    ]
