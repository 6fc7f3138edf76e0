"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from subspan.cli.console import plain_messages
from subspan.errors import InputError
from subspan.spelling import as_flags

Files = Annotated[
    list[str],
    Argument(help="Files or folders. Each is a view named after its stem, or NAME=FILE."),
]
RunFolder = Annotated[Path, Argument(metavar="DIR", help="The folder that `subspan fit` wrote.")]
Force = Annotated[bool, Option("--force", help="Replace what is there.")]
Cohort = Annotated[
    str | None,
    Option(metavar="FILE|COLUMN|NAME", help="Each sample's site or instrument, whose offset is corrected."),
]
Covariates = Annotated[
    Path | None, Option(metavar="FILE", help="A table of facts, by id, to test against the clusters.")
]
Device = Annotated[str | None, Option(metavar="cpu|cuda", help="Where gmpmvc and jssc compute.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")]

_RENAMED = {
    "n_clusters": "-k",
    "n_new_clusters": "--new",
    "random_state": "--seed",
    "check_scale": "--no-check-scale",
}
_READING = {
    "samples_in": ("rows|columns", "Which way a table lies."),
    "id_column": ("COLUMN|none", "The column of sample ids."),
    "label_column": ("COLUMN|none", "Known classes, used only to score."),
    "text_column": ("COLUMN", "A column of documents."),
    "drop": ("COLUMN", "A column or variable to leave out."),
    "categories": ("COLUMN", "A column of categories to cluster on."),
    "keep": ("COLUMN", "A column of numbers to use, whatever it looks like."),
    "zeros": ("missing|real", "What 0 stands for."),
    "views": ("PART", "A variable, sheet, modality, layer or obsm entry to take."),
    "sep": ("MARK", "What separates the fields: a character, tab or space."),
    "decimal": (".|,", "The decimal mark."),
    "header": ("yes|no", "Whether the first row names the columns."),
    "skip_rows": ("N", "Lines above the header."),
    "encoding": ("NAME", "Of text, if not UTF-8."),
    "image_size": ("PIXELS", "The longest side that images are shrunk to."),
}
_READING_PARAMETERS = [
    inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[list[str] | None, Option(metavar=metavar, help=f"Reading: {text}")],
    )
    for name, (metavar, text) in _READING.items()
]
READING_HELP = "A reading option holds for every file, or for one if written as in --samples-in mrna=columns."


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command plain messages, and the reading options if it has a parameter `reading`."""
    parameters = dict(inspect.signature(function).parameters)
    reads = bool(parameters.pop("reading", None))

    @functools.wraps(function)
    def run(**arguments: Any) -> None:
        if reads:
            given = {name: arguments.pop(name) for name in _READING}
            arguments["reading"] = {name: values for name, values in given.items() if values}
        with plain_messages(), as_flags(_RENAMED):
            function(**arguments)

    everything = [*parameters.values(), *_READING_PARAMETERS * reads]
    vars(run)["__signature__"] = inspect.Signature(everything)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in everything}
    return run


def count_or_auto(text: str, flag: str, least: int) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text) >= least):
        raise InputError(f"{flag} must be 'auto' or a whole number of at least {least}, not {text!r}.")
    return text if text == "auto" else int(text)
