"""On a graph of settled and unsettled rows: which join a known cluster, and which form new ones."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from subspan.arrays import Array, Sparse, one_hot
from subspan.graph.choose_k import Cohesion, cohesion, smooth_signals
from subspan.graph.cut import cost_for, cut
from subspan.graph.moves import communities, contracted, polish
from subspan.graph.spectral import degrees, renumbered

SMALLEST_BIRTH = 5
_SUSPECT_BELOW = 0.5
P = dict(pen=15.0, theta=0.7, link=0.3, poor=0.35, sig=1, st=0.04, sure=1.5)


@dataclass(frozen=True, eq=False)
class Company:
    """Each row's best known cluster, and how it mixes with the settled rows."""

    labels: Array
    mixing: Array
    """The share of settled rows within two steps, relative to what that cluster's settled rows have."""
    traffic: Array
    """Per known cluster, the share of unsettled rows around a typical settled one."""

    @property
    def suspects(self) -> Array:
        return self.mixing < _SUSPECT_BELOW


def company(graph: Sparse, labels: Array, guesses: Array | None = None) -> Company:
    """Spread the labels to the rows marked -1. `guesses` label those that no path connects to the others."""
    settled, degree, k = labels >= 0, degrees(graph), labels.max() + 1
    votes = one_hot(np.maximum(labels, 0), k).toarray() * settled[:, None]
    edges = graph[~settled]
    for _ in range(10):
        votes[~settled] = edges @ votes / degree[~settled, None]
    known = np.where(votes.max(axis=1) > 0, votes.argmax(axis=1), 0 if guesses is None else guesses)
    one_step = graph @ settled.astype(np.float32) / degree
    share = (one_step + graph @ one_step / degree) / 2
    usual = np.asarray(ndimage.median(share[settled], labels[settled], np.arange(k)))
    return Company(known, np.where(settled, np.inf, share / np.maximum(usual[known], 1e-9)), 1 - usual)


def discover(
    graph: Sparse, labels: Array, n_new: int | None, seed: int = 0, guesses: Array | None = None
) -> Array:
    """Labels for the rows marked -1; new clusters, `n_new` of them if given, are numbered after the known.

    Rows of known classes mix with settled rows and those of new classes do not. These suspects are cut
    finely and merged back, and the most cohesive stage is kept.
    """
    rng, settled, k = np.random.default_rng(seed), labels >= 0, labels.max() + 1
    around = company(graph, labels, guesses)
    suspects = around.suspects
    if n_new:
        suspects[np.argsort(around.mixing, kind="stable")[: SMALLEST_BIRTH * n_new]] = True
        suspects &= ~settled
    if n_new == 0 or suspects.sum() < (n_new or SMALLEST_BIRTH):
        return around.labels
    among, current = graph[suspects][:, suspects], around.labels.copy()
    groups = communities(among, 1, rng)
    groups = communities(contracted(among, groups), 4, rng)[groups]
    if n_new and groups.max() < 2 * n_new:
        groups = cut(among, min(2 * n_new, len(groups)), seed)
    current[suspects] = k + groups
    cost, signals, stages = cost_for(graph), smooth_signals(graph, rng), []
    while True:
        current = polish(graph, current, cost, rng, 4, ~settled)[0]
        found, sizes = cohesion(graph, current, signals), np.bincount(current)
        count, strange = len(sizes) - k, _strange(current, found, around, k)
        if count == n_new:
            return current
        stages.append((sizes @ found.contrast - P["pen"] * count, current, found, strange))
        targets = _targets(found, k, strange, forced=n_new is not None)
        if not targets:
            break
        touched: set[int] = set()
        for cluster, target in targets[: 1 + (count - (n_new or 0)) // 10]:
            if not {cluster, target} & touched:
                touched |= {cluster, target}
                current = np.where(current == cluster, target if target >= 0 else around.labels, current)
        current = renumbered(current)
    _, current, found, strange = max(
        (stage for stage in stages if stage[3].all()), key=lambda stage: stage[0]
    )
    # A cluster that drifts leaves its old rows behind, and they see no traffic. Next to one that stands
    # still, strangers are a new class; elsewhere they must also be set apart.
    closest = found.links[k:, :k].argmax(axis=1)
    born = (found.contrast[k:] > P["theta"]) | (around.traffic[closest] > P["st"])
    return renumbered(np.where(np.append(np.ones(k, bool), born)[current], current, around.labels))


def _strange(labels: Array, found: Cohesion, around: Company, k: int) -> Array:
    """Which new groups keep away from settled rows, by more than the luck of the draw."""
    new = labels >= k
    sizes = np.bincount(labels[new] - k)
    mixing = np.bincount(labels[new] - k, around.mixing[new]) / sizes
    to_known = found.links[k:, :k]
    traffic = np.clip(around.traffic[to_known.argmax(axis=1)], np.median(around.traffic), 1)
    surprise = -sizes * (1 - mixing) * np.log(np.maximum(traffic, 0.05)) - np.log(len(labels) / sizes)
    unlikely = (surprise > P["sig"]) | (found.contrast[k:] > P["sure"])
    return (sizes >= SMALLEST_BIRTH) & (mixing < P["poor"]) & (to_known.max(axis=1) < P["link"]) & unlikely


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
