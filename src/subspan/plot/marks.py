"""What the figures and the report's charts share: colours, shapes, labels and curves."""

from typing import Any

import numpy as np
import pandas as pd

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

INK = "#334155"
BATCH_COLORS = {"known": "#A8B5C4", "new": INK, "doubtful": "#DDAA33"}


def color(cluster: Any) -> str:
    """A cluster's colour, which depends on its id alone and so stays with it across updates."""
    return _COLORS[int(cluster) % len(_COLORS)]


def shape(cluster: Any) -> str:
    """The marker that tells apart clusters of one colour."""
    return _SHAPES[int(cluster) // len(_COLORS) % len(_SHAPES)]


def label_places(points: pd.DataFrame) -> pd.DataFrame:
    """For each cluster the member nearest its median, which lies on the cluster even if that is in pieces."""
    offsets = points[["x", "y"]] - points.groupby("cluster")[["x", "y"]].transform("median")
    ranked = points.iloc[np.argsort(offsets.abs().sum(axis=1).to_numpy())]
    return ranked.drop_duplicates("cluster")[["cluster", "x", "y"]]


def convergence_curves(model: Any) -> pd.DataFrame:
    """A column for each quantity that the model's solver tracked; empty if it tracked none."""
    for name, step, value in [("residuals_", "Iteration", "Residual"), ("loss_history_", "Epoch", "Loss")]:
        if hasattr(model, name):
            curves = pd.DataFrame({key: pd.Series(curve) for key, curve in getattr(model, name).items()})
            # Zeros and rounding errors would stretch a logarithmic axis until nothing else shows.
            curves = curves.where(curves > 1e-10 * curves.max().max())
            return curves.set_axis(curves.index + 1).rename_axis(index=step, columns=value)
    return pd.DataFrame()


def cluster_changes(model: Any) -> list[str]:
    """For each batch, how many clusters it added and merged away, such as "+2 -1"."""
    history = model.history_
    signs = pd.crosstab(history["batch"], np.where(history["event"] == "merge", "-", "+"))
    counts = signs.reindex(model.batches_["batch"], fill_value=0).to_dict("records")
    return [" ".join(f"{sign}{count}" for sign, count in row.items() if count) for row in counts]
