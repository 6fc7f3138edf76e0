"""Frozen dataclasses that a model file may hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")

RECORDS: dict[str, type] = {}
"""The only classes that loading a model will build, by their name in the file."""


@dataclass_transform(frozen_default=True, eq_default=False)
def record(name: str) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass that is stored under `name`.

    The name and the fields are part of the file format; the class's own name and module are not.
    """

    def register(cls: type[T]) -> type[T]:
        RECORDS[name] = dataclass(frozen=True, eq=False)(cls)
        return cls

    return register
