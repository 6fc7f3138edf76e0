"""The commands and their options. Each imports its work when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from subspan.cli.console import answer
from subspan.cli.options import (
    READING_HELP,
    Cohort,
    Covariates,
    Device,
    Files,
    Force,
    RunFolder,
    Scheduler,
    command,
    count_or_auto,
)
from subspan.errors import InputError

Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Known = Annotated[Path | None, Option(metavar="FILE", help="Ids and class names, for any of the samples.")]
Unchecked = Annotated[bool, Option("--no-check-scale", help="Take rows that seem to be in other units.")]
Survival = Annotated[
    list[str] | None, Option(metavar="TIME,EVENT", help="Covariates to compare by the log-rank test.")
]
RunFiles = Annotated[
    list[str] | None, Argument(help="The run's files; a view that is given again starts the next batch.")
]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        import subspan

        print(f"subspan {subspan.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Cluster multi-view data that is incomplete and still arriving."""


@app.command(epilog=READING_HELP)
@command
def fit(
    files: Files,
    *,
    out: Annotated[Path, Option("-o", "--out", metavar="DIR", help="Where to write the run.")],
    k: Annotated[str, Option("-k", "--clusters", metavar="N", help="The number of clusters.")] = "auto",
    method: Annotated[str, Option(metavar="auto|gmpmvc|jssc", help="The default, or a paper's.")] = "auto",
    seed: Annotated[int, Option(metavar="S", min=0, max=2**32 - 1, help="The random seed.")] = 0,
    known: Known = None,
    geometry: Annotated[
        str | None, Option(metavar="neighbors|subspaces", help="How samples are linked.")
    ] = None,
    view_weights: Annotated[
        list[str] | None, Option(metavar="VIEW=W", help="A view's weight; one not named has 1.")
    ] = None,
    cohort: Cohort = None,
    covariates: Covariates = None,
    survival: Survival = None,
    stability: Annotated[bool, Option("--stability", help="Refit on subsets to test each cluster.")] = False,
    preprocessing: Annotated[
        list[str] | None, Option(metavar="[VIEW=]RECIPE", help="How to prepare every view, or one.")
    ] = None,
    encoder: Annotated[
        list[str] | None, Option(metavar="[VIEW=]NAME|DIR", help="A pretrained model of images or text.")
    ] = None,
    param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Any other parameter of the method.")
    ] = None,
    device: Device = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
    reading: Any,
) -> None:
    """Cluster the samples, and write labels, a model and a report."""
    from subspan.cli.fitting import fit_run
    from subspan.cli.inputs import Request
    from subspan.cli.models import new_model

    n_clusters = count_or_auto(k, "-k", 1)
    by_view = (preprocessing, view_weights, encoder)
    model = new_model(method, n_clusters, seed, *by_view, param, geometry=geometry, device=device)
    request = Request(files, reading, cohort, scheduler=scheduler)
    answer(as_json, fit_run, out, model, request, known, covariates, survival, stability, force)


@app.command(epilog=READING_HELP)
@command
def predict(
    folder: RunFolder,
    files: Files,
    *,
    novelty: Annotated[bool, Option("--novelty", help="Add how unlike every cluster each row is.")] = False,
    unchecked: Unchecked = False,
    cohort: Cohort = None,
    device: Device = None,
    scheduler: Scheduler = None,
    reading: Any,
) -> None:
    """Label new samples, as CSV on standard output."""
    from subspan.cli.inputs import Request
    from subspan.cli.predicting import print_labels

    print_labels(folder, Request(files, reading, cohort, scheduler=scheduler), novelty, not unchecked, device)


@app.command(epilog=READING_HELP)
@command
def update(
    folder: RunFolder,
    files: Files,
    *,
    new: Annotated[str, Option(metavar="N", help="The number of new clusters in the batch.")] = "auto",
    known: Known = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")] = False,
    unchecked: Unchecked = False,
    cohort: Cohort = None,
    covariates: Covariates = None,
    survival: Survival = None,
    device: Device = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    reading: Any,
) -> None:
    """Add a batch to a run: keep the known clusters and find new ones."""
    from subspan.cli.inputs import Request
    from subspan.cli.updating import update_run

    request, n_new = Request(files, reading, cohort, scheduler=scheduler), count_or_auto(new, "--new", 0)
    answer(
        as_json,
        update_run,
        folder,
        request,
        n_new,
        known,
        covariates,
        survival,
        not unchecked,
        dry_run,
        device,
    )


@app.command(epilog=READING_HELP)
@command
def suggest(
    folder: RunFolder,
    files: Files,
    *,
    count: Annotated[int, Option("-n", metavar="N", min=1, help="How many samples to ask about.")] = 20,
    unchecked: Unchecked = False,
    cohort: Cohort = None,
    scheduler: Scheduler = None,
    reading: Any,
) -> None:
    """Print the samples whose classes would teach most, as a CSV to fill in for --known."""
    from subspan.cli.inputs import Request
    from subspan.cli.known import print_suggestions

    print_suggestions(folder, Request(files, reading, cohort, scheduler=scheduler), count, not unchecked)


@app.command(epilog=READING_HELP)
@command
def edit(
    folder: RunFolder,
    files: RunFiles = None,
    *,
    merge: Annotated[list[str] | None, Option(metavar="A,B", help="Join cluster B to cluster A.")] = None,
    split: Annotated[list[str] | None, Option(metavar="A[=N]", help="Divide a cluster in two, or N.")] = None,
    k: Annotated[str | None, Option("-k", "--clusters", metavar="K", help="Change their number.")] = None,
    name: Annotated[list[str] | None, Option(metavar="A=NAME", help="Name a cluster.")] = None,
    forget: Annotated[Path | None, Option(metavar="FILE", help="Remove these ids for good.")] = None,
    cohort: Cohort = None,
    scheduler: Scheduler = None,
    reading: Any,
) -> None:
    """Merge, split or name a run's clusters, or remove rows from it."""
    from subspan.cli.editing import Edits, edit_run
    from subspan.cli.forgetting import forget_rows
    from subspan.cli.inputs import Request

    request = Request(files or [], reading, cohort, scheduler=scheduler)
    if not (merge or split or k or name or forget):
        raise InputError("Say what to change: --merge, --split, --clusters, --name or --forget.")
    if forget and (merge or split or k or name):
        raise InputError("--forget cannot be undone, and so takes no other edit with it.")
    if forget:
        return forget_rows(folder, forget, request.command)
    n_clusters = None if k is None else count_or_auto(k, "--clusters", 1)
    return edit_run(folder, request, Edits(merge or [], split or [], n_clusters, name or []))


@app.command()
@command
def undo(folder: RunFolder) -> None:
    """Take back the last update or edit."""
    from subspan.cli.undoing import undo_run

    undo_run(folder)


@app.command(epilog=READING_HELP)
@command
def report(
    folder: RunFolder,
    files: RunFiles = None,
    *,
    covariates: Covariates = None,
    survival: Survival = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Save each figure as SVG and each table as CSV.")
    ] = None,
    cohort: Cohort = None,
    scheduler: Scheduler = None,
    reading: Any,
) -> None:
    """Write a run's report again, with no refit."""
    from subspan.cli.inputs import Request
    from subspan.cli.reporting import report_run

    report_run(
        folder, Request(files or [], reading, cohort, scheduler=scheduler), covariates, survival, figures
    )


@app.command()
@command
def export(
    folder: RunFolder,
    *,
    out: Annotated[Path, Option("-o", "--out", metavar="FILE", help="Where to write the model.")],
    force: Force = False,
) -> None:
    """Write a model for `predict` that holds no row and no id."""
    from subspan.cli.models import export_model

    export_model(folder, out, force)


@app.command(epilog=READING_HELP)
@command
def impute(
    folder: RunFolder,
    files: Files,
    *,
    out: Annotated[
        Path, Option("-o", "--out", metavar="OUT", help="A folder for a file per view, or one .npz file.")
    ],
    extension: Annotated[
        str | None, Option("--format", metavar="csv|parquet|npy", help="By default, that of the input.")
    ] = None,
    unchecked: Unchecked = False,
    scheduler: Scheduler = None,
    force: Force = False,
    reading: Any,
) -> None:
    """Write every view with its gaps filled."""
    from subspan.cli.imputing import write_imputed
    from subspan.cli.inputs import Request

    write_imputed(folder, Request(files, reading, scheduler=scheduler), out, extension, not unchecked, force)


@app.command()
@command
def score(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A run's labels.csv, or what `predict` wrote.")],
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="A table of classes, or a file with labels in it.")
    ],
    *,
    as_json: Json = False,
    reading: Any,
) -> None:
    """Print ACC, NMI and ARI against known classes, joined by id.

    Reading options apply to TRUTH; --label-column chooses among its columns.
    """
    from subspan.cli.scoring import print_scores

    answer(as_json, print_scores, labels, truth, reading)


@app.command(epilog=READING_HELP)
@command
def inspect(files: Files, *, as_json: Json = False, reading: Any) -> None:
    """Show how files are read and overlap, or describe a run."""
    from subspan.cli.inspecting import print_description

    answer(as_json, print_description, files, reading)


@app.command()
@command
def demo(
    out: Annotated[Path, Option("-o", "--out", metavar="DIR", help="Where to write it.")] = Path(
        "subspan-demo"
    ),
    force: Force = False,
) -> None:
    """Fit on some digits, then find the others as they arrive."""
    from subspan.cli.demo import run_demo

    run_demo(out, force)
