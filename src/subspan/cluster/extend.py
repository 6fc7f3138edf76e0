"""From the labels of a sample to those of all the rows, at every level, in one pass."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import Classifier, best_of, fit_classifier, identities, vote_shares
from subspan.cluster.embed import Embedding, embed
from subspan.cluster.gaussians import Gaussians, of_rank
from subspan.cluster.method import Clustering
from subspan.prepare.preprocessor import Preprocessor
from subspan.views import Views

_STRAY_SHARE = 0.05
"""A smaller part of a cluster is only where the borders of two levels differ."""


@dataclass(frozen=True, eq=False)
class Extended:
    classifier: Classifier
    levels: tuple[Array, ...]
    """Every row's labels at each level, the chosen one first; -1 for a row with no data."""
    confidence: Array
    typicality: Array
    """How well each row outside the sample fits any cluster; infinite for the others."""


@dataclass(frozen=True, eq=False)
class _Parts:
    """The pieces into which the other levels cut the chosen clusters."""

    levels: Array
    """(levels, parts) each piece's labels, in the order of the chosen ones."""
    gaussians: Gaussians | None
    """None if no cluster is cut."""

    def of(self, points: Embedding, labels: Array) -> Array:
        """Each row's likeliest piece of its cluster."""
        if self.gaussians is None:
            return labels
        scores = self.gaussians.log_likelihoods(points)
        scores[self.levels[0][:, None] != labels] = -np.inf
        return scores.argmax(axis=0)


def extend(views: Views, place: Array, preprocessor: Preprocessor, found: Clustering) -> Extended:
    """The sample's rows keep their labels, and the others are classified. `place` is as in `Fit`."""
    sampled, own = place >= 0, np.empty(len(found.labels), np.uint64)
    own[place[sampled]] = identities(views)[sampled]
    classifier = fit_classifier(found.graph, found.labels, digests=own)
    kinds = [int, *[np.int32] * (len(found.levels) - 1)]
    levels: list[Array] = [
        np.append(level, -1).astype(kind)[place] for level, kind in zip(found.levels, kinds, strict=True)
    ]
    confidence = np.append(vote_shares(found.graph, found.labels), 0.0)[place]
    typicality = np.full(views.n_samples, np.inf, np.float32)
    if len(rest := np.flatnonzero(~sampled & views.has_data)):
        parts = _parts(found, classifier)

        def label(block: Views) -> tuple[Array, Array, Array]:
            points = embed(classifier.space.projections, block)
            shares, fit = classifier.judge_embedded(points)
            best, share = best_of(shares)
            return parts.of(points, best), share, fit

        blocks = preprocessor.map(label, views.subset(rest), "Labelling", 8 * parts.levels.shape[1])
        pieces, confidence[rest], typicality[rest] = map(np.concatenate, zip(*blocks, strict=True))
        for level, of_piece in zip(levels, parts.levels, strict=True):
            level[rest] = of_piece[pieces]
    return Extended(classifier, tuple(levels), confidence, typicality)


def _parts(found: Clustering, classifier: Classifier) -> _Parts:
    levels, piece, sizes = np.unique(found.levels, axis=1, return_inverse=True, return_counts=True)
    largest = np.zeros(classifier.n_clusters)
    np.maximum.at(largest, levels[0], sizes)
    kept, piece = sizes >= _STRAY_SHARE * largest[levels[0]], piece.ravel()
    if kept.sum() == classifier.n_clusters:
        return _Parts(levels[:, kept], None)
    # The pieces are modelled as the chosen clusters are: round, or as subspaces if that was not enough.
    rank = classifier.subspaces.rank if classifier.subspaces else 0
    points, labels = found.graph.embedding.subset(kept[piece]), (np.cumsum(kept) - 1)[piece[kept[piece]]]
    return _Parts(levels[:, kept], of_rank(points, labels, rank))
