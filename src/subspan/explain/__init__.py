"""What sets clusters apart and how far to trust them, as data frames.

`X` and `mask` are the data in any form that `fit` takes. `labels` has a cluster for each row, such as
`model.labels_`, or is a Series by id; rows labelled -1 are left out. Of large input, a sample is used.
"""

from subspan.explain.covariates import associations, distribution
from subspan.explain.facts import align_covariates
from subspan.explain.features import markers, titles
from subspan.explain.gaps import artifacts, missing_patterns, missingness
from subspan.explain.outcomes import Survival, survival
from subspan.explain.resampling import stability
from subspan.explain.samples import members, sample_map
from subspan.explain.splits import levels
from subspan.explain.support import view_support

__all__ = [
    "Survival",
    "align_covariates",
    "artifacts",
    "associations",
    "distribution",
    "levels",
    "markers",
    "members",
    "missing_patterns",
    "missingness",
    "sample_map",
    "stability",
    "survival",
    "titles",
    "view_support",
]
