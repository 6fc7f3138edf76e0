"""Reading several files into the named views of one set of samples."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from subspan.errors import InputError, listed
from subspan.io.dataset import Contents, Dataset
from subspan.io.files import IMAGES, format_module, read_file, stem_and_suffix
from subspan.io.joining import check_joinable, match_ids
from subspan.io.names import with_distinct_features
from subspan.io.options import Options, options_for
from subspan.io.table.orientation import settled
from subspan.io.table.sheet import Sheet
from subspan.spelling import setting
from subspan.views import Table, ViewSchema
from subspan.views.categories import OneHot, feature_owners


def read(*files: Any, like: Any = None, **options: Any) -> Dataset:
    """Read tables, arrays, MATLAB and scverse files, or folders of images or text, as views.

    Parameters
    ----------
    *files : paths, or one list of them, or one dict from view name to path
        A file is a view named after its stem, or written ``"NAME=FILE"``; some formats hold several.
    like : fitted estimator, optional
        The model that the data is for. Its features show which view a file is and which way it lies,
        and images take the size that it was fitted on.
    sep, decimal, encoding : str, optional
        How a text table is written. The first two are found from the file; the encoding is UTF-8.
    skip_rows : int, optional
        The number of lines above the header.
    header : bool, optional
    id_column, label_column : str, optional
        A column or variable, or ``"none"``.
    samples_in : {"rows", "columns"}, optional
    text_column, drop : str or list of str, optional
        Columns to read as documents, and columns or variables to leave out.
    categories : str or list of str, optional
        Columns of categories, which together make one view.
    keep : str or list of str, optional
        Columns of numbers to use although they look like annotations; in a long table, the values.
    zeros : {"missing", "real"}, optional
        What 0 stands for. By default it is missing only in intensities.
    views : str or list of str, optional
        The variables, sheet, modalities, layers or `obsm` entries to take.
    image_size : int, default 64
        The longest side that images are shrunk to. A pretrained encoder wants 224.

    Each option may instead be a dict from a file's name to its own value, with ``"*"`` for the rest.

    Returns
    -------
    Dataset
        A mapping from view name to `Table`, which `fit` takes, with any `labels` found and `notes` on how
        each file was read.

    Examples
    --------
    >>> data = subspan.read("mrna.csv", "protein.xlsx")  # doctest: +SKIP
    >>> model = subspan.SubspaceClustering(3).fit(data)  # doctest: +SKIP
    >>> model.predict(subspan.read("march/mrna.csv", like=model))  # doctest: +SKIP
    """
    known = {view.name: view for view in (() if like is None else like.schema_)}
    sources = named_paths(files)
    names = [name or stem_and_suffix(paths[0])[0] for name, paths in sources]
    for key, value in options.items():
        if isinstance(value, Mapping) and not known and (unknown := value.keys() - {*names, "*"}):
            raise InputError(
                f"{setting(key)} is given for {listed(unknown)}, but the files are {listed(names, 20)}."
            )
    chosen = [options_for(name, options, known) for name in names]
    opened = [_read_source(paths, own) for (_, paths), own in zip(sources, chosen, strict=True)]
    headings = {name for file in opened if isinstance(file, Sheet) for name in (*file.names, *file.taken)}
    contents = settled(opened, chosen)
    if not known:
        _check_columns_exist(contents, chosen, headings)
    match_ids(contents)
    tables: dict[str, Table] = {}
    for (given, _), file, own in zip(sources, contents, chosen, strict=True):
        if not file.tables:
            raise InputError(
                f"{file.path} has no features, only ids or labels. `subspan score` takes labels."
            )
        for inner, table in file.tables.items():
            name = _view_name(inner, table, file, own, bool(given))
            if name in tables:
                raise InputError(
                    f"Both {tables[name].source} and {table.source} would be the view {name!r}. Each file "
                    "is one view of the samples: name them apart, as in NAME=FILE, or join batches of rows "
                    "into one file."
                )
            tables[name] = _finished(table)
    if len(contents) > 1:
        check_joinable(list(tables.values()), any(own.id_column for own in chosen))
    notes = {str(file.path): file.notes for file in contents}
    return Dataset(tables, _labels(contents), _annotations(contents), notes)


def named_paths(files: Any) -> list[tuple[str, list[Path]]]:
    """Each file with the name that it was given, if any. Single images together make one view."""
    if len(files) == 1 and not isinstance(files[0], str | os.PathLike):
        files = files[0]
    if not files:
        raise InputError("No file was given.")
    if isinstance(files, Mapping):
        return [(str(name), [Path(path).expanduser()]) for name, path in files.items()]
    sources: list[tuple[str, list[Path]]] = []
    images: list[Path] = []
    for file in files:
        name, _, rest = file.partition("=") if isinstance(file, str) else ("", "", "")
        is_named = name and rest and "/" not in name and not os.path.exists(file)  # noqa: PTH110
        path = Path(rest if is_named else file).expanduser()
        if is_named or path.suffix.lower() not in IMAGES:
            sources.append((name if is_named else "", [path]))
        else:
            images.append(path)
    return sources + [("images" if len(images) > 1 else "", images)] * bool(images)


def _read_source(paths: list[Path], options: Options) -> Contents | Sheet:
    if len(paths) == 1:
        return read_file(paths[0], options)
    folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    return format_module("images").read_images(
        paths, [path.absolute().relative_to(folder).as_posix() for path in paths], folder, options
    )


def _check_columns_exist(contents: list[Contents], options: list[Options], headings: set[str]) -> None:
    """A mistyped name would leave a label among the features."""
    found: set[Any] = {"none", options[0].keep_aside, *headings}
    for file in contents:
        found |= {
            *file.tables,
            *file.annotations.columns,
            getattr(file.labels, "name", "none"),
        }
    absent = {name for own in options for name in own.spoken_for} - found
    for table in (table for file in contents for table in file.tables.values() if absent):
        absent -= {*getattr(table.values, "columns", ()), *(() if table.features is None else table.features)}
    if absent:
        raise InputError(
            f"There is no column {listed(sorted(absent))} in {listed(str(file.path) for file in contents)}."
        )


def _view_name(inner: str, table: Table, file: Contents, options: Options, is_named: bool) -> str:
    outer = options.name
    among_several = outer + inner if inner.startswith(":") else f"{outer}.{inner}" if is_named else inner
    name = among_several if inner and (len(file.tables) > 1 or among_several in options.known) else outer
    if not options.known or name in options.known or (is_named and name == outer and not file.file_ids):
        return name
    if inner in options.known:
        return inner
    # Next month's file has another name, so look for the one view of the model that it could be.
    fitting = [view.name for view in options.known.values() if _could_be(table, view)]
    fitting = [own for own in fitting if inner.startswith(":") and own.endswith(inner)] or fitting
    if len(fitting) == 1:
        file.notes.append(f"taken for the model's view {fitting[0]!r}")
        return fitting[0]
    if len(options.known) > 1 and table.values.shape[0]:
        raise InputError(
            f"Cannot tell which of the model's views {table.source} is: {listed(options.known, 20)}. "
            f"Say so, as in {(fitting or list(options.known))[0]}={file.path}"
        )
    return name


def _could_be(table: Table, view: ViewSchema) -> bool:
    shape = table.values.shape
    if len(shape) != 2 or view.form != "table":
        return view.form == {1: "text", 2: "table"}.get(len(shape), "images")
    if table.features is None or view.features is None:
        return shape[1:] == view.row_shape
    if isinstance(table.values, OneHot):
        return bool((feature_owners(view.features, table.values.columns) >= 0).mean() > 0.8)
    shared = pd.Index(table.features).isin(view.features).sum()
    return bool(shared > 0.8 * max(shape[1], len(view.features)))


def _finished(table: Table) -> Table:
    if table.ids is not None:
        ids = table.ids
        # Sorted ids are known to differ without a hash table, which would stay in memory.
        if not (ids.is_monotonic_increasing and ids.is_unique) and ids.has_duplicates:
            repeated = ids[ids.duplicated()].unique()
            hint = (
                f" If column {ids.name!r} holds no ids, give {setting('drop', ids.name)}." if ids.name else ""
            )
            raise InputError(
                f"In {table.source}, each id must appear once; repeated: {listed(repeated)}.{hint}"
            )
    return with_distinct_features(table)


def _labels(contents: list[Contents]) -> pd.Series | None:
    found = [(file, file.labels) for file in contents if file.labels is not None]
    for file, labels in found:
        file.notes.append(f"labels in {labels.name!r}, used only to score")
    return _merged([labels.dropna() for _, labels in found]) if found else None


def _annotations(contents: list[Contents]) -> pd.DataFrame:
    frames = [file.annotations for file in contents if not file.annotations.empty]
    return _merged(frames) if frames else pd.DataFrame()


def _merged(parts: list[Any]) -> Any:
    """For each id, the first value that any file gives."""
    return parts[0] if len(parts) == 1 else pd.concat(parts).groupby(level=0, sort=False).first()
