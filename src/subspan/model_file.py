"""The model file: a zip of .npy arrays and one JSON document. Nothing in it is pickled."""

import dataclasses
import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from subspan.arrays import Array
from subspan.atomic import atomic_write
from subspan.errors import InputError
from subspan.io.formats.npz import read_npz
from subspan.records import RECORDS

FORMAT = 1
_HEADER = "subspan"


def write_model(path: str | os.PathLike[str], method: str, state: dict[str, Any]) -> None:
    """Store a method's name and state: records, arrays, containers and scalars, nested at will."""
    arrays: dict[str, Any] = {}
    document = json.dumps({"format": FORMAT, "method": method, "state": _encode(state, arrays)})
    arrays[_HEADER] = np.frombuffer(document.encode(), np.uint8)
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read_model(path: str | os.PathLike[str], resolve: Callable[[str], type]) -> tuple[type, dict[str, Any]]:
    """The class that `resolve` gives for the stored method's name, and the stored state."""
    try:
        arrays = read_npz(path)
        document = json.loads(arrays[_HEADER].tobytes())
        if document["format"] > FORMAT:
            raise InputError(
                f"{path} has model format {document['format']}, and this subspan reads up to {FORMAT}. "
                "Upgrade subspan to open it."
            )
        # Importing the method's module registers its records, so this comes before decoding.
        cls = resolve(document["method"])
        return cls, _decode(document["state"], arrays)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a subspan model, or is damaged.") from error


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "OT":
            return {"objects": [_encode(_plain(item), arrays) for item in value.tolist()]}
        arrays[key := str(len(arrays))] = value
        return {"array": key}
    if sparse.issparse(value):
        rows = sparse.csr_array(value)
        return {"csr": [_encode(part, arrays) for part in (rows.data, rows.indices, rows.indptr, rows.shape)]}
    if isinstance(value, dict):
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, slice):
        return {"slice": [_encode(end, arrays) for end in (value.start, value.stop, value.step)]}
    if dataclasses.is_dataclass(value):
        name = next(name for name, cls in RECORDS.items() if cls is type(value))
        fields = {f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
        return {"record": [name, fields]}
    items = [_encode(item, arrays) for item in value]
    return {"tuple": items} if isinstance(value, tuple) else items


def _plain(item: Any) -> Any:
    """Ids may be any hashable object; those with no JSON form are kept as their text."""
    return item if item is None or isinstance(item, str | int | float | tuple | np.number) else str(item)


def _decode(node: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag == "array":
        return arrays[content]
    if tag == "record":
        return RECORDS[content[0]](**{name: _decode(field, arrays) for name, field in content[1].items()})
    return _BUILDERS[tag](_decode(content, arrays))


def _csr(parts: list[Any]) -> Any:
    matrix = sparse.csr_array(tuple(parts[:3]), shape=parts[3])
    matrix.check_format(full_check=True)
    return matrix


_BUILDERS: dict[str, Callable[[list[Any]], Any]] = {
    "objects": lambda items: np.fromiter(items, object, len(items)),
    "csr": _csr,
    "dict": dict,
    "slice": lambda ends: slice(*ends),
    "tuple": tuple,
}
