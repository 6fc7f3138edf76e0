"""A stand-in for a classifier that holds none of its rows: kernel regression on means of several."""

from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array, one_hot, unit_rows
from subspan.blocks import row_blocks
from subspan.cluster.classify import Classifier
from subspan.cluster.embed import Embedding, embed
from subspan.cluster.space import Space
from subspan.graph.neighbors import nearest
from subspan.views import Views

FEWEST_IN_A_MEAN = 3
_MOST_PROTOTYPES, _IMAGINED_ROWS = 1200, 12_000
_FALL = 2.5
"""The log of how much more a typical row's nearest prototype counts than its fifth nearest."""
_RIDGE, _ROUNDS = 0.05, 5


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Gives the shares that `Classifier` gives, nearly."""

    space: Space
    points: Array
    sharpness: float
    coefficients: Array

    @property
    def n_clusters(self) -> int:
        return self.coefficients.shape[1]

    def judge(self, views: Views) -> tuple[Array, Array]:
        points = embed(self.space.projections, views)
        blocks = row_blocks(len(points), len(self.points))
        rows = points.padded()
        scores = np.concatenate(
            [self.features(rows[at], points.mask[at], points.columns) @ self.coefficients for at in blocks]
        )
        shares = np.maximum(scores, 1e-6)
        return shares / shares.sum(axis=1, keepdims=True) * views.has_data[:, None], np.zeros(len(shares))

    def similarities(self, rows: Array, mask: Array, columns: list[slice]) -> Array:
        weights = mask * self.space.weights
        weights = (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)
        total = np.zeros((len(rows), len(self.points)), np.float32)
        for v, at in enumerate(columns):
            products = rows[:, at].astype(np.float32) @ self.points[:, at].T
            total += weights[:, v, None] * (np.abs(products) if self.space.unsigned else products)
        return total

    def features(self, rows: Array, mask: Array, columns: list[slice]) -> Array:
        near = self.similarities(rows, mask, columns)
        kernel = np.exp(
            np.maximum(self.sharpness * (near - near.max(axis=1, keepdims=True, initial=-1)), -30)
        )
        return np.column_stack([kernel / kernel.sum(axis=1, keepdims=True), rows, np.ones(len(rows))]).astype(
            np.float32
        )


def summarised(classifier: Classifier, seed: int) -> Prototypes:
    """Fit the regression to the anchors' labels, and to the classifier's verdicts on imagined rows."""
    anchors, rng = classifier.anchors, np.random.default_rng(seed)
    student = Prototypes(classifier.space, _means(classifier), 1.0, np.empty((0, 0)))
    rows, columns = anchors.padded(), anchors.columns
    if len(student.points) > 1:
        ranked = -np.sort(-student.similarities(rows, anchors.mask, columns), axis=1)
        student = replace(
            student, sharpness=_FALL / (float(np.median(ranked[:, 0] - ranked[:, :5][:, -1])) + 1e-6)
        )
    imagined = _imagined(classifier, rng)
    own, others = (
        student.features(one.padded(), one.mask, columns).astype(float) for one in (anchors, imagined)
    )
    gram, cross = others.T @ others, others.T @ classifier.judge_embedded(imagined)[0]
    gram += _RIDGE * np.eye(len(gram))
    targets = one_hot(classifier.anchor_labels, classifier.n_clusters).toarray()
    weights = np.ones(len(own))
    # The anchors that it gets wrong count for more in the next round.
    for _ in range(_ROUNDS):
        weighted = own.T * weights
        coefficients = np.linalg.solve(gram + weighted @ own, cross + weighted @ targets).astype(np.float32)
        weights[(own @ coefficients).argmax(axis=1) != classifier.anchor_labels] *= 4
    return replace(student, coefficients=coefficients)


def _means(classifier: Classifier) -> Array:
    """Unit means of small groups of neighbouring anchors; zeros for a view that too few in a group have."""
    anchors, labels, unsigned = classifier.anchors, classifier.anchor_labels, classifier.space.unsigned
    rows, groups = classifier.completed, np.full(len(labels), -1)
    size = max(FEWEST_IN_A_MEAN, -(-len(rows) // _MOST_PROTOTYPES))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        for leader, around in zip(members, nearest(rows[members], 8 * size, None, unsigned)[0], strict=True):
            free = members[around][groups[members[around]] < 0][: size - 1]
            if groups[leader] < 0 and len(free) == size - 1:
                groups[[leader, *free]] = leader
    grouped = np.flatnonzero(groups >= 0)
    leaders, places = np.unique(groups[grouped], return_inverse=True)
    members, parts = one_hot(places, len(leaders)).T, []
    for at in anchors.columns:
        part = rows[grouped, at]
        if unsigned:
            part = part * np.where(np.einsum("ij,ij->i", part, rows[groups[grouped], at]) < 0, -1, 1)[:, None]
        enough = members @ part.any(axis=1) >= FEWEST_IN_A_MEAN
        parts.append(unit_rows(members @ part) * enough[:, None])
    return np.hstack(parts, dtype=np.float32)


def _imagined(classifier: Classifier, rng: np.random.Generator) -> Embedding:
    """Blends of each anchor with a near one and with any other, in the views of yet another."""
    rows, anchors = classifier.completed, classifier.anchors
    first, other, pattern = rng.integers(len(rows), size=(3, min(_IMAGINED_ROWS, 20 * len(rows))))
    around = np.column_stack([np.arange(len(rows)), nearest(rows, 20, None, classifier.space.unsigned)[0]])
    near = around[first, rng.integers(around.shape[1], size=len(first))]
    pull = rng.random((2, len(first), 1), np.float32)
    blends = rows[first] + pull[0] * rows[near] + pull[1] ** 2 * rows[other]
    mask = anchors.mask[pattern]
    return Embedding(
        tuple(unit_rows(blends[has, at]) for has, at in zip(mask.T, anchors.columns, strict=True)), mask
    )
