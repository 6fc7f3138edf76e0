"""Each row's most similar rows, and the graph that they make."""

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.blocks import map_blocks, row_blocks


def largest(scores: Array, count: int) -> tuple[Array, Array]:
    """The columns and values of each row's `count` largest scores, largest first."""
    columns = np.argpartition(scores, -count, axis=1)[:, -count:]
    values = np.take_along_axis(scores, columns, axis=1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(values, order, axis=1)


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
