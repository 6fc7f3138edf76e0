"""Placing samples in a space: projections, view weights, a latent, and the graph that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.blocks import map_blocks
from subspan.cluster.embed import Embedding, embed, embed_in_blocks
from subspan.cluster.latent import Factors, fit_factors
from subspan.cluster.link import (
    fuse,
    neighbor_count,
    view_graphs,
    view_weights,
)
from subspan.cluster.projection import Projection, fit_projection
from subspan.records import record
from subspan.views import Views

GEOMETRIES = ("neighbors", "subspaces")


@record("space")
class Space:
    """How a model compares samples."""

    projections: tuple[Projection, ...]
    weights: Array
    factors: Factors

    @property
    def expressive(self) -> bool:
        return self.projections[0].expressive

    @property
    def geometry(self) -> str:
        return GEOMETRIES[self.expressive]

    def latent(self, views: Views) -> Array:
        return self.factors.embed(embed(self.projections, views), self.weights)


@dataclass(frozen=True, eq=False)
class SampleGraph:
    """Samples placed in a space, with the graph that joins them."""

    space: Space
    embedding: Embedding
    completed: Array
    """The embedded views side by side, with guesses for those that are missing."""
    affinity: Sparse


@dataclass(frozen=True, eq=False)
class Reading:
    """Samples through one kind of projection."""

    projections: tuple[Projection, ...]
    points: Embedding
    graphs: list[Sparse]
    count: int

    @classmethod
    def of(cls, projections: tuple[Projection, ...], points: Embedding, k: int) -> "Reading":
        count = neighbor_count(len(points), k)
        return cls(projections, points, view_graphs(points, projections[0].expressive, count), count)

    def weights(self, gaps: Array) -> Array:
        return view_weights(self.points, self.graphs, gaps, self.projections[0].expressive)

    def layout(self, weights: Array, k: int, seed: int) -> SampleGraph:
        space = Space(self.projections, weights, fit_factors(self.points, int(np.clip(2 * k, 40, 100)), seed))
        fused = fuse(self.points, self.graphs, weights, space.factors, space.expressive, self.count)
        return SampleGraph(space, self.points, fused.completed, fused.graph)


def read_through(
    views: Views, recipes: Sequence[str], expressive: bool, seed: int, rows: Array, k: int
) -> Reading:
    """Learn projections of one kind, and look through them at the samples numbered in `rows`."""

    def fit(v: int) -> Projection:
        return fit_projection(views.views[v], recipes[v], expressive, k, seed)

    projections = tuple(map_blocks(fit, range(len(views))))
    return Reading.of(projections, embed_in_blocks(projections, views.subset(rows)), k)


def relink(
    views: Views, recipes: Sequence[str], geometry: str, weights: Array, k: int, seed: int
) -> SampleGraph:
    """Embed and link these samples afresh, with a geometry and view weights that are already settled."""
    reading = read_through(views, recipes, geometry == "subspaces", seed, np.arange(views.n_samples), k)
    return reading.layout(weights, k, seed)
