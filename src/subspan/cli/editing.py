"""`subspan edit`: merging, splitting and naming clusters, and changing their number."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.cli.batches import opened_again
from subspan.cli.console import counted, show
from subspan.cli.describing import as_text, called, cluster_table
from subspan.cli.fitting import commit
from subspan.cli.inputs import Input, Request
from subspan.cli.labels import with_names
from subspan.cli.models import need, open_model
from subspan.cli.records import read_records
from subspan.cli.run import Run
from subspan.errors import DataWarning, InputError, listed


@dataclass(frozen=True)
class Edits:
    """The options of `subspan edit` as they were typed, in the order in which they are applied."""

    merges: list[str]
    splits: list[str]
    n_clusters: int | str | None
    names: list[str]


def edit_run(folder: Path, request: Request, edits: Edits) -> None:
    if edits.n_clusters is not None and (edits.merges or edits.splits):
        raise InputError("--clusters redraws all the clusters. Give --merge or --split in a later command.")
    run = Run(folder)
    run.check_exists()
    with run.locked():
        model, reading = open_model(folder)
        need(model, "merge", "be edited")
        records, n_events = read_records(folder), len(model.history_)
        request = request.inheriting(reading)
        with opened_again(request, model, records) if request.files else nullcontext() as given:
            labels = _edited(model, records.labels, edits, given)
            page = {} if given is None else {"views": given.views, "cohort": given.cohort}
            commit(run, model, records.with_edit(labels, request.command), True, **page)
    show("\n".join(_told(model, model.history_.iloc[n_events:])))
    show(as_text(cluster_table(model, labels).drop(columns="confidence")))


def _edited(model: Any, labels: pd.DataFrame, edits: Edits, given: Input | None) -> pd.DataFrame:
    """Change the model in place, and return labels.csv to match."""
    for text in edits.merges:
        kept, *absorbed = (_cluster(model, word) for word in text.split(","))
        if not absorbed:
            raise InputError(f"--merge must be written A,B, not {text!r}.")
        for cluster in absorbed:
            model.merge(kept, cluster)
    labels = labels.assign(cluster_now=model.resolve(labels["cluster_now"].to_numpy()))
    for text in edits.splits:
        labels = _split(model, labels, text, given)
    if edits.n_clusters is not None:
        labels = _recut(model, labels, edits.n_clusters, given)
    if edits.names:
        pairs = [text.partition("=") for text in edits.names]
        if odd := [word for word, sign, _ in pairs if not sign]:
            raise InputError(f"--name must be written A=NAME, as in 3=Basal, not {odd[0]!r}.")
        model.rename({_cluster(model, word): name or None for word, _, name in pairs})
    return with_names(labels, "cluster_now", model.cluster_names_)


def _cluster(model: Any, word: str) -> int:
    """Today's id of a cluster that is given by its id or its name."""
    word, named = word.strip(), {str(name): cluster for cluster, name in model.cluster_names_.items()}
    if word.isdecimal() and int(word) in model.history_["cluster"].tolist():
        return int(model.resolve(int(word)))
    if word not in named:
        raise InputError(
            f"There is no cluster {word!r}. The clusters are {listed([*model.cluster_ids_, *named], 20)}."
        )
    return named[word]


def _split(model: Any, labels: pd.DataFrame, text: str, given: Input | None) -> pd.DataFrame:
    word, _, count = text.rpartition("=") if "=" in text else (text, "", "2")
    if count != "auto" and not (count.isdecimal() and int(count) >= 2):
        raise InputError(f"--split must be written A, or A=N for N parts, not {text!r}.")
    cluster, before = _cluster(model, word), model.cluster_ids_
    given = _needed(given, "--split")
    model.split(cluster, count if count == "auto" else int(count), X=given.views, **given.cohort)
    members = labels["cluster_now"].to_numpy() == cluster
    parts = [cluster, *np.setdiff1d(model.cluster_ids_, before)]
    sides = model.predict(given.views, among=parts, check_scale=False, **given.cohort)
    found = _first_found(labels, _by_id(given.views.ids, sides), _remembered(model))
    return _placed(labels, np.where(members & np.isin(found, parts), found, -1), members)


def _recut(model: Any, labels: pd.DataFrame, count: int | str, given: Input | None) -> pd.DataFrame:
    if count not in (stored := list(model.level_table_)):
        given = _needed(
            given, f"--clusters {count}" + f" (the stored levels are {listed(stored)})" * bool(stored)
        )
    n_events = len(model.history_)
    # The model warns of rows that it cannot place, and `_placed` then asks for their files.
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model.recut(count, **({} if given is None else {"X": given.views, **given.cohort}))
    placed = ~model.doubtful_ | (model.confidence_ > 0)
    found = _first_found(labels, _by_id(model.sample_ids_[placed], model.labels_[placed]), _remembered(model))
    if count in (table := model.level_table_):
        level = _first_found(labels, _by_id(table.index, table[count]))
        found = np.where((labels["batch"] == 0) & (level >= 0), level, found)
    events = model.history_.iloc[n_events:]
    divided = labels["cluster_now"].isin(events["other"][events["event"] == "split"]).to_numpy()
    labels = labels.assign(cluster_now=model.resolve(labels["cluster_now"].to_numpy()))
    return _placed(labels, found, divided)


def _needed(given: Input | None, option: str) -> Input:
    if given is None:
        raise InputError(f"{option} needs the run's files: give them after the folder, as `fit` had them.")
    return given


def _by_id(ids: Any, clusters: Any) -> pd.Series:
    table = pd.Series(np.asarray(clusters), pd.Index(ids).astype(str))
    return table[~table.index.duplicated(keep="last")]


def _remembered(model: Any) -> pd.Series:
    views, clusters = model.remembered_rows()
    return _by_id(views.ids, clusters)


def _first_found(labels: pd.DataFrame, *sources: pd.Series) -> Array:
    """For each row, its cluster in the first source that has it; -1 if none does."""
    found = np.full(len(labels), -1)
    for source in sources:
        found = np.where(found < 0, source.reindex(labels.index, fill_value=-1), found)
    return found


def _placed(labels: pd.DataFrame, found: Array, divided: Array) -> pd.DataFrame:
    """The rows in the clusters found for them. Every row of a cluster that was divided must have one."""
    if (lost := divided & (found < 0)).any():
        raise InputError(
            f"To place {counted(lost.sum(), 'row')} ({listed(labels.index[lost], 3)}), this edit needs the "
            f"files of batch {listed(np.unique(labels['batch'][lost]), 20)} too: give them after the folder."
        )
    return labels.assign(cluster_now=np.where(found < 0, labels["cluster_now"], found))


def _told(model: Any, events: pd.DataFrame) -> list[str]:
    names = model.cluster_names_
    sentences = {"merge": "Merged {} into {}", "split": "Split {} off {}", "rename": "Renamed {}"}
    return [
        sentences[kind].format(called(cluster, names), called(other, names))
        for kind, cluster, other in events[["event", "cluster", "other"]].to_numpy()
    ] or ["No cluster was merged or split."]
