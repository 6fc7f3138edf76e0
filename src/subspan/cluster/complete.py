"""Guessing the views that a sample lacks."""

import numpy as np

from subspan import tuning
from subspan.arrays import Array, unit_rows
from subspan.cluster.embed import Embedding
from subspan.cluster.latent import Factors
from subspan.cluster.link import link, neighbor_count


def completed(embedding: Embedding, factors: Factors, weights: Array, k: int) -> Array:
    """The views side by side. A missing one is half the latent's guess and half the neighbours' mean."""
    rows, mask = embedding.padded(), embedding.mask
    if mask.all():
        return rows
    np.copyto(rows, factors.generate(embedding), where=embedding.per_column(~mask))
    count = neighbor_count(len(rows), k)
    graph = link(embedding, rows, weights, False, count, np.ones(len(rows))).graph(count)
    for has, columns in zip(mask.T, embedding.columns, strict=True):
        trust = np.where(has, 1, tuning.TRUST_IN_GUESSES).astype(np.float32)
        around = unit_rows(graph[~has] @ (rows[:, columns] * trust[:, None]))
        rows[~has, columns] = (rows[~has, columns] + around) / 2
    return rows
