"""The variables of a MATLAB file, v4 to v7.3: arrays, sparse matrices, text, and lists for cells."""

import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from subspan.io.limits import array_bytes, check_size

_MATRIX, _COMPRESSED = 14, 15
_CONTAINERS, _SPARSE = (1, 2, 3), 5
_CELL_BYTES = 128


def read_variables(path: Path) -> tuple[dict[str, Any], str]:
    """The variables by name, with a struct's fields among them, and the format's version."""
    with path.open("rb") as file:
        version = io.matlab.matfile_version(file)[0]
    if version == 2:
        return _flattened(_read_hdf5(path)), "MATLAB v7.3"
    check_size(path.stat().st_size, path)
    if version == 1:
        content = memoryview(path.read_bytes())
        _claimed_bytes(content[128:], "<" if content[126:128] == b"IM" else ">", path)
        del content
    else:
        check_size(
            sum(array_bytes(shape, 8 * (kind != "sparse")) for _, shape, kind in io.whosmat(path)), path
        )
    stored = io.loadmat(path, spmatrix=False)
    variables = {name: _from_scipy(value) for name, value in stored.items() if not name.startswith("__")}
    return _flattened(variables), f"MATLAB v{4 + version}"


def _flattened(variables: dict[str, Any]) -> dict[str, Any]:
    flat = {name: value for name, value in variables.items() if not isinstance(value, dict)}
    for name, value in variables.items():
        for field, inner in _flattened(value).items() if isinstance(value, dict) else ():
            flat[f"{name}.{field}" if field in flat else field] = inner
    return flat


def _elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and the bytes of each element in a stretch of a v5 file."""
    at = 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(order + "II", content, at)
        if kind >> 16:
            kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        else:
            start, end = at + 8, at + 8 + size + (kind != _COMPRESSED) * (-size % 8)
        if start + size > len(content):
            raise EOFError(f"a variable claims {size:,} bytes, more than there are")
        yield kind, content[start : start + size]
        at = end


def _claimed_bytes(content: memoryview, order: str, path: Path) -> int:
    """Add up what the variables claim, at any depth. SciPy allocates for a claim before it checks it."""
    total = 0
    for kind, body in _elements(content, order):
        if kind == _COMPRESSED:
            size = 8 + struct.unpack(order + "II", zlib.decompressobj().decompress(body[:4096], 8))[1]
            check_size(total + size, path)
            total += _claimed_bytes(memoryview(zlib.decompressobj().decompress(body, size)), order, path)
        elif kind == _MATRIX and len(body):
            parts = _elements(body, order)
            form = struct.unpack_from(order + "I", next(parts)[1])[0] & 0xFF
            lengths = next(parts)[1]
            shape = np.frombuffer(lengths, order + "i4").tolist() if form <= 15 else []
            if form in _CONTAINERS:
                total += abs(math.prod(shape)) * _CELL_BYTES + _claimed_bytes(body, order, path)
            else:
                total += max(array_bytes(shape, int(form != _SPARSE)), sum(len(part) for _, part in parts))
        check_size(total, path)
    return total


def _from_scipy(value: Any) -> Any:
    if sparse.issparse(value):
        return _checked_sparse(value)
    if value.dtype.names:
        is_plain = value.size == 1 and not isinstance(
            value, io.matlab.MatlabOpaque | io.matlab.MatlabFunction
        )
        return {name: _from_scipy(value[name].item()) for name in value.dtype.names} if is_plain else None
    if value.dtype.kind == "O":
        return [None if item is None else _from_scipy(item) for item in value.ravel(order="F")]
    return np.char.strip(value) if value.dtype.kind == "U" else value


def _checked_sparse(matrix: Any) -> Any:
    matrix = sparse.csc_array(matrix)
    matrix.check_format(full_check=True)
    return matrix


def _read_hdf5(path: Path) -> dict[str, Any]:
    import h5py

    sizes = []

    def add(_: str, node: Any) -> None:
        sizes.append(array_bytes((node.attrs.get("MATLAB_sparse", 0), 0), 0))
        if isinstance(node, h5py.Dataset):
            sizes.append(
                array_bytes(node.shape, _CELL_BYTES if node.dtype.kind == "O" else node.dtype.itemsize)
            )

    with h5py.File(path, "r") as file:
        file.visititems(add)
        check_size(sum(sizes), path)
        return {name: _from_hdf5(node) for name, node in file.items() if not name.startswith("#")}


def _from_hdf5(node: Any) -> Any:
    """HDF5 holds MATLAB's arrays with their axes reversed."""
    if "MATLAB_sparse" in node.attrs:
        parts = (node.get("data", np.empty(0))[:], node.get("ir", np.empty(0))[:].astype(np.int64))
        shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
        return _checked_sparse(sparse.csc_array((*parts, node["jc"][:].astype(np.int64)), shape))
    if hasattr(node, "keys"):
        return {name: _from_hdf5(field) for name, field in node.items()}
    if node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs:
        return None
    values = node[()]
    if values.dtype.kind == "O":
        return [_from_hdf5(node.file[reference]) for reference in values.ravel()]
    if node.attrs.get("MATLAB_class") in (b"char", "char"):
        return np.array(["".join(map(chr, row)).strip() for row in values.T])
    return values.T
