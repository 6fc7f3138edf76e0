"""Which rows to ask a user about."""

import numpy as np

from subspan.arrays import Array, one_hot
from subspan.cluster.likeness import described, finer, likeness, walk
from subspan.cluster.space import SampleGraph

_CANDIDATES = 2000
"""Rows in canonical order are a random sample, and this many hold a good question for every region."""
_DOUBT = 10.0
"""How much more a row counts when its surroundings lie in other clusters."""


def suggest(graph: SampleGraph, labels: Array, known: Array, count: int, seed: int) -> Array:
    """The `count` samples whose classes would teach most, best first; none for which `known` is true.

    Greedy facility location: each sample is the one that brings the most rows nearer to a known one.
    Once some are known, rows count for more where clusters meet.
    """
    rows = described([graph], labels, finer(graph, np.ones(len(labels)), seed))
    step = walk(graph.affinity)
    agreeing = (step @ one_hot(labels)).toarray()[np.arange(len(labels)), labels]
    weights = (1 + _DOUBT * known.any() * (step @ (1 - agreeing))).astype(np.float32)
    candidates, others = np.split(np.flatnonzero(~known), [_CANDIDATES])
    # A narrower kernel than the regression's, so that one answer does not seem to settle a whole cluster.
    offered = likeness(rows[candidates], rows) ** 2
    covered = likeness(rows, rows[known]).max(axis=1, initial=0) ** 2
    # Gains only fall, so one that is still the largest when brought up to date is the largest of all.
    gains = np.full(len(candidates), np.inf)
    chosen: list[int] = []
    while len(chosen) < min(count, len(candidates)):
        best = int(gains.argmax())
        gains[best] = np.maximum(offered[best] - covered, 0) @ weights
        if gains.argmax() == best:
            chosen.append(best)
            gains[best], covered = -1, np.maximum(covered, offered[best])
    return np.append(candidates[chosen], others)[:count]
