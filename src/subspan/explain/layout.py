"""Placing points in the plane so that neighbours stay together."""

import numpy as np

from subspan.arrays import Array
from subspan.graph.neighbors import nearest

_NEIGHBORS = 10
_PUSHES = 16
_STEPS = 200
# Keeps groups with no link to the rest from drifting away and shrinking the picture.
_GRAVITY = 0.01


def layout(points: Array) -> Array:
    """(n, 2) positions for unit-length rows, from their neighbour graph alone: labels play no part.

    Neighbours attract and random pairs repel, as in UMAP. Positions are complex numbers until the end.
    """
    n = len(points)
    if n < 3:
        return np.eye(n, 2)
    rng = np.random.default_rng(0)
    neighbors = nearest(points, _NEIGHBORS)[0].T
    places = _first_guess(points, neighbors, rng)
    pulls = 1.4 / np.arange(1, len(neighbors) + 1, dtype=np.float32)[:, None]
    others = rng.integers(n, size=(8, _PUSHES, n))
    for step, rate in enumerate(np.linspace(0.5, 0.01, _STEPS, dtype=np.float32)):
        near = places[neighbors] - places
        far = places - places[rng.permutation(n)][others[step % len(others)]]
        squares = far.real**2 + far.imag**2
        pull = (near * (pulls / (1 + near.real**2 + near.imag**2))).sum(axis=0)
        push = (far / ((0.05 + squares) * (1 + squares))).sum(axis=0)
        places += rate * (pull + push - _GRAVITY * places)
    return np.column_stack([places.real, places.imag])


def _first_guess(points: Array, neighbors: Array, rng: np.random.Generator) -> Array:
    """The two main axes, smoothed over the graph so that each group of neighbours starts in one piece."""
    centred = points - points.mean(axis=0)
    axes = rng.standard_normal((points.shape[1], 2))
    for _ in range(8):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    places = centred @ axes @ np.array([1, 1j])[: axes.shape[1]]
    for _ in range(30):
        places = (places + places[neighbors].mean(axis=0)) / 2
    jitter = rng.standard_normal((len(points), 2)) @ np.array([1, 1j])
    return (5 * places / (places.std() or 1) + 0.05 * jitter).astype(np.complex64)
