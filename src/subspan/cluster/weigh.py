"""Each view's share in comparing samples."""

from itertools import combinations

import numpy as np

from subspan import tuning
from subspan.arrays import Array
from subspan.cluster.embed import Embedding
from subspan.cluster.projection import Projection, participation
from subspan.views import first_of_each_view


def view_weights(projections: tuple[Projection, ...], embedding: Embedding) -> Array:
    """Shares that add up to one, growing with a view's dimension and with its informative axes.

    Chance similarities are larger in fewer dimensions, so a narrow view must count for less. An axis is
    informative if the view's own columns agree on it, or if another view does. No view counts as having
    none, since a lone column has nothing to agree with.
    """
    embedding = embedding.subset(first_of_each_view(embedding.mask, tuning.PILOT_ROWS))
    informative = np.maximum(np.array([one.signal for one in projections]) + _shared_axes(embedding), 0.25)
    dimensions = np.array([_dimension(part) for part in embedding.parts])
    weights = np.minimum(dimensions, tuning.AXES_PER_SIGNAL * informative) * np.sqrt(informative)
    weights += 1e-3 * weights.max() + 1e-30
    return (weights / weights.sum()).astype(np.float32)


def _dimension(part: Array) -> float:
    """The participation ratio; zero for a constant view."""
    centred = part - part.sum(axis=0) / max(len(part), 1)
    return participation(np.linalg.eigvalsh(centred.T @ centred) / max(len(part), 1))


def _shared_axes(embedding: Embedding) -> Array:
    """Per view, the most axes on which it covaries with one other view beyond what shuffled rows do."""
    shared, parts, mask = np.zeros(len(embedding.parts)), embedding.parts, embedding.mask
    for u, v in combinations(range(len(parts)), 2):
        if (mask[:, u] & mask[:, v]).sum() > 2:
            ours, theirs = parts[u][mask[mask[:, u], v]], parts[v][mask[mask[:, v], u]]
            ours = ours - ours.mean(axis=0)
            # Rows are in the order of their hashes, so a shift pairs them at random.
            real, chance = (
                np.linalg.svd(ours.T @ some, compute_uv=False) for some in (theirs, np.roll(theirs, 1, 0))
            )
            axes = np.maximum(1 - (chance.max(initial=0) + 1e-6) / (real + 1e-12), 0).sum()
            shared[[u, v]] = np.maximum(shared[[u, v]], axes)
    return shared
