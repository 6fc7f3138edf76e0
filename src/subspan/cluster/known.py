"""Steering a partition by the classes that a user knows."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from subspan.arrays import Array, one_hot
from subspan.cluster.space import SampleGraph


def with_known(graph: SampleGraph, labels: Array, known: Array) -> Array:
    """The labels, with the rows of each known class in one cluster that holds no other known class."""
    given = known >= 0
    n_classes, labels = known.max() + 1, labels.copy()
    width = max(labels.max() + 1, n_classes)
    overlap = (one_hot(known[given], n_classes).T @ one_hot(labels[given], width)).toarray()
    labels[given] = linear_sum_assignment(overlap, maximize=True)[1][known[given]]
    return np.unique(labels, return_inverse=True)[1]
