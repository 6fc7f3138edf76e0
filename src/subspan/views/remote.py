"""Running a function of blocks of rows on Dask's workers."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

from subspan.blocks import is_dask
from subspan.progress import track

T = TypeVar("T")

_TASKS_PER_ROUND = 256


def map_remote(
    function: Callable[[Any, list[Any]], T],
    tasks: Iterator[tuple[Any, list[Any]]],
    count: int,
    description: str,
) -> Iterator[T]:
    """Yield `function(context, pieces)` for each task, in order, with the lazy pieces computed.

    Tasks are pure, so Dask may redo those of a lost worker.
    """
    import dask

    shipped = dask.delayed(_Opaque(function), traverse=False)

    def delayed(context: Any, pieces: list[Any]) -> Any:
        arguments = [piece if is_dask(piece) else _Opaque(piece) for piece in pieces]
        return dask.delayed(_run)(shipped, _Opaque(context), arguments)

    def results() -> Iterator[T]:
        while some := [delayed(*task) for task in islice(tasks, _TASKS_PER_ROUND)]:
            yield from dask.compute(*some)

    return track(results(), description, count) if description else results()


class _Opaque:
    """Keeps Dask from searching a value for collections, and from taking it for a task."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _run(function: _Opaque, context: _Opaque, pieces: list[Any]) -> Any:
    return function.value(context.value, [one.value if isinstance(one, _Opaque) else one for one in pieces])
