"""Each row's most similar rows, and the graph that they make."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse, one_hot, unit_rows
from subspan.blocks import map_blocks, row_blocks

_FOLD = 16
_EXACT_POINTS = 6000
_LISTINGS = 8
_SEARCHED_AGAIN = 12
"""After an approximate search, one row in this many gets an exact one."""


def largest(scores: Array, count: int) -> tuple[Array, Array]:
    """The columns and values of each row's `count` largest scores, largest first."""
    n, width = scores.shape
    rows, groups = np.arange(n)[:, None], width // _FOLD
    if groups < 3 * count:
        return _selected(scores, count)
    # A maximum is far cheaper than a selection, and the best scores lie in the groups with the best maxima.
    peaks = scores[:, : groups * _FOLD].reshape(n, _FOLD, groups).max(axis=1)
    best = np.argpartition(peaks, -count, axis=1)[:, -count:]
    members = (best[:, :, None] + groups * np.arange(_FOLD)).reshape(n, count * _FOLD)
    spare = np.broadcast_to(np.arange(groups * _FOLD, width), (n, width % _FOLD))
    candidates = np.hstack([members, spare])
    top, values = _selected(np.take(scores, candidates + width * rows), count)
    return candidates[rows, top], values


def _selected(scores: Array, count: int) -> tuple[Array, Array]:
    rows = np.arange(len(scores))[:, None]
    if count == 1:
        top = scores.argmax(axis=1, keepdims=True)
    elif count >= scores.shape[1]:
        top = np.argsort(-scores, axis=1)
    else:
        top = np.argpartition(scores, -count, axis=1)[:, -count:]
        top = top[rows, np.argsort(-scores[rows, top], axis=1)]
    return top, scores[rows, top]


def nearest(
    points: Array,
    count: int,
    queries: Array | None = None,
    absolute: bool = False,
    others: bool = False,
    parts: Sequence[slice] = (),
) -> tuple[Array, Array]:
    """For each query, the `count` points of largest inner product, and those products.

    Without queries, each point's neighbours among the others; `others` likewise keeps query i from point i.
    `absolute` ignores the products' sign; with `parts`, groups of columns, it adds up each group's
    squared product. A search of many points among themselves is approximate.
    """
    asked, others = (points, True) if queries is None else (queries, others)
    count = min(count, len(points) - others)
    tasks: Sequence[tuple[Array, Array | None]]
    approximate = others and len(points) > _EXACT_POINTS
    if approximate:
        tasks = _cells(
            points, asked, count, partial(nearest, absolute=absolute, parts=parts), 0 if absolute else 2
        )
    else:
        tasks = [
            (np.arange(len(asked))[block], None) for block in row_blocks(len(asked), max(len(points), 1000))
        ]
    found, values = np.empty((len(asked), count), np.intp), np.empty((len(asked), count), points.dtype)

    def search(task: tuple[Array, Array | None]) -> None:
        rows, among = task
        scores = _similarity(asked[rows], points if among is None else points[among], absolute, parts)
        if others:
            own = rows if among is None else np.searchsorted(among, rows).clip(max=len(among) - 1)
            there = np.flatnonzero(rows == (own if among is None else among[own]))
            scores[there, own[there]] = -np.inf
        columns, values[rows] = largest(scores, count)
        found[rows] = columns if among is None else among[columns]

    if count:
        list(map_blocks(search, tasks))
    if count and approximate:
        # A row of a small cluster may fall in a cell with none of its kind, and then has poor matches.
        poorest = np.argsort(values.sum(axis=1), kind="stable")[: len(asked) // _SEARCHED_AGAIN]
        list(map_blocks(search, [(poorest[block], None) for block in row_blocks(len(poorest), len(points))]))
    return found, values


def _similarity(queries: Array, points: Array, absolute: bool, parts: Sequence[slice]) -> Array:
    if absolute and parts:
        return reduce(np.add, (np.square(queries[:, part] @ points[:, part].T) for part in parts))
    scores = queries @ points.T
    return np.abs(scores, out=scores) if absolute else scores


def _cells(
    points: Array, queries: Array, count: int, closest: Callable[..., tuple[Array, Array]], rounds: int
) -> list[tuple[Array, Array | None]]:
    """An inverted file: a query searches its nearest cell alone, and a point is listed in several."""
    n_cells = int(np.sqrt(len(points)))
    sample = points[:: max(1, len(points) // (30 * n_cells))]
    centres = sample[:: len(sample) // n_cells][:n_cells]
    for _ in range(rounds):
        centres = unit_rows(one_hot((sample @ centres.T).argmax(axis=1), n_cells).T @ sample)
    homes = one_hot(closest(centres, 1, queries)[0][:, 0], n_cells).T.tocsr()
    listed = closest(centres, _LISTINGS, points)[0]
    members = directed_graph(listed, np.ones(1), n_cells).T.tocsr()
    tasks = []
    for cell in range(n_cells):
        rows, among = (part.indices[part.indptr[cell] : part.indptr[cell + 1]] for part in (homes, members))
        enough = len(among) > count
        for block in row_blocks(len(rows), len(among) if enough else len(points)):
            tasks.append((rows[block], among if enough else None))
    return [task for task in tasks if len(task[0])]


def directed_graph(neighbors: Array, weights: Array, n_targets: int) -> Sparse:
    """The (n, n_targets) matrix with an edge from each row to its (n, m) neighbours; `weights` broadcast."""
    n, count = neighbors.shape
    data = np.broadcast_to(weights, neighbors.shape).astype(np.float32).ravel()
    return sparse.csr_array((data, neighbors.flatten(), count * np.arange(n + 1)), shape=(n, n_targets))


def neighbor_graph(neighbors: Array, weights: Array) -> Sparse:
    """The symmetric graph of each row's edges to its neighbours."""
    directed = directed_graph(neighbors, weights, len(neighbors))
    return (directed + directed.T).tocsr()


def by_rank(count: int, softness: float = 2.0) -> Array:
    """Edge weights that fall with a neighbour's rank and add up to one."""
    weights = 1 / (np.arange(count) + softness)
    return weights / weights.sum()
