"""JSON Lines, or a JSON list: a record for each row."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.errors import InputError
from subspan.io.formats.text import open_text
from subspan.io.options import Options
from subspan.io.table.numbers import is_vector
from subspan.io.table.sheet import Sheet


def read(path: Path, options: Options) -> Sheet:
    with open_text(path, options) as file:
        text = file.read()
    records, decoder, end = [], json.JSONDecoder(), len(text.rstrip())
    at = len(text) - len(text.lstrip())
    while at < end:
        record, at = decoder.raw_decode(text, at)
        records.append(record)
        while at < end and text[at].isspace():
            at += 1
    if len(records) == 1:
        inside = records[0].values() if isinstance(records[0], dict) else records
        lists = [
            item for item in inside if isinstance(item, list) and item and isinstance(item[0], dict | list)
        ]
        records = lists[0] if len(lists) == 1 else records
    records = [{"vector": record} if isinstance(record, list) else record for record in records]
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} must hold a record, such as an id and a vector, for each sample.")
    return record_sheet(path, pd.DataFrame(records, dtype=object), "JSON records")


def record_sheet(path: Path, frame: pd.DataFrame, note: str) -> Sheet:
    """A sheet with the fields of nested records as columns. Beside vectors, those fields are annotations."""
    flat = _flattened(frame)
    sheet = Sheet(path, flat, True, None, [note])
    if flat is not frame and (is_vectors := sheet.kinds() == "vector").any():
        sheet.aside = tuple(flat.columns[~flat.columns.isin(frame.columns) & ~is_vectors])
    return sheet


def _record(cell: Any) -> dict[str, Any] | None:
    cell = cell[0] if isinstance(cell, list | np.ndarray) and len(cell) == 1 else cell
    return cell if isinstance(cell, dict) else None


def _flattened(frame: pd.DataFrame) -> pd.DataFrame:
    for name in frame.columns[(frame.dtypes == "object") & ~frame.columns.duplicated(keep=False)]:
        first = next(iter(frame[name].dropna()), None)
        if _record(first) is not None and not is_vector(first):
            fields = pd.DataFrame([_record(cell) or {} for cell in frame[name]], dtype=object)
            at = frame.columns.tolist().index(name)
            parts = [frame.iloc[:, :at], _flattened(fields.add_prefix(f"{name}.")), frame.iloc[:, at + 1 :]]
            frame = pd.concat(parts, axis=1)
    return frame
