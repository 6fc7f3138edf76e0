"""How likely each sample is in each cluster, under a model that was fitted without that sample."""

import numpy as np

from subspan import tuning
from subspan.arrays import Array, squared_norms, unit_rows
from subspan.cluster.embed import Embedding
from subspan.cluster.space import SampleGraph


def likelihoods(graph: SampleGraph, members: Array) -> Array:
    """(n, k) log-likelihoods under the model that goes with the geometry, given each sample's memberships."""
    if graph.space.unsigned:
        return _of_subspaces(_leading(graph), members.argmax(axis=1), members.shape[1], everywhere=True)
    return _of_blobs(graph.components, members.astype(np.float32))


def thinness(graph: SampleGraph, labels: Array) -> float:
    """What a subspace for each cluster gains over directions at random, in nats per row and dimension."""
    leading, sizes = _leading(graph), np.bincount(labels)
    gains = _of_subspaces(leading, labels, len(sizes), everywhere=False)[np.arange(len(labels)), labels]
    cells = sum(part.size for part in leading.parts)
    return float((gains + np.log(sizes[labels] / len(labels))).sum() / max(cells, 1))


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


def _of_subspaces(embedding: Embedding, labels: Array, k: int, everywhere: bool) -> Array:
    """An angular Gaussian for each cluster and view. Unless `everywhere`, only a sample's own is scored."""
    total = np.zeros((len(labels), k))
    for part, has in zip(embedding.parts, embedding.mask.T, strict=True):
        d, mine = part.shape[1], labels[has]
        scores = np.zeros((len(part), k))
        for c in range(k):
            inside = mine == c
            root = np.linalg.cholesky(
                (part[inside].T @ part[inside]).astype(float)
                + (2 * tuning.RIDGE * len(part) / k / max(d, 1) + 1e-9) * np.eye(d)
            )
            at = slice(None) if everywhere else inside
            reach = np.ones(len(part))
            reach[at] = squared_norms(part[at] @ np.linalg.inv(root).T.astype(np.float32)).clip(1e-12)
            rest = np.where(inside, np.maximum(1 - reach, 1e-6), 1)
            scores[:, c] = -np.log(root.diagonal()).sum() - np.log(rest) / 2 - d / 2 * np.log(reach / rest)
        total[has] += scores
    return total
