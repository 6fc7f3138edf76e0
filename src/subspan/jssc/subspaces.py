"""Linear algebra on codes: each cluster's axes, coding on the bases, and soft whitening."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from subspan.arrays import Array, unit_rows

_WHITENED_WIDTH = 200
_KNEE = 9
_L1_STEPS = 200


def cluster_axes(points: Array, labels: Array, rank: int) -> tuple[Array, Array]:
    """Each cluster's (k, r, d) leading directions and their (k, r) energies; zeros where it has too few."""
    axes = np.zeros((labels.max() + 1, rank, points.shape[1]), np.float32)
    energies = np.zeros(axes.shape[:2], np.float32)
    for label in np.unique(labels):
        _, values, vectors = randomized_svd(points[labels == label], rank, n_iter=2, random_state=0)
        axes[label, : len(values)], energies[label, : len(values)] = vectors, values**2
    return axes, energies


def coefficients(codes: Array, vectors: Array, norm: str, penalty: float) -> Array:
    """The z that minimise ||h - Bz||^2 / 2 + penalty (||z||_1 or ||z||^2 / 2), where B = vectors'."""
    gram, targets = vectors.astype(np.float64) @ vectors.T, codes @ vectors.T
    # For l1 this is ADMM with a fixed number of steps, so a row's result does not depend on its company.
    weight = penalty if norm == "l2" else 10 * penalty
    inverse = np.linalg.inv(gram + weight * np.eye(len(gram))).astype(np.float32)
    ridge = targets @ inverse
    if norm == "l2":
        return ridge
    sparse, dual = np.zeros_like(ridge), np.zeros_like(ridge)
    for _ in range(_L1_STEPS):
        shifted = ridge + weight * (sparse - dual) @ inverse + dual
        dual = shifted.clip(-penalty / weight, penalty / weight)
        sparse = shifted - dual
    return sparse


def features(codes: Array, bases: Array, norm: str, penalty: float) -> Array:
    """[z, h - Bz]: the residual holds whatever a new class has that the old subspaces lack."""
    vectors = bases.reshape(-1, bases.shape[2])
    z = coefficients(codes, vectors, norm, penalty)
    return np.hstack([z, codes - z @ vectors])


def whitening(points: Array, seed: int) -> Array:
    """Axes A such that (xA)(yA)' = x (X'X + gamma I)^-1 y', the weight of y when X expresses x by ridge.

    gamma is the energy of the tenth axis. No n x n matrix is formed.
    """
    _, values, vectors = randomized_svd(points, _WHITENED_WIDTH, n_iter=2, random_state=seed)
    energies = values**2
    gamma = max(energies[min(_KNEE, len(energies) - 1)], 1e-3 * energies[0], 1e-12)
    return np.ascontiguousarray(vectors.T / np.sqrt(energies + gamma), np.float32)


def whitened(points: Array, axes: Array) -> Array:
    return unit_rows(points @ axes)
