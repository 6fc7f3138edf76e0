"""`subspan report`, and the page that `fit`, `update` and `edit` write."""

import csv
import io
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import compress, groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.atomic import atomic_write
from subspan.cli.batches import opened_again
from subspan.cli.console import say, show
from subspan.cli.inputs import Request, aligned
from subspan.cli.models import open_model
from subspan.cli.records import commands_in, read_records
from subspan.cli.run import REPORT, Run
from subspan.errors import InputError, listed
from subspan.explain.covariates import MAY_BE_CENSORED
from subspan.explain.facts import Pair, follow_up
from subspan.io import Dataset
from subspan.io.files import read_annotations
from subspan.io.limits import reading
from subspan.io.names import unescape
from subspan.io.options import Options
from subspan.io.table.numbers import to_numbers
from subspan.report import write_report
from subspan.report.stored import Record, read_findings
from subspan.views import Views

_TABLES_OF_SAMPLES = ("doubtful.csv", "examples.csv", "map.csv")


@dataclass(frozen=True)
class Facts:
    """Covariates by id, and the pairs among them that --survival named."""

    table: pd.DataFrame
    survival: list[Pair]


def report_run(
    folder: Path,
    request: Request,
    covariates: Path | None = None,
    survival: list[str] | None = None,
    figures: Path | None = None,
    previews: Any = None,
) -> None:
    run = Run(folder)
    run.check_exists()
    with run.locked():
        model, options = open_model(folder)
        records = read_records(folder)
        reading_again = opened_again(request.inheriting(options), model, records)
        with reading_again if request.files else nullcontext() as given:
            data, views, cohort = (given.data, given.views, given.cohort) if given else (None, None, None)
            labels, commands = records.labels, [*commands_in(records.log), request.command]
            facts = read_facts(covariates, survival, data, views.ids if views else labels.index, labels.index)
            extras: Record = {"figures": figures, "previews": previews}
            tests = write_page(
                folder, folder, model, labels, commands, views, cohort=cohort, facts=facts, **extras
            )
    say(f"Wrote {folder / REPORT}" + f", and its figures and tables to {figures}" * bool(figures))
    show_tests(tests)


def read_facts(
    path: Path | None,
    survival: list[str] | None,
    data: Dataset | None,
    ids: Any,
    earlier_ids: Collection[Any] = (),
) -> Facts | None:
    """The covariates of these samples and of the run's others. With no file, --survival looks in `data`."""
    if path is None and not survival:
        return None
    if path is None and (data is None or data.annotations.columns.empty):
        raise InputError("--survival names two columns of the covariates. Give their file with --covariates.")
    table = data.annotations if path is None and data else read_annotations(Path(path or ""), Options())
    pairs = [_pair(text, table.columns, path or "the input's annotations") for text in survival or ()]
    if path is None:
        table = table[list(dict.fromkeys(name for pair in pairs for name in pair))]
    everyone = pd.Index([*earlier_ids, *ids]).astype(str).unique() if len(earlier_ids) else ids
    # A table without ids lists either the samples at hand or those of the whole run.
    is_batch = isinstance(table.index, pd.RangeIndex) and len(table) != len(everyone)
    table = aligned(table, ids if is_batch else everyone, path or "The input")
    table = pd.DataFrame(
        {name: _typed(column) for name, column in table[~table.index.duplicated(keep="last")].items()}
    )
    for pair in pairs:
        if np.isnan(np.add(*follow_up(table, *pair))).all():
            raise InputError(f"No sample has both {pair[0]!r} and {pair[1]!r}.")
    return Facts(table, pairs)


def _pair(text: str, columns: pd.Index, source: Any) -> Pair:
    """The two headings in TIME,EVENT, which may hold commas of their own."""
    halves = [(text[:at].strip(), text[at + 1 :].strip()) for at, mark in enumerate(text) if mark == ","]
    for time, event in halves:
        if time != event and time in columns and event in columns:
            return time, event
    raise InputError(
        f"--survival must name two columns of {source} as TIME,EVENT, not {text!r}. "
        f"The columns are {listed(columns, 20)}."
    )


def _typed(column: pd.Series) -> pd.Series:
    """Text as numbers or dates, if all of it is."""
    for numbers, is_text in (to_numbers(column, decimal) for decimal in (None, ",")):
        if not is_text.any():
            is_truth = str(column.dropna().head(1).sum()).lower() in ("true", "false")
            return column.astype("string").str.lower() if is_truth else pd.Series(numbers, column.index)
    dates = pd.to_datetime(column.astype(object), errors="coerce", format="ISO8601", utc=True).dt.tz_localize(
        None
    )
    return dates if dates.count() == column.count() else column


def write_page(
    draft: Path,
    folder: Path,
    model: Any,
    labels: pd.DataFrame,
    commands: Iterable[str],
    views: Views | None = None,
    *,
    cohort: dict[str, Any] | None = None,
    facts: Facts | None = None,
    fresh: bool = False,
    **options: Any,
) -> list[Record]:
    """Write the page of the run in `folder` to `draft`, and return the tests of `facts`.

    Unless `fresh`, it keeps what the run's page has found. `options` go to `write_report`.
    """
    table = labels[["confidence", "batch"]].assign(cluster=labels["cluster_now"]).rename_axis("id")
    write_report(
        draft / REPORT,
        model,
        views,
        table=table.reset_index(),
        covariates=facts and facts.table,
        survival=facts.survival if facts else (),
        command="\n".join(line for line, _ in groupby(commands)),
        run=str(folder),
        earlier=None if fresh else folder / REPORT,
        **(cohort or {}),
        **options,
    )
    return read_findings(draft / REPORT)["studies"][0]["tests"] if facts else []


def show_tests(tests: list[Record]) -> None:
    if tests:
        table = pd.DataFrame(tests).astype(dict.fromkeys(["effect", "p_value", "q_value"], float))
        show(table.to_string(index=False, na_rep="", float_format="{:.3g}".format))
    if unpaired := [test["covariate"] for test in tests if test["most_marked"] == MAY_BE_CENSORED]:
        say(f"To test a time and its event among {listed(unpaired)}, name them with --survival TIME,EVENT.")


def forget_in_figures(folder: Path, ids: Collection[Any]) -> None:
    """Take these samples out of the tables that --figures, or the page, saved inside a run's folder."""
    for path in (path for name in _TABLES_OF_SAMPLES for path in folder.rglob(name)):
        with reading(path):
            text = path.read_text("utf-8-sig", "surrogateescape")
        rows = list(csv.reader(io.StringIO(text)))
        gone = unescape(row[0] if row else "" for row in rows).isin(list(map(str, ids)))
        if gone[1:].any():
            csv.writer(kept := io.StringIO(), lineterminator="\n").writerows(
                [rows[0], *compress(rows[1:], ~gone[1:])]
            )
            with atomic_write(path) as file:
                file.write(kept.getvalue().encode(errors="surrogateescape"))
