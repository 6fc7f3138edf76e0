"""Labelling any row by the fitted rows that match it best."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subspan.arrays import Array, one_hot
from subspan.cluster.centres import SAY, Centres, blend, fit_centres
from subspan.cluster.embed import Embedding, embed
from subspan.cluster.gaussians import Gaussians, fit_gaussians
from subspan.cluster.link import best_matches, neighbor_count
from subspan.cluster.space import SampleGraph, Space
from subspan.graph.neighbors import by_rank, directed_graph, nearest
from subspan.prepare.preprocessor import Preprocessor
from subspan.views import Views, sample_digests

MOST_ANCHORS = 6000
_SIEVE_SHIFT = 12
_TRUST_IN_GUESSES = 0.3


@dataclass(frozen=True, eq=False)
class Classifier:
    """Labelled rows in a space. Labels are places in the model's list of clusters."""

    space: Space
    completed: Array
    mask: Array
    labels: Array
    subspaces: Gaussians | None
    """Kept when there were too many rows to keep them all."""
    digests: Array | None = None
    """A hash of each labelled row. The anchors come first; of the other rows only hash and label are kept."""
    centres_say: float = SAY
    """Zero in a model of release 0.1, which goes on answering by its neighbours alone."""

    @property
    def anchor_labels(self) -> Array:
        return self.labels[: len(self.completed)]

    @property
    def anchor_digests(self) -> Array:
        return (
            np.zeros(len(self.completed), np.uint64)
            if self.digests is None
            else self.digests[: len(self.completed)]
        )

    @cached_property
    def anchors(self) -> Embedding:
        return Embedding(tuple(self._parts), self.mask)

    def merged(self, places: Array) -> "Classifier":
        """The classifier in which cluster c has the place `places[c]`."""
        return replace(
            self.relabelled(places[self.anchor_labels]), labels=places[self.labels], digests=self.digests
        )

    def relabelled(self, labels: Array) -> "Classifier":
        """The classifier whose anchors have these labels."""
        subspaces = self.subspaces and fit_gaussians(self.anchors, labels)
        return replace(self, labels=labels, subspaces=subspaces, digests=self.anchor_digests)

    def filled(self, labels: Array) -> Array:
        """Labels for all the anchors: those marked -1 take the votes of the rest."""
        given, labels = labels >= 0, labels.copy()
        if not given.all():
            voters = Classifier(self.space, self.completed[given], self.mask[given], labels[given], None)
            labels[~given] = voters._votes(self.anchors.subset(~given)).argmax(axis=1)
        return labels

    def with_anchors(self, views: Views, labels: Array) -> "Classifier":
        """The classifier with those of these rows that it lacks as further anchors."""
        fresh = ~np.isin(digests := identities(views), self.anchor_digests)
        points, n = embed(self.space.projections, views.subset(fresh)), len(self.completed)
        return replace(
            self,
            completed=np.vstack([self.completed, points.padded()], dtype=np.float32),
            mask=np.vstack([self.mask, points.mask]),
            labels=np.insert(self.labels, n, labels[fresh]),
            digests=np.insert(
                self.anchor_digests if self.digests is None else self.digests, n, digests[fresh]
            ),
        )

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    def judge(self, views: Views) -> tuple[Array, Array]:
        """(n, k) probabilities, all zero for a row with no data, and each row's fit to the subspaces."""
        points = embed(self.space.projections, views)
        shares, fit = self.judge_embedded(points)
        if self.digests is not None:
            # A row that was clustered keeps its label, which just outvotes the others.
            digests = identities(views)
            rows = np.flatnonzero(self._maybe_seen[digests.astype(np.uint32) >> _SIEVE_SHIFT])
            places = places_of(digests[rows], self.digests, self._digest_order)
            rows, own = rows[places >= 0], self.labels[places[places >= 0]]
            beaten = shares[rows].argmax(axis=1) != own
            rows, own = rows[beaten], own[beaten]
            shares[rows, own] = 1.05 * shares[rows].max(axis=1)
            shares[rows] /= shares[rows].sum(axis=1, keepdims=True)
        shares[~views.has_data] = 0
        return shares, fit

    def judge_embedded(self, points: Embedding) -> tuple[Array, Array]:
        if self.subspaces is None:
            return self._votes(points), np.zeros(len(points))
        shares, sure, fit = self.subspaces.judge(points)
        if not sure.all():
            shares[~sure] = self._votes(points.subset(~sure))
        return shares, fit

    def _votes(self, points: Embedding) -> Array:
        unsigned, weights = self.space.unsigned, points.mask * self.space.weights
        weights = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        count, rows = neighbor_count(len(self.completed), self.n_clusters), points.padded()
        if unsigned:
            found = best_matches(self.completed, rows, points, weights, True, count)[0]
        else:
            # An anchor that is close to everything is marked down, so that hubs do not collect all the votes.
            queries = np.hstack([rows * points.per_column(weights), -weights / 2], dtype=np.float32)
            found = nearest(self._with_hubness, count, queries)[0]
        edges = directed_graph(found, by_rank(found.shape[1], 1 if unsigned else 2), len(self.completed))
        votes = (edges @ one_hot(self.anchor_labels, self.n_clusters)).toarray()
        return votes if unsigned else blend(votes, self._centres.shares(rows, weights), self.centres_say)

    @cached_property
    def _centres(self) -> Centres:
        return fit_centres(self.completed, self.anchors.columns, self.space.weights, self.anchor_labels)

    @cached_property
    def _maybe_seen(self) -> Array:
        """A sieve on some bits of the hashes, which spares nearly all new rows a search."""
        assert self.digests is not None
        sieve = np.zeros(2 ** (32 - _SIEVE_SHIFT), bool)
        sieve[self.digests.astype(np.uint32) >> _SIEVE_SHIFT] = True
        return sieve

    @cached_property
    def _digest_order(self) -> Array:
        assert self.digests is not None
        return np.argsort(self.digests, kind="stable")

    @cached_property
    def _completed_parts(self) -> list[Array]:
        return np.split(
            self.completed,
            np.cumsum([projection.width for projection in self.space.projections])[:-1],
            axis=1,
        )

    @cached_property
    def _parts(self) -> list[Array]:
        return [part[has] for part, has in zip(self._completed_parts, self.mask.T, strict=True)]

    @cached_property
    def _with_hubness(self) -> Array:
        """The anchors, followed by each one's mean similarity to its neighbours in each view."""
        count = neighbor_count(len(self.completed), self.n_clusters)
        hubness = [
            nearest(np.ascontiguousarray(part), count)[1].sum(axis=1) / count
            for part in self._completed_parts
        ]
        return np.column_stack([self.completed, *hubness])


def identities(views: Views) -> Array:
    """The hashes by which a model knows a row again."""
    return sample_digests(views, exact=True)


def place_in_cluster(labels: Array) -> Array:
    """For each row, how many earlier rows have its label."""
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), np.intp)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def places_of(wanted: Array, keys: Array, order: Array | None = None) -> Array:
    """Where each wanted value first is in `keys`, or -1. `order` sorts the keys, if that is at hand."""
    if len(keys) == 0:
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable") if order is None else order
    places = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


def fit_classifier(
    linked: SampleGraph, labels: Array, usable: Array | None = None, digests: Array | None = None
) -> Classifier:
    """Keep the usable rows; of too many, an equal share of each cluster and never only a few."""
    usable = np.ones(len(labels), bool) if usable is None else usable
    points, completed, labels = linked.embedding.subset(usable), linked.completed[usable], labels[usable]
    quota = np.maximum(np.bincount(labels) * MOST_ANCHORS / len(labels), 30)
    kept = place_in_cluster(labels) < quota[labels]
    subspaces = None if kept.all() else fit_gaussians(points, labels)
    order = np.flatnonzero(kept) if digests is None else np.argsort(~kept, kind="stable")
    digests = None if digests is None else digests[usable][order]
    return Classifier(linked.space, completed[kept], points.mask[kept], labels[order], subspaces, digests)


def best_of(shares: Array) -> tuple[Array, Array]:
    """The column of each row's largest share, and that share. `argmax` is slow across whole columns."""
    top = shares.max(axis=1, initial=0)
    if shares.flags.c_contiguous:
        return shares.argmax(axis=1), top
    countdown = np.arange(shares.shape[1], 0, -1, dtype=np.min_scalar_type(shares.shape[1]))
    return shares.shape[1] - ((shares == top[:, None]) * countdown).max(axis=1).astype(np.intp), top


def label_rows(
    preprocessor: Preprocessor, classifier: Classifier, views: Views
) -> tuple[Array, Array, Array]:
    """Each sample's best label (-1 without data), its probability, and how well it fits any cluster."""

    def label_block(block: Views) -> tuple[Array, Array, Array]:
        shares, fit = classifier.judge(block)
        best, confidence = best_of(shares)
        return np.where(confidence > 0, best, -1), confidence, fit

    blocks = preprocessor.map(label_block, views, "Labelling", 8 * classifier.n_clusters)
    labels, confidence, fit = map(np.concatenate, zip(*blocks, strict=True))
    return labels, confidence, fit


def neighbors_within(linked: SampleGraph, count: int) -> tuple[Array, Array]:
    """Each sample's nearest others and their similarities. Guessed views count for less."""
    points, space = linked.embedding, linked.space
    weights = np.where(points.mask, space.weights, _TRUST_IN_GUESSES * space.weights)
    found, scores = best_matches(
        linked.completed, linked.completed, points, weights, space.unsigned, count, True
    )
    scores = scores / weights.sum(axis=1, keepdims=True)
    return found, np.sqrt(scores) if space.unsigned else scores


def vote_shares(linked: SampleGraph, labels: Array) -> Array:
    """How sure each sample's label is, by the votes of its neighbours and of the clusters' centres."""
    votes = linked.affinity @ one_hot(labels)
    rows, space = np.arange(len(labels)), linked.space
    own = np.asarray(votes[rows, labels]).ravel() / np.maximum(votes.sum(axis=1), 1e-12)
    if space.unsigned:
        return own
    centres = fit_centres(linked.completed, linked.embedding.columns, space.weights, labels)
    weights = np.broadcast_to(space.weights, linked.embedding.mask.shape)
    return blend(own, centres.shares(linked.completed, weights)[rows, labels])
