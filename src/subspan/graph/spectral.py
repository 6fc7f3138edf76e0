"""The leading eigenvectors of a graph, and k-means on them."""

import numpy as np
from scipy import linalg, sparse

from subspan.arrays import Array, Sparse, one_hot, squared_norms, unit_rows

_DENSE_NODES = 200
_ROUNDS, _DEGREE = 4, 10


def degrees(graph: Sparse) -> Array:
    """Each node's total weight, kept above zero so that lone nodes need no special case."""
    weights = np.asarray(graph.sum(axis=1)).ravel()
    return np.maximum(weights, 1e-6 * weights.mean() + 1e-12)


def eigenvectors(graph: Sparse, count: int, seed: int = 0) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of D^-1/2 W D^-1/2, largest first, and their (n, count) vectors.

    Chebyshev-filtered subspace iteration: unlike Lanczos, it finds every copy of a repeated
    eigenvalue, which a graph in several pieces has, and its cost is known in advance.
    """
    n = graph.shape[0]
    scale = sparse.diags_array(degrees(graph) ** -0.5)
    walk = sparse.csr_array(scale @ graph @ scale, dtype=np.float32)
    width = count + max(6, count // 5)
    if n <= max(_DENSE_NODES, 3 * width):
        values, vectors = np.linalg.eigh(walk.toarray())
        return values[::-1][:count], vectors[:, ::-1][:, :count]
    basis, edge = np.random.default_rng(seed).standard_normal((n, width), np.float32), 0.6
    for _ in range(_ROUNDS):
        basis = _damped(walk, basis, edge).astype(np.float64)
        gram = basis.T @ basis
        gram += 1e-12 * np.trace(gram) * np.eye(width)
        values, rotation = linalg.eigh(basis.T @ (walk @ basis.astype(np.float32)), gram, check_finite=False)
        basis = (basis @ rotation).astype(np.float32)
        edge = float(np.clip(values[0], 0, 0.99))
    return values[::-1][:count], basis[:, ::-1][:, :count]


def eigengaps(graph: Sparse, most: int, seed: int = 0) -> Array:
    """At [k], for k up to `most`, how much harder the next few cuts are than the first k; 0 for noise."""
    gaps, n = np.zeros(max(most, 2) + 1), graph.shape[0]
    if n >= 4:
        leaks = 1 - eigenvectors(graph, min(int(1.3 * len(gaps)), n), seed)[0]
        for k in range(2, min(len(gaps), len(leaks))):
            first, next_few = leaks[1:k].mean(), leaks[k : k + max(1, int(0.3 * k))].mean()
            gaps[k] = max(next_few - first, 0) / (first + 0.02)
    gaps[1] = gaps[2]
    return gaps


def _damped(walk: Sparse, basis: Array, edge: float) -> Array:
    """The basis times the Chebyshev polynomial that is small on [-1, edge] and grows fastest above it."""
    centre, radius = (edge - 1) / 2, (edge + 1) / 2
    # Growth beyond a thousandfold would lose the weaker vectors to float32 rounding.
    degree = min(2 * _DEGREE, int(7.5 / np.arccosh((1 - centre) / radius)))
    doubled = sparse.csr_array(
        (walk - centre * sparse.eye_array(walk.shape[0])) * (2 / radius), dtype=np.float32
    )
    before, now = basis, doubled @ basis / 2
    for _ in range(degree - 1):
        after = doubled @ now
        after -= before
        before, now = now, after
    return now


def spectral_labels(vectors: Array) -> Array:
    """As many clusters as there are eigenvectors, or fewer: k-means from a pivoted-QR start."""
    points = unit_rows(vectors)
    pivots = linalg.qr(vectors.T, mode="r", pivoting=True, check_finite=False)[1][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return lloyd(points, np.abs(vectors @ (left @ right)).argmax(axis=1))


def lloyd(points: Array, labels: Array, max_rounds: int = 15) -> Array:
    """k-means from given labels. Clusters that empty are dropped, and the rest renumbered."""
    for _ in range(max_rounds):
        labels = renumbered(labels)
        centres = (one_hot(labels).T @ points) / np.bincount(labels).astype(points.dtype)[:, None]
        before, labels = labels, (points @ centres.T - squared_norms(centres) / 2).argmax(axis=1)
        if np.array_equal(before, labels):
            break
    return renumbered(labels)


def renumbered(labels: Array) -> Array:
    """The same partition with labels that run from 0 without a gap."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
