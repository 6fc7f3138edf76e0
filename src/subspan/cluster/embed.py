"""Samples as the projections see them: a unit vector for each view that they have."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array
from subspan.cluster.projection import Projection
from subspan.views import Views


@dataclass(frozen=True, eq=False)
class Embedding:
    parts: tuple[Array, ...]
    """Per view, the unit vectors of the samples that have it."""
    mask: Array

    def __len__(self) -> int:
        return len(self.mask)

    def subset(self, keep: Array) -> "Embedding":
        """The samples where the boolean `keep` is true."""
        parts = tuple(part[keep[has]] for part, has in zip(self.parts, self.mask.T, strict=True))
        return Embedding(parts, self.mask[keep])

    @property
    def columns(self) -> list[slice]:
        """Where each view lies in `padded`."""
        ends = np.cumsum([part.shape[1] for part in self.parts])
        return [slice(end - part.shape[1], end) for end, part in zip(ends, self.parts, strict=True)]

    def padded(self) -> Array:
        """The views side by side, with zeros where one is missing."""
        joined = np.zeros((len(self), self.columns[-1].stop), np.result_type(*self.parts))
        for part, has, columns in zip(self.parts, self.mask.T, self.columns, strict=True):
            joined[has, columns] = part
        return joined

    def per_column(self, per_view: Array) -> Array:
        """Values whose last axis runs over views, repeated to run over the columns of `padded`."""
        return np.repeat(per_view, [part.shape[1] for part in self.parts], axis=-1)


def embed(projections: tuple[Projection, ...], views: Views) -> Embedding:
    """The samples' unit vectors. A placeholder counts as missing, unless it is all that a sample has."""
    rows, mask = [view.rows() for view in views], views.mask
    useful = mask.copy()
    for v, projection in enumerate(projections):
        useful[mask[:, v], v] = projection.informative(rows[v])
    useful |= mask & ~useful.any(axis=1, keepdims=True)
    parts = tuple(
        projection.on_sphere(projection.scores(some if keep.sum() == has.sum() else some[keep[has]]))
        for projection, some, keep, has in zip(projections, rows, useful.T, mask.T, strict=True)
    )
    return Embedding(parts, useful)


def embed_in_blocks(projections: tuple[Projection, ...], views: Views) -> Embedding:
    """`look` in float32, without ever holding a prepared copy of all the rows."""
    blocks = list(views.map(lambda block: embed(projections, block)))
    parts = (
        np.concatenate([block.parts[v] for block in blocks], dtype=np.float32)
        for v in range(len(projections))
    )
    return Embedding(tuple(parts), np.concatenate([block.mask for block in blocks]))
