"""Nested values as a JSON tree beside a set of arrays. A JSON object is one tag with its content."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from subspan.arrays import Array
from subspan.store.schema import PARTS, attributes, part_class

_SCALARS = (type(None), bool, int, float, str)


class Encoder:
    """Gathers the arrays of all that it encodes, each once however often it is met."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.lists: dict[str, Any] = {}
        """The arrays of Python objects, such as ids, which NumPy would pickle."""
        self._met: dict[int, tuple[Array, dict[str, str]]] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _SCALARS):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if sparse.issparse(value):
            rows = sparse.csr_array(value)
            return {"csr": self([rows.data, rows.indices, rows.indptr, rows.shape])}
        if isinstance(value, Mapping):
            return {"dict": [[self(key), self(item)] for key, item in value.items()]}
        if isinstance(value, slice):
            return {"slice": self([value.start, value.stop, value.step])}
        if dataclasses.is_dataclass(value):
            kind = _kind_of(type(value))
            fields = attributes(PARTS[kind][1])
            return {"record": [kind, {name: self(getattr(value, field)) for name, field in fields.items()}]}
        items = [self(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items

    def _array(self, value: Array) -> dict[str, str]:
        if id(value) not in self._met:
            key, is_objects = str(len(self._met)), value.dtype.kind in "OT"
            # Holding the array keeps its address from going to another.
            self._met[id(value)] = value, {"array": key}
            if is_objects:
                self.lists[key] = {"objects": [self._id(item) for item in value.tolist()]}
            else:
                self.arrays[key] = value
        return self._met[id(value)][1]

    def _id(self, item: Any) -> Any:
        """Ids may be any hashable object; those with no JSON form are kept as their text."""
        if type(item) in _SCALARS:
            return item
        if isinstance(item, tuple):
            return {"tuple": [self._id(part) for part in item]}
        return item.item() if isinstance(item, np.number | np.bool_) else str(item)


def _kind_of(cls: type) -> str:
    for kind, (place, _) in PARTS.items():
        if place.endswith(f".{cls.__name__}") and f"{cls.__module__}.".startswith(
            f"subspan.{place.rpartition('.')[0]}."
        ):
            return kind
    raise TypeError(f"A model file cannot hold a {cls.__name__}.")


def build_part(kind: str, stored: dict[str, Any]) -> Any:
    fields = attributes(PARTS[kind][1])
    return part_class(kind)(**{field: stored[name] for name, field in fields.items()})


def decode(node: Any, arrays: Mapping[str, Array], build: Callable[[str, dict[str, Any]], Any]) -> Any:
    """The value of a tree. `build` makes each record from its kind and its fields."""
    if isinstance(node, list):
        return [item if type(item) in _SCALARS else decode(item, arrays, build) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    if tag == "array":
        return arrays[content]
    if tag == "record":
        kind, fields = content
        return build(kind, {name: decode(field, arrays, build) for name, field in fields.items()})
    return _BUILDERS[tag](decode(content, arrays, build))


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
