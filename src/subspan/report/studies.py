"""The clusters set against covariates. Only summaries are kept, never a sample's own values."""

from typing import Any

import numpy as np
import pandas as pd

from subspan import explain
from subspan.arrays import Array
from subspan.explain.covariates import QUANTILES, as_pairs, pair_name, spread_of
from subspan.explain.facts import Pair, align_covariates, censored_columns
from subspan.plot.marks import risk_times
from subspan.report.cards import shown_clusters
from subspan.report.roster import Roster
from subspan.report.stored import Record, records

_MOST_PICTURES = 40
_MOST_STEPS, _FEWEST_STEPS = 6000, 100


def study(roster: Roster, covariates: Any, survival: Any, earlier: list[Record]) -> Record:
    """The `tests` of the covariates, the `spreads` of the strongest, and the `survival` of each pair.

    If no pair is named, those of earlier studies still hold.
    """
    rows = roster.table[roster.table["cluster"] >= 0]
    # An id that came twice is one patient, and counts once.
    rows = rows[~rows["id"].duplicated(keep="last")]
    table = align_covariates(covariates, rows["id"].to_numpy()).reset_index(drop=True)
    known = table.notna().any(axis=1).to_numpy()
    table, clusters = table[known].set_axis(rows["id"][known]), rows["cluster"].to_numpy()[known]
    before = [(one["time"], one["event"]) for older in earlier for one in older["survival"]]
    named = as_pairs(survival) or [pair for pair in before if set(pair) <= set(table.columns)]
    pairs = censored_columns(table, named)[0]
    tests = explain.associations(table, clusters, survival=pairs)
    tested = tests.dropna(subset="p_value").set_index("covariate")
    plain = tested.index[tested["test"] != "log-rank"][:_MOST_PICTURES]
    shown = np.isin(clusters, shown_clusters(roster))
    return {
        "scope": roster.scope(rows["batch"][known]),
        "tests": records(tests.astype({"covariate": str})),
        "spreads": [_spread(table[name], clusters, shown) | {"name": str(name)} for name in plain],
        "survival": [_survival(table, clusters, pair) for pair in pairs if pair_name(pair) in tested.index],
    }


def _spread(column: pd.Series, clusters: Array, shown: Array) -> Record:
    """Dates and durations are stored as days."""
    table = spread_of(column[shown], clusters[shown])
    is_date = column.dtype.kind == "M"
    if column.dtype.kind in "mM":
        moments = table[list(QUANTILES)].to_numpy("datetime64[s]" if is_date else "timedelta64[s]")
        table[list(QUANTILES)] = moments.astype(np.int64) / 86_400
    return {"rows": records(table), "is_date": is_date}


def _survival(table: pd.DataFrame, clusters: Array, pair: Pair) -> Record:
    found = explain.survival(table, clusters, *pair)
    times, steps = risk_times(found.curves), max(_MOST_STEPS // len(found.clusters), _FEWEST_STEPS)
    curves = pd.concat(_thinned(curve, times, steps) for _, curve in found.curves.groupby("cluster"))
    names = {"name": pair_name(pair), "time": str(pair[0]), "event": str(pair[1])}
    test = {"statistic": found.statistic, "p_value": found.p_value}
    return names | test | {"curves": records(curves), "clusters": records(found.clusters)}


def _thinned(curve: pd.DataFrame, times: Array, steps: int) -> pd.DataFrame:
    """No more steps than can be seen, and those that give the numbers at risk at `times`."""
    even = np.linspace(0, len(curve) - 1, steps).round().astype(int)
    return curve.iloc[np.union1d(even, np.searchsorted(curve["time"], times).clip(max=len(curve) - 1))]
