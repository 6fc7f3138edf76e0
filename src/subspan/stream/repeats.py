"""Noticing a batch that has been sent before."""

import numpy as np
import pandas as pd

from subspan.stream.predict import Batch
from subspan.views import sample_digests

REMEMBERED_BATCHES = 10_000
_REREAD_ROWS = 4000


def fingerprint(batch: Batch) -> int:
    """The same for the same rows and cohorts in any order.

    The hashes that come with the rows ignore their last digits, so some rows are read again for those.
    """
    views, digests = batch.views, sample_digests(batch.views)
    last = np.partition(digests, _REREAD_ROWS)[_REREAD_ROWS] if len(digests) > _REREAD_ROWS else None
    exact = sample_digests(views if last is None else views.subset(digests <= last), exact=True)
    cohorts = pd.util.hash_array(np.array(batch.cohort_names, object))
    return sum(int(part.sum()) for part in (digests, exact, cohorts)) % 2**64
