"""Gathering what the report shows, and filling in its template."""

import os
import platform
from importlib import metadata, resources
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from subspan import explain
from subspan.atomic import atomic_write
from subspan.explain.samples import chosen_members, described, mapped, placed_samples, with_remembered
from subspan.explain.sampling import last_input
from subspan.plot.marks import color, shape
from subspan.report.cards import cluster_cards, earlier_cards
from subspan.report.charts import charts
from subspan.views import Views

_MOST_SEARCHED = 20_000
_MOST_PATTERNS = 10
_MEMBERS = 5
_LOW_CONFIDENCE = 0.6
_PACKAGES = ("subspan", "numpy", "scipy", "scikit-learn", "pandas")


def write_report(
    path: str | os.PathLike[str],
    model: Any,
    X: Any,
    *,
    mask: Any = None,
    cohort: Any = None,
    table: pd.DataFrame | None = None,
    covariates: Any = None,
    stability: pd.DataFrame | None = None,
    command: str = "",
    earlier: str | os.PathLike[str] | None = None,
) -> None:
    """Write the report of a model's last `fit` or `partial_fit`, atomically. Of large input a sample is read.

    Parameters
    ----------
    path : path
    model : fitted estimator
    X, mask, cohort : the input of that call
    table : DataFrame, optional
        The `id`, `cluster` and `confidence` of every sample of a stream so far. By default, the last call's.
    covariates : DataFrame, optional
        Indexed by id, to be tested against the clusters.
    stability : DataFrame, optional
        What `explain.stability` returned.
    command : str, optional
        The command that made the run.
    earlier : path, optional
        The report before this batch. A cluster keeps its card from there unless this batch has enough of it.
    """
    views = last_input(model, X, mask)
    table = _current_table(model, table)
    placed = table[table["cluster"] >= 0]
    samples, points = placed_samples(model, views, cohort)
    on_map = mapped(*with_remembered(model, samples, points))
    members = chosen_members(model, samples, points, _MEMBERS)
    searched = table.iloc[:_MOST_SEARCHED]
    facts = {
        "n_rows": len(table),
        "n_empty": len(table) - len(placed),
        "n_unsure": int((placed["confidence"] < _LOW_CONFIDENCE).sum()),
        "sizes": placed["cluster"].value_counts(),
        "n_mapped": len(samples),
        "n_remembered": len(on_map) - len(samples),
        "is_sample": len(samples) < np.count_nonzero(model.labels_ >= 0),
        "is_searchable": len(searched) == len(table),
        "index": searched.astype({"id": str}).round(2).to_dict("list"),
        "cards": cluster_cards(model, views, placed, members, earlier_cards(earlier)),
        "stability": {} if stability is None else stability.set_index("cluster")["stability"].to_dict(),
        "associations": _association_rows(covariates, placed),
        "rivals": _rival_counts(model),
        "batches": _batch_rows(model),
        "charts": charts(model, on_map),
        "plotly": resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
    }
    page = (
        _templates().get_template("page.html").render(facts | _gaps(model, views) | _origin(model, command))
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("subspan.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals |= {"color": color, "shape": shape}
    environment.filters |= {"count": "{:,}".format, "percent": _percent, "number": _number}
    return environment


def _percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def _current_table(model: Any, table: pd.DataFrame | None) -> pd.DataFrame:
    if table is None:
        table = described(model, np.arange(len(model.labels_)))
    table = table[["id", "cluster", "confidence"]].astype({"cluster": int, "confidence": float})
    return (
        table.assign(cluster=model.resolve(table["cluster"].to_numpy()))
        if hasattr(model, "resolve")
        else table
    )


def _association_rows(covariates: Any, placed: pd.DataFrame) -> list[Any] | None:
    if covariates is None:
        return None
    return explain.associations(
        covariates, pd.Series(placed["cluster"].to_numpy(), placed["id"].to_numpy())
    ).to_dict("records")


def _rival_counts(model: Any) -> list[int]:
    """Up to three other numbers of clusters that scored within a twentieth of the chosen one."""
    if not len(evidence := getattr(model, "k_evidence_", pd.DataFrame())):
        return []
    close = evidence[~evidence["chosen"] & (evidence["score"] > 0.95 * evidence["score"].max())]
    return sorted(close.nlargest(3, "score")["n_clusters"])


def _origin(model: Any, command: str) -> dict[str, Any]:
    """How the run was made, and what it takes to repeat it."""
    return {
        "command": command,
        "converged": getattr(model, "converged_", True),
        "method": type(model).__name__,
        "settings": {name: repr(value) for name, value in model.get_params(deep=False).items()},
        "versions": {"Python": platform.python_version()}
        | {name: metadata.version(name) for name in _PACKAGES},
    }


def _gaps(model: Any, views: Views) -> dict[str, Any]:
    patterns = explain.missing_patterns(views)
    return {
        "n_batch": views.n_samples,
        "n_incomplete": int((~views.mask.all(axis=1)).sum()) if len(views) > 1 else 0,
        "views": _view_rows(model, views),
        "patterns": list(patterns.head(_MOST_PATTERNS).items()),
        "n_patterns": len(patterns),
    }


def _view_rows(model: Any, views: Views) -> list[dict[str, Any]]:
    """The input's views, each with what the model says of the views that it made from it."""

    def about(name: str, facts: dict[str, Any]) -> list[Any]:
        return [
            fact
            for key, fact in facts.items()
            if key == name or (key not in views.names and key.rpartition(":")[0] == name)
        ]

    return [
        {
            "name": view.name,
            "form": view.form,
            "shape": view.row_shape,
            "present": int(view.observed.sum()),
            "recipe": ", ".join(dict.fromkeys(about(view.name, getattr(model, "preprocessing_", {})))),
            "weight": sum(about(view.name, getattr(model, "view_weights_", {}))),
        }
        for view in views
    ]


def _batch_rows(model: Any) -> list[dict[str, Any]]:
    """Each batch with its events; nothing for a model that has had only its first fit."""
    if len(getattr(model, "batches_", ())) < 2:
        return []
    events = {batch: rows.to_dict("records") for batch, rows in model.history_.groupby("batch")}
    return [row | {"events": events.get(row["batch"], [])} for row in model.batches_.to_dict("records")]
