"""`subspan inspect`."""

from pathlib import Path
from typing import Any

import pandas as pd

from subspan.cli.console import counted, show
from subspan.cli.describing import as_text, level_lines, model_facts
from subspan.cli.inputs import describe_files, describe_views, read_files
from subspan.cli.models import open_model
from subspan.cli.records import read_records
from subspan.cli.run import LABELS, MODEL, Run
from subspan.errors import listed
from subspan.views import Views, check_linked


def print_description(files: list[str], reading: dict[str, list[str]]) -> dict[str, Any]:
    first = Path(files[0])
    Run(first).recover()
    if first.suffix != ".subspan" and not (first / MODEL).is_file():
        return _describe_data(files, reading, None)
    model, inherited = open_model(first)
    if files[1:]:
        return _describe_data(files[1:], inherited | reading, model)
    return _describe_model(model, first)


def _describe_data(files: list[str], reading: dict[str, list[str]], model: Any) -> dict[str, Any]:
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
    overlap = _overlap(views)
    if len(views) > 1:
        show(f"\nSamples that each pair of views shares\n{overlap.to_string()}")
    if len(empty := views.ids[~views.has_data]):
        show(f"\nNo data in any view: {listed(empty)}")
    if model is None and views.mask.any(axis=0).all():
        check_linked(views)
    return {
        "files": data.notes,
        "rows": views.n_samples,
        "views": [
            {"name": view.name, "form": view.form, "shape": view.row_shape, "rows": view.observed.sum()}
            for view in views
        ],
        "overlap": overlap.to_dict(),
        "classes": None if data.labels is None else data.labels.nunique(),
        "no_data_ids": empty,
    }


def _overlap(views: Views) -> pd.DataFrame:
    mask = views.mask
    return pd.DataFrame([mask[column].sum(axis=0) for column in mask.T], views.names, views.names)


def _describe_model(model: Any, path: Path) -> dict[str, Any]:
    if (path / LABELS).is_file():
        rows, which = read_records(path).labels, "all batches"
    else:
        rows = pd.DataFrame({"cluster_now": model.labels_, "confidence": model.confidence_})
        which = "the last batch"
    facts = model_facts(model, rows)
    settings = ", ".join(f"{name}={value!r}" for name, value in facts["parameters"].items())
    show(f"{type(model).__name__}({settings})\n\nViews")
    for view in model.schema_:
        size = counted(view.row_shape[0], "feature") if view.form == "table" else view.form
        show(f"  {view.name}: {size}" + f" of shape {view.row_shape}" * (view.form == "images"))
    if "geometry" in facts:
        weights = pd.DataFrame({"prepared as": facts["preprocessing"], "weight": facts["view_weights"]})
        show(f"\n{weights.round(2).to_string()}\nGeometry: {facts['geometry']}")
    clusters = facts["clusters"] if len(rows) else facts["clusters"].drop(columns="rows")
    show(f"\n{counted(model.n_clusters_, 'cluster')}" + f", with the rows of {which}" * bool(len(rows)))
    show("\n".join([as_text(clusters.round(2)), *level_lines(model)]))
    for title, name in (("Evidence for k", "k_evidence"), ("Batches", "batches"), ("History", "history")):
        if len(table := facts.get(name, ())):
            show(f"\n{title}\n{as_text(table.round(3))}")
    return facts
