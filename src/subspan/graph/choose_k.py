"""Evidence for each number of clusters: how much better a graph falls apart than one without clusters."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.cut import cost_for
from subspan.graph.moves import contracted, fragments, merged, polish
from subspan.graph.spectral import degrees, eigenvectors

_FLOOR = 0.02
_CLEARLY_CLEANER = 0.3
_SMALLEST_MEAN_SIZE = 6


@dataclass(frozen=True)
class Cohesion:
    """Per cluster, the normalised cuts that would divide it and that part it from others."""

    share: Array
    """Of the graph's volume."""
    leak: Array
    """The share of its edges that leave it."""
    inner: Array
    """The cut that bisects it."""
    links: Array
    """(k, k) the cut between each pair; zero on the diagonal."""

    @property
    def contrast(self) -> Array:
        """The log of how much harder a cluster is to divide than to part from its closest neighbour and the rest."""
        outer = np.sqrt(self.links.max(axis=1) * self.leak / np.maximum(1 - self.share, 1e-9))
        return np.log((self.inner + _FLOOR) / (outer + _FLOOR))

    @property
    def necks(self) -> Array:
        """(k, k) the edges between each pair, over those that bisect the thinner of the two; 1 along a chain."""
        waists = self.inner * self.share / 4
        return (
            self.links
            / (1 / self.share + 1 / self.share[:, None])
            / (np.minimum.outer(waists, waists) + 1e-12)
        )

    @property
    def score(self) -> float:
        modularity = self.share @ (1 - self.leak - self.share)
        return float(self.share @ self.contrast * np.sqrt(max(modularity, 0)))


def smooth_signals(graph: Sparse, rng: np.random.Generator) -> Array:
    """Two random vectors that vary slowly over the graph, from which `cohesion` starts."""
    values, vectors = eigenvectors(graph, min(30, graph.shape[0]), int(rng.integers(2**31)))
    mixture = rng.standard_normal((len(values), 2)) / (1.002 - values[:, None])
    return (vectors @ mixture / np.sqrt(degrees(graph))[:, None]).astype(np.float32)


def cohesion(graph: Sparse, labels: Array, signals: Array) -> Cohesion:
    between = contracted(graph, labels).toarray().astype(np.float64)
    volume = np.maximum(between.sum(axis=1), 1e-12)
    links = between / volume + between / volume[:, None]
    np.fill_diagonal(links, 0)
    same = np.repeat(labels, np.diff(graph.indptr)) == labels[graph.indices]
    inside = sparse.csr_array((graph.data * same, graph.indices, graph.indptr), graph.shape)
    inner = np.min([_bisection(inside, labels, signal) for signal in signals.T], axis=0)
    return Cohesion(volume / volume.sum(), np.maximum(1 - between.diagonal() / volume, 0), inner, links)


def _bisection(inside: Sparse, labels: Array, signal: Array) -> Array:
    """Each cluster's normalised cut along its Fiedler vector, for all clusters in one power iteration."""
    degree = degrees(inside)
    volume = np.bincount(labels, degree)

    def mean(values: Array) -> Array:
        return (np.bincount(labels, degree * values) / volume)[labels].astype(np.float32)

    for _ in range(6):
        signal = signal - mean(signal)
        signal /= np.sqrt(mean(signal**2)) + 1e-20
        for _ in range(5):
            signal = 0.25 * signal + 0.75 * (inside @ signal) / degree
    side = (signal > mean(signal)).astype(np.float32)
    for _ in range(2):
        side = (0.8 * (inside @ side) / degree + 0.2 * side > 0.25 + 0.5 * mean(side)).astype(np.float32)
    crossing, one = np.bincount(labels, side * (inside @ (1 - side))), np.bincount(labels, degree * side)
    smaller = np.minimum(one, volume - one)
    cuts = crossing * volume / np.maximum(one * (volume - one), 1e-30)
    return np.where(smaller > 1e-4 * volume, np.minimum(cuts, 1), 1)


def _path(graph: Sparse, most: int, rng: np.random.Generator) -> Array:
    """Rows of (k, score, log leak) for ever coarser partitions, down to two clusters; k increases."""
    labels, cost = fragments(graph, most, rng), cost_for(graph)
    k, signals, rows = max(min(labels.max() + 1, most), 2), smooth_signals(graph, rng), []
    while k >= 2:
        labels = polish(graph, merged(graph, labels, k, cost), cost, rng, rounds=5)[0]
        found = cohesion(graph, labels, signals)
        rows.append((k, found.score, np.log(found.share @ found.leak + _FLOOR)))
        pieces = np.count_nonzero(found.leak < 0.1 * _FLOOR)
        k = k - 1 if k <= 30 or pieces > 0.8 * k else int(k / 1.07)
    return np.array(rows[::-1])


def evidence_for_k(graph: Sparse, reference: Sparse, seed: int = 0, most: int = 1000) -> dict[int, float]:
    """A score for each k considered; the largest wins, and one cluster scores zero.

    `reference` is the same kind of graph on data with the same covariance and no clusters. A k scores
    above zero only if its partition is clearly cleaner than the reference's.
    """
    most = min(graph.shape[0] // _SMALLEST_MEAN_SIZE, most)
    if most < 2:
        return {1: 0.0}
    rng = np.random.default_rng(seed)
    (counts, scores, leaks), null = _path(graph, most, rng).T, _path(reference, most, rng).T
    # Sampling alone makes small clusters look cohesive; twice the reference's score is taken off for it.
    scores = np.exp(scores - 2 * np.interp(counts, null[0], null[1]))
    shortfall = np.interp(counts, null[0], null[2]) - leaks - _CLEARLY_CLEANER
    scores = np.where(shortfall > 0, scores, shortfall)
    return {1: 0.0} | {int(k): float(score) for k, score in zip(counts, scores, strict=True)}
