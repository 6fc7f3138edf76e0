"""Finding the views, labels and marks of missing views among the variables of a .mat or .npz file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, dense
from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents, chosen
from subspan.io.options import Options
from subspan.io.table.gaps import is_mark, with_gaps
from subspan.io.table.numbers import is_whole
from subspan.spelling import setting
from subspan.views.names import names_labels, names_samples

_USUAL_CELLS = ("x", "data", "fea", "views", "features")


def _vector(value: Any) -> Array | None:
    """A row, a column, a cell of single items, or a cell that repeats one vector for each view."""
    if isinstance(value, list):
        items = [_vector(item) for item in value]
        vectors = [item for item in items if item is not None]
        if not vectors or len(vectors) < len(items):
            return None
        if all(len(item) == 1 for item in vectors):
            return np.concatenate(vectors)
        return vectors[0] if all(np.array_equal(item, vectors[0]) for item in vectors) else None
    if value is None or value.ndim not in (1, 2) or (value.ndim == 2 and 1 not in value.shape):
        return None
    vector = dense(value).ravel()
    return vector.astype(str) if vector.dtype.kind == "S" else vector


def _length(value: Any) -> int | None:
    vector = _vector(value)
    return None if vector is None else len(vector)


def _is_matrix(value: Any) -> bool:
    return getattr(value, "ndim", 0) >= 2 and value.dtype.kind in "biufc" and max(value.shape) > 1


def _classes(value: Any) -> Array | None:
    """Labels from a vector of names or whole numbers, or from a matrix with one mark per sample."""
    vector = _vector(value)
    if vector is not None:
        return (
            vector if vector.dtype.kind == "U" or (vector.dtype.kind in "biuf" and is_whole(vector)) else None
        )
    if (
        _is_matrix(value)
        and value.ndim == 2
        and not sparse.issparse(value)
        and np.isin(value, (-1, 0, 1)).all()
    ):
        marks = (value if value.shape[0] > value.shape[1] else value.T) == 1
        return marks.argmax(axis=1) if (marks.sum(axis=1) == 1).all() else None
    return None


def find_labels(variables: dict[str, Any], path: Path, options: Options) -> tuple[str, Array] | None:
    """The variable that is named like labels or, failing that, the only one that looks like them."""
    if options.label_column == "none":
        return None
    is_stated = options.label_column in variables
    names = [options.label_column or ""] if is_stated else [n for n in variables if n not in options.views]
    found = {name: _classes(variables[name]) for name in names}
    classes = {name: labels for name, labels in found.items() if labels is not None}
    if is_stated and not classes:
        raise InputError(f"In {path}, {options.label_column!r} does not hold one class for each sample.")
    lengths = {length for matrix in _matrices(variables).values() for length in matrix.shape[:2]}
    named = [name for name in classes if is_stated or names_labels(name)]
    unnamed = [name for name, labels in classes.items() if 1 < len(set(labels)) <= len(labels) / 2]
    fitting = [name for name in named + unnamed if len(classes[name]) in lengths and name not in options.drop]
    best = next(iter([name for name in fitting if name in named] or named or fitting), None)
    return None if best is None else (best, classes[best])


def _matrices(variables: dict[str, Any]) -> dict[str, Any]:
    """Every matrix, with the items of a cell X as X1, X2 and so on."""
    found: dict[str, Any] = {}
    for name, value in variables.items():
        if _is_cell_of_views(value):
            found |= {f"{name}{number}": item for number, item in enumerate(value, 1)}
        elif _is_matrix(value) and (value.ndim > 2 or _vector(value) is None):
            found[name] = value
    return found


def _is_cell_of_views(value: Any) -> bool:
    is_cell = isinstance(value, list) and all(map(_is_matrix, value))
    return is_cell and any(min(item.shape) > 1 for item in value)


def bundle_contents(variables: dict[str, Any], path: Path, options: Options, kind: str) -> Contents:
    """`kind` names the format. MATLAB's samples may be in columns; NumPy's only if the labels say so."""
    contents = Contents(path, notes=[kind])
    label_name, labels = find_labels(variables, path, options) or (None, None)
    rest = {
        name: value for name, value in variables.items() if name != label_name and name not in options.drop
    }
    marks = {
        name: value
        for name, value in rest.items()
        if name not in options.views and is_mark(name, value, rest)
    }
    views = _views({name: value for name, value in rest.items() if name not in marks}, path, options)
    n_samples = None if labels is None else len(labels)
    tables, n_samples, used_mark = with_gaps(
        views, marks, n_samples, contents, options, kind.startswith("MATLAB")
    )
    id_name = next(
        (name for name in rest if _are_ids(name, rest[name], n_samples, options) and name != used_mark), None
    )
    ids = None if id_name is None else pd.Index(_as_text(_vector(rest[id_name])), dtype=object)
    for name, table in tables.items():
        contents.tables[name] = replace(table, ids=ids, source=f"{name!r} of {path}")
    if labels is not None:
        contents.labels = pd.Series(labels, ids, name=label_name)
    dropped = {name: _vector(variables.get(name)) for name in options.drop}
    per_sample = {name: vector for name, vector in dropped.items() if _length(vector) == n_samples}
    contents.annotations = pd.DataFrame(per_sample, ids, [name for name in options.drop if name in variables])
    contents.notes += [f"ids in {id_name!r}"] * (id_name is not None)
    used = {used_mark, id_name, *views, *(name for name in rest if f"{name}1" in views)}
    if unused := [name for name in rest if name not in used]:
        contents.notes.append(f"not used: {listed(unused, 10)}")
        lost = [name for name in unused if _length(rest[name]) == n_samples or name in marks]
        if lost and not options.views:
            warn(f"In {path}, {listed(lost)} is not used. To choose the views, give {setting('views')}.")
    return contents


def _as_text(vector: Any) -> list[str]:
    return [
        str(int(item) if isinstance(item, float) and item.is_integer() else item).strip()
        for item in vector.tolist()
    ]


def _are_ids(name: str, value: Any, n_samples: int, options: Options) -> bool:
    is_named = name == options.id_column if options.id_column else names_samples(name)
    return bool(is_named) and name not in options.views and _length(value) == n_samples


def _views(variables: dict[str, Any], path: Path, options: Options) -> dict[str, Any]:
    """What `views` names, or else the cell of matrices, or else every matrix."""
    cells = [name for name, value in variables.items() if _is_cell_of_views(value)]
    if options.views:
        everything = variables | _matrices(variables)
        wanted = {name: everything[name] for name in chosen(options, everything, path)}
        views: dict[str, Any] = {}
        for name, value in wanted.items():
            vector = _vector(value)
            views |= _matrices({name: value}) if vector is None else {name: vector[:, None]}
    elif cells:
        usual = [name for name in cells if name.lower() in _USUAL_CELLS]
        if len(cells) > 1 and len(usual) != 1:
            raise InputError(
                f"{path} has several cells of views, {listed(cells)}. Choose with {setting('views')}."
            )
        name = (usual or cells)[0]
        views = _matrices({name: variables[name]})
    else:
        views = _matrices(variables)
        lengths = {length for view in views.values() for length in view.shape[:2]}
        for name, value in variables.items():
            if _is_single_feature(name, value, lengths):
                views[name] = value.reshape(-1, 1)
        views = dict(sorted(views.items(), key=lambda item: _natural(item[0], list(variables))))
    if not views:
        raise InputError(f"{path} holds no matrix of numbers; it has {listed(variables) or 'no variables'}.")
    return views


def _is_single_feature(name: str, value: Any, lengths: set[int]) -> bool:
    """A vector of measurements, or one that is named like a view. Other whole numbers may be labels."""
    vector = None if isinstance(value, list) else _vector(value)
    if vector is None or vector.dtype.kind not in "biuf" or (lengths and len(vector) not in lengths):
        return False
    is_named = re.fullmatch(r"(x|v|view|fea|arr)_?\d+", name, re.IGNORECASE)
    return bool(is_named) or (value.ndim == 2 and len(vector) > 1 and not is_whole(vector))


def _natural(name: str, order: list[str]) -> tuple[int, int]:
    """The file's order, but X2 before X10, which v7.3 stores by the alphabet."""
    stem = name.rstrip("0123456789")
    first = next(at for at, other in enumerate(order) if other.rstrip("0123456789") == stem)
    return first, int(name.removeprefix(stem) or 0)
