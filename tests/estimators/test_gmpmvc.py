import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from subspan import GMPMVC, InputError, load
from subspan.arrays import unit_rows
from subspan.datasets import drop_views, make_blobs, make_subspaces, missing_view_plan
from subspan.errors import DataWarning
from subspan.gmpmvc.clustering import cut_affinity, peak_gigabytes
from subspan.gmpmvc.solver import Settings, affinity
from subspan.metrics import accuracy, imputation_error
from tests.gmpmvc.literal import solve_literally

VIEWS, TRUTH = drop_views(*make_blobs(90), 0.3)


@pytest.fixture(scope="module")
def model():
    return GMPMVC(3).fit(VIEWS)


def rows_of(views, rows):
    return [view[rows] for view in views]


@parametrize_with_checks([GMPMVC(3)])
@pytest.mark.filterwarnings("ignore::subspan.errors.DataWarning")
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_results(model):
    assert accuracy(TRUTH, model.labels_) > 0.95
    assert_array_equal(model.predict(VIEWS), model.labels_)
    assert_array_equal(model.affinity_, model.affinity_.T)
    assert accuracy(model.labels_, cut_affinity(model.affinity_, 3, 0)) == 1
    assert list(model.completed_views_) == ["view0", "view1", "view2"]
    assert all(len(view) == 90 and np.isfinite(view).all() for view in model.completed_views_.values())
    assert 0 <= model.confidence_.min() <= model.confidence_.max() <= 1 + 1e-6
    residuals = pd.DataFrame(model.residuals_)
    assert residuals.shape == (model.n_iter_, 3)
    assert model.converged_
    assert residuals.iloc[-1].max() < model.tol <= residuals.iloc[-2].max()


@pytest.mark.parametrize("make", [make_subspaces, make_blobs])
def test_later_rows_are_labelled_and_imputed(make):
    whole, truth = make(300, 3)
    mask = missing_view_plan(300, 3, 0.3)[1]
    views = [np.where(seen[:, None], view, np.nan) for view, seen in zip(whole, mask.T, strict=True)]
    model, later = GMPMVC(3).fit(rows_of(views, slice(220))), rows_of(views, slice(220, None))
    assert accuracy(truth, np.concatenate([model.labels_, model.predict(later)])) > 0.95
    for filled, view, seen in zip(model.impute(later), whole, mask[220:].T, strict=True):
        assert_array_equal(filled[seen], view[220:][seen])
        assert imputation_error(view[220:][~seen], filled[~seen], view[:220].mean(axis=0)) < 0.9


def test_any_shuffle_gives_the_same_result(model):
    order = np.argsort(TRUTH)
    other = GMPMVC(3).fit(rows_of(VIEWS, order))
    assert_array_equal(other.labels_, model.labels_[order])
    assert_array_equal(other.affinity_, model.affinity_[np.ix_(order, order)])
    assert_array_equal(other.latent_, model.latent_[order])


def test_only_the_given_order_leaks_the_classes_of_sorted_rows():
    views, truth = make_blobs(90, noise=6)
    views, truth = rows_of(views, np.argsort(truth)), np.sort(truth)
    assert accuracy(truth, GMPMVC(3, row_order="given").fit_predict(views)) > 0.8
    assert accuracy(truth, GMPMVC(3).fit_predict(views)) < 0.6


def test_clusters_of_very_different_sizes():
    views, truth = drop_views(*make_subspaces(600, 4, weights=[20, 5, 2, 1]), 0.3)
    assert accuracy(truth, GMPMVC(4).fit_predict(views)) > 0.95


def test_given_order_and_raw_coordinates_are_the_published_method():
    settings = {"lambda1": 0.5, "lambda2": 2.0, "n_components": 8, "dtype": "float64"}
    model = GMPMVC(3, row_order="given", coordinates="raw", **settings).fit(VIEWS)
    mask = np.column_stack([~np.isnan(view[:, 0]) for view in VIEWS])
    rows = [unit_rows(view[seen]) for view, seen in zip(VIEWS, mask.T, strict=True)]
    literal = solve_literally(rows, mask, Settings(**settings))
    assert_allclose(model.affinity_, affinity(literal.coefficients), atol=1e-9)
    assert_allclose(np.hstack(list(model.completed_views_.values())), np.hstack(literal.completed), atol=1e-9)
    generated = literal.latent @ np.hstack(literal.loadings)
    assert_allclose(model.latent_ @ model.latent_.T, generated @ generated.T, atol=1e-4)


def test_torch_gives_the_same_partition(model):
    pytest.importorskip("torch")
    other = GMPMVC(3, device="cpu").fit(VIEWS)
    assert_array_equal(other.labels_, model.labels_)
    assert_allclose(other.affinity_, model.affinity_, atol=1e-4)


def test_a_saved_model_does_the_same(model, tmp_path):
    model.save(tmp_path / "m.subspan")
    again = load(tmp_path / "m.subspan")
    assert again.get_params() == model.get_params()
    assert_array_equal(again.predict(VIEWS), model.labels_)
    assert_array_equal(again.affinity_, model.affinity_)
    assert_allclose(np.hstack(again.impute(VIEWS)), np.hstack(model.impute(VIEWS)), atol=1e-5)


def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning, match="after 2 round"):
        assert not GMPMVC(3, max_iter=2).fit(VIEWS).converged_


def test_too_many_rows_are_refused():
    with pytest.raises(InputError, match=r"50,000 samples.* GB.*SubspaceClustering"):
        GMPMVC(3).fit(np.arange(50_000.0)[:, None])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("widths", "coordinates"), [((5,), "prepared"), ((9, 9, 9), "prepared"), ((4000, 900), "raw")]
)
def test_the_memory_estimate_is_near_the_peak(widths, coordinates):
    views = drop_views(*make_blobs(600, widths=widths), 0.3 * (len(widths) > 1))[0]
    tracemalloc.start()
    GMPMVC(3, coordinates=coordinates, max_iter=2).fit(views)
    peak = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    assert 0.4 < peak / peak_gigabytes(600, widths, Settings()) < 1.2


@pytest.mark.parametrize("row_order", ["learned", "given"])
def test_twins_share_results_and_an_empty_row_gets_none(row_order):
    views = [np.vstack([view, view[:2], np.full_like(view[:1], np.nan)]) for view in VIEWS]
    with pytest.warns(DataWarning, match="no data"):
        model = GMPMVC(3, row_order=row_order).fit(views)
    assert_array_equal(model.labels_[90:], [*model.labels_[:2], -1])
    assert_array_equal(model.affinity_[90:92], model.affinity_[:2])
    assert not np.hstack([model.affinity_[92], model.latent_[92], model.confidence_[92]]).any()


@pytest.mark.parametrize("coordinates", ["prepared", "raw"])
@pytest.mark.parametrize(
    "extra",
    [
        np.zeros((90, 200)),
        np.ones((90, 4)),
        np.arange(90.0)[:, None],
        np.random.default_rng(0).normal(size=(90, 50)),
    ],
    ids=["zeros", "constant", "one column", "noise"],
)
def test_a_useless_view_does_no_harm(extra, coordinates):
    assert accuracy(TRUTH, GMPMVC(3, coordinates=coordinates).fit_predict([*VIEWS, extra])) > 0.9


@pytest.mark.parametrize("n_clusters", [1, 2, 11, 12])
def test_any_number_of_clusters(n_clusters):
    assert set(GMPMVC(n_clusters).fit_predict(rows_of(VIEWS, slice(12)))) == set(range(n_clusters))


def test_choosing_the_number_of_clusters():
    assert GMPMVC().fit(VIEWS).n_clusters_ == 3


@pytest.mark.parametrize(
    "settings",
    [{name: end} for name in ("lambda1", "lambda2") for end in (0, 1e6)]
    + [{"n_components": n} for n in (0, 1, 500)],
    ids=str,
)
def test_settings_at_the_ends_of_their_range(settings):
    model = GMPMVC(3, **settings).fit(VIEWS)
    assert set(model.labels_) == {0, 1, 2}
    assert np.isfinite(np.hstack([model.affinity_, model.latent_, *model.impute(VIEWS)])).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"lambda2": -1},
        {"row_order": "sorted"},
        {"coordinates": None},
        {"max_iter": 0},
        {"dtype": "int8"},
        {"preprocessing": "log"},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        GMPMVC(3, **settings).fit(VIEWS)


def test_frames_sparse_rows_and_stray_cells():
    (first, second, _), truth = make_blobs(60)
    ids = [f"s{i}" for i in range(60)]
    frames = {"a": pd.DataFrame(first, ids), "b": pd.DataFrame(second, ids).iloc[:14:-1]}
    frames["a"].iloc[3, 4] = np.nan
    model = GMPMVC(3).fit(frames)
    filled = model.impute(frames)
    assert accuracy(truth, model.labels_) == 1
    assert filled["b"].index.tolist() == ids
    assert np.isfinite(np.hstack(list(filled.values()))).all()
    assert model.impute({"a": frames["a"].iloc[:1]})["b"].shape == (1, 30)

    views, mask = [first, sparse.csr_array(second)], np.arange(60)[:, None] >= [0, 15]
    model = GMPMVC(3, coordinates="raw").fit(views, mask=mask)
    assert accuracy(truth, model.labels_) == 1
    assert sparse.issparse(model.impute(views, mask=mask)[1])


def test_images_and_text_become_the_papers_views():
    rng, truth = np.random.default_rng(0), np.arange(40) % 2
    images = rng.random((2, 16, 16))[truth] + 0.2 * rng.random((40, 16, 16))
    words = np.array([["goal", "pitch", "striker", "net"], ["vote", "party", "senate", "law"]])
    texts = np.array([" ".join(rng.choice(words[label], 8)) for label in truth], object)
    images[0], texts[1] = np.nan, None
    model = GMPMVC(2).fit({"photo": images, "note": texts})
    assert list(model.completed_views_) == ["photo:intensity", "photo:lbp", "photo:gabor", "note:terms"]
    assert accuracy(truth, model.labels_) > 0.9
    filled = model.impute({"photo": images, "note": texts})
    assert_array_equal(filled["photo"], images)
    assert filled["note"].tolist() == texts.tolist()
