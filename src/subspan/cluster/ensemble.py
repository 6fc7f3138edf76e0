"""Several graphs of the same samples, from which counts and partitions are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from subspan import tuning
from subspan.arrays import Array, by_size
from subspan.cluster.combine import combine, joined_pieces
from subspan.cluster.count import MOST_CLUSTERS, Evidence, hierarchy_of, weigh_counts
from subspan.cluster.likelihood import whitened
from subspan.cluster.options import Options
from subspan.cluster.propose import directions, propose
from subspan.cluster.space import SampleGraph, fit_space, linked
from subspan.graph.cut import cut
from subspan.prepare.recipes import PROFILE
from subspan.views import Views


@dataclass(eq=False)
class Ensemble:
    graphs: list[SampleGraph]
    """Of one geometry. The first is the model's own; any other is a second opinion."""
    copies: Array
    seed: int
    guests: list[SampleGraph] = field(default_factory=list)
    """Graphs of the other geometry, which only propose."""
    _partitions: dict[int, Array] = field(default_factory=dict)

    def graph(self, k: int) -> SampleGraph:
        return _meant_for(self.graphs[0], k)

    @cached_property
    def pieces(self) -> Array:
        """The groups that gaps set apart, by size, in whichever graph has most."""
        found = [connected_components(graph.wide_affinity, directed=False) for graph in self.graphs]
        return by_size(max(found, key=lambda one: one[0])[1], self.copies)

    @cached_property
    def evidence(self) -> list[Evidence]:
        """For counts from 2 up, one of which is the number of pieces."""
        # With few rows a hierarchy depends much on the luck of its leaves, and several cost little.
        seeds = self.seed + np.arange(np.clip(tuning.PILOT_ROWS // len(self.copies) // 2, 1, 4))
        narrow = [
            hierarchy_of(graph.affinity, self.copies, int(seed)) for seed in seeds for graph in self.graphs
        ]
        wide = [
            hierarchy_of(graph.wide_affinity, self.copies, int(seed))
            for seed in seeds
            for graph in self.graphs
        ]
        points = [directions(graph.components[:, :50]) for graph in self.graphs if not graph.space.unsigned]
        finest = max(len(tree.modularities) for tree in narrow)
        most = max(min(int(self.copies.sum()) // tuning.SMALLEST_CLUSTER, MOST_CLUSTERS, finest), 2)
        evidence, n_pieces = weigh_counts(narrow, wide, points, np.arange(2, most + 1)), self.pieces.max() + 1
        if n_pieces not in [1, *(one.n_clusters for one in evidence)]:
            evidence += weigh_counts(narrow, wide, points, np.array([n_pieces]))
        return sorted(evidence)

    def partition(self, k: int) -> Array:
        if k not in self._partitions:
            self._partitions[k] = self._partition(k)
        return self._partitions[k]

    def _partition(self, k: int) -> Array:
        graphs = [_meant_for(graph, k) for graph in self.graphs]
        if k in (1, len(self.copies)):
            return np.arange(len(self.copies)) % k
        if self.pieces.max() + 1 >= k:
            return joined_pieces(graphs[-1], self.pieces, self.copies)
        candidates = [labels for graph in graphs for labels in propose(graph, self.copies, self.seed)]
        candidates += [cut(_meant_for(guest, k).wide_affinity, k, self.seed) for guest in self.guests]
        return combine(candidates, graphs, self.copies, self.seed)


def _meant_for(graph: SampleGraph, k: int) -> SampleGraph:
    return graph if graph.n_clusters == k else replace(graph, n_clusters=k)


def neighbor_ensemble(
    views: Views, recipes: Sequence[str], options: Options, k: int, copies: Array
) -> Ensemble:
    """The second opinion compares wide views by their rows' profiles, and leaves narrow ones unwhitened."""
    space, embedding = fit_space(views, recipes, "neighbors", options.view_weights, k, options.seed)
    spaces = [(space, embedding)]
    wide = [
        view.row_shape[0] >= tuning.WIDE and recipe != "none"
        for view, recipe in zip(views, recipes, strict=True)
    ]
    if views.n_samples <= tuning.ENSEMBLE_ROWS:
        others = [PROFILE if is_wide else recipe for is_wide, recipe in zip(wide, recipes, strict=True)]
        spaces.append(
            fit_space(
                views, others, "neighbors", space.weights, k, options.seed, 2 if any(wide) else tuning.RIDGE
            )
        )
    return Ensemble([linked(*one, k, _width(views), copies) for one in spaces], copies, options.seed)


def subspace_ensemble(
    views: Views, recipes: Sequence[str], options: Options, k: int, copies: Array
) -> Ensemble:
    space, embedding = fit_space(views, recipes, "subspaces", options.view_weights, k, options.seed)
    return Ensemble([linked(space, embedding, k, _width(views), copies)], copies, options.seed)


def with_less_ridge(ensemble: Ensemble) -> Ensemble:
    """A second opinion on subspaces: their faintest directions may be what tells them apart."""
    graph = ensemble.graphs[0]
    if len(ensemble.copies) > tuning.ENSEMBLE_ROWS:
        return ensemble
    second = linked(
        graph.space, whitened(graph.embedding), graph.n_clusters, tuning.WIDE_NEIGHBORS, ensemble.copies
    )
    return Ensemble([graph, second], ensemble.copies, ensemble.seed)


def _width(views: Views) -> int:
    """Many rows are evidence enough: a wide graph and a second opinion would only cost time."""
    return tuning.WIDE_NEIGHBORS if views.n_samples <= tuning.ENSEMBLE_ROWS else tuning.NEIGHBORS
