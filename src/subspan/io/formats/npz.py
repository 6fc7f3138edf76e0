"""NumPy's zip of arrays."""

import math
import os
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from subspan.arrays import Array
from subspan.errors import InputError
from subspan.io.limits import array_bytes, check_size, reading


def read_npz(path: str | os.PathLike[str]) -> dict[str, Array]:
    """Every array in the file, by name. Nothing is unpickled, and all sizes are checked first."""
    with reading(path), zipfile.ZipFile(path) as archive:
        claimed = 0
        for member in archive.infolist():
            with archive.open(member) as file:
                shape, dtype = npy_header(file, f"In {path}, {member.filename.removesuffix('.npy')!r}")
                check_size(claimed := claimed + array_bytes(shape, max(1, dtype.itemsize)), path)
                if math.prod(shape) * dtype.itemsize > member.file_size - file.tell():
                    raise EOFError(f"{member.filename} claims the shape {shape} and holds less")
        arrays = {}
        for name in archive.namelist():
            with archive.open(name) as file:
                arrays[name.removesuffix(".npy")] = npy.read_array(file, allow_pickle=False)
        return arrays


def npy_header(file: IO[bytes], place: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{place} holds pickled Python objects, which could run code and are never opened. "
            "Save each view as an array of its own, and text with .astype(str)."
        )
    return shape, dtype
