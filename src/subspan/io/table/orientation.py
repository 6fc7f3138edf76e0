"""Whether a table's samples are its rows or its columns. Where the evidence is mixed, the user is asked."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import InputError, listed
from subspan.io.dataset import Contents
from subspan.io.joining import loosely
from subspan.io.names import is_counter
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.columns import row_contents, with_known_columns
from subspan.io.table.ids import find_id_column, id_texts, take_ids, tidy
from subspan.io.table.long import long_contents
from subspan.io.table.sheet import Sheet, numbers_and_text
from subspan.io.table.turned import feature_names, sample_columns, turned_contents
from subspan.spelling import setting
from subspan.views.names import names_labels

Axes = tuple[pd.Index, pd.Index]
"""A file's row names, and its column names if those could be the samples."""
_NO_NAMES = pd.Index([], dtype=object)


def settled(files: Sequence[Contents | Sheet], options: list[Options]) -> list[Contents]:
    """The contents of each file. Sheets are read the way that they and the other files show."""
    options = [
        with_known_columns(own, file.names) if isinstance(file, Sheet) else own
        for file, own in zip(files, options, strict=True)
    ]
    files = [_prepared(file, own) for file, own in zip(files, options, strict=True)]
    axes = [_axes(file, own) for file, own in zip(files, options, strict=True)] if len(files) > 1 else []
    contents = []
    for at, (file, own) in enumerate(zip(files, options, strict=True)):
        if isinstance(file, Sheet):
            reason = ""
            if file.turned is None:
                file.turned, reason = _decide(file, axes[at : at + 1], axes[:at] + axes[at + 1 :], own)
            if not file.turned:
                take_ids(file)
            file.notes.append(f"samples in {'columns' if file.turned else 'rows'}{reason}")
            file = (turned_contents if file.turned else row_contents)(file, own)
        contents.append(file)
    return contents


def _prepared(file: Contents | Sheet, options: Options) -> Contents | Sheet:
    if not isinstance(file, Sheet):
        return file
    tidy(file, options)
    if options.samples_in:
        file.turned = options.samples_in == "columns"
    if not file.turned and (long := long_contents(file, options)):
        return long
    file.id_place = find_id_column(file, options)
    if file.turned is None and not _could_turn(file, options):
        file.turned = False
    return file


def _could_turn(sheet: Sheet, options: Options) -> bool:
    if {options.label_column, *options.text_column, *options.categories} & set(sheet.names):
        return False
    kinds = sheet.kinds()
    if np.count_nonzero(kinds == "number") < 2 or "vector" in kinds:
        return False
    return sheet.id_place is not None or (sheet.headed and headings.describes(sheet.names[0]))


def _axes(file: Contents | Sheet, options: Options) -> Axes:
    if not isinstance(file, Sheet):
        return next(
            (pd.Index(t.ids) for t in file.tables.values() if t.ids is not None), _NO_NAMES
        ), _NO_NAMES
    rows = _NO_NAMES if file.id_place is None else id_texts(file.column(file.id_place))
    may_turn = file.turned is not False and file.headed
    columns = pd.Index(list(sample_columns(file, options).values()) if may_turn else [], dtype=object)
    return (columns, _NO_NAMES) if file.turned else (rows, columns)


def _shared(names: pd.Index, others: list[pd.Index]) -> float:
    """The largest share of names that another axis has too, of the shorter of the two."""
    shares = (names.isin(other).sum() / max(1, min(len(names), len(other))) for other in others if len(other))
    return float(max(shares, default=0))


def _decide(sheet: Sheet, own: list[Axes], others: list[Axes], options: Options) -> tuple[bool, str]:
    """Whether the samples are the columns, and how that is known."""
    if (turned := _by_the_model(sheet, options)) is not None:
        return turned, ", by the model's features"
    corner = "" if sheet.id_place is None or not sheet.headed else sheet.names[sheet.id_place]
    rows = _some_row_names(sheet)
    columns = [name for at, name in enumerate(sheet.names) if at != sheet.id_place and sheet.headed]
    signs, is_sure = _signs_of_columns(sheet, corner, rows, columns)
    against = _sign_of_rows(corner, rows, columns)
    by_rows, by_columns = _overlaps(sheet, own[0], others, corner, bool(signs)) if others else (0, 0)
    if by_columns > 5 * by_rows and (signs or not against):
        return True, ", by the ids that the tables share"
    if by_rows > 5 * by_columns and not is_sure:
        return False, ", by the ids that the tables share"
    if by_rows > 5 * by_columns:
        against = "shares its row names with another table"
    elif by_columns and not (by_rows and corner):
        signs.append("shares its column names with another table")
    if is_sure and not against:
        return True, f", as it {signs[0]}"
    if not signs:
        assumed = f" (assumed; if not, give {setting('samples_in', 'columns')})"
        return False, "" if against or corner else assumed
    raise InputError(
        f"{sheet.path} {signs[0]}{f', but {against}' if against else ''}, so its samples may be its rows "
        f"({listed(rows, 2)}) or its columns ({listed(columns[-2:])}). Say which, with "
        f"{setting('samples_in', 'rows')} or {setting('samples_in', 'columns')}."
    )


def _by_the_model(sheet: Sheet, options: Options) -> bool | None:
    known = [pd.Index(list(options.known_features), dtype=object)]
    in_columns = _shared(pd.Index(sheet.names), known)
    if not options.known_features or in_columns > 0.5:
        return False if in_columns else None
    samples = list(sample_columns(sheet, options))
    features = feature_names(sheet, samples) if samples else None
    in_rows = 0 if features is None else _shared(features, known)
    return None if in_rows == in_columns else in_rows > in_columns


def _some_row_names(sheet: Sheet) -> list[str]:
    """The first and the last, and some of those between, as genes are often sorted."""
    if sheet.id_place is None:
        return []
    at = np.arange(len(sheet.cells))
    is_taken = (at < 200) | (at % (len(at) // 500 + 1) == 0) | (at >= len(at) - 9)
    return id_texts(sheet.column(sheet.id_place)[is_taken]).tolist()


def _signs_of_columns(
    sheet: Sheet, corner: str, rows: list[str], columns: list[str]
) -> tuple[list[str], bool]:
    """What suggests that the samples are the columns, and whether that is enough if nothing is against.

    A faint sign weighs 1 and a clear one 2. It takes 3 to turn a table unasked.
    """
    samples = [name for name in columns[-200:] if not headings.describes(name)]
    are_numbered = 2 * sum(map(headings.is_numbered, samples)) > len(samples)
    kinds = np.delete(sheet.kinds(), [] if sheet.id_place is None else sheet.id_place)
    leading = dict(zip(columns[:12], kinds, strict=False))
    annotations = [
        name for name, kind in leading.items() if headings.only_features_have(name, kind == "text")
    ]
    annotations = annotations if are_numbered or "text" in leading.values() else []
    by_heading = 2 + are_numbered if headings.names_features(corner) else 0
    if headings.names_variables(corner) and are_numbered and not headings.are_dimensions(samples):
        by_heading = 2
    likeness = headings.like_samples(samples)
    weights = {
        f"calls its rows {corner!r}": by_heading,
        f"has the column {listed(annotations, 1)}": min(3, 2 * len(annotations)),
        "has row names like those of features": headings.like_features(rows),
        "has column names like those of samples": likeness and max(likeness, 2 * _are_words(rows)),
        "has rows for unassigned reads": 2 * any(map(headings.names_leftovers, rows[:9] + rows[-9:])),
        "has whole columns missing": not corner and _lacks_columns(sheet),
    }
    total = sum(weights.values())
    total += total > 1 and are_numbered and sum(map(headings.describes, leading)) > 1
    # Where the rows have labels, a heading or mere numbers, faint signs are not worth a question.
    has_labels = any(map(names_labels, columns[:20] + columns[-20:]))
    ignored = 2 if has_labels else int(bool(corner) or (bool(rows) and is_counter(rows[:200])))
    return [sign for sign, weight in weights.items() if weight and total > ignored], total > 2


def _are_words(names: list[str]) -> bool:
    """Whether these are many different words, and no series of ids."""
    return len({name[:4] for name in names if name[:3].isalpha()}) > max(9, len(names) / 4)


def _lacks_columns(sheet: Sheet) -> bool:
    if len(sheet.cells) < 10 or sheet.cells.iloc[:10].isna().all().sum() < 3:
        return False
    gaps = np.isnan(numbers_and_text(sheet.cells.iloc[:1000], sheet.decimal)[0])
    return bool(gaps.all(axis=0).sum() > 3 and not gaps.all(axis=1).any())


def _sign_of_rows(corner: str, rows: list[str], columns: list[str]) -> str:
    if headings.names_samples(corner):
        return f"calls its rows {corner!r}"
    if headings.like_samples(rows):
        return "has row names like those of samples"
    if headings.like_features(columns) or headings.are_dimensions(columns):
        return "has column names like those of features"
    return ""


def _overlaps(
    sheet: Sheet, own: Axes, others: list[Axes], corner: str, may_turn: bool
) -> tuple[float, float]:
    """How far the other files share the row names and the column names."""
    (rows, columns), axes = own, [axis for pair in others for axis in pair]
    by_rows, by_columns = _shared(rows, axes), _shared(columns, axes)
    if not by_rows and not by_columns:
        loose = [loosely(axis) for axis in axes]
        by_rows, by_columns = _shared(loosely(rows), loose), _shared(loosely(columns), loose)
    # Two tables can share names like V1, V2 without meaning the same things.
    if headings.generic_prefix(columns) is not None and not may_turn:
        by_columns = 0
    if by_columns and headings.generic_prefix(rows) and not headings.names_samples(corner):
        return 0, by_columns
    twins = [their_rows for their_rows, their_columns in others if _shared(columns, [their_columns])]
    if by_columns and not by_rows and not may_turn and (alike := _alike(rows, twins)) is not None:
        raise InputError(
            f"{sheet.path} shares its column names with another table, and none of its row names: it has "
            f"{rows[0]!r} where the other has {alike[0]!r}. If those are samples, write their ids alike, so "
            f"that the tables can be linked; if they are features, give {setting('samples_in', 'columns')}."
        )
    return by_rows, by_columns


def _alike(names: pd.Index, others: list[pd.Index]) -> Any:
    """An axis whose names look like these: the same but for their digits, or parts of each other."""
    for other in others:
        ours, theirs = ([str(name).lower() for name in axis[:200]] for axis in (names, other))
        forms = {re.sub(r"\d+", "0", name) for name in theirs}
        found = [re.sub(r"\d+", "0", a) in forms or any(a in b or b in a for b in theirs) for a in ours]
        if found and np.mean(found) > 0.8:
            return other
    return None
