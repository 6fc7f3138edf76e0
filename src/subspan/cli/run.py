"""A run's folder, whose files change all together or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from subspan.atomic import atomic_write, inherit_permissions, remove_drafts
from subspan.cli.console import say
from subspan.errors import InputError

LABELS, MODEL, REPORT, LOG, SEEN = "labels.csv", "model.subspan", "report.html", "run.json", "seen.npy"
FILES = (MODEL, LABELS, REPORT, LOG, SEEN)
_DRAFT, _READY, _UNDO, _LOCK = ".subspan-draft", ".subspan-ready", ".subspan-undo", ".subspan-lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP)


@dataclass(frozen=True)
class Run:
    """New files are written to a draft folder, and one rename marks them ready to be moved into place.

    Whoever takes the lock next throws away a draft, and finishes moving what is ready. The copy that
    `undo` goes back to is part of the draft, and so changes in the same step.
    """

    folder: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Have the run to oneself. The system frees the lock of a process that is killed."""
        with self._lock_in(self.folder):
            self._settle()
            yield

    @contextmanager
    def _lock_in(self, folder: Path) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(folder / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f"Waiting for another command to finish with {self.folder}.")
            lock.acquire()
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            raise InputError(
                f"The file system of {self.folder} has no file locks, which keep two commands from changing "
                "a run at once. Keep the run on a local disk, or mount this one with locking."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def recover(self) -> None:
        """Make the run whole before reading it. A whole run needs no lock, and may be read-only."""
        if (self.folder / _READY).is_dir():
            with self.locked():
                pass

    @contextmanager
    def change(self, undoable: bool) -> Iterator[Path]:
        """While locked: a folder whose files replace the run's if the block ends without error.

        An empty file removes its namesake. Unless `undoable`, the run is left with nothing to undo.
        """
        draft = self.folder / _DRAFT
        draft.mkdir(0o700)
        try:
            yield draft
            for file in draft.iterdir():
                _check_writable((self.folder / file.name).resolve().parent, self.folder / file.name)
                inherit_permissions(file, self.folder / file.name)
            (draft / _UNDO).mkdir()
            if undoable:
                _copy_files(self.folder, draft / _UNDO)
            inherit_permissions(draft, self.folder)
            draft.rename(self.folder / _READY)
        finally:
            self._settle()

    def _settle(self) -> None:
        shutil.rmtree(self.folder / _DRAFT, ignore_errors=True)
        if (ready := self.folder / _READY).is_dir():
            for entry in sorted(ready.iterdir()):
                _move_into_place(entry, self.folder / entry.name)
            ready.rmdir()

    @contextmanager
    def undoing(self) -> Iterator[Path]:
        """While locked: a `change` whose draft holds the files from before the last update or edit."""
        if not (self.folder / _UNDO / MODEL).is_file():
            raise InputError(
                f"There is nothing to undo in {self.folder}. Only the last update or edit can be taken back, "
                "and never --forget."
            )
        with self.change(undoable=False) as draft:
            _copy_files(self.folder / _UNDO, draft)
            yield draft

    def check_free(self, force: bool) -> None:
        """Refuse to fit into a folder that holds a run, or where one cannot be written."""
        self.recover()
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        _check_writable(nearest, self.folder)
        taken = [name for name in FILES if (self.folder / name).exists()]
        if taken and not force:
            raise InputError(
                f"{self.folder} already holds {taken[0]}. Choose another folder, add to that run with "
                "`subspan update`, or replace it with --force."
            )
        # A lack of locks would otherwise show only once the fit is done.
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".") as trial, self._lock_in(Path(trial)):
            pass

    def check_exists(self) -> None:
        self.recover()
        if not (self.folder / MODEL).is_file():
            raise InputError(
                f"{self.folder} is not a run: it has no {MODEL}. `subspan fit -o DIR` makes one."
            )


def _check_writable(folder: Path, wanted: Path) -> None:
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {wanted}: {folder} is not a writable folder.")


def _copy_files(source: Path, target: Path) -> None:
    """Copy a run's files, with an empty one for each that is absent."""
    for name in FILES:
        (target / name).touch(0o600)
        if (source / name).is_file():
            _copy(source / name, target / name)
            inherit_permissions(target / name, source / name)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as original, atomic_write(target) as copy:
        shutil.copyfileobj(original, copy)


def _move_into_place(entry: Path, target: Path) -> None:
    """A step that can be taken again, wherever a kill cut it short."""
    remove_drafts(target)
    if entry.is_dir():
        shutil.rmtree(target, ignore_errors=True)
        entry.rename(target)
    elif not entry.stat().st_size:
        target.resolve().unlink(missing_ok=True)
        entry.unlink()
    elif target.is_symlink():
        # The link may lead to another disk, which no rename reaches.
        _copy(entry, target)
        entry.unlink()
    else:
        entry.replace(target)
