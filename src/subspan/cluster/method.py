"""The default method on samples in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subspan import tuning
from subspan.arrays import Array
from subspan.cluster.choose import chosen_ensemble
from subspan.cluster.count import MOST_CLUSTERS, Evidence, best_counts, stands_out, without_halves
from subspan.cluster.ensemble import Ensemble
from subspan.cluster.known import with_known
from subspan.cluster.options import Options
from subspan.cluster.space import SampleGraph
from subspan.cluster.structure import has_clusters
from subspan.cluster.teach import reweighed, taught
from subspan.graph.spectral import renumbered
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
    ensemble = chosen_ensemble(views, recipes, options, copies)  # embed, weigh, complete and link
    counts, evidence = _counts(views, ensemble, options)
    if known is not None:
        return _steered(views, ensemble, counts, evidence, known, options)
    levels = (ensemble.partition(counts[0]), *map(ensemble.level, counts[1:]))  # propose and combine
    return Clustering(ensemble.graph(counts[0]), levels, evidence)


def _steered(
    views: Views,
    ensemble: Ensemble,
    counts: list[int],
    evidence: tuple[Evidence, ...],
    known: Array,
    options: Options,
) -> Clustering:
    """The clustering that follows the known classes, in another space if they teach a better one."""
    known = renumbered(np.append(known + 1, 0))[:-1] - 1
    if better := taught(ensemble, counts, views, known, options):
        ensemble, (counts, evidence) = better, _counts(views, better, options)
    graph, levels, evidence = with_known(ensemble, counts, evidence, known)
    return Clustering(reweighed(graph, levels[0], options), levels, evidence)


def _counts(views: Views, ensemble: Ensemble, options: Options) -> tuple[list[int], tuple[Evidence, ...]]:
    """Each piece of the graph is a cluster. There are more only if one of the largest holds clusters."""
    if options.n_clusters:
        return [options.n_clusters], ()
    pieces, space = ensemble.pieces, ensemble.graphs[0].space
    fewest = min(int(pieces.max()) + 1, MOST_CLUSTERS)
    inside = (pieces == piece for piece in range(min(fewest, 3)))
    clustered = any(has_clusters(views.subset(rows), space, ensemble.copies[rows]) for rows in inside)
    # That test sees a few hundred rows, and so misses a tiny cluster of a large input.
    if clustered or (views.n_samples > tuning.PILOT_ROWS and stands_out(ensemble.evidence, fewest)):
        return _checked(ensemble, [Evidence(1, 0.0, 1.0), *ensemble.evidence], fewest)
    coarser = [one for one in ensemble.evidence if one.n_clusters < fewest] if fewest > 2 else []
    return best_counts([*coarser, Evidence(fewest, 1.0, 1.0)], fewest)


def _checked(
    ensemble: Ensemble, evidence: list[Evidence], fewest: int
) -> tuple[list[int], tuple[Evidence, ...]]:
    """The best counts. Among many rows, sizes can differ so much that the best one needs a second look."""
    counts, supported = best_counts(evidence, fewest)
    if len(ensemble.copies) <= tuning.ENSEMBLE_ROWS:
        return counts, supported
    k = max(without_halves(ensemble.graph(counts[0]).affinity, ensemble.partition(counts[0])), fewest)
    if k == counts[0]:
        return counts, supported
    chosen = next(one for one in supported if one.n_clusters == counts[0])
    others = [one for one in supported if one.n_clusters not in (k, counts[0])]
    return [k, *(other for other in counts[1:] if other != k)], tuple(
        sorted([*others, chosen._replace(n_clusters=k)])
    )
