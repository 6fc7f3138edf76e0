"""Factor analysis with missing views: one latent per sample generates all of its views."""

from dataclasses import dataclass

import numpy as np

from subspan.arrays import Array, unit_rows
from subspan.cluster.embed import Embedding
from subspan.linalg.low_rank import principal_axes
from subspan.views import first_of_each_view

_FITTED_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Factors:
    """view v = mean_v + latent @ loadings_v + noise of variance noise_v, for a standard normal latent."""

    mean: Array
    loadings: Array
    noise: Array

    def posterior(self, points: Embedding) -> tuple[Array, Array]:
        """Each sample's expected latent, and for each view the summed covariance of those that have it."""
        rank, kind = len(self.loadings), np.result_type(*points.parts)
        evidence, precisions = np.zeros((len(points), rank), kind), []
        for part, has, columns, noise in zip(
            points.parts, points.mask.T, points.columns, self.noise, strict=True
        ):
            weighted = self.loadings[:, columns] / noise
            evidence[has] += (part - self.mean[columns]) @ weighted.T
            precisions.append(weighted.astype(np.float64) @ self.loadings[:, columns].T)
        covariances, stacked = np.zeros((len(precisions), rank, rank)), np.array(precisions)
        for pattern, rows in patterns(points.mask):
            covariance = np.linalg.inv(np.eye(rank) + stacked[pattern].sum(axis=0))
            evidence[rows] = evidence[rows] @ covariance.astype(kind)
            covariances[pattern] += len(rows) * covariance
        return evidence, covariances

    def generate(self, points: Embedding) -> Array:
        """The expected value of every view, side by side."""
        return self.mean + self.posterior(points)[0] @ self.loadings

    def embed(self, points: Embedding, weights: Array) -> Array:
        """The latent at unit length, in axes where inner products are those of the weighted views."""
        weighted = self.loadings.astype(np.float64) * np.sqrt(points.per_column(weights))
        values, vectors = np.linalg.eigh(weighted @ weighted.T)
        latent = self.posterior(points)[0]
        return unit_rows(latent @ (vectors * np.sqrt(np.abs(values)))[:, ::-1].astype(latent.dtype))


def patterns(mask: Array) -> list[tuple[Array, Array]]:
    """Each distinct row of the mask, with the samples that have it."""
    order = np.lexsort(mask.T)
    starts = np.flatnonzero((mask[order[1:]] != mask[order[:-1]]).any(axis=1)) + 1
    return [(mask[rows[0]], rows) for rows in np.split(order, starts) if len(rows)]


def fit_factors(points: Embedding, rank: int, seed: int, rounds: int = 3) -> Factors:
    """Expectation-maximisation from the principal components of the zero-filled views."""
    points = points.subset(first_of_each_view(points.mask, _FITTED_ROWS))
    mean = np.concatenate([part.sum(axis=0) / max(len(part), 1) for part in points.parts])
    centred = (points.padded() - mean) * points.per_column(points.mask)
    axes, variances, _ = principal_axes(centred, rank, seed=seed)
    latent = centred @ (axes / np.sqrt(variances).astype(np.float32))
    if latent.shape[1] == 0:
        latent = np.zeros((len(points), 1), np.float32)
    rank = latent.shape[1]
    covariances = np.zeros((len(points.parts), rank, rank))
    for step in range(rounds + 1):
        loadings, noise = [], []
        for has, columns, covariance in zip(points.mask.T, points.columns, covariances, strict=True):
            view, cross = centred[has, columns], latent[has].T @ centred[has, columns]
            loadings.append(
                np.linalg.solve(latent[has].T @ latent[has] + covariance + 1e-3 * np.eye(rank), cross)
            )
            energy = np.square(view).sum()
            # The floor keeps a narrow view, which the latent can fit exactly, from drowning the others.
            noise.append(max(energy - (loadings[-1] * cross).sum(), 0.05 * energy, 1e-6) / max(view.size, 1))
        factors = Factors(mean, np.hstack(loadings).astype(np.float32), np.array(noise, np.float32))
        if step < rounds:
            latent, covariances = factors.posterior(points)
    return factors
