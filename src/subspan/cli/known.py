"""`--known`, and `subspan suggest`, which writes a file for it."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.cli.console import counted, say
from subspan.cli.inputs import Request, aligned, one_column, opened
from subspan.cli.labels import is_own_column
from subspan.cli.models import need, open_model
from subspan.errors import InputError, listed, warn
from subspan.io.files import read_annotations
from subspan.io.names import escape, unescape
from subspan.io.options import Options
from subspan.io.writers import write_csv
from subspan.views import Views
from subspan.views.names import names_labels

_CLASS = "class"
_EXCERPT = 300


def read_known(path: Path | None, model: Any, ids: Any, earlier: Collection[Any] = ()) -> dict[str, Any]:
    """The keyword that gives an estimator each sample's class from a file, or nothing without a file."""
    if path is None:
        return {}
    need(model, "known", "learn from --known")
    classes = _classes(read_annotations(path, Options()), path)
    if not isinstance(classes.index, pd.RangeIndex):
        classes = classes.dropna()
        others = classes.index[~classes.index.astype(str).isin(pd.Index(ids).astype(str))]
        if len(absent := others[~others.astype(str).isin(earlier)]):
            raise InputError(f"{path} has ids that are not in the data: {listed(absent)}.")
        if len(others):
            warn(
                f"{path} names rows of earlier batches, which an update does not relabel: {listed(others)}. "
                "`subspan fit --known` does."
            )
        if not len(classes := classes.drop(others)):
            return {}
    known = aligned(classes, ids, path)
    say(f"Known: {counted(known.count(), 'sample')}, named {listed(known.dropna().unique(), 10)}")
    return {"known": known.to_numpy(object, na_value=None)}


def _classes(table: pd.DataFrame, path: Path) -> pd.Series:
    """The column of classes, which may stand beside a run's own columns or a user's remarks."""
    theirs = [name for name in table.columns if not is_own_column(name)] or list(table.columns)
    filled = table[[name for name in theirs if names_labels(name)] or theirs].dropna(axis=1, how="all")
    if filled.columns.empty:
        raise InputError(f"{path} gives no sample a class. Fill in its column {theirs[0]!r}.")
    column = one_column(filled, _CLASS.__eq__, path, f"Call one of them {_CLASS}.").str.strip()
    column = column.mask(column == "")
    names = column.dropna().unique()
    return column.map(dict(zip(names, unescape(names), strict=True)))


def print_suggestions(folder: Path, request: Request, count: int, check_scale: bool) -> None:
    model, reading = open_model(folder)
    need(model, "suggest", "suggest rows to label")
    with opened(request.inheriting(reading), model) as given:
        chosen = given.views.subset(
            model.suggest(given.views, count, check_scale=check_scale, **given.cohort)
        )
        write_csv(sys.stdout.buffer, pd.DataFrame({_CLASS: "", **_excerpt(chosen)}, chosen.ids))
    sys.stdout.buffer.flush()
    say(f"Fill in the column {_CLASS!r}, and give the file to `subspan fit --known`.")


def _excerpt(views: Views) -> dict[str, Any]:
    """The start of each sample's text, if there is one, to label it by."""
    for view in views:
        if view.form == "text":
            texts = np.full(views.n_samples, "", object)
            texts[view.observed] = escape(" ".join(text.split())[:_EXCERPT] for text in view.rows())
            return {"text": texts}
    return {}
