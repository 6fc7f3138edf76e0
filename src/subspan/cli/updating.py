"""`subspan update`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.cli.console import counted, show
from subspan.cli.describing import called
from subspan.cli.fitting import commit, compare_with_labels, label_rows
from subspan.cli.inputs import Input, Request, opened
from subspan.cli.known import read_known
from subspan.cli.labels import with_names
from subspan.cli.models import need, open_model, scale_keyword
from subspan.cli.records import Records, read_records
from subspan.cli.reporting import read_facts, show_tests
from subspan.cli.run import LABELS, Run
from subspan.errors import listed, warn
from subspan.stream.history import STATUSES
from subspan.views import Views


def update_run(
    folder: Path,
    request: Request,
    n_new: int | str = "auto",
    known: Path | None = None,
    covariates: Path | None = None,
    survival: list[str] | None = None,
    check_scale: bool = True,
    dry_run: bool = False,
    device: str | None = None,
) -> dict[str, Any]:
    run = Run(folder)
    run.check_exists()
    # A dry run writes nothing, and so also works on a run that is read-only.
    with nullcontext() if dry_run else run.locked():
        model, reading = open_model(folder, device)
        need(model, "partial_fit", "take further batches")
        records = read_records(folder)
        earlier = records.labels
        with opened(request.inheriting(reading), model) as everything:
            given = _unseen(everything, records)
            result: dict[str, Any] = {
                "dry_run": dry_run,
                "skipped": everything.views.n_samples - given.views.n_samples,
            }
            classes = read_known(known, model, given.views.ids, earlier.index)
            if not given.views.n_samples:
                return result | _nothing_new(model)
            views = _as_listed(given, records)
            facts = read_facts(covariates, survival, given.data, views.ids, earlier_ids=earlier.index)
            before = model.cluster_ids_
            keywords = given.cohort | classes | scale_keyword(model, check_scale)
            model.partial_fit(views, n_new_clusters=n_new, **keywords)
            number, revised = len(model.batches_) - 1, _revised(earlier, model)
            labels = pd.concat([revised, label_rows(model, number)])
            labels = with_names(labels, "cluster_now", model.cluster_names_)
            records = records.with_batch(labels, number, views, given.data.has_ids, request.command)
            page = {"views": views, "cohort": given.cohort, "facts": facts}
            tests = [] if dry_run else commit(run, model, records, True, **page)
    result |= _outcome(model, number, earlier, revised) | {"changed": not dry_run, "tests": tests}
    show("\n".join(_summary(result, model.cluster_names_, before)))
    show_tests(tests)
    return result | {"scores": compare_with_labels(model, given)}


def _unseen(given: Input, records: Records) -> Input:
    """The rows that the run lacks, so that a table or folder that has grown can be sent whole."""
    n_rows, is_old = given.views.n_samples, records.holds(given.views, given.data.has_ids)
    if not n_rows:
        show("The batch has no rows; nothing was changed.")
    elif is_old.all():
        show(
            f"This batch is already in the run: all {counted(n_rows, 'row')} were seen before. Nothing was "
            "changed."
        )
    elif is_old.any():
        show(f"Skipped {counted(is_old.sum(), 'row')} already in the run.")
    return given.subset(np.flatnonzero(~is_old)) if is_old.any() else given


def _as_listed(given: Input, records: Records) -> Views:
    """The batch under the ids that labels.csv will give it."""
    views = given.views
    if not given.data.has_ids:
        return replace(views, ids=records.next_number + views.ids)
    if len(again := records.labels.index.intersection(pd.Index(views.ids), sort=False)):
        warn(f"These ids came before with other data, and get a second row in {LABELS}: {listed(again)}.")
    return views


def _revised(earlier: pd.DataFrame, model: Any) -> pd.DataFrame:
    """The earlier rows with `cluster_now` following merges and the claims of new clusters."""
    now = model.resolve(earlier["cluster_now"].to_numpy())
    if len(claimed := model.claimed_):
        taker = claimed.assign(id=claimed["id"].astype(str)).groupby(["batch", "id"])["cluster"]
        claimed = taker.last().reindex(pd.MultiIndex.from_arrays([earlier["batch"], earlier.index]))
        now = np.where(claimed.isna(), now, claimed).astype(np.int64)
    return earlier.assign(cluster_now=now)


def _outcome(model: Any, number: int, earlier: pd.DataFrame, revised: pd.DataFrame) -> dict[str, Any]:
    status, names = model.status_, model.cluster_names_

    def sizes(kind: str) -> list[dict[str, Any]]:
        found = zip(*np.unique(model.labels_[status == kind], return_counts=True), strict=True)
        return [{"cluster": cluster, "name": names.get(cluster), "rows": rows} for cluster, rows in found]

    moved = revised["cluster_now"][revised["cluster_now"].to_numpy() != earlier["cluster_now"].to_numpy()]
    return {
        "batch": number,
        "rows": len(status),
        **{kind.replace(" ", "_"): rows for kind, rows in status.value_counts().items()},
        "n_clusters": model.n_clusters_,
        "known_clusters": sizes("known"),
        "new_clusters": sizes("new"),
        "doubtful_ids": model.sample_ids_[status == "doubtful"],
        "moved": [{"cluster": cluster, "ids": rows.index} for cluster, rows in moved.groupby(moved)],
    }


def _nothing_new(model: Any) -> dict[str, Any]:
    """What `update_run` returns for a batch that adds no row, so that a job finds the same keys."""
    counts = dict.fromkeys(["rows", *(kind.replace(" ", "_") for kind in STATUSES)], 0)
    lists: dict[str, Any] = {
        key: [] for key in ("known_clusters", "new_clusters", "doubtful_ids", "moved", "tests")
    }
    return {"batch": None, "n_clusters": model.n_clusters_, "changed": False, "scores": None} | counts | lists


def _summary(result: dict[str, Any], names: dict[int, Any], before: Any) -> list[str]:
    def listing(clusters: list[dict[str, Any]]) -> str:
        return ", ".join(f"{called(one['cluster'], names)} ({one['rows']:,})" for one in clusters)

    known, new, doubtful = result["known_clusters"], result["new_clusters"], result["doubtful_ids"]
    lines = [
        f"Batch {result['batch']}: {counted(result['rows'], 'row')}",
        f"  known:    {result['known']:,}" + f" in {counted(len(known), 'cluster')}" * bool(known),
        *(f"            {listing([one])}" for one in known if one["cluster"] in names),
        f"  new:      {result['new']:,}" + f" in {listing(new)}" * bool(new),
        f"  doubtful: {result['doubtful']:,}" + f" ({listed(doubtful)})" * bool(len(doubtful)),
        *[f"  no data:  {result['no_data']:,}"] * bool(result["no_data"]),
    ]
    for one in result["moved"]:
        taker = called(one["cluster"], names)
        taker = f"C{taker[1:]}" if one["cluster"] in before else f"New {taker}"
        lines.append(f"{taker} took {counted(len(one['ids']), 'earlier row')}: {listed(one['ids'])}")
    if result["moved"]:
        lines.append(f"In {LABELS}, their `cluster` stays as it was given, and `cluster_now` is today's.")
    return lines + ["This was a dry run: nothing was changed."] * result["dry_run"]
