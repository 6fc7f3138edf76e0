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
    digests = sample_digests(views)
    chosen = _lowest(digests, views.has_data, size)
    for has in (view.observed for view in views):
        if np.count_nonzero(chosen & has) < _PER_VIEW:
            chosen |= _lowest(digests, has, _PER_VIEW)
    kept, places = distinct_rows(views.subset(rows := np.flatnonzero(chosen)))
    most = size + _PER_VIEW * len(views)
    copy_of = np.full(views.n_samples, -1, np.int32)
    copy_of[rows] = np.where(places < most, places, -1)
    return rows[kept[:most]], copy_of


def _lowest(digests: Array, among: Array, count: int) -> Array:
    """Which of the rows marked in `among` have one of their `count` lowest distinct hashes."""
    # Hashes are spread evenly, so only those under a bound need sorting. Copies may call for a higher one.
    bound = 2**65 * count // max(1, int(np.count_nonzero(among)))
    while len(low := np.unique(digests[among & (digests <= bound)])) < count and bound < 2**64:
        bound *= 16
    return among & (digests <= low[:count].max(initial=0))
