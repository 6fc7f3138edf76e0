"""Placing samples in a space: lenses, view weights, a latent, and the graph that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.blocks import map_blocks
from subspan.multiview.fusion import (
    Fused,
    fuse,
    neighbor_count,
    view_graphs,
    view_weights,
)
from subspan.multiview.latent import Factors, fit_factors
from subspan.multiview.lens import Lens, fit_lens
from subspan.multiview.points import Points, look, look_in_blocks
from subspan.records import record
from subspan.views import Views


@record("space")
class Space:
    """How a model compares samples."""

    lenses: tuple[Lens, ...]
    weights: Array
    factors: Factors

    @property
    def expressive(self) -> bool:
        return self.lenses[0].expressive

    def embed(self, views: Views) -> Array:
        return self.factors.embed(look(self.lenses, views), self.weights)


@dataclass(frozen=True, eq=False)
class Layout:
    """Samples placed in a space, with the graph that joins them."""

    space: Space
    points: Points
    fused: Fused


@dataclass(frozen=True, eq=False)
class Reading:
    """Samples through one kind of lens."""

    lenses: tuple[Lens, ...]
    points: Points
    graphs: list[Sparse]
    count: int

    @classmethod
    def of(cls, lenses: tuple[Lens, ...], points: Points, k: int) -> "Reading":
        count = neighbor_count(len(points), k)
        return cls(lenses, points, view_graphs(points, lenses[0].expressive, count), count)

    def weights(self, gaps: Array) -> Array:
        return view_weights(self.points, self.graphs, gaps, self.lenses[0].expressive)

    def layout(self, weights: Array, k: int, seed: int) -> Layout:
        space = Space(self.lenses, weights, fit_factors(self.points, int(np.clip(2 * k, 40, 100)), seed))
        fused = fuse(self.points, self.graphs, weights, space.factors, space.expressive, self.count)
        return Layout(space, self.points, fused)


def read_through(
    views: Views, recipes: Sequence[str], expressive: bool, seed: int, rows: Array, k: int
) -> Reading:
    """Learn lenses of one kind, and look through them at the samples numbered in `rows`."""

    def fit(v: int) -> Lens:
        return fit_lens(views.views[v], recipes[v], expressive, k, seed)

    lenses = tuple(map_blocks(fit, range(len(views))))
    return Reading.of(lenses, look_in_blocks(lenses, views.subset(rows)), k)


def lay_out(views: Views, recipes: Sequence[str], like: Space, k: int, seed: int) -> Layout:
    """Learn a space afresh from these samples, with the kind of lens and the view weights of another."""
    reading = read_through(views, recipes, like.expressive, seed, np.arange(views.n_samples), k)
    return reading.layout(like.weights, k, seed)
