"""Progress bars on standard error, for work that turns out to be long."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 1.0
_shown = ContextVar("progress_shown", default=False)


@contextmanager
def shown(show: bool = True) -> Iterator[None]:
    """Let `track` draw inside this block. An enclosing `shown()` stays in force."""
    token = _shown.set(show or _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


def track(steps: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield the steps, with a bar from the moment that they have taken a second."""
    steps, start = iter(steps), time.monotonic()
    for done, step in enumerate(steps, start=1):
        yield step
        if _shown.get() and done < total and time.monotonic() - start > _PATIENCE_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
                task = bar.add_task(description, total=total, completed=done)
                for later in steps:
                    yield later
                    bar.advance(task)
