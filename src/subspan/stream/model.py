"""The state of the default estimator. Everything that changes a model returns a new one."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import Classifier, identities
from subspan.cluster.impute import Imputer
from subspan.prepare.preprocessor import Preprocessor
from subspan.prepare.scale import CountScale, ValueScale
from subspan.stream.history import History, Tally
from subspan.stream.memory import Memory
from subspan.stream.novelty import Novelty
from subspan.views import Views


def _none() -> Array:
    return np.empty(0, int)


def _no_digests() -> Array:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Outcome:
    """What the last fit or batch gave each of its rows."""

    ids: Array = field(default_factory=_none)
    labels: Array = field(default_factory=_none)
    confidence: Array = field(default_factory=lambda: np.empty(0))
    doubtful: Array = field(default_factory=lambda: np.empty(0, bool))
    digests: Array = field(default_factory=_no_digests)
    """By which an edit finds the rows among the classifier's."""
    repeated: bool = False
    claimed: tuple[Array, Array, Array] = field(default_factory=lambda: (_none(), _none(), _none()))
    """The batch, id and new cluster of each earlier row that a cluster born now took."""
    contradicted: tuple[Array, Array, Array] = field(default_factory=lambda: (_none(), _none(), _none()))
    """The id, given cluster and likelier cluster of each row whose neighbours deny its known class."""

    def subset(self, kept: Array) -> "Outcome":
        return replace(
            self,
            ids=self.ids[kept],
            labels=self.labels[kept],
            confidence=self.confidence[kept],
            doubtful=self.doubtful[kept],
            digests=self.digests[kept],
        )


@dataclass(frozen=True, eq=False)
class Levels:
    """The partitions that the fit gave its rows."""

    ids: Array = field(default_factory=_none)
    digests: Array = field(default_factory=_no_digests)
    labels: dict[int, Array] = field(default_factory=dict)
    """By number of clusters, the chosen one first."""
    evidence: tuple[tuple[int, float, float], ...] = ()
    """Each count that was considered, with its score and its stability."""
    chosen: int = 0

    def subset(self, kept: Array) -> "Levels":
        labels = {count: level[kept] for count, level in self.labels.items()}
        return replace(self, ids=self.ids[kept], digests=self.digests[kept], labels=labels)


@dataclass(frozen=True, eq=False)
class Model:
    preprocessor: Preprocessor
    classifier: Classifier
    novelty: Novelty
    memory: Memory
    history: History
    seed: int
    last: Outcome = field(default_factory=Outcome)
    levels: Levels = field(default_factory=Levels)
    tallies: tuple[Tally, ...] = ()
    fingerprints: tuple[int, ...] = ()
    """Of the latest batches, to notice one that comes again."""
    names: dict[int, Hashable] = field(default_factory=dict)
    known: Array = field(default_factory=_no_digests)
    """Hashes of the rows whose class the user gave."""
    pinned: Array = field(default_factory=_no_digests)
    """Hashes of some rows of each cluster that the user merged. While they stay, it is not born again."""
    scales: dict[str, CountScale | ValueScale] = field(default_factory=dict)
    """By view, what later rows are checked against."""
    watched: dict[int, float] = field(default_factory=dict)
    """The clusters born unasked, which may yet be merged away, with their closest kinship at birth."""
    learned: int = 0
    """The last batch that was learned from. The rows of later ones wait in the memory."""
    provisional: int = 0
    """The rows that the clusters were found among, for as long as those are too few to go by; else 0."""

    @property
    def batch(self) -> int:
        """The number of the last batch; the fit is 0."""
        return len(self.tallies) - 1

    @property
    def exported(self) -> bool:
        """Whether the model holds no rows, and so can only label."""
        return len(self.memory.ids) == 0

    @property
    def wanted(self) -> Array:
        """Hashes of the rows that the memory keeps before others."""
        return np.concatenate([self.known, self.pinned])

    def is_known(self, views: Views) -> Array:
        return np.isin(identities(views), self.known)

    @cached_property
    def imputer(self) -> Imputer:
        return Imputer(self.memory.views, self.preprocessor.recipes, self.seed)
