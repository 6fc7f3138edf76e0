"""A sample of the rows that does not depend on their order: those with the lowest hashes."""

import numpy as np

from subspan.arrays import Array
from subspan.views.container import Views
from subspan.views.identity import distinct_rows, sample_digests

_PER_VIEW = 500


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
