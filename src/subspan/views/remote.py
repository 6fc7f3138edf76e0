"""Running a function of a block of samples on Dask's workers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import dask
import numpy as np

from subspan.blocks import is_dask
from subspan.progress import track

if TYPE_CHECKING:
    from subspan.views.container import Views

T = TypeVar("T")

_BLOCKS_PER_ROUND = 256


def map_remote(
    function: Callable[["Views"], T], views: "Views", blocks: list[slice], description: str
) -> Iterator[T]:
    """Yield `function` of each block, in order. Tasks are pure, so Dask may redo those of a lost worker."""
    shipped = dask.delayed(_Opaque(function), traverse=False)

    def results() -> Iterator[T]:
        for start in range(0, len(blocks), _BLOCKS_PER_ROUND):
            some = blocks[start : start + _BLOCKS_PER_ROUND]
            yield from dask.compute(
                *(dask.delayed(_run)(shipped, *_split(views.subset(block))) for block in some)
            )

    return track(results(), description, len(blocks)) if description else results()


class _Opaque:
    """Keeps Dask from searching a value for collections, and from taking it for a task."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _split(block: "Views") -> tuple[_Opaque, list[Any]]:
    """The block without its values, and for each view the rows that it needs, still lazy if they were."""
    shells, pieces = [], []
    for view in block:
        wanted = np.unique(view.position[view.observed])
        if len(wanted) and wanted[-1] - wanted[0] < 4 * block.n_samples:
            wanted = np.arange(wanted[0], wanted[-1] + 1)
            piece = view.values[int(wanted[0]) : int(wanted[-1]) + 1]
        else:
            piece = view.values[wanted]
        pieces.append(piece if is_dask(piece) else _Opaque(piece))
        position = np.where(view.observed, np.searchsorted(wanted, view.position), -1)
        shells.append(replace(view, values=None, position=position))
    return _Opaque(replace(block, views=tuple(shells))), pieces


def _run(function: _Opaque, shell: _Opaque, pieces: list[Any]) -> Any:
    values = (piece.value if isinstance(piece, _Opaque) else piece for piece in pieces)
    views = tuple(replace(view, values=rows) for view, rows in zip(shell.value, values, strict=True))
    return function.value(replace(shell.value, views=views))
