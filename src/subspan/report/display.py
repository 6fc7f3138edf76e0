"""What the templates are given: the findings, joined to today's clusters."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from subspan.explain.gaps import CELLS, COLUMN
from subspan.explain.splits import structure
from subspan.io.names import escape
from subspan.plot.marks import recorded
from subspan.report import pictures, wording
from subspan.report.cards import shown_clusters
from subspan.report.findings import MOST_DOUBTFUL
from subspan.report.roster import LOW_CONFIDENCE, Roster, Scope
from subspan.report.stored import Record, records

SIGNIFICANT = 0.05
_MOST_SEARCHED = 50_000
_MOST_SAVED = 10_000
_MOST_TRAITS = 3


def context(roster: Roster, findings: Record) -> Record:
    table, newcomers = roster.table, roster.newcomers
    studies = [_study(roster, study) for study in findings["studies"]]
    checks = [one | _marked(roster, one["scope"]) for one in findings["checks"] if one["strongest"]]
    stability = findings["stability"] and _stability(roster, findings["stability"])
    cards = _cards(roster, findings, studies, checks, stability)
    points = pd.DataFrame(findings["map"]["points"] if findings["map"] else {})
    everyone, own = pictures.small_maps(points, newcomers) if newcomers and len(points) else ("", {})
    return {
        "n_rows": len(table),
        "n_empty": int((table["cluster"] < 0).sum()),
        "sizes": roster.totals["size"],
        "cards": cards,
        "several_views": len(roster.model.schema_) > 1,
        "has_features": any(view.form != "images" for view in roster.model.schema_),
        "names": {card["cluster"]: card["name"] for card in cards if card["name"]} | roster.names,
        "given_names": sorted(set(roster.names.values())),
        "newcomers": newcomers,
        "charted": list(roster.sizes_by_batch.columns),
        "all_dots": everyone,
        "own_dots": own,
        "map": findings["map"] and findings["map"] | _marked(roster, findings["map"]["scope"]),
        "data": findings["views"] and _views(roster, findings["views"]),
        "checks": checks,
        "warnings": _warnings(roster, checks),
        "checked": _together(roster, [one for one in checks if one["is_enough"]]),
        "structure": structure(roster.model),
        "lost_studies": findings["lost_studies"],
        "stability": stability,
        "studies": studies,
        "significant": SIGNIFICANT,
        "levels": pictures.levels(roster.model),
        "batches": _batches(roster),
        "edits": [
            event for event in roster.events if event["batch"] == 0 and event["event"] in ("merge", "split")
        ],
        "doubtful": _doubtful(roster, findings),
        "index": _index(roster, findings),
    }


def doubtful_rows(roster: Roster) -> pd.DataFrame:
    return roster.doubtful(roster.table)[["id", "cluster", "confidence"]]


def _marked(roster: Roster, scope: Scope) -> Record:
    """In words, the `source` of a finding, unless that is the whole run, and the clusters `changed` since."""
    is_all = scope["batches"] == list(range(roster.last_batch + 1))
    return {
        "source": "" if is_all else wording.batches(scope["batches"]),
        "changed": roster.changed_since(scope),
    }


def _together(roster: Roster, findings: list[Record]) -> Record | None:
    """The marks of several findings that one sentence sums up."""
    if not findings:
        return None
    batches = sorted({batch for one in findings for batch in one["scope"]["batches"]})
    return _marked(roster, {"batches": batches, "events": min(one["scope"]["events"] for one in findings)})


def _warnings(roster: Roster, checks: list[Record]) -> list[Record]:
    """For each thing that clusters follow, the strongly affected among them, or else all."""
    subjects: dict[tuple[str, str], list[Record]] = {}
    for check in checks:
        for row in check["related"]:
            key = row["view"], CELLS if row["check"] == COLUMN else row["check"]
            subjects.setdefault(key, []).append(row | {"scope": check["scope"]})
    warnings = []
    for rows in subjects.values():
        rows = [row for row in rows if row["flagged"]] or rows
        warnings.append(
            rows[0] | {"clusters": {row["cluster"] for row in rows}, "marks": _together(roster, rows)}
        )
    return warnings


def _by_cluster(rows: Iterable[Record]) -> dict[int, list[Record]]:
    groups: dict[int, list[Record]] = {}
    for row in rows:
        groups.setdefault(row["cluster"], []).append(row)
    return groups


def _still_true(findings: list[Record], key: str, alike: tuple[str, ...]) -> dict[int, list[Record]]:
    """By cluster, the rows under `key` of findings made since it last changed; the newest of those alike."""
    rows: dict[Any, Record] = {}
    for finding in findings:
        for row in finding[key]:
            if row["cluster"] not in finding["changed"]:
                rows.setdefault((row["cluster"], *map(row.get, alike)), row | {"source": finding["source"]})
    return _by_cluster(rows.values())


def _cards(
    roster: Roster, findings: Record, studies: list[Record], checks: list[Record], stability: Record | None
) -> list[Record]:
    described = {card["cluster"]: card | _marked(roster, card["scope"]) for card in findings["cards"]}
    blank: Record = {"features": [], "support": [], "title": "", "source": "", "evidence": None}
    members = _by_cluster(findings["members"])
    flags, traits = (
        _still_true(checks, "related", ("view", "check")),
        _still_true(studies, "traits", ("name",)),
    )
    stable = _by_cluster(stability["rows"] if stability else ())
    names, cards = roster.names, []
    for cluster, size, confidence in roster.totals.loc[shown_clusters(roster)].itertuples():
        card = described.get(cluster, blank)
        cards.append(
            card
            | {"cluster": cluster, "size": size, "confidence": confidence, "born": roster.births.get(cluster)}
            | {"name": names.get(cluster, card["title"]), "members": members.get(cluster, [])}
            | {"flags": flags.get(cluster, []), "traits": traits.get(cluster, [])[:_MOST_TRAITS]}
            | {"stability": stable.get(cluster, [None])[0]}
        )
    return cards


def _stability(roster: Roster, stored: Record) -> Record:
    marks = _marked(roster, stored["scope"])
    rows = [
        row
        for row in stored["rows"]
        if row["cluster"] not in marks["changed"] and row["stability"] is not None
    ]
    return marks | {"rows": rows, "untested": set(roster.totals.index) - {row["cluster"] for row in rows}}


def _study(roster: Roster, study: Record) -> Record:
    features = {
        str(name) for view in roster.model.schema_ if view.features is not None for name in view.features
    }
    features |= {name.partition("=")[0] for name in features}
    tests = {row["covariate"]: row | {"is_feature": row["covariate"] in features} for row in study["tests"]}
    related = [
        name for name, row in tests.items() if row["q_value"] is not None and row["q_value"] < SIGNIFICANT
    ]
    spreads = [one for one in study["spreads"] if one["rows"]]
    return (
        study
        | _marked(roster, study["scope"])
        | {
            "tests": tests,
            "related": related,
            "n_tested": sum(row["q_value"] is not None for row in tests.values()),
            "spreads": [pictures.spread(one) for one in spreads],
            "traits": [trait for one in spreads if one["name"] in related for trait in pictures.traits(one)],
        }
    )


def _views(roster: Roster, stored: Record) -> Record:
    """The input's views, each with what the model says of the views that it made from it."""
    model, names = roster.model, [view["name"] for view in stored["views"]]
    recipes = model.preprocessing_ if model.offers("preprocessing_") else {}
    weights = model.view_weights_ if model.offers("view_weights_") else {}

    def about(name: str, facts: dict[str, Any]) -> list[Any]:
        return [
            fact for key, fact in facts.items() if (key if key in names else key.rpartition(":")[0]) == name
        ]

    views = [
        view | {"recipe": ", ".join(dict.fromkeys(about(name, recipes))), "weight": sum(about(name, weights))}
        for name, view in zip(names, stored["views"], strict=True)
    ]
    return stored | _marked(roster, stored["scope"]) | {"views": views, "rows": stored["scope"]["rows"]}


def _batches(roster: Roster) -> list[Record]:
    """Each batch with its events; nothing for a model that has had only its first fit."""
    batches: list[Record] = [row | {"events": []} for row in records(recorded(roster.model, "batches_"))]
    if len(batches) < 2:
        return []
    for event in roster.events:
        batches[event["batch"]]["events"].append(event)
    return batches


def _doubtful(roster: Roster, findings: Record) -> Record:
    rows = doubtful_rows(roster)
    looks = {member["id"]: member for member in findings["members"] if member["role"] == "doubtful"}
    shown = records(rows.head(MOST_DOUBTFUL).astype({"id": str}))
    return {
        "count": len(rows),
        "below": LOW_CONFIDENCE,
        "shown": [looks.get(row["id"], {"picture": "", "excerpt": ""}) | row for row in shown],
        "saved": escape(rows["id"].head(_MOST_SAVED)),
    }


def _index(roster: Roster, findings: Record) -> Record:
    """What the search can find: the latest samples, and every one that the page shows."""
    latest = roster.table.iloc[-_MOST_SEARCHED:].astype({"id": str})
    if len(latest) < len(roster.table):
        shown = [
            *(findings["map"]["points"]["id"] if findings["map"] else ()),
            *(one["id"] for one in findings["members"]),
        ]
        latest = pd.concat([roster.having(shown), latest])
    rows = latest.drop_duplicates("id", keep="last")[["id", "cluster", "confidence"]].fillna(0).round(2)
    return {
        "rows": {name: column.tolist() for name, column in rows.items()},
        "is_whole": len(roster.table) <= _MOST_SEARCHED,
    }
