"""`subspan predict` and `subspan impute`, which write block by block and leave the run as it is."""

import re
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from subspan.arrays import dense
from subspan.atomic import atomic_write
from subspan.blocks import row_blocks
from subspan.cli.console import say
from subspan.cli.inputs import Input, Request, opened
from subspan.cli.labels import with_names
from subspan.cli.models import need, open_model, scale_keyword
from subspan.errors import InputError, listed, warn
from subspan.estimators.base import check_choice
from subspan.io.files import stem_and_suffix
from subspan.io.writers import VIEW_WRITERS, write_csv
from subspan.progress import track
from subspan.views import Views, ViewSchema

T = TypeVar("T")
_Impute = Callable[[Views], dict[str, Any]]

_BLOCK_CELLS = 2**23


def _by_block(function: Callable[[Input], T], given: Input, cells: int, description: str) -> Iterator[T]:
    """`function` of parts whose results, at `cells` numbers a row, are small. Cohorts are judged whole."""
    blocks = row_blocks(given.views.n_samples, cells, _BLOCK_CELLS)
    if given.cohort or len(blocks) == 1:
        return iter([function(given)])
    # In a fresh context the estimator draws no progress bar of its own for each part.
    return (Context().run(function, given.subset(rows)) for rows in track(blocks, description, len(blocks)))


def print_labels(
    folder: Path, request: Request, novelty: bool, check_scale: bool, device: str | None
) -> None:
    model, reading = open_model(folder, device)
    if novelty:
        need(model, "novelty_score", "score novelty")
    with opened(request.inheriting(reading), model) as given:
        label = partial(_labels, model, novelty, scale_keyword(model, check_scale))
        for number, table in enumerate(_by_block(label, given, 32 + model.n_clusters_, "Labelling")):
            table = with_names(table.round(4), "cluster", model.cluster_names_)
            write_csv(sys.stdout.buffer, table, header=not number)
    sys.stdout.buffer.flush()


def _labels(model: Any, novelty: bool, keywords: dict[str, Any], block: Input) -> pd.DataFrame:
    views = block.views
    if not model.offers("predict_proba"):
        return pd.DataFrame({"cluster": model.predict(views), "confidence": np.nan}, views.ids)
    shares, has_data = model.predict_proba(views, **block.cohort, **keywords), views.has_data
    best = model.cluster_ids_[shares.argmax(axis=1)]
    confidence = np.where(has_data, shares.max(axis=1).astype(float), 0)
    table = pd.DataFrame({"cluster": np.where(has_data, best, -1), "confidence": confidence}, views.ids)
    return (
        table.assign(novelty=model.novelty_score(views, **block.cohort).astype(float)) if novelty else table
    )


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
    with ExitStack() as stack:
        files = [stack.enter_context(atomic_write(path)) for path in paths]
        writers = {
            view.name: stack.enter_context(VIEW_WRITERS[extension](file, view, given.views.n_samples))
            for view, file in zip(views, files, strict=True)
        }
        cells = sum(view.row_shape[0] for view in views) * (4 if extension == "csv" else 1)
        parts = _by_block(lambda part: (part.views.ids, impute(part.views)), given, cells, "Filling gaps")
        for ids, filled in parts:
            for name, add_rows in writers.items():
                add_rows(ids, dense(filled[name]))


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
