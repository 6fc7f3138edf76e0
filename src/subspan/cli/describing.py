"""What `fit` and `inspect` say of a model, in words and for --json."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from subspan.cli.console import counted
from subspan.explain.splits import structure

_OPTIONAL = ("geometry_", "preprocessing_", "view_weights_", "k_evidence_", "batches_", "history_")


def called(cluster: int, names: Mapping[int, Hashable]) -> str:
    return f"cluster {cluster}" + (f" {str(names[cluster])!r}" if cluster in names else "")


def as_text(table: pd.DataFrame) -> str:
    """A table for the terminal, without the columns that are empty."""
    return table.dropna(axis=1, how="all").to_string(index=False, na_rep="")


def cluster_table(model: Any, labels: pd.DataFrame) -> pd.DataFrame:
    """Each of today's clusters with its name, its number of rows and their mean confidence."""
    table: Any = labels.groupby("cluster_now")["confidence"].agg(rows="size", confidence="mean")
    table = table.reindex(model.cluster_ids_).fillna({"rows": 0}).astype({"rows": int})
    names = pd.Series(model.cluster_names_, dtype=object).map(str).reindex(table.index)
    return table.round(4).assign(name=names).rename_axis("cluster").reset_index()


def model_facts(model: Any, labels: pd.DataFrame) -> dict[str, Any]:
    views = [{"name": view.name, "form": view.form, "shape": view.row_shape} for view in model.schema_]
    return {
        "method": model.method,
        "parameters": model.get_params(),
        "views": views,
        "rows": len(labels),
        "n_clusters": model.n_clusters_,
        "clusters": cluster_table(model, labels),
        "levels": model.levels_,
        "structure": structure(model),
    } | {name.rstrip("_"): getattr(model, name) for name in _OPTIONAL if model.offers(name)}


def level_lines(model: Any) -> list[str]:
    """The counts worth a look, and how sure the choice among them is."""
    if (firmness := structure(model)) is None:
        return []
    chosen, *others = model.levels_
    stabilities = (
        model.k_evidence_.set_index("n_clusters")["stability"].dropna() if model.offers("k_evidence_") else {}
    )
    levels = [f"{k} (stability {stabilities[k]:.2f})" if k in stabilities else str(k) for k in model.levels_]
    verdict = {
        "none": "The structure is weak or absent: nothing divides these samples into clusters.",
        "weak": f"The structure is weak: these {chosen} clusters may be one of many ways to divide the data.",
        "uncertain": f"The choice of {counted(chosen, 'cluster')} is uncertain.",
        "firm": f"The choice of {counted(chosen, 'cluster')} is firm.",
    }[firmness]
    switch = " `subspan edit DIR --clusters K` switches to another level." * bool(others)
    return [f"Levels: {', '.join(levels)}", verdict + switch]
