"""`subspan undo`."""

from pathlib import Path

import pandas as pd

from subspan.cli.console import show
from subspan.cli.labels import is_own_column, read_labels, users_columns, write_labels
from subspan.cli.records import commands_in, read_log
from subspan.cli.run import LABELS, Run
from subspan.errors import InputError


def undo_run(folder: Path) -> None:
    run = Run(folder)
    run.check_exists()
    with run.locked(), run.undoing() as draft:
        last = commands_in(read_log(folder))[-1:]
        _keep_users_columns(folder / LABELS, draft / LABELS)
    show(f"Took back: {''.join(last) or 'the last change'}")


def _keep_users_columns(current: Path, restored: Path) -> None:
    """What a user has typed into labels.csv since is no part of the change that is taken back."""
    try:
        if all(map(is_own_column, read_labels(current, 0).columns)):
            return
        today = read_labels(current)
    except InputError:
        # Undoing is also the way back from a file that is gone or damaged.
        return
    before = read_labels(restored)
    added = users_columns(today, before)
    if len(today) >= len(before) and not added.equals(before.reindex(columns=added.columns)):
        write_labels(
            restored, pd.concat([before.drop(columns=added.columns, errors="ignore"), added], axis=1)
        )
