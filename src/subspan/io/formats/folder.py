"""Folders: of images, of documents, of a table's parts, or with a table or a vector for each sample."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.files import IMAGES, format_module, read_file, stem_and_suffix
from subspan.io.limits import reading
from subspan.io.names import composed, is_counter, with_distinct_features
from subspan.io.options import Options
from subspan.io.table.ids import find_id_column, id_texts, tidy
from subspan.io.table.long import spread, value_column
from subspan.io.table.sheet import Sheet, feature_values
from subspan.progress import track
from subspan.spelling import setting
from subspan.views import Table

_DOCUMENTS = (".txt", ".text", ".md", ".rst", ".eml", "")
_LITTER = re.compile(r"\..*|thumbs\.db|desktop\.ini|__macosx|_success|_(common_)?metadata|_delta_log", re.I)


def read(folder: Path, options: Options) -> Contents | Sheet:
    """The commonest kind of file that can be read, at any depth."""
    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = sorted(folder / file for file in inside if not any(map(_LITTER.fullmatch, file.parts)))
    if matrices := [file for file in files if stem_and_suffix(file)[1] == ".mtx"]:
        matrices = [file for file in matrices if file.name.startswith("matrix.")] or matrices
        if len(matrices) > 1:
            raise InputError(f"{folder} holds several matrices, {listed(map(str, matrices))}. Name one.")
        return read_file(matrices[0], options)
    for kind, taken in _by_kind(files, options):
        if (found := _read_kind(kind, taken, folder, options)) is not None:
            break
    else:
        held = (
            f"only {listed((file.name for file in files), 3)}; name files one by one" if files else "no files"
        )
        raise InputError(f"The folder {folder} holds no images, documents or tables of one layout, {held}.")
    if skipped := [str(file.relative_to(folder)) for file in sorted(set(files) - set(taken))]:
        warn(f"In {folder}, these files are of another kind, and are left out: {listed(skipped)}.")
    if isinstance(found, Contents) and found.file_ids:
        classes = pd.Series([file.parent.relative_to(folder).as_posix() for file in taken], name="subfolder")
        if classes.nunique() > 1 and "." not in set(classes):
            found.labels = classes.set_axis(next(iter(found.tables.values())).ids)
    return found


def _by_kind(files: list[Path], options: Options) -> list[tuple[str, list[Path]]]:
    """Sets of files that may make one view, the largest first, and documents after the tables among them."""
    if options.views:
        files = [file for file in files if file.name.endswith(options.views)]
    counts, kinds = Counter(file.name for file in files), defaultdict(list)
    for file in files:
        if (suffix := file.suffix.lower()) in IMAGES:
            kinds["images"].append(file)
        elif suffix in (".parquet", ".pq", ".npy"):
            kinds["vectors" if suffix == ".npy" else "parquet"].append(file)
        else:
            # A folder for each sample repeats the files' names; else they differ in how they end.
            ending = re.search(r"(\.[A-Za-z]\w*)*$", file.name)
            is_repeated = counts[file.name] > max(1, max(counts.values()) / 2)
            kinds["*" + (file.name if is_repeated or not ending else ending[0])].append(file)
    documents = [file for file in files if file.suffix.lower() in _DOCUMENTS]
    ordered = sorted(kinds.items(), key=lambda item: (-len(item[1]), item[0] != "images"))
    last = sum(
        len(own) >= len(documents) or (kind[0] == "*" and len(own) > len(documents) / 5)
        for kind, own in ordered
    )
    return ordered[:last] + [("documents", documents)] * bool(documents)


def _read_kind(kind: str, paths: list[Path], folder: Path, options: Options) -> Contents | Sheet | None:
    ids = [composed(path.relative_to(folder).as_posix()) for path in paths]
    if kind == "images":
        return format_module("images").read_images(paths, ids, folder, options)
    if kind == "parquet":
        return format_module("parquet").read_parts(folder, paths, options)
    if kind[0] == "*":
        return _read_tables(paths, ids, folder, options)
    rows: list[Any] = []
    for path in paths:
        with reading(path):
            rows.append(path.read_text(options.text_encoding) if kind == "documents" else _vector(path))
        if kind == "vectors" and rows[-1].shape != rows[0].shape:
            raise InputError(f"{paths[0]} has the shape {rows[0].shape}, and {path} has {rows[-1].shape}.")
    values = np.array(rows, object if kind == "documents" else None)
    table = Table(values, pd.Index(ids, dtype=object), source=str(folder))
    return Contents(folder, {"": table}, [f"{kind}, named by their files"], file_ids=True)


def _vector(path: Path) -> np.ndarray:
    return np.array(format_module("arrays").open_npy(path)).squeeze()


def _sheet(path: Path, options: Options) -> Sheet:
    """The file's table, which must be mostly numbers after its names."""
    sheet = read_file(path, options)
    if isinstance(sheet, Sheet) and len(sheet.names) > 1:
        tidy(sheet, options)
        if np.isin(sheet.kinds(), ("number", "vector")).any():
            return sheet
    raise InputError(f"{path} holds no table of numbers, unlike the files beside it.")


def _read_tables(paths: list[Path], ids: list[str], folder: Path, options: Options) -> Sheet | None:
    """Tables of one layout are samples if they share their row names, and else parts of one table."""
    own = replace(options, views=())
    try:
        first, second = (_sheet(path, own) for path in (paths[0], paths[min(1, len(paths) - 1)]))
        key = find_id_column(first, own)
    except InputError:
        return None
    if len(first.names) != len(second.names) or len(paths) < 2 or len(first.cells) < 2:
        return None
    names = None if key is None else id_texts(first.column(key))
    if (
        names is not None
        and not is_counter(names)
        and names.isin(id_texts(second.column(key or 0))).mean() > 0.1
    ):
        return _read_samples(paths, _sample_names(ids), (first, second), key or 0, folder, own)
    is_text = stem_and_suffix(paths[0])[1] in _DOCUMENTS and (first.kinds() == "text").sum() > 1
    if first.names != second.names or is_text:
        return None
    sheets = [first, second, *(_sheet(path, own) for path in paths[2:])]
    if other := next((sheet for sheet in sheets if sheet.names != first.names), None):
        raise InputError(f"{first.path} and {other.path} differ in their columns. Name the files one by one.")
    cells = pd.concat([sheet.cells for sheet in sheets], ignore_index=True)
    return replace(
        first, path=folder, cells=cells, notes=[f"{len(paths):,} parts of one table", *first.notes]
    )


def _sample_names(ids: list[str]) -> list[str]:
    """The files' paths without the end that they all have, such as .counts.txt or /quant.sf."""
    end = os.path.commonprefix([name[::-1] for name in ids])[::-1]  # noqa: RUF071
    end = re.sub(r"^[^./]*", "", end)
    return [name.removesuffix(end) or name for name in ids]


def _read_samples(
    paths: list[Path], ids: list[str], pair: tuple[Sheet, Sheet], key: int, folder: Path, options: Options
) -> Sheet | None:
    first, second = pair
    one, other = (sheet.cells.set_axis(id_texts(sheet.column(key))) for sheet in pair)
    numeric = [at for at in np.flatnonzero(first.kinds() == "number").tolist() if at != key]
    # A column that two samples agree on, such as a gene's length, describes the features.
    same = [at for at in numeric if one.iloc[:, at].to_dict() == other.iloc[:, at].to_dict()]
    varying = {first.names[at]: at for at in numeric if at not in same or same == numeric}
    name = value_column([name for name in varying if name not in options.drop], options)
    if name is None and (first.headed or len(varying) > 3):
        return None
    name = name or next(iter(varying))
    if len(varying) > 1 and name not in options.keep:
        warn(f"In {folder}, values are taken from column {name!r}. For another, give {setting('keep')}.")
    features: list[pd.Index] = []
    values = []
    for path in track(iter(paths), "Reading samples", len(paths)):
        sheet = _sheet(path, options)
        if len(sheet.names) != len(first.names) or (first.names == second.names != sheet.names):
            raise InputError(f"{first.path} and {path} differ in their columns.")
        names = id_texts(sheet.column(key))
        numbers = feature_values(sheet.columns([varying[name]]).set_axis(names), sheet)
        # Files that list the same features share one copy of the names.
        names = with_distinct_features(Table(numbers, features=names, source=str(folder))).features
        features.append(features[0] if features and features[0].equals(names) else names)
        values.append(numbers[:, 0])
    samples = pd.Index(ids, dtype=object).repeat([len(own) for own in values])
    cells = spread(samples, features[0].append(features[1:]), np.concatenate(values), name, first)
    cells = pd.concat([pd.DataFrame({"file": cells.index}), cells.reset_index(drop=True)], axis=1)
    notes = [f"a file for each sample, with values in column {name!r}"]
    return Sheet(folder, cells, True, None, notes, id_place=0, turned=False, taken=tuple(first.names))
