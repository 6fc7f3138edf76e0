"""Which matrices of single-cell data are views, whatever file or object they come in."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import dense
from subspan.errors import InputError, warn
from subspan.io.dataset import Contents, chosen
from subspan.io.names import with_distinct_features
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.numbers import is_whole
from subspan.views import Table
from subspan.views.names import names_labels

_DERIVED = re.compile(
    r"^(x|_|$)\b|\b(r?pca\d*|pcs|umap\w*|t ?sne|diffmap|lsi|svd|ica|nmf|cca|mnn|mofa|phate|harmony|scanorama"
    r"|(sc|sc ?an|total|multi|peak) ?vi|latent|corrected|integrated|spatial|coord\w*|neighbors|velocity)\b"
)
_MEASURED = re.compile(r"\b(prot(eins?)?|adts?|antibod\w+|cite|atac|peaks|rna|expression|counts?)\b")


@dataclass(frozen=True)
class Modality:
    """One AnnData. Its matrices are called X, raw, obsm/KEY and layers/KEY, and are loaded when chosen."""

    ids: pd.Index
    genes: pd.Index
    matrices: Mapping[str, Callable[[], Any]]
    lists: Mapping[str, Any] = field(default_factory=dict)
    """The lists of names in `uns`, and those of the raw matrix's genes under "raw"."""


def modality_tables(
    modalities: Mapping[str, Modality], options: Options, source: str, order: pd.Index | None = None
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
    names = chosen(options, places, source) or [
        name
        for name, (prefix, key) in places.items()
        if key == "X"
        or (key.startswith("obsm/") and name in options.known and name != options.name)
        or (
            not prefix
            and key.startswith("obsm/")
            and _is_measured(name, modalities[""].matrices[key], source)
        )
    ]
    if not (names := names or list(places)[:1]):
        raise InputError(f"{source} holds no matrix.")
    tables = {
        name: _table(modalities[places[name][0]], places[name][1], f"{name!r} of {source}") for name in names
    }
    return {name: replace(t, order=order) for name, t in tables.items()}, [
        n for n in places if n not in names
    ]


def _is_measured(name: str, load: Callable[[], Any], source: str) -> bool:
    """By its name or, failing that, by having features of its own or counts, as no embedding does."""
    words = headings.words(name)
    if name.startswith("_") or _DERIVED.search(words):
        return False
    values = load()
    if isinstance(values, pd.DataFrame):
        if not all(map(pd.api.types.is_numeric_dtype, values.dtypes)):
            return False
        stems = {re.sub(r"\d+$", "", str(column)) for column in values.columns}
        if len(stems) > 1 and values.shape[1] > 3:
            return True
    if _MEASURED.search(words):
        return True
    head = np.asarray(values.iloc[:200] if isinstance(values, pd.DataFrame) else dense(values[:200]))
    if (
        head.dtype.kind in "biuf"
        and head.ndim == 2
        and head.shape[1] > 3
        and is_whole(head)
        and head.min() >= 0
    ):
        return True
    warn(f"In {source}, obsm[{name!r}] is taken to derive from X, and is no view unless it is named as one.")
    return False


def _table(modality: Modality, key: str, source: str) -> Table:
    values = modality.matrices[key]()
    features = modality.lists["raw"] if key == "raw" else modality.genes
    if isinstance(values, pd.DataFrame):
        features, values = values.columns, values.to_numpy()
    elif key.startswith("obsm/"):
        values = np.reshape(values, (-1, 1)) if len(values.shape) == 1 else values
        own = set(headings.words(key.removeprefix("obsm/")).split())
        fitting = [name for name, items in modality.lists.items() if len(items) == values.shape[1]]
        named = [name for name in fitting if own & set(headings.words(name).split()) or "name" in name]
        named.sort(key=lambda name: -len(own & set(headings.words(name).split())))
        features = pd.Index(modality.lists[named[0]], dtype=object) if named else None
    return with_distinct_features(Table(values, modality.ids, features, source))


def by_feature_type(table: Table, types: pd.Series | None, options: Options) -> dict[str, Table]:
    """A view for each type of feature, such as genes and antibodies, unless the model has them in one."""
    if types is None or types.nunique() < 2:
        return {"": table}
    features, groups = pd.Index(table.features), types.groupby(types.to_numpy(), sort=False).indices
    if any(view.row_shape == table.values.shape[1:] for view in options.known.values()):
        return {"": table}
    values = table.values[:]
    return {
        str(name): replace(table, values=values[:, groups[name]], features=features[groups[name]])
        for name in chosen(options, types.unique().tolist(), table.source) or types.unique()
    }


def with_facts(contents: Contents, facts: pd.DataFrame, options: Options) -> Contents:
    """The contents with what is known of the cells as annotations, and any classes among it as labels."""
    named = [
        name
        for name in facts
        if name == options.label_column
        or (not options.label_column and names_labels(str(name).rpartition(":")[2]))
    ]
    return replace(contents, labels=facts[named[0]].astype(object) if named else None, annotations=facts)
