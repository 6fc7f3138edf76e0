"""Which views carry each cluster."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array, dense, unit_rows
from subspan.explain.sampling import labelled, sample_rows
from subspan.features import fit_extractors
from subspan.graph.neighbors import nearest
from subspan.views import Views

_MOST_ROWS = 1500
_NEIGHBORS = 10


def view_support(X: Any, labels: Any, *, mask: Any = None) -> pd.DataFrame:
    """How well each view, by itself, holds each cluster together.

    Returns
    -------
    DataFrame
        `cluster`, `view`, and `support`: the share of the members' nearest neighbours in that view that
        are members too, rescaled so that chance gives 0 and all gives 1. It is NaN where fewer than two
        members have the view, or no other sample has it.
    """
    views, clusters, codes = labelled(X, labels, mask)
    support = np.full((len(clusters), len(views)), np.nan)
    for column, view in zip(support.T, views, strict=True):
        seen = np.flatnonzero(view.observed)
        chosen = seen[sample_rows(codes[seen], _MOST_ROWS)]
        if len(chosen) > 2:
            points = _coordinates(Views((view,), views.ids).subset(chosen))
            column[:] = _togetherness(points, codes[chosen], len(clusters))
    return pd.DataFrame(
        {
            "cluster": np.repeat(clusters, len(views)),
            "view": views.names * len(clusters),
            "support": support.ravel(),
        }
    )


def _coordinates(alone: Views) -> Array:
    rows = np.nan_to_num(dense(fit_extractors(alone).apply(alone).views[-1].rows()).astype(np.float32))
    return unit_rows((rows - rows.mean(0)) / (rows.std(0) + 1e-9))


def _togetherness(points: Array, codes: Array, n_clusters: int) -> Array:
    # Equal rows tie, and ties go by position: without a shuffle, sorted labels would look supported.
    order = np.random.default_rng(0).permutation(len(codes))
    points, codes = points[order], codes[order]
    sizes = np.bincount(codes, minlength=n_clusters)
    neighbors = nearest(points, _NEIGHBORS)[0]
    counted = np.arange(neighbors.shape[1]) < (sizes[codes] - 1)[:, None]
    hits = ((codes[neighbors] == codes[:, None]) & counted).sum(axis=1)
    chance = (sizes - 1) / (len(codes) - 1)
    with np.errstate(invalid="ignore"):
        share = np.bincount(codes, hits, n_clusters) / np.bincount(codes, counted.sum(axis=1), n_clusters)
        return (share - chance) / (1 - chance)
