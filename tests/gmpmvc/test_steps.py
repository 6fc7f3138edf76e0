"""Each update minimises its own sub-problem."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from subspan.gmpmvc.steps import RIDGE, Split, complete, express, regress
from subspan.linalg import shrink_rows, shrink_tensor, tensor_nuclear_norm

N, WIDTH = 12, 5
gaps = pytest.mark.parametrize("missing", [np.array([], int), np.array([3]), np.array([0, 4, 5, 9, 11])])


@pytest.fixture
def draw():
    generator = np.random.default_rng(0)
    return lambda *shape: generator.standard_normal(shape)


def squares(array):
    return np.sum(array**2)


def assert_minimises(cost, best, draw, free=1):
    """Steps this small in both directions expose a gradient of about 1e-4."""
    for step in 1e-5 * free * draw(20, *best.shape):
        assert min(cost(best + step), cost(best - step)) >= cost(best)


@pytest.mark.parametrize("n_components", [3, 8])
def test_loadings_and_latent(draw, n_components):
    target, latent = draw(N, WIDTH), draw(N, n_components)
    loadings = regress(latent, target)
    assert_minimises(lambda p: squares(latent @ p - target) + RIDGE * squares(p), loadings, draw)
    latent = regress(loadings.T, target.T).T
    assert_minimises(lambda h: squares(h @ loadings - target) + RIDGE * squares(h), latent, draw)


@gaps
def test_coefficients(draw, missing):
    view, target, prior = draw(N, WIDTH), draw(N, WIDTH), draw(N, N)
    _, values, axes = np.linalg.svd(np.delete(view, missing, axis=0), full_matrices=False)
    view, coefficients = view @ axes.T, prior.copy()
    misfit = express(view, values**2, ~np.isin(np.arange(N), missing), target, coefficients)
    assert_minimises(lambda z: squares(z.T @ view - target) + squares(z - prior), coefficients, draw)
    assert_allclose(misfit, target - coefficients.T @ view, atol=1e-12)


@gaps
def test_completion(draw, missing):
    start, generated, coefficients, offset = draw(N, WIDTH), draw(N, WIDTH), draw(N, N), draw(N, WIDTH)
    view, misfit = start.copy(), start - coefficients.T @ start + offset
    complete(view, missing, generated[missing], coefficients, misfit)
    free = np.isin(np.arange(N), missing)
    assert_minimises(
        lambda x: squares(x - generated) + squares(x - coefficients.T @ x + offset), view, draw, free[:, None]
    )
    assert_array_equal(view[~free], start[~free])
    assert_allclose(misfit, view - coefficients.T @ view + offset, atol=1e-12)


@pytest.mark.parametrize(
    ("shrink", "norm", "shape"),
    [
        (shrink_rows, lambda e: np.linalg.norm(e, axis=1).sum(), (N, WIDTH)),
        (shrink_tensor, tensor_nuclear_norm, (6, 2, 6)),
    ],
)
def test_errors_low_rank_copy_and_multipliers(draw, shrink, norm, shape):
    weight, penalty, next_penalty = 4.0, 2.0, 3.0
    gap, multiplier = draw(*shape), draw(*shape)
    split = Split(gap, shrink, weight)
    split.multiplier += multiplier / penalty
    value = gap - split.step(gap, penalty, next_penalty)
    assert_minimises(
        lambda x: weight * norm(x) + np.sum(multiplier * (gap - x)) + penalty / 2 * squares(gap - x),
        value,
        draw,
    )
    assert_allclose(split.multiplier * next_penalty, multiplier + penalty * (gap - value))
    assert_allclose(split.pull, value - split.multiplier)
