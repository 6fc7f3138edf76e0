"""One partition from many: a weighted consensus, and its refinement."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse

from subspan import tuning
from subspan.arrays import Array, Sparse, by_size, one_hot, unit_rows
from subspan.cluster.likelihood import likelihoods, thinness
from subspan.cluster.space import SampleGraph
from subspan.graph.communities import conductance, cut_share
from subspan.graph.kmeans import kmeans

_ROUNDS, _SETTLED, _TOLERATED = 10, 0.003, 1.25


def combine(
    candidates: Sequence[Array],
    graphs: Sequence[SampleGraph],
    copies: Array,
    seed: int,
    rounds: int = _ROUNDS,
) -> Array:
    """One partition from the candidates, refined. Its clusters are numbered by size."""
    graph, k = graphs[0], graphs[0].n_clusters
    affinity = sum(one.affinity for one in graphs)
    labels = (
        _thinnest(candidates, graph) if graph.space.unsigned else _vote(candidates, affinity, k, copies, seed)
    )
    if len(labels) * k <= tuning.MOST_MEMBERSHIPS:
        labels = refined(labels, graph, affinity, copies, rounds)
    return by_size(labels, copies)


def _thinnest(candidates: Sequence[Array], graph: SampleGraph) -> Array:
    """Subspaces can be tested, so nobody votes: the first candidate stands unless it is clearly beaten."""
    k, copies = graph.n_clusters, np.ones(len(candidates[0]))
    others = [one for one in candidates[1:] if one.max() + 1 == k]
    if len(copies) * k**2 <= tuning.MOST_MEMBERSHIPS / 10:
        # Subspaces that meet mislead every graph; their likelihood alone can still part them.
        others += [refined(one, graph, None, copies) for one in [candidates[0], *others]]
    # A nuisance that all the subspaces share, such as lighting, also makes thin groups, but cuts many edges.
    first, *scores = (
        thinness(graph, one) - 4 * conductance(graph.affinity, one) for one in [candidates[0], *others]
    )
    return others[np.argmax(scores)] if max(scores, default=first) > first + tuning.THINNER else candidates[0]


def _vote(candidates: Sequence[Array], affinity: Sparse, k: int, copies: Array, seed: int) -> Array:
    """Candidates count about alike, unless one cuts next to no edges."""
    support = tuning.DECISIVENESS / np.array([conductance(affinity, one) + 3e-3 for one in candidates])
    labels = consensus(candidates, np.exp(support - support.max()), k, copies, seed)
    return labels if labels.max() + 1 == k else candidates[0]


def consensus(partitions: Sequence[Array], weights: Array, k: int, copies: Array, seed: int) -> Array:
    """k-means on the leading singular vectors of the partitions' indicators, each cluster at unit length."""
    # Samples that no partition parts are one point.
    _, firsts, group = np.unique(np.column_stack(partitions), axis=0, return_index=True, return_inverse=True)
    sizes = np.bincount(group, copies)
    indicators = sparse.hstack(
        [
            one_hot(one[firsts]) * np.sqrt(weight / np.bincount(one, copies))
            for one, weight in zip(partitions, weights, strict=True)
        ],
        format="csr",
    )
    gram = (indicators.T @ (indicators * sizes[:, None])).toarray()
    axes = linalg.eigh(gram, subset_by_index=(max(len(gram) - k, 0), len(gram) - 1))[1]
    return kmeans(unit_rows(indicators @ axes), k, seed, sizes, 5)[group]


def refined(
    labels: Array, graph: SampleGraph, affinity: Sparse | None, copies: Array, rounds: int = _ROUNDS
) -> Array:
    """Move each sample to the cluster that its likelihood and its neighbours' votes together favour.

    The cleaner the cut, the more the votes count, so that a curved cluster is not made straight, and it
    stops before the cut grows by a quarter: the graph then denies the model.
    """
    k, shares = labels.max() + 1, one_hot(labels).toarray()
    first = cut = 0.0 if affinity is None else cut_share(affinity, labels)
    for _ in range(rounds):
        scores = likelihoods(graph, shares * copies[:, None])
        if affinity is not None:
            votes = np.log(affinity @ shares + 1e-9 * shares + 1e-30)
            scores = scores + tuning.DECISIVENESS / (cut + 1e-3) * votes
        moved = scores.argmax(axis=1)
        cut = 0.0 if affinity is None else cut_share(affinity, moved)
        if cut > _TOLERATED * first or not np.bincount(moved, minlength=k).all():
            break
        settled, labels = np.mean(moved != labels) < _SETTLED, moved
        if settled:
            break
        # If all moved at once, neighbours would swap clusters for ever.
        shares *= 0.3
        shares[np.arange(len(labels)), labels] += 0.7
    return labels


def joined_pieces(graph: SampleGraph, labels: Array, copies: Array) -> Array:
    """A graph in more than k pieces cannot say which belong together; Ward's criterion on the rows can."""
    sizes, leader = np.bincount(labels, copies), np.arange(labels.max() + 1)
    centres = one_hot(labels).T @ (graph.unwhitened * copies[:, None]) / sizes[:, None]
    gram = centres @ centres.T
    for _ in range(len(sizes) - graph.n_clusters):
        alive = np.unique(leader)
        some, size = gram[np.ix_(alive, alive)], sizes[alive]
        costs = (some.diagonal() + some.diagonal()[:, None] - 2 * some) / (1 / size + 1 / size[:, None])
        np.fill_diagonal(costs, np.inf)
        a, b = alive[list(divmod(costs.argmin(), len(alive)))]
        centres[a] = np.average(centres[[a, b]], axis=0, weights=sizes[[a, b]])
        gram[a] = gram[:, a] = centres @ centres[a]
        sizes[a] += sizes[b]
        leader[leader == b] = a
    return by_size(leader[labels], copies)
