"""What the commands say: results on standard output; progress, warnings and errors on standard error."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from subspan import progress
from subspan.errors import InputError, MissingExtraError


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def show(result: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(result.encode(encoding, "backslashreplace").decode(encoding), flush=True)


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
