"""The commands and their options. Each imports its work when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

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
    cohort: Cohort = None,
    covariates: Covariates = None,
    stability: Annotated[bool, Option("--stability", help="Refit on subsets to test each cluster.")] = False,
    preprocessing: Annotated[
        list[str] | None, Option(metavar="[VIEW=]RECIPE", help="How to prepare every view, or one.")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME|DIR", help="A pretrained image model, such as facebook/dinov2-small."),
    ] = None,
    param: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Any other parameter of the method.")
    ] = None,
    device: Device = None,
    scheduler: Scheduler = None,
    force: Force = False,
    reading: Any,
) -> None:
    """Cluster the samples, and write labels, a model and a report."""
    from subspan.cli.fitting import fit_run
    from subspan.cli.inputs import Request
    from subspan.cli.models import new_model

    n_clusters = count_or_auto(k, "-k", 1)
    model = new_model(
        method,
        n_clusters,
        seed,
        preprocessing,
        parameters=param,
        encoder=(encoder and [encoder]) or None,
        device=device,
    )
    fit_run(out, model, Request(files, reading, cohort, covariates, scheduler), stability, force)


@app.command(epilog=READING_HELP)
@command
def predict(
    folder: RunFolder,
    files: Files,
    *,
    novelty: Annotated[bool, Option("--novelty", help="Add how unlike every cluster each row is.")] = False,
    cohort: Cohort = None,
    device: Device = None,
    scheduler: Scheduler = None,
    reading: Any,
) -> None:
    """Label new samples, as CSV on standard output."""
    from subspan.cli.applying import print_labels
    from subspan.cli.inputs import Request

    print_labels(folder, Request(files, reading, cohort, scheduler=scheduler), novelty, device)


@app.command(epilog=READING_HELP)
@command
def update(
    folder: RunFolder,
    files: Files,
    *,
    new: Annotated[str, Option(metavar="N", help="The number of new clusters in the batch.")] = "auto",
    cohort: Cohort = None,
    covariates: Covariates = None,
    device: Device = None,
    scheduler: Scheduler = None,
    reading: Any,
) -> None:
    """Add a batch to a run: keep the known clusters and find new ones."""
    from subspan.cli.inputs import Request
    from subspan.cli.updating import update_run

    request = Request(files, reading, cohort, covariates, scheduler)
    update_run(folder, request, count_or_auto(new, "--new", 0), device)


@app.command()
@command
def undo(folder: RunFolder) -> None:
    """Take back the last update or edit."""
    from subspan.cli.undoing import undo_run

    undo_run(folder)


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
    scheduler: Scheduler = None,
    force: Force = False,
    reading: Any,
) -> None:
    """Write every view with its gaps filled."""
    from subspan.cli.applying import write_imputed
    from subspan.cli.inputs import Request

    write_imputed(folder, Request(files, reading, scheduler=scheduler), out, extension, force)


@app.command()
@command
def score(
    labels: Annotated[Path, Argument(metavar="LABELS", help="A run's labels.csv, or what `predict` wrote.")],
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="A table of classes, or a file with labels in it.")
    ],
    *,
    reading: Any,
) -> None:
    """Print ACC, NMI and ARI against known classes, joined by id.

    Reading options apply to TRUTH; --label-column chooses among its columns.
    """
    from subspan.cli.scoring import print_scores

    print_scores(labels, truth, reading)


@app.command(epilog=READING_HELP)
@command
def inspect(files: Files, *, reading: Any) -> None:
    """Show how files are read and overlap, or describe a run."""
    from subspan.cli.inspecting import print_description

    print_description(files, reading)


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
