"""Reading several files into the named views of one set of samples."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents, Dataset
from subspan.io.files import read_file, stem_and_suffix
from subspan.io.formats.folder import IMAGES, read_images
from subspan.io.names import is_counter
from subspan.io.options import Options, options_for
from subspan.io.table.orientation import oriented, with_distinct_features
from subspan.views import Table, ViewSchema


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
                f"{key} is given for {listed(unknown)}, but the files are called {listed(names, 20)}."
            )
    chosen = [options_for(name, options, known) for name in names]
    contents = [_read_source(paths, own) for (_, paths), own in zip(sources, chosen, strict=True)]
    contents = oriented(contents, chosen)
    if not known:
        _check_columns_exist(contents, chosen)
    _match_file_ids(contents)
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
    _check_joinable(tables, len(contents), chosen)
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
    return sources + [("images", images)] * bool(images)


def _read_source(paths: list[Path], options: Options) -> Contents:
    if len(paths) == 1:
        return read_file(paths[0], options)
    folder = Path(os.path.commonpath([path.absolute().parent for path in paths]))
    return read_images(
        paths, [path.absolute().relative_to(folder).as_posix() for path in paths], folder, options
    )


def _check_columns_exist(contents: list[Contents], options: list[Options]) -> None:
    """A mistyped name would leave a label among the features."""
    found: set[Any] = {"none", options[0].keep_aside}
    for file in contents:
        found |= {
            *file.tables,
            *file.annotations.columns,
            getattr(file.labels, "name", "none"),
        }
    wanted = {name for own in options for name in (*own.drop, *own.text_column, own.label_column or "none")}
    if absent := sorted(wanted - found):
        raise InputError(
            f"There is no column {listed(absent)} in {listed(str(file.path) for file in contents)}."
        )


def _match_file_ids(contents: list[Contents]) -> None:
    """Drop the extensions from file names if other views know the samples without them."""
    ids = (
        [
            {name for table in file.tables.values() if table.ids is not None for name in table.ids}
            for file in contents
        ]
        if any(file.file_ids for file in contents)
        else []
    )
    for at, file in enumerate(contents):
        if not file.file_ids or len(contents) == 1:
            continue
        table, others = file.tables[""], set().union(*ids[:at], *ids[at + 1 :])
        stems = table.ids.map(_without_extension)
        if others.isdisjoint(table.ids) and stems.isin({*others, *map(_without_extension, others)}).any():
            file.tables[""] = replace(table, ids=stems)
            file.labels = None if file.labels is None else file.labels.set_axis(stems)
            file.notes.append("extensions dropped, to match the other views' ids")


def _without_extension(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _view_name(inner: str, table: Table, file: Contents, options: Options, is_named: bool) -> str:
    outer = options.name
    among_several = f"{outer}.{inner}" if is_named else inner
    name = among_several if inner and len(file.tables) > 1 else outer
    if not options.known or name in options.known or (is_named and name == outer and not file.file_ids):
        return name
    if inner in options.known:
        return inner
    # Next month's file has another name, so look for the one view of the model that it could be.
    fitting = [view.name for view in options.known.values() if _could_be(table, view)]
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
    shared = pd.Index(table.features).isin(view.features).sum()
    return bool(shared > 0.8 * max(shape[1], len(view.features)))


def _finished(table: Table) -> Table:
    if table.ids is not None:
        ids = pd.Index(table.ids)
        if ids.has_duplicates:
            repeated = ids[ids.duplicated()].unique()
            hint = f" If column {ids.name!r} holds no ids, leave it out with --drop." if ids.name else ""
            raise InputError(
                f"In {table.source}, each id must appear once; repeated: {listed(repeated)}.{hint}"
            )
    return with_distinct_features(table)


def _check_joinable(tables: dict[str, Table], n_files: int, options: list[Options]) -> None:
    """Refuse to match rows by numbers that may not be ids, and say when position is all there is."""
    if n_files == 1:
        return
    is_stated = any(own.id_column for own in options)
    counted = [t for t in tables.values() if t.ids is not None and t.ids.name == "" and is_counter(t.ids)]
    if len({len(table.ids) for table in counted}) > 1 and not is_stated:
        raise InputError(
            f"{listed(table.source for table in counted)} differ in length, and have row numbers where ids "
            "should be. Save them with ids or, if those numbers do name the samples, give --id-column 1."
        )
    unnamed = [table for table in tables.values() if table.ids is None]
    firsts = pd.Series([t.features[0] for t in unnamed if t.features is not None and _starts_like_ids(t)])
    if firsts.duplicated().any() and not is_stated:
        name = firsts[firsts.duplicated()].iloc[0]
        raise InputError(
            f"{listed(table.source for table in unnamed)} start with a column {name!r} of distinct whole "
            f"numbers, which may be ids or a feature. Say which, with --id-column {name} or --id-column "
            "none."
        )
    if unnamed and len({table.values.shape[0] for table in tables.values()}) == 1:
        warn(f"There are no ids in {listed(t.source for t in unnamed)}, so rows are matched by position.")


def _starts_like_ids(table: Table) -> bool:
    first = pd.Series(table.values[:1000][:, 0]) if isinstance(table.features, pd.Index) else pd.Series()
    return len(first) > 9 and first.is_unique and bool((first % 1 == 0).all())


def _labels(contents: list[Contents]) -> pd.Series | None:
    found = [(file, file.labels) for file in contents if file.labels is not None]
    for file, labels in found:
        file.notes.append(f"labels in {labels.name!r}, used only to score")
    return (
        pd.concat([labels for _, labels in found]).dropna().groupby(level=0, sort=False).first()
        if found
        else None
    )


def _annotations(contents: list[Contents]) -> pd.DataFrame:
    frames = [file.annotations for file in contents if not file.annotations.empty]
    return pd.concat(frames).groupby(level=0, sort=False).first() if frames else pd.DataFrame()
