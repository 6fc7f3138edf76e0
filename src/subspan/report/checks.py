"""The checks of whether clusters follow gaps, depth or length, batch by batch."""

import numpy as np
import pandas as pd

from subspan import explain
from subspan.arrays import Array
from subspan.explain.gaps import NOTABLE_EFFECT
from subspan.report.roster import Roster, Scope
from subspan.report.stored import Record, records, with_newer
from subspan.views import Views

# With fewer rows a cluster, even a strong artifact passes for chance.
_ENOUGH_ROWS = 10


def with_checks(roster: Roster, views: Views, labels: pd.DataFrame, earlier: list[Record]) -> list[Record]:
    """The checks of these rows, then those of other batches."""
    clusters, scope = labels["cluster"].to_numpy(), roster.scope(labels["batch"])
    is_old = (clusters >= 0) & ~np.isin(clusters, roster.newcomers)
    # A batch of new clusters alone shows nothing about how they differ from the others.
    if roster.newcomers and is_old.sum() < _ENOUGH_ROWS and (remembered := roster.remembered):
        views, clusters = remembered
    others = [one for one in earlier if not set(one["scope"]["batches"]) <= set(scope["batches"])]
    return _with_warnings(others, _checked(views, clusters, scope))


def after_edit(roster: Roster, earlier: list[Record]) -> list[Record]:
    """With no data at hand, clusters that an edit made are checked on the rows that the model keeps."""
    if not (earlier and roster.changed_since(earlier[0]["scope"]) and (remembered := roster.remembered)):
        return earlier
    scope: Scope = roster.scope(roster.table["batch"]) | {"rows": len(remembered[1])}
    return _with_warnings(earlier, _checked(*remembered, scope))


def _checked(views: Views, clusters: Array, scope: Scope) -> Record:
    table = explain.artifacts(views, clusters)
    table = table.iloc[np.lexsort((-table["effect"].abs(), ~table["related"], ~table["flagged"]))]
    strongest = table.drop_duplicates(["view", "check"]).sort_values("view", kind="stable")
    return {
        "scope": scope,
        "is_enough": len(clusters) >= _ENOUGH_ROWS * len(np.unique(clusters)),
        "related": records(table[table["related"]]),
        "strongest": records(strongest.assign(is_notable=strongest["effect"].abs() >= NOTABLE_EFFECT)),
    }


def _with_warnings(earlier: list[Record], new: Record) -> list[Record]:
    """No warning is dropped for its age."""
    kept = with_newer(earlier, new)
    for one in earlier:
        if _warnings(one) - set().union(*map(_warnings, kept)):
            kept.append(one)
    return kept


def _warnings(check: Record) -> set[tuple[int, str, str]]:
    return {(row["cluster"], row["view"], row["check"]) for row in check["related"]}
