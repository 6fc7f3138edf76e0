"""The vote of the clusters' centres, which sees how deep in a cluster a row lies where neighbours do not."""

from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array, one_hot, squared_norms

SAY = 0.35
"""So little that a row whose neighbours all agree is sure, however curved its cluster is."""
_USUAL_LOG_ODDS = 4.0
"""Of the nearest centre against the next, for the median row."""


@dataclass(frozen=True, eq=False)
class Centres:
    points: Array
    columns: list[slice]
    sharpness: float = 1.0

    def closeness(self, rows: Array, weights: Array) -> Array:
        """(n, k) minus half the squared distances, up to a constant, under each row's view weights."""
        total = np.zeros((len(rows), len(self.points)), np.float32)
        for v, at in enumerate(self.columns):
            centres = self.points[:, at]
            total += weights[:, v, None] * (rows[:, at] @ centres.T - squared_norms(centres) / 2)
        return total

    def shares(self, rows: Array, weights: Array) -> Array:
        closeness = self.closeness(rows, weights)
        odds = np.exp(self.sharpness * (closeness - closeness.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)


def fit_centres(rows: Array, columns: list[slice], weights: Array, labels: Array) -> Centres:
    means = one_hot(labels).T @ rows / np.maximum(np.bincount(labels), 1)[:, None]
    centres = Centres(means.astype(np.float32), columns)
    if len(means) == 1:
        return centres
    some = rows[:: 1 + len(rows) // 2000]
    ranked = np.sort(centres.closeness(some, np.broadcast_to(weights, (len(some), len(weights)))), axis=1)
    return replace(
        centres, sharpness=_USUAL_LOG_ODDS / (float(np.median(ranked[:, -1] - ranked[:, -2])) + 1e-9)
    )


def blend(of_neighbors: Array, of_centres: Array, say: float = SAY) -> Array:
    return (1 - say) * of_neighbors + say * of_centres
