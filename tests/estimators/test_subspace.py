import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from subspan import InputError, SubspaceClustering
from subspan.datasets import drop_views, make_blobs, make_counts, make_subspaces
from subspan.errors import DataWarning
from subspan.metrics import accuracy, imputation_error
from subspan.prepare.recipes import RECIPES

VIEWS, TRUTH = drop_views(*make_blobs(200, 4, noise=1.5), 0.3)
IDS = pd.Index([f"s{row}" for row in range(200)], name="sample")
FRAMES = {
    name: pd.DataFrame(view, IDS).add_prefix(name).dropna() for name, view in zip("abc", VIEWS, strict=True)
}


@pytest.fixture(scope="module")
def model():
    return SubspaceClustering(4).fit(FRAMES)


def labels_of(views, k=4, **options):
    return SubspaceClustering(k).fit_predict(views, **options)


NOT_A_CLASSIFIER = (
    "the check reads classifier tags from any estimator with predict_proba; sparse input is tested below"
)


@parametrize_with_checks(
    [SubspaceClustering(3)],
    expected_failed_checks=lambda _: dict.fromkeys(
        ["check_estimator_sparse_array", "check_estimator_sparse_matrix"], NOT_A_CLASSIFIER
    ),
)
@pytest.mark.filterwarnings("ignore::subspan.errors.DataWarning")
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_pipeline_with_frames_out():
    joined = pd.concat(FRAMES.values(), axis=1).loc[IDS]
    pipeline = make_pipeline(StandardScaler(), SubspaceClustering(4, view_columns=[40, 30, 20]))
    pipeline = clone(pipeline).set_output(transform="pandas").fit(joined)
    assert accuracy(TRUTH, pipeline.predict(joined)) > 0.97
    assert pipeline.transform(joined).index.equals(IDS)
    assert pipeline[-1].impute(joined).where(joined.notna()).equals(joined)


def test_tables_in_their_own_orders_are_joined_by_id(model):
    shuffled = SubspaceClustering(4).fit(
        {name: frame.sample(frac=1, random_state=len(frame)) for name, frame in FRAMES.items()}
    )
    ours, theirs = (pd.Series(one.labels_, one.sample_ids_)[IDS] for one in (model, shuffled))
    assert ours.equals(theirs)
    assert accuracy(TRUTH, ours) > 0.97
    assert model.preprocessing_ == dict.fromkeys("abc", "embedding")
    assert sum(model.view_weights_.values()) == pytest.approx(1)


@given(st.integers(0, 1000))
@settings(max_examples=4)
def test_any_order_gives_the_same_partition_even_of_noise(seed):
    views = drop_views(*make_blobs(80, 1, widths=(5, 4), random_state=seed), 0.2)[0]
    order = np.random.default_rng(seed).permutation(80)
    assert_array_equal(labels_of([view[order] for view in views]), labels_of(views)[order])


def test_predictions_agree_with_the_fit_singly_and_together(model):
    assert_array_equal(model.predict(FRAMES), model.labels_)
    later = [view[:8] + 0.5 for view in VIEWS]
    shares = model.predict_proba(later)
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(shares.argmax(axis=1), model.predict(later))
    assert_allclose(
        np.vstack([model.predict_proba([view[[row]] for view in later]) for row in range(8)]), shares
    )
    assert model.predict([view[:0] for view in VIEWS]).shape == (0,)


def test_a_later_table_is_matched_by_column_name(model):
    table = FRAMES["a"]
    expected = model.predict({"a": table})
    assert_array_equal(model.predict({"a": table[table.columns[::-1]], "b": None}), expected)
    with pytest.warns(DataWarning, match="lacks.*'a0'"), pytest.warns(DataWarning, match="not know.*'extra'"):
        assert (model.predict({"a": table.drop(columns="a0").assign(extra=1)}) == expected).mean() > 0.97
    with pytest.raises(InputError, match="no view called 'z'"):
        model.predict({"z": table})


def test_a_sample_without_data_is_named_and_gets_no_cluster():
    views = [np.vstack([view, np.full(view.shape[1], np.nan)]) for view in VIEWS]
    with pytest.warns(DataWarning, match="no data in any view.*200"):
        fitted = SubspaceClustering(4).fit(views)
    with pytest.warns(DataWarning, match="200"):
        assert fitted.predict(views)[-1] == fitted.labels_[-1] == -1
    assert fitted.labels_[:-1].min() == 0


def with_cells(views, share, value, seed=0):
    rng = np.random.default_rng(seed)
    return [np.where((rng.random(view.shape) < share) & ~np.isnan(view), value, view) for view in views]


def noise(width):
    return np.random.default_rng(1).standard_normal((200, width))


VARIANTS = {
    "stray gaps": with_cells(VIEWS, 0.05, np.nan),
    "a constant column": [np.where(np.arange(40) == 0, VIEWS[0] * 0 + 7, VIEWS[0]), *VIEWS[1:]],
    "a constant view": [*VIEWS, np.ones((200, 5))],
    "a view of zeros": [*VIEWS, sparse.csr_array((200, 50))],
    "an all-zero row": [np.vstack([np.zeros(view.shape[1]), view[1:]]) for view in VIEWS],
    "a wide view of noise": [*VIEWS, noise(100)],
    "a narrow view of noise": [*VIEWS, noise(2)],
    "a column of noise": [*VIEWS, noise(1)],
    "a random category": [*VIEWS, np.eye(4)[np.argsort(noise(4))[:, 0]]],
    "twins in one view": [np.where(noise(1) > 0, 0, make_blobs(200, 1)[0][0]), *VIEWS],
    "other scales": [VIEWS[0] * 1e30, VIEWS[1] * 1e-30, VIEWS[2] + 1e9],
    "bytes": [np.clip(VIEWS[0] * 20 + 128, 0, 255).round(), *VIEWS[1:]],
    "booleans": [*VIEWS, noise(40) > 1.5],
    "views reversed": VIEWS[::-1],
    "six views": [half for view in VIEWS for half in np.array_split(view, 2, axis=1)],
    "wild rows": [np.vstack([view[:3] * 1e5, view[3:]]) for view in VIEWS],
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_awkward_views_barely_matter(variant):
    assert accuracy(TRUTH, labels_of(VARIANTS[variant])) > 0.95


def test_sparse_input_with_a_mask_matches_dense():
    mask = np.column_stack([~np.isnan(view[:, 0]) for view in VIEWS])
    assert_array_equal(
        labels_of([sparse.coo_array(np.nan_to_num(view)) for view in VIEWS], mask=mask), labels_of(VIEWS)
    )


def test_wide_sparse_counts_are_never_made_dense():
    counts, truth = make_counts(300, n_genes=2000, depth=300)
    wide = sparse.hstack([sparse.csr_array(counts), sparse.csr_array((300, 98_000), dtype=int)], format="csr")
    fitted = SubspaceClustering(3).fit(wide)
    tracemalloc.start()
    labels = fitted.predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy(truth, labels) > 0.9
    assert peak < 300 * 100_000 * 4 / 5


def test_close_subspaces_are_told_apart_by_self_expression():
    views, truth = drop_views(*make_subspaces(300, 10, dimension=4, widths=(20, 20), noise=0.1), 0.2)
    assert accuracy(truth, labels_of(views, 10)) > 0.97


def test_far_groups_are_joined_by_distance_when_k_is_small():
    rows = np.repeat([0, 6, 100], [80, 80, 30])[:, None] + 0.1 * noise(2)[:190]
    assert accuracy(np.arange(190) >= 160, labels_of(rows, 2)) == 1


@pytest.mark.parametrize("k", [1, 2, 7, 11, 12])
def test_every_k_up_to_the_distinct_rows(k):
    labels = labels_of(np.tile(noise(3)[:12], (2, 1)), k)
    assert set(labels) == set(range(k))
    assert_array_equal(labels[:12], labels[12:])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 13}, "13 clusters from 12 distinct"),
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"n_clusters": 2.5}, "n_clusters must be"),
        ({"preprocessing": "log"}, "preprocessing must be one of"),
        ({"preprocessing": {"rna": "counts"}}, "names 'rna'"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        SubspaceClustering(**settings).fit(np.tile(noise(3)[:12], (2, 1)))


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_can_be_asked_for(recipe):
    fitted = SubspaceClustering(3, preprocessing=recipe, random_state=2**32 - 1).fit(make_counts(60)[0])
    assert fitted.preprocessing_ == {"view0": recipe}
    assert set(fitted.labels_) == {0, 1, 2}


@pytest.mark.parametrize(
    ("data", "k"),
    [
        (make_blobs(200, 1)[0], 1),
        (noise(2), 1),
        (noise(2)[:1], 1),
        (np.ones((30, 3)), 1),
        (make_subspaces(300, 1)[0], 1),
        (make_blobs(200, 2, widths=[2], noise=0.1)[0], 2),
        (noise(2) + 10 * (np.arange(200) % 2)[:, None], 2),
        (make_counts(150, 3)[0], 3),
        (VIEWS, 4),
        ([*VIEWS, noise(6) > 0.5], 4),
        (drop_views(*make_subspaces(400, 6), 0.3)[0], 6),
        (make_blobs(300, 25)[0], 25),
    ],
)
def test_k_is_found(data, k):
    fitted = SubspaceClustering().fit(data)
    assert fitted.n_clusters_ == k
    assert fitted.k_evidence_.query("chosen").n_clusters.tolist() == [k]


def test_imputation_keeps_what_was_seen_and_beats_the_mean():
    whole = make_subspaces(500, 3, widths=(20, 20))[0]
    fitted = SubspaceClustering(3).fit([view[:400] for view in whole])
    first, second = (view[400:] for view in whole)
    holed = with_cells([first], 0.1, np.nan)[0]
    filled, guessed = fitted.impute([holed, None])
    assert_array_equal(filled[~np.isnan(holed)], first[~np.isnan(holed)])
    assert imputation_error(first[np.isnan(holed)], filled[np.isnan(holed)], 0) < 0.9
    assert imputation_error(second, guessed, 0) < 0.7


def test_an_unrelated_view_is_imputed_by_its_mean():
    fitted = SubspaceClustering(2).fit([noise(8)[:100], noise(8)[100:] + 5])
    assert_allclose(fitted.impute([noise(8)[:3] + 1, None])[1], [noise(8)[100:].mean(axis=0) + 5] * 3)


def test_imputation_returns_the_callers_containers(model):
    filled = model.impute({"a": FRAMES["a"], "b": FRAMES["b"].iloc[:, ::-1]})
    assert list(filled["b"].columns) == list(FRAMES["b"].columns[::-1])
    assert filled["c"].index.name == "sample"
    assert filled["b"].loc[FRAMES["b"].index].equals(FRAMES["b"].iloc[:, ::-1])
    assert not any(frame.isna().any(axis=None) for frame in filled.values())
    mask = np.column_stack([~np.isnan(view[:, 0]) for view in VIEWS])
    kinds = model.impute([sparse.csc_matrix(np.nan_to_num(view)) for view in VIEWS], mask=mask)
    assert all(isinstance(view, sparse.csc_matrix) and np.diff(view.tocsr().indptr).all() for view in kinds)


def test_images_keep_their_clearest_view():
    from sklearn.datasets import load_digits

    digits = load_digits(n_class=3)
    fitted = SubspaceClustering(3).fit(digits.images[:300])
    assert len(fitted.preprocessing_) == 1
    assert accuracy(digits.target[300:], fitted.predict(digits.images[300:])) > 0.85


def test_a_large_mapped_input_keeps_a_cluster_that_the_sample_misses(tmp_path, monkeypatch):
    monkeypatch.setattr("subspan.cluster.sampling._MOST_ROWS", 1500)
    monkeypatch.setattr("subspan.cluster.classify.MOST_ANCHORS", 1000)
    views, truth = drop_views(*make_subspaces(40_000, 5, widths=(32, 32), weights=[1, 1, 1, 1, 0.012]), 0.3)
    for number, view in enumerate(views):
        np.save(tmp_path / f"{number}.npy", view)
    labels = labels_of([np.load(tmp_path / f"{number}.npy", mmap_mode="r") for number in (0, 1)], 5)
    assert accuracy(truth, labels) > 0.99
    assert (labels[truth == 4] == 4).mean() > 0.9
    assert_array_equal(labels_of([view[::-1] for view in views], 5), labels[::-1])
