"""Candidate partitions from unlike methods, which err in different places."""

from subspan import tuning
from subspan.arrays import Array, unit_rows
from subspan.cluster.space import SampleGraph
from subspan.graph.cut import cut
from subspan.graph.kmeans import kmeans
from subspan.graph.spectral import eigenvectors


def propose(graph: SampleGraph, copies: Array, seed: int) -> list[Array]:
    """Communities of the narrow and of the wide graph, and k-means on eigenvectors and on the rows."""
    k, n = graph.n_clusters, len(copies)
    candidates = [cut(graph.affinity, k, seed)]
    if graph.wide_affinity.nnz > graph.affinity.nnz:
        candidates.append(cut(graph.wide_affinity, k, seed))
    if n * k > tuning.MOST_MEMBERSHIPS:
        return candidates
    # A partition that is too fine cannot join two classes to make room for splitting a third.
    finer = min(3 * k // 2 + 1, n)
    values, vectors = eigenvectors(graph.wide_affinity, min(finer + 2, n), seed)
    diffused = vectors[:, 1:] * values[1:].clip(0) ** 4
    candidates.append(kmeans(unit_rows(diffused), k, seed, copies))
    candidates.append(kmeans(unit_rows(vectors[:, :finer]), finer, seed, copies, starts=1))
    if not graph.space.unsigned:
        candidates.append(kmeans(directions(graph.components[:, : 2 * k + 8]), k, seed, copies))
    return candidates


def directions(components: Array) -> Array:
    """Rows at unit length, unless there are too few columns to spare one."""
    return unit_rows(components) if components.shape[1] > tuning.SMALLEST_CLUSTER + 1 else components
