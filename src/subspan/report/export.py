"""Saving the report's figures as SVG and its tables as CSV."""

import io
import os
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from subspan import explain, plot
from subspan.atomic import atomic_write
from subspan.explain.covariates import QUANTILES
from subspan.explain.outcomes import Survival, numbers_at_risk
from subspan.io.names import escape
from subspan.plot import tables
from subspan.plot.marks import convergence_curves, p_text, recorded, risk_times
from subspan.report import wording
from subspan.report.display import doubtful_rows
from subspan.report.roster import Roster
from subspan.report.stored import Record

_Drawing = tuple[Callable[..., Any], float]
"""A function that takes `ax`, and the figure's height in inches."""
_Item = tuple[str, pd.DataFrame | None, _Drawing | None]
"""A name for its files, a table and a figure."""

_WIDTH, _HEIGHT = 6.5, 4.0
_DRAWN_MARKERS = 8
# Text stays text, for an editor to restyle, and the same run gives the same bytes.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "subspan"}


def export(folder: str | os.PathLike[str], roster: Roster, findings: Record) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    items = [*_of_clusters(roster, findings), *_of_model(roster), *_of_studies(roster, findings)]
    for name, table, drawing in items:
        stem = _file_name(name, taken)
        if table is not None and len(table):
            _write_table(Path(folder, f"{stem}.csv"), table)
        if drawing is not None:
            _write_figure(Path(folder, f"{stem}.svg"), *drawing)


def _of_clusters(roster: Roster, findings: Record) -> Iterator[_Item]:
    cards = findings["cards"]
    names = {card["cluster"]: card["title"] for card in cards if card["title"]} | roster.names
    yield "clusters", roster.totals.round(4).assign(name=pd.Series(names, dtype=object)).reset_index(), None
    yield "markers", _stacked(cards, "features"), None
    yield "support", _stacked(cards, "support"), None
    for card in cards:
        if card["features"]:
            table = pd.DataFrame(card["features"])
            table = table.groupby(table["effect"] > 0).head(_DRAWN_MARKERS)
            title = f"Cluster {card['cluster']} {names.get(card['cluster'], '')}"
            yield (
                f"markers-{card['cluster']}",
                None,
                (partial(_titled, partial(plot.markers, table), title), 1 + 0.22 * len(table)),
            )
    examples = pd.DataFrame([member for member in findings["members"] if member["role"] != "doubtful"])
    yield "examples", examples.drop(columns="picture", errors="ignore"), None
    yield "doubtful", doubtful_rows(roster).assign(**{"class": ""}), None
    yield (
        "artifacts",
        _stacked(
            [one | {"rows": one["related"] + one["strongest"]} for one in findings["checks"]], "rows"
        ).drop_duplicates(),
        None,
    )
    if findings["stability"]:
        yield "stability", _stacked([findings["stability"]], "rows"), None
    if findings["map"] and len(points := pd.DataFrame(findings["map"]["points"])):
        yield "map", points, (partial(tables.map_of, points, names=names), 5.5)
    if (data := findings["views"]) and data["n_incomplete"]:
        present = pd.DataFrame(data["patterns"], columns=[view["name"] for view in data["views"]])
        table = pd.concat([present, pd.Series(data["counts"], name="samples")], axis=1)
        yield (
            "missing-views",
            table,
            (partial(tables.patterns_of, present, data["counts"]), 1 + 0.4 * len(present)),
        )


def _of_model(roster: Roster) -> Iterator[_Item]:
    model = roster.model
    if len(evidence := recorded(model, "k_evidence_")):
        yield "k-evidence", evidence, (partial(plot.k_evidence, model), _HEIGHT)
        if len(splits := explain.levels(model)):
            yield "levels", splits, (partial(plot.levels, model), _HEIGHT)
    if len(batches := recorded(model, "batches_")) > 1:
        yield "batches", batches, (partial(plot.timeline, model), _HEIGHT)
        yield "history", model.history_, None
    if len(sizes := roster.sizes_by_batch):
        yield "sizes", sizes.reset_index(), (partial(tables.sizes_of, sizes, names=roster.names), _HEIGHT)
    if len(curves := convergence_curves(model)):
        yield "convergence", curves.reset_index(), (partial(plot.convergence, model), _HEIGHT)


def _of_studies(roster: Roster, findings: Record) -> Iterator[_Item]:
    yield "covariates", _stacked(findings["studies"], "tests"), None
    for number, study in enumerate(findings["studies"]):
        suffix = f"-batch-{study['scope']['batches'][-1]}" if number else ""
        q_values = {row["covariate"]: row["q_value"] for row in study["tests"]}
        for spread in study["spreads"]:
            if len(table := pd.DataFrame(spread["rows"])):
                if spread["is_date"]:
                    table = table.assign(
                        **{name: pd.to_datetime(table[name], unit="D") for name in QUANTILES}
                    )
                title = f"{spread['name']} (q {p_text(q_values[spread['name']])})"
                draw = partial(_titled, partial(plot.distribution, table, names=roster.names), title)
                yield (
                    f"covariate-{spread['name']}{suffix}",
                    table,
                    (draw, 1.6 + 0.3 * table["cluster"].nunique()),
                )
        for one in study["survival"]:
            curves, clusters = pd.DataFrame(one["curves"]), pd.DataFrame(one["clusters"])
            found = Survival(one["time"], one["event"], one["statistic"], one["p_value"], curves, clusters)
            name, height = f"survival-{one['time']}{suffix}", _HEIGHT + 0.18 * min(len(clusters), 12)
            yield name, curves, (partial(plot.survival, found, names=roster.names), height)
            yield f"{name}-clusters", clusters, None
            yield f"{name}-at-risk", numbers_at_risk(curves, risk_times(curves)).reset_index(), None


def _titled(draw: Callable[..., Any], title: str, ax: Any) -> None:
    draw(ax=ax).set_title(title, parse_math=False)


def _stacked(findings: list[Record], key: str) -> pd.DataFrame:
    """The rows of several findings, each with the batches that it describes."""
    return pd.DataFrame(
        [
            row | {"describes": wording.batches(one["scope"]["batches"])}
            for one in findings
            for row in one[key]
        ]
    )


def _file_name(name: str, taken: set[str]) -> str:
    """A name holds a user's heading, which must neither leave the folder nor meet another."""
    stem = re.sub(r"[^\w-]+", "_", name[:60])
    while stem.casefold() in taken:
        stem += "_"
    taken.add(stem.casefold())
    return stem


def _write_table(path: Path, table: pd.DataFrame) -> None:
    def as_text(column: pd.Series) -> pd.Series:
        is_text = column.dtype.kind == "O"
        return (
            column.map(lambda cell: escape([cell])[0] if isinstance(cell, str) else cell)
            if is_text
            else column
        )

    safe = pd.concat([as_text(column) for _, column in table.items()], axis=1, keys=escape(table.columns))
    with atomic_write(path) as file:
        file.write(safe.to_csv(index=False, lineterminator="\n").encode(errors="backslashreplace"))


def _write_figure(path: Path, draw: Callable[..., Any], height: float) -> None:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The file holds the text itself, which its viewer sets in a font that has those letters.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_WIDTH, height))
        draw(ax=figure.subplots())
        figure.savefig(text := io.StringIO(), format="svg", bbox_inches="tight", metadata={"Date": None})
    with atomic_write(path) as file:
        # XML has no way to write a control character, and a viewer refuses the whole file for one.
        file.write(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", text.getvalue()).encode(errors="replace"))
