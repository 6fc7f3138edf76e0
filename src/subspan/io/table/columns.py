"""Telling a sheet's labels, text and dropped columns from its features."""

import numpy as np
import pandas as pd

from subspan.errors import listed, warn
from subspan.io.dataset import Contents
from subspan.io.names import names_design, names_features, names_labels, unescape
from subspan.io.options import Options
from subspan.io.table.header import is_prose
from subspan.io.table.ids import holds_fractions, take_ids
from subspan.io.table.sheet import Sheet, as_text, feature_values, row_ids
from subspan.views import Table


def set_aside(sheet: Sheet, options: Options) -> Contents:
    """Take everything but the features out of the sheet."""
    contents = Contents(sheet.path, notes=sheet.notes, is_sheet=True)
    contents.annotations = sheet.pop([at for at, name in enumerate(sheet.names) if name in options.drop])
    if not contents.annotations.columns.empty:
        sheet.notes.append(f"dropped {listed(contents.annotations.columns)}")
    if classes := _label_columns(sheet, options):
        taken = sheet.pop(classes)
        contents.labels = as_text(taken.iloc[:, 0])
        contents.annotations = pd.concat([contents.annotations, taken], axis=1)
        if options.label_column is None:
            warn(f"In {sheet.path}, {listed(taken.columns)} is taken for class labels, and is no feature.")
    design = [at for at, name in enumerate(sheet.names) if names_design(name) and not options.known]
    if coded := [name for name, cells in sheet.cells.iloc[:, design].items() if cells.dtype.kind in "iu"]:
        warn(
            f"In {sheet.path}, {listed(coded)} is used as a feature. If it is none, leave it out with --drop."
        )
    texts = [at for at, name in enumerate(sheet.names) if name in options.text_column]
    if (
        len(sheet.names) == 1
        and not sheet.unread
        and any(is_prose(str(cell)) for cell in sheet.cells.iloc[:20, 0])
    ):
        texts = [0]
    for name, column in sheet.pop(texts).items():
        documents = as_text(column).fillna("").to_numpy(object)
        contents.tables[str(name)] = Table(documents, row_ids(sheet), source=str(sheet.path))
        sheet.notes.append(f"text in column {name!r}")
    return contents


def _label_columns(sheet: Sheet, options: Options) -> list[int]:
    if options.label_column is not None:
        return [at for at, name in enumerate(sheet.names) if name == options.label_column]
    if names_features(sheet.cells.index.name or ""):
        return []
    features = {*options.known_features, *(("y", "Y") if {"x", "X"} & set(sheet.names) else ())}
    named = [at for at, name in enumerate(sheet.names) if names_labels(name) and name not in features]
    return [at for at in named if not holds_fractions(sheet.cells.iloc[:, at], sheet.decimal)]


def sheet_contents(sheet: Sheet, options: Options) -> Contents:
    take_ids(sheet, options)
    if options.samples_in != "columns":
        return _contents(sheet, options)
    sheet.notes.append("samples in columns")
    return turned_contents(sheet, options)


def turned_contents(sheet: Sheet, options: Options) -> Contents:
    """The contents of a sheet whose samples are its columns. Labels and what is dropped may then be rows."""
    dropped = sheet.pop([at for at, name in enumerate(sheet.names) if name in options.drop]).columns
    has_row_names = row_ids(sheet) is not None
    cells = sheet.cells.T
    cells.index = unescape(sheet.names) if sheet.headed else pd.RangeIndex(len(cells))
    cells.columns = cells.columns if has_row_names else [str(at + 1) for at in range(cells.shape[1])]
    contents = _contents(Sheet(sheet.path, cells, has_row_names, sheet.decimal, sheet.notes), options)
    contents.annotations = contents.annotations.assign(**dict.fromkeys(dropped, np.nan))
    contents.is_sheet = False
    return contents


def _contents(sheet: Sheet, options: Options) -> Contents:
    contents = set_aside(sheet, options)
    if sheet.names:
        features = unescape(sheet.names) if sheet.headed else None
        table = Table(feature_values(sheet), row_ids(sheet), features, str(sheet.path))
        contents.tables = {"": table, **contents.tables}
    return contents
