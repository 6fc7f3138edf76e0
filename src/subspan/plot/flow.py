"""Laying out the levels as rows of clusters, joined by bands."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.plot.marks import color

_OTHER_LEVEL = "#A8B5C4"
_GAPS = 0.08


def level_in_use(model: Any) -> int:
    """The level that an edit switched to, or else the one that the fit chose."""
    count = model.n_clusters_
    is_taken = count in model.levels_ and np.isin(model.labels_at(count), [-1, *model.cluster_ids_]).all()
    return count if is_taken and "birth" not in set(model.history_["event"]) else model.levels_[0]


def flow(splits: pd.DataFrame, chosen: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where to draw what `explain.levels` gave, on a width of 1. Only the chosen level has colours.

    Returns
    -------
    nodes : DataFrame
        `row`, `level`, `cluster`, `samples`, `left`, `width`, `fill`.
    bands : DataFrame
        The `row` that each leaves, its left edge at the `top` and at the `bottom`, `width` and `fill`.
    """
    steps = [step for _, step in splits.groupby("level")]
    unit = (1 - _GAPS) / max(step["samples"].sum() for step in steps)
    sizes = steps[0].groupby("cluster")["samples"].sum()
    rows, bands = [_row(sizes, steps[0]["level"].iloc[0], chosen, unit)], []
    for number, step in enumerate(steps):
        above = rows[-1]
        step = step.assign(top=step["cluster"].map(above["left"]), width=step["samples"] * unit)
        # A cluster lies under its main parent, nearer to any other that it draws on, so few bands cross.
        finer = (
            step.assign(pull=step["top"] * step["samples"]).sort_values("samples").groupby("finer_cluster")
        )
        order = finer.agg(parent=("top", "last"), pull=("pull", "sum"), samples=("samples", "sum"))
        order = order.assign(pull=(order["pull"] / order["samples"]).round(9)).sort_values(["parent", "pull"])
        rows.append(below := _row(order["samples"], step["finer_level"].iloc[0], chosen, unit))
        step = step.assign(bottom=step["finer_cluster"].map(below["left"])).sort_values(["top", "bottom"])
        for edge, end in [("top", "cluster"), ("bottom", "finer_cluster")]:
            step[edge] += step.groupby(end)["width"].cumsum() - step["width"]
        ends = (below, "finer_cluster") if step["finer_level"].iloc[0] == chosen else (above, "cluster")
        bands.append(step.assign(row=number, fill=step[ends[1]].map(ends[0]["fill"])))
    nodes = pd.concat(rows, keys=range(len(rows)), names=["row", "cluster"]).reset_index()
    return nodes, pd.concat(bands)[["row", "top", "bottom", "width", "fill"]]


def _row(sizes: pd.Series, level: int, chosen: int, unit: float) -> pd.DataFrame:
    room = sizes * unit + _GAPS / len(sizes)
    fills = [color(cluster) if level == chosen else _OTHER_LEVEL for cluster in sizes.index]
    left = room.cumsum() - room + _GAPS / len(sizes) / 2
    return pd.DataFrame(
        {"level": level, "samples": sizes, "left": left, "width": sizes * unit, "fill": fills}
    )
