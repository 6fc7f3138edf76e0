"""The views, labels and annotations among the columns of a table whose rows are samples."""

from dataclasses import replace

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.names import is_counter, unescape
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.ids import holds_fractions, holds_whole, sums_up
from subspan.io.table.numbers import zeros_are_gaps
from subspan.io.table.sheet import Sheet, as_text, feature_values, numbers_and_text, row_ids
from subspan.spelling import setting
from subspan.views import Table
from subspan.views.categories import category_table
from subspan.views.mixed import known_columns
from subspan.views.names import is_prose, names_labels
from subspan.views.vectors import vector_table

ZEROS_NOTE = "0 is a missing value"
_EDGE = 20
"""How many columns at either end of a table may be bookkeeping."""
_SET_ASIDE = {
    "dropped": ("dropped", None),
    "empty": ("empty columns skipped", None),
    "numbering": ("row numbers left out", None),
    "text": ("columns of text or dates are set aside", "categories"),
    "bookkeeping": ("columns that seem to hold no measurements are set aside", "keep"),
}
"""For each role, its note and, if the user is warned, the option that overrules it."""


def with_known_columns(options: Options, names: list[str]) -> Options:
    """The options, with the columns that the model took as categories or text named as such."""
    views = list(options.known.values())
    found = known_columns(names, [view for view in views if view.form == "table"]).items()
    categories = [names[at] for at, (_, role) in found if role == "categories"]
    texts = [name for view in views if view.form == "text" and (name := view.name.split(":")[-1]) in names]
    return replace(
        options, categories=(*options.categories, *categories), text_column=(*options.text_column, *texts)
    )


def row_contents(sheet: Sheet, options: Options) -> Contents:
    """The contents of a sheet whose index holds its ids."""
    roles, names, source = _roles(sheet, options), sheet.names, str(sheet.path)
    contents, ids = Contents(sheet.path, notes=sheet.notes), row_ids(sheet.cells)

    def having(*wanted: str) -> pd.DataFrame:
        return sheet.columns(np.flatnonzero(np.isin(roles, wanted)))

    if (numbers := having("number")).shape[1]:
        contents.tables[""] = _number_table(numbers, sheet, options)
    if (categories := having("category")).shape[1]:
        texts = pd.concat([as_text(cells) for _, cells in categories.items()], axis=1)
        for name, cells in texts.items():
            values = pd.Series(cells.dropna().unique(), dtype=object)
            plain = values.str.normalize("NFKC").str.casefold().str.rstrip(".")
            if len(alike := values[plain.duplicated(keep=False) & (plain.str.len() > 2)]):
                warn(f"In {source}, column {name!r} has categories that are nearly alike: {listed(alike)}.")
        contents.tables[":categories"] = replace(category_table(texts, source), ids=ids)
        sheet.notes.append(f"categories in {listed(categories.columns)}")
    for name, cells in having("vector").items():
        if (vectors := vector_table(cells, source)) is None:
            raise InputError(f"In {source}, column {name!r} holds vectors and other things.")
        contents.tables[f":{name}"] = replace(vectors, ids=ids)
        sheet.notes.append(f"vectors in column {name!r}")
    for name, cells in having("document").items():
        contents.tables[str(name)] = Table(as_text(cells).fillna("").to_numpy(object), ids, source=source)
        sheet.notes.append(f"text in column {name!r}")
    if (labels := having("label")).shape[1]:
        contents.labels = as_text(labels.iloc[:, 0])
        if options.label_column is None:
            warn(f"In {source}, {listed(labels.columns)} is taken for class labels, and is no feature.")
    contents.annotations = having("dropped", "label", "text", "bookkeeping")
    contents.annotations = contents.annotations.loc[:, ~contents.annotations.columns.duplicated()]
    for role, (what, option) in _SET_ASIDE.items():
        if own := [names[at] for at in np.flatnonzero(roles == role)]:
            sheet.notes.append(f"{what}: {listed(own)}")
            if option:
                warn(f"In {source}, {what}: {listed(own)}. To use one, give {setting(option, own[0])}.")
    _join_as_fitted(contents, options)
    return contents


def _roles(sheet: Sheet, options: Options) -> Array:
    """What each column is taken for."""
    names, kinds = pd.Index(sheet.names, dtype=object), sheet.kinds()
    roles, is_free = kinds.copy(), ~names.isin(options.spoken_for)
    if sheet.id_place is not None:
        roles[sheet.id_place], is_free[sheet.id_place] = "id", False
    roles[names.isin(sheet.aside) & is_free & (kinds == "number")] = "bookkeeping"
    # Asking for no labels is the way to use a column that is called like them.
    for at in np.flatnonzero(is_free & (options.label_column != "none")).tolist():
        if names_labels(name := names[at]) and not (name in "yY" and names.isin(["x", "X"]).any()):
            is_label = options.label_column is None and not holds_fractions(sheet.column(at), sheet.decimal)
            roles[at] = "label" if is_label else "bookkeeping"
    found = _bookkeeping(sheet, np.flatnonzero(is_free & (roles == "number")), roles, options)
    roles[list(found)] = list(found.values())
    stated = {
        "number": {*options.keep, *options.known_features},
        "category": options.categories,
        "document": options.text_column,
        "label": [options.label_column],
        "dropped": options.drop,
    }
    for role, own in stated.items():
        roles[names.isin(own) & (roles != "id") & ((role != "number") | (kinds != "vector"))] = role
    numbers = np.flatnonzero(roles == "number").tolist()
    if "text" in roles and all(is_free[at] and sheet.column(at).isna().all() for at in numbers):
        roles[numbers] = "empty"
    if not np.isin(roles, ("number", "vector", "document")).any() and not options.categories:
        _tell_texts(sheet, roles)
    return roles


def _tell_texts(sheet: Sheet, roles: Array) -> None:
    """With no numbers in the table, a lone column of sentences is text, and repeated words are categories."""
    places = np.flatnonzero(roles == "text").tolist()
    heads = {at: as_text(sheet.column(at).iloc[:1000]).dropna() for at in places}
    repeating = [at for at, cells in heads.items() if cells.nunique() <= max(0.5 * len(cells), 10)]
    repeating = [at for at in repeating if not headings.names_remarks(sheet.names[at])]
    sentences = {at: sheet.column(at).dropna().iloc[:20] for at in places}
    prose = [at for at in places if any(isinstance(cell, str) and is_prose(cell) for cell in sentences[at])]
    prose = prose if len(places) == 1 else [at for at in prose if at not in repeating or heads[at].is_unique]
    if len(prose) > 1 or (places and not prose and not repeating):
        names = [sheet.names[at] for at in prose or places]
        raise InputError(
            f"{sheet.path} has no numbers, and text in {listed(names)}. Say what to cluster, as in "
            f"{setting('text_column', names[0])} or {setting('categories', names[0])}."
        )
    roles[repeating], roles[prose] = "category", "document"


def _bookkeeping(sheet: Sheet, places: Array, roles: Array, options: Options) -> dict[int, str]:
    """Among the columns of numbers, those that count, identify or sum up the rows."""
    names = sheet.names
    stem = headings.series_stem(names)
    found = {}
    for at in dict.fromkeys([*places[:_EDGE].tolist(), *places[-_EDGE:].tolist()]):
        name, cells = names[at], sheet.column(at)
        is_whole, is_long = holds_whole(sheet, at), len(cells) > 9
        stands_out = stem is not None and not headings.is_numbered(name) and not options.known
        is_design = is_whole and headings.names_design(name)
        precedes_ids = at < (sheet.id_place or 0) <= min(3, len(names) // 2)
        if is_whole and (headings.names_row_numbers(name) or (is_long and is_counter(cells))):
            found[at] = "numbering"
        elif (
            (is_whole and (precedes_ids or _names_an_id(name, cells)))
            or (stands_out and (is_design or (is_long and not sheet.partial and cells.nunique() == 1)))
            or (name.lower() == "time" and is_long and cells.is_monotonic_increasing)
            or (headings.names_summary(name) and _sums_up_the_others(sheet, at, places))
        ):
            found[at] = "bookkeeping"
        elif (
            is_design and not options.known and cells.notna().any() and name.lower() not in ("sex", "gender")
        ):
            warn(f"In {sheet.path}, {name!r} is used as a feature. If not, give {setting('drop', name)}.")
    found |= {at: "bookkeeping" for at in places.tolist() if headings.names_leftovers(names[at])}
    rest = [at for at in places.tolist() if at not in found]
    if (roles == "vector").any() and len(rest) < 3 and all(holds_whole(sheet, at) for at in rest):
        found |= dict.fromkeys(rest, "bookkeeping")
    return found


def _names_an_id(name: str, cells: pd.Series) -> bool:
    """An index or a number that repeats may be a measurement, as a body mass index is."""
    if not (headings.names_other_id(name) or headings.names_samples(name) or headings.names_any_id(name)):
        return False
    return name.lower().endswith("id") or name.startswith("Metadata_") or (len(cells) > 9 and cells.is_unique)


def _sums_up_the_others(sheet: Sheet, place: int, places: Array) -> bool:
    others = [at for at in places.tolist() if not headings.names_summary(sheet.names[at])]
    values = numbers_and_text(sheet.cells.iloc[:9, [place, *others]], sheet.decimal)[0].T
    return len(others) > 1 and sums_up(values[0], values[1:])


def _number_table(cells: pd.DataFrame, sheet: Sheet, options: Options) -> Table:
    values, names = feature_values(cells, sheet), cells.columns
    if sheet.headed and not sheet.partial and len(values):
        suspects = np.flatnonzero(np.isnan(values[0]) & ~names.isin(options.spoken_for))
        if 0 < len(empty := suspects[np.isnan(values[:, suspects]).all(axis=0)]) < len(names):
            sheet.notes.append(f"empty columns skipped: {listed(names[empty])}")
            values, names = np.delete(values, empty, axis=1), names.delete(empty.tolist())
    has_gaps = options.zeros == "missing" if options.zeros else zeros_are_gaps(values)
    if has_gaps and (values == 0).any():
        values = np.where(values == 0, np.nan, values)
        sheet.notes.append(ZEROS_NOTE)
        if options.zeros is None:
            warn(
                f"{sheet.path} looks like intensities, so 0 is taken for a missing value. If it was "
                f"measured, give {setting('zeros', 'real')}."
            )
    return Table(values, row_ids(cells), unescape(names) if sheet.headed else None, str(sheet.path))


def _join_as_fitted(contents: Contents, options: Options) -> None:
    """A model may hold numbers and vectors side by side in one view."""
    tables = contents.tables
    for view in options.known.values():
        features = set(() if view.features is None or len(tables) < 2 else view.features)
        keys = [key for key, t in tables.items() if t.features is not None and features & set(t.features)]
        if len(keys) > 1:
            parts = [tables.pop(key) for key in keys]
            values, names = np.hstack([t.values[:] for t in parts]), np.hstack([t.features for t in parts])
            tables[""] = replace(parts[0], values=values, features=names)
