"""Long tables, which have a row for each measurement, as views."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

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
from subspan.io.table.sheet import Sheet, as_text, feature_values
from subspan.spelling import setting
from subspan.views.names import any_of, names_labels

_MOST_COLUMNS = 100
_names_runs = any_of(r"(r\.)?(run|file[ _.]?name|raw[ _.]file|replicate([ _.]name)?|primary|cell|well|id)")
_names_keys = any_of(r"(assay|attribute|test|item|dim|dimension)([ _.]?(id|name))?|name|key|rowname")
_names_views = any_of(r"views?|modality|omics?|layer|data[ _.]?type|assay")


class _Keys(NamedTuple):
    """The places of the columns that tell a long table's rows apart."""

    sample: int
    feature: int
    view: int | None


class _Codes(dict[int, Array]):
    """Each column's cells as numbers from 0, made when first asked for."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet

    def __missing__(self, place: int) -> Array:
        self[place] = pd.factorize(hashable(self.sheet.column(place)), use_na_sentinel=False)[0]
        return self[place]

    def of(self, *places: int | None) -> Array:
        own = [self[at] for at in places if at is not None]
        return pd.factorize(np.ravel_multi_index(own, [part.max() + 1 for part in own]))[0]

    def are_distinct(self, *places: int | None) -> bool:
        return bool(self.of(*places).max() == len(self.sheet.cells) - 1)

    def follows(self, place: int, key: Array) -> bool:
        """Whether a column is constant for each value of the key."""
        last = np.empty(key.max() + 1, np.intp)
        last[key] = self[place]
        return bool((last[key] == self[place]).all())


def long_contents(sheet: Sheet, options: Options) -> Contents | None:
    """The views, if two columns name each row's sample and feature. Else None."""
    if not sheet.headed or len(sheet.names) > _MOST_COLUMNS or len(sheet.cells) < 4 or options.text_column:
        return None
    names, kinds, codes = sheet.names, sheet.kinds(), _Codes(sheet)
    free = [at for at, name in enumerate(names) if name not in options.drop]
    free = [at for at in free if kinds[at] != "number" or not headings.names_row_numbers(names[at])]
    texts = [at for at in free if kinds[at] in ("text", "category") or _is_numbered_key(sheet, at)]
    numbers = [at for at in free if at not in texts]
    if len(texts) < 2 or not numbers or "vector" in kinds:
        return None
    if not (keys := _find_keys(codes, texts, len(numbers) == 1, options)):
        return None
    per_sample = [at for at in free if at != keys.sample and codes.follows(at, codes[keys.sample])]
    features, is_lone = codes.of(keys.feature, keys.view), not codes[keys.sample].any()
    varying = [
        names[at] for at in numbers if at not in per_sample and (is_lone or not codes.follows(at, features))
    ]
    is_plain = len(varying) == 1 and codes.are_distinct(*keys)
    has_own_ids = any(
        headings.names_ids(names[at]) and codes.are_distinct(at) for at in texts if at not in keys
    )
    if (value := value_column(varying, options)) is None or (has_own_ids and not is_plain):
        return None
    if len(varying) > 1 and value not in options.keep:
        warn(f"In {sheet.path}, values are taken from column {value!r}. For another, give {setting('keep')}.")
    contents = _spread_views(codes, keys, value, options)
    facts = [at for at, name in enumerate(names) if at in per_sample or name in options.drop]
    ids = id_texts(sheet.column(keys.sample))
    contents.annotations = sheet.columns(facts).set_axis(ids)[~ids.duplicated()]
    labels = (
        name for name in (names[at] for at in facts) if name == options.label_column or names_labels(name)
    )
    if options.label_column != "none" and (
        name := max(labels, key=options.spoken_for.__contains__, default="")
    ):
        contents.labels = as_text(contents.annotations[name]) if codes[names.index(name)].any() else None
    return contents


def _is_numbered_key(sheet: Sheet, place: int) -> bool:
    name = sheet.names[place]
    is_named = (
        headings.names_ids(name)
        or headings.names_other_id(name)
        or headings.names_variables(name)
        or _names_keys(name)
    )
    return bool(is_named or _names_runs(name)) and holds_whole(sheet, place)


def _find_keys(codes: _Codes, places: list[int], has_one_value: bool, options: Options) -> _Keys | None:
    """By headings, or else by the look of the names. Beside one column of values, one key shows the other."""
    sheet, names = codes.sheet, codes.sheet.names
    is_lone = options.known and any(
        headings.names_samples(names[at]) and not codes[at].any() for at in places
    )
    places = [at for at in places if is_lone or (codes[at].any() and not codes.are_distinct(at))]

    def called(*tests: Any) -> list[int]:
        return [at for test in tests for at in places if test(names[at])]

    def looking(likeness: Any) -> list[int]:
        step = len(sheet.cells) // 500 + 1
        return [at for at in places if likeness(id_texts(sheet.column(at).iloc[::step]).unique().tolist())]

    samples = called(headings.names_samples, _names_runs) or looking(headings.like_samples)
    samples = [sheet.id_place] if options.id_column and sheet.id_place in places else samples
    features = called(headings.names_features, headings.names_variables, _names_keys) or looking(
        headings.like_features
    )
    rest = [at for at in places if has_one_value and at not in (*samples, *features)]
    views = [at for at in called(_names_views) if codes[at].max() < 20]
    choices = [
        _Keys(sample, feature, next((at for at in views if at not in (sample, feature)), None))
        for feature, sample in product(features + rest, samples + rest)
        if sample != feature
    ]
    keys = next((keys for keys in choices if codes.are_distinct(*keys)), None)
    if keys is None:
        is_named = samples and choices and headings.names_features(names[choices[0].feature])
        return choices[0] if is_named else None
    if keys.sample in samples or keys.feature in features:
        return keys
    if 2 * len(sheet.cells) > (codes[keys.sample].max() + 1) * (codes[keys.feature].max() + 1) > 24:
        raise InputError(
            f"{sheet.path} has a row for each {names[keys.feature]!r} and {names[keys.sample]!r}. Say which "
            f"of them names the samples, as in {setting('id_column', names[keys.feature])}."
        )
    return None


def _spread_views(codes: _Codes, keys: _Keys, value: str, options: Options) -> Contents:
    sheet, names = codes.sheet, codes.sheet.names
    ids, features = id_texts(sheet.column(keys.sample)), id_texts(sheet.column(keys.feature))
    if (is_blank := (ids == "") | (features == "")).any():
        raise InputError(f"In {sheet.path}, data row {is_blank.argmax() + 1:,} lacks its sample or feature.")
    if not codes.are_distinct(*keys):
        row = int(pd.Series(codes.of(*keys)).duplicated().argmax())
        raise InputError(
            f"{sheet.path} has a row for each measurement, but {names[keys.sample]} {ids[row]!r} has "
            f"{names[keys.feature]} {features[row]!r} more than once. Keep one of the values, or their mean."
        )
    sheet.notes.append(
        f"a row for each {names[keys.sample]!r} and {names[keys.feature]!r}, values in {value!r}"
    )
    if others := [name for at, name in enumerate(names) if at not in keys and name != value]:
        sheet.notes.append(f"annotations: {listed(others)}")
    values = feature_values(sheet.columns([names.index(value)]), sheet)[:, 0]
    views = (
        pd.Series("", range(len(ids))) if keys.view is None else pd.Series(id_texts(sheet.column(keys.view)))
    )
    contents = Contents(sheet.path, notes=sheet.notes)
    for name in [name for name in views.unique() if name in options.views] or views.unique():
        rows = (views == name).to_numpy()
        cells = spread(ids[rows], features[rows], values[rows], value, sheet)
        wide = Sheet(sheet.path, cells, True, None, sheet.notes)
        contents.tables[name] = row_contents(wide, replace(options, label_column="none")).tables[""]
    return contents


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
