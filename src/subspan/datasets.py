"""Synthetic data, and the protocols by which benchmarks hide views and deal out batches."""

from collections.abc import Sequence

import numpy as np

from subspan.arrays import Array, dense
from subspan.errors import InputError


def make_subspaces(
    n_samples: int = 600,
    n_clusters: int = 5,
    *,
    widths: Sequence[int] = (64, 64, 64),
    dimension: int = 6,
    noise: float = 0.3,
    weights: Sequence[float] | None = None,
    random_state: int | None = 0,
) -> tuple[list[Array], Array]:
    """Complete float32 views of points near a union of subspaces, and each point's class.

    A row draws one standard normal code of `dimension` numbers, which all its views share. Each class
    has a standard normal basis per view. `weights` are the classes' relative frequencies.
    """
    rng = np.random.default_rng(random_state)
    shares = None if weights is None else np.divide(weights, np.sum(weights))
    labels = rng.choice(n_clusters, n_samples, p=shares)
    codes = rng.standard_normal((n_samples, dimension), np.float32)
    views = []
    for width in widths:
        bases = rng.standard_normal((n_clusters, dimension, width), np.float32)
        view = rng.standard_normal((n_samples, width), np.float32)
        view *= noise
        for label, basis in enumerate(bases):
            view[labels == label] += codes[labels == label] @ basis
        views.append(view)
    return views, labels


def make_blobs(
    n_samples: int = 300,
    n_clusters: int = 3,
    *,
    widths: Sequence[int] = (40, 30, 20),
    noise: float = 1.0,
    random_state: int | None = 0,
) -> tuple[list[Array], Array]:
    """Complete views of equal Gaussian clusters with standard normal centres, and each row's class."""
    rng = np.random.default_rng(random_state)
    labels = rng.permutation(n_samples) % n_clusters
    views = [
        rng.standard_normal((n_clusters, width))[labels] + noise * rng.standard_normal((n_samples, width))
        for width in widths
    ]
    return views, labels


def make_counts(
    n_samples: int = 300,
    n_clusters: int = 3,
    *,
    n_genes: int = 500,
    depth: float = 2000.0,
    random_state: int | None = 0,
) -> tuple[Array, Array]:
    """Sequencing counts whose depth varies about tenfold between samples, and each sample's class.

    Each class changes the level of a tenth of the genes.
    """
    rng = np.random.default_rng(random_state)
    labels = rng.permutation(n_samples) % n_clusters
    changes = rng.standard_normal((n_clusters, n_genes)) * (rng.random((n_clusters, n_genes)) < 0.1)
    levels = np.exp(1.5 * rng.standard_normal(n_genes) + changes)
    levels /= levels.sum(axis=1, keepdims=True)
    return rng.poisson(depth * rng.lognormal(0, 0.7, (n_samples, 1)) * levels[labels]), labels


def missing_view_plan(n_samples: int, n_views: int, rate: float, seed: int = 0) -> tuple[Array, Array]:
    """A shuffle of the rows, and an (n, V) mask over the shuffled rows that hides `rate` of the n V cells.

    Each sample keeps one view, drawn at random; the hidden cells are drawn from the rest.
    """
    rng = np.random.default_rng(seed)
    order = rng.permutation(n_samples)
    protected = rng.integers(n_views, size=n_samples)
    cells = np.flatnonzero(np.arange(n_views) != protected[:, None])
    n_hidden = round(rate * n_samples * n_views)
    if not 0 <= n_hidden <= len(cells):
        raise InputError(
            f"With {n_views} view(s) the rate must be from 0 to {1 - 1 / n_views:.3g}, not {rate}."
        )
    mask = np.ones((n_samples, n_views), bool)
    mask.flat[cells[rng.choice(len(cells), n_hidden, replace=False)]] = False
    return order, mask


def drop_views(
    views: Sequence[Array], labels: Array, rate: float, seed: int = 0
) -> tuple[list[Array], Array]:
    """Shuffled copies of the views with rows of NaN by `missing_view_plan`, and the labels in that order."""
    order, mask = missing_view_plan(len(labels), len(views), rate, seed)
    dropped = [
        dense(view[order]).astype(np.result_type(view.dtype, np.float32), copy=False) for view in views
    ]
    for view, observed in zip(dropped, mask.T, strict=True):
        view[~observed] = np.nan
    return dropped, np.asarray(labels)[order]


def split_classes(labels: Array, n_new: int, seed: int = 0) -> tuple[Array, Array]:
    """The shuffled rows of the old classes, and those of `n_new` classes drawn at random."""
    rng = np.random.default_rng(seed)
    new = rng.permutation(np.unique(labels))[:n_new]
    order = rng.permutation(len(labels))
    is_new = np.isin(labels[order], new)
    return order[~is_new], order[is_new]


def stream_batches(labels: Array, n_new: int, seed: int = 0) -> list[Array]:
    """The rows of a first fit and of five batches, each shuffled.

    The fit has half of each old class. Half of the `n_new` classes (rounded up) enter in batch 2 and the
    rest in batch 4, each with half its rows. A class's other rows are spread evenly over later batches.
    """
    rng = np.random.default_rng(seed)
    batch_of = np.empty(len(labels), int)
    for place, label in enumerate(rng.permutation(np.unique(labels))):
        first = 0 if place >= n_new else 2 if place < (n_new + 1) // 2 else 4
        rows = rng.permutation(np.flatnonzero(labels == label))
        half = len(rows) // 2
        batch_of[rows[:half]] = first
        batch_of[rows[half:]] = first + 1 + np.arange(len(rows) - half) % (5 - first)
    return [rng.permutation(np.flatnonzero(batch_of == batch)) for batch in range(6)]
