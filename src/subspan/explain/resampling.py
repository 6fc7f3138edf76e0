"""Whether the clusters come back when the samples change."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix

from subspan.estimators.base import check_number
from subspan.explain.sampling import cohort_of, labelled, last_input
from subspan.progress import track
from subspan.views import Views, distinct_rows

SHARE = 0.8
_MOST_ROWS = 10_000


def stability(
    model: Any, X: Any, n_resamples: int = 10, *, mask: Any = None, cohort: Any = None
) -> pd.DataFrame:
    """Refit on random subsets, and measure how well each cluster is found again (Hennig's method).

    Each refit takes 80% of the samples, or 10,000, with the model's settings and its number of clusters.
    The model is not changed.

    Parameters
    ----------
    model : fitted estimator
    X : the data of its last `fit` or `partial_fit`
    n_resamples : int
    mask, cohort : optional
        As that call was given them.

    Returns
    -------
    DataFrame
        `cluster`; `stability`, the mean over refits of its Jaccard overlap with the most similar new
        cluster; and `worst`, the lowest overlap. Below 0.6, do not rely on a cluster.
    """
    check_number("n_resamples", n_resamples, 1)
    everything = last_input(model, X, mask)
    placed = np.flatnonzero(model.labels_ >= 0)
    views, clusters, codes = labelled(everything, model.labels_)
    rng = np.random.default_rng(0)
    overlaps = np.full((n_resamples, len(clusters)), np.nan)
    for overlap in track(overlaps, "Resampling", n_resamples):
        rows = np.sort(rng.permutation(len(codes))[: min(int(np.ceil(SHARE * len(codes))), _MOST_ROWS)])
        subset, present = views.subset(rows), np.unique(codes[rows])
        subset = Views(tuple(view for view in subset if view.observed.any()), subset.ids)
        refit = clone(model).set_params(n_clusters=min(len(present), len(distinct_rows(subset)[0])))
        refit.fit(subset, **cohort_of(placed[rows], cohort, everything.n_samples))
        both = contingency_matrix(codes[rows], refit.labels_)
        overlap[present] = (both / (both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both)).max(axis=1)
    table = pd.DataFrame(overlaps)
    return pd.DataFrame({"cluster": clusters, "stability": table.mean(), "worst": table.min()})
