"""The matplotlib figures. Matplotlib is imported only once new axes are needed."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from subspan import explain
from subspan.arrays import dense
from subspan.errors import InputError
from subspan.explain.samples import placed_samples
from subspan.explain.sampling import last_input
from subspan.plot.marks import (
    BATCH_COLORS,
    INK,
    cluster_changes,
    color,
    convergence_curves,
    label_places,
    shape,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = {
    "circle": "o",
    "square": "s",
    "diamond": "D",
    "triangle-up": "^",
    "cross": "P",
    "x": "X",
    "star": "*",
}
_MOST_PATTERNS = 15
_MOST_AFFINITY_ROWS = 1000


def sample_map(
    model: Any, X: Any, ax: "Axes | None" = None, *, mask: Any = None, cohort: Any = None
) -> "Axes":
    """The samples of the model's last call, placed by `explain.sample_map`; earlier ones are pale."""
    points = explain.sample_map(model, X, mask=mask, cohort=cohort)
    ax = _axes(ax, xticks=[], yticks=[])
    size = np.clip(8000 / max(len(points), 1), 5, 30)
    for (cluster, is_earlier), group in points.groupby(["cluster", "earlier"]):
        marker, alpha = _MARKERS[shape(cluster)], 0.3 if is_earlier else 1
        label = None if is_earlier else str(cluster)
        ax.scatter(
            group["x"], group["y"], size, color(cluster), marker=marker, alpha=alpha, lw=0, label=label
        )
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.75, "linewidth": 0}
    for cluster, x, y in label_places(points).itertuples(index=False):
        ax.text(x, y, str(cluster), ha="center", va="center", fontweight="bold", fontsize="small", bbox=box)
    ax.spines[:].set_visible(False)
    return ax


def missing_views(X: Any, ax: "Axes | None" = None, *, mask: Any = None) -> "Axes":
    """The most common combinations of views, a row each, filled where the view is present."""
    patterns = explain.missing_patterns(X, mask=mask)
    shown = patterns.head(_MOST_PATTERNS)
    of = "" if len(shown) == len(patterns) else f" ({len(shown)} of {len(patterns)} combinations)"
    ax = _axes(ax, xlabel="View (filled: present)", ylabel=f"Samples{of}")
    present = shown.index.to_frame().to_numpy(float)
    ax.pcolormesh(present, cmap="Blues", vmin=-0.1, vmax=1.3, edgecolors="white", linewidth=2)
    ax.set_xticks(
        np.arange(present.shape[1]) + 0.5, [str(name) for name in shown.index.names], parse_math=False
    )
    ax.set_yticks(np.arange(len(shown)) + 0.5, [f"{count:,}" for count in shown])
    ax.set_ylim(len(shown), 0)
    ax.spines[:].set_visible(False)
    return ax


def affinity(model: Any, X: Any, ax: "Axes | None" = None, *, mask: Any = None, cohort: Any = None) -> "Axes":
    """Similarities of about 1,000 samples at most, ordered by cluster: clear clusters are dark blocks."""
    samples, points = placed_samples(model, last_input(model, X, mask), cohort, _MOST_AFFINITY_ROWS)
    order = np.lexsort((-samples["confidence"], samples["cluster"]))
    rows = samples.index.to_numpy()[order]
    matrix = np.maximum(points[order] @ points[order].T, 0)
    if hasattr(model, "affinity_"):
        matrix = dense(model.affinity_[rows][:, rows])
    np.fill_diagonal(matrix, 0)
    ax = _axes(ax, xlabel="Samples, by cluster", ylabel="Samples, by cluster")
    ax.imshow(matrix, cmap="Blues", vmin=0, vmax=np.quantile(matrix, 0.995) or None)
    sizes = samples["cluster"].value_counts().sort_index()
    ticks = (sizes.cumsum() - (sizes + 1) / 2).iloc[:: -(-len(sizes) // 20)]
    ax.set_xticks(ticks, ticks.index)
    ax.set_yticks(ticks, ticks.index)
    return ax


def k_evidence(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The score of each number of clusters that the fit considered, with its choice marked."""
    table = _recorded(
        model, "k_evidence_", "Only a fit with n_clusters='auto' weighs the number of clusters."
    )
    ax = _axes(ax, xlabel="Number of clusters", ylabel="Score", counts=True)
    ax.plot(table["n_clusters"], table["score"], ".-", color=INK)
    chosen = table[table["chosen"]]
    ax.plot(chosen["n_clusters"], chosen["score"], "o", color=color(1), markersize=10, label="chosen")
    ax.legend(frameon=False)
    return ax


def convergence(model: Any, ax: "Axes | None" = None) -> "Axes":
    """`GMPMVC`'s residuals or `JSSC`'s losses, step by step."""
    curves = convergence_curves(model)
    if curves.empty:
        raise InputError("Only a fitted GMPMVC or JSSC records its convergence.")
    ax = _axes(ax, xlabel=curves.index.name, ylabel=curves.columns.name, yscale="log", counts=True)
    for number, (name, curve) in enumerate(curves.items()):
        ax.plot(curve.index, curve, color=color(number), label=name)
    ax.legend(frameon=False)
    return ax


def timeline(model: Any, ax: "Axes | None" = None) -> "Axes":
    """Each batch's rows, as known, new or doubtful, under the clusters that it added or merged."""
    batches = _recorded(model, "batches_", "Only SubspaceClustering records its batches.")
    ax = _axes(ax, xlabel="Batch (0 is the first fit)", ylabel="Rows", counts=True)
    bottom = np.zeros(len(batches))
    for kind, fill in BATCH_COLORS.items():
        ax.bar(batches["batch"], batches[kind], bottom=bottom, color=fill, label=kind)
        bottom += batches[kind].to_numpy()
    for batch, top, change in zip(batches["batch"], bottom, cluster_changes(model), strict=True):
        ax.annotate(change, (batch, top), (0, 2), textcoords="offset points", ha="center", fontsize="small")
    ax.margins(y=0.1)
    ax.legend(frameon=False)
    return ax


def _recorded(model: Any, name: str, otherwise: str) -> pd.DataFrame:
    check_is_fitted(model)
    if not len(table := getattr(model, name, pd.DataFrame())):
        raise InputError(otherwise)
    return table


def _axes(ax: "Axes | None", counts: bool = False, **settings: Any) -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(**settings)
    ax.spines[["top", "right"]].set_visible(False)
    if counts:
        ax.locator_params("x", integer=True, min_n_ticks=1)
    return ax
