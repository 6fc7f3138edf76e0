"""Folders: of images, of documents, of a table's parts, or with a table or a vector for each sample."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.files import IMAGES, format_module, format_of, read_file, stem_and_suffix
from subspan.io.limits import reading
from subspan.io.names import composed, is_counter, with_distinct_features
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.ids import find_id_column, id_texts, tidy
from subspan.io.table.long import spread, value_column
from subspan.io.table.sheet import Sheet, feature_values
from subspan.progress import track
from subspan.spelling import setting
from subspan.views import Table

_DOCUMENTS = (".txt", ".text", ".md", ".rst", ".eml", "")
_LITTER = re.compile(r"\..*|thumbs\.db|desktop\.ini|__macosx|_success|_(common_)?metadata|_delta_log", re.I)
_KINDS_TRIED = 5
Reader = Callable[[list[Path], Path, Options], Contents | Sheet | None]
"""Takes some of a folder's files, and removes from that list those that it does not use."""


def read(folder: Path, options: Options) -> Contents | Sheet:
    """The commonest kind of file that can be read, at any depth."""
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = sorted(folder / file for file in inside if not any(map(_LITTER.fullmatch, file.parts)))
    if matrices := [file for file in files if stem_and_suffix(file)[1] == ".mtx"]:
        matrices = [file for file in matrices if file.name.startswith("matrix.")] or matrices
        if len(matrices) > 1:
            raise InputError(f"{folder} holds several matrices, {listed(map(str, matrices))}. Name one.")
        return read_file(matrices[0], options)
    files = [file for file in files if file.name.endswith(options.views)] or files
    for reader, taken in _attempts(files):
        if (found := reader(taken, folder, replace(options, views=()))) is not None:
            break
    else:
        held = f"only {listed((file.name for file in files), 3)}; name files one by one" if files else "none"
        raise InputError(f"The folder {folder} holds no images, documents or tables of one layout, {held}.")
    if skipped := _ids(sorted(set(files) - set(taken)), folder):
        warn(f"In {folder}, these files are of another kind, and are left out: {listed(skipped)}.")
    if isinstance(found, Contents) and found.file_ids:
        classes = pd.Series([file.parent.relative_to(folder).as_posix() for file in taken], name="subfolder")
        if classes.nunique() > 1 and "." not in set(classes):
            found.labels = classes.set_axis(_ids(taken, folder))
    return found


def _ids(paths: list[Path], folder: Path) -> list[str]:
    return [composed(path.relative_to(folder).as_posix()) for path in paths]


def _attempts(files: list[Path]) -> list[tuple[Reader, list[Path]]]:
    """The ways to read the folder, in order. Text files are documents only if they are no tables."""
    by_suffix = defaultdict(list)
    for file in files:
        by_suffix[stem_and_suffix(file)[1]].append(file)
    images, documents = ([f for f in files if f.suffix.lower() in kinds] for kinds in (IMAGES, _DOCUMENTS))
    whole: list[tuple[Reader, list[Path]]] = [
        (_read_images, images),
        (_read_parquet, by_suffix[".parquet"] + by_suffix[".pq"]),
        (_read_vectors, by_suffix[".npy"]),
        (_read_documents, documents),
    ]
    reader, commonest = max(whole, key=lambda attempt: len(attempt[1]))
    # Logs may well outnumber the tables of results, and a table beside each image describes it.
    least = len(commonest) / 5 if reader is _read_documents else len(commonest)
    tables = sorted((own for own in by_suffix.values() if len(own) > max(1, least)), key=len, reverse=True)
    parts = [(_read_parts, own) for own in tables if len(own) >= len(commonest)]
    return [*((_read_samples, own) for own in tables), *parts, *[(reader, commonest)] * bool(commonest)]


def _read_images(paths: list[Path], folder: Path, options: Options) -> Contents:
    return format_module("images").read_images(paths, _ids(paths, folder), folder, options)


def _read_parquet(paths: list[Path], folder: Path, options: Options) -> Contents | Sheet:
    return format_module("parquet").read_parts(folder, paths, options)


def _read_documents(paths: list[Path], folder: Path, options: Options) -> Contents:
    texts = _each(lambda path: path.read_text(options.text_encoding), paths)
    return _by_file(np.array(texts, object), paths, folder, "text documents")


def _read_vectors(paths: list[Path], folder: Path, options: Options) -> Contents:
    rows = _each(lambda path: np.array(format_module("arrays").open_npy(path)).squeeze(), paths)
    for path, row in zip(paths, rows, strict=True):
        if row.shape != rows[0].shape:
            raise InputError(f"{paths[0]} has the shape {rows[0].shape}, and {path} has {row.shape}.")
    return _by_file(np.stack(rows), paths, folder, "arrays")


def _each(load: Callable[[Path], Any], paths: list[Path]) -> list[Any]:
    loaded = []
    for path in paths:
        with reading(path):
            loaded.append(load(path))
    return loaded


def _by_file(values: Any, paths: list[Path], folder: Path, what: str) -> Contents:
    table = Table(values, pd.Index(_ids(paths, folder), dtype=object), source=str(folder))
    return Contents(folder, {"": table}, [f"{what}, named by their files"], file_ids=True)


def _sheet(path: Path, options: Options) -> Sheet:
    """The file's table, which must have numbers."""
    sheet = read_file(path, options) if format_of(path) in ("text", "workbook", "records") else None
    if isinstance(sheet, Sheet) and len(sheet.names) > 1:
        tidy(sheet, options)
        if np.isin(sheet.kinds(), ("number", "vector")).any():
            return sheet
    raise InputError(f"{path} holds no table of numbers, unlike the files beside it.")


def _read_parts(paths: list[Path], folder: Path, options: Options) -> Sheet | None:
    try:
        first, second = (_sheet(path, options) for path in paths[:2])
    except InputError:
        return None
    # Without a header or many numbers, lines of text may only happen to have as many fields.
    if first.names != second.names or not (first.headed or np.mean(first.kinds() == "number") > 0.7):
        return None
    sheets = [first, second, *(_sheet(path, options) for path in paths[2:])]
    if other := next((sheet for sheet in sheets if sheet.names != first.names), None):
        raise InputError(f"{first.path} and {other.path} differ in their columns. Name the files one by one.")
    cells = pd.concat(
        [sheet.cells for sheet in sheets if len(sheet.cells)] or [first.cells], ignore_index=True
    )
    return replace(
        first, path=folder, cells=cells, notes=[f"{len(paths):,} parts of one table", *first.notes]
    )


def _tail(path: Path) -> str:
    """How a file's name ends after its last digit, which tells the outputs of one sample apart."""
    return re.split(r"\d", path.name)[-1]


def _read_samples(paths: list[Path], folder: Path, options: Options) -> Sheet | None:
    """Tables that share their row names, a sample each."""
    by_tail = defaultdict(list)
    for path in paths:
        by_tail[_tail(path)].append(path)
    kinds = sorted(by_tail.values(), key=len, reverse=True)[:_KINDS_TRIED]
    pairs = ((own[len(own) // 2], own if len(own) > 1 else paths) for own in kinds)
    layouts = (_SampleLayout.of(one, among[among.index(one) - 1], options) for one, among in pairs)
    if (layout := next(filter(None, layouts), None)) is None:
        return None
    columns: list[pd.Series] = []
    for path in track(iter(list(paths)), "Reading samples", len(paths)):
        try:
            columns.append(layout.values(_sheet(path, options), columns[0].index if columns else None))
        except InputError:
            if _tail(path) == _tail(layout.sheet.path):
                raise
            paths.remove(path)
    name, long = layout.sheet.names[layout.place], pd.concat(columns)
    if layout.has_rivals and name not in options.keep:
        warn(f"In {folder}, values are taken from column {name!r}. For another, give {setting('keep')}.")
    samples = _sample_names(_ids(paths, folder)).repeat([len(column) for column in columns])
    cells = spread(samples, long.index, long.to_numpy(), name, layout.sheet)
    cells = pd.concat([pd.DataFrame({"file": cells.index}), cells.reset_index(drop=True)], axis=1)
    notes = [f"a file for each sample, with values in column {name!r}"]
    return Sheet(folder, cells, True, None, notes, id_place=0, turned=False, taken=tuple(layout.sheet.names))


def _sample_names(ids: list[str]) -> pd.Index:
    """The files' paths without the end that they all have, such as .counts.txt or /quant.sf."""
    ids = [name.removesuffix(".gz") for name in ids]
    end = os.path.commonprefix([name[::-1] for name in ids])[::-1]  # noqa: RUF071
    return pd.Index([name.removesuffix(re.sub(r"^[^./]*", "", end)) or name for name in ids], dtype=object)


@dataclass(frozen=True)
class _SampleLayout:
    """Where one sample's table has its features' names and its values."""

    sheet: Sheet
    key: int
    place: int
    has_rivals: bool

    @classmethod
    def of(cls, one: Path, other: Path, options: Options) -> "_SampleLayout | None":
        with suppress(InputError):
            first, second = _sheet(one, options), _sheet(other, options)
            key = find_id_column(first, options)
            if key is None or len(first.cells) < 2 or is_counter(first.column(key)):
                return None
            if headings.names_samples(first.names[key]):
                return None
            cls(first, key, 0, False).check(second)
            ours, theirs = (own.cells.set_axis(id_texts(own.column(key))) for own in (first, second))
            numeric = [at for at in np.flatnonzero(first.kinds() == "number").tolist() if at != key]
            # A column that two samples agree on, such as a gene's length, describes the features.
            varying = [at for at in numeric if ours.iloc[:, at].to_dict() != theirs.iloc[:, at].to_dict()]
            places = {first.names[at]: at for at in varying or numeric if first.names[at] not in options.drop}
            name = value_column(list(places), options)
            if name is not None or (not first.headed and 0 < len(places) <= 3):
                return cls(first, key, places[name or next(iter(places))], len(places) > 1)
        return None

    def check(self, sheet: Sheet) -> None:
        """One heading may differ, as it may be the sample's name."""
        ours, theirs = self.sheet.names, sheet.names
        if len(ours) != len(theirs) or sum(a != b for a, b in zip(ours, theirs, strict=True)) > 1:
            raise InputError(f"{self.sheet.path} and {sheet.path} differ in their columns.")
        if not sheet.column(self.key).isin(self.sheet.column(self.key)).any():
            raise InputError(f"{self.sheet.path} and {sheet.path} have no row name in common.")

    def values(self, sheet: Sheet, usual: pd.Index | None) -> pd.Series:
        """Files that list the `usual` features share that one copy of their names."""
        self.check(sheet)
        names = id_texts(sheet.column(self.key))
        numbers = feature_values(sheet.columns([self.place]).set_axis(names), sheet)
        names = with_distinct_features(Table(numbers, features=names, source=str(sheet.path.parent))).features
        return pd.Series(numbers[:, 0], usual if usual is not None and usual.equals(names) else names)
