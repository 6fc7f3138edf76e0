"""What a caller hands over: rows with their cohorts, and any classes that are known."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.cluster.classify import identities
from subspan.views import Views


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows in the model's schema, with the names of the cohorts that `views.cohorts` numbers."""

    views: Views
    cohort_names: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> int:
        """The same for the same rows and cohorts in any order, and for no others."""
        cohorts = pd.util.hash_array(np.array(self.cohort_names, object))
        return (int(identities(self.views).sum()) + int(cohorts.sum())) % 2**64


@dataclass(frozen=True, eq=False)
class Known:
    codes: Array
    """Each row's place in `names`, or -1."""
    names: tuple[Hashable, ...] = ()

    @property
    def given(self) -> Array:
        return self.codes >= 0

    def at(self, places: Array, size: int) -> Array:
        """The codes of `size` distinct rows, among which each of these rows has a place or -1."""
        codes, placed = np.full(size, -1), self.given & (places >= 0)
        codes[places[placed]] = self.codes[placed]
        return codes
