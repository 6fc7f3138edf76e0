"""The two things that can make rows alike: lying close together, or lying in one linear subspace."""

from typing import Protocol

import numpy as np

from subspan import tuning
from subspan.arrays import Array, squared_norms, unit_rows


class Geometry(Protocol):
    """How a view's principal components become unit vectors whose inner products are similarities."""

    centred: bool
    """Without a centre, a row and its negative are alike, and a mean of rows says nothing."""
    neighbor_share: float
    """Of the usual number of neighbours, how many a row is linked to."""

    def rank(self, n_clusters: int, recipe: str) -> int: ...

    def gains(self, variances: Array, total: float, shape: tuple[int, int], whitening: float) -> Array: ...

    def on_sphere(self, scores: Array, radial_power: float) -> Array: ...


class Neighbors:
    """Softly whitened components, shrunk where they are near the noise, and projected stereographically."""

    centred, neighbor_share = True, 1.0

    def rank(self, n_clusters: int, recipe: str) -> int:
        return tuning.AXES

    def gains(self, variances: Array, total: float, shape: tuple[int, int], whitening: float) -> Array:
        noise = _noise_edge(variances, total, *shape)
        return variances / (variances + noise) / np.sqrt(variances + tuning.RIDGE / whitening * total)

    def on_sphere(self, scores: Array, radial_power: float) -> Array:
        squares = np.maximum(squared_norms(scores), 1e-30)
        shrink = 2 / (1 + squares**radial_power)
        points = np.empty((len(scores), scores.shape[1] + 1), scores.dtype)
        np.multiply(scores, (shrink * squares ** ((radial_power - 1) / 2))[:, None], out=points[:, :-1])
        points[:, -1] = shrink - 1
        return points


class Subspaces:
    """Uncentred components, whitened so hard that inner products are ridge self-expression coefficients."""

    centred, neighbor_share = False, 0.5

    def rank(self, n_clusters: int, recipe: str) -> int:
        return int(
            np.clip(10 * n_clusters, (2.5 if recipe == "image" else 1.25) * tuning.AXES, 4 * tuning.AXES)
        )

    def gains(self, variances: Array, total: float, shape: tuple[int, int], whitening: float) -> Array:
        return 1 / np.sqrt(variances + tuning.EXPRESSION_RIDGE / whitening * total)

    def on_sphere(self, scores: Array, radial_power: float) -> Array:
        return unit_rows(scores)


GEOMETRIES: dict[str, Geometry] = {"neighbors": Neighbors(), "subspaces": Subspaces()}


def _noise_edge(variances: Array, total: float, n: int, d: int) -> float:
    """The variance of noise's strongest axis (Marchenko-Pastur), told from the weak axes if there are any."""
    size = min(n - 1, d)
    strong = variances[: max(tuning.SMALLEST_CLUSTER, 3 * size // 4)]
    if size <= len(strong):
        return 0.0
    return max(total - strong.sum(), 0) / (size - len(strong)) * (1 + np.sqrt(size / max(n, d))) ** 2
