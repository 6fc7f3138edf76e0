"""Writing a file so that a reader, or a crash, finds all of it or none."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` once the block ends without error.

    A file that is there keeps its permissions, and a symbolic link is written through.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        # Whoever opened the draft while it was readable could go on reading it.
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        inherit_permissions(draft, target)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def inherit_permissions(heir: Path, original: Path) -> None:
    """Give a file the mode of another, if that exists, and its owner and group as far as we may."""
    if not original.exists():
        return
    if os.name == "posix":
        with suppress(OSError):
            os.chown(heir, -1, original.stat().st_gid)
            os.chown(heir, original.stat().st_uid, -1)
    # A file system without modes may refuse to set one.
    with suppress(PermissionError):
        shutil.copymode(original, heir)


def remove_drafts(path: Path) -> None:
    """Delete what killed writers of `path` left beside it. Nobody may be writing it now."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(".*.tmp"):
        if draft.name.rsplit(".", 2)[0] == f".{target.name}":
            draft.unlink()
