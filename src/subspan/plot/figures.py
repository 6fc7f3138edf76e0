"""Figures of a model and its data."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from subspan import explain
from subspan.arrays import dense
from subspan.errors import InputError
from subspan.explain.samples import last_labels, placed_samples
from subspan.explain.sampling import last_input
from subspan.plot import tables
from subspan.plot.axes import LABEL_BOX, prepared
from subspan.plot.flow import flow, level_in_use
from subspan.plot.marks import (
    BATCH_COLORS,
    COUNT_TICKS,
    INK,
    cluster_changes,
    color,
    convergence_curves,
    recorded,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_AFFINITY_ROWS = 1000


def sample_map(
    model: Any, X: Any, ax: "Axes | None" = None, *, mask: Any = None, cohort: Any = None
) -> "Axes":
    """The samples of the model's last call, placed by `explain.sample_map`; earlier ones are pale."""
    return tables.map_of(
        explain.sample_map(model, X, mask=mask, cohort=cohort), ax, names=model.cluster_names_
    )


def missing_views(X: Any, ax: "Axes | None" = None, *, mask: Any = None) -> "Axes":
    """The most common combinations of views, a row each, filled where the view is present."""
    patterns = explain.missing_patterns(X, mask=mask)
    return tables.patterns_of(patterns.index.to_frame(index=False), patterns.to_numpy(), ax)


def affinity(model: Any, X: Any, ax: "Axes | None" = None, *, mask: Any = None, cohort: Any = None) -> "Axes":
    """Similarities of about 1,000 samples at most, ordered by cluster: clear clusters are dark blocks."""
    views = last_input(model, X, mask)
    samples, points = placed_samples(model, views, last_labels(model), cohort, _MOST_AFFINITY_ROWS)
    order = np.lexsort((-samples["confidence"], samples["cluster"]))
    rows = samples.index.to_numpy()[order]
    matrix = np.maximum(points[order] @ points[order].T, 0)
    if model.offers("affinity_"):
        matrix = dense(model.affinity_[rows][:, rows])
    np.fill_diagonal(matrix, 0)
    ax = prepared(ax, xlabel="Samples, by cluster", ylabel="Samples, by cluster")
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
    ax = prepared(ax, xlabel="Number of clusters", ylabel="Score", xscale="log")
    ticks = [tick for tick in COUNT_TICKS if tick <= table["n_clusters"].max()]
    ax.set_xticks(ticks, map(str, ticks))
    ax.minorticks_off()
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
    ax = prepared(ax, xlabel=curves.index.name, ylabel=curves.columns.name, yscale="log", counts=True)
    for number, (name, curve) in enumerate(curves.items()):
        ax.plot(curve.index, curve, color=color(number), label=name)
    ax.legend(frameon=False)
    return ax


def timeline(model: Any, ax: "Axes | None" = None) -> "Axes":
    """Each batch's rows, as known, new or doubtful, under the clusters that it added or merged."""
    batches = _recorded(model, "batches_", "Only a model that takes batches records them.")
    ax = prepared(ax, xlabel="Batch (0 is the first fit)", ylabel="Rows", counts=True)
    bottom = np.zeros(len(batches))
    for kind, fill in BATCH_COLORS.items():
        ax.bar(batches["batch"], batches[kind], bottom=bottom, color=fill, label=kind)
        bottom += batches[kind].to_numpy()
    for batch, top, change in zip(batches["batch"], bottom, cluster_changes(model), strict=True):
        ax.annotate(change, (batch, top), (0, 2), textcoords="offset points", ha="center", fontsize="small")
    ax.margins(y=0.1)
    ax.legend(frameon=False)
    return ax


def levels(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The clusters of each of `model.levels_` in a row, with bands that show how they divide."""
    if (splits := explain.levels(model)).empty:
        raise InputError("The model has one level. A fit with n_clusters='auto' may find several.")
    nodes, bands = flow(splits, in_use := level_in_use(model))
    ax = prepared(ax, xticks=[], xlim=(0, 1))
    along = np.linspace(0, 1, 20)
    eased = along**2 * (3 - 2 * along)
    for row, top, bottom, width, fill in bands.itertuples(index=False):
        left = top + (bottom - top) * eased
        ax.fill_betweenx(row + 0.12 + 0.76 * along, left, left + width, color=fill, alpha=0.3, linewidth=0)
    ax.barh(nodes["row"], nodes["width"], 0.24, nodes["left"], color=nodes["fill"])
    for node in nodes[nodes["width"] > 0.025].to_dict("records"):
        place = node["left"] + node["width"] / 2, node["row"]
        ax.text(*place, node["cluster"], ha="center", va="center", fontsize="small", bbox=LABEL_BOX)
    counts = sorted(model.levels_)
    ax.set_yticks(range(len(counts)), [f"{k} clusters" + "\n(in use)" * (k == in_use) for k in counts])
    ax.set_ylim(len(counts) - 0.8, -0.2)
    ax.spines[:].set_visible(False)
    return ax


def _recorded(model: Any, name: str, otherwise: str) -> pd.DataFrame:
    check_is_fitted(model)
    if (table := recorded(model, name)).empty:
        raise InputError(otherwise)
    return table
