"""The views in AnnData and MuData objects."""

from collections.abc import Mapping, Sequence
from typing import Any

from subspan.io.formats.scverse import object_modality
from subspan.io.options import Options
from subspan.io.table.modalities import modality_tables
from subspan.views import ViewSchema


def _has_type(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def unpack(data: Any, schema: Sequence[ViewSchema] = ()) -> Any:
    """AnnData and MuData as a dict of tables, and an AnnData among other views as its X; else `data`.

    An entry that is a view in a fitted model's `schema` is taken, whatever it looks like.
    """
    options = Options(known={view.name: view for view in schema})
    if _has_type(data, "MuData"):
        modalities = {name: object_modality(part) for name, part in data.mod.items()}
        return modality_tables(modalities, options, "the MuData", data.obs_names)[0]
    if _has_type(data, "AnnData"):
        return modality_tables({"": object_modality(data)}, options, "the AnnData")[0]
    items = (
        list(data.values()) if isinstance(data, Mapping) else data if isinstance(data, list | tuple) else ()
    )
    if not any(_has_type(item, "AnnData") for item in items[:1000]):
        return data
    views = [next(iter(unpack(item).values())) if _has_type(item, "AnnData") else item for item in items]
    return dict(zip(data, views, strict=True)) if isinstance(data, Mapping) else views
