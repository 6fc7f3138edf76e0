"""Which unsettled rows join a known cluster, and which form new ones.

Rows of a known class mix with the settled rows, and those of a new class do not. The rows that keep apart
are grouped as coarsely as the known clusters are, and a group is born if chance cannot explain it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array
from subspan.graph.cut import cut
from subspan.graph.moves import communities
from subspan.graph.spectral import renumbered
from subspan.stream.neighborhoods import Neighborhoods
from subspan.stream.novelty import trust
from subspan.stream.tuning import FALSE_ALARMS, FALSE_BIRTHS, MIXING, SAME_CLASS, SMALLEST_BIRTH


@dataclass(frozen=True, eq=False)
class Discovery:
    labels: Array
    """New clusters are numbered after the known ones."""
    explained: Array
    """True for the rows of a new cluster or of a known one's drift, which are rightly unlike the rest."""
    apart: Array
    """True for the other rows that keep away from the settled ones; more like them may follow."""


def discover(
    around: Neighborhoods,
    n_new: int | None,
    seed: int,
    guesses: Array | int = 0,
    novelty: Array | None = None,
    exposure: Array | float = 0.0,
    is_class: Callable[[Array], bool] = lambda rows: True,
) -> Discovery:
    """Label the unsettled rows, with `n_new` new clusters or with as many as there seem to be.

    Parameters
    ----------
    guesses : the labels of rows that no path connects to a settled one.
    novelty : of each row.
    exposure : for a row that was picked from many, the share that those would have of the graph.
    is_class : a further test of a group, which is given as the numbers of its rows.
    """
    k, known = around.n_known, around.spread(around.labels, guesses)
    mixing, crowding = _mixing(around, known)
    apart = mixing < MIXING
    labels, drifting = known, np.zeros(len(known), bool)
    if n_new != 0 and apart.any():
        labels = _grouped(around, known, apart, seed)
        chance = np.maximum(np.maximum(crowding, np.median(crowding))[known], exposure)
        if novelty is not None:
            chance = np.minimum(chance, trust(novelty))
        for group in range(k, labels.max() + 1):
            rows = np.flatnonzero(labels == group)
            if not (_stands_out(around, mixing[rows], chance[rows]) and is_class(rows)):
                labels[rows] = known[rows]
        labels = renumbered(labels)
        if n_new is None:
            labels, drifting = _without_drift(around, labels, seed)
        else:
            labels = _counted(around, labels, mixing, n_new, seed)
    elif n_new:
        labels = _counted(around, labels, mixing, n_new, seed)
    labels = polished(around, labels, around.settled | drifting)
    explained = (labels >= k) | drifting
    return Discovery(labels, explained, apart & ~explained)


def _mixing(around: Neighborhoods, known: Array) -> tuple[Array, Array]:
    """Each row's share of settled rows within two steps, over what is usual in its cluster.

    Also, for each known cluster, the share of unsettled rows that is usual there.
    """
    one_step = around.mean(around.settled)
    share = (one_step + around.mean(one_step)) / 2
    usual = np.array([np.median(share[around.labels == label]) for label in range(around.n_known)])
    return np.where(around.settled, np.inf, share / np.maximum(usual[known], 1e-9)), 1 - usual


def _grouped(around: Neighborhoods, known: Array, apart: Array, seed: int) -> Array:
    """The rows that keep apart in small communities, which are merged, rounded off and merged again."""
    labels, resolution = known.copy(), max(1, apart.sum() / around.typical)
    among = around.narrow[apart][:, apart]
    labels[apart] = around.n_known + communities(among, resolution, np.random.default_rng(seed))
    labels = renumbered(around.votes(_merged(around, labels, seed), around.settled).argmax(axis=1))
    return _merged(around, labels, seed)


def _merged(around: Neighborhoods, labels: Array, seed: int) -> Array:
    """Merge new groups that are each other's closest kin, for as long as some are of one class."""
    k = around.n_known
    while labels.max() > k:
        kinship = around.kinship(labels, seed)[k:, k:]
        groups, closest = np.arange(len(kinship)), kinship.argmax(axis=1)
        joining = (closest[closest] == groups) & (kinship.max(axis=1) > SAME_CLASS)
        if not joining.any():
            break
        targets = np.where(joining, np.minimum(groups, closest), groups)
        labels = renumbered(np.append(np.arange(k), k + targets)[labels])
    return labels


def _stands_out(around: Neighborhoods, mixing: Array, chance: Array) -> bool:
    """Whether a group is large enough, and has too few settled rows about it for luck.

    `chance` is that of an unsettled row standing in each row's place, if the group's class were known.
    The graph has room for about n / size such groups.
    """
    size, mixed = len(mixing), mixing.mean()
    log_luck = (1 - mixed) * np.log(np.maximum(chance, FALSE_ALARMS)).sum() + np.log(
        len(around.labels) / size
    )
    return bool(
        size > 3 + SMALLEST_BIRTH * around.typical and mixed < MIXING and log_luck < np.log(FALSE_BIRTHS)
    )


def _without_drift(around: Neighborhoods, labels: Array, seed: int) -> tuple[Array, Array]:
    """Hand each group that merely continues a known cluster to it, and say which rows those are.

    A drifting cluster leaves its old rows behind, while one with a new class beside it still gets company.
    """
    k = around.n_known
    if labels.max() < k:
        return labels, np.zeros(len(labels), bool)
    alone = around.mean(~around.settled)[around.settled] == 0
    left_behind = np.bincount(around.labels[around.settled], alone) > np.bincount(labels[around.settled]) / 4
    kinship = around.kinship(labels, seed)[k:, :k]
    closest = kinship.argmax(axis=1)
    drifts = (kinship.max(axis=1) > SAME_CLASS) & left_behind[closest]
    targets = np.append(np.arange(k), np.where(drifts, closest, k + np.arange(len(drifts))))
    return renumbered(targets[labels]), targets[labels] != labels


def _counted(around: Neighborhoods, labels: Array, mixing: Array, n_new: int, seed: int) -> Array:
    """Exactly `n_new` new clusters: the new rows are cut again, with the least mixed ones if they fall short."""
    k, new = around.n_known, labels >= around.n_known
    if (found := labels.max() + 1 - k) == n_new:
        return labels
    if found < n_new:
        new |= mixing < MIXING
        new[np.argsort(mixing, kind="stable")[: min(4 * n_new, (~around.settled).sum())]] = True
    labels = labels.copy()
    labels[new] = k + cut(around.wide[new][:, new], n_new, seed)
    return labels


def polished(around: Neighborhoods, labels: Array, fixed: Array) -> Array:
    """The labels after a vote among neighbours, which empties no cluster."""
    voted = around.votes(labels, fixed, rounds=1).argmax(axis=1)
    while len(emptied := np.setdiff1d(labels, voted)):
        voted = np.where(np.isin(labels, emptied), labels, voted)
    return voted
