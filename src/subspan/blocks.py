"""Mapping a function over blocks of rows, on threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from subspan.progress import track

T = TypeVar("T")

_BLOCK_CELLS = 2**21
_reserved = ContextVar("reserved_threads", default=0)


def row_blocks(n_rows: int, row_cells: int, block_cells: int = _BLOCK_CELLS) -> list[slice]:
    """Slices that cover the rows, each of about `block_cells` numbers; one empty slice for no rows."""
    step = max(1, block_cells // max(1, row_cells))
    return [slice(start, min(start + step, n_rows)) for start in range(0, max(n_rows, 1), step)]


def is_dask(value: Any) -> bool:
    return hasattr(value, "__dask_graph__")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def usable_threads(wanted: int) -> int:
    """No more threads than this process has cores for. Libraries count the host's, even in a container."""
    if wanted == 1:
        return 1
    from joblib import cpu_count

    return min(wanted, cpu_count())


def _blas_threads() -> int:
    return max((pool["num_threads"] for pool in _blas().info()), default=1)


def _thread_count() -> int:
    return _reserved.get() or usable_threads(_blas_threads())


@contextmanager
def within_cores() -> Iterator[None]:
    """Hold BLAS to the cores that this process may use."""
    with _blas().limit(limits=usable_threads(_blas_threads())):
        yield


@contextmanager
def threads_for_blocks() -> Iterator[None]:
    """Keep the threads for `map_blocks` alone. Idle BLAS threads spin, and would take their cores."""
    token = _reserved.set(_thread_count())
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _reserved.reset(token)


def map_blocks(function: Callable[[Any], T], blocks: Sequence[Any], description: str = "") -> Iterator[T]:
    """Yield `function(block)` for each block, in order.

    As many threads run as BLAS would use, up to the usable cores, each with single-threaded BLAS, so
    `OMP_NUM_THREADS` and `threadpoolctl` govern both. Only a few results wait at a time.
    """
    n_threads = min(len(blocks), _thread_count()) if len(blocks) > 1 else 1
    results = _threaded(function, blocks, n_threads) if n_threads > 1 else _serial(function, blocks)
    return track(results, description, len(blocks)) if description else results


def _serial(function: Callable[[Any], T], blocks: Sequence[Any]) -> Iterator[T]:
    # One block is done sooner than the cores are counted.
    with _blas().limit(limits=1) if len(blocks) > 1 else nullcontext():
        yield from map(function, blocks)


def _threaded(function: Callable[[Any], T], blocks: Sequence[Any], n_threads: int) -> Iterator[T]:
    with _blas().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        running: deque[Future[T]] = deque()
        for block in blocks:
            running.append(pool.submit(function, block))
            if len(running) > 2 * n_threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
