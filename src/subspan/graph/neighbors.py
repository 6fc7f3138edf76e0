"""Each row's most similar rows, and the graph that they make."""

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.blocks import map_blocks, row_blocks


_FOLD = 16


def largest(scores: Array, count: int) -> tuple[Array, Array]:
    """The columns and values of each row's `count` largest scores, largest first."""
    n, width = scores.shape
    rows, groups = np.arange(n)[:, None], width // _FOLD
    if groups < 3 * count:
        columns = np.argsort(-scores, axis=1)[:, :count]
        return columns, scores[rows, columns]
    # A maximum is far cheaper than a selection, and the best scores lie in the groups with the best maxima.
    peaks = scores[:, : groups * _FOLD].reshape(n, _FOLD, groups).max(axis=1)
    best = np.argpartition(peaks, -count, axis=1)[:, -count:]
    members = (best[:, :, None] + groups * np.arange(_FOLD)).reshape(n, count * _FOLD)
    spare = np.broadcast_to(np.arange(groups * _FOLD, width), (n, width % _FOLD))
    candidates = np.hstack([members, spare])
    values = np.take(scores, candidates + width * rows)
    top = np.argpartition(values, -count, axis=1)[:, -count:]
    top = top[rows, np.argsort(-values[rows, top], axis=1)]
    return candidates[rows, top], values[rows, top]


def nearest(
    points: Array, count: int, queries: Array | None = None, absolute: bool = False
) -> tuple[Array, Array]:
    """For each query, the `count` points of largest inner product, and those products.

    Without queries, each point's neighbours among the others. `absolute` ignores the products' sign.
    """
    asked = points if queries is None else queries
    count = min(count, len(points) - (queries is None))

    def search(block: slice) -> tuple[Array, Array]:
        scores = asked[block] @ points.T
        if absolute:
            np.abs(scores, out=scores)
        if queries is None:
            np.fill_diagonal(scores[:, block], -np.inf)
        return largest(scores, count)

    found, values = zip(*map_blocks(search, row_blocks(len(asked), len(points))), strict=True)
    return np.concatenate(found), np.concatenate(values)


def neighbor_graph(neighbors: Array, weights: Array) -> Sparse:
    """The symmetric graph with an edge from each row to its (n, m) neighbours; `weights` broadcast."""
    n, count = neighbors.shape
    data = np.broadcast_to(weights, neighbors.shape).astype(np.float32).ravel()
    directed = sparse.csr_array((data, neighbors.ravel(), count * np.arange(n + 1)), shape=(n, n))
    return (directed + directed.T).tocsr()
