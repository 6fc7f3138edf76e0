"""The findings that a page carries as JSON, for the next page to keep those that it cannot make again."""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from subspan.report.upgrade import of_first_release

Record = dict[str, Any]

_MOST_KEPT = 3
# Change the id when the findings change their keys, and convert the older ones as `of_first_release` does.
_ELEMENT = Markup('<script id="findings-2" data-check="{}" type="application/json">{}</script>')
_STORED = re.compile(rb'<script id="findings-2" data-check="(\d+)" [^>]*>(.*?)</script>', re.DOTALL)


def as_element(findings: Record) -> Markup:
    text = htmlsafe_json_dumps(findings, separators=(",", ":"), allow_nan=False)
    return _ELEMENT.format(zlib.crc32(text.encode()), text)


def read_findings(path: str | os.PathLike[str] | None) -> Record:
    """What an earlier page found. That file may be gone or edited, which costs only its findings."""
    empty: Record = {"cards": [], "members": [], "checks": [], "studies": []}
    empty |= {"map": None, "views": None, "stability": None, "lost_studies": ""}
    try:
        page = Path(path).read_bytes() if path else b""
        if (found := _STORED.search(page)) and int(found[1]) == zlib.crc32(found[2]):
            return empty | json.loads(found[2])
        return empty if found else empty | of_first_release(page)
    except (OSError, ValueError, KeyError, TypeError):
        return empty


def with_newer(earlier: list[Record], new: Record) -> list[Record]:
    """The new finding first, then the latest and the largest of those that describe other batches."""
    others = [one for one in earlier if not set(one["scope"]["batches"]) <= set(new["scope"]["batches"])]
    if len(others) >= _MOST_KEPT:
        others = [
            *others[: _MOST_KEPT - 2],
            max(others[_MOST_KEPT - 2 :], key=lambda one: one["scope"]["rows"]),
        ]
    return [new, *others]


def records(frame: pd.DataFrame) -> list[Record]:
    """A frame's rows as plain values, to seven digits, with None for what is not a number."""
    names = list(map(str, frame.columns))
    columns = [[_plain(value) for value in column.tolist()] for _, column in frame.items()]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
