"""The geometry of the pictures that the page draws in plain HTML and SVG, where users' text is safe."""

from typing import Any

import numpy as np
import pandas as pd

from subspan import explain
from subspan.explain.covariates import QUANTILES
from subspan.plot.flow import flow, level_in_use
from subspan.plot.marks import recorded, value_colors
from subspan.report import wording
from subspan.report.stored import Record, records

_SMALL_MAP = (300, 130)


def spread(stored: Record) -> Record:
    """A covariate's picture: for each cluster, `parts` of a bar or a `box`, in percent of the width."""
    table = pd.DataFrame(stored["rows"])
    if "value" in table:
        fills = value_colors(table)
        place = {value: number for number, value in enumerate(fills)}
        table = table.sort_values("value", key=lambda values: values.map(place))
        rows = [
            {"cluster": cluster, "samples": own["samples"].sum(), "parts": own.to_dict("records")}
            for cluster, own in table.groupby("cluster")
        ]
        return {"name": stored["name"], "rows": rows, "fills": fills, "ends": None}
    quantiles = table[list(QUANTILES)].astype(float)
    low, high = quantiles["low"].min(), quantiles["high"].max()
    boxes = (100 * (quantiles - low) / ((high - low) or 1)).fillna(0).round(1).to_dict("records")
    text: Any = _date if stored["is_date"] else wording.number
    rows = [
        {"cluster": cluster, "samples": samples, "box": box, "median": text(median)}
        for cluster, samples, median, box in zip(
            table["cluster"], table["samples"], quantiles["median"], boxes, strict=True
        )
    ]
    return {"name": stored["name"], "rows": rows, "fills": None, "ends": (text(low), text(high))}


def traits(stored: Record) -> list[Record]:
    """For a category, each cluster's value that most of it has and far fewer of the others."""
    if "value" not in (table := pd.DataFrame(stored["rows"])):
        return []
    others = table["samples"].sum() - table.groupby("cluster")["samples"].transform("sum")
    rest = (table.groupby("value")["samples"].transform("sum") - table["samples"]) / others
    table = table.assign(name=stored["name"], rest=rest)
    return records(table[(table["share"] > 0.5) & (table["share"] - rest >= 0.25)])


def small_maps(points: pd.DataFrame, clusters: list[int]) -> tuple[str, dict[int, str]]:
    """SVG paths of dots: one for all the points, and one for each cluster's."""
    places = points[["x", "y"]].to_numpy(float) * [1, -1]
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) * _SMALL_MAP
    dots = pd.Series([f"M{x:.0f} {y:.0f}h0" for x, y in places], points["cluster"].to_numpy())
    return "".join(dots.unique()), {one: "".join(dots[dots.index == one].unique()) for one in clusters}


def levels(model: Any) -> list[Record]:
    """Each level, coarsest first, with its evidence, its `nodes`, and the `bands` that lead to the next."""
    evidence = {row["n_clusters"]: row for row in records(recorded(model, "k_evidence_"))}
    if not evidence or (splits := explain.levels(model)).empty:
        return []
    nodes, bands = flow(splits, in_use := level_in_use(model))
    return [
        {
            "count": count,
            "is_in_use": count == in_use,
            "evidence": evidence.get(count),
            "nodes": records(nodes[nodes["row"] == row]),
            "bands": records(bands[(bands["row"] == row) & (bands["width"] > 5e-4)].round(4)),
        }
        for row, count in enumerate(sorted(model.levels_))
    ]


def _date(days: float) -> str:
    return str(pd.Timestamp(days, unit="D").date())
