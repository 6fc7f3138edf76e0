"""Clustering for high-dimensional data that is incomplete and still arriving."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subspan.errors import InputError
    from subspan.estimators.base import load
    from subspan.estimators.gmpmvc import GMPMVC
    from subspan.estimators.jssc import JSSC
    from subspan.estimators.subspace import SubspaceClustering
    from subspan.io import read
    from subspan.scverse import annotate
    from subspan.views import Table

__all__ = ["GMPMVC", "JSSC", "InputError", "SubspaceClustering", "Table", "annotate", "load", "read"]

# Names resolve on first use, so that `subspan --help` does not wait for scikit-learn.
_HOMES = {
    "GMPMVC": "estimators.gmpmvc",
    "JSSC": "estimators.jssc",
    "InputError": "errors",
    "SubspaceClustering": "estimators.subspace",
    "Table": "views",
    "annotate": "scverse",
    "load": "estimators.base",
    "read": "io",
}
_MODULES = ("datasets", "explain", "features", "linalg", "metrics", "plot", "report")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"subspan.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"subspan.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("subspan")
    raise AttributeError(f"module 'subspan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_MODULES, "__version__"])
