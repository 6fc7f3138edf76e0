"""Whether the time to an event differs between clusters, when some samples were not followed until theirs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from subspan.arrays import Array
from subspan.blocks import row_blocks
from subspan.errors import InputError
from subspan.explain.facts import follow_up, joined

_Z = special.ndtri(0.975)


@dataclass(frozen=True, eq=False)
class Survival:
    """What `survival` found.

    Attributes
    ----------
    time, event : the columns' names
    statistic, p_value : float
        Of the log-rank test over all clusters; NaN with one cluster or no event.
    curves : DataFrame
        Kaplan-Meier estimates, a row for each `cluster` and `time` from 0: those `at_risk` just before it,
        the `events` and `censored` at it, and `survival` after it, with 95% limits `lower` and `upper`.
    clusters : DataFrame
        Each `cluster` with its `samples`, its `events`, those `expected` if clusters made no difference,
        and its `median` time, which is NaN if the curve stays above a half.
    """

    time: Any
    event: Any
    statistic: float
    p_value: float
    curves: pd.DataFrame
    clusters: pd.DataFrame


def survival(facts: Any, labels: Any, time: Any = "time", event: Any = "event") -> Survival:
    """Kaplan-Meier curves of the clusters, and the log-rank test between them.

    Parameters
    ----------
    facts : DataFrame
        Indexed by id. Rows without a time or an event are left out.
    labels : fitted model, or Series by id, or array in the order of `facts`
    time : column
        How long each sample was followed.
    event : column
        1 or true where the event happened then, 0 or false where the sample was censored.
    """
    table, clusters = joined(facts, labels)
    times, events = follow_up(table, time, event)
    if np.isnan(times + events).all():
        raise InputError(f"No sample that has a cluster has both {time!r} and {event!r}.")
    return compare_times(times, events, clusters, time, event)


def compare_times(times: Array, events: Array, clusters: Array, time: Any, event: Any) -> Survival:
    rows = pd.DataFrame({"cluster": clusters, "time": times, "events": events}).dropna()
    curves = _kaplan_meier(rows.astype({"events": int}))
    table = curves.groupby("cluster").agg(samples=("at_risk", "first"), events=("events", "sum"))
    expected, covariance = _by_chance(curves)
    excess = table["events"].to_numpy() - expected
    inverse, freedom = np.linalg.pinv(covariance, 1e-10), np.linalg.matrix_rank(covariance, rtol=1e-10)
    statistic = float(excess @ inverse @ excess) if freedom else np.nan
    median = curves[curves["survival"] <= 0.5 + 1e-12].groupby("cluster")["time"].first()
    table = table.assign(expected=expected, median=median).reset_index()
    return Survival(time, event, statistic, float(stats.chi2.sf(statistic, freedom)), curves, table)


def numbers_at_risk(curves: pd.DataFrame, times: Array) -> pd.DataFrame:
    """How many of each cluster (rows) are still followed just before each time (columns)."""
    counts = {
        cluster: np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], times)]
        for cluster, curve in curves.groupby("cluster")
    }
    return pd.DataFrame(np.array(list(counts.values())), pd.Index(counts, name="cluster"), times)


def _kaplan_meier(rows: pd.DataFrame) -> pd.DataFrame:
    starts = pd.DataFrame({"cluster": rows["cluster"].unique(), "time": 0.0, "events": 0, "leaving": 0})
    steps = pd.concat([starts, rows.assign(leaving=1)]).groupby(["cluster", "time"]).sum()
    events, leaving = steps["events"], steps["leaving"]
    at_risk = leaving[::-1].groupby("cluster").cumsum()[::-1]
    share = (1 - events / at_risk).groupby("cluster").cumprod()
    # Greenwood's variance, on the log-log scale, where the limits stay between 0 and 1.
    variance = (events / at_risk / (at_risk - events)).groupby("cluster").cumsum()
    with np.errstate(divide="ignore", invalid="ignore"):
        power = np.exp(-_Z * np.sqrt(variance) / np.log(share)).fillna(1)
    counts = {"at_risk": at_risk, "events": events, "censored": leaving - events}
    limits = {"survival": share, "lower": share**power, "upper": share ** (1 / power)}
    return pd.DataFrame(counts | limits).reset_index()


def _by_chance(curves: pd.DataFrame) -> tuple[Array, Array]:
    """The mean and covariance of the clusters' events, were each to strike anyone at risk alike."""
    events = curves[curves["events"] > 0].groupby("time")["events"].sum()
    k = curves["cluster"].nunique()
    mean, covariance = np.zeros(k), np.zeros((k, k))
    for block in row_blocks(len(events), k) if len(events) else ():
        struck = events.to_numpy()[block]
        at_risk = numbers_at_risk(curves, events.index.to_numpy()[block]).to_numpy()
        everyone = at_risk.sum(axis=0)
        shares = at_risk / everyone
        weighted = shares * struck * (everyone - struck) / np.maximum(everyone - 1, 1)
        mean += shares @ struck
        covariance += np.diag(weighted.sum(axis=1)) - weighted @ shares.T
    return mean, covariance
