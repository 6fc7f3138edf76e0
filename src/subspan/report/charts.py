"""The report's charts, as the plain lists and dicts that plotly.js draws."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.explain.outcomes import numbers_at_risk
from subspan.plot.marks import (
    BATCH_COLORS,
    COUNT_TICKS,
    INK,
    cluster_changes,
    color,
    convergence_curves,
    dashes,
    label_places,
    largest_curves,
    recorded,
    risk_times,
    shape,
)
from subspan.report.roster import Roster
from subspan.report.stored import Record

Chart = dict[str, Any]

_MOST_DISCS = 25
_CURVE_HEIGHT, _ROW_HEIGHT = 260, 20


def charts(roster: Roster, findings: Record) -> dict[str, Chart]:
    """The charts that there is data for, by the id of the element that shows each.

    They hold no user's text, since plotly would read it as markup.
    """
    model, found = roster.model, {}
    if findings["map"]:
        found["map"] = _map(pd.DataFrame(findings["map"]["points"]))
    if len(evidence := recorded(model, "k_evidence_")) > 1:
        found["evidence"] = _evidence(evidence)
    if len(batches := recorded(model, "batches_")) > 1:
        found["timeline"] = _timeline(batches, cluster_changes(model))
    if len(roster.sizes_by_batch):
        found["sizes"] = _sizes(roster.sizes_by_batch, roster.newcomers)
    if not (curves := convergence_curves(model)).empty:
        found["convergence"] = _convergence(curves)
    for number, study in enumerate(findings["studies"]):
        for place, survival in enumerate(study["survival"]):
            found[f"survival-{number}-{place}"] = _survival(pd.DataFrame(survival["curves"]))
    return found


def _map(points: pd.DataFrame) -> Chart:
    """`customdata` is each point's place among the findings' points, whose ids the page shows as text."""
    size = 9 if len(points) < 500 else 7 if len(points) < 1500 else 5
    # A small batch among many earlier points would otherwise leave the map blank.
    pale = 0.25 if points["earlier"].mean() < 0.8 else 0.45
    traces = [
        {
            "x": group["x"].tolist(),
            "y": group["y"].tolist(),
            "customdata": group.index.tolist(),
            "mode": "markers",
            "hoverinfo": "none",
            "marker": {
                "color": color(cluster),
                "symbol": shape(cluster),
                "size": size,
                "opacity": pale if is_earlier else 0.85,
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
    chart = _chart([line, mark], "Number of clusters", "Score")
    chart["layout"]["xaxis"] |= {"type": "log", "tickmode": "array", "tickvals": COUNT_TICKS}
    return chart


def _timeline(batches: pd.DataFrame, changes: list[str]) -> Chart:
    bars = [
        _series(kind, batches["batch"], batches[kind], type="bar", marker={"color": fill})
        for kind, fill in BATCH_COLORS.items()
    ]
    bars[-1] |= {"text": changes, "textposition": "outside", "cliponaxis": False, "hoverinfo": "x+y+name"}
    return _chart(bars, "Batch (0 is the first fit)", "Rows", barmode="stack")


def _sizes(sizes: pd.DataFrame, newcomers: list[int]) -> Chart:
    lines = [
        _series(
            f"cluster {cluster}",
            sizes.index,
            size.where(size.shift(-1) != 0),
            mode="lines+markers" if len(sizes) < 30 else "lines",
            line=_line(cluster) | {"width": 4 if cluster in newcomers else 1.5},
            marker={"symbol": shape(cluster)},
        )
        for cluster, size in sizes.items()
    ]
    chart = _chart(lines, "Batch (0 is the first fit)", "Samples so far", showlegend=False)
    chart["layout"]["yaxis"]["rangemode"] = "tozero"
    return chart


def _survival(curves: pd.DataFrame) -> Chart:
    """Kaplan-Meier curves, over a second axis that holds the numbers at risk."""
    times, curves = risk_times(curves), largest_curves(curves)
    at_risk, traces = numbers_at_risk(curves, times), []
    for row, (cluster, curve) in enumerate(curves.groupby("cluster")):
        name, ticked = f"cluster {cluster}", curve[curve["censored"] > 0]
        tick = {"symbol": "line-ns-open", "size": 7, "color": color(cluster)}
        counts = {
            "text": [f"{count:,}" for count in at_risk.loc[cluster]],
            "mode": "text",
            "cliponaxis": False,
        }
        traces += [
            _series(
                name, curve["time"], curve["survival"], mode="lines", line=_line(cluster) | {"shape": "hv"}
            ),
            _series(name, ticked["time"], ticked["survival"], mode="markers", marker=tick, hoverinfo="skip"),
            _series(name, times, pd.Series(row, times), yaxis="y2", hoverinfo="skip", **counts),
        ]
    table = _ROW_HEIGHT * len(at_risk)
    height = _CURVE_HEIGHT + 80 + table
    chart = _chart(traces, "Time", "Share without the event", showlegend=False, height=height + 40)
    layout, last = chart["layout"], float(curves["time"].max())
    layout["margin"] |= {"t": 24, "b": 16}
    layout["xaxis"] |= {"tickvals": times.tolist(), "tickmode": "array", "range": [-0.06 * last, 1.02 * last]}
    layout["yaxis"] |= {"domain": [1 - _CURVE_HEIGHT / height, 1], "range": [0, 1.03], "tickformat": ".0%"}
    layout["yaxis2"] = {
        "domain": [0, table / height],
        "range": [len(at_risk) - 0.5, -0.5],
        "tickvals": list(range(len(at_risk))),
        "ticktext": [f'<span style="color:{color(one)}">●</span> {one}' for one in at_risk.index],
        **dict.fromkeys(["showgrid", "zeroline"], False),
        "fixedrange": True,
    }
    heading = {"text": "<b>At risk</b>", "x": 0, "y": table / height, "xshift": -44, "showarrow": False}
    layout["annotations"] = [
        heading | {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    ]
    return chart


def _line(cluster: Any) -> Chart:
    return {"color": color(cluster), "dash": dashes(cluster)}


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
    """The axes are fixed, so that a finger on a chart scrolls the page."""
    few = max(traces[0]["x"]) - min(traces[0]["x"]) < 13
    xaxis = {"title": {"text": across}, "showgrid": False, "zeroline": False, "fixedrange": True}
    axes = {
        "xaxis": xaxis | ({"dtick": 1} if few else {}),
        "yaxis": {"title": {"text": up}, "fixedrange": True},
    }
    margin = {"l": 56, "r": 24, "t": 36, "b": 48}
    legend = {"orientation": "h", "y": 1.06, "yanchor": "bottom", "traceorder": "normal"}
    return {"data": traces, "layout": axes | {"margin": margin, "legend": legend, "dragmode": False} | layout}
