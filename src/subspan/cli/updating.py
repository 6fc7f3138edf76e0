"""`subspan update`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.cli.console import counted, show
from subspan.cli.fitting import compare_with_known, label_rows
from subspan.cli.inputs import Input, Request, opened
from subspan.cli.models import need, open_model
from subspan.cli.records import Records, commands_in, read_records
from subspan.cli.run import LABELS, MODEL, REPORT, Run
from subspan.errors import listed, warn
from subspan.report import write_report


def update_run(
    folder: Path,
    request: Request,
    n_new: int | str = "auto",
    device: str | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    run = Run(folder)
    run.check_exists()
    with run.locked():
        model, reading = open_model(folder, device)
        need(model, "partial_fit", "take further batches")
        records = read_records(folder)
        earlier = records.labels
        with opened(request.inheriting(reading), model) as everything:
            given = _unseen(everything, records)
            if not given.views.n_samples:
                return {}
            views = given.views
            if not given.data.has_ids:
                views = replace(views, ids=records.next_number + views.ids)
            elif len(again := earlier.index.intersection(pd.Index(views.ids), sort=False)):
                warn(
                    f"These ids came before with other data, and get a second row in {LABELS}: "
                    f"{listed(again)}."
                )
            before = set(getattr(model, "cluster_ids_", range(model.n_clusters_)))
            model.partial_fit(views, n_new_clusters=n_new, **given.cohort)
            number = int(
                model.batches_["batch"].max() if hasattr(model, "batches_") else earlier["batch"].max() + 1
            )
            batch, revised = label_rows(model, number), _revised(earlier, model)
            labels = pd.concat([revised, batch])
            records = records.with_batch(labels, views, given.data.has_ids, request.command)
            if not dry_run:
                with run.change(undoable=True) as draft:
                    records.write(draft)
                    model.save(draft / MODEL)
                    write_report(
                        draft / REPORT,
                        model,
                        views,
                        table=labels.assign(cluster=labels["cluster_now"]).rename_axis("id").reset_index(),
                        covariates=None if given.covariates is None else given.covariates.set_axis(views.ids),
                        command="\n".join(dict.fromkeys(commands_in(records.log))),
                        earlier=folder / REPORT,
                        **given.cohort,
                    )
    show("\n".join(_summary(model, batch, before) + _changes(earlier, revised, before)))
    return {"scores": compare_with_known(model, given)}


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


def _revised(earlier: pd.DataFrame, model: Any) -> pd.DataFrame:
    """The earlier rows with `cluster_now` following merges and the claims of new clusters."""
    now = earlier["cluster_now"].to_numpy(copy=True)
    if hasattr(model, "resolve"):
        now[now >= 0] = model.resolve(now[now >= 0])
    if len(claimed := getattr(model, "claimed_", ())):
        taker = model.claimed_.assign(id=model.claimed_["id"].astype(str)).groupby(["batch", "id"])["cluster"]
        claimed = taker.last().reindex(pd.MultiIndex.from_arrays([earlier["batch"], earlier.index]))
        now = np.where(claimed.isna(), now, claimed).astype(np.int64)
    return earlier.assign(cluster_now=now)


def _summary(model: Any, batch: pd.DataFrame, before: set[int]) -> list[str]:
    clusters = batch["cluster"]
    is_known = clusters.isin(before).to_numpy()
    doubtful = is_known & np.asarray(getattr(model, "doubtful_", batch["confidence"] < 0.5))
    known, new = clusters[is_known & ~doubtful], clusters[~is_known & (clusters >= 0)]
    born = ", ".join(
        f"cluster {cluster} ({size:,})" for cluster, size in new.value_counts().sort_index().items()
    )
    lines = [
        f"Batch {batch['batch'].iloc[0]}: {counted(len(batch), 'row')}",
        f"  known:    {len(known):,}" + f" in {counted(known.nunique(), 'cluster')}" * bool(len(known)),
        f"  new:      {len(new):,}" + f" in {born}" * bool(born),
        f"  doubtful: {doubtful.sum():,}" + f" ({listed(batch.index[doubtful])})" * bool(doubtful.any()),
    ]
    return lines + [f"  no data:  {(clusters < 0).sum():,}"] * bool((clusters < 0).any())


def _changes(earlier: pd.DataFrame, revised: pd.DataFrame, before: set[int]) -> list[str]:
    moved = revised[revised["cluster_now"].to_numpy() != earlier["cluster_now"].to_numpy()]
    lines = [
        f"{'Cluster' if cluster in before else 'New cluster'} {cluster} took "
        f"{counted(len(rows), 'earlier row')}: {listed(rows.index)}"
        for cluster, rows in moved.groupby("cluster_now")
    ]
    return lines + [
        f"In {LABELS}, their `cluster` stays as it was given, and `cluster_now` is today's."
    ] * bool(lines)
