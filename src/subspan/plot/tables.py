"""Figures of the tables that `subspan.explain` returns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.explain.outcomes import Survival, numbers_at_risk
from subspan.plot.axes import LABEL_BOX, prepared
from subspan.plot.marks import (
    INK,
    color,
    dashes,
    label_places,
    largest_curves,
    p_text,
    risk_times,
    shape,
    value_colors,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Names = Mapping[Any, Any] | None

_MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "D",
    "triangle-up": "^",
    "cross": "P",
    "x": "X",
    "star": "*",
}
_LINES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_MOST_PATTERNS = 15
_BESIDE: dict[str, Any] = {"frameon": False, "loc": "upper left", "bbox_to_anchor": (1, 1)}


def map_of(points: pd.DataFrame, ax: "Axes | None" = None, *, names: Names = None) -> "Axes":
    ax = prepared(ax, xticks=[], yticks=[])
    present = set(points["cluster"][~points["earlier"]])
    size = np.clip(8000 / max(len(points), 1), 5, 30)
    for (cluster, is_earlier), group in points.groupby(["cluster", "earlier"]):
        marker, alpha = _MARKERS[shape(cluster)], 0.3 if is_earlier else 1
        label = None if is_earlier and cluster in present else _named(cluster, names)
        ax.scatter(
            group["x"], group["y"], size, color(cluster), marker=marker, alpha=alpha, lw=0, label=label
        )
    for cluster, x, y in label_places(points).itertuples(index=False):
        ax.text(
            x, y, str(cluster), ha="center", va="center", fontweight="bold", fontsize="small", bbox=LABEL_BOX
        )
    ax.spines[:].set_visible(False)
    return _with_legend(ax) if names else ax


def patterns_of(present: pd.DataFrame, counts: Array, ax: "Axes | None" = None) -> "Axes":
    shown = present.head(_MOST_PATTERNS)
    of = "" if len(shown) == len(present) else f" ({len(shown)} of {len(present)} combinations)"
    ax = prepared(ax, xlabel="View (filled: present)", ylabel=f"Samples{of}")
    ax.pcolormesh(shown.to_numpy(float), cmap="Blues", vmin=-0.1, vmax=1.3, edgecolors="white", linewidth=2)
    ax.set_xticks(np.arange(shown.shape[1]) + 0.5, [str(name) for name in shown.columns], parse_math=False)
    ax.set_yticks(np.arange(len(shown)) + 0.5, [f"{count:,}" for count in counts[: len(shown)]])
    ax.set_ylim(len(shown), 0)
    ax.spines[:].set_visible(False)
    return ax


def survival(found: Survival, ax: "Axes | None" = None, *, names: Names = None) -> "Axes":
    """The curves that `explain.survival` gave, with censored samples ticked and the numbers at risk below."""
    curves = largest_curves(found.curves)
    times = risk_times(found.curves)
    ax = prepared(ax, ylim=(0, 1.03), xticks=times)
    ax.set_xlabel(str(found.time), parse_math=False)
    ax.set_ylabel(f"Share without the event ({found.event})", parse_math=False)
    at_risk = numbers_at_risk(curves, times)
    under: dict[str, Any] = {"textcoords": "offset points", "va": "top", "annotation_clip": False}
    margin: dict[str, Any] = under | {
        "xy": (0, 0),
        "xycoords": "axes fraction",
        "ha": "right",
        "parse_math": False,
    }
    ax.annotate("At risk", xytext=(-6, -38), fontweight="bold", **margin)
    for row, (cluster, curve) in enumerate(curves.groupby("cluster"), 1):
        key = cluster if isinstance(cluster, int | np.integer) else row
        ink, name, down = color(key), _named(cluster, names), -38 - 13 * row
        ax.step(curve["time"], curve["survival"], _LINES[dashes(key)], where="post", color=ink, label=name)
        ticked = curve[curve["censored"] > 0]
        ax.plot(ticked["time"], ticked["survival"], "|", color=ink, markersize=6)
        ax.annotate(name, xytext=(-6, down), color=ink, **margin)
        for time, count in zip(times, at_risk.loc[cluster], strict=True):
            ax.annotate(f"{count:,}", (time, 0), (0, down), ("data", "axes fraction"), ha="center", **under)
    ax.set_title(
        f"Log-rank p {p_text(found.p_value)}" * bool(np.isfinite(found.p_value)), loc="right", size=10
    )
    return _with_legend(ax, "Cluster")


def distribution(table: pd.DataFrame, ax: "Axes | None" = None, *, names: Names = None) -> "Axes":
    """What `explain.distribution` gave: a box or a divided bar for each cluster."""
    sizes = table.groupby("cluster")["samples"].sum()
    ax = prepared(ax, ylabel="Cluster", ylim=(len(sizes) - 0.5, -0.5))
    labels = [f"{_named(cluster, names)} (n = {size:,})" for cluster, size in sizes.items()]
    ax.set_yticks(range(len(sizes)), labels, parse_math=False)
    rows = sizes.index.get_indexer(pd.Index(table["cluster"]))
    if "median" in table:
        fills = [color(cluster) for cluster in (table["cluster"] if sizes.index.dtype.kind == "i" else rows)]
        ax.hlines(rows, table["low"], table["high"], INK, linewidth=1, zorder=1)
        ax.hlines(rows, table["q1"], table["q3"], fills, linewidth=9, zorder=2)
        ax.plot(table["median"], rows, "o", color="white", markeredgecolor=INK, markersize=5, zorder=3)
        ax.set_xlabel("Median, quartiles, and 5th to 95th percentile")
        return ax
    left = np.zeros(len(sizes))
    for value, fill in value_colors(table).items():
        own = (table["value"] == value).to_numpy()
        ax.barh(rows[own], table["share"][own], 0.75, left[rows[own]], color=fill, ec="white", label=value)
        left[rows[own]] += table["share"][own]
    ax.set(xlabel="Share of the cluster", xlim=(0, 1))
    return _with_legend(ax)


def markers(table: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
    """One cluster's rows of `explain.markers`, raised above lowered, each with its 95% limits."""
    table = table.sort_values("effect", ascending=False)
    names = [name if isinstance(name, str) else f"column {name}" for name in table["feature"]]
    if table["view"].nunique() > 1:
        names = [f"{name} ({view})" for name, view in zip(names, table["view"], strict=True)]
    ax = prepared(ax, xlabel="Effect, in standard deviations", ylim=(len(table) - 0.4, -0.6))
    fills = np.where(table["effect"] > 0, color(5), color(0))
    ax.barh(range(len(table)), table["effect"], xerr=1.96 * table["error"], color=fills, ecolor=INK)
    ax.set_yticks(range(len(table)), names, parse_math=False)
    ax.axvline(0, color=INK, linewidth=0.8)
    return ax


def sizes_of(sizes: pd.DataFrame, ax: "Axes | None" = None, *, names: Names = None) -> "Axes":
    """A line for each column, which is a cluster, over the index, which is the batch."""
    ax = prepared(ax, xlabel="Batch (0 is the first fit)", ylabel="Samples so far", counts=True)
    for cluster, size in sizes.items():
        ax.plot(size, "." + _LINES[dashes(cluster)], color=color(cluster), label=_named(cluster, names))
    return _with_legend(ax, "Cluster")


def _named(cluster: Any, names: Names) -> str:
    return f"{cluster} {(names or {}).get(cluster, '')}".strip()


def _with_legend(ax: "Axes", title: str = "") -> "Axes":
    """Users' names stay text: matplotlib would hide one that starts with _, and read $ as mathematics."""
    drawn: list[Any] = [*ax.lines, *ax.containers, *ax.collections]
    parts = [part for part in drawn if not str(part.get_label()).startswith("_child")]
    labels = [str(part.get_label()) for part in parts]
    legend = ax.legend(parts, [""] * len(parts), title=title, ncols=1 + len(parts) // 21, **_BESIDE)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return ax
