"""Refusing a file before it costs memory, and turning a library's complaint into one message."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from subspan.errors import InputError, MissingExtraError
from subspan.spelling import setting

LAZY_BYTES = 2**27
"""Parquet and scverse matrices larger than this stay on disk."""
_FREE_PLACES = 2**22
_BYTES_PER_INDEX = 64
"""What an id, a position and a result cost for each row or column, however empty it is."""


def memory_limit() -> int:
    """The most that one file may unpack to: half of the machine's memory, or 16 GiB if that is unknown."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 if hasattr(os, "sysconf") else 2**34


def array_bytes(shape: Iterable[int], item_bytes: int) -> int:
    """What an array would cost. Give sparse matrices `item_bytes=0`, and add what they store."""
    lengths = [abs(int(length)) for length in shape]
    return max(math.prod(lengths) * item_bytes, _BYTES_PER_INDEX * sum(lengths) if len(lengths) > 1 else 0)


def check_size(n_bytes: int, path: Any) -> None:
    if n_bytes > memory_limit():
        raise InputError(
            f"{path} claims to hold {n_bytes / 2**30:,.1f} GiB, and the limit is "
            f"{memory_limit() / 2**30:,.1f} GiB, half of this machine's memory. Larger data is read block "
            "by block from .npy, Parquet or .h5ad."
        )


def check_filled(n_places: int, n_filled: int, claim: str, path: Any) -> None:
    """Refuse a small file whose few values would be spread over a vast table."""
    if n_places > _FREE_PLACES + 100 * n_filled:
        raise InputError(f"{path} claims {claim}, but holds only {n_filled:,} value(s).")


@contextmanager
def reading(path: Any) -> Iterator[None]:
    """Name the file in whatever goes wrong. Parsers raise errors of every type on damaged input."""
    try:
        yield
    except (InputError, MissingExtraError, Warning):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot open {path}: {os.strerror(error.errno or 2).lower()}.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {getattr(error, 'encoding', 'such').upper()} text. Save it as UTF-8, "
            f"or name its encoding, as in {setting('encoding', 'cp1252')} or {setting('encoding', 'utf-16')}."
        ) from error
    except Exception as error:
        raise InputError(f"{path} is damaged, cut short or of another format ({error}).") from error
