"""Tables in text files and workbooks, as sheets of cells."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from subspan.errors import InputError, listed
from subspan.io.dataset import chosen
from subspan.io.limits import check_size
from subspan.io.names import names_ids
from subspan.io.options import Options
from subspan.io.table.header import Layout, find_layout, is_comment, quoting, split_lines
from subspan.io.table.numbers import MISSING, kind
from subspan.io.table.sheet import Sheet

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_HEAD_LINES, _HEAD_CHARACTERS = 200, 2**18


def open_text(path: Path, options: Options) -> TextIO:
    return COMPRESSED.get(path.suffix.lower(), open)(path, "rt", encoding=options.text_encoding)


def read_delimited(path: Path, options: Options, as_text: bool = False) -> Sheet:
    """The file's cells; `as_text` keeps all of them as typed, and not only those that may be ids."""
    return _parse(lambda: open_text(path, options), path, options, as_text)


def read_workbook(path: Path, options: Options, as_text: bool = False) -> Sheet:
    """The sheet that `--views` names, or else the only one with a table on it."""
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), path)
    with CalamineWorkbook.from_path(path) as book:
        names = chosen(options, book.sheet_names, path) or book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        grids = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    filled = [name for name in names if grids[name]]
    tables = [name for name in filled if _count_numeric_rows(grids[name]) > 2] or filled or names[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on the sheets {listed(tables, 20)}. Choose one with --views SHEET, or make "
            f"each a view: a={path} b={path} --views a={tables[0]} --views b={tables[1]}"
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_typed, row) for row in grids[tables[0]])
    has_fractions = any(isinstance(cell, float) and cell % 1 for row in grids[tables[0]] for cell in row)
    options = replace(options, sep=",", decimal=options.decimal or ("." if has_fractions else None))
    sheet = _parse(lambda: io.StringIO(text.getvalue()), path, options, as_text)
    sheet.notes[0] = f"sheet {tables[0]!r}"
    return sheet


def _count_numeric_rows(grid: list[list[Any]]) -> int:
    return sum(any(kind(str(cell)) == "number" for cell in row) for row in grid[:_HEAD_LINES])


def _as_typed(cell: Any) -> Any:
    """A workbook stores the id 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _head(file: TextIO, skip_rows: int) -> list[str]:
    """Enough lines to judge the layout by: fewer when they are long."""
    lines, size, n_counted = list(islice(file, skip_rows)), 0, 0
    for line in file:
        lines.append(line)
        size, n_counted = size + len(line), n_counted + (line[0] not in "#!\n")
        if n_counted >= _HEAD_LINES or (size > _HEAD_CHARACTERS and n_counted > 20 and len(line) > 1000):
            break
    return lines


def _parse(opened: Callable[[], TextIO], path: Path, options: Options, as_text: bool) -> Sheet:
    with opened() as file:
        head = _head(file, options.skip_rows or 0)
    if any("\0" in line for line in head):
        raise UnicodeDecodeError(options.encoding or "utf-8", b"", 0, 0, "a NUL character")
    layout = find_layout(head, path, options)
    names = layout.names or [str(number + 1) for number in range(layout.width)]
    names = ["", *names[1:]] if names[0] in ("Unnamed: 0", "...1") else names
    typed = {options.id_column, options.label_column, *options.text_column, *options.drop}
    # pandas may take what a converter returns for a missing value, so these cells are collected beside it.
    kept_as_text: dict[int, list[str]] = {
        at: []
        for at, name in enumerate(names)
        if as_text or not any(names[: min(at, 9)]) or name in typed or str(at + 1) in typed or names_ids(name)
    }
    with opened() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        list(islice(file, layout.start))
        try:
            frame = pd.read_csv(
                file,
                sep=r"\s+" if layout.sep == " " else layout.sep,
                quoting=quoting(layout.sep),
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
    return Sheet(path, frame, layout.names is not None, layout.decimal, layout.notes())


def _count_separators(opened: Callable[[], TextIO], layout: Layout) -> int:
    with opened() as file:
        list(islice(file, layout.start))
        chunks = iter(lambda: file.read(2**18).encode(), b"")
        return sum(
            int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(layout.sep))) for chunk in chunks
        )


def _refuse_uneven_rows(opened: Callable[[], TextIO], layout: Layout, path: Path) -> None:
    with opened() as file:
        rows = split_lines(islice(file, layout.start, None), layout.sep)
        for row in rows:
            is_short = len(row) < layout.width and "".join(row).strip() and not is_comment(row)
            if is_short or len(row) > layout.width:
                raise InputError(
                    f"In {path}, line {layout.start + rows.line_num} has {len(row):,} field(s), but the "
                    f"table has {layout.width:,}. If the file is whole, see --sep and --skip-rows."
                )
