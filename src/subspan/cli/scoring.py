"""`subspan score`."""

from pathlib import Path
from typing import Any

import pandas as pd

from subspan.cli.console import counted, say, show
from subspan.cli.inputs import aligned, one_column, reading_options
from subspan.cli.records import check_whole, read_seen
from subspan.cli.run import LABELS, Run
from subspan.errors import InputError, listed, warn
from subspan.io.files import read_annotations, stem_and_suffix
from subspan.io.options import Options, options_for
from subspan.metrics import scores
from subspan.views.names import names_labels


def scores_line(found: dict[str, float], between: str = ", ") -> str:
    return between.join(f"{name} {value:.4f}" for name, value in found.items())


def print_scores(labels_path: Path, truth_path: Path, reading: dict[str, list[str]]) -> dict[str, Any]:
    labels_path = labels_path / LABELS if labels_path.is_dir() else labels_path
    Run(labels_path.parent).recover()
    n_rows = len(read_seen(labels_path.parent)) if labels_path.name == LABELS else 0
    table = read_annotations(labels_path, Options(), repeats=True)
    check_whole(labels_path.parent, len(table), n_rows)
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()].unique()
        if "batch" not in table or table.set_index("batch", append=True).index.has_duplicates:
            raise InputError(f"In {labels_path}, each id must appear once; repeated: {listed(repeated)}.")
        warn(f"These ids are in several batches, and only their last row is scored: {listed(repeated)}.")
        table = table[~table.index.duplicated(keep="last")]
    labels = one_column(table, "cluster".__eq__, labels_path, "Call one of them cluster.")
    classes = _classes(truth_path, options_for(stem_and_suffix(truth_path)[0], reading_options(reading), {}))
    if isinstance(table.index, pd.RangeIndex) and len(classes) == len(table):
        classes = classes.reset_index(drop=True)
    if isinstance(classes.index, pd.RangeIndex):
        say("Rows are matched by position, for want of ids.")
    truth = aligned(classes, table.index, truth_path)
    if not (scored := truth.notna().to_numpy()).any():
        raise InputError(f"{truth_path} has no class for any sample of {labels_path}.")
    left_out = f"; no class for {listed(table.index[~scored], 3)}" * (not scored.all())
    say(f"Scored {counted(scored.sum(), 'sample')} of {len(table):,} against {classes.name!r}{left_out}")
    found = scores(truth.to_numpy()[scored], _clusters(labels)[scored])
    show(scores_line(found, "\n"))
    now = found
    if "cluster_now" in table and not table["cluster_now"].equals(labels):
        now = scores(truth.to_numpy()[scored], _clusters(table["cluster_now"])[scored])
        say(f"By cluster_now: {scores_line(now)}")
    return found | {"rows": len(table), "scored": scored.sum(), "cluster_now": now}


def _clusters(column: pd.Series) -> Any:
    return column.mask(column.isin(["-1", "-1.0"]) | column.isna(), -1).to_numpy()


def _classes(path: Path, options: Options) -> pd.Series:
    table = read_annotations(path, options)
    if options.label_column is None:
        return one_column(table, names_labels, path, "Choose one with --label-column.")
    if options.label_column not in table:
        raise InputError(
            f"{path} has no column {options.label_column!r}; it has {listed(table.columns, 20)}."
        )
    return table[options.label_column]
