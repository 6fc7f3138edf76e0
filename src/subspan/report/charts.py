"""The report's charts, as the plain lists and dicts that plotly.js draws."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.plot.marks import (
    BATCH_COLORS,
    INK,
    cluster_changes,
    color,
    convergence_curves,
    label_places,
    shape,
)

Chart = dict[str, Any]

_MOST_DISCS = 25


def charts(model: Any, points: pd.DataFrame) -> dict[str, Chart]:
    """The charts that this model has data for, by the id of the element that shows each."""
    found = {"map": _map(points)}
    if len(getattr(model, "k_evidence_", ())):
        found["evidence"] = _evidence(model.k_evidence_)
    if len(getattr(model, "batches_", ())) > 1:
        found["timeline"] = _timeline(model.batches_, cluster_changes(model))
    if not (curves := convergence_curves(model)).empty:
        found["convergence"] = _convergence(curves)
    return found


def _map(points: pd.DataFrame) -> Chart:
    """Ids go in `customdata`, which plotly never renders: the page's own script shows them, as text."""
    size = 9 if len(points) < 500 else 7 if len(points) < 1500 else 5
    points = points.astype({"id": str, "x": float, "y": float, "confidence": float}).round(2)
    traces = [
        {
            "x": group["x"].tolist(),
            "y": group["y"].tolist(),
            "customdata": list(zip(group["id"], group["cluster"], _values(group["confidence"]), strict=True)),
            "mode": "markers",
            "hoverinfo": "none",
            "marker": {
                "color": color(cluster),
                "symbol": shape(cluster),
                "size": size,
                "opacity": 0.2 if is_earlier else 0.85,
            },
        }
        for (is_earlier, cluster), group in reversed(list(points.groupby(["earlier", "cluster"])))
    ]
    traces.append(_numbers(label_places(points)))
    hidden = {"visible": False}
    margin = dict.fromkeys("lrtb", 8)
    return {
        "data": traces,
        "layout": {"xaxis": hidden, "yaxis": hidden, "showlegend": False, "margin": margin},
    }


def _numbers(places: pd.DataFrame) -> Chart:
    """Each cluster's number: on a disc, or where discs would hide many small clusters, just above it."""
    font = {"weight": 700, "shadow": "0 0 2px #fff, 0 0 3px #fff, 0 0 4px #fff"}
    trace = {
        "x": places["x"].tolist(),
        "y": places["y"].tolist(),
        "text": places["cluster"].astype(str).tolist(),
        "hoverinfo": "skip",
    }
    if len(places) > _MOST_DISCS:
        return trace | {"mode": "text", "textposition": "top center", "textfont": font | {"size": 10}}
    rims = {"color": [color(cluster) for cluster in places["cluster"]], "width": 2}
    disc = {"size": 24, "color": "rgba(255, 255, 255, 0.8)", "line": rims}
    return trace | {"mode": "markers+text", "marker": disc, "textfont": font | {"size": 13}}


def _evidence(table: pd.DataFrame) -> Chart:
    chosen = table[table["chosen"]]
    line = _series("score", table["n_clusters"], table["score"], mode="lines+markers", line={"color": INK})
    mark = _series(
        "chosen",
        chosen["n_clusters"],
        chosen["score"],
        mode="markers",
        marker={"color": color(1), "size": 15},
    )
    return _chart([line, mark], "Number of clusters", "Score")


def _timeline(batches: pd.DataFrame, changes: list[str]) -> Chart:
    bars = [
        _series(kind, batches["batch"], batches[kind], type="bar", marker={"color": fill})
        for kind, fill in BATCH_COLORS.items()
    ]
    bars[-1] |= {"text": changes, "textposition": "outside", "cliponaxis": False, "hoverinfo": "x+y+name"}
    return _chart(bars, "Batch (0 is the first fit)", "Rows", barmode="stack")


def _convergence(curves: pd.DataFrame) -> Chart:
    lines = [
        _series(str(name), curves.index, curve, mode="lines", line={"color": color(number)})
        for number, (name, curve) in enumerate(curves.items())
    ]
    chart = _chart(lines, str(curves.index.name), str(curves.columns.name))
    chart["layout"]["yaxis"] |= {"type": "log", "exponentformat": "power"}
    return chart


def _values(numbers: pd.Series) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [number if np.isfinite(number) else None for number in numbers.tolist()]


def _series(name: str, x: Any, y: pd.Series, **style: Any) -> Chart:
    return {"name": name, "x": x.tolist(), "y": _values(y), **style}


def _chart(traces: list[Chart], across: str, up: str, **layout: Any) -> Chart:
    few = max(traces[0]["x"]) - min(traces[0]["x"]) < 25
    xaxis = {"title": {"text": across}, "showgrid": False, "zeroline": False} | ({"dtick": 1} if few else {})
    margin = {"l": 64, "r": 16, "t": 24, "b": 48}
    return {
        "data": traces,
        "layout": {"xaxis": xaxis, "yaxis": {"title": {"text": up}}, "margin": margin, **layout},
    }
