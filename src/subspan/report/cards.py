"""What sets each cluster apart: from the data at hand, an earlier page, or the rows that the model keeps."""

import pandas as pd

from subspan import explain
from subspan.arrays import Array
from subspan.explain.features import clear_markers, titles_from
from subspan.report.roster import Roster, Scope
from subspan.report.stored import Record, records
from subspan.views import Views

_MOST_CARDS = 150
_MOST_FEATURES = 15
# With this many members of a cluster, and as many others, new data describes it as well as any earlier did.
_ENOUGH = 50
# With fewer, hardly a marker stands out from chance.
_FEW = 10


def shown_clusters(roster: Roster) -> list[int]:
    """The new clusters and the largest, in order of id."""
    largest = roster.totals["size"].nlargest(_MOST_CARDS).index
    return sorted(list(dict.fromkeys([*roster.newcomers, *largest]))[:_MOST_CARDS])


def cluster_cards(
    roster: Roster, views: Views | None, labels: pd.DataFrame, earlier: list[Record]
) -> list[Record]:
    """A card for each cluster shown. `labels` has the roster's row for each of `views`."""
    wanted = shown_clusters(roster)
    cards = {
        card["cluster"]: card
        for card in earlier
        if card["cluster"] not in roster.changed_since(card["scope"])
    }
    if views is not None:
        fresh = _described(roster, views, labels["cluster"].to_numpy(), roster.scope(labels["batch"]), wanted)
        cards |= _better(cards, fresh, _ENOUGH)
    lacking = [cluster for cluster in wanted if cluster not in cards or cards[cluster]["evidence"] < _FEW]
    is_partial = views is None or roster.last_batch > 0
    # An edit may have made the cluster, or it came in a batch with nothing to set it against.
    if lacking and is_partial and (remembered := roster.remembered):
        scope: Scope = roster.scope(pd.Series(remembered[1])) | {"batches": []}
        cards |= _better(cards, _described(roster, *remembered, scope, lacking), _FEW)
    return [cards[cluster] for cluster in wanted if cluster in cards]


def _better(cards: dict[int, Record], fresh: list[Record], enough: int) -> dict[int, Record]:
    return {
        card["cluster"]: card
        for card in fresh
        if card["cluster"] not in cards or card["evidence"] >= min(cards[card["cluster"]]["evidence"], enough)
    }


def _described(
    roster: Roster, views: Views, clusters: Array, scope: Scope, wanted: list[int]
) -> list[Record]:
    if not (counts := pd.Series(clusters[clusters >= 0]).value_counts()).index.isin(wanted).any():
        return []
    texts = [view.name for view in roster.model.schema_ if view.form == "text"]
    features = clear_markers(explain.markers(views, clusters, _MOST_FEATURES, apart=True))
    titles = titles_from(features[features["view"].isin(texts)]).to_dict()
    several = len(views) > 1 and len(counts) > 1
    support = explain.view_support(views, clusters).dropna() if several else pd.DataFrame({"cluster": []})
    return [
        {
            "cluster": cluster,
            "scope": scope,
            # Features are told against the other clusters, so the data must hold enough of those too.
            "evidence": int(min(counts[cluster], counts.sum() - counts[cluster])),
            "title": titles.get(cluster, ""),
            "features": records(features[features["cluster"] == cluster]),
            "support": records(support[support["cluster"] == cluster]),
        }
        for cluster in wanted
        if cluster in counts.index
    ]
