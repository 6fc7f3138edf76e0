"""Excel and OpenDocument workbooks."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook

from subspan.errors import InputError, listed
from subspan.io.dataset import chosen
from subspan.io.formats.text import parse
from subspan.io.limits import check_filled, check_size
from subspan.io.options import Options
from subspan.io.table.numbers import kind
from subspan.io.table.sheet import Sheet
from subspan.spelling import setting

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["']([A-Za-z]+)(\d+)["'][^>/]*>""")


def read_facts(path: Path, options: Options) -> Sheet:
    return read(path, options, as_text=True)


def read(path: Path, options: Options, as_text: bool = False) -> Sheet:
    """The sheet that `views` names, or else the only one with a table on it."""
    if zipfile.is_zipfile(path):
        _check_claims(path)
    with CalamineWorkbook.from_path(path) as book:
        names = chosen(options, book.sheet_names, path) or book.sheet_names
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        grids = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    filled = [name for name in names if grids[name]]
    tables = [name for name in filled if _count_numeric_rows(grids[name]) > 2] or filled or names[:1]
    if len(tables) > 1:
        raise InputError(
            f"{path} has tables on the sheets {listed(tables, 20)}. Choose one, as in "
            f"{setting('views', tables[0])}. For a view of each, give the file as a={path} and as b={path}, "
            "and a sheet for each of those names."
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_typed, row) for row in grids[tables[0]])
    has_fractions = any(isinstance(cell, float) and cell % 1 for row in grids[tables[0]] for cell in row)
    options = replace(options, sep=",", decimal=options.decimal or ("." if has_fractions else None))
    sheet = parse(lambda: io.StringIO(text.getvalue()), path, options, as_text)
    sheet.notes[0] = f"sheet {tables[0]!r}"
    return sheet


def _check_claims(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one cell in its far corner would cost gigabytes."""
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), path)
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as file:
                _check_repeats(file, path)
        for name in (name for name in archive.namelist() if "worksheets/" in name and name.endswith(".xml")):
            height, letters, n_cells = 0, set[bytes](), 0
            with archive.open(name) as file:
                rest = b""
                while chunk := file.read(2**22):
                    text, mark, rest = (rest + chunk).rpartition(b">")
                    if cells := _FILLED_CELL.findall(text + mark):
                        columns, rows = zip(*cells, strict=True)
                        height, n_cells = max(height, *map(int, set(rows))), n_cells + len(cells)
                        letters.update(columns)
            width = max(map(_column_number, letters), default=0)
            check_filled(height * width, n_cells, f"{height:,} rows and {width:,} columns", path)


def _check_repeats(file: IO[bytes], path: Path) -> None:
    """OpenDocument writes a run of like rows or cells once, with their number."""
    row = column = height = width = n_cells = 0
    is_filled = False
    for _, node in ElementTree.iterparse(file):
        tag, given = node.tag.rpartition("}")[2], {key.rpartition("}")[2]: text for key, text in node.items()}
        if tag.endswith("table-cell"):
            column += int(given.get("number-columns-repeated", 1))
            if "value-type" in given:
                is_filled, width, n_cells = True, max(width, column), n_cells + 1
        elif tag == "table-row":
            row += int(given.get("number-rows-repeated", 1))
            height, column, is_filled = max(height, row * is_filled), 0, False
            node.clear()
        elif tag == "table":
            row = 0
    check_filled(height * width, n_cells, f"{height:,} rows and {width:,} columns", path)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[::-1]))


def _count_numeric_rows(grid: list[list[Any]]) -> int:
    return sum(any(kind(str(cell)) == "number" for cell in row) for row in grid[:200])


def _as_typed(cell: Any) -> Any:
    """A workbook stores the id 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
