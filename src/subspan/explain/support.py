"""Which views carry each cluster."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array
from subspan.cluster.geometry import GEOMETRIES
from subspan.cluster.projection import fit_projection
from subspan.explain.sampling import labelled, sampled_view
from subspan.graph.neighbors import nearest
from subspan.prepare.recipes import column_moments
from subspan.views import View

_MOST_ROWS = 1000
_MOST_COLUMNS = 1000
_SCOUTED_ROWS = 200
_NEIGHBORS = 10


def view_support(X: Any, labels: Any, *, mask: Any = None) -> pd.DataFrame:
    """How well each view, by itself, holds each cluster together.

    A view's neighbours are found by distance or by self-expression, whichever suits the clusters better.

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
        if view.observed.sum() > 2:
            numeric, recipe, sampled = sampled_view(views, view, codes, _MOST_ROWS)
            numeric = _narrowed(numeric)
            readings = [
                _togetherness(_seen(numeric, recipe, way, len(clusters)), sampled, len(clusters))
                for way in GEOMETRIES
            ]
            column[:] = max(readings, key=np.nansum)
    return pd.DataFrame(
        {
            "cluster": np.repeat(clusters, len(views)),
            "view": views.names * len(clusters),
            "support": support.ravel(),
        }
    )


def _narrowed(view: View) -> View:
    """A wide dense view cut to its most variable columns, as is usual for genes."""
    if view.row_cells <= _MOST_COLUMNS or sparse.issparse(view.values):
        return view
    varied = np.argsort(-column_moments(view.values[:_SCOUTED_ROWS])[1], kind="stable")[:_MOST_COLUMNS]
    return View(view.name, view.values[:, varied], view.position)


def _seen(view: View, recipe: str, geometry: str, n_clusters: int) -> Array:
    projection = fit_projection(view, recipe, geometry, n_clusters)
    return projection.on_sphere(projection.scores(view.rows())).astype(np.float32)


def _togetherness(points: Array, codes: Array, n_clusters: int) -> Array:
    sizes = np.bincount(codes, minlength=n_clusters)
    neighbors = nearest(points, _NEIGHBORS)[0]
    counted = np.arange(neighbors.shape[1]) < (sizes[codes] - 1)[:, None]
    hits = ((codes[neighbors] == codes[:, None]) & counted).sum(axis=1)
    chance = (sizes - 1) / (len(codes) - 1)
    with np.errstate(invalid="ignore"):
        share = np.bincount(codes, hits, n_clusters) / np.bincount(codes, counted.sum(axis=1), n_clusters)
        return (share - chance) / (1 - chance)
