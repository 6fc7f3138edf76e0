"""JSSC's head under study: the eta grid, whose corners are the ablation; convergence curves; t-SNE maps."""

from itertools import product

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from benchmarks.common import result_path, show
from subspan import plot
from subspan.jssc.descent import Session
from subspan.jssc.discovery import discover, first_of_each
from subspan.jssc.head import initial_head, probabilities, train_head
from subspan.metrics import correct_rows

ETAS = (0, 0.5, 1)


def study(name, before, after, rows, truth):
    """Retrain the head of an update, from the clustering that the product starts it with and from noise."""
    points, old = after.transform(rows), before.labels_
    n_old, n_new = len(old), after.n_clusters_ - before.n_clusters_
    known = old[remembered := first_of_each(old)]
    training = np.concatenate([points[:n_old][remembered], points[n_old:]])
    labels, _ = discover(training, known, n_new, 0)
    warm = initial_head(training, labels, after.subspace_dim)
    cold = warm.copy()
    cold[-n_new:] = np.random.default_rng(0).normal(0, points.shape[1] ** -0.5, cold[-n_new:].shape)
    starts = {
        "clustering": (warm, np.bincount(labels) / len(labels)),
        "noise": (cold, np.full(len(cold), 1 / len(cold))),
    }

    def accuracies(start, etas, epochs):
        head, prior = starts[start]
        head = train_head(head, training, known, prior, etas, epochs, Session(torch.device("cpu"), 0))
        right = correct_rows(truth, probabilities(head, points).argmax(axis=1))
        return {"old": right[:n_old].mean(), "new": right[n_old:].mean(), "all": right.mean()}

    grid = {
        start: pd.DataFrame(
            {etas: accuracies(start, etas, after.head_epochs) for etas in product(ETAS, ETAS)}
        ).T
        for start in starts
    }
    show(
        f"{name}: ACC by the head's start, first draw", pd.concat(grid, axis=1).rename_axis(["eta1", "eta2"])
    )

    figure = Figure((16, 4), layout="constrained")
    first, *others = figure.subplots(1, 3)
    plot.convergence(after, ax=first).legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for ax, start in zip(others, starts, strict=True):
        curves = pd.DataFrame({epochs: accuracies(start, (1, 1), epochs) for epochs in (0, 2, 5, 10, 20)}).T
        curves.plot(
            ax=ax,
            marker="o",
            title=f"Head started from {start}",
            xlabel="Epoch",
            ylabel="ACC",
            ylim=(0, 1.02),
        )
    figure.savefig(result_path(f"jssc_{name}_convergence.png"))
    if name == "coil20":
        maps(before, after, rows, truth)


def maps(before, after, rows, truth):
    """t-SNE of the pixels, of the old rows as training goes, and of all rows after the update."""
    old = rows[: len(before.labels_)]
    panels = {"Pixels, all rows": rows.reshape(len(rows), -1).astype(float)}
    for epochs in (0, 5):
        shorter = type(before)(**before.get_params() | {"epochs": epochs})
        panels[f"Old rows, {epochs} joint epochs"] = shorter.fit_transform(old)
    panels |= {
        "Old rows, trained": before.transform(old),
        "After the update; new rows ringed": after.transform(rows),
    }
    figure = Figure((4 * len(panels), 4), layout="constrained")
    for ax, (title, points) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        rings = np.where(np.arange(len(points)) < len(old), 0, 0.3)
        ax.scatter(
            *TSNE(max_iter=500, random_state=0).fit_transform(points).T,
            12,
            truth[: len(points)],
            cmap="tab20",
            vmin=truth.min(),
            vmax=truth.max(),
            edgecolors="black",
            linewidths=rings,
        )
        ax.set(title=title, xticks=[], yticks=[])
    figure.savefig(result_path("jssc_coil20_tsne.png"))
