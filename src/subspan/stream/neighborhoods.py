"""The graphs on which new classes are looked for, and what is measured on them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Sparse, one_hot
from subspan.graph.communities import contracted
from subspan.graph.neighbors import neighbor_graph
from subspan.graph.spectral import degrees
from subspan.stream.tuning import NEIGHBOR_SHARE, NEIGHBORS, SHARPNESS

_SPREADING_STEPS, _POWER_STEPS = 10, 30
_STRAY_EDGES = 0.01


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Rows that are settled in known clusters and rows that are not, all linked alike."""

    labels: Array
    """-1 for a row that is not settled."""
    typical: float
    """The settled rows of the median cluster. Known clusters tell how coarse a class is."""
    narrow: Sparse
    wide: Sparse

    @classmethod
    def of(cls, neighbors: Array, similarities: Array, labels: Array) -> "Neighborhoods":
        """From each row's `NEIGHBORS` nearest, the nearest first."""
        typical = float(np.median(np.bincount(labels[labels >= 0])))
        count = min(max(int(NEIGHBOR_SHARE * typical), 4), neighbors.shape[1])
        gaps = similarities[:, :1] - similarities[:, :count]
        reach = gaps[:, min(count // 2, NEIGHBORS // 3)]
        weights = np.exp(-SHARPNESS * gaps / ((reach[:, None] + np.median(reach)) / 2 + 1e-9))
        narrow, wide = (
            neighbor_graph(neighbors[:, :m], weights[:, :m] / weights[:, :m].sum(axis=1, keepdims=True))
            for m in (min(count, NEIGHBORS // 2), count)
        )
        return cls(labels, typical, narrow, wide)

    @property
    def settled(self) -> Array:
        return self.labels >= 0

    @property
    def n_known(self) -> int:
        return int(self.labels.max()) + 1

    def mean(self, values: Array) -> Array:
        """The mean of each row's neighbours' values."""
        return self.narrow @ values / degrees(self.narrow)

    def settled_share(self) -> Array:
        """The share of settled rows within two steps of each row, not counting walks back to itself."""
        one_step, degree = self.mean(self.settled), degrees(self.narrow)
        back = self.narrow.power(2) @ (1 / degree) / degree
        return np.maximum(one_step + self.mean(one_step) - back * self.settled, 0) / (2 - back)

    def spread(self, labels: Array, guesses: Array | int) -> Array:
        """Labels for the rows marked -1, by diffusion from the others; the guess where none arrives."""
        free = labels < 0
        votes = one_hot(np.maximum(labels, 0)).toarray() * ~free[:, None]
        edges, degree = self.narrow[free], degrees(self.narrow)[free, None]
        for _ in range(_SPREADING_STEPS):
            votes[free] = edges @ votes / degree
        return np.where(votes.any(axis=1), votes.argmax(axis=1), guesses)

    def votes(self, labels: Array, fixed: Array, rounds: int = 3) -> Array:
        """(n, k) shares, once the rows that are not fixed have followed their neighbours.

        A cluster's votes lean toward its share of the batch and away from its share of the graph. Otherwise
        the many settled rows of a known cluster would wear a small new one away.
        """
        votes, edges = one_hot(labels).toarray(), self.narrow[~fixed]
        for _ in range(rounds):
            arriving = (votes[~self.settled].sum(axis=0) + 2) / (votes.sum(axis=0) + 6)
            shares = np.square(edges @ votes) * arriving
            votes[~fixed] = shares / (shares.sum(axis=1, keepdims=True) + 1e-30)
        return votes

    def arrival_rates(self, labels: Array) -> Array:
        """Each known cluster's unsettled rows for each settled one."""
        arrivals = np.bincount(labels[~self.settled], minlength=self.n_known)[: self.n_known]
        return arrivals / np.bincount(labels[self.settled])

    def inner_links(self, labels: Array, seed: int) -> Array:
        """About the normalised cut that would halve each group: its Fiedler value, by one power iteration."""
        edges = sparse.coo_array(self.wide)
        edges.data = edges.data * (labels[edges.row] == labels[edges.col])
        inside = sparse.csr_array(edges)
        degree = degrees(inside) + 1e-9
        volume = np.bincount(labels, degree)
        signal = np.random.default_rng(seed).standard_normal(len(labels))
        for _ in range(_POWER_STEPS):
            signal = 0.25 * signal + 0.75 * (inside @ signal) / degree
            signal -= (np.bincount(labels, degree * signal) / volume)[labels]
            signal /= np.sqrt(np.bincount(labels, degree * signal**2) / volume)[labels] + 1e-20
        return np.maximum(1 - np.bincount(labels, signal * (inside @ signal)) / volume, 1e-4)

    def kinship(self, labels: Array, seed: int) -> Array:
        """(k, k) the groups' links as shares of a known cluster's inner link, or of the pair's own if less.

        Groups that are small beside the known clusters count as closer: however weak their link, they are
        often parts of one class, as a topic's stock phrases are.
        """
        inner, sizes = self.inner_links(labels, seed), np.bincount(labels)
        usual = np.minimum(np.median(inner[: self.n_known]), np.maximum(inner, inner[:, None]))
        size = 2 / (1 / sizes + 1 / sizes[:, None]) / self.typical
        return _normalised_cuts(self.wide, labels) / np.minimum(size, 1) / usual

    def attachments(self, labels: Array, seed: int) -> Array:
        """Each group's link to each known cluster, as a share of a known cluster's inner link."""
        links = _normalised_cuts(self.narrow, labels)[:, : self.n_known]
        return (links - _STRAY_EDGES) / np.median(self.inner_links(labels, seed)[: self.n_known])


def _normalised_cuts(graph: Sparse, labels: Array) -> Array:
    """(k, k) the edges between two groups as a share of each one's edges, added up; 0 on the diagonal."""
    between = contracted(graph, labels).toarray()
    inverse = 1 / (between.sum(axis=1) + 1e-12)
    np.fill_diagonal(between, 0)
    return between * (inverse + inverse[:, None])
