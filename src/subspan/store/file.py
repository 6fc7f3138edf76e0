"""The model file: a zip of .npy arrays and one JSON document. Nothing in it is pickled."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from subspan.atomic import atomic_write
from subspan.errors import InputError
from subspan.io.formats.npz import read_npz
from subspan.store.encoding import Encoder, build_part, decode
from subspan.store.schema import ESTIMATORS, FORMAT, OPTIONAL, attributes

_HEADER = "subspan"


@dataclass(frozen=True, eq=False)
class Saved:
    """An estimator as plain parts."""

    method: str
    parameters: dict[str, Any]
    fitted: dict[str, Any]
    """By the schema's names."""

    def __post_init__(self) -> None:
        required = attributes(ESTIMATORS[self.method])
        if self.fitted.keys() - attributes(OPTIONAL) != required.keys():
            raise ValueError(f"Expected {', '.join(required)}, not {', '.join(self.fitted)}.")

    @classmethod
    def of(cls, method: str, parameters: dict[str, Any], state: Mapping[str, Any]) -> "Saved":
        """What the schema takes of an estimator's attributes."""
        names = attributes(f"{ESTIMATORS[method]} {OPTIONAL}")
        return cls(method, parameters, {name: state[own] for name, own in names.items() if own in state})

    @property
    def state(self) -> dict[str, Any]:
        """The fitted parts by the estimator's attributes."""
        names = attributes(f"{ESTIMATORS[self.method]} {OPTIONAL}")
        return {names[name]: part for name, part in self.fitted.items()}


def write_model(path: str | os.PathLike[str], saved: Saved) -> None:
    encode = Encoder()
    document = {
        "format": FORMAT,
        "method": saved.method,
        "parameters": encode(saved.parameters),
        "fitted": encode(saved.fitted),
        "lists": encode.lists,
    }
    arrays: dict[str, Any] = encode.arrays | {_HEADER: np.frombuffer(json.dumps(document).encode(), np.uint8)}
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read_model(path: str | os.PathLike[str]) -> Saved:
    """A model of this format or an earlier one."""
    arrays = read_npz(path)
    try:
        document = json.loads(arrays[_HEADER].tobytes())
        if document["format"] > FORMAT:
            raise InputError(
                f"{path} has model format {document['format']}, and this subspan reads up to {FORMAT}. "
                "Upgrade subspan to open it."
            )
        if document["format"] == 1:
            from subspan.store.format1 import migrated

            return Saved(document["method"], *migrated(document, arrays))
        arrays |= {key: decode(node, {}, build_part) for key, node in document["lists"].items()}
        parameters, fitted = (decode(document[key], arrays, build_part) for key in ("parameters", "fitted"))
        return Saved(document["method"], dict(parameters), fitted)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not a subspan model, or is damaged.") from error
