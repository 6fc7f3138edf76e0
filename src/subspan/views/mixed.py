"""The views in one data frame: its numbers, its categories, and each column of vectors or of text."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from subspan.blocks import is_dask
from subspan.errors import InputError, listed, warn
from subspan.views.categories import category_table, feature_owners
from subspan.views.container import Table, ViewSchema
from subspan.views.frames import column_at, is_default_index, is_strings
from subspan.views.names import is_prose, names_labels, names_samples
from subspan.views.vectors import vector_features, vector_table

Role = Literal["numbers", "categories", "vectors", "text"]
Roles = dict[int, tuple[str, Role]]
"""For each column that is used, by position: the name of its view, and what it holds."""

_MOST_ANSWERS = 20
_NUMERIC = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")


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
        text, vectors = view.name.partition(":")[2] or view.name, "".join(features[:1]).removesuffix("_0")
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
    if not names_samples(names[at]) or isinstance((cells := column_at(frame, at)).dtype, pd.CategoricalDtype):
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
        elif numeric[kinds[at]] or pd.api.types.infer_dtype(cells := column_at(frame, at)) in _NUMERIC:
            found[at] = "numbers"
        elif vector_table(cells.dropna().iloc[:1], f"view {name!r}") is not None:
            found[at] = "vectors"
        else:
            left[at] = cells
    beside_numbers = "numbers" in found.values()
    if refused := [cells.name for cells in left.values() if beside_numbers or not is_strings(cells)]:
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
