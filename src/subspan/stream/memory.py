"""The bounded sample of rows from which a model goes on learning."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Matrix
from subspan.cluster.classify import identities, place_in_cluster
from subspan.stream.tuning import FEWEST_PER_CLUSTER, MOST_HELD, ROWS_IN_ALL, ROWS_PER_CLUSTER
from subspan.views import View, Views, distinct_rows, first_of_each_view


@dataclass(frozen=True, eq=False)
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
    """The exact hash of each row as the caller gave it."""

    @classmethod
    def of(cls, views: Views, labels: Array, batches: Array, held: Array) -> "Memory":
        rows = tuple(view.rows().copy() for view in views)
        return cls(tuple(views.names), rows, views.mask, views.ids, labels, batches, held, identities(views))

    @property
    def views(self) -> Views:
        views = tuple(map(View.from_rows, self.names, self.rows, self.mask.T))
        return Views(views, self.ids, self.digests, exact_digests=self.digests)

    @property
    def standing(self) -> Array:
        """The rows that stand for their clusters: those not held, and all of a cluster that has no others."""
        return ~self.held | ~np.isin(self.labels, self.labels[~self.held])

    def subset(self, kept: Array) -> "Memory":
        return Memory.of(self.views.subset(kept), self.labels[kept], self.batches[kept], self.held[kept])

    def followed_by(self, rows: Views, labels: Array, batch: int, held: bool) -> "Memory":
        """With these rows at the end, and with no quota."""
        both, n = self.views.followed_by(rows), rows.n_samples
        return Memory(
            self.names,
            tuple(view.rows() for view in both),
            both.mask,
            both.ids,
            np.append(self.labels, labels),
            np.append(self.batches, np.full(n, batch)),
            np.append(self.held, np.full(n, held)),
            np.append(identities(self.views), identities(rows)),
        )

    def distinct(self) -> tuple["Memory", Array]:
        """The first copy of each row, in the order of their hashes, and each row's place among them."""
        kept, places = distinct_rows(self.views)
        return self.subset(kept), places

    def trimmed(self, wanted: Array) -> "Memory":
        return remember(self.views, self.labels, self.batches, self.held, wanted)


def remember(views: Views, labels: Array, batches: Array, held: Array, wanted: Array | None = None) -> Memory:
    """Keep the first rows of each cluster and of each view, and the latest of those that are held.

    In the order of their hashes, the first are a uniform sample of all that a cluster was offered. Rows whose
    hashes are `wanted` have a quota of their own.
    """
    quota = np.clip(ROWS_IN_ALL // len(np.unique(labels)), FEWEST_PER_CLUSTER, ROWS_PER_CLUSTER)
    groups = labels if wanted is None else 2 * labels + np.isin(identities(views), wanted)
    kept = ~held & (place_in_cluster(np.where(held, -1, groups)) < quota)
    kept |= first_of_each_view(views.mask & ~held[:, None], FEWEST_PER_CLUSTER)
    kept[np.flatnonzero(held)[np.argsort(-batches[held], kind="stable")[:MOST_HELD]]] = True
    return Memory.of(views.subset(kept), labels[kept], batches[kept], held[kept])
