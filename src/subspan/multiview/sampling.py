"""Which rows of a large input to learn from: the lowest hashes, plus small clusters that those missed."""

import numpy as np

from subspan.arrays import Array
from subspan.graph.neighbors import nearest
from subspan.multiview.points import Points
from subspan.views import Views, distinct_rows, sample_digests

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 30_000, 4000, 60_000_000
_PER_VIEW = 500
_SMALLEST_CLUSTER = 20
SUSPECTS = 1500


def sample_size(row_cells: int, n_clusters: int) -> int:
    return max(int(np.clip(_MOST_CELLS // row_cells, _FEWEST_ROWS, _MOST_ROWS)), 20 * n_clusters)


def draw(views: Views, size: int) -> tuple[Array, Array]:
    """Like `distinct_rows`, for the `size` lowest hashes and each view's lowest few; others map to -1."""
    if views.n_samples <= size:
        return distinct_rows(views)
    digests, has_data = sample_digests(views), views.has_data
    chosen = has_data & (digests <= _threshold(digests[has_data], size))
    for has in (view.observed for view in views):
        if (chosen & has).sum() < _PER_VIEW:
            chosen |= has & (digests <= _threshold(digests[has], _PER_VIEW))
    kept, places = distinct_rows(views.subset(rows := np.flatnonzero(chosen)))
    most = size + _PER_VIEW * len(views)
    copy_of = np.full(views.n_samples, -1)
    copy_of[rows] = np.where(places < most, places, -1)
    return rows[kept[:most]], copy_of


def _threshold(digests: Array, count: int) -> np.uint64:
    """The largest of the `count` lowest distinct hashes."""
    ordered = np.sort(digests)
    distinct = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])] if len(ordered) else ordered
    return distinct[:count].max(initial=0)


def overlooked(suspects: Points, sample: Points, absolute: bool) -> Array:
    """Which of the rows that fit worst lie far closer to each other than to any row of the sample.

    The tail of a sampled cluster does not; a cluster that the sample all but missed does.
    """
    evidence = np.zeros(len(suspects))
    for ours, has, theirs in zip(suspects.parts, suspects.mask.T, sample.parts, strict=True):
        if min(len(ours), len(theirs)) > 5:
            near, far = nearest(ours, 5, None, absolute)[1], nearest(theirs, 5, ours, absolute)[1]
            evidence[has] += np.log((1.001 - far[:, -1]) / (1.001 - near[:, -1]))
    closeness = np.exp(evidence / np.maximum(suspects.mask.sum(axis=1), 1))
    # It takes a clear core to show that there is such a cluster; its fringe then comes along.
    return (closeness > 1.3) & ((closeness > 2).sum() >= _SMALLEST_CLUSTER)
