"""The classes that a user knows: naming clusters after them, and doubting the ones that look wrong."""

from collections.abc import Hashable

import numpy as np

from subspan.arrays import Array, Sparse, one_hot
from subspan.stream.batch import Known
from subspan.stream.births import polished
from subspan.stream.neighborhoods import Neighborhoods

_CONTRADICTING_SHARE = 0.8


def with_classes(
    around: Neighborhoods, labels: Array, novel: Array, known: Known, named: dict[Hashable, int]
) -> tuple[Array, dict[Hashable, int]]:
    """The labels with each known row in its class, and the label that now goes with each name.

    A new name takes the unnamed cluster that most of its rows are in, unless they are strangers there, and
    otherwise opens one. A group that was born just now follows the known rows in it.
    """
    if not known.given.any():
        return labels, named
    named, steered, k, free = dict(named), labels.copy(), around.n_known, labels.max() + 1
    counts = np.bincount(known.codes[known.given])
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        rows, name = known.codes == code, known.names[code]
        if name not in named:
            home = int(np.bincount(labels[rows]).argmax())
            strangers = home < k and (novel[rows].mean() > 0.5)
            named[name] = free + code if strangers or home in named.values() else home
        steered[rows] = named[name]
    for group in np.unique(labels[known.given & (labels >= k)]):
        rows = labels == group
        voters = np.flatnonzero(rows & known.given)
        seeds = np.where(rows & known.given, steered, -1)
        votes = around.spread(seeds, int(np.bincount(steered[voters]).argmax()))
        steered[rows] = votes[rows]
    return polished(around, steered, around.settled | known.given | (labels >= k)), named


def contradicted(affinity: Sparse, labels: Array, known: Array) -> Array:
    """For a known row, the other cluster that nearly all its neighbours' neighbours are in; else -1.

    Two steps, because a wrong label draws its nearest neighbours after it.
    """
    likelier, rows = np.full(len(labels), -1), np.flatnonzero(known)
    votes = (affinity[rows] @ (affinity @ one_hot(labels))).toarray()
    best = votes.argmax(axis=1)
    denied = (best != labels[rows]) & (votes.max(axis=1) > _CONTRADICTING_SHARE * votes.sum(axis=1))
    likelier[rows[denied]] = best[denied]
    return likelier


def doubts(ids: Array, labels: Array, likelier: Array) -> tuple[Array, Array, Array]:
    """The rows for which `contradicted` has a likelier cluster, as `Outcome` keeps them."""
    denied = likelier >= 0
    return ids[denied], labels[denied], likelier[denied]
