"""What the figures and the report's charts share: colours, shapes, labels and curves."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array

# Okabe and Ito's colours and three of Paul Tol's, all chosen for colour-blind readers.
_COLORS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#332288",
    "#999933",
    "#882255",
    "#666666",
)
_SHAPES = ("circle", "square", "diamond", "triangle-up", "cross", "x", "star")
_DASHES = ("solid", "dash", "dot", "dashdot")
# Paul Tol's light colours, for a covariate's values: text reads on them, and they pass for no cluster's.
_PALE = (
    "#77AADD",
    "#EE8866",
    "#EEDD88",
    "#FFAABB",
    "#99DDFF",
    "#44BB99",
    "#BBCC33",
    "#C2A5CF",
    "#AAAA00",
    "#DDDDDD",
)
_MOST_CURVES = 12

COUNT_TICKS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
INK = "#334155"
BATCH_COLORS = {"known": "#A8B5C4", "new": INK, "doubtful": "#DDAA33"}


def color(cluster: Any) -> str:
    """A cluster's colour, which depends on its id alone and so stays with it across updates."""
    return _COLORS[int(cluster) % len(_COLORS)]


def shape(cluster: Any) -> str:
    """The marker that tells apart clusters of one colour."""
    return _SHAPES[int(cluster) // len(_COLORS) % len(_SHAPES)]


def dashes(cluster: Any) -> str:
    """The line that tells apart clusters of one colour."""
    return _DASHES[int(cluster) // len(_COLORS) % len(_DASHES)]


def value_colors(distribution: pd.DataFrame) -> dict[str, str]:
    """A colour for each value of a category, with numbers in their order."""
    values = distribution["value"].drop_duplicates().sort_values()
    values = values.sort_values(key=lambda texts: pd.to_numeric(texts, errors="coerce"), kind="stable")
    return {value: _PALE[place % len(_PALE)] for place, value in enumerate(values)}


def p_text(p_value: float) -> str:
    """What follows "p" or "q". The tests' formulas are not exact far out in their tails."""
    return f"= {p_value:.2g}" if p_value > 1e-16 else "< 1e-16"


def largest_curves(curves: pd.DataFrame) -> pd.DataFrame:
    """The survival curves of as many clusters as one picture holds."""
    return curves[
        curves["cluster"].isin(curves.groupby("cluster")["at_risk"].max().nlargest(_MOST_CURVES).index)
    ]


def risk_times(curves: pd.DataFrame) -> Array:
    """At most seven round times, from zero, at which to give the numbers at risk."""
    last = curves["time"].max() or 1
    steps = 10 ** np.floor(np.log10(last / 6)) * np.array([1, 2, 2.5, 5, 10])
    step = steps[last / steps < 7][0]
    return np.array([float(f"{step * place:.4g}") for place in range(int(last / step + 1e-9) + 1)])


def recorded(model: Any, name: str) -> pd.DataFrame:
    """One of the model's tables, or an empty one if its method keeps none."""
    return getattr(model, name) if model.offers(name) else pd.DataFrame()


def label_places(points: pd.DataFrame) -> pd.DataFrame:
    """For each cluster the member nearest its median, which lies on the cluster even if that is in pieces."""
    offsets = points[["x", "y"]] - points.groupby("cluster")[["x", "y"]].transform("median")
    ranked = points.iloc[np.argsort(offsets.abs().sum(axis=1).to_numpy())]
    return ranked.drop_duplicates("cluster")[["cluster", "x", "y"]]


def convergence_curves(model: Any) -> pd.DataFrame:
    """A column for each quantity that the model's solver tracked; empty if it tracked none."""
    for name, step, value in [("residuals_", "Iteration", "Residual"), ("loss_history_", "Epoch", "Loss")]:
        if model.offers(name):
            curves = pd.DataFrame({key: pd.Series(curve) for key, curve in getattr(model, name).items()})
            # Zeros and rounding errors would stretch a logarithmic axis until nothing else shows.
            curves = curves.where(curves > 1e-10 * curves.max().max())
            return curves.set_axis(curves.index + 1).rename_axis(index=step, columns=value)
    return pd.DataFrame()


def cluster_changes(model: Any) -> list[str]:
    """For each batch, how many clusters it added and merged away, such as "+2 -1"."""
    history = model.history_.query("event in ('fit', 'birth', 'split', 'merge')")
    signs = pd.crosstab(history["batch"], np.where(history["event"] == "merge", "-", "+"))
    counts = signs.reindex(model.batches_["batch"], fill_value=0).to_dict("records")
    return [" ".join(f"{sign}{count}" for sign, count in row.items() if count) for row in counts]
