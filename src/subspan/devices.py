"""Choosing where torch runs."""

from typing import TYPE_CHECKING

from subspan.errors import InputError, require

if TYPE_CHECKING:
    import torch


def torch_device(device: str | None) -> "torch.device":
    """The device called "cpu", "cuda" or "cuda:N", checked. None and "auto" take CUDA when present."""
    library = require("torch", "torch")
    if device is None or device == "auto":
        return library.device("cuda" if library.cuda.is_available() else "cpu")
    kind, numbered, number = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (numbered and not number.isdecimal()):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    if kind == "cuda" and int(number or 0) >= (count := library.cuda.device_count()):
        raise InputError(f"device is {device!r}, but torch finds {count} CUDA device(s). Use device='cpu'.")
    return library.device(kind, int(number) if numbered else None)
