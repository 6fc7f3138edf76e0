"""Cluster ids that are never reused, the events that link them, and what each batch held."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed

Event = tuple[int, str, int, int, int]
"""(batch, kind, cluster, the cluster that it left or joined or -1, size).

The kinds are "fit", "birth", "split", "merge", "rename" and "forget". A merge into -1 ends a cluster
whose rows were all forgotten.
"""
Tally = tuple[int, int, int, int]
"""A batch's rows, and how many of them were known, new and doubtful."""
STATUSES = ("known", "new", "doubtful", "no data")


@dataclass(frozen=True, eq=False)
class History:
    """Each method that records an event returns a new history."""

    events: tuple[Event, ...]

    @classmethod
    def of_fit(cls, sizes: Iterable[int]) -> "History":
        return cls(tuple((0, "fit", cluster, -1, int(size)) for cluster, size in enumerate(sizes)))

    @property
    def next_id(self) -> int:
        return 1 + max(event[2] for event in self.events)

    @property
    def live(self) -> Array:
        """The ids of today's clusters, increasing."""
        today = np.unique(self.resolve(np.arange(self.next_id)))
        return today[today >= 0]

    def births(self, batch: int) -> Array:
        return np.array([event[2] for event in self.events if event[:2] == (batch, "birth")], int)

    def size(self, cluster: int) -> int:
        """The rows that a cluster began with, and that those merged into it did."""
        starts = [event for event in self.events if event[1] in ("fit", "birth", "split")]
        return sum(event[4] for event in starts if self.resolve(event[2]) == cluster)

    def noted(self, batch: int, kind: str, cluster: int, other: int = -1, size: int = 0) -> "History":
        return replace(self, events=(*self.events, (batch, kind, int(cluster), int(other), int(size))))

    def born(self, batch: int, size: int, parent: int = -1) -> "History":
        """Give `next_id` to a new cluster: a birth, or with a parent a split."""
        return self.noted(batch, "birth" if parent < 0 else "split", self.next_id, parent, size)

    def merged(self, batch: int, cluster: int, into: int, size: int) -> "History":
        return self.noted(batch, "merge", cluster, into, size)

    def resolve(self, ids: Any) -> Array:
        """Today's id for each id ever given out; -1 stays -1."""
        ids = np.asarray(ids)
        today = np.append(np.arange(self.next_id), -1)
        if not (known := np.isin(ids, today)).all():
            raise InputError(f"No cluster ever had the id {listed(np.unique(ids[~known]))}.")
        for _, kind, cluster, into, _ in self.events:
            if kind == "merge":
                today[today == cluster] = into
        return today[ids.astype(np.intp)]

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.events, columns=["batch", "event", "cluster", "other", "size"])


def statuses(labels: Array, born: Array, doubtful: Array) -> Array:
    """Each row's place in `STATUSES`, given the ids of the clusters that were born with these rows."""
    return np.select([labels < 0, np.isin(labels, born), doubtful], np.array([3, 1, 2], np.int8), 0)


def tally(labels: Array, born: Array, doubtful: Array) -> Tally:
    known, new, doubted = np.bincount(statuses(labels, born, doubtful), minlength=3)[:3].tolist()
    return len(labels), known, new, doubted


def tally_frame(tallies: Sequence[Tally] | Array) -> pd.DataFrame:
    return pd.DataFrame(list(tallies), columns=["rows", *STATUSES[:3]]).rename_axis("batch").reset_index()
