"""Candidate partitions from unlike methods, which err in different places."""

from subspan import tuning
from subspan.arrays import Array, unit_rows
from subspan.cluster.space import SampleGraph
from subspan.graph.cut import cut
from subspan.graph.hierarchy import Hierarchy
from subspan.graph.kmeans import kmeans
from subspan.graph.spectral import eigenvectors


def propose(graph: SampleGraph, guide: Hierarchy, copies: Array, seed: int) -> list[Array]:
    """Communities of the wide graph, and k-means on its eigenvectors and on the rows."""
    k, n = graph.n_clusters, len(copies)
    candidates = [cut(wide, k, seed, guide) for wide in graph.affinities[1:]]
    if _is_large(graph):
        return candidates
    # A partition that is too fine need not join two classes to make room for splitting a third.
    finer = min(3 * k // 2 + 1, n)
    values, vectors = eigenvectors(graph.wide_affinity, min(finer + 2, n), seed)
    diffused = vectors[:, 1:] * values[1:].clip(0) ** 4
    candidates.append(kmeans(unit_rows(diffused), k, seed, copies))
    if graph.space.unsigned:
        return [*candidates, kmeans(unit_rows(vectors[:, :k]), k, seed, copies)]
    candidates.append(kmeans(unit_rows(vectors[:, :finer]), finer, seed, copies, starts=1))
    return candidates + by_kmeans(graph, copies, seed)


def by_kmeans(graph: SampleGraph, copies: Array, seed: int) -> list[Array]:
    """k-means on a few more components than there are clusters, where a mean of rows makes sense."""
    k = graph.n_clusters
    if graph.space.unsigned or _is_large(graph):
        return []
    return [kmeans(directions(graph.components[:, : 2 * k + 8]), k, seed, copies)]


def _is_large(graph: SampleGraph) -> bool:
    """Whether only cuts of the graphs are worth their time."""
    n = len(graph.completed)
    return n > tuning.ENSEMBLE_ROWS or n * graph.n_clusters > tuning.MOST_MEMBERSHIPS


def directions(components: Array) -> Array:
    """Rows at unit length, unless there are too few columns to spare one."""
    return unit_rows(components) if components.shape[1] > tuning.SMALLEST_CLUSTER + 1 else components
