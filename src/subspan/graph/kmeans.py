"""k-means on a few columns, without the start-up cost that the library's has on small inputs."""

import numpy as np

from subspan.arrays import Array, one_hot, squared_norms
from subspan.graph.spectral import renumbered

_MOST_ROUNDS = 20


def kmeans(points: Array, k: int, seed: int = 0, weights: Array | None = None, starts: int = 2) -> Array:
    """The best of a few runs from greedy k-means++. Where points coincide, clusters may be fewer."""
    points, rng = np.ascontiguousarray(points, np.float32), np.random.default_rng(seed)
    weights = np.ones(len(points), np.float32) if weights is None else weights.astype(np.float32)
    runs = [_lloyd(points, weights, _seeded(points, weights, k, rng)) for _ in range(starts)]
    return max(runs, key=lambda run: run[1])[0]


def _seeded(points: Array, weights: Array, k: int, rng: np.random.Generator) -> Array:
    lengths, labels = squared_norms(points), np.zeros(len(points), np.intp)
    nearest, odds = np.full(len(points), np.inf, np.float32), weights
    for label in range(k):
        bounds = np.cumsum(odds, dtype=np.float64)
        tried = np.searchsorted(bounds, rng.random(3 + int(np.log(k)) if label else 1) * bounds[-1])
        distances = np.minimum(np.abs(lengths + lengths[tried, None] - 2 * points[tried] @ points.T), nearest)
        distances = distances[(distances @ weights).argmin()]
        labels[distances < nearest] = label
        nearest, odds = distances, distances * weights
    return labels


def _lloyd(points: Array, weights: Array, labels: Array) -> tuple[Array, float]:
    """The labels, and the sum of squares that their centres explain."""
    weighted = points * weights[:, None]
    for _ in range(_MOST_ROUNDS):
        labels = renumbered(labels)
        sizes = np.bincount(labels, weights).astype(np.float32)
        centres = (one_hot(labels).T @ weighted) / sizes[:, None]
        before, labels = labels, (points @ centres.T - squared_norms(centres) / 2).argmax(axis=1)
        if np.array_equal(before, labels):
            break
    return renumbered(labels), float(sizes @ squared_norms(centres))
