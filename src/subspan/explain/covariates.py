"""How clusters relate to facts about the samples that took no part in the fit."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from subspan.arrays import Array
from subspan.errors import InputError
from subspan.explain.facts import Pair, censored_columns, column_of, follow_up, joined
from subspan.explain.outcomes import compare_times
from subspan.explain.sampling import sample_rows

NOT_TESTED = "not tested"
MAY_BE_CENSORED = "may be half of a time and event pair"
_MOST_ROWS = 100_000
_MOST_LEVELS = 50
# Whole numbers with no more values than this are codes, such as a site or a batch, and have no order.
_MOST_CODES = 10
_DRAWS = 1999
QUANTILES = {"low": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 0.95}

_Result = tuple[str, int, float, float, str]
"""The test, the samples used, the effect, the p-value and the finding in words."""


def associations(covariates: Any, labels: Any, *, survival: Pair | Iterable[Pair] = ()) -> pd.DataFrame:
    """Test each covariate against the clusters, strongest first.

    Parameters
    ----------
    covariates : DataFrame
        Indexed by id. Numbers, dates and categories, with gaps or without.
    labels : fitted model, or Series by id, or array in the order of `covariates`
    survival : (time, event), or a list of such pairs, optional
        Columns that get one log-rank test together. So do those whose headings plainly make a pair.

    Returns
    -------
    DataFrame
        `covariate`; `test`; `samples` used; `effect` from 0 to 1; `p_value`; `q_value`, corrected by
        Benjamini and Hochberg's method; and `most_marked`, in words. For a column that is not tested, those
        words give the reason.
    """
    table, clusters = joined(covariates, labels)
    pairs, suspects = censored_columns(table, as_pairs(survival))
    kept = sample_rows(np.zeros(len(table), int), _MOST_ROWS)
    rows: list[tuple[Any, ...]] = [(pair_name(pair), *_test_times(table, clusters, pair)) for pair in pairs]
    table, clusters = table.iloc[kept], clusters[kept]
    rows += [
        (name, *(_untested(column.count(), MAY_BE_CENSORED) if name in suspects else _test(column, clusters)))
        for name, column in table.items()
        if not any(name in pair for pair in pairs)
    ]
    result = pd.DataFrame(rows, columns=["covariate", "test", "samples", "effect", "p_value", "most_marked"])
    result.insert(5, "q_value", np.nan)
    if (tested := result["p_value"].notna()).any():
        result.loc[tested, "q_value"] = stats.false_discovery_control(result["p_value"][tested])
    return result.sort_values(["q_value", "effect"], ascending=[True, False], ignore_index=True)


def distribution(covariates: Any, labels: Any, name: Any) -> pd.DataFrame:
    """How one covariate is spread over the clusters. The arguments are those of `associations`.

    Returns
    -------
    DataFrame
        For categories, each `cluster` and `value` that occur together, with their `samples` and their
        `share` of the cluster. For numbers and dates, each `cluster` with its `samples`, its quartiles
        `q1`, `median` and `q3`, and its 5th and 95th percentiles `low` and `high`.
    """
    table, clusters = joined(covariates, labels)
    return spread_of(column_of(table, name), clusters)


def spread_of(column: pd.Series, clusters: Array) -> pd.DataFrame:
    values, clusters, is_ordered = _known(column, clusters)
    rows = pd.DataFrame(
        {"cluster": clusters, "value": (values if is_ordered else _levels(values)).to_numpy()}
    )
    if is_ordered:
        groups = rows.groupby("cluster")["value"]
        quantiles = {name: groups.quantile(share) for name, share in QUANTILES.items()}
        return pd.DataFrame({"samples": groups.size()} | quantiles).reset_index()
    counts = rows.groupby(["cluster", "value"]).size().rename("samples").reset_index()
    return counts.assign(share=counts["samples"] / counts.groupby("cluster")["samples"].transform("sum"))


def as_pairs(survival: Any) -> list[Pair]:
    items = [survival] if isinstance(survival, str) else list(survival or ())
    pairs: list[Any] = items if all(isinstance(item, tuple | list) for item in items) else [items]
    if any(len(pair) != 2 or pair[0] == pair[1] for pair in pairs):
        raise InputError(
            f"survival takes two columns, (time, event), or a list of such pairs, not {survival!r}."
        )
    return [(time, event) for time, event in pairs]


def pair_name(pair: Pair) -> str:
    return f"{pair[0]}, {pair[1]}"


def _known(column: pd.Series, clusters: Array) -> tuple[pd.Series, Array, bool]:
    """The values that are there, their clusters, and whether the values have an order."""
    known = column.notna().to_numpy()
    values = column[known].infer_objects()
    if values.dtype.kind in "iuf" and values.nunique() <= _MOST_CODES and (values % 1 == 0).all():
        return values.astype(int), clusters[known], False
    return values, clusters[known], values.dtype.kind in "iufmM"


def _levels(values: pd.Series) -> pd.Series:
    levels = values.astype(str)
    return levels.where(levels.isin(levels.value_counts().index[:_MOST_LEVELS]), "(other)")


def _untested(n_samples: int, reason: str) -> _Result:
    return NOT_TESTED, n_samples, np.nan, np.nan, reason


def _test(column: pd.Series, clusters: Array) -> _Result:
    values, clusters, is_ordered = _known(column, clusters)
    if len(np.unique(clusters)) < 2:
        return _untested(len(values), "known in fewer than two clusters")
    if (n_values := values.nunique()) < 2:
        return _untested(len(values), "the same for every sample")
    if is_ordered:
        return "Kruskal-Wallis", len(values), *_compare_ranks(values, clusters)
    if n_values > 0.8 * len(values):
        return _untested(len(values), "different for nearly every sample")
    return "chi-squared", len(values), *_compare_shares(_levels(values), clusters)


def _test_times(table: pd.DataFrame, clusters: Array, pair: Pair) -> _Result:
    times, events = follow_up(table, *pair)
    n_samples = int(np.isfinite(times + events).sum())
    found = compare_times(times, events, clusters, *pair) if n_samples else None
    if found is None or np.isnan(found.p_value):
        return _untested(n_samples, "no event while two clusters were followed")
    groups = found.clusters.set_index("cluster")
    excess = (groups["events"] - groups["expected"]) / groups["expected"] ** 0.5
    words = f"earliest in cluster {excess.idxmax()}, latest in cluster {excess.idxmin()}"
    # O'Quigley's share of explained randomness counts events, since they carry the information.
    effect = np.sqrt(-np.expm1(-found.statistic / groups["events"].sum()))
    return "log-rank", n_samples, effect, found.p_value, words


def _compare_ranks(values: pd.Series, clusters: Array) -> tuple[float, float, str]:
    ranks = values.rank().groupby(clusters)
    statistic, p_value = stats.kruskal(*(group.to_numpy(float) for _, group in ranks))
    means = ranks.mean()
    words = f"highest in cluster {means.idxmax()}, lowest in cluster {means.idxmin()}"
    return np.sqrt(statistic / (len(values) - 1)), p_value, words


def _compare_shares(values: pd.Series, clusters: Array) -> tuple[float, float, str]:
    (cluster_ids, names), counts = stats.contingency.crosstab(clusters, values.to_numpy(str))
    expected = stats.contingency.expected_freq(counts)
    residuals = (counts - expected) / np.sqrt(expected)
    statistic = (residuals**2).sum()
    p_value = stats.chi2.sf(statistic, (len(cluster_ids) - 1) * (len(names) - 1))
    if expected.min() < 1 or (expected < 5).mean() > 0.2:
        # By Cochran's rule the counts are too small for that formula, so tables are drawn by chance.
        chance = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
        drawn = ((chance.rvs(_DRAWS) - expected) ** 2 / expected).sum(axis=(1, 2))
        p_value = (1 + (n_beyond := np.count_nonzero(drawn >= statistic - 1e-9))) / (1 + _DRAWS)
        if not n_beyond:
            # That floor would hide a perfect match among many covariates. The exact test's p-value is at
            # most this table's probability times the number of tables with these clusters' sizes.
            log_ways = -np.log(counts.sum(axis=1) + len(names)) - special.betaln(
                counts.sum(axis=1) + 1, len(names)
            )
            p_value = np.exp(min(np.log(p_value), chance.logpmf(counts) + log_ways.sum()))
    row, column = np.unravel_index(residuals.argmax(), counts.shape)
    share, overall = counts[row, column] / counts[row].sum(), counts[:, column].sum() / len(values)
    words = f"{names[column]}: {share:.0%} of cluster {cluster_ids[row]}, {overall:.0%} of all"
    return np.sqrt(statistic / len(values) / (min(counts.shape) - 1)), p_value, words
