"""Which unsettled rows join a known cluster, and which form new ones.

Rows of a known class mix with the settled rows, and those of a new class do not. The rows that keep apart
are grouped as coarsely as the known clusters are, and a group is born if chance cannot explain it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize

from subspan.arrays import Array
from subspan.cluster.centres import blend, fit_centres
from subspan.graph.communities import leiden
from subspan.graph.cut import cut
from subspan.graph.spectral import renumbered
from subspan.stream.evidence import is_unlikely_apart, is_unlikely_within
from subspan.stream.halves import divided
from subspan.stream.neighborhoods import Neighborhoods
from subspan.stream.novelty import trust
from subspan.stream.tuning import MIXING, NEIGHBORS, OUTLYING, SAME_CLASS, SMALLEST_BIRTH, SPACING


@dataclass(frozen=True, eq=False)
class Discovery:
    labels: Array
    """New clusters are numbered after the known ones."""
    explained: Array
    """True for the rows of a new cluster or of a known one's drift, which are rightly unlike the rest."""


@dataclass(frozen=True, eq=False)
class Clues:
    """What is known of the rows beyond the graph."""

    guesses: Array | int = 0
    """The labels of rows that no path connects to a settled one."""
    novelty: Array | float = 0.0
    exposure: Array | float = 0.0
    """For a row that was picked from many, the share of the graph that all those would have; else 0."""
    points: Array | None = None
    """The rows in the space of the graph, if distances between them mean something."""
    watched: Sequence[int] = ()
    """The known clusters that may yet be merged away. A group between one and another only fills the gap."""
    is_class: Callable[[Array], bool] = lambda rows: True
    """A further test of a group, which is given as the numbers of its rows."""


def discover(around: Neighborhoods, n_new: int | None, seed: int, clues: Clues | None = None) -> Discovery:
    """Label the unsettled rows, with `n_new` new clusters or with as many as there seem to be."""
    clues = clues or Clues()
    known = around.spread(around.labels, clues.guesses)
    mixing = _mixing(around, known)
    labels, drifting = known, np.zeros(len(known), bool)
    if n_new != 0 and (mixing < MIXING).any():
        groups = _grouped(around, known, mixing < MIXING, seed)
        if clues.points is not None:
            groups = divided(clues.points, groups, around.n_known, _smallest(around))
        labels, drifting = _judged(around, groups, known, mixing, clues, seed)
    if n_new:
        labels, drifting = _counted(around, labels, mixing, n_new, seed), np.zeros(len(known), bool)
    labels = polished(around, labels, around.settled | drifting, clues.points)
    return Discovery(labels, (labels >= around.n_known) | drifting)


def _smallest(around: Neighborhoods) -> int:
    return 4 + int(SMALLEST_BIRTH * around.typical)


def _mixing(around: Neighborhoods, known: Array) -> Array:
    """Each row's share of settled rows within two steps, over what is usual in its cluster."""
    share = around.settled_share()
    settled = around.labels[around.settled]
    usual = np.bincount(settled, share[around.settled]) / np.bincount(settled)
    return np.where(around.settled, np.inf, share / np.maximum(usual[known], 1e-9))


def _grouped(around: Neighborhoods, known: Array, apart: Array, seed: int) -> Array:
    """The rows that keep apart in small communities, which are merged, checked, and merged again."""
    labels, resolution = known.copy(), max(1, apart.sum() / around.typical)
    among = around.narrow[apart][:, apart]
    labels[apart] = around.n_known + leiden(among, resolution, seed)
    labels = _halved(around, _merged(around, labels, seed), seed)
    labels = renumbered(around.votes(labels, around.settled).argmax(axis=1))
    return _merged(around, labels, seed)


def _halved(around: Neighborhoods, labels: Array, seed: int) -> Array:
    """Cut each new group that is loosely knit: a small community between two classes can chain them."""
    labels, inner, k = labels.copy(), around.inner_links(labels, seed), around.n_known
    for group in k + np.flatnonzero(inner[k:] < SAME_CLASS * np.median(inner[:k])):
        if len(rows := np.flatnonzero(labels == group)) >= 2 * _smallest(around):
            labels[rows[cut(around.wide[rows][:, rows], 2, seed) == 1]] = labels.max() + 1
    return labels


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


def _judged(
    around: Neighborhoods, groups: Array, known: Array, mixing: Array, clues: Clues, seed: int
) -> tuple[Array, Array]:
    """The labels with only the groups that are new classes, and which rows are a known cluster's drift."""
    k, labels, drifting = around.n_known, known.copy(), np.zeros(len(known), bool)
    links = around.attachments(groups, seed)
    closest, attached = links.argmax(axis=1), (links.max(axis=1) > SAME_CLASS) & (np.arange(len(links)) >= k)
    rates = around.arrival_rates(np.where(attached[groups], closest[groups], groups))
    odds, novelty = np.maximum(rates[known], np.median(rates)), np.broadcast_to(clues.novelty, len(known))
    # A cluster's own fringe is doubtful too, so only outlying rows are evidence in themselves.
    chance = np.minimum(np.maximum(odds / (1 + odds), clues.exposure), trust(novelty + 1 - OUTLYING))
    fair, alone = around.settled | (clues.exposure == 0), around.settled & (around.mean(~around.settled) == 0)
    # Few edges hold a chain together, however many rows it has.
    chains = around.inner_links(groups, seed) * np.bincount(groups) < NEIGHBORS / 2
    for group in range(k, groups.max() + 1):
        rows, parent = groups == group, groups == closest[group]
        if rows.sum() < _smallest(around):
            continue
        left_behind = alone[parent & around.settled].mean() > 1 - MIXING
        if attached[group] and chains[group] and left_behind and clues.is_class(np.flatnonzero(rows)):
            drifting[rows] = True  # The cluster has moved on, and left its old rows behind.
            continue
        within = attached[group] and np.median(novelty[rows]) < OUTLYING
        if within:
            unlikely = is_unlikely_within(around, rows, parent & ~alone, fair)
        else:
            unlikely = is_unlikely_apart(mixing[rows], chance[rows], len(rows))
        if unlikely and clues.is_class(np.flatnonzero(rows)):
            drifting[rows] = drifts = within and _continues(links[group], rates, clues.watched)
            labels[rows] = known[rows] if drifts else group
    return renumbered(labels), drifting


def _continues(links: Array, rates: Array, watched: Sequence[int]) -> bool:
    """Whether a group with no neck at all fills the gap to a watched cluster, or is a cluster's own arrivals.

    A new class beside the cluster would double those, compared with other clusters'. And a group that is
    joined to it many times more firmly than its own halves are is a pocket inside it.
    """
    joined = np.flatnonzero(links > 1)
    if links.max() > SPACING**2 or (len(joined) > 1 and np.isin(joined, watched).any()):
        return True
    return len(joined) > 0 and round(rates[links.argmax()] / np.median(rates[rates > 0])) < 2


def _counted(around: Neighborhoods, labels: Array, mixing: Array, n_new: int, seed: int) -> Array:
    """Exactly `n_new` new clusters: the new rows are cut again, with the least mixed if they are too few."""
    k, new = around.n_known, labels >= around.n_known
    if (found := labels.max() + 1 - k) == n_new:
        return labels
    if found < n_new:
        new |= mixing < MIXING
        new[np.argsort(mixing, kind="stable")[: min(4 * n_new, (~around.settled).sum())]] = True
    labels = labels.copy()
    labels[new] = k + cut(around.wide[new][:, new], n_new, seed)
    return labels


def polished(around: Neighborhoods, labels: Array, fixed: Array, points: Array | None = None) -> Array:
    """The labels after a vote of the neighbours, and of the centres of any `points`. No cluster empties."""
    votes = normalize(np.sqrt(around.votes(labels, fixed, rounds=1)), "l1")
    if points is not None:
        centres = fit_centres(points, [slice(None)], np.ones(1), labels)
        arriving = np.bincount(labels[~around.settled], minlength=votes.shape[1])
        shares = centres.shares(points, np.ones((len(points), 1))) * np.sqrt(arriving + 2)
        votes = blend(votes, normalize(shares, "l1"))
    voted = np.where(fixed, labels, votes.argmax(axis=1))
    while len(emptied := np.setdiff1d(labels, voted)):
        voted = np.where(np.isin(labels, emptied), labels, voted)
    return voted
