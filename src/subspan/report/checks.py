"""The checks of whether clusters follow gaps, depth or length, batch by batch."""

import numpy as np
import pandas as pd

from subspan import explain
from subspan.report.roster import Roster
from subspan.report.stored import Record, records, with_newer
from subspan.views import Views

# With fewer rows a cluster, even a strong artifact passes for chance.
_ENOUGH_ROWS = 10


def with_checks(roster: Roster, views: Views, labels: pd.DataFrame, earlier: list[Record]) -> list[Record]:
    """The checks of these rows, then earlier ones. No warning is dropped for its age."""
    clusters, scope = labels["cluster"].to_numpy(), roster.scope(labels["batch"])
    is_old = (clusters >= 0) & ~np.isin(clusters, roster.newcomers)
    # A batch of new clusters alone shows nothing about how they differ from the others.
    if roster.newcomers and is_old.sum() < _ENOUGH_ROWS and (remembered := roster.remembered):
        views, clusters = remembered
    table = explain.artifacts(views, clusters)
    table = table.iloc[np.lexsort((-table["effect"].abs(), ~table["related"], ~table["flagged"]))]
    new = {
        "scope": scope,
        "is_enough": len(clusters) >= _ENOUGH_ROWS * len(np.unique(clusters)),
        "related": records(table[table["related"]]),
        "strongest": records(table.drop_duplicates(["view", "check"]).sort_values("view", kind="stable")),
    }
    kept = with_newer(earlier, new)
    for one in earlier:
        is_redone = set(one["scope"]["batches"]) <= set(scope["batches"])
        if not is_redone and _warnings(one) - set().union(*map(_warnings, kept)):
            kept.append(one)
    return kept


def _warnings(check: Record) -> set[tuple[int, str, str]]:
    return {(row["cluster"], row["view"], row["check"]) for row in check["related"]}
