"""Evidence for each number of clusters, against data that has none."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.graph.cohesion import FLOOR, cohesion, smooth_signals
from subspan.graph.communities import cut_share, modularity
from subspan.graph.moves import contracted, cost_for, fragments, merged, polish

_SMALLEST_MEAN_SIZE, _MOST_CLUSTERS = 5, 1000
_CLEARLY_CLEANER = 0.22


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    graph: Sparse
    ranked: Array
    """For each of a few hundred probes, all nodes from the most to the least similar; the probe is first."""

    def retrieval(self, labels: Array) -> float:
        """Of as many nearest nodes as a probe has cluster mates, the share that are mates, above chance."""
        own = labels[self.ranked[:, 0]]
        sizes = np.bincount(labels)[own]
        nearest = self.ranked[:, : sizes.max()]
        mates = ((labels[nearest] == own[:, None]) & (np.arange(sizes.max()) < sizes[:, None])).sum(axis=1)
        chance = sizes / len(labels)
        return float(np.mean(((mates - 1) / np.maximum(sizes - 1, 1) - chance) / (1 - chance)))

    def log_leak(self, labels: Array) -> float:
        return float(np.log(cut_share(self.graph, labels) + FLOOR))

    def partitions(self, rng: np.random.Generator, fineness: int = 16) -> Iterator[Array]:
        """Ever coarser partitions by average linkage, each polished; a step is up to k / `fineness`."""
        most = min(self.graph.shape[0] // _SMALLEST_MEAN_SIZE, _MOST_CLUSTERS)
        labels, cost = fragments(self.graph, most, rng), cost_for(self.graph)
        k = min(labels.max() + 1, most)
        while k >= 2:
            labels = polish(self.graph, merged(self.graph, labels, k), cost, rng, rounds=5 if k < 150 else 3)[
                0
            ]
            yield labels
            between = contracted(self.graph, labels)
            # Steps are larger for large k, but must not pass the k at which all clusters come apart.
            attached = np.count_nonzero(between.diagonal() < (1 - FLOOR) * between.sum(axis=1))
            k -= int(np.clip(attached // 3, 1, max(k // fineness, 1)))


def evidence_for_k(data: Neighborhoods, reference: Neighborhoods, seed: int = 0) -> dict[int, float]:
    """A score for each k considered; the largest wins, and one cluster scores zero.

    `reference` describes one Gaussian cloud with the data's covariance. A k scores above zero only if its
    partition cuts clearly fewer edges than the reference's. Those that do are ranked by their clusters'
    contrast, neighbour retrieval and modularity, less a charge for many clusters; the weights are empirical.
    """
    rng, n = np.random.default_rng(seed), data.graph.shape[0]
    evidence = {1: 0.0}
    null = [
        (one.max() + 1, reference.log_leak(one), reference.retrieval(one))
        for one in reference.partitions(rng, 5)
    ]
    if not null:
        return evidence
    counts, leaks, retrievals = np.array(null[::-1]).T
    signals, margins = smooth_signals(data.graph, rng), []
    for labels in data.partitions(rng):
        k = int(labels.max()) + 1
        margins.append(np.interp(k, counts, leaks) - data.log_leak(labels))
        # The fewer the rows, the more the two graphs differ by chance alone.
        score = max(np.mean(margins[-2:]), margins[-1] - 0.15) - _CLEARLY_CLEANER - 1.5 / np.sqrt(n)
        if score > 0:
            found, quality = cohesion(data.graph, labels, signals), modularity(data.graph, labels)
            terms = (
                # A few stray rows set apart make the rest look well parted; that must not hide its structure.
                found.share @ found.contrast * min(quality / 0.35, 1),
                2.5 * data.retrieval(labels) - 1.6 * np.interp(k, counts, retrievals),
                quality + 0.2 * margins[-1],
                -3 * k / n - 0.2 * np.log(k),
            )
            score = np.exp(sum(terms))
        evidence[k] = float(score)
    return evidence
