"""Delimited text, as a sheet of cells."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from subspan.errors import InputError
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.header import Layout, find_layout, is_comment, split_lines
from subspan.io.table.numbers import MISSING
from subspan.io.table.sheet import Sheet
from subspan.spelling import setting

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_LINES, _HEAD_CHARACTERS = 200, 2**18


def open_text(path: Path, options: Options) -> TextIO:
    return COMPRESSED.get(path.suffix.lower(), open)(path, "rt", encoding=options.text_encoding)


def read(path: Path, options: Options) -> Sheet:
    return parse(lambda: open_text(path, options), path, options, as_text=False)


def read_facts(path: Path, options: Options) -> Sheet:
    return parse(lambda: open_text(path, options), path, options, as_text=True)


def _head(file: TextIO, skip_rows: int) -> list[str]:
    """Enough lines to judge the layout by: fewer when they are long."""
    lines, size, n_counted = list(islice(file, skip_rows)), 0, 0
    for line in file:
        lines.append(line)
        size, n_counted = size + len(line), n_counted + (line[0] not in "#!\n")
        if n_counted >= _HEAD_LINES or (size > _HEAD_CHARACTERS and n_counted > 20 and len(line) > 1000):
            break
    return lines


def parse(opened: Callable[[], TextIO], path: Path, options: Options, as_text: bool) -> Sheet:
    """The cells. `as_text` keeps all of them as typed, and not only those that may be ids."""
    with opened() as file:
        head = _head(file, options.skip_rows or 0)
    if any("\0" in line for line in head):
        raise UnicodeDecodeError(options.encoding or "utf-8", b"", 0, 0, "a NUL character")
    layout = find_layout(head, path, options)
    names = layout.names or [str(number + 1) for number in range(layout.width)]
    names = ["", *names[1:]] if names[0] in ("Unnamed: 0", "...1") else names
    typed = {
        options.id_column,
        options.label_column,
        *options.text_column,
        *options.drop,
        *options.categories,
    }
    # pandas may take what a converter returns for a missing value, so these cells are collected beside it.
    kept_as_text: dict[int, list[str]] = {
        at: []
        for at, name in enumerate(names)
        if as_text or name in typed or str(at + 1) in typed or _may_hold_ids(names, at)
    }
    with opened() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        list(islice(file, layout.start))
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.sep == " " else layout.sep,
                quoting=layout.quoting,
                decimal=layout.decimal or ".",
                skipinitialspace=True,
                header=None,
                names=range(layout.width),
                index_col=False,
                keep_default_na=False,
                na_values=list(MISSING),
                skip_blank_lines=layout.width > 1,
                converters={at: cells.append for at, cells in kept_as_text.items()},
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            _refuse_uneven_rows(opened, layout, path)
            raise InputError(f"In {path}, a quotation mark is never closed ({error}).") from error
    for at, cells in kept_as_text.items():
        frame.isetitem(at, pd.Series(list(map(str.strip, cells)), dtype=object))  # type: ignore[arg-type]
    last = frame.iloc[:, -1]
    if layout.width == 1:
        # In a lone column a blank line is a missing value, except at the end of the file.
        frame = frame.iloc[: np.flatnonzero(last.to_numpy() != "").max(initial=-1) + 1]
    # pandas pads a short row with gaps, which would hide a file that was cut short.
    elif (last.isna() | (last == "")).any() and _count_separators(opened, layout) != frame.size - len(frame):
        _refuse_uneven_rows(opened, layout, path)
    frame.columns = pd.Index(names, dtype=object)
    return _as_stated(
        Sheet(path, frame, layout.names is not None, layout.decimal, layout.notes()), layout.above
    )


def _may_hold_ids(names: list[str], place: int) -> bool:
    is_first = place < 9 and all(map(headings.names_row_numbers, names[:place]))
    return is_first or headings.names_ids(names[place]) or names[place].endswith(("id", "ID", "Id"))


def _as_stated(sheet: Sheet, above: list[list[str]]) -> Sheet:
    """Follow a line of sizes above the table, as word vectors and GCT have.

    It counts the rows and the columns of data and, if it goes on, the columns and the rows of annotations.
    """
    stated = [cell for cell in above[-1] if cell] if above else []
    if len(stated) not in (2, 4) or not all(map(str.isdecimal, stated)):
        return sheet
    is_gct = len(above) == 2 and above[0][0].startswith("#1.")
    n_rows, n_columns, n_beside, n_above = [*map(int, stated), int(is_gct), 0][:4]
    if 1 + n_beside + n_columns != len(sheet.names):
        return sheet
    if len(sheet.cells) != n_above + n_rows:
        raise InputError(
            f"{sheet.path} says that it has {n_rows:,} rows, but has {len(sheet.cells) - n_above:,}."
        )
    if n_beside or n_above:
        sheet.notes.append(f"{n_beside} column(s) and {n_above} row(s) of annotations left out")
    sheet.cells = sheet.cells.iloc[n_above:, [0, *range(1 + n_beside, len(sheet.names))]].reset_index(
        drop=True
    )
    sheet.id_place, sheet.turned = 0, is_gct
    return sheet


def _count_separators(opened: Callable[[], TextIO], layout: Layout) -> int:
    with opened() as file:
        list(islice(file, layout.start))
        chunks = iter(lambda: file.read(2**18).encode(), b"")
        return sum(
            int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(layout.sep))) for chunk in chunks
        )


def _refuse_uneven_rows(opened: Callable[[], TextIO], layout: Layout, path: Path) -> None:
    with opened() as file:
        rows = split_lines(islice(file, layout.start, None), layout.sep, layout.quoting)
        for row in rows:
            is_short = len(row) < layout.width and "".join(row).strip() and not is_comment(row)
            if is_short or len(row) > layout.width:
                raise InputError(
                    f"In {path}, line {layout.start + rows.line_num} has {len(row):,} field(s), but the "
                    f"table has {layout.width:,}. If the file is whole, see {setting('sep')} and "
                    f"{setting('skip_rows')}."
                )
