"""The views in AnnData and MuData, be they objects or the groups of a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import InputError
from subspan.io.dataset import chosen
from subspan.io.options import Options
from subspan.io.table.orientation import with_distinct_features
from subspan.views import Table

_DERIVED = ("X_", "_", "spatial", "PCs", "pca", "umap", "tsne")


@dataclass(frozen=True)
class Modality:
    """One AnnData. Its matrices are called X, obsm/KEY and layers/KEY, and are loaded when chosen."""

    ids: pd.Index
    genes: pd.Index
    matrices: Mapping[str, Callable[[], Any]]


def modality_tables(
    modalities: Mapping[str, Modality], options: Options, source: str
) -> tuple[dict[str, Table], list[str]]:
    """The views, and the names of the matrices that are left out.

    A lone AnnData, filed under "", gives X and each measured `obsm` entry; a MuData gives each X.
    Embeddings such as X_pca repeat X, so they are taken only when wanted or when there is no X.
    """
    places = {}
    for prefix, modality in modalities.items():
        for key in modality.matrices:
            short = key.partition("/")[2] or key
            name = prefix if prefix and key == "X" else f"{prefix}.{short}".lstrip(".")
            places[key if name in places else name] = (prefix, key)
    measured = [
        name
        for name, (prefix, key) in places.items()
        if key == "X" or (not prefix and key.startswith("obsm/") and not name.startswith(_DERIVED))
    ]
    names = chosen(options, places, source) or measured or list(places)[:1]
    if not names:
        raise InputError(f"{source} holds no matrix.")
    tables = {}
    for name in names:
        modality, key = modalities[places[name][0]], places[name][1]
        values = modality.matrices[key]()
        features = None if key.startswith("obsm/") else modality.genes
        if isinstance(values, pd.DataFrame):
            features, values = values.columns, values.to_numpy()
        values = np.reshape(values, (-1, 1)) if len(values.shape) == 1 else values
        tables[name] = with_distinct_features(Table(values, modality.ids, features, f"{name!r} of {source}"))
    return tables, [name for name in places if name not in names]


def _has_type(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def _modality(data: Any) -> Modality:
    if data.isbacked:
        from subspan.io.formats.scverse import backed_matrix

        matrices = {"X": lambda: backed_matrix(data)}
    else:
        matrices = {} if data.X is None else {"X": lambda: data.X}
    entries = {f"obsm/{key}": (lambda value=value: value) for key, value in data.obsm.items()}
    return Modality(data.obs_names, data.var_names, matrices | entries)


def unpack(data: Any) -> Any:
    """AnnData and MuData as a dict of tables, and an AnnData among other views as its X; else `data`."""
    if _has_type(data, "MuData"):
        return modality_tables(
            {name: _modality(part) for name, part in data.mod.items()}, Options(), "the MuData"
        )[0]
    if _has_type(data, "AnnData"):
        return modality_tables({"": _modality(data)}, Options(), "the AnnData")[0]
    items = (
        list(data.values()) if isinstance(data, Mapping) else data if isinstance(data, list | tuple) else ()
    )
    if not any(_has_type(item, "AnnData") for item in items[:1000]):
        return data
    views = [next(iter(unpack(item).values())) if _has_type(item, "AnnData") else item for item in items]
    return dict(zip(data, views, strict=True)) if isinstance(data, Mapping) else views
