"""Progress bars on standard error, for work that turns out to be long."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS = 1.0
_shown = ContextVar("progress_shown", default=False)
# Work within other work, such as encoding a block that is being labelled, draws no second bar.
_drawing = threading.Lock()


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
        is_long = done < total and time.monotonic() - start > _PATIENCE_SECONDS
        if is_long and _shown.get() and not _drawing.locked():
            from rich.console import Console
            from rich.progress import Progress

            with _drawing, Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
                task = bar.add_task(description, total=total, completed=done)
                for later in steps:
                    yield later
                    bar.advance(task)
