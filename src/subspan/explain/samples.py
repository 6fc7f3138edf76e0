"""Where single samples stand: on a map, and within their cluster."""

from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array, unit_rows
from subspan.explain.layout import layout
from subspan.explain.sampling import cohort_of, last_input, sample_rows
from subspan.views import Views

_MOST_POINTS = 3000


def placed_samples(
    model: Any, views: Views, cohort: Any, most: int = _MOST_POINTS
) -> tuple[pd.DataFrame, Array]:
    """About `most` labelled samples, indexed by row number, and their unit-length coordinates."""
    rows = np.flatnonzero(model.labels_ >= 0)
    rows = rows[sample_rows(model.labels_[rows], most)]
    if hasattr(model, "latent_"):
        parts = [model.latent_] if model.latent_.size else model.completed_views_.values()
        points = np.hstack([part[rows] for part in parts])
    else:
        points = model.transform(views.subset(rows), **cohort_of(rows, cohort, views.n_samples))
    return described(model, rows), unit_rows(np.asarray(points, np.float32))


def described(model: Any, rows: Array) -> pd.DataFrame:
    """The id, cluster and confidence of some rows of the model's last call."""
    columns = {"id": model.sample_ids_, "cluster": model.labels_, "confidence": model.confidence_}
    return pd.DataFrame({name: column[rows] for name, column in columns.items()}, rows)


def sample_map(model: Any, X: Any, *, mask: Any = None, cohort: Any = None) -> pd.DataFrame:
    """A place in the plane for each sample of the model's last `fit` or `partial_fit`; about 3,000 at most.

    Samples that the model finds alike lie together. Distances between groups, and the axes, mean nothing.

    Returns
    -------
    DataFrame
        `id`, `cluster`, `confidence`, `earlier`, `x`, `y`. After a batch, rows that the model remembers
        from before come last, with `earlier` true and no confidence.
    """
    return mapped(*with_remembered(model, *placed_samples(model, last_input(model, X, mask), cohort)))


def mapped(samples: pd.DataFrame, points: Array) -> pd.DataFrame:
    x, y = layout(points).T
    return samples.assign(x=x, y=y)


def with_remembered(model: Any, samples: pd.DataFrame, points: Array) -> tuple[pd.DataFrame, Array]:
    """A batch's samples followed by some that the model keeps from before, which are marked `earlier`."""
    samples = samples.assign(earlier=False).astype({"confidence": float})
    if not hasattr(model, "remembered") or len(model.batches_) < 2:
        return samples, points
    ids, labels, coordinates = model.remembered()
    # Ids that are only row numbers recur in every batch, so the id alone does not tell.
    shared = pd.Index(model.sample_ids_).isin(ids)
    in_batch = set(zip(model.sample_ids_[shared], model.labels_[shared], strict=True))
    rows = np.flatnonzero([pair not in in_batch for pair in zip(ids, labels, strict=True)])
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
    return chosen_members(model, *placed_samples(model, last_input(model, X, mask), cohort), top)


def chosen_members(model: Any, samples: pd.DataFrame, points: Array, top: int) -> pd.DataFrame:
    likeness = np.zeros(len(samples))
    for rows in samples.groupby("cluster").indices.values():
        # Squared, so that it also suits a subspace, whose members point every way.
        likeness[rows] = ((points[rows] @ points[rows].T) ** 2).mean(axis=1)
    ranked = samples.iloc[np.argsort(-likeness * samples["confidence"].to_numpy(), kind="stable")]
    by_cluster = ranked.groupby("cluster")["cluster"]
    typical = ranked[by_cluster.cumcount() < np.minimum(top, by_cluster.transform("size") / 2)]

    doubt = pd.Series(model.confidence_).drop(typical.index)
    least = doubt.groupby(model.labels_[doubt.index]).nsmallest(top).drop(-1, errors="ignore")
    borderline = described(model, least.index.get_level_values(-1).to_numpy(int))
    both = pd.concat([typical.assign(role="typical"), borderline.assign(role="borderline")])
    return both.sort_values("cluster", kind="stable")
