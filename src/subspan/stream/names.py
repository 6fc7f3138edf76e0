"""The classes that a user knows: naming clusters after them, and doubting the ones that look wrong."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse, one_hot

_CONTRADICTING_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Known:
    codes: Array
    """Each row's place in `names`, or -1."""
    names: tuple[Hashable, ...] = ()

    @property
    def given(self) -> Array:
        return self.codes >= 0

    def at(self, places: Array, size: int) -> Array:
        """The codes of `size` distinct rows, among which each of these rows has a place or -1."""
        codes, placed = np.full(size, -1), self.given & (places >= 0)
        codes[places[placed]] = self.codes[placed]
        return codes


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
