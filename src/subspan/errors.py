"""What subspan raises and warns with, and the wording that those messages share."""

import warnings
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """The data, a file or a setting cannot be used; the message names the cause and the place."""


class MissingExtraError(ImportError):
    """An optional dependency is needed and not installed."""


class DataWarning(UserWarning):
    """The data was usable, but part of it was treated in a way that the user should know of."""


def warn(message: str) -> None:
    """Issue a `DataWarning` that points at the caller's code, not at ours."""
    import inspect

    package = str(Path(__file__).parent)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name}. In a checkout of subspan, run: pip install '.[{extra}]'"
        ) from error


def quoted(name: Any) -> str:
    """An id or a column name as the user would write it."""
    return repr(name.item() if hasattr(name, "item") else name)


def listed(names: Iterable[Any], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
