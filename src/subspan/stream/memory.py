"""The bounded sample of rows from which a model goes on learning."""

from dataclasses import replace

import numpy as np

from subspan.arrays import Array, Matrix
from subspan.multiview.anchors import place_in_cluster
from subspan.records import record
from subspan.views import View, Views

_MOST_PER_CLUSTER, _FEWEST_PER_CLUSTER, _MOST_IN_ALL = 150, 40, 2400


@record("memory")
class Memory:
    """Numeric rows as they came, but for cohort corrections: a new class may lie outside any learned space."""

    names: tuple[str, ...]
    rows: tuple[Matrix, ...]
    mask: Array
    ids: Array
    digests: Array
    labels: Array
    """Cluster ids."""
    batches: Array
    """The batch that each row came in."""
    held: Array
    """True for a row whose label is provisional: a cluster born later may still take it."""

    @classmethod
    def of(
        cls, views: Views, digests: Array, labels: Array, batches: Array, held: Array, kept: Array
    ) -> "Memory":
        """Copies of the samples numbered in `kept`."""
        views = views.subset(kept)
        rows = tuple(view.rows().copy() for view in views)
        return cls(
            tuple(views.names),
            rows,
            views.mask,
            views.ids,
            digests[kept],
            labels[kept],
            batches[kept],
            held[kept],
        )

    @property
    def views(self) -> Views:
        return Views(tuple(map(View.from_rows, self.names, self.rows, self.mask.T)), self.ids, self.digests)

    def relabelled(self, labels: Array) -> "Memory":
        return replace(self, labels=labels)


def worth_keeping(labels: Array, mask: Array, eligible: Array) -> Array:
    """The first eligible rows of each cluster, and of each view so that none is forgotten.

    In canonical order these are the lowest hashes: a uniform sample of all that a cluster was offered.
    """
    quota = np.clip(_MOST_IN_ALL // len(np.unique(labels)), _FEWEST_PER_CLUSTER, _MOST_PER_CLUSTER)
    rare = (mask & (mask.cumsum(axis=0) <= _FEWEST_PER_CLUSTER)).any(axis=1)
    return eligible & (place_in_cluster(np.where(eligible, labels, -1)) < quota) | (rare & eligible)
