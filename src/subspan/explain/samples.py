"""Where single samples stand: on a map, and within their cluster."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array, unit_rows
from subspan.explain.layout import layout
from subspan.explain.sampling import cohort_of, last_input, sample_rows
from subspan.views import Views

_MOST_POINTS = 3000


def last_labels(model: Any) -> pd.DataFrame:
    """The id, cluster and confidence of each row of the model's last call."""
    return pd.DataFrame({"id": model.sample_ids_, "cluster": model.labels_, "confidence": model.confidence_})


def placed_samples(
    model: Any, views: Views, labels: pd.DataFrame, cohort: Any, most: int = _MOST_POINTS
) -> tuple[pd.DataFrame, Array]:
    """About `most` rows of `labels`, which has one for each of `views`, and their unit-length coordinates."""
    clusters = labels["cluster"].to_numpy()
    rows = np.flatnonzero(clusters >= 0)
    rows = rows[sample_rows(clusters[rows], most)]
    if model.offers("latent_"):
        fitted = pd.Index(model.sample_ids_).astype(str).get_indexer(pd.Index(views.ids[rows]).astype(str))
        parts = [model.latent_] if model.latent_.size else model.completed_views_.values()
        points = np.hstack([part[fitted] for part in parts])
    else:
        points = model.transform(views.subset(rows), **cohort_of(rows, cohort, views.n_samples))
    return labels.iloc[rows], unit_rows(np.asarray(points, np.float32))


def sample_map(model: Any, X: Any, *, mask: Any = None, cohort: Any = None) -> pd.DataFrame:
    """A place in the plane for each sample of the model's last `fit` or `partial_fit`; about 3,000 at most.

    Samples that the model finds alike lie together. Distances between groups, and the axes, mean nothing.

    Returns
    -------
    DataFrame
        `id`, `cluster`, `confidence`, `earlier`, `x`, `y`. After a batch, rows that the model remembers
        from before come last, with `earlier` true and no confidence.
    """
    views, labels = last_input(model, X, mask), last_labels(model)
    return mapped(*with_remembered(model, *placed_samples(model, views, labels, cohort), labels))


def mapped(samples: pd.DataFrame, points: Array) -> pd.DataFrame:
    x, y = layout(points).T
    return samples.assign(x=x, y=y)


def with_remembered(
    model: Any, samples: pd.DataFrame, points: Array, given: pd.DataFrame
) -> tuple[pd.DataFrame, Array]:
    """The samples, then some that the model keeps and that are not among those `given`, as `earlier`."""
    samples = samples.assign(earlier=False).astype({"confidence": float})
    if not model.offers("remembered") or len(model.batches_) < 2:
        return samples, points
    ids, labels, coordinates = model.remembered()
    # Ids that are only row numbers recur in every batch, so the id alone does not tell.
    shared = given[given["id"].isin(ids)]
    is_given = set(zip(shared["id"], shared["cluster"], strict=True))
    rows = np.flatnonzero([pair not in is_given for pair in zip(ids, labels, strict=True)])
    rows = rows[sample_rows(labels[rows], _MOST_POINTS // 2)]
    kept = pd.DataFrame({"id": ids[rows], "cluster": labels[rows], "confidence": np.nan, "earlier": True})
    both = pd.concat([part for part in (samples, kept) if len(part)], ignore_index=True)
    return both, np.vstack([points, coordinates[rows]], dtype=np.float32)


def members(model: Any, X: Any, top: int = 5, *, mask: Any = None, cohort: Any = None) -> pd.DataFrame:
    """Up to `top` typical and `top` borderline members of each cluster, from the model's last call.

    Typical members are those most like the rest of their cluster, weighted by confidence. Borderline
    members are the least confident of the others.

    Returns
    -------
    DataFrame
        `id`, `cluster`, `confidence`, `role`; indexed by row number in `X`.
    """
    views, labels = last_input(model, X, mask), last_labels(model)
    return chosen_members(labels, *placed_samples(model, views, labels, cohort), top)


def chosen_members(labels: pd.DataFrame, samples: pd.DataFrame, points: Array, top: int) -> pd.DataFrame:
    likeness = np.zeros(len(samples))
    for rows in samples.groupby("cluster").indices.values():
        # Squared, so that it also suits a subspace, whose members point every way.
        likeness[rows] = ((points[rows] @ points[rows].T) ** 2).mean(axis=1)
    ranked = samples.iloc[np.argsort(-likeness * samples["confidence"].to_numpy(), kind="stable")]
    by_cluster = ranked.groupby("cluster")["cluster"]
    typical = ranked[by_cluster.cumcount() < np.minimum(top, by_cluster.transform("size") / 2)]

    others = labels[["cluster", "confidence"]].drop(typical.index)
    least = others.groupby("cluster")["confidence"].nsmallest(top).drop(-1, errors="ignore")
    borderline = labels.iloc[least.index.get_level_values(-1).to_numpy(int)]
    both = pd.concat([typical.assign(role="typical"), borderline.assign(role="borderline")])
    return both.sort_values("cluster", kind="stable")
