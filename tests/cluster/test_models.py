import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from subspan import tuning
from subspan.arrays import one_hot, squared_norms, unit_rows
from subspan.cluster.embed import Embedding
from subspan.cluster.gaussians import of_rank
from subspan.cluster.geometry import GEOMETRIES
from subspan.cluster.latent import fit_factors
from subspan.cluster.likelihood import _of_blobs, _of_subspaces
from subspan.cluster.projection import fit_projection
from subspan.datasets import make_blobs, make_counts, missing_view_plan
from subspan.linalg.low_rank import principal_axes
from subspan.prepare.recipes import RECIPES
from subspan.views import as_views


def gapped(views, seed=0):
    mask = missing_view_plan(len(views[0]), len(views), 0.3, seed)[1]
    return Embedding(
        tuple(view[has].astype(np.float32) for view, has in zip(views, mask.T, strict=True)), mask
    )


@pytest.mark.parametrize("shape", [(200, 12), (12, 200), (200, 150)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_principal_axes_match_an_svd(shape, container):
    rng = np.random.default_rng(0)
    rows = (
        rng.standard_normal((shape[0], 10)) * 0.6 ** np.arange(10) @ rng.random((10, shape[1])) + 1
    ).astype("f4")
    axes, variances, total = principal_axes(container(rows), 4, rows.mean(axis=0))
    _, singular, right = np.linalg.svd(rows - rows.mean(axis=0))
    assert_allclose(variances, singular[:4] ** 2 / len(rows), rtol=1e-3)
    assert_allclose(np.abs(right[:4] @ axes), np.eye(4), atol=1e-2)
    assert total == pytest.approx(rows.var(axis=0).sum(), rel=1e-3)


@given(st.integers(0, 100))
def test_the_latent_is_the_gaussian_conditional_mean(seed):
    points = gapped(make_blobs(40, widths=(5, 4, 3), random_state=seed)[0], seed)
    factors = fit_factors(points, 3, 0)
    covariance = factors.loadings.T @ factors.loadings + np.diag(points.per_column(factors.noise))
    for row, seen, latent in zip(
        points.padded(), points.per_column(points.mask), factors.posterior(points)[0], strict=True
    ):
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], (row - factors.mean)[seen])
        assert_allclose(latent, factors.loadings[:, seen] @ weights, atol=2e-3)


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_projection_gives_the_same_unit_vectors_for_dense_sparse_and_rescaled_rows(recipe, geometry):
    counts = make_counts(40, n_genes=30, depth=100)[0]
    products = []
    for rows in (counts, sparse.csr_array(counts), counts * 255.0):
        view = as_views(rows).views[0]
        projection = fit_projection(view, recipe, geometry, 3, 0)
        points = projection.on_sphere(projection.scores(view.rows()))
        assert_allclose(squared_norms(points), 1, atol=1e-4)
        products.append(points @ points.T)
    assert_allclose(products[1], products[0], atol=0.02)
    assert_allclose(products[2], products[0], atol=0.02)


def test_a_self_expressive_projection_gives_ridge_coefficients():
    rows = unit_rows(np.random.default_rng(0).standard_normal((30, 12)))
    scores = fit_projection(as_views(rows).views[0], "none", "subspaces", 3, 0).scores(rows)
    gram = rows @ rows.T
    ridge = np.linalg.solve(gram + 2e-4 * len(rows) * np.eye(len(rows)), gram)
    assert_allclose(scores @ scores.T / np.trace(scores @ scores.T), ridge / np.trace(ridge), atol=1e-5)


def test_subspace_scores_are_gaussian_log_likelihoods():
    (view,), labels = make_blobs(400, 2, widths=[24])
    points = Embedding((unit_rows(view).astype(np.float32),), np.ones((400, 1), bool))
    literal = []
    for label in (0, 1):
        members = points.parts[0][labels == label]
        values, vectors = np.linalg.eigh(np.cov(members.T, bias=True))
        values[:-10] = values[:-10].mean() + points.parts[0].var(axis=0).mean() / 201
        along = (points.parts[0] - members.mean(axis=0)) @ vectors
        literal.append(-((along**2 / values).sum(axis=1) + np.log(values).sum()) / 2)
    scores = of_rank(points, labels, 10).log_likelihoods(points)
    assert_allclose(scores[0] - scores[1], literal[0] - literal[1], rtol=1e-3)


def test_blob_likelihoods_are_those_of_a_refit_without_the_row():
    (points,), labels = make_blobs(30, 3, widths=[6], noise=3)
    points = points - points.mean(axis=0)

    def scatter(kept):
        means = np.array([points[kept & (labels == label)].mean(axis=0) for label in range(3)])
        return means, (residuals := (points - means[labels])[kept]).T @ residuals

    sphere = np.trace(scatter(labels >= 0)[1]) / 6 * np.eye(6)
    for row, scores in enumerate(_of_blobs(points, one_hot(labels).toarray())):
        means, rest = scatter(kept := np.arange(30) != row)
        precision = np.linalg.inv((1 - tuning.SHRINKAGE) * rest + tuning.SHRINKAGE * sphere) * 27
        sizes, offsets = np.bincount(labels[kept]), points[row] - means
        assert_allclose(
            scores, -(offsets @ precision * offsets).sum(axis=1) * sizes / (sizes + 1) / 2, rtol=2e-3
        )


def test_subspace_likelihoods_are_those_of_a_refit_without_the_row():
    points, labels = unit_rows(np.random.default_rng(0).standard_normal((24, 4))), np.arange(24) % 2
    for row, scores in enumerate(_of_subspaces(points, labels, 2, everywhere=True)):
        for label, score in enumerate(scores):
            others = points[(labels == label) & (np.arange(24) != row)]
            shape = others.T @ others + 0.02 * 3 * np.eye(4)
            reach = points[row] @ np.linalg.solve(shape, points[row])
            assert score == pytest.approx(-np.linalg.slogdet(shape)[1] / 2 - 2 * np.log(reach), abs=1e-3)
