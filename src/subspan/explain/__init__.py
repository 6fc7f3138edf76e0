"""What sets clusters apart and how far to trust them, as data frames.

`X` and `mask` are the data in any form that `fit` takes. `labels` has a cluster for each row, such as
`model.labels_`, or is a Series by id; rows labelled -1 are left out. Of large input, a sample is used.
"""

from subspan.explain.covariates import align_covariates, associations
from subspan.explain.features import markers
from subspan.explain.gaps import missing_patterns, missingness
from subspan.explain.resampling import stability
from subspan.explain.samples import members, sample_map
from subspan.explain.support import view_support

__all__ = [
    "align_covariates",
    "associations",
    "markers",
    "members",
    "missing_patterns",
    "missingness",
    "sample_map",
    "stability",
    "view_support",
]
