import copy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import subspan
from subspan.datasets import make_blobs, make_subspaces
from subspan.errors import DataWarning, InputError
from subspan.metrics import accuracy

torch = pytest.importorskip("torch")


def quick(n_clusters=3, **settings):
    return subspan.JSSC(n_clusters, **{"epochs": 2, "pretrain_epochs": 1, "head_epochs": 5} | settings)


def pictures(n=90, shape=(20, 18), k=3):
    rng, truth = np.random.default_rng(0), np.arange(n) % k
    scenes = ndimage.gaussian_filter(rng.random((k, *shape)), 1, axes=(1, 2))
    return scenes[truth] + 0.03 * rng.standard_normal((n, *shape)), truth


(X,), TRUTH = make_blobs(560, 7, widths=[30], noise=0.6)
OLD = np.flatnonzero(TRUTH < 3)[:150]


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(X[OLD])


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def test_training_lowers_the_losses_and_moves_the_bases():
    images, truth = pictures()
    trained, untrained = (quick(epochs=e, pretrain_epochs=4).fit(images) for e in (12, 0))
    history = pd.DataFrame(trained.loss_history_)
    assert len(history) == 4 + 12 + 5
    for term in ("pretraining", "reconstruction", "orthogonality", "cross_entropy"):
        assert history[term].dropna().iloc[-1] < history[term].dropna().iloc[0]
    assert not np.allclose(trained.bases_, untrained.bases_, atol=1e-3)
    assert accuracy(truth, trained.labels_) == 1


@pytest.mark.parametrize(
    ("shape", "architecture"), [((21, 17, 3), "auto"), ((1, 30), "cifar10"), ((70, 90), "yaleb")]
)
def test_images_of_any_shape(shape, architecture):
    images, truth = pictures(45, shape)
    model = quick(architecture=architecture).fit(images)
    assert accuracy(truth, model.labels_) == 1
    assert np.array_equal(model.predict(images.repeat(2, axis=1).repeat(2, axis=2)), model.labels_)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_new_subspaces_orthogonal_to_the_old_ones_are_told_apart(penalty):
    (rows,), truth = make_subspaces(500, 5, widths=[30], dimension=4, noise=0.1)
    new = truth >= 3
    rows = np.hstack([rows * ~new[:, None], rows * new[:, None]])
    model = quick(penalty=penalty).fit(rows[~new])
    labels = np.concatenate([model.labels_, model.partial_fit(rows[new], n_new_clusters=2).labels_])
    assert accuracy(np.concatenate([truth[~new], truth[new]]), labels) > 0.95


def test_batch_after_batch_old_ids_stay_and_only_new_classes_get_new_ones(model):
    first, rest = model.labels_, np.setdiff1d(np.arange(len(X)), OLD)
    for part, (classes, n_new) in enumerate([(3, "auto"), (5, "auto"), (5, 0), (7, 2)]):
        batch = rest[part::4][TRUTH[rest[part::4]] < classes]
        model.partial_fit(X[batch], n_new_clusters=n_new)
        assert model.n_clusters_ == classes
        assert np.array_equal(model.predict(X[batch]), model.labels_)
        assert np.array_equal(model.predict(X[OLD]), first)
    assert accuracy(TRUTH, model.predict(X)) > 0.99
    assert model.history_["batch"].tolist() == [0, 0, 0, 2, 2, 4, 4]
    assert model.batches_["rows"].iloc[-1] == len(batch)


def test_a_class_that_trickles_in_is_born_once(model):
    for batch in np.split(X[TRUTH == 4][:24], 8):
        model.partial_fit(batch)
    assert model.n_clusters_ == 4
    assert model.labels_.tolist() == [3, 3, 3]


def test_outliers_and_tiny_or_repeated_batches_add_nothing(model):
    outliers = 50 * np.random.default_rng(0).standard_normal((3, 30))
    for batch in (X[:0], X[TRUTH == 0][-1:], outliers, X[OLD]):
        assert len(model.partial_fit(batch).labels_) == len(batch)
        assert model.n_clusters_ == 3


@pytest.mark.parametrize(("k", "width"), [(1, 2), (1, 30), (4, 30)])
def test_the_first_count_can_be_left_open(k, width):
    (rows,), _ = make_blobs(200, k, widths=[width], noise=0.5)
    assert quick("auto").fit(rows).n_clusters_ == k


@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (12, 1), (12, 7), (12, 12)])
def test_any_count_up_to_the_number_of_rows(n, k):
    model = quick(k).fit(X[:n])
    assert len(set(model.labels_)) == k
    assert model.partial_fit(X[n : n + 2], n_new_clusters=2).labels_.min() == k


@pytest.mark.parametrize(
    "settings",
    [
        {"epochs": 0, "pretrain_epochs": 0, "head_epochs": 0, "subspace_dim": 100, "alpha": 1e-6},
        {"batch_size": 2, "subspace_dim": 1, "zeta": 0, "eta1": 0, "eta2": 0, "learning_rate": 0},
    ],
)
def test_the_ends_of_each_range(settings):
    assert accuracy(TRUTH[OLD[:30]], quick(**settings).fit(X[OLD[:30]]).labels_) == 1


def test_a_seed_repeats_whatever_the_row_order_and_leaves_global_state_alone(fitted):
    state = torch.get_rng_state()
    assert np.array_equal(quick().fit(X[OLD][::-1]).model_.head, fitted.model_.head)
    assert torch.equal(torch.get_rng_state(), state)
    assert not np.allclose(quick(random_state=1).fit(X[OLD]).bases_, fitted.bases_)


def test_gaps_twins_and_empty_rows(fitted):
    rows = X[OLD[[0, 1, 0, 2]]]
    rows[1, :3] = rows[3] = np.nan
    with pytest.warns(DataWarning, match="no data"):
        assert fitted.predict(rows).tolist() == [*fitted.labels_[[0, 1, 0]], -1]
    np.testing.assert_allclose(np.linalg.norm(fitted.transform(rows[:3]), axis=1), 1, atol=1e-5)


def test_many_rows_train_on_a_sample_and_are_all_labelled(monkeypatch):
    monkeypatch.setattr("subspan.estimators.jssc._TRAINING_ROWS", 140)
    model = quick(7).fit(X)
    assert len(model.model_.memory) == 140
    assert accuracy(TRUTH, model.labels_) > 0.99


@pytest.mark.parametrize("rows", [X[OLD], pictures()[0]])
def test_a_saved_model_predicts_and_updates_alike(rows, tmp_path):
    model = quick().fit(rows[10:])
    model.save(tmp_path / "model")
    loaded = subspan.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
    assert np.array_equal(loaded.partial_fit(rows[:10]).confidence_, model.partial_fit(rows[:10]).confidence_)


@pytest.mark.parametrize("error", [InputError, KeyboardInterrupt])
def test_a_failed_or_interrupted_update_changes_nothing(model, fitted, error, monkeypatch):
    def fail(log_probabilities, partners):
        if error is KeyboardInterrupt:
            raise error
        return log_probabilities.sum() * np.nan

    monkeypatch.setattr("subspan.jssc.losses.pairwise", fail)
    with pytest.raises(error):
        model.partial_fit(X[TRUTH == 4])
    assert np.array_equal(model.predict_proba(X), fitted.predict_proba(X))
    assert np.array_equal(model.labels_, fitted.labels_)
    assert model.batches_.equals(fitted.batches_)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"learning_rate": 1e30}, X, "NaN or infinite in epoch 1"),
        ({"learning_rate": 1e30, "pretrain_epochs": 0}, X, "NaN or infinite"),
        ({"architecture": "mnist"}, X, "does not suit"),
        ({"n_clusters": 1001}, X, "from 1 to 1000"),
        ({"penalty": "l0"}, X, "penalty must be"),
        ({"device": "tpu"}, X, "device must be"),
        ({}, [X, X], "one view"),
        ({}, np.ones((9, 4)), "1 distinct"),
    ],
)
def test_refusals(settings, data, message):
    with pytest.raises(InputError, match=message):
        quick(**settings).fit(data)


def test_without_torch_the_message_names_the_extra():
    code = "import sys, sklearn.base, subspan; sys.modules['torch'] = None; import subspan.jssc"
    assert (
        "pip install '.[torch]'"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
