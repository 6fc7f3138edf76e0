"""Matrix Market, with the lists of samples and features that lie beside it."""

import os
import re
from pathlib import Path

import pandas as pd
from scipy import io, sparse

from subspan.errors import InputError, listed
from subspan.io.dataset import Contents
from subspan.io.formats.arrays import lone_matrix
from subspan.io.formats.text import COMPRESSED, open_text
from subspan.io.limits import array_bytes, check_filled, check_size
from subspan.io.names import is_counter
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.modalities import by_feature_type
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
    turned = _is_turned(path, lists, options)
    samples, features = (_best(lists, kind, int(turned) ^ at) for at, kind in enumerate(_KINDS))
    contents = lone_matrix(path, io.mmread(path, spmatrix=False), "Matrix Market", turned)
    values, used = contents.tables[""].values, [own.path.name for own in (samples, features) if own]
    contents.notes += [f"names from {listed(used)}"] * bool(used)
    ids = None if samples is None else pd.Index(samples.cells.iloc[:, 0].to_numpy(object))
    names, types = (None, None) if features is None else _names_and_types(features)
    table = Table(sparse.csr_array(values) if types is not None else values, ids, names, str(path))
    contents.tables = by_feature_type(table, types, options)
    return contents


class _List:
    """A file with a line for each row or each column of the matrix, after any header."""

    def __init__(self, path: Path, own_name: str, cells: pd.DataFrame, shape: tuple[int, int]) -> None:
        self.path, self.header = path, None
        if len(cells) not in shape:
            self.header, cells = cells.iloc[0].tolist(), cells.iloc[1:]
        self.cells = cells.iloc[:, 1:] if cells.shape[1] > 1 and is_counter(cells.iloc[:, 0]) else cells
        self.axes = [axis for axis in (0, 1) if shape[axis] == len(cells)]
        if len(self.axes) == 2:
            self.axes = [at for at, word in enumerate(("row", "col")) if word in own_name] or self.axes
        names = self.cells.iloc[:, 0].tolist()
        kinds = [kind for kind, words in _KINDS.items() if re.search(words, own_name)]
        likeness = headings.like_samples(names) - headings.like_features(names)
        self.is_named = len(kinds) == 1
        self.kind = (
            kinds[0] if self.is_named else [None, "samples", "features"][(likeness > 0) - (likeness < 0)]
        )
        self.has_names = self.kind == "features" or self.cells.iloc[:, 0].is_unique
        # Without a telling name, a table of numbers beside the matrix is other data.
        self.has_names &= (
            self.is_named or cells.shape[1] == 1 or not re.search(r"\d\.\d", " ".join(cells.iloc[0, 1:]))
        )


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
            lists.append(_List(file, own_name, cells, shape))
        elif re.match(r"(barcodes|features|genes)\.tsv", own_name):
            raise InputError(
                f"{file} has no line for each row or column of {path}, which is {shape[0]:,} x {shape[1]:,}."
            )
    lists = [own for own in lists if own.has_names]
    return sorted(
        lists, key=lambda own: (-len(_shared_start(own.path, path)), not own.is_named, own.header is not None)
    )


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


def _is_turned(path: Path, lists: list[_List], options: Options) -> bool:
    if options.samples_in or not lists:
        return options.samples_in == "columns"
    for own in sorted(lists, key=lambda own: not own.is_named):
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
