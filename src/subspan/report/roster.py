"""Every sample of a run with its cluster today, against which older findings are brought up to date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.errors import InputError, listed
from subspan.explain.samples import last_labels
from subspan.plot.marks import recorded
from subspan.views import Views

LOW_CONFIDENCE = 0.6
_MOST_LINES = 20
_MOST_STEPS = 200

Scope = dict[str, Any]
"""What a finding describes: its `batches`, its number of `rows`, and how many `events` the history had."""


@dataclass(frozen=True, eq=False)
class Roster:
    model: Any
    table: pd.DataFrame
    """`id`, `cluster`, `confidence` and `batch`, which is -1 where it is not known."""
    is_whole: bool
    """Whether the table has every sample of the run, so that an id which it lacks has been forgotten."""

    @classmethod
    def of(cls, model: Any, table: pd.DataFrame | None) -> "Roster":
        rows = last_labels(model).assign(batch=_last_batch(model)) if table is None else table
        if absent := [name for name in ("id", "cluster", "confidence") if name not in rows]:
            raise InputError(f"table lacks the column {listed(absent)}.")
        rows = rows.reindex(columns=["id", "cluster", "confidence", "batch"], fill_value=-1)
        rows = rows.astype({"cluster": int, "confidence": float, "batch": int}).reset_index(drop=True)
        return cls(model, rows.assign(cluster=model.resolve(rows["cluster"].to_numpy())), table is not None)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Each cluster's `size` and mean `confidence`."""
        totals = self.table.groupby("cluster").agg(
            size=("cluster", "size"), confidence=("confidence", "mean")
        )
        return totals.drop(-1, errors="ignore")

    @cached_property
    def last_batch(self) -> int:
        return _last_batch(self.model)

    @cached_property
    def events(self) -> list[dict[Any, Any]]:
        return recorded(self.model, "history_").to_dict("records")

    @property
    def names(self) -> dict[int, str]:
        return {cluster: str(name) for cluster, name in self.model.cluster_names_.items()}

    @cached_property
    def births(self) -> dict[int, int]:
        """The batch in which each of today's clusters was born, if that was after the first fit."""
        born = {event["cluster"]: event["batch"] for event in self.events if event["event"] == "birth"}
        return {cluster: batch for cluster, batch in born.items() if cluster in self.totals.index}

    @property
    def newcomers(self) -> list[int]:
        return [cluster for cluster, batch in self.births.items() if batch == self.last_batch]

    def scope(self, batches: pd.Series) -> Scope:
        """The scope of a finding made now, from rows of these batches."""
        numbers = np.unique(np.where(batches < 0, self.last_batch, batches)).tolist()
        return {"batches": numbers, "rows": len(batches), "events": len(self.events)}

    def changed_since(self, scope: Scope) -> set[int]:
        """The clusters that have been merged or split since a finding was made."""
        edits = [event for event in self.events[scope["events"] :] if event["event"] in ("merge", "split")]
        return {event[side] for event in edits for side in ("cluster", "other")} - {-1}

    def has_forgotten_since(self, scope: Scope) -> bool:
        return any(event["event"] == "forget" for event in self.events[scope["events"] :])

    @cached_property
    def remembered(self) -> tuple[Views, Array] | None:
        """The tables and term counts that the model keeps, named as in the input, and their clusters."""
        if not self.model.offers("remembered_rows"):
            return None
        views, clusters = self.model.remembered_rows()
        names = {view.name + ":terms" * (view.form == "text"): view.name for view in self.model.schema_}
        named = tuple(replace(view, name=names[view.name]) for view in views if view.name in names)
        return (Views(named, np.arange(len(clusters))), clusters) if named else None

    def labels_of(self, ids: Array) -> pd.DataFrame:
        """The table's row for each id; the latest, if an id came twice."""
        last = self.table.iloc[max(len(self.table) - len(ids), 0) :]
        if np.array_equal(last["id"], ids):
            return last.reset_index(drop=True)
        if np.array_equal(ids, self.model.sample_ids_):
            return Roster.of(self.model, None).table
        rows = self.having(ids).drop_duplicates("id", keep="last").set_index("id")
        rows = rows.reindex(pd.Index(ids).astype(str))
        if len(strangers := rows.index[rows["cluster"].isna()]):
            whose = "table" if self.is_whole else "the model's last fit or partial_fit"
            raise InputError(f"The data has samples that {whose} does not: {listed(strangers, 3)}.")
        return rows.reset_index(drop=True).assign(id=ids)

    def current(self, samples: pd.DataFrame) -> pd.DataFrame:
        """Samples noted earlier, in today's clusters and less those that were forgotten."""
        if samples.empty:
            return samples
        samples = samples.assign(cluster=self.model.resolve(samples["cluster"].to_numpy(int)))
        if not self.is_whole:
            return samples.query("cluster >= 0")
        ours = self.having(samples["id"].to_numpy())
        samples = samples[samples["id"].isin(ours["id"])]
        # Row numbers recur in every batch, so only an id that came once says where its sample is now.
        today = samples["id"].map(ours.drop_duplicates("id", keep=False).set_index("id")["cluster"])
        return samples.assign(cluster=today.fillna(samples["cluster"]).astype(int)).query("cluster >= 0")

    def doubtful(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of the table's rows whose label is in doubt, the least sure first."""
        rows = rows[(rows["cluster"] >= 0) & (rows["confidence"] < LOW_CONFIDENCE)]
        return rows.sort_values("confidence", kind="stable")

    @cached_property
    def sizes_by_batch(self) -> pd.DataFrame:
        """After each batch (rows), the samples so far in today's newest and largest clusters (columns)."""
        if not self.table["batch"].min() < self.table["batch"].max():
            return pd.DataFrame()
        drawn = list(dict.fromkeys([*self.newcomers, *self.totals["size"].nlargest(_MOST_LINES).index]))
        counts = self.table.groupby(["batch", "cluster"]).size().reset_index(name="rows")
        counts = counts[counts["cluster"].isin(drawn[:_MOST_LINES])]
        sizes = counts.pivot(index="batch", columns="cluster", values="rows").fillna(0).cumsum().astype(int)
        return sizes.iloc[np.unique(np.linspace(0, len(sizes) - 1, _MOST_STEPS).round().astype(int))]

    def having(self, ids: Any) -> pd.DataFrame:
        """The table's rows for some ids, with its ids as text. A million numbers are slow to make text of."""
        ours, wanted = self.table["id"], pd.Series(ids, dtype=object).astype(str)
        if ours.dtype.kind in "iu":
            found = ours.isin(wanted[wanted.str.fullmatch(r"-?\d{1,19}")].map(int))
        else:
            found = ours.astype(str).isin(wanted)
        return self.table[found].astype({"id": str})


def _last_batch(model: Any) -> int:
    return max(len(recorded(model, "batches_")) - 1, 0)
