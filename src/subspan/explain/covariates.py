"""How clusters relate to facts about the samples that took no part in the fit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from subspan.arrays import Array
from subspan.errors import InputError, listed
from subspan.explain.sampling import sample_rows
from subspan.views.tables import is_default_index

_MOST_ROWS = 100_000
_MOST_LEVELS = 50
# Whole numbers with no more values than this are codes, such as a site or a batch, and have no order.
_MOST_CODES = 10
_DRAWS = 1999


def align_covariates(covariates: Any, ids: Array) -> pd.DataFrame:
    """The covariates with one row for each id, empty where there is none. Ids are compared as text."""
    table = pd.DataFrame(covariates)
    theirs, ours = table.index, pd.Index(ids)
    if theirs.dtype.kind not in "iu" or ours.dtype.kind not in "iu":
        theirs, ours = theirs.astype(str), ours.astype(str)
    if theirs.has_duplicates:
        raise InputError(f"The covariates repeat the id {listed(theirs[theirs.duplicated()].unique())}.")
    if len(ours) and not ours.isin(theirs).any():
        raise InputError(
            f"The covariates share no id with the samples: they have {listed(theirs, 3)}, "
            f"and the samples {listed(ours, 3)}."
        )
    return table.set_axis(theirs).reindex(ours).set_axis(ids)


def associations(covariates: Any, labels: Any) -> pd.DataFrame:
    """Test each covariate against the clusters, strongest first.

    Parameters
    ----------
    covariates : DataFrame
        Indexed by id. Numbers, dates and categories, with gaps or without.
    labels : fitted model, or Series by id, or array in the order of `covariates`

    Returns
    -------
    DataFrame
        `covariate`; `test`; `samples` used; `effect` from 0 to 1 (Cramer's V for categories, eta of the
        ranks for numbers); `p_value`; `q_value`, corrected by Benjamini and Hochberg's method; and
        `most_marked`, in words. A covariate that is constant or names each sample is listed as not tested.
    """
    if hasattr(labels, "labels_"):
        labels = pd.Series(labels.labels_, labels.sample_ids_)
    elif not isinstance(labels, pd.Series) or is_default_index(labels.index):
        if len(labels) != len(covariates):
            raise InputError(
                f"There are {len(labels):,} labels without ids, and {len(covariates):,} covariate rows."
            )
        labels = pd.Series(np.asarray(labels), pd.DataFrame(covariates).index)
    table = align_covariates(covariates, labels.index.to_numpy())
    clusters = labels.to_numpy()
    kept = np.flatnonzero((clusters != -1) & pd.notna(clusters) & table.notna().any(axis=1).to_numpy())
    kept = kept[sample_rows(np.zeros(len(kept), int), _MOST_ROWS)]
    rows = [(name, *_test(column.iloc[kept], clusters[kept])) for name, column in table.items()]
    result = pd.DataFrame(rows, columns=["covariate", "test", "samples", "effect", "p_value", "most_marked"])
    result.insert(5, "q_value", np.nan)
    if (tested := result["p_value"].notna()).any():
        result.loc[tested, "q_value"] = stats.false_discovery_control(result["p_value"][tested])
    return result.sort_values(["q_value", "effect"], ascending=[True, False], ignore_index=True)


def _test(values: pd.Series, clusters: Array) -> tuple[str, int, float, float, str]:
    known = values.notna().to_numpy()
    values, clusters = values[known].infer_objects(), clusters[known]
    n_values = values.nunique()
    is_code = values.dtype.kind in "iuf" and n_values <= _MOST_CODES and (values % 1 == 0).all()
    is_ordered = values.dtype.kind in "iufmM" and not is_code
    if n_values < 2 or len(np.unique(clusters)) < 2 or (not is_ordered and n_values == len(values)):
        return "not tested", len(values), np.nan, np.nan, ""
    if is_ordered:
        return "Kruskal-Wallis", len(values), *_compare_ranks(values, clusters)
    return "chi-squared", len(values), *_compare_shares(values.astype(int) if is_code else values, clusters)


def _compare_ranks(values: pd.Series, clusters: Array) -> tuple[float, float, str]:
    ranks = values.rank().groupby(clusters)
    statistic, p_value = stats.kruskal(*(group.to_numpy(float) for _, group in ranks))
    means = ranks.mean()
    words = f"highest in cluster {means.idxmax()}, lowest in cluster {means.idxmin()}"
    return np.sqrt(statistic / (len(values) - 1)), p_value, words


def _compare_shares(values: pd.Series, clusters: Array) -> tuple[float, float, str]:
    levels = values.astype(str)
    levels = levels.where(levels.isin(levels.value_counts().index[:_MOST_LEVELS]), "(other)")
    (cluster_ids, names), counts = stats.contingency.crosstab(clusters, levels.to_numpy(str))
    expected = stats.contingency.expected_freq(counts)
    residuals = (counts - expected) / np.sqrt(expected)
    statistic = (residuals**2).sum()
    p_value = stats.chi2.sf(statistic, (len(cluster_ids) - 1) * (len(names) - 1))
    if expected.min() < 1 or (expected < 5).mean() > 0.2:
        # By Cochran's rule the counts are too small for that formula, so tables are drawn by chance.
        chance = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
        drawn = ((chance.rvs(_DRAWS) - expected) ** 2 / expected).sum(axis=(1, 2))
        p_value = (1 + np.count_nonzero(drawn >= statistic - 1e-9)) / (1 + _DRAWS)
    row, column = np.unravel_index(residuals.argmax(), counts.shape)
    share, overall = counts[row, column] / counts[row].sum(), counts[:, column].sum() / len(values)
    words = f"{names[column]}: {share:.0%} of cluster {cluster_ids[row]}, {overall:.0%} of all"
    return np.sqrt(statistic / len(values) / (min(counts.shape) - 1)), p_value, words
