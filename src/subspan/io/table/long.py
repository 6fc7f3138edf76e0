"""Long tables, which have a row for each measurement, as views."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.limits import array_bytes, check_size
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.columns import row_contents
from subspan.io.table.ids import holds_whole, id_texts
from subspan.io.table.numbers import hashable, is_whole, zeros_are_gaps
from subspan.io.table.sheet import Sheet, feature_values
from subspan.spelling import setting
from subspan.views.names import any_of, names_labels

_MOST_COLUMNS = 100
_names_runs = any_of(r"(r\.)?(run|file[ _.]?name|raw[ _.]file|replicate([ _.]name)?|primary|cell|well|id)")
_names_variables = any_of(
    r"(variable|var|assay|parameter|attribute|measure|metric|test|compound|species|genus|channel|item|dim"
    r"|dimension)([ _.]?(id|name))?|name|key|rowname"
)
_names_views = any_of(r"views?|modality|omics?|layer|data[ _.]?type|assay")


def long_contents(sheet: Sheet, options: Options) -> Contents | None:
    """The views, if two columns name each row's sample and feature. Else None."""
    if not sheet.headed or len(sheet.names) > _MOST_COLUMNS or len(sheet.cells) < 4:
        return None
    names, kinds = sheet.names, sheet.kinds()
    free = [at for at, name in enumerate(names) if name not in options.drop]
    keys = [at for at in free if kinds[at] in ("text", "category") or _is_numbered_key(sheet, at)]
    if len(keys) < 2 or (kinds == "vector").any() or options.text_column:
        return None
    codes = {at: pd.factorize(hashable(sheet.column(at)), use_na_sentinel=False)[0] for at in keys}
    codes = {at: own for at, own in codes.items() if own.max() < len(own) - 1 or at == sheet.id_place}
    if not (found := _find_keys(sheet, codes, options)):
        return None
    sample, feature, view, is_distinct = found
    codes = {at: pd.factorize(hashable(sheet.column(at)), use_na_sentinel=False)[0] for at in free}
    per_sample = [at for at in free if at != sample and _follows(codes[at], codes[sample])]
    pairs = _combined(codes, feature, view)
    varying = [at for at in free if at not in (sample, *per_sample) and not _follows(codes[at], pairs)]
    varying = [at for at in varying if kinds[at] == "number" and at not in keys]
    varying = [at for at in varying if not headings.names_row_numbers(names[at])]
    if (value := value_column([names[at] for at in varying], options)) is None:
        return None
    if not is_distinct:
        row = int(pd.Series(_combined(codes, sample, feature, view)).duplicated().argmax())
        one, other = (f"{names[at]} {str(sheet.cells.iat[row, at])!r}" for at in (sample, feature))
        raise InputError(
            f"{sheet.path} has a row for each measurement, but {one} has {other} more than once. Keep one "
            "of the values, or their mean."
        )
    notes = [
        *sheet.notes,
        f"a row for each {names[sample]!r} and {names[feature]!r}, with values in {value!r}",
    ]
    if len(varying) > 1 and value not in options.keep:
        warn(
            f"In {sheet.path}, the values are taken from {value!r}. To choose others, give {setting('keep')}."
        )
    if unused := [names[at] for at in free if at not in (sample, feature, view) and names[at] != value]:
        notes.append(f"annotations: {listed(unused)}")
    ids, features = id_texts(sheet.column(sample)), id_texts(sheet.column(feature))
    if (is_blank := (ids == "") | (features == "")).any():
        raise InputError(
            f"In {sheet.path}, data row {is_blank.argmax() + 1:,} names no sample or no feature."
        )
    values = feature_values(sheet.columns([names.index(value)]), sheet)[:, 0]
    views = np.full(len(ids), "") if view is None else id_texts(sheet.column(view))
    contents = Contents(sheet.path, notes=notes)
    for name, rows in pd.Series(np.arange(len(ids))).groupby(np.asarray(views), sort=False):
        cells = spread(ids[rows], features[rows], values[rows], value, sheet)
        wide = row_contents(
            Sheet(sheet.path, cells, True, None, notes), replace(options, label_column="none")
        )
        contents.tables[str(name)] = wide.tables[""]
    facts = sorted({*per_sample, *(at for at in range(len(names)) if at not in free or names[at] == value)})
    contents.annotations = sheet.columns(facts).set_axis(ids)[~ids.duplicated()]
    is_label = options.label_column.__eq__ if options.label_column else names_labels
    if labels := [names[at] for at in per_sample if is_label(names[at]) and codes[at].any()]:
        contents.labels = contents.annotations[labels[0]].astype(object)
    return contents


def _is_numbered_key(sheet: Sheet, place: int) -> bool:
    name = sheet.names[place]
    is_named = headings.names_ids(name) or headings.names_other_id(name) or _names_variables(name)
    return bool(is_named or _names_runs(name)) and holds_whole(sheet, place)


def _combined(codes: dict[int, Array], *places: int | None) -> Array:
    own = [codes[at] for at in places if at is not None]
    return pd.factorize(np.ravel_multi_index(own, [part.max() + 1 for part in own]))[0]


def _follows(codes: Array, key: Array) -> bool:
    """Whether a column is constant for each value of the key."""
    last = np.empty(key.max() + 1, codes.dtype)
    last[key] = codes
    return bool((last[key] == codes).all())


def _find_keys(sheet: Sheet, codes: dict[int, Array], options: Options) -> tuple | None:
    """The columns of samples, features and views, and whether no combination of them is repeated."""
    names, n_rows = sheet.names, len(sheet.cells)
    heads = {at: id_texts(sheet.column(at).iloc[:: n_rows // 500 + 1]).unique().tolist() for at in codes}
    tests = {
        "sample": (headings.names_samples, _names_runs, headings.like_samples),
        "feature": (headings.names_features, _names_variables, headings.like_features),
    }
    samples, features = (
        [at for test in own[:2] for at in codes if test(names[at])]
        or [at for at in codes if own[2](heads[at])]
        for own in tests.values()
    )
    samples = [sheet.id_place] if options.id_column and sheet.id_place in codes else samples
    views = [at for at in codes if _names_views(names[at]) and 0 < codes[at].max() < 20]
    # Any other column may be the second key if there is nothing but values beside the two.
    is_bare = np.count_nonzero(sheet.kinds() == "number") - sum(holds_whole(sheet, at) for at in codes) <= 1
    rest = [at for at in codes if at not in (*samples, *features)]
    is_named = bool(samples and features)
    if is_bare and (samples or features):
        samples, features = samples + rest * bool(features), features + rest * bool(samples)
    for feature, sample in product(features, samples):
        view = next((at for at in views if at not in (sample, feature)), None)
        if (
            sample != feature
            and codes[feature].any()
            and _combined(codes, sample, feature, view).max() == n_rows - 1
        ):
            return sample, feature, view, True
    is_named = is_named and samples[0] != features[0] and headings.names_features(names[features[0]])
    return (samples[0], features[0], next(iter(views), None), False) if is_named else None


def value_column(names: list[str], options: Options) -> str | None:
    """Of several quantities that were measured, the one that is asked for, or else the fittest."""
    kept = [name for name in names if name in options.keep]
    names = kept or [name for name in names if headings.measure(name) or not headings.describes(name)]
    return names[0] if len(names) == 1 else headings.best_measure(names)


def spread(ids: pd.Index, features: pd.Index, values: Array, heading: str, sheet: Sheet) -> pd.DataFrame:
    """Measurements as samples by features. Unlisted counts and shares are 0, and other values missing."""
    (rows, samples), (columns, names) = ids.factorize(), features.factorize()
    check_size(array_bytes((len(samples), len(names)), 8), sheet.path)
    cells = np.zeros((len(samples), len(names)))
    cells[rows, columns] = values
    is_count = is_whole(values) and (values.max() > 10 or headings.measure(heading) is not None)
    totals = cells.sum(axis=1)
    if not (values.min() > 0 and (is_count or np.allclose(totals, totals[0], 0.02))) or zeros_are_gaps(cells):
        cells[:] = np.nan
        cells[rows, columns] = values
    return pd.DataFrame(cells, samples, names, copy=False)
