"""The generative part after the fit: a later row's latent, and its missing views in their own units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array, Matrix, squared_norms
from subspan.cluster.embed import Embedding
from subspan.cluster.impute import Imputer
from subspan.cluster.latent import Factors
from subspan.cluster.projection import Projection
from subspan.gmpmvc.clustering import solver_rows
from subspan.gmpmvc.solver import Settings, Solution
from subspan.linalg.low_rank import principal_axes
from subspan.views import View, Views

_LEAST_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class Generator:
    """The solver's H P, read as a factor model so that a row with few views still has a sound latent."""

    projections: tuple[Projection, ...] | None
    factors: Factors

    def complete(
        self, views: Views, numeric: Views, known: Views, recipes: Sequence[str], seed: int
    ) -> list[Matrix]:
        """Each input view for all samples, with its gaps filled.

        The solver's coordinates cannot be inverted, so each view is regressed, over the `known` samples,
        on the latent that their other views give.
        """
        asked_points, known_points = (
            solver_rows(numeric, self.projections),
            solver_rows(known, self.projections),
        )
        completed = []
        for view in views:
            if view.form != "table":
                blank = None if view.form == "text" else np.nan
                rows = np.concatenate([view.rows(), np.full((1, *view.row_shape), blank)])
                completed.append(rows[np.where(view.observed, view.observed.cumsum() - 1, -1)])
                continue
            v = numeric.names.index(view.name)
            imputer = Imputer(self._beside_latent(known, known_points, v), [recipes[v], "none"], seed)
            imputer.prepare([] if view.observed.all() else [0])
            completed += imputer.complete(
                Views((view,), views.ids), self._beside_latent(numeric, asked_points, v)
            )
        return completed

    def _beside_latent(self, views: Views, points: Embedding, v: int) -> Views:
        """View v, and the latent that the other views give, each axis weighed by its variance."""
        parts = tuple(part[:0] if u == v else part for u, part in enumerate(points.parts))
        latent = self.factors.posterior(Embedding(parts, points.mask & (np.arange(len(views)) != v)))[0]
        latent *= squared_norms(self.factors.loadings)
        return replace(
            views, views=(views.views[v], View("latent", latent, np.arange(len(latent)))), digests=None
        )


def fit_generator(
    solution: Solution, points: Embedding, projections: tuple[Projection, ...] | None
) -> tuple[Generator, Array]:
    """The generator, and H on the principal axes of H P, where its inner products are those of H P.

    Without a generative part, the principal components of the mean-filled views stand in for H.
    """
    completed, rank = np.hstack(solution.completed), solution.latent.shape[1]
    generated = solution.latent @ np.hstack(solution.loadings) if rank else completed
    axes, variances, _ = principal_axes(generated, rank or Settings.n_components)
    if len(variances) == 0:
        axes, variances = np.zeros((len(axes), 1), np.float32), np.zeros(1)
    latent = generated @ axes
    errors = np.square(completed - latent @ axes.T)
    noise = [
        max(errors[:, at].sum(axis=1).mean(), _LEAST_NOISE) / (at.stop - at.start) for at in points.columns
    ]
    loadings = (axes * np.sqrt(variances)).T.astype(np.float32)
    factors = Factors(np.zeros(len(axes), np.float32), loadings, np.array(noise, np.float32))
    return Generator(projections, factors), latent
