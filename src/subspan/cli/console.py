"""What the commands say: results on standard output; progress, warnings and errors on standard error."""

import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer

from subspan import progress
from subspan.errors import InputError, MissingExtraError


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show(result: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(result.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def answer(as_json: bool, work: Callable[..., dict[str, Any]], *arguments: Any) -> None:
    """Run a command. With `as_json`, what it returns is all of standard output, and its words go aside."""
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        result = work(*arguments)
    if as_json:
        show(json.dumps(_plain(result), indent=1, default=str))


def _plain(value: Any) -> Any:
    """Data frames as lists of rows, NumPy's types as Python's, and null for NaN, which JSON lacks."""
    import numpy as np
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def plain_messages() -> Iterator[None]:
    """Draw progress bars, print each warning once as a line, and exit with 2 on bad input."""
    said = set()

    def say_once(message: Any, *_: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Warning: {message}")

    try:
        with progress.shown(), warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = say_once  # type: ignore[assignment]
            yield
    except BrokenPipeError:
        raise
    except (InputError, MissingExtraError, OSError, MemoryError) as error:
        is_about_a_file = isinstance(error, OSError) and error.filename
        say(f"Error: {error.filename}: {error.strerror}." if is_about_a_file else f"Error: {error}")  # type: ignore[union-attr]
        raise typer.Exit(2) from error
