"""What a run knows of its rows and its past: labels.csv, seen.npy and run.json."""

import json
import shlex
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.atomic import atomic_write
from subspan.cli.labels import read_labels, write_labels
from subspan.cli.run import LABELS, LOG, SEEN
from subspan.errors import InputError
from subspan.io.limits import reading
from subspan.views import Views, sample_digests
from subspan.views.identity import scramble


@dataclass(frozen=True)
class Records:
    labels: pd.DataFrame
    seen: Array
    """(n, 2) for each row, a hash of its content and id together, and a hash of its id alone.

    A row without an id has the hash of its content, and its number.
    """
    log: dict[str, Any]

    @property
    def next_number(self) -> int:
        """What to call the next row that has no id. The number of a forgotten row is not given again."""
        return max(len(self.labels), sum(batch["rows"] for batch in self.log["batches"]))

    def holds(self, views: Views, has_ids: bool) -> Array:
        """Which rows came before. Rows without ids may well repeat, so only a whole batch of them counts."""
        if has_ids:
            return np.isin(_hashes(views, True)[:, 0], self.seen[:, 0])
        return np.full(views.n_samples, self._start_of(views) is not None)

    def locate(self, views: Views, has_ids: bool) -> tuple[Array, Array]:
        """The places in `views` of the samples that the run has, and their ids in labels.csv."""
        if has_ids:
            places, ids = np.arange(views.n_samples), views.ids
        else:
            content, first = np.unique(_hashes(views, False)[:, 0], return_index=True)
            ours = self.seen[np.isin(self.seen[:, 0], content)]
            places, ids = first[np.searchsorted(content, ours[:, 0])], ours[:, 1].astype(np.int64)
            if not len(places) and (start := self._start_of(views)) is not None:
                # Release 0.1 kept no hashes of such rows, so they must come in their first order.
                places, ids = np.arange(views.n_samples), start + np.arange(views.n_samples)
        is_ours = pd.Index(ids).astype(str).isin(self.labels.index.astype(str))
        return places[is_ours], ids[is_ours]

    def _start_of(self, views: Views) -> int | None:
        """How many rows came before the batch of just these rows, if there is one."""
        # Release 0.1 rounded the values before it hashed them.
        start, digests = 0, (_digest(views), _digest(views, exact=False))
        for batch in self.log["batches"]:
            if batch["digest"] in digests:
                return start
            start += batch["rows"]
        return None

    def with_batch(
        self, labels: pd.DataFrame, number: int, views: Views, has_ids: bool, command: str
    ) -> "Records":
        """After a fit or an update with these rows; `labels` has them and all earlier ones."""
        batch = {"batch": number, "command": command, "rows": views.n_samples, "digest": _digest(views)}
        seen = np.concatenate([self.seen, _hashes(views, has_ids)])
        return Records(labels, seen, self.log | {"batches": [*self.log["batches"], batch]})

    def with_edit(self, labels: pd.DataFrame, command: str) -> "Records":
        batches = [*self.log["batches"]]
        if batches:
            batches[-1] = batches[-1] | {"edits": [*batches[-1].get("edits", ()), command]}
        return replace(self, labels=labels, log=self.log | {"batches": batches})

    def strangers(self, ids: list[str]) -> list[str]:
        """The ids of which the run has no trace."""
        known = np.isin(_owners(ids), self.seen[:, 1]).any(axis=0) | pd.Index(ids).isin(self.labels.index)
        return [name for name, is_known in zip(ids, known, strict=True) if not is_known]

    def without(self, ids: list[str]) -> "Records":
        """With no trace of these rows: also not in a batch's digest, or as a file that a command named."""
        gone, names = self.labels.index.isin(ids), set(ids)
        touched = set(self.labels["batch"][gone])
        batches = [
            batch
            | {"command": _redacted(batch["command"], names)}
            | {"edits": [_redacted(line, names) for line in batch.get("edits", ())]}
            | ({"digest": ""} if batch.get("batch", number) in touched else {})
            for number, batch in enumerate(self.log["batches"])
        ]
        seen = self.seen[~np.isin(self.seen[:, 1], _owners(ids))]
        return Records(self.labels[~gone], seen, self.log | {"batches": batches})

    def write(self, folder: Path) -> None:
        write_labels(folder / LABELS, self.labels)
        with atomic_write(folder / LOG) as file:
            file.write(json.dumps(self.log, indent=1).encode())
        with atomic_write(folder / SEEN) as file:
            np.save(file, self.seen)


def new_records(reading_options: dict[str, Any]) -> Records:
    return Records(pd.DataFrame(), np.empty((0, 2), np.uint64), {"reading": reading_options, "batches": []})


def read_records(folder: Path, whole: bool = True) -> Records:
    """The records of a run. If `whole`, one whose labels.csv has lost rows is refused."""
    # In this order, an update that ends in between cannot make rows seem lost.
    seen, labels = read_seen(folder), read_labels(folder / LABELS)
    if whole:
        check_whole(folder, len(labels), len(seen))
    if seen.ndim == 1:
        # Release 0.1 kept the first column alone, in the order of labels.csv.
        seen = np.column_stack([seen, np.resize(_id_hashes(labels.index), len(seen))])
    return Records(labels, np.array(seen), read_log(folder))


def check_whole(folder: Path, n_labels: int, n_rows: int) -> None:
    if n_labels < n_rows:
        raise InputError(
            f"{folder / LABELS} has lost rows: it holds {n_labels:,}, and the run has {n_rows:,}. Restore "
            "the file. To take rows out of a run, use `subspan edit --forget`."
        )


def read_seen(folder: Path) -> Array:
    with reading(path := folder / SEEN):
        seen = np.load(path, mmap_mode="r") if path.is_file() else np.empty((0, 2), np.uint64)
    if seen.shape != (0,):
        return seen
    # Release 0.1 kept nothing of rows without ids but how many there were.
    numbers = np.arange(sum(batch["rows"] for batch in read_log(folder)["batches"]), dtype=np.uint64)
    return np.column_stack([np.zeros_like(numbers), numbers])


def read_log(folder: Path) -> dict[str, Any]:
    """The reading options that later commands inherit, and each batch's command, size, digest and edits."""
    if not (path := folder / LOG).is_file():
        return new_records({}).log
    with reading(path):
        log = json.loads(path.read_bytes())
        return {"reading": dict(log["reading"]), "batches": list(log["batches"])}


def commands_in(log: dict[str, Any]) -> list[str]:
    """Every command that shaped the run, in order."""
    return [line for batch in log["batches"] for line in (batch["command"], *batch.get("edits", ()))]


def _id_hashes(ids: Collection[Any]) -> Array:
    return pd.util.hash_array(np.array([ascii(str(name)) for name in ids], object), categorize=False)


def _owners(ids: list[str]) -> Array:
    """(2, n) what the second column of `seen` holds for each, taken as an id and as a row's number."""
    hashes = _id_hashes(ids)
    is_number = [name.isdecimal() and len(name) < 19 and name == str(int(name)) for name in ids]
    numbers = hashes.copy()
    numbers[is_number] = [int(name) for name, wanted in zip(ids, is_number, strict=True) if wanted]
    return np.stack([hashes, numbers])


def _hashes(views: Views, has_ids: bool) -> Array:
    # With its id to go by, a row is the same even if a trip through a text file changed its last digits.
    content = scramble(sample_digests(views, exact=not has_ids))
    if not has_ids:
        return np.column_stack([content, views.ids.astype(np.uint64)])
    owners = _id_hashes(views.ids)
    return np.column_stack([content + owners, owners])


def _digest(views: Views, exact: bool = True) -> str:
    """A hash of the rows' content, whatever their order."""
    return f"{scramble(sample_digests(views, exact)).sum():016x}"


def _redacted(command: str, ids: set[str]) -> str:
    """The command without the files that are named after one of the ids, as an image is."""
    paths = [(word, Path(word.rpartition("=")[2])) for word in shlex.split(command)]
    return shlex.join("..." if path.suffix and ids & {path.name, path.stem} else word for word, path in paths)
