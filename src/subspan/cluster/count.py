"""Choosing the number of clusters."""

from typing import NamedTuple


class Evidence(NamedTuple):
    """What speaks for one number of clusters."""

    n_clusters: int
    score: float
    """The largest is chosen."""
    stability: float
    """From 0 to 1, how well partitions of this size agree with each other."""
