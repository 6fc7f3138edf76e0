"""Matrix Market, with the lists of samples and features that lie beside it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from scipy import io

from subspan.errors import InputError, listed
from subspan.io.dataset import Contents
from subspan.io.formats.arrays import lone_matrix
from subspan.io.formats.text import COMPRESSED, open_text
from subspan.io.limits import array_bytes, check_filled, check_size
from subspan.io.names import is_counter
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.modalities import by_feature_type
from subspan.io.table.numbers import kind as cell_kind
from subspan.spelling import setting
from subspan.views import Table

_LIST = re.compile(r".*(\.(tsv|csv|txt|bed|tab)|[._](rows|cols|genes|barcodes))(\.gz|\.bz2|\.xz)?", re.I)
_KINDS = {"samples": "barcode|cell|sample|obs|spot", "features": "gene|feature|peak|var|region|term|vocab"}
_TYPE = re.compile(r"expression|capture|peaks", re.IGNORECASE)
_MOST_FIELDS = 50


def read(path: Path, options: Options) -> Contents:
    n_rows, n_columns, n_entries = io.mminfo(path)[:3]
    check_filled(n_rows + n_columns, n_entries, f"{n_rows:,} rows and {n_columns:,} columns", path)
    check_size(array_bytes((n_rows, n_columns), 0) + 16 * n_entries, path)
    # SciPy allocates for the claim. An entry takes a byte at least, and text packs a thousandfold at most.
    if n_entries > path.stat().st_size * (1000 if path.suffix in COMPRESSED else 1):
        raise EOFError(f"it claims {n_entries:,} entries")
    lists = _lists_beside(path, (n_rows, n_columns), options)
    turned = _is_turned(path, (n_rows, n_columns), lists, options)
    samples, features = (_best(lists, kind, int(turned) ^ at) for at, kind in enumerate(_KINDS))
    contents = lone_matrix(path, io.mmread(path, spmatrix=False), "Matrix Market", turned)
    values, used = contents.tables[""].values, [own.path.name for own in (samples, features) if own]
    contents.notes += [f"names from {listed(used)}"] * bool(used)
    ids = None if samples is None else pd.Index(samples.cells.iloc[:, 0].to_numpy(object))
    names, types = (None, None) if features is None else _names_and_types(features)
    table = Table(values, ids, names, str(path))
    contents.tables = by_feature_type(table, types, options)
    return contents


class _List(NamedTuple):
    """A file with a line for each row or each column of the matrix, after any header."""

    path: Path
    cells: pd.DataFrame
    axes: list[int]
    """The axes that it is as long as."""
    kind: str | None
    """Whether it names "samples" or "features", if that shows."""
    doubts: tuple[bool, bool]
    """Whether its name does not tell its kind, and whether it has a header, as tables of facts do."""


def _as_list(path: Path, own_name: str, cells: pd.DataFrame, shape: tuple[int, int]) -> _List | None:
    """None unless it starts with names. Without a telling file name, a table of numbers is other data."""
    has_header = len(cells) not in shape
    cells = cells.iloc[int(has_header) :]
    cells = cells.iloc[:, 1:] if cells.shape[1] > 1 and is_counter(cells.iloc[:, 0]) else cells
    axes = [axis for axis in (0, 1) if shape[axis] == len(cells)]
    axes = [axis for axis in axes if ("row", "col")[axis] in own_name] or axes
    names = cells.iloc[:, 0]
    likeness = headings.like_samples(names.tolist()) - headings.like_features(names.tolist())
    called = [kind for kind, words in _KINDS.items() if re.search(words, own_name)]
    kind = called[0] if len(called) == 1 else "samples" if likeness > 0 else "features" if likeness else None
    if not called and any(cell_kind(cell) == "number" for cell in cells.iloc[0, 1:]):
        return None
    is_names = names.is_unique or (kind == "features" and 2 * len(cells.drop_duplicates()) > len(cells))
    return _List(path, cells, axes, kind, (len(called) != 1, has_header)) if is_names else None


def _shared_start(one: Path, other: Path) -> str:
    return re.sub(r"[^\W_]*$", "", os.path.commonprefix([one.name, other.name]))  # noqa: RUF071


def _lists_beside(path: Path, shape: tuple[int, int], options: Options) -> list[_List]:
    """The lists that fit, the likeliest first. A list belongs to the matrix whose name it shares most."""
    siblings = sorted(file for file in path.parent.iterdir() if file.is_file())
    matrices = [file for file in siblings if ".mtx" in file.suffixes]
    lists = []
    for file in filter(lambda file: _LIST.fullmatch(file.name), siblings):
        start = _shared_start(file, path)
        if any(len(_shared_start(file, other)) > len(start) for other in matrices):
            continue
        own_name, cells = file.name.removeprefix(start).lower(), _cells(file, max(shape) + 2, options)
        if cells is not None and (len(cells) in shape or len(cells) - 1 in shape):
            lists.append(_as_list(file, own_name, cells, shape))
        elif re.match(r"(barcodes|features|genes)\.tsv", own_name):
            raise InputError(
                f"{file} has no line for each row or column of {path}, which is {shape[0]:,} x {shape[1]:,}."
            )
    return sorted(filter(None, lists), key=lambda own: (-len(_shared_start(own.path, path)), own.doubts))


def _cells(path: Path, n_lines: int, options: Options) -> pd.DataFrame | None:
    """None for a file that is no narrow table, such as notes that happen to lie here."""
    try:
        with open_text(path, options) as file:
            first = file.readline()
            sep = "," if "\t" not in first and ".csv" in path.suffixes else "\t"
            if first.count(sep) > _MOST_FIELDS:
                return None
            file.seek(0)
            return pd.read_csv(file, sep=sep, header=None, dtype=str, na_filter=False, nrows=n_lines)
    except ValueError:
        return None


def _is_turned(path: Path, shape: tuple[int, int], lists: list[_List], options: Options) -> bool:
    if options.samples_in or not lists:
        return options.samples_in == "columns"
    widths = {view.row_shape for view in options.known.values() if view.features is None}
    if (shape[1],) in widths:
        return False
    for own in sorted(lists, key=lambda own: own.doubts):
        if own.kind:
            return len(own.axes) == 2 or bool(own.axes[0]) == (own.kind == "samples")
    if any(1 in own.axes for own in lists):
        raise InputError(
            f"The lists beside {path}, {listed(own.path.name for own in lists)}, do not show which names the "
            f"samples. Give {setting('samples_in', 'rows')} or {setting('samples_in', 'columns')}."
        )
    return False


def _best(lists: list[_List], kind: str, axis: int) -> _List | None:
    fitting = [own for own in lists if axis in own.axes and (own.kind == kind or len(own.axes) == 1)]
    return next(iter([own for own in fitting if own.kind == kind] or fitting), None)


def _names_and_types(features: _List) -> tuple[pd.Index, pd.Series | None]:
    """A second column holds the symbols, unless it starts a region or has few values."""
    columns = [cells for _, cells in features.cells.items()]
    names = columns[0]
    if len(columns) > 2 and columns[1].str.isdecimal().all() and not names.is_unique:
        names = names + ":" + columns[1] + "-" + columns[2]
    elif len(columns) > 1 and columns[1].nunique() > len(names) / 2 and not columns[1].str.isdecimal().all():
        names = columns[1]
    types = (
        cells for cells in columns[1:3] if cells.nunique() < 10 and any(map(_TYPE.search, cells.unique()))
    )
    return pd.Index(names.to_numpy(object)), next(types, None)
