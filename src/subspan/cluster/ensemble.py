"""Several graphs of the same samples, from which counts and partitions are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from subspan import tuning
from subspan.arrays import Array, by_size
from subspan.cluster.combine import combine, joined_pieces
from subspan.cluster.count import Evidence, hierarchies, weigh_counts
from subspan.cluster.likelihood import whitened
from subspan.cluster.options import Options
from subspan.cluster.propose import by_kmeans, propose
from subspan.cluster.space import SampleGraph, fit_space, linked
from subspan.graph.cut import cut, guide_for
from subspan.graph.hierarchy import Hierarchy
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

    def __post_init__(self) -> None:
        self.candidates, self.partition = cache(self._candidates), cache(self._partition)
        self._meant_for, self.first_cut = cache(self._graphs_for), cache(self._first_cut)
        self._guides = cache(self._guides_for)

    def graph(self, k: int) -> SampleGraph:
        return self._meant_for(k)[0]

    @cached_property
    def pieces(self) -> Array:
        """The groups that gaps set apart, by size, in whichever graph has most."""
        found = [connected_components(graph.wide_affinity, directed=False) for graph in self.graphs]
        return by_size(max(found, key=lambda one: one[0])[1], self.copies)

    @cached_property
    def trees(self) -> list[tuple[Hierarchy, Hierarchy]]:
        """Of the narrow and the wide graphs. With few rows much depends on luck, and several cost little."""
        repeats = np.clip(tuning.PILOT_ROWS // len(self.copies) // 4, 1, 3)
        seeds = np.random.default_rng(self.seed).integers(2**31, size=repeats).tolist()
        return [hierarchies(graph, self.copies, seed) for seed in seeds for graph in self.graphs]

    @cached_property
    def evidence(self) -> list[Evidence]:
        """For counts from 2 up, one of which is the number of pieces."""
        return weigh_counts(self.trees, self.graphs, int(self.copies.sum()), int(self.pieces.max()) + 1)

    def level(self, k: int) -> Array:
        """A quicker partition than `partition`, from the hierarchies that the count was read from."""
        trees = [tree for pair in self.trees for tree in pair if len(tree.modularities) >= k]
        if not trees or self._is_plain(k):
            return self.partition(k)
        graphs = self._meant_for(k)[: len(self.graphs)]
        candidates = [tree.labels(k) for tree in trees[:4]] + by_kmeans(graphs[0], self.copies, self.seed)
        return combine(candidates, graphs, self.copies, self.seed, rounds=2)

    def _graphs_for(self, k: int) -> list[SampleGraph]:
        graphs = self.graphs + self.guests
        return [graph if graph.n_clusters == k else replace(graph, n_clusters=k) for graph in graphs]

    def _is_plain(self, k: int) -> bool:
        return k <= self.pieces.max() + 1 or k == len(self.copies)

    def _guides_for(self, k: int) -> Sequence[Hierarchy]:
        """The graphs are alike enough for one pair of hierarchies to tell all of them their resolution."""
        if "trees" in vars(self):
            return self.trees[0]
        return [guide_for(one, k, self.seed) for one in self.graph(k).affinities]

    def _first_cut(self, k: int) -> Array:
        """Of the model's own narrow graph."""
        return cut(self.graph(k).affinity, k, self.seed, self._guides(k)[0])

    def _candidates(self, k: int) -> list[Array]:
        if self._is_plain(k):
            return []
        graphs, own, candidates = self._meant_for(k), len(self.graphs), [self.first_cut(k)]
        for graph in graphs[:own]:
            candidates += propose(graph, self._guides(k)[-1], self.copies, self.seed)
        return candidates + [cut(guest.affinity, k, self.seed, self._guides(k)[0]) for guest in graphs[own:]]

    def _partition(self, k: int) -> Array:
        graphs = self._meant_for(k)[: len(self.graphs)]
        if k in (1, len(self.copies)):
            return np.arange(len(self.copies)) % k
        if self._is_plain(k):
            return joined_pieces(graphs[-1], self.pieces, self.copies)
        return combine(self.candidates(k), graphs, self.copies, self.seed)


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
                views,
                others,
                "neighbors",
                space.weights,
                k,
                options.seed,
                tuning.RIDGE / (0.005 if any(wide) else 1),
            )
        )
    return Ensemble([linked(*one, k, _width(views), copies) for one in spaces], copies, options.seed)


def subspace_ensemble(
    views: Views, recipes: Sequence[str], options: Options, k: int, copies: Array
) -> Ensemble:
    space, embedding = fit_space(views, recipes, "subspaces", options.view_weights, k, options.seed)
    return Ensemble([linked(space, embedding, k, _width(views), copies)], copies, options.seed)


def with_less_ridge(ensemble: Ensemble) -> Ensemble:
    """A second opinion on subspaces: with few rows, the faintest directions may be what tells them apart."""
    graph = ensemble.graphs[0]
    if len(ensemble.copies) > tuning.PILOT_ROWS // 3:
        return ensemble
    second = linked(
        graph.space, whitened(graph.embedding), graph.n_clusters, tuning.WIDE_NEIGHBORS, ensemble.copies
    )
    return Ensemble([graph, second], ensemble.copies, ensemble.seed)


def _width(views: Views) -> int:
    """Many rows are evidence enough without a wide graph, but along one column few neighbours fall apart."""
    is_line = sum(view.row_shape[0] for view in views) == 1
    return tuning.WIDE_NEIGHBORS if is_line or views.n_samples <= tuning.ENSEMBLE_ROWS else tuning.NEIGHBORS
