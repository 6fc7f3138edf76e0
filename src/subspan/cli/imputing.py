"""`subspan impute`, which writes block by block."""

import re
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import Context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import dense
from subspan.atomic import atomic_write
from subspan.blocks import row_blocks
from subspan.cli.console import say
from subspan.cli.inputs import Input, Request, opened
from subspan.cli.models import need, open_model, scale_keyword
from subspan.errors import InputError, listed, warn
from subspan.estimators.base import check_choice
from subspan.io.files import stem_and_suffix
from subspan.io.names import escape
from subspan.io.writers import VIEW_WRITERS, write_csv
from subspan.progress import track
from subspan.views import Views, ViewSchema
from subspan.views.categories import OneHot, category_frame

_Impute = Callable[[Views], dict[str, Any]]

_BLOCK_CELLS = 2**23


def write_imputed(
    folder: Path, request: Request, out: Path, extension: str | None, check_scale: bool, force: bool
) -> None:
    model, reading = open_model(folder)
    need(model, "impute", "fill gaps")
    views = [view for view in model.schema_ if view.form == "table"]
    if not views:
        raise InputError("Images and text cannot be imputed, and the model has no other view.")
    if others := [view.name for view in model.schema_ if view.form != "table"]:
        warn(f"Images and text cannot be imputed, and are left out: {listed(others)}.")
    is_archive, own = out.suffix.lower() == ".npz", out.suffix.lower()[1:]
    is_one_file = own in VIEW_WRITERS and not out.is_dir()
    if is_one_file and len(views) > 1:
        raise InputError(
            f"{out} can hold one view, and there are {len(views)}. Name a folder or a .npz file."
        )
    extension = "npy" if is_archive else own if is_one_file else extension or _extension(request)
    check_choice("--format", extension, tuple(VIEW_WRITERS))
    names = _file_names(views, extension)
    paths = [out] if is_one_file or is_archive else [out / name for name in names]
    with opened(request.inheriting(reading), model) as given:
        ids = [out / "ids.csv"] * (extension == "npy" and given.data.has_ids and paths != [out])
        if not force and (taken := [path for path in paths + ids if path.exists()]):
            raise InputError(f"{taken[0]} exists. Choose another place, or replace it with --force.")
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        impute = partial(model.impute, **scale_keyword(model, check_scale))
        if is_archive:
            _write_archive(impute, given, views, names, out)
        else:
            _write_views(impute, given, views, paths, extension)
        for path in ids:
            with atomic_write(path) as file:
                write_csv(file, pd.DataFrame(index=given.views.ids))
    say(f"Wrote {', '.join(map(str, paths + ids))}")


def _extension(request: Request) -> str:
    own = stem_and_suffix(Path(request.files[0]))[1][1:]
    return own if own in VIEW_WRITERS else "csv"


def _file_names(views: list[ViewSchema], extension: str) -> list[str]:
    """A view's name comes from a user's file, and must neither leave the folder nor meet another."""
    stems = [re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", view.name) for view in views]
    if len({"ids", *map(str.lower, stems)}) <= len(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return [f"{stem}.{extension}" for stem in stems]


def _write_views(
    impute: _Impute, given: Input, views: list[ViewSchema], paths: list[Path], extension: str
) -> None:
    # A table shows categories as they came; an array can hold only their 0/1 features.
    columns = {
        view.name: view.values.columns
        for view in given.views
        if isinstance(view.values, OneHot) and extension != "npy"
    }
    views = [
        replace(view, features=np.array(columns[view.name])) if view.name in columns else view
        for view in views
    ]
    with ExitStack() as stack:
        files = [stack.enter_context(atomic_write(path)) for path in paths]
        writers = {
            view.name: stack.enter_context(VIEW_WRITERS[extension](file, view, given.views.n_samples))
            for view, file in zip(views, files, strict=True)
        }
        cells = sum(view.row_shape[0] for view in views) * (4 if extension == "csv" else 1)
        blocks = row_blocks(given.views.n_samples, cells, _BLOCK_CELLS)
        for part in map(given.views.subset, track(blocks, "Filling gaps", len(blocks))):
            # In a fresh context the estimator draws no progress bar of its own for each part.
            filled = Context().run(impute, part)
            for view in (view for view in part if view.name in writers):
                rows = dense(filled[view.name])
                if view.name in columns and (frame := category_frame(view, rows)) is not None:
                    rows = (frame.apply(escape) if extension == "csv" else frame).to_numpy(object)
                writers[view.name](part.ids, rows)


def _write_archive(
    impute: _Impute, given: Input, views: list[ViewSchema], names: list[str], out: Path
) -> None:
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        paths = [Path(scratch, name) for name in names]
        _write_views(impute, given, views, paths, "npy")
        if given.data.has_ids:
            paths.append(Path(scratch, "ids.npy"))
            np.save(paths[-1], given.views.ids.astype(str))
        with atomic_write(out) as file, zipfile.ZipFile(file, "w") as archive:
            for path in paths:
                archive.write(path, path.name)
