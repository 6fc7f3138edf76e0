"""NumPy's zip of arrays."""

import os
import zipfile

import numpy as np

from subspan.arrays import Array
from subspan.errors import InputError


def read_npz(path: str | os.PathLike[str]) -> dict[str, Array]:
    """Every array in the file, by name. Nothing is unpickled."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise InputError(f"{path} is damaged or cut short: {error}") from error
