import numpy as np
import pytest
from sklearn.linear_model import Lasso, Ridge

from subspan.arrays import unit_rows
from subspan.jssc.subspaces import coefficients, features, whitening


def unit(*shape, seed=0):
    return unit_rows(np.random.default_rng(seed).standard_normal(shape, np.float32))


@pytest.mark.parametrize("alpha", [0.01, 0.1])
@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_coefficients_match_scikit_learn(norm, alpha):
    codes, vectors = unit(9, 30), unit(12, 30, seed=1)
    oracle = (
        Lasso(alpha / 30, tol=1e-7, fit_intercept=False)
        if norm == "l1"
        else Ridge(alpha, fit_intercept=False)
    )
    expected = oracle.fit(vectors.T.astype(float), codes.T).coef_
    found = coefficients(codes, vectors, norm, alpha)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert np.array_equal(found == 0, expected == 0)


def test_features_keep_what_the_bases_cannot_express():
    found = features(np.array([[0.6, 0.8]], np.float32), np.array([[[1, 0]]], np.float32), "l2", 0.2)
    np.testing.assert_allclose(found, [[0.5, 0.1, 0.8]], atol=1e-6)


def test_whitened_products_are_ridge_self_expression_weights():
    points = unit(40, 15)
    gram, coordinates = points @ points.T, points @ whitening(points, 0)
    gamma = np.linalg.eigvalsh(gram)[-10]
    np.testing.assert_allclose(
        coordinates @ coordinates.T, np.linalg.solve(gram + gamma * np.eye(40), gram), atol=1e-4
    )
