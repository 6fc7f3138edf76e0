"""Cluster ids that are never reused, and the events that link them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed
from subspan.records import record

Event = tuple[int, str, int, int, int]
"""(batch, "fit" | "birth" | "split" | "merge", cluster, the cluster that it left or joined or -1, size)."""


@record("history")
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
        return np.unique(self.resolve(np.arange(self.next_id)))

    def born(self, batch: int, size: int, parent: int = -1) -> "History":
        """Give `next_id` to a new cluster: a birth, or with a parent a split."""
        event = (batch, "birth" if parent < 0 else "split", self.next_id, int(parent), int(size))
        return replace(self, events=(*self.events, event))

    def merged(self, batch: int, cluster: int, into: int, size: int) -> "History":
        return replace(self, events=(*self.events, (batch, "merge", int(cluster), int(into), int(size))))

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
