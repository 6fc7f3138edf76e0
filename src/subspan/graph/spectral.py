"""The leading eigenvectors of a graph."""

import numpy as np
from scipy import linalg, sparse

from subspan.arrays import Array, Sparse

_DENSE_NODES = 200
_ROUNDS, _DEGREE = 3, 10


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


def renumbered(labels: Array) -> Array:
    """The same partition with labels that run from 0 without a gap."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
