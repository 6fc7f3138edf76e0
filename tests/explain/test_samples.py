import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NearestNeighbors

from subspan import InputError, SubspaceClustering, explain
from subspan.datasets import make_blobs


@pytest.fixture(scope="module")
def fitted():
    (view,), classes = make_blobs(120, 3, widths=[30], noise=0.5)
    view[0] = (view[classes == 0].mean(axis=0) + view[classes == 1].mean(axis=0)) / 2
    view[1] = view[classes == 2].mean(axis=0)
    return SubspaceClustering(3).fit(view), view


def test_a_centre_is_typical_and_a_midpoint_is_borderline(fitted):
    members = explain.members(*fitted, top=2).set_index("id")
    assert members.index.is_unique
    assert members.groupby(["cluster", "role"]).size().tolist() == [2] * 6
    assert members.loc[[0, 1], "role"].tolist() == ["borderline", "typical"]


def test_the_map_has_each_sample_with_its_label(fitted):
    points = explain.sample_map(*fitted)
    np.testing.assert_array_equal(points["cluster"], fitted[0].labels_)
    assert not points.duplicated(["x", "y"]).any()


def test_the_map_of_a_batch_shows_remembered_rows_once():
    (view,), _ = make_blobs(120, 3, widths=[30], noise=0.5)
    first, batch = (pd.DataFrame(view).add_prefix("s", axis=0)[rows] for rows in (slice(90), slice(90, None)))
    points = explain.sample_map(SubspaceClustering(3).fit(first).partial_fit(batch), batch)
    assert points["id"].is_unique
    assert list(points.query("not earlier")["id"]) == list(batch.index)
    assert points.query("earlier")["cluster"].nunique() == 3


def test_the_map_is_drawn_with_cohorts_corrected(fitted):
    cohort = np.arange(120) % 2
    shifted = fitted[1] + 3 * cohort[:, None]
    model = SubspaceClustering(3).fit(shifted, cohort=cohort)
    places = explain.sample_map(model, shifted, cohort=cohort)[["x", "y"]]
    neighbors = NearestNeighbors().fit(places).kneighbors(return_distance=False)
    assert (cohort[neighbors] == cohort[:, None]).mean() < 0.7
    assert explain.stability(model, shifted, 1, cohort=cohort)["worst"].min() > 0.9


def test_real_clusters_are_stable_and_slices_of_noise_are_not(fitted):
    model, view = fitted
    labels = model.labels_.copy()
    assert explain.stability(model, view, 3)["worst"].min() > 0.9
    np.testing.assert_array_equal(model.labels_, labels)
    noise = np.random.default_rng(0).standard_normal((120, 30))
    assert explain.stability(SubspaceClustering(4).fit(noise), noise, 3)["stability"].mean() < 0.6


def test_other_data_or_an_unfitted_model_is_refused(fitted):
    model, view = fitted
    with pytest.raises(InputError, match="120 samples of the last fit"):
        explain.members(model, view[1:])
    with pytest.raises(NotFittedError):
        explain.sample_map(SubspaceClustering(), view)
