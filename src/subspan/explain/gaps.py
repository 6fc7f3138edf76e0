"""Which views the samples lack, and whether the clusters merely follow that."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from subspan.explain.sampling import given_views, labelled

_LARGE_GAP = 0.5
_LEVEL = 0.01


def missing_patterns(X: Any, *, mask: Any = None) -> pd.Series:
    """How many samples have each combination of views, most common first.

    The index has a level per view, true where the view is present.
    """
    views = given_views(X, mask)
    return pd.DataFrame(views.mask, columns=views.names).value_counts().rename("samples")


def missingness(X: Any, labels: Any, *, mask: Any = None) -> pd.DataFrame:
    """For each cluster and view, whether being in the cluster goes with having or lacking the view.

    Returns
    -------
    DataFrame
        `cluster`, `view`; `missing_in` and `missing_out`, the shares of samples inside and outside the
        cluster that lack the view; `p_value`, by Fisher's exact test with Bonferroni's correction; and
        `flagged`, true where the shares differ by 0.5 or more and p < 0.01. A flagged cluster may reflect
        how the data was collected and nothing else.
    """
    views, clusters, codes = labelled(X, labels, mask)
    n, sizes = len(codes), np.bincount(codes)[:, None]
    inside = np.column_stack([np.bincount(codes[~view.observed], minlength=len(clusters)) for view in views])
    total = inside.sum(axis=0)
    with np.errstate(invalid="ignore"):
        share_in, share_out = inside / sizes, (total - inside) / (n - sizes)
    tails = np.minimum(
        stats.hypergeom.cdf(inside, n, total, sizes), stats.hypergeom.sf(inside - 1, n, total, sizes)
    )
    p_value = np.minimum(2 * tails * len(clusters) * max(np.count_nonzero(total), 1), 1)
    return pd.DataFrame(
        {
            "cluster": np.repeat(clusters, len(views)),
            "view": views.names * len(clusters),
            "missing_in": share_in.ravel(),
            "missing_out": share_out.ravel(),
            "p_value": p_value.ravel(),
            "flagged": ((abs(share_in - share_out) >= _LARGE_GAP) & (p_value < _LEVEL)).ravel(),
        }
    )
