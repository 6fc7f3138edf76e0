"""`subspan demo`: scikit-learn's handwritten digits as three tables with gaps, arriving in batches."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from subspan.arrays import Array
from subspan.atomic import atomic_write
from subspan.cli.console import show
from subspan.cli.fitting import fit_run
from subspan.cli.inputs import Request
from subspan.cli.models import new_model
from subspan.cli.records import commands_in, read_log
from subspan.cli.reporting import report_run
from subspan.cli.run import LABELS, REPORT, Run
from subspan.cli.scoring import print_scores
from subspan.cli.updating import update_run
from subspan.datasets import missing_view_plan
from subspan.io.writers import write_csv
from subspan.views import Table

_COMMAND = "subspan demo"
_MISSING = 0.3
_ARRIVALS = ((0, 1, 2, 3, 4, 5), (6, 7), (), (8, 9))
"""The digits that each batch is the first to hold; the first batch is the fit."""


def run_demo(out: Path, force: bool) -> None:
    run = Run(out)
    run.recover()
    commands = set(commands_in(read_log(out)))
    force = force or commands == {_COMMAND}
    run.check_free(force)
    batches, truth, previews = _write_digits(out / "digits")
    show(f"Fitting on the digits {_named(_ARRIVALS[0])}, with {_MISSING:.0%} of the views missing.")
    fit_run(out, new_model("auto", len(_ARRIVALS[0]), 0), _request(batches[0]), force=force)
    for files, digits in zip(batches[1:], _ARRIVALS[1:], strict=True):
        news = f"the digits {_named(digits)} among the known ones" if digits else "known digits only"
        show(f"\nA batch arrives with {news}; the model is not told.")
        update_run(out, _request(files))
    report_run(out, Request([]), truth, previews=previews)
    show("\nAll batches against the true digits:")
    print_scores(out / LABELS, truth, {})
    show(f"\nOpen {out / REPORT} in a browser. The input tables are in {out / 'digits'}.")


def _request(files: list[str]) -> Request:
    return Request(files, command=_COMMAND, describes_files=False)


def _named(digits: tuple[int, ...]) -> str:
    return f"{', '.join(map(str, digits[:-1]))} and {digits[-1]}"


def _views(images: Array) -> dict[str, pd.DataFrame]:
    """Three ways to measure an 8 x 8 image: its ink, and how that changes downwards and across."""
    grids = {"ink": images, "down": np.diff(images, axis=1), "across": np.diff(images, axis=2)}
    return {
        name: pd.DataFrame(
            grid.reshape(len(grid), -1).astype(int),
            columns=[f"{name}_row{row}_col{column}" for row, column in np.ndindex(grid.shape[1:])],
        )
        for name, grid in grids.items()
    }


def _write_digits(folder: Path) -> tuple[list[list[str]], Path, Table]:
    """Each batch's files, the file of true digits, and their pictures."""
    digits = load_digits()
    order, mask = missing_view_plan(len(digits.target), 3, _MISSING)
    truth = pd.DataFrame({"digit": digits.target[order]}, [f"scan{number:04}" for number in order])
    first = truth["digit"].map({digit: batch for batch, new in enumerate(_ARRIVALS) for digit in new})
    # Half of a digit's scans come when it first appears, and the rest with any batch from then on.
    rng = np.random.default_rng(0)
    batch_of = np.where(rng.random(len(truth)) < 0.5, first, rng.integers(first, len(_ARRIVALS)))
    tables, batches = {folder / "truth.csv": truth}, []
    views = _views(digits.images[order])
    for batch in range(len(_ARRIVALS)):
        own = {
            folder / f"batch{batch}" / f"{name}.csv": view.set_axis(truth.index)[
                observed & (batch_of == batch)
            ]
            for (name, view), observed in zip(views.items(), mask.T, strict=True)
        }
        tables |= own
        batches.append(list(map(str, own)))
    for path, table in tables.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            write_csv(file, table)
    return batches, folder / "truth.csv", Table(digits.images[order], truth.index)
