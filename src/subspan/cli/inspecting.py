"""`subspan inspect`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.cli.console import counted, show
from subspan.cli.inputs import describe_files, describe_views, read_files
from subspan.cli.models import open_model
from subspan.cli.records import read_records
from subspan.cli.run import LABELS, MODEL, Run
from subspan.errors import listed
from subspan.views import Views, check_linked


def print_description(files: list[str], reading: dict[str, list[str]]) -> None:
    first = Path(files[0])
    Run(first).recover()
    if first.suffix != ".subspan" and not (first / MODEL).is_file():
        return _describe_data(files, reading, None)
    model, inherited = open_model(first)
    if files[1:]:
        return _describe_data(files[1:], inherited | reading, model)
    return _describe_model(model, first)


def _describe_data(files: list[str], reading: dict[str, list[str]], model: Any) -> None:
    data = read_files(files, reading, model)
    show("\n".join(describe_files(data)))
    views = data.views()
    total, *sizes = describe_views(views)
    show(f"\n{total}")
    for line, view in zip(sizes, views, strict=True):
        show(line)
        if data[view.name].ids is not None:
            show(f"    ids: {listed(views.ids[view.observed], 3)}")
        if view.features is not None:
            show(f"    features: {listed(view.features, 3)}")
    if data.labels is not None:
        show(f"Labels: {data.labels.nunique():,} classes, for {counted(len(data.labels), 'sample')}")
    if len(views) > 1:
        show(f"\nSamples that each pair of views shares\n{_overlap(views).to_string()}")
    if len(empty := views.ids[~views.has_data]):
        show(f"\nNo data in any view: {listed(empty)}")
    if model is None and views.mask.any(axis=0).all():
        check_linked(views)


def _overlap(views: Views) -> pd.DataFrame:
    mask = views.mask
    return pd.DataFrame([mask[column].sum(axis=0) for column in mask.T], views.names, views.names)


def _describe_model(model: Any, path: Path) -> None:
    settings = ", ".join(f"{name}={value!r}" for name, value in model.get_params().items())
    show(f"{type(model).__name__}({settings})\n\nViews")
    for view in model.schema_:
        size = counted(view.row_shape[0], "feature") if view.form == "table" else view.form
        show(f"  {view.name}: {size}" + f" of shape {view.row_shape}" * (view.form == "images"))
    if recipes := getattr(model, "preprocessing_", None):
        weights = pd.DataFrame({"prepared as": recipes, "weight": getattr(model, "view_weights_", np.nan)})
        show(f"\n{weights.round(2).to_string()}")
    if (path / LABELS).is_file():
        rows, which = read_records(path).labels, "all batches"
    else:
        rows, which = (
            pd.DataFrame({"cluster_now": model.labels_, "confidence": model.confidence_}),
            "the last batch",
        )
    sizes = rows.groupby(rows["cluster_now"].rename("cluster"))["confidence"].agg(
        rows="size", confidence="mean"
    )
    show(f"\n{counted(model.n_clusters_, 'cluster')}, with the rows of {which}")
    show(sizes.round(2).reset_index().to_string(index=False))
    for title, name in (("Evidence for k", "k_evidence_"), ("Batches", "batches_"), ("History", "history_")):
        if model.method == "auto" and len(table := getattr(model, name, ())):
            show(f"\n{title}\n{pd.DataFrame(table).round(3).to_string(index=False)}")
