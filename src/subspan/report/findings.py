"""Gathering what a report says: from the data at hand, and for the rest from the page before it."""

from typing import Any

import pandas as pd

from subspan import explain
from subspan.explain.samples import chosen_members, mapped, placed_samples, with_remembered
from subspan.report.cards import cluster_cards, shown_clusters
from subspan.report.checks import after_edit, with_checks
from subspan.report.examples import COLUMNS, illustrated, with_previews
from subspan.report.roster import Roster
from subspan.report.stored import Record, records
from subspan.views import Views

MOST_DOUBTFUL = 100
_MEMBERS = 5
_MOST_PATTERNS = 10


def gather(
    roster: Roster, views: Views | None, cohort: Any, earlier: Record, previews: Views | None
) -> Record:
    """The findings of the earlier page brought up to date, and renewed as far as `views` allows."""
    found = dict(earlier)
    # Even a summary may show one sample's survival time, or a value or a word that only it had.
    found["studies"] = [one for one in earlier["studies"] if not roster.has_forgotten_since(one["scope"])]
    if len(found["studies"]) < len(earlier["studies"]):
        found["lost_studies"] = "when samples were forgotten"
    cards = [card for card in earlier["cards"] if not roster.has_forgotten_since(card["scope"])]
    members = roster.current(pd.DataFrame(earlier["members"], columns=COLUMNS))
    labels = roster.table.iloc[:0] if views is None else roster.labels_of(views.ids)
    if views is not None and (labels["cluster"] >= 0).any():
        samples, points = placed_samples(roster.model, views, labels, cohort)
        scope = roster.scope(labels["batch"])
        on_map = mapped(*with_remembered(roster.model, samples, points, labels))
        found["map"] = _map(on_map) | {
            "scope": scope,
            "is_sample": len(samples) < int((labels["cluster"] >= 0).sum()),
        }
        found["views"] = _views(views) | {"scope": scope}
        found["checks"] = with_checks(roster, views, labels, earlier["checks"])
        doubtful = roster.doubtful(labels).head(MOST_DOUBTFUL).assign(role="doubtful")
        chosen = pd.concat([chosen_members(labels, samples, points, _MEMBERS), doubtful])
        members = _with_members(members, illustrated(chosen, views), labels["cluster"].value_counts())
    else:
        found["map"] = _earlier_map(roster, earlier["map"])
        found["checks"] = after_edit(roster, earlier["checks"])
    members = members[members["cluster"].isin(shown_clusters(roster)) | (members["role"] == "doubtful")]
    found["members"] = records(members if previews is None else with_previews(members, previews))
    found["cards"] = cluster_cards(roster, views, labels, cards)
    return found


def _map(points: pd.DataFrame) -> Record:
    points = points.astype({"id": str, "x": float, "y": float}).round(2)
    return {"points": {name: points[name].tolist() for name in ("id", "cluster", "earlier", "x", "y")}}


def _earlier_map(roster: Roster, earlier: Record | None) -> Record | None:
    if earlier is not None:
        return earlier | _map(roster.current(pd.DataFrame(earlier["points"])))
    if not roster.model.offers("remembered"):
        return None
    ids, clusters, points = roster.model.remembered()
    samples = pd.DataFrame({"id": ids, "cluster": clusters, "earlier": False}).astype({"id": str})
    scope: Record = roster.scope(samples["cluster"]) | {"batches": []}
    return _map(roster.current(mapped(samples, points))) | {"scope": scope, "is_sample": False}


def _with_members(earlier: pd.DataFrame, fresh: pd.DataFrame, counts: pd.Series) -> pd.DataFrame:
    """A few new rows are not typical of a cluster, so its earlier examples stay until enough have come."""
    is_ample = fresh["cluster"].map(counts) >= 4 * _MEMBERS
    parts = [part for part in (fresh[is_ample], earlier, fresh[~is_ample]) if len(part)]
    both = pd.concat(parts, ignore_index=True)
    doubtful = both[both["role"] == "doubtful"].drop_duplicates("id").nsmallest(MOST_DOUBTFUL, "confidence")
    examples = both[both["role"] != "doubtful"].drop_duplicates(["id", "cluster"])
    return pd.concat([examples.groupby(["cluster", "role"]).head(_MEMBERS), doubtful])


def _views(views: Views) -> Record:
    patterns = explain.missing_patterns(views)
    common = patterns.head(_MOST_PATTERNS)
    return {
        "views": [
            {
                "name": view.name,
                "form": view.form,
                "shape": list(map(int, view.row_shape)),
                "present": int(view.observed.sum()),
            }
            for view in views
        ],
        "n_incomplete": int((~views.mask.all(axis=1)).sum()) if len(views) > 1 else 0,
        "patterns": common.index.to_frame().to_numpy(bool).tolist(),
        "counts": common.tolist(),
        "n_patterns": len(patterns),
    }
