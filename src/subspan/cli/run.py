"""A run's folder, whose files change all together or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from subspan.arrays import Array
from subspan.atomic import atomic_write
from subspan.cli.console import say
from subspan.errors import InputError
from subspan.io.limits import reading
from subspan.io.names import unescape
from subspan.io.writers import write_csv

LABELS, MODEL, REPORT, LOG, SEEN = "labels.csv", "model.subspan", "report.html", "run.json", "seen.npy"
_DRAFT, _READY, _LOCK = ".subspan-draft", ".subspan-ready", ".subspan-lock"
_COLUMNS = {"cluster": np.int64, "confidence": np.float64, "batch": np.int64, "cluster_now": np.int64}


@dataclass(frozen=True)
class Run:
    """New files are written to a draft folder, and one rename marks them ready to be moved into place.

    Whoever takes the lock next throws away a draft, and finishes moving what is ready.
    """

    folder: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Have the run to oneself. The system frees the lock of a process that is killed."""
        lock = FileLock(self.folder / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f"Waiting for another command to finish with {self.folder}.")
            lock.acquire()
        try:
            self._settle()
            yield
        finally:
            lock.release()

    def recover(self) -> None:
        """Make the run whole before reading it. A whole run needs no lock, and may be read-only."""
        if (self.folder / _READY).is_dir():
            with self.locked():
                pass

    def _settle(self) -> None:
        shutil.rmtree(self.folder / _DRAFT, ignore_errors=True)
        if (ready := self.folder / _READY).is_dir():
            for file in sorted(ready.iterdir()):
                file.replace(self.folder / file.name)
            ready.rmdir()

    @contextmanager
    def change(self) -> Iterator[Path]:
        """While locked: a folder whose files replace the run's if the block ends without error."""
        draft = self.folder / _DRAFT
        draft.mkdir()
        try:
            yield draft
            draft.rename(self.folder / _READY)
        finally:
            self._settle()

    def check_free(self, force: bool) -> None:
        """Refuse to fit into a folder that holds a run or cannot be written."""
        self.recover()
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write a run to {self.folder}: {nearest} is not a writable folder.")
        taken = [name for name in (MODEL, LABELS, REPORT, LOG, SEEN) if (self.folder / name).exists()]
        if taken and not force:
            raise InputError(
                f"{self.folder} already holds {taken[0]}. Choose another folder, add to that run with "
                "`subspan update`, or replace it with --force."
            )

    def check_exists(self) -> None:
        self.recover()
        if not (self.folder / MODEL).is_file():
            raise InputError(
                f"{self.folder} is not a run: it has no {MODEL}. `subspan fit -o DIR` makes one."
            )

    def log(self) -> dict[str, Any]:
        """The reading options that later commands inherit, and each batch's command, size and digest."""
        if not (path := self.folder / LOG).is_file():
            return {"reading": {}, "batches": []}
        with reading(path):
            log = json.loads(path.read_bytes())
            return {"reading": dict(log["reading"]), "batches": list(log["batches"])}

    def seen(self) -> Array:
        """A hash of the id and the content of every row so far."""
        with reading(path := self.folder / SEEN):
            return np.array(np.load(path, mmap_mode="r")) if path.is_file() else np.empty(0, np.uint64)

    def labels(self) -> pd.DataFrame:
        """labels.csv by id. Columns that the user has added are kept as they are."""
        with reading(path := self.folder / LABELS):
            table = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
            if not {"id", *_COLUMNS} <= set(table.columns):
                raise InputError(f"{path} must have the comma-separated columns id, {', '.join(_COLUMNS)}.")
            table.index = unescape(table.pop("id"))
            return table.set_axis(unescape(table.columns), axis=1).astype(_COLUMNS)


def write_records(draft: Path, labels: pd.DataFrame, log: dict[str, Any], seen: Array) -> None:
    with atomic_write(draft / LABELS) as file:
        write_csv(file, labels)
    with atomic_write(draft / LOG) as file:
        file.write(json.dumps(log, indent=1).encode())
    with atomic_write(draft / SEEN) as file:
        np.save(file, seen)


def open_model(path: Path, device: str | None = None) -> tuple[Any, dict[str, Any]]:
    """The model in a run's folder or in a file, and the reading options that it was fitted with."""
    from subspan.estimators.base import load

    run = Run(path.parent if path.is_file() else path)
    run.recover() if path.is_file() else run.check_exists()
    file = path if path.is_file() else path / MODEL
    model = load(file)
    if device is not None:
        set_parameters(model, {"device": device})
    return model, run.log()["reading"] if file.name == MODEL else {}


def set_parameters(model: Any, parameters: dict[str, Any]) -> None:
    if unknown := [name for name in parameters if name not in model.get_params()]:
        raise InputError(
            f"The method {model.method!r} has no {unknown[0]!r}; it takes {', '.join(model.get_params())}."
        )
    model.set_params(**parameters)


def need(model: Any, ability: str, purpose: str) -> None:
    if not hasattr(model, ability):
        raise InputError(
            f"The method {model.method!r} cannot {purpose}. Fit with the default method for that."
        )
