"""How sure the number of clusters is, and how they divide from one level to the next."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

_COLUMNS = ["level", "cluster", "finer_level", "finer_cluster", "samples"]
_FIRM, _WEAK = 0.8, 0.6


def structure(model: Any) -> str | None:
    """How well the count that the fit chose holds: "none", "weak", "uncertain" or "firm"; None if unknown."""
    if model.n_clusters == "auto" and model.levels_[0] == 1:
        return "none"
    if not model.offers("k_evidence_"):
        return None
    stability = (
        model.k_evidence_.set_index("n_clusters")["stability"].dropna().to_dict().get(model.levels_[0])
    )
    return (
        None
        if stability is None
        else "weak"
        if stability < _WEAK
        else "uncertain"
        if stability < _FIRM
        else "firm"
    )


def levels(model: Any) -> pd.DataFrame:
    """Where the members of each cluster go at the next finer of `model.levels_`; empty if there is one level.

    Returns
    -------
    DataFrame
        `level` and `finer_level`, as numbers of clusters; `cluster` and `finer_cluster`, as `labels_at`
        numbers them; and how many of the fit's `samples` are in both. Levels need not nest.
    """
    check_is_fitted(model)
    parts = []
    for coarse, fine in pairwise(sorted(model.levels_)):
        above, below = model.labels_at(coarse).astype(np.int64), model.labels_at(fine)
        width = below.max() + 1
        counts = np.bincount((above * width + below)[(above >= 0) & (below >= 0)])
        pairs = np.flatnonzero(counts)
        columns = coarse, pairs // width, fine, pairs % width, counts[pairs]
        parts.append(pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=_COLUMNS, dtype=int)
