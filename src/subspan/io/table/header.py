"""Where the table in a text file starts and how it is written, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from subspan.errors import InputError
from subspan.io.names import is_counter
from subspan.io.options import Options
from subspan.io.table.headings import names_ids
from subspan.io.table.numbers import decimal_marks, is_vector, kind, name_the_decimal_mark, parse
from subspan.views.names import is_prose, names_labels

NO_SEPARATOR = "\x1f"
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_COLUMNS_JUDGED = 40
_REMARK = re.compile(r"![A-Za-z]\w+|```\w*|[-+=:|]*[-=]{3}[-+=:|]*|\(\d+ rows?( affected)?\)")
"""Lines of metadata, code fences, rules under a header, and a database's count of rows."""
Row = list[str]


@dataclass(frozen=True)
class Layout:
    sep: str
    decimal: str | None
    """None if no cell showed which it is."""
    skipped: int
    """Lines above the table."""
    start: int
    """Lines above the first row of data."""
    names: Row | None
    width: int
    quoting: Any
    above: list[Row]
    """The rows above the table."""

    def notes(self) -> list[str]:
        notes = {
            f"separated by {_SEPARATORS.get(self.sep, repr(self.sep))}": self.sep != NO_SEPARATOR,
            "decimal commas": self.decimal == ",",
            f"{self.skipped} line(s) above the table skipped": self.skipped,
            "no header": self.names is None,
        }
        return [note for note, holds in notes.items() if holds]


def _quoting(lines: list[str], sep: str) -> Any:
    """Between spaces, a quotation mark is a word like any other unless whole cells are quoted."""
    is_bare = sep == " " and not any(re.search(r'(^|\s)"[^"]+"(\s|$)', line) for line in lines[:5])
    return csv.QUOTE_NONE if sep == NO_SEPARATOR or is_bare else csv.QUOTE_MINIMAL


def split_lines(lines: Iterable[str], sep: str, quoting: Any) -> Any:
    """A `csv.reader` that cuts as pandas will."""
    csv.field_size_limit(2**31 - 1)
    lines = (line.replace("\t", " ").strip() for line in lines) if sep == " " else lines
    return csv.reader(lines, delimiter=sep, skipinitialspace=True, quoting=quoting)


def is_comment(row: Row) -> bool:
    """A remark, or a row that starts with # and, unlike a sample called #1, goes on without a number."""
    if row[0].startswith("#"):
        return not any(kind(cell) == "number" for cell in row[1:_COLUMNS_JUDGED])
    return bool(_REMARK.fullmatch(row[0]))


def find_layout(lines: list[str], path: Path, options: Options) -> Layout:
    stated = re.fullmatch(r"sep=(.)\s*", lines[0]) if lines else None
    offset = options.skip_rows or int(bool(stated))
    lines = lines[offset:]
    sep = options.sep or (stated[1] if stated else _separator(lines, path))
    rows, ends = _rows(lines, sep)
    if not rows:
        raise InputError(f"{path} is empty.")
    width = _usual_width(rows)[0]
    first = 0 if options.skip_rows is not None else _first_row(rows, width, sep)
    first += 0 if options.skip_rows is not None else _rows_of_groups(rows[first : first + 8], width)
    top = _uncommented(rows[first], width)
    body = [row for row in rows[first + 1 :] if len(row) == width and not is_comment(row)]
    headed = _is_header(top, body, width) if options.header is None else options.header
    if headed and len(top) > width and not any(top[width:]):
        top = top[:width]
    elif headed and len(top) < width and not any(row[-1] for row in body):
        top = [*top, ""]
    names = [""] * (len(top) == width - 1) + top if headed else None
    decimal = options.decimal or _decimal(body if headed else [top, *body], sep, path)
    skipped, after = (offset + line for line in ends[first])
    start, width = after if headed else skipped, len(names) if names else width
    return Layout(sep, decimal, skipped, start, names, width, _quoting(lines, sep), rows[:first])


def _rows(lines: list[str], sep: str) -> tuple[list[Row], list[tuple[int, int]]]:
    """The rows that hold anything, and the lines that each spans."""
    reader = split_lines(lines, sep, _quoting(lines, sep))
    rows, spans, start = [], [], 0
    for row in reader:
        if any(row := list(map(str.strip, row))):
            rows.append(row)
            spans.append((start, reader.line_num))
        start = reader.line_num
    return rows, spans


def _later(rows: list[Row]) -> list[Row]:
    """The second half of the rows, where titles and headers are over."""
    rows = [row for row in rows if not is_comment(row)] or rows
    return rows[len(rows) // 2 :]


def _usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of fields, and its share."""
    widths, anywhere = Counter(map(len, _later(rows))), Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], anywhere[width], width))
    return width, widths[width] / widths.total()


def _separator(lines: list[str], path: Path) -> str:
    """Of the marks that cut the rows evenly, the one that leaves the most numbers."""
    is_csv, merit = ".csv" in path.name.lower(), {}
    for sep in _SEPARATORS:
        if sep == " " and "\t" in merit:
            continue
        if not any(sep in line for line in lines) or not (rows := _rows(lines, sep)[0]):
            continue
        width, share = _usual_width(rows)
        cells = [cell for row in _later(rows)[-20:] for cell in row[:_COLUMNS_JUDGED]]
        numeric = sum(kind(cell) != "text" for cell in cells) / len(cells)
        # Commas and spaces that lie within this mark's numbers or vectors separate nothing.
        has_commas = sep in "\t;" and any("," in cell and kind(cell) == "number" for cell in cells)
        is_whole = has_commas or any(map(is_vector, rows[-1][:_COLUMNS_JUDGED]))
        if sep != " " and len(rows[0]) == width > 1 and is_whole:
            return sep
        # Without numbers, commas and spaces are more likely to be those of sentences.
        is_even = share > 0.8 and sep != " " and (is_csv or sep == "\t" or not is_prose(" ".join(rows[0])))
        if width > 1 + (sep == " " and is_csv) and (numeric > 0.3 or is_even):
            merit[sep] = numeric * share
    return max(merit, key=merit.__getitem__, default="," if is_csv else NO_SEPARATOR)


def _uncommented(row: Row, width: int) -> Row:
    """A header without the # that `numpy.savetxt` puts before it."""
    return row[1:] if row[0] == "#" and len(row) > width else [row[0].removeprefix("# "), *row[1:]]


def _first_row(rows: list[Row], width: int, sep: str) -> int:
    """The header or, without one, the first row of data. Titles and comments leave most columns empty."""
    table = [row for row in rows if len(row) == width and not is_comment(row)]
    later = table[len(table) // 2 :]
    used = [at for at in range(min(width, 1000)) if any(row[at] for row in later)]
    wanted = 0.75 * max(len(used) - 1, 1)
    data = None
    for at, row in enumerate(rows):
        below = [other for other in rows[at + 1 :] if len(other) == width and not is_comment(other)]
        if _REMARK.fullmatch(row[0]):
            continue
        if is_comment(row) or len(row) == width - 1:
            # These look like a title, and are the header only if the data follows at once.
            row = _uncommented(row, width)
            if not below or below[0] is not rows[at + 1] or _is_header(below[0], below[1:], width, False):
                continue
        cells = row[:1000] if len(row) < width or len(used) < 2 else row[used[0] + 1 : 1000]
        if width - 1 <= len(row) <= width + 1 and sum(map(bool, cells)) >= wanted:
            return at if data is None or _is_header(row, below, width) else data
        if data is None and len(row) == width and all(kind(cell) != "text" for cell in cells):
            data = at
    return data or 0


def _rows_of_groups(rows: list[Row], width: int) -> int:
    """How many rows of classes and the like stand above the row that gives each column its own name."""
    if len(set(rows[0])) > len(rows[0]) / 2 or not any(kind(cell) == "number" for cell in rows[-1]):
        return 0
    for at, row in enumerate(rows[:-1]):
        if len(row) == width == len(set(row)) and all(kind(cell) == "text" for cell in row[1:]):
            return at
    return 0


def _is_header(top: Row, body: list[Row], width: int, if_unsure: bool = True) -> bool:
    if len(top) != width:
        return True
    top, body = top[:_COLUMNS_JUDGED], body[:20]
    if not body:
        return all(kind(cell) != "number" for cell in top) and not any(map(is_prose, top))
    own = (cell for cell in top if all(cell not in row for row in body))
    if any(names_ids(cell) or names_labels(cell) for cell in own) and not _is_word_vector(top):
        return True
    if any(map(is_vector, body[0][:_COLUMNS_JUDGED])):
        return not any(map(is_vector, top))
    columns = [[row[at] for row in body] for at in range(len(top))]
    kinds = [Counter(map(kind, column)) for column in columns]
    numeric = [at for at, count in enumerate(kinds) if count["number"] > count["text"]]
    if not numeric:
        recurs = any(cell in column for cell, column in zip(top, columns, strict=True) if cell)
        return if_unsure and not recurs and not any(map(is_prose, top))
    cells = [top[at] for at in numeric if top[at]]
    fractions = sum(map(_is_fraction, cells))
    if any(kind(cell) == "text" for cell in cells):
        return fractions <= len(cells) / 2 or _rises(cells[1:])
    return (
        _rises(cells) and not _rises(body[0][1:_COLUMNS_JUDGED])
        if fractions
        else _are_whole_names(top, columns, numeric)
    )


def _is_word_vector(row: Row) -> bool:
    """Whether a first word such as "name" is followed by signed fractions, which no header has."""
    return all(map(_is_fraction, row[1:])) and any(cell[0] == "-" for cell in row[1:]) and not _rises(row[1:])


def _are_whole_names(top: Row, columns: list[Row], numeric: list[int]) -> bool:
    """Whether whole numbers in the first row are column numbers or sample numbers, and not data."""
    cells, below = [top[at] for at in numeric if top[at]], [cell for at in numeric for cell in columns[at]]
    if not any(top) or len(set(cells)) < len(cells):
        return False
    if not top[0] or (len(cells) > 1 and is_counter(cells) and (len(cells) > 5 or set(below) - set(cells))):
        return True
    unlike_ids = (
        bool(cells) and not re.search(r"\d", top[0]) and all(re.search(r"\d", cell) for cell in columns[0])
    )
    above_fractions = len(cells) > 2 and sum(map(_is_fraction, below)) > 0.9 * len(below)
    return (
        unlike_ids or above_fractions or (_rises(cells) and not _rises([column[0] for column in columns[1:]]))
    )


def _is_fraction(cell: str) -> bool:
    return kind(cell) == "number" and ("." in cell or "," in cell)


def _rises(cells: Row) -> bool:
    numbers = [parse(cell.replace(",", "."), None) or 0 for cell in cells]
    return len(numbers) > 9 and all(a < b for a, b in pairwise(numbers))


def _decimal(body: list[Row], sep: str, path: Path) -> str | None:
    cells = [cell for row in body for cell in row[len(row) > 1 : 10 * _COLUMNS_JUDGED]]
    votes, doubtful = decimal_marks(cells[:5000])
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful and ("," in doubtful or sep == ";"):
        raise InputError(
            f"In {path}, {doubtful!r} could be a fraction or a number of thousands. "
            + name_the_decimal_mark()
        )
    return "," if sep == ";" and "." not in "".join(cells) else None
