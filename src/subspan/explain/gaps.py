"""Whether the clusters merely follow how the data was collected: its gaps, its depth or its length."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from subspan.arrays import Array, Matrix, dense, one_hot
from subspan.explain.sampling import given_views, labelled, recipe_of, sampled_rows
from subspan.views import View, Views

VIEW, CELLS, COLUMN, DEPTH, LENGTH = "missing view", "missing cells", "missing column", "depth", "length"
_LEVEL = 0.01
NOTABLE_EFFECT, _LARGE_EFFECT = 0.25, 0.5
# In every real data set, kinds of sample differ a little in their totals.
_LEAST_RATIO = 1.25
_FEWEST_COUNTED_COLUMNS = 20
# Reads cut to 0 and 1 still have a depth. A panel of mutations or of categories has none.
_FEWEST_BINARY_COLUMNS = 1000
_MOST_CELLS = 2_000_000
_ROWS = (500, 5000)
_COLUMNS = ["cluster", "view", "check", "feature", "inside", "outside", "effect"]
_COLUMNS += ["p_value", "overall_p_value", "related", "flagged"]


def missing_patterns(X: Any, *, mask: Any = None) -> pd.Series:
    """How many samples have each combination of views, most common first.

    The index has a level per view, true where the view is present.
    """
    views = given_views(X, mask)
    return pd.DataFrame(views.mask, columns=views.names).value_counts().rename("samples")


def artifacts(X: Any, labels: Any, *, mask: Any = None) -> pd.DataFrame:
    """For each cluster and view, every check that applies of whether it follows how the data was collected.

    Returns
    -------
    DataFrame
        `cluster`, `view`, and `check`: "missing view", "missing cells" (a row's share of them), "missing
        column" (the `feature` whose gaps follow the cluster most), "depth" (a row's total count) or
        "length" (of a text, in characters). `inside` and `outside` are shares, or for the last two medians.
        `effect` runs from -1, where every member has less than every other sample, to 1. `p_value` is for
        the cluster against the rest and `overall_p_value` for all clusters at once, both with Bonferroni's
        correction. Where either holds up, an |effect| of 0.25 is `related` and one of 0.5 also `flagged`.
    """
    views, clusters, codes = labelled(X, labels, mask)
    parts = [part.assign(view=view.name) for view in views for part in _checks(views, view, codes)]
    table = pd.concat(parts) if parts else pd.DataFrame(columns=_COLUMNS, dtype=float)
    table = (
        table.rename_axis("code").reset_index().reindex(columns=["code", *_COLUMNS]).dropna(subset="effect")
    )
    stands_out, by_check = table["p_value"] < 0.05, table.groupby("check")["view"]
    table["p_value"] = np.minimum(table["p_value"] * by_check.transform("size"), 1)
    table["overall_p_value"] = np.minimum(table["overall_p_value"] * by_check.transform("nunique"), 1)
    # Many small clusters can plainly follow the gaps together, though none is large enough to show it alone.
    is_real = (table["p_value"] < _LEVEL) | (stands_out & (table["overall_p_value"] < _LEVEL))
    table["related"] = is_real & (table["effect"].abs() >= NOTABLE_EFFECT)
    table["flagged"] = is_real & (table["effect"].abs() >= _LARGE_EFFECT)
    table = table.assign(cluster=clusters[table["code"].to_numpy(int)]).sort_values("code", kind="stable")
    return table[_COLUMNS].reset_index(drop=True)


def missingness(X: Any, labels: Any, *, mask: Any = None) -> pd.DataFrame:
    """For each cluster and view, whether being in the cluster goes with lacking the view or cells of it.

    Returns
    -------
    DataFrame
        `cluster`, `view`; `missing_in` and `missing_out`, the shares of samples inside and outside the
        cluster that lack the view; `p_value`, the least among the checks of gaps in `artifacts`; `flagged`,
        true if any of those is; and `cells_in` and `cells_out`, the shares of cells that are missing where
        the view is present.
    """
    views, clusters, codes = labelled(X, labels, mask)
    found = artifacts(views, clusters[codes]).set_index(["cluster", "view"])
    gaps = found[found["check"].isin((VIEW, CELLS, COLUMN))].groupby(["cluster", "view"])
    whole, cells = (found[found["check"] == check] for check in (VIEW, CELLS))
    index = pd.MultiIndex.from_product([clusters, views.names], names=["cluster", "view"])
    columns = {
        "missing_in": (whole["inside"], 0.0),
        "missing_out": (whole["outside"], 0.0),
        "p_value": (gaps["p_value"].min(), 1.0),
        "flagged": (gaps["flagged"].any(), False),
        "cells_in": (cells["inside"], 0.0),
        "cells_out": (cells["outside"], 0.0),
    }
    filled = {
        name: part.reindex(index, fill_value=no).astype(type(no)) for name, (part, no) in columns.items()
    }
    return pd.DataFrame(filled).reset_index()


def _checks(views: Views, view: View, codes: Array) -> Iterator[pd.DataFrame]:
    """A table for each check, indexed by the clusters' codes."""
    if not view.observed.all():
        whole = _by_gaps(~view.observed[:, None], codes).drop(columns="feature")
        yield whole.assign(
            check=VIEW, overall_p_value=_overall(whole["effect"].to_numpy(), np.bincount(codes))
        )
    if view.form == "images" or not view.observed.any():
        return
    alone, chosen = sampled_rows(views, view, codes, np.clip(_MOST_CELLS // view.row_cells, *_ROWS))
    rows, codes = alone.views[0].rows(), codes[chosen]
    if view.form == "text":
        yield _by_size(np.array([len(text) for text in rows]), codes).assign(check=LENGTH)
        return
    rows = rows.astype(float)
    cells = rows.data if sparse.issparse(rows) else rows
    observed = 1
    if (gaps := np.isnan(cells)).any():
        cells[gaps] = 0
        gaps = sparse.csr_array((gaps, rows.indices, rows.indptr), rows.shape) if gaps.ndim == 1 else gaps
        observed = 1 - gaps.mean(axis=1)
        yield _by_rank(gaps.sum(axis=1) / rows.shape[1], codes, np.mean).assign(check=CELLS)
        worst = _by_gaps(gaps, codes)
        names = worst["feature"] if view.features is None else view.features[worst["feature"]]
        yield worst.assign(check=COLUMN, feature=np.asarray(names, object))
    if _are_counts(rows, cells):
        yield _by_size(rows.sum(axis=1) / np.maximum(observed, 1e-9), codes).assign(check=DEPTH)


def _are_counts(rows: Matrix, cells: Array) -> bool:
    fewest = _FEWEST_BINARY_COLUMNS if np.isin(cells, (0, 1)).all() else _FEWEST_COUNTED_COLUMNS
    if cells.min(initial=0) < 0 or rows.shape[1] < fewest:
        return False
    return (cells.max(initial=0) > 2 and not (cells % 1).any()) or recipe_of(rows) in ("counts", "text")


def _by_gaps(gaps: Matrix, codes: Array) -> pd.DataFrame:
    """Each cluster's column with the most telling gaps, by Fisher's exact test corrected for the choice."""
    n, sizes = len(codes), np.bincount(codes)
    counts = dense(one_hot(codes).T.astype(float) @ gaps)
    totals = counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        inside, outside = counts / sizes[:, None], (totals - counts) / (n - sizes[:, None])
    at = np.arange(len(sizes)), np.nan_to_num(abs(inside - outside)).argmax(axis=1)
    chance = stats.hypergeom(n, totals[at[1]], sizes)
    p_value = 2 * np.minimum(chance.cdf(counts[at]), chance.sf(counts[at] - 1)) * np.count_nonzero(totals)
    table = pd.DataFrame({"feature": at[1], "inside": inside[at], "outside": outside[at], "p_value": p_value})
    return table.assign(effect=table["inside"] - table["outside"])


def _by_rank(values: Array, codes: Array, centre: Any) -> pd.DataFrame:
    """Mann and Whitney's test of each cluster against the rest, with Cliff's delta as the effect.

    The variance is not shrunk for ties, or one gap in a small cluster would pass for a finding.
    """
    n, sizes = len(codes), np.bincount(codes)
    present = np.flatnonzero((sizes > 0) & (sizes < n))
    ranks, sizes = np.bincount(codes, stats.rankdata(values))[present], sizes[present]
    effect = (2 * ranks / sizes - n - 1) / (n - sizes)
    p_value = 2 * stats.norm.sf(abs(effect) / np.sqrt((n + 1) / (3.0 * sizes * (n - sizes))))
    inside = np.array([centre(values[codes == code]) for code in present], float)
    outside = np.array([centre(values[codes != code]) for code in present], float)
    table = pd.DataFrame(
        {"inside": inside, "outside": outside, "effect": effect, "p_value": p_value}, present
    )
    return table.assign(overall_p_value=_overall(effect, sizes))


def _overall(effects: Array, sizes: Array) -> float:
    """Kruskal and Wallis's test, from each cluster's Cliff's delta against the rest."""
    n = float(sizes.sum())
    statistic = 3 * (sizes * (effects * (n - sizes)) ** 2).sum() / max(n * (n + 1), 1)
    return float(stats.chi2.sf(statistic, len(sizes) - 1))


def _by_size(values: Array, codes: Array) -> pd.DataFrame:
    table = _by_rank(values, codes, np.median)
    medians = table[["inside", "outside"]]
    return table.assign(
        p_value=table["p_value"].where(medians.max(axis=1) > _LEAST_RATIO * medians.min(axis=1), 1)
    )
