from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from subspan.arrays import unit_rows
from subspan.datasets import make_subspaces, missing_view_plan
from subspan.gmpmvc.solver import Settings, affinity, solve
from subspan.metrics import imputation_error
from tests.gmpmvc.literal import solve_literally

EXACT = Settings(lambda1=1.0, lambda2=1.0, n_components=6, dtype="float64")


def problem(n=30, widths=(50, 8, 21), rate=0.3, noise=0.3):
    views, _ = make_subspaces(n, 3, widths=widths, dimension=2, noise=noise)
    mask = missing_view_plan(n, len(widths), rate)[1]
    return [unit_rows(view[seen].astype(float)) for view, seen in zip(views, mask.T, strict=True)], mask


def assert_same(ours, theirs, atol):
    assert_allclose(ours.coefficients, theirs.coefficients, atol=atol)
    assert_allclose(np.hstack(ours.completed), np.hstack(theirs.completed), atol=atol)
    assert_allclose(
        ours.latent @ np.hstack(ours.loadings), theirs.latent @ np.hstack(theirs.loadings), atol=atol
    )
    assert ours.converged == theirs.converged
    assert ours.residuals.keys() == theirs.residuals.keys()
    for name, sizes in ours.residuals.items():
        assert_allclose(sizes, theirs.residuals[name], atol=atol)


@pytest.mark.parametrize(
    "data", [{}, {"n": 31}, {"rate": 0}, {"noise": 0}, {"widths": (9,), "rate": 0}], ids=str
)
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"max_iter": 1},
        {"max_iter": 4},
        {"lambda1": 0.05, "lambda2": 30},
        {"n_components": 0},
        {"n_components": 40},
    ],
    ids=str,
)
def test_iterates_are_those_of_the_literal_solver(data, changes):
    arguments = *problem(**data), replace(EXACT, **changes)
    assert_same(solve(*arguments), solve_literally(*arguments), atol=1e-7)


@pytest.mark.parametrize("n_components", [6, 100])
def test_float32_stays_close(n_components):
    settings = replace(EXACT, n_components=n_components)
    single = solve(*problem(), replace(settings, dtype="float32"))
    assert single.coefficients.dtype == single.latent.dtype == np.float32
    assert_same(single, solve(*problem(), settings), atol=1e-4)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(("dtype", "atol"), [("float64", 1e-9), ("float32", 1e-4)])
@pytest.mark.parametrize("rate", [0, 0.3])
def test_torch_gives_what_numpy_gives(device, dtype, atol, rate):
    if not pytest.importorskip("torch").cuda.is_available() and device == "cuda":
        pytest.skip("needs a GPU")
    data, settings = problem(rate=rate), replace(EXACT, dtype=dtype)
    assert_same(solve(*data, replace(settings, device=device)), solve(*data, settings), atol)


def test_a_heavy_weight_makes_clean_views_express_themselves_exactly():
    result = solve(*problem(noise=0), replace(EXACT, lambda2=1e3, n_components=0, tol=1e-7))
    assert result.converged
    for coefficients, view in zip(result.coefficients, result.completed, strict=True):
        assert_allclose(coefficients.T @ view, view, atol=1e-6)


def test_observed_rows_stay_and_missing_rows_are_generated():
    truth, _ = problem(90, rate=0, noise=0)
    mask = missing_view_plan(90, 3, 0.2)[1]
    result = solve([view[seen] for view, seen in zip(truth, mask.T, strict=True)], mask, EXACT)
    for completed, view, seen in zip(result.completed, truth, mask.T, strict=True):
        assert_allclose(completed[seen], view[seen], atol=1e-6)
        assert imputation_error(view[~seen], completed[~seen], view[seen].mean(axis=0)) < 0.3


def test_affinity_is_the_mean_symmetric_size_of_the_coefficients():
    coefficients = np.array([[[1, -2], [0, 0]], [[1, 4], [-2, 6]]], np.float32)
    assert_allclose(affinity(coefficients), [[1, 2], [2, 3]])
