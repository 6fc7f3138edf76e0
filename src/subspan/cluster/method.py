"""The default method on samples in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array
from subspan.cluster.choose import chosen_ensemble
from subspan.cluster.combine import pieces
from subspan.cluster.count import Evidence, best_counts
from subspan.cluster.ensemble import Ensemble
from subspan.cluster.known import with_known
from subspan.cluster.options import Options
from subspan.cluster.space import SampleGraph
from subspan.cluster.structure import has_clusters
from subspan.views import Views


@dataclass(frozen=True, eq=False)
class Clustering:
    graph: SampleGraph
    levels: tuple[Array, ...]
    """Up to three partitions with different counts, the chosen one first. Labels run from 0, by size."""
    evidence: tuple[Evidence, ...]
    """For each count considered; empty when the count was given."""

    @property
    def labels(self) -> Array:
        return self.levels[0]


def find_clusters(
    views: Views,
    recipes: Sequence[str],
    options: Options,
    copies: Array | None = None,
    known: Array | None = None,
) -> Clustering:
    """Cluster distinct samples that are in canonical order.

    `copies` says how often each sample came, and `known` gives its class, from 0, or -1.
    """
    # A few heaps of copies are an accident; only where many rows repeat do copies say what is common.
    copies = np.ones(views.n_samples) if copies is None else np.minimum(copies, np.quantile(copies, 0.9))
    ensemble = chosen_ensemble(views, recipes, options, copies)  # embed, weigh, complete, link
    evidence = () if options.n_clusters else _evidence(views, ensemble)  # count
    counts = [options.n_clusters] if options.n_clusters else best_counts(evidence)
    graph, levels = ensemble.graph(counts[0]), tuple(map(ensemble.partition, counts))  # propose, combine
    if known is not None:
        levels = (with_known(graph, levels[0], known),)
    return Clustering(graph, levels, evidence)


def _evidence(views: Views, ensemble: Ensemble) -> tuple[Evidence, ...]:
    """One cluster scores zero. Other counts score above that only if there are clusters at all."""
    graph = ensemble.graphs[0]
    if views.n_samples > 1 and (pieces(graph).any() or has_clusters(views, graph.space, ensemble.copies)):
        return (Evidence(1, 0.0, 1.0), *ensemble.evidence)
    return (Evidence(1, 0.0, 1.0),)
