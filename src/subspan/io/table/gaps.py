"""Which axis of a bundle's matrices holds the samples, and which samples each of them lacks."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from subspan.arrays import Array, dense
from subspan.errors import InputError, listed
from subspan.io.dataset import Contents, PartialTable
from subspan.io.options import Options
from subspan.spelling import setting
from subspan.views import Table

_MARK = re.compile(
    r"(^|_)(ind|inds|idx|folds?|sn)\d*($|_)|index|indic|mask|miss|exist|present|presence|observ|avail|absent",
    re.IGNORECASE,
)
_MARKS_ABSENT = re.compile("miss|absent|unobs", re.IGNORECASE)


def is_mark(name: str, value: Any, variables: dict[str, Any]) -> bool:
    """Whether a variable tells which views are missing, by its name or by being 0 or 1 for each view."""
    if isinstance(value, list) or getattr(value, "ndim", 0) != 2 or value.dtype.kind not in "biuf":
        return isinstance(value, list) and bool(_MARK.search(name))
    wide = [
        other
        for other in variables.values()
        if other is not value and min(getattr(other, "shape", ()), default=0) > 1
    ]
    counts = {len(wide), *(len(other) for other in variables.values() if isinstance(other, list))}
    is_named, has_a_place_per_view = bool(_MARK.search(name)), min(value.shape) in counts - {0, 1}
    is_numbered = re.sub(r"\d+$", "", name) in {
        re.sub(r"\d+$", "", other) for other in variables if other != name
    }
    if is_named or (has_a_place_per_view and not is_numbered):
        return min(value.shape) > 1 and bool(np.isin(dense(value), (0, 1)).all())
    return False


def with_gaps(
    views: dict[str, Any],
    marks: dict[str, Any],
    n_samples: int | None,
    contents: Contents,
    options: Options,
    may_be_turned: bool,
) -> tuple[dict[str, Table], int, str | None]:
    """The views with a row for each sample, how many samples there are, and the mark that was used."""
    usable = {
        name: mark for name, value in marks.items() if (mark := _per_view(value, len(views))) is not None
    }
    if len(usable) > 1:
        raise InputError(
            f"In {contents.path}, each of {listed(usable)} could mark the missing views. "
            f"Leave out all but one with {setting('drop')}."
        )
    name, mark = next(iter(usable.items()), (None, None))
    if marks and name is None and options.views:
        raise InputError(
            f"In {contents.path}, {listed(marks)} marks missing views, but not of the {len(views)} that "
            f"{setting('views')} names. Name all the views in their order, or give {setting('drop')}."
        )
    if n_samples is None:
        n_samples = _count_samples(views, mark, options, may_be_turned)
    rows = [None] * len(views) if mark is None else _present_rows(mark, name or "", n_samples, contents)
    axes = _sample_axes(views, rows, n_samples, contents, options)
    tables = {
        view: _spread(
            matrix if axis == 0 else np.moveaxis(matrix, -1, 0) if matrix.ndim > 2 else matrix.T,
            at,
            n_samples,
        )
        for (view, matrix), at, axis in zip(views.items(), rows, axes, strict=True)
    }
    contents.notes.append("samples in " + " or ".join(sorted({("rows", "columns")[axis] for axis in axes})))
    contents.notes += [f"missing views marked by {name!r}"] * (name is not None)
    return tables, n_samples, name


def _per_view(mark: Any, n_views: int) -> list[Array] | None:
    """One vector for each view: of 0 and 1, or of sample numbers."""
    if not isinstance(mark, list):
        mark = dense(mark)
        return list(mark.T) if mark.shape[1] == n_views else list(mark) if len(mark) == n_views else None
    vectors = [np.empty(0) if item is None else item for item in mark]
    is_plain = all(isinstance(item, np.ndarray) and item.dtype.kind in "biuf" for item in vectors)
    fits = is_plain and len(vectors) == n_views and all(item.size in (0, *item.shape) for item in vectors)
    return [item.ravel() for item in vectors] if fits else None


def _is_mask(mark: list[Array]) -> bool:
    return (
        len({len(vector) for vector in mark}) == 1 and len(mark[0]) > 1 and bool(np.isin(mark, (0, 1)).all())
    )


def _count_samples(views: dict[str, Any], mark: Any, options: Options, may_be_turned: bool) -> int:
    if mark is not None and _is_mask(mark):
        return len(mark[0])
    shapes = [(view.shape[0], view.shape[-1]) for view in views.values()]
    known = [np.prod(view.row_shape) for view in options.known.values()]
    if options.samples_in or not may_be_turned:
        return int(shapes[0][options.samples_in == "columns"])
    shared = [n for n in (*shapes[0],) if all(n in shape for shape in shapes)]
    if len(shared) == 2 and shared[0] in known and shared[1] not in known:
        return int(shared[1])
    if shared or mark is None:
        return int((shared or shapes[0])[0])
    numbers = np.concatenate(mark)
    return int(numbers.max() + (numbers.min() == 0))


def _present_rows(mark: list[Array], name: str, n_samples: int, contents: Contents) -> list[Any]:
    """For each view the samples that have it, in the order of its rows if it holds only those."""
    lists_absent = bool(_MARKS_ABSENT.search(name))
    if _is_mask(mark) and len(mark[0]) == n_samples:
        ones = np.array(mark, bool)
        # Files called "missing" use both conventions; only one usually leaves every sample a view.
        as_ones, as_zeros = ones.any(axis=0).all(), (~ones).any(axis=0).all()
        inverted = lists_absent if as_ones == as_zeros else as_zeros
        return [np.flatnonzero(vector != inverted) for vector in ones]
    first = int(contents.notes[0].startswith("MATLAB") and all(vector.all() for vector in mark))
    rows = [vector.astype(np.int64) - first for vector in mark]
    if any(len(set(at)) < len(at) or not np.isin(at, range(n_samples)).all() for at in rows):
        raise InputError(
            f"In {contents.path}, {name!r} seems to mark missing views, but does not fit {n_samples:,} "
            f"samples. If it is something else, leave it out with {setting('drop', name)}."
        )
    return [np.setdiff1d(range(n_samples), at) for at in rows] if lists_absent else rows


def _sample_axes(
    views: dict[str, Any], rows: list[Any], n_samples: int, contents: Contents, options: Options
) -> list[int]:
    """0 or 1 for each view. A view that fits both ways follows the others."""
    allowed = {"rows": [0], "columns": [1], None: [0, 1]}[options.samples_in]
    fits = []
    for view, at in zip(views.values(), rows, strict=True):
        lengths = (view.shape[0], view.shape[-1])
        possible = (n_samples, n_samples if at is None else len(at))
        fits.append([axis for axis in allowed if lengths[axis] in possible])
    if not all(fits):
        shapes = ", ".join(f"{name} is {' x '.join(map(str, view.shape))}" for name, view in views.items())
        raise InputError(
            f"In {contents.path}, not every view has {n_samples:,} samples: {shapes}. Put a row of NaN "
            f"where a sample is missing, or see {setting('views')} and {setting('samples_in')}."
        )
    usual = next((axes[0] for axes in fits if len(axes) == 1), 0)
    return [axes[0] if len(axes) == 1 else usual for axes in fits]


def _spread(matrix: Any, present: Array | None, n_samples: int) -> Table:
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
    if present is None:
        return Table(matrix)
    rows = matrix[present] if matrix.shape[0] == n_samples else matrix
    if sparse.issparse(rows):
        places = (present, np.arange(len(present)))
        placer = sparse.csr_array((np.ones(len(present), rows.dtype), places), (n_samples, len(present)))
        return PartialTable(placer @ rows, observed=np.isin(np.arange(n_samples), present))
    values = np.full((n_samples, *rows.shape[1:]), np.nan, np.result_type(rows.dtype, np.float32))
    values[present] = rows
    return Table(values)
