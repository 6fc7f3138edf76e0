"""Array type names, and the few operations that dense and sparse matrices spell differently."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any
"""A `scipy.sparse.csr_array`."""
Matrix: TypeAlias = Any
"""An `Array` or a `Sparse`."""


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """Matrices one below the other; sparse if any of them is."""
    if any(sparse.issparse(part) for part in parts):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def squared_norms(matrix: Matrix) -> Array:
    """The squared length of each row."""
    if sparse.issparse(matrix):
        return np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel()
    return np.einsum("...j,...j->...", matrix, matrix)


def scale_rows(matrix: Matrix, factors: Array) -> Matrix:
    if not sparse.issparse(matrix):
        return matrix * factors[:, None]
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row scaled to length one; rows of zeros stay as they are."""
    norms = np.sqrt(squared_norms(matrix))
    return scale_rows(matrix, 1 / np.where(norms > 0, norms, 1))


def one_hot(labels: Array, n_labels: int | None = None) -> Sparse:
    """The (n, n_labels) indicator of labels that run from 0."""
    n = len(labels)
    width = int(labels.max(initial=-1)) + 1 if n_labels is None else n_labels
    return sparse.csr_array((np.ones(n, np.float32), labels, np.arange(n + 1)), shape=(n, width))


def by_size(labels: Array, weights: Array | None = None) -> Array:
    """The same partition numbered from 0, the largest cluster first; ties go to the earlier row."""
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.lexsort((firsts, -np.bincount(places, weights))))[places]
