"""How likely each sample is in each cluster, under a model that was fitted without that sample."""

import numpy as np

from subspan import tuning
from subspan.arrays import Array, squared_norms, unit_rows
from subspan.cluster.embed import Embedding
from subspan.cluster.space import SampleGraph

_SUBSPACE_NOISE = 0.02
"""The share of a cluster's variance that is taken to lie off its subspace, at least."""


def likelihoods(graph: SampleGraph, members: Array) -> Array:
    """(n, k) log-likelihoods under the model that goes with the geometry, given each sample's memberships.

    Each view that a sample has is a witness of its own, and so counts for as much as it knows.
    """
    embedding, total = _leading(graph) if graph.space.unsigned else graph.embedding, np.zeros(members.shape)
    for part, has in zip(embedding.parts, embedding.mask.T, strict=True):
        if graph.space.unsigned:
            total[has] += _of_subspaces(part, members[has].argmax(axis=1), members.shape[1], everywhere=True)
        elif has.any():
            total[has] += _of_blobs(part - part.mean(axis=0), members[has].astype(np.float32) + 1e-6)
    return total


def thinness(graph: SampleGraph, labels: Array) -> float:
    """What a subspace for each cluster gains over directions at random, in nats for each dimension.

    It is that of the view that shows subspaces best.
    """
    leading, gains = _leading(graph), []
    for part, has in zip(leading.parts, leading.mask.T, strict=True):
        own, sizes = labels[has], np.bincount(labels)
        scores = _of_subspaces(part, own, len(sizes), everywhere=False)[np.arange(len(own)), own]
        gains.append((scores + np.log(sizes[own] / len(labels))).sum() / max(part.size, 1))
    return float(max(gains))


def whitened(embedding: Embedding, width: int | None = None) -> Embedding:
    """A self-expressive embedding with its ridge all but taken out, for data that is nearly free of noise."""
    parts = []
    for part in embedding.parts:
        shares = np.square(part[:, :width]).sum(axis=0)
        parts.append(unit_rows(part[:, :width] / np.sqrt(shares + 0.005 * shares.max(initial=0) + 1e-30)))
    return Embedding(tuple(parts), embedding.mask)


def _leading(graph: SampleGraph) -> Embedding:
    return whitened(graph.embedding, min(8 * graph.n_clusters, tuning.AXES))


def _of_blobs(points: Array, members: Array) -> Array:
    """Gaussians with one shrunken covariance, as in linear discriminant analysis."""
    (n, d), sizes, own = points.shape, members.sum(axis=0), members.argmax(axis=1)
    means = members.T @ points / sizes[:, None]
    scatter = (points.T * members.sum(axis=1)) @ points - (means.T * sizes) @ means
    scatter = (1 - tuning.SHRINKAGE) * scatter + (
        tuning.SHRINKAGE * np.trace(scatter) / max(d, 1) + 1e-6 * n
    ) * np.eye(d)
    whiten = np.linalg.inv(np.linalg.cholesky(scatter)).T.astype(np.float32)
    points, means = points @ whiten, means @ whiten
    # Leaving a sample out moves its own cluster's mean, and takes one outer product from the scatter.
    offset, rows, stretch = points - means[own], np.arange(n), 1 + 1 / np.maximum(sizes[own] - 1, 0.5)
    squares = squared_norms(points)[:, None] - 2 * points @ means.T + squared_norms(means)
    along = np.einsum("ij,ij->i", offset, points)[:, None] - offset @ means.T
    squares[rows, own] *= stretch**2
    along[rows, own] *= stretch
    removed = (1 - tuning.SHRINKAGE) * stretch
    squares += along**2 * (removed / np.maximum(1 - removed * squared_norms(offset), 0.02))[:, None]
    others = np.maximum(sizes - np.minimum(members, 1), 0.5)
    return -squares / 2 * max(sizes.sum() - len(sizes), 1) * others / (others + 1)


def _of_subspaces(points: Array, labels: Array, k: int, everywhere: bool) -> Array:
    """An angular Gaussian for each cluster. Unless `everywhere`, only a sample's own is scored."""
    (n, d), scores = points.shape, np.zeros((len(points), k))
    ridge = (_SUBSPACE_NOISE * n / k / max(d, 1) + 1e-9) * np.eye(d)
    for cluster in range(k if points.size else 0):
        inside = labels == cluster
        root = np.linalg.cholesky(points[inside].T.astype(np.float64) @ points[inside] + ridge)
        asked = slice(None) if everywhere else inside
        reach = squared_norms(points[asked] @ np.linalg.inv(root).T.astype(np.float32)).clip(1e-12)
        # Leaving a sample out shrinks the determinant by this factor, and stretches its reach by the inverse.
        rest = np.where(inside[asked], np.maximum(1 - reach, 1e-6), 1)
        scores[asked, cluster] = (
            -np.log(root.diagonal()).sum() - (np.log(rest) + d * np.log(reach / rest)) / 2
        )
    return scores
