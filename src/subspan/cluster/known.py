"""Steering a partition by the classes that a user knows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from subspan import tuning
from subspan.arrays import Array, by_size, one_hot, unit_rows
from subspan.cluster.classify import place_in_cluster
from subspan.cluster.count import Evidence
from subspan.cluster.ensemble import Ensemble
from subspan.cluster.likelihood import likelihoods
from subspan.cluster.likeness import NOISE, class_scores, described, finer, vagueness, walk
from subspan.cluster.space import SampleGraph

_MOST_EXAMPLES = 1000
"""The regression is cubic in them. Further known rows still teach the refinement."""
_FEW = 3
"""The fewest known rows of a class that can outvote a wrong one."""
_STRAY = 0.1
"""The share of known rows that lie outside their class's cluster, by the user's fault or by the fit's."""
_CONSENSUS_ODDS = 2.0
"""How much rather a cluster of the consensus is taken for a class than one that a single method found."""
_NATS = 10.0
"""What a unit of a class's score is worth beside log-likelihoods."""
_ROUNDS = 3
"""Of self-training. More move hardly a row."""


def with_known(
    ensemble: Ensemble, counts: Sequence[int], evidence: Sequence[Evidence], known: Array
) -> tuple[SampleGraph, tuple[Array, ...], tuple[Evidence, ...]]:
    """The graph, levels and evidence of a clustering in which each known class is one cluster.

    `counts` are those that the data alone suggests; without `evidence`, the one count was given.
    """
    if not evidence:
        return ensemble.graph(counts[0]), (steered(ensemble, known, counts[0]),), ()
    k = _count(ensemble, counts, evidence, known)
    others = [count for count in counts if 2 * max(k, count) >= 3 * min(k, count)][:2]
    levels = (steered(ensemble, known, k), *map(ensemble.partition, others))
    sizes, scores, stabilities = np.array(evidence).T
    chosen = Evidence(k, float(scores.max()), float(np.interp(k, sizes, stabilities)))
    return ensemble.graph(k), levels, tuple(sorted([chosen, *(one for one in evidence if one[0] != k)]))


def _count(ensemble: Ensemble, counts: Sequence[int], evidence: Sequence[Evidence], known: Array) -> int:
    """The classes, and the clusters without a name at the level that best keeps each class together."""
    scores = {one.n_clusters: one.score for one in evidence}
    support = [np.log(scores[k]) + _togetherness(ensemble.partition(k), known) for k in counts]
    return int(known.max()) + 1 + _n_unnamed(ensemble.partition(counts[int(np.argmax(support))]), known)


def _n_unnamed(labels: Array, known: Array) -> int:
    """The clusters with no known row, less the small ones that are probably parts of named classes.

    Good and Turing's estimate: the share of the named classes that lies in clusters with no known row is
    that of the known rows which are alone in their cluster. It is doubled, as so few rows give a rough one.
    """
    given, sizes = known >= 0, np.bincount(labels)
    held = np.bincount(labels[given], minlength=len(sizes))
    alone = held[labels[given]][np.bincount(known[given])[known[given]] > 1] == 1
    free = np.sort(sizes[held == 0])
    unseen = 2 * sizes[held > 0].sum() * alone.sum() / max(np.sum(~alone), 1)
    return int(np.sum(np.cumsum(free) - free / 2 > unseen))


def _togetherness(labels: Array, known: Array) -> float:
    """The log odds that each class's known rows were drawn from one cluster and not from all the rows."""
    given, shares = known >= 0, np.bincount(labels) / len(labels)
    inside = (one_hot(known[given]).T @ one_hot(labels[given], len(shares))).toarray()
    odds = inside * np.log1p((1 - _STRAY) / _STRAY / shares) + np.log(shares)
    return float(logsumexp(odds, axis=1).sum() + given.sum() * np.log(_STRAY))


def steered(ensemble: Ensemble, known: Array, k: int) -> Array:
    """A partition into k, numbered by size: a cluster for each class, and the others without a known row."""
    given, n_classes = known >= 0, known.max() + 1
    k = min(k, n_classes + np.count_nonzero(~given))
    if k == 1 or given.all():
        return by_size(np.maximum(known, 0), ensemble.copies)
    graph, partition = ensemble.graph(k), ensemble.partition(k)
    # A graph in k pieces or more has no candidates, but the classes may join its largest pieces otherwise.
    candidates = ensemble.candidates(k) or [np.minimum(ensemble.pieces, 8 * k)]
    # With more than a few rows of each class, the labels can correct the clusters and not only name them.
    rows = described(ensemble.graphs, partition, candidates, np.clip(given.sum() / n_classes / _FEW, 1, 10))
    chosen = given & (place_in_cluster(known) < max(_MOST_EXAMPLES // n_classes, _FEW))
    examples, classes = rows[chosen], known[chosen]
    # Each class weighs the same, for how many of its rows a user names says little about its size.
    sizes = np.bincount(classes)
    noise = NOISE * sizes[classes] / sizes.mean()
    if k > n_classes:
        partitions = [partition, *candidates, *finer(graph, ensemble.copies, ensemble.seed)]
        centres = _unnamed(rows, known, partitions, k - n_classes)
        examples, classes = np.vstack([examples, centres]), np.append(classes, np.arange(n_classes, k))
        noise = np.append(noise, np.full(len(centres), NOISE / sizes.mean()))
    scores = _NATS * class_scores(rows, examples, classes, noise)
    return by_size(_refined(ensemble, scores, known), ensemble.copies)


def _unnamed(rows: Array, known: Array, partitions: Sequence[Array], count: int) -> Array:
    """The centres of those clusters, from any of the partitions, that the named classes explain least.

    A known row in a cluster would have to be a stray. The first partition is the consensus.
    """
    given, free = known >= 0, rows[known < 0]
    members = sparse.hstack([one_hot(labels) for labels in partitions], format="csr")
    odds = _STRAY ** members[given].sum(axis=0).clip(max=30).astype(float)
    odds[: partitions[0].max() + 1] *= _CONSENSUS_ODDS
    members = members[~given]
    centres = (members.T @ free) / np.maximum(members.sum(axis=0), 1)[:, None]
    axes, homes = unit_rows(centres), members.indices.reshape(len(free), len(partitions)).T
    own = np.array([np.einsum("ij,ij->i", free, axes[home]) for home in homes])
    explained = (free @ unit_rows(one_hot(known[given]).T @ rows[given]).T).max(axis=1)
    chosen = []
    for _ in range(count):
        # Squared, so that a small distinct group beats a large part of a named class.
        gains = np.bincount(homes.ravel(), np.maximum(own - explained, 1e-6).ravel() ** 2, len(odds))
        chosen.append(best := (gains * odds).argmax())
        odds[best], explained = 0, np.maximum(explained, free @ axes[best])
    return centres[chosen]


def _refined(ensemble: Ensemble, scores: Array, known: Array) -> Array:
    """Self-training: add to the scores what the labels so far say by their likelihoods and their votes.

    The likelihoods are those of discriminant analysis, so all the rows help to weigh the columns.
    """
    (n, k), labels = scores.shape, _assigned(scores, known)
    graphs = [replace(graph, n_clusters=k) for graph in ensemble.graphs]
    affinity = sum(graph.affinity for graph in graphs)
    step, shares = walk(affinity), one_hot(labels, k).toarray()
    for _ in range(_ROUNDS if n * k <= tuning.MOST_MEMBERSHIPS else 0):
        members = one_hot(labels, k).toarray()
        shares[known >= 0] = members[known >= 0]
        fits = np.mean([likelihoods(graph, members * ensemble.copies[:, None]) for graph in graphs], axis=0)
        total = scores + fits + np.log(step @ shares + 1e-3) / vagueness(affinity, labels)
        labels, shares = _assigned(total, known), softmax(total, axis=1)
    return labels


def _assigned(scores: Array, known: Array) -> Array:
    """Each row's known or best cluster. One that would stay empty takes the row that it suits best."""
    labels, movable = np.where(known >= 0, known, scores.argmax(axis=1)), known < 0
    while len(empty := np.flatnonzero(np.bincount(labels, minlength=scores.shape[1]) == 0)):
        row = np.where(movable, scores[:, empty[0]] - scores.max(axis=1), -np.inf).argmax()
        labels[row], movable[row] = empty[0], False
    return labels
