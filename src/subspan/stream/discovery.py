"""On a graph of settled and unsettled rows: which join a known cluster, and which form new ones."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse, one_hot
from subspan.graph.cohesion import Cohesion, cohesion, smooth_signals
from subspan.graph.cut import cut
from subspan.graph.moves import communities, contracted, cost_for, polish
from subspan.graph.spectral import degrees, renumbered

_SMALLEST_BIRTH = 5
_SUSPECT_BELOW, _STRANGE_BELOW = 0.5, 0.35
_ENTANGLED = 0.3
_SMALL_SHARE = 0.12
"""Known clusters set the scale: a group below this share of a typical one cannot be born."""


@dataclass(frozen=True, eq=False)
class Discovery:
    labels: Array
    """New clusters are numbered after the known ones."""
    trust: Array
    """Below 1 for a row that keeps away from the settled rows."""
    explained: Array
    """True for the rows of a new cluster or of a known one's drift, which are rightly unlike the rest."""


@dataclass(frozen=True, eq=False)
class _Company:
    """Each row's best known cluster, and how it mixes with the settled rows."""

    labels: Array
    mixing: Array
    """The share of settled rows within two steps, relative to what that cluster's settled rows have."""
    traffic: Array
    """Per known cluster, the share of unsettled rows around a typical settled one."""
    left_behind: Array
    """Per known cluster, whether a good part of it has no unsettled row nearby."""


def _company(graph: Sparse, labels: Array, guesses: Array | int, exposure: float) -> _Company:
    settled, degree, k = labels >= 0, degrees(graph), labels.max() + 1
    votes = one_hot(np.maximum(labels, 0), k).toarray() * settled[:, None]
    edges = graph[~settled]
    for _ in range(10):
        votes[~settled] = edges @ votes / degree[~settled, None]
    known = np.where(votes.max(axis=1) > 0, votes.argmax(axis=1), guesses)
    one_step = graph @ settled.astype(np.float32) / degree
    share = (one_step + graph @ one_step / degree) / 2
    usual, calm = np.array([np.quantile(share[labels == label], [0.5, 0.72]) for label in range(k)]).T
    traffic = exposure * (1 - usual) / (exposure * (1 - usual) + usual)
    return _Company(
        known, np.where(settled, np.inf, share / np.maximum(usual[known], 1e-9)), traffic, calm > 0.98
    )


def discover(
    graph: Sparse,
    labels: Array,
    n_new: int | None,
    seed: int = 0,
    guesses: Array | int = 0,
    exposure: float = 1,
) -> Discovery:
    """Label the rows marked -1, with `n_new` new clusters or with as many as there seem to be.

    Rows of known classes mix with settled rows and those of new classes do not. These suspects are cut
    finely and merged back, and the most cohesive stage is kept. `guesses` label the rows that no path
    connects to a settled one. `exposure` is how many rows arrived for each unsettled one that is here.
    """
    around, k = _company(graph, labels, guesses, exposure), labels.max() + 1
    suspects = around.mixing < _SUSPECT_BELOW
    # Where arrivals flood a cluster, many of its own rows have no settled neighbour.
    doubted = around.mixing + 0.6 * around.traffic[around.labels] ** 4 < _SUSPECT_BELOW
    found, trust = around.labels, np.where(doubted, around.mixing, 1)
    explained = np.zeros(len(labels), bool)
    if n_new:
        suspects[np.argsort(around.mixing, kind="stable")[: _SMALLEST_BIRTH * n_new]] = True
        suspects &= labels < 0
    if n_new != 0 and suspects.sum() >= (n_new or _SMALLEST_BIRTH):
        found, parts = _grouped(graph, labels < 0, suspects, around, n_new, seed)
        explained = found >= k
        found = np.where(explained, found if n_new else _without_drift(found, parts, around), around.labels)
    return Discovery(found, trust, explained)


def _grouped(
    graph: Sparse, movable: Array, suspects: Array, around: _Company, n_new: int | None, seed: int
) -> tuple[Array, Cohesion]:
    rng, k = np.random.default_rng(seed), len(around.traffic)
    among, current = graph[suspects][:, suspects], around.labels.copy()
    groups = communities(among, 1, rng)
    groups = communities(contracted(among, groups), 4, rng)[groups]
    if n_new and groups.max() < 2 * n_new:
        groups = cut(among, min(2 * n_new, len(groups)), seed)
    current[suspects] = k + groups
    cost, signals, stages = cost_for(graph), smooth_signals(graph, rng), []
    while True:
        current = polish(graph, current, cost, rng, 4, movable)[0]
        found, sizes = cohesion(graph, current, signals), np.bincount(current)
        count, strange = len(sizes) - k, _strange(current, found, around, k)
        if count == n_new:
            return current, found
        if strange.all():
            # One more cluster must add this much, in rows times contrast, to be worth having.
            price = 4 + 2 * _SMALL_SHARE * np.median(sizes[:k])
            stages.append((sizes @ found.contrast - price * count, current, found))
        targets = _targets(found, k, strange, forced=n_new is not None)
        if not targets:
            break
        touched: set[int] = set()
        for cluster, target in targets[: 1 + (count - (n_new or 0)) // 10]:
            if not {cluster, target} & touched:
                touched |= {cluster, target}
                current = np.where(current == cluster, target if target >= 0 else around.labels, current)
        current = renumbered(current)
    return max(stages, key=lambda stage: stage[0])[1:]


def _without_drift(labels: Array, found: Cohesion, around: _Company) -> Array:
    """Hand back each group that merely continues a known cluster.

    A drifting cluster is a thin chain that leaves its old rows behind, and its new end joins it with no neck.
    """
    k = len(around.traffic)
    necks, thin = found.necks[k:, :k], found.inner * np.bincount(labels) < 10
    closest = necks.argmax(axis=1)
    drifts = (necks.max(axis=1) > 0.35) & thin[k:] & thin[closest] & around.left_behind[closest]
    return renumbered(np.append(np.arange(k), np.where(drifts, closest, k + np.arange(len(drifts))))[labels])


def _strange(labels: Array, found: Cohesion, around: _Company, k: int) -> Array:
    """Which new groups keep away from settled rows, by more than the luck of the draw."""
    new = labels >= k
    sizes = np.bincount(labels[new] - k)
    mixing = np.bincount(labels[new] - k, around.mixing[new]) / sizes
    to_known = found.links[k:, :k]
    traffic = np.clip(around.traffic[to_known.argmax(axis=1)], np.median(around.traffic), 1)
    surprise = -sizes * (1 - mixing) * np.log(np.maximum(traffic, 0.05)) - np.log(len(labels) / sizes)
    unlikely = (surprise > 2) | (found.contrast[k:] > 1.8)
    fused = (to_known > _ENTANGLED) | ((to_known > _ENTANGLED / 2.5) & (found.necks[k:, :k] > 2))
    return (
        (sizes >= max(_SMALLEST_BIRTH, _SMALL_SHARE * np.median(np.bincount(labels)[:k])))
        & (mixing < _STRANGE_BELOW)
        & ~fused.any(axis=1)
        & unlikely
    )


def _targets(found: Cohesion, k: int, strange: Array, forced: bool) -> list[tuple[int, int]]:
    """The merges to make next, most urgent first; a target of -1 hands the rows back to known clusters.

    Strange groups merge only with each other. When `forced`, there is always a merge.
    """
    links = found.links[k:].copy()
    links[strange, :k] *= 0.2 if forced else 0
    strongest = links.max(axis=1)
    urgency = strongest + ~strange * (0.1 if forced else 1) - 1e-6 * found.share[k:]
    order = [group for group in np.argsort(-urgency) if forced or urgency[group] > 0.01]
    return [(k + group, links[group].argmax() if strongest[group] > 0 else -1) for group in order]
