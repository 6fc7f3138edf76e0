"""Which rows to ask a user about."""

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import vote_shares
from subspan.cluster.space import SampleGraph


def suggest(graph: SampleGraph, labels: Array, known: Array, count: int, seed: int) -> Array:
    """The `count` samples whose classes would teach most, best first; none for which `known` is true."""
    order = np.argsort(vote_shares(graph, labels), kind="stable")
    return order[~known[order]][:count]
