"""Finding two classes in a group that noise keeps linked, though its own main axis plainly parts them."""

import numpy as np

from subspan.arrays import Array
from subspan.linalg.low_rank import principal_axes
from subspan.stream.tuning import PLAIN_GAP


def halves(points: Array, fewest: int) -> tuple[Array, float]:
    """The best division of the rows along their main axis, and how many deviations part its sides."""
    n, centred = len(points), points - points.mean(axis=0)
    if n < 2 * fewest or not centred.any():
        return np.zeros(n, bool), 0.0
    along = (centred @ principal_axes(centred, 1)[0][:, 0]).astype(float)
    ranked, left = np.sort(along), np.arange(fewest, n - fewest + 1)
    gaps = -np.cumsum(ranked)[left - 1] * n / (left * (n - left))
    between = gaps**2 * left * (n - left) / n
    best = between.argmax()
    within = max((along @ along - between[best]) / n, 1e-30)
    return along > ranked[left[best] - 1], float(gaps[best] / np.sqrt(within))


def divided(points: Array, labels: Array, n_known: int, fewest: int) -> Array:
    """Halve new clusters for as long as they have a plain gap, and one far wider than any known cluster's."""
    labels, pending, widest = labels.copy(), list(range(n_known, labels.max() + 1)), None
    while pending:
        rows = np.flatnonzero(labels == (label := pending.pop()))
        side, gap = halves(points[rows], fewest)
        if gap > PLAIN_GAP:
            widest = widest or max(halves(points[labels == known], fewest)[1] for known in range(n_known))
            if gap > 1.5 * widest:
                labels[rows[side]] = other = labels.max() + 1
                pending += [label, other]
    return labels
