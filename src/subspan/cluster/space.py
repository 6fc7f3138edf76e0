"""Placing samples in a space: projections, view weights, a latent, and the graphs that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from subspan import tuning
from subspan.arrays import Array, Sparse
from subspan.blocks import map_blocks
from subspan.cluster.complete import completed
from subspan.cluster.embed import Embedding, embed, embed_in_blocks
from subspan.cluster.geometry import GEOMETRIES
from subspan.cluster.latent import Factors, fit_factors
from subspan.cluster.link import Matches, link, neighbor_count
from subspan.cluster.projection import Projection, fit_projection
from subspan.cluster.weigh import view_weights
from subspan.linalg.low_rank import principal_axes
from subspan.views import Views


@dataclass(frozen=True, eq=False)
class Space:
    """How a model compares samples."""

    projections: tuple[Projection, ...]
    weights: Array
    factors: Factors

    @property
    def geometry(self) -> str:
        return self.projections[0].geometry

    @property
    def unsigned(self) -> bool:
        """Whether the sign of an inner product means nothing."""
        return not GEOMETRIES[self.geometry].centred

    def latent(self, views: Views) -> Array:
        return self.factors.embed(embed(self.projections, views), self.weights)


@dataclass(frozen=True, eq=False)
class SampleGraph:
    """Samples placed in a space, with the graphs that join them."""

    space: Space
    embedding: Embedding
    completed: Array
    """The embedded views side by side, with guesses for those that are missing."""
    matches: Matches
    n_clusters: int
    """How many clusters the graphs are meant for: a row should have fewer neighbours than cluster mates."""
    _shared: dict[str, Array] = field(default_factory=dict)
    """What does not depend on `n_clusters`, and so outlives a change of it."""

    @cached_property
    def affinity(self) -> Sparse:
        """Of each sample's few nearest neighbours: it follows thin and curved clusters."""
        return self._graph(neighbor_count(len(self.completed), self.n_clusters))

    @cached_property
    def wide_affinity(self) -> Sparse:
        """Of many neighbours: it sees through noise and small clumps."""
        count = np.clip(
            0.6 * len(self.completed) / self.n_clusters, 2 * tuning.NEIGHBORS / 3, tuning.WIDE_NEIGHBORS
        )
        return self._graph(count)

    @property
    def affinities(self) -> list[Sparse]:
        """The narrow graph, and the wide one unless it is the same."""
        return [self.affinity, self.wide_affinity][: 1 + (self.wide_affinity.nnz > self.affinity.nnz)]

    def _graph(self, count: float) -> Sparse:
        return self.matches.graph(int(np.ceil(count * GEOMETRIES[self.space.geometry].neighbor_share)))

    @property
    def unwhitened(self) -> Array:
        """The weighted, completed views with each axis at its own spread, which shows groups of clusters."""
        parts = []
        for projection, at, weight in zip(
            self.space.projections, self.embedding.columns, self.space.weights, strict=True
        ):
            part = self.completed[:, at][:, : len(projection.gains)]
            plain = (part - part.mean(axis=0)) / projection.gains
            parts.append(plain * np.sqrt(weight * len(plain) / (np.square(plain).sum() + 1e-30)))
        return np.hstack(parts)

    @property
    def components(self) -> Array:
        """The leading principal components of the weighted, completed views."""
        if not self._shared:
            rows = self.completed * np.sqrt(self.embedding.per_column(self.space.weights))
            rows -= rows.mean(axis=0)
            self._shared["components"] = (
                rows @ principal_axes(rows[: tuning.PILOT_ROWS], tuning.AXES, rounds=1)[0]
            )
        return self._shared["components"]


def fit_space(
    views: Views,
    recipes: Sequence[str],
    geometry: str,
    weights: Array | None,
    k: int,
    seed: int,
    whitening: float = 1,
) -> tuple[Space, Embedding]:
    """Embed the views, weigh them unless that is settled, and learn the latent that generates them."""

    def fit(v: int) -> Projection:
        return fit_projection(views.views[v], recipes[v], geometry, k, seed, whitening)

    projections = tuple(map_blocks(fit, range(len(views))))
    embedding = embed_in_blocks(projections, views)
    weights = view_weights(projections, embedding) if weights is None else weights
    factors = fit_factors(embedding, int(np.clip(2 * k, tuning.WIDE, tuning.AXES)), seed)
    return Space(projections, weights, factors), embedding


def linked(space: Space, embedding: Embedding, k: int, count: int, copies: Array) -> SampleGraph:
    """Complete the missing views, and find each sample's `count` best matches."""
    rows = embedding.padded() if space.unsigned else completed(embedding, space.factors, space.weights, k)
    count = int(np.ceil(count * GEOMETRIES[space.geometry].neighbor_share))
    return SampleGraph(
        space, embedding, rows, link(embedding, rows, space.weights, space.unsigned, count, copies), k
    )


def relink(
    views: Views, recipes: Sequence[str], geometry: str, weights: Array, k: int, seed: int
) -> SampleGraph:
    """Embed and link these samples afresh, with a geometry and view weights that are already settled."""
    space, embedding = fit_space(views, recipes, geometry, weights, k, seed)
    return linked(space, embedding, k, tuning.NEIGHBORS, np.ones(views.n_samples))
