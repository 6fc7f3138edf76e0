"""`subspan edit --forget`."""

from pathlib import Path

from subspan.cli.console import counted, show
from subspan.cli.fitting import commit
from subspan.cli.labels import with_names
from subspan.cli.models import need, open_model
from subspan.cli.records import read_records
from subspan.cli.reporting import forget_in_figures
from subspan.cli.run import Run
from subspan.errors import InputError, listed
from subspan.io.files import read_ids
from subspan.io.table.headings import names_ids


def forget_rows(folder: Path, path: Path, command: str) -> None:
    run = Run(folder)
    run.check_exists()
    with run.locked():
        model, _ = open_model(folder)
        need(model, "forget", "forget rows")
        # Rows that were deleted from labels.csv by hand are put right by forgetting them.
        records = read_records(folder, whole=False)
        ids = list(dict.fromkeys(read_ids(path)))
        ids = ids[1:] if ids and names_ids(ids[0]) and records.strangers(ids[:1]) else ids
        if strangers := records.strangers(ids):
            raise InputError(
                f"{path} has ids that are not in the run: {listed(strangers)}. Nothing was forgotten."
            )
        if not ids:
            raise InputError(f"{path} has no ids.")
        model.forget(ids)
        labels = records.labels.assign(cluster_now=model.resolve(records.labels["cluster_now"].to_numpy()))
        records = records.with_edit(with_names(labels, "cluster_now", model.cluster_names_), command)
        forget_in_figures(folder, ids)
        commit(run, model, records.without(ids), False)
    show(f"Forgot {counted(len(ids), 'sample')}. This cannot be undone, and neither can any earlier change.")
