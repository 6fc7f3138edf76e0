"""How well clusters hold together, against how well they are parted."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse
from subspan.graph.moves import contracted
from subspan.graph.spectral import degrees, eigenvectors

FLOOR = 0.02
"""Cuts below this are all as good as none."""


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
        """The log of how much harder a cluster is to divide than to part from its neighbours."""
        outer = np.sqrt(self.links.max(axis=1) * self.leak / np.maximum(1 - self.share, 1e-9))
        return np.log((self.inner + FLOOR) / (outer + FLOOR))

    @property
    def necks(self) -> Array:
        """(k, k) the edges between each pair, over those that bisect the thinner one; 1 along a chain."""
        waists = self.inner * self.share / 4
        return (
            self.links
            / (1 / self.share + 1 / self.share[:, None])
            / (np.minimum.outer(waists, waists) + 1e-12)
        )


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
