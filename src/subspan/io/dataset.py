"""What reading gives: one file's contents, and the views of several files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import dense
from subspan.errors import InputError, listed
from subspan.io.options import Options
from subspan.spelling import setting
from subspan.views import Table, Views, as_views


@dataclass(frozen=True, eq=False)
class PartialTable(Table):
    """A sparse table without ids in which some rows stand for missing views, as NaN cannot."""

    observed: Any = None


@dataclass
class Contents:
    """One file as it was read. A table that the file gives no name is filed under ""."""

    path: Path
    tables: dict[str, Table] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    labels: pd.Series | None = None
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns about the samples that are no features."""
    file_ids: bool = False
    """Whether the ids are the names of files."""


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Mapping[str, Table]):
    """The views that `read` found, by name. Estimators take it as it is.

    Attributes
    ----------
    labels : Series or None
        Classes that a file held, by id or row number. They are for scoring, and are never a view.
    annotations : DataFrame
        Columns about the samples that were dropped or set aside, and the `obs` of scverse files.
    notes : dict
        For each file, the decisions by which it was read.
    """

    tables: dict[str, Table]
    labels: pd.Series | None
    annotations: pd.DataFrame
    notes: dict[str, list[str]]

    def __getitem__(self, name: str) -> Table:
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        return f"Dataset({', '.join(f'{name}: {table.values.shape}' for name, table in self.items())})"

    @property
    def has_ids(self) -> bool:
        return any(table.ids is not None for table in self.values())

    def frame(self, name: str) -> pd.DataFrame:
        """One view of numbers or text as a dense data frame, in memory."""
        table = self[name]
        frame = pd.DataFrame(dense(table.values[:]), table.ids, table.features)
        return frame[table.observed].reindex(frame.index) if isinstance(table, PartialTable) else frame

    def views(self) -> Views:
        """The tables joined and checked."""
        return as_views(self, presence(self))


def presence(data: Any, mask: Any = None) -> Any:
    """`mask`, with the rows hidden that a `PartialTable` in the data lacks."""
    tables = list(data.values()) if isinstance(data, Mapping) else []
    marked = {v: table.observed for v, table in enumerate(tables) if isinstance(table, PartialTable)}
    if not marked:
        return mask
    everyone = np.ones(len(next(iter(marked.values()))), bool)
    own = np.column_stack([marked.get(v, everyone) for v in range(len(tables))])
    return own if mask is None else own * mask if np.shape(mask) == own.shape else mask


def chosen(options: Options, present: Any, path: Any) -> list[str]:
    """The parts of a file that `views` asks for. A batch for a model may lack some of them."""
    absent = [name for name in options.views if name not in present]
    if absent and (not options.known or len(absent) == len(options.views)):
        raise InputError(
            f"{setting('views')} asks for {listed(absent)}, but {path} holds {listed(present, 20)}."
        )
    return [name for name in options.views if name in present]
