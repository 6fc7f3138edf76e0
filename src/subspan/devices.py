"""Choosing where torch runs, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from subspan.blocks import usable_threads
from subspan.errors import InputError, require
from subspan.spelling import setting

if TYPE_CHECKING:
    import torch


def torch_device(device: str | None) -> "torch.device":
    """The device called "cpu", "cuda", "cuda:N" or "mps", checked. None and "auto" take CUDA when present."""
    library = require("torch", "torch")
    if device is None or device == "auto":
        return library.device("cuda" if library.cuda.is_available() else "cpu")
    kind, numbered, number = str(device).partition(":")
    if kind not in ("cpu", "cuda", "mps") or (numbered and not number.isdecimal()):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps', not {device!r}.")
    if kind != "cpu" and int(number or 0) >= (count := getattr(library, kind).device_count()):
        raise InputError(
            f"device is {device!r}, but torch finds {count} {kind.upper()} device(s). "
            f"Use {setting('device', 'cpu')}."
        )
    return library.device(kind, int(number) if numbered else None)


@contextmanager
def torch_threads() -> Iterator[None]:
    """Hold torch to the cores that this process may use; in a container it counts the host's."""
    library = require("torch", "torch")
    threads = library.get_num_threads()
    library.set_num_threads(usable_threads(threads))
    try:
        yield
    finally:
        library.set_num_threads(threads)
