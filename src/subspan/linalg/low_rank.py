"""The leading principal axes of a dense or sparse matrix."""

import numpy as np

from subspan.arrays import Array, Matrix, dense, squared_norms


def principal_axes(
    rows: Matrix, rank: int, centre: Array | None = None, seed: int = 0, rounds: int = 2
) -> tuple[Array, Array, float]:
    """Up to `rank` axes of `rows - centre`, which is never formed; axes without variance are left out.

    Returns
    -------
    axes : array of shape (d, r)
    variances : array of shape (r,)
        The mean square along each axis, largest first.
    total : float
        The mean squared length of the centred rows.
    """
    n, d = rows.shape
    centre = np.zeros(d, np.float32) if centre is None else centre

    def times(right: Array) -> Array:
        return rows @ right - centre @ right

    def transposed_times(left: Array) -> Array:
        return rows.T @ left - np.outer(centre, left.sum(axis=0))

    width = rank + rank // 8 + 4
    if d <= 2 * width and d <= 2 * n:
        span = np.eye(d, dtype=np.float32)
        scores = dense(rows) - centre
    else:
        start = np.eye(n) if n <= width else np.random.default_rng(seed).standard_normal((n, width))
        span = _orthonormal(transposed_times(start.astype(np.float32)))
        for _ in range(rounds * (n > width)):
            span = _orthonormal(transposed_times(times(span)))
        scores = times(span)
    variances, rotation = np.linalg.eigh((scores.T @ scores).astype(np.float64) / n)
    kept = np.flatnonzero(variances > 1e-7 * variances.max(initial=0) + 1e-25)[::-1][:rank]
    total = (squared_norms(rows) - 2 * (rows @ centre)).mean(dtype=np.float64) + centre @ centre
    return span @ rotation[:, kept].astype(np.float32), variances[kept], float(total)


def _orthonormal(columns: Array) -> Array:
    """An orthonormal basis of the columns' span, through their Gram matrix, which is faster than QR."""
    wide = columns.astype(np.float64)
    values, vectors = np.linalg.eigh(wide.T @ wide)
    kept = values > 1e-13 * values.max(initial=0)
    return (wide @ (vectors[:, kept] / np.sqrt(values[kept]))).astype(np.float32)
