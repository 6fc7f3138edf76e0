import numpy as np
import pytest

from subspan import SubspaceClustering, tuning
from subspan.datasets import drop_views, make_subspaces
from subspan.metrics import accuracy
from tests.cluster.inputs import NOISE, PLAIN, around, blobs


@pytest.mark.parametrize("name", PLAIN)
def test_plain_groups_are_found_with_and_without_their_number(name):
    data, truth = PLAIN[name]
    k, found = truth.max() + 1, SubspaceClustering().fit(data)
    assert found.n_clusters_ == k
    for labels in (found.labels_, SubspaceClustering(k).fit_predict(data)):
        assert accuracy(truth, labels) > 0.97
        assert np.bincount(labels).min() > 0.8 * np.bincount(truth).min()


@pytest.mark.parametrize("name", NOISE)
def test_noise_is_one_cluster(name):
    assert SubspaceClustering().fit(NOISE[name](np.random.default_rng(0))).levels_ == [1]


def test_a_coarser_level_is_offered():
    fine, truth = blobs([40] * 6, 40, 1.3)
    model = SubspaceClustering().fit(fine + 3 * np.random.default_rng(1).standard_normal((3, 40))[truth // 2])
    assert {3, 6} <= set(model.levels_)
    assert accuracy(truth, model.labels_at(6)) == accuracy(truth // 2, model.labels_at(3)) == 1
    assert model.k_evidence_.set_index("n_clusters").stability[[3, 6]].min() > 0.9


def test_copies_say_where_the_clusters_are():
    values = np.arange(12.0)[:, None]
    for heavy in ([0, 1, 4, 5], [6, 7, 10, 11]):
        rows = np.repeat(values, 1 + 200 * np.isin(np.arange(12), heavy), axis=0)
        assert accuracy([0, 0, 1, 1], SubspaceClustering(2).fit(rows).predict(values[heavy])) == 1


def test_a_few_outliers_are_no_cluster():
    rows, truth = around([[0, 0, 0], [7, 0, 0]], [150, 150])
    labels = SubspaceClustering(2).fit_predict(np.vstack([rows, [[0, 40, 0], [1, 40, 0], [0, 0, -60]]]))
    assert accuracy(truth, labels[:300]) > 0.99


def moving_points(n_frames=12, seed=0):
    """Tracks of points on three rigid bodies that overlap in the picture: affine subspaces of dimension 3."""
    rng, truth = np.random.default_rng(seed), np.arange(240) % 3
    cameras = np.eye(2, 4)[None, None] + np.cumsum(0.02 * rng.standard_normal((3, n_frames, 2, 4)), axis=1)
    points = np.column_stack([rng.uniform(-1, 1, (240, 3)), np.ones(240)])
    tracks = np.einsum("nfij,nj->nfi", cameras[truth], points).reshape(240, -1)
    return tracks + 1e-3 * rng.standard_normal(tracks.shape), truth


@pytest.mark.parametrize("count", [3, "auto"])
@pytest.mark.parametrize(
    "data",
    [moving_points(), drop_views(*make_subspaces(240, 3, dimension=4, widths=(10, 10), noise=0.05), 0.2)],
)
def test_subspaces_that_cross_are_told_apart(data, count):
    model = SubspaceClustering(count).fit(data[0])
    assert model.geometry_ == "subspaces"
    assert accuracy(data[1], model.labels_) > 0.97


@pytest.mark.parametrize("weights", [None, [20, 5, 2, 1]])
def test_subspaces_of_any_sizes_are_recognised(weights):
    views, truth = drop_views(*make_subspaces(500, 4, weights=weights, random_state=3), 0.3)
    model = SubspaceClustering(4).fit(views)
    assert model.geometry_ == "subspaces"
    assert accuracy(truth, model.labels_) > 0.97


def test_round_groups_are_not_taken_for_subspaces():
    assert SubspaceClustering(4).fit(blobs([60] * 4, 30, 0.8)[0]).geometry_ == "neighbors"


def test_a_recipe_that_was_asked_for_is_applied_to_subspaces_too():
    rows = moving_points()[0]
    asked = SubspaceClustering(3, geometry="subspaces", preprocessing="magnitudes").fit(rows)
    default = SubspaceClustering(3, geometry="subspaces").fit(rows)
    assert (asked.preprocessing_, default.preprocessing_) == ({"view0": "magnitudes"}, {"view0": "none"})
    assert np.abs(np.abs(asked.transform(rows)[:, :3]) - np.abs(default.transform(rows)[:, :3])).max() > 0.1


def test_a_tiny_group_of_a_large_input_is_counted():
    rows, truth = blobs([4000, 4000, 3976, 24], 16, 3)
    assert len(rows) > tuning.ENSEMBLE_ROWS
    assert accuracy(truth, SubspaceClustering().fit_predict(rows)) == 1


@pytest.mark.parametrize("geometry", ["auto", "subspaces"])
@pytest.mark.parametrize("width", [3, 400])
def test_views_that_hold_nothing_change_nothing(geometry, width):
    rows, truth = moving_points()
    assert SubspaceClustering(geometry=geometry).fit(np.zeros((40, width))).levels_ == [1]
    labels = SubspaceClustering(geometry=geometry).fit_predict([np.zeros((240, width)), rows])
    assert accuracy(truth, labels) > 0.97


def test_many_topics_of_very_different_sizes_are_all_found():
    rows, truth = blobs((1500 / np.arange(1, 101) ** 0.8).astype(int), 128, 1)
    model = SubspaceClustering().fit(rows.astype(np.float32))
    assert len(rows) > tuning.ENSEMBLE_ROWS
    assert accuracy(truth, model.labels_) > 0.99
