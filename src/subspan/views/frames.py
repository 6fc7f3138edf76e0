"""Data frames of any library as tables: numbers, categories, and each column of vectors or of text."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from subspan.blocks import is_dask
from subspan.errors import InputError, listed, require, warn
from subspan.views.categories import category_table, feature_owners
from subspan.views.container import Table, ViewSchema
from subspan.views.names import is_prose, names_labels, names_samples
from subspan.views.vectors import vector_features, vector_table

Role = Literal["numbers", "categories", "vectors", "text"]
Roles = dict[int, tuple[str, Role]]
"""For each column that is used, by position: the name of its view, and what it holds."""

_MOST_ANSWERS = 20
_NUMERIC = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")


def is_frame(data: Any) -> bool:
    return (hasattr(type(data), "columns") and hasattr(type(data), "head")) or hasattr(data, "column_names")


def is_default_index(index: Any) -> bool:
    """Whether pandas numbered these rows or columns for want of names."""
    return isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1


def column_names(data: Any) -> list[str] | None:
    """The names of a frame's columns, if they are all strings."""
    if not is_frame(data):
        return None
    names = list(data.columns if _is_pandas_like(data) else _wrapped(data).collect_schema())
    return names if all(isinstance(name, str) for name in names) else None


def _is_pandas_like(frame: Any) -> bool:
    return isinstance(frame, pd.DataFrame) or is_dask(frame)


def _wrapped(frame: Any) -> Any:
    import narwhals

    return narwhals.from_native(frame)


def as_pandas(frame: Any) -> Any:
    """A frame with the interface of pandas, as Dask's have already."""
    if _is_pandas_like(frame):
        return frame
    require("pyarrow", "parquet")
    wrapped = _wrapped(frame)
    frame = (wrapped.collect() if hasattr(wrapped, "collect") else wrapped).to_pandas()
    # With no index to put them in, ids come first under any heading.
    if is_default_index(frame.index) and frame.shape[1] > 1 and _is_names(first := frame.iloc[:, 0]):
        return frame.set_index(first.name, drop=False) if _id_column(frame) is None else frame
    return frame


def like_frame(result: pd.DataFrame, frame: Any) -> Any:
    """A result in the library of a Polars or Arrow frame; for any other, as it is."""
    if _is_pandas_like(frame):
        return result
    is_polars = _wrapped(frame).implementation.is_polars()
    if is_polars or result.index.name in result.columns:
        result = result.reset_index(drop=True)
    return _wrapped(result).to_polars() if is_polars else _wrapped(result).to_arrow()


def frame_ids(frame: Any) -> pd.Index:
    """The index, unless it only numbers the rows and a column is named as ids are."""
    index = frame.index.compute() if is_dask(frame) else frame.index
    # Dask numbers the rows of each partition from 0.
    if is_dask(frame) and index.name is None and index.dtype.kind == "i":
        numbers = index.to_numpy()
        if (numbers[:1] == 0).all() and ((np.diff(numbers) == 1) | (numbers[1:] == 0)).all():
            index = pd.RangeIndex(len(index))
    column = _id_column(frame) if is_default_index(index) else None
    return index if column is None else pd.Index(column)


def _id_column(frame: Any) -> pd.Series | None:
    for at, (name, kind) in enumerate(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)):
        is_named = kind.kind != "f" and names_samples(str(name))
        if is_named and (_is_strings(cells := _column(frame, at)) or cells.is_unique):
            return cells
    return None


def _column(frame: Any, at: int) -> pd.Series:
    cells = frame.iloc[:, at]
    return cells.compute() if is_dask(cells) else cells


def _is_strings(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "string"


def _is_names(cells: pd.Series) -> bool:
    """Whether no two cells are alike and none has a space, as with ids and never with categories or text."""
    return _is_strings(cells) and len(cells) > 2 and cells.is_unique and not cells.str.contains(" ").any()


def part_names(name: str, keys: Sequence[str]) -> list[str]:
    """What the views of one table are called. The key of its numbers is ""."""
    return [f"{name}:{key}" if key and len(keys) > 1 else name for key in keys]


def table_name(view: str) -> str:
    """The name of the table that `part_names` made a view's name from."""
    return view.partition(":")[0]


def known_columns(names: Sequence[str], like: Sequence[ViewSchema]) -> Roles:
    """The columns that a model knows, given the views that it made of such a table."""
    places, roles = {name: at for at, name in enumerate(names)}, Roles()
    for view in like:
        features = [] if view.features is None else view.features.tolist()
        text, vectors = view.name.partition(":")[2], "".join(features[:1]).removesuffix("_0")
        if own := [places[name] for name in features if name in places]:
            roles |= dict.fromkeys(sorted(own), (view.name, "numbers"))
        elif view.form == "text" and text in places:
            roles[places[text]] = (view.name, "text")
        elif features and vectors in places and features == vector_features(vectors, len(features)):
            roles[places[vectors]] = (view.name, "vectors")
        else:
            owners = np.unique(feature_owners(features, names))
            roles |= dict.fromkeys(owners[owners >= 0].tolist(), (view.name, "categories"))
    return roles


def split_frame(
    frame: Any, ids: pd.Index, name: str, like: Sequence[ViewSchema] = (), chosen: bool = False
) -> dict[str, Table]:
    """The views in a frame; for a later batch, those in `like`.

    Columns that are named like labels or ids are left out, unless the caller has `chosen` them one by one.
    """
    names, place = [str(column) for column in frame.columns.tolist()], f"view {name!r}"
    if len(like) == 1 and like[0].features is not None and names == like[0].features.tolist():
        return {like[0].name: _part(frame, ids, "numbers", place)}
    if len(set(names)) < len(names):
        repeated = pd.Index(names)[pd.Index(names).duplicated()].unique()
        raise InputError(f"In {place}, each column must appear once; repeated: {listed(repeated)}.")
    roles = known_columns(names, like)
    others = [at for at, column in enumerate(names) if at not in roles and column != ids.name]
    aside = {at for at in others if not chosen and _is_annotation(frame, names, at)}
    others = [at for at in others if at not in aside]
    if roles and others:
        unknown = listed(names[at] for at in others)
        warn(f"View {name!r} has columns that the model does not know, and ignores: {unknown}.")
    if names and not (roles or others):
        raise InputError(f"In {place}, every column is named like class labels or ids: {listed(names)}.")
    if aside:
        left_out = listed(names[at] for at in sorted(aside))
        warn(f"In {place}, {left_out} is taken for class labels or ids, and is no feature.")
    roles = roles or _new_roles(frame, others, name, [view.form for view in like] == ["text"])
    parts: dict[tuple[str, Role], list[int]] = {}
    for at, part in roles.items():
        parts.setdefault(part, []).append(at)
    if len(parts) > 1 or len(roles) < len(names):
        # Some of a frame's columns cannot be matched by position, so their numbers serve as names.
        frame = frame.rename(columns=str) if is_default_index(frame.columns) else frame
    return {
        view: _part(frame if len(columns) == len(names) else frame.iloc[:, columns], ids, role, place)
        for (view, role), columns in (parts or {(name, "numbers"): []}).items()
    }


def _is_annotation(frame: Any, names: list[str], at: int) -> bool:
    """A y beside an x is a coordinate. Under a name for ids, categories and fractions are not ids."""
    if names_labels(names[at]):
        return not (names[at] in "yY" and {"x", "X"} & set(names))
    if not names_samples(names[at]) or isinstance((cells := _column(frame, at)).dtype, pd.CategoricalDtype):
        return False
    return cells.dtype.kind != "f" or bool((cells.dropna() % 1 == 0).all())


def _new_roles(frame: Any, columns: list[int], name: str, is_text: bool) -> Roles:
    """Strings are text or categories only if no column holds numbers; beside numbers they are refused."""
    kinds, found = frame.dtypes.tolist(), dict[int, Role]()
    numeric = {kind: pd.api.types.is_numeric_dtype(kind) for kind in set(kinds)}
    left = {}
    for at in columns:
        if isinstance(kinds[at], pd.CategoricalDtype):
            found[at] = "categories"
        elif numeric[kinds[at]] or pd.api.types.infer_dtype(cells := _column(frame, at)) in _NUMERIC:
            found[at] = "numbers"
        elif vector_table(cells.dropna().iloc[:1], f"view {name!r}") is not None:
            found[at] = "vectors"
        else:
            left[at] = cells
    beside_numbers = "numbers" in found.values()
    if refused := [cells.name for cells in left.values() if beside_numbers or not _is_strings(cells)]:
        raise InputError(
            f"In view {name!r}, these columns hold text or dates, not numbers: {listed(refused)}. Drop them, "
            "make ids the index, give categories the dtype 'category', or pass text as a view of its own."
        )
    for at, cells in left.items():
        found[at] = "text" if is_text or _is_sentences(cells, len(columns) == 1) else "categories"
    keys = {"numbers": "", "categories": "categories"}
    parts = {at: keys[role] if role in keys else str(frame.columns[at]) for at, role in found.items()}
    distinct = sorted(dict.fromkeys(parts.values()), key=bool)
    views = dict(zip(distinct, part_names(name, distinct), strict=True))
    return {at: (views[parts[at]], found[at]) for at in sorted(found, key=lambda at: (bool(parts[at]), at))}


def _is_sentences(cells: pd.Series, is_alone: bool) -> bool:
    """The answers to a questionnaire may be long too, but few of them differ."""
    distinct = cells.dropna().unique()
    if is_alone or 2 * len(distinct) > cells.count():
        return any(" " in text or not text.isascii() for text in distinct)
    return len(distinct) > _MOST_ANSWERS and any(map(is_prose, distinct))


def _part(frame: Any, ids: pd.Index, role: Role, place: str) -> Table:
    if role == "numbers":
        return Table(_numbers(frame, place), ids, None if is_default_index(frame.columns) else frame.columns)
    frame = (frame.compute() if is_dask(frame) else frame).set_axis(ids)
    if role == "categories":
        return category_table(frame)
    cells = frame.iloc[:, 0]
    if role == "text":
        return Table(np.where(cells.isna(), "", cells.astype(str).to_numpy(object)), ids)
    if (table := vector_table(cells, place)) is None and cells.notna().any():
        raise InputError(f"In {place}, column {cells.name!r} held vectors at the fit, and now does not.")
    return table or Table(np.full((len(ids), 1), np.nan), ids)


def _numbers(frame: Any, place: str) -> Any:
    kinds = frame.dtypes.unique()
    if len(kinds) == 1 and isinstance(kinds[0], np.dtype) and kinds[0].kind in "biufc":
        return frame.to_dask_array(lengths=True) if is_dask(frame) else frame.to_numpy()
    if is_dask(frame):
        return frame.astype(np.float64).to_dask_array(lengths=True)
    if len(kinds) and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return frame.sparse.to_coo()
    if not all(map(pd.api.types.is_numeric_dtype, kinds)) and (
        others := [name for name, cells in frame.items() if pd.api.types.infer_dtype(cells) not in _NUMERIC]
    ):
        raise InputError(
            f"In {place}, these columns held numbers at the fit, and now do not: {listed(others)}."
        )
    return frame.to_numpy(np.float64, na_value=np.nan)
