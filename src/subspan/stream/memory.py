"""The bounded sample of rows from which a model goes on learning."""

from dataclasses import replace

import numpy as np

from subspan.arrays import Array, Matrix
from subspan.cluster.classify import place_in_cluster
from subspan.records import record
from subspan.views import View, Views, first_of_each_view, sample_digests

_MOST_PER_CLUSTER, _FEWEST_PER_CLUSTER, _MOST_IN_ALL = 120, 50, 2400
_MOST_HELD = 600


@record("memory")
class Memory:
    """Numeric rows as they came, cohorts corrected: a new class may lie outside any learned space."""

    names: tuple[str, ...]
    rows: tuple[Matrix, ...]
    mask: Array
    ids: Array
    labels: Array
    """Cluster ids."""
    batches: Array
    """The batch that each row came in."""
    held: Array
    """True for a row whose label is provisional: a cluster born later may still take it."""
    digests: Array | None = None
    """A hash of each row as the caller gave it."""

    @property
    def views(self) -> Views:
        return Views(tuple(map(View.from_rows, self.names, self.rows, self.mask.T)), self.ids, self.digests)

    def subset(self, kept: Array) -> "Memory":
        return _memory(self.views.subset(kept), self.labels[kept], self.batches[kept], self.held[kept])

    def followed_by(self, rows: Views) -> Views:
        digests = np.concatenate([sample_digests(self.views), sample_digests(rows)])
        return replace(self.views.followed_by(rows), digests=digests)


def _memory(views: Views, labels: Array, batches: Array, held: Array) -> Memory:
    rows = tuple(view.rows().copy() for view in views)
    return Memory(
        tuple(views.names), rows, views.mask, views.ids, labels, batches, held, sample_digests(views)
    )


def remember(views: Views, labels: Array, batches: Array, held: Array, wanted: Array | None = None) -> Memory:
    """Keep the first rows of each cluster and of each view, and the latest of those that are held.

    In canonical order the first are the lowest hashes: a uniform sample of all that a cluster was offered.
    The `wanted` rows have a quota of their own.
    """
    quota = np.clip(_MOST_IN_ALL // len(np.unique(labels)), _FEWEST_PER_CLUSTER, _MOST_PER_CLUSTER)
    groups = labels if wanted is None else 2 * labels + wanted
    kept = ~held & (place_in_cluster(np.where(held, -1, groups)) < quota)
    kept |= first_of_each_view(views.mask & ~held[:, None], _FEWEST_PER_CLUSTER)
    kept[np.flatnonzero(held)[np.argsort(-batches[held], kind="stable")[:_MOST_HELD]]] = True
    return _memory(views.subset(kept), labels[kept], batches[kept], held[kept])
