"""Finding the shift that lays one cloud of points on another, when they may hold different classes."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse, one_hot, squared_norms
from subspan.graph.neighbors import directed_graph, nearest

_GROUPS, _REFERENCE_GROUPS = 10, 24
_STEPS = 6
_NEIGHBORS = 10
_TOLERANCE = 0.1
"""A group has landed when its squared gap is about this share of the variance within groups."""
_LENGTH_COST = 3.0
"""A shift costs as much as this many groups that miss by its length, so a short one is preferred."""
CLEAR_LEAD = 5.0
"""By chance, the best shift for a cloud of new classes leads by this much about once in ten times."""


@dataclass(frozen=True, eq=False)
class Alignment:
    shift: Array
    misfit: float
    cost: float
    """The misfit, and the price of the shift's length."""
    clear: bool
    """Whether the shift is far better than any that leads somewhere else."""
    misfit_unshifted: float
    trust: Array
    """(n,) near 1 for a point whose group lands on the reference, and near 0 for one of a new class."""


class Reference:
    """The points that others are laid on. Their total variance is about one."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self.centres, homes = _groups(points, _REFERENCE_GROUPS)
        self.spread = max(squared_norms(points - self.centres[homes]).mean(), 1e-4)
        self.count = int(np.clip(len(points) // 30, 3, _NEIGHBORS))
        # A mean of neighbours is drawn towards the middle of the data, so the points are pushed as far out.
        self.around = _averaging(points, points, self.count + 1)
        self.pushed = 2 * points - self.around @ points

    def align(self, points: Array, origin: Array) -> Alignment:
        """Try each group of points on each group of the reference, let the shifts settle, and keep the best.

        Several shared classes fit in one way only. A single class fits on any, and then only a shift that
        is much shorter than the others is clear. Lengths count from the shift `origin`.
        """
        centres, members = _groups(points, _GROUPS)
        # A class counts about alike whether it fills one group or many.
        crowding = (1 / (1 + squared_norms(centres - centres[:, None]) / self.spread)).sum(axis=1)
        weights = np.minimum(np.bincount(members), 5) / crowding
        weights *= _GROUPS / weights.sum()
        shifts = np.vstack([origin, -points.mean(axis=0), *(self.centres - centres[:, None])])
        misfits = []
        for _ in range(_STEPS):
            placed = np.vstack(centres + shifts[:, None])
            gaps = _averaging(self.points, placed, self.count) @ self.pushed - placed
            gaps = gaps.reshape(len(shifts), *centres.shape)
            trust = self._closeness(gaps)
            misfits.append(-np.log(trust) @ weights)
            shifts += np.einsum("sg,sgd->sd", trust / trust.sum(axis=1, keepdims=True), gaps)
        # In one or two dimensions, some class is near by chance.
        costs = misfits[-1] - min(_LENGTH_COST, len(origin) / 2) * np.log(self._closeness(shifts - origin))
        best = costs.argmin()
        # A rival leads to another class. A long shift, or one that lands badly, is itself inexact.
        inexact = max(squared_norms(shifts[best] - origin) / 4, 4 * squared_norms(gaps[best]).mean())
        elsewhere = max(2 * self.spread, min(inexact, 1))
        rivals = costs[squared_norms(shifts - shifts[best]) > elsewhere]
        landed = trust[best] / trust[best].max()
        # Any one group can be made to land.
        clear = (rivals > costs[best] + CLEAR_LEAD).all() and (landed > 0.2).sum() > (len(landed) > 1)
        # The centres of small groups are too noisy to fit better than this, except by luck.
        noise = max(len(centres) / len(points), _TOLERANCE)
        misfit = max(misfits[-1][best], _GROUPS * np.log1p(noise / _TOLERANCE))
        return Alignment(shifts[best], misfit, costs[best], bool(clear), misfits[0][0], landed[members])

    def mutual_weights(self, points: Array, trust: Array) -> tuple[Array, Array]:
        """How much each of these points, and each of the others, takes part in mutual neighbours."""
        # More neighbours would reach into the next class, and draw the points after them.
        forth = _nearest(self.points, points, 2)
        count = int(np.clip(_NEIGHBORS * len(points) / len(self.points) / 2, 1, 5 * _NEIGHBORS))
        pairs = directed_graph(forth, trust[:, None], len(self.points))
        pairs = pairs.multiply(
            directed_graph(_nearest(points, self.points, count), np.ones(1), len(points)).T
        )
        theirs, ours = pairs.sum(axis=0), pairs.sum(axis=1)
        around = _averaging(points, points, self.count)
        return _two_ways(theirs, self.around), _two_ways(ours, around)

    def is_filled_by(self, points: Array) -> bool:
        """Whether centred points spread along the leading axes as these do, which takes the same classes."""
        variances, axes = np.linalg.eigh(self.points.T @ self.points / len(self.points))
        leading, along = variances > variances[-1] / 2, (points @ axes).var(axis=0)
        if not leading.any():
            return False
        own, others = (along[some].sum() / (variances[some].sum() + 1e-9) for some in (leading, ~leading))
        return bool(0.7 < own < 1.4 and others < 1.4 and (along[leading] > variances[leading] / 3).all())

    def resembles(self, points: Array) -> bool:
        """Whether centred points vary along the same directions as these, well beyond chance."""
        ours, theirs = self.points.T @ self.points, points.T @ points
        return bool((ours * theirs).sum() > 1.5 * np.trace(ours) * np.trace(theirs) / len(ours))

    def _closeness(self, gaps: Array) -> Array:
        return 1 / (1 + squared_norms(gaps) / (_TOLERANCE * self.spread))


def _two_ways(weights: Array, around: Sparse) -> Array:
    """Weights for a mean and for a spread.

    Points near the middle of their class are paired most. A spread needs the others as much, so there a
    point has the mean weight of its neighbours.
    """
    return np.vstack([weights + around @ weights, around @ weights])


def _nearest(points: Array, queries: Array, count: int) -> Array:
    """By distance, which is an inner product in one more dimension."""
    lifted = np.column_stack([points, -squared_norms(points) / 2]).astype(np.float32)
    return nearest(lifted, count, np.column_stack([queries, np.ones(len(queries))]).astype(np.float32))[0]


def _averaging(points: Array, queries: Array, count: int) -> Sparse:
    """The matrix that takes the mean of each query's nearest points."""
    found = _nearest(points, queries, count)
    return directed_graph(found, np.array(1 / found.shape[1]), len(points))


def _groups(points: Array, most: int) -> tuple[Array, Array]:
    """Centres and labels by k-means, from far-apart seeds so that a small class has a group of its own."""
    points = points - (mean := points.mean(axis=0))
    smooth = _averaging(points, points, 3) @ points
    seeds, distances = [squared_norms(smooth).argmax()], np.full(len(points), np.inf)
    while len(seeds) < min(len(points) // 5, most):
        distances = np.minimum(distances, squared_norms(smooth - smooth[seeds[-1]]))
        seeds.append(distances.argmax())
    centres = smooth[seeds]
    for _ in range(_STEPS):
        labels = np.unique(_nearest(centres, points, 1)[:, 0], return_inverse=True)[1]
        centres = one_hot(labels).T @ points.astype(float) / np.bincount(labels)[:, None]
    return centres + mean, labels
