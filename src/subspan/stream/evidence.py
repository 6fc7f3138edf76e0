"""Whether a group of arrivals has too few settled rows about it for chance."""

import numpy as np
from scipy.special import rel_entr
from scipy.stats import hypergeom

from subspan.arrays import Array
from subspan.graph.spectral import degrees
from subspan.stream.neighborhoods import Neighborhoods
from subspan.stream.tuning import FALSE_ALARMS

_BLURRING_STEPS = 5


def is_unlikely_apart(mixing: Array, chance: Array, n_rows: int) -> bool:
    """For a group that stands by itself: by Chernoff's bound, the graph would not hold one like it.

    `chance` is that of an unsettled row standing in each row's place, had its class been there all along.
    """
    expected = 1 - np.maximum(chance, FALSE_ALARMS)
    seen = min(mixing.mean(), 1) * expected
    surprise = rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected)
    return bool(np.exp(-surprise.sum()) * n_rows / len(mixing) < 1)


def is_unlikely_within(around: Neighborhoods, group: Array, parent: Array, fair: Array) -> bool:
    """For a group at one end of a known cluster, Fisher's test of that end against the rest of it.

    The group was drawn around the settled rows, so its outline is blurred before they are counted. Only
    `fair` rows count: those that were not picked for being odd.
    """
    both = group | parent
    edges = around.narrow[both][:, both]
    closeness, degree = group[both].astype(float), degrees(edges)
    for _ in range(_BLURRING_STEPS):
        closeness = edges @ closeness / degree
    inside = np.flatnonzero(both)[np.argsort(-closeness)[: group.sum()]]
    settled, counted = around.settled, both & fair
    p_value = hypergeom.cdf(settled[inside].sum(), counted.sum(), settled[both].sum(), fair[inside].sum())
    # Such an end could have turned up around any row.
    return bool(p_value * len(group) < FALSE_ALARMS)
