"""From a command's files and options to views and cohorts."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.cli.console import counted, say
from subspan.errors import InputError, listed, require
from subspan.io import Dataset, read
from subspan.io.files import read_annotations
from subspan.io.joining import respelled
from subspan.io.names import is_counter
from subspan.io.options import LISTS, Options
from subspan.io.sources import on_dask
from subspan.views import Views, conform

INHERITED = ("id_column", "label_column", "text_column", "drop", "keep", "categories", "views", "zeros")
"""Reading options that say what the data means, and so hold for a run's later files too."""
_YES_NO = {"yes": True, "no": False}


def _command_line() -> str:
    return shlex.join(["subspan", *sys.argv[1:]])


@dataclass(frozen=True)
class Request:
    """What the command line says about the input."""

    files: list[str]
    reading: dict[str, list[str]] = field(default_factory=dict)
    cohort: str | None = None
    scheduler: str | None = None
    command: str = field(default_factory=_command_line)
    describes_files: bool = True

    def inheriting(self, reading: dict[str, list[str]]) -> "Request":
        return replace(self, reading=reading | self.reading)


@dataclass(frozen=True)
class Input:
    data: Dataset
    views: Views
    cohort: dict[str, Any]
    """The keyword that carries each sample's cohort to an estimator, or nothing."""

    def subset(self, rows: Any) -> "Input":
        cohort = {key: labels[rows] for key, labels in self.cohort.items()}
        return Input(self.data, self.views.subset(rows), cohort)


def reading_options(reading: dict[str, list[str]]) -> dict[str, Any]:
    """Values written VALUE or NAME=VALUE, as `subspan.read` takes them."""
    options: dict[str, Any] = {}
    for key, texts in reading.items():
        by_file: dict[str, list[Any]] = {}
        for text in texts:
            name, _, value = text.partition("=")
            name, value = (name, value) if name and value else ("*", text)
            by_file.setdefault(name, []).append(_YES_NO.get(value, value) if key == "header" else value)
        everywhere = by_file.get("*", [])
        options[key] = {
            name: [*everywhere, *own] if key in LISTS else own[-1] for name, own in by_file.items()
        }
    return options


def read_files(files: list[str], reading: dict[str, list[str]], like: Any = None) -> Dataset:
    return read(files, like=like, **reading_options(reading))


def describe_views(views: Views) -> list[str]:
    """Each view's size, and how the samples overlap."""
    lines = []
    for view in views:
        size = {"table": counted(int(np.prod(view.row_shape)), "feature"), "images": "images", "text": "text"}
        detail = f", {size[view.form]}" if view.observed.any() else ""
        lines.append(f"  {view.name}: {counted(int(view.observed.sum()), 'sample')}{detail}")
    overlap = f", {views.mask.all(axis=1).sum():,} of them in every view" * (len(views) > 1)
    return [f"{counted(views.n_samples, 'sample')}{overlap}", *lines]


def describe_files(data: Dataset) -> list[str]:
    return [f"{path}: {'; '.join(notes)}" for path, notes in data.notes.items()]


@contextmanager
def opened(request: Request, model: Any) -> Iterator[Input]:
    """The input for a model, in its form if it is fitted, and on the Dask cluster if one is named."""
    is_fitted, reading = model.__sklearn_is_fitted__(), request.reading
    if request.cohort is not None and not model.offers("cohort"):
        raise InputError(f"The method {model.method!r} takes no --cohort; the default method does.")
    has_encoder = bool(model.get_params().get("encoder"))
    options = reading_options(reading) | {"keep_aside": request.cohort, "for_encoder": has_encoder}
    data = read(request.files, like=model if is_fitted else None, **options)
    if request.describes_files:
        say("\n".join(describe_files(data)))
    with _cluster(request.scheduler) if request.scheduler else nullcontext():
        if request.scheduler:
            data = replace(data, tables={name: on_dask(table) for name, table in data.items()})
        views = data.views()
        if is_fitted:
            views = conform(views, model.schema_, True, type(model).__name__)
        say("\n".join(describe_views(views)))
        cohort = {} if request.cohort is None else {"cohort": _cohort(request.cohort, data, views)}
        yield Input(data, views, cohort)


def _cluster(address: str) -> Any:
    try:
        return require("distributed", "dask").Client(address)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def aligned(table: Any, ids: Any, source: Any) -> Any:
    """A table's rows in the order of the ids: by id, or by position if it has none."""
    ours, theirs = pd.Index(ids).astype(str), table.index.astype(str)
    theirs = respelled(theirs, ours)
    ours = respelled(ours, theirs)
    if isinstance(table.index, pd.RangeIndex):
        if len(table) != len(ids):
            raise InputError(
                f"{source} has no ids, so it needs a row for each of the {len(ids):,} samples, not "
                f"{len(table):,}."
            )
        if not ours.isin(theirs).all():
            return table.set_axis(ids)
    elif len(ours) == len(theirs) > 0 and is_counter(ours) and is_counter(theirs) and ours[0] != theirs[0]:
        raise InputError(
            f"{source} numbers its rows from {theirs[0]}, and the samples are numbered from {ours[0]}. "
            "Number them alike, or delete that column to match rows by position."
        )
    if len(ours) and not ours.isin(theirs).any():
        raise InputError(
            f"{source} shares no id with the samples: it has {listed(theirs, 3)}, and they {listed(ours, 3)}."
        )
    return table.set_axis(theirs).reindex(ours).set_axis(ids)


def one_column(table: pd.DataFrame, is_wanted: Any, path: Path, advice: str) -> pd.Series:
    """The column with a fitting name, or else the only one."""
    names = [name for name in table.columns if is_wanted(name)] or list(table.columns)
    if len(names) > 1:
        raise InputError(f"{path} has several columns that could be meant: {listed(names, 20)}. {advice}")
    return table[names[0]]


def _cohort(text: str, data: Dataset, views: Views) -> Any:
    if text in data.annotations.columns:
        column = data.annotations[text]
        cohort = aligned(column, views.ids, f"Column {text!r}")
    elif Path(text).is_file() or Path(text).suffix[1:].isalpha():
        table = read_annotations(Path(text), Options())
        column = one_column(
            table, lambda name: name.lower() == "cohort", Path(text), "Call one of them cohort."
        )
        cohort = aligned(column, views.ids, text)
    else:
        say(f"No file or column is called {text!r}, so that is the cohort of every sample.")
        return np.full(views.n_samples, text, object)
    if cohort.isna().any():
        raise InputError(f"--cohort {text} gives no cohort for {listed(cohort.index[cohort.isna()])}.")
    return cohort.astype(str).to_numpy(object)
